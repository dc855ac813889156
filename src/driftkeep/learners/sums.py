"""Sums of expanded rows for each class, and within it for each source."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from driftkeep._support.compiled import kernel
from driftkeep.contract import Array, Source


@dataclass(eq=False, slots=True)
class Total:
    """`sum` is whole numbers of any type. It is never altered in place, so states can share it."""

    sum: Array
    count: int

    @property
    def mean(self) -> Array:
        return self.sum.astype(np.float32) / self.count


@kernel
def column_sums(rows: Array) -> Array:
    sums = np.zeros(rows.shape[1])
    for row in range(len(rows)):
        for j in range(len(sums)):
            sums[j] += rows[row, j]
    return sums


def narrowed(whole: Array) -> Array:
    """Whole numbers in the smallest integer type that holds them."""
    if whole.dtype == np.int16:
        return whole
    largest = abs(whole).max(initial=0)
    kind = np.int16 if largest < 2**15 else np.int32 if largest < 2**31 else np.int64
    return whole.astype(kind, copy=False)


def has_grown(count: int, added: int) -> bool:
    """Whether a count has just left 0, or reached or passed 2, 8, 32, 128 and so on."""
    before = count - added
    return not before or count.bit_length() // 2 != before.bit_length() // 2


class ClassSums:
    """`classes[label]` is everyone's total. `own[subject][label]` has one for each source.

    Sources stand in the order in which they last taught. Whatever is emptied is dropped.
    """

    def __init__(self) -> None:
        self.classes: dict[str, Total] = {}
        self.own: dict[str, dict[str, dict[Source, Total]]] = {}
        self.rows = 0
        self._latest: Total | None = None

    def add(self, source: Source, label: str, summed: Array, count: int) -> Total:
        """Add the sum of `count` rows, or take it away with both negative."""
        labels = self.own.setdefault(source.subject, {})
        sources = labels.setdefault(label, {})
        total = (sources.pop if count > 0 else sources.get)(source, None)
        sources[source] = total = _added(total, summed, count)
        self.classes[label] = _added(self.classes.get(label), summed, count)
        if self._latest and self._latest is not total:
            self._latest.sum = narrowed(self._latest.sum)
        self._latest = total
        self.rows += count
        if not total.count:
            del sources[source]
            if not sources:
                del labels[label]
            if not labels:
                del self.own[source.subject]
            if not self.classes[label].count:
                del self.classes[label]
        return total

    def __iter__(self) -> Iterator[tuple[Source, str, Total]]:
        for labels in self.own.values():
            for label, sources in labels.items():
                for source, total in sources.items():
                    yield source, label, total


def _added(total: Total | None, summed: Array, count: int) -> Total:
    if total is None:
        return Total(summed, count)
    total.sum, total.count = np.add(total.sum, summed, dtype=np.float64), total.count + count
    return total
