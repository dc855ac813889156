"""Windows cut from a recording."""

from collections.abc import Sequence
from dataclasses import dataclass, fields

import numpy as np

from driftkeep.contract import Array


@dataclass(frozen=True, eq=False)
class Windows:
    """Windows on the model's grid. Every field has one entry for each.

    *Regular* windows lie a hop apart. *Fine* ones lie between them: they are cut around short
    bouts to be taught, and everywhere to be answered if the model knows short activities.
    """

    samples: Array
    """Finite float32 `(n, channels, length)`. May be a read-only strided view."""
    start: Array
    """Seconds into the recording. A window at an edge is narrowed, and keeps its middle."""
    end: Array
    labels: Array
    """Objects: the label at the window's middle, or None."""
    mixed: Array
    """Whether the label changes within the window."""
    asked: Array
    """Whether the window gets an answer."""
    share: Array
    """How much it counts when taught: 1 if regular, less if fine, 0 if it is only asked."""
    fingerprints: Array
    """A non-zero uint64 hash of some raw rows, independent of timestamps and labels."""
    leads: Array
    """The raw rows from the fingerprint's last to the window's middle."""
    seen: Array
    """The fingerprint of the known window that lies at the same place in the signal, or 0."""
    offsets: Array
    """The raw rows between the middles of that known window and this one."""

    @classmethod
    def none(cls, channels: int, length: int) -> "Windows":
        """An empty batch."""
        kinds = ("f8", "f8", "O", "?", "?", "f8", "u8", "i8", "u8", "i8")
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
        return Windows(*[array[which] for array in vars(self).values()])

    @property
    def middle(self) -> Array:
        return (self.start + self.end) / 2

    @property
    def labelled(self) -> Array:
        return np.not_equal(self.labels, np.array(None))
