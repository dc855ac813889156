"""Labelled rows on their way through the trainer."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from torch import Tensor

from driftkeep.contract import Array, Source, State


@dataclass(frozen=True)
class Rows:
    """Labelled rows, as a `Strategy` is shown them. Index them with a slice or a mask.

    Attributes
    ----------
    x
        The inputs, along the first axis.
    y
        Each row's class, as the number of its output, or its target in regression.
    sources
        Each row's `Source`: its subject and recording.
    """

    x: Array
    y: Array
    sources: Array

    @classmethod
    def of(cls, x: Array, y: Array, source: Source) -> "Rows":
        """Rows with the inputs `x` and the classes or targets `y`, all from one `source`."""
        sources = np.empty(len(y), dtype=object)
        sources.fill(source)
        return cls(x, y, sources)

    @classmethod
    def join(cls, parts: Sequence["Rows"]) -> "Rows":
        """The rows of all `parts`, in order."""
        if len(parts) == 1:
            return parts[0]
        return cls(
            np.concatenate([part.x for part in parts]),
            np.concatenate([part.y for part in parts]),
            np.concatenate([part.sources for part in parts]),
        )

    def __len__(self) -> int:
        return len(self.y)

    def __getitem__(self, which: slice | Array) -> "Rows":
        return Rows(self.x[which], self.y[which], self.sources[which])

    def cut(self, count: int) -> tuple["Rows", "Rows | None"]:
        """The first `count` rows, and the rest if there is any."""
        return (self, None) if len(self.y) <= count else (self[:count], self[count:])

    @property
    def subjects(self) -> Array:
        """Each row's subject."""
        return np.array([source.subject for source in self.sources], dtype=object)

    def relabelled(self, source: Source, output: int) -> "Rows":
        """These rows, but with the class number `output` for those that came from `source`."""
        matches = [own == source for own in self.sources]
        return Rows(self.x, np.where(matches, output, self.y), self.sources)

    def state(self) -> State:
        """A copy as plain data, for `from_state`."""
        return {"x": self.x.copy(), "y": self.y.copy(), "sources": pack_sources(self.sources)}

    @classmethod
    def from_state(cls, state: State) -> "Rows":
        """Rebuild rows from `state`, which is what `state()` returned."""
        sources = np.fromiter(unpack_sources(state["sources"]), object, len(state["y"]))
        return cls(state["x"].copy(), state["y"].copy(), sources)


class Batch(NamedTuple):
    """What one update trains on: rows of the present stage, and then any rehearsed ones.

    Attributes
    ----------
    x, y
        As in `Rows`, but tensors.
    new
        How many of the rows, from the first, are of the present stage.
    """

    x: Tensor
    y: Tensor
    new: int


def pack_sources(sources: Iterable[Source]) -> State:
    """Many rows share a source, so each is spelled once."""
    numbers: dict[Source, int] = {}
    index = np.array([numbers.setdefault(source, len(numbers)) for source in sources], np.int32)
    return {"names": [list(source) for source in numbers], "index": index}


def unpack_sources(state: State) -> list[Source]:
    names = [Source(*name) for name in state["names"]]
    return [names[number] for number in state["index"]]
