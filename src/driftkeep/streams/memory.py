"""The long memory: ridge sums and a sample of rows, neither of which depends on order."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import NamedTuple

import numpy as np
import scipy.linalg

from driftkeep.contract import Array, State
from driftkeep.streams.layer import UNITS, Layer, layer_for
from driftkeep.streams.neighbours import Neighbours, votes
from driftkeep.streams.rows import Rows
from driftkeep.streams.scaling import Scaling, fit_scaling

_RIDGE = 0.25
_BLOCK_ROWS = 2_048
_SAMPLE_CELLS, _SAMPLE_ROWS = 2_000_000, (2_048, 8_192)
_FEW_ROWS, _SURVEYED_ROWS = 64, 2_048
_LEAST_IMPORTANCE = 0.05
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
    surveyed: int
    """How many rows it stood for when the scaling was last checked."""

    @classmethod
    def of(cls, rows: Rows, setup: Setup, scaling: Scaling | None = None) -> "Memory":
        scaling = scaling or survey(rows, setup)
        level = 0.0 if setup.classify or not rows else np.average(rows.y, weights=rows.weight)
        size = 1 + scaling.width + UNITS
        nothing = np.zeros((size, size)), np.zeros((size, 1))
        return cls(setup, scaling, float(level), rows[:0], *nothing, int(rows.weight.sum())).plus(
            rows
        )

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
            if root.max() > 1:
                hidden *= root
            gram += hidden.T @ hidden
            sums += hidden.T @ (_targets(block, self.setup, self.level, outputs) * root)
        size = int(np.clip(_SAMPLE_CELLS // rows.x.shape[1], *_SAMPLE_ROWS))
        sample = (self.sample + rows).thinned(size, *self.setup)
        return replace(self, sample=sample, gram=gram, sums=sums)

    def refitted(self, latest: Rows) -> "Memory":
        """The same rows under a new scaling, if one is due and worth it, given the latest rows.

        On a long stream, sums redone from the sample are costly and less exact. So there the
        scaling changes only if it has come to fit badly.
        """
        since = self.rows - self.surveyed
        strange = since >= min(self.surveyed / 2, 8_192) and self.scaling.misfits(latest.x)
        if since < self.surveyed and not strange:
            return self
        scaling = survey(self.sample, self.setup)
        probe = self.sample.x[:: max(1, len(self.sample) // 256)]
        misfit = np.mean((scaling.points(probe) - self.scaling.points(probe)) ** 2)
        if self.rows < _FEW_ROWS or misfit > (
            _POOR_FIT if self.rows <= 2 * _SURVEYED_ROWS else _BAD_FIT
        ):
            return Memory.of(self.sample, self.setup, scaling)
        return replace(self, surveyed=self.rows)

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
        scores = self.ridge_scores(rows.x)
        if self.setup.classify:
            return (scores.argmax(axis=1) != rows.y).astype(np.float64)
        return np.abs(scores[:, 0] - rows.y)

    def state(self) -> State:
        return {
            "scaling": np.array(self.scaling),
            "level": self.level,
            "sample": self.sample.state(),
            "gram": self.gram.copy(),
            "sums": self.sums.copy(),
            "surveyed": self.surveyed,
        }

    @classmethod
    def from_state(cls, state: State, setup: Setup, columns: int) -> "Memory":
        scaling = Scaling(*np.array(state["scaling"], np.float64).reshape(3, columns))
        size = 1 + scaling.width + UNITS
        gram = np.array(state["gram"], np.float64).reshape(size, size)
        sums = np.array(state["sums"], np.float64).reshape(size, -1)
        sample = Rows.from_state(state["sample"], columns)
        return cls(
            setup,
            scaling,
            float(state["level"]),
            sample,
            gram,
            sums,
            int(state["surveyed"]),
        )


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
    targets = _targets(rows, setup, rows.y.mean(), 1)
    targets = (targets / np.abs(targets).max()).astype(np.float32)
    if len(scaling.gain) > scaling.width:
        # Columns share places in a point, so those that say something alone must start out louder.
        alone = ((scaling.standardised(rows.x).T @ (targets - targets.mean(axis=0))) ** 2).sum(
            axis=1
        )
        scaling = scaling.weighted(alone.astype(np.float64) ** 2 + 1e-30)
    for _ in range(2):
        hidden = layer.hidden(scaling.points(rows.x))
        weights = _solve(hidden.T @ hidden, hidden.T @ targets)
        slopes = layer.mean_squared_slopes(hidden[:: 1 + len(hidden) // 512], weights)
        importance = np.resize(slopes, len(scaling.gain)) * scaling.relevance**2
        typical = importance[scaling.gain > 0].mean() + 1e-30
        scaling = scaling.weighted(importance + _LEAST_IMPORTANCE * typical)
    return scaling


def _targets(rows: Rows, setup: Setup, level: float, outputs: int) -> Array:
    if not setup.classify:
        return (rows.y - level).astype(np.float32)[:, None]
    return rows.y[:, None] == np.arange(max(outputs, int(rows.y.max()) + 1))


def _solve(gram: Array, sums: Array) -> Array:
    # Products are taken in float32, whose rounding the ridge must outweigh on a long stream.
    ridge = _RIDGE + 1e-6 * float(np.trace(gram))
    factor = scipy.linalg.cho_factor(gram + ridge * np.eye(len(gram)), check_finite=False)
    return scipy.linalg.cho_solve(factor, sums, check_finite=False)


def _onto_simplex(scores: Array) -> Array:
    """The nearest probabilities to ridge scores, which estimate them but may stray below 0."""
    ordered = -np.sort(-scores, axis=1)
    shifts = (np.cumsum(ordered, axis=1) - 1) / np.arange(1, scores.shape[1] + 1)
    return np.maximum(scores - shifts.max(axis=1, keepdims=True), 0)
