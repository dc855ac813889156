"""Rows of a signal, as they flow out of this package."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from driftkeep.contract import Array
from driftkeep.io.labels.vocabulary import UNLABELLED, Vocabulary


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


def spell(codes: Array, names: Sequence[str]) -> Array:
    """The label for each code, None for -1."""
    return np.array([*names, None], object)[codes]
