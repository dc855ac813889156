"""Notices that one sensor was turned or rescaled, finds the mend, and dates the change.

Suspicion is summed as in Page's CUSUM (1954). When it is high, or when more kinds of motion have
been seen, the likelihood test is run.
"""

from collections import deque
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from driftkeep.calibration.adjustment import Adjustment
from driftkeep.calibration.mounts import Mount
from driftkeep.contract import Array
from driftkeep.drift import settings
from driftkeep.drift.likelihood import Evidence, Glimpse

# These bound time and memory.
_LOOK_BACK, _EARLIER_KEPT, _OF_A_KIND, _LARGEST_SAMPLE = 512, 8, 3, 48
_MOST_TESTS, _TESTS_A_GLIMPSE = 32, 0.015

Misfit = Callable[[Array, Adjustment], float | None]
"""The classifier's typical misfit on raw windows under an adjustment. None if there is none."""


@dataclass(frozen=True)
class Change:
    """A new adjustment, needed from the place `since` on. With no place, it refines the last."""

    before: Adjustment
    after: Adjustment
    since: Any = None
    log_ratio: float = 0.0
    misfit_before: float = 0.0
    misfit_after: float = 0.0


class SensorWatch:
    """Follows how one mount sits. `earlier` are the adjustments that it has had."""

    def __init__(self, mount: Mount, now: Adjustment, earlier: Iterable[Adjustment]) -> None:
        self._mount, self.now = mount, now
        self._earlier = deque(earlier, _EARLIER_KEPT)
        self._recent: deque[Glimpse] = deque(maxlen=_LOOK_BACK)
        self._suspects: deque[Glimpse] = deque(maxlen=_LOOK_BACK)
        self._settled: dict[str, deque[Glimpse]] = {}
        self._suspect_kinds: set[str] = set()
        self._is_new = False
        self._suspicion, self._tests = 0.0, float(_MOST_TESTS)
        self._wait = self._patience = self._kinds_tested = 0
        self.in_doubt = False

    def see(self, glimpses: Sequence[Glimpse], misfit: Misfit) -> Iterator[Change | None]:
        """Take each glimpse as its result is asked for."""
        evidence, under = Evidence(self._mount, glimpses), None
        for number, glimpse in enumerate(glimpses):
            if under is not self.now:
                under, excesses = self.now, evidence.surprises(self.now).tolist()
            yield self._see(glimpse, excesses[number], misfit)

    def _see(self, glimpse: Glimpse, excess: float, misfit: Misfit) -> Change | None:
        self._tests = min(self._tests + _TESTS_A_GLIMPSE, _MOST_TESTS)
        self._recent.append(glimpse)
        self._suspects.append(glimpse)
        self.in_doubt |= excess > 0
        if not glimpse.moving:
            return None
        self._suspicion = min(self._suspicion + excess, 4 * settings.SUSPICION)
        if self._suspicion <= 0:
            self._settle(self._suspects)
            return self.test(misfit) if len(self._settled) > 1.5 * self._kinds_tested else None
        self._wait = self._wait - 1 if glimpse.kind in self._suspect_kinds else 0
        self._suspect_kinds.add(glimpse.kind)
        if self._suspicion < settings.SUSPICION or self._wait > 0:
            return None
        # On the same kinds of motion, each failed test waits longer: an odd hour must cost little.
        self._wait = self._patience = min(1 + 3 * self._patience // 2, _LARGEST_SAMPLE)
        return self.test(misfit)

    def test(self, misfit: Misfit) -> Change | None:
        """Is there a change, or a better fit of the last one, in all that was seen since it?"""
        settled, suspects = (
            _sample(self._settled.values()),
            _sample(_by_kind(self._suspects).values()),
        )
        self._kinds_tested = len(self._settled)
        if self._tests < 1 or not any(glimpse.moving for glimpse in settled + suspects):
            return None
        if self._is_new:
            # The first motions may have left the turn half known, and later ones tell the rest.
            joint = self._best(settled + suspects)
            parts = [Evidence(self._mount, part) for part in (settled, suspects) if part]
            if all(part.fits(joint, self.now) or not part.moving.any() for part in parts):
                return self._refine(joint)
        samples = [suspects] * (self._suspicion > 0) + [settled + suspects] * bool(settled)
        for sample in filter(None, samples):
            evidence = Evidence(self._mount, sample)
            fits_well = evidence.surprises(self.now).mean() < -settings.SUSPICION / 2
            if not fits_well and evidence.could_change(self.now):
                best = self._best(sample)
                if change := best is not self.now and self._change(best, misfit):
                    return change
        return None

    def _best(self, glimpses: Sequence[Glimpse]) -> Adjustment:
        self._tests -= 1
        known = (self.now, Adjustment.none(len(self._mount.channels)), *self._earlier)
        return Evidence(self._mount, glimpses).best(known)

    def _settle(self, glimpses: Iterable[Glimpse]) -> None:
        _by_kind(glimpses, self._settled)
        self._suspects.clear()
        self._suspect_kinds.clear()
        self._suspicion = self._wait = self._patience = 0
        self.in_doubt = False

    def _refine(self, adjustment: Adjustment) -> Change | None:
        self._settle(self._suspects)
        before, self.now = self.now, adjustment
        return None if before is adjustment else Change(before, adjustment)

    def _change(self, after: Adjustment, misfit: Misfit) -> Change | None:
        before, recent = self.now, list(self._recent)
        lately = Evidence(self._mount, recent)
        gains = lately.surprises(before) - lately.surprises(after)
        since = recent[int(np.cumsum(gains[::-1])[::-1].argmax()) :]
        evidence = Evidence(self._mount, since)
        if (log_ratio := evidence.log_ratio(before, after)) <= 0 or not evidence.fits(after):
            return None
        windows = np.array(
            [glimpse.window for glimpse in since[:: 1 + len(since) // _LARGEST_SAMPLE]]
        )
        old, new = misfit(windows, before), misfit(windows, after)
        if old and new and 1 - new / old < settings.CLEARLY / (1 + log_ratio):
            return None
        self._is_new = after.acts and after not in self._earlier
        self._earlier.append(before)
        self._recent, self._settled, self.now = deque(since[-1:], _LOOK_BACK), {}, after
        self._settle(since)
        self._kinds_tested = len(self._settled)
        misfits = (np.exp(evidence.surprises(one).mean()) for one in (before, after))
        return Change(before, after, since[0].at, log_ratio, *map(float, misfits))


def _by_kind(
    glimpses: Iterable[Glimpse], kinds: dict[str, deque[Glimpse]] | None = None
) -> dict[str, deque[Glimpse]]:
    """The latest few glimpses of each kind, so that a long bout counts no more than a short one."""
    kinds = {} if kinds is None else kinds
    for glimpse in glimpses:
        if glimpse.kind not in kinds:
            kinds[glimpse.kind] = deque(maxlen=_OF_A_KIND)
        kinds[glimpse.kind].append(glimpse)
    return kinds


def _sample(kinds: Iterable[deque[Glimpse]]) -> list[Glimpse]:
    glimpses = [glimpse for kind in kinds for glimpse in kind]
    return glimpses[:: 1 + len(glimpses) // _LARGEST_SAMPLE]
