"""The recogniser's random layer, in floating point.

The recogniser rounds its features to whole numbers so that it can erase exactly. A table's columns
are not rounded, since that would put a floor under a regression's error.
"""

import math
from functools import lru_cache
from typing import NamedTuple

import numpy as np

from driftkeep._support.compiled import inlined
from driftkeep.contract import Array
from driftkeep.learners.expansion import UNIT, Expansion
from driftkeep.tabular.lanes import borrowing

UNITS = 128

# These give a hidden row about unit length, at any width.
_CONSTANT, _DIRECT = 0.5, 0.7
_UNIT_SCALE = 1 / math.sqrt(2 * UNITS)


class Layer(NamedTuple):
    """ReLU units on two inputs each. A hidden row is a constant, the point, and then the units."""

    inputs: Array
    weights: Array
    biases: Array

    def hidden(self, points: Array) -> Array:
        return _expand_columns(self, np.ascontiguousarray(points.T)).T

    def mean_squared_slopes(self, hidden: Array, weights: Array) -> Array:
        """How steep the model `hidden @ weights` is along each input, over these rows."""
        width = hidden.shape[1] - 1 - UNITS
        into = np.zeros((width, UNITS), np.float32)
        for side in range(2):
            into[self.inputs[:, side], np.arange(UNITS)] += self.weights[:, side]
        direct, through = weights[1:-UNITS], weights[-UNITS:].astype(np.float32)
        active = (hidden[:, -UNITS:] > 0).astype(np.float32)
        share = active.mean(axis=0)
        together = active.T @ active / len(active) - np.outer(share, share)
        mean = direct * _DIRECT / math.sqrt(width) + (into * share) @ through
        variance = ((into @ (together * (through @ through.T))) * into).sum(axis=1)
        return np.maximum(variance, 0) + (mean**2).sum(axis=1)


@lru_cache(maxsize=8)
def layer_for(width: int, seed: int) -> Layer:
    drawn = Expansion(width, width + UNITS, seed)
    inputs, signs, biases = drawn.inputs[:UNITS], drawn.signs[:UNITS], drawn.biases[:UNITS]
    return Layer(inputs, signs * _UNIT_SCALE, biases * (_UNIT_SCALE / UNIT))


@borrowing
def expand_row(layer: Layer, point: Array, hidden: Array) -> None:
    """Fill `hidden`, with as many units as it has room for."""
    hidden[0] = _CONSTANT
    direct = _DIRECT / math.sqrt(len(point))
    for j in range(len(point)):
        hidden[1 + j] = direct * point[j]
    units, (inputs, weights, biases) = hidden[1 + len(point) :], layer
    for u in range(len(units)):
        first, second = point[np.uint64(inputs[u, 0])], point[np.uint64(inputs[u, 1])]
        drive = weights[u, 0] * first + weights[u, 1] * second + biases[u]
        units[u] = drive if drive > 0 else np.float32(0)


@inlined
def _expand_columns(layer: Layer, points: Array) -> Array:
    """`expand_row` for `(width, rows)`, with the rows in vector lanes."""
    width, rows = points.shape
    hidden, direct = np.empty((1 + width + UNITS, rows), np.float32), _DIRECT / math.sqrt(width)
    for i in range(rows):
        hidden[0, i] = _CONSTANT
    for j in range(width):
        for i in range(rows):
            hidden[1 + j, i] = direct * points[j, i]
    for u in range(UNITS):
        first, second = points[layer.inputs[u, 0]], points[layer.inputs[u, 1]]
        a, b, bias, unit = (
            layer.weights[u, 0],
            layer.weights[u, 1],
            layer.biases[u],
            hidden[1 + width + u],
        )
        for i in range(rows):
            drive = a * first[i] + b * second[i] + bias
            unit[i] = drive if drive > 0 else np.float32(0)
    return hidden
