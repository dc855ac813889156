"""Whether a window is unlike every motion that was ever taught."""

from collections.abc import Iterable

import numpy as np

from driftkeep._support.compiled import kernel
from driftkeep.contract import Array
from driftkeep.drift import settings
from driftkeep.features import Features
from driftkeep.memory.moments import VARIANCE_FLOOR
from driftkeep.memory.segment import Segment

PRIOR_VARIANCE = 0.5  # of one more window, so that a short segment is not too narrow


class Novelty:
    """Compares how strong and how fast a motion is, which a turned sensor does not change.

    A window is novel if, for every row of `table`, the sum of `costs * (x[columns] - mean) ** 2`
    is over `limit`. The fewer the `people` who taught, the further a new one may be from them.
    """

    def __init__(self, features: Features, segments: Iterable[Segment], people: int) -> None:
        usable = features.turn_proof if features.turn_proof.any() else features.steady
        strength, rhythm = usable & ~features.size_proof, features.rhythm
        weights = (strength / strength.sum() + 0.5 * rhythm / rhythm.sum())[features.steady]
        self.columns = np.flatnonzero(weights)
        self.weights = weights[self.columns].astype(np.float32)
        self.limit = min(settings.NOVEL_FOR_ONE, 1 + settings.NOVEL_BY_PEOPLE / max(1, people))
        self._rows: dict[Segment, int] = {}
        self._table = np.empty((64, 2, len(self.columns)), np.float32)
        self._likeliest = 0
        for segment in segments:
            self.update(segment)

    @property
    def table(self) -> Array:
        """`(segments, 2, columns)`: each one's mean, and its costs."""
        return self._table[: len(self._rows)]

    def update(self, segment: Segment) -> None:
        row = self._rows.setdefault(segment, len(self._rows))
        if row == len(self._table):
            self._table = np.concatenate([self._table, self._table])
        moments, prior = segment.moments, 1 / (segment.weight + 1)
        variance = (1 - prior) * moments.variance.take(self.columns)
        self._table[row, 0] = moments.mean.take(self.columns)
        self._table[row, 1] = self.weights / (variance + (prior * PRIOR_VARIANCE + VARIANCE_FLOOR))

    def __call__(self, steady: Array) -> Array:
        """The chance that each window is of an untaught kind: 0, or else over a half."""
        x, out = steady.take(self.columns, axis=1), np.empty(len(steady))
        self._likeliest = _strangeness(x, self.table, self.limit, self._likeliest, out)
        return out


@kernel
def _strangeness(x: Array, table: Array, limit: float, last: int, out: Array) -> int:
    """Each search starts at the `last` hit, and ends at any segment within the limit."""
    for row in range(len(x)):
        least = np.inf
        for step in range(len(table)):
            segment, distance = (last + step) % len(table), np.float32(0)
            for j in range(x.shape[1]):
                term = table[segment, 1, j] * (x[row, j] - table[segment, 0, j]) ** 2
                distance += term if term == term else np.float32(0)
            least = float(distance) if distance < least else least
            if least <= limit:
                last = segment
                break
        out[row] = 0.0 if least <= limit else 1 - 0.5 * (limit / least) ** 2
    return last
