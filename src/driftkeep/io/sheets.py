"""One face for every kind of table: its first rows to guess from, and then batches."""

import io
import re
from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field
from typing import Any

import numpy as np
import polars as pl

from driftkeep.contract import Array
from driftkeep.errors import InputError
from driftkeep.io.clocks.dates import Moment
from driftkeep.io.columns.names import Name, parse_name, unit_named
from driftkeep.io.files import File, NoSignalError
from driftkeep.io.options import Options
from driftkeep.io.text.dialect import MISSING
from driftkeep.io.text.rows import RowParser, Span, as_number
from driftkeep.limits import MAX_COLUMNS

HEAD_ROWS = 2000
_BATCH_CELLS = 1 << 22
_WORD = re.compile(r"(?i)(?!inf|nan)[a-z]")

Schema = Mapping[str, type[pl.DataType] | None]
"""The columns wanted: a float type to have numbers, or None to have them as they are written."""


@dataclass
class Sheet:
    """A table. `head` holds its first rows, with columns of numbers as numbers."""

    name: str
    head: pl.DataFrame = field(default_factory=pl.DataFrame)
    has_header: bool = True
    preamble: str = ""
    units: dict[str, str] = field(default_factory=dict)
    format: str = "table"
    file: File | None = None
    first_row: int = 1
    decimals: dict[str, str] = field(default_factory=dict)
    notes: list[str] = field(default_factory=list)
    stated: dict[str, Any] = field(default_factory=dict)
    """Options that the file itself gives."""
    cuts: list[int] = field(default_factory=list)
    """The rows at which a new clip begins."""
    subjects: Sequence[str | None] = ()
    """Each clip's."""
    began: Moment | None = None
    """The date and time at which its clock reads 0."""
    pauses: Array = field(default_factory=lambda: np.empty((0, 2)))
    """Rows of when its clock stood still, and for how long."""
    ticks: float = 0.0
    """How many of its clock's ticks make a second, where its tool is known to count so."""
    holds: bool = False
    """Whether its device repeats the last sample while it sleeps."""
    worn_at: tuple[str, ...] = ()
    _rows: pl.LazyFrame = field(default_factory=pl.LazyFrame)

    @classmethod
    def of(
        cls, name: str, rows: pl.LazyFrame, options: Options, has_header: bool = True
    ) -> "Sheet":
        """A sheet of typed columns."""
        with polars_errors(name):
            head = rows.head(HEAD_ROWS).collect()
        if not head.height:
            raise NoSignalError(f"{name} has no rows")
        sheet = cls(name, has_header=has_header or bool(options.columns), _rows=rows)
        for column in head.select(pl.col(pl.String)):
            commas = column.str.contains(r"^\s*-?(0,\d+|\d+,(\d\d?|\d{4,}))\s*$").any()
            sheet.decimals[column.name] = options.decimal or ("," if commas else ".")
        sheet.head = sheet.typed(head)
        return sheet

    def name_of(self, column: str) -> Name:
        """What a column's name says, with its unit from a row of units if there is one."""
        name = parse_name(column)
        unit = name.unit or unit_named(self.units.get(column, ""))
        return Name(name.words, unit, name.clean)

    def column(self, wanted: str, flag: str) -> str:
        """The column that the user means, by its name in any case or its number from 1."""
        columns, wanted = self.head.columns, str(wanted)
        for fold in (str, lambda text: text.strip().casefold(), lambda t: parse_name(t).clean):
            if matches := [column for column in columns if fold(column) == fold(wanted)]:
                return matches[0]
        if wanted.isdecimal() and 0 < int(wanted) <= len(columns):
            return columns[int(wanted) - 1]
        raise InputError(f"{flag}: {self.name} has no column {wanted!r}, only {listing(columns)}")

    def typed(self, frame: pl.DataFrame, share: float = 0.9) -> pl.DataFrame:
        """`frame` with numbers for text in each column where `share` of the cells are numbers."""
        for column in (column for column in frame if column.dtype == pl.String):
            if share and _is_wordy(column, share):
                continue
            numbers, stray = self._numbers(column)
            if numbers.count() >= share * (numbers.count() + len(stray)):
                frame = frame.with_columns(numbers)
        return frame

    def _numbers(self, texts: pl.Series) -> tuple[pl.Series, pl.Series]:
        """A column as numbers, and the rows that hold something else."""
        mark = self.decimals.get(texts.name, ".")
        numbers = texts.cast(pl.Float64, strict=False) if mark == "." else None
        if numbers is not None and numbers.null_count() == texts.null_count():
            return numbers, pl.Series(dtype=pl.UInt32)
        texts = texts.str.strip_chars()
        plain = texts if mark == "." else texts.str.replace_many([".", ","], ["!", "."])
        numbers = plain.cast(pl.Float64, strict=False)
        odd = numbers.is_null() & ~texts.str.to_lowercase().is_in(MISSING).fill_null(True)
        rows = (odd & texts.str.contains(r"^[-+−\d.,][\d\WeE]*$")).arg_true()
        if len(rows):
            cells = [_number(cell, mark) for cell in texts[rows]]
            numbers = numbers.scatter(rows, pl.Series(cells, dtype=pl.Float64))
        return numbers, (odd & numbers.is_null()).arg_true()

    def parser(self, clock: str | None = None) -> RowParser:
        """For single lines of this table, whose timestamps are in the column `clock`."""
        return RowParser()

    def stream(self, schema: Schema, clock: str | None) -> Iterator[pl.DataFrame | Span]:
        """The batches, with each late label in its place among them."""
        return self.batches(schema)

    def batches(self, schema: Schema) -> Iterator[pl.DataFrame]:
        """All rows, in batches of bounded size."""
        size = max(HEAD_ROWS, _BATCH_CELLS // max(8, len(schema)))
        with polars_errors(self.name):
            for first in range(0, self._rows.select(pl.len()).collect().item(), size):
                batch = self._rows.select(list(schema)).slice(first, size).collect()
                yield self._converted(batch, schema, first + 1)

    def where(self, row: int) -> str:
        """How to point the user to a row."""
        return f"{self.name}, row {row}"

    def _converted(self, batch: pl.DataFrame, schema: Schema, first_row: int) -> pl.DataFrame:
        """Numbers where they are wanted. Stray text is missing, and much of it is refused."""
        wanted = {column: kind for column, kind in schema.items() if kind}
        texts = [column for column in wanted if batch[column].dtype == pl.String]
        converted = batch
        for column in texts:
            numbers, stray = self._numbers(batch[column])
            converted = converted.with_columns(numbers)
            if not len(stray):
                continue
            found = (
                f"{self.where(first_row + stray[0])}: {batch[column][stray[0]][:40]!r} in column "
                f"{column!r} is not a number"
            )
            if len(stray) > 3 + 0.05 * len(batch):
                raise InputError(
                    f"{found}, nor are {len(stray) - 1:,} more; check --separator and --decimal, "
                    "or choose other columns with --channels"
                )
            if not any("is not a number" in note for note in self.notes):
                self.notes.append(f"{found}; such cells count as missing")
        casts = [
            converted[column].cast(kind, strict=False)
            for column, kind in wanted.items()
            if converted[column].dtype != kind
        ]
        return converted.with_columns(casts) if casts else converted


def _is_wordy(texts: pl.Series, share: float) -> bool:
    """Whether plain words alone leave less than `share` for numbers. It spares a closer look."""
    cells = Counter(texts.head(HEAD_ROWS).to_list())
    words = sum(
        n
        for cell, n in cells.items()
        if cell and _WORD.match(cell) and cell.strip().lower() not in MISSING
    )
    return words > (1 - share) * len(texts)


def _number(cell: str, mark: str) -> float | None:
    with suppress(ValueError):
        return as_number(cell, mark)
    return None


def listing(names: Sequence[str], most: int = 12, longest: int = 60) -> str:
    """Some names for a message."""
    shown = ", ".join(name[:longest] for name in names[:most])
    return shown + (f" and {len(names) - most:,} more" if len(names) > most else "")


def column_names(
    header: Sequence[str] | None, width: int, name: str, options: Options
) -> list[str]:
    """A distinct name for each column: the user's, the header's or `column_N`."""
    if width > MAX_COLUMNS:
        raise InputError(f"{name} has more than {MAX_COLUMNS:,} columns")
    if options.columns and len(options.columns) > width:
        raise InputError(f"--columns gives {len(options.columns)} names, but {name} has {width}")
    given = [*(options.columns or header or ()), *[""] * width][:width]
    names: dict[str, None] = {}
    for number, text in enumerate(given, 1):
        # Polars takes "*" and "^...$" for patterns.
        text = " ".join(text.split()).lstrip("^")
        text = text if text not in ("", "-", "*") else f"column_{number}"
        while text in names:
            text += "'"
        names[text] = None
    return list(names)


@contextmanager
def polars_errors(name: str) -> Iterator[None]:
    """Turn Polars' failure to read a table into a message."""
    try:
        yield
    except pl.exceptions.PanicException:
        raise InputError(f"can't read {name}: it is damaged") from None
    except (pl.exceptions.PolarsError, OSError) as error:
        cause = str(error).partition("\n")[0][:200]
        raise InputError(f"can't read {name}: {cause}") from None


def parquet_sheet(file: File, options: Options) -> Sheet:
    """A Parquet file, read from disk where it is not packed."""
    with file.open() as stream:
        source = file.path.absolute() if isinstance(stream, io.BufferedReader) else file.read()
    with polars_errors(str(file)):
        rows = pl.scan_parquet(source, glob=False, hive_partitioning=False)
        file.check_size(len(rows.collect_schema()) * rows.select(pl.len()).collect().item())
    sheet = frame_sheet(rows, options, str(file))
    sheet.file, sheet.format = file, "Parquet"
    return sheet


def frame_sheet(table: Any, options: Options, name: str) -> Sheet:
    """A Polars or pandas frame, a mapping of columns, or an array with a row per sample."""
    frame, has_header = renamed(table, options, name)
    return Sheet.of(name, frame.lazy(), options, has_header)


def renamed(table: Any, options: Options, name: str) -> tuple[pl.DataFrame | pl.LazyFrame, bool]:
    """A table in memory under the names of `column_names`, and whether it had names of its own."""
    if isinstance(table, list | tuple) and table and isinstance(table[0], list | tuple):
        table = np.array(table, object)
    has_header = not isinstance(table, np.ndarray) or table.dtype.names is not None
    if hasattr(table, "iloc"):
        has_header = not all(isinstance(column, int) for column in getattr(table, "columns", "-"))
    try:
        frame = _as_frame(table)
        original = frame.collect_schema().names()
    except (TypeError, ValueError, OverflowError, pl.exceptions.PolarsError) as error:
        raise InputError(f"can't read {type(table).__name__} as a table: {error}") from None
    columns = column_names(original if has_header else None, len(original), name, options)
    if columns != original:
        frame = frame.select(pl.nth(n).alias(column) for n, column in enumerate(columns))
    return frame, has_header


def _as_frame(table: Any) -> pl.DataFrame | pl.LazyFrame:
    if isinstance(table, pl.DataFrame | pl.LazyFrame):
        return table
    if isinstance(table, np.ndarray) and table.dtype.names is None:
        if table.ndim > 2:
            raise ValueError("it must have a row for each sample and a column for each channel")
        table = dict(enumerate(np.atleast_2d(table.T)))
    elif hasattr(table, "iloc"):
        table = table.to_frame() if table.ndim == 1 else table
        if any(table.index.names) or table.index.dtype.kind in "mM":
            index = table.index.rename("time") if table.index.names == [None] else table.index
            repeated = any(name in table.columns for name in index.names)
            table = table.set_axis(index).reset_index(drop=repeated)
    elif not isinstance(table, Mapping):
        return pl.DataFrame(table)
    return pl.DataFrame([_series(str(name), column) for name, column in table.items()])


def _series(name: str, column: Any) -> pl.Series:
    """Column by column, because Polars needs pyarrow to convert a pandas frame whole."""
    if hasattr(column, "columns"):
        raise ValueError(f"{name!r} is a table and not a column; join the tables on their time")
    if zone := getattr(getattr(column, "dtype", None), "tz", None):
        if not hasattr(zone, "key"):
            return _series(name, column.astype(str))
        utc = _series(name, column.dt.tz_convert(None)).dt.replace_time_zone("UTC")
        return utc.dt.convert_time_zone(zone.key)
    if hasattr(column, "iloc") and not (isinstance(column.dtype, np.dtype) and column.dtype != "O"):
        codes, distinct = column.factorize()
        return pl.Series(name, [*map(str, distinct), None], pl.String).gather(codes)
    values = np.atleast_1d(column)
    if values.dtype.kind in "mM":
        values = values.astype(f"{values.dtype.kind}8[us]")
    if values.dtype.kind == "O":
        return pl.Series(name, [None if v is None else str(v) for v in values], pl.String)
    return pl.Series(name, values)
