"""Groups of channels that drift together, and the ways in which each can be mended."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from typing import Protocol

import numpy as np

from driftkeep.calibration import pose, turns
from driftkeep.calibration.adjustment import Adjustment
from driftkeep.contract import Array
from driftkeep.features import Sensor

# How far apart people are in each part of a pose, for the same activity.
_VECTOR_SPREAD, _SIZE_SPREADS = 0.16, (0.04, 0.3, 0.3)
_TENSOR_SPREADS = (0.19, 0.19, 0.07, 0.24, 0.08, 0.14)
_PLAIN_SPREAD = 0.3
_STILL_SWAY, _STILL_SPIN = np.log(0.08), np.log(0.4)
_ONE_G_WITHIN = 0.07


class Mount(Protocol):
    """`poses` is `(n, size)`. `references` is `(n, k, size)`, each one's likeliest first."""

    name: str
    channels: Array
    size: int
    freedom: float
    """How much more evidence a change needs than the turn of one sensor does."""

    def measure(self, samples: Array) -> Array: ...
    def moving(self, poses: Array) -> Array: ...
    def apply(self, adjustment: Adjustment, samples: Array) -> Array: ...
    def adjusted(self, adjustment: Adjustment, poses: Array) -> Array: ...

    def misfit(self, poses: Array, references: Array) -> Array:
        """`(n, k)`: about 1 between two people doing the same, and 0.2 for one person."""

    def proposals(self, poses: Array, references: Array) -> Iterator[Adjustment]: ...

    def allows(self, adjustment: Adjustment, poses: Array) -> bool:
        """Whether physics allows the adjustment for all of these poses."""


class Inertial:
    """One housing's accelerometer and gyroscope. A magnetometer in it is turned along.

    `missing` are the channels that the device at hand lacks.
    """

    size = pose.SIZE
    freedom = 1.0

    def __init__(self, sensor: Sensor, missing: Sequence[int] = ()) -> None:
        self.name = f"{sensor.name} sensor".strip()
        self.channels = np.array(sensor.acc + sensor.gyro + sensor.mag)
        self._acc, self._gyro = (np.array(axes, np.int64) for axes in (sensor.acc, sensor.gyro))
        self._gyro_slots = slice(len(sensor.acc), len(sensor.acc) + len(sensor.gyro))
        has_acc, has_gyro = (bool(a) and a[0] not in missing for a in (sensor.acc, sensor.gyro))
        self._spins = (1.0, -1.0) if has_acc and has_gyro else (1.0,)
        spreads = np.r_[[_VECTOR_SPREAD] * 18, np.repeat(_TENSOR_SPREADS, 9), _SIZE_SPREADS]
        parts = 15 if has_acc and has_gyro else 9
        given = (has_gyro | ~pose.OF_GYROSCOPE) * (has_acc or has_gyro)
        self._weights = given / (parts * spreads**2)

    def measure(self, samples: Array) -> Array:
        out = np.zeros((len(samples), self.size), np.float32)
        pose.measure(samples, self._acc, self._gyro, out)
        return out

    def moving(self, poses: Array) -> Array:
        return (poses.T[pose.LOG_SWAY] > _STILL_SWAY) | (poses.T[pose.LOG_SPIN] > _STILL_SPIN)

    def apply(self, adjustment: Adjustment, samples: Array) -> Array:
        gain, offset = adjustment.gain.astype(np.float32), adjustment.offset.astype(np.float32)
        gain[self._gyro_slots] *= adjustment.spin
        scaled = (samples - offset[:, None]) * gain[:, None]
        triads = scaled.reshape(len(samples), -1, 1, 3, samples.shape[2])
        # Spelled out, since a matrix product's rounding may depend on the size of the batch.
        turn = adjustment.turn.astype(np.float32)
        turned = sum(turn[:, j, None] * triads[:, :, :, j] for j in range(3))
        return np.reshape(turned, samples.shape)

    def adjusted(self, adjustment: Adjustment, poses: Array) -> Array:
        if adjustment.scales:
            poses, gain = poses.copy(), adjustment.gain
            before = np.linalg.norm(poses[:, pose.GRAVITY], axis=1) + 1e-6
            poses[:, pose.GRAVITY] = (poses[:, pose.GRAVITY] - adjustment.offset[:3]) * gain[:3]
            poses[:, pose.GRAVITY_SIZE] *= np.linalg.norm(poses[:, pose.GRAVITY], axis=1) / before
            poses[:, pose.LOG_SWAY] += np.log(gain[:3].mean())
            poses[:, pose.LOG_SPIN] += np.log(gain[self._gyro_slots][:1]).sum()
        return pose.turned(poses, adjustment.turn, adjustment.spin) if adjustment.turns else poses

    def misfit(self, poses: Array, references: Array) -> Array:
        return pose.misfits(poses, references, self._weights)

    def proposals(self, poses: Array, references: Array) -> Iterator[Adjustment]:
        none = Adjustment.none(len(self.channels))
        scalings = [none, *self._scalings(none, poses, references)]
        levelled = self.adjusted(scalings[-1], poses)
        found = turns.search(levelled, references, self._weights, self._spins)
        for turn, spin in [(none.turn, 1.0), *found]:
            yield from (replace(scaling, turn=turn, spin=spin) for scaling in scalings)

    def allows(self, adjustment: Adjustment, poses: Array) -> bool:
        """A gain or an offset must make the sensor read 1 g at rest."""
        if not adjustment.scales:
            return True
        at_rest = self.adjusted(adjustment, poses[~self.moving(poses)])
        return bool((abs(at_rest[:, pose.GRAVITY_SIZE] - 1) < 2 * _ONE_G_WITHIN).all())

    def _scalings(self, none: Adjustment, poses: Array, references: Array) -> Iterator[Adjustment]:
        """An offset or a gain, if gravity at rest is not 1 g. Movement says nothing of its size."""
        rows, at_rest = np.arange(len(poses)), ~self.moving(poses)
        taught = references[:, 0, pose.GRAVITY_SIZE]
        sizes = poses[at_rest & (abs(taught - 1) < 2 * _ONE_G_WITHIN), pose.GRAVITY_SIZE]
        if not len(sizes := sizes[abs(sizes - 1) > _ONE_G_WITHIN]):
            return
        shifted = none
        for _ in range(3):
            costs = self.misfit(self.adjusted(shifted, poses), references)
            steps = (poses - references[rows, costs.argmin(axis=1)])[:, pose.GRAVITY]
            offset = np.pad(np.median(steps, axis=0), (0, len(self.channels) - 3))
            shifted = replace(none, offset=offset.astype(float))
        yield shifted
        if 0.1 < (size := np.median(sizes)) < 10:
            for with_gyroscope in (True, False):
                gain = np.ones(len(self.channels))
                gain[: self._gyro_slots.stop if with_gyroscope else 3] = 1 / size
                yield replace(none, gain=gain)


