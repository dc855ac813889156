"""Knows which stretches a wearer has already taught, so that none counts twice."""

import numpy as np

from driftkeep.contract import Array
from driftkeep.recognition.wearer import Wearer
from driftkeep.windows import Windows
from driftkeep.windows.fingerprints import Known

_MOST_PIECES = 1024


class Ledger:
    """`known` has each learned window's mark, and as its note the number of its label.

    A stretch that comes again under another label is not learned: `refusals` gets the reason.
    """

    def __init__(self, wearer: Wearer, refusals: list[str]) -> None:
        self._refusals, self.known = refusals, Known()
        self._codes: dict[str, int] = {}
        self._new: list[tuple[Array, Array]] = []
        for lesson in wearer.lessons:
            rows, codes = lesson.rows, self._coded([motion.label for motion in lesson.motions])
            self._new.append((rows["mark"], codes[rows["motion"]]))
        self.turn_page()

    def turn_page(self) -> None:
        """Make the windows of the recording that has ended known to later ones."""
        if self._new:
            self.known.add(*map(np.concatenate, zip(*self._new, strict=True)))
        self._new, self._repeating, self._refused = [], True, False

    def fresh(self, windows: Windows, labels: Array, name: str, remember: bool) -> Array:
        """Which windows were not learned before. `remember` enters the labelled ones among them."""
        labelled = np.not_equal(labels, np.array(None))
        fresh = ~self._repeated(windows, labels, labelled, name)
        if remember:
            entered = fresh & labelled
            self._new.append((windows.marks[entered], self._coded(labels[entered].tolist())))
            if len(self._new) > _MOST_PIECES:  # A live stream enters one window at a time.
                marks, codes = zip(*self._new, strict=True)
                self._new = [(np.concatenate(marks), np.concatenate(codes))]
        return fresh

    def _coded(self, labels: list[str]) -> Array:
        for label in dict.fromkeys(labels):
            self._codes.setdefault(label, len(self._codes))
        return np.fromiter(map(self._codes.__getitem__, labels), np.int16)

    def _repeated(self, windows: Windows, labels: Array, labelled: Array, name: str) -> Array:
        seen, lively = windows.seen != 0, ~windows.flat
        # A flat signal looks the same wherever it occurs, so the last lively window speaks for it.
        last_lively = np.maximum.accumulate(np.where(lively, np.arange(len(seen)), -1))
        repeating = np.append(seen, self._repeating)[last_lively]
        self._repeating = bool(repeating[-1])
        if not seen.any():
            return seen
        before = np.array(list(self._codes), object)[self.known.notes(windows.seen)]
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
