"""How new recordings relate to what a model was taught."""

from collections.abc import Sequence

import numpy as np

from driftkeep.drift.motions import Moments
from driftkeep.io import Recording
from driftkeep.recognition.memory import Memory
from driftkeep.windows import windows
from driftkeep.windows.fingerprints import Known


def learned_share(memory: Memory, recordings: Sequence[Recording]) -> float:
    """The share of windows that were learned, from anyone. Flat ones can't be told, so are left."""
    known, seen, lively = Known(), 0, 0
    for wearer in memory.wearers.values():
        for lesson in wearer.lessons:
            known.add(lesson.rows["mark"])
    for recording in recordings:
        for batch in windows(recording, memory.layout, known):
            seen += int(np.count_nonzero(batch.seen[~batch.flat]))
            lively += int(np.count_nonzero(~batch.flat))
    return seen / max(lively, 1)


def nearest_taught(
    memory: Memory, recording: Recording, start: float, end: float
) -> tuple[str, str, str] | None:
    """The subject, recording and label of the taught motion that is nearest to a stretch."""
    calibration = (memory.wearer(recording.subject).calibrations() or [memory.rig.as_taught])[-1]
    for batch in windows(recording, memory.layout):
        middle = (batch.start + batch.end) / 2
        if (inside := (start <= middle) & (middle <= end)).any():
            x = memory.features(memory.rig.apply(calibration, batch.samples[inside]))
            moments = Moments.of(x, memory.window_weight)
            taught = [
                (moments.distance(motion.moments), (wearer.name, lesson.name, motion.label))
                for wearer in memory.wearers.values()
                for lesson in wearer.lessons
                for motion in lesson.motions
            ]
            return min(taught)[1] if taught else None
    return None
