"""Shows measured windows to a monitor, a few seconds at a time."""

from collections.abc import Iterable, Iterator
from datetime import datetime
from typing import NamedTuple, Protocol

import numpy as np

from driftkeep._support.compiled import kernel
from driftkeep.contract import Array
from driftkeep.drift import settings
from driftkeep.drift.monitor import Monitor, Place, Verdict
from driftkeep.memory.memory import Memory
from driftkeep.pipeline.measuring import Measured


class Origin(Protocol):
    """A recording or a live stream."""

    @property
    def subject(self) -> str: ...
    @property
    def name(self) -> str: ...
    @property
    def origin(self) -> datetime | None: ...


class Passage(NamedTuple):
    """The next regular `windows`, which have one source and any one label."""

    source: Origin
    label: str | None
    windows: int


def show(
    monitor: Monitor, memory: Memory, batch: Measured, passages: Iterable[Passage], order: int
) -> Iterator[tuple[list[Verdict], float]]:
    """Any verdicts on each glimpse, with the time at which it ends.

    A glimpse lies within one of the `passages`. `order` numbers the batch's first window.
    """
    size, end, spans = round(settings.GLIMPSE / memory.layout.window_weight), 0, []
    for source, label, count in passages:
        first, end = end, end + count
        if monitor.heeds(label):
            begins = range(first, end - size // 2 + 1, size)
            spans += [(source, label, begin, min(begin + size, end)) for begin in begins]
    if not spans:
        return
    (regular,) = (batch.share == 1).nonzero()
    rows, starts = regular.tolist(), batch.start.tolist()
    sources, labels, firsts, ends = zip(*spans, strict=True)
    places, windows = [], []
    for source, first, end in zip(sources, firsts, ends, strict=True):
        places.append(Place(order + rows[first], source.name, source.origin, starts[rows[first]]))
        windows.append(batch.samples[rows[(first + end) // 2]].copy())
    bounds = np.array([firsts, ends])
    means, poses = (mean_rows(table, regular, bounds) for table in (batch.steady, batch.poses))
    for number, verdicts in monitor.see(places, labels, means, poses, windows):
        yield verdicts, float(batch.end[rows[ends[number] - 1]])


def mean_rows(table: Array, rows: Array, bounds: Array) -> Array:
    """For each column of `bounds`, the mean of `table[rows[first:end]]`."""
    out = np.zeros((bounds.shape[1], table.shape[1]), np.float32)
    _add_means(table, rows, bounds, out)
    return out


@kernel
def _add_means(table: Array, rows: Array, bounds: Array, out: Array) -> None:
    for n in range(len(out)):
        share = np.float32(1 / (bounds[1, n] - bounds[0, n]))
        for row in range(bounds[0, n], bounds[1, n]):
            for j in range(out.shape[1]):
                out[n, j] += share * table[rows[row], j]
