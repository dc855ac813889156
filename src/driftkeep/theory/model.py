"""What users do with a committee machine or LVQ: solve it, simulate it, and change it."""

import warnings
from functools import partial
from typing import Any, Self

from driftkeep.errors import InputError
from driftkeep.theory import checks
from driftkeep.theory.curves import Curves, DivergenceWarning
from driftkeep.theory.dynamics import Dynamics
from driftkeep.theory.equations import integrate
from driftkeep.theory.simulation import run_many


class Model(Dynamics):
    """A model that can be run. Times are α = steps / N."""

    def solve(self, alphas: Any) -> Curves:
        """Integrate the equations for N → ∞, and report at the times `alphas`."""
        return _announced(integrate(self, checks.times(alphas)))

    def simulate(
        self,
        alphas: Any,
        n: int | None = None,
        runs: int = 5,
        seed: int = 0,
        *,
        method: str | None = None,
        inputs: Any = None,
        jobs: int | None = None,
    ) -> Curves:
        """Simulate `runs` times in `n` dimensions (1,000 by default), to the nearest step.

        `method` is "chain", exact for Gaussian inputs at a cost per step that does not grow
        with `n`, or "explicit", with real weight vectors. The latter also takes `inputs`, a
        table or its file, whose standardised rows are drawn at random and give the error.
        The answer is the same for any number of threads, `jobs` (all cores by default).
        """
        alphas = checks.times(alphas)
        return _announced(run_many(self, alphas, n, runs, seed, method, inputs, jobs))

    def replace(self, **changes: Any) -> Self:
        """The same model with some settings changed."""
        for name in changes.keys() - self.settings.keys():
            raise InputError(f"{name!r} is not one of the settings: {', '.join(self.settings)}")
        return type(self)(**self.settings | changes)

    def __reduce__(self) -> tuple[Any, ...]:
        """Schedules are closures, which `pickle` refuses, so a model travels as its settings."""
        return partial(type(self), **self.settings), ()

    def __repr__(self) -> str:
        given = (f"{name}={value!r}" for name, value in self.settings.items() if value is not None)
        return f"{type(self).__name__}({', '.join(given)})"


def _announced(curves: Curves) -> Curves:
    if curves.divergence:
        warnings.warn(curves.divergence, DivergenceWarning, stacklevel=3)
    return curves
