"""Arithmetic that kernels of several parts share.

Numba's cache misses an edit here: delete the `__pycache__` of the kernels that call it.
"""

from driftkeep._support.compiled import inlined
from driftkeep.contract import Array


@inlined
def dot(a: Array, b: Array) -> float:
    """For short vectors, where a call to BLAS would cost more than the sum."""
    total = 0.0
    for i in range(len(b)):
        total += a[i] * b[i]
    return total
