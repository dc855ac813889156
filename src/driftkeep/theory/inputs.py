"""A user's own table as the inputs of an explicit simulation."""

import os
from typing import Any

import numpy as np

from driftkeep.contract import Array
from driftkeep.errors import InputError
from driftkeep.limits import MAX_STEPS
from driftkeep.theory import checks


def standardised(inputs: Any, n: int | None) -> Array:
    """Rows whose columns have mean 0 and variance 1, as the learning rate assumes.

    Without `inputs` there are no rows, and `n` columns.
    """
    if inputs is None:
        return np.empty((0, checks.whole("n", 1000 if n is None else n, 1, MAX_STEPS)))
    table = checks.numbers("inputs", _as_rows(inputs), 2)
    if n not in (None, table.shape[1]):
        raise InputError(f"n is {n}, but the inputs have {table.shape[1]} columns: leave n out")
    varies = np.ptp(table, axis=0) > 0
    if not varies.any():
        raise InputError("the inputs need at least two different rows")
    return (table - table.mean(axis=0)) / np.where(varies, table.std(axis=0), np.inf)


def _as_rows(inputs: Any) -> Any:
    """A file or frame gives its complete rows of numbers, without a target or label column."""
    if not (isinstance(inputs, str | os.PathLike) or hasattr(inputs, "columns")):
        return inputs
    import polars as pl
    import polars.selectors as cs

    from driftkeep.io import read_table

    frame = read_table(inputs).frame.select(cs.numeric() | cs.boolean())
    rows = frame.cast(pl.Float64).fill_nan(None).drop_nulls()
    if rows.is_empty():
        raise InputError("the inputs have no complete row of numbers")
    return rows.to_numpy()
