"""One method and one seed, taken through the stages."""

import copy
import time
from dataclasses import dataclass, field
from itertools import pairwise

import numpy as np

from driftkeep.contract import Array, Source
from driftkeep.evaluation.adapters import Pupil, heeds_source
from driftkeep.evaluation.measures import Score
from driftkeep.store import size_of

FEW_PER_CLASS = 3
"""Examples of each class from which forward transfer is measured."""
FEW_VALUES = 20
"""The same for regression, in all."""
_MOST_ROWS_AT_ONCE = 16_384


@dataclass(frozen=True, eq=False)
class Course:
    """The examples as a learner meets them. `track` indexes `sources`, one for each recording."""

    x: Array
    y: Array
    score: Score
    sources: dict[int, Source]
    track: Array
    subject: Array
    stage: Array
    stages: int

    def teach(self, learner: Pupil, rows: Array) -> None:
        for part in _batches(rows, self.track[rows] * heeds_source(learner)):
            learner.learn(self.x[part], self.y[part], self._source(part))

    def ask(self, learner: Pupil, rows: Array) -> Array:
        answers = np.empty(len(rows), object)
        subject = self.subject[rows] * heeds_source(learner)
        order = np.argsort(subject, kind="stable")
        for places in _batches(order, subject[order]):
            part = rows[places]
            answers[places] = learner.predict(self.x[part], self._source(part).subject)
        return answers

    def _source(self, rows: Array) -> Source:
        return self.sources[self.track[rows[0]]]


@dataclass(eq=False)
class Progress:
    """What learning the stages one after another gave."""

    matrix: Array
    predicted: Array
    """The final answers on the held-out examples."""
    transfer: list[float] = field(default_factory=list)
    """Forward transfer to each stage after the first."""
    learn_seconds: float = 0.0
    predict_seconds: float = 0.0
    state_bytes: int = 0


def learn_stages(
    course: Course, learner: Pupil, train: Array, test: Array, forward_transfer: bool
) -> Progress:
    """Learn each stage's rows of `train`, and after each score all rows of `test`."""
    fresh = copy.deepcopy(learner) if forward_transfer else None
    progress = Progress(np.full((course.stages, course.stages), np.nan), np.empty(0))
    for stage in range(course.stages):
        rows = train[course.stage[train] == stage]
        if fresh is not None and stage:
            exam = test[course.stage[test] == stage]
            progress.transfer.append(_head_start(course, learner, fresh, rows, exam))
        began = time.perf_counter()
        _learn_stage(course, learner, rows)
        # One answer makes a learner do the work that it had put off.
        course.ask(learner, test[:1])
        learned = time.perf_counter()
        progress.predicted = course.ask(learner, test)
        progress.learn_seconds += learned - began
        progress.predict_seconds = time.perf_counter() - learned
        losses = course.score.losses(progress.predicted, course.y[test])
        progress.matrix[stage] = course.score.by_group(losses, course.stage[test], course.stages)
    progress.matrix[:, np.setdiff1d(np.arange(course.stages), course.stage[train])] = np.nan
    progress.state_bytes = size_of(learner.state())
    return progress


def learn_at_once(course: Course, learner: Pupil, train: Array, test: Array, seed: int) -> float:
    """The score after learning all of `train`, shuffled, as one stage."""
    rows = np.random.default_rng(seed).permutation(train)
    for part in _batches(rows, np.zeros_like(rows)):
        learner.learn(course.x[part], course.y[part])
    learner.end_stage()
    return course.score.overall(course.ask(learner, test), course.y[test])


def _learn_stage(course: Course, learner: Pupil, rows: Array) -> None:
    if len(rows):
        course.teach(learner, rows)
        learner.end_stage()


def _head_start(course: Course, learner: Pupil, fresh: Pupil, rows: Array, exam: Array) -> float:
    """How much better `learner` does than `fresh` after the first few of a stage's `rows`."""
    if not len(rows) or not len(exam):
        return np.nan
    few = _first_few(course, rows)
    scores = []
    for twin in (copy.deepcopy(learner), copy.deepcopy(fresh)):
        _learn_stage(course, twin, few)
        scores.append(course.score.overall(course.ask(twin, exam), course.y[exam]))
    return course.score.sign * (scores[0] - scores[1])


def _first_few(course: Course, rows: Array) -> Array:
    if course.score.task == "regression":
        return rows[:FEW_VALUES]
    labels = course.y[rows]
    return np.sort(np.concatenate([rows[labels == y][:FEW_PER_CLASS] for y in set(labels)]))


def _batches(rows: Array, keys: Array) -> list[Array]:
    """`rows`, cut wherever its key changes and into pieces of bounded size."""
    changes = (np.flatnonzero(keys[1:] != keys[:-1]) + 1).tolist()
    cuts = sorted({*changes, *range(0, len(rows), _MOST_ROWS_AT_ONCE), len(rows)})
    return [rows[first:last] for first, last in pairwise(cuts)]
