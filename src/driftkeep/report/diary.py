"""The page for `summarise`: each subject's days, for a clinician to read or to print."""

from collections.abc import Sequence
from dataclasses import replace
from datetime import date, datetime

import polars as pl

from driftkeep._support.wording import counted, listed
from driftkeep.analysis import NOT_WORN, UNKNOWN, VALID_HOURS, Diary
from driftkeep.events import Event
from driftkeep.report.day_strips import Palette, day_name, day_strips
from driftkeep.report.flags import EVENT_NAMES, event_colour
from driftkeep.report.page import Note, Plot, Section, Table, render_page
from driftkeep.report.trend_plot import trend_figure

_MOST_SUBJECTS, _MOST_COLUMNS, _MOST_TRENDS, _MOST_NOTES = 100, 7, 6, 30
_MINUTES, _ACTIVITY = pl.col("minutes"), pl.col("activity")

Change = tuple[Event, datetime | None]


def diary_page(
    diary: Diary,
    title: str = "Daily activity",
    valid_hours: float = VALID_HOURS,
    left_out: Sequence[str] = (),
) -> str:
    """Make a page of what each subject did on each day. In print, each begins on a new sheet.

    Parameters
    ----------
    diary
        From `driftkeep.fleet.diary` or `Diary.of`.
    title
        The page's heading.
    valid_hours
        The hours of wear that make a day valid.
    left_out
        Files that were not used, to be named in the small print.

    Returns
    -------
    str
        Self-contained HTML, to be saved as UTF-8.
    """
    table, timeline = diary.table("day", valid_hours), diary.timeline()
    if table.is_empty():
        return render_page(title, "The recordings hold no usable signal.", [])
    palette = Palette(_ranked(table))
    subjects = table.partition_by("subject", as_dict=True)
    spans = timeline.partition_by("subject", as_dict=True)
    several = len(subjects) > 1
    sections = [_overview(table)] if several else []
    for key, days in list(subjects.items())[:_MOST_SUBJECTS]:
        changes = [change for change in diary.changes if (change[0].subject,) == key]
        own = _sections(days, spans.get(key), changes, palette)
        if several:
            own[0] = replace(own[0], heading=str(key[0]), text=_finding(days), new_sheet=True)
        sections += own
    small_print = [
        "Activities are a model's estimates from a worn sensor.",
        f"A day is valid with at least {valid_hours:g} hours of wear.",
        *(f"Times are in {zone}." for zone in diary.fixed_zones if len(diary.fixed_zones) == 1),
        *diary.notes,
        *(f"Left out: {failure}." for failure in left_out[:_MOST_NOTES]),
    ]
    finding = _cohort_finding(table) if several else _finding(table)
    return render_page(title, finding, sections, " ".join(small_print))


def _sections(
    days: pl.DataFrame, spans: pl.DataFrame | None, changes: list[Change], palette: Palette
) -> list[Section]:
    sections = [Section("Time in each activity", blocks=[_usual_table(days)])]
    if spans is not None:
        dated = days.drop_nulls("day")
        marks = [(moment, str(n), event_colour(e)) for n, (e, moment) in enumerate(changes, 1)]
        strips = day_strips(spans, _each_day(dated), marks[:_MOST_NOTES], palette)
        sections += [
            Section("Each day", blocks=[strips]),
            Section("Daily totals", "Minutes of each activity.", [_daily_table(dated)]),
            *_trend(dated, palette),
        ]
    return [*sections, _changes(changes)]


def _ranked(table: pl.DataFrame) -> list[str]:
    """The taught activities that took any time, the longest first."""
    spent = table.filter(~_ACTIVITY.is_in([UNKNOWN, NOT_WORN]), _MINUTES > 0)
    totals = spent.group_by("activity").agg(_MINUTES.sum())
    return totals.sort(-_MINUTES, "activity")["activity"].to_list()


def _each_day(table: pl.DataFrame) -> pl.DataFrame:
    return table.unique(["subject", "day"], keep="first", maintain_order=True)


def _usual(days: pl.DataFrame) -> pl.DataFrame:
    """Each activity's mean over the valid days or, if there are none, its sum over all the data."""
    figures = pl.col("minutes", "bouts")
    valid = days.filter("valid_day")
    rows, how = (valid, figures.mean()) if len(valid) else (days, figures.sum())
    return rows.group_by("activity").agg(how).filter(_MINUTES > 0).sort(-_MINUTES, "activity")


def _finding(days: pl.DataFrame) -> str:
    each, usual = _each_day(days), _usual(days)
    dated, valid = each.drop_nulls("day")["day"], each.filter("valid_day")
    minutes = dict(usual.select("activity", "minutes").iter_rows())
    most = listed([f"{name} ({_time(minutes[name])})" for name in _ranked(usual)[:3]])
    most = f"most time went to {most}" if most else "no known activity was seen"
    if len(valid):
        worn = _time(valid.select(pl.mean("wear_minutes")).item())
        spent = f"On an average valid day the sensor was worn for {worn}, and {most}."
    else:
        worn = _time(float(each["wear_minutes"].sum()))
        spent = f"In all, the sensor was worn for {worn}, and {most}."
    if dated.is_empty():
        return spent
    span = " to ".join(dict.fromkeys(_date(day) for day in (dated[0], dated[-1])))
    return f"{span}: {counted(len(dated), 'day')} recorded, {len(valid) or 'none'} valid. {spent}"


