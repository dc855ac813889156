"""The sum of outer products of whole-number rows, kept exactly."""

import numpy as np
from scipy.linalg import blas

from driftkeep.contract import Array

_BLOCK_ROWS = 2048
_EXACT_IN_FLOAT32 = 2**24


class Gram:
    """`Σ h hᵀ` over the rows added. Only its lower triangle is kept."""

    def __init__(self, size: int) -> None:
        self._sum = np.zeros((size, size), order="F")
        self._waiting = np.empty((_BLOCK_ROWS, size), np.float32)
        self._count = 0

    def add(self, rows: Array) -> None:
        while len(rows):
            taken, rows = np.split(rows, [_BLOCK_ROWS - self._count])
            self._waiting[self._count : self._count + len(taken)] = taken
            self._count += len(taken)
            if self._count == _BLOCK_ROWS:
                self.lower()

    def remove(self, rows: Array) -> None:
        self._sum -= _products(rows)

    def absorb(self, other: "Gram") -> None:
        self._sum += other.lower()

    def lower(self) -> Array:
        """The matrix, in Fortran order and with zeros above the diagonal. Not a copy."""
        if self._count:
            self._sum += _products(self._waiting[: self._count])
            self._count = 0
        return self._sum

    def packed(self) -> Array:
        lower = self.lower()
        return narrowed(np.concatenate([lower[j:, j] for j in range(len(lower))]))

    def unpack(self, packed: Array) -> None:
        size, first = len(self._sum), 0
        if packed.shape != (size * (size + 1) // 2,):
            raise ValueError("the sums have the wrong size")
        for j in range(size):
            self._sum[j:, j] = packed[first : first + size - j]
            first += size - j
        self._count = 0


def narrowed(whole: Array) -> Array:
    """A copy of whole numbers in the smallest integer type that holds them."""
    largest = max(whole.max(initial=0), -whole.min(initial=0))
    kind = next(kind for kind in (np.int16, np.int32, np.int64) if largest <= np.iinfo(kind).max)
    return whole.astype(kind)


def _products(rows: Array) -> Array:
    # No partial sum exceeds the largest diagonal entry. Below the bound, float32 is thus exact
    # however BLAS orders the work, and twice as fast.
    if np.einsum("ij,ij->j", rows, rows).max() < _EXACT_IN_FLOAT32:
        return blas.ssyrk(1.0, rows.T, lower=True)
    return blas.dsyrk(1.0, rows.T.astype(np.float64), lower=True)
