"""Which label each of the network's outputs stands for."""

from dataclasses import dataclass, field

import numpy as np

from driftkeep.contract import Array, Source, State
from driftkeep.errors import InputError
from driftkeep.limits import MAX_CLASSES

# A class taught by more sources than this is settled: they are no longer listed, and it stays.
_MAX_SOURCES = 256


@dataclass
class _Output:
    number: int
    heir: int
    """The output that answers for this one: itself, until all its rows are relabelled."""
    sources: set[Source] | None = field(default_factory=set)

    def taught_by(self, source: Source) -> None:
        self.heir = self.number
        if self.sources is not None:
            self.sources.add(source)
            if len(self.sources) > _MAX_SOURCES:
                self.sources = None


class Labels:
    """Numbers labels in order of first appearance, and retires those that lose all their rows."""

    def __init__(self) -> None:
        self._outputs: dict[str, _Output] = {}

    def encode(self, labels: Array, source: Source) -> Array:
        names = list(map(str, labels.tolist()))
        distinct = dict.fromkeys(names)
        if len(self._outputs) + sum(name not in self._outputs for name in distinct) > MAX_CLASSES:
            raise InputError(f"more than {MAX_CLASSES:,} classes; is this column really a label?")
        for name in distinct:
            number = len(self._outputs)
            self._outputs.setdefault(name, _Output(number, number)).taught_by(source)
        return np.array([self._outputs[name].number for name in names], np.int64)

    def knows(self, source: Source) -> bool:
        return any(o.sources is None or source in o.sources for o in self._outputs.values())

    def move(self, source: Source, label: str) -> int:
        """Count all rows of `source` for `label`, and return its output."""
        heir = int(self.encode(np.array([label], dtype=object), source)[0])
        for output in self._outputs.values():
            if output.number != heir and output.sources and source in output.sources:
                output.sources.remove(source)
                if not output.sources:
                    self._retire(output.number, heir)
        return heir

    def classes(self, outputs: int) -> list[str]:
        """The labels still in use among the first `outputs`."""
        return [name for name, o in self._outputs.items() if o.heir == o.number < outputs]

    def fold(self, probabilities: Array) -> Array:
        """From a column for each output to a column for each class."""
        heirs = np.array([output.heir for output in self._outputs.values()], np.int64)
        heirs = heirs[: probabilities.shape[1]]
        in_use = heirs == np.arange(len(heirs))
        for retired in np.flatnonzero(~in_use):
            probabilities[:, heirs[retired]] += probabilities[:, retired]
        return probabilities[:, in_use]

    def state(self) -> list[State]:
        return [
            {
                "label": label,
                "heir": output.heir,
                "sources": None if output.sources is None else sorted(map(list, output.sources)),
            }
            for label, output in self._outputs.items()
        ]

    def restore(self, state: list[State]) -> None:
        self._outputs = {}
        for number, saved in enumerate(state):
            sources = None if saved["sources"] is None else {Source(*s) for s in saved["sources"]}
            self._outputs[saved["label"]] = _Output(number, saved["heir"], sources)

    def _retire(self, number: int, heir: int) -> None:
        for output in self._outputs.values():
            if output.heir == number:
                output.heir = heir
