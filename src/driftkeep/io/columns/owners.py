"""Batches of a table to arrays, sorted by whose rows they are."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from itertools import groupby, pairwise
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
from driftkeep.io.text.printouts import Record
from driftkeep.io.text.rows import as_number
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


def encode(column: pl.Series, code: Callable[[object], int]) -> Array:
    """`code` of each cell, in order of appearance. Equal cells seldom cost a second call."""
    if len(column) <= _FEW_ROWS:
        runs = [(code(text), len(list(run))) for text, run in groupby(column.cast(pl.String))]
        return np.repeat(*np.array(runs, np.int32).reshape(-1, 2).T)
    lengths, values = column.rle().struct.unnest()
    texts = values.cast(pl.String)
    distinct = texts.unique(maintain_order=True)
    codes = texts.replace_strict(distinct, list(map(code, distinct)), return_dtype=pl.Int32)
    return codes.to_numpy().repeat(lengths.to_numpy())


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
        self.sheet, self.roles, self.options, self.vocabulary = sheet, roles, options, vocabulary
        self._met, self._values = set(sheet.head.columns), roles.values
        self._open_roles = NAMING_ROLES if options.reads_label_column else NAMING_ROLES[:2]
        self._keys = (Keys(label_key), Keys(), Keys(label_key))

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
        numbers = [
            keys.of_column(batch[column]) if column and column in batch else np.zeros(1, int)
            for keys, column in zip(self._keys, roles.owners, strict=True)
        ]
        for first, rows in _groups(numbers):
            pairs = zip(self._keys, numbers, strict=True)
            owner = Owner(*(keys.names[own[first % len(own)]] for keys, own in pairs))
            yield Part(
                owner, None if stamps is None else stamps[rows], values[:, rows], codes[rows]
            )

    def split_row(self, record: Record) -> tuple[Owner, float, list[float], int]:
        """The same for one row, which is far quicker. Raises if it is none of this table."""
        roles, marks = self.roles, self.sheet.decimals
        values = [as_number(record[column], marks.get(column, ".")) for column in self._values]
        stamp = roles.clocks[0].read_row(record, marks) if roles.clocks else 0.0
        code = self.vocabulary.code(record.get(roles.label) if roles.label else None)
        subject = roles.subject and self._keys[0].name(record.get(roles.subject))
        recording = roles.recording and self._keys[1].name(record.get(roles.recording))
        return Owner(subject, recording), stamp, values, code

    def _label_codes(self, batch: pl.DataFrame) -> Array:
        column = self.roles.label
        if column is None or column not in batch:
            return np.full(len(batch), UNLABELLED, np.int16)
        try:
            return encode(batch[column], self.vocabulary.code).astype(np.int16)
        except InputError as error:
            raise InputError(f"{self.sheet.name}, column {column!r}: {error}") from None


def _copy(column: pl.Series, into: Array) -> None:
    """Chunk by chunk, which spares Polars from joining them first."""
    if column.dtype not in (pl.Float32, pl.Float64):
        column = column.cast(pl.Float32, strict=False)
    chunks = column.get_chunks() if column.n_chunks() > 1 else [column]
    np.concatenate([chunk.to_numpy() for chunk in chunks], out=into)


def _groups(keys: Sequence[Array]) -> Iterable[tuple[int, slice | Array]]:
    """The first row and all rows of each combination of keys, in order of appearance."""
    varied = [key for key in keys if key.min() < key.max()]
    if not varied:
        return [(0, slice(None))]
    combined = np.ravel_multi_index(varied, [int(key.max()) + 1 for key in varied])
    firsts = np.flatnonzero(np.r_[True, combined[1:] != combined[:-1]])
    if len(np.unique(combined[firsts])) == len(firsts):
        return [(a, slice(a, b)) for a, b in pairwise([*firsts.tolist(), len(combined)])]
    order = np.argsort(combined, kind="stable")
    groups = np.split(order, np.flatnonzero(np.diff(combined[order])) + 1)
    return sorted(((rows[0], rows) for rows in groups), key=lambda group: group[0])
