"""Labels rows by their time, and closes the intervals of a log that gives only starts."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np
import polars as pl

from driftkeep.contract import Array
from driftkeep.errors import InputError
from driftkeep.io.labels.vocabulary import UNLABELLED, Vocabulary
from driftkeep.io.samples import Samples
from driftkeep.limits import MAX_OVERLAPPING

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
    clashes: Sequence[int] = ()
    """The intervals that cancelled an earlier one."""

    @classmethod
    def of(
        cls,
        times: Array,
        codes: Array,
        vocabulary: Vocabulary,
        by_stamps: bool,
        overlap: str | None,
    ) -> "Labeller":
        """From `(2, n)` starts and ends. Labels that overlap cancel, unless `overlap` says more."""
        edges, at = np.unique(times, return_inverse=True)
        turns: list[list[int]] = [[] for _ in edges]
        for row, (start, end) in enumerate(at.reshape(2, -1).T.tolist()):
            if start < end and codes[row] != UNLABELLED:
                turns[start].append(row)
                turns[end].append(row)
        held: set[int] = set()
        between, names, clashes = [UNLABELLED], vocabulary.names, set()
        for rows in turns:
            held.symmetric_difference_update(rows)
            if len(held) > MAX_OVERLAPPING:
                raise InputError(
                    f"more than {MAX_OVERLAPPING} intervals overlap, which is the limit"
                )
            found = list(dict.fromkeys(codes[row] for row in sorted(held)))
            if len(found) > 1 and overlap == "join":
                found = [vocabulary.code("+".join(sorted(names[code] for code in found)))]
            elif len(found) > 1 and not overlap:
                found = []
                clashes.add(max(held))
            between.append(found[0] if found else UNLABELLED)
        return cls(edges, np.array(between, np.int16), names, by_stamps, sorted(clashes))

    def __call__(self, rows: Samples) -> Samples:
        codes = self.codes[np.searchsorted(self.edges, rows.time + _NUDGE, side="right")]
        return replace(
            rows, codes=np.where(codes == UNLABELLED, rows.codes, codes), names=self.names
        )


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
