"""A growing table that can be read anywhere, and that keeps memory flat."""

import weakref
from tempfile import SpooledTemporaryFile
from threading import Lock

import numpy as np

from driftkeep.contract import Array

_BYTES_IN_MEMORY = 2 << 20


class Rows:
    """Rows of one `dtype`. A large table moves to a temporary file that has no name."""

    def __init__(self, dtype: np.dtype) -> None:
        self.dtype, self._count, self._lock = dtype, 0, Lock()
        self._file = SpooledTemporaryFile(_BYTES_IN_MEMORY)  # noqa: SIM115
        weakref.finalize(self, self._file.close)

    def __len__(self) -> int:
        return self._count

    def append(self, rows: Array) -> None:
        with self._lock:
            self._file.seek(self._count * self.dtype.itemsize)
            self._file.write(np.ascontiguousarray(rows).view(np.uint8).data)
            self._count += len(rows)

    def read(self, first: int, end: int) -> Array:
        rows = np.empty(max(0, min(end, self._count) - first), self.dtype)
        with self._lock:
            self._file.seek(first * self.dtype.itemsize)
            self._file.readinto(rows.reshape(-1).view(np.uint8).data)
        return rows

    def take(self, numbers: Array) -> Array:
        """The rows with these rising numbers."""
        runs = np.split(numbers, np.flatnonzero(np.diff(numbers) > 1) + 1)
        return np.concatenate([self.read(int(run[0]), int(run[-1]) + 1) for run in runs])
