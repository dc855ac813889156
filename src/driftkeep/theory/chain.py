"""The exact simulation at finite N whose step costs the same at any N.

Gaussian inputs and isotropic drift look the same from every direction, so the overlaps R and
P = Q − RRᵀ form a Markov chain. An input matters only through its M parts along the teachers
(b) and K + 1 more (z): K along the rest of the students, and its length in all other directions.

Every array has a last axis of lanes, one for each run, and the innermost loops go over it, so
that one instruction advances several runs. Only the lower triangle of P is kept.
"""

import math
from collections.abc import Sized

import numpy as np

from driftkeep._support.compiled import inlined, kernel
from driftkeep.contract import Array
from driftkeep.learners.committee import activate
from driftkeep.theory.draws import chi_square, normal, uniform
from driftkeep.theory.networks import backpropagate, output
from driftkeep.theory.rule import LVQ, Rule, Turns, draw_teacher, teacher_fields
from driftkeep.theory.turning import cholesky, draw_frame, drift


@kernel
def advance(
    sizes: tuple[Sized, Sized, Sized],
    rule: Rule,
    turns: Turns | None,
    streams: Array,
    stops: Array,
    R_at: Array,
    P_at: Array,
    V_at: Array | None,
) -> None:
    """From the state at step `stops[0]`, fill in the state at each later stop.

    `sizes` have the lengths K, M and lanes. The length of a tuple is known when compiling, so
    loops over it unroll; that of an array is not, so one compilation serves every size.
    `turns` is None for one teacher and `V_at` for one hidden layer, so that neither is compiled.
    """
    K, M, lanes = len(sizes[0]), len(sizes[1]), len(sizes[2])
    R, P, L = np.empty((K, M, lanes)), np.empty((K, K, lanes)), np.zeros((K, K, lanes))
    b, z, length = np.empty((M, lanes)), np.empty((K + 1, lanes)), np.empty(lanes)
    u, h, target = np.empty((K, lanes)), np.empty((K, lanes)), np.empty(lanes)
    a, d = np.full((K, lanes), rule.shrink), np.empty((K, lanes))
    Z, W = np.empty((K + 1, M, lanes)), np.empty((K, M, lanes))
    gram, H = np.empty((M, M, lanes)), np.empty((M, M, lanes))
    fields = b if turns is None else np.empty((M // len(turns.mixing), lanes))
    schedule, angles, teacher_V = rule.schedule, rule.angles, rule.teacher_V
    _copy(R_at[0], R)
    _copy(P_at[0], P)
    for stop in range(1, len(stops)):
        if V_at is not None:
            _copy(V_at[stop - 1], V_at[stop])
        for step in range(stops[stop - 1], stops[stop]):
            setting = schedule[step >> rule.hold]
            cholesky(P, L)
            _draw_input(rule.n, streams, b, z, length)
            if rule.kind == LVQ:
                _draw_cluster(rule.spreads, setting, streams, b, z, length, target)
                _add_centre(rule.separation, turns, step, streams, b, target)
                _fields(R, L, b, z, u, h)
                _pull_the_winner(rule.rate, rule.shrink, R, P, h, target, a, d)
            else:
                if turns is not None:
                    for r in range(lanes):
                        streams[r], teacher = draw_teacher(turns, step, streams[r])
                        teacher_fields(turns.mixing, teacher, b[:, r], fields[:, r])
                _fields(R, L, b, z, u, h)
                if V_at is not None:
                    for r in range(lanes):
                        streams[r], noise = normal(streams[r])
                        label = output(rule.kind, teacher_V, fields[:, r].copy()) + setting * noise
                        V = V_at[stop, :, :, r]
                        backpropagate(rule.kind, V, h[:, r], label, rule.rate, rule.shrink, d[:, r])
                else:
                    _ask_the_teacher(rule.kind, setting, streams, fields, target)
                    _descend(rule.kind, rule.rate, h, target, d)
            _learn(R, P, b, u, length, a, d)
            cos, sin = angles[step >> rule.drift_hold, 0], angles[step >> rule.drift_hold, 1]
            if sin > 0:
                draw_frame(rule.n, streams, Z, gram, H)
                drift(cos, sin, R, P, L, z, a, d, Z, W)
        _copy(R, R_at[stop])
        _copy(P, P_at[stop])


@inlined
def _draw_input(n: int, streams: Array, b: Array, z: Array, length: Array) -> None:
    """A standard normal input, and its squared `length` away from the teachers."""
    K, M = len(z) - 1, len(b)
    for r in range(len(length)):
        stream, rest = chi_square(streams[r], n - K - M)
        z[K, r] = math.sqrt(rest)
        for k in range(K):
            stream, z[k, r] = normal(stream)
            rest += z[k, r] * z[k, r]
        for m in range(M):
            stream, b[m, r] = normal(stream)
        streams[r], length[r] = stream, rest


@inlined
def _fields(R: Array, L: Array, b: Array, z: Array, u: Array, h: Array) -> None:
    """u = Lz and h = Rb + u."""
    K, M, lanes = R.shape
    for i in range(K):
        for r in range(lanes):
            u[i, r] = L[i, 0, r] * z[0, r]
        for k in range(1, i + 1):
            for r in range(lanes):
                u[i, r] += L[i, k, r] * z[k, r]
        for r in range(lanes):
            h[i, r] = u[i, r] + R[i, 0, r] * b[0, r]
        for m in range(1, M):
            for r in range(lanes):
                h[i, r] += R[i, m, r] * b[m, r]


@inlined
def _ask_the_teacher(kind: int, noise: float, streams: Array, b: Array, target: Array) -> None:
    M, lanes = b.shape
    for r in range(lanes):
        target[r] = activate(kind, b[0, r])[0]
    for m in range(1, M):
        for r in range(lanes):
            target[r] += activate(kind, b[m, r])[0]
    if noise > 0:
        for r in range(lanes):
            streams[r], x = normal(streams[r])
            target[r] += noise * x


@inlined
def _descend(kind: int, rate: float, h: Array, target: Array, d: Array) -> None:
    """d = (η/N) (τ − y) g′(h). Uses up `target`."""
    K, lanes = h.shape
    for i in range(K):
        for r in range(lanes):
            value, d[i, r] = activate(kind, h[i, r])
            target[r] -= value
    for i in range(K):
        for r in range(lanes):
            d[i, r] *= rate * target[r]


@inlined
def _draw_cluster(
    spreads: tuple[float, float],
    prior: float,
    streams: Array,
    b: Array,
    z: Array,
    length: Array,
    target: Array,
) -> None:
    """Draw each input's class, and give the input that class's spread."""
    for r in range(len(length)):
        streams[r], chance = uniform(streams[r])
        label = 0 if chance < prior else 1
        spread = spreads[label]
        for m in range(len(b)):
            b[m, r] *= spread
        for k in range(len(z)):
            z[k, r] *= spread
        length[r] *= spread * spread
        target[r] = label


@inlined
def _add_centre(
    separation: float, turns: Turns | None, step: int, streams: Array, b: Array, target: Array
) -> None:
    for r in range(len(target)):
        if turns is None:
            b[int(target[r]), r] += separation
        else:
            streams[r], teacher = draw_teacher(turns, step, streams[r])
            for other in range(teacher + 1):
                b[2 * other + int(target[r]), r] += separation * turns.mixing[teacher, other]


@inlined
def _pull_the_winner(
    rate: float, shrink: float, R: Array, P: Array, h: Array, target: Array, a: Array, d: Array
) -> None:
    """LVQ1: the nearer prototype moves toward the input if its class is right, else away."""
    for r in range(len(target)):
        lead = P[1, 1, r] - P[0, 0, r] + 2 * (h[0, r] - h[1, r])
        for m in range(R.shape[1]):
            lead += R[1, m, r] ** 2 - R[0, m, r] ** 2
        winner = 0 if lead > 0 else 1
        pull = rate if winner == target[r] else -rate
        for i in range(2):
            d[i, r] = pull if i == winner else 0.0
            a[i, r] = shrink - d[i, r]


@inlined
def _learn(R: Array, P: Array, b: Array, u: Array, length: Array, a: Array, d: Array) -> None:
    """What w_i ← a_i w_i + d_i ξ does to the overlaps."""
    K, M, lanes = R.shape
    for i in range(K):
        for m in range(M):
            for r in range(lanes):
                R[i, m, r] = a[i, r] * R[i, m, r] + d[i, r] * b[m, r]
        for k in range(i + 1):
            for r in range(lanes):
                with_student = a[k, r] * P[i, k, r] + d[k, r] * u[i, r]
                with_input = a[k, r] * u[k, r] + d[k, r] * length[r]
                P[i, k, r] = a[i, r] * with_student + d[i, r] * with_input


@inlined
def _copy(source: Array, copy: Array) -> None:
    for i in range(source.shape[0]):
        for j in range(source.shape[1]):
            for r in range(source.shape[2]):
                copy[i, j, r] = source[i, j, r]
