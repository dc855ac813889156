"""The mixture for callers who ask about one row at a time, and may bring its label later."""

from collections import OrderedDict
from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np
from numba import typeof

from driftkeep.contract import Array
from driftkeep.tabular import follower
from driftkeep.tabular.members import MEMBERS
from driftkeep.tabular.mixture import Mixture

_REMEMBERED = 4_096


class _Answer(NamedTuple):
    number: int
    age: int
    told: int
    opinions: Array
    scores: Array


class Dialogue:
    """Each row asked about is the stream's next. A label is matched to its row by value.

    That shows how late and how sparse labels are, and so how far recency may be trusted. The
    questions are no part of the model: a copy or a pickle leaves them out.
    """

    def __init__(self, mixture: Mixture) -> None:
        self.mixture = mixture
        self._asked: OrderedDict[bytes, _Answer] = OrderedDict()
        self._told = mixture.count("told")
        self._newest_label = int(mixture.members.recent.number.max()) if self._told else -1
        self._next = self._newest_label + 1
        self._kernels: dict[Callable[..., bool], Callable[..., bool]] = {}

    def scores(self, row: Array) -> Array:
        key = row.tobytes()
        answer = self._asked.get(key)
        if answer is None or answer.told != self._told:
            answer = self._asked[key] = self._ask(row, blind=False)
            self._asked.move_to_end(key)
            if len(self._asked) > _REMEMBERED:
                self._asked.popitem(last=False)
        return answer.scores

    def learn(self, row: Array, y: float, outputs: int) -> None:
        answer = self._asked.pop(row.tobytes(), None)
        number, age, _, opinions, _ = answer or self._ask(row, blind=True)
        if outputs > len(opinions):
            self.mixture.make_room(outputs)
            opinions = np.pad(opinions, ((0, outputs - len(opinions)), (0, 0)))
        number = self._newest_label = max(number, self._newest_label + 1)
        self._next = max(self._next, number + 1)
        self._told += 1
        if self._call(follower.tell, self.mixture.members, row, y, number, age, opinions):
            self.mixture.review()

    def _ask(self, row: Array, blind: bool) -> _Answer:
        members, number = self.mixture.members, self._next
        opinions, scores = np.zeros((members.outputs, MEMBERS)), np.zeros(members.outputs)
        age = number - self._newest_label
        if not self._call(follower.ask, members, row, age, 0, opinions, scores) and not blind:
            scores = self.mixture.predict(row[None])[0]
        self._next += 1
        return _Answer(number, age, self._told, opinions, scores)

    def _call(self, kernel: Any, *arguments: Any) -> bool:
        """Skip Numba's slow look at the arguments' types, which never change."""
        compiled = self._kernels.get(kernel)
        if compiled is None:
            compiled = self._kernels[kernel] = kernel.compile(tuple(map(typeof, arguments)))
        return compiled(*arguments)

    def __reduce__(self) -> tuple[Any, ...]:
        return Dialogue, (self.mixture,)
