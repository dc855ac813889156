"""Lays the kernels' statistics out as one scaled vector for each window."""

from collections.abc import Sequence
from itertools import combinations
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from driftkeep.contract import Array
from driftkeep.features import kernels, scales, shape
from driftkeep.features.scales import Scale
from driftkeep.features.sensors import find_sensors
from driftkeep.windows import View
from driftkeep.windows.cutting import plain

VERSIONS = ("statistics 1", "statistics and shape 1")
"""The names under which a model saves its features. New models take the last."""

_BANDS, _FINE_BANDS = 10, 24
_LOWEST_HZ = 0.3
_GYRO_GAIN = 0.4  # brings rad/s to the range of g
_INERTIAL_FLOOR, _PLAIN_FLOOR = 2e-3, 1e-9
_PLAIN_NEIGHBOURS = 7
_SLOW_HZ = 4.0  # A slow sensor loses the bands above this.
LARGEST_SAMPLE = 1e15  # its square still fits float32
LARGEST_FEATURE = 30.0
_BATCH_SAMPLES = 3 << 19  # few calls, yet a batch's signals stay in the processor's last cache


class _Column(NamedTuple):
    scale: Scale | None
    signals: Sequence[int]
    turn_proof: bool = False
    of_shape: bool = False


class Recipe(NamedTuple):
    """The tables from which the features are computed, here or in an export.

    A row of `triads` is three channels, then the three whose mean says which way is up. `groups`
    are spans of signals that share a fine spectrum. Feature `j` is statistic `order[j]` under
    `scales[j]`. `edges` are those of the shape's parts, or None where there is no shape.
    """

    triads: Array
    gains: Array
    plain: Array
    floors: Array
    groups: Array
    pairs: Array
    taper: Array
    pitch: Array
    bank: Array
    fine_bank: Array
    edges: Array | None
    order: Array
    scales: Sequence[Scale]


