"""Test-then-train: what each prediction may know, and that a stream can stop and go on."""

import subprocess
import sys
from pathlib import Path

import numpy as np
import polars as pl
import pytest
from real_data import DATA, needs_data

import driftkeep as dk
from driftkeep import store

MODELS = {
    "classifier": dk.Classifier,
    "regressor": dk.Regressor,
    "committee": lambda: dk.Regressor(method="committee", gamma=0.001),
}


@pytest.fixture(params=MODELS)
def new(request):
    return MODELS[request.param]


@pytest.fixture
def patchy(simulated):
    """Labels with gaps short and long, whose meaning changes half way."""
    x, y = simulated(3_000)
    y = np.where(np.arange(3_000) < 1_500, y, (y + 1) % 3).astype(float)
    y[np.random.default_rng(1).random(3_000) < 0.2] = y[700:900] = np.nan
    return x, y


@pytest.mark.parametrize("delay", [0, 1, 50])
def test_a_label_counts_only_once_it_is_due(new, simulated, delay):
    x, y = simulated(700)
    other = y.copy()
    other[300:] = 7
    same, altered = (new().predict_then_learn(x, labels, delay) for labels in (y, other))
    assert same[: 301 + delay].tolist() == altered[: 301 + delay].tolist()
    assert same.tolist() != altered.tolist()


@pytest.mark.parametrize("new", [dk.Classifier, dk.Regressor])
def test_each_label_may_have_its_own_delay(new, simulated):
    x, y = simulated(700)
    delays = np.random.default_rng(0).integers(0, 120, 700)
    options = {"probabilities": True} if new is dk.Classifier else {}
    answers = new().predict_then_learn(x, y, delays, **options)
    row = 300 + delays[300:350].argmax()
    other = np.where(np.arange(700) == row, (y + 1) % 3, y)
    altered = new().predict_then_learn(x, other, delays, **options)
    differing = (answers != altered).reshape(700, -1).any(axis=1)
    assert differing.argmax() == row + delays[row] + 1
    first = new()
    first.predict_then_learn(x[:320], y[:320], delays[:320])
    rest = new.from_state(first.state()).predict_then_learn(
        x[320:], y[320:], delays[320:], **options
    )
    np.testing.assert_allclose(rest, answers[320:], atol=1e-6)


def test_equal_delays_are_one_delay_and_unlabelled_rows_need_none(patchy):
    x, y = patchy
    delays = pl.Series(np.where(np.isnan(y), np.nan, 3)).fill_nan(None)
    one, each = (dk.Regressor().predict_then_learn(x, y, delay) for delay in (3, delays))
    # An unlabelled row's delay only says how soon recency is given up.
    assert np.mean(one == each) > 0.99


def test_one_delay_for_all_also_holds_for_waiting_labels():
    model, x = dk.Regressor(), np.ones((3, 1))
    assert not model.predict_then_learn(x, [5, 5, 5], [9, 7, 8]).any()
    assert model.predict_then_learn(x, [5, 5, 5], 4) == pytest.approx([0, 0, 5])


@pytest.mark.parametrize(
    "delay", [[1], [1, -1], [1, 0.5], [1, None], ["a", "b"], np.ones(2, "m8[ns]"), None]
)
def test_bad_delays_are_refused(delay):
    with pytest.raises(dk.InputError, match="delay"):
        dk.Classifier().predict_then_learn(np.ones((2, 1)), [0, 1], delay)


def test_probabilities_follow_the_order_of_the_classes(simulated):
    x, codes = simulated(2_000)
    y, model = np.array(["c", "a", "b"])[codes], dk.Classifier()
    shares = model.predict_then_learn(x, y, 5, probabilities=True)
    answers = dk.Classifier().predict_then_learn(x, y, 5)
    np.testing.assert_allclose(shares[:6], 1 / 3)
    np.testing.assert_allclose(shares.sum(axis=1), 1)
    assert model.classes_[shares.argmax(axis=1)][6:].tolist() == answers[6:].tolist()
    assert shares.max(axis=1)[500:].mean() == pytest.approx(np.mean((answers == y)[500:]), abs=0.03)


def test_a_format_1_model_keeps_the_labels_that_were_waiting():
    """The file is `late_labels(dk.Classifier(), 0, 203)`, saved by commit de114d4."""
    model, unstopped = dk.load(Path(__file__).with_name("late_labels.format1")), dk.Classifier()
    expected = late_labels(unstopped, 0, 400)[203:]
    assert late_labels(model, 203, 400).tolist() == expected.tolist()
    np.testing.assert_array_equal(*(each._stream.members.recent.y for each in (model, unstopped)))


def late_labels(model, first, end):
    x = np.random.default_rng(0).normal(size=(400, 2))[first:end]
    return model.predict_then_learn(x, (x[:, 0] > 0).astype(int), delay=20)


def test_a_target_counts_as_soon_as_it_is_due():
    predicted = dk.Regressor().predict_then_learn(np.ones((8, 1)), np.full(8, 5.0), delay=3)
    np.testing.assert_allclose(predicted, [0, 0, 0, 0, 5, 5, 5, 5])


@pytest.mark.parametrize("delay", [0, 130])
def test_a_stream_may_be_cut_anywhere(new, patchy, delay):
    x, y = patchy
    whole, cut = new(), new()
    expected = whole.predict_then_learn(x, y, delay)
    pieces = np.split(np.arange(len(y)), [1, 2, 2, 90, 750, 751, 2_222])
    found = np.concatenate([cut.predict_then_learn(x[rows], y[rows], delay) for rows in pieces])
    np.testing.assert_allclose(found.astype(float), expected.astype(float), atol=1e-4)
    assert cut.events_ == whole.events_


