"""Changes to inject into real recordings."""

import numpy as np
import polars as pl
from scipy.spatial.transform import Rotation

from benchmarks.people import TIME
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
