import csv
import json
import sys

import polars as pl
import pytest

from driftkeep.cli.main import run


@pytest.fixture
def command(study, tmp_path, monkeypatch, capsys):
    """Runs `driftkeep evaluate` on a file whose labels would be a formula and markup."""
    monkeypatch.chdir(tmp_path)
    hostile = {"walk": "=1+1", "run": "[red]run"}
    study.with_columns(pl.col("label").replace(hostile)).write_parquet("study.parquet")

    def call(*arguments):
        monkeypatch.setattr(sys, "argv", ["driftkeep", "evaluate", "study.parquet", *arguments])
        with pytest.raises(SystemExit) as stop:
            run()
        return stop.value.code, *capsys.readouterr()

    return call


def test_json_holds_the_measures_and_what_a_rerun_needs(command):
    code, out, _ = command("--stages", "class", "--method", "ridge", "--window", "2", "--json")
    found = json.loads(out)
    ridge = found["methods"]["ridge"]
    assert code == 0
    assert ridge["average_accuracy"] == pytest.approx(sum(ridge["matrix"][-1]) / 2)
    assert ridge["backward_transfer"] == pytest.approx(
        ridge["matrix"][1][0] - ridge["matrix"][0][0]
    )
    assert -1 <= ridge["forward_transfer"] <= 1
    assert 0 < ridge["prequential_accuracy"] < 1
    assert {"driftkeep", "numpy", "python"} <= found["versions"].keys()
    settings = {"files": ["study.parquet"], "seeds": [0], "window": 2, "hop": 1, "held_out": ["s4"]}
    assert settings.items() <= found["settings"].items()


def test_one_stage_gives_null_and_not_zero(command):
    ridge = json.loads(command("--stage-count", "1", "--json")[1])["methods"]["ridge"]
    assert ridge["backward_transfer"] is ridge["forgetting"] is ridge["forward_transfer"] is None


def test_table_page_and_a_csv_in_which_a_formula_stays_text(command, tmp_path):
    code, out, _ = command("--report", "r.html", "--out", "r.csv")
    assert code == 0
    assert out.startswith("After 2 stages by class, ridge is right")
    assert "repeating the last label" in out
    assert out.splitlines()[0] in (tmp_path / "r.html").read_text(encoding="utf-8")
    rows = csv.DictReader((tmp_path / "r.csv").read_text().splitlines())
    assert {row["of"] for row in rows if row["measure"] == "f1"} >= {"'=1+1", "[red]run"}


def test_folds_tuning_predictions_and_a_table(command, tmp_path):
    quick = ("--no-prequential", "--no-forward-transfer", "--no-reference", "--jobs=1")
    files = ("--predictions", "p.csv", "--table", "t.TEX")
    code, out, _ = command("--folds=2", "--tune", "Recalibrate=true, false", *files, *quick)
    assert code == 0
    assert "recalibrate=True" in out
    assert "Means of 2 folds" in out
    assert (tmp_path / "t.TEX").read_text().startswith(r"\begin{table}")
    answers = pl.read_csv(tmp_path / "p.csv")
    assert set(answers["truth"]) == {"'=1+1", "[red]run", "sit", "climb"}
    assert answers["subject"].n_unique() == 4


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        (["--stages", "colour"], "the columns are"),
        (["--report", "missing/r.html"], "a folder that exists"),
        (["--out", "study.parquet"], "would be overwritten"),
        (["--window", "300"], "lasts 29.9 s: give a shorter --window"),
        (["--table", "t.csv"], ".tex or .md"),
        (["--tune", "buffer"], "as in buffer=50,200"),
        (["--every-prediction"], "give --predictions"),
        (["--target", "colour"], "no column"),
        (["--groups", "missing.csv"], "missing.csv"),
    ],
)
def test_bad_input_exits_2_with_its_cause(command, arguments, cause):
    code, out, err = command(*arguments)
    assert (code, out) == (2, "")
    assert cause in err
