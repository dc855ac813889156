"""Averages of a committee machine over Gaussian inputs, in closed form.

The fields x are those of the K students and then the M teachers, with covariance
C = [[Q, R], [Rᵀ, I]]. After Saad and Solla (1995):

    I2(p, q) = ⟨g(x_p) g(x_q)⟩
    I3(i, p, q) = ⟨g′(x_i) x_p g(x_q)⟩
    I4(i, k, p, q) = ⟨g′(x_i) g′(x_k) g(x_p) g(x_q)⟩
"""

import math

import numpy as np

from driftkeep._support.compiled import strict
from driftkeep.contract import Array
from driftkeep.learners.committee import ERF
from driftkeep.theory.orthants import arcsine, orthant_memo, relu_i4

_NEARLY_PERFECT = 1e-6


def generalisation_error(activation: int, R: Array, Q: Array) -> Array:
    """½⟨(target − output)²⟩, for overlaps with any leading axes."""
    stacks = (np.ascontiguousarray(each.reshape(-1, *each.shape[-2:])) for each in (R, Q))
    return np.maximum(_errors(activation, *stacks), 0).reshape(R.shape[:-2])


@strict
def committee_slopes(
    activation: int, R: Array, Q: Array, watched: Array, eta: float, noise: float
) -> tuple[Array, Array]:
    """What learning adds to dR/dα and dQ/dα, under the teacher with which the overlaps are `R`.

    dR has a column for each of `watched`: the overlaps of some teacher's unit with the K + M.
    """
    K, M = R.shape
    C = _covariance(R, Q)
    A, error = _first_order(activation, C, K, C), _error(activation, C, K)
    # The change from one form of D to the other is gradual, or a solver would stall on it.
    exact = 1.0 if activation == ERF else min(max(2 * error / _NEARLY_PERFECT - 1, 0.0), 1.0)
    memo = orthant_memo(0 if activation == ERF else K + M)
    dR, dQ = _first_order(activation, C, K, watched), np.empty((K, K))
    for i in range(K):
        for m in range(dR.shape[1]):
            dR[i, m] *= eta
        for k in range(i + 1):
            D = noise * noise * _both_slopes(activation, C, i, k)
            if exact > 0:
                D += exact * _second_order(activation, C, K, i, k, memo)
            if exact < 1:
                D += (1 - exact) * _nearly_perfect_second_order(activation, C, K, i, k, error)
            dQ[i, k] = dQ[k, i] = eta * (A[i, k] + A[k, i] + eta * D)
    return dR, dQ


@strict
def _errors(activation: int, R: Array, Q: Array) -> Array:
    errors = np.empty(len(R))
    for state in range(len(R)):
        errors[state] = _error(activation, _covariance(R[state], Q[state]), R.shape[1])
    return errors


@strict
def _error(activation: int, C: Array, K: int) -> float:
    total = 0.0
    for p in range(len(C)):
        for q in range(p + 1):
            if activation == ERF:
                i2 = 2 / math.pi * arcsine(C[p, q] / math.sqrt((1 + C[p, p]) * (1 + C[q, q])))
            else:
                i2 = _sine(C, p, q) / (2 * math.pi) + C[p, q] * _both_slopes(activation, C, p, q)
            total += (0.5 if p == q else 1.0) * _sign(p, K) * _sign(q, K) * i2
    return total


@strict
def _first_order(activation: int, C: Array, K: int, X: Array) -> Array:
    """A_ip = ⟨g′_i x_p (target − output)⟩, for fields x_p whose covariances with all are X."""
    A = np.zeros((K, X.shape[1]))
    for i in range(K):
        for q in range(len(C)):
            both = _both_slopes(activation, C, i, q)
            for p in range(X.shape[1]):
                if activation == ERF:
                    i3 = (X[q, p] - X[i, p] * C[i, q] / (1 + C[i, i])) * both
                else:
                    i3 = X[i, p] * _sine(C, i, q) / (2 * math.pi * C[i, i]) + X[q, p] * both
                A[i, p] += _sign(q, K) * i3
    return A


