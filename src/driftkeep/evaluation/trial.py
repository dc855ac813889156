"""One method, with one seed and one split, taken through the stages."""

import time
from dataclasses import dataclass, field

import numpy as np
import polars as pl

from driftkeep.contract import Array
from driftkeep.evaluation.candidates import Candidate
from driftkeep.evaluation.examples import Examples
from driftkeep.evaluation.measures import Score

FEW_PER_CLASS = 3
"""Examples of each class from which forward transfer is measured."""
FEW_VALUES = 20
"""The same for regression, in all."""


@dataclass(frozen=True, eq=False)
class Course:
    """The examples to learn and to test on, by number, and the stage of every example."""

    examples: Examples
    train: Array
    test: Array
    stage: Array
    """-1 for an example of a subject who is never learned, where stages are by subject."""
    units: list[list[str]]
    by_class: bool

    @property
    def score(self) -> Score:
        return Score(self.examples.problem.task)

    def lesson(self, stage: int) -> Array:
        return self.train[self.stage[self.train] == stage]

    def exam(self, stage: int) -> Array:
        """Which of `test` count for a stage. An example with no stage counts for all."""
        return np.isin(self.stage[self.test], (stage, -1))

    def choices(self, stage: int) -> list[str]:
        """The classes among which two models are compared on a stage; none stands for all."""
        return self.units[stage] if self.by_class else []


@dataclass(eq=False)
class Progress:
    """What learning the stages one after another gave."""

    matrix: Array
    answers: list[pl.Series] = field(default_factory=list)
    """Those on the held-out examples, after each stage."""
    transfer: list[float] = field(default_factory=list)
    """Forward transfer to each stage after the first."""
    learn_seconds: float = 0.0
    predict_seconds: float = 0.0

    @property
    def predicted(self) -> Array:
        """The final answers."""
        return self.answers[-1].to_numpy()


def learn_stages(course: Course, model: Candidate, forward_transfer: bool) -> Progress:
    """Learn each stage, and after each score all the held-out examples."""
    stages, score, truth = len(course.units), course.score, course.examples.y[course.test]
    fresh = model.copy() if forward_transfer else None
    progress = Progress(np.full((stages, stages), np.nan))
    for stage in range(stages):
        if fresh is not None and stage:
            progress.transfer.append(_head_start(course, stage, model, fresh))
        began = time.perf_counter()
        _learn(model, course.lesson(stage))
        # One answer makes a learner do the work that it had put off.
        model.ask(course.test[:1])
        learned = time.perf_counter()
        predicted = model.ask(course.test)
        progress.learn_seconds += learned - began
        progress.predict_seconds = time.perf_counter() - learned
        progress.answers.append(score.packed(predicted))
        each = score.by_group(
            score.losses(predicted, truth), course.stage[course.test] + 1, stages + 1
        )
        progress.matrix[stage] = each[1:] if np.isnan(each[0]) else each[0]
    progress.matrix[:, np.setdiff1d(np.arange(stages), course.stage[course.train])] = np.nan
    return progress


def final_score(course: Course, model: Candidate) -> float:
    """The score after the last stage, with nothing asked on the way."""
    for stage in range(len(course.units)):
        _learn(model, course.lesson(stage))
    return course.score.overall(model.ask(course.test), course.examples.y[course.test])


def _learn(model: Candidate, rows: Array) -> None:
    if len(rows):
        model.teach(rows)
        model.end_stage()


def _head_start(course: Course, stage: int, model: Candidate, fresh: Candidate) -> float:
    """How much better `model` does than `fresh` after a few examples of a stage."""
    rows, exam = course.lesson(stage), course.test[course.exam(stage)]
    if not len(rows) or not len(exam):
        return np.nan
    few, scores = _few(course, rows), []
    for twin in (model.copy(), fresh.copy()):
        _learn(twin, few)
        answers = twin.ask(exam, course.choices(stage))
        scores.append(course.score.overall(answers, course.examples.y[exam]))
    return course.score.sign * (scores[0] - scores[1])


def _few(course: Course, rows: Array) -> Array:
    """Spread evenly over `rows`, since neighbouring examples are nearly one and the same."""
    if course.score.task == "regression":
        return _evenly(rows, FEW_VALUES)
    labels = course.examples.y[rows]
    return np.sort(np.concatenate([_evenly(rows[labels == y], FEW_PER_CLASS) for y in set(labels)]))


def _evenly(rows: Array, count: int) -> Array:
    return np.unique(rows[(2 * np.arange(count) + 1) * len(rows) // (2 * count)])
