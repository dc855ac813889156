"""Batches of a table to arrays, sorted by whose rows they are."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from itertools import groupby, pairwise, starmap
from typing import NamedTuple

import numpy as np
import polars as pl

from driftkeep.contract import Array
from driftkeep.errors import InputError
from driftkeep.io.clocks.dates import offset_at, zone_named
from driftkeep.io.columns.names import NAMING_ROLES, parse_name, role_rank
from driftkeep.io.columns.roles import Roles
from driftkeep.io.columns.units import blank_absurd
from driftkeep.io.labels.vocabulary import UNLABELLED, Vocabulary, as_text, label_key
from driftkeep.io.options import Options
from driftkeep.io.sheets import Sheet
from driftkeep.io.text.records import Record
from driftkeep.io.text.rows import as_number
from driftkeep.limits import MAX_COLUMNS

_FEW_ROWS = 256
NO_OFFSET = 1


class Owner(NamedTuple):
    """Whose rows they are, as far as columns say."""

    subject: str | None = None
    recording: str | None = None
    sensor: str | None = None


class Part(NamedTuple):
    """One owner's rows. `values` is `(columns, rows)`.

    `stamps` is None where there is neither a clock nor a counter.
    `offsets` are the seconds by which the stamps are written ahead of UTC, where they say.
    """

    owner: Owner
    stamps: Array | None
    values: Array
    codes: Array
    offsets: Array | None = None


class Runs(NamedTuple):
    """A column as its runs of equal cells."""

    codes: Array
    lengths: Array

    @classmethod
    def of(cls, column: pl.Series, code: Callable[[object], int]) -> "Runs":
        """`code` is asked in order of appearance. Equal cells seldom cost a second call."""
        if len(column) <= _FEW_ROWS:
            runs = [(code(text), len(list(run))) for text, run in groupby(column.cast(pl.String))]
            return cls(*np.array(runs, np.int32).reshape(-1, 2).T)
        lengths, values = column.rle().struct.unnest()
        texts = values.cast(pl.String).to_list()
        known = {text: code(text) for text in dict.fromkeys(texts)}
        return cls(np.fromiter(map(known.get, texts), np.int32), lengths.to_numpy())

    def rows(self, kind: type = np.int32) -> Array:
        """Each row's code."""
        return self.codes.astype(kind).repeat(self.lengths)


class Keys:
    """Numbers the values of a column that names things. An empty cell repeats the one above."""

    def __init__(self, fold: Callable[[str], str] = str) -> None:
        self.names: list[str | None] = [None]
        self._fold = fold
        self._codes = {"": 0}
        self._last = 0

    def of_column(self, column: pl.Series) -> Runs:
        """The numbers of the next cells."""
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
        counts = batch[roles.counter].to_numpy() if roles.counter else None
        stamps = roles.clocks[0].read(batch) if roles.clocks else counts
        values = np.empty((len(roles.values), len(batch)), np.float32)
        for row, column in zip(values, roles.values, strict=True):
            _copy(batch.get_column(column), row)
        blank_absurd(values)
        codes, nobody = self._label_codes(batch), Runs(np.zeros(1, int), np.array([len(batch)]))
        numbers = [
            keys.of_column(batch[column]) if column and column in batch else nobody
            for keys, column in zip(self._keys, roles.owners, strict=True)
        ]
        written = roles.clocks[0].written_offsets(batch) if roles.clocks else None
        offsets = None if written is None else Runs.of(written, _offset).rows()
        for own, rows in _groups(numbers):
            owner = Owner(*(keys.names[n] for keys, n in zip(self._keys, own, strict=True)))
            times, ahead = (None if one is None else one[rows] for one in (stamps, offsets))
            yield Part(owner, times, values[:, rows], codes[rows], ahead)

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
            return Runs.of(batch[column], self.vocabulary.code).rows(np.int16)
        except InputError as error:
            raise InputError(f"{self.sheet.name}, column {column!r}: {error}") from None


def _copy(column: pl.Series, into: Array) -> None:
    """Chunk by chunk, which spares Polars from joining them first."""
    if column.dtype not in (pl.Float32, pl.Float64):
        column = column.cast(pl.Float32, strict=False)
    chunks = column.get_chunks() if column.n_chunks() > 1 else [column]
    np.concatenate([chunk.to_numpy() for chunk in chunks], out=into)


def _offset(text: object) -> int:
    zone = zone_named(str(text)) if str(text).startswith(("+", "-")) else None
    return int(offset_at(0, zone)) if zone else NO_OFFSET


def _groups(keys: Sequence[Runs]) -> Iterable[tuple[list[int], slice | Array]]:
    """Each combination of keys with its rows, in order of appearance."""
    ends = [key.lengths.cumsum(dtype=int) for key in keys]
    edges = np.unique(np.concatenate([[0], *ends]))
    codes = np.array(
        [k.codes[end.searchsorted(edges[1:])] for k, end in zip(keys, ends, strict=True)], int
    )
    combined = np.ravel_multi_index(tuple(codes), codes.max(axis=1) + 1)
    _, firsts, groups = np.unique(combined, return_index=True, return_inverse=True)
    if np.count_nonzero(np.diff(combined)) < len(firsts):
        firsts.sort()
        spans = starmap(slice, pairwise([*edges[firsts].tolist(), int(edges[-1])]))
        return zip(codes.T[firsts].tolist(), spans, strict=True)
    groups = groups.repeat(np.diff(edges))
    rows = np.split(groups.argsort(kind="stable"), np.bincount(groups).cumsum()[:-1])
    return [(codes[:, firsts[group]].tolist(), rows[group]) for group in firsts.argsort()]
