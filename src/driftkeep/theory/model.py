"""What committee machines and LVQ share: a start, drift, decay, and three ways to run."""

import math
import warnings
from abc import ABC, abstractmethod
from functools import partial
from typing import Any, Self

import numpy as np

from driftkeep.contract import Array
from driftkeep.errors import InputError
from driftkeep.theory import checks
from driftkeep.theory.curves import Curves, DivergenceWarning
from driftkeep.theory.equations import integrate
from driftkeep.theory.rule import Rule
from driftkeep.theory.schedules import Schedule
from driftkeep.theory.simulation import run_many


class Model(ABC):
    """K students that learn online from M orthonormal teachers in N dimensions.

    Time is α = steps / N. `R` and `Q` are the overlaps at α = 0.
    """

    kind: int
    schedule: Schedule
    saturates = False
    """Whether the error stays finite when the weights run away."""

    def __init__(self, settings: dict[str, Any], R: Array, Q: Array) -> None:
        self.settings = settings
        self.eta = checks.number("eta", settings["eta"])
        self.delta = checks.number("delta", settings["delta"])
        self.gamma = checks.number("gamma", settings["gamma"])
        self.R, self.Q = R, Q
        self.K, self.M = R.shape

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

    def slopes(self, R: Array, Q: Array, alpha: float = 0.0) -> tuple[Array, Array]:
        """dR/dα and dQ/dα for N → ∞."""
        dR, dQ = self._learning_slopes(np.ascontiguousarray(R), np.ascontiguousarray(Q), alpha)
        return dR - (self.delta + self.gamma) * R, dQ - 2 * self.gamma * Q

    def rule(self, n: int, steps: int) -> Rule:
        """The constants of a run of `steps` in `n` dimensions."""
        if max(self.delta, self.gamma) > n:
            raise InputError(f"delta and gamma can't be above n, which is {n}")
        turn = self.delta / n
        cos, sin = 1 - turn, math.sqrt(turn * (2 - turn))
        schedule, hold = self.schedule.sampled(n, steps)
        return Rule(self.kind, n, self.eta / n, 1 - self.gamma / n, cos, sin, schedule, hold)

    @property
    def runaway_norm(self) -> float:
        """The squared length past which a student counts as diverged."""
        return (50 if self.saturates else 1e6) * max(1.0, self.Q.max())

    @abstractmethod
    def twins(self) -> tuple[Array, Array]:
        """For each student and each teacher, the first one that it can stand in for."""

    @abstractmethod
    def curves(self, alphas: Array, R: Array, Q: Array, diverged_at: Array) -> Curves:
        """Add the errors to a history of overlaps."""

    @abstractmethod
    def _learning_slopes(self, R: Array, Q: Array, alpha: float) -> tuple[Array, Array]:
        """The slopes without drift and decay."""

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
