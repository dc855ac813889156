"""Test, then train: every example is answered before its label is given."""

from dataclasses import dataclass

import numpy as np
import polars as pl

from driftkeep.contract import Array
from driftkeep.errors import InputError
from driftkeep.evaluation.adapters import Pupil, TableModel
from driftkeep.evaluation.examples import are_copies
from driftkeep.evaluation.measures import temporal_kappa
from driftkeep.evaluation.splits import last_overlap
from driftkeep.evaluation.trial import Course

_CURVE_POINTS = 200
_ROLLING_SHARE = 20
_USUAL_WINDOWS_IN_BLOCK = 8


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


def usual_block(is_table: bool) -> int:
    return 1 if is_table else _USUAL_WINDOWS_IN_BLOCK


@dataclass(frozen=True, eq=False)
class Prequential:
    """Scores over the whole stream, and over the last `span` examples at each of `seen`."""

    score: float
    repeat_last: float
    kappa: float
    span: int
    seen: Array
    rolling: Array
    rolling_repeat_last: Array


def predict_then_learn(
    course: Course, learner: Pupil, origin: pl.DataFrame, feedback: Feedback, seed: int
) -> Prequential:
    """Stream all examples, stage by stage.

    A label is held back until every window that shares samples with its own has been answered,
    and the answer to a copy of an earlier window is not scored.
    Repeating the last label gets the same labels, but never waits for the end of a block.
    """
    stream = np.argsort(course.stage, kind="stable")
    place = np.argsort(stream)
    delay = min(feedback.delay, len(place))
    delayed = place + delay
    due = np.maximum(last_overlap(origin, place), delayed)
    labelled = stream[np.random.default_rng(seed).random(len(stream)) < feedback.share]
    arrivals = labelled[np.argsort(due[labelled], kind="stable")]
    arrived = np.searchsorted(due[arrivals], np.arange(len(stream) + 1))

    if isinstance(learner, TableModel) and feedback.block == 1 and np.array_equal(due, delayed):
        given = np.isin(stream, labelled)
        predicted = learner.stream(course.x[stream], course.y[stream], given, delay)
    else:
        predicted = _in_blocks(course, learner, stream, arrivals, arrived, feedback.block)
    repeated = np.concatenate([[None], course.y[arrivals]])[arrived[:-1]]
    scored = ~are_copies(origin[stream])
    if course.score.task == "regression":
        # An answer of 0 for want of any would measure the targets' level, and swamp all errors.
        has_begun = np.logical_or.accumulate(np.nan_to_num(predicted.astype(float)) != 0)
        predicted = np.where(has_begun, predicted, repeated)
        scored &= arrived[:-1] > 0
    if not scored.any():
        raise InputError("no label arrives in time: lower --label-delay or raise --label-share")
    return _scores(course, predicted[scored], repeated[scored], course.y[stream][scored])


def _in_blocks(
    course: Course, learner: Pupil, stream: Array, arrivals: Array, arrived: Array, block: int
) -> Array:
    """`arrived[i]` of the `arrivals` may be learned before the answer to `stream[i]`."""
    predicted = np.empty(len(stream), object)
    begin = 0
    for end in np.cumsum(np.bincount(course.stage)):
        for first in range(begin, end, block):
            last = min(first + block, end)
            predicted[first:last] = course.ask(learner, stream[first:last])
            course.teach(learner, arrivals[arrived[first] : arrived[last]])
        if arrived[end] > arrived[begin] and end < len(stream):
            learner.end_stage()
        begin = end
    return predicted


def _scores(course: Course, predicted: Array, repeated: Array, truth: Array) -> Prequential:
    score = course.score
    losses = np.stack([score.losses(predicted, truth), score.losses(repeated, truth)])
    span = max(1, len(truth) // _ROLLING_SHARE)
    seen = np.unique(np.linspace(span, len(truth), _CURVE_POINTS).astype(int))
    totals = np.pad(losses.cumsum(axis=1), ((0, 0), (1, 0)))
    ours, theirs = losses.mean(axis=1)
    return Prequential(
        float(score.of_mean_loss(ours)),
        float(score.of_mean_loss(theirs)),
        temporal_kappa(ours, theirs),
        span,
        seen,
        *score.of_mean_loss((totals[:, seen] - totals[:, seen - span]) / span),
    )
