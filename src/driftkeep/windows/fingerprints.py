"""Fingerprints that recognise signal seen before, however it was cut and stamped.

Every run of consecutive raw rows has a hash. A window's fingerprint is the least hash among the
runs in its middle hop. Another cut of the same rows holds the same runs, and so finds where each
known window lay. This is winnowing (Schleimer, Wilkerson and Aiken, 2003).
"""

import numpy as np

from driftkeep._support.compiled import inlined, kernel
from driftkeep.contract import Array

VERSION = "winnowing 1"
"""Saved with a model, whose fingerprints mean something only under the hash that made them."""

LONGEST_RUN = 32
MEMORY = 3
"""A row is news if it differs from this many rows before it."""

_PRIME = np.uint64(0x9E3779B97F4A7C15)
FLAT = np.uint64(1 << 63)
"""Set in the hash of a run with little news, so that any livelier run is preferred to it."""
_ONE = np.uint64(1)
_HALF = np.uint64(32)


class Known:
    """Fingerprints of earlier windows, each with its lead and a note, in a hash table."""

    def __init__(self) -> None:
        self.slots, self.values = np.zeros(64, np.uint64), np.zeros((64, 2), np.int16)
        self.highest = np.uint64(0)
        """Of those that are not flat."""
        self.size = 0

    def add(self, fingerprints: Array, leads: Array, notes: Array | int = 0) -> "Known":
        """A fingerprint that is there already takes the new lead and note."""
        if (needed := 3 * (self.size + len(fingerprints)) // 2) > len(self.slots):
            old, old_values = self.slots[self.slots != 0], self.values[self.slots != 0]
            size = max(1 << needed.bit_length(), min(8 * len(self.slots), 1 << 12))
            self.slots, self.values = np.zeros(size, np.uint64), np.zeros((size, 2), np.int16)
            self.values[_places(self.slots, old, True)] = old_values
        places = _places(self.slots, fingerprints, True)
        self.values[places, 0], self.values[places, 1] = leads, notes
        self.size += len(fingerprints)
        self.highest = fingerprints.max(initial=self.highest, where=fingerprints < FLAT)
        return self

    def notes(self, fingerprints: Array) -> Array:
        """Each fingerprint's note, or 0."""
        return self.values[_places(self.slots, fingerprints, False), 1]


UNMARKED = Known()
"""Stands for it where windows are only to be answered, and so need no fingerprints."""


def run_length(length: int, step: int) -> int:
    """Raw rows in a run, for windows of `length` samples that start `step` apart."""
    return min(LONGEST_RUN, max(LONGEST_RUN // 2, step // 2), length // 2)


def checksums(samples: Array) -> Array:
    """A sum of each window's samples. With its fingerprint, it tells a window from any other."""
    bits = samples.view(np.uint32) << np.uint32(1)  # The shift drops the sign of zero.
    return np.einsum("ncl,l->n", bits, np.arange(1, 2 * bits.shape[2], 2, dtype=np.uint32))


def fingerprint(values: Array, run: int, bounds: Array, known: Known) -> tuple[Array, ...]:
    """Each window's `fingerprints`, `leads`, `seen` and `offsets`, as `Windows` defines them.

    `values` is `(channels, rows)`. A row of `bounds` holds a window's first row, the first row of
    its middle hop, its middle row, the last row of its middle hop, and its last row.
    """
    own, seen = np.zeros(len(bounds), np.uint64), np.zeros(len(bounds), np.uint64)
    leads, offsets = np.zeros(len(bounds), np.int64), np.zeros(len(bounds), np.int64)
    if known is UNMARKED:
        return own, leads, seen, offsets
    rows, hashes = np.zeros(values.shape[1], np.uint64), np.empty(values.shape[1], np.uint64)
    _hash_runs(values.view(np.uint32), run, rows, hashes)
    _choose(hashes, run, bounds, own, leads)
    if known.size:
        table = (known.slots, known.values, known.highest)
        _recognise(hashes, run, bounds, own, leads, *table, seen, offsets)
    return own, leads, seen, offsets


@kernel
def _hash_runs(bits: Array, run: int, rows: Array, hashes: Array) -> None:
    for channel in range(len(bits)):
        for row in range(len(rows)):
            word = np.uint64(bits[channel, row])
            # Minus zero is zero: not every file format keeps the sign.
            mixed = (rows[row] + (word if word != 0x80000000 else np.uint64(0)) + _ONE) * _PRIME
            rows[row] = mixed ^ (mixed >> _HALF)
    oldest = _ONE
    for _ in range(run):
        oldest *= _PRIME
    rolling = history = np.uint64(0)
    news = 0
    for row in range(len(rows)):
        fresh = True
        for back in range(1, MEMORY + 1):
            fresh &= back > row or rows[row] != rows[row - back]
        history = (history << _ONE) | np.uint64(fresh)
        news += int(fresh) - int((history >> np.uint64(run)) & _ONE == _ONE)
        rolling = rolling * _PRIME + rows[row]
        if row >= run:
            rolling -= rows[row - run] * oldest
        mixed = (rolling >> _ONE) | _ONE
        hashes[row] = mixed if 3 * news > run else mixed | FLAT


@kernel
def _choose(hashes: Array, run: int, bounds: Array, fingerprints: Array, leads: Array) -> None:
    for window in range(len(bounds)):
        least = bounds[window, 3]
        for row in range(bounds[window, 1] + run - 1, bounds[window, 3]):
            if hashes[row] < hashes[least]:
                least = row
        fingerprints[window], leads[window] = hashes[least], bounds[window, 2] - least


@kernel
def _recognise(
    hashes: Array,
    run: int,
    bounds: Array,
    own: Array,
    leads: Array,
    slots: Array,
    values: Array,
    highest: np.uint64,
    seen: Array,
    offsets: Array,
) -> None:
    """Find the known window whose middle is nearest to each window's, within its middle hop."""
    for window in range(len(bounds)):
        middle, nearest = bounds[window, 2], int(0.52 * (bounds[window, 3] - bounds[window, 1])) + 1
        place = _place(slots, own[window])
        if slots[place] and (own[window] >= FLAT or values[place, 0] == leads[window]):
            seen[window] = own[window]
            continue
        for row in range(bounds[window, 0] + run - 1, bounds[window, 4] + 1):
            # Each fingerprint is the least of many hashes, so most hashes lie above them all.
            if hashes[row] <= highest:
                place = _place(slots, hashes[row])
                offset = abs(row + values[place, 0] - middle)
                if slots[place] and offset < nearest:
                    seen[window] = hashes[row]
                    offsets[window] = nearest = offset


def _places(slots: Array, fingerprints: Array, enter: bool) -> Array:
    _find_places(slots, np.array(fingerprints), enter, places := np.empty(len(fingerprints), int))
    return places


@kernel
def _find_places(slots: Array, fingerprints: Array, enter: bool, places: Array) -> None:
    for number in range(len(fingerprints)):
        places[number] = _place(slots, fingerprints[number])
        if enter:
            slots[places[number]] = fingerprints[number]


@inlined
def _place(slots: Array, fingerprint: np.uint64) -> np.int64:
    """The slot that holds `fingerprint`, or the empty one that would."""
    place = np.int64((fingerprint * _PRIME) >> _HALF) & (len(slots) - 1)
    while slots[place] and slots[place] != fingerprint:
        place = (place + 1) & (len(slots) - 1)
    return place
