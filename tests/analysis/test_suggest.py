import numpy as np
import polars as pl
import pytest
from people import BASICS, day, taught

import driftkeep as dk
from driftkeep.analysis import suggest
from driftkeep.simulated import turned
from driftkeep.windows import WHOLE

WITH_A_RIDE = ("walking", "cycling", "sitting", "running")


def true_labels(frame, table):
    """The set of labels within each suggested span, but for a second at each edge."""
    spans = table.select(pl.col("start") + 1, pl.col("end") - 1).rows()
    return [set(frame.filter(pl.col("time").is_between(*span))["label"]) for span in spans]


def test_untaught_motion_comes_first_and_the_rest_differ():
    model, frame = taught(), day(1, WITH_A_RIDE, 60)
    before, table = model.info(), model.suggest(frame, n=4)
    assert table.columns == ["subject", "recording", "start", "end", "predicted", "reason"]
    labels = true_labels(frame, table)
    assert labels[0] == {"cycling"}
    assert table["reason"][0].startswith("unlike anything taught")
    assert all(len(own) == 1 for own in labels)
    assert len(set.union(*labels)) >= 3
    assert table["reason"][1].startswith(("typical", "unsure"))
    assert np.allclose(table["end"] - table["start"], 10)
    assert model.info() == before


def test_a_new_model_asks_for_each_kind_of_motion_once():
    frame = day(1, seconds=60)
    table = dk.Recognizer().suggest(frame, n=4)
    assert sorted(min(own) for own in true_labels(frame, table)) == sorted(BASICS)


def test_a_moved_sensor_is_a_reason():
    frame = turned(day(1, BASICS * 2), [[0, -1, 0], [1, 0, 0], [0, 0, 1]], since=160)
    table = taught().suggest(frame)
    moved = table.filter(pl.col("reason").str.starts_with("since the sensor moved"))
    assert len(moved) >= 3
    assert moved["start"].min() > 150


@pytest.mark.parametrize(("seconds", "least", "most"), [(10, 0.9, 1), (60, 0.2, 0.2)])
def test_a_brief_label_leaves_everyones_prototype_its_weight(seconds, least, most):
    model = dk.Recognizer()
    model.learn(day(0, seconds=90))
    model.learn(day(1, ["walking"], seconds, person=1, subject="bob"))
    predictor = model.derived().answerer(model.memory.subject("bob"), WHOLE)
    everyones = predictor.weights[predictor.owners == predictor.labels.index("walking")][0]
    assert least <= everyones <= most


def test_spans_never_overlap_and_run_out(monkeypatch):
    frame = day(1, WITH_A_RIDE)
    table = taught().suggest(frame, n=100, seconds=7).sort("start")
    assert 15 < len(table) < 30
    assert (table["start"][1:] >= table["end"][:-1] - 0.002).all()
    monkeypatch.setattr(suggest, "_MOST_STRETCHES", 8)
    assert true_labels(frame, taught().suggest(frame, n=1, seconds=7)) == [{"cycling"}]


def test_what_was_learned_is_not_asked_again():
    assert taught().suggest(day(0)).is_empty()
    both = pl.concat([day(0), day(1, subject="bob", person=1)])
    assert set(taught().suggest(both)["subject"]) == {"bob"}


@pytest.mark.parametrize("asked", [{"n": 0}, {"n": 1.5}, {"seconds": 0}, {"seconds": np.nan}])
def test_a_senseless_request_is_refused(asked):
    with pytest.raises(dk.InputError):
        taught().suggest(day(1), **asked)


def test_the_filled_in_file_goes_to_learn_whenever_the_clock_began(cli, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    frame = day(1, WITH_A_RIDE).with_columns(pl.col("time") + 25)
    frame.drop("label", "recording").write_csv("april.csv")
    taught().save("me.dk")
    cli("suggest", "april.csv", "--model", "me.dk", "-n", 3, "--out", "ask.csv")
    asked = pl.read_csv("ask.csv")
    assert asked["label"].is_null().all()
    asked.with_columns(label=pl.Series(["cycling", None, None])).write_csv("ask.csv")
    rows = dk.read("april.csv", labels="ask.csv").to_frame().drop_nulls("label")
    assert rows["time"][0] == pytest.approx(asked["start"][0], abs=0.03)
    cli("learn", "april.csv", "--labels", "ask.csv", "--model", "me.dk")
    answers = dk.load("me.dk").predict(frame).filter(pl.col("start").is_between(42, 76))
    assert set(answers["predicted"]) == {"cycling"}
