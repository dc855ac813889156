"""Arrays, frames and dicts to rows of numbers, with columns matched by name."""

import struct
from collections.abc import Hashable, Mapping, Sequence
from operator import itemgetter
from typing import Any, Self

import numpy as np

from driftkeep.contract import Array, State
from driftkeep.errors import InputError
from driftkeep.limits import MAX_COLUMNS
from driftkeep.tabular import cells


class Columns:
    """The columns that a model reads: their names, and their kinds, as in `cells.WIDTHS`."""

    def __init__(self, names: Sequence[Hashable] = (), kinds: Sequence[str] = ()) -> None:
        self.names, self.kinds = list(names), list(kinds)
        self._widths = [cells.WIDTHS[kind] for _, kind in zip(names, kinds, strict=True)]
        self.width = sum(self._widths)
        if self.width > MAX_COLUMNS:
            raise InputError(
                f"{self.width:,} columns are over the limit of {MAX_COLUMNS:,} "
                f"(a column of text counts as {cells.TEXT_WIDTH})"
            )
        self._all_of = itemgetter(*self.names) if 1 < len(self.names) == self.width else None
        self._layout = f"{self.width}d"

    @classmethod
    def of(cls, table: Any) -> Self:
        """The columns of a frame, by name, or of a 2-D array, by place."""
        names = names_of(table) or range(table.shape[1])
        return cls(names, list(map(cells.kind_of, _split(table), names)))

    def settled_by(self, table: Any) -> "Columns":
        """These columns, with a kind for each blank one that has values in `table`."""
        if "blank" not in self.kinds:
            return self
        kinds = self.kinds.copy()
        for place, column in enumerate(self._matched(table, others_allowed=True)):
            if kinds[place] == "blank":
                kind = cells.kind_of(column, self.names[place])
                kinds[place] = "late text" if kind == "text" else kind
        return Columns(self.names, kinds)

    @property
    def named(self) -> bool:
        return all(isinstance(name, str) for name in self.names)

    def name_at(self, place: int) -> str:
        """The column that gives a row's number at `place`."""
        return str(self.names[np.searchsorted(np.cumsum(self._widths), place, side="right")])

    def matrix(self, table: Any, others_allowed: bool) -> Array:
        """`(rows, width)` numbers, with NaN for what is missing."""
        is_numeric = isinstance(table, np.ndarray) and table.dtype.kind in "biuf"
        if is_numeric and {"text", "late text"}.isdisjoint(self.kinds):
            return table
        columns = self._matched(table, others_allowed)
        blocks = map(cells.block, columns, self.names, self.kinds)
        return np.concatenate([block.T for block in blocks]).T  # Each column is written in one run.

    def packed(self, features: Mapping[Any, Any]) -> bytes | None:
        """The quick way for a dict that holds a number for each column and nothing else."""
        if self._all_of is None or len(features) != self.width:
            return None
        try:
            return struct.pack(self._layout, *self._all_of(features))
        except (KeyError, struct.error):
            return None

    def row(self, features: Mapping[Any, Any], width: int) -> Array:
        """A dict as `width` numbers. Absent columns are missing, and unknown ones are left out."""
        row, place = np.full(width, np.nan), 0
        for name, size in zip(self.names, self._widths, strict=True):
            value = features.get(name)
            if size > 1:
                row[place : place + size] = cells.text_code(value)
            elif value is not None:
                row[place] = cells.number(value, name)
            place += size
        return row

    def including(self, features: Mapping[Any, Any]) -> "Columns":
        """These columns, then any others for which `features` has a value."""
        new = sorted(features.keys() - self.names, key=repr)
        kinds = {name: cells.kind_of(np.array([features[name]], object), name) for name in new}
        kinds = {name: kind for name, kind in kinds.items() if kind != "blank"}
        return Columns([*self.names, *kinds], [*self.kinds, *kinds.values()]) if kinds else self

    def _matched(self, table: Any, others_allowed: bool) -> list[Array]:
        columns, names = _split(table), names_of(table)
        if names is None or not self.named:
            return columns
        given = dict(zip(names, columns, strict=True))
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
        return {"names": list(self.names), "kinds": list(self.kinds)}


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
    values = np.asarray(unmasked(column))
    # NumPy would spell the NaN in a list of texts as "nan".
    return np.array(column, object) if isinstance(column, list | tuple) else values


def unmasked(values: Any) -> Any:
    """NumPy's masked values as None, since `asarray` would show what lies under the mask."""
    return np.array(values.tolist(), object) if np.ma.is_masked(values) else values


def _split(table: Any) -> list[Array]:
    if not is_frame(table):
        return list(table.T)
    series = (column for _, column in table.items()) if hasattr(table, "iloc") else table
    return [values_of(column) for column in series]
