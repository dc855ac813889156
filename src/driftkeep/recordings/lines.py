"""Bytes in chunks of any size to lines, and single lines to their cells."""

import codecs
import json
import math
import re
from collections.abc import Iterator, Mapping
from typing import Any

from driftkeep.limits import MAX_COLUMNS, MAX_LINE_BYTES
from driftkeep.recordings.dialect import GROUPED, MISSING
from driftkeep.recordings.moments import parse_moment
from driftkeep.recordings.names import parse_name, role_rank

Record = Mapping[str, Any]

_OVERLONG = "\ufffd"


class Lines:
    """Holds an unfinished line until its end comes. One that is too long comes out as junk."""

    def __init__(self, encoding: str | None) -> None:
        self._decoder = codecs.getincrementaldecoder(encoding or "utf-8-sig")("replace")
        self._rest = ""
        self._overlong = False

    def add(self, data: bytes | str) -> list[str]:
        """The lines that `data` completes, without the empty ones."""
        text = data if isinstance(data, str) else self._decoder.decode(data)
        *lines, self._rest = (self._rest + text).replace("\0", "").replace("\r", "\n").split("\n")
        if lines and self._overlong:
            lines[0], self._overlong = _OVERLONG, False
        if len(self._rest) > MAX_LINE_BYTES:
            self._rest, self._overlong = "", True
        return [
            line if len(line) <= MAX_LINE_BYTES else _OVERLONG for line in lines if line.strip()
        ]


def parse_json(line: str) -> Record:
    """A JSON object with nested objects and lists flattened. Raises ValueError if it is none."""
    try:
        record = json.loads(line)
        if isinstance(record, dict) and len(flat := dict(_flattened(record))) <= MAX_COLUMNS:
            return flat
    except RecursionError:
        pass
    raise ValueError("not a JSON object")


def _flattened(record: Record, prefix: str = "") -> Iterator[tuple[str, Any]]:
    for key, value in record.items():
        if isinstance(value, list):
            is_vector = len(value) == 3 and parse_name(key).kind
            keys = "xyz" if is_vector else map(str, range(1, len(value) + 1))
            value = dict(zip(keys, value, strict=True))
        if isinstance(value, dict):
            yield from _flattened(value, f"{prefix}{key}_")
        else:
            yield prefix + key, value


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


def as_time(cell: Any, order: str) -> Any:
    """A cell as a finite number or a moment. Raises ValueError for anything else."""
    if moment := parse_moment(str(cell), order):
        return moment
    if not math.isfinite(number := as_number(cell)):
        raise ValueError("no time")
    return number


def span_fields(record: Record) -> list[Any] | None:
    """The start, end, label and subject in a record that labels an interval."""
    if len(record) > 6:
        return None
    fields = [
        next((key for key in record if role_rank(parse_name(key), role)), None)
        for role in ("start", "end", "label", "subject")
    ]
    return None if None in fields[:3] else [key and record[key] for key in fields]
