"""Sums of expanded rows for each class, and within it for each source."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from driftkeep.contract import Array, Source


@dataclass(eq=False)
class Total:
    sum: Array
    count: int = 0

    def add(self, summed: Array, count: int) -> None:
        exact = self.sum + summed
        # Most totals are small, and float32 holds whole numbers below 2²⁴ exactly.
        self.sum = exact.astype(np.float32) if abs(exact).max() < 2**24 else exact
        self.count += count

    @property
    def mean(self) -> Array:
        return self.sum / self.count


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

    def add(self, source: Source, label: str, summed: Array, count: int) -> Total:
        """Add the float64 sum of `count` rows, or take it away with both negative."""
        labels = self.own.setdefault(source.subject, {})
        sources = labels.setdefault(label, {})
        total = (sources.pop if count > 0 else sources.get)(source, None) or Total(0 * summed)
        sources[source] = total
        if label not in self.classes:
            self.classes[label] = Total(0 * summed)
        for held in (total, self.classes[label]):
            held.add(summed, count)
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
