"""Results to standard output, notes and progress to standard error, users' text as text."""

import errno
import json
import os
import sys
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager
from typing import Any, TextIO

from driftkeep._support.wording import printable


def say(text: str = "") -> None:
    print(printable(text))


def note(text: str) -> None:
    """A log that is full or closed must not cost the results."""
    try:
        print(printable(text), file=sys.stderr)
    except OSError:
        discard(sys.stderr)


def flush() -> None:
    try:
        sys.stdout.flush()
    except OSError:
        discard(sys.stdout)
        raise


def is_closed_pipe(error: BaseException) -> bool:
    """Whether the reader of the output has gone. Windows calls that an invalid argument."""
    if isinstance(error, OSError) and sys.platform == "win32" and error.errno == errno.EINVAL:
        return error.filename is None
    return isinstance(error, BrokenPipeError)


def discard(stream: TextIO) -> None:
    """Drop all that is written from now on, or Python would complain again as it exits."""
    with open(os.devnull, "wb") as nowhere:  # noqa: PTH123
        os.dup2(nowhere.fileno(), stream.fileno())


def print_json(content: Any) -> None:
    print(json.dumps(content, indent=2, default=str))


def print_table(header: Sequence[str], rows: Iterable[Sequence[Any]], title: str = "") -> None:
    from rich import box
    from rich.console import Console
    from rich.table import Column, Table
    from rich.text import Text

    columns = [Column(Text(printable(name)), overflow="fold") for name in header]
    table = Table(*columns, box=box.SIMPLE_HEAD, pad_edge=False, show_edge=False)
    for row in rows:
        table.add_row(*(Text("" if cell is None else printable(str(cell))) for cell in row))
    if title:
        say(title)
    Console(width=None if sys.stdout.isatty() else 200).print(table)


@contextmanager
def progress(description: str, total: float | None) -> Iterator[Callable[[float], None]]:
    """Show a bar on a terminal, and give a function that advances it by some amount."""
    if not sys.stderr.isatty():
        yield lambda amount: None
        return
    from rich.console import Console
    from rich.progress import Progress

    with Progress(console=Console(stderr=True), transient=True, redirect_stdout=False) as bar:
        task = bar.add_task(description, total=total)
        yield lambda amount: bar.advance(task, amount)
