"""Rows at any times to points on an even grid.

A grid point depends only on the rows near it, so any chunking gives the same bits. Where rows
come clearly faster than the grid, it is a windowed-sinc average over time, which removes what
would alias. Elsewhere it is the row that lies on it, or a cubic through its four neighbours.
"""

import numpy as np

from driftkeep._support.compiled import inlined, kernel
from driftkeep.contract import Array

SNAP = 0.02
"""A row this close to a grid point, in grid periods, lies on it."""
REACH = 6
"""Half the width of the anti-alias filter, in grid periods."""
LOOK_BACK = 8
"""The steps before a grid point from which the local rate is judged."""
DENSE = 1.15
"""Rows that come this many times as fast as the grid are filtered."""

_CUTOFF = 0.45
_FINENESS = 1024
_OFFSETS = np.arange(REACH * _FINENESS + 2) / _FINENESS
_TAPS = 2 * _CUTOFF * np.sinc(2 * _CUTOFF * _OFFSETS) * np.cos(np.pi * _OFFSETS / (2 * REACH)) ** 2


def resample(
    place: Array, values: Array, first: int, *, usually_dense: bool, complete: bool
) -> Array:
    """Grid points `first`, `first + 1`, ... as far as the rows settle them.

    `place` is each row's rising time in grid periods, and `values` is `(channels, rows)`.
    `usually_dense` settles whether to filter where there are too few rows to tell.
    Unless the stretch is `complete`, points that later rows would change are left out.
    """
    earliest = int(place[0] + 0.5)
    if len(place) > LOOK_BACK and first >= earliest and _lie_on_points(place, earliest):
        return values[:, first - earliest :].copy()
    grid = np.empty((len(values), max(0, int(place[-1] + SNAP) + 1 - first)), np.float32)
    weights = np.empty(len(place))
    filled = _fill(place, values, first, usually_dense, complete, _TAPS, weights, grid)
    return np.ascontiguousarray(grid[:, :filled])


@kernel
def _fill(
    place: Array,
    values: Array,
    first: int,
    usually_dense: bool,
    complete: bool,
    taps: Array,
    weights: Array,
    grid: Array,
) -> int:
    last = len(place) - 1
    row = low = 0
    for point in range(grid.shape[1]):
        at = float(first + point)
        while row < last and place[row] < at - SNAP:
            row += 1
        dense = usually_dense
        if last >= LOOK_BACK:
            latest = max(row, LOOK_BACK)
            dense = (place[latest] - place[latest - LOOK_BACK]) * DENSE < LOOK_BACK
        elif not complete:
            return point
        begin = count = 0
        if dense:
            if not complete and place[last] < at + REACH:
                return point
            while place[low] <= at - REACH:
                low += 1
            begin, count = low, _low_pass(place, low, at, taps, weights)
        if count == 0:
            if place[row] <= at + SNAP or row == 0:
                for channel in range(len(values)):
                    grid[channel, point] = values[channel, row]
                continue
            if row == last and not complete:
                return point
            begin, count = _interpolate(place, row, at, weights)
        for channel in range(len(values)):
            total = 0.0
            for tap in range(count):
                total += weights[tap] * values[channel, begin + tap]
            grid[channel, point] = total
    return grid.shape[1]


@kernel
def _lie_on_points(place: Array, earliest: int) -> bool:
    """Whether each row lies well on a grid point of its own, from `earliest` on."""
    strays = 0
    for row in range(len(place)):
        strays += abs(place[row] - (earliest + row)) > SNAP / 2
    return strays == 0


@inlined
def _low_pass(place: Array, low: int, at: float, taps: Array, weights: Array) -> int:
    """Weigh the rows from `low` on; 0 of them if holes leave too little of the filter covered."""
    last = len(place) - 1
    total = 0.0
    row = low
    while row <= last and place[row] < at + REACH:
        share = min(1.0, (place[min(row + 1, last)] - place[max(row - 1, 0)]) / 2)
        weights[row - low] = share * taps[int(abs(place[row] - at) * _FINENESS + 0.5)]
        total += weights[row - low]
        row += 1
    if total < 0.4:
        return 0
    for tap in range(row - low):
        weights[tap] /= total
    return row - low


@inlined
def _interpolate(place: Array, row: int, at: float, weights: Array) -> tuple[int, int]:
    """Lagrange weights around `at`: cubic, or linear where uneven steps would make it swing."""
    begin, count = row - 1, 2
    if 2 <= row < len(place) - 1:
        outer = min(place[row - 1] - place[row - 2], place[row + 1] - place[row])
        if 2 * outer > place[row] - place[row - 1]:
            begin, count = row - 2, 4
    for tap in range(count):
        weight = 1.0
        for other in range(count):
            if other != tap:
                weight *= (at - place[begin + other]) / (place[begin + tap] - place[begin + other])
        weights[tap] = weight
    return begin, count
