"""Stretches of a recording as a recording of their own, which is all that a recogniser gets."""

from collections.abc import Collection, Iterator
from dataclasses import dataclass, field, fields, replace

import numpy as np

from driftkeep.contract import Array
from driftkeep.io import UNLABELLED, Recording, Samples, label_key

TOUCH = 1e-6
"""Seconds by which two windows may seem to overlap through rounding alone."""


@dataclass(eq=False)
class Excerpt(Recording):
    """Rows on their recording's clock. They are in memory, so another process can have them."""

    samples: Samples = field(kw_only=True, repr=False)

    @classmethod
    def of(cls, recording: Recording) -> "Excerpt":
        """The whole of `recording`."""
        about = {own.name: getattr(recording, own.name) for own in fields(Recording)}
        about |= {"track": None, "labeller": None}
        nothing = Samples.of([], np.empty((0, len(recording.channels))))
        chunks = [chunk.copy() for chunk in recording.chunks()]
        return cls(**about, samples=Samples.join(chunks or [nothing]))

    @property
    def duration(self) -> float:
        return float(self.samples.time.max(initial=0))

    def chunks(self) -> Iterator[Samples]:
        if len(self.samples):
            yield self.samples

    def during(self, start: Array, end: Array, labels: Collection[str]) -> "Excerpt":
        """The rows within these spans of seconds. Those with other labels have none."""
        time, keys = self.samples.time, set(map(label_key, labels))
        first, last = time.searchsorted(start - TOUCH), time.searchsorted(end - TOUCH)
        lowest, count = first.min(), last.max() - first.min() + 1
        opened, closed = (np.bincount(edge - lowest, minlength=count) for edge in (first, last))
        rows = self.samples[lowest + np.flatnonzero((opened - closed).cumsum())]
        is_wanted = np.array([*(label_key(name) in keys for name in rows.names), False])
        codes = np.where(is_wanted[rows.codes], rows.codes, UNLABELLED).astype(rows.codes.dtype)
        return replace(self, samples=replace(rows, codes=codes).copy())
