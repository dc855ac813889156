"""A strip for each day, coloured by what the wearer did at each time."""

import math
from collections.abc import Sequence
from datetime import date, datetime, timedelta

import numpy as np
import polars as pl

from driftkeep.analysis import NOT_WORN, UNKNOWN
from driftkeep.contract import Array
from driftkeep.report.page import Strip, Strips
from driftkeep.report.style import COLOURS

_HUES = (*COLOURS[:-1], "#332288", "#f0e442", "#882255")
_RARE, _GREYS = "#4b4237", {UNKNOWN: "#8b95a3", NOT_WORN: "#dfe3e9"}
_BINS, _HOUR = 288, 3600
_LONGEST_BREAK = 3
"""Up to this many days in a row with no recording are drawn, as empty strips."""


class Palette:
    """A colour for each of the first few activities. The rest share one."""

    def __init__(self, activities: Sequence[str]) -> None:
        self._own = {**dict(zip(activities, _HUES, strict=False)), **_GREYS}

    def colour(self, activity: str) -> str:
        return self._own.get(activity, _RARE)

    def legend(self, activities: set[str]) -> list[tuple[str, str]]:
        """The name and colour of each that is used."""
        entries = [(name, colour) for name, colour in self._own.items() if name in activities]
        rare = len(activities) - len(entries)
        return entries + [(f"{rare} more", _RARE)] * bool(rare)


def day_name(day: date) -> str:
    return f"{day:%a} {day.day} {day:%b}"


def day_strips(
    spans: pl.DataFrame,
    days: pl.DataFrame,
    marks: Sequence[tuple[datetime | None, str, str]],
    palette: Palette,
) -> Strips:
    """One subject's `Diary.timeline`, over the hours of the day in which anything was recorded.

    `days` has day, wear_minutes and valid_day. A mark is a time, a text and a colour.
    """
    clock = pl.col("clock")
    spans = spans.with_columns(
        day=clock.dt.date(),
        begin=(clock - clock.dt.truncate("1d")).dt.total_microseconds() / 1e6,
        colour=pl.col("activity").replace_strict(
            {name: palette.colour(name) for name in spans["activity"].unique()}
        ),
    )
    earliest, latest = spans.select(pl.min("begin"), pl.max("begin").alias("latest")).row(0)
    first, last = int(earliest // _HOUR) * _HOUR, (int(latest // _HOUR) + 1) * _HOUR
    edges, legend = np.linspace(first, last, _BINS + 1), palette.legend(set(spans["activity"]))
    by_day, rows, previous = spans.partition_by("day", as_dict=True), [], None
    for day, worn, valid in days.select("day", "wear_minutes", "valid_day").iter_rows():
        if previous and (apart := (day - previous).days) <= _LONGEST_BREAK + 1:
            missed = (previous + timedelta(later) for later in range(1, apart))
            rows += [Strip(day_name(other), "no recording", is_faint=True) for other in missed]
        flags = [
            ((_seconds(moment) - first) / (last - first), text, colour)
            for moment, text, colour in marks
            if moment and moment.date() == day
        ]
        shapes = _shapes(by_day[day,], edges, [colour for _, colour in legend])
        wear = f"{math.floor(worn / 6) / 10:.1f} h worn" + ("" if valid else "*")
        rows.append(Strip(day_name(day), wear, shapes, flags, is_faint=not valid))
        previous = day
    caption = "Where activities share a few minutes, they share the height. White is not recorded."
    caption += " * Not a valid day." * (not days["valid_day"].all())
    return Strips(rows, _ticks(first, last), legend, caption)


def _seconds(moment: datetime) -> int:
    return moment.hour * _HOUR + moment.minute * 60 + moment.second


def _ticks(first: int, last: int) -> list[tuple[float, str]]:
    step = next(60 * m for m in (15, 30, 60, 120, 180, 240) if last - first <= 6 * 60 * m)
    times = range(math.ceil(first / step) * step, last + 1, step)
    return [((t - first) / (last - first), f"{t // _HOUR:02}:{t // 60 % 60:02}") for t in times]


def _shapes(spans: pl.DataFrame, edges: Array, colours: list[str]) -> list[tuple[str, str]]:
    """Stacked areas, the tallest first, so that each covers the lower part of the one before."""
    seconds = np.array([_binned(spans.filter(colour=colour), edges) for colour in colours])
    # The hour that comes twice when clocks go back has twice the time in each bin.
    tops = seconds.cumsum(axis=0) / np.maximum(seconds.sum(axis=0), edges[1] - edges[0])
    areas = zip(colours, tops, seconds, strict=True)
    return [(colour, _outline(top)) for colour, top, own in areas if own.any()][::-1]


def _binned(spans: pl.DataFrame, edges: Array) -> Array:
    """The seconds of `spans` in each bin."""
    begin = spans["begin"].to_numpy()
    times = np.concatenate([edges[:1], begin, begin + spans["seconds"].to_numpy()])
    order = times.argsort(kind="stable")
    depth = np.repeat([0, 1, -1], [1, len(begin), len(begin)])[order].cumsum()
    running = np.append(0, (depth[:-1] * np.diff(times[order])).cumsum())
    return np.diff(np.interp(edges, times[order], running))


def _outline(shares: Array) -> str:
    """An SVG path in a box of 100 by 100, around bars of these heights."""
    levels = np.round(100 * (1 - shares)).astype(int)
    lasts = np.flatnonzero(np.diff(levels, append=-1))
    steps = (f"V{levels[n]}H{100 * (n + 1) / len(levels):.4g}" for n in lasts)
    return f"M0 100{''.join(steps)}V100z"
