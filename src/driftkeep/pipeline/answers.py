"""From probabilities to an answer and its confidence."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from driftkeep.contract import Array

UNKNOWN = "unknown"
NOT_WORN = "not_worn"

OWN_POWER, SMOOTHED_POWER, LEAST_CHANCE = 0.32, 0.35, 0.003


class Answers(NamedTuple):
    """For each window: its span, the label given if any, and the answer with its confidence."""

    start: Array
    end: Array
    label: Array
    predicted: Array
    confidence: Array
    novelty: Array

    @classmethod
    def join(cls, parts: Sequence["Answers"]) -> "Answers":
        if len(parts) == 1:
            return parts[0]
        if not parts:
            return cls(*(np.empty(0, kind) for kind in "ddOOdd"))
        return cls(*map(np.concatenate, zip(*parts, strict=True)))

    def only(self, rows: slice) -> "Answers":
        return Answers(*(column[rows] for column in self))

    def qualified(self, not_worn: Array) -> "Answers":
        """With `unknown` for novel windows, and `not_worn` for these. Altered in place.

        An `unknown` keeps the confidence of the best guess that it hides.
        """
        self.predicted[self.novelty > 0.5] = UNKNOWN
        self.predicted[not_worn], self.confidence[not_worn] = NOT_WORN, 1.0
        return self


def best_guess(
    labels: Sequence[str], chances: Array, smoothed: Array | None = None
) -> tuple[Array, Array]:
    """Each window's likeliest label, or None if there is none, and the chance that it is right."""
    if not labels:
        return np.full(len(chances), None), np.zeros(len(chances))
    rows, best = np.arange(len(chances)), (chances if smoothed is None else smoothed).argmax(1)
    confidence = chances[rows, best]
    if smoothed is not None:
        # Neighbours share their mistakes, so the smoothed odds alone are far too sure.
        odds = _odds(confidence) ** OWN_POWER * _odds(smoothed[rows, best]) ** SMOOTHED_POWER
        confidence = odds / (1 + odds)
    return np.array(labels, object)[best], np.minimum(confidence, 1.0)


def _odds(chance: Array) -> Array:
    return (chance + LEAST_CHANCE) / (1 + LEAST_CHANCE - chance)
