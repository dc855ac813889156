"""The shared part of the default learner: a random layer, and the second moments of its values.

Sums of whole numbers don't depend on order, so nothing is forgotten, merging is addition and
erasing is subtraction. They are solved as regularised discriminant analysis (Friedman, 1989), the
form of ridge regression in which every class counts the same however rare it is.
"""

from collections.abc import Hashable, Sequence
from typing import NamedTuple

import numpy as np

from driftkeep.contract import Array, State
from driftkeep.errors import InputError
from driftkeep.learners.expansion import UNIT, Expansion
from driftkeep.learners.gram import Gram
from driftkeep.learners.metric import Metric, Spread, Summed, Unsummed
from driftkeep.limits import MAX_VIEWS
from driftkeep.windows import View

_USUAL_WIDTH, _WIDEST = 1344, 1536
_FEW_ROWS = 128
_RIDGE = 0.05
_PRIOR_ROWS, _PRIOR_VARIANCE = 50, 0.5
# A few people understate how people differ. So those differences count this many times more,
# once as they were seen and once value by value.
_MORE_BETWEEN_PEOPLE = 2.0


class Group(NamedTuple):
    """The summed values of the windows that one subject taught for one class."""

    label: Hashable
    sum: Array
    rows: int


class Ridge:
    """`layer` expands features. Each view of the signal has its own `Gram` of those values."""

    def __init__(self, features: int, seed: int, width: int | None = None) -> None:
        usual = min(max(_USUAL_WIDTH, 3 * features // 2), _WIDEST, 256 + 8 * features)
        if not 2 <= (width := width or usual) <= _WIDEST:
            raise ValueError("the random layer has the wrong size")
        self.layer = Expansion(features, width, seed)
        self.grams: dict[View, Gram] = {}

    @property
    def rows(self) -> int:
        return sum(gram.rows for gram in self.grams.values())

    def gram(self, view: View) -> Gram:
        if view not in self.grams:
            if len(self.grams) == MAX_VIEWS:
                raise InputError(f"a model learns from at most {MAX_VIEWS} sets of channels")
            self.grams[view] = Gram(self.layer.size)
        return self.grams[view]

    def absorb(self, other: "Ridge") -> None:
        for view, gram in other.grams.items():
            self.gram(view).absorb(gram)

    def solve(self, view: View, available: Array, groups: Sequence[Group]) -> Metric:
        """The spread within classes, in the values that the `available` features give.

        `groups` hold the rows of all views that cover `view`. The spread starts as a sphere, so
        that a handful of rows gives a sensible nearest-mean rule.
        """
        columns = np.flatnonzero(self.layer.computable(available))
        grams = [gram for own, gram in self.grams.items() if own.covers(view)]
        share = 1 / ((rows := sum(gram.rows for gram in grams)) + _PRIOR_ROWS)
        total = _second_moments(grams, columns)
        between_classes, between_people = _scatters(groups, columns)
        between_people *= _MORE_BETWEEN_PEOPLE**0.5
        ridge = UNIT**2 * (_RIDGE + _PRIOR_VARIANCE * _PRIOR_ROWS * share)
        ridge += share * np.einsum("ij,ij->j", between_people, between_people)
        spread = Spread(share, total, between_classes, between_people, np.asarray(ridge), rows)
        return Metric(self.layer, columns, spread)

    def state(self) -> State:
        moments = [
            {"view": view._asdict(), **gram.state()}
            for view, gram in sorted(self.grams.items())
            if gram.rows
        ]
        return {"width": self.layer.size, "layer": self.layer.state(), "moments": moments}

    def restore(self, state: State) -> None:
        self.layer.restore(state["layer"])
        self.grams = {}
        for saved in state["moments"]:
            self.gram(View.from_state(saved["view"])).restore(saved)


def _second_moments(grams: Sequence[Gram], columns: Array) -> Summed | Unsummed:
    rows = None if grams[1:] else grams[0].unsummed()
    if rows is not None and 0 < len(rows) <= _FEW_ROWS:
        return Unsummed(rows.take(columns, axis=1).astype(float))
    total = sum((gram.lower() for gram in grams[1:]), grams[0].lower())
    return Summed(total[np.ix_(columns, columns)] if len(columns) < len(total) else total)


def _scatters(groups: Sequence[Group], columns: Array) -> tuple[Array, Array]:
    """Rows whose products are the scatter of the class means, and of people about those."""
    numbers: dict[Hashable, int] = {}
    classes = np.array([numbers.setdefault(group.label, len(numbers)) for group in groups], int)
    counts = np.array([group.rows for group in groups], float)[:, None]
    sums, totals = (
        np.zeros((max(1, len(numbers)), len(columns))),
        np.bincount(classes, counts[:, 0]),
    )
    for number, group in zip(classes, groups, strict=True):
        sums[number] += group.sum[columns]
    people = np.zeros((max(1, len(groups)), len(columns)), np.float32)
    for row, number, group in zip(people, classes, groups, strict=False):
        row[:] = (group.sum[columns] - group.rows / totals[number] * sums[number]) / group.rows**0.5
    sums[: len(totals)] /= np.sqrt(totals)[:, None]
    return sums, people
