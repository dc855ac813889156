"""Matplotlib figures of an evaluation, each narrow enough for a phone."""

import math
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from typing import Any

import numpy as np
from matplotlib import colormaps
from matplotlib.artist import Artist
from matplotlib.axes import Axes
from matplotlib.colors import ListedColormap
from matplotlib.figure import Figure
from matplotlib.lines import Line2D
from matplotlib.patches import Patch
from matplotlib.ticker import FuncFormatter, MaxNLocator

from driftkeep.contract import Array
from driftkeep.evaluation import Evaluation
from driftkeep.evaluation.measures import average_accuracy, forgetting, mean
from driftkeep.evaluation.wording import score_name, spread_over
from driftkeep.report.style import (
    INK,
    MUTED,
    SHARES,
    line_style,
    new_figure,
    place_axes,
    plain,
    text_width,
)

_WIDTH = 4.2
_TOP, _BOTTOM, _RIGHT, _ROW = 0.35, 0.5, 0.25, 0.22
_MOST_MARKERS = 25
_MOST_SUBJECTS = 40
_MOST_TICKS = 12
_DASHES = ("-", (0, (5, 2)), (0, (2, 2)), (0, (5, 2, 1, 2)))
# Without its palest part, so that the least value can be told from a blank cell.
_SHADES = ListedColormap(colormaps[SHARES](np.linspace(0.15, 1, 200)))


def learning_figure(result: Evaluation) -> Figure:
    """Plot the mean score on the stages so far, after each stage.

    Parameters
    ----------
    result
        What `evaluate` returned.

    Returns
    -------
    matplotlib.figure.Figure
        A line for each method, in a band of its 95% interval if there were several runs.
    """
    tested = "new subjects" if result.split["tests_strangers"] else "the stages so far"
    title = f"Learning: {score_name(result)} on {tested}"
    with _chart(result, title, "stages learned", _band_key(result)) as (figure, axes):
        _draw_curves(axes, result, average_accuracy)
        _fit_scores(axes, result)
    return figure


def forgetting_figure(result: Evaluation) -> Figure:
    """Plot the mean fall of earlier stages from their best, after each stage.

    Parameters
    ----------
    result
        What `evaluate` returned.

    Returns
    -------
    matplotlib.figure.Figure
        A line for each method, in a band of its 95% interval if there were several runs.
    """
    title = "Forgetting: fall from the best so far"
    with _chart(result, title, "stages learned", _band_key(result)) as (figure, axes):
        _draw_curves(axes, result, lambda matrix: forgetting(result.score.sign * matrix))
        axes.axhline(0, color=MUTED, lw=0.6)
        if result.classes:
            axes.yaxis.set_major_formatter(lambda fall, _: f"{100 * fall:z.3g} pt")
    return figure


def rolling_figure(result: Evaluation) -> Figure:
    """Plot the test-then-train score along the stream.

    Parameters
    ----------
    result
        What `evaluate` returned, with `prequential` on.

    Returns
    -------
    matplotlib.figure.Figure
        A line for each method, and one for repeating the last label.
    """
    repeating = Line2D([], [], color=MUTED, ls=":", lw=1.2, label="repeat the last label")
    title = f"Test, then train: rolling {score_name(result)}"
    with _chart(result, title, "examples seen", extra=[repeating]) as (figure, axes):
        for index, curve in enumerate(result.rolling().partition_by("method")):
            scores, style = curve[result.score.name], _style(index)
            marked = (5 * index % 40, 40)
            axes.plot(curve["examples"], scores, markevery=marked, ms=4, **style)
            if index == 0:
                axes.plot(curve["examples"], curve["repeat_last"], color=MUTED, ls=":", lw=1.2)
        axes.xaxis.set_major_locator(MaxNLocator(4, integer=True))
        axes.xaxis.set_major_formatter("{x:,.0f}")
        _fit_scores(axes, result)
    return figure


def comparison_figure(result: Evaluation) -> Figure:
    """Plot each method's final score, beside its score when trained on all stages at once.

    Parameters
    ----------
    result
        What `evaluate` returned.

    Returns
    -------
    matplotlib.figure.Figure
        A row for each method, with its 95% interval if there were several runs.
    """
    score, summary = result.score.name, result.summary()
    at_once: dict[str, Any] = {
        "color": INK,
        "marker": "|",
        "ms": 13,
        "ls": "",
        "label": "trained on all at once",
    }
    references = summary[f"reference_{score}"].cast(float).to_numpy()
    keys = [Line2D([], [], **at_once)] * bool(np.isfinite(references).any())
    if over := spread_over(result):
        keys.append(Line2D([], [], color=MUTED, label=f"95% interval over {over}"))
    with _rows(result, f"Final {score_name(result)}", list(result.runs), keys) as (figure, axes):
        for row, (method, value) in enumerate(summary.select("method", score).iter_rows()):
            half = np.nan_to_num(result.margins(method)[score])
            axes.plot([value - half, value + half], [row, row], color=line_style(row)["color"])
            axes.plot(value, row, ms=7, clip_on=False, **line_style(row))
        axes.plot(references, range(len(references)), clip_on=False, **at_once)
    return figure


