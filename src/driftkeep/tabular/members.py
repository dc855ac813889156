"""The arrays that change with each label, in the form that the kernels of `follower` take."""

from typing import Any, NamedTuple

import numpy as np

from driftkeep.contract import Array, State
from driftkeep.errors import InputError
from driftkeep.tabular.kalman import Mixer, Trackers
from driftkeep.tabular.layer import Layer
from driftkeep.tabular.memory import Memory
from driftkeep.tabular.neighbours import Neighbours
from driftkeep.tabular.rows import Rows, widened
from driftkeep.tabular.scaling import Scaling

MEMBERS = 5
LONG, SLOW, FAST, NEAR, LAST = range(MEMBERS)

RECENT_ROWS = 2_048
TRACKED_COLUMNS = 63
_TRACKED_UNITS = 32

STATUS = np.dtype(
    [
        ("classify", np.int64),
        ("seen", np.int64),  # rows of the stream, with or without labels
        ("told", np.int64),  # labels learned
        ("review_at", np.int64),  # the value of `told` at which the next review is due
        ("outputs", np.int64),  # classes learned, or 1 for a regression
        ("first_waiting", np.int64),
        ("waiting", np.int64),
        ("log_age", np.float64),  # how old the newest label usually is when a labelled row comes
        ("overdue", np.float64),  # how many labels are usually on their way at once
        ("level", np.float64),
    ]
)


class Recent(NamedTuple):
    """A ring of the latest labelled rows, with the long memory's loss on each."""

    x: Array
    y: Array
    number: Array
    loss: Array


class Members(NamedTuple):
    """The fast members and the mixer, with what they read of the long memory."""

    status: Array
    scaling: Scaling
    layer: Layer
    long_weights: Array
    trackers: Trackers
    near: Neighbours
    mixer: Mixer
    recent: Recent

    @classmethod
    def new(cls, memory: Memory) -> "Members":
        status = np.zeros(1, STATUS)
        status[["classify", "outputs", "review_at"]] = memory.setup.classify, 1, 1
        x = np.zeros((RECENT_ROWS, len(memory.scaling.centre)))
        recent = Recent(x, np.zeros(len(x)), np.zeros(len(x), np.int64), np.zeros(len(x)))
        mixer = Mixer.new(MEMBERS, memory.setup.classify)
        trackers, near = _fast_members(memory.scaling.width, len(memory.weights))
        read = memory.scaling, memory.layer, memory.weights
        return cls(status, *read, trackers, near, mixer, recent)

    @property
    def outputs(self) -> int:
        """How many outputs there is room for."""
        return len(self.long_weights)

    def latest(self, count: int) -> tuple[Rows, Array]:
        """Up to `count` rows, oldest first, and the long memory's losses on them."""
        slots = self._places(count) % RECENT_ROWS
        x, y, number, loss = (ring.take(slots, axis=0) for ring in self.recent)
        return Rows(x, y, number, np.ones(len(y))), loss

    def reading(self, memory: Memory) -> "Members":
        self.status["level"] = memory.level
        weights = _with_outputs(memory.weights, self.outputs, axis=0)
        return self._replace(scaling=memory.scaling, layer=memory.layer, long_weights=weights)

    def afresh(self) -> "Members":
        """With blank trackers, and the neighbours placed under the present scaling."""
        trackers, near = _fast_members(self.scaling.width, self.outputs)
        rows, _ = self.latest(len(near.y))
        slots = self._places(len(near.y)) % len(near.y)
        near.points[:, slots], near.y[slots] = self.scaling.points(rows.x).T, rows.y
        return self._replace(trackers=trackers, near=near)

    def with_outputs(self, outputs: int) -> "Members":
        return self._replace(
            long_weights=_with_outputs(self.long_weights, outputs, axis=0),
            trackers=self.trackers._replace(weights=_with_outputs(self.trackers.weights, outputs)),
        )

    def widened(self, columns: int) -> "Members":
        return self._replace(recent=self.recent._replace(x=widened(self.recent.x, columns)))

    def _places(self, count: int) -> Array:
        told = int(self.status["told"][0])
        return np.arange(max(told - count, 0), told)

    def state(self) -> State:
        parts = {name: _copies(getattr(self, name)) for name in ("trackers", "mixer", "recent")}
        return {"status": list(self.status[0].item()), **parts}

    @classmethod
    def from_state(cls, state: State, memory: Memory) -> "Members":
        outputs = len(state["trackers"]["weights"][0])
        members = cls.new(memory).with_outputs(outputs)
        members.status[0] = tuple(state["status"])
        _fill(members.recent, state["recent"])
        _fill(members.mixer, state["mixer"])
        members = members.reading(memory).afresh()
        _fill(members.trackers, state["trackers"])
        status = members.status[0]
        _require(status["classify"] == memory.setup.classify and status["told"] >= 0)
        _require(1 <= status["outputs"] <= outputs)
        if memory.setup.classify:
            _require(np.isin(members.recent.y, np.arange(status["outputs"])).all())
            _require(np.isin(memory.sample.y, np.arange(len(memory.weights))).all())
        return members


