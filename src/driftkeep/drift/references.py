"""Which taught motions a few seconds of signal could be, whichever way the sensor sits."""

from collections.abc import Sequence
from functools import cached_property
from typing import NamedTuple, Self

import numpy as np

from driftkeep._support.compiled import inlined, kernel
from driftkeep.contract import Array
from driftkeep.drift import settings
from driftkeep.memory.segment import Segment

_CHOICES = 12
_MOST_SEGMENTS = 1024


class Match(NamedTuple):
    """The poses of a few segments, the likeliest first, and that one's label and gap."""

    poses: Array
    label: str
    gap: float


class References:
    """A sample of the lasting ones among `segments`. A *look* is a mean of the `columns`.

    `people` counts those whose segments they are.
    """

    def __init__(self, segments: Sequence[Segment], columns: Array, people: int = 1) -> None:
        self._allowance = max(1, settings.ENOUGH_PEOPLE / max(1, people)) ** 0.5
        lasting = [segment for segment in segments if segment.lasting]
        self.segments = lasting[:: 1 + len(lasting) // _MOST_SEGMENTS]
        self.labels: dict[str | None, int] = {s.label: n for n, s in enumerate(self.segments)}
        # Segments grow, and these are how they stand now.
        self._standing = [(s.moments.mean, s.pose, self.labels[s.label]) for s in self.segments]
        self._columns, self._last_near = columns, 0

    def __deepcopy__(self, memo: object) -> Self:
        return self

    @cached_property
    def _tables(self) -> tuple[Array, ...]:
        """Each segment's mean, its look, its pose, and the code of its label."""
        means, poses, codes = map(np.array, zip(*self._standing, strict=True))
        return means, means.take(self._columns, axis=1), poses, codes

    def find_near(self, means: Array, found: Array, stranger: bool = False) -> None:
        """Set `found` where a segment is familiarly near these means, as the sensor sits."""
        limit = settings.FAMILIAR * (self._allowance if stranger else 1)
        if self.segments:
            self._last_near = _find_near(self._tables[0], means, limit, self._last_near, found)

    def match(self, looks: Array, labels: Sequence[str | None] = ()) -> list[Match | None]:
        """For each look, the segments that are most like it, among those of any label given."""
        if not self.segments:
            return [None] * len(looks)
        _, own, poses, codes = self._tables
        wanted = [self.labels.get(label, len(codes)) if label else -1 for label in labels]
        nearest, gaps = (
            np.empty((len(looks), _CHOICES + 1), int),
            np.empty((len(looks), _CHOICES + 1)),
        )
        _nearest(
            own,
            looks,
            codes,
            np.array(wanted or [-1] * len(looks)),
            settings.FAMILIAR,
            nearest,
            gaps,
        )
        return [
            Match(poses.take(rows, 0), self.segments[rows.item(0)].label, gap)
            if gap < np.inf
            else None
            for rows, gap in zip(nearest[:, :_CHOICES], gaps[:, 0].tolist(), strict=True)
        ]


@inlined
def _gap(table: Array, row: int, others: Array, other: int) -> float:
    """The mean squared difference of two rows, in the features that both have."""
    square, count = np.float32(0), table.shape[1]
    for j in range(count):
        square += (table[row, j] - others[other, j]) ** 2
    if square != square:
        square = np.float32(0)
        for j in range(table.shape[1]):
            term = (table[row, j] - others[other, j]) ** 2
            square += term if term == term else np.float32(0)
            count -= term != term
    return square / count if count else 1e9


@kernel
def _find_near(table: Array, means: Array, limit: float, last: int, found: Array) -> int:
    """Each search starts at the last hit, which is given back."""
    for n in range(len(means)):
        for step in range(0 if found[n] else len(table)):
            row = (last + step) % len(table)
            if _gap(table, row, means, n) <= limit:
                last, found[n] = row, True
                break
    return last


@kernel
def _nearest(
    table: Array,
    looks: Array,
    codes: Array,
    wanted: Array,
    limit: float,
    nearest: Array,
    gaps: Array,
) -> None:
    """For each look, the rows within `limit` in order, and their gaps. The first repeats."""
    for n in range(len(looks)):
        found, gaps[n, 0] = 0, np.inf
        for row in range(len(table)):
            if wanted[n] >= 0 and codes[row] != wanted[n]:
                continue
            gap, place = _gap(table, row, looks, n), found
            if gap > limit:
                continue
            while place and gaps[n, place - 1] > gap:
                nearest[n, place], gaps[n, place] = nearest[n, place - 1], gaps[n, place - 1]
                place -= 1
            nearest[n, place], gaps[n, place] = row, gap
            found += found < _CHOICES
        for place in range(found, _CHOICES):
            nearest[n, place] = nearest[n, 0]
