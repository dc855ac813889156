"""What users give as `X` and `y`, as a frame or an array of the right shape."""

from typing import Any

import numpy as np
from sklearn.utils import check_array, column_or_1d

from driftkeep.contract import Array
from driftkeep.errors import InputError
from driftkeep.tabular.columns import is_frame, unmasked, values_of


def checked_table(X: Any, least_rows: int) -> Any:
    if hasattr(X, "column_names"):
        import polars as pl

        X = pl.from_arrow(X)
    if hasattr(X, "collect_schema"):
        X = X.lazy().collect()
        if nested := [name for name, dtype in X.schema.items() if dtype.is_nested()]:
            raise InputError(
                f"Column {nested[0]!r} has several values in a cell: give each a column"
            )
    if is_frame(X):
        if X.shape[0] < least_rows or not X.shape[1]:
            raise InputError(f"The table is empty: its shape is {X.shape}")
        return X
    try:
        table = np.array(X, object) if isinstance(X, list | tuple) else unmasked(X)
        return check_array(
            table, dtype=None, ensure_all_finite=False, ensure_min_samples=least_rows
        )
    except (TypeError, ValueError) as error:
        raise InputError(str(error)) from error


def checked_labels(y: Any) -> Array:
    if y is None:
        raise InputError("Learning requires y to be passed, but the target y is None")
    labels = values_of(y.to_numpy() if is_frame(y) else y)
    if labels.ndim == 1 and labels.dtype.kind != "c":
        return labels
    try:
        return column_or_1d(labels, warn=True)
    except (TypeError, ValueError) as error:
        raise InputError(str(error)) from error