class Waiting(NamedTuple):
    """A ring of rows whose labels are not due yet, with what the members said at the time."""

    x: Array
    y: Array
    number: Array
    age: Array
    opinions: Array

    @classmethod
    def new(cls, size: int, columns: int, outputs: int) -> "Waiting":
        counts = np.zeros(size, np.int64), np.ones(size, np.int64)
        opinions = np.zeros((size, outputs, MEMBERS))
        return cls(np.zeros((size, columns)), np.zeros(size), *counts, opinions)

    def with_room(self, size: int, status: Array) -> "Waiting":
        if size <= len(self.y):
            return self
        slots = (status["first_waiting"] + np.arange(max(size, 2 * len(self.y)))) % len(self.y)
        status["first_waiting"] = 0
        return Waiting(*(ring[slots] for ring in self))

    def with_outputs(self, outputs: int) -> "Waiting":
        return self._replace(opinions=_with_outputs(self.opinions, outputs))

    def widened(self, columns: int) -> "Waiting":
        return self._replace(x=widened(self.x, columns))

    def state(self) -> State:
        return _copies(self)

    @classmethod
    def from_state(cls, state: State, members: Members) -> "Waiting":
        size, status = len(state["y"]), members.status[0]
        queue = cls.new(size, members.recent.x.shape[1], members.outputs)
        _fill(queue, state)
        _require(0 <= status["first_waiting"] < size and 0 <= status["waiting"] < size)
        _require(not status["classify"] or np.isin(queue.y, np.arange(members.outputs)).all())
        return queue


def _fast_members(width: int, outputs: int) -> tuple[Trackers, Neighbours]:
    # A constant, the columns and some random units, rounded up to fill vector lanes.
    features = -(-(1 + min(width, TRACKED_COLUMNS) + _TRACKED_UNITS) // 16) * 16
    # Short of a power of two, or all columns would compete for the same lines of the cache.
    rows = int(np.clip(2**17 // width, 512, RECENT_ROWS - 48))
    near = Neighbours(np.zeros((width, rows), np.float32), np.zeros(rows), np.ones(rows))
    return Trackers.new(features, outputs), near


def _with_outputs(array: Array, outputs: int, axis: int = 1) -> Array:
    shape = list(array.shape)
    shape[axis] = outputs - shape[axis]
    return np.concatenate([array, np.zeros(shape)], axis)


def _copies(arrays: Any) -> State:
    return {name: array.copy() for name, array in arrays._asdict().items()}


def _fill(arrays: Any, state: State) -> None:
    for name, array in arrays._asdict().items():
        array[...] = np.reshape(state[name], array.shape)


def _require(condition: Any) -> None:
    """Kernels don't check their indices, so a saved model must be checked before they see it."""
    if not condition:
        raise InputError("the saved model's parts do not fit one another")
