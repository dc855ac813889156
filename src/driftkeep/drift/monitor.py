"""Watches every mount of one subject, and says when the calibration should change."""

from collections.abc import Iterable
from typing import Any

from driftkeep.contract import Array
from driftkeep.drift.calibration import Calibration
from driftkeep.drift.evidence import Glimpse
from driftkeep.drift.motions import mean_row
from driftkeep.drift.placement import Change, Placement
from driftkeep.drift.references import Match, References
from driftkeep.drift.rig import Rig

_FEWEST_WINDOWS, _MIXED = 4, 0.35


class Monitor:
    """`known` are the calibrations that the subject has had before."""

    def __init__(
        self, rig: Rig, references: References, now: Calibration, known: Iterable[Calibration]
    ) -> None:
        self._rig, self.references = rig, references
        self._known = [old for old in known if old is not now and old is not rig.as_taught]
        self.restart(now)

    def restart(self, now: Calibration) -> None:
        self.calibration, self.in_doubt = now, False
        self._placements = [
            Placement(mount, now[m], [old[m] for old in self._known])
            for m, mount in enumerate(self._rig.mounts)
        ]

    def see(
        self,
        at: Any,
        weight: float,
        x: Array,
        poses: Array,
        label: str | None = None,
        only: bool = False,
    ) -> list[tuple[int, Change]]:
        """Take a few windows' features and raw poses. Give each mount's number with its change.

        `label` and `only` are as in `References.match`.
        """
        changes = []
        for rows, look in self._steady_parts(x):
            match, own = self.references.match(look, label, only), poses[rows]
            changes += self._see(at, weight * len(own) / len(x), match, own)
        return changes

    def _steady_parts(self, x: Array) -> list[tuple[slice, Array]]:
        half, columns = len(x) // 2, self.references.columns
        if half < _FEWEST_WINDOWS:
            return [(slice(None), mean_row(x).take(columns))]
        first, second = mean_row(x[:half]).take(columns), mean_row(x[half:]).take(columns)
        step = second - first
        # Where the activity changes within these windows, a blend of the two is like neither.
        if step.dot(step) > _MIXED * len(step):
            return [(slice(half), first), (slice(half, None), second)]
        return [(slice(None), first + step / 2)]

    def _see(
        self, at: Any, weight: float, match: Match | None, poses: Array
    ) -> list[tuple[int, Change]]:
        if match is None:
            self.in_doubt = False
            return []
        pose, changes = mean_row(poses), []
        for m, (placement, part) in enumerate(zip(self._placements, self._rig.parts, strict=True)):
            own = Match(match.poses[:, part], match.priors, match.label, match.own)
            if change := placement.see(Glimpse(at, weight, pose[part], own)):
                changes.append((m, change))
        self.in_doubt = any(placement.in_doubt for placement in self._placements)
        return self._adopted(changes)

    def finish(self) -> list[tuple[int, Change]]:
        """The last word, now that all has been seen."""
        weighed = enumerate(placement.weigh_all() for placement in self._placements)
        return self._adopted([(m, change) for m, change in weighed if change])

    def _adopted(self, changes: list[tuple[int, Change]]) -> list[tuple[int, Change]]:
        if changes:
            self.calibration = self._rig.simplest(tuple(p.now for p in self._placements))
        return changes
