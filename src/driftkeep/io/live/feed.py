"""One subject's live signal: held until its clock and units are known, and then passed on."""

import math
from collections.abc import Callable
from dataclasses import dataclass, field
from datetime import datetime

import numpy as np

from driftkeep.errors import InputError
from driftkeep.io.clocks.mending import Clock, Pace
from driftkeep.io.clocks.timebase import counted_timebase, first_stamp, timebase
from driftkeep.io.columns.motion import BLOCK_SECONDS, Motion, measure
from driftkeep.io.columns.owners import Splitter
from driftkeep.io.columns.units import FASTEST_TURN, make_recipe
from driftkeep.io.labels.late import LateLabels
from driftkeep.io.samples import Samples
from driftkeep.io.text.rows import Span

FEWEST_ROWS = 32
_MOST_ROWS = 8192
_MOST_GLITCHES = 30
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
    guessed_units: dict[str, str] = field(default_factory=dict)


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


class Feed:
    """Decides from fixed numbers of first rows, so that the chunking makes no difference.

    `tell` takes a sentence on whatever is passed over.
    """

    def __init__(
        self, subject: str, name: str, table: Splitter, tell: Callable[[str], None]
    ) -> None:
        self._subject, self._name, self._table, self._tell = subject, name, table, tell
        self.stream: Stream | None = None
        self._held: list[Samples] = []
        self._spans: list[Span] = []
        self._needed = FEWEST_ROWS
        self._latest = 0.0
        self._wild, self._last_wild, self._dropped = 0, -math.inf, 0
        self.rows = 0

    def take(self, rows: Samples) -> list[Arrival]:
        """The next rows, with stamps for times, or row numbers where there is no clock."""
        self.rows += len(rows)
        if self.stream:
            return self._passed(rows)
        self._held.append(rows)
        while not self.stream and self.rows >= self._needed:
            self._held = [Samples.join(self._held)]
            self._try_to_start(self._held[0][: self._needed], self._needed >= _MOST_ROWS)
        return self._released() if self.stream else []

    def label(self, span: Span) -> list[Arrival]:
        """A label for times on the stream's own clock, or for seconds into it."""
        if not self.stream:
            self._spans.append(span)
            return []
        start, end, code, remark = self._late.place(span, self._latest, self._clock.shift)
        if remark:
            self._tell(remark)
        return [LabelSpan(self.stream, start, end, self._table.vocabulary.names[code])]

    def hurry(self) -> list[Arrival]:
        """Stop waiting, since the subject has gone on to another recording or the input is over."""
        if self.stream:
            return []
        self._try_to_start(Samples.join(self._held), True)
        return self._released()

    def close(self) -> list[Arrival]:
        """The rows that were still held."""
        return self.hurry() + self._passed(self._none, last=True)

    def _try_to_start(self, rows: Samples, must: bool) -> None:
        sheet, roles, options = self._table.sheet, self._table.roles, self._table.options
        self._needed += max(8, self._needed // 16)
        if not must and np.count_nonzero(np.diff(rows.time) > 0) < 3:
            return
        base = timebase(sheet, roles.clocks, rows.time, options) if roles.clocks else None
        base = base or counted_timebase(sheet, options)
        stamps = np.arange(float(len(rows))) if base.counts_rows else rows.time
        raw_pace = Pace.of(stamps, rows.values.T) or Pace(1.0)
        pace = raw_pace.in_seconds(base.per_second)
        # A sensor may give zeros while it wakes, and those say nothing of its unit.
        awake = rows.values[np.nan_to_num(rows.values).any(axis=1)]
        must |= len(awake) > _PATIENCE_SECONDS * pace.rate
        size = max(8, int(BLOCK_SECONDS * pace.rate))
        too_little = len(awake) < size
        if too_little and not must and any(sensor.axes for sensor in roles.sensors):
            return
        latest = awake[len(awake) % size :] if len(awake) >= size else rows.values
        motions = [Motion([blocks]) for blocks in measure(roles.sensors, latest.T, pace.rate)]
        try:
            recipe = make_recipe(roles.sensors, [(m, m) for m in motions], options)
        except InputError:
            if must:
                raise
            return
        if recipe.doubtful and not must:
            return
        self._base, self._zero, self._clock = base, first_stamp(stamps, raw_pace), Clock(pace)
        self._late = LateLabels(base, self._zero, options, self._table.vocabulary)
        self._recipe, self._none, self._counted = recipe, rows[np.arange(0)], 0
        unsaid = any(sensor.kind == "gyro" and not sensor.unit for sensor in roles.sensors)
        radians = [s for s, unit in recipe.guessed_units.items() if unit == "rad/s" and unsaid]
        self._turns = [n for n, channel in enumerate(recipe.terms) if channel[:-2] in radians]
        facts = tuple(recipe.terms), pace.rate, recipe.gravity, base.origin(self._zero, options)
        self.stream = Stream(self._subject, self._name, *facts, guessed_units=recipe.guessed_units)

    def _released(self) -> list[Arrival]:
        arrivals = self._passed(Samples.join(self._held))
        spans, self._held, self._spans = self._spans, [], []
        for span in spans:
            try:
                arrivals += self.label(span)
            except InputError as error:
                self._tell(f"{span.label!r} from {span.start} to {span.end} is left out: {error}")
        return arrivals

    def _passed(self, rows: Samples, last: bool = False) -> list[Arrival]:
        assert self.stream
        stamps, count = rows.time, len(rows)
        if self._base.counts_rows:
            stamps = np.arange(self._counted, self._counted + count, dtype=float)
            self._counted += count
        time = (stamps - self._zero) / self._base.per_second
        rows = self._clock.push(Samples(time, rows.values, rows.codes, rows.names), last)
        if (dropped := sum(self._clock.counts()[:3])) > self._dropped + self.stream.rate:
            self._tell(f"rows of {self._subject} left out for their timestamps: {dropped:,} so far")
            self._dropped = 10 * dropped
        if not rows:
            return []
        self._latest = rows.time[-1]
        rows = Samples(rows.time, self._recipe.apply(rows.values), rows.codes, rows.names)
        if self._turns:
            self._blank_wild_turns(rows)
        return [LiveSamples(self.stream, rows)]

    def _blank_wild_turns(self, rows: Samples) -> None:
        """A still start can hide that a gyroscope counts in degrees. Later motion can't."""
        wild = (np.abs(rows.values[:, self._turns]) > FASTEST_TURN).any(axis=1)
        if not wild.any() and rows.time[0] - self._last_wild > BLOCK_SECONDS:
            return
        counts = self._wild + wild.cumsum()
        lasting = np.where(wild & (counts > _MOST_GLITCHES), rows.time, self._last_wild)
        lasting = np.maximum.accumulate(lasting)
        rows.values[rows.time - lasting <= BLOCK_SECONDS] = np.nan
        if lasting[-1] // 60 != self._last_wild // 60 and lasting[-1] > self._last_wild:
            self._tell(
                f"the gyroscope of {self._subject} reads too much for rad/s, so those rows are "
                "left out; if it counts in degrees, give --gyro-unit deg/s"
            )
        self._wild, self._last_wild = counts[-1], lasting[-1]
