"""The page for `learn`, `predict` and `demo`: what the wearer did, and what changed."""

from collections import Counter
from collections.abc import Sequence

import polars as pl

from driftkeep._support.wording import listed, percent
from driftkeep.analysis import NOT_WORN, UNKNOWN
from driftkeep.events import Event
from driftkeep.report.flags import EVENT_NAMES, event_colour
from driftkeep.report.page import Note, Plot, Section, Table, render_page
from driftkeep.report.time_axis import duration
from driftkeep.report.timeline_plot import (
    draw_timeline,
    drawn_subjects,
    timed,
)

_MOST_NOTES = 30
_PHONE_WIDTH, _DESKTOP_WIDTH = 4.0, 9.6
_SECONDS = pl.col("ends") - pl.col("begins")
_MATCHES = (
    (pl.col("predicted") == pl.col("label")).fill_null(False).filter(pl.col("label").is_not_null())
)
_HAPPENINGS = {
    "new_class": ("a new activity was learned", "{} new activities were learned"),
    "virtual": ("the sensor changed once", "the sensor changed {} times"),
    "real": ("a known motion took a new meaning", "known motions took {} new meanings"),
    "recalled": ("an earlier meaning came back", "earlier meanings came back {} times"),
}


def timeline_page(
    predictions: pl.DataFrame,
    events: Sequence[Event] = (),
    title: str = "Activity timeline",
    note: str | None = None,
) -> str:
    """Make a page with a timeline of the answers, the changes, and the time in each activity.

    Parameters
    ----------
    predictions, events
        As in `timeline_figure`.
    title
        The page's heading.
    note
        Small print to put under the opening sentences.

    Returns
    -------
    str
        Self-contained HTML, to be saved as UTF-8.
    """
    if predictions.is_empty():
        return render_page(title, "The recordings hold no whole window of signal.", [], note)
    windows = timed(predictions)
    sections = [
        timeline_section(windows, events),
        *change_sections(windows, events),
        _activities(windows),
    ]
    if windows["subject"].n_unique() > 1:
        sections.append(_each(windows, "subject", folded=False))
    if windows["recording"].n_unique() > 1:
        sections.append(_each(windows, "subject", "recording", folded=True))
    return render_page(title, _finding(windows, events), sections, note)


def _finding(windows: pl.DataFrame, events: Sequence[Event]) -> str:
    total, people = windows.select(_SECONDS.sum()).item(), windows["subject"].n_unique()
    scope = f"In {duration(total)} of recordings" + (f" of {people} subjects" * (people > 1))
    known = _time_spent(windows).filter(~pl.col("predicted").is_in([UNKNOWN, NOT_WORN]))
    shares = [f"{name} ({seconds / total:.0%})" for name, seconds, *_ in known.head(3).iter_rows()]
    most = f"{known.height} activities, above all " * (known.height > 3)
    sentences = [f"{scope}, the model saw {most}{listed(shares) or 'no activity that it knew'}."]
    if (matches := windows.select(_MATCHES.mean()).item()) is not None:
        sentences.append(f"Its answers match the labels {matches:.1%} of the time.")
    counts: Counter[str] = Counter(event.kind for event in events)
    happened = [
        phrases[counts[kind] > 1].format(counts[kind])
        for kind, phrases in _HAPPENINGS.items()
        if counts[kind]
    ]
    sentences.append(f"{listed(happened).capitalize()}." if events else "No drift was noticed.")
    return " ".join(sentences)


def timeline_section(windows: pl.DataFrame, events: Sequence[Event]) -> Section:
    drawn, people = len(drawn_subjects(windows, events)), windows["subject"].n_unique()
    laid = windows.filter(~pl.col("is_clock"))
    caption = [
        "Solid bars are the model's answers, thinner where they share the time with others.",
        "Pale bands are the labels." * windows["label"].is_not_null().any(),
        "Numbers mark the changes below." * bool(events),
        "Recordings are laid end to end." * (laid["offset"] > 0).any(),
        f"{drawn} of {people} subjects are drawn, those with changes first." * (drawn < people),
    ]
    wide, narrow = (draw_timeline(windows, events, w) for w in (_DESKTOP_WIDTH, _PHONE_WIDTH))
    return Section("Timeline", blocks=[Plot(wide, " ".join(filter(None, caption)), narrow)])


def change_sections(windows: pl.DataFrame, events: Sequence[Event]) -> list[Section]:
    several = windows["subject"].n_unique() > 1
    notes = [_note(number, event, several) for number, event in enumerate(events, 1)]
    sections = [
        Section("What changed", blocks=notes[:_MOST_NOTES]),
        Section("Later changes", blocks=notes[_MOST_NOTES:], folded=True),
    ]
    return [section for section in sections if section.blocks]


def _note(number: int, event: Event, name_subject: bool) -> Note:
    detail = f"{duration(event.time)} into {event.recording or 'the recording'}"
    if event.noticed > event.time:
        detail += f", noticed {duration(event.noticed - event.time)} later"
    detail += f". To undo it: {event.undo}" if event.undo else "."
    heading = EVENT_NAMES[event.kind].capitalize() + (
        f", for {event.subject}" if name_subject else ""
    )
    return Note(str(number), event_colour(event), heading, event.sentence, detail)


def _time_spent(windows: pl.DataFrame) -> pl.DataFrame:
    is_new_bout = pl.col("predicted").ne_missing(pl.col("predicted").shift())
    return (
        windows.with_columns(bouts=is_new_bout.over("subject", "recording"))
        .group_by("predicted", maintain_order=True)
        .agg(_SECONDS.sum().alias("seconds"), pl.sum("bouts"), pl.mean("confidence"))
        .sort("seconds", descending=True, maintain_order=True)
    )


def _activities(windows: pl.DataFrame) -> Section:
    spent = _time_spent(windows)
    total = spent["seconds"].sum()
    rows = [
        [name, duration(seconds), percent(seconds / total), f"{bouts:,}", percent(confidence)]
        if name is not None
        else ["(no answer yet)", duration(seconds), percent(seconds / total), "", ""]
        for name, seconds, bouts, confidence in spent.iter_rows()
    ]
    header = ["Activity", "Time", "Share", "Bouts", "Confidence"]
    return Section("Time in each activity", blocks=[Table(header, rows)])


def _each(windows: pl.DataFrame, *keys: str, folded: bool) -> Section:
    if windows["subject"].n_unique() == 1:
        keys = keys[1:]
    columns = {
        "Mostly": pl.col("predicted").drop_nulls().mode().min().fill_null(""),
        "Time": _SECONDS.sum(),
        "Confidence": pl.mean("confidence"),
        "Matches labels": _MATCHES.mean(),
    }
    if windows["label"].is_null().all():
        del columns["Matches labels"]
    table = windows.group_by(keys).agg(**columns).sort(keys)
    texts = len(keys) + 1
    rows = [
        [*row[:texts], duration(row[texts]), *map(percent, row[texts + 1 :])]
        for row in table.iter_rows()
    ]
    header = [name.capitalize() for name in table.columns]
    return Section(f"Each {keys[-1]}", "", [Table(header, rows, text_columns=texts)], folded)
