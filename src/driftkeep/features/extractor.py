"""Lays the kernels' statistics out as one scaled vector for each window."""

from collections.abc import Sequence
from itertools import combinations

import numpy as np
from numpy.typing import NDArray

from driftkeep.contract import Array
from driftkeep.features import kernels, scales
from driftkeep.features.scales import Scale
from driftkeep.features.sensors import find_sensors

_BANDS, _FINE_BANDS = 10, 24
_LOWEST_HZ = 0.3
_GYRO_GAIN = 0.4  # brings rad/s to the range of g
_INERTIAL_FLOOR, _PLAIN_FLOOR = 2e-3, 1e-9
_PLAIN_NEIGHBOURS = 7
_LARGEST_SAMPLE = 1e15  # its square still fits float32
_LARGEST_FEATURE = 30.0
_BATCH_SAMPLES = 3 << 19  # few calls, yet a batch's signals stay in the processor's last cache


class Features:
    """Turns `(n, channels, length)` windows into `(n, size)` vectors of about unit scale.

    Each accelerometer and gyroscope gives six signals: its axes, its size, and its parts along
    and across gravity. Any other channel is one signal. Each signal is described in time and in
    frequency, and related signals by their correlation.

    `turn_proof` marks the features that stay as they are when a sensor is turned or mirrored,
    `size_proof` those that don't measure a signal's level or size, and `rhythm` the spectra.
    `drift_proof` is the first of these, or the second where there is no inertial sensor.
    """

    def __init__(self, channels: Sequence[str], rate: float, length: int) -> None:
        self._plan_signals(channels)
        hertz = np.arange(1, length // 2 + 1) * rate / length
        self._pitch = np.log(hertz).astype(np.float32)
        self._bank = _bank(self._pitch, _BANDS)
        self._fine_bank = _bank(self._pitch, _FINE_BANDS)
        self._taper = np.sqrt(2 * np.hanning(length + 2)[1:-1]).astype(np.float32)
        self._batch = max(1, _BATCH_SAMPLES // (len(self._floors) * length))
        self._plan_columns()

    def __call__(self, samples: Array) -> NDArray[np.float32]:
        out = np.empty((len(samples), self.size), np.float32)
        for first in range(0, len(samples), self._batch):
            batch = slice(first, first + self._batch)
            self._scale(self._statistics(samples[batch]), out[batch])
        return out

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

        def column(scale: Scale, *of: int) -> tuple[Scale | None, bool]:
            return scale, parts.issuperset(of) and not (scale.signed and handed.intersection(of))

        spectrum = [*scales.SPECTRUM.values(), *[scales.BAND] * _BANDS]
        columns = [column(scale, s) for s in signals for scale in scales.TIME.values()]
        columns += [column(scale, s) for s in signals for scale in spectrum]
        columns += [(scales.FINE_BAND, True)] * (len(self._groups) * _FINE_BANDS)
        unused = (None, False)
        of_axes = [(scales.CORRELATION, False), (scales.CORRELATION_SIZE, False), unused]
        columns += of_axes * len(self._axis_pairs)
        for pair in self._part_pairs:
            columns += [column(scales.CORRELATION, *pair), unused, column(scales.LEAD, *pair)]
        for scale in (scales.UP, scales.UP_SIZE):
            columns += [(scale._replace(sized=True), False)] * len(self._up_signals)
        columns += [(scales.BALANCE._replace(sized=True), False)] * len(self._plain)

        # Columns that share a curve stand together, so that each curve is one vectorised call.
        kept = sorted(
            (scale.curve, number, scale, proof)
            for number, (scale, proof) in enumerate(columns)
            if scale is not None
        )
        curves, order, kinds, proofs = zip(*kept, strict=True)
        self.size = len(kept)
        self.size_proof = np.array([not scale.sized for scale in kinds])
        self.turn_proof = np.array(proofs)
        self.drift_proof = self.turn_proof if self.turn_proof.any() else self.size_proof
        by_band = scales.FINE_BAND if len(self._groups) else scales.BAND
        self.rhythm = np.array([scale is by_band for scale in kinds])
        self._order = np.array(order)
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
        samples = np.clip(samples, -_LARGEST_SAMPLE, _LARGEST_SAMPLE, out=empty(*samples.shape[1:]))
        signals, time = empty(width, length), empty(width, kernels.TIME_STATISTICS)
        kernels.derive(samples, self._triads, self._gains, self._plain, signals)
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
        kernels.fine_spectra(power, spreads, self._groups, self._fine_bank, fine)

        means = time[:, self._up_signals, 0].reshape(count, -1, 3)
        up = means / np.maximum(np.sqrt(np.square(means).sum(2, keepdims=True)), 0.5)
        balance = np.log(spreads[:, width - len(self._plain) :])
        balance -= balance.sum(1, keepdims=True) / max(1, len(self._plain))
        blocks = (time, spectrum, fine, pairs, up, abs(up), balance)
        return np.concatenate([block.reshape(count, -1) for block in blocks], axis=1)

    def _scale(self, statistics: Array, out: Array) -> None:
        np.take(statistics, self._order, axis=1, out=out, mode="clip")
        level = out[:, self._asinh] / self._knee
        # asinh, written with the functions that NumPy vectorises on every processor.
        out[:, self._asinh] = np.copysign(np.log(abs(level) + np.sqrt(level * level + 1)), level)
        np.log(out[:, self._log], out=out[:, self._log])
        out -= self._centre
        out /= self._spread
        np.clip(out, -_LARGEST_FEATURE, _LARGEST_FEATURE, out=out)


def _bank(pitch: Array, bands: int) -> Array:
    """Overlapping triangles, evenly spaced in pitch, that add up to 1 at every frequency."""
    lowest = min(max(pitch[0], np.log(_LOWEST_HZ)), pitch[-1] - 1)
    centres = np.linspace(lowest, pitch[-1], bands)
    return np.array([np.interp(pitch, centres, peak) for peak in np.eye(bands)], np.float32)
