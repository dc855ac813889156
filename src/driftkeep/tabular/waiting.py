"""Rows whose labels are not due yet, with what the members said at the time."""

from typing import NamedTuple

import numpy as np

from driftkeep.contract import Array, State
from driftkeep.tabular.lanes import borrowing
from driftkeep.tabular.members import MEMBERS, Members, fill, padded, require
from driftkeep.tabular.rows import widened


class Waiting(NamedTuple):
    """Each row has a slot. The first slots of `order` are a heap by `due`; the rest are free."""

    x: Array
    y: Array
    number: Array
    age: Array
    opinions: Array
    due: Array
    """The number of the last row that is answered without the label."""
    order: Array

    @classmethod
    def new(cls, size: int, columns: int, outputs: int) -> "Waiting":
        number, age, due = np.zeros((3, size), np.int64)
        opinions = np.zeros((size, outputs, MEMBERS))
        return cls(
            np.zeros((size, columns)), np.zeros(size), number, age, opinions, due, np.arange(size)
        )

    def with_room(self, size: int, waiting: int) -> "Waiting":
        return self if size <= len(self.y) else self._in_order(waiting, max(size, 2 * len(self.y)))

    def with_delay(self, delay: int, waiting: int) -> "Waiting":
        return self._replace(due=self.number + delay)._in_order(waiting, len(self.y))

    def with_outputs(self, outputs: int) -> "Waiting":
        return self._replace(opinions=padded(self.opinions, outputs))

    def widened(self, columns: int) -> "Waiting":
        return self._replace(x=widened(self.x, columns))

    def _in_order(self, waiting: int, size: int) -> "Waiting":
        slots = self.order[:waiting]
        slots = slots[np.lexsort((self.number[slots], self.due[slots]))]
        queue = Waiting.new(size, self.x.shape[1], self.opinions.shape[1])
        for copy, array in zip(queue[:-1], self[:-1], strict=True):
            copy[:waiting] = array[slots]
        return queue

    def state(self, waiting: int) -> State:
        return self._in_order(waiting, waiting + 1)._asdict()

    @classmethod
    def from_state(cls, state: State, members: Members) -> "Waiting":
        size, status = len(state["y"]), members.status[0]
        queue = cls.new(size, members.recent.x.shape[1], members.outputs)
        fill(queue, state)
        require(0 <= status["waiting"] < size and (queue.order == np.arange(size)).all())
        require(not status["classify"] or np.isin(queue.y, np.arange(members.outputs)).all())
        return queue


@borrowing
def push(queue: Waiting, waiting: int) -> None:
    """Add the first free slot to the heap of `waiting` others."""
    order, place = queue.order, waiting
    while place and _sooner(queue, order[place], order[(place - 1) // 2]):
        parent = (place - 1) // 2
        order[place], order[parent] = order[parent], order[place]
        place = parent


@borrowing
def pop(queue: Waiting, waiting: int) -> None:
    """Free the first slot of a heap of `waiting`."""
    order, place, left = queue.order, 0, waiting - 1
    order[0], order[left] = order[left], order[0]
    while 2 * place + 1 < left:
        child = 2 * place + 1
        if child + 1 < left and _sooner(queue, order[child + 1], order[child]):
            child += 1
        if not _sooner(queue, order[child], order[place]):
            return
        order[place], order[child] = order[child], order[place]
        place = child


@borrowing
def _sooner(queue: Waiting, slot: int, other: int) -> bool:
    if queue.due[slot] == queue.due[other]:
        return queue.number[slot] < queue.number[other]
    return queue.due[slot] < queue.due[other]
