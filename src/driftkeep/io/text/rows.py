"""Bytes in chunks of any size to lines, and single lines to rows and labelled intervals."""

import codecs
import math
import re
from collections.abc import Iterator, Sequence
from functools import lru_cache
from typing import Any, NamedTuple

import numpy as np

from driftkeep.io.clocks.dates import parse_moment
from driftkeep.io.columns.names import parse_name, role_rank
from driftkeep.io.columns.owners import Owner, Part, Splitter
from driftkeep.io.columns.units import blank_absurd
from driftkeep.io.options import Options
from driftkeep.io.sheets import Sheet, frame_sheet
from driftkeep.io.text.dialect import GROUPED, MISSING
from driftkeep.io.text.printouts import Record, is_json, record_in, unwrapped
from driftkeep.io.text.sheet import TextSheet
from driftkeep.limits import MAX_LINE_BYTES

_OVERLONG = "\ufffd"


class Span(NamedTuple):
    """A label for an earlier interval, as it was written."""

    start: Any
    end: Any
    label: Any
    subject: Any = None


class Lines:
    """Holds an unfinished line until its end comes. One that is too long comes out as junk."""

    def __init__(self, encoding: str | None) -> None:
        self._decoder = codecs.getincrementaldecoder(encoding or "utf-8-sig")("replace")
        self._rest = ""
        self._overlong = False

    def add(self, data: bytes | str) -> list[str]:
        """The lines that `data` completes, without the empty ones."""
        text = data if isinstance(data, str) else self._decoder.decode(data)
        *lines, self._rest = (
            (self._rest + text)
            .replace("\0", "")
            .replace("\ufeff", "")
            .replace("\r", "\n")
            .split("\n")
        )
        if lines and self._overlong:
            lines[0], self._overlong = _OVERLONG, False
        if len(self._rest) > MAX_LINE_BYTES:
            self._rest, self._overlong = "", True
        return [
            unwrapped(line) if len(line) <= MAX_LINE_BYTES else _OVERLONG
            for line in lines
            if line.strip()
        ]


def as_number(cell: Any, decimal: str = ".") -> float:
    """A cell as a number, NaN if it is missing. Raises ValueError for anything else."""
    if decimal == ".":
        try:
            return float(cell)
        except (TypeError, ValueError):
            pass
    text = str(cell).strip().replace("−", "-")
    if text.lower() in MISSING:
        return math.nan
    if re.match(GROUPED[decimal], text):
        text = re.sub(rf"[^\d{decimal}-]", "", text)
    return float(text.replace(",", "."))


def span_in(record: Record) -> Span | None:
    """The labelled interval that a record gives, if it does."""
    keys = _span_keys(tuple(record)) if len(record) <= 6 else None
    return Span(*(key and record[key] for key in keys)) if keys else None


@lru_cache(maxsize=64)
def _span_keys(keys: tuple[str, ...]) -> list[str | None] | None:
    found = [
        next((key for key in keys if role_rank(parse_name(str(key)), role)), None)
        for role in Span._fields
    ]
    return None if None in found[:3] else found


def head_sheet(lines: Sequence[str], options: Options, name: str) -> Sheet:
    """The table that the first lines of a stream begin, as named values or as text."""
    records = [record for record in map(record_in, lines) if record and not span_in(record)]
    texts = ["" if is_json(line) else line for line in lines]
    if 2 * len(records) <= sum(not record_in(text) for text in texts if text):
        return TextSheet(name, "\n".join(texts).encode(errors="replace"), options)
    keys = dict.fromkeys(key for record in records for key in record)
    table = {key: np.array([record.get(key) for record in records], object) for key in keys}
    return frame_sheet(table, options, name)


class RowParser:
    """Parses lines one at a time, which is far quicker for a few than a table reader is."""

    def __init__(self, sheet: Sheet, splitter: Splitter) -> None:
        self._splitter, self._roles = splitter, splitter.roles
        self._dialect = sheet.dialect if isinstance(sheet, TextSheet) else None
        self._columns = sheet.head.columns
        self._marks = {column: sheet.decimals.get(column, ".") for column in self._columns}
        self._values = [(column, self._marks[column]) for column in self._roles.values]
        self._rows: dict[Owner, list[tuple[float, list[float], int]]] = {}

    def take(self, line: str) -> Span | None:
        """Keep a row of samples, or give a labelled interval. Raises if the line is neither."""
        if self._dialect is None or is_json(line):
            record = record_in(line)
            if not (span := span_in(record)):
                self._splitter.meet(record)
                self._keep(record)
            return span
        cells = self._dialect.split(line)
        try:
            if any(cells[len(self._columns) :]):
                raise ValueError("too many cells")
            self._keep(dict(zip(self._columns, cells, strict=False)))
        except (ValueError, KeyError):
            if self._is_span(cells):
                return Span(*cells)
            if cells != self._dialect.header:
                raise
        return None

    def parts(self) -> Iterator[Part]:
        """The rows kept since the last call."""
        rows, self._rows = self._rows, {}
        for owner, parsed in rows.items():
            stamps, values, codes = zip(*parsed, strict=True)
            blank_absurd(by_column := np.array(values, np.float32).T)
            times = np.array(stamps, float) if self._roles.clocks else None
            yield Part(owner, times, by_column, np.array(codes, np.int16))

    def _is_span(self, cells: Sequence[str]) -> bool:
        """A row of subject, time and label that was cut short must not pass for an interval."""
        third_names = self._columns[2:3] in ([self._roles.label], [self._roles.subject])
        starts_with_time = self._roles.clocks and self._columns[0] in self._roles.clocks[0].columns
        if len(cells) not in (3, 4) or (third_names and not starts_with_time):
            return False
        return any(map(str.isalpha, cells[2]))

    def _keep(self, record: Record) -> None:
        roles, (subjects, recordings, _) = self._roles, self._splitter.keys
        values = [as_number(record[column], mark) for column, mark in self._values]
        stamp = self._stamp(record) if roles.clocks else 0.0
        label = record.get(roles.label) if roles.label else None
        code = self._splitter.vocabulary.code(label)
        owner = Owner(
            subjects.name(record.get(roles.subject)) if roles.subject else None,
            recordings.name(record.get(roles.recording)) if roles.recording else None,
        )
        self._rows.setdefault(owner, []).append((stamp, values, code))

    def _stamp(self, record: Record) -> float:
        clock = self._roles.clocks[0]
        if clock.numeric:
            return as_number(record[clock.columns[0]], self._marks[clock.columns[0]])
        text = " ".join(record[column] for column in clock.columns)
        if (moment := parse_moment(text, clock.order or "mdy")) is None:
            raise ValueError("no time")
        return moment.micros
