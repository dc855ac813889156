"""Learning curves, overlaps and phase diagrams. Matplotlib loads when one is drawn."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from typing import TYPE_CHECKING, Any

import numpy as np

from driftkeep.contract import Array
from driftkeep.errors import InputError
from driftkeep.theory import checks
from driftkeep.theory.curves import Curves

if TYPE_CHECKING:
    import polars as pl
    from matplotlib.axes import Axes
    from matplotlib.figure import Figure

_NAMES = {
    "alpha": "time α (steps / N)",
    "eta": "learning rate η",
    "delta": "drift δ",
    "gamma": "weight decay γ",
    "best_eta": "best learning rate η",
    "best_gamma": "best weight decay γ",
    "K": "students K",
    "M": "teachers M",
    "n": "dimensions N",
    "error": "generalisation error",
}
_LONGEST_LEGEND = 10


def plot_curves(
    *curves: Curves, labels: Sequence[str] | None = None, teacher: int | None = None
) -> "Figure":
    """Plot error against time: equations as lines, simulations as their mean ± one deviation.

    Parameters
    ----------
    *curves
        What `solve` or `simulate` returned.
    labels
        A name for each. Curves with the same name share a colour.
    teacher
        Where teachers take turns, the one (from 1) to show the error against throughout. By default
        the teacher of the moment.

    Returns
    -------
    matplotlib.figure.Figure
        One panel.
    """
    if labels is None:
        labels = [f"{len(c.error)} runs" if c.error.ndim == 2 else "N → ∞" for c in curves]
    if not curves or len(labels) != len(curves):
        raise InputError("give at least one result to plot, and a label for each or none")
    errors = [each.error if teacher is None else _against(teacher, each) for each in curves]
    with canvas() as (figure, (axes,)):
        for place, (each, label) in enumerate(zip(curves, labels, strict=True)):
            colour = list(dict.fromkeys(labels)).index(label)
            named = label if labels.index(label) == place else ""
            _draw_history(axes, each.alphas, errors[place], colour, named)
        scale_errors(axes, np.concatenate([each.ravel() for each in errors]))
        finish(axes, "alpha", "error" if teacher is None else f"error against teacher {teacher}")
    return figure


def plot_overlaps(*curves: Curves) -> "Figure":
    """Plot the overlaps R and Q against time. A simulation shows its first run, dashed.

    Runs pair students with teachers each in their own way, so a mean over them would mislead.

    Parameters
    ----------
    *curves
        What `solve` or `simulate` returned.

    Returns
    -------
    matplotlib.figure.Figure
        R on the left, and Q on the right.
    """
    with canvas(panels=2) as (figure, (left, right)):
        for place, each in enumerate(curves):
            simulated = each.error.ndim == 2
            R, Q = (each.R[0], each.Q[0]) if simulated else (each.R, each.Q)
            K, M = R.shape[1:]
            order = each.alphas.argsort()
            panels = (left, "R", R, np.ndindex(K, M)), (right, "Q", Q, np.argwhere(np.tri(K).T))
            for axes, name, values, entries in panels:
                for colour, (i, k) in enumerate(entries):
                    style = _style(colour, "" if place else f"{name} {i + 1},{k + 1}")
                    line = "--" if simulated else "-"
                    axes.plot(each.alphas[order], values[order, i, k], line, lw=1.2, **style)
        finish(left, "alpha", "students with teachers, R")
        finish(right, "alpha", "students with students, Q")
    return figure


def plot_sweep(table: "pl.DataFrame", values: Sequence[str] | None = None) -> "Figure":
    """Plot the results of a sweep against its settings.

    Two settings of five or more numbers give a phase diagram; anything else gives lines.

    Parameters
    ----------
    table
        What `sweep` returned.
    values
        The columns to show. By default `error` and `specialisation`, or `simulated_error` for a
        network without equations.

    Returns
    -------
    matplotlib.figure.Figure
        A panel for each of `values`.
    """
    unsolved = "simulated_error" in table.columns and table["error"].is_null().all()
    values = values or (("simulated_error",) if unsolved else ("error", "specialisation"))
    for name in {"error", *values} - set(table.columns):
        raise InputError(f"the table has no column {name!r}")
    settings = table.columns[: table.columns.index("error")]
    swept = sorted(settings, key=lambda name: -table[name].n_unique())
    swept = [name for name in swept if table[name].n_unique() > 1] or settings[:1]
    if not swept:
        raise InputError("the table has no column of settings before 'error'")
    dense = all(table[name].dtype.is_numeric() and table[name].n_unique() > 4 for name in swept)
    with canvas(len(values)) as (figure, panels):
        for axes, value in zip(panels, values, strict=True):
            if len(swept) == 2 and dense:
                _draw_map(axes, table, sorted(swept, key=settings.index), value)
            else:
                _draw_lines(axes, table, swept, value)
    return figure


@contextmanager
def canvas(panels: int = 1) -> Iterator[tuple["Figure", list["Axes"]]]:
    """A figure in the project's style, and its row of panels."""
    from driftkeep.report.style import new_figure

    with new_figure(4.8 * panels, 3.6) as figure:
        yield figure, list(figure.subplots(1, panels, squeeze=False)[0])


