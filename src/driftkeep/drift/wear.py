"""Time off the body, by the rule of van Hees and others (2013) with GGIR's default limits.

A device is not worn if, for an hour, two axes of its accelerometer have a spread under 13 mg and a
range under 50 mg. Here the spread is each window's, and the range is that of the windows' means,
so that a noisy sensor still counts as still and the edges are placed to the window.
"""

import numpy as np

from driftkeep._support.compiled import kernel
from driftkeep.contract import Array

SPREAD_G, RANGE_G, SECONDS = 0.013, 0.05, 3600.0


def levels(samples: Array, axes: Array) -> Array:
    """`(n, 2, len(axes))`: each window's mean and spread on these channels."""
    _levels(samples, axes, out := np.empty((len(samples), 2, len(axes)), np.float32))
    return out


@kernel
def _levels(samples: Array, axes: Array, out: Array) -> None:
    share = 1 / samples.shape[2]
    for w in range(len(samples)):
        for axis in range(len(axes)):
            x, total, squares = samples[w, axes[axis]], 0.0, 0.0
            for t in range(len(x)):
                total += x[t]
                squares += np.float64(x[t]) * x[t]
            out[w, 0, axis] = mean = total * share
            out[w, 1, axis] = np.sqrt(max(squares * share - mean * mean, 0.0))


class Stillness:
    """Follows how long one subject's accelerometers, three axes each, have all lain still."""

    def __init__(self) -> None:
        self._bounds: Array = np.zeros((2, 0), np.float32)
        self.seconds = 0.0

    def __call__(self, levels: Array, hop: float) -> Array:
        """For each window, the seconds of stillness that end with it, or 0."""
        out = np.zeros(len(levels))
        if levels.size:
            if self._bounds.shape != levels.shape[1:]:
                self._bounds, self.seconds = np.zeros(levels.shape[1:], np.float32), 0.0
            self.seconds = _follow(levels, hop, self.seconds, self._bounds, out)
        return out


def not_worn(still_seconds: Array) -> Array:
    """With hindsight: every window of each spell of stillness that lasted long enough."""
    if still_seconds.max(initial=0) < SECONDS:
        return np.zeros(len(still_seconds), bool)
    spell = np.cumsum(np.diff(still_seconds, prepend=np.inf) <= 0)
    return np.isin(spell, np.unique(spell[still_seconds >= SECONDS])) & (still_seconds > 0)


@kernel
def _follow(levels: Array, hop: float, seconds: float, bounds: Array, out: Array) -> float:
    for w in range(len(levels)):
        mean, spread = levels[w, 0], levels[w, 1]
        is_still = goes_on = True
        for first in range(0, len(mean), 3):
            quiet = steady = 0
            for axis in range(first, first + 3):
                bounds[0, axis] = min(bounds[0, axis], mean[axis])
                bounds[1, axis] = max(bounds[1, axis], mean[axis])
                quiet += spread[axis] < SPREAD_G
                steady += spread[axis] < SPREAD_G and bounds[1, axis] - bounds[0, axis] < RANGE_G
            is_still &= quiet >= 2
            goes_on &= steady >= 2
        if not (goes_on and seconds):
            seconds = 0.0
            for axis in range(len(mean)):
                bounds[0, axis] = bounds[1, axis] = mean[axis]
        out[w] = seconds = seconds + hop if is_still else 0.0
    return seconds
