"""Watches every mount of one subject, and says when the calibration should change."""

from collections.abc import Iterable
from typing import Any

import numpy as np

from driftkeep.contract import Array
from driftkeep.drift.calibration import Calibration
from driftkeep.drift.evidence import Glimpse
from driftkeep.drift.placement import Change, Placement
from driftkeep.drift.references import References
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
        self, at: Any, weight: float, x: Array, poses: Array, concept: str | None = None
    ) -> list[tuple[int, Change]]:
        """Take a few windows' features and raw poses. Give each mount's number with its change."""
        half = len(x) // 2
        if half < _FEWEST_WINDOWS:
            return self._see(at, weight, self._look(x), poses, concept)
        early, late = self._look(x[:half]), self._look(x[half:])
        if (early - late) @ (early - late) < _MIXED * len(early):
            return self._see(at, weight, (early + late) / 2, poses, concept)
        # The activity changed within these windows, and a blend of two is like neither.
        changes = self._see(at, weight / 2, early, poses[:half], concept)
        return changes + self._see(at, weight / 2, late, poses[half:], concept)

    def _look(self, x: Array) -> Array:
        return np.add.reduce(x)[self.references.columns] / len(x)

    def _see(
        self, at: Any, weight: float, look: Array, poses: Array, concept: str | None
    ) -> list[tuple[int, Change]]:
        match = self.references.match(look, concept)
        if match is None:
            self.in_doubt = False
            return []
        pose, changes = np.add.reduce(poses) / len(poses), []
        for m, (placement, part) in enumerate(zip(self._placements, self._rig.parts, strict=True)):
            glimpse = Glimpse(at, weight, pose[part], match._replace(poses=match.poses[:, part]))
            if change := placement.see(glimpse):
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
