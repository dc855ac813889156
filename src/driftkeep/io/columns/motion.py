"""The evidence on a sensor's unit and gravity, from blocks of two seconds of a whole recording."""

import math
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from driftkeep._support.compiled import inlined, kernel
from driftkeep.contract import Array
from driftkeep.io.columns.names import UNITS
from driftkeep.io.columns.sensors import Sensor

BLOCK_SECONDS = 2.0
LEVEL, SPREAD, PEAK, LENGTH, WOBBLE, LOWEST, VERTICAL = range(7)
"""A block's measures: the length of its mean vector, the spread around that, its largest value,
the mean and the spread of its vectors' lengths, its least mean of an axis, and its mean along the
gravity that the device gives beside it."""

_USUAL_SIZES = [UNITS["acc"][unit] for unit in ("g", "m/s2", "mg")]
_ODD_COUNTS = (100.0, 2**15 / 24, 2**15 / 12)
"""Hundredths of a g, and 16 bits over ranges that are no power of two."""
_WILD_BLOCKS = 2
"""So many of the liveliest blocks may be faults."""


@dataclass(frozen=True, eq=False)
class Motion:
    """From some results of `measure`."""

    parts: Sequence[Array]

    @cached_property
    def blocks(self) -> Array:
        """A column for each block, the liveliest first. Those of one value count if all are."""
        blocks = np.concatenate(self.parts, axis=1)
        varied = np.count_nonzero(blocks[SPREAD] > 1e-5 * blocks[LENGTH])
        return blocks[:, blocks[SPREAD].argsort()[::-1][: varied or None]]

    def quantile(self, measure: int, share: float, liveliest: int | None = None) -> float:
        """Over all blocks, or only the `liveliest`. The very highest are never the answer."""
        values = self.blocks[measure, :liveliest].copy()
        values.sort()
        highest = max(len(values) // 2, len(values) - 1 - _WILD_BLOCKS)
        return values.item(min(int(share * len(values)), highest)) if len(values) else 0.0

    def moving(self, enough: float = math.inf) -> int:
        """How many blocks vary by `enough`, or nearly as much as the liveliest do."""
        least = min(enough, self.quantile(SPREAD, 1) / 3)
        return int(np.count_nonzero(self.blocks[SPREAD] >= least))

    @cached_property
    def is_weightless(self) -> bool:
        """Whether it clearly holds no gravity: it is often near zero, or not along gravity."""
        if not math.isnan(vertical := self.quantile(VERTICAL, 0.5)):
            return not _size(vertical, 0.55, 1.6) or vertical < 0.3 * self.quantile(LENGTH, 0.5)
        return self.quantile(LENGTH, 0.1) < 0.2

    @cached_property
    def _calm(self) -> Array:
        return np.sort(self.blocks[LENGTH, self.blocks[WOBBLE] < 0.1 * self.blocks[LENGTH]])

    @property
    def at_rest(self) -> float:
        """The vector's usual length where it keeps that length, or 0 if it seldom does."""
        often = len(calm := self._calm) and len(calm) >= 0.1 * self.blocks.shape[1]
        return calm.item(len(calm) // 2) if often and not self.is_weightless else 0.0

    @cached_property
    def one_g(self) -> float | None:
        """What gravity reads, if the signal holds it in a usual unit or as a converter's counts.

        Where the vector keeps its length, the sensor is resting or only turning, and that length
        is gravity. Failing that, swings cancel in the mean vector, or at least in its length.
        """
        if self.is_weightless:
            return None
        if not math.isnan(vertical := self.quantile(VERTICAL, 0.5)):
            return _size(vertical, 0.55, 1.6)
        if (rest := self.at_rest) and (size := _size(rest, 0.75, 1.3)):
            return size
        level, length = self.quantile(LEVEL, 0.5), self.quantile(LENGTH, 0.5)
        # Counts at rest that fit no unit must not pass for mg by the looser tests below.
        if rest > 64 or 2 * len(self._calm) > self.blocks.shape[1]:
            return None
        if level > 0.3 * self.quantile(SPREAD, 0.5) and (size := _size(level, 0.55, 1.6)):
            return size
        return _size(length, 0.85, 1.25) if self.quantile(WOBBLE, 0.5) < 0.22 * length else None

    def one_g_among(self, pooled: "Motion") -> float | None:
        """Its file decides whether there is gravity, since a short recording can mislead."""
        lengths, size = self.parts[0][LENGTH], pooled.one_g
        is_as_usual = not size or (len(lengths) and 0.75 < lengths[0] / size < 1.5)
        return size if is_as_usual else self.one_g or size

    @property
    def is_steady(self) -> bool:
        """Whether the mean vector is nearly always as long as gravity."""
        return bool(self.one_g and abs(self.quantile(LEVEL, 0.25) / self.one_g - 1) < 0.1)

    @property
    def has_offset(self) -> bool:
        """Whether all axes stay near one high value, as an analogue sensor's readings do."""
        far_from_gravity = self.one_g not in _USUAL_SIZES[:2] and not self.is_weightless
        return far_from_gravity and self.quantile(LOWEST, 0.05) > 0.4 * self.quantile(LENGTH, 0.5)


def _size(gravity: float, least: float, most: float) -> float | None:
    """The size of a unit in which `gravity` is about 1 g."""
    if usual := [size for size in _USUAL_SIZES if least < gravity / size < most]:
        return usual[0]
    counts = 2.0 ** round(math.log2(max(gravity, 1)))
    if 64 <= counts <= 16384 and abs(gravity / counts - 1) < 0.2:
        return counts
    return next((size for size in _ODD_COUNTS if abs(gravity / size - 1) < 0.05), None)


def turn_per_g(motions: Mapping[Sensor, Motion]) -> float | None:
    """The gyroscope's spread for each g of the accelerometer's. None without clear movement."""
    acc, gyro = (
        next((m for s, m in motions.items() if s.kind == k), None) for k in ("acc", "gyro")
    )
    if not (acc and gyro and acc.one_g) or (moving := acc.moving(0.1 * acc.one_g)) < 10:
        return None
    swing = acc.quantile(SPREAD, 0.75, moving) / acc.one_g
    return gyro.quantile(SPREAD, 0.75, moving) / swing if swing > 0.1 else None


def sensor_rows(sensors: Sequence[Sensor]) -> Iterator[slice]:
    """Where each sensor stands among the values."""
    first = 0
    for sensor in sensors:
        yield slice(first, first := first + len(sensor.columns))


def measure(sensors: Sequence[Sensor], values: Array, rate: float) -> list[Array]:
    """The measures of each sensor's blocks, from `(columns, rows)` values."""
    values = np.ascontiguousarray(values, np.float32)
    size = min(max(8, int(BLOCK_SECONDS * rate)), values.shape[1])
    own = list(zip(sensors, map(values.__getitem__, sensor_rows(sensors)), strict=True))
    pulls = {s.place: axes for s, axes in own if s.kind == "gravity" and len(axes) == 3}
    results = []
    for sensor, axes in own:
        is_pushed = sensor.kind in ("acc", "linear") and len(sensor.axes) == 3
        down = pulls.get(sensor.place, values[:0]) if is_pushed else values[:0]
        blocks = np.empty((7, values.shape[1] // size if sensor.axes else 0), np.float32)
        results.append(blocks[:, : _measure_blocks(axes, down, size, blocks)])
    return results


@kernel
def _measure_blocks(values: Array, down: Array, size: int, measures: Array) -> int:
    """Fill `measures` for the blocks that hold more than zeros and NaN, and count those.

    A row with more power than all others in its block is a spike, and is left out.
    """
    filled = 0
    for first in range(0, measures.shape[1] * size, size):
        total = sum_x = sum_y = sum_z = count = power = length = peak = vertical = 0.0
        for row in range(first, first + size):
            x, y, z = _vector(values, row)
            square = x * x + y * y + z * z
            total += square if square < np.inf else 0.0
        for row in range(first, first + size):
            x, y, z = _vector(values, row)
            square = x * x + y * y + z * z
            if square <= total / 2:
                sum_x, sum_y, sum_z, count = sum_x + x, sum_y + y, sum_z + z, count + 1
                power, length = power + square, length + math.sqrt(square)
                peak = max(peak, abs(x), abs(y), abs(z))
                if len(down):
                    a, b, c = _vector(down, row)
                    vertical += (x * a + y * b + z * c) / math.sqrt(a * a + b * b + c * c)
        level, length = math.sqrt(sum_x**2 + sum_y**2 + sum_z**2) / count, length / count
        measures[LEVEL, filled], measures[LENGTH, filled] = level, length
        measures[SPREAD, filled] = math.sqrt(max(power / count - level**2, 0.0))
        measures[WOBBLE, filled] = math.sqrt(max(power / count - length**2, 0.0))
        measures[PEAK, filled], measures[LOWEST, filled] = peak, min(sum_x, sum_y, sum_z) / count
        measures[VERTICAL, filled] = abs(vertical) / count if len(down) else np.nan
        filled += peak > 0
    return filled


@inlined
def _vector(values: Array, row: int) -> tuple[float, float, float]:
    """With zeros for the axes that the sensor lacks."""
    y = np.float64(values[1, row]) if len(values) > 1 else 0.0
    z = np.float64(values[2, row]) if len(values) > 2 else 0.0
    return np.float64(values[0, row]), y, z
