"""Cuts a stream of samples into windows, with the same result for any chunking."""

from collections.abc import Iterator, Sequence

import numpy as np
from numpy.lib.stride_tricks import as_strided

from driftkeep.contract import Array
from driftkeep.recordings import marks
from driftkeep.recordings.clock import longest_step
from driftkeep.recordings.labels import UNLABELLED, Vocabulary
from driftkeep.recordings.layout import Layout
from driftkeep.recordings.recording import Recording
from driftkeep.recordings.resample import DENSE, LOOK_BACK, REACH, SNAP, resample
from driftkeep.recordings.samples import Samples, Windows, spell

_BATCH_WINDOWS = 1024
_CONTEXT_ROWS = LOOK_BACK + marks.LONGEST_RUN + marks.MEMORY


def windows(recording: Recording, layout: Layout, known: Array | None = None) -> Iterator[Windows]:
    """All windows of a recording in order, in batches of at most a few thousand."""
    layout.check(recording)
    windower = Windower(layout, recording.channels, recording.rate, known)
    rows = _BATCH_WINDOWS * layout.step
    for chunk in recording.chunks():
        for begin in range(0, len(chunk), rows):
            if batch := windower.push(chunk[begin : begin + rows]):
                yield batch
    if batch := windower.close():
        yield batch


class Windower:
    """Takes samples with the given `channels` at about `rate` Hz, and gives windows of `layout`.

    Each stretch between gaps has its own grid, which starts at its first row. Rows with a missing
    value are left out. `known` is a sorted array of marks learned earlier.
    """

    def __init__(
        self, layout: Layout, channels: Sequence[str], rate: float, known: Array | None = None
    ) -> None:
        self.layout = layout
        self._known = np.require([] if known is None else known, np.uint64, ["C", "W"])
        picks = layout.pick(channels)
        self._picks = slice(None) if picks == list(range(len(channels))) else picks
        self._usually_dense = bool(rate > DENSE * layout.rate)
        self._vocabulary = Vocabulary()
        self._names: list[str] = []
        self._recode = np.array([UNLABELLED], np.int32)
        self._none = Windows.none(len(layout.channels), layout.length)
        self._restart()

    def push(self, samples: Samples) -> Windows:
        """Take the next rows, and give the windows that they complete."""
        if not len(samples):
            return self._none
        adopted = self._adopt(samples)
        if samples.time[-1] < self._due and self._goes_on(samples.time):
            # A copy, since the caller may reuse its buffers.
            self._pending.append(adopted[np.arange(len(adopted))])
            return self._none
        self._pending.append(adopted)
        return self._cut(closing=False)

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

    def _adopt(self, samples: Samples) -> Samples:
        """The samples with the layout's channels, and label codes that hold across pushes."""
        if (names := list(samples.names)) != self._names:
            codes = [*map(self._vocabulary.code, names), UNLABELLED]
            self._names, self._recode = names, np.array(codes, np.int32)
        return Samples(samples.time, samples.values[:, self._picks], self._recode[samples.codes])

    def _cut(self, closing: bool) -> Windows:
        rows = _complete_rows(Samples.join(self._pending))
        self._pending = []
        if not len(rows):
            return self._none
        steps = np.diff(rows.time)
        breaks = np.flatnonzero((steps > longest_step(self.layout.rate)) | (steps <= 0)) + 1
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
        needed = max(0, int(np.searchsorted(place, self._next_point - REACH)) - _CONTEXT_ROWS)
        self._pending = [rows[np.arange(needed, len(rows))]]
        return batch

    def _windows(self, rows: Samples, place: Array, anchor: float, complete: bool) -> Windows:
        length, step, rate = self.layout.length, self.layout.step, self.layout.rate
        values = np.require(rows.values.T, np.float32, ["C", "W"])
        grid = resample(
            place, values, self._next_point, usually_dense=self._usually_dense, complete=complete
        )
        count = (grid.shape[1] - length) // step + 1
        if count <= 0:
            return self._none
        across, along = grid.strides
        samples = as_strided(
            grid, (count, len(grid), length), (step * along, across, along), writeable=False
        )
        points = self._next_point + step * np.arange(count)
        margin = max(0, length - step) // 2
        landmarks = np.array([0, margin, margin + min(step, length) - 1, length - 1]) - SNAP
        bounds = np.searchsorted(place[:-1], points[:, None] + landmarks)
        return Windows(
            samples,
            anchor + points / rate,
            anchor + (points + length) / rate,
            spell(_sole_codes(rows.codes, bounds[:, 0], bounds[:, -1]), self._vocabulary.names),
            *marks.fingerprint(values, marks.run_length(length, step), bounds, self._known),
        )


def _complete_rows(rows: Samples) -> Samples:
    finite = np.isfinite(rows.values)
    return rows if finite.all() else rows[np.flatnonzero(finite.all(axis=1))]


def _sole_codes(codes: Array, first: Array, last: Array) -> Array:
    """The code that all rows from `first` to `last` share, else the code for no label."""
    changes = np.flatnonzero(codes[1:] != codes[:-1])
    same = np.searchsorted(changes, first) == np.searchsorted(changes, last)
    return np.where(same, codes[first], UNLABELLED)
