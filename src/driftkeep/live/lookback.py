"""Keeps a stream's latest windows, so that labels can come after them."""

from collections import deque
from collections.abc import Sequence
from dataclasses import dataclass, replace
from itertools import takewhile

import numpy as np

from driftkeep.drift.calibration import Calibration
from driftkeep.events import Event
from driftkeep.io import LabelSpan, label_key
from driftkeep.recognition.session import Session, Take
from driftkeep.recognition.ticks import Stretch

_MOST_OPEN_SPANS = 64


@dataclass(slots=True)
class _Kept:
    """`window` is held only while it could still be learned."""

    start: float
    end: float
    label: str | None
    window: Stretch | None
    calibration: Calibration


class LookBack:
    """The windows of the last `seconds` of one take."""

    def __init__(self, session: Session, take: Take, seconds: float) -> None:
        self._memory, self._take, self._seconds = session.memory, take, seconds
        self._slack = 0.5 / self._memory.layout.rate
        self._kept: deque[_Kept] = deque()
        self._dropped_start = self._latest = -np.inf
        self._calibration, self._moved_at = take.calibration, -np.inf
        self._last: LabelSpan | None = None
        self._open: deque[LabelSpan] = deque(maxlen=_MOST_OPEN_SPANS)

    def keep(self, stretch: Stretch, events: Sequence[Event]) -> None:
        """Take windows that were just pushed, with the events that they caused."""
        before, self._latest = self._latest, float(stretch.end[-1])
        spans, oldest = list(self._open), self._latest - self._seconds
        # A label that was waiting for these windows gets them however long the push was.
        oldest = min([oldest, *(span.start for span in spans)])
        first = int(np.searchsorted(stretch.start, oldest))
        for n in range(first, len(stretch)):
            label = stretch.labels[n]
            # Indexing by an array copies, so that a large batch is not kept alive.
            window = stretch[np.array([n])] if label is None and stretch.fresh[n] else None
            start, end = float(stretch.start[n]), float(stretch.end[n])
            self._kept.append(_Kept(start, end, label, window, stretch.calibration))
        if first:
            self._dropped_start = float(stretch.start[first - 1])
        self._follow_sensor(events)
        self._open.clear()
        for span in spans:
            self._apply(span, before)
        while self._kept and self._kept[0].start < self._latest - self._seconds:
            self._dropped_start = max(self._dropped_start, self._kept.popleft().start)

    def label(self, span: LabelSpan) -> list[str]:
        """Teach the windows that lie wholly in the span, and say what could not be taught."""
        problems = []
        if span.start <= self._dropped_start + self._slack:
            problems.append(
                f"{_described(span)} reaches back past the last {self._seconds:g} s, and that "
                "part was not learned; a longer look-back would keep it"
            )
        self._cut_open_spans_at(span.start)
        last = self._last
        if last and last.label == span.label and abs(span.start - last.end) <= 3 * self._slack:
            # Windows that lie across the seam belong to the two spans together.
            span = replace(span, start=max(last.start, last.end - self._memory.layout.window))
        self._last = span
        if others := self._apply(span, -np.inf):
            problems.append(
                f"{_described(span)} contradicts '{others[0]}', which {len(others):,} of its "
                "windows were already learned as and remain"
            )
        return problems

    def _cut_open_spans_at(self, start: float) -> None:
        """A label that reaches into the future lasts only until the next one starts."""
        for number, span in enumerate(list(self._open)):
            if span.start < start < span.end:
                self._open[number] = replace(span, end=start)

    def _apply(self, span: LabelSpan, after: float) -> list[str]:
        """Label the span's windows that end after `after`. Gives the labels that differ."""
        if span.end > self._latest + self._slack:
            self._open.append(span)
        first, last = span.start - self._slack, span.end + self._slack
        newest = takewhile(lambda k: k.start >= first and k.end > after, reversed(self._kept))
        inside = [kept for kept in newest if kept.end <= last][::-1]
        others = [
            k.label for k in inside if k.label and label_key(k.label) != label_key(span.label)
        ]
        ready: list[Stretch] = []
        for kept in (kept for kept in inside if kept.window):
            assert kept.window
            window = kept.window.under(kept.calibration, self._memory)
            if ready and ready[0].calibration is not window.calibration:
                self._take.label_late(Stretch.join(ready), span.label)
                ready = []
            ready.append(window)
            kept.label, kept.window = span.label, None
        if ready:
            self._take.label_late(Stretch.join(ready), span.label)
        return others

    def _follow_sensor(self, events: Sequence[Event]) -> None:
        """A moved sensor is noticed late, so windows since it moved take the new calibration."""
        if self._take.calibration is self._calibration:
            return
        self._calibration = self._take.calibration
        moves = (event.time for event in events if event.kind == "virtual")
        self._moved_at = max(moves, default=self._moved_at)
        for kept in takewhile(lambda kept: kept.start >= self._moved_at, reversed(self._kept)):
            kept.calibration = self._calibration


def _described(span: LabelSpan) -> str:
    return f"'{span.label}' for {span.stream.subject} from {span.start:g} s to {span.end:g} s"
