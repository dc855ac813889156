"""Labelled rows, and a bounded sample that stands for all of them."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from driftkeep.contract import Array, State


@dataclass(frozen=True)
class Rows:
    """Raw rows. `y` is a class's code or a target, `number` the place in the stream."""

    x: Array
    y: Array
    number: Array
    weight: Array
    """How many rows of the stream each one stands for."""

    @classmethod
    def empty(cls, columns: int) -> Self:
        return cls(np.empty((0, columns)), np.empty(0), np.empty(0, np.int64), np.empty(0))

    def __len__(self) -> int:
        return len(self.y)

    def __getitem__(self, index: Array | slice) -> "Rows":
        return Rows(self.x[index], self.y[index], self.number[index], self.weight[index])

    def __add__(self, other: "Rows") -> "Rows":
        return Rows(
            *map(np.concatenate, zip(vars(self).values(), vars(other).values(), strict=True))
        )

    def groups(self, classify: bool) -> Array:
        """Each row's class. Regression has one group."""
        return self.y.astype(np.int64) if classify else np.zeros(len(self), np.int64)

    def thinned(self, size: int, classify: bool, seed: int) -> "Rows":
        """At most about `size` rows, shared evenly between classes and weighted to stay unbiased.

        This is priority sampling (Duffield, Lund and Thorup) within each class.
        """
        if len(self) <= size:
            return self
        kept, weight = self._draw(size, classify, seed)
        return Rows(self.x.take(kept, axis=0), self.y[kept], self.number[kept], weight)

    def thinned_with(self, other: "Rows", size: int, classify: bool, seed: int) -> "Rows":
        """As `(self + other).thinned`, with one copy of the columns and not two."""
        if len(self) + len(other) <= size:
            return self + other
        both = self.with_x(self.x[:, :0]) + other.with_x(other.x[:, :0])
        kept, weight = both._draw(size, classify, seed)
        x, own = np.empty((len(kept), self.x.shape[1])), kept.searchsorted(len(self))
        self.x.take(kept[:own], axis=0, out=x[:own], mode="clip")
        other.x.take(kept[own:] - len(self), axis=0, out=x[own:], mode="clip")
        return Rows(x, both.y[kept], both.number[kept], weight)

    def _draw(self, size: int, classify: bool, seed: int) -> tuple[Array, Array]:
        """The places of the rows that are kept, and their weights."""
        groups = self.groups(classify)
        counts = np.bincount(groups)
        quota = _even_share(counts, size)
        rng = np.random.default_rng([seed, self.number.max()])
        priority = self.weight / (1 - rng.random(len(self)))
        bar = np.zeros(len(counts))
        by_group = priority[np.argsort(groups.astype(np.int16), kind="stable")]
        ends = np.cumsum(counts)
        for group in np.flatnonzero(counts > quota):
            own = by_group[ends[group] - counts[group] : ends[group]]
            bar[group] = np.partition(own, -quota - 1)[-quota - 1]
        kept = np.flatnonzero(priority > bar[groups])
        return kept, np.maximum(self.weight, bar[groups])[kept]

    def with_x(self, x: Array) -> "Rows":
        return Rows(x, self.y, self.number, self.weight)

    def widened(self, columns: int) -> "Rows":
        return self.with_x(widened(self.x, columns))

    def state(self) -> State:
        return {name: array.copy() for name, array in vars(self).items()}

    @classmethod
    def from_state(cls, state: State, columns: int) -> Self:
        rows = len(state["y"])
        return cls(
            np.array(state["x"], np.float64).reshape(rows, columns),
            np.array(state["y"], np.float64).reshape(rows),
            np.array(state["number"], np.int64).reshape(rows),
            np.array(state["weight"], np.float64).reshape(rows),
        )


def widened(x: Array, columns: int) -> Array:
    """`x` with missing values in further columns."""
    return np.pad(x, ((0, 0), (0, columns - x.shape[1])), constant_values=np.nan)


def _even_share(counts: Array, size: int) -> int:
    """The most rows that a class may keep, once smaller classes have kept all of theirs."""
    ordered = np.sort(counts)
    left = size - (np.cumsum(ordered) - ordered)
    shares = left // np.arange(len(counts), 0, -1)
    return max(2, int(shares[np.argmax(shares < ordered)]))
