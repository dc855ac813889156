"""Every public set of wearable recordings: folds of people, and timelines scored by time."""

import os
from functools import cache

import numpy as np
import polars as pl

import driftkeep as dk
from benchmarks.harness import DATA

SETS = (
    "tug_watch",
    "tug_phone",
    "hawthorne",
    "daphnet",
    "wear_coarse",
    "dsads_arm",
    "wisdm_watch",
    "motionsense",
)
CHOSEN = tuple(os.environ.get("DRIFTKEEP_SETS", ",".join(SETS)).split(","))
KEYS = ["subject", "recording"]
SUBJECT, LABEL, TIME = pl.col("subject"), pl.col("label"), pl.col("time")


@cache
def table(name):
    """The whole set, in g and rad/s."""
    return dk.read(DATA / "wearables" / f"{name}.parquet").to_frame()


def people(name):
    return sorted(table(name)["subject"].unique())


def split(name, fold=3):
    """The training people's table and the held-out people's: every fourth, in sorted order."""
    held_out = SUBJECT.is_in(people(name)[fold::4])
    return table(name).filter(~held_out), table(name).filter(held_out)


def taught(*parts, **settings):
    model = dk.Recognizer(**settings)
    for part in parts:
        model.learn(part)
    return model


@cache
def _state(name, fold):
    return taught(split(name, fold)[0]).state()


def cohort(name, fold=3):
    """A new copy of the model of a fold's training people."""
    return dk.Recognizer.from_state(_state(name, fold))


def copy(model):
    return dk.Recognizer.from_state(model.state())


def truth(frame):
    """Its labelled rows, with time counted from each recording's first row."""
    rows = frame.select(*KEYS, (TIME - TIME.min().over(KEYS)).cast(pl.Float64), truth=LABEL)
    return rows.drop_nulls("truth")


def timeline(model, frame, **question):
    """Each labelled row of `frame`, with the answer of the window whose middle is nearest."""
    windows = model.predict(frame, **question)
    return answered(windows, frame)


def answered(windows, frame):
    middles = windows.select(
        *KEYS, "predicted", "confidence", time=pl.mean_horizontal("start", "end")
    )
    rows = truth(frame).join_asof(
        middles, on="time", by=KEYS, strategy="nearest", check_sortedness=False
    )
    return rows.with_columns(right=pl.col("predicted").eq_missing(pl.col("truth")))


def accuracy(model, frame, **question):
    """In percent, for each window alone unless `question` says otherwise."""
    question = {"smooth": False, "unknown": False, **question}
    return 100 * timeline(model, frame, **question)["right"].mean()


def recalls(rows):
    return {
        label: 100 * share for label, share in rows.group_by("truth").agg(pl.mean("right")).rows()
    }


def macro_f1(rows):
    found, true, said = (
        dict(part[column].value_counts().rows())
        for part, column in ((rows.filter("right"), "truth"), (rows, "truth"), (rows, "predicted"))
    )
    return 100 * np.mean([2 * found.get(k, 0) / (true[k] + said.get(k, 0)) for k in true])


def calibration_error(rows):
    bins = rows.group_by((pl.col("confidence") * 15).floor().clip(0, 14).alias("bin"))
    return bins.agg(gap=(pl.col("confidence") - pl.col("right")).sum().abs())["gap"].sum() / len(
        rows
    )


def share_of_each(frame, begin, end):
    """Between two shares of each subject's time in each activity, with a recording a bout."""
    share = pl.int_range(pl.len()).over("subject", "label") / pl.len().over("subject", "label")
    return as_clips(frame).filter(share.is_between(begin, end, closed="left"))


def as_clips(frame):
    """Each labelled bout as a recording of its own."""
    number = pl.struct(*KEYS, "label").rle_id().cast(pl.String)
    return frame.with_columns(recording=pl.col("recording") + " bout " + number).drop_nulls("label")


def elsewhere(place):
    """DSADS's first two minutes at the `right_leg` or the `left_arm`, under plain channel names."""
    frame = table("dsads_elsewhere").select(*KEYS, TIME, LABEL, f"^{place}_.*$")
    return frame.rename(lambda name: name.removeprefix(f"{place}_"))
