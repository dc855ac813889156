"""Takes recordings, subjects and wrong labels out of a memory."""

from collections.abc import Iterable, Sequence, Set
from dataclasses import replace
from itertools import chain

import numpy as np

from driftkeep.errors import InputError
from driftkeep.io import WEARER, Recording, label_key
from driftkeep.learners.gram import narrowed
from driftkeep.memory.contexts import Renaming
from driftkeep.memory.memory import Memory
from driftkeep.memory.moments import Moments
from driftkeep.memory.recutting import Recut
from driftkeep.memory.renaming import keep_what_has_cause
from driftkeep.memory.segment import Segment
from driftkeep.memory.subject import LearnedRecording, Subject

_REMAINS = "unnamed share of the spread that all subjects pool remains, with no mean, name or label"


def chosen(data: Iterable[Recording], subject: str | None, name: str | None) -> list[Recording]:
    """The recordings of that subject and name. If the data names nobody, it is the subject's."""
    recordings = list(data)
    if subject is not None and {r.subject for r in recordings} == {WEARER}:
        recordings = [replace(recording, subject=subject) for recording in recordings]
    found = [
        recording
        for recording in recordings
        if (subject is None or label_key(recording.subject) == label_key(subject))
        and name in (None, recording.name)
    ]
    if not found:
        raise InputError(f"the data has no recording of {name or subject!r}")
    return found


def forget_recordings(
    memory: Memory, recordings: Sequence[Recording]
) -> tuple[list[str], list[str]]:
    """Gives a sentence if it was not exact, and one if other recordings teach the same signal.

    It may fail midway: the caller rolls back.
    """
    memory.ridge("forget")
    begun: dict[str, list[tuple[Subject, LearnedRecording]]] = {}
    held: dict[tuple[Subject, str], list[Segment]] = {}
    for subject in memory.subjects.values():
        for learned in subject.recordings:
            begun.setdefault(learned.identity, []).append((subject, learned))
        for segment in subject.segments:
            held.setdefault((subject, segment.recording), []).append(segment)
    plans: dict[Subject, dict[str, Recut]] = {}
    repeating = {
        own for own in memory.subjects.values() if any(s.packed_seen for s in own.segments)
    }
    for recording in recordings:
        # Fine windows cost eight times as much, and most recordings were learned without them.
        subject, cut = memory.subject(recording.subject), Recut(memory, recording, fine=False)
        alike = (held.get((owner, own.key), ()) for owner, own in begun.get(cut.identity, []))
        if subject in repeating or not all(map(cut.holds, chain(*alike))):
            cut = Recut(memory, recording)
        for learned in _learned_as(cut, subject, begun.get(cut.identity, []), held):
            plans.setdefault(subject, {}).setdefault(learned.key, cut)
    sharing = [name for subject, cuts in plans.items() for name in _sharing(subject, cuts.keys())]
    inexact = [name for subject, cuts in plans.items() for name in _forget(memory, subject, cuts)]
    keep_what_has_cause(memory)
    stays = f"Some of the same signal stays, since {_listed(sharing)} taught it too."
    return [
        f"Forgetting {_listed(inexact)} was not exact: its windows could not all be made again as "
        "they were learned, as happens on another processor, with another library version, or "
        f"where exports overlap. Its segments are gone, but an {_REMAINS}."
    ] * bool(inexact), [stays] * bool(sharing)


def forget_subject(memory: Memory, name: str) -> list[str]:
    """Take a subject out with no recordings at hand. Gives a sentence if something remains."""
    subject = memory.subject(name)
    if label_key(name) not in memory.subjects:
        raise InputError(f"the model has never learned from the subject '{name}'")
    others = (other for other in memory.subjects.values() if other is not subject)
    remains = subject.segments and any(other.segments for other in others)
    for segment in subject.segments if remains else ():
        _release(memory, segment)
    del memory.subjects[label_key(name)]
    keep_what_has_cause(memory)
    return [
        "The subject's name, segments, events and fingerprints are gone. Without their recordings, "
        f"their {_REMAINS}."
    ] * bool(remains)


def withdraw_all(memory: Memory, recordings: Sequence[Recording]) -> int:
    """`withdraw_labels` for each recording, and then any renaming that has lost its cause."""
    if withdrawn := sum(withdraw_labels(memory, recording) for recording in recordings):
        keep_what_has_cause(memory)
        memory.edits += 1
    return withdrawn


def withdraw_labels(memory: Memory, recording: Recording) -> int:
    """Take out the learned windows to which `recording` gives another label, and count them."""
    ridge, subject = memory.ridge("replace labels"), memory.subject(recording.subject)
    cut = Recut(memory, recording, placing=True)
    wrong = {s: rows for s in subject.segments if (rows := cut.contradicted(s)).any()}
    exact = {s: s.pooled and cut.holds(s, rows) for s, rows in wrong.items()}
    sums = cut.sums(wrong, {segment: -1 for segment in wrong if exact[segment]})
    kept: dict[Segment, Segment | None] = dict.fromkeys(wrong)
    for segment, rows in wrong.items():
        if not exact[segment]:
            _release(memory, segment)
        if not rows.all():
            old = segment.moments
            kept[segment] = replace(
                segment,
                moments=Moments(old.weight * float((~rows).mean()), old.mean, old.variance),
                sum=narrowed(segment.sum - sums.get(segment, np.zeros(ridge.layer.size))),
                packed_rows=segment.rows[~rows].tobytes(),
                packed_seen=segment.seen[~rows].tobytes() if segment.packed_seen else b"",
                pooled=exact[segment],
            )
    subject.segments = [new for s in subject.segments if (new := kept.get(s, s))]
    subject.receipts = set()
    subject.reindex()
    return sum(int(rows.sum()) for segment, rows in wrong.items() if not segment.repeat)


