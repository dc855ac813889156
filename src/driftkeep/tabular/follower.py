"""The row-by-row part of the mixture: ask the members, mix their opinions, tell them a label."""

import math

import numpy as np

from driftkeep._support.compiled import inlined
from driftkeep._support.vectors import dot
from driftkeep.contract import Array
from driftkeep.tabular.kalman import mix, reweigh, track
from driftkeep.tabular.layer import UNITS, expand_row
from driftkeep.tabular.members import (
    FAST,
    LAST,
    LONG,
    NEAR,
    SLOW,
    TRACKED_COLUMNS,
    Members,
    Waiting,
)
from driftkeep.tabular.neighbours import vote
from driftkeep.tabular.scaling import scale_row

_FRESH_FOR = 8.0
"""Recency may speak until the newest label is this many times as old as it usually is."""


@inlined
def _expand(model: Members, row: Array, units: int) -> tuple[Array, Array]:
    """The row's point, and its hidden row as far as the first `units` random units."""
    point = np.zeros(len(model.near.points), np.float32)
    scale_row(model.scaling, row, point)
    hidden = np.empty(1 + len(point) + units, np.float32)
    expand_row(model.layer, point, hidden)
    return point, hidden


@inlined
def _tracked(hidden: Array, width: int, size: int) -> Array:
    """The short view of a hidden row that the trackers take, since they cost its square."""
    features = np.zeros(size)
    features[0] = hidden[0]
    for j in range(width):
        features[1 + j % TRACKED_COLUMNS] += hidden[1 + j]
    first_unit = 1 + min(width, TRACKED_COLUMNS)
    for unit in range(len(features) - first_unit):
        features[first_unit + unit] = 2 * hidden[1 + width + unit]
    return features


@inlined
def ask(model: Members, row: Array, age: int, delay: int, opinions: Array, scores: Array) -> bool:
    """Fill zeroed `opinions` and `scores` for a row that comes `age` rows after the newest label.

    Returns False, with no scores, where that label is too old for recency to speak.
    """
    status = model.status[0]
    classify = status.classify == 1
    if status.told == 0:
        return True
    point, hidden = _expand(model, row, UNITS)
    features = _tracked(hidden, len(point), model.trackers.weights.shape[2])
    near = np.zeros(status.outputs)
    vote(model.near, min(status.told, len(model.near.y)), point, classify, near)
    for output in range(status.outputs):
        opinions[output, LONG] = status.level + dot(model.long_weights[output], hidden)
        opinions[output, SLOW] = status.level + dot(model.trackers.weights[0, output], features)
        opinions[output, FAST] = status.level + dot(model.trackers.weights[1, output], features)
        opinions[output, NEAR] = near[output]
    last = model.recent.y[(status.told - 1) % len(model.recent.y)]
    opinions[int(last) if classify else 0, LAST] = 1.0 if classify else last
    if age - delay > _FRESH_FOR * math.exp(status.log_age):
        return False
    mix(model.mixer, opinions, status.level, classify, scores[: status.outputs])
    return True


@inlined
def rehearse(model: Members, row: Array, y: float, place: int) -> None:
    """Teach the trackers and the neighbours the label that is number `place` in the stream."""
    status = model.status[0]
    size = model.trackers.weights.shape[2]
    point, hidden = _expand(model, row, size)
    target = np.zeros(status.outputs)
    target[int(y) if status.classify else 0] = 1.0 if status.classify else y - status.level
    track(model.trackers, _tracked(hidden, len(point), size), target, 1 / (1 + status.overdue))
    slot = place % len(model.near.y)
    model.near.y[slot] = y
    for j in range(len(point)):
        model.near.points[j, slot] = point[j]


@inlined
def rehearse_all(model: Members, x: Array, y: Array) -> None:
    """Teach new trackers the latest labels."""
    for i in range(len(y)):
        rehearse(model, x[i], y[i], model.status[0].told - len(y) + i)


@inlined
def tell(model: Members, row: Array, y: float, number: int, age: int, opinions: Array) -> bool:
    """Learn a label, given what `ask` was told and said of its row. True if a review is due."""
    status = model.status[0]
    classify, recent = status.classify == 1, model.recent
    # A row that no member could know, or that came before any label, says nothing about them.
    known = age <= number and (not classify or y < status.outputs)
    loss = 1.0 if classify else 0.0
    if known:
        said = opinions[: status.outputs]
        reweigh(model.mixer, said, status.level, classify, y, age)
        gap = number - recent.number[(status.told - 1) % len(recent.y)]
        rate = 1 / min(status.told + 1, 64)
        status.log_age += rate * (math.log(age) - status.log_age)
        status.overdue += rate * (max(age / max(gap, 1) - 1, 0) - status.overdue)
        loss = _long_loss(said, classify, y)
    if classify:
        status.outputs = max(status.outputs, int(y) + 1)
    rehearse(model, row, y, status.told)
    slot = status.told % len(recent.y)
    recent.y[slot], recent.number[slot], recent.loss[slot] = y, number, loss
    for j in range(len(row)):
        recent.x[slot, j] = row[j]
    status.told += 1
    return status.told >= status.review_at


@inlined
def _long_loss(opinions: Array, classify: bool, y: float) -> float:
    if not classify:
        return abs(y - opinions[0, LONG])
    for output in range(len(opinions)):
        if opinions[output, LONG] > opinions[int(y), LONG]:
            return 1.0
    return 0.0


@inlined
def follow(
    model: Members, queue: Waiting, x: Array, y: Array, delay: int, scores: Array
) -> tuple[int, int]:
    """Predict and learn rows until they end, a review is due, or a label ends a stale stretch.

    Returns how many rows were done, and how many of those, at the end, are stale and unscored.
    """
    status, done, stale = model.status[0], 0, 0
    while True:
        slot = status.first_waiting
        if status.waiting and queue.number[slot] < status.seen - delay:
            if stale:
                return done, stale
            status.first_waiting, status.waiting = (slot + 1) % len(queue.y), status.waiting - 1
            number, age = queue.number[slot], queue.age[slot]
            if tell(model, queue.x[slot], queue.y[slot], number, age, queue.opinions[slot]):
                return done, stale
        elif done == len(y):
            return done, stale
        else:
            slot = (slot + status.waiting) % len(queue.y)
            newest = model.recent.number[(status.told - 1) % len(model.recent.y)]
            age = status.seen - (newest if status.told else -1)
            queue.opinions[slot].fill(0)
            stale += not ask(model, x[done], age, delay, queue.opinions[slot], scores[done])
            if not math.isnan(y[done]):
                queue.y[slot], queue.number[slot], queue.age[slot] = y[done], status.seen, age
                for j in range(x.shape[1]):
                    queue.x[slot, j] = x[done, j]
                status.waiting += 1
            status.seen += 1
            done += 1
