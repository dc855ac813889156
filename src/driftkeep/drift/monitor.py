"""Watches all of one subject's sensors: has one moved, or is the signal unfamiliar?"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from datetime import datetime
from functools import partial
from typing import NamedTuple

import numpy as np

from driftkeep.calibration.adjustment import Adjustment, Calibration
from driftkeep.calibration.rig import Rig
from driftkeep.contract import Array
from driftkeep.drift import settings
from driftkeep.drift.familiarity import Familiarity, FamiliarityWatch
from driftkeep.drift.likelihood import Glimpse
from driftkeep.drift.references import Match, References
from driftkeep.drift.sensor import Change, SensorWatch
from driftkeep.memory.moments import mean_row

Classifier = Callable[[Array], Array]
"""The classifier's misfit for each of some calibrated windows."""


class Place(NamedTuple):
    """Where a glimpse began. `order` counts windows through all of a subject's recordings."""

    order: int
    recording: str
    origin: datetime | None
    time: float


@dataclass(frozen=True)
class Moved:
    mount: int
    change: Change


Verdict = Moved | Familiarity


class Monitor:
    """`known` are the subject's calibrations, the present one last. `own` and `everyone` hold the
    segments that the signal is held against, and `columns` are their turn-proof features.

    With none `known` it never recalibrates. A network, or a new model, gives no `classifier`.
    """

    def __init__(
        self,
        rig: Rig,
        columns: Array,
        everyone: References,
        known: Sequence[Calibration],
        classifier: Classifier | None,
    ) -> None:
        self._rig, self._columns, self._classifier = rig, columns, classifier
        self._everyone, self.own = everyone, References((), columns)
        self._known = known
        self.restart(known[-1] if known else rig.as_taught)

    def restart(self, now: Calibration) -> None:
        self.calibration, self.in_doubt = now, False
        self._watches = [
            SensorWatch(mount, now[m], [old[m] for old in self._known if old is not now])
            for m, mount in enumerate(self._rig.mounts)
        ]
        self._familiarity = FamiliarityWatch()

    @property
    def unfamiliar(self) -> bool:
        return self._familiarity.unfamiliar

    def heeds(self, label: str | None) -> bool:
        """Labelled glimpses can show a change only if there are two labels to hold them against."""
        return label is None or self.unfamiliar or len(self.own.labels) > 1

    def see(
        self, at: Place, steady: Array, poses: Array, window: Array, label: str | None = None
    ) -> list[Verdict]:
        """Take a glimpse: its steady features, its raw poses, and one of its raw windows.

        One with a `label` is held only against the subject's own segments of that label. So
        whichever way a newly labelled activity points, that is its way.
        """
        mean, pose = mean_row(steady), mean_row(poses)
        match, own = self._match(mean.take(self._columns), label) if self._known else (None, False)
        verdicts: list[Verdict | None] = []
        moving, window = False, window.copy()
        for m, (mount, part) in enumerate(zip(self._rig.mounts, self._rig.parts, strict=True)):
            moving |= (moves := bool(mount.moving(pose[part])))
            if match:
                # With a label, it is safe to learn a motion whichever way it points.
                trusted = own and label is None and self._classifier is not None
                choices = (match.poses[:, part], match.label, own, trusted)
                glimpse = Glimpse(at, pose[part], *choices, moves, window)
                if change := self._watches[m].see(glimpse, partial(self._misfit, m)):
                    verdicts += [self._adopted(m, change), self._familiarity.reset(at)]
        self.in_doubt = bool(match) and any(watch.in_doubt for watch in self._watches)
        if label is not None:
            verdicts.append(self._familiarity.reset(at))
        elif not verdicts and (self.own.segments or self._everyone.segments):
            is_known = self.own.has_near(mean) or self._everyone.has_near(
                mean, not self.own.segments
            )
            verdicts.append(self._familiarity.see(at, mean, is_known, moving))
        return [verdict for verdict in verdicts if verdict]

    def finish(self) -> list[Verdict]:
        """The last word, now that all has been seen."""
        changes = [(m, w.test(partial(self._misfit, m))) for m, w in enumerate(self._watches)]
        return [self._adopted(m, change) for m, change in changes if change]

    def _match(self, look: Array, label: str | None) -> tuple[Match | None, bool]:
        own = self.own.match(look, label)
        if label is not None or (own and own.gap < settings.FAMILIAR / 4):
            return own, True
        anyones = self._everyone.match(look)
        if own and (not anyones or own.gap < anyones.gap + settings.FAMILIAR / 4):
            return own, True
        return anyones, False

    def _misfit(self, mount: int, windows: Array, adjustment: Adjustment) -> float | None:
        calibration = (*self.calibration[:mount], adjustment, *self.calibration[mount + 1 :])
        if self._classifier is None:
            return None
        return float(np.exp(np.log(self._classifier(self._rig.apply(calibration, windows))).mean()))

    def _adopted(self, mount: int, change: Change) -> Moved:
        self.calibration = self._rig.simplest(tuple(watch.now for watch in self._watches))
        return Moved(mount, change)
