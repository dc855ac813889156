"""Cuts a stream of samples into windows, with the same result for any chunking."""

import math
from collections import deque
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from functools import lru_cache

import numpy as np

from driftkeep._support.compiled import kernel
from driftkeep.contract import Array
from driftkeep.io import UNLABELLED, Recording, Samples, Vocabulary, longest_step
from driftkeep.windows import fingerprints
from driftkeep.windows.batch import Windows
from driftkeep.windows.cutting import SHORT_BOUT, Piece, hops_to_judge, plain
from driftkeep.windows.layout import Layout
from driftkeep.windows.resample import DENSE, LOOK_BACK, REACH, SNAP

_BATCH_WINDOWS = 1024
_CONTEXT_ROWS = LOOK_BACK + fingerprints.LONGEST_RUN + fingerprints.MEMORY


def windows(
    recording: Recording, layout: Layout, known: fingerprints.Known | None = None, per_hop: int = 1
) -> Iterator[Windows]:
    """All windows of a recording in order, in batches of at most a few thousand."""
    layout.view_of(recording)
    return Windower(layout, recording.channels, recording.rate, known, per_hop).batches(recording)


@dataclass(eq=False)
class _Stretch:
    """Signal with no gap, whose grid starts at `anchor`. Windows up to point `done` are cut."""

    anchor: float
    done: int
    recent: list[Samples] = field(default_factory=list)
    older: deque[Samples] = field(default_factory=deque)


