"""Distance in units of the spread within classes."""

from typing import NamedTuple

import numpy as np
from scipy.linalg import blas, lapack

from driftkeep.contract import Array
from driftkeep.errors import InputError
from driftkeep.learners.expansion import Expansion

_ROUNDING = 2e-4  # more than float32 can take off the diagonal, so that the factor exists
_NEGLIGIBLE = 1e-6
_FEW_MEANS = 4


class Summed(NamedTuple):
    """Second moments as a matrix, of which only the lower triangle holds."""

    matrix: Array

    def lower(self) -> Array:
        return self.matrix

    def diagonal(self) -> Array:
        return self.matrix.diagonal()

    def column(self, number: int) -> Array:
        return np.concatenate([self.matrix[number, :number], self.matrix[number:, number]])


class Unsummed(NamedTuple):
    """The same, as the whole-number rows whose products they are."""

    rows: Array

    def lower(self) -> Array:
        return np.asarray(blas.dsyrk(1.0, self.rows.T, lower=True))

    def diagonal(self) -> Array:
        return np.asarray(np.einsum("ij,ij->j", self.rows, self.rows))

    def column(self, number: int) -> Array:
        return np.asarray(self.rows[:, number] @ self.rows)


class Spread(NamedTuple):
    """`share * (total - less.T @ less + more.T @ more) + diag(ridge)`, from so many `rows`."""

    share: float
    total: Summed | Unsummed
    less: Array
    more: Array
    ridge: Array
    rows: int


class Metric:
    """It holds the spread of the layer's values in `columns` as `root @ root.T`.

    The root is a Cholesky factor. While the rows are few, the spread is a diagonal plus as few
    directions, and a root of that form is far quicker to find.
    """

    def __init__(self, layer: Expansion, columns: Array, spread: Spread) -> None:
        self.layer, self.columns = layer, columns
        few = _low_rank(spread) if 4 * spread.rows <= len(columns) else None
        self._root = _Triangle(spread) if few is None else _Stretched(spread, few)

    def root(self) -> Array:
        return self._root.matrix()

    def directions(self, means: Array) -> Array:
        """`(n, 2, width)`: each mean whitened, and the weights that project values onto that."""
        every = len(self.columns) == self.layer.size
        columns = slice(None) if every else self.columns
        out = np.zeros((len(means), 2, self.layer.size), np.float32)
        own = means[:, columns].astype(np.float32)
        for side in (0, 1):
            out[:, side, columns] = own = self._root.solve(own, transposed=side)
        return out


class _Triangle:
    def __init__(self, spread: Spread) -> None:
        share, total, less, more, ridge, _ = spread
        matrix = blas.dsyrk(-share, less.T, share, total.lower(), lower=True).astype(np.float32)
        matrix = blas.ssyrk(share, more.T, 1.0, matrix, lower=True, overwrite_c=True)
        np.fill_diagonal(matrix, matrix.diagonal() * (1 + _ROUNDING) + ridge)
        self._factor, failed = lapack.spotrf(matrix, lower=True, overwrite_a=True, clean=False)
        if failed:
            raise InputError("the model is damaged: its sums are not those of any windows")

    def matrix(self) -> Array:
        return np.tril(self._factor).astype(float)

    def solve(self, rows: Array, transposed: int) -> Array:
        if len(rows) > _FEW_MEANS:  # From the right, which is a third faster on few rows.
            return blas.strsm(1.0, self._factor, rows, side=1, lower=True, trans_a=1 - transposed)
        return np.array([blas.strsv(self._factor, row, lower=1, trans=transposed) for row in rows])


class _Stretched:
    """A diagonal `scale`, times the identity stretched along some orthonormal `axes`."""

    def __init__(self, spread: Spread, directions: Array) -> None:
        variances = np.einsum("ij,ij->j", directions, directions)
        self._scale = np.sqrt(_ROUNDING * variances + spread.ridge)
        directions = directions / self._scale
        squares, turn = np.linalg.eigh(directions @ directions.T)
        squares = np.maximum(squares, _NEGLIGIBLE**2)
        self._axes = (turn / np.sqrt(squares)).T @ directions
        self._stretch = np.sqrt(1 + squares)

    def matrix(self) -> Array:
        added = self._axes.T * (self._stretch - 1) @ self._axes
        return self._scale[:, None] * (np.eye(len(self._scale)) + added)

    def solve(self, rows: Array, transposed: int) -> Array:
        rows = rows if transposed else rows / self._scale
        rows = rows + rows @ self._axes.T * (1 / self._stretch - 1) @ self._axes
        return rows / self._scale if transposed else rows


def _low_rank(spread: Spread) -> Array | None:
    """Rows whose products are the spread less its ridge, by Cholesky's method with pivots.

    None if they would be more than its own rows, as after an inexact forgetting.
    """
    share, total, less, more, ridge, most = spread
    known = len(less) + len(more)
    rows = np.concatenate([more, less, np.empty((most, len(ridge)))])
    signs = np.where(np.arange(len(rows)) < len(more), 1.0, -1.0)
    left = total.diagonal() + signs[:known] @ np.square(rows[:known])
    least = _NEGLIGIBLE * ridge.min() / share
    for end in range(known, len(rows)):
        if left[pivot := left.argmax()] <= least:
            rows = rows[:end]
            break
        column = total.column(pivot) + (signs[:end] * rows[:end, pivot]) @ rows[:end]
        rows[end] = column / np.sqrt(left[pivot])
        left -= np.square(rows[end])
    return rows[known:] * np.sqrt(share) if abs(left).max() <= 1e3 * least else None
