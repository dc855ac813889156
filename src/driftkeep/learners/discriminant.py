"""The few directions in which class means differ, measured against the spread within classes."""

import numpy as np
from scipy.linalg import blas, lapack, qr

from driftkeep._support.compiled import kernel
from driftkeep.contract import Array
from driftkeep.learners.expansion import UNIT

_RIDGE = 0.015
_PRIOR_ROWS, _PRIOR_VARIANCE = 50, 0.5
_ROUNDING = 2e-4  # more than float32 can take off the diagonal, so that the factor exists


def spread_factor(gram: Array, sums: Array, counts: Array) -> Array:
    """The Cholesky factor of the ridged covariance of rows about their groups' means.

    It starts as a sphere, so that a handful of rows gives a sensible nearest-mean rule.
    """
    share, between = 1 / (counts.sum() + _PRIOR_ROWS), sums / np.sqrt(counts)[:, None]
    spread = blas.dsyrk(-share, between.T, share, gram, lower=True).astype(np.float32)
    ridge = UNIT**2 * (_RIDGE + _PRIOR_VARIANCE * _PRIOR_ROWS * share)
    np.fill_diagonal(spread, spread.diagonal() * (1 + _ROUNDING) + ridge)
    factor, failed = lapack.spotrf(spread, lower=True, overwrite_a=True, clean=False)
    if failed:
        raise np.linalg.LinAlgError("the sums are not those of any rows")
    return factor


class Discriminant:
    """Projects rows to where each class is a round cloud of unit spread.

    It has room for `capacity` dimensions, some more than the `means` need.
    """

    def __init__(self, factor: Array, means: Array) -> None:
        self.factor, self._anchor = factor, means[0]
        whitened = blas.strsm(1.0, factor, (means[1:] - self._anchor).T, lower=True)
        directions = qr(whitened, mode="economic")[0] if len(means) > 1 else whitened
        self.dimensions = count = directions.shape[1]
        self.capacity = count + count // 4 + 8
        self._directions, self._basis = np.empty((2, self.capacity, len(factor)), np.float32)
        self._directions[:count] = directions.T
        self._basis[:count] = blas.strsm(1.0, factor, directions, lower=True, trans_a=True).T

    def __call__(self, rows: Array, first: int = 0) -> Array:
        """The rows' coordinates, from dimension `first` on."""
        return _project(rows, self._basis[first : self.dimensions])

    def include(self, mean: Array) -> None:
        """Add the direction of a new or moved class mean, for the cost of two triangular solves."""
        known = self._directions[: self.dimensions]
        direction = blas.strsv(self.factor, mean - self._anchor, lower=True)
        for _ in range(2):  # One pass leaves too much of the known directions in float32.
            direction -= (known @ direction) @ known
        size = np.linalg.norm(direction)
        if size > 1e-2:
            self._directions[self.dimensions] = direction = direction / size
            self._basis[self.dimensions] = blas.strsv(self.factor, direction, lower=1, trans=1)
            self.dimensions += 1


@kernel
def _project(rows: Array, basis: Array) -> Array:
    """`rows @ basis.T`, four rows at a time. BLAS is slow on so few, and rounds by their number."""
    out, last = np.empty((len(rows), len(basis)), np.float32), len(rows) - 1
    for a in range(0, len(rows), 4):
        b, c, d = min(a + 1, last), min(a + 2, last), min(a + 3, last)
        for k in range(len(basis)):
            of_a = of_b = of_c = of_d = np.float32(0)
            for j in range(basis.shape[1]):
                of_a += rows[a, j] * basis[k, j]
                of_b += rows[b, j] * basis[k, j]
                of_c += rows[c, j] * basis[k, j]
                of_d += rows[d, j] * basis[k, j]
            out[a, k], out[b, k], out[c, k], out[d, k] = of_a, of_b, of_c, of_d
    return out
