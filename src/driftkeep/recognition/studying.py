"""Runs whole recordings through a session."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import replace
from typing import Any

from driftkeep.errors import InputError
from driftkeep.io import Recording
from driftkeep.recognition.answers import Answers
from driftkeep.recognition.measuring import Job, measured_ahead
from driftkeep.recognition.memory import Memory
from driftkeep.recognition.outcome import Outcome
from driftkeep.recognition.session import Session
from driftkeep.recognition.ticks import Stretch
from driftkeep.windows import windows

Progress = Callable[[float], None]

_SMALL_OVERLAP = 0.1


def study(
    memory: Memory,
    recordings: Sequence[Recording],
    unknown: bool,
    progress: Progress,
) -> Outcome:
    session = Session(memory, unknown)
    last = {recording.subject: recording for recording in recordings}

    def answered() -> Iterator[tuple[Recording, Answers]]:
        each = go_through(session, recordings, progress)
        for recording, answers in zip(recordings, each, strict=True):
            yield recording, answers
            if last[recording.subject] is recording:
                session.dismiss(recording.subject)
        session.close()

    outcome = Outcome.of(answered(), session.events, labelled=True)
    refusals, repeated = session.room.refusals, session.repeated_windows
    if refusals and not is_small_overlap(repeated, outcome.predictions.height):
        raise InputError(refusals[0])
    return replace(outcome, repeated_windows=repeated, refusals=refusals)


def go_through(
    session: Session, recordings: Iterable[Recording], progress: Progress
) -> Iterator[Answers]:
    """Learns the recordings in order, and gives each one's answers as it ends."""
    answers: list[Answers] = []
    for (take, entry), measured in measured_ahead(session.memory, _steps(session, recordings)):
        if measured is None:
            take.close()
            yield Answers.join(answers)
            answers = []
        else:
            answers.append(take.push(stretch := Stretch.of(*measured, *entry)))
            progress(len(stretch) * session.memory.layout.hop)


def _steps(session: Session, recordings: Iterable[Recording]) -> Iterator[tuple[Any, Job | None]]:
    """Each recording's batches, and then no job where it ends."""
    for recording in recordings:
        take = session.open(recording, None if recording.origin else recording.files)
        for batch in windows(recording, session.memory.layout, take.known):
            yield (take, take.enter(batch)), Job(batch, take.calibration)
        yield (take, ()), None


def is_small_overlap(repeated: int, total: float) -> bool:
    """A correction must not pass for done. A small overlap must not stop much that is new."""
    return repeated < _SMALL_OVERLAP * total
