"""Glimpses of one mount, and how well an adjustment lays them onto taught motions."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from driftkeep.contract import Array
from driftkeep.drift.calibration import Adjustment
from driftkeep.drift.mounts import Mount
from driftkeep.drift.references import Match

_LIKE = 0.6
_LARGEST_SAMPLE = 48


@dataclass(eq=False, slots=True)
class Glimpse:
    """A few seconds of one mount: their raw pose, and the taught motions that they could be."""

    at: Any
    weight: float
    pose: Array
    match: Match


class Evidence:
    def __init__(self, mount: Mount, glimpses: Sequence[Glimpse]) -> None:
        self._mount = mount
        self._poses = np.array([glimpse.pose for glimpse in glimpses])
        self._references = np.array([glimpse.match.poses for glimpse in glimpses])
        self._priors = np.array([glimpse.match.priors for glimpse in glimpses])

    def misfits(self, adjustment: Adjustment) -> Array:
        fitted = self._mount.adjusted(adjustment, self._poses)
        return (self._priors + self._mount.misfit(fitted, self._references)).min(axis=1)

    def typical(self, adjustment: Adjustment) -> float:
        """The geometric mean misfit, above a floor that keeps one perfect fit from deciding."""
        return float(np.exp(np.log(0.2 + self.misfits(adjustment)).mean()))

    def best(self, now: Adjustment, known: Iterable[Adjustment]) -> Adjustment:
        """The adjustment that fits best, where a plainer or a known one wins a near tie."""
        proposals = self._mount.proposals(now, self._poses, self._references, self._priors)
        scored = [(self.typical(adjustment), adjustment) for adjustment in known]
        scored += [(self.typical(a) * _handicap(a), a) for a in proposals if a.scales or a.turns]
        return min(scored, key=lambda pair: pair[0])[1]


class Variety:
    """A sample of glimpses that differ from each other, so that a long bout counts only once."""

    def __init__(self, mount: Mount) -> None:
        self._mount = mount
        self.glimpses: list[Glimpse] = []
        self._poses = np.empty((1, _LARGEST_SAMPLE, mount.size), np.float32)

    def __len__(self) -> int:
        return len(self.glimpses)

    def add(self, glimpses: Iterable[Glimpse]) -> None:
        for glimpse in glimpses:
            count = len(self.glimpses)
            if count == _LARGEST_SAMPLE:
                return
            gaps = self._mount.misfit(glimpse.pose[None], self._poses[:, :count])
            if np.count_nonzero(gaps < _LIKE) < 2:
                self._poses[0, count] = glimpse.pose
                self.glimpses.append(glimpse)


def _handicap(adjustment: Adjustment) -> float:
    axis_by_axis = int(adjustment.offset.any()) + int(np.ptp(adjustment.gain[:3]) > 1e-3)
    odd = int(adjustment.mirrors) + int(adjustment.mirrors != (adjustment.spin < 0))
    return 1.12 ** (1 + (adjustment.turns and adjustment.scales) + odd + axis_by_axis)
