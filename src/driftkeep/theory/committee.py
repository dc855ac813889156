"""A student committee machine that chases a drifting teacher."""

from typing import Any

import numpy as np

from driftkeep.contract import Array
from driftkeep.errors import InputError
from driftkeep.learners.committee import ACTIVATIONS, ERF, RELU, TANH, activation_code
from driftkeep.limits import MAX_ERF_EQUATION_UNITS, MAX_RELU_EQUATION_UNITS, MAX_SETTING, MAX_UNITS
from driftkeep.theory import checks
from driftkeep.theory.averages import committee_slopes, generalisation_error
from driftkeep.theory.model import Model
from driftkeep.theory.networks import sampled_error, second_layers
from driftkeep.theory.schedules import Varying, schedule_of
from driftkeep.theory.starts import starting_overlaps


class Committee(Model):
    """A network with one hidden layer that learns online from a teacher network, which may drift.

    The output Σ g(w_i·ξ) of K student units learns the target Σ g(B_m·ξ) of M teacher units by
    gradient descent, one input ξ of N dimensions at a time. Time is α = steps / N. See Saad and
    Solla (1995), and Straat et al. (2018) for drift.

    A schedule is a function of α, (α, value) corners joined by straight lines, or text such as
    `"0:0.5,20:0.8"` or `"wave:LOW,HIGH,PERIOD"`.

    Parameters
    ----------
    activation
        The function g: `"erf"` or `"relu"`. `"tanh"`, `"leaky_relu"` and `"gelu"` can only be
        simulated.
    eta
        The learning rate. Each step uses `eta`/N.
    delta
        The drift: a number or a schedule. Each step turns each teacher unit at random, to an
        overlap of 1 − `delta`/N with its past self.
    gamma
        The weight decay. Each step shrinks the students by 1 − `gamma`/N.
    noise
        The standard deviation of Gaussian noise on the labels: a number or a schedule. The error is
        measured without it.
    switches
        (α, teacher) pairs: `[(100, 2), (200, 1)]` hands over to a second teacher, and back.
    similarity
        The overlap between matching units of two teachers.
    replay
        The share of the examples that is labelled by the other teachers who have had a turn.
    second_layer
        The number of units in a second hidden layer, or 0 for none. It can only be simulated.
    R, Q
        The starting overlaps w_i·B_m (K × M) and w_i·w_k (K × K). Give both or neither.
    start
        A preset in their place: `"perturbed"` (the default), `"aligned"`, `"A"`, `"B"` or `"C"`.
    K, M
        The numbers of student and teacher units. By default 2 each, or the shape of `R`.
    """

    def __init__(
        self,
        activation: str = "erf",
        *,
        eta: float = 0.5,
        delta: Varying = 0.0,
        gamma: float = 0.0,
        noise: Varying = 0.0,
        switches: Any = None,
        similarity: float = 0.5,
        replay: float = 0.0,
        second_layer: int = 0,
        R: Any = None,
        Q: Any = None,
        start: str | None = None,
        K: int | None = None,
        M: int | None = None,
    ) -> None:
        rates = {"eta": eta, "delta": delta, "gamma": gamma, "noise": noise}
        turns = {"switches": switches, "similarity": similarity, "replay": replay}
        network = {"activation": activation, "second_layer": second_layer}
        beginning = {"R": R, "Q": Q, "start": start, "K": K, "M": M}
        overlaps = starting_overlaps(R, Q, start, K, M, default="perturbed")
        super().__init__(network | rates | turns | beginning, *overlaps)
        self.kind = activation_code(activation)
        self.activation = list(ACTIVATIONS)[self.kind]
        self.saturates = self.kind in (ERF, TANH)
        units = checks.whole("second_layer", second_layer, 0, MAX_UNITS)
        self.V, self.teacher_V = second_layers(units, self.K, self.M)
        self.has_equations = self.kind in (ERF, RELU) and not units
        self.schedule = schedule_of("noise", noise, MAX_SETTING)

    def twins(self) -> tuple[Array, Array]:
        R, Q = self.R, self.Q

        def swappable(i: int, k: int) -> bool:
            others = np.delete(Q[i] == Q[k], [i, k])
            return bool((R[i] == R[k]).all() and Q[i, i] == Q[k, k] and others.all())

        students = [next(k for k in range(i + 1) if swappable(i, k)) for i in range(self.K)]
        units = [
            teacher * self.M + (column == own.T).all(axis=1).argmax()
            for teacher, own in enumerate(np.hsplit(self.R_with_all, self.teachers.count))
            for column in own.T
        ]
        return np.array(students), np.array(units)

    def _error(self, alphas: Array, R: Array, Q: Array, V: Array | None) -> Array:
        if self.has_equations:
            return generalisation_error(self.kind, R, Q)
        return sampled_error(self.kind, R, Q, V, self.teacher_V)

    def require_equations(self) -> None:
        """Refuse a network that can only be simulated."""
        if not self.has_equations:
            raise InputError(
                "the equations are for one hidden layer of erf or relu units: simulate instead"
            )

    def _learning_slopes(
        self, R: Array, Q: Array, units: slice, alpha: float
    ) -> tuple[Array, Array]:
        self.require_equations()
        most = MAX_ERF_EQUATION_UNITS if self.kind == ERF else MAX_RELU_EQUATION_UNITS
        if most < self.K + self.M:
            raise InputError(
                f"the {self.activation} equations take K + M up to {most}: simulate instead"
            )
        own, watched = (
            np.ascontiguousarray(R[:, units]),
            np.concatenate((R, self._among_teachers[units])),
        )
        return committee_slopes(self.kind, own, Q, watched, self.eta, self.schedule.at(alpha))
