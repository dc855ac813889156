"""Refuses a signal that fits what the model was taught only in another unit."""

from collections.abc import Iterable, Sequence

import numpy as np

from driftkeep.contract import Array
from driftkeep.drift import settings
from driftkeep.errors import InputError
from driftkeep.io import UNITS, Recording, Stream
from driftkeep.pipeline.derived import Derived
from driftkeep.windows import Windower

WINDOWS_JUDGED = 4 * settings.GLIMPSE
_OTHER_UNITS = {"acc": ("g", "m/s2", "mg"), "gyro": ("rad/s", "deg/s")}


def check_recordings(derived: Derived, recordings: Iterable[Recording]) -> None:
    """Judge the recordings of each file together, by their first windows."""
    layout, files = derived.memory.layout, dict[int, list[Recording]]()
    for recording in recordings:
        if recording.guessed_units and derived.everyone.segments:
            files.setdefault(id(recording.recipe), []).append(recording)
    for own in files.values():
        stretches: list[Array] = []
        for recording in own[:WINDOWS_JUDGED]:
            if (needed := WINDOWS_JUDGED - sum(map(len, stretches))) > 0:
                rows = int((needed * layout.hop + layout.window) * recording.rate)
                windower = Windower(layout, recording.channels, recording.rate)
                first = next(recording.chunks(), None)
                stretches += [windower.push(first[:rows], last=True).samples] if first else []
        check_windows(derived, own[0], stretches)


def check_windows(derived: Derived, signal: Recording | Stream, stretches: Sequence[Array]) -> None:
    """Refuse `signal` if no glimpse of it is familiar as read, and most are in another unit."""
    size, channels = settings.GLIMPSE, derived.memory.layout.channels
    glimpses = [own[at : at + size] for own in stretches for at in range(0, len(own), size)]
    if sum(map(len, glimpses)) < size or any(_is_familiar(derived, signal, g) for g in glimpses):
        return
    for sensor, taken in signal.guessed_units.items():
        kind = sensor.rpartition("_")[2]
        axes = np.array([channel[:-2] == sensor for channel in channels])[:, None]
        for unit in _OTHER_UNITS[kind]:
            factors = np.where(axes, UNITS[kind][taken] / UNITS[kind][unit], 1).astype(np.float32)
            if 2 * sum(_is_familiar(derived, signal, g * factors) for g in glimpses) > len(
                glimpses
            ):
                raise InputError(
                    f"{sensor} of {signal.name} was read as {taken}, but is like what the model "
                    f"knows only as {unit}; give --{kind}-unit {unit}, or {taken} to insist"
                )


def _is_familiar(derived: Derived, signal: Recording | Stream, windows: Array) -> bool:
    """Whether they are near a taught motion, however the sensor sits."""
    features, view = derived.memory.features, derived.memory.view_of(signal)
    mean = np.where(features.available(view), features(windows).mean(axis=0), np.float32("nan"))
    return any(derived.everyone.match(mean[features.steady][None, derived.turn_proof]))
