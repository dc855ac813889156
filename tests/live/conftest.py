import polars as pl
import pytest

from driftkeep.simulated import turned, wearer

TURN = [[0, -1, 0], [1, 0, 0], [0, 0, 1]]


@pytest.fixture(scope="session")
def day():
    """Three activities; then the sensor is turned, and at last walking is called strolling."""
    frame = wearer([("walking", 40), ("sitting", 30), ("running", 30)] * 3 + [("walking", 40)])
    renamed = pl.when(pl.col("time") >= 300).then(pl.lit("strolling")).otherwise("label")
    frame = turned(frame, TURN, since=200).with_columns(label=renamed)
    return frame.with_columns(pl.col(pl.Float32).cast(pl.Float64).round(4))
