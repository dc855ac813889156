"""The rows of one recording in one file, as they were written."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field, replace
from datetime import datetime, tzinfo
from itertools import pairwise
from typing import Any, NamedTuple

import numpy as np

from driftkeep.contract import Array
from driftkeep.io.clocks.mending import Clock, Pace, Tally, longest_step
from driftkeep.io.clocks.zones import clock_changes
from driftkeep.io.columns.motion import Motion
from driftkeep.io.columns.sensors import Sensor
from driftkeep.io.files import File
from driftkeep.io.labels.timeline import Labeller
from driftkeep.io.labels.vocabulary import UNLABELLED
from driftkeep.io.samples import Samples
from driftkeep.io.sheets import Sheet
from driftkeep.io.spool import Spool

_STAMPS_FOR_PACE = 20_000
_MOST_ROWS_TO_SORT = 10_000_000
_IDLE_SECONDS = 3.0
_MOST_LOST = 1 << 16


class Piece(NamedTuple):
    """Consecutive rows, as `Spool.keep` returned them. `values` is `(columns, rows)`."""

    stamps: Any
    values: Any
    codes: Any


@dataclass(eq=False, slots=True)
class Track:
    """Time in seconds is `(stamp - zero) / per_second`."""

    subject: str | None
    recording: str | None
    sensors: Sequence[Sensor]
    names: Sequence[str]
    file: File | None
    pieces: list[Piece] = field(default_factory=list)
    tally: Tally = field(default_factory=Tally)
    zero: float = 0.0
    per_second: float = 1.0
    pace: Pace = field(default_factory=lambda: Pace(1.0))
    epoch: float | None = None
    origin: datetime | None = None
    motions: Sequence[tuple[Motion, Motion]] = ()
    """How each sensor moves here, and in the whole file. Dropped once the units are known."""
    sheet: Sheet | None = None
    """Its table, until the recording is made."""
    late: Labeller | None = None
    """From the late labels among its rows."""
    pauses: Any = ()
    """As in its sheet. They are in its time already."""
    offsets: list[tuple[float, int]] = field(default_factory=list)
    """From when, in seconds since 1970, its stamps were written with each offset from UTC."""
    was_local: bool = False
    """Whether its stamps were local times that summer time changed, and now count true time."""
    is_written: bool = False
    """Whether its stamps are times such as 1:30.5, and not plain numbers."""
    last_stamp: float = 0.0
    widest_step: float = math.inf
    """Between stamps. Infinite unless they all clearly rise."""

    @property
    def start(self) -> float:
        """Time 0 in seconds on the file's own clock."""
        return self.zero / self.per_second

    @property
    def is_sound(self) -> bool:
        """Whether its clock has nothing to mend and no gap."""
        widest = 1.01 * self.widest_step / self.per_second
        return not self.pace.tick and widest < longest_step(self.pace.rate)

    def add(self, spool: Spool, stamps: Array | None, values: Array, codes: Array) -> None:
        """Append rows. Without stamps, they are numbered."""
        if stamps is None:
            stamps = np.arange(self.tally.rows, self.tally.rows + len(codes), dtype=float)
        self._follow(stamps)
        self.pieces.append(Piece(*spool.keep(stamps, values, codes)))
        self.tally.rows += len(codes)
        if math.isnan(values.min()):
            self.tally.missing += int(np.isnan(values).sum())

    def _follow(self, stamps: Array) -> None:
        """Note the steps of the next piece, so that a sound clock needs no second look."""
        joined = np.concatenate([[self.last_stamp], stamps]) if self.pieces else stamps
        steps = joined[1:] - joined[:-1]
        widest = float(steps.max(initial=0))
        if not (widest and steps.min() > widest / 1000):
            widest = math.inf
        self.widest_step = max(self.widest_step, widest) if self.pieces else widest
        self.last_stamp = float(stamps[-1])

    def number_rows(self, spool: Spool) -> None:
        """Replace the stamps by the rows' numbers."""
        first = 0
        for index, piece in enumerate(self.pieces):
            numbers = np.arange(first, first := first + piece.stamps.shape[0], dtype=float)
            self.pieces[index] = piece._replace(stamps=spool.keep(numbers)[0])
        self.last_stamp, self.widest_step = first - 1.0, 1.0

    def follow_counter(self, spool: Spool) -> None:
        """Number the rows from 0 by stamps that count packets, and may go round or restart."""
        pieces, self.pieces, last = self.pieces, [], np.nan
        for piece in pieces:
            counts = np.r_[last, np.asarray(piece.stamps)]
            steps, last = np.diff(counts), counts[-1]
            laps = np.where(counts[:-1] < 256, 256, _MOST_LOST)
            steps = np.where((steps < 0) & (counts[1:] > 1), steps % laps, steps)
            (garbled,) = np.nonzero((counts[2:] - counts[:-2]) % laps[:-1] == 2)
            steps[garbled] = steps[garbled + 1] = 1
            steps = np.where((steps > 1) & (steps < _MOST_LOST), steps, 1)
            stamps = steps.cumsum() + (self.last_stamp if self.pieces else -1)
            self._follow(stamps)
            self.pieces.append(piece._replace(stamps=spool.keep(stamps)[0]))

    def follow_zone(self, spool: Spool, zone: tzinfo, per_second: float, epoch: float) -> None:
        """Make stamps in local time count true time across the zone's changes of summer time."""
        pieces, last, lost = self.pieces, np.nan, 0.0
        self.pieces = []
        for piece in pieces:
            written = np.asarray(piece.stamps)
            walls, steps = np.r_[last, written / per_second + epoch], np.zeros(len(written))
            for row, seconds in clock_changes(walls, zone):
                steps[row - 1], self.was_local = seconds, True
            stamps = written + (lost + steps.cumsum()) * per_second
            self._follow(stamps)
            self.pieces.append(
                piece._replace(stamps=spool.keep(stamps)[0]) if self.was_local else piece
            )
            last, lost = walls[-1], lost + steps.sum()

    def some_stamps(self) -> Array:
        """The first few thousand."""
        return self._first("stamps")

    def _first(self, part: str) -> Array:
        arrays: list[Array] = []
        for piece in self.pieces:
            arrays.append(np.asarray(getattr(piece, part))[..., :_STAMPS_FOR_PACE])
            if sum(array.shape[-1] for array in arrays) >= _STAMPS_FOR_PACE:
                break
        return np.concatenate(arrays, axis=-1)

    def pace_of(self, some_stamps: Array) -> Pace | None:
        """The pace of its whole clock, in the units of its stamps."""
        may_repeat = self.widest_step == math.inf
        pace = Pace.of(some_stamps, self._first("values") if may_repeat else None)
        if pace and not pace.tick and self.tally.rows > len(some_stamps):
            pieces = self.pieces[:: len(self.pieces) // 16 + 1]
            stamps = np.concatenate([np.asarray(piece.stamps) for piece in pieces])
            stretches = np.array_split(stamps, len(stamps) // 1000 + 1)
            whole = Pace.of(np.concatenate(stretches[:: len(stretches) // 64 + 1]))
            return whole if whole and not whole.tick else pace
        return pace

    def chunks(self, labeller: Labeller | None = None) -> Iterator[Samples]:
        """The rows with mended times."""
        clock, idle = None if self.is_sound else Clock(self.pace), np.ravel(self.tally.idle)
        labellers = list(filter(None, (self.late, labeller)))
        for piece in self.pieces:
            rows = Samples(
                self._time(piece), np.asarray(piece.values).T, np.asarray(piece.codes), self.names
            )
            for each in labellers:
                rows = each(rows) if each.by_stamps else rows
            if rows := clock.push(rows, last=piece is self.pieces[-1]) if clock else rows:
                for each in labellers:
                    rows = rows if each.by_stamps else each(rows)
                if len(idle) and rows.codes.max() != UNLABELLED:
                    is_idle = idle.searchsorted(rows.time, "right") % 2 == 1
                    rows = replace(rows, codes=np.where(is_idle, UNLABELLED, rows.codes))
                yield rows

    def readings(self) -> list[tuple[float, float]]:
        """After each piece: the mended time, and what restarts have added to the clock's own."""
        clock, latest, found = Clock(self.pace), 0.0, []
        for piece in self.pieces:
            latest = float(clock.push(self._bare(piece)).time.max(initial=latest))
            found.append((latest, clock.shift))
        return found

    def _bare(self, piece: Piece) -> Samples:
        time = self._time(piece)
        return Samples(time, np.empty((len(time), 0), np.float32), np.empty(len(time), np.int8))

    def find_idle(self) -> None:
        """Note the stretches in which every row is the one before it again."""
        idle, last = list[tuple[float, float]](), np.array(np.nan)
        began, first, count = 0.0, 0, 0
        for rows in self.chunks():
            values = rows.values.T
            is_news = np.r_[(values[:, 0] != last).any(), (values[:, 1:] != values[:, :-1]).any(0)]
            news = np.flatnonzero(is_news)
            firsts, times = np.r_[first, count + news], np.r_[began, rows.time[news]]
            long = np.flatnonzero(np.diff(firsts) > _IDLE_SECONDS * self.pace.rate)
            idle += zip(times[long].tolist(), times[long + 1].tolist(), strict=True)
            began, first, last, count = (
                float(times[-1]),
                firsts[-1],
                values[:, -1],
                count + len(rows),
            )
        to_the_end = count - first > _IDLE_SECONDS * self.pace.rate
        self.tally.idle = idle + [(began, self.tally.duration + 1 / self.pace.rate)] * int(
            to_the_end
        )

    def _time(self, piece: Piece) -> Array:
        time = np.asarray(piece.stamps) - self.zero
        time /= self.per_second
        return time

    def survey(self) -> None:
        """Count what is wrong with the clock."""
        if self.is_sound:
            duration = (self.last_stamp - self.zero) / self.per_second
            self.tally = Tally(self.tally.rows, duration, missing=self.tally.missing)
            return
        clock, tally = Clock(self.pace), self.tally
        tally.gaps, latest = [], np.empty(0)
        for piece in self.pieces:
            mended = clock.push(self._bare(piece), last=piece is self.pieces[-1])
            time = np.concatenate([latest, mended.time])
            before = np.flatnonzero(time[1:] - time[:-1] > longest_step(self.pace.rate))
            tally.gaps += zip(time[before].tolist(), time[before + 1].tolist(), strict=True)
            latest = time[-1:]
        tally.duration = float(latest.max(initial=0))
        tally.unstamped, tally.repeated, tally.backward, tally.restarts = clock.counts()
        tally.set_back = abs(clock.shift - 3600) < 1

    def put_in_order(self, spool: Spool, longest_seam: float = np.inf) -> bool:
        """Sort rows that are only out of order.

        Stretches that share times are left as they are, and so are those that sorting would leave
        further apart than `longest_seam`.
        """
        if self.tally.rows > _MOST_ROWS_TO_SORT:
            return False
        stamps, values, codes = (np.concatenate(p, axis=-1) for p in zip(*self.pieces, strict=True))
        stretch = np.cumsum(np.diff(stamps, prepend=stamps[0]) < 0)
        order = np.argsort(stamps, kind="stable")
        if 2 * stretch[-1] > np.count_nonzero(np.diff(stamps)):
            order = len(stamps) - 1 - np.argsort(stamps[::-1], kind="stable")
        stamps, values = stamps[order], values[:, order]
        copies = (np.diff(stamps) == 0) & (values[:, 1:] == values[:, :-1]).all(axis=0)
        if np.count_nonzero(np.diff(stretch[order][np.r_[True, ~copies]])) > 2 * stretch[-1] + 2:
            return False
        if np.diff(stamps)[np.diff(stretch[order]) != 0].max(initial=0) > longest_seam:
            return False
        self.pieces = []
        self._follow(stamps)
        self.pieces = [Piece(*spool.keep(stamps, values, codes[order]))]
        return True

    def cut(self, cuts: Sequence[int]) -> Iterator["Track"]:
        """The clips that begin at the rows `cuts`, of a track whose stamps count evenly from 0."""
        stamps, values, codes = (np.concatenate(p, axis=-1) for p in zip(*self.pieces, strict=True))
        missing = np.r_[0, np.isnan(values).sum(axis=0).cumsum()]
        for first, end in pairwise([0, *cuts, len(stamps)]):
            rows = end - first
            piece = Piece(stamps[:rows], values[:, first:end], codes[first:end])
            lost = int(missing[end] - missing[first])
            tally = Tally(rows, float(stamps[rows - 1]) / self.per_second, missing=lost)
            yield replace(self, pieces=[piece], tally=tally, last_stamp=stamps[rows - 1])
