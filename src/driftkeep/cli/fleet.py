"""`learn` and `predict` over many subjects."""

from collections.abc import Sequence
from contextlib import nullcontext
from dataclasses import asdict
from pathlib import Path
from typing import TYPE_CHECKING, Any

from driftkeep.cli import inputs
from driftkeep.cli.console import note, print_json, progress, say
from driftkeep.cli.reading import Keywords
from driftkeep.cli.telling import counted, renaming_advice, told, with_undo_commands
from driftkeep.errors import InputError

if TYPE_CHECKING:
    from driftkeep.events import Event
    from driftkeep.fleet import Failure, Fleet, Learned
    from driftkeep.pipeline.outcome import Outcome

_MOST_NOTES = 10


def is_fleet(
    files: Sequence[Path],
    *,
    personal: bool,
    jobs: int | None,
    scheduler: str | None,
    reading: Keywords,
) -> bool:
    """Whether to share the work out by subject: when asked to, or for a folder of several."""
    if personal or scheduler is not None or jobs is not None:
        return True
    if not any(path.is_dir() for path in files):
        return False
    from driftkeep.fleet.files import names_several_subjects

    return names_several_subjects(files, reading)


def learn_fleet(
    files: Sequence[Path],
    model_path: Path,
    settings: Keywords,
    reading: Keywords,
    *,
    personal: bool,
    start_from: Path | None,
    jobs: int | None,
    scheduler: str | None,
    as_json: bool,
) -> None:
    """Learn, save and print. If anything had to be left out, say what, and exit with status 2."""
    from driftkeep.fleet import learn_common, learn_personal

    fleet = _surveyed(files, reading, jobs, scheduler)
    with (
        nullcontext() if personal else inputs.holding(model_path),
        progress("Learning", sum(entry.duration for entry in fleet.entries)) as advance,
    ):
        learn = learn_personal if personal else learn_common
        learned = learn(fleet, model_path, start_from, advance, **settings)
    events = _with_undo(learned.events, fleet, files, model_path, personal, reading)
    facts = _facts(fleet, learned, model_path)
    for text in (*learned.notes, *(f"Left out: {failure}" for failure in fleet.failures)):
        note(text)
    if as_json:
        print_json({**facts, "events": [asdict(event) for event in events]})
    else:
        _print(facts, events, personal)
    if learned.recordings and not learned.windows:
        note("No window was both new and labelled, so no activity was learned.")
    if fleet.failures:
        raise InputError(
            f"{counted(len(fleet.failures), 'failure')}, listed above. After mending them, the "
            "same command does only what is left"
        )


def predict_fleet(
    files: Sequence[Path],
    model_path: Path,
    reading: Keywords,
    question: Keywords,
    *,
    jobs: int | None,
    scheduler: str | None,
) -> tuple["Outcome", list["Failure"]]:
    """The answers of a model, or of a folder of personal ones, and what had to be left out."""
    from driftkeep.fleet import recognise

    fleet = _surveyed(files, {**reading, "ignore_labels": True}, jobs, scheduler)
    with progress("Predicting", sum(entry.duration for entry in fleet.entries)) as advance:
        return recognise(fleet, model_path, advance, **question), fleet.failures


def _surveyed(
    files: Sequence[Path], reading: Keywords, jobs: int | None, scheduler: str | None
) -> "Fleet":
    from driftkeep.fleet import Fleet
    from driftkeep.io import WEARER

    with progress("Reading", None):
        fleet = Fleet(files, jobs, scheduler, **reading)
    for text in fleet.notes[:_MOST_NOTES]:
        note(text)
    if more := fleet.notes[_MOST_NOTES:]:
        note(f"... and {counted(len(more), 'more note')}, which `driftkeep inspect` shows.")
    if len({entry.group for entry in fleet.entries if entry.subject == WEARER}) > 1:
        note(
            "Files that name no subject are taken for one person's. If each file or subfolder is "
            "a person, give --subject-from file or --subject-from folder."
        )
    return fleet


def _with_undo(
    events: list["Event"],
    fleet: "Fleet",
    files: Sequence[Path],
    model_path: Path,
    personal: bool,
    reading: Keywords,
) -> list["Event"]:
    from driftkeep.fleet import personal_path

    def with_command(event: "Event") -> "Event":
        path = personal_path(model_path, event.subject) if personal else model_path
        entries: Any = fleet.entries
        return with_undo_commands([event], entries, files, path, reading)[0]

    return [with_command(event) if event.undo else event for event in events]


def _facts(fleet: "Fleet", learned: "Learned", model_path: Path) -> dict[str, Any]:
    return {
        "model": str(model_path),
        "subjects": len({entry.subject for entry in fleet.entries}),
        "recordings": learned.recordings,
        "skipped_recordings": learned.skipped,
        "learned": dict(sorted(learned.windows.items())),
        "failures": [failure._asdict() for failure in fleet.failures],
    }


def _print(facts: dict[str, Any], events: list["Event"], personal: bool) -> None:
    from driftkeep.fleet import personal_path

    # Each personal model meets its classes anew, which is no news.
    announced = set()
    for event in events:
        if event.kind != "new_class" or event.evidence["label"] not in announced:
            say(told(event))
            model = personal_path(facts["model"], event.subject) if personal else facts["model"]
            for line in renaming_advice(event, model):
                say(line)
        if event.kind == "new_class":
            announced.add(event.evidence["label"])
        if event.undo:
            say(f"  To take that recording out again: {event.undo}")
    if facts["skipped_recordings"]:
        say(f"Learned before, and skipped: {counted(facts['skipped_recordings'], 'recording')}.")
    say(
        f"Learned {counted(sum(facts['learned'].values()), 'window')} from "
        f"{counted(facts['recordings'], 'recording')} into {facts['model']} "
        f"({counted(facts['subjects'], 'subject')} in the files)."
    )
