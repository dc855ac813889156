"""Class probabilities from a few prototypes each: everyone's mean, and the subject's own."""

from collections.abc import Sequence

import numpy as np

from driftkeep.compiled import kernel
from driftkeep.contract import Array

OWN_PROTOTYPES = 8
"""A subject's latest sources of a class that each get a prototype."""

_POPULATION_WEIGHT = 0.2
_FADE = 0.5  # the weight of a source beside the next more recent one
_SHRINK_ROWS = 4.0
_TEMPERATURE = 1.8  # times the root of the number of classes


def own_prototypes(population: Array, means: Array, counts: Array) -> tuple[Array, Array]:
    """One class's prototypes and log weights, from the subject's sources, the latest first."""
    weights = counts * _FADE ** np.arange(len(counts))
    usual = (weights @ means + _SHRINK_ROWS * population) / (weights.sum() + _SHRINK_ROWS)
    own = (counts[:, None] * means + _SHRINK_ROWS * usual) / (counts[:, None] + _SHRINK_ROWS)
    shares = [*(weights * ((1 - _POPULATION_WEIGHT) / weights.sum())), _POPULATION_WEIGHT]
    return np.concatenate([own, population[None]]), np.log(shares)


class Prototypes:
    """A mixture of round clouds for each class. Every class has the same prior, however rare."""

    def __init__(self, classes: Sequence[tuple[Array, Array]]) -> None:
        self._points = np.concatenate([points for points, _ in classes], dtype=np.float32)
        self._log_weights = np.concatenate([weights for _, weights in classes], dtype=np.float64)
        self._owners = np.repeat(np.arange(len(classes)), [len(w) for _, w in classes])
        self._classes = len(classes)

    def probabilities(self, projected: Array) -> Array:
        out = np.zeros((len(projected), self._classes))
        _mix(projected, self._points, self._log_weights, self._owners, out)
        return out


@kernel
def _mix(rows: Array, points: Array, log_weights: Array, owners: Array, out: Array) -> None:
    squares, temperature = np.empty(len(points)), _TEMPERATURE * np.sqrt(out.shape[1])
    for i in range(len(rows)):
        least = np.inf
        for p in range(len(points)):
            square = np.float32(0)
            for k in range(rows.shape[1]):
                square += (rows[i, k] - points[p, k]) * (rows[i, k] - points[p, k])
            squares[p] = square
            least = min(least, squares[p])
        # A row far from every prototype is one that the fitted spread does not describe: widen it.
        spread = temperature * (4.0 + least) / (4.0 + min(least, out.shape[1] - 1))
        total = 0.0
        for p in range(len(points)):
            density = np.exp(log_weights[p] + (least - squares[p]) / (2 * spread))
            out[i, owners[p]] += density
            total += density
        for c in range(out.shape[1]):
            out[i, c] /= total
