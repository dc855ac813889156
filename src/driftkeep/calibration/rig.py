"""All of a model's channels, as mounts side by side."""

from collections.abc import Sequence
from itertools import accumulate, pairwise

import numpy as np

from driftkeep.calibration.adjustment import Adjustment, Calibration, acts
from driftkeep.calibration.mounts import Inertial, Mount, Plain
from driftkeep.contract import Array, State
from driftkeep.features import find_sensors
from driftkeep.features.extractor import within


class Rig:
    """A pose is the mounts' poses end to end: `parts[m]` is where mount `m` has its own."""

    def __init__(self, channels: Sequence[str], missing: Sequence[int] = ()) -> None:
        self.mounts: list[Mount] = [Inertial(sensor, missing) for sensor in find_sensors(channels)]
        taken = {channel for mount in self.mounts for channel in mount.channels}
        if rest := [channel for channel in range(len(channels)) if channel not in taken]:
            self.mounts.append(Plain(rest, missing))
        ends = list(accumulate((mount.size for mount in self.mounts), initial=0))
        self.parts = [slice(*bounds) for bounds in pairwise(ends)]
        self.size = ends[-1]
        self.as_taught: Calibration = tuple(Adjustment.none(len(m.channels)) for m in self.mounts)

    def poses(self, samples: Array) -> Array:
        out = np.empty((len(samples), self.size), np.float32)
        samples = within(samples, 1e9)
        for mount, part in zip(self.mounts, self.parts, strict=True):
            out[:, part] = mount.measure(samples)
        return out

    def apply(self, calibration: Calibration, samples: Array) -> Array:
        """The samples as the model expects them."""
        if not acts(calibration):
            return samples
        out = samples.copy()
        for mount, adjustment in zip(self.mounts, calibration, strict=True):
            if adjustment.acts:
                out[:, mount.channels] = mount.apply(adjustment, samples[:, mount.channels])
        return out

    def adjusted(self, calibration: Calibration, pose: Array) -> Array:
        if not acts(calibration):
            return pose
        each = zip(self.mounts, calibration, self.parts, strict=True)
        parts = [mount.adjusted(how, pose[None, part])[0] for mount, how, part in each]
        return np.concatenate(parts, dtype=np.float32)

    def calibration_from(self, state: Sequence[State]) -> Calibration:
        adjustments = []
        for mount, saved in zip(self.mounts, state, strict=True):
            both = np.array([saved["gain"], saved["offset"]], float)
            gain, offset = both.reshape(2, len(mount.channels))
            turn, spin = np.array(saved["turn"], float).reshape(3, 3), float(saved["spin"])
            sized = ((gain > 1e-30) & (gain < 1e30) & (abs(offset) < 1e30)).all() and abs(spin) == 1
            if not (
                sized and abs(turn).max() < 2 and np.allclose(turn @ turn.T, np.eye(3), atol=1e-3)
            ):
                raise ValueError("a calibration is damaged")
            adjustments.append(Adjustment(gain, offset, turn, spin))
        return self.simplest(tuple(adjustments))

    def simplest(self, calibration: Calibration) -> Calibration:
        """`as_taught` itself for a calibration that does nothing, which is then free to apply."""
        return calibration if acts(calibration) else self.as_taught
