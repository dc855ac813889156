"""Learning from samples as they come, with the same session as `Recognizer.learn`."""

import copy
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from functools import partial
from typing import Any, NamedTuple, Self

import numpy as np

from driftkeep import store
from driftkeep.errors import InputError
from driftkeep.events import Event
from driftkeep.io import LabelSpan, LiveReader, LiveSamples, Stream, label_key
from driftkeep.live.lane import Lane
from driftkeep.pipeline.answers import Answers
from driftkeep.pipeline.devices import view_notes
from driftkeep.pipeline.lagging import LaggedSmoother
from driftkeep.pipeline.session import Manner, Session
from driftkeep.pipeline.smoothing import Chain
from driftkeep.recognizer import Recognizer

_LONGEST_LAG = 600.0


class Window(NamedTuple):
    """The answer for one window, given before its label was learned.

    Attributes
    ----------
    subject, recording
        Whose stream it is, and the stream's name.
    start, end
        Seconds into the stream.
    predicted, confidence
        The answer, and the chance that the best guess is right.
    label
        Its label if it had one by then, or None.
    """

    subject: str
    recording: str
    start: float
    end: float
    predicted: str | None
    confidence: float
    label: str | None


@dataclass
class Update:
    """What a `Live` has to tell since its last call.

    Attributes
    ----------
    windows
        A `Window` for each answer.
    events
        The changes that were noticed.
    problems
        A sentence on each thing that was passed over.
    """

    windows: list[Window] = field(default_factory=list)
    events: list[Event] = field(default_factory=list)
    problems: list[str] = field(default_factory=list)