def subjects_figure(result: Evaluation) -> Figure:
    """Plot the final score on each tested subject.

    Parameters
    ----------
    result
        What `evaluate` returned.

    Returns
    -------
    matplotlib.figure.Figure
        A row for each of up to 40 subjects, the worst first, with a mark for each method.
    """
    score = result.score.name
    table = result.by_subject().partition_by("method")
    scores = np.array([method[score] for method in table])
    order = np.argsort(result.score.sign * scores.mean(axis=0), kind="stable")[:_MOST_SUBJECTS]
    title = f"Final {score_name(result)} by subject"
    if len(order) < scores.shape[1]:
        title += f", worst {len(order)}"
    with _rows(result, title, list(table[0]["subject"].gather(order)), _keys(result)) as (
        figure,
        axes,
    ):
        for index, values in enumerate(scores[:, order]):
            rows = np.arange(len(order)) + _aside(index, len(scores), 0.6)
            axes.plot(values, rows, ls="", ms=4, clip_on=False, **line_style(index))
    return figure


def matrix_figure(result: Evaluation, method: str | None = None) -> Figure:
    """Plot the score on every stage after every stage.

    Parameters
    ----------
    result
        What `evaluate` returned.
    method
        The method's name. It may be left out if only one was run.

    Returns
    -------
    matplotlib.figure.Figure
        A heat map of `Evaluation.matrix`, blank where a stage is not learned yet.
    """
    matrix = learned_cells(result, method)
    title = f"{_named(result, method)}: {score_name(result)} by stage"
    names = [str(stage + 1) for stage in range(len(matrix))]
    return _image(matrix, names, (title, "tested on stage", "after stage"), bool(result.classes))


def confusion_figure(result: Evaluation, method: str | None = None) -> Figure:
    """Plot which classes are taken for which.

    Parameters
    ----------
    result, method
        As in `matrix_figure`. Not for regression.

    Returns
    -------
    matplotlib.figure.Figure
        A heat map: for each true class, the share of its held-out examples given each answer.
    """
    shares = confusion_shares(result, method)[:, :-1]
    titles = (f"{_named(result, method)}: confusion", "answer", "true class")
    return _image(shares, result.classes, titles, are_shares=True)


def learned_cells(result: Evaluation, method: str | None) -> Array:
    matrix = result.matrix(method)
    return np.where(np.tri(len(matrix), dtype=bool), matrix, np.nan)


def confusion_shares(result: Evaluation, method: str | None) -> Array:
    counts = result.confusion(method)
    return np.where(counts > 0, counts / np.maximum(counts.sum(axis=1, keepdims=True), 1), np.nan)


def _named(result: Evaluation, method: str | None) -> str:
    return plain(method or next(iter(result.runs)))


def _style(index: int) -> dict[str, Any]:
    """Each line is dashed otherwise than those beneath it, which so show through."""
    return line_style(index) | {"ls": _DASHES[index % len(_DASHES)], "lw": 1.3}


def _aside(index: int, count: int, room: float) -> float:
    """A shift that keeps the marks of equal values from covering each other."""
    return (index - (count - 1) / 2) * min(room / count, room / 4)


def _band_key(result: Evaluation) -> list[Artist]:
    over = spread_over(result)
    return [Patch(color=MUTED, alpha=0.2, lw=0, label=f"95% interval over {over}")] * bool(over)


def _keys(result: Evaluation) -> list[Line2D]:
    return [
        Line2D([], [], ms=5, label=plain(method, 40), **_style(index))
        for index, method in enumerate(result.runs)
    ]


