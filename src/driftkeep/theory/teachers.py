"""Teachers that take turns: who teaches when, how alike they are, and whose examples return."""

from typing import Any

import numpy as np

from driftkeep.contract import Array
from driftkeep.errors import InputError
from driftkeep.limits import MAX_UNITS
from driftkeep.theory import checks

Labelling = list[tuple[slice, float]]
"""Each teacher who labels examples at some time: its columns of R, and its share."""


class Teachers:
    """The first teacher starts, and each of `switches`, (α, teacher from 1), hands over.

    A phase is the time from one switch to the next. In the arrays, teachers count from 0.
    """

    def __init__(self, switches: Any, similarity: float, replay: float, units: int) -> None:
        self.times, later = _switches(switches, most=MAX_UNITS // units)
        self._teaching, self._units = np.append(0, later), units
        self.count = int(self._teaching.max()) + 1
        checks.fits_in_memory(len(self._teaching) * self.count)
        similarity = checks.number("similarity", similarity, -1 / max(self.count - 1, 1), 1)
        self.alike = similarity + (1 - similarity) * np.eye(self.count)
        """The overlap of each unit of one teacher with the same unit of another."""
        self.shares = self._shares(checks.number("replay", replay, high=1))
        """For each phase, the share of examples that each teacher labels."""

    def at(self, alphas: Array) -> Array:
        """Whose turn it is. A switch counts from its own time on."""
        return self._teaching[self.times.searchsorted(alphas, "right")]

    def labelling(self, alpha: float) -> Labelling:
        shares, units = self.shares[self.times.searchsorted(alpha, "right")].tolist(), self._units
        return [(slice(i * units, (i + 1) * units), each) for i, each in enumerate(shares) if each]

    def mixing(self) -> Array:
        """Each teacher as a sum of orthonormal ones, of which the first is the first teacher."""
        values, vectors = np.linalg.eigh(self.alike)
        # Cholesky's factor, by a way that also holds for equal or opposite teachers.
        _, upper = np.linalg.qr((vectors * np.sqrt(np.maximum(values, 0))).T)
        return np.ascontiguousarray(upper.T * np.copysign(1, upper.diagonal()))

    def _shares(self, replay: float) -> Array:
        present = np.eye(self.count, dtype=bool)[self._teaching]
        earlier = np.logical_or.accumulate(present) & ~present
        others = earlier.sum(axis=1, keepdims=True)
        return np.where(others, (1 - replay) * present + replay * earlier / others.clip(1), present)


def _switches(given: Any, most: int) -> tuple[Array, Array]:
    if given is None or (hasattr(given, "__len__") and not len(given)):
        return np.empty(0), np.empty(0, np.int64)
    pairs = [each.split(":") for each in given.split(",")] if isinstance(given, str) else given
    advice = "switches must be (α, teacher) pairs in order of time, such as 100:2,200:1"
    try:
        times, teachers = checks.numbers("switches", pairs, 2).T.copy()
    except ValueError:
        raise InputError(f"{advice}, not {given!r:.60}") from None
    if (np.diff(times) <= 0).any():
        raise InputError(advice)
    numbers = [checks.whole("a teacher's number", each, 1, most) for each in teachers.tolist()]
    return checks.times(times), np.array(numbers) - 1
