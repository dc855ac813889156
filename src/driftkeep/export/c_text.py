"""Python's values as C source."""

import re
import textwrap
from collections.abc import Sequence

import numpy as np

from driftkeep.contract import Array


def string(text: str) -> str:
    """A literal in which only letters, digits and a few safe marks stand for themselves.

    >>> print(string('a "b" */ ??/'))
    "a \\042b\\042 \\052\\057 \\077\\077\\057"
    """
    raw = text.encode(errors="replace")
    safe = re.sub(rb"[^\w .,:+=()-]", lambda found: b"\\%03o" % found[0][0], raw)
    return f'"{safe.decode()}"'


def number(value: float) -> str:
    """
    >>> number(3), number(-2), number(0.1), number(1e15)
    ('3', '(-2)', '0.1f', '1e+15f')
    """
    text = _digits(value)
    return f"({text})" if text.startswith("-") else text


def declaration(name: str, table: Array) -> str:
    kind = "float" if table.dtype.kind == "f" else f"{table.dtype.name}_t"
    return f"const {kind} {name}{''.join(f'[{size}]' for size in table.shape)}"


def definition(name: str, table: Array) -> str:
    return braced(declaration(name, table), [_initialiser(row) for row in table])


def braced(declared: str, items: Sequence[str]) -> str:
    """The spaces within an item that is a string are its own, so lines break between items."""
    if any(item.startswith('"') for item in items):
        body = textwrap.indent(",\n".join(items), "    ")
    else:
        body = textwrap.fill(
            ", ".join(items),
            100,
            initial_indent="    ",
            subsequent_indent="    ",
            break_on_hyphens=False,
        )
    return f"{declared} = {{\n{body}\n}};"


def _initialiser(row: Array) -> str:
    return f"{{{', '.join(map(_initialiser, row))}}}" if row.ndim else _digits(row.item())


def _digits(value: float) -> str:
    return str(value) if isinstance(value, int | np.integer) else f"{np.float32(value)!s}f"
