"""Notices that a sensor was turned or rescaled, finds the mend, and dates the change."""

from collections import Counter, deque
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from driftkeep.contract import Array
from driftkeep.drift.calibration import Adjustment
from driftkeep.drift.mounts import Mount
from driftkeep.drift.references import Match

_SUSPECT = {True: 1.2, False: 3.0}
"""The misfit above which a stretch is suspect, against own motions and against other people's."""
_GOOD = {True: 1.2, False: 2.0}
_CLEARLY = 2.5
_LEAST_DEGREES = 42  # a phone shifts in a pocket by less, and the classifier copes
_LEAST_WEIGHT, _PATIENCE = 14, 64  # in windows that overlap by half
_LONGEST_RUN = 24
_GLIMPSES_OF_A_KIND, _KINDS = 3, 16
_LOOK_BACK = 1024
_EARLIER_KEPT = 8


@dataclass(frozen=True, eq=False)
class Glimpse:
    """A few seconds of one mount: their raw pose, and the taught motions that they could be."""

    at: Any
    weight: float
    pose: Array
    match: Match


@dataclass(frozen=True)
class Change:
    """A new adjustment. `since` is the first glimpse that needs it, or None if it only refines."""

    before: Adjustment
    after: Adjustment
    since: Glimpse | None = None
    misfit_before: float = 0.0
    misfit_after: float = 0.0


class Placement:
    """Follows how one mount sits. Only movement can settle it: lying down looks like a turn."""

    def __init__(self, mount: Mount, now: Adjustment, earlier: Iterable[Adjustment]) -> None:
        self._mount, self.now = mount, now
        self._none = Adjustment.none(len(mount.channels))
        self._earlier = deque(earlier, _EARLIER_KEPT)
        self._unconfirmed: deque[Glimpse] = deque(maxlen=_LOOK_BACK)
        self._run: deque[Glimpse] = deque(maxlen=_LONGEST_RUN)
        self._support: list[Glimpse] = []
        self._kinds: Counter[str] = Counter()
        self._refining = False
        self._suspects = self._next_try = 0
        self.in_doubt = False

    def see(self, glimpse: Glimpse) -> Change | None:
        fits = self._misfits(self.now, [glimpse])[0] < _SUSPECT[glimpse.match.own]
        moving = self._mount.moving(glimpse.pose[None])[0]
        if fits and moving:
            self._reset()
            return self._refined() if self._supported(glimpse) and self._refining else None
        self._unconfirmed.append(glimpse)
        self.in_doubt |= not fits
        if not moving:
            return None
        self._run.append(glimpse)
        self._suspects += 1
        self.in_doubt = sum(suspect.weight for suspect in self._run) < _PATIENCE
        if self._suspects < self._next_try or not self._enough(self._run):
            return None
        # Each failed try waits longer, so that an unfamiliar hour costs little.
        self._next_try = self._suspects + min(1 + self._suspects // 3, _LONGEST_RUN)
        return self._mended()

    def _reset(self) -> None:
        self._unconfirmed.clear()
        self._run.clear()
        self._suspects = self._next_try = 0
        self.in_doubt = False

    def _enough(self, run: Sequence[Glimpse]) -> bool:
        kinds = {glimpse.match.concept for glimpse in run}
        weight = sum(glimpse.weight for glimpse in run)
        return len(run) > 1 and weight >= _LEAST_WEIGHT and len(kinds) >= self._mount.motions_needed

    def _supported(self, glimpse: Glimpse) -> bool:
        """Keep a few glimpses of each kind of motion as the evidence for `now`."""
        kind = glimpse.match.concept
        if self._kinds[kind] >= _GLIMPSES_OF_A_KIND or len(self._kinds) > _KINDS:
            return False
        self._kinds[kind] += 1
        self._support.append(glimpse)
        return True

    def _refined(self) -> Change | None:
        return self._adopt(self._best(self._support)) if len(self._support) % 2 else None

    def _adopt(self, adjustment: Adjustment) -> Change | None:
        before, self.now = self.now, adjustment
        return None if before is adjustment else Change(before, adjustment)

    def _mended(self) -> Change | None:
        run = list(self._run)
        before = self._typical(self.now, run)
        good = float(np.mean([_GOOD[glimpse.match.own] for glimpse in run]))
        if self._refining:
            # One kind of motion may have left the turn half known, and this one tells the rest.
            joint = self._best(self._support + run[-len(self._support) :])
            if max(self._typical(joint, run), self._typical(joint, self._support)) < good:
                for glimpse in run:
                    self._supported(glimpse)
                self._reset()
                return self._adopt(joint)
        best = self._best(run)
        after = self._typical(best, run)
        slight = (
            not (best.scales or self.now.scales) and best.degrees_from(self.now) < _LEAST_DEGREES
        )
        if after > good or before < _CLEARLY * after or slight:
            return None
        old, unconfirmed = self.now, list(self._unconfirmed)
        gains = np.log1p(self._misfits(old, unconfirmed)) - np.log1p(
            self._misfits(best, unconfirmed)
        )
        first = int(np.cumsum(gains[::-1])[::-1].argmax())
        self._refining = best is not self._none and best not in self._earlier
        self._earlier.append(old)
        self._support, self._kinds, self.now = [], Counter(), best
        for glimpse in reversed(run):
            self._supported(glimpse)
        self._reset()
        return Change(old, best, unconfirmed[first], before, after)

    def _best(self, glimpses: Sequence[Glimpse]) -> Adjustment:
        """The adjustment that fits best, where a plainer or a known one wins a near tie."""
        poses, references, priors = _stacked(glimpses)

        def score(adjustment: Adjustment, handicap: float) -> float:
            fitted = self._mount.adjusted(adjustment, poses)
            costs = (priors + self._mount.misfit(fitted, references)).min(axis=1)
            return float(np.log(0.3 + costs).mean()) + handicap

        proposals = self._mount.proposals(self.now, poses, references, priors)
        scored = [(score(a, _handicap(a)), a) for a in proposals if a.scales or a.turns]
        scored += [(score(known, 0.0), known) for known in (self._none, *self._earlier)]
        return min(scored, key=lambda pair: pair[0])[1]

    def _misfits(self, adjustment: Adjustment, glimpses: Sequence[Glimpse]) -> Array:
        poses, references, priors = _stacked(glimpses)
        fitted = self._mount.adjusted(adjustment, poses)
        return (priors + self._mount.misfit(fitted, references)).min(axis=1)

    def _typical(self, adjustment: Adjustment, glimpses: Sequence[Glimpse]) -> float:
        return float(np.exp(np.log(self._misfits(adjustment, glimpses) + 1e-3).mean()))


def _handicap(adjustment: Adjustment) -> float:
    axis_by_axis = adjustment.offset.any() + (np.ptp(adjustment.gain[:3]) > 1e-3)
    odd = adjustment.mirrors + (adjustment.mirrors != (adjustment.spin < 0))
    return 0.15 + 0.15 * (adjustment.turns and adjustment.scales) + 0.12 * (odd + axis_by_axis)


def _stacked(glimpses: Sequence[Glimpse]) -> tuple[Array, Array, Array]:
    return (
        np.array([glimpse.pose for glimpse in glimpses]),
        np.array([glimpse.match.poses for glimpse in glimpses]),
        np.array([glimpse.match.priors for glimpse in glimpses]),
    )