def _learned_as(
    cut: Recut,
    subject: Subject,
    anyones: list[tuple[Subject, LearnedRecording]],
    held: dict[tuple[Subject, str], list[Segment]],
) -> list[LearnedRecording]:
    """The longest of the subject's recordings that this one holds whole.

    A shorter one is an earlier export, which this one only repeats. One of no known extent counts.
    """
    name = cut.recording.name
    alike = [learned for owner, learned in anyones if owner is subject]
    whole = [one for one in alike if all(map(cut.covers, held.get((subject, one.key), ())))]
    if whole or not cut.identity:
        fitting = [one.extent for one in whole if 0 < one.extent <= cut.extent]
        longest = max(fitting or [min((one.extent for one in whole if one.extent), default=0)])
        return [one for one in whole if one.extent in (0, longest)]
    if alike:
        raise InputError(
            f"{name} begins like {_listed(one.name for one in alike)}, but the model learned "
            "windows that it lacks. Give the recording as it was learned, read with the same flags"
        )
    hint = f" from '{subject.name}'; give --subject '{anyones[0][0].name}'" if anyones else ""
    raise InputError(f"the model never learned {name}{hint}")


def _sharing(subject: Subject, keys: Set[str]) -> list[str]:
    """The names of the subject's other recordings that hold some of the same signal as these."""
    if not any(segment.packed_seen for segment in subject.segments):
        return []
    held = [
        (segment.recording, {*segment.rows["fingerprint"].tolist(), *segment.seen.tolist()})
        for segment in subject.segments
    ]
    gone = set[int]().union(*(own for key, own in held if key in keys))
    return [subject.recording(key).name for key, own in held if key not in keys and own & gone]


def _forget(memory: Memory, subject: Subject, cuts: dict[str, Recut]) -> list[str]:
    """Drop the recordings with these keys. Gives the names of those that left a trace."""
    gone: dict[str, list[Segment]] = {key: [] for key in cuts}
    for segment in subject.segments:
        gone.get(segment.recording, []).append(segment)
    left = [segment for segment in subject.segments if segment.recording not in cuts]
    heirs = {segment: replace(segment, repeat=False) for segment in _no_longer_repeats(left)}
    for cut in dict.fromkeys(cuts.values()) if heirs else ():
        found = [heir for heir in heirs.values() if not heir.pooled and cut.holds(heir)]
        for heir in cut.pool(found, +1):
            heir.pooled = True
    # An heir that was cut differently can't be pooled, so the spread that it repeats stands in.
    needed = {f for heir in heirs.values() if not heir.pooled for f in heir.seen.tolist()}
    inexact = []
    for key, cut in cuts.items():
        pooled = [segment for segment in gone[key] if segment.pooled]
        free = [s for s in pooled if cut.holds(s) and not _shares(s, needed)]
        taken_out = set(cut.pool(free, -1))
        for segment in (segment for segment in pooled if segment not in taken_out):
            _release(memory, segment)
        if any(not (segment.repeat or segment in taken_out) for segment in gone[key]):
            inexact.append(cut.recording.name)
    subject.segments = [heirs.get(segment, segment) for segment in left]
    subject.recordings = [own for own in subject.recordings if own.key not in cuts]
    renamings = (_passed_on(own, gone.get(own.recording), left) for own in subject.renamings)
    subject.renamings = [renaming for renaming in renamings if renaming]
    # A change can be noticed in one recording and dated to an earlier one.
    names = {cut.recording.name for cut in cuts.values()} - {r.name for r in subject.recordings}
    subject.events = [
        (k, e) for k, e in subject.events if k not in cuts and e.recording not in names
    ]
    subject.receipts = set()
    if not subject.recordings:
        del memory.subjects[label_key(subject.name)]
    return inexact


def _passed_on(
    renaming: Renaming, gone: list[Segment] | None, left: list[Segment]
) -> Renaming | None:
    """One whose recording is `gone` stays if the next segment of its concept bears it out."""
    if gone is None:
        return renaming
    since = max((segment.order for segment in gone), default=0)
    following = (s for s in left if s.concept == renaming.concept and s.order > since)
    heir = next(following, None)
    return (
        renaming._replace(recording=heir.recording)
        if heir and heir.label == renaming.label
        else None
    )


def _no_longer_repeats(segments: Sequence[Segment]) -> list[Segment]:
    """The repeats whose windows no other of these segments teaches. The earliest takes over."""
    repeats, found = [segment for segment in segments if segment.repeat], []
    counted = [segment for segment in segments if not segment.repeat] if repeats else []
    taught = {f for s in counted for own in (s.rows["fingerprint"], s.seen) for f in own.tolist()}
    # Segments of one recording never repeat each other.
    recording, taken = "", set[int]()
    for segment in repeats:
        if segment.recording != recording:
            taught |= taken
            recording, taken = segment.recording, set()
        if not taught.issuperset(segment.seen.tolist()):
            found.append(segment)
            taken.update(segment.seen.tolist(), segment.rows["fingerprint"].tolist())
    return found


def _shares(segment: Segment, fingerprints: Set[int]) -> bool:
    return bool(fingerprints) and not fingerprints.isdisjoint(segment.rows["fingerprint"].tolist())


def _release(memory: Memory, segment: Segment) -> None:
    if segment.pooled:
        memory.ridge("forget").gram(segment.view).release(segment.sum, segment.windows)


def _listed(names: Iterable[str]) -> str:
    distinct = list(dict.fromkeys(names))
    return ", ".join(distinct[:5]) + (f" and {len(distinct) - 5} more" if distinct[5:] else "")
