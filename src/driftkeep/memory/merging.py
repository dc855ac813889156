"""Adds one memory to another."""

from driftkeep.contract import State
from driftkeep.errors import InputError
from driftkeep.memory.memory import Memory
from driftkeep.memory.renaming import keep_what_has_cause, relabel
from driftkeep.memory.subject import Subject
from driftkeep.windows.fingerprints import FLAT


def check_alike(mine: State, theirs: State) -> None:
    """Refuse models whose settings differ. One that has learned nothing has fewer of them."""
    if mine.get("features", theirs["features"]) != theirs["features"]:
        raise InputError(
            "one of the models began in format 1, and has other features. Let it learn the "
            "other's recordings, or start both from the same model with --start-from"
        )
    for name, its in theirs.items():
        if None not in (mine.get(name), its) and mine[name] != its:
            raise InputError(f"the models differ in {name}: {mine[name]} and {its}")


def check_apart(memory: Memory, other: Memory) -> None:
    """Refuse memories that share a stretch of one subject, which would then count twice."""
    shared = []
    for theirs in other.subjects.values():
        own = memory.subject(theirs.name)
        keys, lively = {recording.key for recording in own.recordings}, set(_lively(own))
        keys |= {key for fingerprint, key in _lively(theirs).items() if fingerprint in lively}
        shared += [f"{r.name} ({theirs.name})" for r in theirs.recordings if r.key in keys]
    if shared:
        more = f" and {len(shared) - 5} more" if shared[5:] else ""
        raise InputError(
            f"both models have learned {', '.join(shared[:5])}{more}; forget them in one first"
        )


def absorb(memory: Memory, other: Memory) -> None:
    """Move all that `other` knows into `memory`. `other` must not be used again."""
    own_spellings = memory.spellings()
    spellings = {
        theirs: own_spellings.get(key, theirs) for key, theirs in other.spellings().items()
    }
    if respelled := {theirs: own for theirs, own in spellings.items() if theirs != own}:
        relabel(other, respelled)
    memory.ridge("merge").absorb(other.ridge("merge"))
    for key, theirs in other.subjects.items():
        own = memory.subjects.setdefault(key, Subject(theirs.name))
        own.recordings += theirs.recordings
        own.segments += theirs.segments
        own.renamings += theirs.renamings
        own.events += theirs.events
        own.receipts |= theirs.receipts
        own.reindex()


def merge(memory: Memory, other: Memory) -> None:
    check_apart(memory, other)
    absorb(memory, other)
    keep_what_has_cause(memory)


def _lively(subject: Subject) -> dict[int, str]:
    """The key of the recording that holds each fingerprint, but for those of flat signal."""
    return {
        fingerprint: segment.recording
        for segment in subject.segments
        for fingerprint in segment.rows["fingerprint"].tolist()
        if fingerprint < FLAT
    }
