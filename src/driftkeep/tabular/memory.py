"""The long memory: ridge sums and a sample of rows, neither of which depends on order."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import NamedTuple

import numpy as np
import scipy.linalg

from driftkeep.contract import Array, State
from driftkeep.tabular.layer import UNITS, Layer, layer_for
from driftkeep.tabular.neighbours import Neighbours, votes
from driftkeep.tabular.rows import Rows
from driftkeep.tabular.scaling import Scaling, fit_scaling

_RIDGE = 0.25
_BLOCK_ROWS = 2_048
_SAMPLE_CELLS, _SAMPLE_ROWS = 2_000_000, (2_048, 8_192)
_FEW_ROWS, _ROUGH_ROWS, _SURVEYED_ROWS = 64, 1_200, 2_048
_FOLDS = 4
_LEAST_IMPORTANCE = 0.05
_NEW_MIX = 0.2
_POOR_FIT, _BAD_FIT = 0.01, 0.15


class Setup(NamedTuple):
    """What stays the same for the life of a model."""

    classify: bool
    seed: int


@dataclass(frozen=True)
class Memory:
    """All rows so far, as sums under one scaling. The sample lets them be redone under another."""

    setup: Setup
    scaling: Scaling
    level: float
    """What a regression's targets are measured from."""
    sample: Rows
    gram: Array
    sums: Array
    surveyed: Array
    """How many rows each class had when the scaling was last checked."""

    @classmethod
    def of(cls, rows: Rows, setup: Setup, scaling: Scaling | None = None) -> "Memory":
        scaling = scaling or survey(rows, setup)
        level = (
            0.0 if setup.classify or not rows else np.average(_tamed(rows.y), weights=rows.weight)
        )
        size = 1 + scaling.width + UNITS
        gram, sums = np.zeros((size, size)), np.zeros((size, 1))
        memory = cls(setup, scaling, float(level), rows[:0], gram, sums, np.zeros(0)).plus(rows)
        return replace(memory, surveyed=memory._counts())

    def plus(self, rows: Rows) -> "Memory":
        if not rows:
            return self
        outputs = max(self.sums.shape[1], rows.groups(self.setup.classify).max() + 1)
        gram, sums = self.gram.copy(), np.zeros((len(self.sums), outputs))
        sums[:, : self.sums.shape[1]] = self.sums
        for start in range(0, len(rows), _BLOCK_ROWS):
            block = rows[start : start + _BLOCK_ROWS]
            root = np.sqrt(block.weight, dtype=np.float32)[:, None]
            hidden = self.layer.hidden(self.scaling.points(block.x))
            if (root != 1).any():
                hidden *= root
            gram += hidden.T @ hidden
            sums += hidden.T @ (_targets(block, self.setup, self.level, outputs) * root)
        size = int(np.clip(_SAMPLE_CELLS // rows.x.shape[1], *_SAMPLE_ROWS))
        sample = self.sample.thinned_with(rows, size, *self.setup)
        return replace(self, sample=sample, gram=gram, sums=sums)

    def outgrown(self, latest: Rows) -> bool:
        """Whether the rows have doubled since the survey, or the latest are off its scale."""
        then = self.surveyed.sum()
        since = self.rows - then
        return since >= then or (since >= min(then / 2, 8_192) and self.scaling.misfits(latest.x))

    def has_new_mix(self) -> bool:
        """Whether the classes' shares have changed since the survey, as in a sorted stream."""
        now = self._counts()
        then = np.append(self.surveyed, np.zeros(len(now) - len(self.surveyed)))
        return bool(np.abs(now / now.sum() - then / max(then.sum(), 1)).sum() > _NEW_MIX)

    def resurveyed(self) -> "Memory":
        """The same rows under a new scaling, if that is worth it.

        On a long stream, sums redone from the sample are costly and less exact. So there the
        scaling changes only if it has come to fit badly.
        """
        scaling = survey(self.sample, self.setup)
        probe = self.sample.x[:: max(1, len(self.sample) // 256)]
        misfit = np.mean((scaling.points(probe) - self.scaling.points(probe)) ** 2)
        bearable = _POOR_FIT if self.rows <= 2 * _SURVEYED_ROWS else _BAD_FIT
        if self.rows < _FEW_ROWS or misfit > (bearable / 3 if self.has_new_mix() else bearable):
            return Memory.of(self.sample, self.setup, scaling)
        return replace(self, surveyed=self._counts())

    def _counts(self) -> Array:
        return np.bincount(self.sample.groups(self.setup.classify), self.sample.weight)

    @property
    def rows(self) -> int:
        """About how many rows it stands for."""
        return int(self.sample.weight.sum())

    @property
    def layer(self) -> Layer:
        return layer_for(self.scaling.width, self.setup.seed)

    @cached_property
    def weights(self) -> Array:
        """`(outputs, features)`."""
        return np.ascontiguousarray(_solve(self.gram, self.sums).T)

    @cached_property
    def neighbours(self) -> Neighbours:
        """The sample, shuffled so that ties in distance favour no part of the stream."""
        rows = self.sample[np.random.default_rng(self.setup.seed).permutation(len(self.sample))]
        return Neighbours(np.ascontiguousarray(self.scaling.points(rows.x).T), rows.y, rows.weight)

    def scores(self, x: Array) -> Array:
        """Class probabilities, or values in one column: the ridge and the sample, half each."""
        points, smooth = self.scaling.points(x), self.ridge_scores(x)
        local = votes(self.neighbours, points, self.setup.classify, len(self.weights))
        return ((_onto_simplex(smooth) if self.setup.classify else smooth) + local) / 2

    def ridge_scores(self, x: Array) -> Array:
        return self.layer.hidden(self.scaling.points(x)) @ self.weights.T + self.level

    def losses(self, rows: Rows) -> Array:
        """The ridge's loss on each row: 1 for a wrong class, or the absolute error."""
        return self._losses(self.ridge_scores(rows.x), rows.y)

    def held_out_losses(self) -> Array:
        """The loss on each row of a sample that holds all rows, by cross-validation.

        Each fold is one stretch of the stream, since neighbouring rows are often alike.
        """
        rows = self.sample
        hidden = self.layer.hidden(self.scaling.points(rows.x))
        targets = _targets(rows, self.setup, self.level, len(self.weights))
        scores, folds = (
            np.empty(targets.shape),
            np.sort(rows.number).searchsorted(rows.number) * _FOLDS // len(rows),
        )
        for fold in range(_FOLDS):
            out = folds == fold
            held, weight = hidden[out], rows.weight[out, None].astype(np.float32)
            rest = (
                self.gram - held.T @ (held * weight),
                self.sums - held.T @ (targets[out] * weight),
            )
            scores[out] = held @ _solve(*rest)
        return self._losses(scores + self.level, rows.y)

    def _losses(self, scores: Array, y: Array) -> Array:
        if self.setup.classify:
            return (scores.argmax(axis=1) != y).astype(np.float64)
        return np.abs(scores[:, 0] - y)

    def state(self) -> State:
        return {
            "scaling": np.array(self.scaling),
            "level": self.level,
            "sample": self.sample.state(),
            "gram": self.gram.copy(),
            "sums": self.sums.copy(),
            "surveyed": self.surveyed.copy(),
        }

    @classmethod
    def from_state(cls, state: State, setup: Setup, columns: int) -> "Memory":
        scaling = Scaling(*np.array(state["scaling"], np.float64).reshape(3, columns))
        size = 1 + scaling.width + UNITS
        gram = np.array(state["gram"], np.float64).reshape(size, size)
        sums = np.array(state["sums"], np.float64).reshape(size, -1)
        sample = Rows.from_state(state["sample"], columns)
        surveyed, level = np.array(state["surveyed"], np.float64), float(state["level"])
        if surveyed.ndim != 1 or len(surveyed) > sums.shape[1] or not abs(level) < 1e31:
            raise ValueError("the long memory is damaged")
        return cls(setup, scaling, level, sample, gram, sums, surveyed)


def survey(rows: Rows, setup: Setup) -> Scaling:
    """A scaling for `rows` that stretches the columns on which their labels depend.

    A column counts by the mean squared slope of a ridge fit along it, as in recursive feature
    machines. The fit is repeated once on the stretched columns.
    """
    rows = rows.thinned(_SURVEYED_ROWS, *setup)
    scaling = fit_scaling(rows.x)
    if len(rows) < _FEW_ROWS or np.ptp(rows.y) == 0 or not scaling.gain.any():
        return scaling
    layer = layer_for(scaling.width, setup.seed)
    targets = _targets(rows, setup, _tamed(rows.y).mean(), 1)
    targets = (targets / np.abs(targets).max()).astype(np.float32)
    if len(scaling.gain) > scaling.width:
        # Columns share places in a point, so those that say something alone must start out louder.
        alone = scaling.standardised(rows.x).T @ (targets - targets.mean(axis=0))
        scaling = scaling.weighted(np.square(alone, dtype=np.float64).sum(axis=1) ** 2 + 1e-30)
    # The first fit only gives the second its start, so some of the rows will do.
    for some in (slice(None, None, 1 + len(rows) // _ROUGH_ROWS), slice(None)):
        hidden = layer.hidden(scaling.points(rows.x[some]))
        weights = _solve(hidden.T @ hidden, hidden.T @ targets[some])
        slopes = layer.mean_squared_slopes(hidden[:: 1 + len(hidden) // 512], weights)
        importance = np.resize(slopes, len(scaling.gain)) * scaling.relevance**2
        typical = importance[scaling.gain > 0].mean() + 1e-30
        scaling = scaling.weighted(importance + _LEAST_IMPORTANCE * typical)
    return scaling


def _targets(rows: Rows, setup: Setup, level: float, outputs: int) -> Array:
    if not setup.classify:
        return (_tamed(rows.y) - level).astype(np.float32)[:, None]
    return rows.y[:, None] == np.arange(max(outputs, int(rows.y.max()) + 1))


def _tamed(targets: Array) -> Array:
    """Pull in targets so wild that one of them would bend the whole fit for good."""
    tail = len(targets) // 100
    low, high = np.sort(targets)[[tail, -1 - tail]]
    reach = 10 * (high - low) or np.inf
    return np.clip(targets, low - reach, high + reach)


def _solve(gram: Array, sums: Array) -> Array:
    # Products are taken in float32, whose rounding the ridge must outweigh on a long stream.
    ridge = _RIDGE + 1e-6 * float(np.trace(gram))
    padded = gram.astype(np.float64).T
    np.fill_diagonal(padded, padded.diagonal() + ridge)
    factor = scipy.linalg.cho_factor(padded, lower=True, overwrite_a=True, check_finite=False)
    return scipy.linalg.cho_solve(factor, sums, check_finite=False)


def _onto_simplex(scores: Array) -> Array:
    """The nearest probabilities to ridge scores, which estimate them but may stray below 0."""
    ordered = -np.sort(-scores, axis=1)
    shifts = (np.cumsum(ordered, axis=1) - 1) / np.arange(1, scores.shape[1] + 1)
    return np.maximum(scores - shifts.max(axis=1, keepdims=True), 0)
