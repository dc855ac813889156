"""A student committee machine that chases a drifting teacher."""

from typing import Any

import numpy as np

from driftkeep.contract import Array
from driftkeep.errors import InputError
from driftkeep.learners.committee import ERF, activation_code
from driftkeep.limits import MAX_ERF_EQUATION_UNITS, MAX_RELU_EQUATION_UNITS, MAX_SETTING
from driftkeep.theory.averages import committee_slopes, generalisation_error
from driftkeep.theory.curves import Curves
from driftkeep.theory.model import Model
from driftkeep.theory.schedules import Varying, schedule_of
from driftkeep.theory.starts import starting_overlaps


class Committee(Model):
    """The output Σ g(w_i·ξ) learns the target Σ g(B_m·ξ) by gradient descent, one ξ at a time.

    `activation` is "erf" or "relu". Each step has the learning rate `eta`/N, shrinks the
    students by 1 − `gamma`/N, and turns each teacher at random, to an overlap of 1 − `delta`/N
    with its past self. `noise` is the standard deviation of Gaussian noise on the labels; it
    may follow a schedule, and the error is measured without it.

    Give the starting overlaps `R` (K × M) and `Q` (K × K), or a preset `start` for `K` students
    and `M` teachers. See Saad and Solla (1995), and Straat et al. (2018) for drift.
    """

    def __init__(
        self,
        activation: str = "erf",
        *,
        eta: float = 0.5,
        delta: float = 0.0,
        gamma: float = 0.0,
        noise: Varying = 0.0,
        R: Any = None,
        Q: Any = None,
        start: str | None = None,
        K: int | None = None,
        M: int | None = None,
    ) -> None:
        rates = {"eta": eta, "delta": delta, "gamma": gamma, "noise": noise}
        beginning = {"R": R, "Q": Q, "start": start, "K": K, "M": M}
        overlaps = starting_overlaps(R, Q, start, K, M, default="perturbed")
        super().__init__({"activation": activation, **rates, **beginning}, *overlaps)
        self.kind = activation_code(activation)
        self.activation = activation.lower()
        self.saturates = self.kind == ERF
        self.schedule = schedule_of("noise", noise, MAX_SETTING)

    def twins(self) -> tuple[Array, Array]:
        R, Q = self.R, self.Q

        def swappable(i: int, k: int) -> bool:
            others = np.delete(Q[i] == Q[k], [i, k])
            return bool((R[i] == R[k]).all() and Q[i, i] == Q[k, k] and others.all())

        students = [next(k for k in range(i + 1) if swappable(i, k)) for i in range(self.K)]
        teachers = [(column == R.T).all(axis=1).argmax() for column in R.T]
        return np.array(students), np.array(teachers)

    def curves(self, alphas: Array, R: Array, Q: Array, diverged_at: Array) -> Curves:
        return Curves(alphas, R, Q, generalisation_error(self.kind, R, Q), diverged_at)

    def _learning_slopes(self, R: Array, Q: Array, alpha: float) -> tuple[Array, Array]:
        most = MAX_ERF_EQUATION_UNITS if self.kind == ERF else MAX_RELU_EQUATION_UNITS
        if most < self.K + self.M:
            raise InputError(
                f"the {self.activation} equations take K + M up to {most}: simulate instead"
            )
        return committee_slopes(self.kind, R, Q, self.eta, self.schedule.at(alpha))
