"""Standard input and output for a command that runs until it is told to stop."""

import os
import queue
import signal
import sys
import threading
from collections.abc import Iterator
from contextlib import suppress
from typing import Any, Self

from driftkeep.cli.console import discard, is_closed_pipe
from driftkeep.errors import InputError

_STOPS = [
    getattr(signal, name) for name in ("SIGINT", "SIGTERM", "SIGHUP") if hasattr(signal, name)
]
_READ_BYTES, _READS_AHEAD = 1 << 16, 4
_WAKE_SECONDS, _PATIENCE_SECONDS = 0.1, 5.0


class Pipes:
    """While open, a signal or a closed output ends `read`, and never breaks into other work."""

    def __init__(self) -> None:
        self._stopped = False
        self._reads: queue.Queue[bytes] = queue.Queue(_READS_AHEAD)
        self._reminder: threading.Timer | None = None

    def __enter__(self) -> Self:
        self._handlers = {number: signal.signal(number, self._stop) for number in _STOPS}
        return self

    def __exit__(self, *_: object) -> None:
        if self._reminder:
            self._reminder.cancel()
        for number, handler in self._handlers.items():
            signal.signal(number, handler)

    def read(self) -> Iterator[bytes]:
        """Input as soon as it comes, and an empty piece now and then while none does."""
        threading.Thread(target=self._pump, daemon=True).start()
        last_reads = _READS_AHEAD + 2  # After a stop, those that were already on their way.
        while last_reads:
            last_reads -= self._stopped
            try:
                data = self._reads.get(timeout=_WAKE_SECONDS)
            except queue.Empty:
                if self._stopped:
                    return
                yield b""
                continue
            if not data:
                return
            yield data

    def write(self, text: str) -> None:
        if not text:
            return
        try:
            sys.stdout.write(text)
            sys.stdout.flush()
        except OSError as error:
            self._stopped = True
            discard(sys.stdout)
            if not is_closed_pipe(error):
                raise InputError(f"can't write the answers ({error.strerror})") from error

    def _pump(self) -> None:
        """Passes on whole lines, so that a stop never leaves half a label to be learned."""
        rest = b""
        with suppress(OSError):
            while data := os.read(0, _READ_BYTES):
                rest += data
                end = max(rest.rfind(b"\n"), rest.rfind(b"\r")) + 1
                if len(rest) - end > _READ_BYTES:
                    end = len(rest)
                if end:
                    self._reads.put(rest[:end])
                    rest = rest[end:]
        if rest:
            self._reads.put(rest)
        self._reads.put(b"")

    def _stop(self, number: int, frame: Any) -> None:
        """A reader that has stalled must not hold up the save, so a second signal drops it."""
        self._stopped = True
        if self._reminder:
            discard(sys.stdout)
        else:
            self._reminder = threading.Timer(_PATIENCE_SECONDS, _signal_again, [number])
            self._reminder.start()


def _signal_again(number: int) -> None:
    """Not by `os.kill`, which on Windows ends the process, even in the middle of a save."""
    if sys.platform == "win32":
        signal.raise_signal(number)
    else:  # Only a signal to the thread that is blocked in a write breaks into it.
        signal.pthread_kill(threading.main_thread().ident or 0, number)
