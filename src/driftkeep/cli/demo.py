"""`driftkeep demo`: half a year of a simulated wearer, through the real pipeline."""

from dataclasses import asdict, replace
from itertools import count
from pathlib import Path
from typing import TYPE_CHECKING

from driftkeep.cli import outputs
from driftkeep.cli.console import print_json, say
from driftkeep.cli.options import AsJson, Report
from driftkeep.errors import InputError

if TYPE_CHECKING:
    from driftkeep.pipeline.outcome import Outcome

_FOLDER = "driftkeep-demo"
_SIMULATED = "The wearer is simulated, so these figures say nothing of accuracy on real people."
_TO_TRY = """\
  driftkeep learn {0}/march.csv --model {0}/me.dk
  driftkeep predict {0}/april.csv --model {0}/me.dk --bouts
  driftkeep learn {0}/may.csv --model {0}/me.dk
  driftkeep predict {0}/june.csv --model {0}/me.dk --bouts --report {0}/june.html
  driftkeep info {0}/me.dk"""


def demo(*, report: Report = None, as_json: AsJson = False) -> None:
    """See it work on a simulated wearer, with no download.

    A new activity, a turned watch, a changed meaning and its return. The recordings are left in
    ./driftkeep-demo, to try the other commands on.

    \b
    Examples:
      driftkeep demo
      driftkeep demo --report demo.html
    """
    from driftkeep.cli.story import MONTHS, live_through
    from driftkeep.recognizer import Recognizer

    tell = (lambda text: None) if as_json else say
    folder = _leave({f"{month.name}.csv": month.csv() for month in MONTHS})
    outputs.check_outputs([report], [folder])
    tell(f"Half a year with a watch, and a model that starts from nothing.\n{_SIMULATED}")
    model, outcomes, months = Recognizer(), [], []
    for month in MONTHS:
        tell(f"\n{month.name.capitalize()}: {month.story}")
        outcome, scores = live_through(model, month, folder / f"{month.name}.csv")
        for event in outcome.events:
            tell(f"  {event.kind}: {event}")
        tell(f"  {_scored(**scores)}")
        outcomes.append(outcome)
        months.append({"month": month.name, **scores, "events": list(map(asdict, outcome.events))})
    tell(f"\nThe recordings are in {folder}. Try:\n\n{_TO_TRY.format(folder)}")
    if as_json:
        print_json({"simulated": True, "folder": str(folder), "months": months})
    if report:
        _write_report(report, outcomes)


def _scored(accuracy: float, before: float | None = None) -> str:
    if before is None:
        return f"Predicted: {accuracy:.0%} of windows are right."
    return f"Learned: on another day, all activities go from {before:.0%} right to {accuracy:.0%}."


def _leave(files: dict[str, bytes]) -> Path:
    """Write the files into the first folder where they replace nothing else."""
    from driftkeep._support.output import writing

    folders = (Path(_FOLDER if n == 1 else f"{_FOLDER}-{n}") for n in count(1))
    try:
        folder = next(folder for folder in folders if _has_room(folder, files))
        folder.mkdir(exist_ok=True)
    except OSError as error:
        raise InputError(f"can't leave the demo's files here ({error.strerror})") from error
    for name, content in files.items():
        with writing(folder / name) as file:
            file.write(content)
    return folder


def _has_room(folder: Path, files: dict[str, bytes]) -> bool:
    held = ((folder / name, content) for name, content in files.items())
    return not folder.is_file() and all(
        not path.exists() or (path.is_file() and path.read_bytes() == content)
        for path, content in held
    )


def _write_report(path: Path, outcomes: list["Outcome"]) -> None:
    import polars as pl

    timeline = pl.concat([outcome.with_clock() for outcome in outcomes], how="diagonal")
    events = [replace(event, undo=None) for outcome in outcomes for event in outcome.events]
    events = [event for event in events if event.recording]
    outputs.write_timeline(path, timeline, events, "Half a year of a simulated wearer", _SIMULATED)
