"""Smooths probabilities over time with a hidden Markov model in which activities tend to last."""

import numpy as np

from driftkeep._support.compiled import kernel
from driftkeep.contract import Array

_BOUT_SECONDS = 60.0
_DISTRUST = 0.02
"""The chance that a window says nothing. It bounds how much one confident window can do."""


def smooth(chances: Array, start: Array, hop: float, weight: float) -> Array:
    """Each window's probabilities given its neighbours. Nothing carries across a gap.

    `weight` is how much evidence a window is beside one that overlaps the next by half.
    """
    states = chances.shape[1]
    if states < 2:
        return chances
    evidence = (chances + _DISTRUST / states) ** (0.8 * weight)
    steps = np.diff(start, prepend=-np.inf)
    change = np.where(steps > 1.5 * hop, 1.0, min(0.5, hop / _BOUT_SECONDS))
    out = np.empty_like(evidence)
    _forward_backward(evidence, change, out)
    return out


@kernel
def _forward_backward(evidence: Array, change: Array, out: Array) -> None:
    """`change[t]` is the chance that the state is drawn anew on the way to step `t`."""
    steps, states = evidence.shape
    message = np.zeros(states)
    for t in range(steps):
        total = 0.0
        for s in range(states):
            out[t, s] = evidence[t, s] * ((1 - change[t]) * message[s] + change[t] / states)
            total += out[t, s]
        for s in range(states):
            message[s] = out[t, s] / total
    for s in range(states):
        message[s] = 1.0
    for t in range(steps - 1, -1, -1):
        total = onward = 0.0
        for s in range(states):
            out[t, s] *= message[s]
            total += out[t, s]
            message[s] *= evidence[t, s]
            onward += message[s]
        for s in range(states):
            out[t, s] /= total
            message[s] = (1 - change[t]) * message[s] / onward + change[t] / states
