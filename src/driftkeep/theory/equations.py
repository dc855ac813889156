"""Integrate a model's equations for N → ∞."""

from collections.abc import Callable, Iterator
from functools import partial
from itertools import pairwise

import numpy as np
from scipy.integrate import LSODA
from scipy.optimize import brentq

from driftkeep.contract import Array
from driftkeep.errors import InputError
from driftkeep.theory import checks
from driftkeep.theory.curves import Curves
from driftkeep.theory.dynamics import Dynamics
from driftkeep.theory.teachers import Labelling

_RESTING_TIME = 50

_Slope = Callable[[Labelling, float, Array], Array]


def integrate(model: Dynamics, alphas: Array, tolerance: float = 2e-12) -> Curves:
    """The curves at `alphas`, which may come in any order."""
    checks.fits_in_memory(len(alphas) * model.K * (model.K + model.teachers.count * model.M))
    distinct, R_places, Q_places = _distinct_overlaps(model)
    norms, bound = np.diagonal(Q_places), model.runaway_norm

    def pack(R: Array, Q: Array) -> Array:
        return np.concatenate((R, Q), axis=None)[distinct]

    def slope(labelling: Labelling, alpha: float, state: Array) -> Array:
        return pack(*model.slopes_under(labelling, state[R_places], state[Q_places], alpha))

    times, order = np.unique(alphas, return_inverse=True)
    states = np.full((len(times), len(distinct)), np.nan)
    start = pack(model.R_with_all, model.Q)
    # This refuses too many units, before LSODA reserves their fourth power.
    model.slopes(model.R_with_all, model.Q)
    done, diverged_at = 0, np.nan
    for solver, resting_until in _steps(model, slope, start, times[-1], tolerance):
        reached = solver.t
        if np.isnan(diverged_at) and solver.y[norms].max() > bound:
            diverged_at = _crossing(solver, norms, bound)
            reached = solver.t if model.saturates else diverged_at
        if reached >= times[done]:
            passed = slice(done, times.searchsorted(reached, "right"))
            states[passed], done = solver.dense_output()(times[passed]).T, passed.stop
        if reached < solver.t:
            break
        if resting_until > reached:
            passed = slice(done, times.searchsorted(resting_until, "right"))
            states[passed], done = solver.y, passed.stop
    states[times == 0] = start
    states = states[order]
    return model.curves(alphas, states[:, R_places], states[:, Q_places], np.array(diverged_at))


def _steps(
    model: Dynamics, slope: _Slope, state: Array, last: float, tolerance: float
) -> Iterator[tuple[LSODA, float]]:
    """Step to the time `last`, saying each time until when the overlaps will stay as they are.

    At rest only rounding moves them, which can keep the steps short however far the end is.
    """
    # A solver at rest takes long steps, and would pass over a short change in a schedule.
    longest = min(model.schedule.longest_step(last), model.drift.longest_step(last))
    accuracy = {"max_step": longest, "rtol": tolerance, "atol": tolerance / 100}
    switches = model.teachers.times
    for begin, end in pairwise([0, *switches[(switches > 0) & (switches < last)], last]):
        solver = LSODA(
            partial(slope, model.teachers.labelling(begin)), begin, state, end, **accuracy
        )
        then, before, at_rest = solver.t, solver.y.copy(), False
        while solver.status == "running" and not at_rest:
            if failure := solver.step():
                raise InputError(
                    f"the equations can't be followed past α = {solver.t:.4g}: {failure}"
                )
            if (solver.t - then) * model.eta > _RESTING_TIME and not model.scheduled:
                at_rest = np.abs(solver.y - before).max() < 10 * tolerance
                then, before = solver.t, solver.y.copy()
            yield solver, end if at_rest else solver.t
        state = solver.y


def _crossing(solver: LSODA, norms: Array, bound: float) -> float:
    """When, in the last step, a student's squared length passed `bound`."""
    path = solver.dense_output()
    return brentq(lambda alpha: path(alpha)[norms].max() - bound, solver.t_old, solver.t)


def _distinct_overlaps(model: Dynamics) -> tuple[Array, Array, Array]:
    """Which overlaps to integrate, and where each entry of R and Q is found among them.

    Overlaps that a symmetry of the start makes equal are integrated once. Otherwise rounding
    would break the symmetry, and end a plateau that the equations never leave.
    """
    students, teachers = model.twins()
    K, M = len(students), len(teachers)
    R_keys = students[:, None] * M + teachers
    pairs = np.minimum.outer(students, students) * K + np.maximum.outer(students, students)
    Q_keys = K * M + 2 * pairs + np.eye(K, dtype=int)
    keys = np.concatenate((R_keys, Q_keys), axis=None)
    _, distinct, places = np.unique(keys, return_index=True, return_inverse=True)
    return distinct, places[: K * M].reshape(K, M), places[K * M :].reshape(K, K)
