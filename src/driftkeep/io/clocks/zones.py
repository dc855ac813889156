"""Changes of summer time: as a file's offsets show them, or as they lie in its local times."""

from bisect import bisect_right
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from datetime import datetime, timedelta, timezone, tzinfo
from itertools import groupby
from operator import itemgetter

import numpy as np

from driftkeep.contract import Array
from driftkeep.io.clocks.dates import as_seconds, offset_at

_LEAST_CHANGE = 900.0


@dataclass(frozen=True)
class WrittenZone(tzinfo):
    """It is `offsets[n]` seconds ahead of UTC from `moments[n]`, in seconds since 1970."""

    moments: tuple[float, ...]
    offsets: tuple[float, ...]

    def __reduce__(self) -> tuple[type, tuple]:
        return WrittenZone, (self.moments, self.offsets)

    def utcoffset(self, local: datetime | None) -> timedelta | None:
        if local is None:
            return None
        wall = as_seconds(local.replace(tzinfo=None))
        fitting = [offset for offset in set(self.offsets) if self._at(wall - offset) == offset]
        return timedelta(seconds=(min if local.fold else max)(fitting or [self._at(wall)]))

    def fromutc(self, moment: datetime) -> datetime:
        offset = timedelta(seconds=self._at(as_seconds(moment.replace(tzinfo=None))))
        return (moment + offset).replace(fold=self.utcoffset(moment + offset) != offset)

    def dst(self, local: datetime | None) -> None:
        return None

    def tzname(self, local: datetime | None) -> None:
        return None

    def _at(self, moment: float) -> float:
        return self.offsets[max(0, bisect_right(self.moments, moment) - 1)]


def zone_of(written: Iterable[tuple[float, float]]) -> tzinfo | None:
    """From some moments, in seconds since 1970, each with the offset that it was written with."""
    changes = [next(same) for _, same in groupby(sorted(written), itemgetter(1))]
    if len(changes) < 2:
        return timezone(timedelta(seconds=changes[0][1])) if changes else None
    return WrittenZone(*zip(*changes, strict=True))


def is_ambiguous(moment: datetime) -> bool:
    """Whether its zone's clocks show this time twice."""
    first, second = (moment.replace(fold=fold).utcoffset() or timedelta() for fold in (0, 1))
    return first > second


def clock_changes(walls: Array, zone: tzinfo) -> Iterator[tuple[int, float]]:
    """Each row at which local times, in seconds, change with `zone`, and the seconds they lose.

    A clock that runs on evenly through a change does not follow the zone, and is left as it is.
    """
    for row in np.flatnonzero(abs(np.diff(walls)) > _LEAST_CHANGE).tolist():
        before, after = walls[row : row + 2].tolist()
        if lost := offset_at(before, zone) - offset_at(after, zone, fold=after < before):
            yield row + 1, lost
