"""A mixture of time scales: the long memory, two trackers, near neighbours and the last label.

Labels reach the fast members at once. Every so often a review looks for a change, adds the latest
rows to the long memory, and checks that its scaling still fits.
"""

from typing import Any, Self

import numpy as np

from driftkeep._support.threads import one_blas_thread
from driftkeep.contract import Array, State
from driftkeep.tabular import follower
from driftkeep.tabular.changes import Change, Watch
from driftkeep.tabular.members import RECENT_ROWS, Members
from driftkeep.tabular.memory import Memory, Setup
from driftkeep.tabular.migration import migrated
from driftkeep.tabular.rows import Rows
from driftkeep.tabular.waiting import Waiting

_REVIEW_EVERY, _REVIEW_SOON = 512, 128
_ABSORB_EVERY = 1_536
_REHEARSED = 256


class Mixture:
    """Learns float64 rows. A label is a target, or a class's code from 0 up; NaN is no label.

    Scores have a column for each class, or the one column of a regression's values.
    """

    def __init__(self, columns: int, setup: Setup) -> None:
        self._memory = Memory.of(Rows.empty(columns), setup)
        self._watch = Watch(setup)
        self._absorbed = 0
        self._whole: tuple[int, Memory] | None = None
        self._queue = Waiting.new(1, columns, 1)
        with one_blas_thread():
            self.members = Members.new(self._memory)

    @property
    def changes(self) -> list[Change]:
        return self._watch.changes

    def count(self, name: str) -> int:
        """One of the counts in `members.STATUS`."""
        return int(self.members.status[name][0])

    def make_room(self, outputs: int) -> None:
        """Get ready for classes with codes below `outputs`."""
        if outputs > self.members.outputs:
            self.members = self.members.with_outputs(outputs)
            self._queue = self._queue.with_outputs(outputs)

    def predict(self, x: Array) -> Array:
        """Scores from the long memory alone, which no order of learning favours."""
        scores = np.zeros((len(x), self.members.outputs))
        if self.count("told"):
            with one_blas_thread():
                known = self._whole_memory().scores(x)
            scores[:, : known.shape[1]] = known
        return scores

    def predict_then_learn(self, x: Array, y: Array, delay: int | Array) -> Array:
        """Scores for each row, from the labels whose delay has passed.

        One `delay` for all rows also holds for the labels that are still waiting.
        """
        waiting, delays = self.count("waiting"), np.full(len(y), delay, np.int64)
        common = -1 if isinstance(delay, np.ndarray) else delay
        if common not in (-1, self.count("delay")):
            self._queue = self._queue.with_delay(common, waiting)
        self.members.status["delay"] = common
        self._queue = self._queue.with_room(
            waiting + min(delays.max(initial=0), len(y)) + 1, waiting
        )
        scores = np.zeros((len(y), self.members.outputs))
        start = 0
        while True:
            rest = x[start:], y[start:], delays[start:], scores[start:]
            done, stale = follower.follow(self.members, self._queue, *rest)
            start += done
            if stale:
                scores[start - stale : start] = self.predict(x[start - stale : start])
            elif self.count("told") >= self.count("review_at"):
                self.review()
            else:
                return scores

    def review(self) -> None:
        with one_blas_thread():
            self._review()

    def _review(self) -> None:
        told = self.count("told")
        latest, losses = self.members.latest(RECENT_ROWS)
        mended = self._watch.review(latest, losses, told, self._memory.scaling, self._whole_memory)
        if mended:
            self._adopt(Memory.of(mended, self._memory.setup))
        elif told - self._absorbed >= min(self._memory.rows // 2, _ABSORB_EVERY):
            memory = self._whole_memory()
            outgrown = memory.outgrown(latest[self._absorbed - told :])
            self._adopt(memory.resurveyed() if outgrown else memory)
        longest = _REVIEW_SOON if self._watch.undecided else _REVIEW_EVERY
        self.members.status["review_at"] = told + max(1, min(self._memory.rows // 2, longest))

    def widen(self, columns: int) -> None:
        """Take further columns, which are missing in all rows so far."""
        with one_blas_thread():
            rows = self._whole_memory().sample.widened(columns)
            self._watch.widen(columns)
            self.members = self.members.widened(columns)
            self._queue = self._queue.widened(columns)
            self._adopt(Memory.of(rows, self._memory.setup))

    def _whole_memory(self) -> Memory:
        """The long memory with the rows that it has yet to absorb."""
        told = self.count("told")
        if self._whole is None or self._whole[0] != told:
            memory = self._memory.plus(self.members.latest(told - self._absorbed)[0])
            self._whole = told, memory.resurveyed() if told and memory.has_new_mix() else memory
        return self._whole[1]

    def _adopt(self, memory: Memory) -> None:
        rescaled = memory.scaling is not self._memory.scaling
        self._memory, self._absorbed, self._whole = memory, self.count("told"), None
        self.members = self.members.reading(memory)
        if rescaled:
            self.members = self.members.afresh()
            slowness = 1 + self.count("overdue")
            latest, _ = self.members.latest(min(_REHEARSED * slowness, RECENT_ROWS))
            follower.rehearse_all(self.members, latest.x, latest.y)

    def state(self) -> State:
        return {
            "setup": list(self._memory.setup),
            "memory": self._memory.state(),
            "watch": self._watch.state(),
            "absorbed": self._absorbed,
            "members": self.members.state(),
            "queue": self._queue.state(self.count("waiting")),
        }

    @classmethod
    def from_state(cls, state: State, columns: int) -> Self:
        state, setup = migrated(state), Setup(*state["setup"])
        mixture = cls(columns, setup)
        mixture._memory = Memory.from_state(state["memory"], setup, columns)
        mixture._watch = Watch.from_state(state["watch"], setup, columns)
        mixture._absorbed = int(state["absorbed"])
        with one_blas_thread():
            mixture.members = Members.from_state(state["members"], mixture._memory)
        mixture._queue = Waiting.from_state(state["queue"], mixture.members)
        return mixture

    def __reduce__(self) -> tuple[Any, ...]:
        return self.from_state, (self.state(), len(self._memory.scaling.gain))
