"""The rows of one recording in one file, as they were written."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from datetime import datetime
from typing import Any, NamedTuple

import numpy as np

from driftkeep.contract import Array
from driftkeep.recordings.clock import Clock, Pace, Tally, longest_step
from driftkeep.recordings.files import File
from driftkeep.recordings.labeller import Labeller
from driftkeep.recordings.samples import Samples
from driftkeep.recordings.sensors import Sensor
from driftkeep.recordings.spool import Spool
from driftkeep.recordings.units import BLOCK_SECONDS, Motion

_STAMPS_FOR_PACE = 20_000
_MOST_ROWS_TO_SORT = 10_000_000


class Piece(NamedTuple):
    """Consecutive rows, as `Spool.keep` returned them. `values` is `(columns, rows)`."""

    stamps: Any
    values: Any
    codes: Any


@dataclass(eq=False)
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
    motions: list[tuple[Motion, Motion]] = field(default_factory=list)
    """How each sensor moves here, and in the whole file."""

    @property
    def start(self) -> float:
        """Time 0 in seconds on the file's own clock."""
        return self.zero / self.per_second

    def add(self, spool: Spool, stamps: Array | None, values: Array, codes: Array) -> None:
        """Append rows. Without stamps, they are numbered."""
        if stamps is None:
            stamps = np.arange(self.tally.rows, self.tally.rows + len(codes), dtype=float)
        self.pieces.append(Piece(*map(spool.keep, (stamps, values, codes))))
        self.tally.rows += len(codes)
        if np.isnan(values.min()):
            self.tally.missing += int(np.isnan(values).sum())

    def number_rows(self, spool: Spool) -> None:
        """Replace the stamps by the rows' numbers."""
        first = 0
        for index, piece in enumerate(self.pieces):
            numbers = np.arange(first, first := first + piece.stamps.shape[0], dtype=float)
            self.pieces[index] = piece._replace(stamps=spool.keep(numbers))

    def some_stamps(self) -> Array:
        """The first few thousand."""
        return self._first("stamps")

    def own_pace(self) -> Pace | None:
        """The pace of its first rows, in the units of its stamps."""
        return Pace.of(self.some_stamps(), self._first("values"))

    def _first(self, part: str) -> Array:
        arrays: list[Array] = []
        for piece in self.pieces:
            arrays.append(np.asarray(getattr(piece, part))[..., :_STAMPS_FOR_PACE])
            if sum(array.shape[-1] for array in arrays) >= _STAMPS_FOR_PACE:
                break
        return np.concatenate(arrays, axis=-1)

    def chunks(self, labeller: Labeller | None = None) -> Iterator[Samples]:
        """The rows with mended times."""
        clock = Clock(self.pace)
        for piece in self.pieces:
            rows = Samples(
                self._time(piece), np.asarray(piece.values).T, np.asarray(piece.codes), self.names
            )
            rows = labeller(rows) if labeller and labeller.by_stamps else rows
            if rows := clock.push(rows, last=piece is self.pieces[-1]):
                yield labeller(rows) if labeller and not labeller.by_stamps else rows

    def _time(self, piece: Piece) -> Array:
        return (np.asarray(piece.stamps) - self.zero) / self.per_second

    def survey(self) -> None:
        """Count what is wrong with the clock."""
        clock, tally = Clock(self.pace), self.tally
        tally.gaps, latest = [], np.empty(0)
        for piece in self.pieces:
            time = self._time(piece)
            bare = Samples(time, np.empty((len(time), 0), np.float32), np.empty(len(time), np.int8))
            time = np.concatenate([latest, clock.push(bare, last=piece is self.pieces[-1]).time])
            before = np.flatnonzero(time[1:] - time[:-1] > longest_step(self.pace.rate))
            tally.gaps += zip(time[before].tolist(), time[before + 1].tolist(), strict=True)
            latest = time[-1:]
        tally.duration = float(latest.max(initial=0))
        tally.unstamped, tally.repeated, tally.backward, tally.restarts = clock.counts()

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
        self.pieces = [Piece(*map(spool.keep, (stamps, values, codes[order])))]
        return True

    def blocks(self) -> Array:
        """Blocks of two seconds from all over the track, as `(columns, blocks, rows)`."""
        pieces = [self.pieces[n] for n in _spread(len(self.pieces), 6)]
        parts = [np.asarray(piece.values) for piece in pieces]
        size = min(max(8, int(BLOCK_SECONDS * self.pace.rate)), max(p.shape[1] for p in parts))
        whole = [p[:, : p.shape[1] // size * size].reshape(len(p), -1, size) for p in parts]
        return np.concatenate([part[:, _spread(part.shape[1], 48)] for part in whole], axis=1)


def _spread(count: int, most: int) -> Array:
    return np.arange(count) if count <= most else np.arange(most) * count // most
