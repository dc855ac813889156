"""Batches of a table to arrays, sorted by whose rows they are."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from typing import NamedTuple

import numpy as np
import polars as pl

from driftkeep.contract import Array
from driftkeep.errors import InputError
from driftkeep.limits import MAX_COLUMNS
from driftkeep.recordings.columns import NAMING_ROLES, Roles
from driftkeep.recordings.labels import UNLABELLED, Vocabulary, as_text, label_key
from driftkeep.recordings.names import parse_name, role_rank
from driftkeep.recordings.options import Options
from driftkeep.recordings.sheets import Sheet
from driftkeep.recordings.units import blank_absurd

_FEW_ROWS = 64


class Owner(NamedTuple):
    """Whose rows they are, as far as columns say."""

    subject: str | None = None
    recording: str | None = None
    sensor: str | None = None


class Part(NamedTuple):
    """One owner's rows. `stamps` is None without a clock, and `values` is `(columns, rows)`."""

    owner: Owner
    stamps: Array | None
    values: Array
    codes: Array


def encode(column: pl.Series, code: Callable[[object], int]) -> Array:
    """`code` of each cell, in order of appearance. Equal cells seldom cost a second call."""
    if len(column) <= _FEW_ROWS:
        return np.array([code(value) for value in column.cast(pl.String).to_list()], np.int32)
    starts = np.r_[0, column[1:].ne_missing(column[:-1]).arg_true().to_numpy() + 1]
    runs = column.gather(starts).cast(pl.String)
    distinct = runs.unique(maintain_order=True)
    codes = np.array([code(value) for value in distinct.to_list()], np.int32)
    if len(distinct) < len(runs):
        numbers = pl.int_range(len(distinct), eager=True)
        codes = codes[runs.replace_strict(distinct, numbers, default=None).to_numpy()]
    return np.repeat(codes, np.diff(starts, append=len(column)))


class Keys:
    """Numbers the values of a column that names things. An empty cell repeats the one above."""

    def __init__(self, fold: Callable[[str], str] = str) -> None:
        self.names: list[str | None] = [None]
        self._fold = fold
        self._codes = {"": 0}
        self._last = 0

    def of_column(self, column: pl.Series) -> Array:
        """The number of each of the next cells."""
        codes = encode(column, self._code)
        if not codes.all():
            filled = np.maximum.accumulate(np.arange(1, len(codes) + 1) * (codes > 0))
            codes = np.r_[self._last, codes][filled]
        self._last = codes[-1]
        return codes

    def name(self, cell: object) -> str | None:
        """The name in the next cell, as it was first spelt."""
        self._last = self._code(cell) or self._last
        return self.names[self._last]

    def _code(self, value: object) -> int:
        text = "" if value is None or value == "NaN" else as_text(value)
        if (key := self._fold(text)) not in self._codes:
            self._codes[key] = len(self.names)
            self.names.append(text)
        return self._codes[key]


class Splitter:
    """Takes the consecutive batches of one table."""

    def __init__(
        self, sheet: Sheet, roles: Roles, options: Options, vocabulary: Vocabulary
    ) -> None:
        self._name, self.roles, self.vocabulary = sheet.name, roles, vocabulary
        self._met = set(sheet.head.columns)
        self._open_roles = NAMING_ROLES if options.reads_label_column else NAMING_ROLES[:2]
        self.keys = (Keys(label_key), Keys(), Keys(label_key))

    def meet(self, columns: Iterable[str]) -> None:
        """Look among columns that first appear late in a live stream for labels and names."""
        for column in (column for column in columns if column not in self._met):
            if len(self._met) < MAX_COLUMNS:
                self._met.add(column)
            for role in self._open_roles:
                if not getattr(self.roles, role) and role_rank(parse_name(column), role):
                    setattr(self.roles, role, column)

    def split(self, batch: pl.DataFrame) -> Iterator[Part]:
        """The rows of each owner in `batch`, in order of appearance."""
        roles = self.roles
        stamps = roles.clocks[0].read(batch) if roles.clocks else None
        values = np.empty((len(roles.values), len(batch)), np.float32)
        for row, column in zip(values, roles.values, strict=True):
            row[:] = batch[column].cast(pl.Float32, strict=False).to_numpy()
        blank_absurd(values)
        codes = self._label_codes(batch)
        numbers = [
            keys.of_column(batch[column])
            if column and column in batch
            else np.zeros(len(batch), np.int8)
            for keys, column in zip(self.keys, roles.owners, strict=True)
        ]
        for key, rows in _groups(numbers):
            owner = Owner(*(keys.names[n] for keys, n in zip(self.keys, key, strict=True)))
            yield Part(
                owner, None if stamps is None else stamps[rows], values[:, rows], codes[rows]
            )

    def _label_codes(self, batch: pl.DataFrame) -> Array:
        column = self.roles.label
        if column is None or column not in batch:
            return np.full(len(batch), UNLABELLED, np.int16)
        try:
            return encode(batch[column], self.vocabulary.code).astype(np.int16)
        except InputError as error:
            raise InputError(f"{self._name}, column {column!r}: {error}") from None


def _groups(keys: Sequence[Array]) -> Iterator[tuple[Sequence[int], slice | Array]]:
    """Each combination of keys with its rows, in order of appearance."""
    count = len(keys[0])
    changes = np.flatnonzero(np.logical_or.reduce([key[1:] != key[:-1] for key in keys]))
    if not len(changes):
        yield [key[0] for key in keys], slice(None)
        return
    starts = np.r_[0, changes + 1]
    combined = np.ravel_multi_index([key[starts] for key in keys], [int(k.max()) + 1 for k in keys])
    _, firsts, group = np.unique(combined, return_index=True, return_inverse=True)
    rows: Sequence[slice | Array]
    if len(firsts) == len(starts):
        ends = np.r_[starts[1:], count]
        rows = [slice(starts[first], ends[first]) for first in firsts]
    else:
        group = np.repeat(group, np.diff(starts, append=count))
        rows = np.split(np.argsort(group, kind="stable"), np.cumsum(np.bincount(group))[:-1])
    for index in np.argsort(firsts):
        yield [key[starts[firsts[index]]] for key in keys], rows[index]
