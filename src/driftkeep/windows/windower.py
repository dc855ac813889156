"""Cuts a stream of samples into windows, with the same result for any chunking."""

from collections.abc import Iterator, Sequence
from functools import lru_cache

import numpy as np
from numpy.typing import ArrayLike

from driftkeep._support.compiled import kernel
from driftkeep.contract import Array
from driftkeep.io import UNLABELLED, Recording, Samples, Vocabulary, longest_step, spell
from driftkeep.windows import fingerprints
from driftkeep.windows.batch import Windows
from driftkeep.windows.layout import Layout
from driftkeep.windows.resample import DENSE, LOOK_BACK, REACH, SNAP, resample

_BATCH_WINDOWS = 1024
_CONTEXT_ROWS = LOOK_BACK + fingerprints.LONGEST_RUN + fingerprints.MEMORY


def windows(
    recording: Recording, layout: Layout, known: fingerprints.Known | None = None
) -> Iterator[Windows]:
    """All windows of a recording in order, in batches of at most a few thousand."""
    layout.check(recording)
    windower = Windower(layout, recording.channels, recording.rate, known)
    rows = _BATCH_WINDOWS * layout.step
    for chunk in recording.chunks():
        for begin in range(0, len(chunk), rows):
            part = chunk[begin : begin + rows] if len(chunk) > rows else chunk
            if batch := windower.push(part, last=part.time[-1] == recording.duration):
                yield batch
    if batch := windower.close():
        yield batch


class Windower:
    """Takes samples with the given `channels` at about `rate` Hz, and gives windows of `layout`.

    Each stretch between gaps has its own grid, which starts at its first row. Rows with a missing
    value are left out. `known` holds the marks learned earlier.
    """

    def __init__(
        self,
        layout: Layout,
        channels: Sequence[str],
        rate: float,
        known: fingerprints.Known | None = None,
    ) -> None:
        self.layout = layout
        self._known = known or fingerprints.Known()
        self._picks = slice(None) if channels == layout.channels else layout.pick(channels)
        self._usually_dense = bool(rate > DENSE * layout.rate)
        self._names: list[str] = []
        self._none = _no_windows(len(layout.channels), layout.length)
        self._restart()

    def push(self, samples: Samples, last: bool = False) -> Windows:
        """Take the next rows, and give the windows that they complete. `last` also closes."""
        if not len(samples):
            return self.close() if last else self._none
        adopted = Samples(samples.time, samples.values[:, self._picks], self._codes(samples))
        if not last and samples.time[-1] < self._due and self._goes_on(samples.time):
            # A copy, since the caller may reuse its buffers.
            self._pending.append(adopted.copy())
            return self._none
        self._pending.append(adopted)
        return self._cut(closing=last)

    def close(self) -> Windows:
        """End the stretch, and give the windows that were waiting for later rows."""
        if self._pending and self._pending[-1].time[-1] >= self._due:
            return self._cut(closing=True)
        self._restart()
        return self._none

    def _restart(self) -> None:
        self._pending: list[Samples] = []
        self._anchor: float | None = None
        self._next_point = 0
        self._due = -np.inf

    def _goes_on(self, time: Array) -> bool:
        """Whether time keeps rising, so that no new stretch has begun earlier on the clock."""
        rises = len(time) == 1 or (time[1:] > time[:-1]).all()
        return bool(rises and time[0] > self._pending[-1].time[-1])

    def _codes(self, samples: Samples) -> Array:
        """Label codes that hold across pushes."""
        names = list(samples.names)
        if names[: len(self._names)] == self._names:
            self._names = names
            return samples.codes
        vocabulary = Vocabulary()
        codes = [vocabulary.code(name) for name in self._names + names][len(self._names) :]
        self._names = vocabulary.names
        return np.array([*codes, UNLABELLED], np.int16)[samples.codes]

    def _cut(self, closing: bool) -> Windows:
        rows, self._pending = Samples.join(self._pending), []
        gap = longest_step(self.layout.rate)
        if _is_unbroken(_plain(rows.time, np.float64), _plain(rows.values.T, np.float32), gap):
            return self._cut_stretch(rows, closing)
        rows = rows[np.flatnonzero(np.isfinite(rows.values).all(axis=1))]
        if not len(rows):
            return self._none
        steps = np.diff(rows.time)
        breaks = np.flatnonzero((steps > gap) | (steps <= 0)) + 1
        batches = []
        for begin, end in zip([0, *breaks], [*breaks, len(rows)], strict=True):
            batches.append(self._cut_stretch(rows[begin:end], closing or end < len(rows)))
        return Windows.join([batch for batch in batches if batch] or [self._none])

    def _cut_stretch(self, rows: Samples, complete: bool) -> Windows:
        layout = self.layout
        anchor = float(rows.time[0]) if self._anchor is None else self._anchor
        place = (rows.time - anchor) * layout.rate
        batch = self._none
        if place[-1] + SNAP >= self._next_point + layout.length - 1:
            batch = self._windows(rows, place, anchor, complete)
        if complete:
            self._restart()
            return batch
        self._anchor = anchor
        self._next_point += len(batch) * layout.step
        self._due = anchor + (self._next_point + layout.length - 1 - 2 * SNAP) / layout.rate
        needed = max(0, int(place.searchsorted(self._next_point - REACH)) - _CONTEXT_ROWS)
        self._pending = [rows[needed:].copy()]
        return batch

    def _windows(self, rows: Samples, place: Array, anchor: float, complete: bool) -> Windows:
        length, step, rate = self.layout.length, self.layout.step, self.layout.rate
        values = _plain(rows.values.T, np.float32)
        grid = resample(
            place, values, self._next_point, usually_dense=self._usually_dense, complete=complete
        )
        count = (grid.shape[1] - length) // step + 1
        if count <= 0:
            return self._none
        points = np.arange(self._next_point, self._next_point + count * step, step, dtype=float)
        bounds = place[:-1].searchsorted(points[:, None] + _landmarks(length, step))
        return Windows(
            _overlapping(grid, count, length, step),
            anchor + points / rate,
            anchor + (points + length) / rate,
            spell(_sole_codes(rows.codes, bounds[:, 0], bounds[:, -1]), self._names),
            *fingerprints.fingerprint(
                values, fingerprints.run_length(length, step), bounds, self._known
            ),
        )


