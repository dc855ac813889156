"""Weights that random-walk: trackers that follow a stream, and a mixer that weighs members."""

import math
from typing import NamedTuple

import numpy as np

from driftkeep._support.vectors import dot
from driftkeep.contract import Array
from driftkeep.tabular.lanes import aligned, borrowing

WALKS = (0.003, 1.0)
"""Process noise of the slow and the fast tracker, against an observation noise of 1."""

_PRIOR, _BOUND = 20.0, 100.0


class Trackers(NamedTuple):
    """Linear models of one feature vector, each with a covariance that its outputs share.

    The outer product of `owed` has yet to be taken from the covariance. That is left to the next
    row, which then needs one pass over the matrix and not two. Features come in fours.
    """

    weights: Array
    covariance: Array
    owed: Array

    @classmethod
    def new(cls, features: int, outputs: int) -> "Trackers":
        covariance = np.tile(_PRIOR * np.eye(features), (len(WALKS), 1, 1))
        weights = np.zeros((len(WALKS), outputs, features))
        return cls(*map(aligned, (weights, covariance, np.zeros((len(WALKS), features)))))


class Mixer(NamedTuple):
    """One weight for each member. `noise` holds the running squared error of a regression."""

    weights: Array
    covariance: Array
    noise: Array

    @classmethod
    def new(cls, members: int, classify: bool) -> "Mixer":
        total, prior = (5.0, 2.0) if classify else (1.0, 0.1)
        return cls(np.full(members, total / members), prior * np.eye(members), np.zeros(1))


@borrowing
def _observe(covariance: Array, features: Array, walk: float, bound: float, gain: Array) -> None:
    """One Kalman step on `covariance`, in place, which fills in the `gain`.

    Variances stop walking at `bound`, or they would grow for ever where the data never moves.
    """
    size = len(features)
    for i in range(size):
        covariance[i, i] += walk if covariance[i, i] < bound else 0.0
    for i in range(size):
        total = 0.0
        for j in range(size):
            total += covariance[i, j] * features[j]
        gain[i] = total
    shrink = 1 / math.sqrt(1 + max(dot(gain, features), 0.0))
    for i in range(size):
        gain[i] *= shrink
    for i in range(size):
        factor = gain[i]
        for j in range(size):
            covariance[i, j] -= factor * gain[j]
    for i in range(size):
        gain[i] *= shrink


@borrowing
def track(trackers: Trackers, features: Array, target: Array, pace: float, gain: Array) -> None:
    """Teach each tracker one row, with its walk slowed to `pace`. `gain` is room to work in."""
    size, weights = len(features), trackers.weights
    for member in range(len(WALKS)):
        covariance, owed = trackers.covariance[member], trackers.owed[member]
        for i in range(size):
            if covariance[i, i] - owed[i] ** 2 < _BOUND:
                covariance[i, i] += pace * WALKS[member]
        _settle_and_multiply(covariance, owed, features, gain)
        shrink = 1 / math.sqrt(1 + max(dot(gain, features), 0.0))
        for j in range(size):
            owed[j] = gain[j] * shrink
        for output in range(len(target)):
            error = target[output]
            for j in range(size):
                error -= weights[member, output, j] * features[j]
            for j in range(size):
                weights[member, output, j] += error * shrink * owed[j]


@borrowing
def _settle_and_multiply(P: Array, owed: Array, features: Array, product: Array) -> None:
    """P ← P − owed owedᵀ, and then `product` ← P `features`."""
    for i in range(0, len(owed), 4):
        a, b, c, d = owed[i], owed[i + 1], owed[i + 2], owed[i + 3]
        p = q = r = s = 0.0
        for j in range(len(owed)):
            debt, feature = owed[j], features[j]
            u, v = P[i, j] - a * debt, P[i + 1, j] - b * debt
            w, x = P[i + 2, j] - c * debt, P[i + 3, j] - d * debt
            P[i, j], P[i + 1, j], P[i + 2, j], P[i + 3, j] = u, v, w, x
            p, q, r, s = p + u * feature, q + v * feature, r + w * feature, s + x * feature
        product[i], product[i + 1], product[i + 2], product[i + 3] = p, q, r, s


@borrowing
def mix(mixer: Mixer, opinions: Array, level: float, classify: bool, scores: Array) -> None:
    """Fill `scores` with class probabilities, or a value, from `(outputs, members)` opinions."""
    top = -np.inf
    for output in range(len(scores)):
        score = level
        for member in range(len(mixer.weights)):
            score += mixer.weights[member] * (opinions[output, member] - level)
        scores[output] = score
        top = max(top, score)
    if classify:
        total = 0.0
        for output in range(len(scores)):
            scores[output] = math.exp(scores[output] - top)
            total += scores[output]
        for output in range(len(scores)):
            scores[output] /= total


@borrowing
def reweigh(
    mixer: Mixer, opinions: Array, level: float, classify: bool, y: float, age: int, room: Array
) -> None:
    """An online Newton step on the log loss or the squared error. Old news moves it less.

    `room` has two places for each member and one for each output.
    """
    members = len(mixer.weights)
    direction, gain, scores = room[:members], room[members : 2 * members], room[-len(opinions) :]
    mix(mixer, opinions, level, classify, scores)
    if classify:
        for member in range(len(direction)):
            direction[member] = opinions[int(y), member]
            for output in range(len(scores)):
                direction[member] -= scores[output] * opinions[output, member]
        step, walk = 1.0, 1e-4
    else:
        error = y - scores[0]
        mixer.noise[0] += 0.02 * (error * error - mixer.noise[0])
        # The floor keeps the step well conditioned on a stream that is predicted exactly.
        variance = mixer.noise[0] + 1e-300
        for member in range(len(direction)):
            variance += 1e-6 * (opinions[0, member] - level) ** 2
        for member in range(len(direction)):
            direction[member] = (opinions[0, member] - level) / math.sqrt(variance)
        step, walk = error / math.sqrt(variance), 1e-5
    _observe(mixer.covariance, direction, walk / age, 2.0, gain)
    for member in range(len(gain)):
        mixer.weights[member] += step * gain[member]
