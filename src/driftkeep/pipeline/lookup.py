"""How new recordings relate to what a model was taught."""

from collections.abc import Iterable, Sequence

import numpy as np

from driftkeep.contract import Array
from driftkeep.io import Recording
from driftkeep.memory.memory import Memory
from driftkeep.memory.moments import Moments
from driftkeep.memory.subject import Subject
from driftkeep.pipeline.measuring import Job, measure
from driftkeep.windows import windows
from driftkeep.windows.fingerprints import FLAT, Known


def learned_share(memory: Memory, recordings: Sequence[Recording]) -> float:
    """The share of windows that were learned, from anyone. Flat ones can't be told, so are left."""
    known, seen, lively = _known(memory.subjects.values()), 0, 0
    for recording in recordings:
        for batch in windows(recording, memory.layout, known):
            counted = batch.asked & (batch.fingerprints < FLAT)
            seen += int(np.count_nonzero(batch.seen[counted]))
            lively += int(counted.sum())
    return seen / max(lively, 1)


def learned_windows(memory: Memory, recordings: Sequence[Recording], per_hop: int) -> Array:
    """For each answered window of one subject's recordings, whether they have taught it."""
    known = _known([memory.subject(recordings[0].subject)])
    batches = (batch for own in recordings for batch in windows(own, memory.layout, known, per_hop))
    return np.concatenate([((b.seen != 0) & (b.fingerprints < FLAT))[b.asked] for b in batches])


def _known(subjects: Iterable[Subject]) -> Known:
    known = Known()
    for segment in (segment for subject in subjects for segment in subject.segments):
        known.add(segment.rows["fingerprint"], segment.rows["lead"])
    return known


def nearest_taught(
    memory: Memory, recording: Recording, start: float, end: float
) -> tuple[str, str, str] | None:
    """The subject, recording and label of the segment that is nearest to a stretch, in seconds."""
    calibration = (memory.subject(recording.subject).calibrations() or [memory.rig.as_taught])[-1]
    for batch in windows(recording, memory.layout, per_hop=memory.layout.parts):
        if (inside := (start <= batch.middle) & (batch.middle <= end)).any():
            job = Job(batch[inside], memory.view_of(recording), calibration)
            weight = max(1.0, float(job.windows.share.sum())) * memory.layout.window_weight
            moments = Moments.of(measure(memory, [job]).steady, weight)
            taught = [
                (moments.distance(s.moments), own.name, own.recording(s.recording).name, s.label)
                for own in memory.subjects.values()
                for s in own.segments
                if not s.repeat
            ]
            return min(taught)[1:] if taught else None
    return None
