"""From what a user calls a method to as many new learners as an evaluation needs."""

import copy
import inspect
from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any, Literal

from driftkeep.errors import InputError
from driftkeep.evaluation.adapters import OneByOne, Own, PartialFit, RowLearner, Scaled, TableModel
from driftkeep.evaluation.candidates import Asking, Candidate, OnRecordings, OnRows
from driftkeep.evaluation.examples import Examples
from driftkeep.methods import make_learner, options_of
from driftkeep.recognizer import Recognizer

Pace = Literal["stages", "online", "at once"]

_PACES: dict[Pace, dict[str, Any]] = {
    "stages": {},
    "online": {"online": True, "epochs": None, "converge": False},
    "at once": {"online": False, "interval": None, "converge": True},
}
_SETTINGS = ("window", "hop", "rate", "recalibrate")


@dataclass(frozen=True, eq=False)
class Method:
    """`given` is anything that `evaluate` takes as one method. `options` overrule its own."""

    name: str
    given: Any
    examples: Examples
    asking: Asking
    options: dict[str, Any] = field(default_factory=dict)

    def takes(self, option: str) -> bool:
        given = self._given()
        if isinstance(given, Recognizer):
            return option in _SETTINGS or option in options_of(given.method)
        if _is_recipe(given):
            return option in options_of(given)
        if hasattr(given, "learn_one"):
            return option in inspect.signature(type(given)).parameters
        return hasattr(given, "get_params") and option in given.get_params()

    def build(self, seed: int, pace: Pace = "stages") -> Candidate:
        """One that has learned nothing. `given` is left as it was.

        `pace` makes a neural method learn in one pass, or go on until it has converged.
        """
        given = self._given()
        if isinstance(given, Recognizer):
            return OnRecordings(self._recognizer(given, seed, pace), self.examples, self.asking)
        if self.asking.smooth:
            raise InputError(f"--smooth is for recognisers, and {self.name} is none here")
        if hasattr(given, "learn_one"):
            learner = self._from_river(given, seed)
        elif hasattr(given, "predict_then_learn"):
            learner = TableModel(self._cloned(given, seed))
        else:
            learner = self._learner(given, seed, pace)
            learner = Scaled(learner) if self.examples.is_table else learner
        return OnRows(learner, self.examples, self.asking)

    def _given(self) -> Any:
        """The product's own model for a name or a strategy, where it has one."""
        given = self.given.lower() if isinstance(self.given, str) else self.given
        if isinstance(given, type) and not hasattr(given, "end_stage"):
            raise InputError(f"give a model, {given.__name__}(), and not its class")
        if not self.examples.is_table and _is_recipe(given):
            return Recognizer(self.examples.settings["window"], self.examples.given_hop, given)
        if given in ("ridge", "mixture"):
            from driftkeep.estimators import Classifier, Regressor

            return Classifier() if self.examples.classes else Regressor()
        return given

    def _recognizer(self, given: Recognizer, seed: int, pace: Pace) -> Recognizer:
        if self.examples.is_table:
            raise InputError(f"{self.name} reads recordings, and these data are a feature table")
        self._refuse_learned(given)
        options = _settings_of(given) | given.options | self.options
        options |= _PACES[pace] if given.method != "ridge" else {}
        model = Recognizer(method=given.method, seed=seed, **options)
        # Only their channels and rates are read, so that the first stage does not decide those.
        model.prepare(self.examples.signals)
        return model

    def _learner(self, given: Any, seed: int, pace: Pace) -> RowLearner:
        if _is_recipe(given):
            options = self.options | _PACES[pace]
            return Own(make_learner(given, self.examples.problem, seed, **options))
        if hasattr(given, "partial_fit"):
            return PartialFit(self._cloned(given, seed), self.examples.classes)
        if hasattr(given, "end_stage") and not isinstance(given, type):
            self._refuse_learned(given)
            return Own(copy.deepcopy(given))
        if callable(given):
            return Own(given(self.examples.problem, seed))
        raise InputError(
            f"{self.name} can't learn in stages: it has no partial_fit (scikit-learn), "
            "learn_one (River) or learn and end_stage (driftkeep)"
        )

    def _refuse_learned(self, given: Any) -> None:
        if len(getattr(given, "classes", ())):
            raise InputError(f"{self.name} has learned already, perhaps from the test data")

    def _from_river(self, model: Any, seed: int) -> RowLearner:
        from river import base, compose

        classes = self.examples.classes
        last: Any = [*model.steps.values()][-1] if isinstance(model, compose.Pipeline) else model
        self._check_task(isinstance(last, base.Classifier))
        # River's own checks ask this private property; it has no public one.
        is_binary = bool(classes) and not last._multiclass
        if is_binary and len(classes) > 2:
            raise InputError(
                f"{self.name} tells two classes apart, and the data have {len(classes):,}: "
                "wrap it in river.multiclass.OneVsRestClassifier"
            )
        clone = model.clone(self.options | ({"seed": seed} if hasattr(model, "seed") else {}))
        return OneByOne(clone, self.examples.names, classes, is_binary)

    def _check_task(self, is_classifier: bool) -> None:
        if is_classifier != bool(self.examples.classes):
            task = self.examples.problem.task
            raise InputError(f"{self.name} is not made for {task}, as this target is")

    def _cloned(self, model: Any, seed: int) -> Any:
        from sklearn.base import clone, is_classifier

        self._check_task(is_classifier(model))
        seeds = [key for key in model.get_params() if key.endswith(("random_state", "seed"))]
        return clone(model).set_params(**self.options | dict.fromkeys(seeds, seed))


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


def described(method: Any) -> str:
    """As one would write it to run the evaluation again."""
    return _name(method) if _is_recipe(method) or isinstance(method, Recognizer) else repr(method)


def _is_recipe(method: Any) -> bool:
    """Whether it is what `Recognizer` takes as its method: a name, a strategy, or a list."""
    return isinstance(method, str | list | tuple) or hasattr(method, "correct_gradients")


def _settings_of(model: Recognizer) -> dict[str, Any]:
    settings = model.state()["settings"]
    return {name: settings[name] for name in _SETTINGS}


def _name(method: Any) -> str:
    if isinstance(method, list | tuple):
        return "+".join(map(_name, method))
    if isinstance(method, Recognizer):
        usual = _settings_of(Recognizer())
        own = {name: value for name, value in _settings_of(method).items() if value != usual[name]}
        shown = [
            f"{name}={value if isinstance(value, int | float | None) else _name(value)}"
            for name, value in (own | method.options).items()
        ]
        return f"Recognizer({', '.join([_name(method.method), *shown])})"
    return method if isinstance(method, str) else getattr(method, "__name__", type(method).__name__)
