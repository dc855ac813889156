"""The formulas. A measure that is undefined is NaN, never 0."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import polars as pl
from numpy.typing import ArrayLike

from driftkeep.contract import Array, Task
from driftkeep.errors import InputError


@dataclass(frozen=True)
class Score:
    """Accuracy for labels, the root mean squared error for values."""

    task: Task

    @property
    def name(self) -> str:
        return "accuracy" if self.task == "classification" else "rmse"

    @property
    def sign(self) -> int:
        """What to multiply a score by so that higher is better."""
        return 1 if self.task == "classification" else -1

    def losses(self, predicted: Array, truth: Array) -> Array:
        """Each row's loss. A missing label is wrong, and a missing value is taken as 0."""
        if self.task == "classification":
            return (predicted != truth).astype(float)
        values = predicted.astype(float)
        return (np.where(np.isnan(values), 0.0, values) - truth) ** 2

    def packed(self, predicted: Array) -> pl.Series:
        """Answers in the form in which they are kept."""
        if self.task == "regression":
            return pl.Series(predicted.astype(float)).fill_nan(None)
        return pl.Series(predicted.tolist(), dtype=pl.String, strict=False).cast(pl.Categorical)

    def of_mean_loss(self, loss: ArrayLike) -> Array:
        return np.subtract(1, loss) if self.task == "classification" else np.sqrt(loss)

    def overall(self, predicted: Array, truth: Array) -> float:
        return float(self.of_mean_loss(self.losses(predicted, truth).mean()))

    def by_group(self, losses: Array, groups: Array, count: int) -> Array:
        """The score of each of `count` numbered groups of rows."""
        totals = np.bincount(groups, losses, count)
        return self.of_mean_loss(ratio(totals, np.bincount(groups, minlength=count)))


def average_accuracy(matrix: ArrayLike) -> float:
    """Average the stages' scores once all stages are learned.

    Parameters
    ----------
    matrix
        A square array whose `[t, j]` is the score on stage j after learning through stage t, as
        `Evaluation.matrix` gives it.

    Returns
    -------
    float
        The mean of the last row.
    """
    return float(mean(_square(matrix)[-1]))


def backward_transfer(matrix: ArrayLike) -> float:
    """Measure what later learning did to the earlier stages.

    Parameters
    ----------
    matrix
        As in `average_accuracy`. Higher must be better, so negate an RMSE.

    Returns
    -------
    float
        The mean change in their scores since each was learned. Negative is a loss. NaN for one
        stage.
    """
    scores = _square(matrix)
    return float(mean((scores[-1] - scores.diagonal())[:-1]))


def forgetting(matrix: ArrayLike) -> float:
    """Measure how far the earlier stages have fallen from their best.

    Parameters
    ----------
    matrix
        As in `average_accuracy`. Higher must be better, so negate an RMSE.

    Returns
    -------
    float
        The mean fall from each one's best score, between its own stage and the last but one, to its
        final score. Positive is a loss. NaN for one stage.
    """
    scores = _square(matrix)
    return float(mean([scores[j:-1, j].max() - scores[-1, j] for j in range(len(scores) - 1)]))


def temporal_kappa(loss: float, loss_of_repeating: float) -> float:
    """The share of the loss of repeating the last label that a learner avoids."""
    return float(1 - ratio(loss, loss_of_repeating))


def confusion(predicted: Array, truth: Array, classes: Sequence[str]) -> Array:
    """Counts, true class by predicted class. A last column counts answers that name no class."""
    column = {label: index for index, label in enumerate(classes)}
    counts = np.zeros((len(classes), len(classes) + 1), int)
    np.add.at(counts, ([column[y] for y in truth], [column.get(y, -1) for y in predicted]), 1)
    return counts


def class_scores(counts: Array) -> dict[str, Array]:
    """Recall, precision and F1 of each class. F1 is defined for classes that were tested."""
    right, tested, answered = counts.diagonal(), counts.sum(axis=1), counts.sum(axis=0)[:-1]
    return {
        "recall": ratio(right, tested),
        "precision": ratio(right, answered),
        "f1": np.where(tested > 0, ratio(2 * right, tested + answered), np.nan),
    }


def margin(values: ArrayLike) -> float:
    """Half the width of Student's 95% interval for the mean of `values`.

    For a table of folds by seeds, the variance of the mean over folds and that of the mean over
    seeds add up, with Welch and Satterthwaite's degrees of freedom.
    """
    table = np.atleast_2d(np.asarray(values, float))
    samples = [means[np.isfinite(means)] for means in (mean(table), mean(table.T))]
    parts = np.array([(s.var(ddof=1) / len(s), len(s) - 1) for s in samples if len(s) > 1])
    if not len(parts) or not (variance := parts[:, 0].sum()):
        return 0.0 if len(parts) else np.nan
    from scipy.special import stdtrit

    freedom = 1 / np.sum((parts[:, 0] / variance) ** 2 / parts[:, 1])
    return float(stdtrit(freedom, 0.975) * np.sqrt(variance))


def mean(values: ArrayLike) -> Array:
    """The mean along the first axis of the values that are defined."""
    numbers = np.asarray(values, float)
    return ratio(np.nansum(numbers, axis=0), np.sum(~np.isnan(numbers), axis=0))


def ratio(above: ArrayLike, below: ArrayLike) -> Array:
    """`above / below`, NaN where `below` is 0."""
    return np.divide(above, np.where(np.equal(below, 0), np.nan, below))


def _square(matrix: ArrayLike) -> Array:
    scores = np.asarray(matrix, float)
    if scores.ndim != 2 or not 0 < len(scores) == scores.shape[1]:
        raise InputError(f"a stage matrix has a row and a column a stage, not shape {scores.shape}")
    return scores
