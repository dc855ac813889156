"""Days of real motion: MotionSense recordings end to end, with fresh sensor noise each round."""

from functools import cache

import numpy as np
import polars as pl

from benchmarks.harness import DATA

RATE = 50
DAY = 24 * 3600 * RATE


@cache
def _source():
    return pl.read_parquet(DATA / "wearables" / "motionsense.parquet")


def day(number=0, rows=DAY):
    """Each round of the recordings stands for new people, so that nothing is a repeat."""
    random, source, rounds = np.random.default_rng(number), _source(), []
    for lap in range(-(-rows // source.height)):
        noisy = {
            name: source[name] + random.normal(0, 0.002, source.height).astype(np.float32)
            for name in source.columns[4:]
        }
        names = pl.col("subject", "recording") + f"-{number}-{lap}"
        rounds.append(source.with_columns(names, **noisy))
    return pl.concat(rounds).head(rows)


def one_person(number=0):
    return day(number).drop("subject")


def one_recording(number=0):
    """A day on one clock, as if one wearer did it all."""
    time = (number * DAY + np.arange(DAY)) / RATE
    return day(number).drop("subject", "recording").with_columns(time=time)


def reshaped(frame, channels, classes):
    """The same motion on 3, 6 or 45 channels, under 5 or 200 labels."""
    signal = frame.columns[4:]
    if channels == 45:
        names = [f"{kind}_{axis}" for kind in ("acc", "gyro", "mag") for axis in "xyz"]
        copies = {
            f"unit{unit}_{name}": pl.col(signal[number % 6]).shift(7 * unit).backward_fill()
            for unit in range(5)
            for number, name in enumerate(names)
        }
        frame = frame.with_columns(**copies).drop(signal)
    frame = frame.drop(signal[channels:])
    label = pl.col("label").replace("upstairs", "downstairs")
    if classes == 200:
        label += "-" + (pl.struct("subject", "recording").rle_id() // 2 % 40).cast(pl.String)
    return frame.with_columns(label)
