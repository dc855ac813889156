"""One open stream: its windows, and the labels that come for it on lines of their own."""

from collections import deque
from dataclasses import replace

import numpy as np

from driftkeep.contract import Array
from driftkeep.io import UNLABELLED, LabelSpan, Samples, Stream, Vocabulary
from driftkeep.pipeline.answers import Answers
from driftkeep.pipeline.measuring import measure
from driftkeep.pipeline.session import Session
from driftkeep.pipeline.take import Take
from driftkeep.pipeline.units import WINDOWS_JUDGED, check_windows
from driftkeep.windows import Windower, Windows

_BATCH_WINDOWS = 256
_MOST_OPEN_SPANS = 64
_UNNAMED = "live"
"""The reader's name for a subject's only recording, which no later one can repeat."""


class Lane:
    """Rows are kept for `look_back` seconds. A `frozen` lane passes no label on to be learned."""

    def __init__(self, session: Session, stream: Stream, look_back: float, frozen: bool) -> None:
        self._memory, self._stream = session.memory, stream
        self._look_back, self._frozen, layout = look_back, frozen, session.memory.layout
        self.take = Take(session, stream, session.memory.view_of(stream))
        self.take.learning = not frozen
        self._windower = Windower(
            layout, stream.channels, stream.rate, self.take.known, 1, look_back
        )
        self._taught = session.latest
        self._unjudged: list[Array] | None = None
        if stream.guessed_units and self._taught.everyone.segments:
            self._unjudged = []
        self._slack = 0.25 / stream.rate
        self._open: deque[LabelSpan] = deque(maxlen=_MOST_OPEN_SPANS)

    def answer_at(self, per_hop: int) -> None:
        self._windower.per_hop = self.take.per_hop = per_hop

    def push(self, samples: Samples) -> list[Answers]:
        rows, answers = _BATCH_WINDOWS * self._memory.layout.step, []
        for first in range(0, len(samples), rows):
            part = samples[first : first + rows] if len(samples) > rows else samples
            windows = self._windower.push(self._labelled(part))
            self._check_units(windows)
            answers += self._answer(windows)
        return answers

    def _check_units(self, windows: Windows) -> None:
        if self._unjudged is not None and windows:
            self._unjudged.extend(windows.samples[windows.share == 1][:WINDOWS_JUDGED].copy())
            if len(self._unjudged) >= WINDOWS_JUDGED:
                first, self._unjudged = np.array(self._unjudged[:WINDOWS_JUDGED]), None
                check_windows(self._taught, self._stream, [first])

    def label(self, span: LabelSpan) -> list[str]:
        """Teach the windows whose middle lies in the span, and say what could not be taught."""
        problems, oldest = [], self._windower.latest - self._look_back
        if span.start < oldest - self._slack and oldest > 0:
            problems.append(
                f"{_described(span)} reaches back past the last {self._look_back:g} s, and that "
                "part was not learned; a longer look-back would keep it"
            )
        # A label that reaches into the future lasts only until the next one starts.
        for number, other in enumerate(list(self._open)):
            if other.start < span.start < other.end:
                self._open[number] = replace(other, end=span.start)
        if span.end > self._windower.latest:
            self._open.append(span)
        since, until = max(span.start, oldest) - self._slack, span.end - self._slack
        windows, others = self._windower.relabel(since, until, span.label)
        if windows:
            self.take.teach_late(windows)
        if others:
            problems.append(
                f"{_described(span)} contradicts '{min(others)}', which part of it was already "
                "learned as and remains"
            )
        return problems

    def close(self) -> list[Answers]:
        return [*self._answer(self._windower.close()), self.take.close()]

    def _labelled(self, samples: Samples) -> Samples:
        """The rows, where those with no label have that of any span that was waiting for them."""
        if not self._open:
            return samples
        vocabulary, codes = Vocabulary(), samples.codes.copy()
        for name in samples.names:
            vocabulary.code(name)
        for span in reversed(self._open):
            inside = (samples.time >= span.start - self._slack) & (
                samples.time < span.end - self._slack
            )
            codes[inside & (codes == UNLABELLED)] = vocabulary.code(span.label)
        waiting = [span for span in self._open if span.end > np.max(samples.time)]
        self._open = deque(waiting, _MOST_OPEN_SPANS)
        return replace(samples, codes=codes, names=vocabulary.names)

    def _answer(self, windows: Windows) -> list[Answers]:
        if not windows:
            return []
        job = self.take.enter(windows, remember=self._stream.name != _UNNAMED and not self._frozen)
        return [self.take.push(measure(self._memory, [job]))]


def _described(span: LabelSpan) -> str:
    return f"'{span.label}' for {span.stream.subject} from {span.start:g} s to {span.end:g} s"
