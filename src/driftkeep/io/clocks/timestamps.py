"""Finds a table's clock, and what its stamps mean."""

import re
from collections.abc import Sequence
from dataclasses import dataclass, replace
from datetime import UTC, datetime, tzinfo

import numpy as np
import polars as pl

from driftkeep.contract import Array
from driftkeep.errors import InputError
from driftkeep.io.clocks import dates
from driftkeep.io.clocks.mending import Pace
from driftkeep.io.columns.names import BOOKKEEPING, FAST_BODY, LOCATION, UNITS
from driftkeep.io.options import OR_A_TABLE, Options
from driftkeep.io.sheets import Schema, Sheet

EPOCH_RANGE = (9.4e8, 2.6e9)
"""Seconds since 1970 that are taken for dates: the years 2000 to 2052."""
SPREADSHEET_RANGE = (36_500, 55_000)
"""The same years in the days that spreadsheets count."""

_DECIMAL_UNITS = ("s", "ms", "us", "ns")
_ODD_TICKS = (1e4, 2.0**15, 1e7)
SPREADSHEET_1970 = 25569 * 86400.0
_WINDOWS_TICKS = 1e7
_WINDOWS_EPOCHS = {".NET ticks": (-62135596800.0, None), "Windows file time": (-11644473600.0, UTC)}
_WEARABLE_RATES = (20, 25, 30, 32, 40, 50, 60, 64, 100, 128, 200)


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
        return replace(stamps, dated=found[0].dated, zone=found[0].zone, order=order)

    @property
    def schema(self) -> Schema:
        """How to read the columns."""
        return dict.fromkeys(self.columns, pl.Float64 if self.numeric else None)

    def texts(self, batch: pl.DataFrame) -> pl.Series:
        """Each row's stamp as it is written."""
        first, *others = (batch[column].cast(pl.String) for column in self.columns)
        return first + " " + others[0] if others else first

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

    def with_order_from_all_rows(self, sheet: Sheet) -> "Stamps":
        """Later dates may tell the day from the month where the first ones don't."""
        if self.order:
            return self
        days: set[str] = set()
        for batch in sheet.batches(self.schema):
            days.update(self.texts(batch).str.extract(r"(\d+[-/]\d+[-/]\d+)").drop_nulls().unique())
        return replace(self, order=dates.date_order(days))


@dataclass(frozen=True)
class Timebase:
    """Stamp / `per_second` is seconds on the file's clock. Adding `epoch` counts them from 1970."""

    per_second: float
    epoch: float | None
    zone: tzinfo | None
    described: str
    date_known: bool = True

    def origin(self, stamp: float, options: Options) -> datetime | None:
        """The date and time of a stamp, if known."""
        if self.epoch is None or not self.date_known:
            return None
        moment = dates.as_datetime(stamp / self.per_second + self.epoch, self.zone)
        if moment is None or options.zone is None:
            return moment
        return moment.astimezone(options.zone) if self.zone else moment.replace(tzinfo=options.zone)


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


def timebase(
    sheet: Sheet, clocks: Sequence[Stamps], some: Array, options: Options
) -> Timebase | None:
    """What the first clock's stamps mean, judged from `some`. None if --rate contradicts them."""
    stamps, pace = clocks[0], Pace.of(some)
    column = " and ".join(map(repr, stamps.columns))
    level = float(np.median(some[np.isfinite(some)])) if np.isfinite(some).any() else 0.0
    declared = stamps.unit if stamps.unit in UNITS["time"] else None
    unit = (options.time_unit if stamps.numeric else None) or declared
    for name, (epoch, zone) in _WINDOWS_EPOCHS.items() if pace and not unit else ():
        if _is_date(level / _WINDOWS_TICKS + epoch):
            return Timebase(_WINDOWS_TICKS, epoch, zone, f"{column}, {name}")
    if pace and options.rate:
        units = [unit] if unit else _DECIMAL_UNITS
        fits = (u for u in units if abs(pace.rate * UNITS["time"][u] / options.rate - 1) < 0.2)
        unit = next(fits, None)
    if options.rate and not (pace and unit):
        return None
    if not pace:
        raise InputError(
            f"the time in column {column} of {sheet.name} is too coarse to show a rate; give --rate"
        )
    if not unit and (per_second := _ticks_per_second(pace, stated_rate(sheet))):
        elapsed = Timebase(per_second, None, None, f"{column}, {per_second:,.0f} ticks a second")
        return _dated_by_another(elapsed, sheet, clocks)
    if not unit and not _is_date(level) and _may_be_minutes(sheet, pace):
        raise InputError(
            f"column {column} of {sheet.name} gives {pace.rate:.0f} Hz in seconds, or "
            f"{pace.rate / 60:.0f} Hz in minutes; give --time-unit s or --time-unit min"
        )
    if not (unit := unit or _unit_of(level, pace)):
        raise InputError(
            f"column {column} of {sheet.name} steps by {1 / pace.rate:g}, which could be seconds, "
            "another unit or a count of samples; give --time-unit or --rate"
        )
    per_second = UNITS["time"][unit]
    if not 1e-6 < pace.rate * per_second < 1e7:
        raise InputError(
            f"column {column} of {sheet.name} gives a rate of {pace.rate * per_second:.3g} Hz; "
            "give --time-unit or --rate"
        )
    if stamps.dated:
        known = stamps.order is not None
        return Timebase(per_second, 0.0, stamps.zone, f"{column}, date-times", known)
    if unit == "days" and SPREADSHEET_RANGE[0] < level < SPREADSHEET_RANGE[1]:
        return Timebase(per_second, -SPREADSHEET_1970, None, f"{column}, spreadsheet dates")
    if _is_date(level / per_second):
        return Timebase(per_second, 0.0, UTC, f"{column}, {unit} since 1970")
    elapsed = Timebase(
        per_second, None, None, f"{column}, elapsed {unit if stamps.numeric else 'time'}"
    )
    return _dated_by_another(elapsed, sheet, clocks)


