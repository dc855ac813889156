"""What a table's target column holds: classes or amounts, and which classes."""

import numpy as np
import polars as pl

from driftkeep.contract import Task
from driftkeep.io.labels import NO_LABEL, Vocabulary
from driftkeep.io.split import encode

_FEW_VALUES, _MANY_VALUES, _ROWS_PER_CLASS = 10, 100, 50


def guess_task(target: pl.Series) -> Task:
    """Words are classes. So are whole numbers, if they are few or the column's name says so."""
    if not target.dtype.is_numeric():
        return "classification"
    values = target.cast(float).drop_nulls().drop_nans()
    few = values.n_unique() <= np.clip(len(values) / _ROWS_PER_CLASS, _FEW_VALUES, _MANY_VALUES)
    named = any(word in target.name.lower() for word in ("label", "class"))
    return "classification" if (few or named) and (values % 1 == 0).all() else "regression"


def spelt_alike(labels: pl.Series) -> pl.Series:
    """Labels as text, each class in its first spelling, and null for no label."""
    is_signed = labels.unique().cast(pl.String).str.contains(r"^\s*\++\s*$").any()
    vocabulary = Vocabulary(NO_LABEL - {"-", "--"} if is_signed else NO_LABEL)
    codes = encode(labels, vocabulary.code)
    return pl.Series(labels.name, [*vocabulary.names, None], pl.String).gather(codes)
