"""Class probabilities from a few prototypes each: everyone's mean, and the subject's own."""

from collections.abc import Sequence

import numpy as np

from driftkeep._support.compiled import kernel
from driftkeep.contract import Array
from driftkeep.learners.discriminant import Discriminant
from driftkeep.learners.sums import Total

OWN_PROTOTYPES = 8
"""A subject's latest sources of a class that each get a prototype."""

_POPULATION_WEIGHT = 0.2
_FADE = 0.5  # the weight of a source beside the next more recent one
_SHRINK_ROWS = 4.0
_TEMPERATURE = 1.8  # times the root of the number of classes


class Prototypes:
    """A mixture of round clouds for each class. Every class has the same prior, however rare."""

    def __init__(self, project: Discriminant, classes: int) -> None:
        self._project, self._dimensions = project, project.dimensions
        self.regroup(classes)
        self._rows: dict[Total, int] = {}
        self._moved: list[int] = []
        self._counts: Array = np.zeros(2 * classes)
        self._means: Array = np.empty((2 * classes, len(project.factor)), np.float32)
        self._points: Array = np.empty((2 * classes, project.capacity), np.float32)

    def regroup(self, classes: int) -> None:
        """The classes are others now, and each must be placed again."""
        self._members = np.full((classes, 1 + OWN_PROTOTYPES), -1)

    def place(self, column: int, totals: Sequence[Total]) -> None:
        """Take a class's totals as they stand: everyone's, then the subject's, latest first."""
        rows = [self._row_of(total) for total in totals]
        self._members[column] = rows + [-1] * (1 + OWN_PROTOTYPES - len(rows))

    def probabilities(self, rows: Array) -> Array:
        project, used = self._project, len(self._rows)
        if self._dimensions < project.dimensions:
            added = project(self._means[:used], first=self._dimensions)
            self._points[:used, self._dimensions : project.dimensions] = added
            self._dimensions = project.dimensions
        if self._moved:
            self._points[self._moved, : self._dimensions] = project(self._means[self._moved])
            self._moved = []
        out = np.zeros((len(rows), len(self._members)))
        _mix(project(rows), self._points, self._counts, self._members, out)
        return out

    def _row_of(self, total: Total) -> int:
        row = self._rows.setdefault(total, len(self._rows))
        if row == len(self._counts):
            self._counts, self._means, self._points = (
                np.concatenate([table, np.zeros_like(table)])
                for table in (self._counts, self._means, self._points)
            )
        if self._counts[row] != total.count:
            self._counts[row], self._means[row] = total.count, total.mean
            self._moved.append(row)
        return row


@kernel
def _mix(rows: Array, means: Array, counts: Array, members: Array, out: Array) -> None:
    """A row of `members` has the numbers of a class's `means`, everyone's first, and then -1."""
    classes, dimensions, used = len(members), rows.shape[1], 0
    points = np.empty((members.size, dimensions), np.float32)
    weights, owners = np.empty(members.size), np.empty(members.size, np.int64)
    usual = np.empty(dimensions, np.float32)
    for c in range(classes):
        # A source shrinks toward the subject's usual way, and that toward everyone's.
        everyone, own, own_weight = means[members[c, 0]], 0, 0.0
        for k in range(dimensions):
            usual[k] = _SHRINK_ROWS * everyone[k]
        while own < OWN_PROTOTYPES and members[c, 1 + own] >= 0:
            source = members[c, 1 + own]
            weights[used + own] = weight = counts[source] * _FADE**own
            for k in range(dimensions):
                usual[k] += np.float32(weight) * means[source, k]
            own, own_weight = own + 1, own_weight + weight
        for source in members[c, 1 : 1 + own]:
            trust = counts[source] / (counts[source] + _SHRINK_ROWS)
            rest = (1 - trust) / (own_weight + _SHRINK_ROWS)
            for k in range(dimensions):
                points[used, k] = trust * means[source, k] + rest * usual[k]
            weights[used] *= (1 - _POPULATION_WEIGHT) / own_weight
            owners[used], used = c, used + 1
        for k in range(dimensions):
            points[used, k] = everyone[k]
        weights[used], owners[used], used = _POPULATION_WEIGHT if own else 1.0, c, used + 1

    squares, temperature = np.empty(used), _TEMPERATURE * np.sqrt(classes)
    for i in range(len(rows)):
        least = np.inf
        for p in range(used):
            square = np.float32(0)
            for k in range(dimensions):
                square += (rows[i, k] - points[p, k]) * (rows[i, k] - points[p, k])
            squares[p] = square
            least = min(least, squares[p])
        # A row far from every prototype is one that the fitted spread does not describe: widen it.
        spread = temperature * (4.0 + least) / (4.0 + min(least, classes - 1))
        total = 0.0
        for p in range(used):
            density = weights[p] * np.exp((least - squares[p]) / (2 * spread))
            out[i, owners[p]] += density
            total += density
        for c in range(classes):
            out[i, c] /= total
