"""From a neural method's name to its learner, where PyTorch is installed."""

from importlib import import_module
from importlib.util import find_spec
from types import ModuleType
from typing import Any

from driftkeep.contract import Learner, Problem
from driftkeep.errors import InputError


def make_learner(method: Any, problem: Problem, seed: int = 0, **options: Any) -> Learner:
    """A PyTorch learner, such as `"replay+ewc"`."""
    if method == "ridge" and options:
        raise InputError(f"the method ridge has no option {', '.join(options)}")
    return _neural(method).make_learner(method, problem, seed=seed, **options)


def options_of(method: Any) -> list[str]:
    """The names of the options that `method` takes."""
    return [] if method == "ridge" else _neural(method).options_of(method)


def _neural(method: Any) -> ModuleType:
    if find_spec("torch") is None:
        raise InputError(
            f"every method but ridge needs PyTorch, so {method!r} does: "
            "run pip install '.[torch]' in driftkeep's folder"
        )
    return import_module("driftkeep.neural")
