"""`driftkeep summarise`: minutes and bouts of each activity."""

from dataclasses import asdict
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

from typer import Option

from driftkeep._support.wording import counted
from driftkeep.cli import asking, outputs
from driftkeep.cli.console import note, print_json, print_table, progress
from driftkeep.cli.fleet import _surveyed, is_fleet
from driftkeep.cli.options import AsJson, Jobs, Scheduler
from driftkeep.cli.reading import Files, Keywords, reading_flags
from driftkeep.cli.telling import told
from driftkeep.errors import InputError

if TYPE_CHECKING:
    import polars as pl

    from driftkeep.analysis import Diary
    from driftkeep.fleet import Failure

_HEADINGS = {
    "utc_offset": "UTC offset",
    "recorded_minutes": "Recorded (min)",
    "wear_minutes": "Worn (min)",
    "valid_day": "Valid day",
}


@reading_flags(labels=False)
def summarise(
    files: Files,
    *,
    model: Annotated[Path, Option(metavar="M", help="A model, or a folder of personal ones.")],
    by: Annotated[str, Option(metavar="PERIOD", help="day, hour or recording.")] = "day",
    valid_hours: Annotated[
        float | None, Option(metavar="H", help="The wear that makes a day valid; 10 by default.")
    ] = None,
    out: Annotated[
        Path | None, Option(metavar="F.csv", help="Write CSV or .parquet here; - for stdout.")
    ] = None,
    report: Annotated[
        Path | None, Option(metavar="F.html", help="Write a page of each subject's days.")
    ] = None,
    as_json: AsJson = False,
    jobs: Jobs = None,
    scheduler: Scheduler = None,
    reading: Keywords,
) -> None:
    """Add up each subject's minutes and bouts of each activity, by local day.

    It never reads labels and never changes the model.

    \b
    Examples:
      driftkeep summarise week.csv --model me.dk --report week.html
      driftkeep summarise week.csv --model me.dk --by hour --timezone Europe/Berlin
      driftkeep summarise study/ --subject-from folder --model study.dk --out days.csv
    """
    from driftkeep._support.output import write_csv
    from driftkeep.analysis import VALID_HOURS, check_summary

    by, hours = by.strip().lower(), VALID_HOURS if valid_hours is None else valid_hours
    check_summary(by, hours)
    outputs.check_outputs([out, report], [*files, model])
    if as_json and str(out) == "-":
        raise InputError("--json and --out - would both write to standard output")
    diary, failures = _diary(files, model, reading, jobs=jobs, scheduler=scheduler)
    notes = [*diary.notes, *_zone_advice(diary, reading)] if by != "recording" else []
    for text in (*(told(event) for event, _ in diary.changes), *notes):
        note(text)
    for failure in failures:
        note(f"Left out: {failure}")
    table = diary.table(by, hours)
    if out:
        write_csv(table, out)
        if str(out) != "-":
            note(f"Wrote {out}")
    if report:
        from driftkeep.report import diary_page

        title = f"Daily activity in {outputs.title_for(files)}"
        outputs.write_page(report, diary_page(diary, title, hours, list(map(str, failures))))
    if as_json:
        print_json(
            {
                "by": by,
                "valid_hours": hours,
                "rows": table.to_dicts(),
                "events": [asdict(event) for event, _ in diary.changes],
                "notes": notes,
                "failures": [failure._asdict() for failure in failures],
            }
        )
    elif not out:
        _print(table)
    if failures:
        raise InputError(f"{counted(len(failures), 'failure')}, listed above")


def _diary(
    files: list[Path], model: Path, reading: Keywords, **sharing: Any
) -> tuple["Diary", list["Failure"]]:
    from driftkeep.analysis import Diary

    loaded = None if model.is_dir() else asking.taught_model(model)
    if loaded is None or is_fleet(files, personal=False, **sharing, reading=reading):
        from driftkeep.fleet import diary

        fleet = _surveyed(files, reading, **sharing)
        with progress("Summarising", sum(entry.duration for entry in fleet.entries)) as advance:
            return diary(fleet, model, advance), fleet.failures
    data = asking.read_for(loaded, files, reading)
    with progress("Summarising", sum(recording.duration for recording in data)) as advance:
        return Diary.of(loaded.recognise(data, progress=advance), data), []


def _zone_advice(diary: "Diary", reading: Keywords) -> list[str]:
    if not diary.fixed_zones or "timezone" in reading:
        return []
    return [
        f"Days begin at midnight in {', '.join(sorted(diary.fixed_zones))}. To follow the "
        "wearer's own clock and its changes, give --timezone, such as Europe/Berlin."
    ]


def _print(table: "pl.DataFrame") -> None:
    """Each period's own figures once, then the activities that took any of its time."""
    own = ["activity", "minutes", "bouts"]
    shared = [name for name in table.columns if name not in own]
    done = table.filter(table["bouts"] > 0)
    if "utc_offset" in shared:
        done = done.with_columns(done["utc_offset"].cast(str).str.strip_suffix(".0"))
    rows, previous = [], None
    for period, activity in zip(done[shared].iter_rows(), done[own].iter_rows(), strict=True):
        cells = [None] * len(period) if period == previous else period
        rows.append([*map(_cell, cells), *map(_cell, activity)])
        previous = period
    print_table([_HEADINGS.get(name, name.capitalize()) for name in shared + own], rows)


def _cell(value: object) -> object:
    if isinstance(value, bool):
        return "yes" if value else "no"
    return f"{value:,.1f}" if isinstance(value, float) else value
