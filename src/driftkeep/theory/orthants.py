"""I4 for ReLU: ⟨x_p x_q⟩ over the inputs where the fields i, k, p and q are all positive.

Integrating by parts twice leaves C_pq times the probability of that orthant, and a term for
each edge where two of the fields are zero. Only the probability for four distinct fields has no
closed form, and it is not needed for fewer than three students.
"""

import math

import numpy as np
from numpy.polynomial.legendre import leggauss

from driftkeep._support.compiled import strict
from driftkeep.contract import Array

_ALIGNED = 1e-14


def _quadrature() -> tuple[Array, Array]:
    """Nodes on (0, 1), crowded by t = 1 − u⁴ toward 1, where aligned fields are singular."""
    nodes, weights = leggauss(32)
    u = (nodes + 1) / 2
    return 1 - u**4, 2 * u**3 * weights


_NODES, _WEIGHTS = _quadrature()

_OTHERS = np.array([(a, b, *({0, 1, 2, 3} - {a, b})) for b in range(4) for a in range(b)])
"""Pairs among four places, and the other two. Pairs among the first two or three come first."""


@strict
def arcsine(x: float) -> float:
    return math.asin(math.copysign(1.0, x) if abs(x) > 1 else x)


@strict
def orthant_memo(fields: int) -> Array:
    """Room for the probability of every set of four fields."""
    return np.full(fields * (fields - 1) * (fields - 2) * (fields - 3) // 24, np.nan)


@strict
def relu_i4(C: Array, i: int, k: int, p: int, q: int, memo: Array, members: Array) -> float:
    """`memo` is an `orthant_memo` kept for this C, and `members` is room for four indices."""
    count = 0
    for field in range(len(C)):
        if field in (i, k, p, q):
            members[count] = field
            count += 1
    total = 0.0 if C[p, q] == 0 else C[p, q] * _orthant(C, members, count, memo)
    for pair in range(count * (count - 1) // 2):
        a, b = members[_OTHERS[pair, 0]], members[_OTHERS[pair, 1]]
        square = C[a, a] * C[b, b] - C[a, b] ** 2
        if square < _ALIGNED * C[a, a] * C[b, b]:
            continue
        rest_positive = 1.0 if count == 2 else 0.5
        if count == 4:
            angle = _partial_angle(_correlations(C, members, pair), 1.0)
            rest_positive = 0.25 + angle / (2 * math.pi)
        moment = C[p, a] * (C[q, b] - C[q, a] * C[a, b] / C[a, a])
        moment += C[p, b] * (C[q, a] - C[q, b] * C[a, b] / C[b, b])
        total += rest_positive * moment / (2 * math.pi * math.sqrt(square))
    return total


@strict
def _orthant(C: Array, members: Array, count: int, memo: Array) -> float:
    """The probability that the first `count` members, in rising order, are all positive."""
    angles = math.pi / 2
    for pair in range(count * (count - 1) // 2):
        angles += arcsine(_correlation(C, members[_OTHERS[pair, 0]], members[_OTHERS[pair, 1]]))
    chance = 2 * angles / (math.pi * (1 << count))
    if count < 4:
        return chance
    a, b, c, d = members[0], members[1], members[2], members[3]
    rank = a + b * (b - 1) // 2 + c * (c - 1) * (c - 2) // 6 + d * (d - 1) * (d - 2) * (d - 3) // 24
    if math.isnan(memo[rank]):
        memo[rank] = _fourfold_term(C, members)
    return chance + memo[rank]


@strict
def _fourfold_term(C: Array, members: Array) -> float:
    """An integral along the path that scales every correlation from 0 to its value."""
    total = 0.0
    for pair in range(6):
        rho = _correlations(C, members, pair)
        for node in range(len(_NODES)):
            t = _NODES[node]
            density = rho[0] / math.sqrt(1 - (t * rho[0]) ** 2)
            total += _WEIGHTS[node] * density * _partial_angle(rho, t)
    return total / (4 * math.pi**2)


@strict
def _correlation(C: Array, a: int, b: int) -> float:
    return min(max(C[a, b] / math.sqrt(C[a, a] * C[b, b]), -1.0), 1.0)


@strict
def _correlations(C: Array, members: Array, pair: int) -> tuple[float, ...]:
    """For a pair (a, b) and the others (c, d): ab, ac, ad, bc, bd and cd."""
    a, b = members[_OTHERS[pair, 0]], members[_OTHERS[pair, 1]]
    c, d = members[_OTHERS[pair, 2]], members[_OTHERS[pair, 3]]
    with_a = _correlation(C, a, b), _correlation(C, a, c), _correlation(C, a, d)
    return (*with_a, _correlation(C, b, c), _correlation(C, b, d), _correlation(C, c, d))


@strict
def _partial_angle(rho: tuple[float, ...], t: float) -> float:
    """asin of the correlation of c and d given a and b, with all correlations scaled by t."""
    ab, ac, ad, bc, bd, cd = t * rho[0], t * rho[1], t * rho[2], t * rho[3], t * rho[4], t * rho[5]
    bb, bc, bd = 1 - ab * ab, bc - ab * ac, bd - ab * ad
    cc, dd = bb * (1 - ac * ac) - bc * bc, bb * (1 - ad * ad) - bd * bd
    if cc <= _ALIGNED * bb or dd <= _ALIGNED * bb:
        return 0.0
    return arcsine((bb * (cd - ac * ad) - bc * bd) / math.sqrt(cc * dd))
