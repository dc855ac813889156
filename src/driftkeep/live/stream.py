"""Learning from samples as they come, with the same session as `Recognizer.learn`."""

import copy
from collections.abc import Iterable
from dataclasses import dataclass, field
from typing import Any, NamedTuple, Self

import numpy as np

from driftkeep import store
from driftkeep.errors import InputError
from driftkeep.events import Event
from driftkeep.io import LabelSpan, LiveReader, LiveSamples, Stream, label_key
from driftkeep.live.lookback import LookBack
from driftkeep.recognition.session import Session, Take
from driftkeep.recognizer import Recognizer
from driftkeep.windows import Windower, Windows

_BATCH_WINDOWS = 256
_UNNAMED = "live"
"""The reader's name for a subject's only recording, which no later one can repeat."""


class Window(NamedTuple):
    """The answer for a window, given before its `label`, if it has one, was learned."""

    subject: str
    recording: str
    start: float
    end: float
    predicted: str | None
    confidence: float
    label: str | None


@dataclass
class Update:
    """The windows that closed, the events, and sentences on whatever was passed over."""

    windows: list[Window] = field(default_factory=list)
    events: list[Event] = field(default_factory=list)
    problems: list[str] = field(default_factory=list)


class _Lane(NamedTuple):
    """One open stream."""

    windower: Windower
    take: Take


