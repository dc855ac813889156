"""The windows on which an export is compared with Python."""

from collections.abc import Sequence

import numpy as np

from driftkeep.contract import Array
from driftkeep.errors import InputError
from driftkeep.io import Recording
from driftkeep.simulated import wearer
from driftkeep.windows import Layout, windows
from driftkeep.windows.layout import too_short

_MOTIONS = ("walking", "sitting", "running", "standing", "cycling", "lying", "stairs")
_MOST_WINDOWS, _MOST_NUMBERS = 2_000, 4_000_000


def simulated_windows(layout: Layout, count: int) -> Array:
    """`(count, channels, length)` of simulated motion. Other channels borrow inertial ones."""
    count = min(count, _most(layout))
    bouts = [(_MOTIONS[n % len(_MOTIONS)], layout.length / layout.rate) for n in range(count)]
    frames = [
        wearer(bouts, seed=seed, rate=layout.rate).drop("time", "label")
        for seed in range(0, len(layout.channels), 6)
    ]
    names, columns = frames[0].columns, []
    for number, channel in enumerate(layout.channels):
        name = next(filter(channel.endswith, names), names[number % 6])
        columns.append(frames[number // 6][name].to_numpy().reshape(count, layout.length))
    return np.stack(columns, axis=1)


def recorded_windows(layout: Layout, recordings: Sequence[Recording]) -> Array:
    """Windows from all over the recordings, as many as are quick to compare."""
    for recording in recordings:
        if missing := [name for name in layout.channels if name not in recording.channels]:
            raise InputError(
                f"{recording.name} lacks {', '.join(missing)}, and an export needs every channel"
            )
    seconds = sum(recording.duration for recording in recordings)
    stride, seen, chosen = 1 + int(seconds / layout.hop + len(recordings)) // _most(layout), 0, []
    for recording in recordings:
        for batch in windows(recording, layout):
            samples = batch.samples[batch.asked]
            chosen.append(samples[-seen % stride :: stride].copy())
            seen += len(samples)
    if not seen:
        raise too_short(recordings, layout.window)
    return np.concatenate(chosen)


def _most(layout: Layout) -> int:
    return max(1, min(_MOST_WINDOWS, _MOST_NUMBERS // (layout.length * len(layout.channels))))
