"""One model for everyone: workers learn batches of subjects, and their exact sums are added up.

Within one session, subjects see the others only as they stood when it began. So the batches make
no difference, and the model is the one that `Recognizer.learn` gives.
"""

import time
from collections import Counter
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Any

from driftkeep import store
from driftkeep._support.progress import Progress, unwatched
from driftkeep.contract import State
from driftkeep.events import Event
from driftkeep.fleet.learning import (
    BATCH_ROWS,
    Learned,
    continued,
    fitting,
    learn_in_turn,
    save_if_changed,
    sign,
    taught_windows,
    undone,
)
from driftkeep.fleet.survey import Batch, Entry, Failure, Fleet
from driftkeep.io import Recording, label_key
from driftkeep.memory import merging
from driftkeep.memory.memory import Memory
from driftkeep.memory.subject import Subject
from driftkeep.pipeline.devices import view_notes
from driftkeep.pipeline.session import Manner, Session
from driftkeep.pipeline.studying import Labels, go_through, is_small_overlap
from driftkeep.recognizer import Recognizer
from driftkeep.windows import Layout

_SECONDS_BETWEEN_SAVES = 30.0
_MOST, _LOWEST_SHARE_OF_USUAL_RATE = 2 / 3, 0.25
_ROWS_FOR_A_SEGMENT = 150
"""Each batch takes up the model's subjects anew, so a larger model needs larger batches."""


def learn_common(
    fleet: Fleet,
    path: store.PathLike,
    start_from: store.PathLike | None = None,
    progress: Progress = unwatched,
    **settings: Any,
) -> Learned:
    """Teach all of a fleet's subjects to one model. Recordings that it has had are skipped.

    Parameters
    ----------
    fleet
        The recordings. What can't be learned is added to its `failures`.
    path
        The model's file, which is continued if it exists. It is saved on the way and at the end.
    start_from
        A model file to begin from if `path` does not exist yet. By default a new model.
    progress
        A function that is called with the seconds of signal done since its last call.
    **settings
        The keywords of `Recognizer`. Except for `recalibrate`, they must agree with a saved model.

    Returns
    -------
    Learned
        How much was learned, and the events.
    """
    with store.locked(path):
        model = continued(Path(path), start_from, settings)
        return _learn(fleet, model, Path(path), progress)


def _learn(fleet: Fleet, model: Recognizer, path: Path, progress: Progress) -> Learned:
    left = undone(model, fleet.entries)
    if left and model.memory is None:
        model.prepare(_alike(left, model.window))
    entries = fitting(model, left, fleet.failures)
    if not entries:
        learned = Learned()
    elif model.method == "ridge":
        learned = _learn_apart(fleet, entries, model, partial(model.save, path), progress)
    else:
        learned = _learn_here(fleet, entries, model)
    learned.skipped = len(fleet.entries) - len(left)
    save_if_changed(model, path, learned)
    return learned


