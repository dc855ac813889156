"""Simulated wearers for the recogniser's tests."""

from functools import cache

import polars as pl

import driftkeep as dk
from driftkeep.simulated import wearer

BASICS = ("walking", "sitting", "running", "standing")


def day(seed, activities=BASICS, seconds=40, person=0, subject="ann", **names):
    """A bout of each activity. Keywords rename labels."""
    frame = wearer([(activity, seconds) for activity in activities], seed=seed, person=person)
    return frame.with_columns(
        pl.col("label").replace(names),
        subject=pl.lit(subject),
        recording=pl.lit(f"{subject}'s day {seed}"),
    )


@cache
def _taught():
    model = dk.Recognizer()
    model.learn(day(0))
    return model.state()


def taught():
    """A new copy of a model that knows Ann's four basic activities."""
    return dk.Recognizer.from_state(_taught())


def share(model, frame, label, **question):
    """The share of windows that are answered with `label`."""
    return (model.predict(frame, **{"smooth": False, **question})["predicted"] == label).mean()


def kinds(outcome):
    return [event.kind for event in outcome.events]
