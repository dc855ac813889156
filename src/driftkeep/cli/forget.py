"""`driftkeep forget`: take recordings, or a person, out of a model."""

import warnings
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
    labels. A subject can be forgotten with no files: all that is theirs goes, but for their
    unnamed share of the spread that all subjects pool.

    \b
    Examples:
      driftkeep forget ride.csv --model me.dk
      driftkeep forget study.parquet --subject anna --model everyone.dk
      driftkeep forget --subject anna --model people/
    """
    if not files:
        inputs.refuse_flags("needs the files that hold the recording", recording=recording)
        inputs.refuse_flags("needs files to read", **reading)
        if subject is None:
            raise InputError("name the files to forget, or a --subject")
    if model.is_dir() and subject is None:
        raise InputError(f"{model} is a folder of personal models; say whose with --subject")
    data = _recordings(files, subject, reading) if files else None
    if model.is_dir():
        reports = _forget_in_folder(model, data, str(subject), recording)
    else:
        reports = [_forget(model, data, subject, recording)]
    if as_json:
        print_json(reports[0] | ({"others": reports[1:]} if reports[1:] else {}))
    for facts in () if as_json else reports:
        _print(facts)


def _forget(
    path: Path, data: "Recordings | None", subject: str | None, recording: str | None
) -> dict[str, Any]:
    from driftkeep.loading import load_recognizer

    with inputs.holding(path), warnings.catch_warnings(action="ignore", category=UserWarning):
        loaded = load_recognizer(path, "which can't forget: learn a new one instead")
        before = loaded.info()
        remains = loaded.forget(data, subject, recording)
        loaded.save(path)
    return {"model": str(path), **_losses(before, loaded.info()), "remains": remains}


def _forget_in_folder(
    folder: Path, data: "Recordings | None", subject: str, recording: str | None
) -> list[dict[str, Any]]:
    """From their own model, and from everyone's that began as a common model which held them."""
    from driftkeep import store
    from driftkeep.fleet import personal_path
    from driftkeep.io import label_key
    from driftkeep.loading import load

    own, reports = personal_path(folder, subject), []
    if own.is_file() and data:
        reports.append(_forget(own, data, subject, recording))
    elif own.is_file():
        store.delete(own)
        reports.append({"model": str(own), "deleted": True})
    for path in sorted(path for path in folder.glob("*.dk") if path != own):
        held = getattr(load(path), "memory", None)
        if held and label_key(subject) in held.subjects:
            known = {learned.name for learned in held.subject(subject).recordings}
            shared = data and data.subset(r for r in data if r.name in known)
            if data is None or (shared and recording in (None, *known)):
                reports.append(_forget(path, shared, subject, recording))
    if not reports:
        raise InputError(f"{folder} holds no model for '{subject}'")
    return reports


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
    if facts.get("deleted"):
        say(f"Deleted the personal model {facts['model']}.")
        return
    say(f"Forgot {counted(facts['forgotten_windows'], 'labelled window')}.")
    if not facts["forgotten_windows"]:
        say("It had no labels, or only repeated other recordings.")
    for kind in ("classes", "subjects"):
        if gone := facts[f"forgotten_{kind}"]:
            say(f"These {kind} are gone with them: {', '.join(gone)}.")
    for sentence in facts["remains"]:
        say(sentence)
    say(f"Saved {facts['model']}, which knows {', '.join(facts['classes']) or 'no activity'}.")
