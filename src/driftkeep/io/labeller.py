"""Labels rows by their time."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from driftkeep.contract import Array
from driftkeep.io.labels import UNLABELLED
from driftkeep.io.samples import Samples

_NUDGE = 1e-6
"""Keeps a row that lies on a boundary from falling before it through rounding, in seconds."""


@dataclass(frozen=True, eq=False)
class Labeller:
    """Gives `codes[i]` to the rows from `edges[i - 1]` up to `edges[i]`.

    With `by_stamps`, those are times as the clock gave them, before any restart was mended.
    """

    edges: Array
    codes: Array
    names: Sequence[str]
    by_stamps: bool = False

    @classmethod
    def of(cls, times: Array, codes: Array, names: Sequence[str], by_stamps: bool) -> "Labeller":
        """From `(2, n)` starts and ends. Where different labels overlap, neither holds."""
        edges, at = np.unique(times, return_inverse=True)
        starts, ends = at.reshape(2, -1) + 1
        sums = np.zeros((3, len(edges) + 1), np.int64)
        for power, running in enumerate(sums):
            np.add.at(running, starts, codes.astype(np.int64) ** power)
            np.subtract.at(running, ends, codes.astype(np.int64) ** power)
        count, total, squares = sums.cumsum(axis=1)
        agreed = (count > 0) & (count * squares == total**2)
        between = np.where(agreed, total // np.maximum(count, 1), UNLABELLED)
        return cls(edges, between.astype(np.int16), names, by_stamps)

    def __call__(self, rows: Samples) -> Samples:
        codes = self.codes[np.searchsorted(self.edges, rows.time + _NUDGE, side="right")]
        return replace(rows, codes=codes, names=self.names)
