"""Sorts labelled windows into motions, teaches the learner, and reports what the labels changed."""

from collections.abc import Set
from dataclasses import dataclass, field

import numpy as np

from driftkeep.contract import Source, State
from driftkeep.drift import sentences
from driftkeep.drift.lookalikes import Usage
from driftkeep.drift.meanings import Judge, Verdict
from driftkeep.drift.motions import Moments, Motion, mean_row
from driftkeep.drift.novelty import Novelty
from driftkeep.drift.places import Place
from driftkeep.drift.references import References
from driftkeep.events import Event, Kind
from driftkeep.learners.sums import has_grown
from driftkeep.recognition.lesson import Lesson
from driftkeep.recognition.memory import Memory
from driftkeep.recognition.ticks import Stretch, Ticker
from driftkeep.recognition.wearer import Wearer

_SAME_MOTION, _MOST_MOTIONS_OF_A_LABEL = 0.4, 8
_SLACK = 0.8
_WEIGHT_OF_A_REFERENCE = 24  # before then, a recording can't be held against its own beginning


@dataclass
class Classroom:
    """What the subjects of one call share. `population` is as it stood when the call began."""

    memory: Memory
    events: list[Event] = field(default_factory=list)
    refusals: list[str] = field(default_factory=list)

    def __post_init__(self) -> None:
        self.population = self.memory.population()
        self.usage = Usage(self.population)
        self.concepts = {motion.concept for motion in self.memory.motions() if motion.settled}
        self.novelty = Novelty(self.memory.features, self.memory.motions())

    def tell(self, event: Event) -> Event:
        self.events.append(event)
        if getattr(self.memory.learner, "online", False):
            self.memory.learner.end_stage()
        return event


class Teacher:
    """One wearer's. It keeps `references`, the motions that their sensor is held against."""

    def __init__(self, room: Classroom, wearer: Wearer, references: References) -> None:
        self._room, self._memory, self._wearer = room, room.memory, wearer
        self._references = references
        self.judge = Judge(
            wearer.meanings,
            Ticker(self._memory).close_call,
            self._memory.features.drift_proof,
            self._memory.retell,
            room.usage.only_resembles,
        )
        self._first_lessons = {m.label: m.source.recording for m in self.judge.compared}
        self._last_lessons = dict(self._first_lessons)
        self._unsettled: dict[Motion, Place] = {}
        self._runs: dict[Motion, Place] = {}
        self._latest = 0.0

    def has_taught(self, label: str, but_for: Set[str]) -> bool:
        """Whether the label was taught outside `but_for`, the keys of some consecutive lessons."""
        ends = (self._first_lessons.get(label), self._last_lessons.get(label))
        return any(key is not None and key not in but_for for key in ends)

    def teach(self, lesson: Lesson, place: Place, tick: Stretch) -> None:
        self._latest, runs = float(tick.end[-1]), {}
        calibration = lesson.calibrate(tick.calibration)
        for label, piece in tick.by_label().items():
            if label is None:
                continue
            began = place._replace(time=float(piece.start[0]))
            motion = self._sort(lesson, label, piece, began)
            runs[motion] = self._runs.get(motion, began)
            lesson.record(piece.marks, piece.checks, motion, calibration)
            inputs = self._memory.inputs(piece.x, piece.samples, piece.calibration)
            self._memory.learner.learn(
                inputs, np.full(len(piece), motion.concept, object), motion.source
            )
            self._judge(lesson, motion, len(piece), runs[motion])
        self._runs = runs

    def conclude(self, lesson: Lesson) -> None:
        for motion in lesson.motions:
            motion.moments = motion.moments.rounded()
            self._room.novelty.update(motion)
        self.judge.conclude(lesson.motions)
        for motion in lesson.motions:
            self._welcome(lesson, motion)
            self._unsettled.pop(motion, None)
        if lesson.motions:
            self._refer(lesson)

    def _sort(self, lesson: Lesson, label: str, piece: Stretch, began: Place) -> Motion:
        """Add the windows to the lesson's likest motion of that label, or start a new one."""
        moments = Moments.of(piece.x, self._memory.window_weight)
        pose = self._memory.rig.adjusted(piece.calibration, mean_row(piece.poses))
        alike = [motion for motion in lesson.motions if motion.label == label]
        # A few neighbouring windows stray further from their bout than chance would have it.
        slack = _SLACK / max(2, moments.weight)
        distances = [moments.distance(m.moments) - (slack if m.lasting else _SLACK) for m in alike]
        if alike and (min(distances) < _SAME_MOTION or len(alike) == _MOST_MOTIONS_OF_A_LABEL):
            motion = alike[distances.index(min(distances))]
            motion.take(len(piece), moments, pose)
            return motion
        source = Source(self._wearer.name, lesson.key, str(len(lesson.motions)))
        motion = Motion(source, label, label, len(piece), moments, pose)
        lesson.motions.append(motion)
        self._wearer.meanings.motions.append(motion)
        self._unsettled[motion] = began
        return motion

    def _judge(self, lesson: Lesson, motion: Motion, windows: int, began: Place) -> None:
        old_context = self._wearer.meanings.contexts.current
        if verdict := self.judge.weigh(motion, windows * self._memory.window_weight):
            lesson.switches.append((verdict.switch, self._changed(verdict, began, old_context)))
        if grown := has_grown(motion.windows, windows):
            self._room.novelty.update(motion)
        self._welcome(lesson, motion)
        if grown and motion.moments.weight >= _WEIGHT_OF_A_REFERENCE:
            self._refer(lesson)

    def _refer(self, lesson: Lesson) -> None:
        own = [motion for motion in lesson.motions if motion.lasting]
        for motion in own:
            self._first_lessons.setdefault(motion.label, lesson.key)
            self._last_lessons[motion.label] = lesson.key
        self._references.set_own(list(dict.fromkeys(own + self.judge.compared)))

    def _welcome(self, lesson: Lesson, motion: Motion) -> None:
        """The first motion of a concept to settle is a new class."""
        began = self._unsettled.pop(motion, None) if motion.settled else None
        if began and motion.concept not in self._room.concepts:
            self._room.concepts.add(motion.concept)
            sentence = sentences.new_class(str(began), motion.label)
            evidence = {"label": motion.label, "windows": motion.windows}
            lesson.notices.append(self._tell("new_class", began, sentence, evidence))

    def _changed(self, verdict: Verdict, began: Place, old_context: int) -> Event:
        evidence = {
            "was": verdict.was,
            "label": verdict.switch.label,
            "distance": round(verdict.distance, 3),
            "windows": round(verdict.evidence / self._memory.window_weight),
            "context": self._wearer.meanings.contexts.current,
        }
        sentence = sentences.changed_meaning(str(began), verdict, old_context)
        return self._tell("recalled" if verdict.recalled else "real", began, sentence, evidence)

    def _tell(self, kind: Kind, began: Place, sentence: str, evidence: State) -> Event:
        subject, name = self._wearer.name, began.recording
        undo = f"model.forget(data, recording={name!r})" if kind in ("real", "recalled") else None
        return self._room.tell(
            Event(kind, subject, began.time, sentence, self._latest, name, evidence, undo)
        )
