"""From a method's name to its learner."""

from importlib.util import find_spec
from typing import Any

from driftkeep.contract import Learner, Problem
from driftkeep.errors import InputError


def make_learner(method: Any, problem: Problem, seed: int = 0, **options: Any) -> Learner:
    """The closed-form `"ridge"` learner, or a PyTorch one such as `"replay+ewc"`."""
    if method == "ridge":
        from driftkeep.learners.rows import RowRidge

        if options:
            raise InputError(f"the method ridge has no option {', '.join(options)}")
        return RowRidge(problem, seed)
    if find_spec("torch") is None:
        raise InputError(
            f"every method but ridge needs PyTorch, so {method!r} does: "
            "run pip install '.[torch]' in driftkeep's folder"
        )
    from driftkeep import neural

    return neural.make_learner(method, problem, seed=seed, **options)
