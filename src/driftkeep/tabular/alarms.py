"""Notice that a stream may have changed: more errors, columns that moved, or a class that is new.

Neighbouring rows are often alike, so the tests work on means of batches, and widen their error
bars by what correlation is left between those.
"""

from typing import Any, NamedTuple, Self

import numpy as np

from driftkeep.contract import Array, State
from driftkeep.tabular.rows import Rows
from driftkeep.tabular.steps import (
    LEAST_AFTER,
    LEAST_BEFORE,
    likeliest_start,
    place_and_spread,
    steps,
)

BATCH = 32
_HISTORY = 512

_SURE, _WORTH_A_LOOK = 5.0, 3.5
"""Standard errors by which a step must stand out, where every row is tried as its start."""
WORTH_TELLING = 0.2
"""The least rise in loss: this share of a regression's usual error, or of `_ERROR_RATE`."""
WORST = 7.0
"""The most that one row's loss counts for, in the same unit."""
_ERROR_RATE = 0.15
_LEAST_SHIFT = 0.4
_SLACK = 2
"""Batches by which a rise in loss may be placed off the move that caused it."""


class Rise(NamedTuple):
    """More errors from row number `start` on: `within_classes`, or perhaps only by their mix."""

    start: int
    within_classes: bool


def moved_columns(z: Array, groups: Array, start: int | None = None) -> tuple[int, Array]:
    """The row of standardised `z` from which some columns sit or spread differently, and which.

    A move must show in the rows as a whole, which new meanings alone don't cause, and within
    classes, which a new mix of classes doesn't. A known `start` needs less evidence.
    """
    nothing = np.empty(0, np.int64)
    if len(z) < (LEAST_BEFORE + LEAST_AFTER) * BATCH:
        return 0, nothing
    series = place_and_spread(z, BATCH)
    starts, explained = likeliest_start(series)
    if start is None and explained.max() < _LEAST_SHIFT**2 * LEAST_AFTER * 0.6:
        return 0, nothing
    sureness = _sure_shifts(series, starts)
    if sureness.max() < _SURE + 3:
        if start is None:
            return 0, nothing
        starts = np.clip(starts, start // BATCH - _SLACK, start // BATCH + _SLACK)
        sureness = _sure_shifts(series, starts := starts.clip(1, len(series) - 1))
        if sureness.max() < _SURE - 1:
            return 0, nothing
    start = int(starts[sureness.argmax()]) * BATCH
    members = (groups[:, None] == np.unique(groups)).astype(z.dtype)
    within = z - members @ (members.T @ z / members.sum(axis=0)[:, None])
    starts = np.full(series.shape[1], start // BATCH)
    overall = _sure_shifts(series, starts).reshape(2, -1).max(axis=0)
    by_class = _sure_shifts(place_and_spread(within, BATCH), starts).reshape(2, -1).max(axis=0)
    return start, np.flatnonzero(np.minimum(overall, by_class) > _SURE - 1)


def stirring(z: Array) -> bool:
    """Whether some column may have moved in the last rows, too lately to be sure."""
    series = place_and_spread(z, BATCH)
    return bool((np.abs(series[-2:].mean(axis=0) - series.mean(axis=0)) > _LEAST_SHIFT).any())


def _sure_shifts(series: Array, starts: Array) -> Array:
    size, sureness = steps(series, starts)
    return sureness * (np.abs(size) > _LEAST_SHIFT)


class Tally:
    """What each class has done so far, and how the long memory's loss has run against its usual.

    A row is evidence only once its class has come back after another, or, in a regression, where
    its target is no record. So a stream sorted by label never looks like a change of meaning.
    """

    def __init__(self) -> None:
        # For each class: its rows and runs of rows, where it began, and whether that was told.
        self.rows, self.runs, self.first_place, self.first_number, self.announced = np.zeros((5, 0))
        # For each class, since the last change: rows, their weight, and their weighted loss.
        self.usual = np.zeros((3, 0))
        # The lowest, the highest and the latest label.
        self.edges = np.array([np.inf, -np.inf, -1.0])
        # For each batch: the number of its first row, and its mean loss over the usual one of
        # each row's class, and of all classes.
        self.history = np.zeros((0, 3))

    def add(self, rows: Rows, losses: Array, classify: bool) -> None:
        """Count whole batches of rows."""
        groups = rows.groups(classify)
        self._meet(groups, rows.number)
        classes = len(self.rows)
        low = np.minimum(np.minimum.accumulate(rows.y), self.edges[0])
        high = np.maximum(np.maximum.accumulate(rows.y), self.edges[1])
        self.runs += np.bincount(groups, rows.y != np.append(self.edges[2], rows.y[:-1]), classes)
        self.edges = np.array([low[-1], high[-1], rows.y[-1]])
        evidence = self.runs[groups] > 1 if classify else (low < rows.y) & (rows.y < high)
        overall = self.usual[0] @ self.expected(np.arange(classes)) / max(self.usual[0].sum(), 1)
        excess = [
            self._excess(groups, losses, usual, classify)
            for usual in (self.expected(groups), overall)
        ]
        means = (evidence * excess).reshape(2, -1, BATCH).mean(axis=2)
        batches = np.column_stack([rows.number[::BATCH], *means])
        self.history = np.vstack([self.history, batches])[-_HISTORY:]
        self.rows += np.bincount(groups, minlength=classes)
        # Later rows weigh more, so that the errors of a beginner don't set the standard.
        weight = self.usual[0, groups] + 1
        self.usual += [np.bincount(groups, w, classes) for w in (None, weight, weight * losses)]

    def expected(self, groups: Array) -> Array:
        """The usual loss of each row's class."""
        return (self.usual[2] / np.maximum(self.usual[1], 1))[groups]

    def _excess(self, groups: Array, losses: Array, expected: Any, classify: bool) -> Array:
        """Each loss over the usual one, in the units of `WORTH_TELLING`; 0 where none is known."""
        unit = self.unit(expected, classify)
        return (self.usual[0, groups] >= 16) * np.minimum(losses - expected, WORST * unit) / unit

    def unit(self, usual: Any, classify: bool) -> Any:
        """The loss of which `WORTH_TELLING` and `WORST` are multiples."""
        return _ERROR_RATE if classify else usual + 1e-4 * np.ptp(self.edges[:2]) + 1e-300

    def excess_since(self, number: int) -> float:
        later = self.history[self.history[:, 0] >= number, 1]
        return float(later.mean()) if len(later) else 0.0

    def rise(self) -> Rise | None:
        """From which row the loss has been higher, if that is worth a closer look."""
        series = self.history[:, 1:].copy()
        if len(series) < LEAST_BEFORE + LEAST_AFTER:
            return None
        starts = likeliest_start(series)[0]
        for signal, (start, size, sureness) in enumerate(
            zip(starts, *steps(series, starts), strict=True)
        ):
            if (
                sureness > _WORTH_A_LOOK
                and min(size, series[start:, signal].mean()) > WORTH_TELLING
            ):
                return Rise(int(self.history[start, 0]), within_classes=signal == 0)
        return None

    def newcomers(self) -> Array:
        """Classes, each given once, that are now too common for their late start to be chance."""
        surprise = -self.rows * np.log1p(-self.first_place / self.rows.sum())
        found = np.flatnonzero((surprise > 18) & (self.announced == 0))
        self.announced[found] = 1
        return found

    def start_over(self) -> None:
        self.usual, self.history = np.zeros_like(self.usual), self.history[:0]

    def _meet(self, groups: Array, numbers: Array) -> None:
        more = groups.max() + 1 - len(self.rows)
        if more > 0:
            for name in ("rows", "runs", "first_place", "first_number", "announced"):
                setattr(self, name, np.append(getattr(self, name), np.zeros(more)))
            self.usual = np.hstack([self.usual, np.zeros((3, more))])
        unmet = np.flatnonzero(self.rows[groups] == 0)[::-1]
        self.first_place[groups[unmet]] = self.rows.sum() + unmet
        self.first_number[groups[unmet]] = numbers[unmet]

    def state(self) -> State:
        return {name: array.copy() for name, array in vars(self).items()}

    @classmethod
    def from_state(cls, state: State) -> Self:
        tally = cls()
        vars(tally).update({name: np.array(state[name], np.float64) for name in vars(tally)})
        return tally
