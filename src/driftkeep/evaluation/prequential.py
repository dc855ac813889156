"""Test, then train: every example is answered before its label is given."""

import math
from dataclasses import dataclass

import numpy as np
import polars as pl

from driftkeep.contract import Array
from driftkeep.errors import InputError
from driftkeep.evaluation.adapters import TableModel
from driftkeep.evaluation.candidates import Candidate
from driftkeep.evaluation.examples import Examples, are_copies
from driftkeep.evaluation.measures import temporal_kappa
from driftkeep.evaluation.splits import last_overlap
from driftkeep.evaluation.stages import Staging
from driftkeep.evaluation.trial import Course

_CURVE_POINTS = 200
_ROLLING_SHARE = 20
_BLOCKS, _BLOCKS_IN_CLASS_STAGE, _FEWEST_WINDOWS = 20, 3, 8


@dataclass(frozen=True)
class Feedback:
    """How labels arrive: `delay` examples late, for `share` of them, after each `block`."""

    delay: int = 0
    share: float = 1.0
    block: int = 1

    def __post_init__(self) -> None:
        if self.delay < 0:
            raise InputError(f"the label delay must be 0 or more examples, not {self.delay}")
        if not 0 < self.share <= 1:
            raise InputError(f"the label share must be above 0 and at most 1, not {self.share}")
        if self.block < 1:
            raise InputError(f"a block must hold at least 1 example, not {self.block}")


def usual_block(examples: Examples, staging: Staging) -> int:
    """Short blocks of windows lie within one bout, and would reward repeating the last label."""
    if examples.is_table:
        return 1
    blocks = max(_BLOCKS, _BLOCKS_IN_CLASS_STAGE * staging.count * (staging.kind == "class"))
    return max(_FEWEST_WINDOWS, math.ceil(len(examples) / blocks))


@dataclass(frozen=True, eq=False)
class Prequential:
    """Scores over the whole stream, and over its last twentieth at each of `seen`.

    `rows` numbers the examples that were scored, in the order of the `answers`.
    """

    score: float
    repeat_last: float
    kappa: float
    seen: Array
    rolling: Array
    rolling_repeat_last: Array
    rows: Array
    stage: Array
    answers: pl.Series


def predict_then_learn(
    course: Course, rows: Array, model: Candidate, feedback: Feedback, seed: int
) -> Prequential | None:
    """Stream these examples, stage by stage. None if no answer counts.

    A label is held back until every window that shares samples with its own has been answered,
    and the answer to a copy of an earlier window is not scored. With stages by class, answers
    are chosen among the stage's classes, and count once one of those has had a label.
    """
    examples, y = course.examples, course.examples.y
    stream = rows[np.argsort(course.stage[rows], kind="stable")]
    place = np.full(len(examples), -1)
    place[stream] = np.arange(len(stream))
    delay = min(feedback.delay, len(stream))
    due = np.maximum(last_overlap(examples, place), place + delay)
    is_labelled = np.random.default_rng(seed).random(len(stream)) < feedback.share
    arrivals = stream[is_labelled][np.argsort(due[stream][is_labelled], kind="stable")]
    arrived = np.searchsorted(due[arrivals], np.arange(len(stream) + 1))

    row_by_row = feedback.block == 1 and not course.by_class
    if (
        row_by_row
        and examples.is_table
        and isinstance(own := getattr(model, "learner", None), TableModel)
    ):
        predicted, known = (
            own.stream(examples.x[stream], y[stream], is_labelled, delay),
            arrived[:-1],
        )
    else:
        predicted, known = _in_blocks(course, model, stream, arrivals, arrived, feedback.block)
    repeated = np.concatenate([[None], y[arrivals]])[known]
    scored = ~are_copies(examples.origin[stream]) & examples.origin["asked"].to_numpy()[stream]
    if course.by_class:
        latest_stage = np.maximum.accumulate(np.concatenate([[-1], course.stage[arrivals]]))
        scored &= latest_stage[known] == course.stage[stream]
    if course.score.task == "regression":
        # An answer of 0 for want of any would measure the targets' level, and swamp all errors.
        has_begun = np.logical_or.accumulate(np.nan_to_num(predicted.astype(float)) != 0)
        predicted = np.where(has_begun, predicted, repeated)
        scored &= known > 0
        if not scored.any():
            raise InputError("no label arrives in time: lower --label-delay or raise --label-share")
    if not scored.any():
        return None
    return _scores(course, stream[scored], predicted[scored], repeated[scored])


def _in_blocks(
    course: Course, model: Candidate, stream: Array, arrivals: Array, arrived: Array, block: int
) -> tuple[Array, Array]:
    """Each answer, and how many of the `arrivals` had been learned by then.

    `arrived[i]` of them may be learned before the answer to `stream[i]`.
    """
    predicted, known = np.empty(len(stream), object), np.empty(len(stream), int)
    begin = 0
    for stage, end in enumerate(np.cumsum(np.bincount(course.stage[stream]))):
        for first in range(begin, end, block):
            last = min(first + block, end)
            predicted[first:last] = model.ask(stream[first:last], course.choices(stage))
            known[first:last] = arrived[first]
            if last < len(stream):
                model.teach(arrivals[arrived[first] : arrived[last]])
        if arrived[end] > arrived[begin] and end < len(stream):
            model.end_stage()
        begin = end
    return predicted, known


def _scores(course: Course, rows: Array, predicted: Array, repeated: Array) -> Prequential:
    score, truth = course.score, course.examples.y[rows]
    losses = np.stack([score.losses(predicted, truth), score.losses(repeated, truth)])
    span = max(1, len(truth) // _ROLLING_SHARE)
    seen = np.linspace(span, len(truth), _CURVE_POINTS).astype(int)
    totals = np.pad(losses.cumsum(axis=1), ((0, 0), (1, 0)))
    rolling = score.of_mean_loss((totals[:, seen] - totals[:, seen - span]) / span)
    ours, theirs = losses.mean(axis=1)
    return Prequential(
        float(score.of_mean_loss(ours)),
        float(score.of_mean_loss(theirs)),
        temporal_kappa(ours, theirs),
        seen,
        rolling[0],
        rolling[1],
        rows,
        course.stage[rows],
        score.packed(predicted),
    )
