"""Feature tables, through the same sniffing as recordings."""

import re
from dataclasses import dataclass
from typing import Any

import polars as pl

from driftkeep.errors import InputError
from driftkeep.recordings.columns import find_role
from driftkeep.recordings.dialect import MISSING
from driftkeep.recordings.labels import Vocabulary
from driftkeep.recordings.options import Options
from driftkeep.recordings.sheets import Sheet
from driftkeep.recordings.split import encode
from driftkeep.recordings.text import TextSheet, single_sheet

_WITH_UNIT = r"^(?P<before>[$€£¥]?) ?(?P<number>-?[\d.,]+) ?(?P<after>[^\d.,:]{0,6}\d?)$"


@dataclass(frozen=True)
class Table:
    """A table's target column, if it has one, and the frame of its other columns."""

    frame: pl.DataFrame
    target: pl.Series | None


def read_table(source: Any, target: str | None = None, **overrides: Any) -> Table:
    """Read a text or Parquet file, or a frame, whole. Missing values stay missing.

    `target` names a column in any case; without it, one called `target`, `label`, `class` or the
    like is taken. A target of words is spelt one way for each class. `overrides` are those of
    `read`, of which the ones about text apply: `separator`, `decimal`, `encoding`, and so on.
    """
    sheet = single_sheet(source, Options(**overrides), "the frame")
    columns = sheet.head.columns
    frame = pl.concat(sheet.batches(dict.fromkeys(columns)))
    if isinstance(sheet, TextSheet):
        frame = _from_text(sheet, frame)
    column = sheet.column(target, "--target") if target else _usual_target(sheet, frame)
    if column is None or column not in frame:
        return Table(frame, None)
    values = frame[column]
    if values.dtype in (pl.String, pl.Categorical, pl.Enum):
        vocabulary = Vocabulary(unknown_is_a_class=True)
        try:
            codes = encode(values, vocabulary.code)
        except InputError as error:
            raise InputError(f"{sheet.name}, column {column!r}: {error}") from None
        values = pl.Series(column, [*vocabulary.names, None], pl.String).gather(codes)
    return Table(frame.drop(column), values)


def _usual_target(sheet: Sheet, frame: pl.DataFrame) -> str | None:
    for usual in ("target", "label", "class", "y"):
        for column in frame.columns:
            if sheet.name_of(column).clean == usual and (usual != "y" or "x" not in frame):
                return column
    return find_role(sheet, "label", frame.columns)


def _without_unit(texts: pl.Series) -> pl.Series:
    """The bare numbers, if many different ones all have the same unit or currency beside them."""
    if not re.match(_WITH_UNIT, str(texts.drop_nulls().first())):
        return texts
    parts = texts.str.extract_groups(_WITH_UNIT).struct.unnest()
    units = (parts["before"] + parts["after"]).filter(texts.is_not_null())
    alike = units.n_unique() == 1 and units[0] and texts.n_unique() > 10
    return parts["number"].alias(texts.name) if alike else texts


def _is_missing(texts: pl.Series) -> pl.Series:
    return texts.str.to_lowercase().is_in(MISSING)


def _from_text(sheet: TextSheet, texts: pl.DataFrame) -> pl.DataFrame:
    """Numbers where a column holds nothing else, without empty rows and unnamed empty columns."""
    stripped = pl.all().str.strip_chars()
    texts = texts.select(pl.when(stripped != "").then(stripped))
    kept = texts.select(pl.any_horizontal(pl.all().is_not_null())).to_series()
    texts = texts.with_columns(map(_without_unit, texts))
    frame = sheet.typed(texts, share=0.95)
    mended = []
    for numbers in frame.select(pl.col(pl.Float64)):
        text = texts[numbers.name]
        blanks = numbers.null_count()
        if blanks and len(stray := (numbers.is_null() & ~_is_missing(text)).arg_true()):
            raise InputError(
                f"{sheet.where(sheet.first_row + stray[0])}: {text[stray[0]][:40]!r} in column "
                f"{numbers.name!r} is not a number; correct it or leave the cell empty"
            )
        whole = text.cast(pl.Int64, strict=False)
        is_whole = whole.count() == numbers.count() > 0
        mended.append(whole if is_whole else numbers)
    frame = frame.with_columns(mended).fill_nan(None)
    unnamed = [c.name for c in frame if c.name.startswith("column_") and not c.count()]
    return frame.filter(kept).drop(unnamed)
