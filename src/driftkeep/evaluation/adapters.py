"""Other libraries' models, and raw table rows, fitted to the learner contract."""

import math
import pickle
from abc import ABC, abstractmethod
from collections.abc import Sequence
from typing import Any, Literal

import numpy as np

from driftkeep.contract import UNNAMED, Array, Learner, Source, State

_REFIT_GROWTH = 1.25


class RowLearner(ABC):
    """All that an evaluation asks of a model. Each kind of model has a subclass here."""

    reads: Literal["features", "windows"] = "features"
    growth = "not known"
    heeds_source = False
    """Whether it knows subjects, so that their rows must be kept apart."""
    learns_in_passes = False
    """Whether the same rows again would teach it more."""

    def __init__(self, model: Any) -> None:
        self.model = model

    @property
    def keeps_data(self) -> bool | None:
        """None where that is not known."""
        return None

    @property
    @abstractmethod
    def classes(self) -> Sequence[str]:
        """The columns of `predict_proba`. There are none if it can't rank classes."""

    @abstractmethod
    def learn(self, x: Array, y: Array, source: Source = UNNAMED) -> None: ...

    @abstractmethod
    def predict(self, x: Array, subject: str = "") -> Array: ...

    @abstractmethod
    def predict_proba(self, x: Array, subject: str = "") -> Array: ...

    def end_stage(self) -> None:  # noqa: B027
        """Most models have no stages."""

    def state(self) -> State:
        """Only ever measured. Empty where the model can't be serialised."""
        try:
            return {"pickle": np.frombuffer(pickle.dumps(self.model), np.uint8)}
        except (pickle.PicklingError, AttributeError, TypeError, RecursionError):
            return {}


class Own(RowLearner):
    """One that follows `contract.Learner`. A user's own may leave out `predict_proba`."""

    heeds_source = True

    def __init__(self, model: Learner | RowLearner) -> None:
        super().__init__(model)
        self.reads, self.growth = model.reads, model.growth
        self._can_rank = hasattr(model, "predict_proba") and hasattr(model, "classes")

    @property
    def keeps_data(self) -> bool | None:
        return self.model.keeps_data

    @property
    def classes(self) -> Sequence[str]:
        return self.model.classes if self._can_rank else ()

    def learn(self, x: Array, y: Array, source: Source = UNNAMED) -> None:
        self.model.learn(x, y, source)

    def predict(self, x: Array, subject: str = "") -> Array:
        return self.model.predict(x, subject)

    def predict_proba(self, x: Array, subject: str = "") -> Array:
        return self.model.predict_proba(x, subject)

    def end_stage(self) -> None:
        self.model.end_stage()

    def state(self) -> State:
        return self.model.state()


class PartialFit(RowLearner):
    """A scikit-learn model. A classifier is told all `classes` at once, as it must be."""

    learns_in_passes = True

    def __init__(self, model: Any, classes: Sequence[str] = ()) -> None:
        super().__init__(model)
        self._declared = {"classes": np.array(classes, object)} if classes else {}
        self._is_fitted = False

    def learn(self, x: Array, y: Array, source: Source = UNNAMED) -> None:
        self.model.partial_fit(x, y, **({} if self._is_fitted else self._declared))
        self._is_fitted = True

    def predict(self, x: Array, subject: str = "") -> Array:
        if not self._is_fitted:
            return np.full(len(x), None)
        # Naive Bayes takes the logarithm of 0 for a class that is declared but not yet taught.
        with np.errstate(divide="ignore", invalid="ignore"):
            return self.model.predict(x)

    @property
    def classes(self) -> Sequence[str]:
        can_rank = any(hasattr(self.model, way) for way in ("decision_function", "predict_proba"))
        return list(getattr(self.model, "classes_", ())) if can_rank and self._is_fitted else []

    def predict_proba(self, x: Array, subject: str = "") -> Array:
        """Scores that rank the classes, which need not be probabilities."""
        if hasattr(self.model, "decision_function"):
            scores = self.model.decision_function(x)
            return scores if scores.ndim == 2 else np.column_stack([-scores, scores])
        with np.errstate(divide="ignore", invalid="ignore"):
            return self.model.predict_proba(x)