class Windower:
    """Takes samples with the given `channels` at about `rate` Hz, and gives windows of `layout`.

    Each stretch between gaps has its own grid. Rows with a missing value are left out, and
    channels that the signal lacks are zero. `known` holds the fingerprints learned earlier.
    `per_hop` windows are asked in each hop. Rows are kept for `look_back` seconds, for `relabel`.
    `labels` gathers every label that the rows had.
    """

    def __init__(
        self,
        layout: Layout,
        channels: Sequence[str],
        rate: float,
        known: fingerprints.Known | None = None,
        per_hop: int = 1,
        look_back: float = 0.0,
    ) -> None:
        self.layout, self.per_hop, self._look_back = layout, per_hop, look_back
        self._known = known or fingerprints.Known()
        self._channels = tuple(channels)
        self._usually_dense = bool(rate > DENSE * layout.rate)
        self._names: list[str] = []
        self.labels: set[str] = set()
        self._none = _no_windows(len(layout.channels), layout.length)
        self._context = hops_to_judge(layout) * layout.step + (SHORT_BOUT + 0.25) * layout.length
        self._ended: deque[_Stretch] = deque()
        self._open: _Stretch | None = None
        self._due = -np.inf
        self.latest = -np.inf

    def batches(self, recording: Recording) -> Iterator[Windows]:
        rows = _BATCH_WINDOWS * self.layout.step // self.per_hop
        for chunk in recording.chunks():
            for begin in range(0, len(chunk), rows):
                part = chunk[begin : begin + rows] if len(chunk) > rows else chunk
                if batch := self.push(part, last=part.time[-1] == recording.duration):
                    yield batch
        if batch := self.close():
            yield batch

    def push(self, samples: Samples, last: bool = False) -> Windows:
        """Take the next rows, and give the windows that they complete. `last` also closes."""
        rows, gap, batches = self._adopted(samples), longest_step(self.layout.rate), []
        breaks: Sequence[int] = ()
        if not _is_unbroken(plain(rows.time, np.float64), plain(rows.values.T, np.float32), gap):
            rows = rows[np.flatnonzero(np.isfinite(rows.values).all(axis=1))]
            steps = np.diff(rows.time)
            breaks = (np.flatnonzero((steps > gap) | (steps <= 0)) + 1).tolist()
        for begin, end in zip([0, *breaks], [*breaks, len(rows)], strict=True) if len(rows) else ():
            part = rows[begin:end] if breaks else rows
            if not 0 < part.time[0] - self.latest <= gap:
                batches.append(self.close())
            batches.append(self._extend(part, complete=last or end < len(rows)))
        if last:
            batches.append(self.close())
        return Windows.join([batch for batch in batches if batch is not self._none] or [self._none])

    def close(self) -> Windows:
        """End the stretch, and give the windows that were waiting for later rows."""
        return self._cut(self._open, complete=True) if self._open else self._none

    def relabel(self, start: float, end: float, label: str) -> tuple[Windows, set[str]]:
        """Label the kept rows of a span that have no label.

        Gives the windows that were cut before and are now to be taught, and the other labels that
        rows of the span have. Windows still to come get the label by themselves.
        """
        code, batches, others = self._code_of(label), [], set[int]()
        reach = self._context / self.layout.rate
        for stretch in [*self._ended, *filter(None, [self._open])]:
            chunks = [*stretch.older, *stretch.recent]
            near = [c for c in chunks if c.time[-1] >= start - reach and c.time[0] <= end + reach]
            if not near:
                continue
            before = np.concatenate([chunk.codes for chunk in near])
            for chunk in near:
                codes = chunk.codes[slice(*chunk.time.searchsorted([start, end]))]
                codes[codes == UNLABELLED] = code
                others.update(np.unique(codes).tolist())
            complete = stretch is not self._open and near[-1] is chunks[-1]
            batches.append(self._cut_again(stretch, near, before, complete))
        windows = Windows.join([batch for batch in batches if batch] or [self._none])
        return windows, {self._names[other] for other in others - {code}}

    def _cut_again(
        self, stretch: _Stretch, chunks: list[Samples], before: Array, complete: bool
    ) -> Windows:
        piece, length = self._piece(stretch, chunks, complete), self.layout.length
        since = int(piece.place[0]) + REACH + _CONTEXT_ROWS if piece.place[0] else -length
        until = stretch.done if complete else min(stretch.done, piece.points - length)
        plan = piece.plan(since, until, per_hop=1)
        middles = piece.middle_rows(plan.points)
        plan = plan.only(before[middles] != piece.rows.codes[middles])
        plan.asked[:] = False
        return piece.cut(plan, self._known) if len(plan) else self._none

    def _adopted(self, samples: Samples) -> Samples:
        """The rows with the layout's channels, and with label codes that hold across pushes."""
        values, codes, names = samples.values, samples.codes, list(samples.names)
        if self._channels != self.layout.channels:
            values = np.zeros((len(samples), len(self.layout.channels)), np.float32, "F")
            for column, channel in enumerate(self.layout.channels):
                if channel in self._channels:
                    values[:, column] = samples.values[:, self._channels.index(channel)]
        if names[: len(self._names)] == self._names:
            self._names = names
        elif names != self._names[: len(names)]:
            codes = np.array([*map(self._code_of, names), UNLABELLED], np.int16)[codes]
        return Samples(samples.time, values, codes)

    def _code_of(self, label: str) -> int:
        vocabulary = Vocabulary()
        *_, code = map(vocabulary.code, [*self._names, label])
        self._names = vocabulary.names
        return code

    def _extend(self, rows: Samples, complete: bool) -> Windows:
        stretch = self._open = self._open or _Stretch(float(rows.time[0]), -self.layout.length)
        self.latest = float(rows.time[-1])
        if complete or self.latest >= self._due:
            stretch.recent.append(rows)
            return self._cut(stretch, complete)
        stretch.recent.append(rows.copy())  # The caller may reuse its buffers.
        return self._none

    def _piece(self, stretch: _Stretch, chunks: list[Samples], complete: bool) -> Piece:
        joined = Samples.join(chunks)
        rows = Samples(joined.time, joined.values, joined.codes, self._names)
        return Piece(self.layout, rows, stretch.anchor, complete, self._usually_dense)

    def _cut(self, stretch: _Stretch, complete: bool) -> Windows:
        layout, piece = self.layout, self._piece(stretch, stretch.recent, complete)
        first = max(0, stretch.done + 1)
        grid, batch = piece.grid(first), self._none
        until = piece.points if complete else first + grid.shape[1] - layout.length
        if until >= 0:
            if len(plan := piece.plan(stretch.done, until, self.per_hop)):
                batch = piece.cut(plan, self._known, (first, grid))
            stretch.done = max(stretch.done, until)
        self.labels |= piece.labels()
        self._keep(stretch, piece)
        number = math.ceil(max(0, stretch.done + 1) * self.per_hop / layout.step)
        following = number * layout.step // self.per_hop
        self._due = stretch.anchor + (following + layout.length - 1 - 2 * SNAP) / layout.rate
        if complete:
            self._open, self._due = None, -np.inf
        return batch

    def _keep(self, stretch: _Stretch, piece: Piece) -> None:
        """Keep the rows that later windows need, and older ones while a label may come for them."""
        rows, oldest = piece.rows, self.latest - self._look_back - self._context / self.layout.rate
        needed = int(piece.place.searchsorted(stretch.done - self._context - REACH)) - _CONTEXT_ROWS
        needed = len(rows) if piece.complete else max(0, needed)
        stretch.recent = [] if piece.complete else [rows[needed:].copy()]
        if not self._look_back:
            return
        if (kept := int(rows.time.searchsorted(oldest))) < needed:
            stretch.older.append(rows[kept:needed].copy())
        if piece.complete:
            self._ended.append(stretch)
        for one in [*self._ended, stretch]:
            while one.older and one.older[0].time[-1] < oldest:
                one.older.popleft()
            if one.older:
                break
        while self._ended and not self._ended[0].older:
            self._ended.popleft()


_no_windows = lru_cache(Windows.none)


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
