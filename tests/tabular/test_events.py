"""One change gives one event, and `predict` is mended to suit. All streams are simulated."""

import numpy as np
import pytest
from scipy.signal import lfilter

import driftkeep as dk

ROWS, CHANGE = 7_000, 3_000
PLACE = np.arange(ROWS)
LATER = PLACE >= CHANGE


def kinds_and_score(model, x, y):
    """The events of all but the last rows, and the score of `predict` on those."""
    model.fit(x[:-800], y[:-800])
    return [event.kind for event in model.events_], model.score(x[-800:], y[-800:])


@pytest.mark.parametrize("seed", range(2))
def test_a_new_meaning_is_followed(simulated, seed):
    (x, y), model = simulated(ROWS, seed), dk.Classifier()
    kinds, score = kinds_and_score(model, x, (y + LATER) % 3)
    assert kinds == ["real"]
    assert score > 0.85
    assert abs(model.events_[0].time - CHANGE) <= 32
    assert model.events_[0].noticed < CHANGE + 700


def test_a_gradual_change_is_one_event(simulated):
    x, y = simulated(ROWS)
    changed = np.random.default_rng(1).random(ROWS) < (PLACE - 2_000) / 2_000
    kinds, score = kinds_and_score(dk.Classifier(), x, (y + changed) % 3)
    assert kinds == ["real"]
    assert score > 0.8


def test_changes_in_quick_succession_are_each_an_event(simulated):
    x, y = simulated(4_500)
    events = dk.Classifier().fit(x, (y + np.arange(4_500) // 1_200) % 3).events_
    assert [event.kind for event in events] == ["real", "real", "recalled"]


def test_an_earlier_meaning_is_recalled(simulated):
    x, y = simulated(ROWS)
    kinds, score = kinds_and_score(dk.Classifier(), x, (y + (LATER & (PLACE < 5_400))) % 3)
    assert kinds == ["real", "recalled"]
    assert score > 0.85


def test_a_class_that_was_never_contradicted_outlives_a_change(simulated):
    x, y = simulated(ROWS)
    y = (y + LATER) % 3
    apart = (PLACE % 10 == 0) & ~LATER
    x[apart, 4], y[apart] = x[apart, 4] + 10, 9
    model = dk.Classifier().fit(x, y)
    assert "real" in [event.kind for event in model.events_]
    assert model.score(x[apart], y[apart]) > 0.95


@pytest.mark.parametrize(("gain", "offset"), [(1, 3), (1_000, 0)])
def test_a_moved_column_is_recalibrated(simulated, gain, offset):
    (x, y), model = simulated(ROWS), dk.Classifier()
    x[LATER, 0] = x[LATER, 0] * gain + offset
    kinds, score = kinds_and_score(model, x, y)
    assert kinds == ["virtual"]
    assert model.events_[0].evidence == {"columns": ["0"], "recalibrated": True}
    assert score > 0.85


def test_a_new_class_is_announced(simulated):
    x, y = simulated(ROWS)
    kept = LATER | (y != 2)
    (event,) = dk.Classifier().fit(x[kept], np.array(["a", "b", "c"])[y[kept]]).events_
    assert (event.kind, event.evidence) == ("new_class", {"label": "c"})
    assert "'c'" in event.sentence


@pytest.mark.parametrize("change", [np.negative, lambda y: y + 100])
def test_a_regression_follows_a_new_meaning(simulated_values, change):
    x, y = simulated_values(ROWS)
    kinds, score = kinds_and_score(dk.Regressor(), x, np.where(LATER, change(y), y))
    assert kinds == ["real"]
    assert score > 0.95


def test_a_new_mix_of_classes_is_no_event(simulated):
    x, y = simulated(ROWS)
    kept = ~LATER | (y != 2) | (PLACE % 10 == 0)
    assert dk.Classifier().fit(x[kept], y[kept]).events_ == []


@pytest.mark.parametrize("memory", [0, 0.95])
def test_a_stream_that_never_changes_has_no_events(memory):
    rng = np.random.default_rng(0)
    x = lfilter([np.sqrt(1 - memory**2)], [1, -memory], rng.normal(size=(25_000, 4)), axis=0)
    y = x[:, 0] + x[:, 1] * x[:, 2] + 0.3 * rng.standard_t(3, len(x))
    assert dk.Regressor().fit(x, y).events_ == []
    assert dk.Classifier().fit(x, np.digitize(y, [0, 4])).events_ == []


RULES = {
    "sine": lambda x: x[:, 1] > np.sin(2 * x[:, 0]),
    "ring": lambda x: np.abs(np.hypot(x[:, 0], x[:, 1]) - 2) < 0.8,
    "values": lambda x: x[:, 1] + np.sin(2 * x[:, 0]),
}


@pytest.mark.parametrize("rule", RULES)
@pytest.mark.parametrize(("gain", "offset"), [(1, 2.5), (1, np.pi), (1, 8), (3, 0)])
def test_a_moved_column_under_the_same_rule_costs_the_old_region_nothing(rule, gain, offset):
    rng, new = np.random.default_rng(0), dk.Regressor if rule == "values" else dk.Classifier
    x, old = rng.normal(size=(2, ROWS, 4))
    x[LATER, 0] = x[LATER, 0] * gain + offset
    y, order, truth = RULES[rule](x), rng.permutation(ROWS), RULES[rule](old[:2_000])
    model, shuffled = new().fit(x, y), new().fit(x[order], y[order])
    assert {event.kind for event in model.events_} == {"virtual"}
    assert model.score(old[:2_000], truth) > shuffled.score(old[:2_000], truth) - 0.01


def test_a_new_meaning_is_named_though_a_column_moves_too():
    x = np.random.default_rng(0).normal(size=(ROWS, 4))
    x[LATER, 0] += 1.5
    kinds, score = kinds_and_score(dk.Classifier(), x, RULES["sine"](x) ^ (LATER & (x[:, 2] > 0)))
    assert sorted(kinds) == ["real", "virtual"]
    assert score > 0.8


def test_a_meaning_that_is_only_like_an_earlier_one_is_not_recalled():
    x = np.random.default_rng(0).normal(size=(ROWS, 3))
    y = np.choose(PLACE // 2_400, [x[:, 0] > 0, x[:, 0] < 0, x[:, 0] + 0.5 * x[:, 1] > 0])
    kinds, score = kinds_and_score(dk.Classifier(), x, y)
    assert kinds == ["real", "real"]
    assert score > 0.96


def test_a_rare_class_that_takes_over_a_region_is_a_new_meaning():
    x = np.random.default_rng(0).normal(size=(ROWS, 3))
    x[0, 0] = 3
    y = np.where(LATER, x[:, 1] > 0, x[:, 0] > 2.2)
    kinds, score = kinds_and_score(dk.Classifier(), x, y)
    assert kinds == ["real"]
    assert score > 0.96


def test_noisier_labels_are_no_new_meaning():
    rng = np.random.default_rng(0)
    x = rng.normal(size=(ROWS, 3))
    assert dk.Classifier().fit(x, (x[:, 0] > 0) ^ (LATER & (rng.random(ROWS) < 0.2))).events_ == []
