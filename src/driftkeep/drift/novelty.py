"""Whether a window is unlike every motion that was ever taught."""

from collections.abc import Iterable

import numpy as np

from driftkeep.compiled import kernel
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
        self._columns = np.flatnonzero(weights)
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
        prior = _PRIOR_WEIGHT / (moments.weight + _PRIOR_WEIGHT)
        variance = (1 - prior) * moments.variance[self._columns] + prior * _PRIOR_VARIANCE
        self._table[row] = moments.mean[self._columns], self._weights / (variance + _VARIANCE_FLOOR)

    def __call__(self, x: Array) -> Array:
        """The chance that each window is of an untaught kind: 0, or else over a half."""
        distances = np.empty(len(x))
        own = x.take(self._columns, axis=1)
        _nearest(own, self._table[: len(self._rows)], self._limit, self._likeliest, distances)
        distances /= self._limit
        return np.where(distances > 1, 1 - 0.5 / np.maximum(distances, 1) ** 2, 0.0)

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
def _nearest(x: Array, table: Array, limit: float, likeliest: Array, out: Array) -> None:
    """Each row's least distance, or any within the limit. Each search starts at the last hit."""
    for row in range(len(x)):
        least = np.inf
        for step in range(len(table)):
            motion = (likeliest[0] + step) % len(table)
            mean, weights, distance = table[motion, 0], table[motion, 1], np.float32(0)
            for j in range(len(mean)):
                distance += weights[j] * (x[row, j] - mean[j]) * (x[row, j] - mean[j])
            least = min(least, float(distance))
            if least <= limit:
                likeliest[0] = motion
                break
        out[row] = least