def _is_date(seconds: float) -> bool:
    return EPOCH_RANGE[0] < seconds < EPOCH_RANGE[1]


def _may_be_minutes(sheet: Sheet, pace: Pace) -> bool:
    """Whether axes seem sampled at 60 times a usual rate. EMG and the like really are."""
    names = list(map(sheet.name_of, sheet.head.columns))
    is_motion = any(name.axis for name in names) and not any(n.has(FAST_BODY) for n in names)
    return is_motion and any(abs(pace.rate / 60 / usual - 1) < 0.03 for usual in _WEARABLE_RATES)


def _ticks_per_second(pace: Pace, rate: float) -> float | None:
    """The odd tick of a device's timer that makes its stamps run at the rate that it states."""
    return next((n for n in _ODD_TICKS if abs(pace.rate * n - rate) < 0.05 * rate), None)


def _unit_of(level: float, pace: Pace) -> str | None:
    """The unit that makes the stamps dates, else the one that gives 1.5 to 700 Hz."""
    rates = {unit: pace.rate * UNITS["time"][unit] for unit in _DECIMAL_UNITS}
    for unit, rate in rates.items():
        if _is_date(level / UNITS["time"][unit]) and 0.2 < rate < 2e4:
            return unit
    if SPREADSHEET_RANGE[0] < level < SPREADSHEET_RANGE[1] and rates["s"] > 8e4:
        return "days"
    if rates["s"] > 1.4:
        return "s" if rates["s"] < 8e4 else None
    return next((unit for unit, rate in rates.items() if 1.4 < rate < 700), None)


def _dated_by_another(elapsed: Timebase, sheet: Sheet, clocks: Sequence[Stamps]) -> Timebase:
    """An elapsed clock with the date that a second clock gives its first row."""
    own = clocks[0].read(sheet.head[:1])[0] / elapsed.per_second
    for other in clocks[1:]:
        stamp = other.read(sheet.head[:1])[0]
        if other.dated and other.order and np.isfinite(stamp - own):
            return replace(elapsed, epoch=stamp / dates.MICRO - own, zone=other.zone)
        for unit in _DECIMAL_UNITS if other.numeric and np.isfinite(own) else ():
            if _is_date(seconds := stamp / UNITS["time"][unit]):
                return replace(elapsed, epoch=seconds - own, zone=UTC)
    return elapsed


def counted_timebase(sheet: Sheet, options: Options) -> Timebase:
    """For a table without a clock, whose stamps are row numbers: the rate given or stated."""
    if stated := stated_in_rows(sheet):
        rate = options.rate or stated[1]
        return Timebase(rate, stated[0], UTC, f"none; {rate:g} Hz")
    rate = options.rate or stated_rate(sheet)
    if not rate:
        raise InputError(
            f"{sheet.name} has no time column and states no rate; give --rate in Hz, "
            f"or --time-column. {OR_A_TABLE}"
        )
    start = stated_start(sheet, options.date_order)
    epoch = start and start.micros / dates.MICRO
    return Timebase(rate, epoch, start and start.zone, f"none; {rate:g} Hz")


def stated_in_rows(sheet: Sheet) -> tuple[float, float] | None:
    """The start and the rate, where the first two rows repeat them across all columns."""
    if sheet.has_header or len(sheet.head) < 3 or not sheet.head.dtypes[0].is_float():
        return None
    (start, *others), (rate, *more) = (list(set(row)) for row in sheet.head[:2].rows())
    if others or more or not isinstance(start, float) or not isinstance(rate, float):
        return None
    return (start, rate) if _is_date(start) and 0 < rate < 1e4 else None


def first_stamp(stamps: Array, pace: Pace) -> float:
    """The stamp of time 0: the first, unless it is a placeholder far from all that follow."""
    stamps = stamps[np.isfinite(stamps)]
    if len(stamps) > 1 and stamps[0] == 0 and stamps.max() * pace.rate > 1e9:
        stamps = stamps[stamps != 0]
    return float(stamps[0]) if len(stamps) else 0.0


def stated_rate(sheet: Sheet) -> float:
    """The rate in Hz, or 0."""
    rates = set(re.findall(r"(?i)(?<![\d.])(\d{1,6}(?:\.\d+)?) ?Hz", sheet.preamble))
    keyed = re.search(
        r"(?i)(?:rate|frequency)(?: ?\(hz\))?\W{1,4}(\d{1,6}(?:\.\d+)?)", sheet.preamble
    )
    return float(keyed[1] if keyed else rates.pop() if len(rates) == 1 else 0)


def stated_order(sheet: Sheet) -> str | None:
    """The order of day and month, from a pattern such as M/d/yyyy here or in the header."""
    text = " ".join([sheet.preamble, *sheet.head.columns, *sheet.units.values()]).lower()
    found = re.search(r"\b(m+[-/]d+|d+[-/]m+)[-/]y+\b", text)
    return found and ("mdy" if found[1].startswith("m") else "dmy")


def stated_start(sheet: Sheet, order: str | None) -> dates.Moment | None:
    """The start date and time, if the date is clear."""
    parts = [
        re.search(rf"(?im)^start {p}\W+([^,;\t\r\n]+)", sheet.preamble) for p in ("date", "time")
    ]
    text = " ".join(part[1] for part in parts if part)
    order = order or stated_order(sheet) or dates.date_order([text])
    start = dates.parse_moment(text, order) if order else None
    return start if start and start.dated else None
