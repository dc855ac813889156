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
from driftkeep.theory.rule import LVQ, Rule


@kernel
def advance(
    sizes: tuple[Sized, Sized, Sized],
    rule: Rule,
    streams: Array,
    stops: Array,
    R_at: Array,
    P_at: Array,
) -> None:
    """From the state at step `stops[0]`, fill in the state at each later stop.

    `sizes` have the lengths K, M and lanes. The length of a tuple is known when compiling, so
    loops over it unroll; that of an array is not, so one compilation serves every size.
    """
    K, M, lanes = len(sizes[0]), len(sizes[1]), len(sizes[2])
    R, P, L = np.empty((K, M, lanes)), np.empty((K, K, lanes)), np.zeros((K, K, lanes))
    b, z, length = np.empty((M, lanes)), np.empty((K + 1, lanes)), np.empty(lanes)
    u, h, target = np.empty((K, lanes)), np.empty((K, lanes)), np.empty(lanes)
    a, d = np.full((K, lanes), rule.shrink), np.empty((K, lanes))
    Z, V = np.empty((K + 1, M, lanes)), np.empty((K, M, lanes))
    gram, H = np.empty((M, M, lanes)), np.empty((M, M, lanes))
    _copy(R_at[0], R)
    _copy(P_at[0], P)
    for stop in range(1, len(stops)):
        for step in range(stops[stop - 1], stops[stop]):
            setting = rule.schedule[step >> rule.hold]
            _cholesky(P, L)
            _draw_input(rule.n, streams, b, z, length)
            if rule.kind == LVQ:
                _move_into_a_cluster(rule, setting, streams, b, z, length, target)
                _fields(R, L, b, z, u, h)
                _pull_the_winner(rule, R, P, h, target, a, d)
            else:
                _ask_the_teacher(rule.kind, setting, streams, b, target)
                _fields(R, L, b, z, u, h)
                _descend(rule, h, target, d)
            _learn(R, P, b, u, length, a, d)
            if rule.sin > 0:
                _draw_frame(rule.n, streams, Z, gram, H)
                _drift(rule.cos, rule.sin, R, P, L, z, a, d, Z, V)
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
def _descend(rule: Rule, h: Array, target: Array, d: Array) -> None:
    """d = (η/N) (τ − y) g′(h). Uses up `target`."""
    K, lanes = h.shape
    for i in range(K):
        for r in range(lanes):
            value, d[i, r] = activate(rule.kind, h[i, r])
            target[r] -= value
    for i in range(K):
        for r in range(lanes):
            d[i, r] *= rule.rate * target[r]


@inlined
def _move_into_a_cluster(
    rule: Rule, prior: float, streams: Array, b: Array, z: Array, length: Array, target: Array
) -> None:
    for r in range(len(length)):
        streams[r], chance = uniform(streams[r])
        label = 0 if chance < prior else 1
        spread = rule.spreads[label]
        for m in range(len(b)):
            b[m, r] = spread * b[m, r] + (rule.separation if m == label else 0.0)
        for k in range(len(z)):
            z[k, r] *= spread
        length[r] *= spread * spread
        target[r] = label


@inlined
def _pull_the_winner(
    rule: Rule, R: Array, P: Array, h: Array, target: Array, a: Array, d: Array
) -> None:
    """LVQ1: the nearer prototype moves toward the input if its class is right, else away."""
    for r in range(len(target)):
        first = P[0, 0, r] + R[0, 0, r] ** 2 + R[0, 1, r] ** 2 - 2 * h[0, r]
        second = P[1, 1, r] + R[1, 0, r] ** 2 + R[1, 1, r] ** 2 - 2 * h[1, r]
        winner = 0 if first < second else 1
        pull = rule.rate if winner == target[r] else -rule.rate
        for i in range(2):
            d[i, r] = pull if i == winner else 0.0
            a[i, r] = rule.shrink - d[i, r]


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
def _draw_frame(n: int, streams: Array, Z: Array, gram: Array, H: Array) -> None:
    """Z: the parts, along the directions of z, of M random orthonormal vectors.

    They start as Gaussian vectors, for whose other parts a Bartlett factor stands in H.
    """
    rows, M, lanes = Z.shape
    for r in range(lanes):
        stream = streams[r]
        for m in range(M):
            for k in range(rows):
                stream, Z[k, m, r] = normal(stream)
            for j in range(m):
                stream, H[m, j, r] = normal(stream)
            stream, square = chi_square(stream, n - rows - M - m)
            H[m, m, r] = math.sqrt(square)
        streams[r] = stream
    _orthonormalise(Z, gram, H)


@inlined
def _orthonormalise(Z: Array, gram: Array, H: Array) -> None:
    """Factor ZᵀZ + HHᵀ into a new H, and divide Z by its transpose."""
    rows, M, lanes = Z.shape
    for m in range(M):
        for j in range(m + 1):
            for r in range(lanes):
                gram[m, j, r] = H[m, 0, r] * H[j, 0, r]
            for k in range(1, j + 1):
                for r in range(lanes):
                    gram[m, j, r] += H[m, k, r] * H[j, k, r]
            for k in range(rows):
                for r in range(lanes):
                    gram[m, j, r] += Z[k, m, r] * Z[k, j, r]
    _cholesky(gram, H)
    for k in range(rows):
        for m in range(M):
            for j in range(m):
                for r in range(lanes):
                    Z[k, m, r] -= Z[k, j, r] * H[m, j, r]
            for r in range(lanes):
                Z[k, m, r] /= H[m, m, r]


@inlined
def _drift(
    c: float,
    s: float,
    R: Array,
    P: Array,
    L: Array,
    z: Array,
    a: Array,
    d: Array,
    Z: Array,
    V: Array,
) -> None:
    """Turn the teachers toward the frame Z, with which the new students have overlaps V."""
    K, M, lanes = R.shape
    for m in range(M):
        for i in range(K):
            for r in range(lanes):
                V[i, m, r] = d[i, r] * z[K, r] * Z[K, m, r]
            for k in range(K):
                for r in range(lanes):
                    V[i, m, r] += (a[i, r] * L[i, k, r] + d[i, r] * z[k, r]) * Z[k, m, r]
            for k in range(i + 1):
                for r in range(lanes):
                    turned = (c * V[i, m, r] - s * R[i, m, r]) * (c * V[k, m, r] - s * R[k, m, r])
                    P[i, k, r] += turned - V[i, m, r] * V[k, m, r]
        for i in range(K):
            for r in range(lanes):
                R[i, m, r] = c * R[i, m, r] + s * V[i, m, r]


@inlined
def _cholesky(P: Array, L: Array) -> None:
    """P = LLᵀ, with a column of zeros wherever P is singular."""
    size, _, lanes = P.shape
    for i in range(size):
        for j in range(i + 1):
            for r in range(lanes):
                L[i, j, r] = P[i, j, r]
            for k in range(j):
                for r in range(lanes):
                    L[i, j, r] -= L[i, k, r] * L[j, k, r]
            if j < i:
                for r in range(lanes):
                    L[i, j, r] = L[i, j, r] / L[j, j, r] if L[j, j, r] > 0 else 0.0
        for r in range(lanes):
            L[i, i, r] = math.sqrt(L[i, i, r]) if L[i, i, r] > 1e-14 * abs(P[i, i, r]) else 0.0


@inlined
def _copy(source: Array, copy: Array) -> None:
    for i in range(source.shape[0]):
        for j in range(source.shape[1]):
            for r in range(source.shape[2]):
                copy[i, j, r] = source[i, j, r]
