"""Saves the pinned models of format 1, with their answers. Run it with commit de114d4 installed.

All data is simulated. The tests import the same recordings from here.
"""

import json
from datetime import datetime
from pathlib import Path

import numpy as np
import polars as pl

import driftkeep as dk
from driftkeep.simulated import turned, wearer

HERE = Path(__file__).parent
BASICS = ("walking", "sitting", "running", "standing")
UPSIDE_DOWN = np.diag([1, -1, -1])


def day(number, subject, activities=BASICS, **names):
    bouts, person = [(activity, 40) for activity in activities], ("ann", "bob").index(subject)
    frame = wearer(bouts, seed=number, person=person, start=datetime(2026, 3, number, 9))
    return frame.with_columns(
        pl.col("label").replace(names), subject=pl.lit(subject), recording=pl.lit(f"day {number}")
    )


def taught():
    """Ann renames her running, which opens a context. Bob turns his watch, and is recalibrated."""
    return [
        day(1, "ann"),
        day(2, "bob"),
        day(3, "ann", ["walking", "running"], running="training"),
        turned(day(4, "bob", [*BASICS, "cycling"]), UPSIDE_DOWN),
    ]


def asked():
    return {"ann": day(5, "ann"), "bob": turned(day(6, "bob", [*BASICS, "cycling"]), UPSIDE_DOWN)}


def table(seed, rows=600):
    """Features, classes and a numeric target."""
    x = np.random.default_rng(seed).normal(size=(rows, 3)) * [1, 100, 1]
    value = x[:, 0] + x[:, 1] / 100
    return x, np.where(value > 0, "high", "low"), value


def _save_recognizer(name, **settings):
    model = dk.Recognizer(**settings)
    for recording in taught():
        model.learn(recording)
    model.save(HERE / f"{name}.dk")
    questions = {subject: (data, None) for subject, data in asked().items()}
    questions["ann in context 0"] = (asked()["ann"], 0)
    answers = {
        key: model.predict(data, smooth=False, unknown=False, context=context)["predicted"]
        for key, (data, context) in questions.items()
    }
    return {"info": model.info(), "answers": {key: own.to_list() for key, own in answers.items()}}


def _save_estimator(name, model, target):
    rows = table(0)
    model.predict_then_learn(rows[0], rows[target])
    model.save(HERE / f"{name}.dk")
    return {"answers": model.predict(table(1, 100)[0]).tolist()}


if __name__ == "__main__":
    pinned = {
        "ridge": _save_recognizer("ridge"),
        "neural": _save_recognizer("neural", method="replay", buffer=20, width=16),
        "classifier": _save_estimator("classifier", dk.Classifier(), 1),
        "regressor": _save_estimator("regressor", dk.Regressor(), 2),
    }
    (HERE / "answers.json").write_text(json.dumps(pinned) + "\n")
