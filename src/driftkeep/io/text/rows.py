"""The row parser, for the lines of a live stream and for a file's lines that are not plain."""

import math
import re
from collections.abc import Sequence
from contextlib import suppress
from functools import lru_cache
from typing import Any, NamedTuple

from driftkeep.io.clocks.dates import parse_moment
from driftkeep.io.columns.names import parse_name, role_rank
from driftkeep.io.text.dialect import GROUPED, MISSING, Dialect, is_number
from driftkeep.io.text.opening_lines import ASIDE
from driftkeep.io.text.printouts import is_json, record_in
from driftkeep.io.text.records import Record

_FAULTS = ("err", "error", "ovf", "overflow", "fail", "timeout")
"""What firmware prints in place of a reading."""


class Span(NamedTuple):
    """A late label: one for an earlier interval, as it was written."""

    start: Any
    end: Any
    label: Any
    subject: Any = None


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
    """The late label that a record gives, if it does."""
    keys = _span_keys(tuple(record)) if len(record) <= 6 else None
    return Span(*(key and record[key] for key in keys)) if keys else None


@lru_cache(maxsize=64)
def _span_keys(keys: tuple[str, ...]) -> list[str | None] | None:
    found = [
        next((key for key in keys if role_rank(parse_name(str(key)), role)), None)
        for role in Span._fields
    ]
    return None if None in found[:3] else found


class RowParser:
    """Parses the lines of one table in order. Without a `dialect`, they name their values."""

    def __init__(
        self, dialect: Dialect | None = None, columns: Sequence[str] = (), clock: str | None = None
    ) -> None:
        self._dialect, self._columns = dialect, columns
        self._starts_with_time = bool(columns) and columns[0] == clock
        self._header = _trimmed(list(dialect.header or ())) if dialect else []
        self._above: list[str] = []

    def parse(self, line: str) -> Record | Span | None:
        """A row's cells by column, a late label, or None for a comment or the header again."""
        if self._dialect is None or is_json(line):
            if record := record_in(line):
                return span_in(record) or record
            cells = [cell.strip() for cell in line.split(",")]
            return Span(*cells) if _is_interval(cells) else {}
        cells = self._dialect.split(line.lstrip("\ufeff"))
        written = _trimmed(cells)
        if not written or written == self._header or ASIDE.match(cells[0]):
            return None
        if len(written) <= 4 and self._is_span(written):
            return Span(*written)
        too_long = len(written) > len(self._columns)
        if len(written) >= min(len(self._above), 4) and not too_long:
            self._above = written
        return {} if too_long else dict(zip(self._columns, cells, strict=False))

    def _is_span(self, cells: list[str]) -> bool:
        """A row that was cut short, or that holds a stray word, must not pass for a label."""
        # Beside a table of one or two columns, any line of three cells stands out.
        above = self._above + ["0"] * 4 * (len(self._columns) < 3)
        if len(above) < 3 or not _is_interval(cells):
            return False
        is_short = len(cells) < len(above)
        word_for_number = cells[2][0].isalpha() and is_number(above[2])
        if not (is_short or word_for_number):
            return False
        if self._starts_with_time:
            return (is_short and word_for_number) or _when(cells[0]) < _when(above[0])
        return word_for_number or ((cells[0] + cells[1]).isdigit() and not above[0].isdigit())


def _trimmed(cells: list[str]) -> list[str]:
    end = len(cells)
    while end and not cells[end - 1]:
        end -= 1
    return cells[:end]


def _is_interval(cells: Sequence[str]) -> bool:
    named = len(cells) in (3, 4) and cells[2].lower() not in (*MISSING, *_FAULTS)
    return named and _when(cells[0]) < _when(cells[1])


def _when(cell: str) -> float:
    with suppress(ValueError):
        return as_number(cell)
    moment = parse_moment(cell, "dmy") or parse_moment(cell, "mdy")
    return moment.micros if moment else math.nan
