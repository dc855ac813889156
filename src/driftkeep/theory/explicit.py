"""The simulation with real weight vectors, for small N and for inputs that are not Gaussian.

`frame` holds the M teachers and then M rows of room for the directions in which they drift.
"""

import math

import numpy as np

from driftkeep._support.compiled import kernel
from driftkeep._support.vectors import dot
from driftkeep.contract import Array
from driftkeep.learners.committee import learn_one, respond
from driftkeep.theory.draws import normal, uniform
from driftkeep.theory.rule import LVQ, Rule


def realise(R: Array, Q: Array, n: int, stream: Array) -> tuple[Array, Array]:
    """Random students with these overlaps, and the frame of their teachers."""
    K, M = R.shape
    basis = np.empty((M + K, n))
    draw_orthonormal(basis, 0, stream)
    values, vectors = np.linalg.eigh(Q - R @ R.T)
    coordinates = np.hstack([R, vectors * np.sqrt(np.maximum(values, 0))])
    students = np.einsum("ij,jn->in", coordinates, basis)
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
) -> None:
    """Go on from step `stops[0]`, and note the overlaps at each stop.

    Inputs are rows of `table`, or Gaussian if it has none.
    """
    teachers = frame[: len(frame) // 2]
    x, slopes = np.empty(rule.n), np.empty(len(students) + len(teachers))
    for stop in range(len(stops)):
        for step in range(stops[max(stop - 1, 0)], stops[stop]):
            setting = rule.schedule[step >> rule.hold]
            _draw_input(table, x, stream)
            if rule.kind == LVQ:
                _lvq_step(rule, setting, students, teachers, x, stream)
            else:
                stream[0], noise = normal(stream[0])
                target = respond(teachers, x, rule.kind, slopes) + setting * noise
                learn_one(students, x, target, rule.kind, rule.rate, rule.shrink, slopes)
            if rule.sin > 0:
                _drift(rule, frame, stream)
        _overlaps(students, teachers, R_at[stop])
        _overlaps(students, students, Q_at[stop])


@kernel
def table_error(activation: int, table: Array, students: Array, teachers: Array) -> float:
    """The mean of ½(output − target)² over the rows."""
    slopes, total = np.empty(len(students) + len(teachers)), 0.0
    for row in range(len(table)):
        target = respond(teachers, table[row], activation, slopes)
        total += (respond(students, table[row], activation, slopes) - target) ** 2
    return total / (2 * len(table))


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
    rule: Rule, prior: float, prototypes: Array, centres: Array, x: Array, stream: Array
) -> None:
    stream[0], chance = uniform(stream[0])
    label = 0 if chance < prior else 1
    _blend(rule.spreads[label], x, rule.separation, centres[label])
    first = dot(prototypes[0], prototypes[0]) - 2 * dot(prototypes[0], x)
    second = dot(prototypes[1], prototypes[1]) - 2 * dot(prototypes[1], x)
    winner = 0 if first < second else 1
    pull = rule.rate if winner == label else -rule.rate
    _blend(rule.shrink - pull, prototypes[winner], pull, x)
    _blend(rule.shrink, prototypes[1 - winner], 0.0, x)


@kernel
def _drift(rule: Rule, frame: Array, stream: Array) -> None:
    M = len(frame) // 2
    draw_orthonormal(frame, M, stream)
    for m in range(M):
        _blend(rule.cos, frame[m], rule.sin, frame[M + m])


@kernel
def _overlaps(left: Array, right: Array, out: Array) -> None:
    for i in range(len(left)):
        for k in range(len(right)):
            out[i, k] = dot(left[i], right[k])


@kernel
def _blend(a: float, x: Array, b: float, y: Array) -> None:
    """x ← ax + by"""
    for j in range(len(x)):
        x[j] = a * x[j] + b * y[j]
