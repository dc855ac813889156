"""Knows which windows a subject has already taught, so that none counts twice."""

from collections import defaultdict
from datetime import UTC, datetime
from typing import NamedTuple

import numpy as np

from driftkeep.contract import Array
from driftkeep.io import Recording
from driftkeep.memory.segment import NO_TIME, ROW, TICKS_A_SECOND, window_keys
from driftkeep.memory.subject import Subject
from driftkeep.windows import Layout, Windows
from driftkeep.windows.fingerprints import FLAT, Known

_ROUNDING, _OTHER_G = 0.006, 0.005
"""How far a window's mean may move: rounded to a hundredth, or with 9.81 m/s² taken for 1 g."""
_MOST_PIECES = 1024
_HOUR = 3600
_MOSTLY = 0.8


class Match(NamedTuple):
    """For each window, the fingerprint and label of any learned one at its place."""

    seen: Array
    labels: Array | None
    """None if no window was seen."""


class Repeats:
    """Signal is known again by its fingerprints. A dated recording whose numbers were rounded or
    converted has other fingerprints, and is known by its clock and its windows' means. With
    `anywhere` it is known by its clock alone.
    """

    def __init__(self, subject: Subject, layout: Layout, anywhere: bool = False) -> None:
        self.known, self._layout, self._anywhere = Known(), layout, anywhere
        self._keys = Known()
        self._codes: dict[str, int] = {}
        self._dated: dict[int, list[tuple[float, Array]]] = defaultdict(list)
        """By the hour since 1970: the origins of learned recordings, and their windows in it."""
        self._entered: list[tuple[Array, Array]] = []
        self._origin: float | None = None
        origins = {recording.key: recording.origin for recording in subject.recordings}
        pieces = defaultdict(list)
        for segment in (segment for segment in subject.segments if not segment.repeat):
            codes = np.full(segment.windows, self._code(segment.label), np.int16)
            key = segment.recording if origins[segment.recording] is not None else ""
            pieces[key].append((segment.rows, codes))
        for key, self._entered in pieces.items():
            self._origin = origins.get(key)
            self.begin(None)
        self.begin(None)

    def begin(self, origin: float | None, signal: object = None) -> None:
        """Another recording begins, and the windows that were entered become known."""
        if self._entered:
            rows, codes = self._joined()
            self.known.add(rows["fingerprint"], rows["lead"], codes)
            self._keys.add(_keys(rows), rows["lead"], codes + 1)
            if self._origin is not None:
                hours = (self._origin + rows["time"] / TICKS_A_SECOND) // _HOUR
                for hour in set(hours.tolist()):
                    self._dated[int(hour)].append((self._origin, rows.compress(hours == hour)))
        self._entered, self._origin, self._repeating = [], origin, True
        self._same_clock = None if origin is None else self._with_clock(origin, signal)

    def enter(self, rows: Array, labels: Array) -> None:
        """Take windows that are learned now. Later recordings will know them."""
        if given := labels.tolist():
            for label in dict.fromkeys(given):
                self._code(label)
            self._entered.append((rows, np.fromiter(map(self._codes.get, given), np.int16)))
        if len(self._entered) > _MOST_PIECES:  # A live stream enters one window at a time.
            self._entered = [self._joined()]

    def places(self, windows: Windows, rows: Array) -> Array:
        """The fingerprint of the learned window at each one's place, or 0. See `as_rows`."""
        seen = windows.seen
        if self._keys.size:
            seen = np.where(self._keys.notes(_keys(rows)), windows.fingerprints, seen)
        if not (self._same_clock or np.count_nonzero(seen)):
            self._repeating = self._repeating and bool(windows.fingerprints.min() >= FLAT)
            return seen
        if self._same_clock and not seen.all():
            seen = np.where(seen, seen, self._by_clock(rows, *self._same_clock))
        # A flat signal looks the same wherever it occurs, so the last lively window speaks for it.
        lively = np.where(windows.fingerprints < FLAT, np.arange(len(seen)), -1)
        repeating = np.append(seen != 0, self._repeating)[np.maximum.accumulate(lively)]
        self._repeating = bool(repeating[-1])
        return seen * repeating

    def match(self, windows: Windows, rows: Array) -> Match:
        if not np.count_nonzero(seen := self.places(windows, rows)):
            return Match(seen, None)
        # Fine windows share fingerprints, so only its key gives the very same window's label.
        same = self._keys.notes(_keys(rows))
        before = np.array(list(self._codes), object)[
            np.where(same, same - 1, self.known.notes(seen))
        ]
        # Near a change of label, a neighbour's other label is no contradiction. Nor is any on
        # flat signal.
        unsure = (windows.mixed & (same == 0)) | (windows.fingerprints >= FLAT)
        seen = seen * ((before == windows.labels) | ~unsure)
        return Match(seen, np.where(seen, before, np.array(None)))

    def _code(self, label: str) -> int:
        return self._codes.setdefault(label, len(self._codes))

    def _joined(self) -> tuple[Array, Array]:
        rows, codes = zip(*self._entered, strict=True)
        return np.frombuffer(b"".join(own.tobytes() for own in rows), ROW), np.concatenate(codes)

    def _with_clock(self, origin: float, signal: object) -> tuple[Array, Array, Array] | None:
        """The learned windows in the signal's time, their times in it, and which are its own.

        A whole recording can be compared with them wherever it begins. A stream must begin alike.
        """
        if isinstance(signal, Recording):
            hours = range(int(origin // _HOUR), int((origin + signal.duration) // _HOUR) + 1)
            keys = (
                hours if len(hours) < len(self._dated) else [h for h in self._dated if h in hours]
            )
            near, end = [own for hour in keys for own in self._dated.get(hour, ())], signal.duration
        else:
            near = [
                own for hour in self._dated.values() for own in hour if abs(own[0] - origin) < 1
            ]
            end = np.inf
        times = [own["time"] / TICKS_A_SECOND + (at - origin) for at, own in near]
        inside = [(time > 0) & (time < end) for time in times]
        if not (counts := [np.count_nonzero(own) for own in inside]) or not any(counts):
            return None
        rows = np.concatenate([own[kept] for (_, own), kept in zip(near, inside, strict=True)])
        time, sure = (
            np.concatenate(times)[np.concatenate(inside)],
            np.full(len(rows), self._anywhere),
        )
        if isinstance(signal, Recording) and not self._anywhere:
            levels = _levels_at(signal, self._layout, time)
            whole, source = np.isfinite(levels[:, 0]), np.arange(len(near)).repeat(counts)
            alike = np.bincount(source, _are_alike(levels, rows["level"]))
            sure = (alike > _MOSTLY * np.bincount(source, whole))[source]
        order = time.argsort()
        return rows[order], time[order], sure[order]

    def _by_clock(self, rows: Array, learned: Array, times: Array, sure: Array) -> Array:
        layout, time = self._layout, rows["time"] / TICKS_A_SECOND
        at = ((times[1:] + times[:-1]) / 2).searchsorted(time)
        apart = abs(times[at] - time) - 0.5 / layout.rate - 1 / TICKS_A_SECOND
        reach = layout.hop / 2 / (layout.parts if self._anywhere else 1)
        alike = _are_alike(rows["level"], learned["level"][at])
        return learned["fingerprint"][at] * ((alike & (apart <= 0)) | (sure[at] & (apart <= reach)))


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


def _keys(rows: Array) -> Array:
    return window_keys(rows["fingerprint"], rows["checksum"])


def as_rows(windows: Windows, checksums: Array) -> Array:
    """What is kept of each window."""
    rows = np.zeros(len(windows), ROW)
    rows["fingerprint"], rows["checksum"] = windows.fingerprints, checksums
    rows["lead"] = _within(windows.leads, -(2**15), 2**15 - 1)
    rows["time"] = _within(np.rint(windows.middle * TICKS_A_SECOND), 0, NO_TIME)
    means = np.einsum("ncl->nc", windows.samples[:, :3]) / windows.samples.shape[2]
    rows["level"][:, : means.shape[1]] = _within(means, -6e4, 6e4)
    return rows


def _within(values: Array, least: float, most: float) -> Array:
    """As `clip`, which takes three times as long on few values."""
    return np.minimum(np.maximum(values, least), most)


def unix_time(origin: datetime | None) -> float | None:
    """A date with no zone counts as UTC, so that it is the same on every machine."""
    return origin.replace(tzinfo=origin.tzinfo or UTC).timestamp() if origin else None
