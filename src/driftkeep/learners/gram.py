"""The sum of outer products of whole-number rows, kept exactly."""

from concurrent.futures import Future
from functools import cached_property
from typing import Any

import numpy as np
from scipy.linalg import blas, lapack

from driftkeep._support.threads import in_background
from driftkeep.contract import Array, State

_BLOCK_ROWS, _FEW_ROWS = 2048, 256
_EXACT_IN_FLOAT32 = 2**24


class Gram:
    """`Σ h hᵀ` over the rows added. Full blocks are added in a second thread.

    The matrix is made only once it is needed: a few rows are far smaller than their products.
    """

    def __init__(self, size: int) -> None:
        self._size = size
        self._waiting, self._spare = np.empty((2, _BLOCK_ROWS, size), np.float32)
        self._count, self._sign = 0, 1
        self.rows = 0
        self._adding: Future[None] | None = None

    @cached_property
    def _sum(self) -> Array:
        return np.zeros((self._size, self._size))

    def __getstate__(self) -> dict[str, Any]:
        return {"sum": self.lower().T, "rows": self.rows}

    def __setstate__(self, state: dict[str, Any]) -> None:
        Gram.__init__(self, len(state["sum"]))
        self._sum, self.rows = np.array(state["sum"], order="C"), state["rows"]

    def add(self, rows: Array, sign: int = 1) -> None:
        """A `sign` of -1 takes the rows out."""
        self.rows += sign * len(rows)
        if sign != self._sign:
            self.lower()
            self._sign = sign
        while len(rows):
            taken = min(len(rows), _BLOCK_ROWS - self._count)
            self._waiting[self._count : self._count + taken] = rows[:taken]
            self._count, rows = self._count + taken, rows[taken:]
            if self._count == _BLOCK_ROWS:
                self._wait()
                self._adding = in_background("products", self._accumulate, self._waiting)
                self._waiting, self._spare, self._count = self._spare, self._waiting, 0

    def absorb(self, other: "Gram") -> None:
        self.lower()[:] += other.lower()
        self.rows += other.rows

    def release(self, summed: Array, count: int) -> None:
        """Take out the mean of rows that are not at hand. Their spread about it remains."""
        total = summed.astype(np.float64)
        self.lower()[:] -= np.rint(np.outer(total, total / count))

    def lower(self) -> Array:
        """The matrix in Fortran order, of which only the lower triangle holds. Not a copy."""
        self._wait()
        if self._count:
            self._accumulate(self._waiting[: self._count])
            self._count = 0
        return self._sum.T

    def unsummed(self) -> Array | None:
        """All the rows, as long as none is in the matrix."""
        is_empty = self._adding is None and "_sum" not in vars(self)
        return self._waiting[: self._count] if is_empty else None

    def state(self) -> State:
        matrix = self.lower() if (rows := self.unsummed()) is None else _products(rows).T
        pack = lapack.get_lapack_funcs("trttp", [matrix])
        return {"rows": self.rows, "products": narrowed(pack(matrix, "L")[0])}

    def restore(self, state: State) -> None:
        packed, size = state["products"], self._size
        if packed.shape != (size * (size + 1) // 2,) or packed.dtype.kind != "i":
            raise ValueError("the sums have the wrong size or type")
        self._wait()
        self._count, self.rows = 0, max(0, int(state["rows"]))
        self._sum = lapack.dtpttr(size, packed, "L")[0].T

    def _wait(self) -> None:
        if self._adding:
            self._adding.result()
            self._adding = None

    def _accumulate(self, rows: Array) -> None:
        if len(rows) < _FEW_ROWS:  # In place, as a second matrix would cost more than the products.
            blas.dsyrk(self._sign, rows.T, 1.0, self._sum.T, lower=True, overwrite_c=True)
        else:
            (np.add if self._sign > 0 else np.subtract)(self._sum, _products(rows), out=self._sum)


def column_sums(rows: Array) -> Array:
    """Exact for whole numbers below 16,384, which float32 can add up a thousand at a time."""
    sums = np.add.reduce(rows[:1024]).astype(float)
    return sums + column_sums(rows[1024:]) if len(rows) > 1024 else sums


def narrowed(whole: Array) -> Array:
    """Whole numbers in the smallest integer type that holds them."""
    if whole.dtype == np.int16:
        return whole
    largest = max(whole.max(initial=0), -whole.min(initial=0))
    kind = np.int16 if largest < 2**15 else np.int32 if largest < 2**31 else np.int64
    return whole.astype(kind, copy=False)


def _products(rows: Array) -> Array:
    # No partial sum exceeds the largest diagonal entry. Below the bound, float32 is thus exact
    # however BLAS orders the work, and twice as fast.
    largest = np.einsum("ij,ij->j", rows, rows).max()
    if largest < _EXACT_IN_FLOAT32:
        return rows.T @ rows
    if largest < 4 * _EXACT_IN_FLOAT32 and len(rows) > 1:
        first, second = np.array_split(rows, 2)
        return np.add(_products(first), _products(second), dtype=np.float64)
    wide = rows.astype(np.float64)
    return wide.T @ wide
