"""Tables as people have them."""

from datetime import date, datetime, time, timedelta

import numpy as np
import pandas as pd
import polars as pl
import pytest
from sklearn.metrics import accuracy_score

import driftkeep as dk
from driftkeep.limits import MAX_CLASSES, MAX_COLUMNS


@pytest.fixture
def table():
    """Columns with numbers, gaps and text, and labels that need all of them."""
    rng = np.random.default_rng(0)
    size, site = rng.normal(size=1_500), rng.integers(0, 6, 1_500)
    columns = {
        "size": size.tolist(),
        "site": [f"site {each}" if each else None for each in site],
        "count": [None if each < 0.1 else int(each * 9) for each in rng.random(1_500)],
        "when": np.datetime64("2020-01-01", "us") + rng.permutation(1_500) * np.timedelta64(1, "h"),
    }
    return columns, np.where((size > 0) ^ (site % 2 == 0), "yes", "no")


def test_pandas_and_polars_agree_and_text_is_learned(table):
    columns, y = table
    frames = pl.DataFrame(columns), pd.DataFrame(columns), pd.DataFrame(columns).convert_dtypes()
    first, *others = (dk.Classifier().predict_then_learn(frame, y) for frame in frames)
    assert np.mean(first[500:] == y[500:]) > 0.93
    assert all(other.tolist() == first.tolist() for other in others)


def test_columns_are_matched_by_name(table):
    frame = pl.DataFrame(table[0])
    model = dk.Classifier().fit(frame, table[1])
    other = frame.select(*frame.columns[::-1], extra=1).to_pandas()
    np.testing.assert_array_equal(model.predict_proba(other), model.predict_proba(frame))
    with pytest.raises(dk.InputError, match=r"lacks.*'site'"):
        model.predict(frame.drop("site"))
    with pytest.raises(dk.InputError, match="'extra'"):
        model.partial_fit(other, table[1])


@pytest.mark.parametrize(
    "wrap", [list, pd.Series, pl.Series, lambda y: pd.Series(y, dtype="category")]
)
@pytest.mark.parametrize("labels", [["b", None, "a"], [2, None, 1], [2.0, np.nan, 1.0]])
def test_rows_without_labels(wrap, labels):
    model = dk.Classifier()
    predicted = model.predict_then_learn(np.eye(3), wrap(labels))
    assert predicted.tolist() == ["" if labels[0] == "b" else -1, labels[0], labels[0]]
    assert model.classes_.tolist() == [labels[2], labels[0]]
    assert (model.n_rows_, model.n_labels_) == (3, 2)


@pytest.mark.parametrize("pair", [("up", "down"), (7, 3), (7.0, 3.0), (True, False), (1, -1)])
def test_answers_suit_scikit_learn_s_metrics_and_the_first_gives_nothing_away(pair):
    x = np.arange(40)[:, None] % 2
    one, other = (np.array(labels * 20) for labels in (pair, pair[::-1]))
    predicted = dk.Classifier().predict_then_learn(x, one, delay=2)
    assert accuracy_score(one, predicted) > 0.8
    assert not set(predicted[:3]) & set(pair)
    assert np.array_equal(predicted[:3], dk.Classifier().predict_then_learn(x, other, delay=2)[:3])


def test_answers_keep_the_labels_type_once_none_is_blank():
    model = dk.Classifier().fit(np.eye(2), [True, False])
    assert model.predict_then_learn(np.eye(2), [True, False]).dtype == bool


def test_the_largest_whole_numbers_stay_apart_as_classes():
    y = np.array([2**63 + 1, 2**63 + 2] * 20, np.uint64)
    predicted = dk.Classifier().predict_then_learn(np.arange(40)[:, None] % 2, y)
    assert predicted[-2:].tolist() == y[-2:].tolist()


@pytest.mark.parametrize("gap", [pd.NA, pd.NaT, ""])
@pytest.mark.parametrize("kind", [dk.Classifier, dk.Regressor])
def test_every_mark_of_a_gap_is_as_none(kind, gap):
    x, y = np.sin(np.arange(60.0))[:, None].astype(object), [1, 2, 3] * 20
    x[3] = y[4] = None
    expected = kind().predict_then_learn(x, y)
    x[3] = y[4] = gap
    assert np.array_equal(kind().predict_then_learn(x, y), expected)


