"""Arrays, frames and dicts to rows of numbers, with columns matched by name."""

import hashlib
import unicodedata
from collections.abc import Hashable, Mapping, Sequence
from functools import lru_cache
from operator import itemgetter
from typing import Any, Self

import numpy as np

from driftkeep.contract import Array, State
from driftkeep.errors import InputError
from driftkeep.limits import MAX_COLUMNS

TEXT_WIDTH = 16
"""A text becomes this many numbers, made from its hash. So no list of texts is ever kept."""
_SPELT_NUMBERS = {"": np.nan, "false": 0.0, "true": 1.0}


class Columns:
    """The columns that a model reads: their names, and which of them hold text."""

    def __init__(self, names: Sequence[Hashable] = (), text: Sequence[bool] = ()) -> None:
        self.names, self.text = list(names), list(text)
        self._widths = [TEXT_WIDTH if is_text else 1 for is_text in self.text]
        self.width = sum(self._widths)
        if self.width > MAX_COLUMNS:
            raise InputError(
                f"{self.width:,} columns are over the limit of {MAX_COLUMNS:,} "
                f"(a column of text counts as {TEXT_WIDTH})"
            )
        self._all_of = itemgetter(*self.names) if 1 < len(self.names) == self.width else None

    @classmethod
    def of(cls, table: Any) -> Self:
        """The columns of a frame, by name, or of a 2-D array, by place."""
        names = names_of(table)
        text = [_is_text(column) for column in _split(table)]
        return cls(range(len(text)) if names is None else names, text)

    @property
    def named(self) -> bool:
        return all(isinstance(name, str) for name in self.names)

    def name_at(self, place: int) -> str:
        """The column that gives a row's number at `place`."""
        return str(self.names[np.searchsorted(np.cumsum(self._widths), place, side="right")])

    def matrix(self, table: Any, others_allowed: bool) -> Array:
        """`(rows, width)` numbers, with NaN for what is missing."""
        if isinstance(table, np.ndarray) and table.dtype.kind in "biuf" and not any(self.text):
            return table
        columns, names = _split(table), names_of(table)
        if names is not None and self.named:
            columns = self._in_order(dict(zip(names, columns, strict=True)), others_allowed)
        blocks = [
            _text_codes(column) if is_text else _numbers(column, name)[:, None]
            for name, is_text, column in zip(self.names, self.text, columns, strict=True)
        ]
        return np.concatenate(blocks, axis=1)

    def plain_row(self, features: Mapping[Any, Any]) -> Array | None:
        """The quick way for a dict that holds a number for each column and nothing else."""
        if self._all_of is None or len(features) != self.width:
            return None
        try:
            return np.array(self._all_of(features), np.float64).reshape(self.width)
        except (KeyError, TypeError, ValueError):
            return None

    def row(self, features: Mapping[Any, Any], width: int) -> Array:
        """A dict as `width` numbers. Absent columns are missing, and unknown ones are left out."""
        row, place = np.full(width, np.nan), 0
        for name, size in zip(self.names, self._widths, strict=True):
            value = features.get(name)
            if size > 1:
                row[place : place + size] = _code(value)
            elif value is not None:
                row[place] = _number(value, name)
            place += size
        return row

    def including(self, features: Mapping[Any, Any]) -> "Columns":
        """These columns, then any others for which `features` has a value."""
        new = features.keys() - self.names
        new_names = sorted((name for name in new if not is_missing(features[name])), key=repr)
        if not new_names:
            return self
        text = [_is_text(np.array([features[name]], object)) for name in new_names]
        return Columns(self.names + new_names, self.text + text)

    def _in_order(self, given: dict[str, Array], others_allowed: bool) -> list[Array]:
        unfound = {str(name).casefold(): str(name) for name in self.names if name not in given}
        for other in sorted(given.keys() - self.names):
            if name := unfound.pop(other.casefold(), None):
                given[name] = given.pop(other)
        if absent := [name for name in self.names if name not in given]:
            raise InputError(f"The table lacks columns that the model learned from: {absent[:10]}")
        if not others_allowed and (others := sorted(given.keys() - self.names)):
            raise InputError(f"The table has columns that the model began without: {others[:10]}")
        return [given[str(name)] for name in self.names]

    def state(self) -> State:
        return {"names": list(self.names), "text": list(self.text)}


def is_frame(table: Any) -> bool:
    return hasattr(table, "columns") and hasattr(table, "shape")


def names_of(table: Any) -> list[str] | None:
    """A frame's column names, unless it has none but numbers."""
    if not is_frame(table) or not any(isinstance(name, str) for name in table.columns):
        return None
    names = [str(name) for name in table.columns]
    if len(set(names)) < len(names):
        raise InputError(f"Two columns are called {max(names, key=names.count)!r}")
    return names


def values_of(column: Any) -> Array:
    """A pandas or Polars series, an array or a list as an array. Missing objects become None."""
    if hasattr(column, "iloc"):
        if isinstance(column.dtype, np.dtype) and column.dtype.kind != "O":
            return column.to_numpy()
        return column.astype(object).to_numpy(na_value=None)
    if hasattr(column, "null_count"):
        if column.dtype.is_integer() and column.null_count():
            return np.array(column.to_list(), object)
        return column.to_numpy()
    values = np.asarray(column)
    # NumPy would spell the NaN in a list of texts as "nan".
    return np.array(column, object) if isinstance(column, list | tuple) else values


def is_missing(value: Any) -> bool:
    return value is None or (isinstance(value, float | np.floating) and value != value)


def _split(table: Any) -> list[Array]:
    if not is_frame(table):
        return list(table.T)
    series = (column for _, column in table.items()) if hasattr(table, "iloc") else table
    return [values_of(column) for column in series]


def _is_text(column: Array) -> bool:
    try:
        _numbers(column, "")
    except InputError:
        return True
    return False


def _numbers(column: Array, name: Hashable) -> Array:
    if column.ndim != 1 or column.dtype.kind in "cV":
        raise InputError(f"Column {name!r} holds {column.dtype}, which is neither number nor text")
    if column.dtype.kind in "mM":
        since = column - np.datetime64(0, "s") if column.dtype.kind == "M" else column
        return since / np.timedelta64(1, "s")
    try:
        return column.astype(np.float64)
    except (TypeError, ValueError):
        return np.array([_number(value, name) for value in column.tolist()])


def _number(value: Any, name: Hashable) -> float:
    try:
        return float(value)
    except (TypeError, ValueError, OverflowError):
        if value is None:
            return np.nan
        if isinstance(value, str) and value.lower() in _SPELT_NUMBERS:
            return _SPELT_NUMBERS[value.lower()]
        if hasattr(value, "timestamp"):
            return value.timestamp()
    raise InputError(f"Column {name!r} began as numbers, but now holds {str(value)[:40]!r}")


def _text_codes(column: Array) -> Array:
    places: dict[str, int] = {}
    texts = ("" if is_missing(value) else str(value) for value in column.tolist())
    index = np.array([places.setdefault(text, len(places)) for text in texts], np.int64)
    return np.array([_code(text) for text in places]).reshape(-1, TEXT_WIDTH)[index]


def _code(value: Any) -> Array:
    return _hashed("" if is_missing(value) else str(value))


@lru_cache(maxsize=4_096)
def _hashed(text: str) -> Array:
    key = unicodedata.normalize("NFKC", text.strip()).casefold()
    digest = hashlib.blake2b(key.encode(errors="replace"), digest_size=TEXT_WIDTH).digest()
    return np.frombuffer(digest, np.uint8).astype(np.float64)
