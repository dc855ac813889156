"""The long memory: a ridged linear model on random ReLU units, kept as exact sums.

Sums don't depend on order, so nothing is forgotten, merging is addition and erasing is
subtraction. Classes are told apart by regularised discriminant analysis, the form of ridge
regression in which every class counts the same however rare it is.
"""

from bisect import bisect_left
from collections.abc import Callable, Iterator, Sequence
from itertools import islice
from typing import Literal

import numpy as np
from scipy.linalg import cho_solve

from driftkeep.contract import UNNAMED, Array, Problem, Source, State
from driftkeep.errors import InputError
from driftkeep.learners.discriminant import Discriminant, spread_factor
from driftkeep.learners.expansion import Expansion
from driftkeep.learners.gram import Gram
from driftkeep.learners.prototypes import OWN_PROTOTYPES, Prototypes
from driftkeep.learners.sums import ClassSums, column_sums, has_grown, narrowed
from driftkeep.limits import MAX_CLASSES

_USUAL_WIDTH, _WIDEST = 1216, 1536
_BATCH_ROWS = 2048
_MOVED_ROWS_TO_SOLVE = 24  # a tick or two that change their class leave the spread as it was
_FEWEST_ROWS_BETWEEN_SOLVES, _MOST_ROWS_BETWEEN_SOLVES = 256, 65_536


