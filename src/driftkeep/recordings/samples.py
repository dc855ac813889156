"""The two batches that flow out of this package: rows of a signal, and windows cut from them."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, fields
from typing import Any

import numpy as np

from driftkeep.contract import Array
from driftkeep.recordings.labels import UNLABELLED, Vocabulary


@dataclass(frozen=True, eq=False, slots=True)
class Samples:
    """Consecutive rows of one recording.

    `time` is float64 seconds into the recording. `values` is float32 `(rows, channels)` in g and
    rad/s, NaN where missing. `codes` index `names`, which are those of a `Vocabulary`, with -1 for
    an unlabelled row.
    """

    time: Array
    values: Array
    codes: Array
    names: Sequence[str] = ()

    @classmethod
    def of(cls, time: Any, values: Any, labels: Iterable[str | None] | None = None) -> "Samples":
        """Samples from plain arrays, with a label or None for each row."""
        vocabulary = Vocabulary()
        codes = [UNLABELLED] * len(time) if labels is None else list(map(vocabulary.code, labels))
        return cls(
            np.asarray(time, np.float64),
            np.asarray(values, np.float32),
            np.array(codes, np.int16),
            vocabulary.names,
        )

    @classmethod
    def join(cls, parts: Sequence["Samples"]) -> "Samples":
        """One batch from several whose codes index the same names."""
        if len(parts) == 1:
            return parts[0]
        time = np.concatenate([part.time for part in parts])
        by_channel = np.empty((parts[0].values.shape[1], len(time)), np.float32)
        np.concatenate([part.values for part in parts], out=by_channel.T)
        return cls(
            time, by_channel.T, np.concatenate([part.codes for part in parts]), parts[-1].names
        )

    def copy(self) -> "Samples":
        """The same rows in arrays of their own, with each channel's values together."""
        return Samples(self.time.copy(), self.values.copy("F"), self.codes.copy(), self.names)

    @property
    def labels(self) -> Array:
        """Each row's label or None, as an object array."""
        return spell(self.codes, self.names)

    def __len__(self) -> int:
        return len(self.time)

    def __getitem__(self, rows: slice | Array) -> "Samples":
        return Samples(self.time[rows], self.values[rows], self.codes[rows], self.names)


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


def spell(codes: Array, names: Sequence[str]) -> Array:
    """The label for each code, None for -1."""
    return np.array([*names, None], object)[codes]
