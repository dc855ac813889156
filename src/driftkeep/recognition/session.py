"""Test, then train, on windows as they come. `learn` and `watch` both run this."""

from dataclasses import replace
from datetime import datetime
from typing import Protocol

import numpy as np

from driftkeep.contract import Array
from driftkeep.drift.calibration import Calibration
from driftkeep.events import Event
from driftkeep.io import label_key
from driftkeep.recognition.answers import Answers, decide, probabilities
from driftkeep.recognition.lesson import Lesson, identity
from driftkeep.recognition.measuring import Job, measure
from driftkeep.recognition.memory import Memory
from driftkeep.recognition.pupil import Pupil
from driftkeep.recognition.teacher import Classroom
from driftkeep.recognition.ticks import Stretch, Ticker
from driftkeep.windows import Windows

_RECALIBRATED = 256


class Origin(Protocol):
    """A recording or a live stream."""

    @property
    def subject(self) -> str: ...
    @property
    def name(self) -> str: ...
    @property
    def origin(self) -> datetime | None: ...


class Session:
    """Several subjects may each have one take open. `events` grows as they are noticed.

    What is learned never depends on the answers, so `answering=False` saves their cost.
    """

    def __init__(self, memory: Memory, unknown: bool = True, answering: bool = True) -> None:
        self.memory, self.unknown, self.answering = memory, unknown, answering
        self.room = Classroom(memory)
        self.repeated_windows = 0
        self._spellings = memory.spellings()
        self._pupils: dict[str, Pupil] = {}

    @property
    def events(self) -> list[Event]:
        return self.room.events

    def open(self, source: Origin, table: object = None) -> "Take":
        """`table` is the same for undated recordings that were read from one table."""
        key = label_key(source.subject)
        if key not in self._pupils:
            self._pupils[key] = Pupil(self.room, self.memory.wearer(source.subject))
        return Take(self, self._pupils[key], source, table)

    def dismiss(self, subject: str) -> None:
        """Teach all that waits for this subject, whose takes are closed."""
        if pupil := self._pupils.pop(label_key(subject), None):
            pupil.release()
            pupil.wearer.tidy()

    def close(self) -> None:
        """End the stage, and drop from `events` any that hindsight has withdrawn."""
        for subject in list(self._pupils):
            self.dismiss(subject)
        self.memory.reconcile()
        self.memory.learner.end_stage()
        wearers = {event.subject: self.memory.wearer(event.subject) for event in self.events}
        kept = {id(e) for w in wearers.values() for lesson in w.lessons for e in lesson.events}
        self.events[:] = [event for event in self.events if id(event) in kept]

    def spelled(self, labels: Array) -> Array:
        """The labels as the model first saw them written."""
        given = labels.tolist()
        names = {
            label: label and self._spellings.setdefault(label_key(label), label)
            for label in dict.fromkeys(given)
        }
        same = all(label == name for label, name in names.items())
        return labels if same else np.array([names[label] for label in given], object)


class Take:
    """One recording on its way through a session. Cut its windows with `known` as their marks.

    Opening a take, `enter` and `measure` may run ahead of `push` and `close`.
    """

    def __init__(self, session: Session, pupil: Pupil, source: Origin, table: object) -> None:
        self._session, self._memory, self._pupil = session, session.memory, pupil
        self._source, self._table = source, table
        pupil.ledger.turn_page()
        self.known = pupil.ledger.known
        self._ticker = Ticker(self._memory)
        self._lesson: Lesson | None = None
        self._tick: list[Stretch] = []

    @property
    def calibration(self) -> Calibration:
        return self._pupil.monitor.calibration

    def enter(self, windows: Windows, remember: bool = True) -> tuple[Array, Array]:
        """The windows' labels, and which of them were not learned before."""
        labels = self._session.spelled(windows.labels)
        return labels, self._pupil.ledger.fresh(windows, labels, self._source.name, remember)

    def measure(self, windows: Windows, remember: bool = True) -> Stretch:
        """The work that needs no verdict. `remember` lets later recordings know these windows."""
        job = Job(windows, self.calibration)
        return Stretch.of(job, measure(self._memory, [job])[0], *self.enter(windows, remember))

    def push(self, stretch: Stretch) -> Answers:
        """Answer each window from those before it, and learn it once its tick is complete."""
        if not self._lesson:
            known_as = identity(stretch.marks, stretch.checks)
            labelled = any(stretch.labels[stretch.fresh])
            self._lesson = self._pupil.begin(known_as, self._source.name, self._table, labelled)
        answers: list[Answers] = []
        while len(stretch):
            # Features are made anew a little at a time, as the calibration may soon change again.
            head = stretch if stretch.calibration is self.calibration else stretch[:_RECALIBRATED]
            stretch = stretch[
                self._push_ticks(head.under(self.calibration, self._memory), answers) :
            ]
        return Answers.join(answers)

    def _push_ticks(self, stretch: Stretch, answers: list[Answers]) -> int:
        """Go on while the calibration holds, and give the number of windows done."""
        done = 0
        while done < len(stretch) and stretch.calibration is self.calibration:
            count, complete = self._ticker.take(stretch.labels[done:])
            self._tick.append(part := stretch[done : done + count])
            done += count
            if self._session.answering:
                answers.append(self._answer(part))
            if complete:
                self._review()
        return done

    def label_late(self, stretch: Stretch, label: str) -> None:
        """Learn windows that were pushed earlier with no label."""
        assert self._lesson
        labels = self._session.spelled(np.full(len(stretch), label, object))
        stretch, ticker = replace(stretch, labels=labels)[stretch.fresh], Ticker(self._memory)
        while len(stretch):
            count, _ = ticker.take(stretch.labels)
            self._pupil.teach_late(self._lesson, self._source.origin, stretch[:count])
            stretch = stretch[count:]
        self._lesson.calibrate(self.calibration)

    def close(self) -> None:
        self._review()
        if self._lesson:
            self._pupil.end(self._lesson)

    def _answer(self, part: Stretch) -> Answers:
        pupil, session = self._pupil, self._session
        inputs = self._memory.inputs(part.x, part.samples, part.calibration)
        compared = pupil.teacher.judge.compared
        labels, chances = probabilities(self._memory, pupil.wearer, compared, part.x, inputs)
        novelty = session.room.novelty(part.x) if session.unknown else None
        return Answers(part.start, part.end, part.labels, *decide(labels, chances, novelty))

    def _review(self) -> None:
        if not self._tick or not self._lesson:
            return
        tick, self._tick = Stretch.join(self._tick), []
        if not tick.fresh.all():
            self._session.repeated_windows += int(np.count_nonzero(~tick.fresh))
            tick = tick[tick.fresh]
        if len(tick):
            was_in_doubt = self._pupil.monitor.in_doubt
            self._pupil.review(self._lesson, self._source.origin, tick)
            if self._pupil.monitor.in_doubt and not was_in_doubt:
                self._ticker.hurry()