@contextmanager
def _framed(
    title: str, left: float, height: float, keys: Sequence[Artist]
) -> Iterator[tuple[Figure, Axes]]:
    """Axes with a title above and a legend below. Laid out by hand, which halves the cost."""
    widest = max((text_width(str(key.get_label())) for key in keys), default=0) + 0.62
    columns = max(1, min(len(keys), int(_WIDTH / widest)))
    legend = _ROW * math.ceil(len(keys) / columns)
    with new_figure(_WIDTH, _TOP + height + _BOTTOM + legend, layout=None) as figure:
        figure.text(0.005, 1 - 0.18 / figure.get_figheight(), title, size=10, weight="bold")
        yield figure, place_axes(figure, left, _TOP, _RIGHT, height)
        if keys:
            labels = [str(key.get_label()) for key in keys]
            spacing = {"borderaxespad": 0, "columnspacing": 1.2, "handlelength": 2.2}
            figure.legend(keys, labels, loc="lower left", ncols=columns, **spacing)


@contextmanager
def _chart(
    result: Evaluation, title: str, across: str, extra: Sequence[Artist] = ()
) -> Iterator[tuple[Figure, Axes]]:
    with _framed(title, 0.6, 1.9, [*_keys(result), *extra]) as (figure, axes):
        axes.set_xlabel(across)
        axes.grid(axis="y")
        axes.yaxis.set_major_locator(MaxNLocator(5, steps=[1, 2, 5, 10]))
        yield figure, axes


@contextmanager
def _rows(
    result: Evaluation, title: str, names: Sequence[str], keys: Sequence[Line2D]
) -> Iterator[tuple[Figure, Axes]]:
    """Axes with a named row for each of `names`, and scores across."""
    labels = [plain(name, 20) for name in names]
    left = max(map(text_width, labels)) + 0.2
    with _framed(title, left, max(_ROW * len(names), 0.5), keys) as (figure, axes):
        yield figure, axes
        axes.set_yticks(range(len(names)), labels, color=INK)
        axes.set_ylim(len(names) - 0.5, -0.5)
        axes.tick_params(axis="y", length=0, pad=7)
        axes.spines["left"].set_visible(False)
        axes.grid(axis="y")
        axes.xaxis.set_major_locator(MaxNLocator(4, steps=[1, 2, 5, 10]))
        if result.classes:
            axes.set_xlim(*_within_shares(*axes.get_xlim()))
            axes.xaxis.set_major_formatter(_percent)


def _draw_curves(axes: Axes, result: Evaluation, measure: Callable[[Array], float]) -> None:
    """`measure` of the matrix as it stood after each stage, with its interval over the runs."""
    for index, runs in enumerate(result.runs.values()):
        stages = np.arange(1, len(runs[0].stages) + 1)
        curves = np.array([[measure(run.progress.matrix[:n, :n]) for n in stages] for run in runs])
        style, middle = _style(index), mean(curves)
        across = stages + _aside(index, len(result.runs), 0.4)
        axes.plot(across, middle, ms=4, markevery=1 + len(stages) // _MOST_MARKERS, **style)
        if len(runs) > 1:
            half = np.array([result.margin(values) for values in curves.T])
            band = (middle - half, middle + half)
            axes.fill_between(across, *band, color=style["color"], alpha=0.15, lw=0)
    axes.set_xlim(0.7, stages[-1] + 0.3)
    axes.xaxis.set_major_locator(MaxNLocator(integer=True, min_n_ticks=1))


def _fit_scores(axes: Axes, result: Evaluation) -> None:
    if result.classes:
        axes.set_ylim(*_within_shares(*axes.get_ylim()))
        axes.yaxis.set_major_formatter(_percent)


def _within_shares(low: float, high: float) -> tuple[float, float]:
    """An axis fitted to its data, cut where an interval reaches past 0 or 100%."""
    edge = 0.04 * (min(high, 1) - max(low, 0))
    return max(low, -edge), min(high, 1 + edge)


def _percent(share: float, _: object) -> str:
    return f"{100 * share:z.4g}%"


def _image(
    values: Array, names: Sequence[str], titles: tuple[str, str, str], are_shares: bool
) -> Figure:
    ticks = range(0, len(names), math.ceil(len(names) / _MOST_TICKS))
    labels = [plain(names[tick], 14) for tick in ticks]
    with new_figure(_WIDTH, _WIDTH) as figure:
        axes = figure.subplots()
        image = axes.imshow(values, _SHADES, interpolation="nearest")
        axes.set_xticks(ticks, labels, rotation=90, size=8)
        axes.set_yticks(ticks, labels, size=8)
        axes.set(xlabel=titles[1], ylabel=titles[2])
        figure.suptitle(titles[0], size=10, weight="bold")
        figure.colorbar(
            image,
            location="top",
            shrink=0.6,
            format=FuncFormatter(_percent) if are_shares else None,
        )
    return figure
