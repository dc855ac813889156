"""The one test for a moved sensor: how much likelier is the signal under another adjustment?"""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any, Self

import numpy as np

from driftkeep.calibration.adjustment import Adjustment
from driftkeep.calibration.mounts import Mount
from driftkeep.contract import Array
from driftkeep.drift import settings


@dataclass(eq=False, slots=True)
class Glimpse:
    """A few seconds of one mount: their raw pose, and those of the segments that they could be.

    `kind` is the likeliest one's label, and `own` whether those segments are the subject's.
    A `trusted` kind counts twice. `window` is one of their windows, for the classifier.
    """

    at: Any
    pose: Array
    references: Array
    kind: str
    own: bool
    trusted: bool
    moving: bool
    window: Array

    def __deepcopy__(self, memo: object) -> Self:
        return self


def surprise(misfits: Array | float) -> Any:
    """Minus the log likelihood of a glimpse, up to a constant. It is 0 at the edge of suspicion.

    The logarithm gives long tails, since any glimpse may be of something that nobody taught.
    """
    return np.log((settings.MISFIT_FLOOR + misfits) / (settings.MISFIT_FLOOR + settings.SUSPECT))


class Evidence:
    def __init__(self, mount: Mount, glimpses: Sequence[Glimpse]) -> None:
        self._mount, self._glimpses = mount, glimpses
        self._poses = np.array([glimpse.pose for glimpse in glimpses])
        self._references = np.array([glimpse.references for glimpse in glimpses])
        self._people = np.array([1 if glimpse.own else settings.STRANGER for glimpse in glimpses])

    @cached_property
    def moving(self) -> Array:
        return np.array([glimpse.moving for glimpse in self._glimpses])

    def surprises(self, adjustment: Adjustment) -> Array:
        fitted = self._mount.adjusted(adjustment, self._poses)
        return surprise(self._mount.misfit(fitted, self._references).min(axis=1) / self._people)

    def best(self, known: Iterable[Adjustment]) -> Adjustment:
        """The likeliest adjustment. A new one must make up for its freedom."""
        new = self._mount.proposals(self._poses, self._references)
        costs = [(0.0, adjustment) for adjustment in known]
        costs += [(settings.EACH_FREEDOM * _freedom(one), one) for one in new if one.acts]
        return min(costs, key=lambda pair: pair[0] + self.surprises(pair[1]).mean())[1]

    def fits(self, adjustment: Adjustment, before: Adjustment | None = None) -> bool:
        """Whether movement is then no surprise, or half the surprise that it was `before`."""
        if not (self.moving.any() and self._mount.allows(adjustment, self._poses)):
            return False
        limit = max(0, self.surprises(before)[self.moving].mean() / 2) if before else 0
        return bool(self.surprises(adjustment)[self.moving].mean() < limit)

    def log_ratio(self, before: Adjustment, after: Adjustment) -> float:
        """The evidence for `after`, less the penalty for the mount's freedom.

        Glimpses of one kind of motion share their quirks, so each kind counts as one observation.
        Stillness can speak only against a change, since lying down looks like a turned sensor.
        """
        gains = self.surprises(before) - self.surprises(after)
        gains = np.where(self.moving, gains, np.minimum(gains, 0))
        return self._penalised(gains)

    def could_change(self, before: Adjustment) -> bool:
        """Whether even a good fit, at a quarter of the suspect misfit, would pay the penalty."""
        gains = self.surprises(before) - surprise(settings.SUSPECT / 4)
        return self._penalised(2 * np.maximum(gains, 0) * self.moving) > 0

    def _penalised(self, gains: Array) -> float:
        kinds = np.unique([glimpse.kind for glimpse in self._glimpses], return_inverse=True)[1]
        counts = np.bincount(kinds)
        each = np.bincount(kinds, gains) / (counts + 1)
        trust = 1 + np.bincount(kinds, [glimpse.trusted for glimpse in self._glimpses]) / counts
        return float(trust @ each.clip(-1, 1)) - settings.PENALTY * self._mount.freedom


def _freedom(adjustment: Adjustment) -> int:
    axis_by_axis = int(adjustment.offset.any()) + int(np.ptp(adjustment.gain[:3]) > 1e-3)
    odd = int(adjustment.mirrors) + int(adjustment.mirrors != (adjustment.spin < 0))
    return 1 + (adjustment.turns and adjustment.scales) + odd + axis_by_axis
