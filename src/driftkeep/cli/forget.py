"""`driftkeep forget`: take recordings, or a person, out of a model."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

from typer import Argument, Option

from driftkeep.cli import inputs
from driftkeep.cli.console import print_json, say
from driftkeep.cli.options import AsJson
from driftkeep.cli.reading import Keywords, reading_flags
from driftkeep.cli.telling import counted
from driftkeep.errors import InputError

if TYPE_CHECKING:
    from driftkeep.io import Recordings


@reading_flags()
def forget(
    files: Annotated[
        list[Path] | None, Argument(metavar="FILE...", help="The recordings, as they were learned.")
    ] = None,
    *,
    model: Annotated[Path, Option(metavar="M", help="A model, or a folder of personal ones.")],
    subject: Annotated[
        str | None, Option(metavar="NAME", help="Only this subject's; with no files, all theirs.")
    ] = None,
    recording: Annotated[
        str | None, Option(metavar="NAME", help="Only this recording, as `inspect` names it.")
    ] = None,
    as_json: AsJson = False,
    reading: Keywords,
) -> None:
    """Take recordings out of a model, as if they had never been learned.

    Give the reading flags that they were learned with. A recording goes whole, whatever its
    labels. To correct wrong labels, forget it and learn it again.

    \b
    Examples:
      driftkeep forget ride.csv --model me.dk
      driftkeep forget study.parquet --subject anna --model everyone.dk
      driftkeep forget --subject anna --model people/
    """
    from driftkeep.loading import load_recognizer

    if not files:
        inputs.refuse_flags("needs the files that hold the recording", recording=recording)
        inputs.refuse_flags("needs files to read", **reading)
        if subject is None:
            raise InputError("name the files to forget, or a --subject")
    path = _personal(model, subject) if model.is_dir() else model
    if path != model and not files:
        _delete(path, as_json)
        return
    with inputs.holding(path):
        loaded = load_recognizer(path, "which can't forget: learn a new one instead")
        before = loaded.info()
        loaded.forget(_recordings(files, subject, reading) if files else None, subject, recording)
        loaded.save(path)
    facts = {"model": str(path), **_losses(before, loaded.info())}
    if as_json:
        print_json(facts)
    else:
        _print(facts)


def _personal(folder: Path, subject: str | None) -> Path:
    from driftkeep.fleet import personal_path

    if subject is None:
        raise InputError(f"{folder} is a folder of personal models; say whose with --subject")
    if not (path := personal_path(folder, subject)).is_file():
        raise InputError(f"{folder} holds no model for '{subject}'")
    return path


def _delete(path: Path, as_json: bool) -> None:
    from driftkeep import store

    store.delete(path)
    if as_json:
        print_json({"model": str(path), "deleted": True})
    else:
        say(f"Deleted the personal model {path}.")


def _recordings(files: list[Path], subject: str | None, reading: Keywords) -> "Recordings":
    """`subject` chooses among those in the files. If it is none of them, it is whose they are."""
    from driftkeep.io import WEARER, label_key, read

    reading = {**reading, "ignore_labels": True}
    data = inputs.read_noting(files, reading)
    named = {label_key(recording.subject) for recording in data}
    if subject is None or label_key(subject) in named or named == {WEARER}:
        return data
    reading.pop("subject_from", None)
    return read(files, subject=subject, **reading)


def _losses(before: dict[str, Any], after: dict[str, Any]) -> dict[str, Any]:
    were, are = ([row["subject"] for row in facts["subjects"]] for facts in (before, after))
    return {
        "forgotten_windows": sum(before["classes"].values()) - sum(after["classes"].values()),
        "forgotten_classes": sorted(before["classes"].keys() - after["classes"].keys()),
        "forgotten_subjects": sorted(set(were) - set(are)),
        "classes": list(after["classes"]),
    }


def _print(facts: dict[str, Any]) -> None:
    say(f"Forgot {counted(facts['forgotten_windows'], 'labelled window')}.")
    if not facts["forgotten_windows"]:
        say("It had no labels, or repeated other recordings, whose windows stay in the model.")
    for kind in ("classes", "subjects"):
        if gone := facts[f"forgotten_{kind}"]:
            say(f"These {kind} are gone with them: {', '.join(gone)}.")
    say(f"Saved {facts['model']}, which knows {', '.join(facts['classes']) or 'no activity'}.")
