"""Keeps memory flat: what doesn't fit a fixed budget waits in an unnamed temporary file."""

import tempfile
import threading
import weakref
from collections.abc import Sequence
from dataclasses import dataclass
from typing import IO, Any

import numpy as np

from driftkeep.contract import Array
from driftkeep.errors import InputError

BUDGET_BYTES = 32 << 20


class Spool:
    """Holds the arrays of one `read`. `np.asarray` of what `keep` returns gives each back."""

    def __init__(self) -> None:
        self._room = BUDGET_BYTES
        self._file: IO[bytes] | None = None
        self._lock = threading.Lock()

    def keep(self, *arrays: Array) -> "list[Array] | list[Spooled]":
        """Copies in memory while there is room, else handles."""
        if (size := sum(array.nbytes for array in arrays)) <= self._room:
            self._room -= size
            return [array.copy() for array in arrays]
        try:
            return self._write(arrays)
        except OSError as error:
            raise InputError(
                f"can't keep a large recording in a temporary file: {error.strerror}; "
                "set TMPDIR to a folder with room"
            ) from None

    def _write(self, arrays: Sequence[Array]) -> "list[Spooled]":
        if self._file is None:
            self._file = tempfile.TemporaryFile()  # noqa: SIM115
            weakref.finalize(self, self._file.close)
        offset, handles = self._file.seek(0, 2), []
        for array in arrays:
            handles.append(Spooled(self, offset, array.shape, array.dtype))
            offset += self._file.write(np.ascontiguousarray(array).data)
        self._file.flush()
        return handles

    def fill(self, array: Array, offset: int) -> Array:
        """Read the bytes at `offset` into `array`."""
        assert self._file
        with self._lock:
            self._file.seek(offset)
            self._file.readinto(array.data)  # type: ignore[attr-defined]
        return array


@dataclass(eq=False, slots=True)
class Spooled:
    """An array in a spool's file. It is pickled as the array itself."""

    spool: Spool
    offset: int
    shape: tuple[int, ...]
    dtype: np.dtype

    def __array__(self, dtype: Any = None, copy: Any = None) -> Array:
        return self.spool.fill(np.empty(self.shape, self.dtype), self.offset)

    def __reduce__(self) -> tuple[Any, ...]:
        return np.asarray, (np.asarray(self),)
