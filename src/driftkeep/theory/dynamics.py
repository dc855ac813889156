"""What the equations and the simulations need to know of a model."""

from abc import ABC, abstractmethod
from typing import Any

import numpy as np

from driftkeep.contract import Array
from driftkeep.errors import InputError
from driftkeep.limits import MAX_SETTING
from driftkeep.theory import checks
from driftkeep.theory.curves import Curves
from driftkeep.theory.rule import Rule, Turns
from driftkeep.theory.schedules import Schedule, schedule_of
from driftkeep.theory.teachers import Labelling, Teachers


class Dynamics(ABC):
    """K students that learn online from a teacher of M orthonormal units in N dimensions.

    Time is α = steps / N. `R`, `Q`, the drift `delta` and a second hidden layer's weights `V`
    are as they stand at α = 0. Where teachers take turns, the methods take an R with M columns
    for each teacher.
    """

    kind: int
    schedule: Schedule
    saturates = False
    """Whether the error stays finite when the weights run away."""
    has_equations = True

    def __init__(self, settings: dict[str, Any], R: Array, Q: Array) -> None:
        self.settings = settings
        self.eta = checks.number("eta", settings["eta"])
        self.drift = schedule_of("delta", settings["delta"], MAX_SETTING)
        self.delta = self.drift.at(0.0)
        self.gamma = checks.number("gamma", settings["gamma"])
        self.R, self.Q = R, Q
        self.K, self.M = R.shape
        self.V, self.teacher_V = np.empty((0, self.K)), np.empty((0, self.M))
        turns = settings["switches"], settings["similarity"], settings["replay"]
        self.teachers = Teachers(*turns, self.M)
        self._among_teachers = np.kron(self.teachers.alike, np.eye(self.M))

    @property
    def scheduled(self) -> bool:
        """Whether some setting follows a schedule."""
        return self.schedule.varies or self.drift.varies

    @property
    def R_with_all(self) -> Array:
        """The starting overlaps with every teacher. Students know others only through the first."""
        return np.kron(self.teachers.alike[0], self.R)

    @property
    def runaway_norm(self) -> float:
        """The squared length past which a student counts as diverged."""
        return (50 if self.saturates else 1e6) * max(1.0, self.Q.max())

    def slopes(self, R: Array, Q: Array, alpha: float = 0.0) -> tuple[Array, Array]:
        """dR/dα and dQ/dα for N → ∞."""
        wanted = self.K, self.teachers.count * self.M
        if np.shape(R) != wanted or np.shape(Q) != (self.K, self.K):
            raise InputError(f"R must have the shape {wanted}, and Q {self.K, self.K}")
        R, Q = np.ascontiguousarray(R, float), np.ascontiguousarray(Q, float)
        return self.slopes_under(self.teachers.labelling(alpha), R, Q, alpha)

    def slopes_under(
        self, labelling: Labelling, R: Array, Q: Array, alpha: float
    ) -> tuple[Array, Array]:
        """`slopes` for a solver, which asks often and knows who is teaching."""
        dR, dQ = -(self.drift.at(alpha) + self.gamma) * R, -2 * self.gamma * Q
        for units, share in labelling:
            to_R, to_Q = self._learning_slopes(R, Q, units, alpha)
            dR += to_R if share == 1 else share * to_R
            dQ += to_Q if share == 1 else share * to_Q
        return dR, dQ

    def rule(self, n: int, steps: int) -> Rule:
        """The constants of a run of `steps` in `n` dimensions."""
        deltas, drift_hold = self.drift.sampled(n, steps)
        if max(deltas.max(), self.gamma) > n:
            raise InputError(f"delta and gamma can't be above n, which is {n}")
        turn = deltas / n
        angles = np.column_stack([1 - turn, np.sqrt(turn * (2 - turn))])
        teachers = self.teachers
        turns = Turns(np.rint(teachers.times * n), teachers.shares, teachers.mixing())
        rates = self.eta / n, 1 - self.gamma / n
        schedules = angles, drift_hold, *self.schedule.sampled(n, steps)
        return Rule(self.kind, n, *rates, *schedules, turns, self.teacher_V)

    def curves(
        self,
        alphas: Array,
        R: Array,
        Q: Array,
        diverged_at: Array,
        V: Array | None = None,
        errors: Array | None = None,
    ) -> Curves:
        """Add the errors to a history of overlaps, unless each teacher's were measured."""
        with_each = np.split(R, self.teachers.count, axis=-1)
        if errors is None:
            errors = np.stack([self._error(alphas, each, Q, V) for each in with_each], axis=-1)
        times, teaching = np.arange(len(alphas)), self.teachers.at(alphas)
        R, error = np.stack(with_each, -3)[..., times, teaching, :, :], errors[..., times, teaching]
        several = errors if self.teachers.count > 1 else None
        return Curves(alphas, R, Q, error, diverged_at, self._class_errors(R, Q), several, V)

    @abstractmethod
    def twins(self) -> tuple[Array, Array]:
        """For each student and each teacher's unit, the first one that it can stand in for."""

    @abstractmethod
    def _error(self, alphas: Array, R: Array, Q: Array, V: Array | None) -> Array:
        """The error against the one teacher with which the students have overlaps `R`."""

    def _class_errors(self, R: Array, Q: Array) -> Array | None:
        return None

    @abstractmethod
    def _learning_slopes(
        self, R: Array, Q: Array, units: slice, alpha: float
    ) -> tuple[Array, Array]:
        """The slopes without drift and decay, under the teacher with these columns of R."""
