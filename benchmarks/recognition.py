"""The recogniser's accuracy on people it has never seen."""

import numpy as np
import polars as pl

import driftkeep as dk
from benchmarks.harness import DATA, WINDOWS, Figure
from benchmarks.people import LABEL, NAMES, accuracy, population, split

TITLE = "New classes, two at a time"
METHOD = (
    "`Recognizer` with its defaults learns the classes two at a time and is scored on every fourth "
    "person, who is never seen: accuracy for each window, with `smooth=False, unknown=False`. "
    "Windows are 2.56 s for MotionSense and 5 s for the others. Extra trees get the same features "
    "and all the data at once. For EMG, with 0.25 s windows, it learns day 1, and on each later "
    "day learns trial 1 and is scored on trials 2 to 4."
)


def two_at_a_time(name, order):
    model, train = dk.Recognizer(window=WINDOWS[name]), split(name)[0]
    for first in range(0, len(order), 2):
        model.learn(train.filter(LABEL.is_in(order[first : first + 2])))
    return accuracy(model, split(name)[1])


def extra_trees(name):
    from sklearn.ensemble import ExtraTreesClassifier

    from driftkeep.windows import windows

    memory = population(name).memory

    def table(frame):
        batches = [b for recording in dk.read(frame) for b in windows(recording, memory.layout)]
        batches = [batch[batch.labelled] for batch in batches]
        x = np.concatenate([memory.features(batch.samples) for batch in batches])
        return x, np.concatenate([batch.labels for batch in batches])

    train, test = map(table, split(name))
    return ExtraTreesClassifier(100, n_jobs=-1, random_state=0).fit(*train).score(*test)


def new_classes(name):
    classes = sorted(split(name)[0]["label"].unique())
    orders = [classes, *(np.random.default_rng(s).permutation(classes).tolist() for s in (1, 2))]
    scores = [100 * two_at_a_time(name, order) for order in orders]
    yield Figure(
        f"{NAMES[name]}, classes two at a time",
        f"{scores[0]:.1f}%; three class orders span {np.ptp(scores):.2f} points",
        f"extra trees {100 * extra_trees(name):.1f}%",
    )


def emg_days():
    frame = pl.read_parquet(DATA / "wearables" / "emg_30_days.parquet")
    days = frame.with_columns(day=pl.col("recording").str.extract(r"day(\d+)"))
    first, *later = days.partition_by("day", include_key=False)
    model, frozen = dk.Recognizer(window=0.25), dk.Recognizer(window=0.25)
    model.learn(first)
    frozen.learn(first)
    scores = []
    for day in later:
        trial_one = pl.col("recording").str.contains("_t1_")
        model.learn(day.filter(trial_one))
        scores.append([accuracy(either, day.filter(~trial_one)) for either in (model, frozen)])
    ours, stale = np.mean(scores, axis=0)
    yield Figure("EMG over 30 days", f"{ours:.1%}", f"frozen after day 1 {stale:.1%}")


def measure():
    for name in WINDOWS:
        yield from new_classes(name)
    yield from emg_days()
