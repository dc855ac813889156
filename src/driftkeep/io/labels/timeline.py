"""Labels rows by their time."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np
import polars as pl

from driftkeep.contract import Array
from driftkeep.io.labels.vocabulary import UNLABELLED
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


_EDGE = "start|begin|stop|end"
_WITH_EDGE = rf"(?i)^(?:(?<before>{_EDGE})[ _:-]+)?(?<label>.+?)(?:[ _:-]+(?<after>{_EDGE}))?$"
_STOPS = r"(?i)stop|end|off|point"
_BARE_STOP = r"(?i)^(stop|end)$"


def labels_and_stops(labels: pl.Series, edges: pl.Series | None) -> tuple[pl.Series, Array]:
    """Each row's label without a word such as "start", and whether the row says that it stops."""
    labels = labels.cast(pl.String).str.strip_chars()
    if edges is not None:
        return labels, _say(edges.cast(pl.String), _STOPS).to_numpy()
    # "stop" is an activity, unless it also closes the log.
    if _say(labels.drop_nulls().tail(1), _BARE_STOP).any():
        labels = labels.set(_say(labels, _BARE_STOP), None)
    parts = labels.str.extract_groups(_WITH_EDGE).struct.unnest()
    stops, bare = _say(parts["before"].fill_null(parts["after"]), _STOPS), parts["label"]
    started, stopped = (set(bare.filter(rows).str.to_lowercase()) for rows in (~stops, stops))
    # "bus stop" is an activity, unless "bus" also starts.
    if stopped and stopped <= started:
        return bare, stops.to_numpy()
    return labels, np.zeros(len(labels), bool)


def _say(texts: pl.Series, pattern: str) -> pl.Series:
    return texts.str.contains(pattern).fill_null(False)


def closed(times: Array, codes: Array, stopped: Array) -> Array:
    """One recording's starts and ends, with an end for each NaN.

    `stopped` holds the code of the label that each row stops, if it stops one.
    """
    starts, is_stop = times[0], stopped != UNLABELLED
    ends = np.where(is_stop, starts, _next(starts, starts[~is_stop]))
    for code in np.unique(stopped[is_stop]):
        own = starts[codes == code]
        stops = _next(own, starts[stopped == code])
        is_paired = np.isfinite(stops) & (stops <= _next(own, own))
        ends[codes == code] = np.where(is_paired, stops, ends[codes == code])
    return np.array([starts, np.where(np.isnan(times[1]), ends, times[1])])


def _next(moments: Array, among: Array) -> Array:
    later = np.r_[np.unique(among), np.inf]
    return later[np.searchsorted(later[:-1], moments, side="right")]
