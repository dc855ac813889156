"""Runs whole recordings through a session."""

from collections.abc import Callable, Sequence

from driftkeep.recognition.answers import Answers
from driftkeep.recognition.memory import Memory
from driftkeep.recognition.outcome import Outcome
from driftkeep.recognition.session import Session
from driftkeep.recordings import Recording, windows


def study(
    memory: Memory,
    recordings: Sequence[Recording],
    unknown: bool,
    progress: Callable[[float], None],
) -> Outcome:
    session, answered = Session(memory, unknown), []
    last = {recording.subject: recording for recording in recordings}
    for recording in recordings:
        take, answers = session.open(recording, None if recording.origin else recording.files), []
        for batch in windows(recording, memory.layout, take.known):
            answers.append(take.push(take.measure(batch)))
            progress(len(batch) * memory.layout.hop)
        take.close()
        answered.append((recording, Answers.join(answers)))
        if last[recording.subject] is recording:
            session.dismiss(recording.subject)
    session.close()
    return Outcome.of(answered, session.events, True, session.repeated_windows)
