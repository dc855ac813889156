"""Activities over time, a lane for each, with events marked."""

from collections.abc import Sequence

import numpy as np
import polars as pl
from matplotlib.axes import Axes
from matplotlib.collections import LineCollection, PolyCollection
from matplotlib.figure import Figure

from driftkeep.analysis import NOT_WORN, UNKNOWN
from driftkeep.contract import Array
from driftkeep.events import Event
from driftkeep.report.flags import Flags, Mark
from driftkeep.report.style import (
    COLOURS,
    FAINT,
    INK,
    MUTED,
    new_figure,
    place_axes,
    plain,
    text_width,
)
from driftkeep.report.time_axis import TimeAxis

_FEWEST_PANELS, _MOST_PANELS = 4, 12
_MOST_LANES = 24
_FINE_BINS, _COARSE_BINS, _MANY_WINDOWS = 150, 60, 5_000
"""Bins to the inch: fine ones give few bouts sharp edges, coarse ones keep many legible."""
_RIGHT, _TITLE, _TICKS = 0.3, 0.3, 0.5
_GREYS = {UNKNOWN: "#98a2b0", NOT_WORN: "#c5ccd6"}


def timeline_figure(
    predictions: pl.DataFrame, events: Sequence[Event] = (), width: float = 9.6
) -> Figure:
    """Plot the answers against time as solid bars, and any labels as pale bands.

    Parameters
    ----------
    predictions
        A frame with the columns of `Recognizer.predict`. It may also have `label`, and `clock` as
        from `Outcome.with_clock`.
    events
        The changes to mark. They are numbered in order.
    width
        In inches.

    Returns
    -------
    matplotlib.figure.Figure
        A panel for each of up to 12 subjects.
    """
    return draw_timeline(timed(predictions), events, width)


def timed(predictions: pl.DataFrame) -> pl.DataFrame:
    """The windows in order of each subject's time, each given the span that it alone speaks for.

    `offset` turns seconds into a recording into the subject's seconds: by the clock where all
    their windows have one, else with their recordings laid end to end.
    """
    absent = {"label": pl.String(), "clock": pl.Datetime("us")}
    frame = predictions.with_columns(
        pl.lit(None, kind).alias(name)
        for name, kind in absent.items()
        if predictions.schema.get(name, pl.Null) == pl.Null
    ).with_columns(
        pl.col("subject", "recording").cast(pl.String).fill_null(""),
        pl.col("predicted", "label").cast(pl.String),
        pl.col("start", "end", "confidence").cast(pl.Float64),
        zero=pl.col("clock").dt.replace_time_zone(None).dt.epoch("ms") / 1e3 - pl.col("start"),
    )
    end, start = pl.col("end"), pl.col("start")
    is_clock = pl.col("zero").is_not_null().all().over("subject")
    recordings = (
        frame.group_by("subject", "recording", maintain_order=True)
        .agg(end.max(), pl.col("zero").first())
        .with_columns(is_clock=is_clock, laid=end.cum_sum().over("subject") - end)
        .with_columns(offset=pl.when("is_clock").then("zero").otherwise("laid"))
        .select("subject", "recording", "is_clock", "offset")
    )
    after_last = ((start + end.shift(1)) / 2).over("subject", "recording")
    before_next = ((end + start.shift(-1)) / 2).over("subject", "recording")
    return (
        frame.join(recordings, ["subject", "recording"], maintain_order="left")
        .sort(pl.col("offset") + start, maintain_order=True)
        .with_columns(
            begins=pl.col("offset") + pl.max_horizontal(start, after_last),
            ends=pl.col("offset") + pl.min_horizontal(end, before_next),
        )
    )


def drawn_subjects(windows: pl.DataFrame, events: Sequence[Event]) -> list[str]:
    """The first few subjects, those with events before the others."""
    subjects = sorted(windows["subject"].unique())
    eventful = {event.subject for event in events}
    changed = {event.subject for event in events if event.kind != "new_class"}
    ranked = sorted(subjects, key=lambda name: (name not in changed, name not in eventful))
    return sorted(ranked[: min(max(len(eventful), _FEWEST_PANELS), _MOST_PANELS)])


def draw_timeline(windows: pl.DataFrame, events: Sequence[Event], width: float) -> Figure:
    subjects = drawn_subjects(windows, events)
    titled = windows["subject"].n_unique() > 1
    windows, lanes = _with_lanes(windows.filter(pl.col("subject").is_in(subjects)))
    names = [plain(name, 28 if width > 5 else 16) for name in [*lanes, "confidence"]]
    left = max(map(text_width, names)) + 0.15
    inches = width - left - _RIGHT
    lanes_height = len(names) * (0.34 if len(names) <= 9 else 0.21)
    panels = [_Panel(windows, subject, events, inches) for subject in subjects]
    heads = [titled * _TITLE + 0.05 + panel.flags.height for panel in panels]
    height = max(sum(heads) + len(panels) * (lanes_height + _TICKS), 0.1)
    with new_figure(width, height, layout=None) as figure:
        top = 0.0
        for subject, panel, head in zip(subjects, panels, heads, strict=True):
            if titled:
                figure.text(0.005, 1 - (top + 0.2) / height, plain(subject), weight="bold", size=10)
            axes = place_axes(figure, left, top + head, _RIGHT, lanes_height)
            panel.draw(axes, names, [_lane_colour(lanes, lane) for lane in lanes])
            top += head + lanes_height + _TICKS
    return figure


