"""Renames a label for everyone, and keeps renamings and events true after any edit."""

from dataclasses import replace

from driftkeep.events import Event
from driftkeep.memory.contexts import Contexts, Renaming
from driftkeep.memory.memory import Memory
from driftkeep.memory.segment import Concept
from driftkeep.memory.subject import Subject

RESEMBLANCE = " Its motion resembles"
"""How the second sentence of a `new_class` event begins."""

_LABELS_IN_EVIDENCE = ("label", "was", "resembles")


def relabel(memory: Memory, names: dict[str, str]) -> None:
    """Replace labels in every segment, renaming and event. Equal labels become one class."""
    taken = {segment.concept.label for segment in memory.segments()}
    for subject in memory.subjects.values():
        # A subject's own name for one of two joined classes must not spread to the other.
        concepts = {*subject.by_concept, *(renaming.concept for renaming in subject.renamings)}
        apart = {
            concept.label
            for concept, label, _ in subject.renamings
            if names.get(concept.label) in taken
            and label not in (concept.label, names[concept.label])
        }
        step = 1 + max((concept.generation for concept in concepts), default=0)
        renamed = {
            c: Concept(names.get(c.label, c.label), c.generation + step * (c.label in apart))
            for c in concepts | {segment.concept for segment in subject.segments}
        }
        for segment in subject.segments:
            segment.label = names.get(segment.label, segment.label)
            if segment.concept.label in names:
                segment.concept = renamed[segment.concept]
                memory.retell(subject, segment)
        subject.renamings = [
            Renaming(renamed[concept], names.get(label, label), recording)
            for concept, label, recording in subject.renamings
        ]
        subject.events = [(key, _reworded(event, names)) for key, event in subject.events]
        subject.reindex()


def keep_what_has_cause(memory: Memory) -> None:
    """Drop the renamings and events that no longer hold of the segments."""
    first_taught = {s.label for s in memory.segments() if s.label == s.concept.label}
    for subject in memory.subjects.values():
        _keep_renamings(memory, subject, first_taught)
    unannounced = {segment.label for segment in memory.segments()}
    labels = set(unannounced)
    for subject in memory.subjects.values():
        meant = {(r.recording, r.label) for r in subject.renamings}
        events, subject.events = subject.events, []
        for key, event in events:
            label = event.evidence.get("label")
            if event.kind == "new_class" and label in unannounced:
                unannounced.remove(label)
                if event.evidence.get("resembles") not in labels - {label}:
                    event = _without_resemblance(event)
            elif event.kind != "virtual" and (
                event.kind == "new_class" or (key, label) not in meant
            ):
                continue
            subject.events.append((key, event))


def _keep_renamings(memory: Memory, subject: Subject, first_taught: set[str]) -> None:
    """A renaming stays while its concept is taught, and while it changes something."""
    contexts, kept = Contexts(), []
    for renaming in subject.renamings:
        concept = renaming.concept
        if concept.label in first_taught and contexts.meaning(concept) != renaming.label:
            kept.append(renaming)
            contexts.apply(renaming)
    if subject.renamings != kept or any(s.label != s.concept.label for s in subject.segments):
        subject.renamings = kept
        for number, segment in enumerate(subject.segments):
            plain = segment.label == segment.concept.label
            if not plain and segment.concept not in contexts.having_meant(segment.label):
                subject.segments[number] = replace(segment, concept=Concept(segment.label))
                memory.retell(subject, subject.segments[number])
    subject.reindex()


def _reworded(event: Event, names: dict[str, str]) -> Event:
    sentence, evidence = event.sentence, dict(event.evidence)
    for field in _LABELS_IN_EVIDENCE:
        if (old := evidence.get(field)) in names:
            sentence, evidence[field] = sentence.replace(f"'{old}'", f"'{names[old]}'"), names[old]
    return replace(event, sentence=sentence, evidence=evidence)


def _without_resemblance(event: Event) -> Event:
    if event.evidence.get("resembles") is None:
        return event
    sentence, evidence = event.sentence.partition(RESEMBLANCE)[0], {"resembles": None}
    return replace(event, sentence=sentence, evidence=event.evidence | evidence, undo=None)
