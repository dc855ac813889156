"""Makes a stream's time rise strictly, and counts what that took.

- A row that repeats a stamp, or steps back by up to a second, is dropped.
- A lone stamp that leaps away while its neighbours agree is dropped, and so are a few seconds of
  stamps that are over an hour away.
- A clock that wraps round at the hour, at midnight or at 32 bits goes on without a gap.
- After any other longer step back the clock has restarted: time goes on after a gap.
- Where stamps are coarser than the rate, or rows arrive in bursts, they are spread evenly.
"""

from collections.abc import Sequence
from dataclasses import dataclass, field

import numpy as np

from driftkeep._support.compiled import kernel
from driftkeep.contract import Array
from driftkeep.io.samples import Samples

_LONGEST_SLIP = 1.0
_WRAPS = (3600.0, 86400.0, 2**32 / 1e6, 2**32 / 1e3)
_BURST = 0.3
"""Rows closer than this share of the usual step arrived together."""
_FAR, _ABSURD, _STRAY_SECONDS = 3600.0, 4e9, 5.0
_MOST_HELD = 1 << 16
_UNSTAMPED, _REPEATED, _BACKWARD, _RESTARTS = range(4)


def longest_step(rate: float) -> float:
    """The longest step in seconds that is interpolated over. A longer one is a gap."""
    return max(0.25, 3.5 / rate)


def with_pauses(time: Array, pauses: Array) -> Array:
    """True time, from a clock that stood still at `pauses[:, 0]` for `pauses[:, 1]` seconds."""
    return time + np.r_[0, pauses[:, 1].cumsum()][pauses[:, 0].searchsorted(time, "right")]


