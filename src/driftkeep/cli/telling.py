"""Events as people read them, with the commands that settle or undo a changed meaning."""

import shlex
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING, Any

from driftkeep._support.wording import counted as counted

if TYPE_CHECKING:
    from driftkeep.events import Event
    from driftkeep.io import Recording, Recordings


def told(event: "Event") -> str:
    """The event's kind, subject, recording and sentence, on one line."""
    where = ", ".join(filter(None, [event.subject, event.recording]))
    return f"{event.kind} [{where}] {event.sentence}"


def renaming_advice(event: "Event", model: Path) -> list[str]:
    """For a new class that resembles an old one, the command that makes it a replacement."""
    if not (old := event.evidence.get("resembles")):
        return []
    names = [old, event.evidence["label"]]
    flags = list(_flags({"model": model, "subject": event.subject}))
    dashed = any(name.startswith("-") for name in names)
    words = [*flags, "--", *names] if dashed else [*names, *flags]
    return [
        f"  If it is a new name for '{old}', this makes it a replacement:",
        f"    {shlex.join(['driftkeep', 'rename', *words])}",
    ]


def with_undo_commands(
    events: Sequence["Event"],
    data: "Recordings",
    files: Sequence[Path],
    model: Path,
    reading: Mapping[str, Any],
) -> list["Event"]:
    """The events of learning `data`, whose `undo` is now a shell command."""
    from driftkeep.io import label_key

    named = {(label_key(recording.subject), recording.name): recording for recording in data}

    def command(recording: "Recording") -> str:
        paths, flags = _choosing(recording, data, files, reading)
        return shlex.join(["driftkeep", "forget", *paths, *_flags({"model": model, **flags})])

    return [
        replace(event, undo=command(named[key]))
        if event.undo and (key := (label_key(event.subject), event.recording)) in named
        else replace(event, undo=None)
        for event in events
    ]


def _choosing(
    recording: "Recording", data: "Recordings", files: Sequence[Path], reading: Mapping[str, Any]
) -> tuple[list[str], dict[str, Any]]:
    """The paths and flags with which `forget` reads this one recording as `learn` did."""
    flags = {name: value for name, value in reading.items() if name != "label"}
    paths, own = list(map(str, files)), set(recording.files)
    others = [other for other in data if other is not recording]
    if own <= set(paths) and all(own.isdisjoint(other.files) for other in others):
        paths, others = list(recording.files), []
        flags.pop("labels", None)
    if any(other.subject != recording.subject for other in others):
        flags["subject"] = recording.subject
    if others:
        flags["recording"] = recording.name
    return [f"./{path}" if path.startswith("-") else path for path in paths], flags


def _flags(values: Mapping[str, Any]) -> Iterator[str]:
    for name, value in values.items():
        flag = name.replace("_", "-")
        if isinstance(value, bool):
            yield f"--{flag}" if value else f"--no-{flag}"
        else:
            yield from (f"--{flag}", str(value))
