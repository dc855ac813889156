import io
import json

import polars as pl
import pytest
from typer.testing import CliRunner

from driftkeep import InputError, theory
from driftkeep.cli.theory import app
from driftkeep.theory import paper


def run(line, *paths):
    return CliRunner().invoke(app, [*line.split(), *map(str, paths)], catch_exceptions=False)


def table(line, *paths):
    return pl.read_csv(io.StringIO(run(line, *paths).stdout))


@pytest.mark.parametrize("R", [".3,.02;0,.26", "[[0.3,0.02],[0,0.26]]"])
def test_solve_prints_the_curve(R):
    solved = table(f"solve --activation ReLU --delta .01 -R {R} -Q .5,.07;.07,.45 --alphas 0,40")
    assert solved["error"].to_list() == pytest.approx([0.38840558816, 0.03134219135])


def test_simulate_prints_what_the_library_gives_and_plots_it(tmp_path):
    curves, overlaps = tmp_path / "curves.svg", tmp_path / "overlaps.png"
    line = "simulate --lvq --prior 0:.5,5:.8 --until 5 --n 50 --runs 3 --plot"
    printed = table(line, curves, "--plot-overlaps", overlaps).filter(alpha=5)
    expected = theory.LVQ(prior=[(0, 0.5), (5, 0.8)]).simulate([5], 50, 3)
    assert printed["error"].to_list() == pytest.approx(expected.error[:, 0])
    assert "3 runs" in curves.read_text(encoding="utf-8")
    assert overlaps.read_bytes().startswith(b"\x89PNG")


def test_divergence_goes_to_standard_error():
    result = run("solve --activation relu --eta 3 --alphas 0,9 --json")
    assert "diverged at α = 1.37" in result.stderr
    assert json.loads(result.stdout)[1]["error"] is None


def test_sweep_draws_a_phase_diagram(tmp_path):
    line = "sweep --activation relu --vary eta=.3:1.5:5 --vary Delta=.01:1:5:log --jobs 1 --plot"
    swept = table(line, tmp_path / "phases.svg")
    assert swept["eta"].unique().sort().to_list() == [0.3, 0.6, 0.9, 1.2, 1.5]
    assert swept.filter(eta=1.5)["diverged_at"].count() == 5
    assert "grey: diverged" in (tmp_path / "phases.svg").read_text(encoding="utf-8")


def test_a_sweep_of_few_values_is_drawn_as_lines():
    swept = theory.sweep(theory.Committee(delta=0.1), 5, K=[1, 2, 3], start=["A", "C"], jobs=1)
    lines = theory.plot_sweep(swept).axes[0].lines
    assert [line.get_label() for line in lines] == ["start = A", "start = C"]
    assert lines[1].get_ydata().tolist() == swept.filter(start="C")["error"].to_list()


@pytest.mark.parametrize(
    ("line", "expected"),
    [
        ("final --lvq --delta .1", {"final_error": 0.2154}),
        ("best-eta --delta .1", {"best_eta": 0.759, "error": 0.0933}),
        ("best-gamma --delta .1", {"best_gamma": 0.0788, "error": 0.0818}),
        ("critical-delta --activation relu", {"critical_delta": 0.08202}),
        ("critical-eta", {"critical_eta": 2.307}),
        ("runaway-eta --delta .01", {"runaway_eta": 3.725}),
    ],
)
def test_questions(line, expected):
    assert json.loads(run(f"{line} --json").stdout) == pytest.approx(expected, rel=4e-3)


def test_an_endless_plateau_is_inf_in_words_and_null_in_json():
    assert run("final --delta .1").stdout == "final error: 0.0992589\nplateau length: inf\n"
    assert json.loads(run("final --delta .1 --json").stdout)["plateau_length"] is None


@pytest.mark.parametrize(
    ("line", "message"),
    [
        ("solve --alphas soon", "must be numbers"),
        ("solve --prior 0.7", "'prior' is not one of the settings"),
        ("solve --plot nowhere/curve.png", "a folder that exists"),
        ("simulate --inputs rows.csv --out rows.csv", "would be overwritten"),
        ("sweep --vary speed=1,2", "NAME=VALUES"),
        ("sweep --vary K=1.5", "whole number"),
    ],
)
def test_bad_options_are_named(line, message):
    with pytest.raises(InputError, match=message):
        run(line)


def test_reproduce_sets_printed_beside_recomputed(tmp_path, monkeypatch):
    fewer = {
        activation: printed._replace(
            runs=8, alphas=printed.alphas[:2], errors_by_delta={delta: errors[:2]}
        )
        for activation, printed in paper.CURVES.items()
        for delta, errors in [max(printed.errors_by_delta.items())]
    }
    monkeypatch.setattr(paper, "CURVES", fewer)
    monkeypatch.setattr(paper, "ERRORS_BY_STUDENTS", {"erf": {2: 0.33, 4: 0.26}, "relu": {2: 0.32}})
    monkeypatch.setattr(paper, "ETA_DRIFTS", {"erf": (0.1,)})
    monkeypatch.setattr(paper, "GAMMA_DRIFTS", {"erf": (0.01, 0.1)})
    tables = json.loads(run("reproduce --jobs 1 --json --out", tmp_path / "page.html").stdout)

    def column(name, field):
        return [row[field] for row in tables[name]]

    assert column("table_1", "recomputed") == pytest.approx([0.7615, 0.0413], abs=0.002)
    assert column("table_2", "recomputed") == pytest.approx([0.7042, 0.343], abs=0.012)
    assert column("table_3", "recomputed") == pytest.approx([0.179, 0.126, 0.332], abs=0.005)
    assert column("table_3", "verdict") == ["differs", "differs", "near"]
    page = (tmp_path / "page.html").read_text(encoding="utf-8")
    for expected in ("has been retracted", "0.7615", "0.02822", "It gains up to 18%"):
        assert expected in page


@pytest.mark.parametrize("line", ["simulate --alphas 1", "sweep --vary eta=.5 --until 1 --jobs 1"])
def test_dimensions_may_be_written_as_a_power_of_ten(line):
    assert run(f"{line} --n 1e3").stdout == run(f"{line} --n 1000").stdout != ""
