"""A frozen classifier that is only arrays: values, a projection, and a few prototypes a class."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
from scipy.linalg import blas, lapack

from driftkeep._support.compiled import kernel
from driftkeep.contract import Array
from driftkeep.learners.expansion import Expansion

PRIOR_DIMENSIONS = 4.0
"""Steadies a window's misfit where there are few classes."""

_BULK_ROWS = 256
_ADAPTING_WINDOWS, _ADAPTING_CLASSES, _OWN_SHARE = 20.0, 2.0, 0.7


@dataclass(frozen=True, eq=False)
class Predictor:
    """A mixture of round clouds for each label. Every label has the same prior, however rare.

    A window's coordinates are `layer(features) @ basis.T - centre`. Prototype `p` lies at
    `points[p]`, and belongs to `labels[owners[p]]` with `weights[p]`. The first `shared`
    prototypes are everyone's, and as many coordinates tell them apart. The rest are a subject's
    own. A window's *misfit* is `PRIOR_DIMENSIONS` plus its least squared distance in the shared
    coordinates, over `PRIOR_DIMENSIONS + shared`. The clouds' variance is `temperature` times one
    half plus the misfit: far from all of them, little is certain.
    """

    labels: Sequence[str]
    layer: Expansion
    basis: Array
    centre: Array
    points: Array
    owners: Array
    weights: Array
    shared: int
    temperature: float

    @cached_property
    def _by_coordinate(self) -> Array:
        return np.ascontiguousarray(self.points.T)

    def project(self, x: Array, samples: Array | None = None) -> Array:
        """The coordinates of windows with these features."""
        values = self.layer(x)
        # BLAS is slow on few rows, and rounds by their number.
        if len(values) > _BULK_ROWS:
            return values @ self.basis.T - self.centre
        projected = np.empty((len(values), len(self.basis)), np.float32)
        _project(values, self.basis, projected)
        return projected - self.centre

    def probabilities(self, coordinates: Array) -> Array:
        out = np.zeros((len(coordinates), len(self.labels)))
        clouds = (self._by_coordinate, self.owners, self.weights, self.shared, self.temperature)
        _mix(coordinates, *clouds, np.empty(len(self.points), np.float32), out)
        return out

    def among(self, allowed: Array) -> "Predictor":
        """Without the prototypes of the labels that are not `allowed`."""
        kept = allowed[self.owners]
        return replace(
            self, points=self.points[kept], owners=self.owners[kept], weights=self.weights[kept]
        )

    def adapted(self, coordinates: Array, best: Array, trust: Array) -> "Predictor":
        """The prototypes moved toward one person's windows, which are taken to be of label `best`.

        People differ alike in all that they do, and in each activity besides. The more labels
        they have taught, the less that second part is guessed. `trust` is how much evidence each
        window is.
        """
        residuals = np.zeros((len(self.labels), self.points.shape[1]))
        _sum_residuals(coordinates, best, trust, self.points, self.owners, residuals)
        counts = np.bincount(best, trust, len(self.labels))[:, None]
        shrunk = 1 / (counts + _ADAPTING_WINDOWS)
        common = (shrunk * residuals).sum(axis=0) / ((shrunk * counts).sum() + _ADAPTING_CLASSES)
        # Left free, a rare class drifts onto whatever the person's own prototypes don't cover.
        untaught = 1 - len(set(self.owners[self.shared :].tolist())) / len(self.labels)
        each = _OWN_SHARE * untaught**2 * shrunk * (residuals - counts * common)
        each[:, self.shared :] = 0
        shifts = common + each
        return replace(self, points=(self.points + shifts[self.owners]).astype(np.float32))


def span(directions: Array, shared: int) -> tuple[Array, Array, Array]:
    """A `basis` and `centre` for the space that some means span, and their coordinates in it.

    `directions` is as `Metric.directions` gives. Distances in this space differ as they do in the
    whole. The first `shared` coordinates span the first `shared` means.
    """
    anchor = directions[:shared].mean(axis=0)
    whitened, weights = (directions[:, side] - anchor[side] for side in (0, 1))
    products = whitened @ whitened.T
    # Means that repeat each other must still get a coordinate each.
    np.fill_diagonal(products, products.diagonal() * (1 + 1e-4) + 0.02)
    coordinates = lapack.spotrf(products, lower=True, clean=True)[0]
    basis = blas.strsm(1.0, coordinates, weights.T, side=1, lower=True, trans_a=True).T
    centre = blas.strsv(coordinates, whitened @ anchor[0], lower=1)
    return np.ascontiguousarray(basis), centre, np.ascontiguousarray(coordinates)


@kernel
def _project(rows: Array, basis: Array, out: Array) -> None:
    """`rows @ basis.T`, four rows at a time."""
    last = len(rows) - 1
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


@kernel
def _mix(
    rows: Array,
    points: Array,
    owners: Array,
    weights: Array,
    shared: int,
    temperature: float,
    squares: Array,
    out: Array,
) -> None:
    """`points` has a row for each coordinate."""
    for i in range(len(rows)):
        least = least_shared = np.inf
        for p in range(len(squares)):
            squares[p] = 0
        for k in range(len(points)):
            coordinate = rows[i, k]
            for p in range(len(squares)):
                squares[p] += (coordinate - points[k, p]) ** 2
            if k + 1 == shared or k + 1 == len(points):
                least = np.inf
                for p in range(len(squares)):
                    least = squares[p] if squares[p] < least else least
                least_shared = least if k + 1 == shared else least_shared
        misfit = (PRIOR_DIMENSIONS + least_shared) / (PRIOR_DIMENSIONS + shared)
        variance, total = temperature * (0.5 + misfit), 0.0
        for p in range(len(squares)):
            exponent = (least - squares[p]) / (2 * variance)
            density = weights[p] * np.exp(exponent) if exponent > -30 else 0.0
            out[i, owners[p]] += density
            total += density
        for c in range(out.shape[1]):
            out[i, c] /= total


@kernel
def _sum_residuals(
    rows: Array, best: Array, trust: Array, points: Array, owners: Array, out: Array
) -> None:
    """For each label, the weighted sum of its rows' steps from its nearest prototype."""
    for i in range(len(rows)):
        nearest, least = 0, np.inf
        for p in range(len(points)):
            if owners[p] == best[i]:
                square = np.float32(0)
                for k in range(rows.shape[1]):
                    square += (rows[i, k] - points[p, k]) * (rows[i, k] - points[p, k])
                if square < least:
                    nearest, least = p, float(square)
        for k in range(rows.shape[1]):
            out[best[i], k] += trust[i] * (rows[i, k] - points[nearest, k])
