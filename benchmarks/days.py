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


def one_wearer(number=0, rows=DAY):
    """The same as a single recording on a single clock."""
    time = (number * DAY + np.arange(rows)) / RATE
    return day(number, rows).drop("subject", "recording").with_columns(time=time)
