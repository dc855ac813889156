"""The arrays that change with each label, in the form that the kernels of `follower` take."""

from typing import Any, NamedTuple

import numpy as np

from driftkeep.contract import Array, State
from driftkeep.errors import InputError
from driftkeep.tabular.kalman import Mixer, Trackers
from driftkeep.tabular.lanes import aligned
from driftkeep.tabular.layer import UNITS, Layer
from driftkeep.tabular.memory import Memory
from driftkeep.tabular.neighbours import Ballot, Neighbours, round_points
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
        ("waiting", np.int64),  # labels that are not due yet
        ("delay", np.int64),  # that of all waiting labels, or -1 if each has its own
        ("log_age", np.float64),  # how old the newest label usually is when a labelled row comes
        ("overdue", np.float64),  # how many labels are usually on their way at once
        ("level", np.float64),
        ("last", np.float64),  # the label of the latest row whose label has come
    ]
)


class Recent(NamedTuple):
    """A ring of the latest labelled rows, with the long memory's loss on each."""

    x: Array
    y: Array
    number: Array
    loss: Array


class Room(NamedTuple):
    """Arrays for the kernels to work in. They carry nothing from one row to the next."""

    row: Array
    point: Array
    hidden: Array
    features: Array
    outputs: Array
    gain: Array
    mixing: Array
    ballot: Ballot

    @classmethod
    def new(cls, columns: int, trackers: Trackers, near: Neighbours) -> "Room":
        width, (_, outputs, features) = len(near.points), trackers.weights.shape
        return cls(
            row=np.zeros(columns),
            point=aligned(np.zeros(width, np.float32)),
            hidden=aligned(np.zeros(1 + width + UNITS, np.float32)),
            features=aligned(np.zeros(features)),
            outputs=np.zeros(outputs),
            gain=aligned(np.zeros(features)),
            mixing=np.zeros(2 * MEMBERS + outputs),
            ballot=Ballot.among(near),
        )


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
    room: Room

    @classmethod
    def new(cls, memory: Memory) -> "Members":
        status = np.zeros(1, STATUS)
        status[["classify", "outputs", "review_at"]] = memory.setup.classify, 1, 1
        x = np.zeros((RECENT_ROWS, len(memory.scaling.centre)))
        recent = Recent(x, np.zeros(len(x)), np.zeros(len(x), np.int64), np.zeros(len(x)))
        mixer = Mixer.new(MEMBERS, memory.setup.classify)
        trackers, near = _fast_members(memory.scaling.width, len(memory.weights))
        read = memory.scaling, memory.layer, memory.weights.astype(np.float32)
        return cls(
            status, *read, trackers, near, mixer, recent, Room.new(x.shape[1], trackers, near)
        )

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
        weights = padded(memory.weights.astype(np.float32), self.outputs, axis=0)
        return self._replace(scaling=memory.scaling, layer=memory.layer, long_weights=weights)

    def afresh(self) -> "Members":
        """With blank trackers, and the neighbours placed under the present scaling."""
        trackers, near = _fast_members(self.scaling.width, self.outputs)
        rows, _ = self.latest(len(near.y))
        slots = self._places(len(near.y)) % len(near.y)
        points = self.scaling.points(rows.x)
        round_points(points, steps := np.empty(points.shape, np.int16))
        near.points[:, slots], near.y[slots] = steps.T, rows.y
        return self._replace(trackers=trackers, near=near)._with_room()

    def with_outputs(self, outputs: int) -> "Members":
        return self._replace(
            long_weights=padded(self.long_weights, outputs, axis=0),
            trackers=self.trackers._replace(weights=padded(self.trackers.weights, outputs)),
        )._with_room()

    def widened(self, columns: int) -> "Members":
        recent = self.recent._replace(x=widened(self.recent.x, columns))
        return self._replace(recent=recent)._with_room()

    def _with_room(self) -> "Members":
        return self._replace(room=Room.new(self.recent.x.shape[1], self.trackers, self.near))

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
        fill(members.recent, state["recent"])
        fill(members.mixer, state["mixer"])
        members = members.reading(memory).afresh()
        fill(members.trackers, state["trackers"])
        status = members.status[0]
        require(status["classify"] == memory.setup.classify and status["told"] >= 0)
        require(1 <= status["outputs"] <= outputs)
        if memory.setup.classify:
            require(status["last"] in range(status["outputs"]))
            require(np.isin(members.recent.y, np.arange(status["outputs"])).all())
            require(np.isin(memory.sample.y, np.arange(len(memory.weights))).all())
        return members


def _fast_members(width: int, outputs: int) -> tuple[Trackers, Neighbours]:
    # A constant, the columns and some random units, rounded up to fill vector lanes.
    features = -(-(1 + min(width, TRACKED_COLUMNS) + _TRACKED_UNITS) // 16) * 16
    # Short of a power of two, or all columns would compete for the same lines of the cache.
    rows = min(max(2**17 // width // 32 * 32, 512), RECENT_ROWS - 32)
    near = Neighbours(aligned(np.zeros((width, rows), np.int16)), np.zeros(rows), np.ones(rows))
    return Trackers.new(features, outputs), near


def padded(array: Array, outputs: int, axis: int = 1) -> Array:
    shape = list(array.shape)
    shape[axis] = outputs - shape[axis]
    return aligned(np.concatenate([array, np.zeros(shape, array.dtype)], axis))


def _copies(arrays: Any) -> State:
    return {name: array.copy() for name, array in arrays._asdict().items()}


def fill(arrays: Any, state: State) -> None:
    for name, array in arrays._asdict().items():
        array[...] = np.reshape(state[name], array.shape)


def require(condition: Any) -> None:
    """Kernels don't check their indices, so a saved model must be checked before they see it."""
    if not condition:
        raise InputError("the saved model's parts do not fit one another")
