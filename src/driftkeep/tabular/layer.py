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
        return _expand_rows(self, points)

    def mean_squared_slopes(self, hidden: Array, weights: Array) -> Array:
        """How steep the model `hidden @ weights` is along each input, over these rows."""
        width = hidden.shape[1] - 1 - UNITS
        into = np.zeros((width, UNITS))
        np.add.at(into, (self.inputs, np.arange(UNITS)[:, None]), self.weights)
        direct, through = np.split(weights[1:], [width])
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


@inlined
def expand_row(layer: Layer, point: Array, hidden: Array) -> None:
    """Fill `hidden`, with as many units as it has room for."""
    hidden[0] = _CONSTANT
    direct = _DIRECT / math.sqrt(len(point))
    for j in range(len(point)):
        hidden[1 + j] = direct * point[j]
    units, inputs, weights = hidden[1 + len(point) :], layer.inputs, layer.weights
    for u in range(len(units)):
        drive = weights[u, 0] * point[inputs[u, 0]] + weights[u, 1] * point[inputs[u, 1]]
        units[u] = max(drive + layer.biases[u], np.float32(0))


@inlined
def _expand_rows(layer: Layer, points: Array) -> Array:
    hidden = np.empty((len(points), 1 + points.shape[1] + UNITS), np.float32)
    for i in range(len(points)):
        expand_row(layer, points[i], hidden[i])
    return hidden
