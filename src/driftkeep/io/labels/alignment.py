"""Lines up the times of labelled intervals with a recording's own."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from datetime import UTC, datetime, tzinfo

import numpy as np

from driftkeep.contract import Array
from driftkeep.errors import InputError
from driftkeep.io.clocks import dates
from driftkeep.io.clocks.mending import with_pauses
from driftkeep.io.clocks.timebase import EPOCH_RANGE, SPREADSHEET_1970, SPREADSHEET_RANGE
from driftkeep.io.recording import Recording

_NEGLIGIBLE_SECONDS, _AS_WELL = 1.0, 0.98
_ZONE_OFFSETS = sorted(np.arange(-12, 14.5, 0.5) * 3600, key=abs)


@dataclass(frozen=True, eq=False)
class Times:
    """Starts and ends as `(2, n)` seconds.

    `kind` is "number" (of no stated unit), "seconds", "elapsed" (seconds into the recording),
    "rows", "time" or "date". `short` if like 1:30.
    """

    seconds: Array
    kind: str
    zone: tzinfo | None = None
    short: bool = False
    may_count_rows: bool = False
    may_count_ms: bool = False
    has_true_lengths: bool = False
    """Whether the durations are in seconds, however the `short` starts are read."""


def line_up(
    readings: Sequence[Times],
    recording: Recording,
    start: float,
    zone: tzinfo | None,
    remarks: list[str],
) -> tuple[Array, bool]:
    """The intervals in the recording's time as they fit best, and whether they name dates.

    `start` is what the recording's own clock reads at time 0, and `zone` is the user's word on
    times that name none. `remarks` gets a sentence if that clock and time 0 both fit.
    """
    origin, times = recording.origin, readings[0]
    if times.kind == "elapsed":
        return times.seconds, False
    if times.kind == "rows":
        return _times_of_rows(times.seconds, recording), False
    if times.kind == "date" and origin is None:
        raise InputError(
            f"it gives dates, but those of {recording.name} are unknown; give --date-order, or "
            "seconds into the recording"
        )
    dated = [
        way
        for reading in (readings if origin else ())
        for as_dates in _as_dates(reading, origin or dates.EPOCH)
        for way in _since(as_dates, origin or dates.EPOCH, zone, recording)
    ]
    ways = [(way, False) for way in _elapsed(times, recording, start)]
    # Times of day come first only where the zone is known. Else some zone would always fit.
    at = 0 if len(dated) <= 2 else len(ways)
    ways[at:at] = [(way, True) for way in dated]
    fits = np.array([_fit(way, recording.duration) for way, _ in ways])
    best, is_dated = ways[int(np.argmax(fits >= 0.8 * fits.max()))]
    if is_dated and np.count_nonzero(fits[at : at + len(dated)] > fits.max() / 2) > 1:
        raise InputError(
            f"it lines up with {recording.name} in more than one way; write whole dates, and "
            "give --timezone for the times that name no zone, or --date-order"
        )
    as_written = times.kind == "number" and np.array_equal(best, times.seconds)
    if as_written and _too_long_for_seconds(best, recording):
        raise InputError(
            f"as seconds, its times run far past the end of {recording.name}; give their unit in "
            "the columns' names: start_s, start_ms or start_sample, and the same for the end"
        )
    if is_dated or abs(start) < _NEGLIGIBLE_SECONDS:
        return best, is_dated
    return _on_the_better_clock(best, [way for way, _ in ways], recording, start, remarks), False


def _on_the_better_clock(
    best: Array, ways: Sequence[Array], recording: Recording, start: float, remarks: list[str]
) -> Array:
    """The same numbers may be on the recording's own clock, or count from its first row."""
    for shift in (start, -start):
        other = best + shift
        if not any(np.allclose(way, other, rtol=0, atol=1e-3) for way in ways):
            continue
        own, its = (_fit(way, recording.duration) for way in (best, other))
        if its > own / _AS_WELL and _lies_within(other, recording.duration):
            best, shift = other, -shift
        elif its < own * _AS_WELL:
            break
        how = "on the clock" if shift == start else "from the first row"
        doubt = (
            f"its times fit in two ways, and are counted {how} of {recording.name}, whose clock "
            f"begins at {start:g} s; for the other way, make them {abs(shift):g} s "
            + ("later" if shift > 0 else "earlier")
        )
        remarks += [doubt] * (not remarks or "two ways" not in remarks[-1])
        break
    return best


def _lies_within(times: Array, duration: float) -> bool:
    outside = abs(times - times.clip(0, duration))
    return bool((outside[np.isfinite(times)] < _NEGLIGIBLE_SECONDS).all())


