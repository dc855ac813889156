"""LVQ1 on two Gaussian clusters, under real and virtual drift."""

from typing import Any

import numpy as np
from scipy.special import ndtr

from driftkeep.contract import Array
from driftkeep.errors import InputError
from driftkeep.theory import checks
from driftkeep.theory.model import Model
from driftkeep.theory.rule import LVQ as LVQ_RULE
from driftkeep.theory.rule import Rule
from driftkeep.theory.schedules import Varying, schedule_of
from driftkeep.theory.starts import starting_overlaps

_SIDES = np.array([1.0, -1.0])


class LVQ(Model):
    """Learning vector quantisation (LVQ1), with one prototype for each of two classes.

    The prototype nearer to an input wins, and moves toward an input of its own class or away from
    another. Class j is Gaussian around `separation` · B_j. After Straat et al. (2018).

    Parameters
    ----------
    eta, gamma, switches, similarity, replay, R, Q
        As in `Committee`, with the prototypes for students and the pair of B_j for a teacher.
    delta
        The drift of the centres (real drift), as in `Committee`.
    separation
        The distance of each class's centre from the origin.
    variances
        The variance of both classes, or of each.
    prior
        The share of the first class: a number, or a schedule as in `Committee` (virtual drift).
    start
        As in `Committee`, but `"C"` by default.
    """

    kind = LVQ_RULE

    def __init__(
        self,
        *,
        eta: float = 1.0,
        delta: Varying = 0.0,
        gamma: float = 0.0,
        separation: float = 1.0,
        variances: float | tuple[float, float] = 0.5,
        prior: Varying = 0.5,
        switches: Any = None,
        similarity: float = 0.5,
        replay: float = 0.0,
        R: Any = None,
        Q: Any = None,
        start: str | None = None,
    ) -> None:
        rates = {"eta": eta, "delta": delta, "gamma": gamma}
        turns = {"switches": switches, "similarity": similarity, "replay": replay}
        clusters = {"separation": separation, "variances": variances, "prior": prior}
        overlaps = starting_overlaps(R, Q, start, 2, 2, default="C")
        super().__init__(rates | clusters | turns | {"R": R, "Q": Q, "start": start}, *overlaps)
        self.separation = checks.number("separation", separation, high=100)
        given = checks.numbers("variances", variances, 1).tolist()
        if len(given) > 2:
            raise InputError("give one variance, or one for each of the two classes")
        self.variances = np.resize([checks.positive("a variance", v, 100) for v in given], 2)
        self.schedule = schedule_of("prior", prior, 1.0)
        if _SIDES @ self.Q @ _SIDES <= 0:
            raise InputError("the two prototypes must start apart, or neither can win")

    def twins(self) -> tuple[Array, Array]:
        return np.arange(2), np.arange(2 * self.teachers.count)

    def rule(self, n: int, steps: int) -> Rule:
        first, second = np.sqrt(self.variances).tolist()
        return super().rule(n, steps)._replace(separation=self.separation, spreads=(first, second))

    def _error(self, alphas: Array, R: Array, Q: Array, V: Array | None) -> Array:
        errors = self._class_errors(R, Q)
        prior = np.array([self.schedule.at(alpha) for alpha in alphas.tolist()])
        return prior * errors[..., 0] + (1 - prior) * errors[..., 1]

    def _class_errors(self, R: Array, Q: Array) -> Array:
        return ndtr(-_SIDES * self._margins(R, Q)[0])

    def _margins(self, R: Array, Q: Array) -> tuple[Array, Array]:
        """For each class, the first prototype's mean lead in deviations, and that deviation."""
        apart = np.maximum(Q[..., 0, 0] - 2 * Q[..., 0, 1] + Q[..., 1, 1], 1e-60)
        deviation = 2 * np.sqrt(self.variances * apart[..., None])
        longer = (Q[..., 0, 0] - Q[..., 1, 1])[..., None]
        return (2 * self.separation * (R[..., 0, :] - R[..., 1, :]) - longer) / deviation, deviation

    def _learning_slopes(
        self, R: Array, Q: Array, units: slice, alpha: float
    ) -> tuple[Array, Array]:
        first = self.schedule.at(alpha)
        priors = np.array([first, 1 - first])
        z, deviation = self._margins(R[:, units], Q)
        wins = priors * ndtr(_SIDES[:, None] * z)
        pulls = _SIDES[:, None] * _SIDES * wins
        border = (priors * _SIDES * self.variances / deviation) @ np.exp(-z * z / 2)
        border *= np.sqrt(2 / np.pi)
        # Mean moves of each prototype, projected on the centres and on the prototypes.
        net = pulls.sum(axis=1)[:, None]
        toward = self.separation * pulls
        on_centres = toward @ self._among_teachers[units] + border * (R[0] - R[1]) - net * R
        on_prototypes = toward @ R[:, units].T + border * (Q[0] - Q[1]) - net * Q
        scatter = self.eta**2 * np.diag(wins @ self.variances)
        return self.eta * on_centres, self.eta * (on_prototypes + on_prototypes.T) + scatter
