"""Weights that random-walk: trackers that follow a stream, and a mixer that weighs members."""

import math
from typing import NamedTuple

import numpy as np

from driftkeep._support.compiled import inlined
from driftkeep._support.vectors import dot
from driftkeep.contract import Array

WALKS = (0.003, 1.0)
"""Process noise of the slow and the fast tracker, against an observation noise of 1."""

_PRIOR, _BOUND = 20.0, 100.0


class Trackers(NamedTuple):
    """Linear models of one feature vector, each with a covariance that its outputs share."""

    weights: Array
    covariance: Array

    @classmethod
    def new(cls, features: int, outputs: int) -> "Trackers":
        covariance = np.tile(_PRIOR * np.eye(features), (len(WALKS), 1, 1))
        return cls(np.zeros((len(WALKS), outputs, features)), covariance)


class Mixer(NamedTuple):
    """One weight for each member. `noise` holds the running squared error of a regression."""

    weights: Array
    covariance: Array
    noise: Array

    @classmethod
    def new(cls, members: int, classify: bool) -> "Mixer":
        total, prior = (5.0, 2.0) if classify else (1.0, 0.1)
        return cls(np.full(members, total / members), prior * np.eye(members), np.zeros(1))


@inlined
def observe(covariance: Array, features: Array, walk: float, bound: float) -> Array:
    """One Kalman step on `covariance`, in place. Returns the gain.

    Variances stop walking at `bound`, or they would grow for ever where the data never moves.
    """
    size = len(features)
    gain = np.empty(size)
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
    return gain


@inlined
def track(trackers: Trackers, features: Array, target: Array, pace: float) -> None:
    """Teach each tracker one row, with its walk slowed to `pace`."""
    for member in range(len(WALKS)):
        gain = observe(trackers.covariance[member], features, pace * WALKS[member], _BOUND)
        for output in range(len(target)):
            weights = trackers.weights[member, output]
            error = target[output] - dot(weights, features)
            for j in range(len(gain)):
                weights[j] += error * gain[j]


@inlined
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


@inlined
def reweigh(
    mixer: Mixer, opinions: Array, level: float, classify: bool, y: float, age: int
) -> None:
    """An online Newton step on the log loss or the squared error. Old news moves it less."""
    scores = np.empty(len(opinions))
    mix(mixer, opinions, level, classify, scores)
    direction = np.empty(len(mixer.weights))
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
    gain = observe(mixer.covariance, direction, walk / age, 2.0)
    for member in range(len(gain)):
        mixer.weights[member] += step * gain[member]
