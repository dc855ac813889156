"""Splits a fleet's files into the smallest groups that must be read together."""

import os
from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from driftkeep.errors import InputError
from driftkeep.io.clocks.merge import session_of
from driftkeep.io.files import File, find_files
from driftkeep.io.formats import tables_in, with_roles
from driftkeep.io.options import Options


@dataclass(frozen=True)
class FileGroup:
    """Files to give to one `read`. Iterating gives their paths."""

    files: tuple[File, ...]

    @property
    def subject(self) -> str | None:
        """The subject that `subject_from` gave them."""
        return self.files[0].sole_subject

    def __iter__(self) -> Iterator[Path]:
        return (file.path for file in self.files)

    def __str__(self) -> str:
        return str(self.files[0]) + (f" and {len(self.files) - 1} more" if self.files[1:] else "")


def sources(
    paths: str | os.PathLike | Iterable[str | os.PathLike], **keywords: Any
) -> list[FileGroup]:
    """Groups of files that can each be read alone, with the same `keywords` as `read`.

    At most the first lines of a file are looked at. One that can't be read is a group of its own.
    """
    options = Options(**keywords)
    roots = [Path(path) for path in ([paths] if isinstance(paths, str | os.PathLike) else paths)]
    absent = [root for root in roots if not os.path.exists(root)]  # noqa: PTH110
    groups = [[File(root)] for root in absent]
    folders: dict[object, list[File]] = {}
    for file in find_files([root for root in roots if root not in absent], options.subject_from):
        if file.path.suffix.lower() == ".zip":
            groups.append([file])
        elif file.may_be_paperwork:
            groups += [[file]] if _sensors(file, options) else []
        elif file.is_table:
            folders.setdefault((session_of(file)[0], file.subject), []).append(file)
    for files in folders.values():
        groups += _split(files, options)
    return [FileGroup(tuple(files)) for files in groups]


def _split(files: Sequence[File], options: Options) -> list[list[File]]:
    """The groups among the files of one folder."""
    if len(files) == 1 and (files[0].chosen or not files[0].name.is_side_file):
        return [list(files)]
    sensors = {file: _sensors(file, options) for file in files}
    readable = [file for file in files if sensors[file]]
    unreadable = [[file] for file in files if not sensors[file] and not file.name.is_side_file]
    named: dict[object, list[File]] = {}
    for file in readable:
        named.setdefault(session_of(file)[1], []).append(file)
    held = [frozenset().union(*(sensors[file] for file in group)) for group in named.values()]
    # Groups that have a sensor in common are separate recordings, whatever their times.
    separate = not held or frozenset.intersection(*held)
    return (list(named.values()) if separate else [readable]) + unreadable


def _sensors(file: File, options: Options) -> frozenset[object]:
    try:
        tables = tables_in(file, options, [])
    except InputError:
        return frozenset()
    found: set[object] = set()
    for table in tables:
        with suppress(InputError):
            found.update(s.identity for s in with_roles(table, options, False)[1].sensors)
    return frozenset(found)