def _cohort_finding(table: pl.DataFrame) -> str:
    people, days = table["subject"].n_unique(), _each_day(table).drop_nulls("day")
    finding = f"{people:,} subjects recorded {counted(len(days), 'day')}"
    finding += f", {days['valid_day'].sum() or 'none'} of them valid."
    return finding + f" The first {_MOST_SUBJECTS} are shown in full." * (people > _MOST_SUBJECTS)


def _overview(table: pl.DataFrame) -> Section:
    people = (
        _each_day(table)
        .group_by("subject", maintain_order=True)
        .agg(
            pl.min("day").alias("first"),
            pl.count("day"),
            pl.sum("valid_day"),
            pl.col("wear_minutes").filter("valid_day").mean(),
        )
    )
    rows = [
        [subject, _date(first) if first else "no date", f"{days:,}", f"{valid:,}", _time(worn)]
        for subject, first, days, valid, worn in people.iter_rows()
    ]
    header = ["Subject", "First day", "Days", "Valid days", "Wear on a valid day"]
    return Section("Each subject", blocks=[Table(header, rows, text_columns=2)])


def _usual_table(days: pl.DataFrame) -> Table:
    usual, valid = _usual(days), _each_day(days)["valid_day"].sum()
    total = usual["minutes"].sum()
    rows = [
        [name, _time(minutes), f"{minutes / total:.0%}", _figure(bouts), _time(minutes / bouts)]
        for name, minutes, bouts in usual.iter_rows()
    ]
    caption = f"The mean of {counted(int(valid), 'valid day')}." if valid else "All recorded time."
    each = " a day" * bool(valid)
    header = ["Activity", f"Time{each}", "Share", f"Bouts{each}", "Mean bout"]
    return Table(header, rows, f"{caption} A bout is an unbroken spell of one activity.")


def _minutes_by(table: pl.DataFrame, period: str) -> tuple[list[str], dict[date, list[str]]]:
    """Headings, and each period's minutes under them. The rarest activities share a column."""
    ranked = _ranked(table)
    shown = ranked if len(ranked) <= _MOST_COLUMNS else ranked[: _MOST_COLUMNS - 1]
    columns = {name: [name] for name in shown}
    if rare := ranked[len(shown) :]:
        columns[f"{len(rare)} others"] = rare
    done = set(table.filter(_MINUTES > 0)["activity"])
    columns |= {name: [name] for name in (UNKNOWN, NOT_WORN) if name in done}
    sums = table.group_by(period).agg(
        _MINUTES.filter(_ACTIVITY.is_in(names)).sum().alias(str(number))
        for number, names in enumerate(columns.values())
    )
    return list(columns), {key: list(map(_figure, cells)) for key, *cells in sums.iter_rows()}


def _daily_table(days: pl.DataFrame) -> Table:
    names, minutes = _minutes_by(days, "day")
    each = _each_day(days).select("day", "valid_day", "recorded_minutes")
    rows = [
        [day_name(day), "yes" if valid else "no", *minutes[day], _figure(recorded)]
        for day, valid, recorded in each.iter_rows()
    ]
    return Table(["Day", "Valid", *names, "Recorded"], rows)


def _trend(days: pl.DataFrame, palette: Palette) -> list[Section]:
    """Weeks count from the subject's first day, so that one week of wear is never two."""
    day = pl.col("day")
    since = (day - day.min()).dt.total_days()
    valid = days.with_columns(week=day - pl.duration(days=since % 7)).filter("valid_day")
    if valid["week"].n_unique() < 2:
        return []
    weeks = valid.group_by("week", "activity", maintain_order=True).agg(_MINUTES.mean())
    names, minutes = _minutes_by(weeks, "week")
    counts = _each_day(valid).group_by("week", maintain_order=True).len()
    rows = [[_date(week), str(count), *minutes[week]] for week, count in counts.iter_rows()]
    plots = [
        Plot(trend_figure(valid.filter(activity=name), name, palette.colour(name)))
        for name in _ranked(valid)[:_MOST_TRENDS]
    ]
    text = "Minutes a day. Each dot is a valid day, and the line joins the means of the weeks."
    table = Table(["Week from", "Valid days", *names], rows, "Mean minutes on a valid day.")
    return [Section("Trend over weeks", text, [*plots, table])]


def _changes(changes: list[Change]) -> Section:
    notes = []
    for number, (event, moment) in enumerate(changes[:_MOST_NOTES], 1):
        when = f"on {_date(moment)}" if moment else f"in {event.recording}"
        heading = f"{EVENT_NAMES[event.kind].capitalize()} {when}"
        notes.append(Note(str(number), event_colour(event), heading, event.sentence))
    if not changes:
        return Section("Changes of the sensor", "No change in how the sensor sits was noticed.")
    text = "The model allowed for these changes, which say nothing about the wearer's health."
    text += f" The first {len(notes)} of {len(changes):,} are listed." * (len(changes) > len(notes))
    return Section("Changes of the sensor", text, notes)


def _date(day: date) -> str:
    return f"{day.day} {day:%B %Y}"


def _figure(number: float) -> str:
    return f"{number:,.0f}" if number >= 10 or number == int(number) else f"{number:.1f}"


def _time(minutes: float | None) -> str:
    """
    >>> _time(0.5), _time(59.7), _time(1500.2)
    ('30 s', '1 h 00 min', '25 h 00 min')
    """
    if minutes is None:
        return "–"
    hours, rest = divmod(round(minutes), 60)
    if hours:
        return f"{hours:,} h {rest:02} min"
    return f"{_figure(minutes)} min" if minutes >= 1 else f"{60 * minutes:.0f} s"
