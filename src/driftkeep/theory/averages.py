"""Averages of a committee machine over Gaussian inputs, in closed form.

The fields x are those of the K students and then the M teachers, with covariance
C = [[Q, R], [Rᵀ, I]]. After Saad and Solla (1995):

    I2(p, q) = ⟨g(x_p) g(x_q)⟩
    I3(i, p, q) = ⟨g′(x_i) x_p g(x_q)⟩
    I4(i, k, p, q) = ⟨g′(x_i) g′(x_k) g(x_p) g(x_q)⟩
"""

import math

import numpy as np

from driftkeep.compiled import kernel
from driftkeep.contract import Array
from driftkeep.learners.committee import ERF
from driftkeep.theory.orthants import arcsine, orthant_memo, relu_i4

_NEARLY_PERFECT = 1e-6


def generalisation_error(activation: int, R: Array, Q: Array) -> Array:
    """½⟨(target − output)²⟩, for overlaps with any leading axes."""
    stacks = (np.ascontiguousarray(each.reshape(-1, *each.shape[-2:])) for each in (R, Q))
    return np.maximum(_errors(activation, *stacks), 0).reshape(R.shape[:-2])


def committee_slopes(
    activation: int, R: Array, Q: Array, eta: float, noise: float
) -> tuple[Array, Array]:
    """What learning adds to dR/dα and dQ/dα."""
    C, K = _covariance(R, Q), len(R)
    A, both_slopes = _first_order(activation, C, K)
    error = math.inf if activation == ERF else _error(activation, C, K)
    # The change from one form of D to the other is gradual, or a solver would stall on it.
    exact = min(max(2 * error / _NEARLY_PERFECT - 1, 0.0), 1.0)
    scatter = noise**2 * both_slopes
    if exact > 0:
        scatter += exact * _second_order(activation, C, K)
    if exact < 1:
        scatter += (1 - exact) * _nearly_perfect_second_order(R, Q, error, both_slopes)
    return eta * A[:, K:], eta * (A[:, :K] + A[:, :K].T + eta * scatter)


def _nearly_perfect_second_order(R: Array, Q: Array, error: float, both_slopes: Array) -> Array:
    """D for ReLU where the error is so small that rounding in I4 would swamp it.

    For K = M each student is its teacher plus a small e_i, the miss is Σ g′_i e_i·ξ, and the g′
    are independent coins. That gives the exact rates of decay, since only the parts of e_i along
    the teachers depend on g′. With spare students the whole miss is taken to be independent of
    g′. Either way D is off by less than the error itself.
    """
    K, M = R.shape
    if K != M:
        return 2 * error * both_slopes
    matched = R[:, R.argmax(axis=1)]
    E = Q - matched - matched.T + np.eye(K)
    known = np.maximum(np.eye(K)[:, None], np.eye(K))
    means, variances = (1 + known) / 2, (1 - known) / 4
    return (1 + np.eye(K)) / 4 * ((means @ E * means).sum(axis=-1) + variances @ np.diag(E))


@kernel
def _errors(activation: int, R: Array, Q: Array) -> Array:
    errors = np.empty(len(R))
    for state in range(len(R)):
        errors[state] = _error(activation, _covariance(R[state], Q[state]), R.shape[1])
    return errors


@kernel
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


@kernel
def _first_order(activation: int, C: Array, K: int) -> tuple[Array, Array]:
    """A_ip = ⟨g′_i x_p (target − output)⟩, and ⟨g′_i g′_k⟩."""
    A, both_slopes = np.zeros((K, len(C))), np.empty((K, K))
    for i in range(K):
        for q in range(len(C)):
            both = _both_slopes(activation, C, i, q)
            if q < K:
                both_slopes[i, q] = both
            for p in range(len(C)):
                if activation == ERF:
                    i3 = (C[p, q] - C[i, p] * C[i, q] / (1 + C[i, i])) * both
                else:
                    i3 = C[i, p] * _sine(C, i, q) / (2 * math.pi * C[i, i]) + C[p, q] * both
                A[i, p] += _sign(q, K) * i3
    return A, both_slopes


@kernel
def _second_order(activation: int, C: Array, K: int) -> Array:
    """D_ik = ⟨g′_i g′_k (target − output)²⟩."""
    D = np.zeros((K, K))
    memo, members = orthant_memo(0 if activation == ERF else len(C)), np.empty(4, np.int64)
    for i in range(K):
        for k in range(i + 1):
            for p in range(len(C)):
                for q in range(p + 1):
                    if activation == ERF:
                        i4 = erf_i4(C, i, k, p, q)
                    else:
                        i4 = relu_i4(C, i, k, p, q, memo, members)
                    D[i, k] += (1 if p == q else 2) * _sign(p, K) * _sign(q, K) * i4
            D[k, i] = D[i, k]
    return D


@kernel
def _sign(p: int, K: int) -> float:
    return -1.0 if p < K else 1.0


@kernel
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


@kernel
def _sine(C: Array, p: int, q: int) -> float:
    return math.sqrt(max(C[p, p] * C[q, q] - C[p, q] ** 2, 0.0))


@kernel
def _erf_determinant(C: Array, i: int, k: int) -> float:
    return (1 + C[i, i]) * (1 + C[k, k]) - C[i, k] ** 2


@kernel
def _both_slopes(activation: int, C: Array, i: int, k: int) -> float:
    if activation == ERF:
        return 2 / math.pi / math.sqrt(_erf_determinant(C, i, k))
    return math.atan2(_sine(C, i, k), -C[i, k]) / (2 * math.pi)


@kernel
def erf_i4(C: Array, i: int, k: int, p: int, q: int) -> float:
    pp, qq = _narrowed(C, i, k, p, p), _narrowed(C, i, k, q, q)
    angle = arcsine(_narrowed(C, i, k, p, q) / math.sqrt((1 + pp) * (1 + qq)))
    return 4 / math.pi**2 * angle / math.sqrt(_erf_determinant(C, i, k))


@kernel
def _narrowed(C: Array, i: int, k: int, p: int, q: int) -> float:
    """The covariance of x_p and x_q, once inputs are weighted by g′(x_i) g′(x_k)."""
    explained = (
        C[i, p] * C[i, q] * (1 + C[k, k])
        + C[k, p] * C[k, q] * (1 + C[i, i])
        - (C[i, p] * C[k, q] + C[k, p] * C[i, q]) * C[i, k]
    )
    return C[p, q] - explained / _erf_determinant(C, i, k)
