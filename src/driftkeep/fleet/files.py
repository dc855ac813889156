"""What can be told of a fleet's files from their names and first rows."""

import os
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path
from typing import Any

from driftkeep.errors import InputError
from driftkeep.io import (
    File,
    FileGroup,
    Options,
    as_text,
    find_files,
    label_key,
    screened,
    session_of,
    sources,
)

Keywords = Mapping[str, Any]


def names_several_subjects(paths: Sequence[Path], reading: Keywords) -> bool:
    options, subjects = Options(**reading), set[str]()
    for file in find_files([path for path in paths if path.exists()], options.subject_from):
        subjects |= _first_subjects(file, options)
        if len(subjects) > 1:
            return True
    return False


def groups_of(paths: Any, reading: Keywords) -> list[FileGroup]:
    """The smallest groups of files that can each be read alone, by their absolute paths."""
    given = [paths] if isinstance(paths, str | os.PathLike) else list(paths)
    groups = sources([Path(path).absolute() for path in given], **reading)
    if not groups:
        raise InputError(f"there is no signal in {', '.join(map(str, given[:3]))}")
    if reading.get("labels") is not None:
        # Which recording an interval belongs to can be told only with all of them in view.
        return [FileGroup(tuple(file for group in groups for file in group.files))]
    options = Options(**reading)
    return [part for group in groups for part in _by_subject(group, options)]


def _by_subject(group: FileGroup, options: Options) -> Iterator[FileGroup]:
    """One file of another sensor ties a whole folder together, but it can't join two subjects."""
    sessions: dict[object, list[File]] = {}
    for file in group.files:
        sessions.setdefault(session_of(file), []).append(file)
    if len(sessions) <= 2:
        yield group
        return
    parts: dict[frozenset[str], list[File]] = {}
    for files in sessions.values():
        subjects = frozenset().union(*(_first_subjects(file, options) for file in files))
        parts.setdefault(subjects, []).extend(files)
    yield from (FileGroup(tuple(files)) for files in parts.values())


def _first_subjects(file: File, options: Options) -> set[str]:
    if name := options.subject or file.sole_subject:
        return {label_key(as_text(name))}
    try:
        sheet, roles = screened(file, options, alone=False)
        names = sheet.head[roles.subject].drop_nulls() if roles.subject else ()
        return {label_key(as_text(name)) for name in names}
    except InputError:
        return set()
