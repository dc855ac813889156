"""What the two ways to teach a fleet share: skipping what is done, and going on past a failure."""

from collections import Counter
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field
from pathlib import Path

from driftkeep import store
from driftkeep.errors import InputError
from driftkeep.events import Event
from driftkeep.fleet.files import Keywords
from driftkeep.fleet.survey import Entry, Failure
from driftkeep.io import Recording
from driftkeep.loading import load_recognizer
from driftkeep.memory import summary
from driftkeep.memory.memory import Memory
from driftkeep.recognizer import Recognizer

BATCH_ROWS = 300_000
"""Enough to outweigh the sums that a worker sends back, or the model that it opens."""


@dataclass
class Learned:
    """What `learn_common` or `learn_personal` did.

    Attributes
    ----------
    recordings
        How many recordings were learned now.
    skipped
        How many had been learned before.
    windows
        How many windows each label gained.
    events
        The changes that were noticed.
    notes
        Remarks, such as on labels that were not learned.
    """

    recordings: int = 0
    skipped: int = 0
    windows: Counter[str] = field(default_factory=Counter)
    events: list[Event] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)

    def add(self, other: "Learned") -> None:
        """Add the counts, events and notes of `other` to these, in place."""
        self.recordings += other.recordings
        self.skipped += other.skipped
        self.windows += other.windows
        self.events += other.events
        self.notes += other.notes


def continued(path: Path, start_from: store.PathLike | None, settings: Keywords) -> Recognizer:
    """The model in `path`, else the one in `start_from`, else a new one, with these `settings`."""
    source = path if path.exists() else start_from
    if source is None:
        return Recognizer(**settings)
    model = load_recognizer(source, "which learns only through `learn --target COLUMN`")
    model.recalibrate = settings.get("recalibrate", model.recalibrate)
    for name, asked in settings.items():
        if asked != (held := getattr(model, name, model.options.get(name))):
            raise InputError(f"{source} was made with --{name} {held}, so it can't take {asked}")
    return model


def undone(model: Recognizer, entries: Iterable[Entry]) -> list[Entry]:
    """The entries for which the model holds no receipt."""
    memory = model.memory
    return [e for e in entries if not memory or e.receipt not in memory.subject(e.subject).receipts]


def fitting(model: Recognizer, entries: Iterable[Entry], failures: list[Failure]) -> list[Entry]:
    """The entries that the model's layout can take."""
    kept = []
    for entry in entries:
        try:
            model.prepare([entry])
        except InputError as error:
            failures.append(entry.failure(error))
        else:
            kept.append(entry)
    return kept


def sign(memory: Memory, entries: Iterable[Entry]) -> None:
    for entry in entries:
        memory.subject(entry.subject).receipts.add(entry.receipt)


def save_if_changed(model: Recognizer, path: Path, learned: Learned) -> None:
    """A new model is saved even if the one that it began as had learned everything."""
    if learned.recordings or (learned.skipped and not path.exists()):
        model.save(path)


def taught_windows(model: Recognizer) -> Counter[str]:
    return summary.taught_windows(model.memory)


def learn_in_turn(
    model: Recognizer, recordings: Mapping[Entry, Recording], failures: list[Failure]
) -> Learned:
    """Learn all in one call, or else each recording that can be learned."""
    before, learned = taught_windows(model), Learned()

    def attempt(entries: list[Entry]) -> None:
        outcome = model.learn([recordings[entry] for entry in entries])
        notes = outcome.refusals + outcome.notes
        learned.add(Learned(len(entries), events=outcome.events, notes=notes))
        assert model.memory
        sign(model.memory, entries)

    try:
        attempt(list(recordings))
    except InputError:
        for entry in recordings:
            try:
                attempt([entry])
            except InputError as error:
                failures.append(entry.failure(error))
    learned.windows = taught_windows(model) - before
    return learned
