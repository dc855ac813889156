"""`learn`, `predict` and `info` on feature tables."""

import json

import numpy as np
import polars as pl
import pytest

import driftkeep as dk
from driftkeep.cli.tables import describe_table_model, learn_table, predict_table


@pytest.fixture
def frame(simulated):
    x, y = simulated(800)
    return pl.DataFrame(x).rename(lambda name: name[-1] + "_value").with_columns(kind=y)


def saved(frame, path, **options):
    frame.write_csv(path, **options)
    return [path]


def test_learn_predict_and_describe(frame, tmp_path, capsys):
    model, out = tmp_path / "model.dk", tmp_path / "out.csv"
    files = saved(frame, tmp_path / "a.csv", separator=";", decimal_comma=True)
    learn_table(files, "Kind", model, as_json=True)
    assert 0.7 < json.loads(capsys.readouterr().out)["prequential_accuracy"] < 0.95
    predict_table(saved(frame[:, ::-1], tmp_path / "b.csv"), dk.load(model), out)
    assert (pl.read_csv(out)["predicted"] == frame["kind"]).mean() > 0.9
    describe_table_model(dk.load(model), as_json=True)
    facts = json.loads(capsys.readouterr().out)
    assert (facts["rows"], facts["classes"]) == (800, ["0", "1", "2"])


def test_labels_keep_their_class_however_a_file_spells_them(frame, tmp_path):
    model = tmp_path / "model.dk"
    dk.Classifier().fit(frame.drop("kind"), frame["kind"]).save(model)
    learn_table(saved(frame.cast({"kind": float}), tmp_path / "a.csv"), "kind", model)
    assert dk.load(model).classes_.tolist() == [0, 1, 2]


@pytest.mark.parametrize(
    ("values", "task", "kind"),
    [
        (np.arange(800) % 3, None, dk.Classifier),
        (np.arange(800) % 3, "regression", dk.Regressor),
        (np.arange(800) % 3 / 2, None, dk.Regressor),
        (np.arange(800) % 90, None, dk.Regressor),
        (np.arange(800) % 90, "classification", dk.Classifier),
    ],
)
def test_the_task_is_guessed_unless_given(frame, tmp_path, values, task, kind):
    files = saved(frame.with_columns(kind=values), tmp_path / "a.csv")
    learn_table(files, "kind", tmp_path / "model.dk", task=task)
    assert type(dk.load(tmp_path / "model.dk")) is kind


def test_a_bad_file_leaves_the_model_as_it_was(frame, tmp_path):
    model, good = tmp_path / "model.dk", saved(frame, tmp_path / "a.csv")
    learn_table(good, "kind", model)
    before = model.read_bytes()
    with pytest.raises(dk.InputError, match=r"b\.csv.*0_value"):
        learn_table(good + saved(frame.drop("0_value"), tmp_path / "b.csv"), "kind", model)
    with pytest.raises(dk.InputError, match="classification model"):
        learn_table(good, "kind", model, task="regression")
    with pytest.raises(dk.InputError, match="--seed 0"):
        learn_table(good, "kind", model, seed=1)
    assert model.read_bytes() == before


def test_learning_without_the_target_says_what_is_missing(frame, tmp_path, cli):
    learn = ["learn", *saved(frame, tmp_path / "a.csv"), "--model", tmp_path / "model.dk"]
    cli(*learn, "--target=kind")
    assert cli(*learn, status=2).stderr.count("--target") == 1
    assert cli("evaluate", tmp_path / "a.csv", status=2).stderr.count("--target") == 1


def test_a_column_named_like_a_target_is_still_read(frame, tmp_path):
    files = saved(frame.rename({"0_value": "label"}), tmp_path / "a.csv")
    learn_table(files, "kind", tmp_path / "model.dk")
    predict_table(files, dk.load(tmp_path / "model.dk"), tmp_path / "out.csv")
    assert (pl.read_csv(tmp_path / "out.csv")["predicted"] == frame["kind"]).mean() > 0.9


def test_the_default_method_has_the_name_that_evaluate_gives_it(frame, tmp_path, cli):
    files = saved(frame, tmp_path / "a.csv")
    for method in ("Ridge", "mixture", "ridge"):
        cli("learn", *files, "--target=kind", "--model", tmp_path / "model.dk", "--method", method)
    assert dk.load(tmp_path / "model.dk").n_rows_ == 3 * frame.height


@pytest.mark.parametrize("spelling", ["%Y-%m-%d", "%d/%m/%Y", "%m/%d/%Y 00:00", "%d %b %Y"])
def test_dates_in_a_text_file_count_as_they_do_in_parquet(frame, tmp_path, spelling):
    days = pl.int_range(19_000, 19_000 + frame.height).cast(pl.Date)
    dated = frame.with_columns(day=pl.when(pl.int_range(pl.len()) != 5).then(days))
    dated.write_parquet(tmp_path / "a.parquet")
    saved(dated, tmp_path / "a.csv", date_format=spelling, null_value="NA")
    for name in ("parquet", "csv"):
        learn_table([tmp_path / f"a.{name}"], "kind", tmp_path / name)
    assert np.array_equal(
        *(dk.load(tmp_path / name).predict_proba(dated) for name in ("parquet", "csv"))
    )


def test_a_date_that_reads_two_ways_needs_its_order(frame, tmp_path):
    files = saved(frame.with_columns(day=pl.lit("03/04/2024")), tmp_path / "a.csv")
    with pytest.raises(dk.InputError, match="--date-order"):
        learn_table(files, "kind", tmp_path / "model.dk")
    learn_table(files, "kind", tmp_path / "model.dk", date_order="dmy")


def test_a_text_file_with_other_capitals_and_spelt_truth_gets_the_same_answers(frame, tmp_path):
    flagged = frame.with_columns(flag=pl.col("kind") == 1)
    model = dk.Classifier().fit(flagged.drop("kind"), flagged["kind"])
    predict_table(saved(flagged.rename(str.upper), tmp_path / "a.csv"), model, tmp_path / "out.csv")
    confidence = pl.read_csv(tmp_path / "out.csv")["confidence"].to_numpy()
    assert confidence == pytest.approx(model.predict_proba(flagged).max(axis=1), abs=1e-4)


@pytest.mark.parametrize(("other", "labelled"), [("+", 800), ("sick", 400)])
def test_a_dash_is_a_class_only_beside_a_plus(frame, tmp_path, capsys, other, labelled):
    files = saved(frame.with_columns(kind=pl.Series([other, "-"] * 400)), tmp_path / "a.csv")
    learn_table(files, "kind", tmp_path / "model.dk", as_json=True)
    assert json.loads(capsys.readouterr().out)["labelled"] == labelled


def test_the_answer_before_any_target_is_not_scored(frame, tmp_path, capsys):
    files = saved(frame.with_columns(kind=1000 + pl.nth(0)), tmp_path / "a.csv")
    learn_table(files, "kind", tmp_path / "model.dk", as_json=True)
    facts = json.loads(capsys.readouterr().out)
    assert (facts["labelled"], facts["prequential_rmse"] < 1) == (800, True)
