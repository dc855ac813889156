"""The mixture for callers who ask about one row at a time, and may bring its label later."""

from collections import OrderedDict
from functools import cache
from typing import Any

import numpy as np
from numba import typeof, types
from numba.experimental import structref

from driftkeep._support.compiled import inlined
from driftkeep.contract import Array
from driftkeep.tabular import follower
from driftkeep.tabular.members import MEMBERS, Members
from driftkeep.tabular.mixture import Mixture

_REMEMBERED = 4_096

_STALE = -1
_BYTES_PER_OUTPUT = 8 * (MEMBERS + 1)

_Answer = tuple[int, int, int, int, bytearray]
"""A row's number, the newest label's age, the labels told, and the likeliest output.

Last come float64 scores and opinions, in a bytearray since that is quicker to make than an array.
"""


@structref.register
class _HandleType(types.StructRef):
    pass


class _Handle(structref.StructRefProxy):
    """`Members` as Numba holds them. Converting their arrays anew would cost more than a row."""

    members: Members


structref.define_proxy(_Handle, _HandleType, ["members"])


@inlined
def _hold(members: Members) -> _Handle:
    return _Handle(members)


@inlined
def _ask(held: _Handle, row: bytes, age: int, said: bytearray) -> int:
    members, (opinions, scores) = held.members, _unpacked(said)
    _take(members.room.row, row)
    fresh = follower.ask(members, members.room.row, age, 0, opinions, scores)
    return int(scores.argmax()) if fresh else _STALE


@inlined
def _tell(held: _Handle, row: bytes, y: float, number: int, age: int, said: bytearray) -> bool:
    members = held.members
    _take(members.room.row, row)
    return follower.tell(members, members.room.row, y, number, age, _unpacked(said)[0])


@inlined
def _unpacked(said: bytearray) -> tuple[Array, Array]:
    numbers = np.frombuffer(said, np.float64)
    outputs = len(numbers) // (MEMBERS + 1)
    return numbers[outputs:].reshape((outputs, MEMBERS)), numbers[:outputs]


@inlined
def _take(copy: Array, row: bytes) -> None:
    """Kernels would be compiled a second time for a row that is read-only."""
    values = np.frombuffer(row, np.float64)
    for j in range(len(values)):
        copy[j] = values[j]


@cache
def _compiled(handle: Any) -> tuple[Any, Any]:
    """`_ask` and `_tell` without Numba's slow look at their arguments' types."""
    ask = handle, *map(typeof, (b"", 0, bytearray()))
    tell = handle, *map(typeof, (b"", 0.0, 0, 0, bytearray()))
    return _ask.compile(ask), _tell.compile(tell)  # type: ignore[attr-defined]


class Dialogue:
    """Each row asked about is the stream's next. A label is matched to its row by value.

    That shows how late and how sparse labels are, and so how far recency may be trusted. The
    questions are no part of the model: a copy or a pickle leaves them out. Rows are float64 bytes.
    """

    def __init__(self, mixture: Mixture) -> None:
        self.mixture = mixture
        self._asked: OrderedDict[bytes, _Answer] = OrderedDict()
        self._told = mixture.count("told")
        self._newest_label = int(mixture.members.recent.number.max()) if self._told else -1
        self._next = self._newest_label + 1
        self._hold()

    def likeliest(self, row: bytes) -> int:
        return self._recalled(row)[3]

    def scores(self, row: bytes) -> list[float]:
        said = self._recalled(row)[4]
        return list(memoryview(said)[: len(said) // (MEMBERS + 1)].cast("d"))

    def learn(self, row: bytes, y: float, outputs: int) -> None:
        answer = self._asked.pop(row, None)
        number, age, _, _, said = answer or self._answer(row, blind=True)
        if outputs * _BYTES_PER_OUTPUT > len(said):
            self.mixture.make_room(outputs)
            self._hold()
            opinions = said[len(said) // (MEMBERS + 1) :]
            said = (bytearray(8 * outputs) + opinions).ljust(outputs * _BYTES_PER_OUTPUT, b"\0")
        if number <= self._newest_label:
            number = self._newest_label + 1
            self._next = max(self._next, number + 1)
        self._newest_label = number
        self._told += 1
        if self._tell(self._held, row, y, number, age, said):
            self.mixture.review()
            self._hold()

    def widen(self, columns: int) -> None:
        self.mixture.widen(columns)
        self._hold()

    def _recalled(self, row: bytes) -> _Answer:
        answer = self._asked.get(row)
        if answer is None or answer[2] != self._told:
            if answer:
                self._asked.move_to_end(row)
            answer = self._asked[row] = self._answer(row, blind=False)
            if len(self._asked) > _REMEMBERED:
                self._asked.popitem(last=False)
        return answer

    def _answer(self, row: bytes, blind: bool) -> _Answer:
        number, age = self._next, self._next - self._newest_label
        said = bytearray(self._outputs * _BYTES_PER_OUTPUT)
        likeliest = self._ask(self._held, row, age, said)
        if likeliest == _STALE and not blind:
            scores = self.mixture.predict(np.frombuffer(row).copy()[None])[0]
            likeliest, said[: scores.nbytes] = int(scores.argmax()), scores.tobytes()
        self._next += 1
        return number, age, self._told, likeliest, said

    def _hold(self) -> None:
        """Take up the mixture's members, whenever it may have replaced them."""
        self._held, self._outputs = _hold(self.mixture.members), self.mixture.members.outputs
        self._ask, self._tell = _compiled(typeof(self._held))

    def __reduce__(self) -> tuple[Any, ...]:
        return Dialogue, (self.mixture,)
