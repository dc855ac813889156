"""Notices that a sensor was turned or rescaled, finds the mend, and dates the change.

A run of movement that fits badly, and fits well once adjusted, shows a sudden change. A slighter
one shows only when many kinds of motion all fit better, so those are weighed now and then too.
"""

from collections import deque
from collections.abc import Iterable, Sequence
from dataclasses import dataclass

import numpy as np

from driftkeep.drift.calibration import Adjustment
from driftkeep.drift.evidence import Evidence, Glimpse, Variety
from driftkeep.drift.mounts import Mount

# Misfits, against other people's motions and against the subject's own.
_SUSPECT, _GOOD = (3.0, 1.2), (2.0, 1.4)
# How many times better an adjustment must fit: on one kind of motion, and on a variety.
_CLEARLY = (2.5, 1.6)
# A phone shifts in a pocket by less, and the classifier copes.
_LEAST_DEGREES = (42, 25)
_LEAST_WEIGHT, _PATIENCE = 14, 64  # in windows that overlap by half
_LONGEST_RUN, _LOOK_BACK, _EARLIER_KEPT = 24, 1024, 8
_MOST_SEARCHES, _SEARCHES_A_GLIMPSE = 32, 0.015  # keeps an ill-fitting day quick
_LEAST_VARIETY, _LEAST_KINDS, _MOST_SUSPICION = 8, 3, 6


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
        self._recent: deque[Glimpse] = deque(maxlen=_LOOK_BACK)
        self._unconfirmed: deque[Glimpse] = deque(maxlen=_LOOK_BACK)
        self._run: deque[Glimpse] = deque(maxlen=_LONGEST_RUN)
        self._support = Variety(mount)
        self._refining = False
        self._suspicion, self._searches = 0.0, float(_MOST_SEARCHES)
        self._suspects = self._next_try = self._weighed = 0
        self.in_doubt = False

    def see(self, glimpse: Glimpse) -> Change | None:
        fits = Evidence(self._mount, [glimpse]).misfits(self.now)[0] < _SUSPECT[glimpse.match.own]
        self._searches = min(self._searches + _SEARCHES_A_GLIMPSE, _MOST_SEARCHES)
        self._recent.append(glimpse)
        self._unconfirmed.append(glimpse)
        if not self._mount.moving(glimpse.pose):
            self.in_doubt |= not fits
            return None
        # One good fit does not end a run: some motions fit by chance whichever way they point.
        self._suspicion = min(
            self._suspicion - 1.5 if fits else self._suspicion + 1, _MOST_SUSPICION
        )
        if self._suspicion <= 0:
            self._confirm()
            return self.weigh_all() if len(self._support) > 1.5 * self._weighed else None
        self._run.append(glimpse)
        self._suspects += 1
        weight = sum(suspect.weight for suspect in self._run)
        self.in_doubt = weight < _PATIENCE
        enough = weight >= _LEAST_WEIGHT and _kinds(self._run) >= self._mount.motions_needed
        if not enough or self._searches < 1 or self._suspects < max(2, self._next_try):
            return None
        # Each failed try waits longer, so that an unfamiliar hour costs little.
        self._next_try = self._suspects + min(1 + self._suspects // 2, 4 * _LONGEST_RUN)
        return self._weigh_run()

    def weigh_all(self) -> Change | None:
        """Fit all the motions seen since the last change, if there are new ones."""
        glimpses, weighed = self._support.glimpses, self._weighed
        if len(glimpses) == weighed or self._searches < 1:
            return None
        self._weighed = len(glimpses)
        support = Evidence(self._mount, glimpses)
        if self._refining:
            return self._refine(self._best(support))
        if len(glimpses) < _LEAST_VARIETY or _kinds(glimpses) < _LEAST_KINDS:
            return None
        if support.typical(self.now) < 0.5 * _limit(_SUSPECT, glimpses):
            return None
        best = self._best(support)
        if not self._is_better(best, support, varied=True):
            return None
        return self._change(best, support)

    def _confirm(self) -> None:
        self._support.add(self._unconfirmed)
        self._unconfirmed.clear()
        self._run.clear()
        self._suspicion = self._suspects = self._next_try = 0
        self.in_doubt = False

    def _weigh_run(self) -> Change | None:
        glimpses = list(self._run)
        run = Evidence(self._mount, glimpses)
        best = self._best(run)
        varied = len(glimpses) >= _LEAST_VARIETY and _kinds(glimpses) > _LEAST_KINDS
        if run.typical(best) > _limit(_GOOD, glimpses) * (1.5 if varied else 1):
            return None
        if not self._is_better(best, run, varied):
            return None
        if self._refining:
            # The first motions may have left the turn half known, and this one tells the rest.
            support = Evidence(self._mount, self._support.glimpses)
            joint = self._best(Evidence(self._mount, self._support.glimpses + glimpses[-3:]))
            suits_both = support.typical(joint) < _CLEARLY[True] * support.typical(self.now)
            if suits_both and run.typical(joint) < _CLEARLY[False] * run.typical(best):
                self._confirm()
                return self._refine(joint)
        return self._change(best, run)

    def _best(self, evidence: Evidence) -> Adjustment:
        self._searches -= 1
        return evidence.best(self.now, (self._none, *self._earlier))

    def _is_better(self, best: Adjustment, evidence: Evidence, varied: bool) -> bool:
        rescaled = best.rescaling_from(self.now) > self._mount.least_rescaling
        noticeable = rescaled or best.degrees_from(self.now) >= _LEAST_DEGREES[varied]
        return noticeable and evidence.typical(self.now) >= _CLEARLY[varied] * evidence.typical(
            best
        )

    def _refine(self, adjustment: Adjustment) -> Change:
        before, self.now = self.now, adjustment
        return Change(before, adjustment)

    def _change(self, best: Adjustment, evidence: Evidence) -> Change:
        old, recent = self.now, list(self._recent)
        lately = Evidence(self._mount, recent)
        gains = np.log((0.2 + lately.misfits(old)) / (0.2 + lately.misfits(best)))
        since = recent[int(np.cumsum(gains[::-1])[::-1].argmax()) :]
        self._refining = best is not self._none and best not in self._earlier
        self._earlier.append(old)
        self._recent = deque(since[-1:], _LOOK_BACK)
        self._unconfirmed = deque(since, _LOOK_BACK)
        self._support, self._weighed, self.now = Variety(self._mount), 0, best
        self._confirm()
        return Change(old, best, since[0], evidence.typical(old), evidence.typical(best))


def _kinds(glimpses: Iterable[Glimpse]) -> int:
    return len({glimpse.match.label for glimpse in glimpses})


def _limit(limits: tuple[float, float], glimpses: Sequence[Glimpse]) -> float:
    return sum(limits[glimpse.match.own] for glimpse in glimpses) / len(glimpses)