def test_what_lies_under_a_mask_is_not_learned(simulated_values):
    x, y = simulated_values(300)
    x[::7, 0] = y[::5] = np.nan
    masked = (np.ma.masked_equal(np.nan_to_num(values, nan=-999), -999) for values in (x, y))
    expected = dk.Regressor().predict_then_learn(x, y)
    assert np.array_equal(dk.Regressor().predict_then_learn(*masked), expected)


@pytest.mark.parametrize(
    "spell",
    [
        lambda n: date(2020, 1, 1) + timedelta(n),
        lambda n: datetime(2020, 1, 1) + timedelta(hours=n),
        lambda n: time(n // 60, n % 60),
        lambda n: timedelta(n),
        lambda n: np.datetime64(n, "D"),
    ],
)
def test_dates_and_times_as_objects_keep_their_order(spell):
    steps = np.random.default_rng(0).permutation(600)
    frame, y = pd.DataFrame({"when": [spell(n) for n in steps.tolist()]}, dtype=object), steps > 300
    assert dk.Classifier().fit(frame[:400], y[:400]).score(frame[400:], y[400:]) > 0.95
    model = pytest.importorskip("driftkeep.river").Classifier()
    rows = [{"when": when} for when in frame["when"]]
    for row, label in zip(rows[:400], y, strict=False):
        model.learn_one(row, label)
    assert np.mean([model.predict_one(row) for row in rows[400:]] == y[400:]) > 0.9


def test_durations_are_no_targets_since_their_unit_is_unknown():
    with pytest.raises(dk.InputError, match="timedelta"):
        dk.Regressor().fit(np.eye(2), pd.Series(pd.to_timedelta([None, "1s"])))


def test_a_code_is_the_same_text_when_it_is_read_as_a_float():
    model = dk.Classifier().fit([["1"], ["2"], ["more"]] * 50, ["a", "b", "c"] * 50)
    assert model.predict(np.array([[1.0], [2.0]])).tolist() == ["a", "b"]


def test_units_make_no_difference(simulated_values):
    x, y = simulated_values(1_000)
    expected = dk.Regressor().fit(x, y).predict(x)
    x = x * [1e-20, 1e20, 1, 1] + [0, 0, 1e6, 0]
    np.testing.assert_allclose(dk.Regressor().fit(x, y * 1e9).predict(x), expected * 1e9, rtol=0.01)


@pytest.mark.parametrize("odd", [np.nan, np.inf, 1e308])
def test_a_few_odd_cells_cost_little(simulated, odd):
    x, y = simulated(3_000)
    x[np.random.default_rng(1).random(x.shape) < 0.01] = x[0, 0] = odd
    assert dk.Classifier().fit(x, y).score(*simulated(1_000, seed=1)) > 0.85


def test_one_wild_target_does_not_bend_the_rest(simulated_values):
    (x, y), (held_out, truth) = simulated_values(3_000), simulated_values(500, seed=1)
    y[1_000] = 1e7
    assert np.median(abs(dk.Regressor().fit(x, y).predict(held_out) - truth)) < 0.5


def test_hundreds_of_undeclared_classes():
    rng = np.random.default_rng(0)
    y = rng.integers(0, 300, 4_000)
    x = rng.normal(size=(300, 12))[y] + 0.3 * rng.normal(size=(4_000, 12))
    model = dk.Classifier().fit(x[:3_500], y[:3_500])
    assert model.score(x[3_500:], y[3_500:]) > 0.95
    assert model.events_ == []


def test_a_wide_table_is_searched_for_its_few_useful_columns():
    x = np.random.default_rng(0).normal(size=(900, 1_500))
    y = x[:, 3] + x[:, -1] > 0
    assert dk.Classifier().fit(x[:700], y[:700]).score(x[700:], y[700:]) > 0.85


def test_declared_classes_get_columns(simulated):
    x, y = simulated(50)
    model = dk.Classifier().partial_fit(x, y, classes=[0, 1, 2, 3])
    assert model.predict_proba(x).shape == (50, 4)
    assert 3 not in model.predict(x)


@pytest.mark.parametrize(
    ("x", "y", "delay", "message"),
    [
        (np.ones((3, 2)), [0, 1], 0, "3 rows"),
        (np.ones((2, 3)), [0, 1], 0, "3 features"),
        (np.ones((2, 2)), [0, 1], -1, "delay"),
        (np.ones((2, 2)), [7, 0.5], 0, "Regressor"),
        ([[1, 2], [1, "many"]], [7, 8], 0, "'many'"),
        (np.ones((MAX_CLASSES, 2)), np.arange(MAX_CLASSES) + 5, 0, "limit"),
    ],
)
def test_bad_input_teaches_nothing(x, y, delay, message):
    model = dk.Classifier().fit(np.eye(2), [0, 1])
    with pytest.raises(dk.InputError, match=message):
        model.predict_then_learn(x, y, delay)
    assert (model.n_rows_, model.classes_.tolist()) == (2, [0, 1])


def test_refusals_at_the_start():
    with pytest.raises(dk.InputError, match="limit"):
        dk.Regressor().fit(np.ones((1, MAX_COLUMNS + 1)), [1])
    with pytest.raises(dk.InputError, match="'forest'"):
        dk.Regressor(method="forest").fit(np.eye(2), [0, 1])
    with pytest.raises(dk.InputError, match="committee"):
        dk.Regressor(gamma=0.1).fit(np.eye(2), [0, 1])
    with pytest.raises(dk.InputError, match="numbers"):
        dk.Regressor().fit(np.eye(2), ["low", "high"])


def test_a_stray_word_among_numbers_never_turns_them_into_text(simulated):
    x, y = simulated(1_000)
    spelt = x.astype(str).astype(object)
    x[5, 0], spelt[5, 0] = np.nan, "N/A"
    expected = dk.Classifier().predict_then_learn(x, y)
    assert np.array_equal(dk.Classifier().predict_then_learn(spelt, y), expected)
    spelt[5, 0] = "error"
    with pytest.raises(dk.InputError, match="'error'"):
        dk.Classifier().fit(spelt, y)
    with pytest.raises(dk.InputError, match="'error'"):
        dk.Regressor().fit([[pulse] for pulse in [*range(60, 120), "error"]], range(61))


def test_a_column_that_begins_blank_may_turn_out_to_be_text(tmp_path):
    site = np.random.default_rng(0).choice(["north", "south", "east"], 600)
    frame = pl.DataFrame({"size": np.sin(np.arange(600)), "site": site})
    dk.Classifier().fit(frame[:3].with_columns(site=None), ["a", "b", "a"]).save(tmp_path / "m.dk")
    y = np.where(site == "north", "a", "b")
    model = dk.load(tmp_path / "m.dk").partial_fit(frame[:500], y[:500])
    assert model.score(frame[500:], y[500:]) > 0.95


def test_an_empty_text_is_no_class():
    model = dk.Classifier().fit(np.eye(3), ["a", "", "b"])
    assert (model.classes_.tolist(), model.n_labels_) == (["a", "b"], 2)


def test_a_lazy_frame_is_read_and_a_column_of_lists_refused():
    frame = pl.DataFrame({"a": [1.0, 2.0], "b": [[1, 2], [3]]})
    assert dk.Classifier().fit(frame.lazy().drop("b"), [0, 1]).n_rows_ == 2
    for table in (frame, frame.to_pandas(), frame.to_arrow()):
        with pytest.raises(dk.InputError, match="'b' has several values"):
            dk.Classifier().fit(table, [0, 1])


def test_an_accent_is_the_same_text_however_it_is_stored():
    model = dk.Regressor().fit([["Zürich"], ["Oslo"]] * 20, [1.0, 5.0] * 20)
    assert model.predict([["Zu\u0308rich"]]) == model.predict([["Zürich"]])
