"""Watches all of one subject's sensors: has one moved, or is the signal unfamiliar?"""

from collections.abc import Callable, Iterator, Sequence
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
        self,
        places: Sequence[Place],
        labels: Sequence[str | None],
        means: Array,
        poses: Array,
        windows: Sequence[Array],
    ) -> Iterator[tuple[int, list[Verdict]]]:
        """Take glimpses in order, and give the number of each that has verdicts, with those.

        A glimpse is its mean steady features, its mean raw pose, and one of its raw windows. One
        with a label is held only against the subject's own segments of that label. So whichever
        way a newly labelled activity points, that is its way.
        """
        matches = self._matches(means, labels) if self._known else {}
        moving, changes = np.zeros(len(places), bool), []
        for m, (mount, part) in enumerate(zip(self._rig.mounts, self._rig.parts, strict=True)):
            moving |= (moves := mount.moving(poses[:, part]))
            glimpses = [
                Glimpse(
                    places[n],
                    poses[n, part],
                    match.poses[:, part],
                    match.label,
                    own,
                    # With a label, it is safe to learn a motion whichever way it points.
                    own and labels[n] is None and self._classifier is not None,
                    moves.item(n),
                    windows[n],
                )
                for n, (match, own) in matches.items()
            ]
            changes.append(self._watches[m].see(glimpses, partial(self._misfit, m)))
        is_known = self._are_known(means, labels)
        for n, at in enumerate(places):
            verdicts: list[Verdict | None] = []
            self.in_doubt = False
            for m, watch in enumerate(self._watches if n in matches else ()):
                if change := next(changes[m]):
                    verdicts += [self._adopted(m, change), self._familiarity.reset(at)]
                self.in_doubt |= watch.in_doubt
            if labels[n] is not None:
                verdicts.append(self._familiarity.reset(at))
            elif is_known and not verdicts:
                verdicts.append(self._familiarity.see(at, means[n], is_known[n], moving.item(n)))
            if any(verdicts):
                yield n, list(filter(None, verdicts))

    def finish(self) -> list[Verdict]:
        """The last word, now that all has been seen."""
        changes = [(m, w.test(partial(self._misfit, m))) for m, w in enumerate(self._watches)]
        return [self._adopted(m, change) for m, change in changes if change]

    def _matches(self, means: Array, labels: Sequence[str | None]) -> dict[int, tuple[Match, bool]]:
        """By number, what each glimpse could be, and whether those segments are the subject's."""
        looks, margin = means.take(self._columns, axis=1), settings.FAMILIAR / 4
        matches = {n: (own, True) for n, own in enumerate(self.own.match(looks, labels)) if own}
        gaps = {n: own.gap for n, (own, _) in matches.items()}
        unsure = [n for n, label in enumerate(labels) if not label and gaps.get(n, 1e9) >= margin]
        for n, anyones in zip(
            unsure, self._everyone.match(looks[unsure]) if unsure else (), strict=True
        ):
            if anyones and gaps.get(n, 1e9) >= anyones.gap + margin:
                matches[n] = anyones, False
        return dict(sorted(matches.items()))

    def _are_known(self, means: Array, labels: Sequence[str | None]) -> list[bool] | None:
        """Whether a segment is near each glimpse that has no label. None if there is no telling."""
        if all(labels) or not (self.own.segments or self._everyone.segments):
            return None
        found = np.array([label is not None for label in labels])
        self.own.find_near(means, found)
        self._everyone.find_near(means, found, stranger=not self.own.segments)
        return found.tolist()

    def _misfit(self, mount: int, windows: Array, adjustment: Adjustment) -> float | None:
        calibration = (*self.calibration[:mount], adjustment, *self.calibration[mount + 1 :])
        if self._classifier is None:
            return None
        return float(np.exp(np.log(self._classifier(self._rig.apply(calibration, windows))).mean()))

    def _adopted(self, mount: int, change: Change) -> Moved:
        self.calibration = self._rig.simplest(tuple(watch.now for watch in self._watches))
        return Moved(mount, change)
