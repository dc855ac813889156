"""The few directions in which class means differ, measured against the spread within classes."""

import numpy as np
from scipy.linalg import blas, lapack

from driftkeep.contract import Array
from driftkeep.learners.expansion import UNIT

_RIDGE = 0.015
_PRIOR_ROWS, _PRIOR_VARIANCE = 50, 0.5


def spread_factor(gram: Array, sums: Array, counts: Array) -> Array:
    """The Cholesky factor of the ridged covariance of rows about their groups' means.

    It starts as a sphere, so that a handful of rows gives a sensible nearest-mean rule.
    """
    scatter = blas.dsyrk(-1.0, (sums / np.sqrt(counts)[:, None]).T, 1.0, gram, lower=True)
    rows = counts.sum() + _PRIOR_ROWS
    scatter *= 1 / rows
    scatter[np.diag_indices_from(scatter)] += UNIT**2 * (
        _RIDGE + _PRIOR_VARIANCE * _PRIOR_ROWS / rows
    )
    factor, failed = lapack.dpotrf(scatter, lower=True, overwrite_a=True, clean=False)
    if failed:
        raise np.linalg.LinAlgError("the sums are not those of any rows")
    return factor


class Discriminant:
    """Projects rows to where each class is a round cloud of unit spread."""

    def __init__(self, gram: Array, sums: Array, counts: Array) -> None:
        factor = spread_factor(gram, sums, counts)
        means = sums / counts[:, None]
        self._centre = means.mean(axis=0).astype(np.float32)
        whitened = blas.dtrsm(1.0, factor, (means - self._centre).T, lower=True)
        directions, sizes, _ = np.linalg.svd(whitened, full_matrices=False)
        self._directions = directions[:, sizes > 1e-3]
        basis = blas.dtrsm(1.0, factor, self._directions, lower=True, trans_a=True)
        self._basis = np.ascontiguousarray(basis.T, np.float32)
        self._factor = factor.astype(np.float32)

    @property
    def dimensions(self) -> int:
        return len(self._basis)

    def __call__(self, rows: Array) -> Array:
        return (rows.astype(np.float32, copy=False) - self._centre) @ self._basis.T

    def include(self, mean: Array) -> None:
        """Add the direction of a new or moved class mean, for the cost of two triangular solves."""
        offset = (mean - self._centre).astype(np.float32)
        direction = blas.strsv(self._factor, offset, lower=True).astype(np.float64)
        direction -= self._directions @ (direction @ self._directions)
        size = np.linalg.norm(direction)
        if size > 1e-2:
            direction /= size
            column = blas.strsv(self._factor, direction.astype(np.float32), lower=True, trans=True)
            self._directions = np.column_stack([self._directions, direction])
            self._basis = np.vstack([self._basis, column])