def _alike(entries: list[Entry], window: float) -> list[Entry]:
    """Those near enough to the usual kind of signal that they can't spoil everyone's layout."""
    if len({entry.subject for entry in entries}) == 1:
        return entries
    kinds = Counter((entry.channels, entry.gravity) for entry in entries)
    [(commonest, _)] = kinds.most_common(1)
    kin = sorted((e for e in entries if (e.channels, e.gravity) == commonest), key=lambda e: e.rate)
    usual = kin[len(kin) // 2]
    held = Counter(channel for entry in entries for channel in entry.channels)
    needed = {name for name in usual.channels if held[name] > _MOST * len(entries)}
    lowest = _LOWEST_SHARE_OF_USUAL_RATE * Layout.for_data([usual], window).rate
    return [
        entry
        for entry in entries
        if set(entry.channels).issuperset(needed or usual.channels)
        and entry.rate >= lowest
        and entry.gravity in (None, usual.gravity)
    ]


def _learn_here(fleet: Fleet, entries: list[Entry], model: Recognizer) -> Learned:
    """Networks can't be added up, so one process learns everyone."""
    found = next(Batch(fleet.reading, [entries]).opened(fleet.failures), None)
    return learn_in_turn(model, found, fleet.failures) if found else Learned()


def _learn_apart(
    fleet: Fleet,
    entries: list[Entry],
    model: Recognizer,
    save: Callable[[], None],
    progress: Progress,
) -> Learned:
    memory, before, learned = model.prepare([]), taught_windows(model), Learned()
    known, work = set(memory.spellings()), partial(_learn_batch, model.state())
    least_rows = BATCH_ROWS + _ROWS_FOR_A_SEGMENT * sum(1 for _ in memory.segments())
    learned.notes += view_notes(memory, entries, learning=True)
    due = time.monotonic() + _SECONDS_BETWEEN_SAVES
    for batch, (state, part, failures) in fleet.map(work, entries, least_rows):
        learned.events += _absorb(memory, Recognizer.from_state(state).prepare([]), known)
        learned.add(part)
        fleet.failures += failures
        progress(batch.seconds)
        if (now := time.monotonic()) > due:
            save()
            due = now + max(_SECONDS_BETWEEN_SAVES, 10 * (time.monotonic() - now))
    learned.windows = taught_windows(model) - before
    return learned


def _learn_batch(start: State, batch: Batch) -> tuple[State, Learned, list[Failure]]:
    """The batch's subjects as they now are, with the second moments of their new windows alone."""
    model, learned, failures = Recognizer.from_state(start), Learned(), list[Failure]()
    session = Session(model.derived(), Manner(model.recalibrate, answering=False))
    (memory := session.memory).ridge("learn apart").grams.clear()
    for recordings in batch.opened(failures):
        learned.add(_learn_subject(session, recordings, failures))
    own = {label_key(entries[0].subject) for entries in batch.subjects}
    memory.subjects = {key: subject for key, subject in memory.subjects.items() if key in own}
    return model.state(), learned, failures


def _learn_subject(
    session: Session, recordings: dict[Entry, Recording], failures: list[Failure]
) -> Learned:
    """Labels that clash with an earlier run's may be a correction, which must not pass for done."""
    memory, subject = session.memory, next(iter(recordings)).subject
    returning, session.repeated_windows = bool(memory.subject(subject).recordings), 0
    refusals, labels = {}, Labels()
    for entry, recording in recordings.items():
        next(go_through(session, [recording], labels, 1, unwatched))
        while session.refusals:
            refusals[entry] = session.refusals.pop()
    session.dismiss(subject)
    notes = [f"{subject}: {text}" for text in [labels.unlearned(memory.layout.window)] if text]
    windows = sum(entry.duration for entry in recordings) / memory.layout.hop
    if not returning or is_small_overlap(session.repeated_windows, windows):
        sign(memory, recordings)
        return Learned(len(recordings), notes=[*refusals.values(), *notes])
    failures += [entry.failure(reason) for entry, reason in refusals.items()]
    sign(memory, recordings.keys() - refusals.keys())
    return Learned(len(recordings) - len(refusals), notes=notes)


def _absorb(memory: Memory, part: Memory, known: set[str]) -> list[Event]:
    """Take over a worker's subjects and add its second moments. Gives the new events."""
    told = {key: memory.subject(key).events for key in part.subjects}
    for key, subject in part.subjects.items():
        events = subject.events
        subject.events = [own for own in events if own in told[key] or _is_news(own[1], known)]
        if key in memory.subjects:
            memory.keep(Subject(subject.name))
    merging.absorb(memory, part)
    memory.edits += 1
    return [own[1] for key in told for own in part.subjects[key].events if own not in told[key]]


def _is_news(event: Event, known: set[str]) -> bool:
    """Each worker meets a class for the first time, but only the first of them is right."""
    if event.kind != "new_class":
        return True
    news = (key := label_key(event.evidence["label"])) not in known
    known.add(key)
    return news
