"""A motion: the running moments of like windows that got one label in one recording."""

from dataclasses import dataclass
from typing import Literal

import numpy as np

from driftkeep._support.compiled import inlined, kernel
from driftkeep.contract import Array, Source

Grounds = Literal["weak", "fair", "strong"]

_LASTING_WEIGHT = 8
_VARIANCE_FLOOR = 0.1
_PRIOR_WEIGHT, _PRIOR_VARIANCE = 2.0, 0.2


@dataclass(eq=False, slots=True)
class Moments:
    """The mean and variance of some windows' features. `weight` counts them as if independent."""

    weight: float
    mean: Array
    variance: Array

    @classmethod
    def of(cls, x: Array, weight_each: float) -> "Moments":
        return cls(len(x) * weight_each, *_moments(x))

    def joined(self, other: "Moments") -> "Moments":
        weight = self.weight + other.weight
        pooled = _pooled(
            self.mean, self.variance, other.mean, other.variance, other.weight / weight
        )
        return Moments(weight, *pooled)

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


@dataclass(eq=False, slots=True)
class Motion:
    """`label` is what the user called it, and `concept` what the learner was told.

    They differ after real drift: the learner goes on being taught the old name, and the
    subject's context says what that `family` of motions now means. A motion is `settled` once it
    is accepted as one of the subject's own, and only then is it compared against. Its
    `grounds` are those for taking its label as a new meaning, from the subject's own motions.
    """

    source: Source
    label: str
    concept: str
    windows: int
    moments: Moments
    pose: Array
    family: str = ""
    settled: bool = False
    grounds: Grounds = "fair"

    def take(self, windows: int, moments: Moments, pose: Array) -> None:
        self.windows += windows
        self.pose = self.pose + windows / self.windows * (pose - self.pose)
        self.moments = self.moments.joined(moments)

    def distance(self, other: "Motion") -> float:
        return self.moments.distance(other.moments)

    @property
    def lasting(self) -> bool:
        """Whether it is more than a few windows, which are often just the way between two bouts."""
        return self.moments.weight >= _LASTING_WEIGHT

    @property
    def subject(self) -> str:
        return self.source.subject


@inlined
def mean_row(x: Array) -> Array:
    mean, share = np.zeros(x.shape[1], np.float32), np.float32(1 / len(x))
    for row in range(len(x)):
        for j in range(len(mean)):
            mean[j] += share * x[row, j]
    return mean


@kernel
def _moments(x: Array) -> tuple[Array, Array]:
    mean, variance, share = mean_row(x), np.zeros(x.shape[1], np.float32), np.float32(1 / len(x))
    for row in range(len(x)):
        for j in range(len(mean)):
            variance[j] += share * (x[row, j] - mean[j]) * (x[row, j] - mean[j])
    return mean, variance


@kernel
def _pooled(
    mean: Array, variance: Array, other: Array, its: Array, share: float
) -> tuple[Array, Array]:
    """The mean and variance of two groups, of which the `other` is this `share`."""
    joint_mean, joint_variance = np.empty(len(mean), np.float32), np.empty(len(mean), np.float32)
    for j in range(len(mean)):
        step = other[j] - mean[j]
        joint_mean[j] = mean[j] + share * step
        joint_variance[j] = (1 - share) * (variance[j] + share * step * step) + share * its[j]
    return joint_mean, joint_variance


@kernel
def _distance(n: float, mean: Array, variance: Array, m: float, other: Array, its: Array) -> float:
    freedom = max(n + m - 2, 0.0) + _PRIOR_WEIGHT
    prior = np.float32(_PRIOR_WEIGHT * _PRIOR_VARIANCE / freedom)
    own_share, its_share = np.float32(n / freedom), np.float32(m / freedom)
    chance, total = np.float32(1 / n + 1 / m), np.float32(0)
    for j in range(len(mean)):
        pooled = prior + own_share * variance[j] + its_share * its[j]
        gap = mean[j] - other[j]
        total += (gap * gap - chance * pooled) / (pooled + np.float32(_VARIANCE_FLOOR))
    return float(total / len(mean))
