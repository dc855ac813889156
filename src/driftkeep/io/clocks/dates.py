"""Dates, times of day and durations as people and devices write them."""

import re
from collections.abc import Iterable
from contextlib import suppress
from datetime import UTC, datetime, timedelta, timezone, tzinfo
from functools import lru_cache
from typing import Literal, NamedTuple
from zoneinfo import ZoneInfo

import polars as pl

from driftkeep.contract import Array

MICRO = 1e6
EPOCH = datetime(1970, 1, 1, tzinfo=UTC)

_OFFSET = r"(?:z|utc|gmt|(?:utc|gmt)? ?(?P<sign>[+-])(?P<hours>\d\d?):?(?P<minutes>\d\d)?)"
_MOMENT = re.compile(
    r"""(?:(?:mon|tue|wed|thu|fri|sat|sun)[a-z]*,?\ | (?P<days>\d{1,4})\ days?,?\ )?
    (?P<date>\d{1,4}[-/.]\d\d?[-/.]\d{1,4} | \d{8}(?=[t\ _]\d)
        | \d\d?(?:st|nd|rd|th)?[-/.\ ]+[a-z]{3,9}[-/.,\ ]+\d{2,4}
        | [a-z]{3,9}\.?\ \d\d?(?:st|nd|rd|th)?,?\ \d{4})?
    (?:(?(date)(?:,?\ +(?:at\ )?|[t_]))
        (?P<hour>\d{1,3}?)(?(date)[-:._]?|:)(?P<minute>\d\d)
        (?:(?(date)[-:._]?|:)(?P<second>\d\d))?(?:(?P<mark>[.,:_])(?P<fraction>\d{1,9}))?
        \ ?(?P<half>[ap]\.?m\.?)?\ ?(?P<zone>"""
    + _OFFSET.replace(" ", r"\ ")
    + ")?)?",
    re.VERBOSE | re.ASCII,
)
# Abbreviations such as IST stand for several zones, so these times count as naming none.
_ZONE_NAME = re.compile(r"(?<=[\dm]) (?!gmt)(?:[a-z]{1,2}[esd]t|msk)(?=$| \d{4}$)|\[[\w/]+\]$")
_YEAR_LAST = re.compile(r"([a-z]{3} \d\d?) (\d\d:\d\d:\S+(?: [gu]\S+)?) (\d{4})$")
_UNPADDED = re.compile(r"(?<=\d):(\d\d?):(\d\d?)(?!\d)")
_SECONDS = (
    r"^(?<before>.*?\d:\d\d?):(?<seconds>\d\d?)(?:(?<mark>[.,:])(?<fraction>\d{1,9}))?"
    r"(?<after>(?:[^\d:_].*)?)$"
)
_MILLISECONDS = r"^0?\d{1,3}$"
"""After a colon, such digits count milliseconds. Loggers pad them to any width, or not at all."""


class Moment(NamedTuple):
    """Microseconds since 1970 (since midnight if not `dated`), in UTC if there is a `zone`."""

    micros: int
    dated: bool
    zone: tzinfo | None


def looks_like_moment(text: str) -> bool:
    """Whether `text` is a date or a time under either order of day and month."""
    return parse_moment(text, "dmy") is not None or parse_moment(text, "mdy") is not None


def parse_moment(text: str, order: str) -> Moment | None:
    """Read a date-time, a date, `h:mm[:ss]` or `m:ss.f`. `order` is "dmy" or "mdy"."""
    text = _ZONE_NAME.sub("", " ".join(text[:80].lower().split()))
    text = _UNPADDED.sub(lambda parts: f":{parts[1]:0>2}:{parts[2]:0>2}", text, 1)
    found = _MOMENT.fullmatch(_YEAR_LAST.sub(r"\1 \3 \2", text))
    if not found or not (found["date"] or found["hour"]):
        return None
    days = _days(found["date"], order) if found["date"] else int(found["days"] or 0)
    hour, minute, second = (int(found[part] or 0) for part in ("hour", "minute", "second"))
    if found["fraction"] and not found["second"] and not found["date"]:
        hour, minute, second = 0, hour, minute
    elif minute > 59 or (found["date"] and hour > 24):
        return None
    is_range = found["sign"] and not (found["date"] or found["second"])
    if days is None or second > 60 or is_range:
        return None
    if found["half"]:
        hour = hour % 12 + (12 if found["half"].startswith("p") else 0)
    fraction = found["fraction"] or ""
    if found["mark"] == ":" and re.match(_MILLISECONDS, fraction):
        fraction = fraction[-3:].zfill(3)
    zone = zone_named(found["zone"]) if found["zone"] else None
    offset = zone.utcoffset(None) if zone else None
    seconds = days * 86400 + hour * 3600 + minute * 60 + second
    seconds -= int(offset.total_seconds()) if offset else 0
    return Moment(seconds * 10**6 + int(fraction[:6].ljust(6, "0")), bool(found["date"]), zone)


