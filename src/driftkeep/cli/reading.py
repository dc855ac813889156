"""The flags that override the reader's guesses, for every command that reads data."""

import functools
import inspect
from collections.abc import Callable, Collection
from pathlib import Path
from typing import Annotated, Any

import typer

Files = Annotated[
    list[Path],
    typer.Argument(metavar="FILE...", help="Tables, devices' own files, folders or zips."),
]
Keywords = dict[str, Any]
Command = Callable[..., None]

_LABEL_FLAGS = ("labels", "label", "label_from", "tier", "overlap", "label_column")
_FLAGS: dict[str, tuple[type, str, str]] = {
    "labels": (Path, "FILE", "A table of intervals: start, end, label."),
    "label": (str, "NAME", "One label for all the data."),
    "label_from": (str, "folder|file", "Each folder, or each file, is named for its label."),
    "tier": (str, "A,B,...", "The tiers, or the labels, to take from --labels."),
    "overlap": (str, "first|join", "Where labels overlap: the one listed first, or all joined."),
    "subject": (str, "NAME", "Whose data it is."),
    "subject_from": (str, "folder|file", "Each subfolder, or each file, is a subject."),
    "rate": (float, "HZ", "Samples per second, where there is no clock."),
    "channels": (str, "A,B,...", "The columns to use as the signal."),
    "columns": (str, "A,B,...", "Names for all columns in order; - skips one."),
    "time_column": (str, "COLUMN", "The clock, by name or number from 1."),
    "label_column": (str, "COLUMN", "The labels; - for none."),
    "subject_column": (str, "COLUMN", "The subjects; - for none."),
    "recording_column": (str, "COLUMN", "The recordings' names; - for none."),
    "sensor": (str, "KIND", "What bare x, y, z are: acc, linear, gravity, gyro or mag."),
    "platform": (str, "ios|android", "ios turns the sign of acceleration into Android's."),
    "time_unit": (str, "UNIT", "s, ms, us, ns, min, h or days."),
    "acc_unit": (str, "UNIT", "g, m/s2, mg, cm/s2 or ft/s2."),
    "gyro_unit": (str, "UNIT", "rad/s, deg/s, mdeg/s, or counts: raw250 to raw2000."),
    "gravity": (bool, "", "Whether the acceleration includes gravity."),
    "date_order": (str, "dmy|mdy", "How to read 01/02/2024."),
    "timezone": (str, "ZONE", "For times that name none: Europe/Berlin or +02:00."),
    "separator": (str, "CHAR", "Between cells: , ; | tab or space."),
    "decimal": (str, "CHAR", "The decimal mark: . or ,"),
    "skip_lines": (int, "N", "Lines above the table."),
    "encoding": (str, "NAME", "Of text that is not Unicode or Western, such as cp1251."),
}


def reading_flags(
    labels: bool = True, without: Collection[str] = ()
) -> Callable[[Command], Command]:
    """Give a command the reading flags in place of its parameter `reading: Keywords`.

    `reading` then holds those that the user gave, as keywords for `read`. With `labels=False`
    there are no flags for labels, and labels are ignored. Flags named in `without`, or that the
    command declares itself, are left out.
    """

    def decorate(command: Command) -> Command:
        signature = inspect.signature(command, eval_str=True)
        left_out = {*signature.parameters, *without, *(() if labels else _LABEL_FLAGS)}
        flags = [name for name in _FLAGS if name not in left_out]

        @functools.wraps(command)
        def with_flags(**arguments: Any) -> None:
            given = {name: value for name in flags if (value := arguments.pop(name)) is not None}
            command(**arguments, reading=given if labels else {**given, "ignore_labels": True})

        parameters = [p for name, p in signature.parameters.items() if name != "reading"]
        parameters += map(_parameter, flags)
        with_flags.__signature__ = signature.replace(parameters=parameters)  # type: ignore[attr-defined]
        with_flags.__annotations__ = {p.name: p.annotation for p in parameters}
        return with_flags

    return decorate


def _parameter(name: str) -> inspect.Parameter:
    kind, metavar, text = _FLAGS[name]
    flag = "--" + name.replace("_", "-")
    spelt = f"{flag}/--no-{flag[2:]}" if kind is bool else flag
    option = typer.Option(spelt, metavar=metavar or None, help=text, show_default=False)
    annotation: Any = Annotated[kind | None, option]
    return inspect.Parameter(
        name, inspect.Parameter.KEYWORD_ONLY, default=None, annotation=annotation
    )
