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
        """Compute the learning curves for N → ∞, by integrating the equations.

        Parameters
        ----------
        alphas
            The times α = steps / N at which to report.

        Returns
        -------
        Curves
            The error and the overlaps. If the weights ran away, a `DivergenceWarning` says so.
        """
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
        """Simulate learning in a finite number of dimensions.

        Parameters
        ----------
        alphas
            The times α = steps / N at which to report, each to the nearest step.
        n
            The number of dimensions N. By default 1,000, or the number of columns of `inputs`.
        runs
            How many independent runs to make.
        seed
            Fixes the random numbers.
        method
            `"chain"` is exact for Gaussian inputs, at a cost per step that does not grow with `n`.
            `"explicit"` keeps real weight vectors. It is the default with `inputs`.
        inputs
            A table or its file, in place of Gaussian inputs. Its standardised rows are drawn at
            random, and give the error. Not for `"chain"` or for LVQ.
        jobs
            The number of threads, all cores by default. It does not change the result.

        Returns
        -------
        Curves
            As from `solve`, with a first axis for the runs.
        """
        alphas = checks.times(alphas)
        return _announced(run_many(self, alphas, n, runs, seed, method, inputs, jobs))

    def replace(self, **changes: Any) -> Self:
        """Copy the model with other settings.

        Parameters
        ----------
        **changes
            Keywords of its constructor, such as `eta=0.1`.

        Returns
        -------
        Committee or LVQ
            A new model. This one does not change.
        """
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
