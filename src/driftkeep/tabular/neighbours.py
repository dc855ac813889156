"""A vote among the nearest stored rows, for the fine detail that a random layer misses."""

from typing import NamedTuple

import numpy as np

from driftkeep._support.compiled import inlined
from driftkeep.contract import Array

_VOTERS = 12
_TOUCHING = 1e-3
_BLOCK = 64
_PLACE = np.int32(2**14 - 1)
_NEVER = np.int32(2**31 - 1)


class Neighbours(NamedTuple):
    """Stored rows. `points` is `(width, rows)`, so that distances are taken in vector lanes."""

    points: Array
    y: Array
    weight: Array


@inlined
def vote(stored: Neighbours, count: int, point: Array, classify: bool, scores: Array) -> None:
    """Add to `scores` the class shares, or the mean target, among the nearest of `count` rows."""
    distances = _distances(stored.points, count, point)
    nearest = _smallest(distances, min(_VOTERS, count))
    says = np.empty(len(nearest))
    total = 0.0
    for rank, i in enumerate(nearest):
        closeness = (distances[nearest[0]] + _TOUCHING) / (distances[i] + _TOUCHING)
        says[rank] = stored.weight[i] * closeness**3
        total += says[rank]
    for rank, i in enumerate(nearest):
        if classify:
            scores[int(stored.y[i])] += says[rank] / total
        else:
            scores[0] += stored.y[i] * says[rank] / total


@inlined
def votes(stored: Neighbours, points: Array, classify: bool, outputs: int) -> Array:
    scores = np.zeros((len(points), outputs))
    for i in range(len(points)):
        vote(stored, len(stored.y), points[i], classify, scores[i])
    return scores


@inlined
def _distances(points: Array, count: int, point: Array) -> Array:
    """City-block distances, four columns to a pass, since the passes are bound by memory."""
    distances = np.zeros(count, np.float32)
    odd = len(point) % 4
    for j in range(odd):
        column, value = points[j], point[j]
        for i in range(count):
            distances[i] += abs(column[i] - value)
    for j in range(odd, len(point), 4):
        a, b, c, d = points[j], points[j + 1], points[j + 2], points[j + 3]
        p, q, r, s = point[j], point[j + 1], point[j + 2], point[j + 3]
        for i in range(count):
            distances[i] += abs(a[i] - p) + abs(b[i] - q) + abs(c[i] - r) + abs(d[i] - s)
    return distances


@inlined
def _smallest(distances: Array, count: int) -> Array:
    """The places of the `count` smallest distances, in order, to three significant figures."""
    # Floats that are not negative order as their bits do. With the place in the low bits,
    # a minimum over integers finds both at once, in vector lanes and without branches.
    bits = distances.view(np.int32)
    keys = np.empty(len(bits), np.int32)
    for i in range(len(bits)):
        keys[i] = np.int32(bits[i] & ~_PLACE | np.int32(i))
    lowest = np.empty((len(keys) + _BLOCK - 1) // _BLOCK, np.int32)
    for block in range(len(lowest)):
        lowest[block] = _least(keys, block * _BLOCK, _BLOCK)
    places = np.empty(count, np.int64)
    for rank in range(count):
        place = places[rank] = int(_least(lowest, 0, len(lowest)) & _PLACE)
        keys[place] = _NEVER
        lowest[place // _BLOCK] = _least(keys, place // _BLOCK * _BLOCK, _BLOCK)
    return places


@inlined
def _least(keys: Array, start: int, count: int) -> np.int32:
    least = _NEVER
    for i in range(np.uint64(start), np.uint64(min(start + count, len(keys)))):
        least = min(least, keys[i])
    return least
