"""Feature tables, through the same sniffing as recordings."""

import re
from dataclasses import dataclass
from typing import Any

import numpy as np
import polars as pl

from driftkeep.contract import Task
from driftkeep.errors import InputError
from driftkeep.io.columns.owners import Runs
from driftkeep.io.columns.roles import find_role
from driftkeep.io.formats import single_sheet
from driftkeep.io.labels.vocabulary import NO_LABEL, Vocabulary
from driftkeep.io.options import Options
from driftkeep.io.sheets import Sheet
from driftkeep.io.text.dialect import ACCOUNTED, MISSING
from driftkeep.io.text.sheet import TextSheet

_WITH_UNIT = r"^(?P<before>[$€£¥]?) ?(?P<number>-?[\d.,]+) ?(?P<after>[^\d.,:]{0,6}\d?)$"


@dataclass(frozen=True)
class Table:
    """A table's target column, if it has one, and the frame of its other columns."""

    frame: pl.DataFrame
    target: pl.Series | None


def read_table(source: Any, target: str | None = None, **overrides: Any) -> Table:
    """Read a text, Parquet, ARFF or Excel file, or a frame, whole. Missing values stay missing.

    `target` names a column in any case; without it, one called `target`, `label`, `class` or the
    like is taken. A target of words is spelt one way for each class. `overrides` are those of
    `read`, of which the ones about text apply: `separator`, `decimal`, `encoding`, and so on.
    """
    sheet = single_sheet(source, Options(**overrides), "the frame")
    if isinstance(sheet, TextSheet):
        frame = _from_text(sheet)
    else:
        frame = pl.concat(sheet.batches(dict.fromkeys(sheet.head.columns)))
    column = sheet.column(target, "--target") if target else _usual_target(sheet, frame)
    if column is None or column not in frame:
        return Table(frame, None)
    values = frame[column]
    if isinstance(sheet, TextSheet) and values.dtype.is_numeric():
        values = _codes_apart(sheet, values)
    if values.dtype in (pl.String, pl.Categorical, pl.Enum):
        try:
            values = spelt_alike(values)
        except InputError as error:
            raise InputError(f"{sheet.name}, column {column!r}: {error}") from None
    return Table(frame.drop(column), values)


def _codes_apart(sheet: TextSheet, numbers: pl.Series) -> pl.Series:
    """Codes such as 1.1 and 1.10, or 01 and 1, stay text, since as numbers they are one class."""
    if (count := numbers.drop_nulls().n_unique()) > min(_MANY_VALUES, len(numbers) / 3):
        return numbers
    texts = pl.concat(sheet.batches({numbers.name: None})).to_series().str.strip_chars()
    texts = texts.filter(sheet.typed(texts.to_frame(), 0).to_series().is_not_nan())
    spelt = {re.sub(r"^\+|[.,]0*$", "", text) for text in texts.unique()}
    if len(spelt) <= count or len(texts) != numbers.count():
        return numbers
    return numbers.cast(pl.String).scatter(numbers.is_not_null().arg_true(), texts)


def _usual_target(sheet: Sheet, frame: pl.DataFrame) -> str | None:
    named = {sheet.name_of(column).clean: column for column in reversed(frame.columns)}
    usual = ("target", "label", "class") + (() if "x" in named else ("y",))
    found = next((named[name] for name in usual if name in named), None)
    return found or find_role(sheet, "label", frame.columns)


