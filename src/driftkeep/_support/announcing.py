"""Explains the wait of a first run."""

import sys
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from threading import Event

owed = Event()
"""Set while a command would still have to say that it is compiling."""

_NOTICE = "Compiling for this machine. It takes some seconds; later runs skip it."


@contextmanager
def announcing_compilation() -> Iterator[None]:
    """Say so, once, if Numba compiles a kernel rather than finding it in its cache."""
    from numba.core import event

    class Announcer(event.Listener):
        def on_start(self, started: event.Event) -> None:
            if owed.is_set():
                owed.clear()
                with suppress(OSError):
                    print(_NOTICE, file=sys.stderr)

        def on_end(self, ended: event.Event) -> None:
            pass

    owed.set()
    try:
        with event.install_listener("numba:compile", Announcer()):
            yield
    finally:
        owed.clear()