class Live:
    """Teaches `model` from a stream, and answers each window as it closes.

    Parameters
    ----------
    model
        Changed in place. Labels wait a few windows before they count, so save it through
        `checkpoint`, or after `close`. It may be edited, or taught otherwise, meanwhile.
    look_back
        How many seconds old a window may be when its label comes.
    unknown
        False forces the best guess.
    smooth
        Seconds by which answers are held back, so that later windows can vote. None for no
        smoothing. With 0, only earlier windows vote.
    frozen
        True learns nothing and leaves `model` as it is. A moved sensor is still followed.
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
        smooth: float | None = None,
        frozen: bool = False,
        **reading: Any,
    ) -> None:
        if not isinstance(model, Recognizer):
            raise InputError(f"a live stream needs a Recognizer, not a {type(model).__name__}")
        if not 0 <= look_back < np.inf:
            raise InputError(f"the look-back must be a number of seconds, not {look_back}")
        if smooth is not None and not 0 <= smooth <= _LONGEST_LAG:
            raise InputError(
                f"smoothing takes a lag of 0 to {_LONGEST_LAG:g} seconds, not {smooth}"
            )
        with model.lock:
            self.model = copy.deepcopy(model) if frozen else model
        self._look_back = 0 if frozen else look_back
        self._unknown, self._smooth, self._frozen = unknown, smooth, frozen
        self._reader = LiveReader(**reading)
        self._session: Session | None = None
        self._lanes: dict[Stream, Lane] = {}
        self._accepted: dict[Stream, bool] = {}
        self._update = Update()
        self._closed = False
        self._per_hop, self._windows_at_review = 1, 0

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    @property
    def malformed(self) -> int:
        """How many lines `feed` has skipped."""
        return self._reader.malformed

    def push(self, chunk: Any) -> Update:
        """Take the stream's next rows, answer the windows that they complete, and learn.

        Parameters
        ----------
        chunk
            Any number of rows: a frame, a mapping of columns or of one row, or an array.

        Returns
        -------
        Update
            The new answers, events and problems.
        """
        if isinstance(chunk, str | bytes):
            raise InputError("`push` takes rows as a frame or an array; for text, call `feed`")
        with self.model.lock:
            return self._took(self._open_reader().push(chunk))

    def feed(self, text: str | bytes) -> Update:
        """Take the stream's next text, as `push` takes rows. Malformed lines are skipped.

        Parameters
        ----------
        text
            CSV with its header first, or JSON lines. It may be cut anywhere.

        Returns
        -------
        Update
            As from `push`.
        """
        with self.model.lock:
            told = self._reader.problem
            update = self._took(self._open_reader().feed(text))
            if self._reader.problem != told:
                update.problems.append(f"skipped {self._reader.problem}")
            return update

    def take(self, arrivals: Iterable[LiveSamples | LabelSpan]) -> Update:
        """Take rows that were read already, so that each of several senders can have a reader.

        Parameters
        ----------
        arrivals
            The samples and label spans that a `driftkeep.io.LiveReader` gave.

        Returns
        -------
        Update
            As from `push`.
        """
        with self.model.lock:
            self._open_reader()
            return self._took(arrivals)

    def end(self, stream: Stream) -> Update:
        """End one of the streams that `take` was given, and let the others go on.

        Parameters
        ----------
        stream
            The `stream` of one of those arrivals.

        Returns
        -------
        Update
            Its last answers, events and problems.
        """
        with self.model.lock:
            self._follow_edits()
            self._accepted.pop(stream, None)
            if stream in self._lanes:
                self._end(stream)
            return self._drained()

    def label(self, start: Any, end: Any, label: str, subject: str | None = None) -> Update:
        """Label a span of the stream, and learn the windows whose middles lie in it.

        Parameters
        ----------
        start, end
            Times on the stream's own clock, or seconds into the stream. Windows older than
            `look_back` are no longer held.
        label
            The activity.
        subject
            Whose stream it is. Needed where there are several.

        Returns
        -------
        Update
            As from `push`. Its `problems` say so if the label was not learned.
        """
        span = {"start": start, "end": end, "label": label, "subject": subject}
        with self.model.lock:
            reader = self._open_reader()
            try:
                arrivals = reader.push(span)
            except InputError as error:
                problem = f"'{label}' from {start} to {end} was not learned: {error}"
                return Update(problems=[problem])
            return self._took(arrivals)

    def checkpoint(self, path: store.PathLike) -> None:
        """Save the model as if the stream ended here. The stream goes on undisturbed.

        Parameters
        ----------
        path
            The file to write, for `driftkeep.load`.
        """
        with self.model.lock:
            self._follow_edits()
            takes = [lane.take for lane in self._lanes.values()]
            model, session, takes = copy.deepcopy((self.model, self._session, takes))
        for take in takes:
            take.close()
        if session:
            session.close()
        model.save(path)

    def close(self) -> Update:
        """End the stream, and learn what still waits. Leaving a `with` block calls this.

        Returns
        -------
        Update
            The last answers, events and problems. Empty if the stream was closed already.
        """
        with self.model.lock:
            if self._closed:
                return Update()
            self._closed = True
            self._follow_edits()
            try:
                for arrival in self._reader.close():
                    self._take(arrival)
            finally:
                for stream in list(self._lanes):
                    self._end(stream)
                if self._session:
                    self._session.close()
                    self._pace_learner(streaming=False)
            return self._drained()

    def _pace_learner(self, streaming: bool) -> None:
        if self.model.memory and (learner := self.model.memory.network):
            learner.keep_up(streaming)

    def _open_reader(self) -> LiveReader:
        if self._closed:
            raise InputError("the stream is closed; start a new Live with the same model")
        return self._reader

    def _follow_edits(self) -> None:
        """Take up whatever was done to the model since the last call."""
        if (session := self._session) is None:
            return
        if self.model.memory is not session.memory:
            self._session, self._lanes = None, {}
        elif session.edits != session.memory.edits:
            session.start_from(self.model.derived())
            self._review_hop()
            for lane in self._lanes.values():
                lane.take.resume()

    def _took(self, arrivals: Iterable[LiveSamples | LabelSpan]) -> Update:
        self._follow_edits()
        for arrival in arrivals:
            self._take(arrival)
        return self._drained()

    def _drained(self) -> Update:
        update, self._update = self._update, Update()
        update.problems += self._reader.notices()
        if self._session:
            update.events = self._session.events.copy()
            update.problems += self._session.refusals
            self._session.events.clear()
            self._session.refusals.clear()
        return update

    def _take(self, arrival: LiveSamples | LabelSpan) -> None:
        stream = arrival.stream
        if (lane := self._lanes.get(stream) or self._begin(stream)) is None:
            return
        if not isinstance(arrival, LabelSpan):
            lane.answer_at(self._per_hop)
            try:
                self._show(stream, lane.push(arrival.samples))
            except InputError as error:
                self._lanes.pop(stream).take.close()
                self._pass_over(stream, error)
        elif self._frozen:
            self._update.problems.append(f"'{arrival.label}' was not learned: the model is frozen")
        else:
            self._update.problems += lane.label(arrival)
        assert self._session
        if self._session.fine_windows > 1.25 * self._windows_at_review:
            self._review_hop()

    def _review_hop(self) -> None:
        """Short bouts may have been taught, which need more answers and another smoothing."""
        assert self._session
        self._windows_at_review, self._per_hop = self._session.fine_windows, self.model.per_hop()
        if self._smooth is not None:
            self._session.latest.bouts = self.model.derived().bouts

    def _begin(self, stream: Stream) -> Lane | None:
        """A subject's new recording ends their others. One that goes on then runs beside it."""
        if stream not in self._accepted:
            self._accepted[stream] = self._accepts(stream)
            subject = label_key(stream.subject)
            for other in [other for other in self._lanes if label_key(other.subject) == subject]:
                self._end(other)
        if not self._accepted[stream]:
            return None
        memory = self.model.prepare([stream])
        if self._session is None:
            self._session = Session(
                self.model.derived(), Manner(self.model.recalibrate, self._unknown)
            )
            self._review_hop()
        self._pace_learner(streaming=True)
        lane = self._lanes[stream] = Lane(self._session, stream, self._look_back, self._frozen)
        if self._smooth is not None:
            chain = partial(_chain, self._session, stream.subject)
            smoother = LaggedSmoother(self._smooth, memory.layout, self._unknown, chain)
            lane.take.answering.smoother = smoother
        return lane

    def _accepts(self, stream: Stream) -> bool:
        try:
            memory = self.model.prepare([stream])
        except InputError as error:
            self._pass_over(stream, error)
            return False
        self._update.problems += view_notes(memory, [stream], learning=not self._frozen)
        return True

    def _pass_over(self, stream: Stream, error: InputError) -> None:
        """One unfit stream must not end everyone's, but there is no use in going on with none."""
        self._accepted[stream] = False
        seen = {label_key(other.subject) for other in self._accepted}
        if not self._lanes and len(seen) >= self._reader.subjects:
            del self._accepted[stream]
            raise error
        self._update.problems.append(f"passing over {stream.subject}: {error}")

    def _end(self, stream: Stream) -> None:
        self._show(stream, self._lanes.pop(stream).close())

    def _show(self, stream: Stream, answers: list[Answers]) -> None:
        for start, end, labels, predicted, confidence, _ in answers:
            columns = (start.round(6), end.round(6), predicted, confidence, labels)
            self._update.windows += [
                Window(stream.subject, stream.name, *row)
                for row in zip(*(column.tolist() for column in columns), strict=True)
            ]


def _chain(
    session: Session, subject: str, labels: Sequence[str], hop: float, weight: float
) -> Chain:
    return Chain.of(session.latest.bouts_of(session.memory.subject(subject), labels), hop, weight)
