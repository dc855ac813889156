"""How a long job tells its caller how far it is."""

from collections.abc import Callable

Progress = Callable[[float], None]
"""Is told of the seconds of signal that were just done."""


def unwatched(seconds: float) -> None:
    pass
