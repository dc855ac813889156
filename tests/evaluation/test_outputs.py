"""Predictions, tables and figures."""

import numpy as np
import polars as pl
import pytest
from sklearn.naive_bayes import GaussianNB

from driftkeep import report
from driftkeep.evaluation import evaluate, latex, markdown

ODD = r"50%_of|\input{x} & <b>$"


@pytest.fixture(scope="module")
def result():
    """Two equal methods on a simulated table."""
    code = np.arange(480) % 6
    x = 4 * np.eye(6)[code] + np.random.default_rng(0).normal(size=(480, 6))
    table = pl.DataFrame(x).with_columns(label=code, subject=np.arange(480) // 120)
    methods = dict.fromkeys(["plain", ODD], GaussianNB())
    return evaluate(table, "class", methods, target="label", folds=4, block=30, jobs=1)


def test_every_score_can_be_worked_out_from_the_predictions(result):
    every = result.predictions(every=True).filter(method="plain")
    right = pl.col("truth").eq_missing(pl.col("predicted")).mean().alias("right")

    def score(**which):
        return every.filter(**which).group_by("fold").agg(right)["right"].mean()

    summary = result.summary().row(0, named=True)
    assert score(after_stage=3) == pytest.approx(summary["accuracy"])
    assert score(after_stage=2, stage=1) == pytest.approx(result.matrix("plain")[1, 0])
    assert score(test="reference") == pytest.approx(summary["reference_accuracy"])
    assert score(test="test_then_train") == pytest.approx(summary["prequential_accuracy"])
    assert result.predictions().filter(method="plain").equals(every.filter(after_stage=3))


def test_tables_hold_the_figures_and_keep_names_as_text(result):
    accuracy, margin = (
        100 * result.summary()["accuracy"][0],
        100 * result.margins("plain")["accuracy"],
    )
    assert f"| plain | {accuracy:.1f}% ± {margin:.1f} |" in markdown(result)
    assert r"| 50%\_of\|\\input{x} \& \<b\>\$ |" in markdown(result)
    assert rf"plain & {accuracy:.1f}\% $\pm$ {margin:.1f} &" in latex(result)
    assert r"50\%\_of\textbar{}\textbackslash{}input\{x\} \& \textless{}b" in latex(result)
    assert latex(result).isascii()
    assert "Forward" not in markdown(result)
    assert latex(result).count("Cross-validated over 4 subjects") == 1


def test_curves_name_their_bands_hide_no_other_and_fill_their_axis(result):
    figure = report.learning_figure(result)
    first, second = figure.axes[0].lines
    assert "95% interval over 4 folds" in [text.get_text() for text in figure.legends[0].texts]
    np.testing.assert_array_equal(first.get_ydata(), second.get_ydata())
    assert not np.isin(first.get_xdata(), second.get_xdata()).any()
    assert first.get_linestyle() != second.get_linestyle()
    assert 0.9 < figure.axes[0].get_ylim()[0] < min(first.get_ydata())
    assert report.comparison_figure(result).axes[0].get_xlim()[0] > 0.9


def test_a_matrix_names_its_method_and_is_blank_where_nothing_is_learned(result):
    figure = report.matrix_figure(result, "plain")
    assert figure.get_suptitle() == "plain: accuracy by stage"
    assert report.confusion_figure(result, "plain").get_suptitle() == "plain: confusion"
    blank = figure.axes[0].images[0].get_array().mask
    np.testing.assert_array_equal(blank, ~np.tri(3, dtype=bool))
