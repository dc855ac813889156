"""Explains the wait of a first run."""

from collections.abc import Iterator
from contextlib import contextmanager

from driftkeep.cli.console import note


@contextmanager
def announcing_compilation() -> Iterator[None]:
    """Say so, once, if Numba compiles a kernel rather than finding it in its cache."""
    from numba.core import event

    class Announcer(event.Listener):
        silent = True

        def on_start(self, started: event.Event) -> None:
            if self.silent:
                self.silent = False
                note("Compiling for this machine. It takes some seconds; later runs skip it.")

        def on_end(self, ended: event.Event) -> None:
            pass

    with event.install_listener("numba:compile", Announcer()):
        yield
