"""Settings that may vary in time: drift, label noise, and LVQ's class prior."""

import math
from collections.abc import Callable, Sequence
from numbers import Real
from typing import Any, NamedTuple

import numpy as np

from driftkeep.contract import Array
from driftkeep.errors import InputError
from driftkeep.limits import MAX_ALPHA
from driftkeep.theory import checks

Varying = float | str | Sequence[Sequence[float]] | Callable[[float], float]
"""A number, a function of α, (α, value) corners, "0:0.5,20:0.8" or "wave:LOW,HIGH,PERIOD"."""

_LOOKS = 500
_SAMPLES_PER_LOOK = 128


class Schedule(NamedTuple):
    """A value `at` each time α. `shortest` is the length of its briefest excursion, if known."""

    at: Callable[[float], float]
    varies: bool = True
    shortest: float = math.inf

    def longest_step(self, last: float) -> float:
        """How far a solver may go without a look, on its way to the time `last`."""
        return min(self.shortest, last / _LOOKS) if self.varies and last else math.inf

    def sampled(self, n: int, steps: int) -> tuple[Array, int]:
        """Values for a run of `steps`, each to hold for 2 ** `hold` of them, and `hold`."""
        span = min(self.longest_step(steps / n) * n / _SAMPLES_PER_LOOK, 2 * steps)
        hold = max(int(span).bit_length() - 1, 0)
        checks.fits_in_memory(10 * (steps >> hold))
        firsts = np.arange(0, max(steps, 1), 2**hold)
        middles = np.minimum(firsts + 2**hold // 2, steps) / n
        return np.array([self.at(alpha) for alpha in middles.tolist()]), hold


def schedule_of(name: str, given: Any, high: float) -> Schedule:
    """The schedule of the setting `name`, whose values must lie from 0 to `high`."""
    if isinstance(given, str):
        return _parse(name, given, high)
    if isinstance(given, Real):
        constant = checks.number(name, given, 0, high)
        return Schedule(lambda alpha: constant, varies=False)
    if not callable(given):
        return _through(name, checks.numbers(name, given, 2), high)

    def checked(alpha: float) -> float:
        value = np.asarray(given(alpha)).tolist()
        return checks.number(f"{name} at α = {alpha:g}", value, 0, high)

    return Schedule(checked)


def _through(name: str, corners: Array, high: float) -> Schedule:
    """Straight lines between corners, level outside them. A time given twice is a jump."""
    if corners.shape[1] != 2 or (np.diff(corners[:, 0]) < 0).any():
        raise InputError(f"{name} needs (α, value) pairs in order of time")
    alphas, values = corners.T.copy()
    for value in values.tolist():
        checks.number(name, value, 0, high)
    if np.ptp(values) == 0:
        return schedule_of(name, values[0], high)
    spans = alphas[2:] - alphas[:-2]
    shortest = spans[spans > 0].min(initial=math.inf) / 2
    return Schedule(lambda alpha: float(np.interp(alpha, alphas, values)), shortest=shortest)


def _wave(name: str, first: float, second: float, period: float, high: float) -> Schedule:
    first, second = (checks.number(name, value, 0, high) for value in (first, second))
    pace = math.pi / checks.positive("the period", period, MAX_ALPHA)
    return Schedule(
        lambda alpha: first + (second - first) * math.sin(pace * alpha) ** 2, shortest=period / 4
    )


def _parse(name: str, text: str, high: float) -> Schedule:
    def number(part: str) -> float:
        try:
            return float(part)
        except ValueError:
            raise InputError(
                f"{name} must be a number, corners such as 0:0.5,20:0.8, or "
                f"wave:LOW,HIGH,PERIOD, not {text!r}"
            ) from None

    kind, colon, rest = text.partition(":")
    if not colon:
        return schedule_of(name, number(text), high)
    if kind.strip().lower() == "wave" and rest.count(",") == 2:
        first, second, period = map(number, rest.split(","))
        return _wave(name, first, second, period, high)
    corners = [[number(part) for part in corner.split(":")] for corner in text.split(",")]
    return schedule_of(name, corners, high)
