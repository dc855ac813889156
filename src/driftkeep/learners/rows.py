"""The default learner on bare rows of features, behind the `Learner` contract."""

from collections.abc import Sequence
from typing import Literal

import numpy as np

from driftkeep.contract import UNNAMED, Array, Problem, Source, State
from driftkeep.learners.predictor import Predictor, span
from driftkeep.learners.ridge import Group, Ridge
from driftkeep.windows import WHOLE


class RowRidge:
    """One prototype for each class. It is solved anew when its rows have grown by half."""

    reads: Literal["features", "windows"] = "features"
    keeps_data = False
    growth = "fixed, plus some kB for each class of each source"

    def __init__(self, problem: Problem, seed: int = 0) -> None:
        self._ridge, self._features = Ridge(problem.features, seed), problem.features
        self._groups: dict[tuple[str, str], Group] = {}
        self._predictor: Predictor | None = None
        self._solved_rows = 0

    @property
    def classes(self) -> Sequence[str]:
        return sorted({label for _, label in self._groups})

    def learn(self, x: Array, y: Array, source: Source = UNNAMED) -> None:
        self._ridge.gram(WHOLE).add(values := self._ridge.layer(x))
        for label in dict.fromkeys(np.asarray(y).tolist()):
            own = values[np.asarray(y) == label]
            _, summed, count = self._groups.get((source.subject, label), (label, 0, 0))
            total = Group(label, summed + own.sum(axis=0, dtype=np.float64), count + len(own))
            self._groups[source.subject, label] = total

    def end_stage(self) -> None:
        self._predictor = None

    def relabel(self, source: Source, label: str) -> None:
        raise NotImplementedError("rename through a Recognizer")

    def predict_proba(self, x: Array, subject: str = "") -> Array:
        if not self._groups:
            return np.zeros((len(x), 0))
        predictor = self._solved()
        return predictor.probabilities(predictor.project(x))

    def predict(self, x: Array, subject: str = "") -> Array:
        if not self._groups:
            return np.full(len(x), None)
        return np.array(self.classes, object)[self.predict_proba(x).argmax(axis=1)]

    def state(self) -> State:
        groups = [[subject, *group] for (subject, _), group in self._groups.items()]
        return {"ridge": self._ridge.state(), "groups": groups}

    def restore(self, state: State) -> None:
        self._ridge.restore(state["ridge"])
        self._groups = {(subject, rest[0]): Group(*rest) for subject, *rest in state["groups"]}
        self._predictor = None

    def _solved(self) -> Predictor:
        classes, ridge, groups = self.classes, self._ridge, list(self._groups.values())
        stale = not self._predictor or self._predictor.labels != classes
        if self._predictor is None or stale or ridge.rows > 1.5 * self._solved_rows:
            metric = ridge.solve(WHOLE, np.ones(self._features, bool), groups)
            each = [[group for group in groups if group.label == label] for label in classes]
            means = [sum(g.sum for g in own) / sum(g.rows for g in own) for own in each]
            count = len(classes)
            space = span(metric.directions(np.array(means)), count)
            clouds = (np.arange(count), np.ones(count))
            self._predictor = Predictor(classes, ridge.layer, *space, *clouds, count, 2.0)
            self._solved_rows = ridge.rows
        return self._predictor
