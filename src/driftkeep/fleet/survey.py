"""Finds out whose recordings a fleet's files hold, and shares them out by subject."""

import hashlib
import os
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from datetime import datetime
from functools import partial
from pathlib import Path
from typing import Any, NamedTuple, TypeVar

from driftkeep._support import parallel
from driftkeep.errors import InputError
from driftkeep.fleet.files import Keywords, groups_of
from driftkeep.io import FileGroup, Recording, in_order_of_time, label_key, make_names_unique, read

Result = TypeVar("Result")

# Costs are in rows of signal. Starting processes takes about as long as learning this many.
_WORTH_PROCESSES = 1_500_000
_BYTES_READ_FOR_A_ROW, _ROWS_FOR_A_FILE = 40, 3_000
_MOST_BATCHES = 2048
_MOST_REREADS, _TAPER = 8, 3


class Failure(NamedTuple):
    """Files, or a subject, that had to be left out.

    Attributes
    ----------
    source
        The files' paths, or the subject's name.
    reason
        Why, in words.
    """

    source: str
    reason: str

    def __str__(self) -> str:
        return self.reason if self.source in self.reason else f"{self.source}: {self.reason}"


@dataclass(eq=False)
class Entry:
    """What is known of recording `number` in a `group` of files that has `group_rows` in all."""

    group: FileGroup
    group_rows: int
    number: int
    subject: str
    name: str
    files: tuple[str, ...]
    channels: tuple[str, ...]
    rate: float
    gravity: bool | None
    duration: float
    rows: int
    origin: datetime | None
    receipt: str

    def failure(self, reason: object) -> Failure:
        return Failure(", ".join(self.files), str(reason))


@dataclass
class Batch:
    """One worker's share: for each of some subjects, all their entries in order."""

    reading: Keywords
    subjects: list[list[Entry]] = field(default_factory=list)

    @property
    def seconds(self) -> float:
        return sum(entry.duration for own in self.subjects for entry in own)

    def opened(self, failures: list[Failure]) -> Iterator[dict[Entry, Recording]]:
        """Each subject's recordings. Files are read once, and dropped after their last use."""
        last_use = {entry.group: own for own in self.subjects for entry in own}
        held: dict[FileGroup, Sequence[Recording]] = {}
        for own in self.subjects:
            for group in dict.fromkeys(entry.group for entry in own if entry.group not in held):
                try:
                    held[group] = read(group, **self.reading)
                except InputError as error:
                    held[group] = ()
                    failures.append(Failure(str(group), str(error)))
            found = {e: held[e.group][e.number] for e in own if e.number < len(held[e.group])}
            for entry, recording in found.items():
                recording.subject, recording.name = entry.subject, entry.name
            held = {group: data for group, data in held.items() if last_use[group] is not own}
            if found:
                yield found


class Fleet:
    """The recordings of many subjects, and where to work on them.

    Parameters
    ----------
    paths
        Folders and files, at the same paths for every worker.
    jobs, scheduler
        The number of local processes, or the address of a Dask scheduler. By default all cores
        share the work, unless there is too little to pay for starting them.
    **reading
        The keywords of `read`.

    Attributes
    ----------
    failures
        A `Failure` for each file or subject that has had to be left out so far.
    notes
        Sentences on what was mended in reading.
    """

    def __init__(
        self,
        paths: str | os.PathLike | Iterable[str | os.PathLike],
        jobs: int | None = None,
        scheduler: str | None = None,
        **reading: Any,
    ) -> None:
        if isinstance(reading.get("labels"), str | os.PathLike):
            reading["labels"] = Path(reading["labels"]).absolute()
        self.reading, self._jobs, self._scheduler = reading, jobs, scheduler
        self.entries: list[Entry] = []
        self.failures: list[Failure] = []
        self.notes: list[str] = []
        self._survey(groups_of(paths, reading))

    def map(
        self,
        work: Callable[[Batch], Result],
        entries: Sequence[Entry],
        least_rows: int,
        rows_for_a_subject: int = 0,
    ) -> Iterator[tuple[Batch, Result]]:
        """Share recordings out among the workers, in batches of whole subjects.

        Parameters
        ----------
        work
            The function that a worker calls on each `Batch`.
        entries
            The recordings, from this fleet's `entries`.
        least_rows
            The rows of signal that make a batch worth sending.
        rows_for_a_subject
            What each subject costs beyond their signal, counted in rows.

        Returns
        -------
        iterator
            Each batch with what `work` returned for it, in order.
        """
        subjects: dict[str, list[Entry]] = {}
        for entry in entries:
            subjects.setdefault(entry.subject, []).append(entry)
        costs = [sum(e.rows for e in own) + rows_for_a_subject for own in subjects.values()]
        left = total = sum(costs)
        usual = max(least_rows, total // _MOST_BATCHES)
        batches: list[Batch] = []
        room = 0
        for own, cost in zip(subjects.values(), costs, strict=True):
            if room <= 0:
                batches.append(Batch(self.reading))
                # The last batches are smaller, so that the workers finish together. But each
                # reads its files whole, so a file of many subjects makes few.
                tapered = min(usual, max(usual, left) // _TAPER)
                room = max(tapered, *(entry.group_rows // _MOST_REREADS for entry in own))
            batches[-1].subjects.append(own)
            room, left = room - cost, left - cost
        return zip(batches, self._run(work, batches, total), strict=True)

    def _run(self, work: Callable[[Any], Result], items: list[Any], rows: int) -> Iterator[Result]:
        jobs = 1 if self._jobs is None and rows < _WORTH_PROCESSES else self._jobs
        return parallel.run(work, items, jobs, self._scheduler)

    def _survey(self, groups: list[FileGroup]) -> None:
        size = sum(path.stat().st_size for group in groups for path in group if path.exists())
        rows = size // _BYTES_READ_FOR_A_ROW + _ROWS_FOR_A_FILE * len(groups)
        step = max(min(4, len(groups) // 8), 1 + len(groups) // _MOST_BATCHES)
        shares = [groups[first : first + step] for first in range(0, len(groups), step)]
        for entries, failures, notes in self._run(partial(_look, self.reading), shares, rows):
            self.entries += entries
            self.failures += failures
            self.notes += notes
        spellings: dict[str, str] = {}
        for entry in self.entries:
            entry.subject = spellings.setdefault(label_key(entry.subject), entry.subject)
        self.entries = in_order_of_time(self.entries)
        make_names_unique(self.entries)  # type: ignore[arg-type]


def _look(
    reading: Keywords, groups: list[FileGroup]
) -> tuple[list[Entry], list[Failure], list[str]]:
    entries, failures, notes = [], [], []
    for group in groups:
        try:
            data = read(group, **reading)
        except InputError as error:
            failures.append(Failure(str(group), str(error).replace("\n  ", ": ")))
            continue
        rows = sum(recording.rows for recording in data)
        for number, r in enumerate(data):
            signal = (r.channels, r.rate, r.gravity, r.duration, r.rows, r.origin)
            receipt = "" if reading.get("ignore_labels") else _receipt(r)
            entries.append(Entry(group, rows, number, r.subject, r.name, r.files, *signal, receipt))
        notes += [f"{group}: {note}" for note in data.notes]
    return entries, failures, notes


def _receipt(recording: Recording) -> str:
    """A digest of all that learning reads, which names nobody."""
    digest = hashlib.sha256(repr(recording.channels).encode())
    for chunk in recording.chunks():
        digest.update(repr(list(chunk.names)).encode())
        for array in (chunk.time, chunk.values.T, chunk.codes):
            digest.update(array.tobytes())
    return digest.hexdigest()[:24]
