"""Places spans of recordings on the wearer's own clock, across clock changes."""

from collections.abc import Sequence
from datetime import UTC, datetime, timedelta, tzinfo

import polars as pl

from driftkeep.io import Recording

MICROSECONDS = 1_000_000
"""In a second. Moments are whole microseconds since 1970, so that sums are exact."""

_EPOCH = datetime(1970, 1, 1, tzinfo=UTC)
_QUARTER = 900 * MICROSECONDS
"""Every zone's hours begin, and its clocks change, on a quarter of an hour in UTC."""


def on_the_clock(spans: pl.DataFrame, recordings: Sequence[Recording]) -> pl.DataFrame:
    """The spans, cut so that each lies within one local hour.

    They gain `begin` and `finish` as moments, `dated`, and `offset`: how many microseconds the
    local clock is ahead of UTC, or null where the recording names no zone.
    """
    zones = list(dict.fromkeys(map(_zone, recordings)))
    sources = pl.DataFrame(
        [(_zero(r), r.origin is not None, zones.index(_zone(r))) for r in recordings],
        {"zero": pl.Int64, "dated": pl.Boolean, "zone": pl.Int64},
        orient="row",
    )
    begin, finish, quarter = pl.col("begin"), pl.col("finish"), pl.col("quarter")
    pieces = (
        spans.hstack(sources[spans["source"]])
        .with_columns(begin=_moment("start"), finish=_moment("end"))
        .filter(finish > begin)
        .with_columns(quarter=pl.int_ranges(begin // _QUARTER, (finish - 1) // _QUARTER + 1))
        .explode("quarter")
        .with_columns(
            begin=pl.max_horizontal(begin, quarter * _QUARTER),
            finish=pl.min_horizontal(finish, (quarter + 1) * _QUARTER),
        )
    )
    quarters = pieces.select("zone", "quarter").unique()
    offsets = [_offset(zones[zone], number * _QUARTER) for zone, number in quarters.iter_rows()]
    quarters = quarters.with_columns(offset=pl.Series(offsets, dtype=pl.Int64))
    pieces = pieces.join(quarters, ["zone", "quarter"], maintain_order="left")
    return pieces.drop("start", "end", "zero", "zone", "quarter")


def _moment(seconds: str) -> pl.Expr:
    return pl.col("zero") + (pl.col(seconds) * MICROSECONDS).round().cast(pl.Int64)


def _zone(recording: Recording) -> tzinfo | None:
    return recording.origin.tzinfo if recording.origin else None


def _zero(recording: Recording) -> int:
    """The moment of time 0. A clock with no zone is read as if it were UTC."""
    if recording.origin is None:
        return 0
    zoned = recording.origin.replace(tzinfo=recording.origin.tzinfo or UTC)
    return (zoned - _EPOCH) // timedelta(microseconds=1)


def _offset(zone: tzinfo | None, moment: int) -> int | None:
    if zone is None:
        return None
    ahead = (_EPOCH + timedelta(microseconds=moment)).astimezone(zone).utcoffset()
    return (ahead or timedelta()) // timedelta(microseconds=1)
