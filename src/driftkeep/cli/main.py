"""The command as a process: its output, Ctrl-C and its exit status."""

import gc
import io
import os
import signal
import sys
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

from driftkeep.errors import InputError

_INTERRUPTED = 130
_RETRY_SECONDS = 0.05


def run() -> None:
    """Run the command line. Whatever is not a fault of ours ends without a traceback."""
    # Searching the libraries for garbage, as they load and at exit, is a fifth of a short run.
    gc.set_threshold(50_000)
    for name in ("stdout", "stderr"):
        if getattr(sys, name) is None:
            setattr(sys, name, open(os.devnull, "w"))  # noqa: PTH123, SIM115
        if isinstance(stream := getattr(sys, name), io.TextIOWrapper):
            stream.reconfigure(
                encoding=None if stream.isatty() else "utf-8", errors="backslashreplace"
            )
    try:
        with _quiet_on_ctrl_c():
            _run()
    finally:
        gc.freeze()


def _run() -> None:
    from driftkeep.cli.app import app
    from driftkeep.cli.console import flush, is_closed_pipe, note

    try:
        try:
            app(prog_name="driftkeep")
        finally:
            flush()
    except (InputError, OSError, MemoryError) as error:
        if is_closed_pipe(error):
            sys.exit(1)
        note(f"driftkeep: {str(error) or 'out of memory'}")
        sys.exit(2)


@contextmanager
def _quiet_on_ctrl_c() -> Iterator[None]:
    """A library that is loading or compiling may swallow the interrupt, or blame something else."""
    pressed = threading.Event()

    def interrupt(number: int, frame: Any) -> None:
        pressed.set()
        raise KeyboardInterrupt

    def on_swallowed(swallowed: Any) -> None:
        if swallowed.exc_type is KeyboardInterrupt:
            threading.Timer(_RETRY_SECONDS, signal.raise_signal, [signal.SIGINT]).start()
        elif not pressed.is_set():
            sys.__unraisablehook__(swallowed)

    handler, hook = signal.getsignal(signal.SIGINT), sys.unraisablehook
    if handler is signal.default_int_handler:  # A shell's background job is told to ignore it.
        signal.signal(signal.SIGINT, interrupt)
    sys.unraisablehook = on_swallowed
    try:
        yield
    except BaseException:
        if not pressed.is_set():
            raise
        sys.exit(_INTERRUPTED)
    finally:
        # A thread that is compiling holds up the exit, which another Ctrl-C then cuts short.
        signal.signal(signal.SIGINT, signal.SIG_DFL if pressed.is_set() else handler)
        sys.unraisablehook = hook
