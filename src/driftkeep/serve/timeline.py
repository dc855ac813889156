"""A recording's answers, thinned for a screen, and a quick sketch of them after a label."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from typing import NamedTuple

import numpy as np
import polars as pl

from driftkeep.calibration.adjustment import Calibration
from driftkeep.contract import Array
from driftkeep.pipeline.answers import NOT_WORN, UNKNOWN, best_guess
from driftkeep.pipeline.measuring import Measured
from driftkeep.pipeline.smoothing import Chain, smooth_novelty
from driftkeep.recognizer import Recognizer
from driftkeep.serve.rows import Rows
from driftkeep.serve.signal import Signal

_RUN, _RUNS_IN_VIEW, _RUNS_AROUND = 4, 400, 100
"""A quick answer rests on so many runs of neighbouring windows, on screen and around it."""
_WINDOWS_AROUND = 4096


class Bout(NamedTuple):
    start: float
    end: float
    activity: str
    confidence: float


@dataclass(frozen=True)
class Timeline:
    """For each window, the time that it stands for and its answer, as a number among `names`."""

    start: Array = field(default_factory=lambda: np.empty(0))
    end: Array = field(default_factory=lambda: np.empty(0))
    codes: Array = field(default_factory=lambda: np.empty(0, int))
    confidence: Array = field(default_factory=lambda: np.empty(0))
    names: Sequence[str] = ()

    @classmethod
    def of(cls, windows: pl.DataFrame, reach: float) -> "Timeline":
        """From rows of `predict`. Neighbours meet halfway between their middles, as bouts do."""
        start, end = (windows[name].to_numpy(writable=True) for name in ("start", "end"))
        middle, (touch,) = (start + end) / 2, (start[1:] <= end[:-1] + reach).nonzero()
        start[touch + 1] = end[touch] = (middle[touch] + middle[touch + 1]) / 2
        answers = windows["predicted"].fill_null(UNKNOWN)
        names = answers.unique(maintain_order=True).to_list()
        codes = answers.cast(pl.Enum(names)).to_physical().to_numpy().astype(int)
        return cls(start, end, codes, windows["confidence"].to_numpy(), names)

    def __len__(self) -> int:
        return len(self.start)

    def __getitem__(self, rows: slice) -> "Timeline":
        start, end, codes = self.start[rows], self.end[rows], self.codes[rows]
        return Timeline(start, end, codes, self.confidence[rows], self.names)

    def rows_in(self, start: float, end: float) -> slice:
        return slice(int(self.end.searchsorted(start, "right")), int(self.start.searchsorted(end)))

    def at(self, times: Array) -> Array:
        """The answer at each time, or just before it."""
        rows = (self.start.searchsorted(times, "right") - 1).clip(min=0)
        return np.array(self.names, object)[self.codes[rows]]

    def thinned(self, width: float) -> "Timeline":
        """With one row for each `width` seconds, which has the answer that most of them have."""
        (firsts,) = np.diff(self.start // width, prepend=-1).nonzero()
        if len(firsts) == len(self):
            return self
        sizes, count = np.diff(firsts, append=len(self)), len(self.names)
        cells = np.arange(len(firsts)).repeat(sizes) * count + self.codes
        votes = np.bincount(cells, minlength=len(firsts) * count).reshape(-1, count)
        confidence = np.add.reduceat(self.confidence, firsts) / sizes
        start, end = self.start[firsts], self.end[firsts + sizes - 1]
        return Timeline(start, end, votes.argmax(axis=1), confidence, self.names)

    def bouts(self) -> list[Bout]:
        after_a_gap = self.start > np.roll(self.end, 1) + 1e-6
        (firsts,) = ((np.diff(self.codes, prepend=-1) != 0) | after_a_gap).nonzero()
        ends = np.append(firsts, len(self))[1:]
        return [
            Bout(self.start[a], self.end[b - 1], self.names[self.codes[a]], sure / (b - a))
            for a, b, sure in zip(
                firsts, ends, np.add.reduceat(self.confidence, firsts), strict=True
            )
        ]


class Features:
    """The features of a recording's windows, which don't change when the model learns."""

    def __init__(self, size: int) -> None:
        self.rows = Rows(np.dtype([("x", "f2", (size,))]))
        self.latest = -np.inf
        self._calibrations: list[tuple[float, Calibration]] = []

    def add(self, batch: Measured) -> None:
        if not self._calibrations or self._calibrations[-1][1] is not batch.calibration:
            self._calibrations.append((float(batch.start[0]), batch.calibration))
        self.rows.append(batch.x.astype(np.float16))
        self.latest = float(batch.start[-1])

    def calibration_at(self, time: float) -> Calibration:
        earlier = [own for since, own in self._calibrations if since <= time]
        return earlier[-1] if earlier else self._calibrations[0][1]


def sketched(
    model: Recognizer, signal: Signal, old: Timeline, features: Features, rows: slice
) -> Timeline:
    """Those `rows` of the `old` timeline, answered anew from a bounded sample of their features."""
    wide = slice(max(0, rows.start - _WINDOWS_AROUND), min(len(old), rows.stop + _WINDOWS_AROUND))
    chosen = np.union1d(_runs(rows, _RUNS_IN_VIEW), _runs(wide, _RUNS_AROUND))
    x = features.rows.take(chosen)["x"].astype(np.float32)
    derived, view = model.derived(), model.derived().memory.view_of(signal)
    memory, subject = derived.memory, derived.memory.subject(signal.subject)
    answerer = derived.answerer(subject, view)
    if not answerer.labels:
        return replace(old[rows], names=[n if n == NOT_WORN else UNKNOWN for n in old.names])
    hop = float(np.median(old.end[chosen] - old.start[chosen]))
    weight = memory.layout.window_weight * min(1.0, hop / memory.layout.hop)
    steady = np.where(memory.features.available(view), x, np.float32("nan"))
    steady = steady.compress(memory.features.steady, axis=1)
    opens = np.arange(len(x)) == 0
    novelty = smooth_novelty(derived.novelty(steady), opens, hop, weight)
    chain = Chain.of(derived.bouts_of(subject, answerer.labels), hop, weight)
    coordinates = answerer.project(x, x)
    chances = answerer.probabilities(coordinates)
    smoothed = chain.smooth_adapting(answerer, coordinates, chances, novelty, opens, rounds=1)
    names = [*answerer.labels, UNKNOWN, NOT_WORN]
    codes = np.where(novelty > 0.5, len(names) - 2, smoothed.argmax(axis=1))
    confidence = best_guess(answerer.labels, chances, smoothed)[1]
    nearest = ((chosen[1:] + chosen[:-1]) / 2).searchsorted(np.arange(rows.start, rows.stop))
    shown = old[rows]
    not_worn = np.array([name == NOT_WORN for name in old.names])[shown.codes]
    codes = np.where(not_worn, len(names) - 1, codes[nearest])
    return Timeline(
        shown.start, shown.end, codes, np.where(not_worn, 1, confidence[nearest]), names
    )


def _runs(rows: slice, most: int) -> Array:
    """Evenly spread runs of the rows, which are all of them if they are few."""
    firsts = np.linspace(rows.start, max(rows.start, rows.stop - _RUN), most).astype(int)
    return (firsts[:, None] + np.arange(_RUN)).ravel().clip(max=rows.stop - 1)
