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
