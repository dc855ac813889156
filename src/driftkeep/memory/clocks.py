"""Finds learned windows by their clock, where other rounding or units hide their fingerprints."""

from collections import defaultdict
from typing import NamedTuple

import numpy as np

from driftkeep.contract import Array
from driftkeep.io import Recording
from driftkeep.memory.segment import TICKS_A_SECOND
from driftkeep.windows import Layout

_ROUNDING, _OTHER_G = 0.006, 0.005
"""How far a window's mean may move: rounded to a hundredth, or with 9.81 m/s² taken for 1 g."""
_HOUR = 3600
_MOSTLY = 0.8


class _Learned(NamedTuple):
    """Windows of one recording, which began at the Unix time `origin`, with their labels' codes."""

    origin: float
    rows: Array
    codes: Array


class Overlap(NamedTuple):
    """The learned windows in a signal's time, in order, with their `times` in it.

    Those that are `sure` to be of the same signal stand for any window within `reach` seconds.
    """

    rows: Array
    codes: Array
    times: Array
    sure: Array
    slack: float
    reach: float

    def fingerprints(self, rows: Array) -> Array:
        """That of the learned window at each one's time, or 0."""
        time = rows["time"] / TICKS_A_SECOND
        at = ((self.times[1:] + self.times[:-1]) / 2).searchsorted(time)
        apart = abs(self.times[at] - time) - self.slack
        same = _are_alike(rows["level"], self.rows["level"][at]) & (apart <= 0)
        return self.rows["fingerprint"][at] * (same | (self.sure[at] & (apart <= self.reach)))

    def agrees(self, rows: Array, codes: Array) -> Array:
        """Whether the learned window just before or after each one has the same label."""
        time = rows["time"] / TICKS_A_SECOND
        beside = (self.times.searchsorted(time) - [[1], [0]]).clip(0, len(self.times) - 1)
        near = abs(self.times[beside] - time) <= 2 * self.reach + self.slack
        return np.asarray((near & self.sure[beside] & (self.codes[beside] == codes)).any(axis=0))


class Calendar:
    """One subject's dated windows, by the hour since 1970."""

    def __init__(self, layout: Layout) -> None:
        self._layout, self._hours = layout, defaultdict[int, list[_Learned]](list)

    def add(self, origin: float, rows: Array, codes: Array) -> None:
        hours = (origin + rows["time"] / TICKS_A_SECOND) // _HOUR
        for hour in set(hours.tolist()):
            own = hours == hour
            self._hours[int(hour)].append(_Learned(origin, rows.compress(own), codes[own]))

    def overlap(self, origin: float, signal: object, fine: bool) -> Overlap | None:
        """A whole recording is compared with them wherever it begins. A stream must begin alike.

        `fine` says that all its fine windows will be cut, so that the nearest lie closer.
        """
        if isinstance(signal, Recording):
            end = signal.duration
            hours = range(int(origin // _HOUR), int((origin + end) // _HOUR) + 1)
            keys = (
                hours if len(hours) < len(self._hours) else filter(hours.__contains__, self._hours)
            )
            near = [own for hour in keys for own in self._hours.get(hour, ())]
        else:
            every, end = (own for hour in self._hours.values() for own in hour), np.inf
            near = [own for own in every if abs(own.origin - origin) < 1]
        times = [own.rows["time"] / TICKS_A_SECOND + (own.origin - origin) for own in near]
        time = np.concatenate([[], *times])
        if not len(inside := np.flatnonzero((time > 0) & (time < end))):
            return None
        inside = inside[time[inside].argsort()]
        origins, *columns = zip(*near, strict=True)
        rows, codes = (np.concatenate(column)[inside] for column in columns)
        layout, sure = self._layout, np.zeros(len(rows), bool)
        if isinstance(signal, Recording):
            sources = np.repeat(origins, list(map(len, times)))[inside]
            sure = _are_of(_levels_at(signal, layout, time[inside]), rows["level"], sources)
        reach = layout.hop / 2 / (layout.parts if fine else 1)
        return Overlap(
            rows, codes, time[inside], sure, 0.5 / layout.rate + 1 / TICKS_A_SECOND, reach
        )


def _are_of(levels: Array, learned: Array, sources: Array) -> Array:
    """Which learned windows are of the signal that has these `levels` in their places.

    Most of a source's windows must match. Any two devices match while they lie flat, so where the
    level changes from window to window, those windows decide.
    """
    alike, whole = _are_alike(levels, learned), np.isfinite(levels[:, 0])
    sure = np.zeros(len(levels), bool)
    for source in np.unique(sources):
        (own,) = (whole & (sources == source)).nonzero()
        changing = own[1:][~_are_alike(learned[own[1:]], learned[own[:-1]])]
        voters = changing if len(changing) else own
        sure[sources == source] = alike[voters].sum() > _MOSTLY * len(voters)
    return sure


def _are_alike(levels: Array, before: Array) -> Array:
    levels = levels.astype(float)
    return np.asarray((abs(levels - before) <= _ROUNDING + _OTHER_G * abs(levels)).all(axis=1))


def _levels_at(recording: Recording, layout: Layout, middles: Array) -> Array:
    """The `level` of a window around each of these times. NaN where it passes an edge."""
    columns = {
        n: recording.channels.index(c)
        for n, c in enumerate(layout.channels[:3])
        if c in recording.channels
    }
    half, step = layout.length / layout.rate / 2, 1 / recording.rate
    edges = np.array([middles - half, middles + half]).round(6)
    # Running sums of the values and of the rows, up to each edge.
    sums, total = np.full((*edges.shape, 4), np.nan), np.zeros((1, 4))
    for chunk in recording.chunks():
        values = np.zeros((len(chunk), 4))
        values[:, list(columns)], values[:, 3] = chunk.values[:, list(columns.values())], 1
        values[np.isnan(values).any(axis=1)] = 0
        running = np.vstack([total, total + values.cumsum(axis=0)])
        time, total = np.append(chunk.time, chunk.time[-1] + step), running[-1:]
        here = (edges >= time[0] - step / 2) & (edges <= time[-1] + step / 2)
        sums[here] = np.column_stack([np.interp(edges[here], time, own) for own in running.T])
    within = sums[1] - sums[0]
    return within[:, :3] / np.where(within[:, 3:] > 0, within[:, 3:], np.nan)
