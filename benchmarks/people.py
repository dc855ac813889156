"""The public recordings, split by person, and spliced into streams."""

from functools import cache

import numpy as np
import polars as pl

import driftkeep as dk
from benchmarks.harness import DATA, WINDOWS, held_out

NAMES = {"motionsense": "MotionSense", "dsads_arm": "DSADS arm", "wisdm_watch": "WISDM watch"}
SUBJECT, LABEL, TIME = pl.col("subject"), pl.col("label"), pl.col("time")


@cache
def split(name):
    """The training people's table and the held-out people's, in g and rad/s."""
    frame = dk.read(DATA / "wearables" / f"{name}.parquet").to_frame()
    test = held_out(frame["subject"].unique())
    return frame.filter(~SUBJECT.is_in(test)), frame.filter(SUBJECT.is_in(test))


@cache
def _population_state(name):
    model = dk.Recognizer(window=WINDOWS[name])
    model.learn(split(name)[0])
    return model.state()


def population(name):
    """A new copy of the model of all training people."""
    return dk.Recognizer.from_state(_population_state(name))


def copy(model):
    return dk.Recognizer.from_state(model.state())


def scored(predictions, frame):
    """The predictions of windows that lie within one bout of `frame`, with `truth` and `right`."""
    keys = ["subject", "recording"]
    rows = frame.select(*keys, TIME - TIME.min().over(keys), truth=LABEL, bout=LABEL.rle_id())

    def at(table, time):
        timed = table.with_columns(time=time)
        return timed.join_asof(rows, on="time", by=keys, check_sortedness=False)

    whole = at(at(predictions, pl.col("start") + 1e-4), pl.col("end") - 1e-4)
    whole = whole.filter(pl.col("bout") == pl.col("bout_right"))
    return whole.with_columns(right=pl.col("predicted").eq_missing(pl.col("truth")))


def accuracy(model, frame, **question):
    question = {"smooth": False, "unknown": False, **question}
    return scored(model.predict(frame, **question), frame)["right"].mean()


def part(frame, begin, end):
    """The stretch of each recording between two shares of its length."""
    share = TIME / TIME.max().over("subject", "recording")
    return frame.filter(share.is_between(begin, end, closed="left"))


def spliced(frame, random, seconds=(20, 60), name="stream"):
    """One person's recordings cut into bouts, shuffled, and joined into one recording."""
    bouts = []
    for recording in frame.partition_by("recording"):
        time, first = recording["time"].to_numpy(), 0
        while (last := np.searchsorted(time, time[first] + random.uniform(*seconds))) < len(time):
            bouts.append(recording[first:last])
            first = last
        if time[-1] - time[first] > 8:
            bouts.append(recording[first:])
    return joined([bouts[number] for number in random.permutation(len(bouts))], name)


def joined(bouts, name="stream"):
    step = TIME.diff().fill_null(TIME.diff().median())
    stream = pl.concat([bout.with_columns(step) for bout in bouts])
    return stream.with_columns(TIME.cum_sum() - TIME.first(), recording=SUBJECT + f" {name}")
