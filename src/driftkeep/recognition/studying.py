"""Runs whole recordings through a session."""

from collections.abc import Callable, Sequence
from dataclasses import replace

from driftkeep.errors import InputError
from driftkeep.recognition.answers import Answers
from driftkeep.recognition.memory import Memory
from driftkeep.recognition.outcome import Outcome
from driftkeep.recognition.session import Session
from driftkeep.recordings import Recording, windows

_SMALL_OVERLAP = 0.1


def study(
    memory: Memory,
    recordings: Sequence[Recording],
    unknown: bool,
    progress: Callable[[float], None],
) -> Outcome:
    session, answered = Session(memory, unknown), []
    last = {recording.subject: recording for recording in recordings}
    for recording in recordings:
        answered.append((recording, go_through(session, recording, progress)))
        if last[recording.subject] is recording:
            session.dismiss(recording.subject)
    session.close()
    outcome = Outcome.of(answered, session.events, labelled=True)
    refusals, repeated = session.room.refusals, session.repeated_windows
    if refusals and not is_small_overlap(repeated, outcome.predictions.height):
        raise InputError(refusals[0])
    return replace(outcome, repeated_windows=repeated, refusals=refusals)


def go_through(
    session: Session, recording: Recording, progress: Callable[[float], None]
) -> Answers:
    layout, answers = session.memory.layout, []
    take = session.open(recording, None if recording.origin else recording.files)
    for batch in windows(recording, layout, take.known):
        answers.append(take.push(take.measure(batch)))
        progress(len(batch) * layout.hop)
    take.close()
    return Answers.join(answers)


def is_small_overlap(repeated: int, total: float) -> bool:
    """A correction must not pass for done. A small overlap must not stop much that is new."""
    return repeated < _SMALL_OVERLAP * total