class Live:
    """Teaches `model` from a stream, and answers each window as it closes.

    Parameters
    ----------
    model
        Changed in place. Labels wait a few windows before they count, so save it through
        `checkpoint`, or after `close`.
    look_back
        How many seconds old a window may be when its label comes.
    unknown
        False forces the best guess.
    **reading
        The keywords of `read`.

    Examples
    --------
    >>> from driftkeep.simulated import wearer
    >>> with Live(model := Recognizer()) as live:
    ...     update = live.push(wearer([("walking", 60)]).drop("label"))
    ...     len(update.windows), live.label(0, 60, "walking").events[0].kind
    (45, 'new_class')
    """

    def __init__(
        self,
        model: Recognizer,
        look_back: float = 1800,
        unknown: bool = True,
        **reading: Any,
    ) -> None:
        if not isinstance(model, Recognizer):
            raise InputError(f"a live stream needs a Recognizer, not a {type(model).__name__}")
        if not 0 <= look_back < np.inf:
            raise InputError(f"the look-back must be a number of seconds, not {look_back}")
        self.model, self._look_back, self._unknown = model, look_back, unknown
        self._reader = LiveReader(**reading)
        self._session = Session(model.memory, unknown) if model.memory else None
        self._lanes: dict[Stream, _Lane] = {}
        self._recent: dict[Stream, LookBack] = {}
        self._accepted: dict[Stream, bool] = {}
        self._update = Update()
        self._closed = False

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    @property
    def malformed(self) -> int:
        """How many lines `feed` has skipped."""
        return self._reader.malformed

    def push(self, chunk: Any) -> Update:
        """Take any number of rows: a frame, a mapping of columns or of one row, or an array."""
        if isinstance(chunk, str | bytes):
            raise InputError("`push` takes rows as a frame or an array; for text, call `feed`")
        return self._took(self._open_reader().push(chunk))

    def feed(self, text: str | bytes) -> Update:
        """Take CSV with its header first, or JSON lines, cut anywhere."""
        told = self._reader.problem
        update = self._took(self._open_reader().feed(text))
        if self._reader.problem != told:
            update.problems.append(f"skipped {self._reader.problem}")
        return update

    def label(self, start: Any, end: Any, label: str, subject: str | None = None) -> Update:
        """Label an earlier span, given on the stream's own clock or in seconds into it."""
        span = {"start": start, "end": end, "label": label, "subject": subject}
        reader = self._open_reader()
        try:
            arrivals = reader.push(span)
        except InputError as error:
            return Update(problems=[f"'{label}' from {start} to {end} was not learned: {error}"])
        return self._took(arrivals)

    def checkpoint(self, path: store.PathLike) -> None:
        """Save the model as if the stream ended here. The stream goes on undisturbed."""
        takes = [lane.take for lane in self._lanes.values()]
        model, session, takes = copy.deepcopy((self.model, self._session, takes))
        for take in takes:
            take.close()
        if session:
            session.close()
        model.save(path)

    def close(self) -> Update:
        """End the stream, learn what still waits, and give the last windows and events."""
        if self._closed:
            return Update()
        self._closed = True
        try:
            for arrival in self._reader.close():
                self._take(arrival)
        finally:
            for stream in list(self._lanes):
                self._end(stream)
            if self._session:
                self._session.close()
                self._pace_learner(streaming=False)
        return self._took([])

    def _pace_learner(self, streaming: bool) -> None:
        if self.model.memory and hasattr(learner := self.model.memory.learner, "keep_up"):
            learner.keep_up(streaming)

    def _open_reader(self) -> LiveReader:
        if self._closed:
            raise InputError("the stream is closed; start a new Live with the same model")
        return self._reader

    def _took(self, arrivals: Iterable[LiveSamples | LabelSpan]) -> Update:
        for arrival in arrivals:
            self._take(arrival)
        update, self._update = self._update, Update()
        if self._session:
            update.events = self._session.events.copy()
            update.problems += self._session.room.refusals
            self._session.events.clear()
            self._session.room.refusals.clear()
        return update

    def _take(self, arrival: LiveSamples | LabelSpan) -> None:
        stream = arrival.stream
        lane = self._lanes.get(stream) or self._begin(stream)
        if lane is None:
            return
        if isinstance(arrival, LabelSpan):
            self._update.problems += self._recent[stream].label(arrival)
            return
        rows = _BATCH_WINDOWS * lane.windower.layout.step
        for first in range(0, len(arrival.samples), rows):
            if windows := lane.windower.push(arrival.samples[first : first + rows]):
                self._answer(stream, lane, windows)

    def _begin(self, stream: Stream) -> _Lane | None:
        """A subject's new recording ends their others. One that goes on then runs beside it."""
        if stream not in self._accepted:
            self._accepted[stream] = self._accepts(stream)
            subject = label_key(stream.subject)
            for other in [other for other in self._lanes if label_key(other.subject) == subject]:
                self._end(other)
        if not self._accepted[stream]:
            return None
        memory = self.model.prepare([])
        self._session = self._session or Session(memory, self._unknown)
        self._pace_learner(streaming=True)
        take = self._session.open(stream, None if stream.origin else "one table")
        windower = Windower(memory.layout, stream.channels, stream.rate, take.known)
        self._recent[stream] = LookBack(self._session, take, self._look_back)
        return self._lanes.setdefault(stream, _Lane(windower, take))

    def _accepts(self, stream: Stream) -> bool:
        """One unfit stream must not end everyone's, but there is no use in going on with none."""
        try:
            self.model.prepare([stream])
        except InputError as error:
            if not self._lanes:
                raise
            self._update.problems.append(f"passing over {stream.subject}: {error}")
            return False
        return True

    def _end(self, stream: Stream) -> None:
        lane = self._lanes.pop(stream)
        if windows := lane.windower.close():
            self._answer(stream, lane, windows)
        lane.take.close()
        del self._recent[stream]

    def _answer(self, stream: Stream, lane: _Lane, windows: Windows) -> None:
        assert self._session
        stretch, told = (
            lane.take.measure(windows, remember=stream.name != _UNNAMED),
            len(self._session.events),
        )
        start, end, labels, predicted, confidence = lane.take.push(stretch)
        columns = (start.round(6), end.round(6), predicted, confidence, labels)
        self._update.windows += [
            Window(stream.subject, stream.name, *row)
            for row in zip(*(column.tolist() for column in columns), strict=True)
        ]
        self._recent[stream].keep(stretch, self._session.events[told:])