def test_a_saved_model_goes_on_in_a_new_process(patchy, tmp_path):
    x, y = patchy
    models = {name: new() for name, new in MODELS.items()}
    for name, model in models.items():
        model.predict_then_learn(x[:1_600], y[:1_600], delay=20)
        model.save(tmp_path / name)
    np.savez(tmp_path / "rest", x=x[1_600:], y=y[1_600:])
    script = f"""
import numpy as np, driftkeep as dk
rest = np.load("rest.npz")
for name in {list(MODELS)}:
    model = dk.load(name)
    np.save(name, model.predict_then_learn(rest["x"], rest["y"], delay=20).astype(float))
    model.save(name)
"""
    subprocess.run([sys.executable, "-c", script], cwd=tmp_path, check=True)
    for name, model in models.items():
        expected = model.predict_then_learn(x[1_600:], y[1_600:], delay=20).astype(float)
        np.testing.assert_array_equal(np.load(tmp_path / f"{name}.npy"), expected)
        model.save(tmp_path / "unstopped")
        assert (tmp_path / "unstopped").read_bytes() == (tmp_path / name).read_bytes()


@pytest.mark.parametrize(
    "damage",
    [
        lambda state: state["labels"].pop(),
        lambda state: state["stream"]["members"]["recent"]["y"].fill(9),
        lambda state: state["stream"]["queue"]["y"].fill(-1),
        lambda state: state["stream"]["memory"]["sample"]["y"].fill(9),
        lambda state: state["stream"]["members"]["mixer"].update(weights=np.ones(2)),
        lambda state: state["columns"].update(names=[0], text=[False]),
    ],
)
def test_a_model_whose_parts_do_not_fit_is_refused(simulated, tmp_path, damage):
    state = dk.Classifier().fit(*simulated(100)).state()
    damage(state)
    store.write(tmp_path / "model", "classifier", state)
    with pytest.raises(dk.InputError):
        dk.load(tmp_path / "model")


def test_random_labels_score_at_chance(simulated):
    x, _ = simulated(6_000)
    y = np.random.default_rng(1).integers(0, 4, 6_000)
    assert np.mean(dk.Classifier().predict_then_learn(x, y) == y) == pytest.approx(0.25, abs=0.02)


@pytest.mark.parametrize("rows", [2_000, 24_000])
def test_sorting_by_class_sets_no_trap(simulated, rows):
    (x, y), held_out = simulated(rows), simulated(3_000, seed=1)
    order = np.argsort(y, kind="stable")
    shuffled = dk.Classifier().fit(x, y).score(*held_out)
    assert shuffled > 0.85
    assert dk.Classifier().fit(x[order], y[order]).score(*held_out) > shuffled - 0.02


def test_the_first_class_does_not_set_the_scale():
    rng = np.random.default_rng(0)
    y = np.repeat([0, 1, 2], 9_000)
    x = rng.normal(size=(len(y), 3)) + np.c_[y == 1, y == 2, y == 2] * 4
    x[y == 0] *= [1e-6, 1e-6, 0]
    assert dk.Classifier().fit(x, y).score(x[::20], y[::20]) > 0.99


def test_recency_falls_silent_when_labels_stop(simulated):
    (x, y), (later, truth) = simulated(2_000), simulated(500, seed=1)
    order = np.argsort(y, kind="stable")
    model = dk.Classifier().fit(x[order], y[order])
    assert np.mean(model.predict_then_learn(later, [None] * 500) == truth) > 0.83


def test_size_is_flat_and_outputs_finite_with_constant_columns(simulated_values):
    model, sizes = dk.Regressor(), []
    for seed in range(4):
        x, y = simulated_values(15_000, seed)
        errors = model.predict_then_learn(np.c_[x, np.zeros(len(y)), np.full(len(y), 0.1)], y) - y
        sizes.append(store.size_of(model.state()))
    assert np.sqrt(np.mean(errors**2)) < 0.4
    assert max(sizes) < 1.02 * sizes[0]


def test_the_committee_learns_and_its_weight_decay_acts(simulated_values):
    x, y = simulated_values(3_000)
    plain, decayed = (dk.Regressor("committee", gamma=g).fit(x, y).score(x, y) for g in (0, 2))
    assert plain > 0.9 > decayed


# With late and sparse labels the bars are the scores of River 0.28's forest of 100 trees.
@needs_data
@pytest.mark.parametrize(
    ("name", "bars"),
    [
        ("elec2", (92.0, 78.6, 81.2)),
        ("noaa_weather", (81.0, 79.0, 75.5)),
        ("outdoor", (93.5, 37.4, 53.6)),
        ("bike_hourly", (92.0, 106.2, 128.8)),
    ],
)
def test_public_streams(name, bars):
    table = pl.read_parquet(DATA / "streams" / f"{name}.parquet")
    x, y = table[:, :-1], table[:, -1].to_numpy()
    for bar, (delay, every) in zip(bars, [(0, 1), (100, 1), (0, 10)], strict=True):
        given = np.where(np.arange(len(y)) % every, None, y)
        if name == "bike_hourly":
            errors = dk.Regressor().predict_then_learn(x, given, delay) - y
            assert np.sqrt(np.mean(errors**2)) <= bar
        else:
            assert 100 * np.mean(dk.Classifier().predict_then_learn(x, given, delay) == y) >= bar
