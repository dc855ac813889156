"""Knows which stretches a wearer has already taught, so that none counts twice."""

import numpy as np

from driftkeep.contract import Array
from driftkeep.recognition.wearer import Wearer
from driftkeep.recordings import Windows

_MOST_PIECES = 1024


class Ledger:
    """`marks` is sorted, as `Windower` wants it.

    A stretch that comes again under another label is not learned: `refusals` gets the reason.
    """

    def __init__(self, wearer: Wearer, refusals: list[str]) -> None:
        self._refusals = refusals
        self.marks = np.empty(0, np.uint64)
        self._labels = np.empty(0, np.int16)
        self._codes: dict[str, int] = {}
        self._new: list[tuple[Array, Array]] = []
        for lesson in wearer.lessons:
            rows, labels = lesson.rows, np.array([m.label for m in lesson.motions], object)
            self._new.append((rows["mark"], labels[rows["motion"]]))
        self.turn_page()

    def turn_page(self) -> None:
        """Make the windows of the recording that has ended known to later ones."""
        if self._new:
            marks, labels = map(np.concatenate, zip(*self._new, strict=True))
            order = marks.argsort()
            codes = [self._codes.setdefault(label, len(self._codes)) for label in labels[order]]
            places = np.searchsorted(self.marks, marks[order])
            self.marks = np.insert(self.marks, places, marks[order])
            self._labels = np.insert(self._labels, places, codes)
        self._new, self._repeating, self._refused = [], True, False

    def fresh(self, windows: Windows, labels: Array, name: str, remember: bool) -> Array:
        """Which windows were not learned before. `remember` enters the labelled ones among them."""
        labelled = np.not_equal(labels, np.array(None))
        fresh = ~self._repeated(windows, labels, labelled, name)
        if remember:
            self._new.append((windows.marks[fresh & labelled], labels[fresh & labelled]))
            if len(self._new) > _MOST_PIECES:  # A live stream enters one window at a time.
                marks, names = zip(*self._new, strict=True)
                self._new = [(np.concatenate(marks), np.concatenate(names))]
        return fresh

    def _repeated(self, windows: Windows, labels: Array, labelled: Array, name: str) -> Array:
        seen, lively = windows.seen != 0, ~windows.flat
        # A flat signal looks the same wherever it occurs, so the last lively window speaks for it.
        last_lively = np.maximum.accumulate(np.where(lively, np.arange(len(seen)), -1))
        repeating = np.append(seen, self._repeating)[last_lively]
        self._repeating = bool(repeating[-1])
        if not seen.any():
            return seen
        codes = self._labels[np.searchsorted(self.marks, windows.seen)]
        before = np.array(list(self._codes), object)[codes]
        clash = seen & labelled & (before != labels)
        if (clash & lively).any() and not self._refused:
            first, self._refused = (clash & lively).argmax(), True
            self._refusals.append(
                f"{name}: the stretch at {windows.start[first]:.0f} s was learned as "
                f"'{before[first]}', so it is not learned as '{labels[first]}'. To correct it, "
                "forget the recording that taught it (driftkeep forget FILE --model MODEL), "
                "then learn it again"
            )
        return seen & repeating & ~(clash & (last_lively < 0))
