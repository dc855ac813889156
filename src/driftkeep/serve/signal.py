"""The samples of a file or a stream, for a plot at any zoom and for the model to read again."""

from bisect import bisect_right
from collections.abc import Callable, Iterator
from typing import NamedTuple

import numpy as np

from driftkeep.contract import Array
from driftkeep.io import UNLABELLED, Recording, Samples, Stream, longest_step
from driftkeep.serve.rows import Rows

_BLOCK_ROWS = 64
_CHUNK_ROWS = 1 << 17


class Envelope(NamedTuple):
    """The least and the greatest values around each time. A row of NaN stands for a gap."""

    time: Array
    low: Array
    high: Array


class Signal:
    """One thread may append while others read. `begins` has the first time after each gap."""

    def __init__(self, source: Recording | Stream, name: str) -> None:
        self.subject, self.name, self.origin = source.subject, name, source.origin
        self.channels, self.rate, self.gravity = source.channels, source.rate, source.gravity
        self.duration, self.begins = 0.0, list[float]()
        values = ("f4", (len(self.channels),))
        self._rows = Rows(np.dtype([("time", "f8"), ("values", *values)]))
        self._blocks = np.empty(0, [("time", "f8"), ("low", *values), ("high", *values)])
        self._summarised = 0

    @property
    def bytes(self) -> int:
        return len(self._rows) * self._rows.dtype.itemsize

    def append(self, samples: Samples) -> None:
        """Rows with a missing value are left out, as the model leaves them out."""
        whole = np.isfinite(samples.values).all(axis=1)
        if not len(samples := samples if whole.all() else samples[np.flatnonzero(whole)]):
            return
        rows = np.empty(len(samples), self._rows.dtype)
        rows["time"], rows["values"] = samples.time, samples.values
        steps = np.diff(samples.time, prepend=self.duration if self.begins else -np.inf)
        self._rows.append(rows)
        self.begins += samples.time[steps > longest_step(self.rate)].tolist()
        self.duration = float(samples.time[-1])
        self._summarise()

    def between(self, start: float, end: float) -> Iterator[Samples]:
        """The rows from `start` to `end` seconds, in batches of bounded size."""
        first, last = self._rows_around(start, end)
        for begin in range(first, last, _CHUNK_ROWS):
            rows = self._rows.read(begin, min(begin + _CHUNK_ROWS, last))
            rows = rows[rows["time"].searchsorted(start) : rows["time"].searchsorted(end, "right")]
            if len(rows):
                codes = np.full(len(rows), UNLABELLED, np.int16)
                yield Samples(rows["time"].copy(), rows["values"].copy("F"), codes)

    def last_begin(self, time: float) -> float:
        """The start of the stretch without gaps that holds `time`, or that comes before it."""
        return self.begins[max(0, bisect_right(self.begins, time) - 1)]

    def envelope(self, start: float, end: float, points: int) -> Envelope:
        """About `points` rows for the span, or every sample if there are fewer."""
        first, last = self._rows_around(start, end)
        if last - first >= points * _BLOCK_ROWS:
            blocks = self._blocks[first // _BLOCK_ROWS : last // _BLOCK_ROWS]
            time, low, high = blocks["time"], blocks["low"], blocks["high"]
            step = _BLOCK_ROWS / self.rate
        else:
            rows, step = self._rows.read(first, last), 1 / self.rate
            time, low, high = rows["time"], rows["values"], rows["values"]
        width = (end - start) / points
        if len(time) > points + 2 * _BLOCK_ROWS:
            (firsts,) = np.diff(time // width, prepend=-1).nonzero()
            time = time[firsts]
            low, high = np.minimum.reduceat(low, firsts), np.maximum.reduceat(high, firsts)
        gaps = np.flatnonzero(np.diff(time) > 2 * (width + step) + longest_step(self.rate)) + 1
        return Envelope(*(np.insert(part, gaps, np.nan, axis=0) for part in (time, low, high)))

    def whole(self) -> Recording:
        """The signal as far as it goes now."""
        end = self.duration
        return Replay(self, end, lambda: self.between(0, end))

    def _rows_around(self, start: float, end: float) -> tuple[int, int]:
        count = self._summarised
        times = self._blocks["time"][:count]
        first, last = (bisect_right(times, time) for time in (start, end))
        return max(0, first - 1) * _BLOCK_ROWS, (
            last * _BLOCK_ROWS + 1 if last < count else len(self._rows)
        )

    def _summarise(self) -> None:
        done, count = self._summarised, len(self._rows) // _BLOCK_ROWS
        if count == done:
            return
        rows = self._rows.read(done * _BLOCK_ROWS, count * _BLOCK_ROWS)
        if count > len(self._blocks):
            self._blocks = np.concatenate([self._blocks, np.zeros(count, self._blocks.dtype)])
        values = rows["values"].T.copy().reshape(len(self.channels), -1, _BLOCK_ROWS)
        new = self._blocks[done:count]
        new["time"], new["low"], new["high"] = (
            rows["time"][::_BLOCK_ROWS],
            values.min(axis=2).T,
            values.max(axis=2).T,
        )
        self._summarised = count


class Replay(Recording):
    """Some of a signal's rows, as a recording that a model takes."""

    def __init__(
        self, signal: Signal, duration: float, chunks: Callable[[], Iterator[Samples]]
    ) -> None:
        self.subject, self.name, self.files = signal.subject, signal.name, ()
        self.rate, self.origin = signal.rate, signal.origin
        self._signal, self._duration, self._chunks = signal, duration, chunks

    @property
    def channels(self) -> tuple[str, ...]:
        return self._signal.channels

    @property
    def gravity(self) -> bool | None:
        return self._signal.gravity

    @property
    def guessed_units(self) -> dict[str, str]:
        return {}  # They were checked when the signal was opened.

    @property
    def duration(self) -> float:
        return self._duration

    def chunks(self) -> Iterator[Samples]:
        return self._chunks()
