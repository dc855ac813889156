"""Which taught motions a stretch of signal could be, whichever way the sensor sits."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from operator import itemgetter
from typing import NamedTuple

import numpy as np

from driftkeep._support.compiled import kernel
from driftkeep.contract import Array
from driftkeep.drift.motions import Motion
from driftkeep.features import Features

_CHOICES = 12
_FAMILIAR = 0.4
_OWN_ADVANTAGE = 0.1
_OTHER_LABEL, _NEVER = 0.1, 100.0
_COST_OF_DISTANCE = 8.0


class Match(NamedTuple):
    """The poses of a few motions, the cost of taking each, and the likeliest one's label."""

    poses: Array
    priors: Array
    label: str
    own: bool


@dataclass(frozen=True)
class _Table:
    """`codes` numbers the motions' labels as `numbers` does."""

    looks: Array
    poses: Array
    labels: list[str]
    numbers: dict[str | None, int]
    codes: Array


class References:
    """A subject's own motions, and behind them other people's."""

    def __init__(self, features: Features, population: Sequence[Motion]) -> None:
        self.columns = np.flatnonzero(features.drift_proof)
        self._others = population
        self._own: _Table | None = None

    @cached_property
    def _population(self) -> _Table | None:
        return self._table(self._others)

    def set_own(self, motions: Sequence[Motion]) -> None:
        self._own = self._table(motions)

    def match(self, look: Array, label: str | None, only: bool) -> Match | None:
        """`look` is a stretch's mean of the features in `columns`. None if nothing is like it.

        A stretch with a `label` is held against the subject's own motions, and
        if `only`, against those of that label alone.
        """
        penalty = 0.0 if label is None else _NEVER if only else _OTHER_LABEL
        options = []
        for table in (self._own, None if label else self._population):
            if table:
                code = table.numbers.get(label, -1)
                nearest, distances = _nearest(table.looks, look, table.codes, code, penalty)
                rank = float(distances[0]) - _OWN_ADVANTAGE * (table is self._own)
                options.append((rank, nearest, distances, table))
        if not options:
            return None
        _, nearest, distances, table = min(options, key=itemgetter(0))
        if distances[0] > _FAMILIAR:
            return None
        poses, priors = table.poses.take(nearest, 0), _COST_OF_DISTANCE * (distances - distances[0])
        return Match(poses, priors, table.labels[nearest[0]], table is self._own)

    def _table(self, motions: Sequence[Motion]) -> _Table | None:
        if not motions:
            return None
        labels = [motion.label for motion in motions]
        numbers: dict[str | None, int] = {label: number for number, label in enumerate(labels)}
        return _Table(
            np.array([motion.moments.mean for motion in motions]).take(self.columns, axis=1),
            np.array([motion.pose for motion in motions]),
            labels,
            numbers,
            np.array([numbers[label] for label in labels]),
        )


@kernel
def _nearest(
    looks: Array, look: Array, codes: Array, code: int, penalty: float
) -> tuple[Array, Array]:
    """The nearest looks in order, with their distances. Where they are few, the last repeats."""
    nearest, distances = np.zeros(_CHOICES + 1, np.int64), np.empty(_CHOICES + 1)
    for row in range(len(looks)):
        square = np.float32(0)
        for j in range(len(look)):
            square += (looks[row, j] - look[j]) * (looks[row, j] - look[j])
        distance, place = square / len(look) + penalty * (codes[row] != code), min(row, _CHOICES)
        while place and distances[place - 1] > distance:
            nearest[place], distances[place] = nearest[place - 1], distances[place - 1]
            place -= 1
        nearest[place], distances[place] = row, distance
    for place in range(len(looks), _CHOICES):
        nearest[place], distances[place] = nearest[place - 1], distances[place - 1]
    return nearest[:_CHOICES], distances[:_CHOICES]
