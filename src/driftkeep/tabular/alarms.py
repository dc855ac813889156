"""Notice that a stream may have changed: more errors, columns that moved, or a class that is new.

Neighbouring rows are often alike, so the tests work on means of batches, and widen their error
bars by what correlation is left between those.
"""

from typing import NamedTuple, Self

import numpy as np

from driftkeep.contract import Array, State
from driftkeep.tabular.rows import Rows

BATCH = 32
_HISTORY = 512
_LEAST_BEFORE, _LEAST_AFTER = 8, 4

SURE = 5.0
"""Standard errors by which a step must stand out, where every row is tried as its start."""
WORTH_TELLING = 0.2
"""The least rise in loss: this share of a regression's usual error, or of `_ERROR_RATE`."""
_ERROR_RATE = 0.15
_LEAST_SHIFT = 0.4


class Steps(NamedTuple):
    """For each signal: the batch at which it steps, by how much, and in standard errors."""

    start: Array
    size: Array
    sureness: Array


def likeliest_start(series: Array) -> tuple[Array, Array]:
    """Where each column of `(batches, signals)` is best split in two, and the spread explained."""
    count = len(series)
    before = np.arange(1, count)[:, None]
    explained = np.cumsum(series - series.mean(axis=0), axis=0)[:-1] ** 2
    explained *= count / (before * (count - before))
    return explained.argmax(axis=0) + 1, explained.max(axis=0)


def steps(series: Array, start: Array) -> Steps:
    """Measure a step in each column of `series`. One too near either end has no sureness."""
    count = len(series)
    after = np.arange(count)[:, None] >= start
    late = (series * after).sum(axis=0) / (count - start)
    early = (series * ~after).sum(axis=0) / start
    left = series - np.where(after, late, early)
    total = (left**2).sum(axis=0) + 1e-6
    late_variance = np.maximum((left**2 * after).sum(axis=0) / (count - start), total / count)
    alike = np.clip((left[1:] * left[:-1]).sum(axis=0) / total + 3 / count, 0, 0.99)
    variance = (total / count / start + late_variance / (count - start)) * (1 + alike) / (1 - alike)
    usable = (start >= _LEAST_BEFORE) & (count - start >= _LEAST_AFTER)
    return Steps(start, late - early, usable * np.abs(late - early) / np.sqrt(variance))


def moved_columns(z: Array, groups: Array, start: int | None = None) -> tuple[int, Array]:
    """The row of standardised `z` from which some columns sit or spread differently, and which.

    A move must show in the rows as a whole, which new meanings alone don't cause, and within
    classes, which a new mix of classes doesn't. A known `start` needs less evidence.
    """
    nothing = np.empty(0, np.int64)
    if len(z) < (_LEAST_BEFORE + _LEAST_AFTER) * BATCH:
        return 0, nothing
    series = _place_and_spread(z - z.mean(axis=0))
    if start is None:
        starts, explained = likeliest_start(series)
        if explained.max() < _LEAST_SHIFT**2 * _LEAST_AFTER * 0.6:
            return 0, nothing
        sureness = _sure_shifts(series, starts)
        if sureness.max() < SURE + 3:
            return 0, nothing
        start = int(starts[sureness.argmax()]) * BATCH
    members = (groups[:, None] == np.unique(groups)).astype(z.dtype)
    within = z - members @ (members.T @ z / members.sum(axis=0)[:, None])
    starts = np.full(series.shape[1], np.clip(start // BATCH, 1, len(series) - 1))
    overall = _sure_shifts(series, starts).reshape(2, -1).max(axis=0)
    by_class = _sure_shifts(_place_and_spread(within), starts).reshape(2, -1).max(axis=0)
    return start, np.flatnonzero(np.minimum(overall, by_class) > SURE - 1)


def _place_and_spread(centred: Array) -> Array:
    batches = centred[: len(centred) // BATCH * BATCH].reshape(-1, BATCH, centred.shape[1])
    share = np.full(BATCH, 1 / BATCH, centred.dtype)
    return np.hstack([share @ batches, share @ np.abs(batches)])


def _sure_shifts(series: Array, starts: Array) -> Array:
    found = steps(series, starts)
    return found.sureness * (np.abs(found.size) > _LEAST_SHIFT)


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
        # For each batch: the number of its first row, and its mean excess loss.
        self.history = np.zeros((0, 2))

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
        excess = evidence * self.excess(groups, losses, classify)
        batches = np.column_stack([rows.number[::BATCH], excess.reshape(-1, BATCH).mean(axis=1)])
        self.history = np.vstack([self.history, batches])[-_HISTORY:]
        self.rows += np.bincount(groups, minlength=classes)
        # Later rows weigh more, so that the errors of a beginner don't set the standard.
        weight = self.usual[0, groups] + 1
        self.usual += [np.bincount(groups, w, classes) for w in (None, weight, weight * losses)]

    def expected(self, groups: Array) -> Array:
        """The usual loss of each row's class."""
        return (self.usual[2] / np.maximum(self.usual[1], 1))[groups]

    def excess(self, groups: Array, losses: Array, classify: bool) -> Array:
        """Each loss over the usual one, in the units of `WORTH_TELLING`; 0 where none is known."""
        expected = self.expected(groups)
        unit = _ERROR_RATE if classify else expected + 1e-4 * np.ptp(self.edges[:2]) + 1e-300
        return (self.usual[0, groups] >= 16) * np.minimum(losses - expected, 7 * unit) / unit

    def excess_since(self, number: int) -> float:
        later = self.history[self.history[:, 0] >= number, 1]
        return float(later.mean()) if len(later) else 0.0

    def rise(self) -> int | None:
        """The number of the row from which the loss is clearly higher, if there is one."""
        series = self.history[:, 1:]
        if len(series) < _LEAST_BEFORE + _LEAST_AFTER:
            return None
        found = steps(series, likeliest_start(series)[0])
        start = found.start[0]
        if found.sureness[0] > SURE and min(found.size[0], series[start:].mean()) > WORTH_TELLING:
            return int(self.history[start, 0])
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
