"""Runs whole recordings through a session."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import closing
from dataclasses import replace

from driftkeep.errors import InputError
from driftkeep.recognition.answers import Answers
from driftkeep.recognition.memory import Memory
from driftkeep.recognition.outcome import Outcome
from driftkeep.recognition.session import Session, Take
from driftkeep.recognition.ticks import Stretch
from driftkeep.recordings import Recording, windows
from driftkeep.threads import ahead

Progress = Callable[[float], None]
_Step = tuple[Take, Stretch | None]
"""Measured windows, or None where the take ends."""

_SMALL_OVERLAP = 0.1


def study(
    memory: Memory,
    recordings: Sequence[Recording],
    unknown: bool,
    progress: Progress,
) -> Outcome:
    session, answered = Session(memory, unknown), []
    last = {recording.subject: recording for recording in recordings}
    with closing(ahead(_measured(session, recordings))) as steps:
        for recording, answers in zip(recordings, _answered(session, steps, progress), strict=True):
            answered.append((recording, answers))
            if last[recording.subject] is recording:
                session.dismiss(recording.subject)
    session.close()
    outcome = Outcome.of(answered, session.events, labelled=True)
    refusals, repeated = session.room.refusals, session.repeated_windows
    if refusals and not is_small_overlap(repeated, outcome.predictions.height):
        raise InputError(refusals[0])
    return replace(outcome, repeated_windows=repeated, refusals=refusals)


def go_through(session: Session, recording: Recording, progress: Progress) -> Answers:
    """One recording, in this thread alone."""
    return next(_answered(session, _measured(session, [recording]), progress))


def _measured(session: Session, recordings: Sequence[Recording]) -> Iterator[_Step]:
    for recording in recordings:
        take = session.open(recording, None if recording.origin else recording.files)
        for batch in windows(recording, session.memory.layout, take.known):
            yield take, take.measure(batch)
        yield take, None


def _answered(session: Session, steps: Iterator[_Step], progress: Progress) -> Iterator[Answers]:
    answers: list[Answers] = []
    for take, stretch in steps:
        if stretch is None:
            take.close()
            yield Answers.join(answers)
            answers = []
        else:
            answers.append(take.push(stretch))
            progress(len(stretch) * session.memory.layout.hop)


def is_small_overlap(repeated: int, total: float) -> bool:
    """A correction must not pass for done. A small overlap must not stop much that is new."""
    return repeated < _SMALL_OVERLAP * total
