"""Dates and times that a file spells out, so that a model sees their order and not their hash."""

import polars as pl

from driftkeep.errors import InputError
from driftkeep.io import MICRO, MISSING, date_order, looks_like_moment, parse_moments

_DAY = 86_400 * MICRO


def with_dates(frame: pl.DataFrame, order: str | None) -> pl.DataFrame:
    """Each column of nothing but dates or times, as such. `order` is "dmy", "mdy" or unknown."""
    return frame.with_columns(_parsed(texts, order) for texts in frame if texts.dtype == pl.String)


def _parsed(texts: pl.Series, order: str | None) -> pl.Series:
    is_missing = texts.str.to_lowercase().is_in(MISSING).fill_null(True)
    given = texts.filter(~is_missing)
    if given.is_empty() or not looks_like_moment(given[0]):
        return texts
    days = given.str.extract(r"(\d+[-/]\d+[-/]\d+)").drop_nulls().unique()
    order = order or date_order(days)
    micros = pl.Series(texts.name, parse_moments(texts, order or "dmy"), nan_to_null=True)
    if micros.count() != len(given):
        return texts
    if order is None:
        raise InputError(
            f"in column {texts.name!r}, {given[0]!r} may begin with the day or the month: "
            "give --date-order dmy or --date-order mdy"
        )
    whole = micros.cast(pl.Int64).cast(pl.Datetime("us"))
    return whole if (micros % _DAY != 0).any() else whole.dt.date()
