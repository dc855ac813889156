"""Where windows lie in a stretch of signal with no gap, and how they are cut from its rows."""

from dataclasses import dataclass
from functools import cached_property, lru_cache
from typing import NamedTuple

import numpy as np

from driftkeep.contract import Array
from driftkeep.io import UNLABELLED, Samples, spell
from driftkeep.windows.batch import Windows
from driftkeep.windows.fingerprints import Known, fingerprint, run_length
from driftkeep.windows.layout import Layout
from driftkeep.windows.resample import SNAP, resample

SHORT_BOUT = 1.5
"""A bout of at most this many windows' length is taught by fine windows too."""


class Plan(NamedTuple):
    """Windows to cut: the grid point at which each starts, and `asked` and `share` of `Windows`."""

    points: Array
    asked: Array
    share: Array

    def __len__(self) -> int:
        return len(self.points)

    def only(self, which: Array) -> "Plan":
        return Plan(self.points[which], self.asked[which], self.share[which])


@lru_cache
def hops_to_judge(layout: Layout) -> int:
    """The hops after a fine window by which it is known whether a bout near it is short."""
    return 2 + int((SHORT_BOUT - 0.25) * layout.length) // layout.step


@dataclass(eq=False)
class Piece:
    """Consecutive rows of a stretch that began at `anchor` seconds. `complete` if it ends here."""

    layout: Layout
    rows: Samples
    anchor: float
    complete: bool
    usually_dense: bool

    def __post_init__(self) -> None:
        self.place = self.rows.time - self.anchor
        self.place *= self.layout.rate
        self._values = plain(self.rows.values.T, np.float32)
        self.points = int(self.place[-1] + SNAP) + 1
        (self._changes,) = (self.rows.codes[1:] != self.rows.codes[:-1]).nonzero()

    def grid(self, first: int) -> Array:
        """The grid points from `first` on, as far as the rows settle them."""
        how = {"usually_dense": self.usually_dense, "complete": self.complete}
        return resample(self.place, self._values, first, **how)

    def plan(self, since: int, until: int, per_hop: int) -> Plan:
        """The windows that start after grid point `since`, up to `until`, in the order of use.

        `per_hop` windows are asked in each hop. Fine windows to teach come some hops late, so
        that how the rows were chunked makes no difference.
        """
        length, step, parts = self.layout.length, self.layout.step, self.layout.parts
        if self.complete and self.points <= length:
            return self._clip() if since < 0 else _NO_WINDOWS
        index = self._lattice(since, until, parts // per_hop)
        points, asked = index * step // parts, np.ones(len(index), bool)
        regular = asked if per_hop == 1 else (index % parts == 0) & self._has_room(points, step)
        plan = Plan(points, asked, regular.astype(float))
        if parts == 1 or not len(self._short_bouts[0]):
            return plan
        lag = hops_to_judge(self.layout) * step
        last = until if self.complete else until // step * step - lag + step - 1
        fine = self._lattice(
            since // step * step - lag + step - 1 if since >= 0 else since, last, 1
        )
        fine = fine * step // parts
        fine = fine[(fine % step != 0) | ~self._has_room(fine, step)]
        fine = fine[self._near_short_bout(fine + length // 2)]
        due = np.concatenate([plan.points, np.maximum(fine // step * step + lag, 0)])
        late = Plan(fine, np.zeros(len(fine), bool), np.full(len(fine), 1 / parts))
        both = Plan(*map(np.concatenate, zip(plan, late, strict=True)))
        return both.only(due.argsort(kind="stable"))

    def cut(self, plan: Plan, known: Known, settled: tuple[int, Array] | None = None) -> Windows:
        """The planned windows. `settled` is a first grid point with its `grid`, if that is made."""
        length, step, rate = self.layout.length, self.layout.step, self.layout.rate
        points, listed = plan.points, plan.points.tolist()
        lowest = max(0, min(listed))
        first, grid = settled if settled and settled[0] <= lowest else (lowest, self.grid(lowest))
        # Each landmark's places rise, which makes the search several times as fast.
        bounds = self.place[:-1].searchsorted(_landmarks(length, step) + points).T.copy()
        start, end = points, points + length
        if min(listed) < 0 or (self.complete and max(listed) + length > self.points):
            beyond = np.maximum(np.maximum(-start, end - self.points if self.complete else 0), 0)
            start, end = start + beyond, end - beyond
        return Windows(
            _mirrored(grid, points - first, length),
            self.anchor + start / rate,
            self.anchor + end / rate,
            spell(self.rows.codes[bounds[:, 2]], self.rows.names),
            self._changes.searchsorted(bounds[:, 0]) != self._changes.searchsorted(bounds[:, 4]),
            plan.asked,
            plan.share,
            *fingerprint(self._values, run_length(length, step), bounds, known),
        )

    def labels(self) -> set[str]:
        codes = {self.rows.codes.item(-1), *self.rows.codes[self._changes].tolist()} - {UNLABELLED}
        return {self.rows.names[code] for code in codes}

    def middle_rows(self, points: Array) -> Array:
        """The row at the middle of each window that starts at these grid points."""
        return self.place[:-1].searchsorted(points + self.layout.length // 2 - SNAP)

    def _clip(self) -> Plan:
        length = self.layout.length
        if self.points < self.layout.shortest_clip:
            return _NO_WINDOWS
        return Plan(np.array([(self.points - length) // 2]), np.ones(1, bool), np.ones(1))

    def _lattice(self, since: int, until: int, stride: int) -> Array:
        """Every `stride`th of the fine positions, by number, that start in `(since, until]`."""
        step, parts = self.layout.step, self.layout.parts
        lowest, highest = self._room(max(1, stride * step // parts))
        first, end = max(since + 1, lowest), min(until, highest) + 1
        return np.arange(
            -(-first * parts // (step * stride)) * stride, -(-end * parts // step), stride
        )

    def _room(self, spacing: int) -> tuple[int, int]:
        """The first and last start. A window may pass an edge if its middle is `spacing` inside."""
        reach = max(0, self.layout.length // 2 - spacing)
        return -reach, self.points + reach - self.layout.length

    def _has_room(self, points: Array, spacing: int) -> Array:
        lowest, highest = self._room(spacing)
        return (lowest <= points) & (points <= highest)

    @cached_property
    def _short_bouts(self) -> tuple[Array, Array]:
        """The first and the last grid point of each labelled bout that is known to be short."""
        starts, longest = self.place[self._changes + 1], SHORT_BOUT * self.layout.length
        if not len(starts) and self.points > longest:
            return starts, starts
        first = np.concatenate([[-np.inf if self.place[0] else 0], starts])
        last = np.concatenate([starts, [self.points if self.complete else np.inf]])
        codes = self.rows.codes[np.concatenate([[0], self._changes + 1])]
        short = (last - first <= longest) & (codes != UNLABELLED)
        return first[short], last[short]

    def _near_short_bout(self, middles: Array) -> Array:
        (first, last), margin = self._short_bouts, self.layout.length / 4
        near = first.searchsorted(middles + margin) > last.searchsorted(middles - margin)
        rows = self.middle_rows(middles - self.layout.length // 2)
        return near & (self.rows.codes[rows] != UNLABELLED)


_NO_WINDOWS = Plan(np.empty(0, int), np.empty(0, bool), np.empty(0))


def plain(numbers: Array, dtype: type) -> Array:
    """In the one form that kernels are compiled for."""
    array: Array = np.ascontiguousarray(numbers, dtype)
    return array if array.flags.writeable else array.copy()


@lru_cache
def _landmarks(length: int, step: int) -> Array:
    """A window's start, its middle hop's start, its middle, that hop's end, and its own end."""
    margin = max(0, length - step) // 2
    return (
        np.array([0, margin, length // 2, margin + min(step, length) - 1, length - 1])[:, None]
        - SNAP
    )


def _mirrored(grid: Array, firsts: Array, length: int) -> Array:
    """Windows of `grid`, which is mirrored at its ends. Evenly spaced ones are a read-only view."""
    listed = firsts.tolist()
    before, after = max(0, -min(listed)), max(0, max(listed) + length - grid.shape[1])
    if before or after:
        grid, firsts = np.pad(grid, ((0, 0), (before, after)), "reflect"), firsts + before
    across, along = grid.strides
    shape = (grid.shape[1] - length + 1, len(grid), length)
    every = np.ndarray(shape, grid.dtype, grid, strides=(along, across, along))
    every.flags.writeable = False
    spacing = listed[1] - listed[0] if len(listed) > 1 else 1
    if spacing > 0 and listed == list(range(listed[0], listed[-1] + 1, spacing)):
        return every[listed[0] + before : listed[-1] + before + 1 : spacing]
    return every[firsts]
