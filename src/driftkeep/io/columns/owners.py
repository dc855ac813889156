"""Batches of a table to arrays, sorted by whose rows they are."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from itertools import groupby
from typing import NamedTuple

import numpy as np
import polars as pl

from driftkeep.contract import Array
from driftkeep.errors import InputError
from driftkeep.io.columns.names import NAMING_ROLES, parse_name, role_rank
from driftkeep.io.columns.roles import Roles
from driftkeep.io.columns.units import blank_absurd
from driftkeep.io.labels.vocabulary import UNLABELLED, Vocabulary, as_text, label_key
from driftkeep.io.options import Options
from driftkeep.io.sheets import Sheet
from driftkeep.limits import MAX_COLUMNS

_FEW_ROWS = 256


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


class Runs(NamedTuple):
    """A column of numbers, as runs of rows that share one."""

    codes: Array
    lengths: Array

    @classmethod
    def of(cls, column: pl.Series, code: Callable[[object], int]) -> "Runs":
        """`code` of each cell, in order of appearance. Equal cells seldom cost a second call."""
        if len(column) <= _FEW_ROWS:
            cells = column.cast(pl.String).to_list()
            runs = [(text, len(list(run))) for text, run in groupby(cells)]
            codes = np.array([code(text) for text, _ in runs], np.int32)
            return cls(codes, np.array([length for _, length in runs], np.int64))
        lengths, values = column.rle().struct.unnest()
        texts = values.cast(pl.String)
        distinct = texts.unique(maintain_order=True) if len(texts) > _FEW_ROWS else texts
        codes = np.array([code(text) for text in distinct.to_list()], np.int32)
        if len(distinct) < len(texts):
            numbers = pl.int_range(len(distinct), eager=True)
            codes = codes[texts.replace_strict(distinct, numbers, default=None).to_numpy()]
        return cls(codes, lengths.to_numpy().astype(np.int64))


def encode(column: pl.Series, code: Callable[[object], int]) -> Array:
    """`code` of each cell, in order of appearance."""
    return np.repeat(*Runs.of(column, code))


class Keys:
    """Numbers the values of a column that names things. An empty cell repeats the one above."""

    def __init__(self, fold: Callable[[str], str] = str) -> None:
        self.names: list[str | None] = [None]
        self._fold = fold
        self._codes = {"": 0}
        self._last = 0

    def of_column(self, column: pl.Series) -> Array:
        """The number of each of the next cells."""
        return np.repeat(*self.runs(column))

    def runs(self, column: pl.Series) -> Runs:
        """The same, as runs."""
        codes, lengths = Runs.of(column, self._code)
        if not codes.all():
            filled = np.maximum.accumulate(np.arange(1, len(codes) + 1) * (codes > 0))
            codes = np.r_[self._last, codes][filled]
        self._last = codes[-1]
        return Runs(codes, lengths)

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
            _copy(batch.get_column(column), row)
        blank_absurd(values)
        codes = self._label_codes(batch)
        nobody = Runs(np.zeros(1, np.int32), np.array([len(batch)]))
        numbers = [
            keys.runs(batch[column]) if column and column in batch else nobody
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
            codes, lengths = Runs.of(batch[column], self.vocabulary.code)
        except InputError as error:
            raise InputError(f"{self._name}, column {column!r}: {error}") from None
        return codes.astype(np.int16).repeat(lengths)


def _copy(column: pl.Series, into: Array) -> None:
    """Chunk by chunk, which spares Polars from joining them first."""
    if column.dtype not in (pl.Float32, pl.Float64):
        column = column.cast(pl.Float32, strict=False)
    chunks = column.get_chunks() if column.n_chunks() > 1 else [column]
    np.concatenate([chunk.to_numpy() for chunk in chunks], out=into)


def _groups(keys: Sequence[Runs]) -> Iterator[tuple[Sequence[int], slice | Array]]:
    """Each combination of keys with its rows, in order of appearance."""
    if all(len(key.codes) == 1 for key in keys):
        yield [key.codes[0] for key in keys], slice(None)
        return
    own_ends = [key.lengths.cumsum() for key in keys]
    is_end = np.zeros(own_ends[0][-1] + 1, bool)
    is_end[np.concatenate(own_ends)] = True
    ends = np.flatnonzero(is_end)
    lengths = np.diff(ends, prepend=0)
    codes = [key.codes[own.searchsorted(ends)] for key, own in zip(keys, own_ends, strict=True)]
    combined = np.ravel_multi_index(codes, [int(own.max()) + 1 for own in codes])
    _, firsts, group = np.unique(combined, return_index=True, return_inverse=True)
    rows: Sequence[slice | Array]
    if len(firsts) == len(ends):
        rows = list(map(slice, (ends - lengths)[firsts].tolist(), ends[firsts].tolist()))
    else:
        group = group.repeat(lengths)
        rows = np.split(np.argsort(group, kind="stable"), np.cumsum(np.bincount(group))[:-1])
    combinations = np.array(codes).T[firsts].tolist()
    for index in np.argsort(firsts).tolist():
        yield combinations[index], rows[index]
