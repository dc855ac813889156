"""What the teachers' random turn does to the overlaps of `chain`, whose notation this uses."""

import math

from driftkeep._support.compiled import inlined
from driftkeep.contract import Array
from driftkeep.theory.draws import chi_square, normal


@inlined
def draw_frame(n: int, streams: Array, Z: Array, gram: Array, H: Array) -> None:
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
    cholesky(gram, H)
    for k in range(rows):
        for m in range(M):
            for j in range(m):
                for r in range(lanes):
                    Z[k, m, r] -= Z[k, j, r] * H[m, j, r]
            for r in range(lanes):
                Z[k, m, r] /= H[m, m, r]


@inlined
def drift(
    c: float,
    s: float,
    R: Array,
    P: Array,
    L: Array,
    z: Array,
    a: Array,
    d: Array,
    Z: Array,
    W: Array,
) -> None:
    """Turn the teachers toward the frame Z, with which the new students have overlaps W."""
    K, M, lanes = R.shape
    for m in range(M):
        for i in range(K):
            for r in range(lanes):
                W[i, m, r] = d[i, r] * z[K, r] * Z[K, m, r]
            for k in range(K):
                for r in range(lanes):
                    W[i, m, r] += (a[i, r] * L[i, k, r] + d[i, r] * z[k, r]) * Z[k, m, r]
            for k in range(i + 1):
                for r in range(lanes):
                    turned = (c * W[i, m, r] - s * R[i, m, r]) * (c * W[k, m, r] - s * R[k, m, r])
                    P[i, k, r] += turned - W[i, m, r] * W[k, m, r]
        for i in range(K):
            for r in range(lanes):
                R[i, m, r] = c * R[i, m, r] + s * W[i, m, r]


@inlined
def cholesky(P: Array, L: Array) -> None:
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
