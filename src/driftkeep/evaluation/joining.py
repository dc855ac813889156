"""Several tables as one, in which each row still says whose it is and where it came from."""

import os
from collections import Counter
from pathlib import Path
from typing import Any

import polars as pl

from driftkeep.errors import InputError
from driftkeep.io import File, find_files, label_key, parse_name, read_table, role_rank


def whole_table(data: Any, target: str | None, reading: dict[str, Any]) -> pl.DataFrame:
    """The rows of files, folders or frames, with `target` as the last column.

    Each of several tables is a recording, unless a column names the recordings.
    """
    sources = _sources(data, reading)
    frames = []
    for source, name in zip(sources, _names(sources), strict=True):
        is_file = isinstance(source, File)
        table = read_table(source.path if is_file else source, target, **reading)
        frame = table.frame
        if (subject := source.subject if is_file else None) or reading.get("subject") is not None:
            column = owner_column(frame, "subject", reading) or "subject"
            frame = frame.with_columns(pl.lit(subject or reading["subject"]).alias(column))
        if len(sources) > 1 and not owner_column(frame, "recording", reading):
            frame = frame.with_columns(recording=pl.lit(name))
        frames.append(frame if table.target is None else frame.with_columns(table.target))
    if not frames:
        raise InputError("there is no table to read")
    if len({frozenset(frame.columns) for frame in frames}) != 1:
        raise InputError("the tables must all have the same columns")
    return pl.concat([frame.select(frames[0].columns) for frame in frames], how="vertical_relaxed")


def owner_column(frame: pl.DataFrame, role: str, reading: dict[str, Any]) -> str | None:
    """The column that names each row's "subject" or "recording", if any does."""
    given = reading.get(f"{role}_column")
    if given is None:
        ranks = {c.name: role_rank(parse_name(c.name), role) for c in frame if _could_name(c)}
        return min(((rank, name) for name, rank in ranks.items() if rank), default=(0, None))[1]
    found = [name for name in frame.columns if label_key(name) == label_key(given)]
    if not found and given != "-":
        raise InputError(f"--{role}-column: the table has no column {given!r}")
    return found[0] if found else None


def _could_name(column: pl.Series) -> bool:
    is_measured = column.dtype.is_float() and (column % 1 > 0).any()
    return not is_measured and not column.dtype.is_nested()


def _sources(data: Any, reading: dict[str, Any]) -> list[Any]:
    """The files of tables, then the frames."""
    items = data if isinstance(data, list | tuple) else [data]
    paths = [Path(item) for item in items if isinstance(item, str | os.PathLike)]
    labels = reading.get("labels")
    apart = Path(labels).resolve() if isinstance(labels, str | os.PathLike) else None
    files = find_files(paths, reading.get("subject_from"))
    return [file for file in files if file.is_table and file.path.resolve() != apart] + [
        item for item in items if not isinstance(item, str | os.PathLike)
    ]


def _names(sources: list[Any]) -> list[str]:
    """A file's name, or its path where a subject has two of that name."""
    uses = Counter((file.subject, file.stem) for file in sources if isinstance(file, File))

    def name(file: File) -> str:
        return file.stem if uses[file.subject, file.stem] == 1 else str(file)

    return [name(s) if isinstance(s, File) else f"frame {n}" for n, s in enumerate(sources, 1)]
