"""Whether later rows contradict earlier ones, or merely lie elsewhere or mix the classes anew."""

from dataclasses import replace
from typing import NamedTuple

import numpy as np
from scipy.special import expit

from driftkeep.contract import Array
from driftkeep.tabular.layer import layer_for
from driftkeep.tabular.memory import Memory, Setup, survey
from driftkeep.tabular.rows import Rows

_PENALTY = 0.01
_NEWTON_STEPS = 7
_FEWEST_IN_THE_OVERLAP = 8


class Gap(NamedTuple):
    """By how much one mean loss exceeds another, and the standard error of that."""

    size: float
    error: float

    def exceeds(self, standard_errors: float, least: float = 0.0) -> bool:
        return self.size > max(standard_errors * self.error, least)

    def is_below(self, size: float, standard_errors: float) -> bool:
        return self.size + standard_errors * self.error < size


def gap_in_the_overlap(past: Memory, later: Rows, cap: float) -> Gap:
    """How much more `past` errs on `later` rows than on its own, where both times have rows.

    A model errs more wherever its rows were sparse, though the rule is the same. So each row
    counts by the chance that a row like it is from the other time: the overlap weights of Li,
    Morgan and Zaslavsky (2018). No loss counts for more than `cap`.
    """
    earlier = past.sample
    then, now = np.split(_lateness(earlier, later, past.setup.seed), [len(earlier)])
    if (1 - now).sum() < _FEWEST_IN_THE_OVERLAP:
        return Gap(0.0, np.inf)
    before, after = np.minimum(past.held_out_losses(), cap), np.minimum(past.losses(later), cap)
    return _gap(before, earlier.weight * then, after, 1 - now)


def gap_within_classes(past: Memory, later: Rows) -> Gap:
    """How much more a model of the past errs on `later` rows than on its own, in their mix.

    The model weighs all classes alike, or it would miss a rare one before and after.
    """
    earlier, classes = past.sample, past.sample.groups(True)
    share = earlier.weight / np.bincount(classes, earlier.weight)[classes]
    even = Memory.of(replace(earlier, weight=share / share.mean()), past.setup, past.scaling)
    mix = np.bincount(later.groups(True), minlength=classes.max() + 1)
    return _gap(even.held_out_losses(), share * mix[classes], even.losses(later), later.weight)


def shortfall(losses: Array, fresh: Memory) -> Gap:
    """By how much `losses` on the rows of `fresh` exceed those of a model of these rows alone."""
    return mean_of(losses - fresh.held_out_losses())


def mean_of(differences: Array) -> Gap:
    """The mean of differences in loss, row by row."""
    variance = differences.var() * _alikeness(differences) / len(differences)
    return Gap(float(differences.mean()), float(np.sqrt(variance)))


def _gap(before: Array, weights_before: Array, after: Array, weights_after: Array) -> Gap:
    then, now = weights_before / weights_before.sum(), weights_after / weights_after.sum()
    # The spread is that of both times together, since a few rows of one may well all agree.
    middle = (then @ before + now @ after) / 2
    spread = (then @ (before - middle) ** 2 + now @ (after - middle) ** 2) / 2
    return Gap(
        now @ after - then @ before, np.sqrt(spread * (then @ then + now @ now) * _alikeness(after))
    )


def _alikeness(series: Array) -> float:
    """By what factor the likeness of neighbouring rows widens the variance of their mean."""
    left = series - series.mean()
    alike = np.clip(left[1:] @ left[:-1] / (left @ left + 1e-300), 0, 0.99)
    return float((1 + alike) / (1 - alike))


def _lateness(earlier: Rows, later: Rows, seed: int) -> Array:
    """For all the rows, the chance that one like it is a later one, by logistic regression."""
    both = earlier + later
    late = np.arange(len(both)) >= len(earlier)
    weight = np.append(earlier.weight / earlier.weight.mean(), later.weight)
    scaling = survey(Rows(both.x, late.astype(float), both.number, weight), Setup(True, seed))
    hidden = layer_for(scaling.width, seed).hidden(scaling.points(both.x))
    slopes, chance = np.zeros(hidden.shape[1]), np.full(len(both), 0.5)
    for _ in range(_NEWTON_STEPS):
        scaled = hidden * np.sqrt(weight * chance * (1 - chance), dtype=np.float32)[:, None]
        curvature = scaled.T @ scaled + _PENALTY * np.eye(len(slopes))
        gradient = (weight * (late - chance)).astype(np.float32) @ hidden - _PENALTY * slopes
        slopes += np.linalg.solve(curvature, gradient)
        chance = expit(hidden @ slopes.astype(np.float32), dtype=np.float64).clip(1e-9, 1 - 1e-9)
    return chance
