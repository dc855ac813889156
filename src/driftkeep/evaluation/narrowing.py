"""A recogniser that can be made to choose among a few of its classes."""

from collections.abc import Collection, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, replace

import numpy as np

from driftkeep.contract import Array
from driftkeep.io import label_key
from driftkeep.learners.predictor import Predictor
from driftkeep.memory.subject import Subject
from driftkeep.pipeline.derived import Answerer, Derived
from driftkeep.recognizer import Recognizer
from driftkeep.windows import View


class Narrowable(Recognizer):
    """Outside `choosing_among`, it is a `Recognizer` like any other."""

    _among: Collection[str] = ()

    @contextmanager
    def choosing_among(self, labels: Collection[str]) -> Iterator[None]:
        self._among = set(map(label_key, labels))
        try:
            yield
        finally:
            self._among = ()

    def derived(self) -> Derived:
        whole = super().derived()
        return _Narrowed(whole, self._among) if self._among else whole


class _Narrowed(Derived):
    def __init__(self, whole: Derived, keys: Collection[str]) -> None:
        vars(self).update(vars(whole))  # The solved prototypes are shared, and not made twice.
        self._keys = keys
        # A class that is to be chosen among counts even if it passes for one subject's own.
        self.personal_labels = {k for k in whole.personal_labels if label_key(k) not in keys}

    def answerer(self, subject: Subject, view: View, context: int | None = None) -> Answerer:
        answerer = super().answerer(subject, view, context)
        allowed = np.array([label_key(label) in self._keys for label in answerer.labels])
        if not allowed.any():
            return answerer
        if not isinstance(answerer, Predictor):
            return _Masked(answerer, allowed)
        # Its probabilities are 0 far from the nearest prototype, so the others' must go.
        kept = allowed[answerer.owners]
        points, owners, weights = answerer.points, answerer.owners, answerer.weights
        return replace(answerer, points=points[kept], owners=owners[kept], weights=weights[kept])


@dataclass(frozen=True)
class _Masked:
    whole: Answerer
    allowed: Array

    @property
    def labels(self) -> Sequence[str]:
        return self.whole.labels

    def project(self, x: Array, samples: Array) -> Array:
        return self.whole.project(x, samples)

    def probabilities(self, coordinates: Array) -> Array:
        chances = self.whole.probabilities(coordinates) * self.allowed
        return chances / chances.sum(axis=1, keepdims=True)

    def adapted(self, coordinates: Array, best: Array, trust: Array) -> "_Masked":
        return _Masked(self.whole.adapted(coordinates, best, trust), self.allowed)
