"""The page of `reproduce`. Every verdict on it is drawn from the recomputed tables."""

import numpy as np
import polars as pl
from matplotlib.figure import Figure

from driftkeep.report.page import Note, Plot, Section, Table, render_page
from driftkeep.report.style import line_style
from driftkeep.theory.paper import CURVES
from driftkeep.theory.plots import canvas, finish, make_logarithmic

Tables = dict[str, pl.DataFrame]

_UNITS = {"erf": "erf", "relu": "ReLU"}
_MARKS = {"agrees": "✓ agrees", "near": "~ near", "differs": "✗ differs"}
_COLOURS = {"✓": "#007a59", "~": "#5b6675", "✗": "#b34e00"}
_HEADINGS = {
    "activation": "Units",
    "delta": "δ",
    "alpha": "α",
    "deviation": "Deviation of a run",
    "equations": "N → ∞",
    "printed_eta": "Printed η",
    "error_at_printed": "Its error",
    "best_eta": "Best η",
    "best_gamma": "Best γ",
    "best_error": "Its error",
    "error_without": "Error at γ = 0",
    "printed_critical_delta": "Printed critical δ",
    "critical_delta": "Critical δ",
    "critical_eta": "Critical η",
}
_DECIMALS = {
    "best_eta": 2,
    "best_error": 5,
    "error_at_printed": 5,
    "error_without": 5,
    "critical_delta": 5,
}
_SETTINGS = {"K", "delta", "alpha", "printed", "printed_eta", "printed_critical_delta"}


def page(tables: Tables) -> str:
    """The self-contained HTML page for the tables of `reproduce`."""
    claimed = [
        Note(verdict[0], _COLOURS[verdict[0]], claim, f"{verdict[2:].capitalize()}. {evidence}.")
        for claim, verdict, evidence in claims(tables)
    ]
    students, rates, decay = tables["table_3"], tables["learning_rate"], tables["weight_decay"]
    sections = [
        Section("Which of its claims hold", blocks=claimed),
        _curve_section(tables, "erf"),
        _curve_section(tables, "relu"),
        Section(
            "Table 3: more students",
            "Two teachers, η = δ = 0.1, and five runs averaged over α = 925 to 1,000. "
            "Near is within 5%. Different activations learn different targets.",
            [Plot(_students_figure(students)), _table(students)],
        ),
        Section(
            "The best learning rate",
            "From the equations, over the last 75 time units before α = 800 (erf) or 300 (ReLU). "
            "The paper does not say at which drift it looked. Four students under weak drift "
            "have not settled by then, so their figures depend on the random start.",
            [Plot(_optimum_figure(rates, "eta")), _table(rates)],
        ),
        Section(
            "Weight decay",
            "Settled errors of the equations, for two aligned students and η = 0.5.",
            [Plot(_optimum_figure(decay, "gamma")), _table(decay)],
        ),
        Section(
            "Thresholds",
            "For two students and two teachers: the drift at which specialisation is lost at "
            "η = 0.5, and the learning rate above which perfect students are unstable.",
            [_table(tables["thresholds"])],
        ),
    ]
    note = (
        "The paper, “Continual Learning Approach for Continuous Data Stream Analysis in Dynamic "
        "Environments”, has been retracted. Recomputed values are simulated at N = 1,000 or come "
        "from the equations, with its errata corrected. No vectors have its starting overlaps, "
        "Q = 0.5 on the diagonal and 0.59 off it, so 0.49 is used."
    )
    return render_page("A retracted paper, recomputed", finding(tables), sections, note)


def finding(tables: Tables) -> str:
    """One sentence on all the printed errors."""
    verdicts = pl.concat(tables[f"table_{number}"]["verdict"] for number in (1, 2, 3))
    agree, near, differ = ((verdicts == verdict).sum() for verdict in _MARKS)
    return (
        f"Of the {len(verdicts)} errors in the paper's three tables, {agree} agree with the "
        f"recomputed ones, {near} are near and {differ} differ."
    )


