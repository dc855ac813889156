"""Places late labels, whose times may be on a stream's own clock or in seconds into it."""

import math
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import replace

import numpy as np

from driftkeep.errors import InputError
from driftkeep.io.clocks.dates import MICRO, offset_at, offset_when, parse_moment
from driftkeep.io.clocks.timebase import Timebase
from driftkeep.io.clocks.track import Track
from driftkeep.io.labels.timeline import Labeller
from driftkeep.io.labels.vocabulary import UNLABELLED, Vocabulary
from driftkeep.io.options import Options
from driftkeep.io.text.rows import Span, as_number

_MOST_OPEN = 64
_SLACK = 2.0
"""In seconds: how far a label may run ahead of the rows, and how short it is unlikely to be."""
_ELAPSED = "seconds into the stream"


class LateLabels:
    """For one recording, whose time 0 has the stamp `zero`."""

    def __init__(
        self, base: Timebase, zero: float, options: Options, vocabulary: Vocabulary
    ) -> None:
        self._base, self._start, self._vocabulary = base, zero / base.per_second, vocabulary
        self._order, self._zone = options.date_order, options.zone
        self._known: set[str] = set()

    def place(self, span: Span, latest: float, shift: float = 0) -> tuple[float, float, int, str]:
        """Its start and end in seconds into the stream, its code, and a remark if it was unclear.

        `latest` is the time of the last row so far, and `shift` what a restart added to the clock.
        """
        if (code := self._vocabulary.code(span.label)) == UNLABELLED:
            raise InputError("the label names no activity")
        starts, ends = self._ways(span.start, shift), self._ways(span.end, shift)
        ways = {
            way: (starts[way], ends[way])
            for way in starts
            if starts[way] < ends.get(way, -math.inf)
        }
        if not ways:
            raise InputError("the label's start and end are not two times in order")
        fits = {
            w: (min(b, latest + _SLACK) - max(a, 0)) / min(b - a, 1e12)
            for w, (a, b) in ways.items()
        }
        fitting = [way for way in ways if fits[way] > 0]
        fitting = [way for way in fitting if ways[way][1] - ways[way][0] > _SLACK] or fitting
        fitting = [way for way in fitting if fits[way] >= 0.98 * max(fits[w] for w in fitting)]
        if not fitting:
            raise InputError("the label's times are outside the stream")
        # A sender keeps to one way, and a label often starts with the stream or ends just now.
        fitting = [way for way in fitting if way in self._known] or fitting
        best = min(
            fitting, key=lambda w: abs(ways[w][0]) > 0.1 and abs(ways[w][1] - latest) > _SLACK
        )
        is_clear = all(np.allclose(ways[way], ways[best], rtol=0, atol=0.1) for way in fitting)
        self._known = set(fitting)
        remark = f"the times of {span.label!r} fit in several ways, and are taken as {best}"
        return *ways[best], code, "" if is_clear else remark

    def _ways(self, cell: object, shift: float) -> dict[str, float]:
        base, start = self._base, self._start - shift
        with suppress(ValueError):
            number = as_number(cell)
            ways = {"the clock's own": number / base.per_second - start}
            ways |= {"seconds on its clock": number - start}
            ways = {} if base.counts_rows else ways
            for unit, size in (("s", 1), ("ms", 1e3)) if base.epoch is not None else ():
                ways[f"{unit} since 1970"] = number / size - (base.epoch or 0) - start
            return ways | {_ELAPSED: number}
        ways = {}
        for order in [self._order] if self._order else ["mdy", "dmy"]:
            if not (moment := parse_moment(str(cell), order)):
                continue
            seconds = moment.micros / MICRO
            if not moment.dated:
                return {
                    "times of day": (seconds - start - (base.epoch or 0) + 600) % 86400 - 600,
                    _ELAPSED: seconds,
                }
            if (moment.zone is None) != (base.zone is None):
                if not self._zone:
                    raise InputError(
                        "only one of the label and the stream names a zone; give --timezone"
                    )
                seconds += (
                    offset_when(seconds, self._zone)
                    if moment.zone
                    else -offset_at(seconds, self._zone)
                )
            ways[f"dates ({order})"] = seconds - (base.epoch or 0) - start
        return ways

    def labeller(
        self, spans: Sequence[tuple[Span, float, float]], name: str, notes: list[str]
    ) -> Labeller:
        """For several labels, each with the `latest` and `shift` of `place`."""
        placed: list[list[float]] = []
        for span, now, shift in spans:
            try:
                start, end, code, remark = self.place(span, now, shift)
                # A label that reaches into the future lasts only until the next one starts.
                for other in placed[-_MOST_OPEN:]:
                    if other[0] < start < other[1]:
                        other[1] = min(other[1], max(start, now))
                placed.append([start, end, code])
            except InputError as error:
                remark = f"{span.label!r} from {span.start} to {span.end} is left out: {error}"
            notes += [f"{name}: {remark}"] if remark else []
        table = np.reshape(placed, (-1, 3)).T
        return Labeller.of(table[:2], table[2].astype(int), self._vocabulary, True, "first")


def saved_labeller(
    track: Track,
    spans: Sequence[tuple[Span, float, int]],
    base: Timebase,
    options: Options,
    vocabulary: Vocabulary,
) -> Labeller:
    """For a saved stream's late labels, each with the last stamp and count of pieces above it."""
    assert track.sheet
    # After a restart the same stamps come again, so labels go by the mended time, as when live.
    restarted = bool(track.tally.restarts) and spans[-1][2] <= len(track.pieces)
    mended, arrivals = track.readings() if restarted else [], []
    for span, stamp, pieces in spans:
        stamp = track.last_stamp if track.was_local else stamp  # It was not made true time.
        now = mended[pieces - 1] if restarted else ((stamp - track.zero) / base.per_second, 0.0)
        arrivals.append((span, *now))
    own = base.zoned(track.origin, track.zero) if track.was_local else base
    placer = LateLabels(own, track.zero, options, vocabulary)
    labeller = placer.labeller(arrivals, track.sheet.name, track.sheet.notes)
    return replace(labeller, by_stamps=not restarted)