@strict
def _second_order(activation: int, C: Array, K: int, i: int, k: int, memo: Array) -> float:
    """D_ik = ⟨g′_i g′_k (target − output)²⟩."""
    total, members = 0.0, np.empty(4, np.int64)
    for p in range(len(C)):
        for q in range(p + 1):
            if activation == ERF:
                i4 = erf_i4(C, i, k, p, q)
            else:
                i4 = relu_i4(C, i, k, p, q, memo, members)
            total += (1 if p == q else 2) * _sign(p, K) * _sign(q, K) * i4
    return total


@strict
def _nearly_perfect_second_order(
    activation: int, C: Array, K: int, i: int, k: int, error: float
) -> float:
    """D_ik for ReLU where the error is so small that rounding in I4 would swamp it.

    For K = M each student is its teacher plus a small e_j, the miss is Σ g′_j e_j·ξ, and the g′
    are independent coins. That gives the exact rates of decay, since only the parts of e_j along
    the teachers depend on g′. With spare students the whole miss is taken to be independent of
    g′. Either way D is off by less than the error itself.
    """
    if len(C) != 2 * K:
        return 2 * error * _both_slopes(activation, C, i, k)
    total = 0.0
    for p in range(K):
        for q in range(K):
            m, n = _nearest_teacher(C, K, p), _nearest_teacher(C, K, q)
            coins = 1 + (k != i) + (p not in (i, k)) + (q not in (i, k, p))
            total += (C[p, q] - C[p, n] - C[m, q] + C[m, n]) / (1 << coins)
    return total


@strict
def _nearest_teacher(C: Array, K: int, student: int) -> int:
    nearest = K
    for m in range(K + 1, len(C)):
        if C[student, m] > C[student, nearest]:
            nearest = m
    return nearest


@strict
def _sign(p: int, K: int) -> float:
    return -1.0 if p < K else 1.0


@strict
def _covariance(R: Array, Q: Array) -> Array:
    K, M = R.shape
    C = np.zeros((K + M, K + M))
    for i in range(K):
        for k in range(K):
            C[i, k] = Q[i, k]
        # A ReLU student of length 0 has no direction to take an angle from.
        C[i, i] = max(C[i, i], 1e-60)
        for m in range(M):
            C[i, K + m] = C[K + m, i] = R[i, m]
    for m in range(K, K + M):
        C[m, m] = 1.0
    return C


@strict
def _sine(C: Array, p: int, q: int) -> float:
    return math.sqrt(max(C[p, p] * C[q, q] - C[p, q] ** 2, 0.0))


@strict
def _erf_determinant(C: Array, i: int, k: int) -> float:
    return (1 + C[i, i]) * (1 + C[k, k]) - C[i, k] ** 2


@strict
def _both_slopes(activation: int, C: Array, i: int, k: int) -> float:
    """⟨g′_i g′_k⟩"""
    if activation == ERF:
        return 2 / math.pi / math.sqrt(_erf_determinant(C, i, k))
    return math.atan2(_sine(C, i, k), -C[i, k]) / (2 * math.pi)


@strict
def erf_i4(C: Array, i: int, k: int, p: int, q: int) -> float:
    pp, qq = _narrowed(C, i, k, p, p), _narrowed(C, i, k, q, q)
    angle = arcsine(_narrowed(C, i, k, p, q) / math.sqrt((1 + pp) * (1 + qq)))
    return 4 / math.pi**2 * angle / math.sqrt(_erf_determinant(C, i, k))


@strict
def _narrowed(C: Array, i: int, k: int, p: int, q: int) -> float:
    """The covariance of x_p and x_q, once inputs are weighted by g′(x_i) g′(x_k)."""
    explained = (
        C[i, p] * C[i, q] * (1 + C[k, k])
        + C[k, p] * C[k, q] * (1 + C[i, i])
        - (C[i, p] * C[k, q] + C[k, p] * C[i, q]) * C[i, k]
    )
    return C[p, q] - explained / _erf_determinant(C, i, k)