class _Sums:
    """What classification and regression share: the layer, its Gram matrix, and when to solve."""

    reads: Literal["features", "windows"] = "features"
    keeps_data = False

    def __init__(self, problem: Problem, seed: int = 0) -> None:
        width = min(max(_USUAL_WIDTH, 3 * problem.features // 2), _WIDEST)
        self._expand = Expansion(problem.features, min(width, 256 + 8 * problem.features), seed)
        self._gram = Gram(self._expand.size)
        self._solved_rows = 0

    def _batches(self, x: Array) -> Iterator[tuple[slice, Array]]:
        for first in range(0, len(x), _BATCH_ROWS):
            rows = slice(first, first + _BATCH_ROWS)
            yield rows, self._expand(x[rows])

    def _outgrown(self, rows: int) -> bool:
        """Within a stage, solve anew each time the rows have grown fourfold."""
        wait = min(
            max(3 * self._solved_rows, _FEWEST_ROWS_BETWEEN_SOLVES), _MOST_ROWS_BETWEEN_SOLVES
        )
        return rows >= self._solved_rows + wait


class Ridge(_Sums):
    """The classifier. A subject's own rows, the latest above all, count most for that subject."""

    growth = "fixed, plus about 3 kB for each class in each recording"
    _classes: list[str] | None
    _project: Discriminant | None
    _prototypes: Prototypes | None

    def __init__(self, problem: Problem, seed: int = 0) -> None:
        super().__init__(problem, seed)
        self._sums = ClassSums()
        self._unsolve()

    @property
    def classes(self) -> Sequence[str]:
        if self._classes is None:
            self._classes = sorted(self._sums.classes)
        return self._classes

    def learn(self, x: Array, y: Array, source: Source = UNNAMED) -> None:
        labels, known = dict.fromkeys(np.asarray(y).tolist()), self._sums.classes
        if len(known) + sum(label not in known for label in labels) > MAX_CLASSES:
            raise InputError(f"more than {MAX_CLASSES:,} classes: is that really the label?")
        for rows, expanded in self._batches(x):
            self._gram.add(expanded)
            for label in labels:
                own = expanded if len(labels) == 1 else expanded[np.asarray(y[rows]) == label]
                if len(own):
                    self._add(source, str(label), column_sums(own), len(own))

    def end_stage(self) -> None:
        if self._changed:
            self._unsolve()

    def relabel(self, source: Source, label: str) -> None:
        for old, sources in list(self._sums.own.get(source.subject, {}).items()):
            if old != label and (total := sources.get(source)):
                summed, count = total.sum.astype(np.float64), total.count
                self._add(source, old, -summed, -count)
                self._add(source, label, summed, count)
                self._prototypes = None
                if count >= _MOVED_ROWS_TO_SOLVE:
                    self._project = None

    def unlearn(self, x: Array, label: str, source: Source) -> None:
        """Take out rows that were learned, leaving no trace of them."""
        for _, expanded in self._batches(x):
            self._gram.add(expanded, sign=-1)
            self._add(source, label, -column_sums(expanded), -len(expanded))
        self._unsolve()

    def absorb(self, other: "Ridge", spell: Callable[[str], str] = str) -> None:
        """Add all that a learner with the same problem and seed knows. `spell` renames subjects."""
        self._gram.absorb(other._gram)
        for source, label, total in other._sums:
            source = source._replace(subject=spell(source.subject))
            self._sums.add(source, label, total.sum, total.count)
        self._unsolve()

    def predict_proba(self, x: Array, subject: str = "") -> Array:
        if not self.classes or not len(x):
            return np.zeros((len(x), len(self.classes)))
        prototypes = self._prototypes_of(subject)
        parts = [prototypes.probabilities(expanded) for _, expanded in self._batches(x)]
        return parts[0] if len(parts) == 1 else np.concatenate(parts)

    def predict(self, x: Array, subject: str = "") -> Array:
        if not self.classes:
            return np.full(len(x), None)
        return np.array(self.classes, object)[self.predict_proba(x, subject).argmax(axis=1)]

    def state(self) -> State:
        sources = [[*key, label, own.count, narrowed(own.sum)] for key, label, own in self._sums]
        return {"gram": self._gram.packed(), "sources": sources}

    def restore(self, state: State) -> None:
        self._gram.unpack(state["gram"])
        self._sums = ClassSums()
        for *source, label, count, summed in state["sources"]:
            if count <= 0 or not isinstance(label, str) or summed.dtype.kind != "i":
                raise ValueError("the sums are damaged")
            self._sums.add(Source(*source), label, summed.reshape(self._expand.size), count)
        self._unsolve()

    def _unsolve(self) -> None:
        self._changed = False
        self._classes = None
        self._project = None
        self._prototypes = None
        self._subject = ""
        self._included: dict[str, int] = {}
        self._grown: set[str] = set()
        self._outdated: set[str] = set()

    def _add(self, source: Source, label: str, summed: Array, count: int) -> None:
        known = len(self._sums.classes)
        total = self._sums.add(source, label, summed, count)
        self._changed = True
        if len(self._sums.classes) != known:
            self._classes, self._grown = None, set(self._sums.classes)
            if self._prototypes:
                self._prototypes.regroup(len(self._grown))
        # Until the next solve, a mean is looked at again each time it has grown fourfold.
        if has_grown(total.count, count):
            self._grown.add(label)
            everyone = self._sums.classes.get(label)
            if everyone and everyone.count >= 2 * self._included.get(label, 0):
                self._outdated.add(label)

    def _solved(self) -> Discriminant:
        totals, project = self._sums.classes, self._project
        if project is None or self._outgrown(self._sums.rows):
            self._solved_rows = self._sums.rows
            sums = np.array([totals[label].sum for label in self.classes], np.float64)
            counts = np.array([totals[label].count for label in self.classes])
            return self._discriminate(spread_factor(self._gram.lower(), sums, counts))
        if project.dimensions + len(self._outdated) > project.capacity:
            return self._discriminate(project.factor)
        for label in sorted(self._outdated & totals.keys()):
            project.include(totals[label].mean)
            self._included[label] = totals[label].count
        self._outdated.clear()
        return project

    def _discriminate(self, factor: Array) -> Discriminant:
        totals = self._sums.classes
        self._project = Discriminant(factor, np.array([totals[k].mean for k in self.classes]))
        self._included = {label: total.count for label, total in totals.items()}
        self._prototypes, self._outdated = None, set()
        return self._project

    def _prototypes_of(self, subject: str) -> Prototypes:
        project, classes = self._solved(), self.classes
        if self._prototypes is None or subject != self._subject:
            self._prototypes, self._subject = Prototypes(project, len(classes)), subject
            self._grown = set(classes)
        own = self._sums.own.get(subject, {})
        for label in sorted(self._grown):
            latest = islice(reversed(own.get(label, {}).values()), OWN_PROTOTYPES)
            self._prototypes.place(
                bisect_left(classes, label), [self._sums.classes[label], *latest]
            )
        self._grown.clear()
        return self._prototypes


class RidgeRegression(_Sums):
    """The same memory for a number."""

    growth = "fixed"
    classes: Sequence[str] = ()

    def __init__(self, problem: Problem, seed: int = 0) -> None:
        super().__init__(problem, seed)
        # Rows are Σ (h, 1) and Σ y (h, 1).
        self._moments = np.zeros((2, self._expand.size + 1))
        self._weights: Array | None = None

    def learn(self, x: Array, y: Array, source: Source = UNNAMED) -> None:
        for rows, expanded in self._batches(x):
            self._gram.add(expanded)
            factors = np.array([np.ones(len(expanded)), y[rows]], np.float64)
            self._moments[:, :-1] += factors @ expanded
            self._moments[:, -1] += factors.sum(axis=1)

    def end_stage(self) -> None:
        if self._solved_rows != self._moments[0, -1]:
            self._weights = None

    def relabel(self, source: Source, label: str) -> None:
        raise InputError("a regression has no labels")

    def predict_proba(self, x: Array, subject: str = "") -> Array:
        raise InputError("a regression has no classes")

    def predict(self, x: Array, subject: str = "") -> Array:
        out, rows = np.zeros(len(x)), int(self._moments[0, -1])
        if not rows:
            return out
        if self._weights is None or rows >= 2 * self._solved_rows or self._outgrown(rows):
            self._weights, self._solved_rows = self._solve(rows), rows
        for batch, expanded in self._batches(x):
            out[batch] = expanded @ self._weights[:-1] + self._weights[-1]
        return out

    def state(self) -> State:
        return {"gram": self._gram.packed(), "moments": self._moments.copy()}

    def restore(self, state: State) -> None:
        self._gram.unpack(state["gram"])
        self._moments[:] = state["moments"]
        self._weights = None

    def _solve(self, rows: int) -> Array:
        summed, mean_target = self._moments[0, :-1], self._moments[1, -1] / rows
        factor = spread_factor(self._gram.lower(), summed[None], np.array([rows]))
        covariance = (self._moments[1, :-1] - mean_target * summed) / rows
        slopes = cho_solve((factor, True), covariance, check_finite=False)
        return np.append(slopes, mean_target - slopes @ summed / rows)
