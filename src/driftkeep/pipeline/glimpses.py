"""Shows measured windows to a monitor, a few seconds at a time."""

from collections.abc import Iterator
from datetime import datetime
from itertools import groupby
from typing import Protocol

import numpy as np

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


def show(
    monitor: Monitor, memory: Memory, batch: Measured, source: Origin, order: int, labelled: bool
) -> Iterator[tuple[list[Verdict], float]]:
    """Any verdicts on each glimpse, with the time at which it ends.

    A glimpse is regular windows, of one label if they are `labelled`. `order` numbers the first.
    """
    regular = np.flatnonzero(batch.share == 1)
    size, first = round(settings.GLIMPSE / memory.layout.window_weight), 0
    labels = batch.labels[regular].tolist() if labelled else [None] * len(regular)
    for label, same in groupby(labels):
        end = first + len(list(same))
        for begin in range(first, end - size // 2 + 1, size) if monitor.heeds(label) else ():
            own = regular[begin : min(begin + size, end)]
            at = Place(order + int(own[0]), source.name, source.origin, float(batch.start[own[0]]))
            seen = (batch.steady[own], batch.poses[own], batch.samples[own[len(own) // 2]])
            if verdicts := monitor.see(at, *seen, label):
                yield verdicts, float(batch.end[own[-1]])
        first = end
