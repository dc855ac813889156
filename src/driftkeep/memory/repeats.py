"""Knows which windows a subject has already taught, so that none counts twice."""

from collections import defaultdict
from datetime import UTC, datetime
from typing import NamedTuple

import numpy as np

from driftkeep.contract import Array
from driftkeep.memory.segment import NO_TIME, ROW, TICKS_A_SECOND, window_keys
from driftkeep.memory.subject import Subject
from driftkeep.windows import Layout, Windows
from driftkeep.windows.fingerprints import FLAT, Known

_ROUNDING, _OTHER_G = 0.006, 0.005
"""How far a window's mean may move: rounded to a hundredth, or with 9.81 m/s² taken for 1 g."""
_MOST_PIECES = 1024


class Match(NamedTuple):
    """For each window, the fingerprint and label of any learned one at its place."""

    seen: Array
    labels: Array


class Repeats:
    """Signal is known again by its fingerprints. A dated recording whose numbers were rounded or
    converted has other fingerprints, and is known by its clock and its windows' means. With
    `anywhere` it is known by its clock alone, wherever it begins.
    """

    def __init__(self, subject: Subject, layout: Layout, anywhere: bool = False) -> None:
        self.known, self._layout, self._anywhere = Known(), layout, anywhere
        self._keys = Known()
        self._codes: dict[str, int] = {}
        self._dated: dict[int, list[tuple[float, Array]]] = defaultdict(list)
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

    def begin(self, origin: float | None) -> None:
        """Another recording begins, and the windows that were entered become known."""
        if self._entered:
            rows, codes = self._joined()
            self.known.add(rows["fingerprint"], rows["lead"], codes)
            self._keys.add(_keys(rows), rows["lead"], codes + 1)
            if self._origin is not None:
                self._dated[round(self._origin)].append((self._origin, rows))
        self._entered, self._origin, self._repeating = [], origin, True
        self._same_clock = self._with_clock(origin) if origin is not None else None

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
        if not (self._same_clock or seen.any()):
            self._repeating &= bool(windows.fingerprints.min() >= FLAT)
            return seen
        if self._same_clock and not seen.all():
            seen = np.where(seen, seen, self._by_clock(rows, *self._same_clock))
        # A flat signal looks the same wherever it occurs, so the last lively window speaks for it.
        lively = np.where(windows.fingerprints < FLAT, np.arange(len(seen)), -1)
        repeating = np.append(seen != 0, self._repeating)[np.maximum.accumulate(lively)]
        self._repeating = bool(repeating[-1])
        return seen * repeating

    def match(self, windows: Windows, rows: Array) -> Match:
        if not (seen := self.places(windows, rows)).any():
            return Match(seen, np.full(len(seen), None))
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
        return np.frombuffer(b"".join(map(bytes, rows)), ROW), np.concatenate(codes)

    def _with_clock(self, origin: float) -> tuple[Array, Array] | None:
        """The learned windows of recordings that began with this one, and their times in it."""
        seconds = self._dated if self._anywhere else range(round(origin) - 1, round(origin) + 2)
        near = [own for second in seconds for own in self._dated.get(second, ())]
        if not near:
            return None
        rows = np.concatenate([own for _, own in near])
        times = np.concatenate([own["time"] / TICKS_A_SECOND + at - origin for at, own in near])
        order = times.argsort()
        return rows[order], times[order]

    def _by_clock(self, rows: Array, learned: Array, times: Array) -> Array:
        time, slack = rows["time"] / TICKS_A_SECOND, 0.5 / self._layout.rate + 1 / TICKS_A_SECOND
        slack += self._anywhere * self._layout.hop / self._layout.parts / 2
        at = times.searchsorted(time - slack).clip(max=len(times) - 1)
        level, before = rows["level"].astype(float), learned["level"][at].astype(float)
        alike = (abs(level - before) <= _ROUNDING + _OTHER_G * abs(level)).all(axis=1)
        return learned["fingerprint"][at] * (
            (alike | self._anywhere) & (abs(times[at] - time) <= slack)
        )


def _keys(rows: Array) -> Array:
    return window_keys(rows["fingerprint"], rows["checksum"])


def as_rows(windows: Windows, checksums: Array) -> Array:
    """What is kept of each window."""
    rows = np.zeros(len(windows), ROW)
    rows["fingerprint"], rows["checksum"] = windows.fingerprints, checksums
    rows["lead"] = windows.leads.clip(-(2**15), 2**15 - 1)
    rows["time"] = np.rint(windows.middle * TICKS_A_SECOND).clip(0, NO_TIME)
    means = np.einsum("ncl->nc", windows.samples[:, :3]) / windows.samples.shape[2]
    rows["level"][:, : means.shape[1]] = means.clip(-6e4, 6e4)
    return rows


def unix_time(origin: datetime | None) -> float | None:
    """A date with no zone counts as UTC, so that it is the same on every machine."""
    return origin.replace(tzinfo=origin.tzinfo or UTC).timestamp() if origin else None
