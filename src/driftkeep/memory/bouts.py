"""How long each activity lasts and what follows it, read off the times of the learned windows."""

from dataclasses import dataclass

import numpy as np

from driftkeep.contract import Array
from driftkeep.memory.memory import Memory
from driftkeep.memory.segment import ROW, TICKS_A_SECOND

LONGEST_BOUT = 300.0
"""Seconds. An activity that was never seen to end is taken to last this long."""

_WINDOWS_IN_A_BOUT = 5


@dataclass(frozen=True)
class Bouts:
    """For each of `labels`, the `seconds` spent in it and the number of `ends` seen.

    `follows[a, b]` counts the ends of `a` that led to `b`. A label that stops with no other after
    it may have gone on unlabelled, so that is an end only where the bout is shorter than a window.
    """

    labels: list[str]
    seconds: Array
    ends: Array
    follows: Array

    @classmethod
    def of(cls, memory: Memory) -> "Bouts":
        labels, codes, time = _timeline(memory)
        layout, count = memory.layout, len(labels)
        hop, window = layout.grid_hop, layout.length / layout.rate
        gaps = np.diff(time, append=np.inf)
        changes = codes != np.roll(codes, -1)
        goes_on = gaps <= np.where(changes, max(window, 1.5 * hop), 1.2 * hop)
        # A window stands for the time up to the next. A bout's last stands for no more than the
        # one before it did.
        spans = np.minimum(
            np.minimum(gaps, np.where(goes_on & ~changes, hop, np.roll(gaps, 1))), hop
        )
        (lasts,) = (~goes_on | changes).nonzero()
        lengths = np.diff(spans.cumsum()[lasts], prepend=0)
        # One window alone is a clip, or a sample of a bout. It says nothing of how long that is.
        is_brief = (lengths < window) & (np.diff(lasts, prepend=-1) > 2)
        follows, led = np.zeros((count, count)), lasts[goes_on[lasts]]
        np.add.at(follows, (codes[led], codes[led + 1]), 1)
        ends = np.bincount(codes[lasts], goes_on[lasts] | is_brief, count)
        return cls(labels, np.bincount(codes, spans, count), ends, follows)

    def under(self, labels: list[str], meanings: dict[str, str]) -> "Bouts":
        """The counts for `labels`, once each of its own is replaced by its meaning."""
        into = np.equal.outer(
            np.array([meanings.get(own, own) for own in self.labels], object),
            np.array(labels, object),
        ).astype(float)
        return Bouts(labels, self.seconds @ into, self.ends @ into, into.T @ self.follows @ into)

    @property
    def lengths(self) -> Array:
        """Each label's mean bout, in seconds."""
        seen = self.seconds / np.maximum(self.ends, 1)
        return np.where(self.ends > 0, np.minimum(seen, LONGEST_BOUT), LONGEST_BOUT)

    def per_hop(self, hop: float, most: int) -> int:
        """How many answers in each `hop` of seconds the shortest activity needs."""
        needed, count = _WINDOWS_IN_A_BOUT * hop / self.lengths.min(initial=np.inf), 1
        while count < min(needed, most):
            count *= 2
        return count


def _timeline(memory: Memory) -> tuple[list[str], Array, Array]:
    """Each learned window's label code and time, in order. Recordings lie far apart in it.

    One that was learned several times, with other stretches labelled, is one recording.
    """
    numbers: dict[tuple[str, str, int], int] = {}
    owned = []
    for key, subject in memory.subjects.items():
        clocks = {own.key: (key, own.identity, own.extent) for own in subject.recordings}
        # A few later windows of a recording whose times are not known would pass for bouts.
        timeless = {own.identity for own in subject.recordings if not own.extent}
        owned += [
            (numbers.setdefault(clocks[segment.recording], len(numbers)), segment)
            for segment in subject.segments
            if not segment.repeat and clocks[segment.recording][1] not in timeless
        ]
    labels = sorted({segment.concept.label for _, segment in owned})
    code = {label: number for number, label in enumerate(labels)}
    counts = np.array([segment.windows for _, segment in owned], int)
    ticks = np.frombuffer(b"".join(segment.packed_rows for _, segment in owned), ROW)["time"]
    codes = np.array([code[segment.concept.label] for _, segment in owned], int).repeat(counts)
    place = np.array([number << 33 for number, _ in owned], np.int64).repeat(counts) + ticks
    order = place.argsort(kind="stable")
    return labels, codes[order], place[order] / TICKS_A_SECOND
