"""Windows cut from a recording."""

from collections.abc import Sequence
from dataclasses import dataclass, fields

import numpy as np

from driftkeep.contract import Array


@dataclass(frozen=True, eq=False)
class Windows:
    """Windows on the model's grid. Every field has one entry for each."""

    samples: Array
    """Finite float32 `(n, channels, length)`. May be a read-only strided view."""
    start: Array
    """Seconds into the recording."""
    end: Array
    labels: Array
    """Objects: a string, or None where unlabelled or straddling two labels."""
    marks: Array
    """A non-zero uint64 fingerprint of raw rows, independent of timestamps and labels."""
    seen: Array
    """The window's mark if known, else another known mark whose rows lie in it, else 0."""
    flat: Array
    """Whether the signal is too constant for the mark to identify it."""

    @classmethod
    def none(cls, channels: int, length: int) -> "Windows":
        """An empty batch."""
        kinds = (np.float64, np.float64, object, np.uint64, np.uint64, bool)
        return cls(np.empty((0, channels, length), np.float32), *(np.empty(0, k) for k in kinds))

    @classmethod
    def join(cls, parts: Sequence["Windows"]) -> "Windows":
        """One batch from one or more."""
        if len(parts) == 1:
            return parts[0]
        return cls(*(np.concatenate([getattr(p, f.name) for p in parts]) for f in fields(cls)))

    def __len__(self) -> int:
        return len(self.start)

    def __getitem__(self, which: slice | Array) -> "Windows":
        return Windows(*(array[which] for array in vars(self).values()))