class Features:
    """Turns `(n, channels, length)` windows into `(n, size)` vectors of about unit scale.

    Each accelerometer and gyroscope gives six signals: its axes, its size, and its parts along
    and across gravity. Any other channel is one signal. Each signal is described in time and in
    frequency, related signals by their correlation, and the window's shape by its eight parts.

    `steady` marks the features that are not of shape, and so don't depend on where in a bout the
    window lies. Among those, `turn_proof` marks the ones that stay as they are when a sensor is
    turned or mirrored, `size_proof` those that don't measure a signal's level or size, and
    `rhythm` the spectra. `drift_proof` is `turn_proof`, or `size_proof` with no inertial sensor.
    `reads` is `(size, channels)`: whether a feature depends on a channel.
    """

    def __init__(
        self, channels: Sequence[str], rate: float, length: int, version: str = VERSIONS[-1]
    ) -> None:
        self.version, self._has_shape = version, bool(VERSIONS.index(version))
        self._edges = shape.part_edges(length)
        self._plan_signals(channels)
        hertz = np.arange(1, length // 2 + 1) * rate / length
        self._pitch = np.log(hertz).astype(np.float32)
        self._bank = _bank(self._pitch, _BANDS)
        self._fine_bank = _bank(self._pitch, _FINE_BANDS)
        self._taper = np.sqrt(2 * np.hanning(length + 2)[1:-1]).astype(np.float32)
        self._batch = max(1, _BATCH_SAMPLES // (len(self._floors) * length))
        self._plan_columns()

    def __call__(self, samples: Array) -> NDArray[np.float32]:
        out, samples = (
            np.empty((len(samples), self.size), np.float32),
            within(samples, LARGEST_SAMPLE),
        )
        for first in range(0, len(samples), self._batch):
            batch = slice(first, first + self._batch)
            self._scale(self._statistics(samples[batch]), out[batch])
        return out

    def available(self, view: View) -> Array:
        """Which features a device with this view gives."""
        return ~self.reads[:, list(view.missing)].any(axis=1) & ~(self._fast & view.slow)

    def recipe(self) -> Recipe:
        signals = (self._triads, self._gains, self._plain, self._floors, self._groups, self._pairs)
        spectra = (self._taper, self._pitch, self._bank, self._fine_bank)
        edges = self._edges if self._has_shape else None
        return Recipe(*signals, *spectra, edges, self._order, self._scales)

    def _plan_signals(self, channels: Sequence[str]) -> None:
        triads: list[tuple[int, ...]] = []
        gains: list[float] = []
        self._axis_pairs: list[tuple[int, int]] = []
        self._part_pairs: list[tuple[int, int]] = []
        for sensor in find_sensors(channels):
            first = 6 * len(triads)
            for axes, gain in ((sensor.acc, 1.0), (sensor.gyro, _GYRO_GAIN)):
                if axes:
                    triads.append(axes + (sensor.acc or axes))
                    gains.append(gain)
            own = range(first, 6 * len(triads))
            self._axis_pairs += combinations([s for s in own if s % 6 < 3], 2)
            self._part_pairs += combinations([s for s in own if s % 6 >= 3], 2)
        inertial = {channel for triad in triads for channel in triad}
        plain = [channel for channel in range(len(channels)) if channel not in inertial]
        rest = range(6 * len(triads), 6 * len(triads) + len(plain))
        self._axis_pairs += [(a, b) for a in rest for b in rest if 0 < b - a <= _PLAIN_NEIGHBOURS]
        groups = [(6 * k, 6 * k + 3) for k in range(len(triads))]
        self._accelerometers = [k for k, gain in enumerate(gains) if gain == 1]
        groups += [(6 * k + 4, 6 * k + 5) for k in self._accelerometers]
        self._triads = np.array(triads, np.int64).reshape(-1, 6)
        self._gains = np.array(gains, np.float32)
        self._plain = np.array(plain, np.int64)
        self._groups = np.array(groups, np.int64).reshape(-1, 2)
        self._pairs = np.array(self._axis_pairs + self._part_pairs, np.int64).reshape(-1, 2)
        floors = [_INERTIAL_FLOOR] * rest.start + [_PLAIN_FLOOR] * len(plain)
        self._floors = np.array(floors, np.float32)
        self._signal_reads = np.zeros((len(floors), len(channels)), bool)
        for signal, read in enumerate([*np.repeat(triads, 6, axis=0), *plain]):
            self._signal_reads[signal, read] = True
        self._up_signals = np.array(
            [6 * k + a for k in self._accelerometers for a in range(3)], int
        )

    def _plan_columns(self) -> None:
        """List, in the order of `_statistics`, each column's scale and whether it is turn-proof."""
        inertial = 6 * len(self._triads)
        signals = range(len(self._floors))
        parts = {s for s in range(inertial) if s % 6 >= 3}
        # A mirror reverses the sense of turning about the vertical.
        handed = {s for s in parts if s % 6 == 4 and s // 6 not in self._accelerometers}

        def column(scale: Scale, *of: int) -> _Column:
            signed = scale.signed and handed.intersection(of)
            return _Column(scale, of, parts.issuperset(of) and not signed)

        def bands(scale: Scale, count: int) -> list[Scale]:
            centres = _centres(self._pitch, count)
            return [scale._replace(fast=bool(centre > np.log(_SLOW_HZ))) for centre in centres]

        wide, fine = bands(scales.BAND, _BANDS), bands(scales.FINE_BAND, _FINE_BANDS)
        columns = [column(scale, s) for s in signals for scale in scales.TIME.values()]
        columns += [
            column(scale, s) for s in signals for scale in [*scales.SPECTRUM.values(), *wide]
        ]
        columns += [_Column(scale, [first], True) for first, _ in self._groups for scale in fine]
        for pair in self._axis_pairs:
            columns += [
                _Column(s, pair) for s in (scales.CORRELATION, scales.CORRELATION_SIZE, None)
            ]
        for pair in self._part_pairs:
            unused = _Column(None, pair)
            columns += [column(scales.CORRELATION, *pair), unused, column(scales.LEAD, *pair)]
        for scale in (scales.UP, scales.UP_SIZE):
            columns += [_Column(scale._replace(sized=True), [s]) for s in self._up_signals]
        balance = _Column(scales.BALANCE._replace(sized=True), signals[inertial:])
        columns += [balance] * len(self._plain)
        of_triad = [*[scales.COURSE] * 3, scales.RISE, scales.SWAY, scales.ENVELOPE]
        for s in signals if self._has_shape else ():
            scale = of_triad[s % 6] if s < inertial else scales.COURSE
            columns += [_Column(scale, [s], of_shape=True)] * shape.PARTS

        # Columns that share a curve stand together, so that each curve is one vectorised call.
        kept = sorted((c.scale.curve, n, c.scale, c) for n, c in enumerate(columns) if c.scale)
        curves, order, kinds, columns_kept = zip(*kept, strict=True)
        self.size = len(kept)
        self.steady = np.array([not c.of_shape for c in columns_kept])
        self.size_proof = self.steady & [not scale.sized for scale in kinds]
        self.turn_proof = np.array([c.turn_proof for c in columns_kept])
        self.drift_proof = self.turn_proof if self.turn_proof.any() else self.size_proof
        spectra = {id(scale) for scale in (fine if len(self._groups) else wide)}
        self.rhythm = np.array([id(scale) in spectra for scale in kinds])
        reads = {tuple(c.signals): None for c in columns_kept}
        read_by = {of: self._signal_reads[list(of)].any(axis=0) for of in reads}
        self.reads = np.array([read_by[tuple(c.signals)] for c in columns_kept])
        self._fast = np.array([scale.fast for scale in kinds])
        self._order, self._scales = np.array(order), kinds
        self._asinh = slice(0, curves.index("log"))
        self._log = slice(curves.index("log"), curves.index("none"))
        self._knee = np.array([scale.knee for scale in kinds], np.float32)[self._asinh]
        self._centre = np.array([scale.centre for scale in kinds], np.float32)
        self._spread = np.array([scale.spread for scale in kinds], np.float32)

    def _statistics(self, samples: Array) -> Array:
        count, _, length = samples.shape

        def empty(*shape: int) -> Array:
            return np.empty((count, *shape), np.float32)

        width = len(self._floors)
        signals, time = empty(width, length), empty(width, kernels.TIME_STATISTICS)
        kernels.derive(samples, self._triads, self._gains, self._plain, signals)
        parts_of_shape = empty(width * self._has_shape, shape.PARTS)
        if self._has_shape:
            room = np.empty((5, shape.PARTS + 1), np.float32)
            shape.shape_statistics(signals, self._gains == 1, self._edges, room, parts_of_shape)
        kernels.time_statistics(signals, np.sort(signals), self._floors, time)
        pairs = empty(len(self._pairs), 3)
        kernels.pair_statistics(signals, self._pairs, pairs)

        signals *= self._taper
        # Without a `norm`, NumPy transforms float32 in float64, which takes six times as long.
        parts = np.fft.rfft(signals, norm="forward").view(np.float32)
        power = empty(width, len(self._pitch))
        spectrum = empty(width, kernels.SPECTRUM_STATISTICS + _BANDS)
        kernels.spectrum_statistics(parts, self._pitch, self._bank, power, spectrum)
        fine, spreads = empty(len(self._groups), _FINE_BANDS), time[:, :, 2].copy()
        kernels.fine_spectra(
            power, spreads, self._groups, self._fine_bank, self._pitch.copy(), fine
        )

        means = time[:, self._up_signals, 0].reshape(count, -1, 3)
        up = means / np.maximum(np.sqrt(np.square(means).sum(2, keepdims=True)), 0.5)
        balance = np.log(spreads[:, width - len(self._plain) :])
        balance -= balance.sum(1, keepdims=True) / max(1, len(self._plain))
        blocks = (time, spectrum, fine, pairs, up, abs(up), balance, parts_of_shape)
        return np.concatenate([block.reshape(count, -1) for block in blocks], axis=1)

    def _scale(self, statistics: Array, out: Array) -> None:
        np.take(statistics, self._order, axis=1, out=out, mode="clip")
        level = out[:, self._asinh] / self._knee
        # asinh, written with the functions that NumPy vectorises on every processor.
        size = np.square(level)
        size += 1
        np.sqrt(size, out=size)
        size += abs(level)
        np.copysign(np.log(size, out=size), level, out=out[:, self._asinh])
        np.log(out[:, self._log], out=out[:, self._log])
        out -= self._centre
        out /= self._spread
        np.clip(out, -LARGEST_FEATURE, LARGEST_FEATURE, out=out)


def within(samples: Array, largest: float) -> Array:
    """Clipped to a size, and in the one form that kernels are compiled for."""
    flat = (samples := plain(samples, np.float32)).reshape(-1)
    with np.errstate(over="ignore"):
        is_small = flat @ flat < largest**2
    return samples if is_small else np.clip(samples, -largest, largest)


def _bank(pitch: Array, bands: int) -> Array:
    """Overlapping triangles, evenly spaced in pitch, that add up to 1 at every frequency."""
    centres = _centres(pitch, bands)
    return np.array([np.interp(pitch, centres, peak) for peak in np.eye(bands)], np.float32)


def _centres(pitch: Array, bands: int) -> Array:
    return np.linspace(min(max(pitch[0], np.log(_LOWEST_HZ)), pitch[-1] - 1), pitch[-1], bands)
