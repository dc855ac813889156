"""Replaces a file only once its successor is whole."""

import shutil
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import BinaryIO

_BUFFER_BYTES = 1 << 20


@contextmanager
def drafted(path: Path, draft: Path) -> Iterator[BinaryIO]:
    """The new file `draft`, with the permissions of `path` and, if all goes well, its name."""
    try:
        with draft.open("xb", _BUFFER_BYTES) as file:
            if path.exists():
                shutil.copymode(path, draft)
            yield file
        draft.replace(path)
    finally:
        draft.unlink(missing_ok=True)
