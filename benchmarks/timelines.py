"""Default timelines of people never seen, on every set, and what lesser devices cost."""

import numpy as np
import polars as pl

import driftkeep as dk
from benchmarks.cohorts import (
    CHOSEN,
    KEYS,
    LABEL,
    accuracy,
    answered,
    as_clips,
    calibration_error,
    cohort,
    macro_f1,
    split,
    taught,
    timeline,
)
from benchmarks.harness import Figure

TITLE = "Timelines of people never seen"
METHOD = (
    "Four folds: people in sorted order, every fourth in the same fold. Accuracy / macro F1 in % "
    "over labelled time, with the defaults of `learn` and `predict`. Each answer sees one window "
    "of 2.56 s, and smoothing joins them. Settings were chosen while watching these sets, but for "
    "`tug_phone` and `motionsense`, which entered only the choice of smoothing and confidence. The "
    "peers' figures are recorded ones, from the same folds: 60 extra trees on window statistics, "
    "and aeon 1.6's MiniRocket with a ridge, each at its best of several smoothings and with a hop "
    "that suits the set. *Error* is the expected calibration error in 15 bins, smoothed and for "
    "each window alone. *Recalibration* is each person's change against `recalibrate=False`. Rows "
    "after those use the last fold alone."
)
RECORDED = {
    "tug_watch": "forest 83.2 / 82.2; MiniRocket 88.6 / 88.1",
    "tug_phone": "forest 85.0 / 83.9",
    "hawthorne": "forest 85.6 / 85.8; MiniRocket 87.8 / 87.8",
    "daphnet": "forest 91.8 / 60.3",
    "wear_coarse": "forest 75.4 / 72.3",
    "dsads_arm": "forest 80.7 / 80.2",
    "wisdm_watch": "forest 83.2 / 82.7",
    "motionsense": "forest 98.0 / 97.7",
}
NO_GYROSCOPE = pl.exclude("^gyro_.$")


def by_subject(rows):
    return 100 * rows.group_by("subject").agg(pl.mean("right")).sort("subject")["right"]


def turns(rows):
    """The share of true turns that an answered one overlaps, and of answered ones with none."""
    true, said = pl.col("truth") == "turning", pl.col("predicted") == "turning"

    def overlapped(own, other):
        runs = rows.with_columns(run=pl.struct(*KEYS, own.alias("own")).rle_id()).filter(own)
        return runs.group_by("run").agg(hit=other.any())["hit"].mean()

    return overlapped(true, said), 1 - overlapped(said, true)


def folds(name):
    default, alone, fixed, real, hours = [], [], [], 0, 0.0
    for fold in range(4):
        model, test = cohort(name, fold), split(name, fold)[1]
        outcome = model.recognise(data := dk.read(test))
        default.append(answered(outcome.predictions, test))
        alone.append(answered(model.predict(data, smooth=False, unknown=False), test))
        model.recalibrate = False
        fixed.append(answered(model.predict(data), test) if outcome.events else default[-1])
        real += sum(event.kind == "real" for event in model.events)
        hours += model.derived().bouts.seconds.sum() / 3600
    rows, alone, fixed = map(pl.concat, (default, alone, fixed))
    gains = by_subject(rows) - by_subject(fixed)
    yield Figure(
        f"`{name}`", f"{100 * rows['right'].mean():.1f} / {macro_f1(rows):.1f}", RECORDED[name]
    )
    yield Figure(
        f"`{name}`, honesty",
        f"error {calibration_error(rows):.3f} and {calibration_error(alone):.3f}; "
        f"`unknown` {(rows['predicted'] == 'unknown').mean():.1%}; "
        f"`not_worn` {(rows['predicted'] == 'not_worn').mean():.1%}; "
        f"{real} `real` in {hours:.0f} h",
        f"recalibration {gains.mean():+.1f} points, at worst {gains.min():+.1f}",
    )
    if name.startswith("tug"):
        yield Figure(f"`{name}`, turns", "{:.1%} found, {:.1%} invented".format(*turns(rows)))


def from_clips(name):
    train, test = split(name)
    ours, continuous = (timeline(model, test) for model in (taught(as_clips(train)), cohort(name)))
    return Figure(
        f"`{name}`, taught from clips of one activity",
        f"{100 * ours['right'].mean():.1f} / {macro_f1(ours):.1f}",
        f"taught whole {100 * continuous['right'].mean():.1f} / {macro_f1(continuous):.1f}",
    )


def slower(frame, every):
    return frame.filter(pl.int_range(pl.len()).over(KEYS) % every == 0)


def lesser_devices(name):
    (train, test), model = split(name), cohort(name)
    every = int(np.round(dk.read(test.head(999))[0].rate / 12.5))
    devices = {"acceleration alone": lambda frame: frame.select(NO_GYROSCOPE)}
    devices["12.5 Hz"] = lambda frame: slower(frame, every)
    for what, lessen in devices.items():
        ours, made_for_it = (
            accuracy(either, lessen(test), smooth=True) for either in (model, taught(lessen(train)))
        )
        yield Figure(f"`{name}`, {what}", f"{ours:.1f}%", f"a model taught so {made_for_it:.1f}%")


def untaught_jogging():
    train, test = split("motionsense")
    rows = timeline(taught(train.filter(LABEL != "jogging")), test)
    unknown, jogging = rows["predicted"] == "unknown", rows["truth"] == "jogging"
    return Figure(
        "`motionsense`, jogging never taught",
        f"`unknown` for {unknown.filter(jogging).mean():.1%} of it, and "
        f"{unknown.filter(~jogging).mean():.1%} of the rest",
    )


def measure():
    for name in CHOSEN:
        yield from folds(name)
    for name in CHOSEN:
        if name in ("hawthorne", "wear_coarse"):
            yield from_clips(name)
        if name in ("tug_watch", "dsads_arm", "motionsense"):
            yield from lesser_devices(name)
        if name == "motionsense":
            yield untaught_jogging()
