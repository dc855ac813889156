"""From what a user calls a method to as many new learners as an evaluation needs."""

import copy
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

from driftkeep.contract import Problem
from driftkeep.errors import InputError
from driftkeep.evaluation.adapters import OneByOne, PartialFit, Pupil, Scaled, TableModel
from driftkeep.methods import make_learner

_ONLINE = {"online": True, "epochs": None}


@dataclass(frozen=True, eq=False)
class Method:
    """`given` is a name with options, a scikit-learn or River model, a learner, or its maker."""

    name: str
    given: Any
    problem: Problem
    classes: Sequence[str]
    columns: Sequence[str]

    def build(self, seed: int, online: bool = False) -> Pupil:
        """A learner that has learned nothing. `given` is left as it was.

        With `online`, a named neural method learns each row as it comes, and not in epochs.
        """
        given, is_table = self.given, not self.problem.channels
        if is_table and isinstance(given, str) and given.lower() in ("ridge", "mixture"):
            from driftkeep.estimators import Classifier, Regressor

            given = Classifier() if self.classes else Regressor()
        if isinstance(given, type) and not hasattr(given, "end_stage"):
            raise InputError(f"give a model, {given.__name__}(), and not its class")
        if hasattr(given, "learn_one"):
            return self._from_river(given, seed)
        if hasattr(given, "predict_then_learn"):
            return TableModel(self._cloned(given, seed))
        learner = self._learner(given, seed, online)
        return Scaled(learner) if is_table else learner

    def _learner(self, given: Any, seed: int, online: bool) -> Pupil:
        if isinstance(given, str):
            options = _ONLINE if online and given.lower() != "ridge" else {}
            return make_learner(given.lower(), self.problem, seed, **options)
        if hasattr(given, "partial_fit"):
            return PartialFit(self._cloned(given, seed), self.classes)
        if hasattr(given, "end_stage") and not isinstance(given, type):
            if len(getattr(given, "classes", ())):
                raise InputError(f"{self.name} has learned already, perhaps from the test data")
            return copy.deepcopy(given)
        if callable(given):
            return given(self.problem, seed)
        raise InputError(
            f"{self.name} can't learn in stages: it has no partial_fit (scikit-learn), "
            "learn_one (River) or learn and end_stage (driftkeep)"
        )

    def _from_river(self, model: Any, seed: int) -> Pupil:
        from river import base, compose

        last: Any = [*model.steps.values()][-1] if isinstance(model, compose.Pipeline) else model
        self._check_task(isinstance(last, base.Classifier))
        # River's own checks ask this private property; it has no public one.
        is_binary = bool(self.classes) and not last._multiclass
        if is_binary and len(self.classes) > 2:
            raise InputError(
                f"{self.name} tells two classes apart, and the data have {len(self.classes):,}: "
                "wrap it in river.multiclass.OneVsRestClassifier"
            )
        clone = model.clone({"seed": seed} if hasattr(model, "seed") else {})
        return OneByOne(clone, self.columns, sorted(self.classes) if is_binary else ())

    def _check_task(self, is_classifier: bool) -> None:
        if is_classifier != bool(self.classes):
            raise InputError(f"{self.name} is not made for {self.problem.task}, as this target is")

    def _cloned(self, model: Any, seed: int) -> Any:
        from sklearn.base import clone, is_classifier

        self._check_task(is_classifier(model))
        seeds = [key for key in model.get_params() if key.endswith(("random_state", "seed"))]
        return clone(model).set_params(**dict.fromkeys(seeds, seed))


def name_methods(methods: Any) -> dict[str, Any]:
    """Methods by name, from one, a list, a dict, or names with commas between."""
    if isinstance(methods, str):
        methods = [name.strip() for name in methods.split(",") if name.strip()]
    if not isinstance(methods, Mapping):
        listed = methods if isinstance(methods, list | tuple) else [methods]
        names = [_name(method) for method in listed]
        if twice := [name for name in names if names.count(name) > 1]:
            raise InputError(f"two methods are called {twice[0]}; in Python, name them in a dict")
        methods = dict(zip(names, listed, strict=True))
    if not methods:
        raise InputError("name at least one method, such as ridge")
    return {str(name): method for name, method in methods.items()}


def _name(method: Any) -> str:
    return method if isinstance(method, str) else getattr(method, "__name__", type(method).__name__)
