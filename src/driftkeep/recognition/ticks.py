"""Cuts a stream of windows into ticks, the short stretches on which drift is judged.

Where a tick ends depends on the labels alone, never on how the stream was chunked.
"""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, fields, replace
from operator import attrgetter

import numpy as np

from driftkeep.contract import Array
from driftkeep.drift.calibration import Calibration
from driftkeep.recognition.measuring import Job, Measures
from driftkeep.recognition.memory import Memory

_SHORT, _LONG, _LONG_SECONDS = 4, 16, 20.0


@dataclass(eq=False, slots=True)
class Stretch:
    """Windows with what was measured of them. Only `x`, the features, is calibrated."""

    calibration: Calibration
    samples: Array
    start: Array
    end: Array
    labels: Array
    marks: Array
    checks: Array
    fresh: Array
    poses: Array
    x: Array

    @classmethod
    def of(cls, job: Job, measures: Measures, labels: Array, fresh: Array) -> "Stretch":
        windows, calibration = job
        known = (windows.start, windows.end, labels, windows.marks, measures.checks, fresh)
        return cls(calibration, windows.samples, *known, measures.poses, measures.x)

    @classmethod
    def join(cls, parts: Sequence["Stretch"]) -> "Stretch":
        if len(parts) == 1:
            return parts[0]
        columns = zip(*map(_ARRAYS, parts), strict=True)
        return cls(parts[0].calibration, *map(np.concatenate, columns))

    def __len__(self) -> int:
        return len(self.start)

    def __getitem__(self, which: slice | Array) -> "Stretch":
        return Stretch(self.calibration, *[array[which] for array in _ARRAYS(self)])

    def under(self, calibration: Calibration, memory: Memory) -> "Stretch":
        if calibration is self.calibration:
            return self
        x = memory.features(memory.rig.apply(calibration, self.samples))
        return replace(self, x=x, calibration=calibration)

    def by_label(self) -> dict[str | None, "Stretch"]:
        """Its windows for each label, the commonest first."""
        labels = self.labels.tolist()
        if labels.count(labels[0]) == len(labels):
            return {labels[0]: self}
        counts = Counter(labels)
        return {label: self[np.equal(self.labels, label)] for label, _ in counts.most_common()}


_ARRAYS = attrgetter(*[field.name for field in fields(Stretch)[1:]])


class Ticker:
    """A tick is short at a new label or in doubt. The next one makes the two up to a long tick."""

    def __init__(self, memory: Memory) -> None:
        weight = memory.window_weight
        self._short = round(_SHORT / weight)
        self._long = max(self._short, round(min(_LONG / weight, _LONG_SECONDS / memory.layout.hop)))
        self.close_call = max(2 * _SHORT, self._long * weight)
        """The evidence that a long tick gives."""
        self._calm = self._taken = self._strangers = 0
        self._usual: str | None = None

    def hurry(self) -> None:
        self._calm = 0

    def take(self, labels: Array) -> tuple[int, bool]:
        """How many of these windows belong to the present tick, and whether they end it."""
        due = self._long - self._calm if self._calm < self._long else self._long
        room = max(1, (max(due, self._short) if self._calm else self._short) - self._taken)
        count = 0
        for label in labels[:room].tolist():
            count += 1
            self._strangers += label is not None and label != self._usual
            if self._strangers == self._short:
                self._usual, self._calm, room = label, -self._taken - count + self._short, count
                break
        self._taken += count
        if count < room:
            return count, False
        self._calm += self._taken
        self._taken = self._strangers = 0
        return count, True
