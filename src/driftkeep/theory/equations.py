"""Integrate a model's equations for N → ∞."""

from collections.abc import Iterator
from typing import TYPE_CHECKING

import numpy as np
from scipy.integrate import LSODA
from scipy.optimize import brentq

from driftkeep.contract import Array
from driftkeep.errors import InputError
from driftkeep.theory import checks
from driftkeep.theory.curves import Curves

if TYPE_CHECKING:
    from driftkeep.theory.model import Model

_RESTING_TIME = 50


def integrate(model: "Model", alphas: Array, tolerance: float = 2e-12) -> Curves:
    """The curves at `alphas`, which may come in any order."""
    checks.fits_in_memory(len(alphas) * model.K * (model.K + model.M))
    distinct, R_places, Q_places = _distinct_overlaps(model)
    norms, bound = np.diagonal(Q_places), model.runaway_norm

    def pack(R: Array, Q: Array) -> Array:
        return np.concatenate((R, Q), axis=None)[distinct]

    def slope(alpha: float, state: Array) -> Array:
        return pack(*model.slopes(state[R_places], state[Q_places], alpha))

    times, order = np.unique(alphas, return_inverse=True)
    states = np.full((len(times), len(distinct)), np.nan)
    # A solver at rest takes long steps, and would pass over a short change in a schedule.
    longest = model.schedule.longest_step(times[-1])
    start = pack(model.R, model.Q)
    slope(0, start)  # It refuses too many units, before LSODA reserves their fourth power.
    solver = LSODA(
        slope, 0, start, times[-1], max_step=longest, rtol=tolerance, atol=tolerance / 100
    )
    done, diverged_at = 0, np.nan
    for at_rest in _steps(solver, model, tolerance):
        reached = solver.t
        if np.isnan(diverged_at) and solver.y[norms].max() > bound:
            diverged_at = _crossing(solver, norms, bound)
            reached = solver.t if model.saturates else diverged_at
        if reached >= times[done]:
            passed = slice(done, times.searchsorted(reached, "right"))
            states[passed], done = solver.dense_output()(times[passed]).T, passed.stop
        if at_rest:
            states[done:] = solver.y
        if at_rest or reached < solver.t:
            break
    states[times == 0] = start
    states = states[order]
    return model.curves(alphas, states[:, R_places], states[:, Q_places], np.array(diverged_at))


def _steps(solver: LSODA, model: "Model", tolerance: float) -> Iterator[bool]:
    """Step to the end, saying each time whether the overlaps have come to rest for good.

    At rest only rounding moves them, which can keep the steps short however far the end is.
    """
    then, before = solver.t, solver.y.copy()
    while solver.status == "running":
        failure = solver.step()
        if failure:
            raise InputError(f"the equations can't be followed past α = {solver.t:.4g}: {failure}")
        at_rest = False
        if (solver.t - then) * model.eta > _RESTING_TIME and not model.schedule.varies:
            at_rest = np.abs(solver.y - before).max() < 10 * tolerance
            then, before = solver.t, solver.y.copy()
        yield at_rest


def _crossing(solver: LSODA, norms: Array, bound: float) -> float:
    """When, in the last step, a student's squared length passed `bound`."""
    path = solver.dense_output()
    return brentq(lambda alpha: path(alpha)[norms].max() - bound, solver.t_old, solver.t)


def _distinct_overlaps(model: "Model") -> tuple[Array, Array, Array]:
    """Which overlaps to integrate, and where each entry of R and Q is found among them.

    Overlaps that a symmetry of the start makes equal are integrated once. Otherwise rounding
    would break the symmetry, and end a plateau that the equations never leave.
    """
    students, teachers = model.twins()
    K, M = model.K, model.M
    R_keys = students[:, None] * M + teachers
    pairs = np.minimum.outer(students, students) * K + np.maximum.outer(students, students)
    Q_keys = K * M + 2 * pairs + np.eye(K, dtype=int)
    keys = np.concatenate((R_keys, Q_keys), axis=None)
    _, distinct, places = np.unique(keys, return_index=True, return_inverse=True)
    return distinct, places[: K * M].reshape(K, M), places[K * M :].reshape(K, K)
