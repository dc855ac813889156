"""Runs whole recordings through a session."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace

import numpy as np

from driftkeep._support.progress import Progress
from driftkeep.errors import InputError
from driftkeep.io import Recording, label_key
from driftkeep.pipeline.answers import Answers
from driftkeep.pipeline.measuring import Job, in_bulks, measured_ahead
from driftkeep.pipeline.outcome import Outcome
from driftkeep.pipeline.session import Session
from driftkeep.pipeline.take import Take
from driftkeep.windows import Windower

_SMALL_OVERLAP = 0.1


def study(
    session: Session, recordings: Sequence[Recording], per_hop: int, progress: Progress
) -> Outcome:
    last, given = {recording.subject: recording for recording in recordings}, Labels()

    def answered() -> Iterator[tuple[Recording, Answers]]:
        each = go_through(session, recordings, given, per_hop, progress)
        for recording, answers in zip(recordings, each, strict=True):
            yield recording, answers
            if last[recording.subject] is recording:
                session.dismiss(recording.subject)
        session.close()

    outcome = Outcome.of(answered(), session.events, labelled=True)
    refusals, repeated = session.refusals, session.repeated_windows
    if refusals and not is_small_overlap(repeated, outcome.predictions.height / per_hop):
        raise InputError(refusals[0])
    unlearned = given.unlearned(session.memory.layout.window)
    if unlearned and not given.learned:
        raise InputError(unlearned)
    return replace(
        outcome, repeated_windows=repeated, refusals=refusals + [unlearned] * bool(unlearned)
    )


class Labels:
    """The labels that some recordings had, and the keys of those that a window taught."""

    def __init__(self) -> None:
        self.given: set[str] = set()
        self.learned: set[str] = set()

    def unlearned(self, window: float) -> str:
        """A sentence on those that were not learned, if there are any."""
        names = [
            f"'{label}'" for label in sorted(self.given) if label_key(label) not in self.learned
        ]
        reason = (
            f"a bout must last {window / 16:g} s, in at least {window / 8:g} s of signal with no "
            "gap; a new model can take a shorter --window"
        )
        return f"no window has the label {', '.join(names)}: {reason}" if names else ""


def go_through(
    session: Session,
    recordings: Iterable[Recording],
    labels: Labels,
    per_hop: int,
    progress: Progress,
) -> Iterator[Answers]:
    """Learns the recordings in order, and gives each one's answers as it ends."""
    answers: list[Answers] = []
    bulks = in_bulks(_steps(session, recordings, labels, per_hop))
    for takes, measured in measured_ahead(session.memory, bulks):
        end = 0
        for take, count in takes:
            if measured and count:
                batch = measured[end : (end := end + count)]
                answers.append(take.push(batch))
                progress(np.count_nonzero(batch.asked) * take.hop)
            else:
                take.close()
                yield Answers.join(answers)
                answers = []


def _steps(
    session: Session, recordings: Iterable[Recording], labels: Labels, per_hop: int
) -> Iterator[tuple[Take, Job | None]]:
    """Each recording's batches, and then no job where it ends."""
    memory = session.memory
    for recording in recordings:
        take = Take(session, recording, memory.view_of(recording))
        take.per_hop = per_hop
        windower = Windower(memory.layout, recording.channels, recording.rate, take.known, per_hop)
        for batch in windower.batches(recording):
            yield take, take.enter(batch)
        labels.given |= windower.labels
        labels.learned.update(map(label_key, take.learned_labels))
        yield take, None


def is_small_overlap(repeated: int, total: float) -> bool:
    """A correction must not pass for done. A small overlap must not stop much that is new."""
    return repeated < _SMALL_OVERLAP * total
