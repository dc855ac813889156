"""Knows which windows a subject has already taught, so that none counts twice."""

from collections import defaultdict
from datetime import UTC, datetime
from typing import NamedTuple

import numpy as np

from driftkeep.contract import Array
from driftkeep.memory.clocks import Calendar
from driftkeep.memory.segment import NO_TIME, ROW, TICKS_A_SECOND, window_keys
from driftkeep.memory.subject import Subject
from driftkeep.windows import Layout, Windows
from driftkeep.windows.fingerprints import FLAT, Known

_MOST_PIECES = 1024


class Match(NamedTuple):
    """For each window, the fingerprint and label of any learned one at its place."""

    seen: Array
    labels: Array | None
    """None if no window was seen."""


class Repeats:
    """Signal is known again by its fingerprints. A dated recording whose numbers were rounded or
    converted has other fingerprints, and is known by its clock and its windows' means. `fine`
    says that all fine windows are cut.
    """

    def __init__(self, subject: Subject, layout: Layout, fine: bool = False) -> None:
        self.known, self._fine = Known(), fine
        self._keys = Known()
        self._codes: dict[str, int] = {}
        self._calendar = Calendar(layout)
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
                self._calendar.add(self._origin, rows, codes)
        self._entered, self._origin, self._repeating = [], origin, True
        self._same_clock = (
            None if origin is None else self._calendar.overlap(origin, signal, self._fine)
        )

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
            seen = np.where(seen, seen, self._same_clock.fingerprints(rows))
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
        if self._same_clock:
            codes = np.array([self._codes.get(label, -1) for label in windows.labels.tolist()])
            before = np.where(
                self._same_clock.agrees(rows, codes) & (same == 0), windows.labels, before
            )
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
