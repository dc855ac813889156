"""How much of a model's signal one device gives."""

from typing import NamedTuple

from driftkeep.contract import State


class View(NamedTuple):
    """`missing` numbers the model's channels that the device lacks. A `slow` one lacks detail."""

    missing: tuple[int, ...] = ()
    slow: bool = False

    @classmethod
    def from_state(cls, state: State) -> "View":
        return cls(tuple(map(int, state["missing"])), bool(state["slow"]))

    def covers(self, other: "View") -> bool:
        """Whether it gives all that `other` gives."""
        return set(self.missing) <= set(other.missing) and self.slow <= other.slow

    def shared_with(self, other: "View") -> "View":
        return View(tuple(sorted({*self.missing, *other.missing})), self.slow or other.slow)


WHOLE = View()
