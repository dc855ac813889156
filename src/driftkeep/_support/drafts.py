"""Replaces a file only once its successor is whole."""

import os
import shutil
from collections.abc import Iterator
from contextlib import contextmanager
from functools import partial
from pathlib import Path
from typing import BinaryIO

_BUFFER_BYTES = 1 << 20


@contextmanager
def drafted(path: Path, draft: Path, private: bool = False) -> Iterator[BinaryIO]:
    """The new file `draft`, with the permissions of `path` and, if all goes well, its name.

    If there is no `path` yet, a `private` one is for its owner alone.
    """
    opener = partial(os.open, mode=0o600 if private else 0o666)
    try:
        with open(draft, "xb", _BUFFER_BYTES, opener=opener) as file:
            if path.exists():
                shutil.copymode(path, draft)
            yield file
        draft.replace(path)
    finally:
        draft.unlink(missing_ok=True)