_no_windows = lru_cache(Windows.none)


@lru_cache
def _landmarks(length: int, step: int) -> Array:
    """Where a window starts, where its middle hop starts and ends, and where it ends."""
    margin = max(0, length - step) // 2
    return np.array([0, margin, margin + min(step, length) - 1, length - 1]) - SNAP


def _overlapping(grid: Array, count: int, length: int, step: int) -> Array:
    """Windows as a read-only view."""
    across, along = grid.strides
    shape, strides = (count, len(grid), length), (step * along, across, along)
    view = np.ndarray(shape, grid.dtype, grid, strides=strides)
    view.flags.writeable = False
    return view


def _plain(numbers: ArrayLike, dtype: type) -> Array:
    """In the one form that kernels are compiled for."""
    array: Array = np.ascontiguousarray(numbers, dtype)
    return array if array.flags.writeable else array.copy()


def _sole_codes(codes: Array, first: Array, last: Array) -> Array:
    """The code that all rows from `first` to `last` share, else the code for no label."""
    (changes,) = (codes[1:] != codes[:-1]).nonzero()
    sole = codes[first]
    if len(changes):
        sole[changes.searchsorted(first) != changes.searchsorted(last)] = UNLABELLED
    return sole


@kernel
def _is_unbroken(time: Array, values: Array, gap: float) -> bool:
    """Whether time rises with no gap, and no value is missing."""
    faults = 0
    for row in range(len(time) - 1):
        step = time[row + 1] - time[row]
        faults += (step <= 0) | (step > gap)
    for channel in range(len(values)):
        for row in range(len(time)):
            faults += not abs(values[channel, row]) < np.inf
    return faults == 0
