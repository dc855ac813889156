"""All that is computed from a memory's segments, each part when it is first needed."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass
from functools import cached_property, partial
from itertools import compress
from typing import Protocol

import numpy as np

from driftkeep.calibration.rig import Rig
from driftkeep.contract import Array, Learner
from driftkeep.drift import meaning, settings
from driftkeep.drift.monitor import Monitor
from driftkeep.drift.novelty import Novelty
from driftkeep.drift.references import References
from driftkeep.io import label_key
from driftkeep.learners.ridge import Ridge
from driftkeep.memory.bouts import Bouts
from driftkeep.memory.memory import Memory
from driftkeep.memory.segment import Concept, Segment
from driftkeep.memory.subject import Subject
from driftkeep.pipeline.prototypes import Prototypes
from driftkeep.windows import View


class Answerer(Protocol):
    """Gives one subject's windows a probability for each of `labels`. `Predictor` is one."""

    @property
    def labels(self) -> Sequence[str]: ...
    def project(self, x: Array, samples: Array) -> Array: ...
    def probabilities(self, coordinates: Array) -> Array: ...
    def adapted(self, coordinates: Array, best: Array, trust: Array) -> "Answerer": ...


@dataclass(frozen=True)
class _Network:
    """A neural learner, or nothing yet. `into` adds its classes up into the subject's labels."""

    labels: Sequence[str]
    learner: Learner | None
    subject: str
    into: Array

    def project(self, x: Array, samples: Array) -> Array:
        if not self.labels or not self.learner:
            return np.zeros((len(x), 0))
        inputs = x if self.learner.reads == "features" else samples
        chances = self.learner.predict_proba(inputs, self.subject) @ self.into + 1e-12
        return chances / chances.sum(axis=1, keepdims=True)

    def probabilities(self, coordinates: Array) -> Array:
        return coordinates

    def adapted(self, coordinates: Array, best: Array, trust: Array) -> "_Network":
        return self


class Derived:
    """It holds for the memory as it was at `edits`."""

    def __init__(self, memory: Memory) -> None:
        self.memory, self.edits = memory, memory.edits
        self.prototypes: dict[View, Prototypes] = {}
        self.turn_proof = np.flatnonzero(memory.features.drift_proof[memory.features.steady])

    @cached_property
    def bouts(self) -> Bouts:
        return Bouts.of(self.memory)

    @cached_property
    def novelty(self) -> Novelty:
        return Novelty(self.memory.features, self.memory.segments(), self.memory.people)

    @cached_property
    def everyone(self) -> References:
        """In an order that depends on nothing but the segments, so that merging changes nothing."""
        each = ((key, s) for key, own in self.memory.subjects.items() for s in own.segments)
        keyed = {(key, s.recording, s.part): s for key, s in each if not s.repeat}
        return References(
            [keyed[key] for key in sorted(keyed)], self.turn_proof, self.memory.people
        )

    @cached_property
    def personal_labels(self) -> set[str]:
        """Labels that one subject alone gives to a motion that others call something else.

        They are answered for that subject only.
        """
        users: dict[str, set[str]] = {}
        for key, subject in self.memory.subjects.items():
            for concept in subject.by_concept:
                users.setdefault(concept.label, set()).add(key)
        personal = set()
        for label, (key, *others) in (
            users.items() if max(map(len, users.values()), default=0) > 1 else ()
        ):
            subject = self.memory.subjects[key]
            if not others and (own := subject.recent(Concept(label))):
                largest = max(own, key=lambda segment: segment.weight)
                like = meaning.resembles(
                    largest, subject, self.everyone.segments, settings.SAME_MOTION
                )
                if like and users.get(like, set()) - {key}:
                    personal.add(label)
        return personal

    def per_hop(self) -> int:
        """How many answers in each hop the shortest activity needs."""
        layout = self.memory.layout
        return self.bouts.per_hop(layout.grid_hop, layout.parts)

    def solved(self, view: View) -> Prototypes | None:
        """None for a network, and before the first label."""
        ridge = self.memory.learner
        if view not in self.prototypes and isinstance(ridge, Ridge):
            segments = self.memory.segments()
            if any(
                self.memory.features.available(s.view.shared_with(view)).any() for s in segments
            ):
                self.prototypes[view] = Prototypes(self.memory, ridge, view)
        return self.prototypes.get(view)

    def answerer(
        self, subject: Subject, view: View, context: int | None = None, among: Collection[str] = ()
    ) -> Answerer:
        """It chooses `among` these activities, under the names that the subject has for them."""
        learner, keys = self.memory.learner, set(map(label_key, among))
        for other in self.memory.subjects.values() if keys else ():
            for concept, label, _ in other.renamings:
                if {label_key(concept.label), label_key(label)} & set(map(label_key, among)):
                    keys.add(label_key(subject.contexts.meaning(concept, context)))
        personal = {label for label in self.personal_labels if label_key(label) not in keys}
        if isinstance(learner, Ridge):
            prototypes = self.solved(view)
            if predictor := prototypes and prototypes.predictor(subject, context, personal):
                return predictor.among(_allowed(predictor.labels, keys)) if keys else predictor
            return _Network([], None, subject.name, np.zeros((0, 0)))
        hidden = personal - {concept.label for concept in subject.by_concept}
        meanings = [
            None if label in hidden else subject.contexts.meaning(Concept(label), context)
            for label in learner.classes
        ]
        labels = sorted(filter(None, set(meanings)))
        labels = list(compress(labels, _allowed(labels, keys)))
        into = np.equal.outer(np.array(meanings, object), np.array(labels, object))
        return _Network(labels, learner, subject.name, into.astype(float))

    def bouts_of(
        self, subject: Subject, labels: Sequence[str], context: int | None = None
    ) -> Bouts:
        meanings = {k: subject.contexts.meaning(Concept(k), context) for k in self.bouts.labels}
        return self.bouts.under(list(labels), meanings)

    def monitor(self, subject: Subject, view: View, recalibrate: bool) -> Monitor:
        """One that starts from the subject's present calibration, with their present segments."""
        memory = self.memory
        rig = Rig(memory.layout.channels, view.missing) if view.missing else memory.rig
        solved = self.prototypes.get(view)
        known = (subject.calibrations() or [rig.as_taught]) if recalibrate else []
        classifier = partial(self._misfits, subject, solved) if solved else None
        monitor = Monitor(rig, self.turn_proof, self.everyone, known, classifier)
        monitor.own = References(recent_segments(subject), self.turn_proof)
        return monitor

    def _misfits(self, subject: Subject, solved: Prototypes, windows: Array) -> Array:
        return solved.misfits(subject, self.memory.features(windows))


def _allowed(labels: Sequence[str], keys: set[str]) -> Array:
    allowed = np.array([label_key(label) in keys for label in labels], bool)
    return allowed if allowed.any() else ~allowed


def recent_segments(subject: Subject) -> list[Segment]:
    return [segment for concept in subject.by_concept for segment in subject.recent(concept)]
