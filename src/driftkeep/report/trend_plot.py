"""One activity's daily minutes over the weeks."""

from datetime import date, timedelta

import polars as pl
from matplotlib.figure import Figure

from driftkeep.report.style import new_figure, place_axes, plain

_MOST_TICKS = 5


def trend_figure(days: pl.DataFrame, activity: str, colour: str) -> Figure:
    """`days` has a row for each valid day, in order: day, week (its first day) and minutes."""
    first: date = days["week"][0]
    days = days.with_columns(number=(pl.col("day") - first).dt.total_days())
    weeks = days.group_by("week", maintain_order=True).agg(pl.mean("number", "minutes"))
    count = days["number"][-1] // 7 + 1
    ticks = range(0, 7 * count, 7 * -(-count // _MOST_TICKS))
    dates = [first + timedelta(tick) for tick in ticks]
    with new_figure(4.4, 1.7, layout=None) as figure:
        axes = place_axes(figure, 0.5, 0.3, 0.25, 1.05)
        axes.plot(days["number"], days["minutes"], "o", color=colour, alpha=0.45, ms=3.5, mew=0)
        axes.plot(weeks["number"], weeks["minutes"], "s-", color=colour, ms=4.5, lw=1.8)
        axes.set_xticks(ticks, [f"{day.day} {day:%b}" for day in dates])
        axes.set(xlim=(-1, 7 * count), ylim=(0, 1.12 * days["minutes"].to_numpy().max()))
        axes.set_title(plain(activity))
        axes.locator_params(axis="y", nbins=4)
        axes.grid(axis="y")
    return figure
