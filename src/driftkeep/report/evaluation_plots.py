"""Matplotlib figures of an evaluation, each narrow enough for a phone."""

import math
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.lines import Line2D
from matplotlib.ticker import MaxNLocator, PercentFormatter

from driftkeep.contract import Array
from driftkeep.evaluation import Evaluation
from driftkeep.evaluation.measures import average_accuracy, forgetting, mean
from driftkeep.evaluation.wording import score_name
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


def learning_figure(result: Evaluation) -> Figure:
    """After each stage, the mean score on the stages so far."""
    title = f"Learning: {score_name(result)} on the stages so far"
    with _chart(result, title, "stages learned") as (figure, axes):
        _draw_curves(axes, result, average_accuracy)
        _fit_scores(axes, result)
    return figure


def forgetting_figure(result: Evaluation) -> Figure:
    """After each stage, the mean fall of earlier stages from their best."""
    with _chart(result, "Forgetting: fall from the best so far", "stages learned") as (
        figure,
        axes,
    ):
        _draw_curves(axes, result, lambda matrix: forgetting(result.score.sign * matrix))
        axes.axhline(0, color=MUTED, lw=0.6)
        if result.classes:
            axes.set_ylim(top=max(axes.get_ylim()[1], 0.1))
            axes.yaxis.set_major_formatter(lambda fall, _: f"{100 * fall:z.3g} pt")
    return figure


def rolling_figure(result: Evaluation) -> Figure:
    """The test-then-train score along the stream, beside repeating the last label."""
    repeating = Line2D([], [], color=MUTED, ls=":", lw=1.2, label="repeat the last label")
    title = f"Test, then train: rolling {score_name(result)}"
    with _chart(result, title, "examples seen", extra=[repeating]) as (figure, axes):
        for index, curve in enumerate(result.rolling().partition_by("method")):
            scores, style = curve[result.score.name], line_style(index)
            marked = (5 * index % 40, 40)
            axes.plot(curve["examples"], scores, markevery=marked, ms=4, lw=1.2, **style)
            if index == 0:
                axes.plot(curve["examples"], curve["repeat_last"], color=MUTED, ls=":", lw=1.2)
        axes.xaxis.set_major_locator(MaxNLocator(4, integer=True))
        axes.xaxis.set_major_formatter("{x:,.0f}")
        _fit_scores(axes, result)
    return figure


def comparison_figure(result: Evaluation) -> Figure:
    """Each method's final score with its interval, and its score when trained on all at once."""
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
    with _rows(result, f"Final {score_name(result)}", list(result.runs), keys) as (figure, axes):
        for row, (method, value) in enumerate(summary.select("method", score).iter_rows()):
            half = np.nan_to_num(result.margins(method)[score])
            axes.plot([value - half, value + half], [row, row], color=line_style(row)["color"])
            axes.plot(value, row, ms=7, clip_on=False, **line_style(row))
        axes.plot(references, range(len(references)), clip_on=False, **at_once)
    return figure


def subjects_figure(result: Evaluation) -> Figure:
    """The final score on each tested subject, worst first."""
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
            axes.plot(values, range(len(order)), ls="", ms=5, clip_on=False, **line_style(index))
    return figure


def matrix_figure(result: Evaluation, method: str | None = None) -> Figure:
    """The stage matrix."""
    matrix = result.matrix(method)
    names = [str(stage + 1) for stage in range(len(matrix))]
    return _image(matrix, names, ("tested on stage", "after stage"), bool(result.classes))


def confusion_figure(result: Evaluation, method: str | None = None) -> Figure:
    """For each true class, the share of its held-out examples given each answer."""
    shares = confusion_shares(result, method)[:, :-1]
    return _image(shares, result.classes, ("answer", "true class"), are_shares=True)


def confusion_shares(result: Evaluation, method: str | None) -> Array:
    counts = result.confusion(method)
    return np.where(counts > 0, counts / np.maximum(counts.sum(axis=1, keepdims=True), 1), np.nan)


