"""What kind of values a column holds, and those values as numbers."""

import hashlib
import unicodedata
from collections.abc import Hashable
from functools import cache, lru_cache
from typing import Any

import numpy as np

from driftkeep.contract import Array
from driftkeep.errors import InputError

TEXT_WIDTH = 16
"""A text becomes this many numbers, made from its hash. So no list of texts is ever kept."""

WIDTHS = {"numbers": 1, "text": TEXT_WIDTH, "blank": 1, "late text": 1}
"""A column is blank until its first value. If that is text, it must do with the place it has."""

_FRACTIONS_FOR_A_SLIP = 20


def is_missing(value: Any) -> bool:
    return value is None or (isinstance(value, float | np.floating) and value != value)


def kind_of(column: Array, name: Hashable) -> str:
    """Hashing a column of measurements for one stray word would lose it, so that is refused."""
    try:
        return "blank" if np.isnan(_numbers(column, name)).all() else "numbers"
    except InputError:
        words = fractions = 0
        for text in set(map(str, column.tolist())):
            try:
                fractions += number(text, name) % 1 > 0
            except InputError:
                words += 1
        if fractions > _FRACTIONS_FOR_A_SLIP * words:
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
        if value is None:
            return np.nan
        if isinstance(value, str) and (word := value.strip().lower()) in _spelt_numbers():
            return _spelt_numbers()[word]
        if hasattr(value, "timestamp"):
            return value.timestamp()
    raise InputError(f"Column {name!r} holds numbers, but also {str(value)[:40]!r}")


@cache
def _spelt_numbers() -> dict[str, float]:
    from driftkeep.recordings.dialect import MISSING

    return dict.fromkeys(MISSING, np.nan) | {"false": 0.0, "true": 1.0}


def _text_codes(column: Array) -> Array:
    places: dict[str, int] = {}
    texts = ("" if is_missing(value) else str(value) for value in column.tolist())
    index = np.array([places.setdefault(text, len(places)) for text in texts], np.int64)
    return np.array([text_code(text) for text in places]).reshape(-1, TEXT_WIDTH)[index]


def text_code(value: Any) -> Array:
    return _hashed("" if is_missing(value) else str(value))


@lru_cache(maxsize=4_096)
def _hashed(text: str) -> Array:
    key = unicodedata.normalize("NFKC", text.strip()).casefold()
    digest = hashlib.blake2b(key.encode(errors="replace"), digest_size=TEXT_WIDTH).digest()
    return np.frombuffer(digest, np.uint8).astype(np.float64)
