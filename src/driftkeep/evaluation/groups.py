"""Groups of subjects, from a table with a row for each."""

import re
from collections import Counter
from collections.abc import Callable, Sequence
from typing import Any

import polars as pl

from driftkeep.errors import InputError
from driftkeep.io import as_text, label_key, listing, parse_name, read_table, role_rank

_MOST_NUMBERED_GROUPS = 4


def read_groups(source: Any, subjects: Sequence[str]) -> dict[str, dict[str, str]]:
    """For each column of the table, each subject's group.

    Subjects are matched by name, else by the number in it, so that 1 is "sub01". A column of
    many numbers is cut at its median.
    """
    table = read_table(source)
    frame = table.frame if table.target is None else table.frame.with_columns(table.target)
    key = _key_column(frame)
    rows = _matched(subjects, [as_text(name) for name in frame[key]], key)
    groupings = {}
    for column in frame.drop(key):
        groups = zip(rows, _groups(column, list(rows.values())), strict=True)
        grouping = {subject: group for subject, group in groups if group}
        is_personal = len(set(grouping.values())) == len(grouping) > _MOST_NUMBERED_GROUPS
        if not is_personal:
            groupings[column.name] = grouping
    return groupings


def _key_column(frame: pl.DataFrame) -> str:
    """The column named for subjects, else the one called id or code, else the first."""
    names = {column: parse_name(column) for column in frame.columns}
    for_subjects = [column for column, name in names.items() if role_rank(name, "subject")]
    for_codes = [column for column, name in names.items() if name.clean in ("id", "code")]
    return (for_subjects + for_codes + frame.columns)[0]


def _matched(subjects: Sequence[str], names: list[str], key: str) -> dict[str, int]:
    """The row for each subject that has one."""
    folds: tuple[Callable[[str], Any], ...] = (label_key, _number)
    for fold in folds:
        keys = [fold(name) for name in names]
        row_of, repeats = (
            {key: row for row, key in enumerate(keys) if key is not None},
            Counter(keys),
        )
        rows = {subject: row_of[fold(subject)] for subject in subjects if fold(subject) in row_of}
        if twice := [subject for subject in rows if repeats[fold(subject)] > 1]:
            raise InputError(f"the table of groups has several rows for subject {twice[0]}")
        if rows and len(set(rows.values())) == len(rows):
            return rows
    raise InputError(
        f"column {key!r} of the table of groups ({listing(names, 4)}) does not name the "
        f"subjects ({listing(subjects, 4)}); call the column that does `subject`"
    )


def _number(name: str) -> int | None:
    found = re.fullmatch(r"\D*(\d{1,18})\D*", name)
    return int(found[1]) if found else None


def _groups(whole: pl.Series, rows: list[int]) -> list[str | None]:
    column = whole.gather(rows)
    is_measured = whole.dtype.is_numeric() and whole.drop_nulls().n_unique() > _MOST_NUMBERED_GROUPS
    if is_measured and column.count():
        numbers = column.cast(float).fill_nan(None)
        cut = numbers.drop_nulls().sort()[(numbers.count() - 1) // 2]
        return [None if n is None else f"{'over' if n > cut else 'up to'} {cut:g}" for n in numbers]
    spellings: dict[str, str] = {}
    texts = ("" if value is None or value != value else as_text(value) for value in column)
    return [spellings.setdefault(label_key(text), text) for text in texts]
