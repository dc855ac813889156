"""Models of feature tables that were saved in format 1 open, answer as they did, and learn on."""

import json
from pathlib import Path

import numpy as np
import pytest
from store.format1.make import table

import driftkeep as dk

PINNED = Path(__file__).with_name("format1")
ANSWERS = json.loads((PINNED / "answers.json").read_text())


def test_a_classifier_answers_as_it_did_and_learns_on():
    model = dk.load(PINNED / "classifier.dk")
    assert model.n_rows_ == 600
    assert model.predict(table(1, 100)[0]).tolist() == ANSWERS["classifier"]["answers"]
    x, labels, _ = table(2)
    assert np.mean(model.predict_then_learn(x, labels) == labels) > 0.95


def test_a_regressor_answers_as_it_did_and_learns_on():
    model = dk.load(PINNED / "regressor.dk")
    assert model.n_rows_ == 600
    expected = pytest.approx(ANSWERS["regressor"]["answers"], abs=1e-3)
    assert model.predict(table(1, 100)[0]).tolist() == expected
    x, _, values = table(2)
    assert np.std(model.predict_then_learn(x, values) - values) < 0.2
