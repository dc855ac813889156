"""Which taught motions a stretch of signal could be, whichever way the sensor sits."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np

from driftkeep.contract import Array
from driftkeep.drift.motions import Motion
from driftkeep.features import Features

_FIRST_CHOICES = np.arange(12)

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
    looks: Array
    squares: Array
    poses: Array
    labels: Array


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
        options = []
        for table in (self._own, None if label else self._population):
            if table:
                distances = (table.squares - 2 * (table.looks @ look) + look @ look) / len(look)
                if label is not None:
                    distances += (_NEVER if only else _OTHER_LABEL) * (table.labels != label)
                least = distances.min()
                options.append((least - _OWN_ADVANTAGE * (table is self._own), distances, table))
        if not options:
            return None
        _, distances, table = min(options, key=lambda option: option[0])
        nearest = distances.argsort(kind="stable").take(_FIRST_CHOICES, mode="clip")
        if distances[nearest[0]] > _FAMILIAR:
            return None
        priors = _COST_OF_DISTANCE * (distances[nearest] - distances[nearest[0]])
        return Match(table.poses[nearest], priors, table.labels[nearest[0]], table is self._own)

    def _table(self, motions: Sequence[Motion]) -> _Table | None:
        if not motions:
            return None
        looks = np.array([motion.moments.mean for motion in motions]).take(self.columns, axis=1)
        return _Table(
            looks,
            np.square(looks).sum(axis=1),
            np.array([motion.pose for motion in motions]),
            np.array([motion.label for motion in motions], object),
        )
