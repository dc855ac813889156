"""Whether a window is unlike every motion that was ever taught."""

from collections.abc import Iterable

import numpy as np

from driftkeep._support.compiled import kernel
from driftkeep.contract import Array
from driftkeep.drift.motions import Motion
from driftkeep.features import Features

_LEAST_LIMIT, _LIMIT_FOR_ONE_PERSON = 1.15, 1.8
_PROBES = 256
_VARIANCE_FLOOR = 0.1
_PRIOR_WEIGHT, _PRIOR_VARIANCE = 1.0, 0.5


class Novelty:
    """Compares how strong and how fast a motion is, which a turned sensor does not change."""

    def __init__(self, features: Features, motions: Iterable[Motion]) -> None:
        usable = features.turn_proof if features.turn_proof.any() else np.ones(features.size, bool)
        strength, rhythm = usable & ~features.size_proof, features.rhythm
        weights = strength / strength.sum() + 0.5 * rhythm / rhythm.sum()
        self._columns = np.flatnonzero(weights).astype(np.uint32)
        self._weights = weights[self._columns]
        self._rows: dict[Motion, int] = {}
        self._table = np.empty((64, 2, len(self._columns)), np.float32)
        self._likeliest = np.zeros(1, np.int64)
        for motion in sorted(motions, key=lambda motion: motion.source):
            self.update(motion)
        self._limit = self._limit_for_these_people()

    def update(self, motion: Motion) -> None:
        row = self._rows.setdefault(motion, len(self._rows))
        if row == len(self._table):
            self._table = np.concatenate([self._table, self._table])
        moments = motion.moments
        _describe(
            moments.weight,
            moments.mean,
            moments.variance,
            self._columns,
            self._weights,
            self._table[row],
        )

    def __call__(self, x: Array) -> Array:
        """The chance that each window is of an untaught kind: 0, or else over a half."""
        table = self._table[: len(self._rows)]
        return _strangeness(x, self._columns, table, self._limit, self._likeliest)

    def _limit_for_these_people(self) -> float:
        """The fewer and the less alike the people, the further a new one may be from them all."""
        people = np.unique([motion.subject for motion in self._rows], return_inverse=True)[1]
        probes = [motion for motion in self._rows if motion.lasting]
        probes = probes[:: 1 + len(probes) // _PROBES]
        if not probes or people.max() < 2:
            return _LIMIT_FOR_ONE_PERSON
        means, weights = self._table[: len(self._rows)].swapaxes(0, 1)
        rows = [self._rows[probe] for probe in probes]
        squares = means[rows] ** 2 + [probe.moments.variance[self._columns] for probe in probes]
        expected = squares @ weights.T - 2 * means[rows] @ (weights * means).T
        expected += (weights * means * means).sum(axis=1)
        expected[people[rows, None] == people] = np.inf
        return max(_LEAST_LIMIT, 1.1 * float(np.quantile(expected.min(axis=1), 0.9)))


@kernel
def _describe(
    weight: float, mean: Array, variance: Array, columns: Array, weights: Array, out: Array
) -> None:
    """A motion's mean in `columns`, and what a squared step from it costs in each."""
    prior = _PRIOR_WEIGHT / (weight + _PRIOR_WEIGHT)
    for j in range(len(columns)):
        spread = (1 - prior) * variance[columns[j]] + prior * _PRIOR_VARIANCE
        out[0, j], out[1, j] = mean[columns[j]], weights[j] / (spread + _VARIANCE_FLOOR)


@kernel
def _strangeness(x: Array, columns: Array, table: Array, limit: float, likeliest: Array) -> Array:
    """Each search starts at the last hit, and ends at any motion within the limit."""
    own, out = np.empty(len(columns), np.float32), np.empty(len(x))
    for row in range(len(x)):
        for j in range(len(own)):
            own[j] = x[row, columns[j]]
        least = np.inf
        for step in range(len(table)):
            motion = (likeliest[0] + step) % len(table)
            mean, weights, distance = table[motion, 0], table[motion, 1], np.float32(0)
            for j in range(len(mean)):
                distance += weights[j] * (own[j] - mean[j]) * (own[j] - mean[j])
            least = min(least, float(distance))
            if least <= limit:
                likeliest[0] = motion
                break
        out[row] = 0.0 if least <= limit else 1 - 0.5 * (limit / least) ** 2
    return out
