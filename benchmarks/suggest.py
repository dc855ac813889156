"""What six suggested labels do for a new wearer, beside six that are drawn at random."""

import os

import numpy as np
import polars as pl

import driftkeep as dk
from benchmarks import cohorts
from benchmarks.harness import Figure

TITLE = "Suggested labels"
METHOD = (
    "Every person in turn is the new wearer of a model of the other three quarters of the people. "
    "Six spans of 10 s get the label that holds for most of each, and are learned. The error is "
    "the share of that person's labelled time with a wrong answer, with `unknown=False`, averaged "
    "over people. The choice was designed on `hawthorne`, `dsads_arm` and half of `wisdm_watch`; "
    "the other sets played no part in it. How prototypes adapt after a few labels was chosen while "
    "watching all of them but `motionsense`."
)
SETS = "hawthorne,wisdm_watch,dsads_arm,motionsense,wear_coarse,daphnet,tug_watch"
COUNT, SECONDS = 6, 10


def at_random(data, random):
    """Spans that lie evenly likely anywhere in the recordings."""
    lengths = np.array([recording.duration for recording in data])
    for number in random.choice(len(data), COUNT, p=lengths / lengths.sum()):
        start = random.uniform(0, max(0, lengths[number] - SECONDS))
        yield data[number].subject, data[number].name, start, start + SECONDS


def labelled(spans, truth):
    """As a person would fill the spans in: one label for each."""
    for subject, recording, start, end in spans:
        inside = truth.filter(pl.col("recording") == recording, cohorts.TIME.is_between(start, end))
        if len(inside):
            yield subject, recording, start, end, inside["truth"].mode().min()


def error(model, frame):
    return 100 - cohorts.accuracy(model, frame, smooth=True)


def error_after(model, frame, spans):
    model, columns = cohorts.copy(model), [*cohorts.KEYS, "start", "end", "label"]
    if rows := list(labelled(spans, cohorts.truth(frame))):
        labels = pl.DataFrame(rows, columns, orient="row")
        model.learn(dk.read(frame.drop("label"), labels=labels, overlap="first"))
    return error(model, frame)


def errors(name):
    """For each person: before, after the suggested labels, and after the random ones."""
    random = np.random.default_rng(0)
    for fold in range(4):
        model = cohorts.cohort(name, fold)
        for frame in cohorts.split(name, fold)[1].partition_by("subject"):
            data = dk.read(frame, ignore_labels=True)
            asked = model.suggest(data, COUNT, SECONDS).drop("predicted", "reason").rows()
            after = (error_after(model, frame, own) for own in (asked, at_random(data, random)))
            yield error(model, frame), *after


def measure():
    cuts = []
    for name in os.environ.get("DRIFTKEEP_SETS", SETS).split(","):
        each = np.array(list(errors(name)))
        before, suggested, drawn = each.mean(axis=0)
        worse = np.count_nonzero(each[:, 1] > each[:, 0] + 1)
        cuts.append(1 - suggested / before)
        yield Figure(
            f"Errors on `{name}`, from {before:.1f}%",
            f"{suggested:.1f}%; over a point worse for {worse} of {len(each)} people",
            f"at random: {drawn:.1f}%",
            f"{suggested / before - 1:+.0%}, against {drawn / before - 1:+.0%}",
        )
        if len(cuts) == 3:
            yield Figure("Those three sets on average", "", "", f"{-np.mean(cuts):+.0%}")
