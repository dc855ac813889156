"""Raw columns, in any units and with gaps, to points of about unit scale."""

import math
from typing import NamedTuple

import numpy as np

from driftkeep._support.compiled import inlined
from driftkeep.contract import Array
from driftkeep.tabular.lanes import borrowing

MAX_WIDTH = 512
"""Further columns are added onto the first ones, which bounds the cost of a wide table."""

_TAIL = 0.025
_LINEAR_REACH = 3.0
_LARGEST = 1e100


class Scaling(NamedTuple):
    """For each column: its centre, 1 / its spread (0 if it is constant), and how much it counts."""

    centre: Array
    gain: Array
    relevance: Array

    @property
    def width(self) -> int:
        return min(len(self.centre), MAX_WIDTH)

    def points(self, x: Array) -> Array:
        """Rows as the learners see them: float32, `(n, width)`."""
        return _scale_rows(self, np.ascontiguousarray(x, np.float64), self.width)

    def standardised(self, x: Array) -> Array:
        """Every column on its own at unit scale, however little it counts."""
        even = self._replace(relevance=np.ones(len(self.centre)))
        return _scale_rows(even, np.ascontiguousarray(x, np.float64), len(self.centre))

    def misfits(self, x: Array) -> bool:
        """Whether some column of `x` lies far off this scale, or has stopped being constant."""
        constant = self.gain == 0
        woken = (x[:, constant] != self.centre[constant]) & np.isfinite(x[:, constant])
        return bool(woken.any() or (np.abs(self.standardised(x)).mean(axis=0) > 2).any())

    def weighted(self, importance: Array) -> "Scaling":
        """The same, with each varying column's variance in proportion to `importance`."""
        share = np.resize(importance, len(self.gain)) * (self.gain > 0)
        return self._replace(relevance=np.sqrt(share * self.width / max(share.sum(), 1e-300)))


def fit_scaling(x: Array) -> Scaling:
    """Centres and spreads that outliers and missing values don't disturb."""
    columns = np.where(np.isfinite(x), np.clip(x, -_LARGEST, _LARGEST), np.nan).T.copy()
    columns.sort(axis=1)
    centre, spread = _trimmed_moments(columns)
    gain = np.divide(1, spread, out=np.zeros_like(spread), where=spread > 1 / _LARGEST)
    return Scaling(centre, gain, gain).weighted(np.ones(1))


@inlined
def _trimmed_moments(sorted_columns: Array) -> tuple[Array, Array]:
    """Mean and deviation with the tails pulled in, unless the tails hold all the variation."""
    centre, spread = np.zeros(len(sorted_columns)), np.zeros(len(sorted_columns))
    for j, column in enumerate(sorted_columns):
        known = len(column)
        while known and math.isnan(column[known - 1]):
            known -= 1
        if known == 0:
            continue
        tail = int(_TAIL * known)
        if column[tail] == column[known - 1 - tail]:
            tail = 0
        low, high, middle = column[tail], column[known - 1 - tail], column[known // 2]
        total = squares = 0.0
        for i in range(known):
            offset = min(max(column[i], low), high) - middle
            total += offset
            squares += offset * offset
        centre[j] = middle + total / known
        spread[j] = math.sqrt(max(squares / known - (total / known) ** 2, 0.0))
    return centre, spread


@borrowing
def scale_row(scaling: Scaling, row: Array, point: Array) -> None:
    """Add `row`, scaled, to `point`. A missing value sits at the centre; far ones are drawn in."""
    centre, gain, relevance = scaling
    for first in range(0, len(row), len(point)):
        count, far = min(len(point), len(row) - first), 0
        # Far values are rare, and without them this loop runs in vector lanes.
        for slot in range(count):
            j = np.uint64(first + slot)
            z = _standard(row[j], centre[j], gain[j])
            far += abs(z) > _LINEAR_REACH
            point[slot] += min(max(z, -_LINEAR_REACH), _LINEAR_REACH) * relevance[j]
        for slot in range(count if far else 0):
            j = np.uint64(first + slot)
            z = _standard(row[j], centre[j], gain[j])
            if abs(z) > _LINEAR_REACH:
                beyond = math.log1p(min(abs(z) - _LINEAR_REACH, 1e3))
                point[slot] += math.copysign(beyond, z) * relevance[j]


@inlined
def _standard(value: float, centre: float, gain: float) -> float:
    return (value - centre) * gain if (abs(value) < math.inf) & (gain > 0) else 0.0


@inlined
def _scale_rows(scaling: Scaling, x: Array, width: int) -> Array:
    points = np.zeros((len(x), width), np.float32)
    for i in range(len(x)):
        scale_row(scaling, x[i], points[i])
    return points
