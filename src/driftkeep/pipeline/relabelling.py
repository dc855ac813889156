"""Renames an activity because the user says so."""

from driftkeep.drift import sentences, settings
from driftkeep.errors import InputError
from driftkeep.io import UNLABELLED, Vocabulary, as_text, label_key
from driftkeep.memory.contexts import Renaming
from driftkeep.memory.memory import Memory
from driftkeep.memory.renaming import keep_what_has_cause, relabel
from driftkeep.memory.segment import Concept, Segment
from driftkeep.memory.subject import Subject


def rename(memory: Memory, old: str, new: str, subject: str | None) -> None:
    """For everyone and the past, or for one subject from now on."""
    if old is None or new is None:
        raise InputError("rename takes two labels, and None is no label")
    spellings, old, new = memory.spellings(), as_text(old), as_text(new)
    if label_key(old) not in spellings:
        raise InputError(f"the model has no activity '{old}', only {', '.join(spellings.values())}")
    if Vocabulary().code(new) == UNLABELLED:
        raise InputError(f"'{new}' means that there is no label, so no activity can be called that")
    old = spellings.pop(label_key(old))
    new = spellings.get(label_key(new), new)
    if subject is None:
        relabel(memory, {old: new})
        keep_what_has_cause(memory)
    elif label_key(subject) not in memory.subjects:
        raise InputError(f"the model has never learned from the subject '{subject}'")
    elif label_key(old) == label_key(new):
        raise InputError(f"'{old}' and '{new}' are one label; to respell it, give no subject")
    else:
        _rename_for(memory, memory.subject(subject), old, new)
    memory.edits += 1


def _rename_for(memory: Memory, subject: Subject, old: str, new: str) -> None:
    contexts, everyones = subject.contexts, {Concept(s.concept.label) for s in memory.segments()}
    concepts = [
        c for c in sorted(everyones | subject.by_concept.keys()) if contexts.meaning(c) == old
    ]
    if not concepts:
        raise InputError(
            f"nothing means '{old}' for '{subject.name}' now; `info` lists the contexts"
        )
    # What they already taught under the new name, on this motion, was the first of the change.
    taught = list(subject.by_concept.get(contexts.plain(new), ()))
    if taught and _is_like(memory, subject, max(taught, key=lambda s: s.weight), concepts[0]):
        for segment in taught:
            subject.reassign(segment, concepts[0])
            memory.retell(subject, segment)
    for concept in concepts:
        subject.rename(Renaming(concept, new))
    subject.reindex()
    evidence = {"was": old, "label": new, "context": subject.contexts.current}
    subject.events.append(("", sentences.meaning_event("real", subject.name, None, 0.0, evidence)))


def _is_like(memory: Memory, subject: Subject, segment: Segment, concept: Concept) -> bool:
    others = subject.recent(concept) or [s for s in memory.segments() if s.concept == concept]
    return any(segment.distance(other) < settings.RESEMBLES for other in others)