def claims(tables: Tables) -> list[tuple[str, str, str]]:
    """Each claim, whether it holds, and the evidence."""
    students, rates, decay = tables["table_3"], tables["learning_rate"], tables["weight_decay"]
    threshold = tables["thresholds"].row(by_predicate=pl.col("activation") == "erf", named=True)
    gain = 1 - pl.col("best_error") / pl.col("error_without")
    erf_gain = decay.filter(activation="erf").select(gain.max()).item()

    def steps(table: pl.DataFrame, column: str, *groups: str) -> pl.Series:
        return table.select(pl.col(column).diff().over(groups)).to_series().drop_nulls()

    tests = {
        "More students lower the error": (
            steps(students, "recomputed", "activation") < 0,
            "increases of K, at η = 0.1",
        ),
        "ReLU has the lower error": (steps(students, "recomputed", "K") < 0, "values of K"),
        "The best η is about 0.5": (
            (rates["best_eta"] - rates["printed_eta"]).abs() < 0.1,
            "cases, to within 0.1",
        ),
        "More students prefer a smaller η": (
            steps(rates, "best_eta", "activation", "delta") < 0,
            "drifts",
        ),
        "The best γ grows with the drift": (
            steps(decay, "best_gamma", "activation") > 0,
            "increases of δ",
        ),
        "Any decay hurts under weak drift": (
            decay.filter(pl.col("delta") <= 0.01)["best_gamma"] == 0,
            "cases with δ up to 0.01",
        ),
    }
    found = [
        (claim, _holds(true.to_numpy().mean()), f"True for {true.sum()} of {len(true)} {cases}")
        for claim, (true, cases) in tests.items()
    ]
    critical, printed = threshold["critical_delta"], threshold["printed_critical_delta"]
    return [
        *found,
        ("Decay hardly matters for erf", _holds(erf_gain < 0.05), f"It gains up to {erf_gain:.0%}"),
        (
            f"erf stops specialising at δ = {printed:g}",
            _holds(round(critical, 2) == printed),
            f"At δ = {critical:.5f}",
        ),
    ]


def _holds(share: float) -> str:
    return "✓ holds" if share == 1 else "✗ fails" if share == 0 else "~ in part"


def _curve_section(tables: Tables, activation: str) -> Section:
    printed = CURVES[activation]
    cells = tables[printed.name]
    figure = _curves_figure(tables["curves"].filter(activation=activation), cells)
    return Section(
        f"{printed.name.replace('_', ' ').capitalize()}: {_UNITS[activation]} units under drift",
        f"Two students, two teachers, η = 0.5 and {printed.runs} runs. Allowing for rounding, a "
        "value agrees within two standard errors of a mean of five runs, and is near within two "
        "deviations of one run. The error at α = 0 can't depend on δ, as the printed one does.",
        [
            Plot(figure, "Lines and bands: simulated mean ± one deviation. Marks: printed."),
            _table(cells.select("delta", "alpha", "printed", "recomputed", "deviation", "verdict")),
        ],
    )


def _table(frame: pl.DataFrame) -> Table:
    header = [_HEADINGS.get(name, name.replace("_", " ").capitalize()) for name in frame.columns]
    rows = [[_cell(*item) for item in row.items()] for row in frame.iter_rows(named=True)]
    return Table(header, rows)


def _cell(column: str, value: str | float | None) -> str:
    if value is None or isinstance(value, str):
        return (_UNITS | _MARKS).get(value or "", "none")
    if column in _SETTINGS:
        return f"{value:g}"
    return f"{value:.{_DECIMALS.get(column, 4)}f}"


def _curves_figure(curves: pl.DataFrame, cells: pl.DataFrame) -> Figure:
    with canvas() as (figure, (axes,)):
        for place, curve in enumerate(curves.partition_by("delta")):
            delta, style = curve["delta"][0], line_style(place)
            alphas, mean, spread = curve.select("alpha", "recomputed", "deviation").to_numpy().T
            axes.plot(alphas, mean, color=style["color"], lw=1.2)
            band = np.maximum(mean - spread, 0), mean + spread
            axes.fill_between(alphas, *band, color=style["color"], alpha=0.25, lw=0)
            marks = cells.filter(delta=delta).select("alpha", "printed").to_numpy().T
            axes.plot(*marks, ls="", ms=5, clip_on=False, label=f"δ = {delta:g}", **style)
        axes.set_ylim(0, 1.45 * cells["printed"].to_numpy().max())
        finish(axes, "alpha", "error")
    return figure


def _students_figure(table: pl.DataFrame) -> Figure:
    with canvas() as (figure, (axes,)):
        for place, rows in enumerate(table.partition_by("activation")):
            units, style = _UNITS[rows["activation"][0]], line_style(place)
            axes.plot(rows["K"], rows["recomputed"], label=f"{units}, recomputed", **style)
            axes.plot(rows["K"], rows["printed"], ":", mfc="w", label=f"{units}, printed", **style)
        axes.set_ylim(bottom=0)
        finish(axes, "K", "error")
    return figure


def _optimum_figure(table: pl.DataFrame, setting: str) -> Figure:
    groups = [name for name in ("activation", "K") if name in table.columns]
    with canvas() as (figure, (axes,)):
        for place, rows in enumerate(table.partition_by(groups)):
            label = _UNITS[rows["activation"][0]] + (f", K = {rows['K'][0]}" if "K" in rows else "")
            axes.plot(rows["delta"], rows[f"best_{setting}"], label=label, **line_style(place))
        if "printed_eta" in table:
            axes.axhline(table["printed_eta"][0], color="0.4", ls=":", label="printed")
        make_logarithmic(axes, "x")
        make_logarithmic(axes, "y")
        finish(axes, "delta", f"best_{setting}")
    return figure
