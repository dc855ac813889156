"""Fingerprints that recognise motion seen before, however it was cut and stamped.

Every run of consecutive raw rows has a hash. A window's mark is the least hash among the runs in
its middle hop. Middle hops tile a recording, so a window of another cut, two hops long or more,
holds at least one marked run whole. This is winnowing (Schleimer, Wilkerson and Aiken, 2003).
"""

import numpy as np

from driftkeep._support.compiled import inlined, kernel
from driftkeep.contract import Array

LONGEST_RUN = 32
MEMORY = 3
"""A row is news if it differs from this many rows before it."""

_PRIME = np.uint64(0x9E3779B97F4A7C15)
FLAT = np.uint64(1 << 63)
"""Set in the hash of a run with little news, so that any livelier run is preferred to it."""
_ONE = np.uint64(1)
_HALF = np.uint64(32)


class Known:
    """Marks learned earlier, each with a note. A hash table, so that adding more costs no more."""

    def __init__(self) -> None:
        self.slots, self._notes = np.zeros(64, np.uint64), np.zeros(64, np.int16)
        self.highest = np.uint64(0)
        """Of the lively marks."""
        self._count = 0

    def add(self, marks: Array, notes: Array | int = 0) -> "Known":
        """A mark that is there already takes the new note."""
        if (needed := 3 * (self._count + len(marks)) // 2) > len(self.slots):
            old_marks, old_notes = self.slots[self.slots != 0], self._notes[self.slots != 0]
            size = 1 << needed.bit_length()
            self.slots, self._notes = np.zeros(size, np.uint64), np.zeros(size, np.int16)
            self._notes[_places(self.slots, old_marks, True)] = old_notes
        self._notes[_places(self.slots, np.array(marks), True)] = notes
        self._count += len(marks)
        self.highest = marks.max(initial=self.highest, where=marks < FLAT)
        return self

    def notes(self, marks: Array) -> Array:
        """Each mark's note, or 0."""
        return self._notes[_places(self.slots, np.array(marks), False)]


def run_length(length: int, step: int) -> int:
    """Raw rows in a run, for windows of `length` samples that start `step` apart."""
    return min(LONGEST_RUN, max(LONGEST_RUN // 2, step // 2), length // 2)


def fingerprint(values: Array, run: int, bounds: Array, known: Known) -> tuple[Array, Array, Array]:
    """Each window's mark, the known mark seen in it, and whether it is flat.

    `values` is `(channels, rows)`. A row of `bounds` holds a window's first row, the first and
    last rows of its middle hop, and its last row.
    """
    rows, hashes = np.zeros(values.shape[1], np.uint64), np.empty(values.shape[1], np.uint64)
    _hash_runs(values.view(np.uint32), run, rows, hashes)
    marks, seen = np.empty(len(bounds), np.uint64), np.zeros(len(bounds), np.uint64)
    _choose(hashes, run, bounds, known.slots, known.highest, marks, seen)
    return marks, seen, marks >= FLAT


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
            fresh &= back > row or rows[row] != rows[max(row - back, 0)]
        history = (history << _ONE) | np.uint64(fresh)
        news += int(fresh) - int((history >> np.uint64(run)) & _ONE == _ONE)
        rolling = rolling * _PRIME + rows[row]
        if row >= run:
            rolling -= rows[row - run] * oldest
        mixed = (rolling >> _ONE) | _ONE
        hashes[row] = mixed if 3 * news > run else mixed | FLAT


@kernel
def _choose(
    hashes: Array,
    run: int,
    bounds: Array,
    known: Array,
    highest: np.uint64,
    marks: Array,
    seen: Array,
) -> None:
    searched, latest = 0, -1
    for window in range(len(bounds)):
        first, last = bounds[window, 0], bounds[window, 3]
        mark = hashes[bounds[window, 2]]
        for row in range(bounds[window, 1] + run - 1, bounds[window, 2]):
            mark = min(mark, hashes[row])
        marks[window] = mark
        if known[_place(known, mark)]:
            seen[window] = mark
            continue
        for row in range(max(searched, first + run - 1), last + 1):
            # Each mark is the least of many hashes, so most hashes lie above all lively marks.
            if hashes[row] <= highest and known[_place(known, hashes[row])]:
                latest = row
        searched = last + 1
        if latest >= first + run - 1:
            seen[window] = hashes[latest]


@kernel
def _places(slots: Array, marks: Array, enter: bool) -> Array:
    places = np.empty(len(marks), np.int64)
    for number in range(len(marks)):
        places[number] = _place(slots, marks[number])
        if enter:
            slots[places[number]] = marks[number]
    return places


@inlined
def _place(slots: Array, mark: np.uint64) -> np.int64:
    """The slot that holds `mark`, or the empty one that would."""
    place = np.int64((mark * _PRIME) >> _HALF) & (len(slots) - 1)
    while slots[place] and slots[place] != mark:
        place = (place + 1) & (len(slots) - 1)
    return place
