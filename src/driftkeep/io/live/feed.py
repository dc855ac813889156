"""One subject's live signal: held until its clock and units are known, and then passed on."""

import math
from contextlib import suppress
from dataclasses import dataclass, replace
from datetime import datetime

import numpy as np

from driftkeep.contract import Array
from driftkeep.errors import InputError
from driftkeep.io.clocks.dates import MICRO, Moment, as_seconds
from driftkeep.io.clocks.mending import Clock, Pace
from driftkeep.io.clocks.timestamps import Timebase, counted_timebase, first_stamp, timebase
from driftkeep.io.columns.roles import Roles
from driftkeep.io.columns.units import BLOCK_SECONDS, FASTEST_TURN, Motion, make_recipe, sensor_rows
from driftkeep.io.options import Options
from driftkeep.io.samples import Samples
from driftkeep.io.sheets import Sheet

FEWEST_ROWS = 32
_MOST_ROWS = 8192
_MOST_GLITCHES = 100
_PATIENCE_SECONDS = 10.0


@dataclass(frozen=True, eq=False)
class Stream:
    """A recording that is still going on, as `Layout` and `Windower` need to know it."""

    subject: str
    name: str
    channels: tuple[str, ...]
    rate: float
    gravity: bool | None
    origin: datetime | None
    duration: float = math.inf


@dataclass(frozen=True)
class LiveSamples:
    """The next rows of a stream."""

    stream: Stream
    samples: Samples


@dataclass(frozen=True)
class LabelSpan:
    """A label for an earlier part of a stream, in seconds into it."""

    stream: Stream
    start: float
    end: float
    label: str


Arrival = LiveSamples | LabelSpan
When = float | Moment


