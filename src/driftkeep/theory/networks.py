"""A committee's output from its first layer's fields, with or without a second hidden layer.

With the second layer's weights V, the output is Σ_j g(Σ_i V_ji g(h_i)). A V with no rows stands
for no second layer, and the output Σ_i g(h_i).
"""

from functools import lru_cache

import numpy as np
from scipy.special import ndtri

from driftkeep._support.compiled import kernel
from driftkeep.contract import Array
from driftkeep.learners.committee import activate

_SAMPLED_INPUTS = 8_192


def second_layers(units: int, K: int, M: int) -> tuple[Array, Array]:
    """Fixed draws: the students' V at the start, and the teachers', whose rows have length 1."""
    rng = np.random.default_rng(0)
    # Each unit leans on one input, so that no ReLU unit is dead from the start.
    teacher = np.eye(M)[np.arange(units) % M] + rng.uniform(-0.5, 0.5, (units, M))
    student = rng.uniform(0, 1 / np.sqrt(K), (units, K))
    return student, teacher / np.linalg.norm(teacher, axis=1, keepdims=True)


@kernel
def output(kind: int, V: Array, fields: Array) -> float:
    """The output for one input. Leaves g(h) in `fields`."""
    total = 0.0
    for i in range(len(fields)):
        fields[i] = activate(kind, fields[i])[0]
        total += fields[i]
    if len(V):
        total = 0.0
        for j in range(len(V)):
            total += activate(kind, _drive(V, j, fields))[0]
    return total


@kernel
def backpropagate(
    kind: int, V: Array, fields: Array, target: float, rate: float, shrink: float, pulls: Array
) -> None:
    """One gradient step on V, and in `pulls` the factor of the input in each student's step."""
    for i in range(len(fields)):
        pulls[i] = activate(kind, fields[i])[1]
    step = rate * (target - output(kind, V, fields))
    slopes = np.empty(len(V))
    for j in range(len(V)):
        slopes[j] = step * activate(kind, _drive(V, j, fields))[1]
    for i in range(len(fields)):
        back = 0.0
        for j in range(len(V)):
            back += slopes[j] * V[j, i]
            V[j, i] = shrink * V[j, i] + slopes[j] * fields[i]
        pulls[i] *= back


@kernel
def _drive(V: Array, unit: int, values: Array) -> float:
    total = 0.0
    for i in range(len(values)):
        total += V[unit, i] * values[i]
    return total


@kernel
def outputs(kind: int, V: Array, fields: Array) -> Array:
    """The output for each row of `fields`, which are used up."""
    found = np.empty(len(fields))
    for row in range(len(fields)):
        found[row] = output(kind, V, fields[row])
    return found


def sampled_error(kind: int, R: Array, Q: Array, V: Array | None, teacher_V: Array) -> Array:
    """½⟨(target − output)²⟩ over quasi-random inputs, for overlaps with any leading axes."""
    K, M = R.shape[-2:]
    inputs, errors = _quasi_normal(K + M), np.full(R.shape[:-2], np.nan)
    targets = outputs(kind, teacher_V, inputs[:, :M].copy())
    for state in map(tuple, np.argwhere(np.isfinite(Q).all(axis=(-2, -1)))):
        fields = inputs @ coordinates(R[state], Q[state]).T
        answers = outputs(kind, np.empty((0, K)) if V is None else V[state].copy(), fields)
        errors[state] = np.mean((targets - answers) ** 2) / 2
    return errors


def coordinates(R: Array, Q: Array) -> Array:
    """Students with these overlaps, along their teachers and then K further directions."""
    values, vectors = np.linalg.eigh(Q - R @ R.T)
    return np.hstack([R, vectors * np.sqrt(np.maximum(values, 0))])


@lru_cache(maxsize=2)
def _quasi_normal(dimensions: int) -> Array:
    from scipy.stats import qmc

    return ndtri(qmc.Sobol(dimensions, bits=52, seed=0).random(_SAMPLED_INPUTS))