class TableModel(PartialFit):
    """`driftkeep.Classifier` or `Regressor`, which scale rows and run a stream by themselves."""

    keeps_data, learns_in_passes = True, False
    growth = "bounded: sums, and a sample of rows of a fixed size"

    def predict(self, x: Array, subject: str = "") -> Array:
        if self.model.knows_labels:
            return self.model.predict(x)
        return np.full(len(x), None if self.model.task == "classification" else 0.0)

    def state(self) -> State:
        return self.model.state()

    def stream(self, x: Array, y: Array, labelled: Array, delay: int) -> Array:
        """Each row's answer from the rows at least `delay` before it."""
        given = y.copy()
        given[~labelled] = None
        return self.model.predict_then_learn(x, given, delay=delay)


class OneByOne(RowLearner):
    """A River model, which gets each row as a dict without its missing or infinite values.

    One that knows only False and True is given them in place of the two classes.
    """

    def __init__(
        self, model: Any, columns: Sequence[str], classes: Sequence[str], is_binary: bool
    ) -> None:
        super().__init__(model)
        self._columns, self._classes = columns, classes
        pair = sorted(classes) if is_binary else ()
        self._told: dict[Any, Any] = dict(zip(pair, (False, True), strict=False))
        self._meant: dict[Any, Any] = {told: label for label, told in self._told.items()}

    @property
    def classes(self) -> Sequence[str]:
        return self._classes

    def learn(self, x: Array, y: Array, source: Source = UNNAMED) -> None:
        for row, target in zip(x, y.tolist(), strict=True):
            self.model.learn_one(self._named(row), self._told.get(target, target))

    def predict(self, x: Array, subject: str = "") -> Array:
        answers = (self.model.predict_one(self._named(row)) for row in x)
        return np.array([self._meant.get(answer, answer) for answer in answers], object)

    def predict_proba(self, x: Array, subject: str = "") -> Array:
        told = [self._told.get(label, label) for label in self.classes]
        return np.array(
            [[each.get(label, 0.0) for label in told] for each in map(self._chances, x)]
        )

    def _chances(self, row: Array) -> dict[Any, float]:
        try:
            return self.model.predict_proba_one(self._named(row))
        except NotImplementedError:
            return {self.model.predict_one(self._named(row)): 1.0}

    def _named(self, row: Array) -> dict[str, float]:
        pairs = zip(self._columns, row.tolist(), strict=True)
        return {name: value for name, value in pairs if math.isfinite(value)}


class Scaled(Own):
    """Gives `learner` a table's rows at unit scale, as judged from the rows it has learned."""

    def __init__(self, learner: RowLearner) -> None:
        super().__init__(learner)
        self.heeds_source, self.learns_in_passes = learner.heeds_source, learner.learns_in_passes
        self._learned: list[Array] = []
        self._count = self._fitted_count = 0

    def learn(self, x: Array, y: Array, source: Source = UNNAMED) -> None:
        from driftkeep.tabular.scaling import fit_scaling

        self._learned.append(x)
        self._count += len(x)
        if self._count >= _REFIT_GROWTH * self._fitted_count:
            self._learned = [np.concatenate(self._learned)]
            self._scaling, self._fitted_count = fit_scaling(self._learned[0]), self._count
        self.model.learn(self._scaling.standardised(x), y, source)

    def predict(self, x: Array, subject: str = "") -> Array:
        if not self._count:
            return np.full(len(x), None)
        return self.model.predict(self._scaling.standardised(x), subject)

    @property
    def classes(self) -> Sequence[str]:
        return self.model.classes if self._count else ()

    def predict_proba(self, x: Array, subject: str = "") -> Array:
        return self.model.predict_proba(self._scaling.standardised(x), subject)