def _too_long_for_seconds(times: Array, recording: Recording) -> bool:
    """Whether bare numbers are more likely samples, milliseconds or frames of a video."""
    as_seconds = _fit(times, recording.duration)
    one_of_several = times.shape[1] > 1 == np.count_nonzero(times[0] < recording.duration)
    as_rows = _fit(times, recording.rows)
    return 0 < as_seconds < 0.1 and (one_of_several or as_rows > 0.5)


def _times_of_rows(rows: Array, recording: Recording) -> Array:
    """Looked up, since a gap or a wandering clock puts a row far from its number over the rate."""
    times = recording.duration + (rows - recording.rows + 1).clip(1) / recording.track.pace.rate
    first = 0
    for chunk in recording.track.chunks():
        here = (rows < first + len(chunk)) & (rows >= first)
        times[here] = chunk.time[rows[here].astype(int) - first]
        first += len(chunk)
    return np.where(rows < 0, 0, times)


def _elapsed(times: Times, recording: Recording, start: float) -> Iterator[Array]:
    """The times on the recording's own clock, and as time into it."""
    sizes = [] if times.kind == "date" else [1.0, 60.0] if times.short else [1.0]
    if times.kind == "number" and recording.origin is None and recording.track.per_second >= 1e3:
        sizes.append(recording.track.per_second)
    if times.may_count_ms and not (times.seconds % 1).any():
        sizes.append(1e3)
    if len(recording.track.pauses) and times.kind != "date":
        yield with_pauses(times.seconds, recording.track.pauses) - start
    for size in sizes:
        seconds = times.seconds / size
        if size == 60 and times.has_true_lengths:
            seconds[1] = seconds[0] + (times.seconds[1] - times.seconds[0])
        both = [seconds - start, seconds]
        # Unless the clock is written so too, m:ss is read off a stopwatch or a video.
        yield from reversed(both) if size == 60 and not recording.track.is_written else both
    if times.may_count_rows and not (times.seconds % 1).any():
        yield _times_of_rows(times.seconds, recording)


def _as_dates(times: Times, origin: datetime) -> Iterator[Times]:
    """Each way to take the times for seconds since 1970."""
    seconds, first = times.seconds, times.seconds.min(initial=np.inf)
    if times.kind == "date":
        yield times
    elif times.kind == "time":
        midnight = dates.as_seconds(datetime(origin.year, origin.month, origin.day))
        yield from (replace(times, seconds=seconds + midnight + day) for day in (0, 86400))
    elif times.kind == "number" and SPREADSHEET_RANGE[0] < first < SPREADSHEET_RANGE[1]:
        yield Times((seconds * 86400 - SPREADSHEET_1970).round(3), "date")
    else:
        sizes = (s for s in (1, 1e3, 1e6, 1e9) if EPOCH_RANGE[0] < first / s < EPOCH_RANGE[1])
        yield from (Times(seconds / size, "date", UTC) for size in sizes)


def _since(
    times: Times, origin: datetime, given: tzinfo | None, recording: Recording
) -> Iterator[Array]:
    """Dates as seconds into a recording: one way if both zones are known, else one for each."""
    since = times.seconds - dates.as_seconds(origin)
    known = given or (origin.tzinfo if origin.utcoffset() else None)
    if (times.zone is None) == (origin.tzinfo is None):
        yield since
    elif times.zone is None and known:
        offsets = np.vectorize(dates.offset_at, otypes=[float])
        first, second = (since - offsets(times.seconds, known, fold) for fold in (False, True))
        yield _in_the_recording(first, np.maximum(first, second), recording)
    elif times.zone is not None and times.zone != UTC:
        yield since + np.vectorize(dates.offset_when, otypes=[float])(times.seconds, times.zone)
    else:
        yield from (since + offset for offset in _ZONE_OFFSETS)


def _in_the_recording(first: Array, second: Array, recording: Recording) -> Array:
    """Intervals in the hour that comes twice in autumn, in the pass that was recorded."""
    early, late = (times.clip(0, recording.duration) for times in (first, second))
    has_early, has_late = early[1] > early[0], late[1] > late[0]
    if (has_early & has_late & (early != late).any(axis=0)).any():
        raise InputError(
            f"it has a time that comes twice in {recording.name}, as summer time ends; write its "
            "times with their offsets, such as +02:00 and +01:00"
        )
    return np.where(has_late & ~has_early, second, first)


def _fit(times: Array, duration: float) -> float:
    """The time that the intervals share with a recording, over the time that either takes."""
    times = np.where(np.isinf(times), np.maximum(times[0], duration), times)
    shared = float(np.diff(times.clip(0, duration), axis=0).sum())
    return shared / (duration + float(np.diff(times, axis=0).sum()) - shared or 1)
