"""Where learning begins: overlaps R (students with teachers) and Q (students with students)."""

from typing import Any

import numpy as np

from driftkeep.contract import Array
from driftkeep.errors import InputError
from driftkeep.limits import MAX_UNITS
from driftkeep.theory import checks

PRESETS = ("perturbed", "aligned", "A", "B", "C")
_ROUNDING = 1e-9


def starting_overlaps(
    R: Any, Q: Any, start: str | None, K: int | None, M: int | None, default: str
) -> tuple[Array, Array]:
    """The given overlaps, or those of a preset for K students and M teachers (2 by default)."""
    K = K if K is None else checks.whole("K", K, 1, MAX_UNITS)
    M = M if M is None else checks.whole("M", M, 1, MAX_UNITS)
    if R is None and Q is None:
        R, Q = _preset(default if start is None else start, K or 2, M or 2)
    elif R is None or Q is None or start is not None:
        raise InputError("give both R and Q, or else the name of a start")
    R, Q = checks.numbers("R", R, 2), checks.numbers("Q", Q, 2)
    K, M = K or R.shape[0], M or R.shape[1]
    if R.shape != (K, M) or Q.shape != (K, K):
        raise InputError(
            f"for K = {K} students and M = {M} teachers, R must be {K} × {M} and Q {K} × {K}, "
            "not {} × {} and {} × {}".format(*R.shape, *Q.shape)
        )
    checks.whole("the number of students or teachers", max(K, M), 1, MAX_UNITS)
    checks.number("the largest overlap", float(max(np.abs(R).max(), np.abs(Q).max())))
    _check_that_vectors_exist(R, Q)
    return R, (Q + Q.T) / 2


def _preset(name: str, K: int, M: int) -> tuple[Array, Array]:
    rng = np.random.default_rng(0)
    nothing, alike = np.zeros((K, M)), 0.49 + 0.01 * np.eye(K)
    match str(name).lower():
        case "perturbed":
            return rng.normal(0, 0.003, (K, M)), alike
        case "aligned":
            return 0.3 * np.eye(K, M), 0.5 * np.eye(K)
        case "a":
            return nothing, alike
        case "b":
            return 0.1 + rng.uniform(0, 1e-6, (K, M)), alike + 0.1
        case "c":
            return nothing, np.eye(K)
    raise InputError(f"start must be one of {', '.join(PRESETS)}, not {name!r}")


def _check_that_vectors_exist(R: Array, Q: Array) -> None:
    slack = _ROUNDING * np.abs(Q).max()
    if np.abs(Q - Q.T).max() > slack:
        raise InputError("Q must be symmetric, since w_i·w_k equals w_k·w_i")
    lowest = np.linalg.eigvalsh(Q - R @ R.T)[0]
    if lowest < -slack:
        raise InputError(
            "no vectors have these overlaps: Q − RRᵀ must be positive semidefinite, "
            f"and it has the eigenvalue {lowest:.3g}"
        )