@lru_cache(maxsize=4096)
def _days(text: str, order: str) -> int | None:
    numbered = "%m %d" if order == "mdy" and "." not in text else "%d %m"
    parts = " ".join(re.findall(r"\d+|(?<![a-z])[a-z]{3}", text))
    for layout in (
        "%Y %m %d",
        "%d %b %Y",
        "%d %b %y",
        "%b %d %Y",
        f"{numbered} %Y",
        f"{numbered} %y",
    ):
        with suppress(ValueError):
            day = datetime.strptime(parts, "%Y%m%d" if parts.isdigit() else layout)
            return (day.replace(tzinfo=UTC) - EPOCH).days
    return None


def zone_named(text: str) -> tzinfo | None:
    """The zone of an offset such as `+02:00` or `GMT-4`, or of a name such as `Europe/Berlin`."""
    try:
        if found := re.fullmatch(_OFFSET, text.lower()):
            offset = timedelta(hours=int(found["hours"] or 0), minutes=int(found["minutes"] or 0))
            return timezone(-offset if found["sign"] == "-" else offset)
        return ZoneInfo(text)
    except (KeyError, ValueError, OSError):
        return None


def date_order(texts: Iterable[str]) -> Literal["dmy", "mdy"] | None:
    """The order of day and month that makes most of `texts` valid, and then closest together."""
    texts = list(texts)
    day_first, month_first = (
        [moment.micros for text in texts if (moment := parse_moment(text, order))]
        for order in ("dmy", "mdy")
    )
    if day_first == month_first:
        return "dmy"
    if len(day_first) != len(month_first):
        return "dmy" if len(day_first) > len(month_first) else "mdy"
    spans = [max(micros) - min(micros) for micros in (day_first, month_first)]
    return "dmy" if 5 * spans[0] < spans[1] else "mdy" if 5 * spans[1] < spans[0] else None


def parse_moments(texts: pl.Series, order: str) -> Array:
    """`parse_moment(...).micros` of each text as float64, NaN where there is none."""
    first = texts.drop_nulls().first()
    iso = re.fullmatch(
        r"\d{4}-\d\d-\d\d([T ])\d\d:\d\d:\d\d(\.\d+)?(Z|[+-]\d\d:?\d\d)?", str(first)
    )
    if iso:
        layout = f"%Y-%m-%d{iso[1]}%H:%M:%S%.f{'%#z' if iso[3] else ''}"
        parsed = texts.str.to_datetime(layout, time_unit="us", strict=False, cache=False)
        # Polars reads a 60th second as the 59th.
        if parsed.null_count() == texts.null_count() and not texts.str.contains(":60").any():
            return parsed.to_physical().cast(pl.Float64).to_numpy()
    # Thousands of rows share each minute, so only the seconds need reading row by row.
    parts = texts.str.extract_groups(_SECONDS).struct.unnest()
    minutes = (parts["before"] + ":00" + parts["after"]).fill_null(texts)
    distinct = minutes.drop_nulls().unique()
    micros = [moment and moment.micros for moment in (parse_moment(m, order) for m in distinct)]
    whole = minutes.replace_strict(distinct, pl.Series(micros, dtype=pl.Int64), default=None)
    digits = parts["fraction"]
    if (after_colon := parts["mark"] == ":").any():
        counts = after_colon & digits.str.contains(_MILLISECONDS)
        digits = digits.str.tail(3).str.zfill(3).zip_with(counts, digits)
    within = parts["seconds"] + digits.fill_null("").str.head(6).str.pad_end(6, "0")
    return (whole + within.cast(pl.Int64, strict=False).fill_null(0)).cast(pl.Float64).to_numpy()


def as_datetime(seconds: float, zone: tzinfo | None) -> datetime | None:
    """The moment `seconds` after 1970 began, naive without a `zone`. None if out of range."""
    try:
        moment = EPOCH + timedelta(seconds=seconds)
        return moment.astimezone(zone) if zone else moment.replace(tzinfo=None)
    except (OverflowError, ValueError):
        return None


def as_seconds(moment: datetime) -> float:
    """The inverse of `as_datetime`."""
    return (moment.replace(tzinfo=moment.tzinfo or UTC) - EPOCH).total_seconds()


def offset_at(seconds: float, zone: tzinfo, fold: bool = False) -> float:
    """By how many seconds `zone` is ahead of UTC when its clocks show `seconds` since 1970.

    With `fold`, a time that they show twice is taken for the second.
    """
    moment = as_datetime(min(seconds, 4e9), None)
    offset = moment and zone.utcoffset(moment.replace(fold=fold))
    return offset.total_seconds() if offset else 0.0


def offset_when(seconds: float, zone: tzinfo) -> float:
    """By how many seconds `zone` is ahead of UTC at the moment `seconds` after 1970 began."""
    offset = (moment := as_datetime(min(seconds, 4e9), zone)) and moment.utcoffset()
    return offset.total_seconds() if offset else 0.0