def _keys(result: Evaluation) -> list[Line2D]:
    return [
        Line2D([], [], ms=5, label=plain(method, 40), **line_style(index))
        for index, method in enumerate(result.runs)
    ]


@contextmanager
def _framed(
    title: str, left: float, height: float, keys: Sequence[Line2D]
) -> Iterator[tuple[Figure, Axes]]:
    """Axes with a title above and a legend below. Laid out by hand, which halves the cost."""
    widest = max((text_width(str(key.get_label())) for key in keys), default=0) + 0.55
    columns = max(1, min(len(keys), int(_WIDTH / widest)))
    legend = _ROW * math.ceil(len(keys) / columns)
    with new_figure(_WIDTH, _TOP + height + _BOTTOM + legend, layout=None) as figure:
        figure.text(0.005, 1 - 0.18 / figure.get_figheight(), title, size=10, weight="bold")
        yield figure, place_axes(figure, left, _TOP, _RIGHT, height)
        if keys:
            labels = [str(key.get_label()) for key in keys]
            spacing = {"borderaxespad": 0, "columnspacing": 1.2, "handlelength": 1.6}
            figure.legend(keys, labels, loc="lower left", ncols=columns, **spacing)


@contextmanager
def _chart(
    result: Evaluation, title: str, across: str, extra: Sequence[Line2D] = ()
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
            axes.set_xlim(_floor(axes.get_xlim()[0]), 1)
            axes.xaxis.set_major_formatter(PercentFormatter(1, decimals=0))


def _draw_curves(axes: Axes, result: Evaluation, measure: Callable[[Array], float]) -> None:
    """`measure` of the matrix as it stood after each stage, with its range over seeds."""
    for index, runs in enumerate(result.runs.values()):
        stages = np.arange(1, len(runs[0].stages) + 1)
        curves = np.array([[measure(run.progress.matrix[:n, :n]) for n in stages] for run in runs])
        style = line_style(index)
        axes.plot(stages, mean(curves), ms=4, markevery=1 + len(stages) // _MOST_MARKERS, **style)
        if len(runs) > 1:
            least, most = curves.min(axis=0), curves.max(axis=0)
            axes.fill_between(stages, least, most, color=style["color"], alpha=0.15, lw=0)
    axes.set_xlim(0.7, stages[-1] + 0.3)
    axes.xaxis.set_major_locator(MaxNLocator(integer=True, min_n_ticks=1))


def _fit_scores(axes: Axes, result: Evaluation) -> None:
    if result.classes:
        low = _floor(axes.get_ylim()[0])
        axes.set_ylim(low, 1 + 0.04 * (1 - low))
        axes.yaxis.set_major_formatter(PercentFormatter(1, decimals=0))


def _floor(accuracy: float) -> float:
    """A round start for an axis, low enough that a point's difference looks small."""
    return float(np.clip(np.floor(accuracy * 5) / 5, 0, 0.8))


def _image(
    values: Array, names: Sequence[str], titles: tuple[str, str], are_shares: bool
) -> Figure:
    ticks = range(0, len(names), math.ceil(len(names) / _MOST_TICKS))
    labels = [plain(names[tick], 14) for tick in ticks]
    with new_figure(_WIDTH, _WIDTH) as figure:
        axes = figure.subplots()
        limits = (0, 1) if are_shares else (None, None)
        image = axes.imshow(values, SHARES, vmin=limits[0], vmax=limits[1], interpolation="nearest")
        axes.set_xticks(ticks, labels, rotation=90, size=8)
        axes.set_yticks(ticks, labels, size=8)
        axes.set(xlabel=titles[0], ylabel=titles[1])
        figure.colorbar(
            image, location="top", shrink=0.6, format=PercentFormatter(1) if are_shares else None
        )
    return figure