def finish(axes: "Axes", across: str, up: str) -> None:
    """Name the axes, and the lines if they are few."""
    axes.set(xlabel=_name(across), ylabel=_name(up))
    named = len(axes.get_legend_handles_labels()[1])
    if 0 < named <= _LONGEST_LEGEND:
        axes.legend(ncols=1 + (named > 4), fontsize=8)


def make_logarithmic(axes: "Axes", which: str) -> None:
    """Put the "x" or "y" axis on a logarithmic scale, with plain numbers at its ticks."""
    from matplotlib.ticker import LogLocator, NullFormatter

    axes.set(**{f"{which}scale": "log"})
    axis = axes.xaxis if which == "x" else axes.yaxis
    low, high = axis.get_view_interval()
    axis.set_major_locator(LogLocator(subs=(1, 2, 5) if high < 200 * low else (1,)))
    axis.set_major_formatter("{x:g}")
    axis.set_minor_formatter(NullFormatter())


def scale_errors(axes: "Axes", errors: Array) -> None:
    """A logarithmic axis where errors span decades, cut off above what rounding leaves."""
    errors = errors[np.isfinite(errors)]
    if errors.size and errors.max() > 10 * max(errors.min(), 1e-6):
        axes.set_ylim(max(errors.min() / 1.5, 1e-6), errors.max() * 1.5)
        make_logarithmic(axes, "y")


def _against(teacher: int, curves: Curves) -> Array:
    errors = curves.error[..., None] if curves.teacher_errors is None else curves.teacher_errors
    return errors[..., checks.whole("teacher", teacher, 1, errors.shape[-1]) - 1]


def _name(column: str) -> str:
    return _NAMES.get(column, column.replace("_", " "))


def _style(colour: int, label: str) -> dict[str, Any]:
    from driftkeep.report.style import line_style

    return {"color": line_style(colour)["color"], "label": _label(label)}


def _label(text: str) -> str:
    from driftkeep.report.style import plain

    return plain(text, 40)


def _draw_history(axes: "Axes", alphas: Array, error: Array, colour: int, label: str) -> None:
    order, style = alphas.argsort(), _style(colour, label)
    alphas, error = alphas[order], error[..., order]
    if error.ndim == 1:
        axes.plot(alphas, error, zorder=3, **style)
        return
    mean, spread = error.mean(axis=0), error.std(axis=0)
    axes.plot(alphas, mean, "--", lw=1, **style)
    low = np.maximum(mean - spread, error.min(axis=0))
    axes.fill_between(alphas, low, mean + spread, color=style["color"], alpha=0.25, lw=0)


def _draw_lines(axes: "Axes", table: "pl.DataFrame", swept: list[str], value: str) -> None:
    across, *others = swept
    ordered = table.sort(across) if table[across].dtype.is_numeric() else table
    for colour, line in enumerate(ordered.partition_by(others) if others else [ordered]):
        cells = (f"{name} = {_short(line[name][0])}" for name in others)
        style = _style(colour, ", ".join(cells))
        x = [_label(cell) if isinstance(cell, str) else cell for cell in line[across]]
        axes.plot(x, line[value].to_numpy(), ".-", **style)
        if value == "error" and "simulated_error" in line.columns:
            mean, spread = line.select("simulated_error", "simulated_deviation").to_numpy().T
            axes.errorbar(x, mean, spread, fmt="o", mfc="none", color=style["color"], lw=1)
    if table[across].dtype.is_numeric() and _is_geometric(table[across].unique().sort().to_numpy()):
        make_logarithmic(axes, "x")
    if value == "error":
        scale_errors(axes, table.select("^(simulated_)?error$").to_numpy())
    finish(axes, across, value)


def _draw_map(axes: "Axes", table: "pl.DataFrame", swept: list[str], value: str) -> None:
    """Cells where learning diverged or the value is missing are grey."""
    (xs, columns), (ys, rows) = (np.unique(table[name], return_inverse=True) for name in swept)
    cells = np.full((len(ys), len(xs)), np.nan)
    cells[rows, columns] = np.where(table["diverged_at"].is_null(), table[value], np.nan)
    cells = np.ma.masked_invalid(cells)
    wide = value == "error" and cells.count() and cells.max() > 30 * cells.min() > 3e-7
    mesh = axes.pcolormesh(
        _edges(xs), _edges(ys), cells, norm="log" if wide else "linear", rasterized=True
    )
    for which, points in ("x", xs), ("y", ys):
        if _is_geometric(points):
            make_logarithmic(axes, which)
    axes.set_facecolor("0.85")
    axes.figure.colorbar(mesh, ax=axes)
    axes.set_title(_name(value) + (" (grey: diverged)" if table["diverged_at"].count() else ""))
    finish(axes, *swept)


def _edges(points: Array) -> Array:
    there, back = (np.log, np.exp) if _is_geometric(points) else (np.array, np.array)
    padded = np.pad(there(points), 1, "reflect", reflect_type="odd")
    return back((padded[1:] + padded[:-1]) / 2)


def _is_geometric(points: Array) -> bool:
    """Whether rising `points` are more evenly spread on a logarithmic axis."""
    if len(points) < 3 or points[0] <= 0:
        return False
    gaps, ratios = np.diff(points), np.diff(np.log(points))
    return bool(ratios.max() / ratios.min() < gaps.max() / gaps.min())


def _short(setting: Any) -> str:
    return f"{setting:.3g}" if isinstance(setting, float) else str(setting)
