"""Groups of channels that drift together, and the ways in which each can be mended."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from typing import Protocol

import numpy as np

from driftkeep.contract import Array
from driftkeep.drift import pose, turns
from driftkeep.drift.calibration import Adjustment
from driftkeep.features import Sensor

# How far apart people are in each part of a pose, for the same activity.
_GRAVITY_SPREAD, _VECTOR_SPREAD, _SIZE_SPREADS = 0.16, 0.16, (0.04, 0.3, 0.3)
_TENSOR_SPREADS = (0.19, 0.19, 0.07, 0.24, 0.08, 0.14)
_STILL_SWAY, _STILL_SPIN = np.log(0.08), np.log(0.4)
_LEAST_RESCALING = 0.07


class Mount(Protocol):
    """`poses` is `(n, size)`. `references` is `(n, k, size)`, with a prior cost for each."""

    name: str
    channels: Array
    size: int
    least_rescaling: float
    motions_needed: int
    """How many kinds of motion must agree on a change before it is believed."""

    def measure(self, samples: Array) -> Array: ...
    def moving(self, one_pose: Array) -> bool: ...
    def apply(self, adjustment: Adjustment, samples: Array) -> Array: ...
    def adjusted(self, adjustment: Adjustment, poses: Array) -> Array: ...

    def misfit(self, poses: Array, references: Array) -> Array:
        """`(n, k)`: about 1 between two people doing the same, and 0.2 for one person."""

    def proposals(
        self, now: Adjustment, poses: Array, references: Array, priors: Array
    ) -> Iterator[Adjustment]: ...


class Inertial:
    """One housing's accelerometer and gyroscope. A magnetometer in it is turned along."""

    size = pose.SIZE
    least_rescaling = 0.13
    motions_needed = 1

    def __init__(self, sensor: Sensor) -> None:
        self.name = f"{sensor.name} sensor".strip()
        self.channels = np.array(sensor.acc + sensor.gyro + sensor.mag)
        self._acc, self._gyro = (np.array(axes, np.int64) for axes in (sensor.acc, sensor.gyro))
        self._gyro_slots = slice(len(sensor.acc), len(sensor.acc) + len(sensor.gyro))
        spreads = np.repeat([_GRAVITY_SPREAD, *[_VECTOR_SPREAD] * 5], 3)
        spreads = np.concatenate([spreads, np.repeat(_TENSOR_SPREADS, 9), _SIZE_SPREADS])
        parts = 15 if sensor.acc and sensor.gyro else 9
        self._weights = 1 / (parts * spreads**2)

    def measure(self, samples: Array) -> Array:
        out = np.zeros((len(samples), self.size), np.float32)
        pose.measure(samples, self._acc, self._gyro, out)
        return out

    def moving(self, one_pose: Array) -> bool:
        return bool(one_pose[pose.LOG_SWAY] > _STILL_SWAY or one_pose[pose.LOG_SPIN] > _STILL_SPIN)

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

    def proposals(
        self, now: Adjustment, poses: Array, references: Array, priors: Array
    ) -> Iterator[Adjustment]:
        none = Adjustment.none(len(self.channels))
        nearest = references[np.arange(len(poses)), priors.argmin(axis=1)]
        ratios = (nearest[:, pose.GRAVITY_SIZE] + 1e-6) / (poses[:, pose.GRAVITY_SIZE] + 1e-6)
        ratio = np.median(ratios)
        # A wide swing shrinks the mean of gravity too, and then its size says nothing.
        has_gravity = np.median(nearest[:, pose.GRAVITY_SIZE]) > 0.85 and 0.1 < ratio < 10
        scalings = [none]
        if has_gravity and abs(np.log(ratio)) > _LEAST_RESCALING:
            scalings += [self._with_gain(none, ratio, 1.0), self._with_gain(none, ratio, ratio)]
        levelled = self.adjusted(scalings[-1], poses)
        spins = (1.0, -1.0) if len(self._gyro) and len(self._acc) else (1.0,)
        found = turns.search(levelled, references, priors, self._weights, spins)
        for turn, spin in [(none.turn, 1.0), (now.turn, now.spin), *found]:
            yield from (replace(scaling, turn=turn, spin=spin) for scaling in scalings)
        if has_gravity and np.quantile(abs(np.log(ratios)), 0.7) > _LEAST_RESCALING:
            for turn, spin in [(none.turn, 1.0), found[0]]:
                turning = replace(none, turn=turn, spin=spin)
                yield from self._axis_fits(turning, poses, references, priors)

    def _with_gain(self, adjustment: Adjustment, acc: float | Array, gyro: float) -> Adjustment:
        gain = np.ones(len(self.channels))
        gain[:3], gain[self._gyro_slots] = acc, gyro
        return replace(adjustment, gain=gain)

    def _axis_fits(
        self, turning: Adjustment, poses: Array, references: Array, priors: Array
    ) -> Iterator[Adjustment]:
        """An offset, and then a gain too, for each axis: least squares on where gravity lies."""
        seen = poses[:, pose.GRAVITY]
        # A gain on each axis can be told from an offset only in several postures.
        postures = np.linalg.svd(seen - seen.mean(axis=0), compute_uv=False)[1:2].sum()
        for gain_spread in (1e-6, 0.25) if postures > 0.7 else (1e-6,):
            fitted = turning
            for _ in range(3):
                costs = priors + self.misfit(self.adjusted(fitted, poses), references)
                wanted = references[np.arange(len(poses)), costs.argmin(axis=1), pose.GRAVITY]
                wanted = wanted @ turning.turn
                up = wanted / (np.linalg.norm(wanted, axis=1, keepdims=True) + 1e-6)
                # Gravity's size is known far better than its direction.
                trust = (
                    np.eye(3) / _GRAVITY_SPREAD + up[:, :, None] * up[:, None] / _SIZE_SPREADS[0]
                )
                design = np.concatenate([trust * seen[:, None], trust], axis=2).reshape(-1, 6)
                target = (trust @ (wanted - seen)[:, :, None]).ravel()
                ridge = np.diag(np.repeat([gain_spread, 0.5], 3) ** -2.0) * len(poses) / 3
                change = np.linalg.solve(design.T @ design + ridge, design.T @ target)
                gain = np.clip(1 + change[:3], 0.25, 4)
                offset = np.pad(-change[3:] / gain, (0, len(self.channels) - 3))
                fitted = replace(self._with_gain(turning, gain, 1.0), offset=offset)
            yield fitted


