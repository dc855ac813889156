"""Changes to inject into real recordings."""

import numpy as np
import polars as pl
from scipy.spatial.transform import Rotation

from benchmarks.people import LABEL, TIME
from driftkeep.simulated import turned

ACC = pl.col("^acc_.$")


def rotation(random):
    return Rotation.random(rng=random).as_matrix()


def turn(frame, random, since):
    return turned(frame, rotation(random), since)


def mirror(frame, random, since):
    return turned(frame, np.diag(random.permutation([-1.0, 1.0, 1.0])), since)


def gain(frame, random, since):
    factor = float(random.uniform(1.25, 2) ** random.choice([-1, 1]))
    return frame.with_columns(pl.when(since <= TIME).then(ACC * factor).otherwise(ACC))


def offset(frame, random, since):
    shifts = (0.4 * rotation(random)[0]).tolist()
    axes = zip(("acc_x", "acc_y", "acc_z"), shifts, strict=True)
    return frame.with_columns(pl.col(axis) + shift * (since <= TIME) for axis, shift in axes)


def unlabelled(frame):
    return frame.drop("label")


def renamed(frame, old, new):
    return frame.with_columns(LABEL.replace(old, new))


def mislabelled(frame, random, window):
    """Wrong labels on scattered stretches that each hold one whole window, 5% of all windows."""
    hop = window / 2
    slots = (frame["time"].to_numpy() / hop + 1e-6).astype(int)
    labels, classes = frame["label"].to_numpy(), np.array(sorted(frame["label"].unique()), object)
    codes = np.searchsorted(classes, labels)
    # Each wrong window costs its two neighbours their labels, as they straddle it.
    for first in np.flatnonzero(random.random(slots[-1]) < 0.05 / 1.1):
        rows = slice(*np.searchsorted(slots, [first, first + 2]))
        if rows.start < len(codes):
            codes[rows] = (codes[rows.start] + random.integers(1, len(classes))) % len(classes)
    return frame.with_columns(label=pl.Series(classes[codes].tolist()))


def changing_gait(frame, most=0.35):
    """A recording whose pace and vigour grow steadily, to `most` more at its end."""
    time = frame["time"].to_numpy()
    growth = 1 + most * np.linspace(0, 1, len(time))
    warped = time[0] + np.cumsum(np.diff(time, prepend=time[0]) * growth)
    kept = warped <= time[-1]
    columns = {}
    for name in frame.select("^(acc|gyro)_.$").columns:
        signal = frame[name].to_numpy()
        sway = np.interp(warped[kept], time, signal - signal.mean())
        columns[name] = signal.mean() + sway * growth[kept]
    return frame.head(kept.sum()).with_columns(**columns)
