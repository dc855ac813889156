"""A subject's contexts: what each family of motions means, now and at earlier times."""

from collections.abc import Iterable
from typing import NamedTuple

MOST_CONTEXTS = 16


class Switch(NamedTuple):
    """From here on, `family`, which the learner knows as `concept`, means `label`."""

    family: str
    concept: str
    label: str


class Contexts:
    """Context 0 is the meanings as first taught. Of the others, the latest used are kept."""

    def __init__(self, switches: Iterable[Switch] = ()) -> None:
        self.stored: dict[int, dict[str, Switch]] = {0: {}}
        self.current = self._newest = 0
        for switch in switches:
            self.apply(switch)

    def meaning(self, family: str, concept: str, context: int | None = None) -> str:
        switch = self.stored[self.current if context is None else context].get(family)
        return switch.label if switch else concept

    def has_meant(self, family: str, concept: str, label: str) -> bool:
        return any(self.meaning(family, concept, context) == label for context in self.stored)

    def apply(self, switch: Switch) -> None:
        meanings = {**self.stored[self.current], switch.family: switch}
        if switch.label == switch.concept:
            del meanings[switch.family]
        number = next((n for n, stored in self.stored.items() if stored == meanings), None)
        if number is None:
            number = self._newest = self._newest + 1
        self.stored.pop(number, None)
        self.stored[number], self.current = meanings, number
        if len(self.stored) > MOST_CONTEXTS:
            del self.stored[next(n for n in self.stored if n)]
