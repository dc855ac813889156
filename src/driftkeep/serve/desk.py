"""The model and the open recordings, with every edit saved before it is acknowledged."""

from collections import deque
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from itertools import count
from pathlib import Path
from typing import NamedTuple

from driftkeep import store
from driftkeep._support.wording import counted
from driftkeep.analysis.wording import length
from driftkeep.calibration.adjustment import Calibration
from driftkeep.contract import State
from driftkeep.errors import InputError
from driftkeep.io import UNLABELLED, Recording, Stream, Vocabulary, as_text, label_key
from driftkeep.limits import MAX_OPEN_BYTES, MAX_OPEN_RECORDINGS
from driftkeep.loading import load_recognizer
from driftkeep.pipeline import units
from driftkeep.pipeline.answers import NOT_WORN
from driftkeep.recognizer import Recognizer
from driftkeep.serve import excerpts
from driftkeep.serve.item import Item
from driftkeep.serve.schemas import Label, Renaming, Step
from driftkeep.serve.signal import Signal
from driftkeep.serve.spans import Span, joined, painted, runs_in

_MOST_UNDOS, _MOST_STEPS = 30, 200


class _Before(NamedTuple):
    state: State
    labels: dict[Item, list[Span]]


class Desk:
    """Edits take turns through the model's lock. What they publish can be read without it.

    `saved` is the model's version and state. `on_change` is called when there is more to answer.
    """

    def __init__(self, model: Recognizer, path: Path) -> None:
        self.model, self.path = model, path
        self.items: dict[int, Item] = {}
        self.steps: list[Step] = []
        self.activities, self.events = model.classes, model.events
        self.saved = (0, model.state())
        self.on_change: Callable[[], None] = lambda: None
        self._undos: deque[_Before] = deque(maxlen=_MOST_UNDOS)
        self._stamp, self._ids = _stamp(path), count(1)

    @property
    def version(self) -> int:
        return self.saved[0]

    @property
    def can_undo(self) -> bool:
        return bool(self._undos)

    def open(self, recordings: Sequence[Recording]) -> list[Item]:
        """Take in all of a file's recordings, or none."""
        self.check_room(len(recordings))
        signals, given = [], []
        for recording in recordings:
            signal, runs = Signal(recording, recording.name), []
            for samples in recording.chunks():
                signal.append(samples)
                runs += runs_in(samples, signal.rate)
                self.check_room(more_bytes=signal.bytes)
            if signal.begins:
                signals.append(signal)
                given.append(joined(runs))
        with self.model.lock:
            memory = self.model.prepare(signals)
            units.check_recordings(self.model.derived(), recordings)
            items = [self._add(signal) for signal in signals]
            for item, labels in zip(items, given, strict=True):
                item.labels = painted(labels, excerpts.learned_spans(memory, item.signal))
            self._publish(self.model.state())
        return items

    def open_stream(self, stream: Stream, name: str) -> Item:
        with self.model.lock:
            self.check_room(1)
            is_new = self.model.memory is None
            self.model.prepare([stream])
            if is_new:
                self._publish(self.model.state())
            return self._add(Signal(stream, name), is_live=True)

    def check_room(self, more: int = 0, more_bytes: int = 0) -> None:
        if len(self.items) + more > MAX_OPEN_RECORDINGS:
            raise InputError(f"at most {MAX_OPEN_RECORDINGS:,} recordings can be open")
        if more_bytes + sum(item.signal.bytes for item in self.items.values()) > MAX_OPEN_BYTES:
            raise InputError(f"at most {MAX_OPEN_BYTES >> 30} GiB of signal can be open")

    def spelt(self, label: str) -> str:
        """The label as the model writes it. Refuses one that names no activity."""
        if Vocabulary().code(label) == UNLABELLED or label_key(label) == NOT_WORN:
            raise InputError(f"'{label}' names no activity; give it another name")
        return next(
            (k for k in self.activities if label_key(k) == label_key(label)), as_text(label)
        )

    def label(self, item: Item, span: Span, goes_on: bool = False) -> Step:
        """Learn a span. One that `goes_on` from the last step's is undone together with it."""
        duration = item.signal.duration + 1 / item.signal.rate
        if span.start >= span.end:
            raise InputError("a label must end after it starts")
        if span.start >= duration or span.end <= 0:
            raise InputError(
                f"{span.start:g} s to {span.end:g} s is outside {item.signal.name}, which lasts "
                f"{duration:g} s; give seconds into the recording"
            )
        span = Span(max(0, span.start), min(span.end, duration), self.spelt(span.label))
        with self._editing() as step:
            self._teach(item, [span], step)
            last = self.steps[-1] if goes_on and self._undos else None
            if last and last.span and last.recording == item.id and _follows(span, last.span):
                span = span._replace(start=last.span.start)
                step.id, step.question = last.id, step.question or last.question
            step.text = f"{length(span.end - span.start)} of {span.label}"
            step.span = Label(start=span.start, end=span.end, label=span.label)
        return step

    def learn_given(self, item: Item) -> Step:
        """Learn the labels that came with the file."""
        if not (spans := [span._replace(learned=True) for span in item.labels if not span.learned]):
            raise InputError(f"{item.signal.name} has no label that is not learned already")
        return self.label_all(item, spans)

    def label_all(self, item: Item, spans: list[Span]) -> Step:
        """Learn the reader's spans, which are in order, as one step."""
        with self._editing() as step:
            self._teach(item, spans, step)
            step.text = f"{counted(len(spans), 'label')} of {item.signal.name}"
        return step

    def rename(self, old: str, new: str, subject: str | None) -> Step:
        with self._editing() as step:
            self.model.rename(old, new, subject)
            step.text = f"{old} is now {new}" + (f" for {subject}" if subject else "")
            for item in self.items.values() if subject is None else ():
                item.labels = joined(
                    span._replace(label=as_text(new))
                    if label_key(span.label) == label_key(old)
                    else span
                    for span in item.labels
                )
        self.dismiss_questions(new)
        return step

    def dismiss_questions(self, label: str) -> None:
        for step in self.steps:
            if step.question and label_key(step.question.new) == label_key(label):
                step.question = None

    def undo(self) -> Step:
        """Take the last step back, and give it."""
        with self.model.lock:
            with self._saving():
                if not self._undos:
                    raise InputError("there is nothing to undo")
                self._restore(self._undos[-1])
            self._undos.pop()
            *self.steps, step = self.steps
        return step

    def _add(self, signal: Signal, is_live: bool = False) -> Item:
        taken, name = {item.signal.name for item in self.items.values() if is_live}, signal.name
        keys, numbers = {item.key for item in self.items.values()}, count(2)
        while signal.name in taken or (signal.subject, signal.name) in keys:
            signal.name = f"{name}-{next(numbers)}"
        item = Item(next(self._ids), signal, is_live)
        self.items = self.items | {item.id: item}
        return item

    def _teach(self, item: Item, spans: list[Span], step: Step) -> None:
        outcome = excerpts.teach(self.model, item.signal, spans, self._calibration(item, spans[0]))
        item.labels = painted(item.labels, spans)
        step.recording, step.notes = item.id, outcome.refusals
        for event in outcome.events:
            if old := event.evidence.get("resembles"):
                step.question = Renaming(
                    old=old, new=event.evidence["label"], subject=event.subject
                )

    def _calibration(self, item: Item, span: Span) -> Calibration | None:
        """How the sensor sat at the span: a few seconds alone would not show that it had moved."""
        middle, answered = (span.start + span.end) / 2, item.answered
        if answered and (middle <= answered.features.latest or not item.is_live):
            return answered.features.calibration_at(middle)
        followed = self.model.prepare([]).subject(item.signal.subject).recordings
        followed = [own for own in followed if own.extent] if item.is_live else []
        return followed[-1].calibrations[-1] if followed else None

    @contextmanager
    def _editing(self) -> Iterator[Step]:
        """A step to fill in. Given the last one's `id`, it takes that one's place."""
        with self.model.lock:
            with self._saving() as before:
                yield (step := Step(id=self.version + 1, text=""))
            if step.id == self.version:
                self._undos.append(before)
            earlier = [own for own in self.steps[-_MOST_STEPS:] if own.id != step.id]
            step.id, self.steps = self.version, [*earlier, step]

    @contextmanager
    def _saving(self) -> Iterator[_Before]:
        """The edit is on the disk when the block ends, or else all is as it was."""
        with store.locked(self.path):
            self._take_up_other_writers()
            before = _Before(self.saved[1], {item: item.labels for item in self.items.values()})
            try:
                yield before
                store.write(self.path, "recognizer", state := self.model.state())
            except BaseException:
                self._restore(before)
                raise
            self._stamp = _stamp(self.path)
            self._publish(state)

    def _take_up_other_writers(self) -> None:
        """A command may have taught the model or made it forget. Undo must not revert that."""
        if (stamp := _stamp(self.path)) != self._stamp:
            on_disk = load_recognizer(self.path, "not of recordings") if stamp else Recognizer()
            vars(self.model).update(vars(on_disk), lock=self.model.lock)
            self._undos.clear()
            self._stamp = stamp
            self._publish(self.model.state())

    def _restore(self, before: _Before) -> None:
        self.model.memory = Recognizer.from_state(before.state).memory
        for item, labels in before.labels.items():
            item.labels = labels

    def _publish(self, state: State) -> None:
        self.activities, self.events = self.model.classes, self.model.events
        self.saved = (self.version + 1, state)
        self.on_change()


def _follows(span: Span, earlier: Label) -> bool:
    return earlier.label == span.label and abs(earlier.end - span.start) < 1


def _stamp(path: Path) -> tuple[int, int, int] | None:
    if not path.exists():
        return None
    facts = path.stat()
    return facts.st_ino, facts.st_size, facts.st_mtime_ns
