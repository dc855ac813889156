"""Finds a table's clock, and reads its timestamps."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from datetime import tzinfo
from typing import Any

import numpy as np
import polars as pl

from driftkeep.contract import Array
from driftkeep.errors import InputError
from driftkeep.io.clocks import dates
from driftkeep.io.columns.names import BOOKKEEPING, LOCATION, UNITS
from driftkeep.io.options import Options
from driftkeep.io.sheets import Schema, Sheet
from driftkeep.io.text.rows import as_number

_THIRD_COLON = r"(\d:\d\d?:\d\d?):(\d+)"


@dataclass(frozen=True)
class Stamps:
    """A column of times, or a column of dates and one of times of day."""

    columns: tuple[str, ...]
    numeric: bool
    unit: str | None = None
    dated: bool = False
    zone: tzinfo | None = None
    order: str | None = "dmy"
    """None where nothing tells the day from the month."""
    colon_is_point: bool = False
    """Whether the digits after a third colon are a decimal fraction, and not milliseconds."""

    @classmethod
    def of(cls, sheet: Sheet, columns: Sequence[str], options: Options) -> "Stamps | None":
        """None if the columns don't hold times."""
        stamps = cls(tuple(columns), numeric=False, unit="us")
        kind = sheet.head[columns[0]].dtype
        if kind.is_numeric():
            return replace(stamps, numeric=True, unit=sheet.name_of(columns[0]).unit)
        if len(columns) == 1 and kind in (pl.Datetime, pl.Duration, pl.Time):
            zone = getattr(kind, "time_zone", None)
            return replace(stamps, dated=kind == pl.Datetime, zone=zone and dates.zone_named(zone))
        if kind not in (pl.String, pl.Date, pl.Categorical):
            return None
        texts = stamps.texts(sheet.head).drop_nulls()
        some = [*texts.head(10), *texts.tail(10)]
        order = options.date_order or stated_order(sheet) or dates.date_order(some)
        found = [moment for text in some if (moment := dates.parse_moment(text, order or "mdy"))]
        if 2 * len(found) <= len(some):
            return None
        stamps = replace(stamps, colon_is_point=":" in some[0] and _colon_is_point(texts))
        return replace(stamps, dated=found[0].dated, zone=found[0].zone, order=order)

    @property
    def schema(self) -> Schema:
        """How to read the columns."""
        return dict.fromkeys(self.columns, pl.Float64 if self.numeric else None)

    def texts(self, batch: pl.DataFrame) -> pl.Series:
        """Each row's stamp as it is written."""
        first, *others = (batch[column].cast(pl.String) for column in self.columns)
        texts = first + " " + others[0] if others else first
        return texts.str.replace(_THIRD_COLON, "${1}.${2}") if self.colon_is_point else texts

    def written_offsets(self, batch: pl.DataFrame) -> pl.Series | None:
        """The end of each row's stamp, if the first ends in an offset from UTC."""
        if self.zone is None or batch[self.columns[-1]].dtype != pl.String:
            return None
        found = re.search(r"[+-]\d\d:?\d\d$", str(batch[self.columns[-1]][0]))
        return batch[self.columns[-1]].str.tail(len(found[0])) if found else None

    def read(self, batch: pl.DataFrame) -> Array:
        """Each row's stamp as float64 in the clock's own unit, NaN where there is none."""
        column = batch[self.columns[0]]
        if len(self.columns) == 1 and column.dtype in (pl.Datetime, pl.Duration, pl.Time):
            per_micro = {"ms": 1e-3, "us": 1, "ns": 1000}[getattr(column.dtype, "time_unit", "ns")]
            ticks = column.to_physical()
            column = ticks // per_micro if per_micro >= 1 else ticks * 1000
        elif not self.numeric:
            return dates.parse_moments(self.texts(batch), self.order or "mdy")
        return column.cast(pl.Float64, strict=False).to_numpy()

    def read_row(self, record: Mapping[str, Any], marks: Mapping[str, str]) -> float:
        """The same for one row of cells, whose decimal `marks` are given. Raises if it has none."""
        if self.numeric:
            return as_number(record[self.columns[0]], marks.get(self.columns[0], "."))
        text = " ".join(record[column] for column in self.columns)
        text = re.sub(_THIRD_COLON, r"\1.\2", text) if self.colon_is_point else text
        if (moment := dates.parse_moment(text, self.order or "mdy")) is None:
            raise ValueError("no time")
        return moment.micros

    def with_order_from_all_rows(self, sheet: Sheet) -> "Stamps":
        """Later dates may tell the day from the month where the first ones don't."""
        if self.order:
            return self
        days: set[str] = set()
        for batch in sheet.batches(self.schema):
            days.update(self.texts(batch).str.extract(r"(\d+[-/]\d+[-/]\d+)").drop_nulls().unique())
        return replace(self, order=dates.date_order(days))