class Plain:
    """All channels that are not inertial. Their pose is each one's mean and log spread."""

    name = "signal"
    least_rescaling = 0.0  # its unit is unknown
    # Within one motion, a gain on each channel could pass any other motion off as this one.
    motions_needed = 3

    def __init__(self, channels: Sequence[int]) -> None:
        self.channels = np.array(channels)
        self.size = 2 * len(channels)

    def measure(self, samples: Array) -> Array:
        own = samples[:, self.channels].astype(np.float64)
        means = own.mean(axis=2)
        return np.hstack([means, np.log(own.std(axis=2) + 1e-3 * abs(means) + 1e-9)])

    def moving(self, one_pose: Array) -> bool:
        return True

    def apply(self, adjustment: Adjustment, samples: Array) -> Array:
        return (samples - adjustment.offset[:, None]) * adjustment.gain[:, None]

    def adjusted(self, adjustment: Adjustment, poses: Array) -> Array:
        means, spreads = np.split(poses, 2, axis=1)
        gain = adjustment.gain
        return np.hstack([(means - adjustment.offset) * gain, spreads + np.log(gain)])

    def misfit(self, poses: Array, references: Array) -> Array:
        shift, growth = np.split(references - poses[:, None], 2, axis=2)
        shift = shift / np.exp(references[..., len(self.channels) :])
        return (np.minimum(shift**2, 100) + (growth / 0.3) ** 2).mean(axis=2)

    def proposals(
        self, now: Adjustment, poses: Array, references: Array, priors: Array
    ) -> Iterator[Adjustment]:
        means, spreads = np.split(poses, 2, axis=1)
        wanted_means, wanted_spreads = np.split(references, 2, axis=2)
        growth, rows = wanted_spreads - spreads[:, None], np.arange(len(poses))
        for pooled, rescales in ((None, False), (None, True), (0, True)):
            costs = priors + growth.var(axis=2) / 0.3**2
            for _ in range(4):
                chosen = costs.argmin(axis=1)
                log_gain = np.median(growth[rows, chosen], axis=pooled) * rescales
                gain = np.exp(log_gain) * np.ones(len(self.channels))
                offset = np.median(means - wanted_means[rows, chosen] / gain, axis=0)
                fitted = replace(now, gain=gain, offset=offset)
                costs = priors + self.misfit(self.adjusted(fitted, poses), references)
            yield fitted
