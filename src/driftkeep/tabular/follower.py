"""The row-by-row part of the mixture: ask the members, mix their opinions, tell them a label."""

import math

import numpy as np

from driftkeep.contract import Array
from driftkeep.tabular.kalman import mix, reweigh, track
from driftkeep.tabular.lanes import borrowing
from driftkeep.tabular.layer import UNITS, expand_row
from driftkeep.tabular.members import (
    FAST,
    LAST,
    LONG,
    NEAR,
    SLOW,
    TRACKED_COLUMNS,
    Members,
)
from driftkeep.tabular.neighbours import round_point, vote_rounded
from driftkeep.tabular.scaling import scale_row
from driftkeep.tabular.waiting import Waiting, pop, push

_FRESH_FOR = 8.0
"""Recency may speak until the newest label is this many times as old as it usually is."""


@borrowing
def _expand(model: Members, row: Array, units: int) -> None:
    """Put in the room the row's point, its hidden row up to `units`, and the trackers' features.

    Those are a short view of the hidden row, since the trackers cost its square.
    """
    point, hidden, features = model.room.point, model.room.hidden, model.room.features
    width = len(point)
    _clear(point)
    scale_row(model.scaling, row, point)
    expand_row(model.layer, point, hidden[: 1 + width + units])
    _clear(features)
    features[0] = hidden[0]
    for first in range(0, width, TRACKED_COLUMNS):
        for j in range(min(TRACKED_COLUMNS, width - first)):
            features[1 + j] += hidden[np.uint64(1 + first + j)]
    tracked, units_found = features[1 + min(width, TRACKED_COLUMNS) :], hidden[1 + width :]
    for unit in range(len(tracked)):
        tracked[unit] = 2 * units_found[unit]


@borrowing
def _clear(values: Array) -> None:
    for i in range(len(values)):
        values[i] = 0


@borrowing
def ask(model: Members, row: Array, age: int, delay: int, opinions: Array, scores: Array) -> bool:
    """Fill zeroed `opinions` and `scores` for a row that comes `age` rows after the newest label.

    Returns False, with no scores, where that label is too old for recency to speak.
    """
    status = model.status[0]
    classify = status.classify == 1
    if status.told == 0:
        return True
    _expand(model, row, UNITS)
    room = model.room
    hidden, features, near = room.hidden, room.features, room.outputs[: status.outputs]
    _clear(near)
    stored = min(status.told, len(model.near.y))
    vote_rounded(model.near, room.ballot, stored, room.point, classify, near)
    long, tracking = model.long_weights, model.trackers.weights
    for output in range(status.outputs):
        lasting, slow, fast = np.float32(0), 0.0, 0.0
        for j in range(len(hidden)):
            lasting += long[output, j] * hidden[j]
        for j in range(len(features)):
            slow += tracking[0, output, j] * features[j]
            fast += tracking[1, output, j] * features[j]
        opinions[output, LONG] = status.level + lasting
        opinions[output, SLOW], opinions[output, FAST] = status.level + slow, status.level + fast
        opinions[output, NEAR] = near[output]
    opinions[int(status.last) if classify else 0, LAST] = 1.0 if classify else status.last
    if age - delay > _FRESH_FOR * math.exp(status.log_age):
        return False
    mix(model.mixer, opinions, status.level, classify, scores[: status.outputs])
    return True


@borrowing
def rehearse(model: Members, row: Array, y: float, place: int) -> None:
    """Teach the trackers and the neighbours the label that is number `place` in the stream."""
    status = model.status[0]
    room, width = model.room, len(model.room.point)
    _expand(model, row, len(room.features) - 1 - min(width, TRACKED_COLUMNS))
    target = room.outputs[: status.outputs]
    _clear(target)
    target[int(y) if status.classify else 0] = 1.0 if status.classify else y - status.level
    track(model.trackers, room.features, target, 1 / (1 + status.overdue), room.gain)
    slot = place % len(model.near.y)
    model.near.y[slot] = y
    round_point(room.point, room.ballot.point)
    for j in range(width):
        model.near.points[j, slot] = room.ballot.point[j]


@borrowing
def rehearse_all(model: Members, x: Array, y: Array) -> None:
    """Teach new trackers the latest labels."""
    for i in range(len(y)):
        rehearse(model, x[i], y[i], model.status[0].told - len(y) + i)


@borrowing
def tell(model: Members, row: Array, y: float, number: int, age: int, opinions: Array) -> bool:
    """Learn a label, given what `ask` was told and said of its row. True if a review is due."""
    status = model.status[0]
    classify, recent = status.classify == 1, model.recent
    # A row that no member could know, or that came before any label, says nothing about them.
    known = age <= number and (not classify or y < status.outputs)
    newest = recent.number[(status.told - 1) % len(recent.y)]
    loss = 1.0 if classify else 0.0
    if known:
        said = opinions[: status.outputs]
        reweigh(model.mixer, said, status.level, classify, y, age, model.room.mixing)
        rate = 1 / min(status.told + 1, 64)
        status.log_age += rate * (math.log(age) - status.log_age)
        status.overdue += rate * (max(age / max(number - newest, 1) - 1, 0) - status.overdue)
        loss = _long_loss(said, classify, y)
    if classify:
        status.outputs = max(status.outputs, int(y) + 1)
    rehearse(model, row, y, status.told)
    slot = status.told % len(recent.y)
    # A label that others have overtaken takes the number of the newest, so that numbers never fall.
    recent.y[slot], recent.number[slot], recent.loss[slot] = y, max(number, newest), loss
    if number >= newest:
        status.last = y
    for j in range(len(row)):
        recent.x[slot, j] = row[j]
    status.told += 1
    return status.told >= status.review_at


@borrowing
def _long_loss(opinions: Array, classify: bool, y: float) -> float:
    if not classify:
        return abs(y - opinions[0, LONG])
    for output in range(len(opinions)):
        if opinions[output, LONG] > opinions[int(y), LONG]:
            return 1.0
    return 0.0


@borrowing
def follow(
    model: Members, queue: Waiting, x: Array, y: Array, delays: Array, scores: Array
) -> tuple[int, int]:
    """Predict and learn rows until they end, a review is due, or a label ends a stale stretch.

    Returns how many rows were done, and how many of those, at the end, are stale and unscored.
    """
    status, done, stale = model.status[0], 0, 0
    while True:
        slot = queue.order[0]
        if status.waiting and queue.due[slot] < status.seen:
            if stale:
                return done, stale
            pop(queue, status.waiting)
            status.waiting -= 1
            number, age = queue.number[slot], queue.age[slot]
            if tell(model, queue.x[slot], queue.y[slot], number, age, queue.opinions[slot]):
                return done, stale
        elif done == len(y):
            return done, stale
        else:
            slot, delay = queue.order[status.waiting], delays[done]
            newest = model.recent.number[(status.told - 1) % len(model.recent.y)]
            age = status.seen - (newest if status.told else -1)
            for opinions in queue.opinions[slot]:
                _clear(opinions)
            stale += not ask(model, x[done], age, delay, queue.opinions[slot], scores[done])
            if not math.isnan(y[done]):
                queue.y[slot], queue.number[slot], queue.age[slot] = y[done], status.seen, age
                for j in range(x.shape[1]):
                    queue.x[slot, j] = x[done, j]
                queue.due[slot] = status.seen + delay
                push(queue, status.waiting)
                status.waiting += 1
            status.seen += 1
            done += 1