def _colon_is_point(texts: pl.Series) -> bool:
    """Whether all stamps have as many digits there, and those are no milliseconds padded with 0."""
    digits = texts.str.extract(_THIRD_COLON, 2).drop_nulls()
    return digits.str.len_bytes().n_unique() == 1 and not digits.str.starts_with("0").all()


def find_clocks(sheet: Sheet, options: Options, free: Sequence[str]) -> list[Stamps]:
    """The columns among `free` that hold times, the steadiest first."""
    if options.time_column == "-":
        return []
    if options.time_column:
        column = sheet.column(options.time_column, "--time-column")
        if not (stamps := Stamps.of(sheet, [column], options)):
            raise InputError(f"column {column!r} of {sheet.name} holds neither numbers nor times")
        return [stamps]
    columns = [column for column in free if _may_be_clock(sheet, column, options)][:12]
    clocks = [stamps for c in columns if (stamps := Stamps.of(sheet, [c], options))]
    written = [stamps for stamps in clocks if not stamps.numeric]
    days = [stamps.columns[0] for stamps in written if stamps.dated]
    days += [column for column in columns if sheet.head[column].dtype == pl.Date]
    times = [stamps.columns[0] for stamps in written if not stamps.dated]
    if days and times and (joined := Stamps.of(sheet, [days[0], times[0]], options)):
        clocks.insert(0, joined)
    if not clocks and not options.rate:
        _refuse_unreadable(sheet, columns)
    if len(clocks) == 1:
        return clocks
    _refuse_side_by_side(sheet, clocks)
    return sorted(clocks, key=lambda stamps: -round(_steadiness(stamps.read(sheet.head)), 1))


def _may_be_clock(sheet: Sheet, column: str, options: Options) -> bool:
    values, name = sheet.head[column], sheet.name_of(column)
    if not values.count() or name.has(LOCATION):
        return False
    if not values.dtype.is_numeric():
        return name.is_time or values.dtype.is_temporal() or not name.has(BOOKKEEPING)
    unnamed = not sheet.has_header or name.clean.startswith("column_")
    hinted = name.unit in UNITS["time"] or name.words[-1:] == ("at",)
    if name.is_time or not (unnamed or hinted):
        return name.is_time
    steps = np.diff(values.drop_nulls().cast(pl.Float64).to_numpy())
    counts = bool(np.all(steps == 1)) and not options.time_unit
    return not counts and bool((steps > 0).sum() > 2 + 20 * (steps < 0).sum())


def _refuse_unreadable(sheet: Sheet, columns: Sequence[str]) -> None:
    for column in columns:
        if sheet.name_of(column).is_time:
            raise InputError(
                f"{sheet.name}: can't read {str(sheet.head[column].drop_nulls()[0])[:40]!r} in "
                f"column {column!r} as a time; give --time-column, or --rate to do without"
            )


def _refuse_side_by_side(sheet: Sheet, clocks: Sequence[Stamps]) -> None:
    """Clocks of one name that run apart belong to tables that were pasted beside each other."""
    spans: dict[str, float] = {}
    for column in (stamps.columns[0] for stamps in clocks if stamps.numeric):
        name = re.sub(r"\.\d$|'+$", "", column)
        span = float(np.ptp(sheet.head[column].drop_nulls().to_numpy()))
        first = spans.setdefault(name, span)
        if all(abs(span * 1e3**power - first) > 0.02 * first for power in range(-3, 4)):
            raise InputError(
                f"{sheet.name} has several clocks called {name!r} that run apart; save each "
                "sensor with its clock in a file of its own, or give --time-column and --channels"
            )


def _steadiness(stamps: Array) -> float:
    """The share of steps near the usual one; below zero if it goes round or stands still."""
    steps = np.abs(np.diff(stamps))
    moves = steps[steps > 0]
    if not len(moves):
        return -2.0
    goes_round = np.nanmax(stamps) - np.nanmin(stamps) < 0.3 * moves.sum()
    return float(np.mean(np.abs(steps / np.median(moves) - 1) < 0.5)) - 1.1 * goes_round


def stated_order(sheet: Sheet) -> str | None:
    """The order of day and month, from a pattern such as M/d/yyyy here or in the header."""
    text = " ".join([sheet.preamble, *sheet.head.columns, *sheet.units.values()]).lower()
    found = re.search(r"\b(m+[-/]d+|d+[-/]m+)[-/]y+\b", text)
    return found and ("mdy" if found[1].startswith("m") else "dmy")
