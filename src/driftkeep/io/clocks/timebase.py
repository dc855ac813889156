"""What a clock's timestamps mean: their unit, and the date at which they start."""

import re
from collections.abc import Sequence
from dataclasses import dataclass, replace
from datetime import UTC, datetime, tzinfo

import numpy as np

from driftkeep.contract import Array
from driftkeep.errors import InputError
from driftkeep.io.clocks import dates
from driftkeep.io.clocks.mending import Pace
from driftkeep.io.clocks.timestamps import Stamps, stated_order
from driftkeep.io.columns.names import FAST_BODY, UNITS
from driftkeep.io.options import OR_A_TABLE, Options
from driftkeep.io.sheets import Sheet
from driftkeep.io.text.rows import as_number

EPOCH_RANGE = (9.4e8, 2.6e9)
"""Seconds since 1970 that are taken for dates: the years 2000 to 2052."""
SPREADSHEET_RANGE = (36_500, 55_000)
"""The same years in the days that spreadsheets count."""

_DECIMAL_UNITS = ("s", "ms", "us", "ns")
_ODD_TICKS = (1e4, 2.0**15, 1e7)
SPREADSHEET_1970 = 25569 * 86400.0
_WINDOWS_TICKS = 1e7
_WINDOWS_EPOCHS = {".NET ticks": (-62135596800.0, None), "Windows file time": (-11644473600.0, UTC)}
_QUANTITY = re.compile(
    r"([^\d\n]{0,60})(?<![\d.])(\d{1,6}(?:\.\d+|,\d{1,3}(?= ?k?hz))?)"
    r"(?![\d.]* ?mhz|\d) ?(?:(k?)(hz))?"
)
_OTHER_RATES = re.compile(
    r"\b(baud|bit rate|heart|pulse|cpu|bus|spi|error|gps|gnss|mag|baro|temp|pressure|"
    r"filter(?!.*sampl)|bandwidth|cut.?off|(low|high).?pass|d?[lh]pf|notch)"
)
_WEARABLE_RATES = (20, 25, 30, 32, 40, 50, 60, 64, 100, 128, 200)


@dataclass(frozen=True)
class Timebase:
    """Stamp / `per_second` is seconds on the file's clock. Adding `epoch` counts them from 1970."""

    per_second: float
    epoch: float | None
    zone: tzinfo | None
    described: str
    date_known: bool = True
    counts_rows: bool = False

    def zoned(self, origin: datetime | None, stamp: float) -> "Timebase":
        """For stamps that count true time from `stamp`, whose moment is `origin`."""
        if origin is None:
            return self
        epoch = dates.as_seconds(origin) - stamp / self.per_second
        return replace(self, epoch=epoch, zone=origin.tzinfo)

    def origin(self, stamp: float, options: Options) -> datetime | None:
        """The date and time of a stamp, if known."""
        if self.epoch is None or not self.date_known:
            return None
        moment = dates.as_datetime(stamp / self.per_second + self.epoch, self.zone)
        if moment is None or options.zone is None:
            return moment
        return moment.astimezone(options.zone) if self.zone else moment.replace(tzinfo=options.zone)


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
    if not unit and (per_second := sheet.ticks or _ticks_per_second(pace, stated_rate(sheet))):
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
        return Timebase(rate, stated[0], UTC, f"none; {rate:g} Hz", counts_rows=True)
    rate = options.rate or stated_rate(sheet)
    if not rate:
        empty = [c.name for c in sheet.head if sheet.name_of(c.name).is_time and not c.count()]
        lack = f"an empty time column, {empty[0]!r}," if empty else "no time column"
        raise InputError(
            f"{sheet.name} has {lack} and states no clear rate; give --rate in Hz, "
            f"or --time-column. {OR_A_TABLE}"
        )
    start = stated_start(sheet, options.date_order)
    epoch = start and start.micros / dates.MICRO
    return Timebase(rate, epoch, start and start.zone, f"none; {rate:g} Hz", counts_rows=True)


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
    if len(stamps) > 1 and abs(stamps[-1] - stamps[0]) * pace.rate > 1e9:
        stamps = stamps[np.abs(stamps - np.sort(stamps)[len(stamps) // 2]) * pace.rate < 1e9]
    return float(stamps[0]) if len(stamps) else 0.0


def stated_rate(sheet: Sheet) -> float:
    """The rate in Hz, or 0 if none stands out among those of filters, ports and other sensors."""
    ranked: dict[tuple[bool, ...], set[float]] = {}
    for lead, number, prefix, hertz in _QUANTITY.findall(
        sheet.preamble.lower().replace("i2c", "bus")
    ):
        is_named = re.search(r"(rate|frequency)( ?[(\[]hz[)\]])?\W{1,4}$", lead)
        phrase = re.split(r"[,;|\t]", re.sub(r"\W+$", "", lead))[-1]
        if (is_named or hertz) and not _OTHER_RATES.search(phrase):
            signs = (is_named, "acc" in phrase, "sampl" in phrase, hertz or "hz" in phrase)
            rate = as_number(number) * (1e3 if prefix else 1)
            ranked.setdefault(tuple(map(bool, signs)), set()).add(rate)
    rates = ranked[max(ranked)] if ranked else set()
    return rates.pop() if len(rates) == 1 else 0.0


def stated_start(sheet: Sheet, order: str | None) -> dates.Moment | None:
    """The start date and time, if the date is clear."""
    parts = [
        re.search(rf"(?im)^start {p}\W+([^,;\t\r\n]+)", sheet.preamble) for p in ("date", "time")
    ]
    text = " ".join(part[1] for part in parts if part)
    order = order or stated_order(sheet) or dates.date_order([text])
    start = dates.parse_moment(text, order) if order else None
    return start if start and start.dated else None
