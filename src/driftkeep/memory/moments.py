"""The mean and variance of some windows' features. A feature that the device lacked is NaN."""

from dataclasses import dataclass

import numpy as np

from driftkeep._support.compiled import kernel
from driftkeep.contract import Array

VARIANCE_FLOOR = 0.1
"""Features have about unit scale, and even the steadiest motion differs this much by the day."""

_PRIOR_WEIGHT, _PRIOR_VARIANCE = 2.0, 0.2


@dataclass(frozen=True, eq=False, slots=True)
class Moments:
    """`weight` counts the windows as if they were independent."""

    weight: float
    mean: Array
    variance: Array

    @classmethod
    def of(cls, x: Array, weight: float) -> "Moments":
        mean, variance = np.zeros(x.shape[1], np.float32), np.zeros(x.shape[1], np.float32)
        _add_moments(x, mean, variance)
        return cls(weight, mean, variance)

    def joined(self, other: "Moments") -> "Moments":
        weight = self.weight + other.weight
        mean, variance = self.mean.copy(), self.variance.copy()
        _pool(mean, variance, other.mean, other.variance, other.weight / weight)
        return Moments(weight, mean, variance)

    def only(self, features: Array) -> "Moments":
        return Moments(self.weight, self.mean[features], self.variance[features])

    def rounded(self) -> "Moments":
        """At the precision of the model file."""
        halves = (self.mean.astype(np.float16), self.variance.astype(np.float16))
        return Moments(self.weight, *(half.astype(np.float32) for half in halves))

    def distance(self, other: "Moments") -> float:
        """The mean squared gap between means over the variance, less what chance would give.

        A later stretch of the same bout is at about 0.05, the same activity on another day at
        0.15, and stairs against walking at 0.5 or more.
        """
        return _distance(
            self.weight, self.mean, self.variance, other.weight, other.mean, other.variance
        )


@kernel
def _add_moments(x: Array, mean: Array, variance: Array) -> None:
    share = np.float32(1 / len(x))
    for row in range(len(x)):
        for j in range(len(mean)):
            mean[j] += share * x[row, j]
    for row in range(len(x)):
        for j in range(len(mean)):
            variance[j] += share * (x[row, j] - mean[j]) * (x[row, j] - mean[j])


@kernel
def _pool(mean: Array, variance: Array, other: Array, its: Array, share: float) -> None:
    """Make `mean` and `variance` those of two groups, of which the `other` is this `share`."""
    for j in range(len(mean)):
        step = other[j] - mean[j]
        mean[j] += share * step
        variance[j] = (1 - share) * (variance[j] + share * step * step) + share * its[j]


@kernel
def _distance(n: float, mean: Array, variance: Array, m: float, other: Array, its: Array) -> float:
    freedom = max(n + m - 2, 0.0) + _PRIOR_WEIGHT
    prior = np.float32(_PRIOR_WEIGHT * _PRIOR_VARIANCE / freedom)
    own_share, its_share = np.float32(n / freedom), np.float32(m / freedom)
    chance, total, count = np.float32(1 / n + 1 / m), np.float32(0), np.float32(0)
    for j in range(len(mean)):
        pooled = prior + own_share * variance[j] + its_share * its[j]
        gap = mean[j] - other[j]
        term = (gap * gap - chance * pooled) / (pooled + np.float32(VARIANCE_FLOOR))
        total += term if term == term else np.float32(0)
        count += np.float32(term == term)
    return float(total / count) if count else np.inf
