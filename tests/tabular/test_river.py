import pickle

import numpy as np
import pytest
from numba import typeof

import driftkeep as dk

pytest.importorskip("river")
from driftkeep.river import Classifier, Regressor


def dicts(x):
    return [dict(enumerate(row)) for row in x.tolist()]


def row_by_row(model, rows, y, delay=0):
    predictions = []
    for i, row in enumerate(rows):
        predictions.append(model.predict_one(row))
        if i >= delay:
            model.learn_one(rows[i - delay], y[i - delay])
    return np.array(predictions)


def test_row_by_row_equals_one_call(simulated):
    x, y = simulated(3_000)
    y[1_500:] = (y[1_500:] + 1) % 3
    adapter, model = Classifier(), dk.Classifier()
    answers = model.predict_then_learn(x, y).tolist()
    assert row_by_row(adapter, dicts(x), y).tolist() == [None, *answers[1:]]
    assert adapter.events == model.events_ != []


def test_late_labels_are_known_to_be_late():
    rng = np.random.default_rng(0)
    x = rng.normal(size=(3_000, 2))
    y = x[:, 0] + np.repeat(rng.normal(size=100), 30)
    errors = row_by_row(Regressor(), dicts(x), y, delay=100) - y
    # Trusting the latest labels would add their offset, and give about √2.
    assert np.sqrt(np.mean(errors[500:] ** 2)) < 1.15


def test_rows_asked_about_after_a_sorted_stream_get_every_class(simulated):
    (x, y), (held_out, truth) = simulated(2_000), simulated(500, seed=1)
    order, model = np.argsort(y, kind="stable"), Classifier()
    row_by_row(model, dicts(x[order]), y[order])
    before = pickle.dumps(model)
    assert np.mean([model.predict_one(row) for row in dicts(held_out)] == truth) > 0.83
    assert pickle.dumps(model) == before


def test_a_feature_that_comes_late_is_used():
    y = np.random.default_rng(0).integers(0, 2, 600)
    rows = [
        {"a": 1.0} | ({"b": ["off", "on"][each]} if i > 100 else {}) for i, each in enumerate(y)
    ]
    assert np.mean((row_by_row(Classifier(), rows, y) == y)[400:]) > 0.95


def test_the_kernels_arguments_keep_their_types():
    """The adapter calls its kernels without Numba's check, so this one must hold."""
    model, types = Classifier(), set()
    for i in range(200):
        model.learn_one({j: i * j % 7 for j in range(1 + i // 40)}, i % (1 + i // 30))
        model = pickle.loads(pickle.dumps(model)) if i % 50 == 0 else model
        types.add(typeof(model._dialogue.mixture.members))
    assert len(types) == 1


def test_a_list_is_no_number():
    model = Regressor()
    model.learn_one({"a": 1, "b": 2}, 3)
    with pytest.raises(dk.InputError, match="'a'"):
        model.predict_one({"a": [1, 2], "b": [3, 4]})
