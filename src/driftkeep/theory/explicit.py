"""The simulation with real weight vectors, for small N and for inputs that are not Gaussian.

`frame` holds the teachers' orthonormal units, then as many rows for the directions of drift.
"""

import math

import numpy as np

from driftkeep._support.compiled import kernel
from driftkeep._support.vectors import dot
from driftkeep.contract import Array
from driftkeep.learners.committee import learn_one
from driftkeep.theory.draws import normal, uniform
from driftkeep.theory.networks import backpropagate, coordinates, output
from driftkeep.theory.rule import LVQ, Rule, draw_teacher, teacher_fields


def realise(R: Array, Q: Array, n: int, stream: Array) -> tuple[Array, Array]:
    """Random students with these overlaps, and the frame of their teachers."""
    K, M = R.shape
    basis = np.empty((M + K, n))
    draw_orthonormal(basis, 0, stream)
    students = np.einsum("ij,jn->in", coordinates(R, Q), basis)
    return students, np.vstack([basis[:M], np.empty((M, n))])


@kernel
def advance(
    rule: Rule,
    stream: Array,
    table: Array,
    students: Array,
    frame: Array,
    stops: Array,
    R_at: Array,
    Q_at: Array,
    V_at: Array,
) -> None:
    """Go on from step `stops[0]`, and note the overlaps at each stop.

    Inputs are rows of `table`, or Gaussian if it has none.
    """
    teachers, V = frame[: len(frame) // 2], V_at[0].copy()
    x, h, pulls = np.empty(rule.n), np.empty(len(students)), np.empty(len(students))
    parts, fields = np.empty(len(teachers)), np.empty(rule.teacher_V.shape[1])
    for stop in range(len(stops)):
        for step in range(stops[max(stop - 1, 0)], stops[stop]):
            setting = rule.schedule[step >> rule.hold]
            _draw_input(table, x, stream)
            stream[0], teacher = draw_teacher(rule.turns, step, stream[0])
            if rule.kind == LVQ:
                _lvq_step(rule, setting, students, teachers, teacher, x, stream)
            else:
                stream[0], noise = normal(stream[0])
                _project(teachers, x, parts)
                teacher_fields(rule.turns.mixing, teacher, parts, fields)
                target = output(rule.kind, rule.teacher_V, fields) + setting * noise
                if len(V):
                    _project(students, x, h)
                    backpropagate(rule.kind, V, h, target, rule.rate, rule.shrink, pulls)
                    for i in range(len(students)):
                        _blend(rule.shrink, students[i], pulls[i], x)
                else:
                    learn_one(students, x, target, rule.kind, rule.rate, rule.shrink, pulls)
            angle = rule.angles[step >> rule.drift_hold]
            if angle[1] > 0:
                _drift(angle[0], angle[1], frame, stream)
        for i in range(len(students)):
            _project(teachers, students[i], R_at[stop, i])
            _project(students, students[i], Q_at[stop, i])
            for j in range(len(V)):
                V_at[stop, j, i] = V[j, i]


@kernel
def draw_orthonormal(rows: Array, first: int, stream: Array) -> None:
    """Gram–Schmidt: from `first` on, random unit rows at right angles to all before them."""
    for i in range(first, len(rows)):
        row = rows[i]
        _draw_gaussian(row, stream)
        before, square = math.inf, dot(row, row)
        # A pass that removes most of a row leaves rounding errors for another to remove.
        while square < before / 2:
            for k in range(i):
                _blend(1.0, row, -dot(row, rows[k]), rows[k])
            before, square = square, dot(row, row)
        _blend(1 / math.sqrt(square), row, 0.0, row)


@kernel
def _draw_input(table: Array, x: Array, stream: Array) -> None:
    if len(table) == 0:
        _draw_gaussian(x, stream)
        return
    stream[0], share = uniform(stream[0])
    row = min(int(share * len(table)), len(table) - 1)
    for j in range(len(x)):
        x[j] = table[row, j]


@kernel
def _draw_gaussian(x: Array, stream: Array) -> None:
    position = stream[0]
    for j in range(len(x)):
        position, x[j] = normal(position)
    stream[0] = position


@kernel
def _lvq_step(
    rule: Rule,
    prior: float,
    prototypes: Array,
    centres: Array,
    teacher: int,
    x: Array,
    stream: Array,
) -> None:
    stream[0], chance = uniform(stream[0])
    label = 0 if chance < prior else 1
    for other in range(teacher + 1):
        toward = rule.separation * rule.turns.mixing[teacher, other]
        _blend(1.0 if other else rule.spreads[label], x, toward, centres[2 * other + label])
    first = dot(prototypes[0], prototypes[0]) - 2 * dot(prototypes[0], x)
    second = dot(prototypes[1], prototypes[1]) - 2 * dot(prototypes[1], x)
    winner = 0 if first < second else 1
    pull = rule.rate if winner == label else -rule.rate
    _blend(rule.shrink - pull, prototypes[winner], pull, x)
    _blend(rule.shrink, prototypes[1 - winner], 0.0, x)


@kernel
def _drift(cos: float, sin: float, frame: Array, stream: Array) -> None:
    M = len(frame) // 2
    draw_orthonormal(frame, M, stream)
    for m in range(M):
        _blend(cos, frame[m], sin, frame[M + m])


@kernel
def _project(rows: Array, x: Array, out: Array) -> None:
    for i in range(len(rows)):
        out[i] = dot(rows[i], x)


@kernel
def _blend(a: float, x: Array, b: float, y: Array) -> None:
    """x ← ax + by"""
    for j in range(len(x)):
        x[j] = a * x[j] + b * y[j]
