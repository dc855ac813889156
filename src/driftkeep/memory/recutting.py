"""Finds learned windows in a recording that is given again, and makes their values anew."""

from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence

import numpy as np

from driftkeep.calibration.adjustment import Calibration
from driftkeep.contract import Array
from driftkeep.io import Recording, label_key
from driftkeep.learners.gram import column_sums
from driftkeep.memory.memory import Memory
from driftkeep.memory.repeats import Repeats, as_rows, unix_time
from driftkeep.memory.segment import Segment, window_keys
from driftkeep.memory.subject import Subject, identity
from driftkeep.windows import Windows, windows
from driftkeep.windows.fingerprints import UNMARKED, Known, checksums


class Recut:
    """The windows of `recording`, by number: all `fine` ones, or only the regular ones.

    With `placing`, it also finds the places of the subject's windows that were cut differently.
    """

    def __init__(
        self, memory: Memory, recording: Recording, placing: bool = False, fine: bool = True
    ) -> None:
        self._memory, self.recording = memory, recording
        self._per_hop = memory.layout.parts if fine else 1
        self.identity, self.extent = "", 0
        self._subject = memory.subject(recording.subject)
        repeats = Repeats(self._subject if placing else Subject(""), memory.layout, fine)
        repeats.begin(unix_time(recording.origin), recording)
        columns = [[np.empty(0, kind) for kind in ("u8", "u8", "O", "u8", "i8")]]
        for batch in self._batches(repeats.known):
            sums, regular = checksums(batch.samples), np.flatnonzero(batch.share == 1)
            if len(regular) and not self.identity:
                self.identity = identity(batch.fingerprints[regular[0]], sums[regular[0]])
            self.extent += len(regular)
            seen = repeats.places(batch, as_rows(batch, sums)) if placing else batch.seen
            keys = window_keys(batch.fingerprints, sums)
            columns.append([keys, batch.fingerprints, batch.labels, seen, batch.offsets])
        keys, fingerprints, self._labels, seen, offsets = map(
            np.concatenate, zip(*columns, strict=True)
        )
        self._by_key, self._by_fingerprint = _Index(keys), _Index(fingerprints)
        self._by_seen = _Index(seen, offsets)

    def covers(self, segment: Segment) -> bool:
        """Whether it has the raw rows of all the segment's windows."""
        return bool((self._by_fingerprint(segment.rows["fingerprint"]) >= 0).all())

    def holds(self, segment: Segment, rows: Array | slice = slice(None)) -> bool:
        """Whether it has these of the segment's windows, sample for sample."""
        return bool((self._same(segment)[rows] >= 0).all())

    def contradicted(self, segment: Segment) -> Array:
        """Which of the segment's windows it gives another label."""
        found = self._nearest(segment)
        given = self._labels[found[found >= 0]].tolist()
        other = {g: g is not None and label_key(g) != label_key(segment.label) for g in set(given)}
        wrong = found >= 0
        wrong[wrong] = [other[label] for label in given]
        # An excerpt can't place the last window or two at its edges. They go with their bout.
        lost = found < 0
        return (
            wrong | lost
            if (wrong | lost).all() and lost.sum() <= min(2, wrong.sum() // 4)
            else wrong
        )

    def pool(self, segments: Sequence[Segment], sign: int) -> list[Segment]:
        """Add segments to the second moments, or take them out. Gives those that it could.

        It can't where their values now add up to another sum than they did when learned.
        """
        every = dict.fromkeys(segments, slice(None))
        sums = self.sums(every, dict.fromkeys(segments, sign))
        differing = {s: -sign for s in segments if not np.array_equal(sums[s], s.sum)}
        self.sums({segment: every[segment] for segment in differing}, differing)
        return [segment for segment in segments if segment not in differing]

    def sums(
        self, chosen: Mapping[Segment, Array | slice], signs: Mapping[Segment, int]
    ) -> dict[Segment, Array]:
        """The summed values of each segment's chosen windows, which are pooled with any sign."""
        memory, ridge, first = self._memory, self._memory.ridge("forget"), 0
        sums = {segment: np.zeros(ridge.layer.size) for segment in chosen}
        wanted: dict[tuple[Calibration, Segment], Array] = {}
        for segment, rows in chosen.items():
            numbers, calibrations = self._nearest(segment)[rows], segment.rows["calibration"][rows]
            for number in np.unique(calibrations):
                calibration = self._subject.recording(segment.recording).calibrations[number]
                own = np.concatenate(
                    [
                        wanted.get((calibration, segment), []),
                        numbers[(calibrations == number) & (numbers >= 0)],
                    ]
                )
                wanted[calibration, segment] = np.sort(own).astype(int)
        for batch in self._batches() if wanted else ():
            here: dict[Calibration, dict[Segment, Array]] = defaultdict(dict)
            for (calibration, segment), numbers in wanted.items():
                if len(own := numbers[slice(*numbers.searchsorted([first, first + len(batch)]))]):
                    here[calibration][segment] = own - first
            first += len(batch)
            for calibration, places in here.items():
                samples = batch.samples[np.concatenate(list(places.values()))]
                values = ridge.layer(memory.features(memory.rig.apply(calibration, samples)))
                for segment, own in places.items():
                    part, values = np.split(values, [len(own)])
                    sums[segment] += column_sums(part)
                    if segment in signs:
                        ridge.gram(segment.view).add(part, signs[segment])
        return sums

    def _batches(self, known: Known = UNMARKED) -> Iterator[Windows]:
        return windows(self.recording, self._memory.layout, known, self._per_hop)

    def _same(self, segment: Segment) -> Array:
        return self._by_key(window_keys(segment.rows["fingerprint"], segment.rows["checksum"]))

    def _nearest(self, segment: Segment) -> Array:
        """The number of the window at each of the segment's places, or -1."""
        same = self._same(segment)
        known_as = segment.seen if segment.repeat else segment.rows["fingerprint"]
        return np.where(same >= 0, same, self._by_seen(known_as))


class _Index:
    """Finds values in an array. Of equal ones, it gives that with the least `rank`."""

    def __init__(self, values: Array, rank: Array | None = None) -> None:
        self._order = values.argsort(kind="stable") if rank is None else np.lexsort((rank, values))
        self._sorted = values[self._order]

    def __call__(self, values: Array) -> Array:
        if not len(self._sorted):
            return np.full(len(values), -1)
        at = self._sorted.searchsorted(values).clip(max=len(self._sorted) - 1)
        return np.where(self._sorted[at] == values, self._order[at], -1)