class Feed:
    """Decides from fixed numbers of first rows, so that the chunking makes no difference."""

    def __init__(
        self, subject: str, name: str, sheet: Sheet, roles: Roles, options: Options
    ) -> None:
        self._subject, self._name = subject, name
        self._sheet, self._roles, self._options = sheet, roles, options
        self._stream: Stream | None = None
        self._held: list[Samples] = []
        self._spans: list[tuple[When, When, str]] = []
        self._needed = FEWEST_ROWS
        self._latest = 0.0
        self._wild = 0
        self.rows = 0

    def take(self, rows: Samples) -> list[Arrival]:
        """The next rows, with stamps for times, or row numbers where there is no clock."""
        self.rows += len(rows)
        if self._stream:
            return self._passed(rows)
        self._held.append(rows)
        while not self._stream and self.rows >= self._needed:
            self._held = [Samples.join(self._held)]
            self._try_to_start(self._held[0][: self._needed], self._needed >= _MOST_ROWS)
        return self._released() if self._stream else []

    def label(self, start: When, end: When, label: str) -> list[Arrival]:
        """A label for times on the stream's own clock, or for seconds into it."""
        if not self._stream:
            self._spans.append((start, end, label))
            return []
        ways = zip(self._seconds(start), self._seconds(end), strict=True)
        for first, last in ways:
            if last > 0 and first <= self._latest + BLOCK_SECONDS:
                return [LabelSpan(self._stream, first, last, label)]
        raise InputError("the label's times are outside the stream")

    def hurry(self) -> list[Arrival]:
        """Stop waiting, since the subject has gone on to another recording or the input is over."""
        if self._stream:
            return []
        try:
            self._try_to_start(Samples.join(self._held), True)
        except InputError:
            # A few stray rows under a name of their own must not end everyone's stream.
            if self.rows >= FEWEST_ROWS:
                raise
            return []
        return self._released()

    def close(self) -> list[Arrival]:
        """The rows that were still held."""
        arrivals = self.hurry()
        return arrivals + self._passed(self._none, last=True) if self._stream else []

    def _try_to_start(self, rows: Samples, must: bool) -> None:
        self._needed += max(8, self._needed // 16)
        if not must and np.count_nonzero(np.diff(rows.time) > 0) < 3:
            return
        base, stamps = self._timebase(rows.time)
        raw_pace = Pace.of(stamps, rows.values.T) or Pace(1.0)
        pace = raw_pace.in_seconds(base.per_second)
        seconds, sensors = len(rows) / pace.rate, self._roles.sensors
        must |= seconds > _PATIENCE_SECONDS
        too_little = seconds < BLOCK_SECONDS or not np.nan_to_num(rows.values[-8:]).any()
        if too_little and not must and any(sensor.axes for sensor in sensors):
            return
        size = min(len(rows), max(8, int(BLOCK_SECONDS * pace.rate)))
        blocks = rows.values[len(rows) % size :].T.reshape(rows.values.shape[1], -1, size)
        motions = [Motion.of(blocks[where]) for where in sensor_rows(sensors)]
        try:
            self._recipe = make_recipe(sensors, [(m, m) for m in motions], self._options)
        except InputError:
            if must:
                raise
            return
        if self._recipe.doubtful and not must:
            return
        self._base, self._zero, self._clock = base, first_stamp(stamps, raw_pace), Clock(pace)
        self._none = rows[np.arange(0)]
        channels, origin = tuple(self._recipe.terms), base.origin(self._zero, self._options)
        self._stream = Stream(
            self._subject, self._name, channels, pace.rate, self._recipe.gravity, origin
        )

    def _timebase(self, stamps: Array) -> tuple[Timebase, Array]:
        clocks = self._roles.clocks
        base = timebase(self._sheet, clocks, stamps, self._options) if clocks else None
        self._counted = None if base else 0
        if base:
            return base, stamps
        return counted_timebase(self._sheet, self._options), np.arange(float(len(stamps)))

    def _released(self) -> list[Arrival]:
        arrivals = self._passed(Samples.join(self._held))
        spans, self._held, self._spans = self._spans, [], []
        for span in spans:
            with suppress(InputError):
                arrivals += self.label(*span)
        return arrivals

    def _passed(self, rows: Samples, last: bool = False) -> list[Arrival]:
        assert self._stream
        stamps = rows.time
        if self._counted is not None:
            stamps = np.arange(self._counted, self._counted + len(rows), dtype=float)
            self._counted += len(rows)
        time = (stamps - self._zero) / self._base.per_second
        rows = self._clock.push(Samples(time, rows.values, rows.codes, rows.names), last)
        if not rows:
            return []
        self._latest = rows.time[-1]
        self._check_turns(rows.values)
        return [LiveSamples(self._stream, replace(rows, values=self._recipe.apply(rows.values)))]

    def _check_turns(self, values: Array) -> None:
        """A still start can hide that a gyroscope counts in degrees. Later motion can't."""
        if self._recipe.guessed_radians:
            turns = np.abs(values[:, self._recipe.guessed_radians])
            self._wild += int(np.count_nonzero(turns > FASTEST_TURN))
            if self._wild > _MOST_GLITCHES:
                raise InputError(
                    f"the gyroscope of {self._subject} began like one in rad/s, and now reads "
                    "too much for that; give --gyro-unit deg/s"
                )

    def _seconds(self, when: When) -> list[float]:
        """Each way to read a label's time as seconds into the stream, the most usual first."""
        assert self._stream
        start, origin = self._zero / self._base.per_second, self._stream.origin
        if isinstance(when, Moment):
            own_clock = not self._roles.clocks[0].numeric if self._roles.clocks else False
            if own_clock and (when.zone is None) == (self._base.zone is None):
                return [when.micros / MICRO - start]
            same = origin and when.dated and (when.zone is None) == (origin.tzinfo is None)
            return [when.micros / MICRO - as_seconds(origin)] if origin and same else []
        stamped = self._counted is None and self._roles.clocks[0].numeric
        return [*([when / self._base.per_second - start] if stamped else []), when - start, when]