class Plain:
    """All channels that are not inertial. Their pose is each one's mean and log spread."""

    name = "signal"
    # Within one motion, a gain on each channel could pass any other motion off as this one.
    freedom = 3.0

    def __init__(self, channels: Sequence[int], missing: Sequence[int] = ()) -> None:
        self.channels = np.array(channels)
        self.size = 2 * len(channels)
        self._given = ~np.isin(channels, missing)

    def measure(self, samples: Array) -> Array:
        own = samples[:, self.channels].astype(np.float64)
        means = own.mean(axis=2)
        return np.hstack([means, np.log(own.std(axis=2) + 1e-3 * abs(means) + 1e-9)])

    def moving(self, poses: Array) -> Array:
        return np.ones(poses.shape[:-1], bool)

    def apply(self, adjustment: Adjustment, samples: Array) -> Array:
        return (samples - adjustment.offset[:, None]) * adjustment.gain[:, None]

    def adjusted(self, adjustment: Adjustment, poses: Array) -> Array:
        means, spreads = np.split(poses, 2, axis=1)
        gain = adjustment.gain
        return np.hstack([(means - adjustment.offset) * gain, spreads + np.log(gain)])

    def misfit(self, poses: Array, references: Array) -> Array:
        shift, growth = np.split(references - poses[:, None], 2, axis=2)
        shift = shift / np.exp(references[..., len(self.channels) :])
        each = np.minimum(shift**2, 100) + (growth / _PLAIN_SPREAD) ** 2
        return (each * self._given).mean(axis=2)

    def proposals(self, poses: Array, references: Array) -> Iterator[Adjustment]:
        means, spreads = np.split(poses, 2, axis=1)
        wanted_means, wanted_spreads = np.split(references, 2, axis=2)
        growth, rows = wanted_spreads - spreads[:, None], np.arange(len(poses))
        for pooled, rescales in ((None, False), (None, True), (0, True)):
            costs = growth.var(axis=2) / _PLAIN_SPREAD**2
            for _ in range(4):
                chosen = costs.argmin(axis=1)
                log_gain = np.median(growth[rows, chosen], axis=pooled) * rescales
                gain = np.exp(log_gain) * np.ones(len(self.channels))
                offset = np.median(means - wanted_means[rows, chosen] / gain, axis=0)
                fitted = Adjustment(gain, offset, np.eye(3))
                costs = self.misfit(self.adjusted(fitted, poses), references)
            yield fitted

    def allows(self, adjustment: Adjustment, poses: Array) -> bool:
        return True