def _with_lanes(windows: pl.DataFrame) -> tuple[pl.DataFrame, list[str]]:
    """Lanes in order of appearance, the rarest activities sharing one, and the grey ones last."""
    said = pl.concat([windows["label"], windows["predicted"]]).drop_nulls().alias("name")
    common = said.value_counts(sort=True)["name"]
    kept = set(common.head(_MOST_LANES))
    lanes = [name for name in said.unique(maintain_order=True) if name in kept - set(_GREYS)]
    lane_of = {name: lane for lane, name in enumerate(lanes)}
    if rare := set(common) - kept - set(_GREYS):
        lane_of |= dict.fromkeys(rare, len(lanes))
        lanes.append(f"{len(rare)} others")
    for name in _GREYS:
        if name in common:
            lane_of[name] = len(lanes)
            lanes.append(name)
    coded = pl.col("label", "predicted").replace_strict(lane_of, default=-1, return_dtype=pl.Int32)
    return windows.with_columns(coded), lanes


def _lane_colour(lanes: list[str], lane: str) -> str:
    bright = COLOURS[:-1]
    return _GREYS.get(lane) or bright[lanes.index(lane) % len(bright)]


class _Panel:
    """One subject's windows, summed into bins about a pixel wide."""

    def __init__(
        self, windows: pl.DataFrame, subject: str, events: Sequence[Event], inches: float
    ) -> None:
        self.windows = own = windows.filter(pl.col("subject") == subject)
        self.inches = inches
        begins, ends = own["begins"].to_numpy(), own["ends"].to_numpy()
        self.axis = TimeAxis(begins, ends, own["is_clock"][0])
        bins = inches * (_FINE_BINS if len(own) < _MANY_WINDOWS else _COARSE_BINS)
        self.edges = np.linspace(0, 1, round(bins))
        spans = self.axis.place(np.column_stack([begins, ends]))
        self.bounds = np.maximum.accumulate(spans.ravel())
        offsets = dict(own.select("recording", "offset").unique().iter_rows())
        marks = []
        for number, event in enumerate(events, 1):
            if event.subject == subject:
                seconds = offsets.get(event.recording, own["offset"][0]) + event.time
                marks.append(Mark(number, event, inches * float(self.axis.place(seconds))))
        self.flags = Flags(marks, inches)

    def draw(self, axes: Axes, names: list[str], colours: list[str]) -> None:
        floor = len(colours) + 0.5
        rules = [[(0, lane), (1, lane)] for lane in range(len(colours))]
        axes.add_collection(LineCollection(rules, colors=FAINT, linewidths=0.6, zorder=0))
        for column, reach, alpha in (("label", 0.45, 0.2), ("predicted", 0.27, 1.0)):
            codes = self.windows[column].to_numpy()
            shapes = [self._bars(codes == lane, lane, reach) for lane in range(len(colours))]
            axes.add_collection(PolyCollection(shapes, facecolors=colours, alpha=alpha, lw=0))
        confidence = self.windows["confidence"].fill_nan(None).fill_null(0).to_numpy().clip(0, 1)
        covered = np.maximum(self._binned(np.ones(len(confidence))), 1e-9)
        area = self._outline(floor - 0.85 * self._binned(confidence) / covered)
        axes.fill(*np.vstack([(0, floor), area, (1, floor)]).T, color="#ccd3dc", lw=0)
        for first, last in self.axis.gaps:
            axes.axvspan(first, last, color="white", lw=0, zorder=3)
        self.flags.draw(axes)
        axes.set(xlim=(0, 1), ylim=(floor, -0.55))
        axes.set_xticks(*self.axis.ticks(self.inches))
        axes.set_yticks(range(len(names)), names, color=INK)
        axes.get_yticklabels()[-1].set(color=MUTED, size=8)
        axes.tick_params(axis="y", length=0, pad=6)
        axes.spines["left"].set_visible(False)

    def _binned(self, values: Array) -> Array:
        """The mean over each bin of `values`, one for each window, with 0 between windows."""
        areas = np.diff(self.bounds)[::2] * values
        running = np.column_stack([areas.cumsum() - areas, areas.cumsum()]).ravel()
        return np.diff(np.interp(self.edges, self.bounds, running)) / self.edges[1]

    def _bars(self, chosen: Array, lane: int, reach: float) -> Array:
        """A band along `lane`, as thick as the share of each bin that `chosen` windows fill."""
        share = self._binned(chosen)
        half = reach * np.where(share > 1e-6, np.maximum(share, 0.15), 0)
        return np.vstack([self._outline(lane - half), self._outline(lane + half)[::-1]])

    def _outline(self, heights: Array) -> Array:
        heights = heights.round(2)
        firsts = np.flatnonzero(np.diff(heights, prepend=np.inf))
        across = self.edges[np.r_[firsts, -1]].repeat(2)[1:-1]
        return np.column_stack([across, heights[firsts].repeat(2)])
