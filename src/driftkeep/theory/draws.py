"""Random numbers inside kernels, from one stream for each run.

Drawing is most of a chain step, and this takes a quarter of the time of NumPy's generators. A
stream is one word of SplitMix64 (Steele, Lea and Flood 2014); normals come from a ziggurat and
χ² from a squeeze, both by Marsaglia and Tsang (2000).
"""

import math

import numpy as np

from driftkeep._support.compiled import kernel
from driftkeep.contract import Array

_LAYERS = 256
_TAIL = 3.6541528853610088


def streams_for(seed: int, runs: range) -> Array:
    """A stream for each run, which depends on nothing but the seed and the run's number."""
    seeds = (np.random.SeedSequence(seed, spawn_key=(run,)) for run in runs)
    return np.concatenate([each.generate_state(1, np.uint64) for each in seeds])


def _layer_widths() -> Array:
    """Widths of a stack of equal areas under exp(−x²/2). The lowest includes the tail."""
    height = math.exp(-(_TAIL**2) / 2)
    area = _TAIL * height + math.sqrt(math.pi / 2) * math.erfc(_TAIL / math.sqrt(2))
    widths = [area / height, _TAIL]
    while len(widths) < _LAYERS:
        height += area / widths[-1]
        widths.append(math.sqrt(-2 * math.log(height)))
    return np.array([*widths, 0.0])


_WIDTHS = _layer_widths()
_HEIGHTS = np.exp(-(_WIDTHS**2) / 2)

Stream = np.uint64
"""Each draw takes a stream and returns it, moved on, before the value."""


@kernel
def _bits(stream: Stream) -> tuple[Stream, np.int64]:
    stream = stream + np.uint64(0x9E3779B97F4A7C15)
    mixed = (stream ^ (stream >> np.uint64(30))) * np.uint64(0xBF58476D1CE4E5B9)
    mixed = (mixed ^ (mixed >> np.uint64(27))) * np.uint64(0x94D049BB133111EB)
    return stream, np.int64(mixed ^ (mixed >> np.uint64(31)))


@kernel
def uniform(stream: Stream) -> tuple[Stream, float]:
    """Strictly between 0 and 1."""
    stream, bits = _bits(stream)
    return stream, ((bits & (2**52 - 1)) + 0.5) * 2.0**-52


@kernel
def _point_in_a_layer(stream: Stream) -> tuple[Stream, float, np.uint64]:
    stream, bits = _bits(stream)
    layer = np.uint64(bits & (_LAYERS - 1))
    return stream, ((bits >> 11) + 0.5) * 2.0**-52 * _WIDTHS[layer], layer


@kernel
def normal(stream: Stream) -> tuple[Stream, float]:
    """Standard normal."""
    stream, x, layer = _point_in_a_layer(stream)
    if abs(x) < _WIDTHS[1:][layer]:
        return stream, x
    return _normal_near_the_edge(stream, x, layer)


@kernel
def _normal_near_the_edge(stream: Stream, x: float, layer: np.uint64) -> tuple[Stream, float]:
    while abs(x) >= _WIDTHS[1:][layer]:
        stream, u = uniform(stream)
        while layer == 0:
            stream, v = uniform(stream)
            beyond = -math.log(u) / _TAIL
            if -2 * math.log(v) > beyond * beyond:
                return stream, math.copysign(_TAIL + beyond, x)
            stream, u = uniform(stream)
        if _HEIGHTS[layer] + u * (_HEIGHTS[1:][layer] - _HEIGHTS[layer]) < math.exp(-x * x / 2):
            break
        stream, x, layer = _point_in_a_layer(stream)
    return stream, x


@kernel
def chi_square(stream: Stream, freedom: int) -> tuple[Stream, float]:
    """χ² with `freedom` ≥ 1 degrees of freedom."""
    centre = freedom / 2 - 1 / 3
    spread = 1 / math.sqrt(9 * centre)
    while True:
        stream, x = normal(stream)
        if freedom == 1:
            return stream, x * x
        stream, u = uniform(stream)
        cube = (1 + spread * x) ** 3
        # A squeeze that tightens with `centre`, so the logarithms are hardly ever needed.
        if spread * x > -0.5 and u < 1 - x**4 / (54 * centre):
            return stream, 2 * centre * cube
        if cube > 0 and math.log(u) < x * x / 2 + centre * (1 - cube + math.log(cube)):
            return stream, 2 * centre * cube