def _from_text(sheet: TextSheet) -> pl.DataFrame:
    """Numbers where a column holds nothing else, without empty rows and unnamed empty columns."""
    plain = {c.name: pl.Float64 if c.dtype.is_float() and c.count() else None for c in sheet.head}
    if any(sheet.head[column].has_nulls() for column, kind in plain.items() if kind):
        plain = dict.fromkeys(plain)
    frame = pl.concat(sheet.batches(plain))
    if sheet.notes:
        # A signal can spare a few cells, but a table's are the user's to mend.
        raise InputError(f"{sheet.notes[0].rpartition(';')[0]}; correct it or leave it empty")
    stripped = pl.col(pl.String).str.strip_chars()
    frame = frame.with_columns(pl.when(stripped != "").then(stripped))
    texts = pl.DataFrame([_bare(column) for column in frame if column.dtype == pl.String])
    typed = {c.name: _numbers_or_words(sheet, c, texts[c.name]) for c in sheet.typed(texts, 0.6)}
    columns = (_whole(typed.get(column.name, column)) for column in frame)
    frame = pl.DataFrame([c for c in columns if c.count() or not c.name.startswith("column_")])
    frame = frame.filter(_holds_something(frame)) if frame.width else frame
    return frame[:, 1:] if sheet.has_header and _numbers_its_rows(frame) else frame


def _holds_something(frame: pl.DataFrame) -> pl.Expr:
    """Not empty rows, nor comments, which fill only the first cell."""
    first, *others = map(pl.nth, range(frame.width))
    is_text = frame.dtypes[0] == pl.String
    is_aside = first.str.contains("^(#|//|```)").fill_null(True) if is_text else first.is_null()
    return pl.any_horizontal(~is_aside, *(c.is_not_null() for c in others))


def _numbers_its_rows(frame: pl.DataFrame) -> bool:
    """Whether the first column is the unnamed index that pandas and R write."""
    if frame.columns[:1] not in (["column_1"], ["Unnamed: 0"]) or frame.width == 1:
        return False
    return frame.dtypes[0] == pl.Int64 and frame.to_series().is_unique().all()


def _bare(texts: pl.Series) -> pl.Series:
    """Numbers without the unit or currency that all have, and with any minus sign in front."""
    first = str(texts.drop_nulls().first())
    if not any(map(str.isdigit, first)):
        return texts
    if texts.str.ends_with(")").any() or texts.str.ends_with("-").any():
        signed = texts.str.replace(ACCOUNTED, "-${1}${2}")
        texts = signed if signed.str.contains(_WITH_UNIT).all() else texts
    parts = re.match(_WITH_UNIT, first)
    if not parts or not (parts["before"] or parts["after"].strip("-")) or texts.n_unique() <= 10:
        return texts
    table = texts.str.extract_groups(_WITH_UNIT).struct.unnest()
    units = (table["before"] + table["after"]).filter(texts.is_not_null())
    return table["number"].alias(texts.name) if units.n_unique() == 1 else texts


def _numbers_or_words(sheet: Sheet, numbers: pl.Series, texts: pl.Series) -> pl.Series:
    """A column of codes may hold numbers, but measurements may hold no word or mark like <0.1."""
    if numbers.null_count() == texts.null_count():
        return numbers
    stray = (numbers.is_null() & ~texts.str.to_lowercase().is_in(MISSING)).arg_true()
    if not len(stray):
        return numbers
    measured = texts.gather(stray).n_unique() <= 3 and numbers.n_unique() > 20
    if not measured and len(stray) > 0.05 * texts.count():
        return texts
    raise InputError(
        f"{sheet.where(sheet.first_row + stray[0])}: {texts[stray[0]][:40]!r} in column "
        f"{numbers.name!r} is not a number; correct it or leave it empty"
    )


def _whole(column: pl.Series) -> pl.Series:
    """Whole numbers as integers, and NaN as missing."""
    if not column.dtype.is_float():
        return column
    values = column.to_numpy()
    present = values[~np.isnan(values)]
    is_whole = len(present) and (np.abs(present) < 2**53).all() and (present % 1 == 0).all()
    column = pl.Series(column.name, values, nan_to_null=True)
    return column.cast(pl.Int64) if is_whole else column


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
    codes = Runs.of(labels, vocabulary.code).rows()
    return pl.Series(labels.name, [*vocabulary.names, None], pl.String).gather(codes)
