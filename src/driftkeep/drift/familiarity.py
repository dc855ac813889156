"""Whether the signal as a whole is unlike what was taught, as at another place on the body."""

from typing import Any, NamedTuple

import numpy as np

from driftkeep.contract import Array
from driftkeep.drift import settings


class Familiarity(NamedTuple):
    """From the place `since` on, the signal is unlike what was taught, or is `familiar` again."""

    since: Any
    familiar: bool


class FamiliarityWatch:
    """One untaught activity is no change of the input. Several, with little else between, are."""

    def __init__(self) -> None:
        self.unfamiliar = False
        self._surplus = self._peak = 0
        self._since = self._peak_at = None
        self._motions: list[Array] = []

    def see(self, at: Any, mean: Array, is_known: bool, moving: bool) -> Familiarity | None:
        """Take a glimpse's mean features, and whether any segment is near them."""
        self._since = self._since or at
        if is_known and not moving:
            return None  # Stillness looks much the same everywhere.
        least = settings.UNFAMILIAR_MOTIONS * 2
        self._surplus = min(self._surplus + (-1 if is_known else 1), settings.GLIMPSE * least)
        if self._surplus >= self._peak:
            self._peak, self._peak_at = self._surplus, at
        if self._surplus <= 0:
            return self.reset(self._peak_at)
        if is_known or self.unfamiliar or not moving:
            return None
        gaps = (np.square(np.nan_to_num(mean - other)).mean() for other in self._motions)
        if all(gap > settings.FAMILIAR for gap in gaps):
            self._motions.append(mean.copy())
        self.unfamiliar = (
            len(self._motions) >= settings.UNFAMILIAR_MOTIONS and self._surplus >= least
        )
        return Familiarity(self._since, False) if self.unfamiliar else None

    def reset(self, at: Any) -> Familiarity | None:
        """The signal fits again, from the place `at` on."""
        verdict = Familiarity(at, True) if self.unfamiliar else None
        self.unfamiliar, self._since, self._motions = False, None, []
        self._surplus = self._peak = 0
        return verdict
