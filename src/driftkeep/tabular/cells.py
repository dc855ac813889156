"""What kind of values a column holds, and those values as numbers."""

import hashlib
import unicodedata
from collections.abc import Hashable
from datetime import UTC, date, datetime, time, timedelta
from functools import cache, lru_cache
from typing import Any

import numpy as np

from driftkeep.contract import Array
from driftkeep.errors import InputError

TEXT_WIDTH = 16
"""A text becomes this many numbers, made from its hash. So no list of texts is ever kept."""

WIDTHS = {"numbers": 1, "text": TEXT_WIDTH, "blank": 1, "late text": 1}
"""A column is blank until its first value. If that is text, it must do with the place it has."""

_NUMBERS_FOR_A_SLIP = 20
_EPOCH = date(1970, 1, 1)


def is_missing(value: Any) -> bool:
    """None, NaN, or pandas' NaT or NA."""
    if isinstance(value, float | np.floating | datetime):
        return bool(value != value)
    return value is None or type(value).__name__ == "NAType"


def kind_of(column: Array, name: Hashable) -> str:
    """Hashing a column of measurements for one stray word would lose it, so that is refused."""
    try:
        return "blank" if np.isnan(_numbers(column, name)).all() else "numbers"
    except InputError:
        values, words, numbers = column.tolist(), 0, 0
        if any(isinstance(value, list | np.ndarray) for value in values):
            raise InputError(
                f"Column {name!r} has several values in a cell: give each a column"
            ) from None
        for value in {str(value): value for value in values}.values():
            try:
                numbers += not is_missing(number(value, name))
            except InputError:
                words += 1
        if numbers > _NUMBERS_FOR_A_SLIP * words:
            raise
        return "text"


def block(column: Array, name: Hashable, kind: str) -> Array:
    """`(rows, WIDTHS[kind])` numbers."""
    if kind in ("text", "late text"):
        return _text_codes(column)[:, : WIDTHS[kind]]
    return _numbers(column, name)[:, None]


def _numbers(column: Array, name: Hashable) -> Array:
    if column.ndim != 1 or column.dtype.kind in "cV":
        raise InputError(f"Column {name!r} holds {column.dtype}, which is neither number nor text")
    if column.dtype.kind in "mM":
        since = column - np.datetime64(0, "s") if column.dtype.kind == "M" else column
        return since / np.timedelta64(1, "s")
    try:
        return column.astype(np.float64)
    except (TypeError, ValueError):
        return np.array([number(value, name) for value in column.tolist()])


def number(value: Any, name: Hashable) -> float:
    try:
        return float(value)
    except (TypeError, ValueError, OverflowError):
        if is_missing(value):
            return np.nan
        if isinstance(value, str) and (word := value.strip().lower()) in _spelt_numbers():
            return _spelt_numbers()[word]
        if isinstance(value, date | time | timedelta):
            return _seconds(value)
        if isinstance(value, np.datetime64 | np.timedelta64):
            return float(value.astype(np.float64))  # As NumPy turns a whole row into numbers.
    raise InputError(f"Column {name!r} holds numbers, but also {str(value)[:40]!r}")


def _seconds(value: date | time | timedelta) -> float:
    """As for NumPy's dates, whatever this machine's time zone is."""
    if isinstance(value, timedelta):
        return value.total_seconds()
    if isinstance(value, time):
        value = datetime.combine(_EPOCH, value)
    elif not isinstance(value, datetime):
        value = datetime.combine(value, time())
    return value.replace(tzinfo=value.tzinfo or UTC).timestamp()


@cache
def _spelt_numbers() -> dict[str, float]:
    from driftkeep.io import MISSING

    return dict.fromkeys(MISSING, np.nan) | {"false": 0.0, "true": 1.0}


def _text_codes(column: Array) -> Array:
    places: dict[str, int] = {}
    texts = map(_text, column.tolist())
    index = np.array([places.setdefault(text, len(places)) for text in texts], np.int64)
    return np.array([text_code(text) for text in places]).reshape(-1, TEXT_WIDTH)[index]


def text_code(value: Any) -> Array:
    return _hashed(_text(value))


def _text(value: Any) -> str:
    if isinstance(value, str):
        return value
    # A column of codes is read as floats where it has gaps and no words.
    return "" if is_missing(value) else str(value).removesuffix(".0")


@lru_cache(maxsize=4_096)
def _hashed(text: str) -> Array:
    key = unicodedata.normalize("NFKC", text.strip()).casefold()
    digest = hashlib.blake2b(key.encode(errors="replace"), digest_size=TEXT_WIDTH).digest()
    return np.frombuffer(digest, np.uint8).astype(np.float64)
