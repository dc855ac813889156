"""A vote among the nearest stored rows, for the fine detail that a random layer misses."""

from typing import Any, NamedTuple

import numpy as np

from driftkeep.contract import Array
from driftkeep.tabular.lanes import aligned, borrowing

_VOTERS = 12
_TOUCHING = 1e-3
_BLOCK = 64
_PLACE_BITS = 14
_PLACE = np.int32(2**_PLACE_BITS - 1)
_NEVER = np.int32(2**31 - 1)
_LONGEST, _FARTHEST = 32_000, np.float32(16_000)
"""In steps: a rounded point's city-block length, and each of its columns."""


class Neighbours(NamedTuple):
    """Stored rows. `points` is `(width, rows)`, so that distances are taken in vector lanes.

    The latest rows are kept `rounded` to int16, since every row of a stream reads them all.
    """

    points: Array
    y: Array
    weight: Array


class Ballot(NamedTuple):
    """Room for one vote."""

    point: Array
    distances: Array
    keys: Array
    lowest: Array
    nearest: Array

    @classmethod
    def among(cls, stored: Neighbours) -> "Ballot":
        width, rows = stored.points.shape
        distances = np.zeros(rows, np.uint16 if stored.points.dtype == np.int16 else np.float32)
        keys, lowest = (aligned(np.zeros(size, np.int32)) for size in (rows, -(-rows // _BLOCK)))
        nearest = np.zeros(_VOTERS, np.int64)
        return cls(np.zeros(width, np.int16), aligned(distances), keys, lowest, nearest)


def votes(stored: Neighbours, points: Array, classify: bool, outputs: int) -> Array:
    """For each point, the class shares or the mean target among the nearest float32 rows."""
    scores, ballot = np.zeros((len(points), outputs)), Ballot.among(stored)
    # Floats that are not negative order as their bits do, of which the first 18 count.
    _vote_on_each(stored, ballot, ballot.distances.view(np.int32), points, classify, scores)
    return scores


@borrowing
def _vote_on_each(
    stored: Neighbours, ballot: Ballot, bits: Array, points: Array, classify: bool, scores: Array
) -> None:
    for i in range(len(points)):
        _measure(stored.points, points[i], ballot.distances)
        voters = _choose(ballot, bits, 0)
        _count(stored, ballot, voters, _TOUCHING, classify, scores[i])


@borrowing
def vote_rounded(
    near: Neighbours, ballot: Ballot, count: int, point: Array, classify: bool, scores: Array
) -> None:
    """Fill zeroed `scores` with the vote of the first `count` rows, which are rounded."""
    round_point(point, ballot.point)
    _measure(near.points, ballot.point, ballot.distances[:count])
    voters = _choose(ballot, ballot.distances[:count], _PLACE_BITS)
    _count(near, ballot, voters, _TOUCHING * _LONGEST / _reach(len(point)), classify, scores)


@borrowing
def round_point(point: Array, steps: Array) -> None:
    """Fill in int16 `steps`. A wild point is drawn in, so that every distance fits in 16 bits."""
    length = np.float32(0)
    for j in range(len(point)):
        length += abs(point[j])
    scale = np.float32(_LONGEST / max(float(length), _reach(len(point))))
    for j in range(len(point)):
        steps[j] = min(max(np.rint(point[j] * scale), -_FARTHEST), _FARTHEST)


@borrowing
def round_points(points: Array, steps: Array) -> None:
    for i in range(len(points)):
        round_point(points[i], steps[i])


@borrowing
def _reach(width: int) -> float:
    """A city-block length that points of unit scale stay well within."""
    return 4.0 * width + 16


@borrowing
def _count(
    stored: Neighbours, ballot: Ballot, voters: int, touching: float, classify: bool, scores: Array
) -> None:
    """Add to zeroed `scores` the say of each of the nearest rows."""
    distances, total = ballot.distances, 0.0
    for i in ballot.nearest[:voters]:
        closeness = (distances[ballot.nearest[0]] + touching) / (distances[i] + touching)
        say = stored.weight[i] * closeness**3
        scores[int(stored.y[i]) if classify else 0] += say if classify else say * stored.y[i]
        total += say
    for output in range(len(scores)):
        scores[output] /= total


@borrowing
def _measure(points: Array, point: Array, distances: Array) -> None:
    """City-block distances, four columns to a pass, since the passes are bound by memory."""
    count, odd = len(distances), len(point) % 4
    for i in range(count):
        distances[i] = 0
    for j in range(odd):
        column, value = points[j], point[j]
        for i in range(count):
            distances[i] += _apart(column[i], value)
    for j in range(odd, len(point), 4):
        a, b, c, d = points[j], points[j + 1], points[j + 2], points[j + 3]
        p, q, r, s = point[j], point[j + 1], point[j + 2], point[j + 3]
        for i in range(count):
            distances[i] += _apart(a[i], p) + _apart(b[i], q) + _apart(c[i], r) + _apart(d[i], s)


@borrowing
def _apart(a: Any, b: Any) -> Any:
    """The difference stays as narrow as `a`, so that more of them fit in a vector."""
    return abs(type(a)(a - b))


@borrowing
def _choose(ballot: Ballot, ranks: Array, shift: int) -> int:
    """Note the places of the least `ranks`, by their high bits after a `shift`. Says how many."""
    # With the place in the low bits, a minimum finds both at once, without branches.
    keys, lowest = ballot.keys[: len(ranks)], ballot.lowest[: -(-len(ranks) // _BLOCK)]
    for i in range(len(ranks)):
        keys[i] = np.int32(np.int32(ranks[i] << shift) & ~_PLACE | np.int32(i))
    for block in range(len(lowest)):
        lowest[block] = _least(keys, block * _BLOCK, _BLOCK)
    voters = min(_VOTERS, len(keys))
    for rank in range(voters):
        place = ballot.nearest[rank] = int(_least(lowest, 0, len(lowest)) & _PLACE)
        keys[place] = _NEVER
        lowest[place // _BLOCK] = _least(keys, place // _BLOCK * _BLOCK, _BLOCK)
    return voters


@borrowing
def _least(keys: Array, start: int, count: int) -> np.int32:
    least = _NEVER
    for i in range(np.uint64(start), np.uint64(min(start + count, len(keys)))):
        least = min(least, keys[i])
    return least
