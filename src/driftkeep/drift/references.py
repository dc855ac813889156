"""Which taught motions a few seconds of signal could be, whichever way the sensor sits."""

from collections.abc import Sequence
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
        self._means = np.array([segment.moments.mean for segment in self.segments], ndmin=2)
        self._looks = self._means.take(columns, axis=1) if self.segments else self._means
        self._last_near = np.zeros(1, np.int64)
        self._poses = np.array([segment.pose for segment in self.segments])
        self.labels: dict[str | None, int] = {s.label: n for n, s in enumerate(self.segments)}
        self._codes = np.array([self.labels[segment.label] for segment in self.segments])

    def __deepcopy__(self, memo: object) -> Self:
        return self

    def has_near(self, mean: Array, stranger: bool = False) -> bool:
        """Whether any segment is familiarly near these mean features, as the sensor sits."""
        limit = settings.FAMILIAR * (self._allowance if stranger else 1)
        return bool(self.segments) and _has_near(self._means, mean, limit, self._last_near)

    def match(self, look: Array, label: str | None = None) -> Match | None:
        """The segments that are most like `look`, among those of any `label`. None if none is."""
        if not self.segments or (label is not None and label not in self.labels):
            return None
        nearest, gaps = _nearest(self._looks, look, self._codes, self.labels.get(label, -1))
        if gaps[0] > settings.FAMILIAR:
            return None
        poses = self._poses.take(np.where(gaps > settings.FAMILIAR, nearest[0], nearest), 0)
        return Match(poses, self.segments[nearest[0]].label, float(gaps[0]))


@inlined
def _gap(one: Array, other: Array) -> float:
    """The mean squared difference, in the features that both have."""
    square = count = np.float32(0)
    for j in range(len(one)):
        term = (one[j] - other[j]) * (one[j] - other[j])
        square += term if term == term else np.float32(0)
        count += np.float32(term == term)
    return float(square / count) if count else 1e9


@kernel
def _has_near(means: Array, mean: Array, limit: float, last: Array) -> bool:
    """The search starts at the last hit."""
    for step in range(len(means)):
        row = (last[0] + step) % len(means)
        if _gap(means[row], mean) <= limit:
            last[0] = row
            return True
    return False


@kernel
def _nearest(looks: Array, look: Array, codes: Array, code: int) -> tuple[Array, Array]:
    """The nearest looks in order, with their gaps. If they are few, the last repeats."""
    nearest, gaps, found = np.zeros(_CHOICES + 1, np.int64), np.empty(_CHOICES + 1), 0
    for row in range(len(looks)):
        if code >= 0 and codes[row] != code:
            continue
        gap, place = _gap(looks[row], look), min(found, _CHOICES)
        while place and gaps[place - 1] > gap:
            nearest[place], gaps[place] = nearest[place - 1], gaps[place - 1]
            place -= 1
        nearest[place], gaps[place], found = row, gap, found + 1
    for place in range(found, _CHOICES):
        nearest[place], gaps[place] = nearest[place - 1], gaps[place - 1]
    return nearest[:_CHOICES], gaps[:_CHOICES]