@dataclass(frozen=True, slots=True)
class Pace:
    """Rows per unit of time and, where many rows share each stamp, the time between stamps."""

    rate: float
    tick: float = 0.0

    @classmethod
    def of(cls, time: Array, values: Array | None = None) -> "Pace | None":
        """Judged from some consecutive times. None if they advance too seldom to tell.

        `(columns, rows)` values tell rows that were written twice from rows that share a stamp.
        """
        steps = time[1:] - time[:-1]
        steps.sort()
        if len(steps) and 0 < steps[0] <= steps[-1] < 1.75 * steps[0]:
            return cls(len(steps) / float(time[-1] - time[0]))
        stamped = np.isfinite(time)
        steps = np.diff(time[stamped])
        rises = np.sort(steps[steps > 0])
        if not len(rises):
            return None
        median = float(rises[len(rises) // 2])
        if values is not None and _are_copies(values[:, stamped], steps == 0):
            steps = steps[steps != 0]
        mean = float(np.minimum(rises, rises[int(0.98 * (len(rises) - 1))]).mean())
        in_bursts = np.mean(rises > 4 * median) > 0.04
        if in_bursts and mean > 4 * median:
            return cls._of_shared(steps, steps >= _BURST * mean)
        if np.mean(steps == 0) > 0.15:
            return cls._of_shared(steps, steps > 0)
        if in_bursts and mean > 2 * median:
            return cls(1 / mean)
        # Rounded stamps step by one tick more now and then, which doubles a step of one tick.
        is_one_tick = abs(np.log10(median) - np.round(np.log10(median))) < 1e-3
        usual = rises[(rises > 0.3 * median) & (rises < (2.5 if is_one_tick else 1.75) * median)]
        return cls(1 / float(usual.mean()))

    @classmethod
    def _of_shared(cls, steps: Array, advances: Array) -> "Pace | None":
        rows = np.flatnonzero(advances)
        if len(rows) < 2:
            return None
        ticks = np.diff(np.cumsum(np.maximum(steps, 0))[rows])
        tick = float(np.median(ticks))
        whole = ticks < 3 * tick
        return cls(float(np.diff(rows)[whole].sum() / ticks[whole].sum()), tick) if tick else None

    def in_seconds(self, ticks_per_second: float) -> "Pace":
        """The same pace, from a clock that counts in other units."""
        return Pace(float(f"{self.rate * ticks_per_second:.9g}"), self.tick / ticks_per_second)


def _are_copies(values: Array, repeats: Array) -> bool:
    """Whether rows that repeat a stamp repeat the values too, as other rows don't."""
    same = (values[:, 1:] == values[:, :-1]).all(axis=0)
    return bool(repeats.any() and same[repeats].mean() > 0.9 and same[~repeats].mean() < 0.5)


@dataclass(slots=True)
class Tally:
    """What was met in a recording. `gaps` holds the start and end of each, in seconds."""

    rows: int = 0
    duration: float = 0.0
    gaps: list[tuple[float, float]] = field(default_factory=list)
    unstamped: int = 0
    repeated: int = 0
    backward: int = 0
    restarts: int = 0
    missing: int = 0
    set_back: bool = False
    """Whether its clock went back by just an hour."""
    idle: Sequence[tuple[float, float]] = ()
    """When its device slept and only repeated a sample."""


class Clock:
    """Mends the times of consecutive chunks, with the same result for any chunking."""

    def __init__(self, pace: Pace) -> None:
        self._pace = pace
        self._gap = longest_step(pace.rate)
        self._held: Samples | None = None
        self._state = np.array([np.nan, 0.0, -np.inf])
        self._counts = np.zeros(4, np.int64)

    def push(self, rows: Samples, last: bool = False) -> Samples:
        """The rows whose time is now settled. With `last`, none is held back."""
        if self._held is not None:
            rows = Samples.join([self._held, rows])
            last |= len(self._held) > _MOST_HELD
        time = np.array(rows.time, np.float64)
        settled, kept = _mend(
            time, self._pace.rate, self._pace.tick, self._gap, last, self._state, self._counts
        )
        self._held = rows[settled:].copy() if settled < len(rows) else None
        mended = Samples(time, rows.values, rows.codes, rows.names)
        return mended if kept == len(rows) else mended[np.flatnonzero(np.isfinite(time[:settled]))]

    @property
    def shift(self) -> float:
        """What is now added to the clock's own time, since it restarted or wrapped round."""
        return float(self._state[1])

    def counts(self) -> list[int]:
        """Rows without a usable stamp, with a repeated one and with a backward one; restarts."""
        return self._counts.tolist()


@kernel
def _mend(
    time: Array, rate: float, tick: float, gap: float, last: bool, state: Array, counts: Array
) -> tuple[int, int]:
    """Mend `time` in place, with NaN for rows to drop. Gives how many are settled, and kept."""
    stamp, shift, latest = state[0], state[1], state[2]
    leap = max(_LONGEST_SLIP, gap, 3 * tick)
    row = kept = 0
    while row < len(time):
        now, end = time[row], row + 1
        while tick > 0 and end < len(time) and 0 <= time[end] - time[end - 1] < _BURST / rate:
            end += 1
        leaps = abs(now - stamp) > leap
        if end == len(time) and not last and (leaps or tick > 0):
            break
        following = time[end] if end < len(time) else np.nan
        fault, strays = -1, leaps and abs(following - stamp) <= leap
        if abs(now - stamp) > max(_FAR, leap) and not strays:
            reach = row + min(int(_STRAY_SECONDS * rate), _MOST_HELD // 16)
            for later in range(end, min(reach, len(time))):
                strays |= 0 < time[later] - stamp <= leap + _STRAY_SECONDS
            if not strays and reach > len(time) and not last:
                break
        if not np.isfinite(now) or strays or (np.isnan(stamp) and abs(now) > _FAR * 1e3):
            fault = _UNSTAMPED
        elif leaps and not stamp <= now < stamp + _ABSURD:
            resumes = latest + 2 * gap
            for wrap in _WRAPS:
                if latest < now + shift + wrap <= latest + leap:
                    resumes = now + shift + wrap
            counts[_RESTARTS] += resumes == latest + 2 * gap
            shift = resumes - now
        elif now + shift <= latest:
            fault = _REPEATED if now == stamp else _BACKWARD
        if fault >= 0:
            counts[fault] += end - row
            for dropped in range(row, end):
                time[dropped] = np.nan
        else:
            begin, period = now + shift, 1 / rate
            if tick > 0 and 0 < following - now < 1.5 * (end - row) * period:
                period = (following - now) / (end - row)
            elif tick > 0 and 0 < following - now < 1.5 * tick and not now - stamp <= leap:
                # The first stamp of a stretch began before its first row.
                begin += following - now - (end - row) * period
            for shared in range(row, end):
                latest = time[shared] = begin + (shared - row) * period
            stamp = now
            kept += end - row
        row = end
    state[0], state[1], state[2] = stamp, shift, latest
    return row, kept
