"""A subject's contexts: what their concepts mean, now and at earlier times."""

from collections.abc import Iterable
from typing import NamedTuple

from driftkeep.memory.segment import Concept

MOST_CONTEXTS = 16


class Renaming(NamedTuple):
    """From here on, `concept` means `label`: as a `recording` showed, or else by command."""

    concept: Concept
    label: str
    recording: str = ""


class Contexts:
    """Context 0 is the meanings as first taught. Of the others, the latest used are kept."""

    def __init__(self, renamings: Iterable[Renaming] = ()) -> None:
        self.stored: dict[int, dict[Concept, str]] = {0: {}}
        self.current = self._newest = 0
        for renaming in renamings:
            self.apply(renaming)

    def meaning(self, concept: Concept, context: int | None = None) -> str:
        return self.stored[self.current if context is None else context].get(concept, concept.label)

    def having_meant(self, label: str) -> list[Concept]:
        """The renamed concepts that mean `label` in any context."""
        renamed = sorted({concept for meanings in self.stored.values() for concept in meanings})
        return [c for c in renamed if any(self.meaning(c, n) == label for n in self.stored)]

    def plain(self, label: str) -> Concept:
        """The concept that `label` stands for, unless it is the new name of another."""
        concept = Concept(label)
        while concept in self.stored[self.current]:
            concept = Concept(label, concept.generation + 1)
        return concept

    def apply(self, renaming: Renaming) -> None:
        meanings = {**self.stored[self.current], renaming.concept: renaming.label}
        if renaming.label == renaming.concept.label:
            del meanings[renaming.concept]
        number = next((n for n, stored in self.stored.items() if stored == meanings), None)
        if number is None:
            number = self._newest = self._newest + 1
        self.stored.pop(number, None)
        self.stored[number], self.current = meanings, number
        if len(self.stored) > MOST_CONTEXTS:
            del self.stored[next(n for n in self.stored if n)]
