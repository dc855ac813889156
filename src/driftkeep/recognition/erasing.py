"""Takes recordings out of a memory as if they had never been learned."""

from collections.abc import Iterable, Mapping, Sequence, Set

import numpy as np

from driftkeep.contract import Array
from driftkeep.errors import InputError
from driftkeep.io import Recording, label_key
from driftkeep.learners.ridge import Ridge
from driftkeep.recognition.lesson import Lesson, checks, identity
from driftkeep.recognition.memory import Memory
from driftkeep.recognition.wearer import Wearer
from driftkeep.windows import Windows, windows


def exact_learner(memory: Memory, action: str) -> Ridge:
    if not isinstance(memory.learner, Ridge):
        raise InputError(
            f"only a ridge model can {action} exactly: a network's weights mix all that it saw. "
            "Learn a new model from the recordings that it should know"
        )
    return memory.learner


def erase(memory: Memory, recordings: Sequence[Recording]) -> None:
    """Raises midway for a recording that was never learned, so the caller must roll back."""
    learner = exact_learner(memory, "forget")
    begun: dict[str, list[tuple[Wearer, Lesson]]] = {}
    for wearer in memory.wearers.values():
        for lesson in wearer.lessons:
            begun.setdefault(lesson.identity, []).append((wearer, lesson))
    erased: dict[str, set[Lesson]] = {}
    for recording in recordings:
        gone = erased.setdefault(label_key(recording.subject), set())
        for lesson in _lessons_in(memory, recording, begun):
            if lesson not in gone:
                _unlearn(memory, learner, recording, lesson)
                gone.add(lesson)
    for subject, lessons in erased.items():
        _drop(memory, memory.wearer(subject), lessons)


def erase_subject(memory: Memory, subject: str) -> bool:
    """Take a subject out with no recordings at hand. True if then nobody is left who taught."""
    wearer = memory.wearer(subject)
    if not wearer.lessons:
        raise InputError(f"the model has never learned from the subject '{subject}'")
    if not wearer.meanings.motions:
        _drop(memory, wearer, set(wearer.lessons))
        return False
    if any(motion.subject != wearer.name for motion in memory.motions()):
        exact_learner(memory, "forget")
        raise InputError(
            f"'{wearer.name}' shares this model's sums with other people, so erasing them takes "
            f"their recordings: {_names(wearer.lessons)}. Give those too, or, for a personal model "
            "that began as a common one, go back to the common one"
        )
    return True


def _keys(marks: Array, sums: Array) -> Array:
    return marks ^ (sums.astype(np.uint64) << np.uint64(1))


def _window_keys(batch: Windows) -> Array:
    return _keys(batch.marks, checks(batch.samples))


def _row_keys(rows: Array) -> Array:
    return _keys(rows["mark"], rows["check"])


def _lessons_in(
    memory: Memory, recording: Recording, begun: Mapping[str, list[tuple[Wearer, Lesson]]]
) -> list[Lesson]:
    """The subject's lessons that this recording holds whole. `begun` has all, by identity."""
    known_as, held = "", set[int]()
    for batch in windows(recording, memory.layout):
        known_as = known_as or identity(batch.marks, checks(batch.samples[:1]))
        held.update(_window_keys(batch).tolist())
    own, anyones = memory.wearer(recording.subject), begun.get(known_as, [])
    alike = [lesson for wearer, lesson in anyones if wearer is own]
    whole = [lesson for lesson in alike if held.issuperset(_row_keys(lesson.rows).tolist())]
    if whole or not known_as:
        return whole
    if alike:
        raise InputError(
            f"{recording.name} begins like {_names(alike)}, but the model learned windows that it "
            "lacks. Give the recording as it was learned, read with the same flags"
        )
    hint = f" from '{recording.subject}'; give --subject '{anyones[0][0].name}'" if anyones else ""
    raise InputError(f"the model never learned {recording.name}{hint}")


def _unlearn(memory: Memory, learner: Ridge, recording: Recording, lesson: Lesson) -> None:
    rows = lesson.rows[_row_keys(lesson.rows).argsort()]
    keys, taught, done = _row_keys(rows), rows[["motion", "calibration"]], np.zeros(len(rows), bool)
    for batch in windows(recording, memory.layout) if len(rows) else ():
        own = _window_keys(batch)
        found: dict[tuple[int, int], list[int]] = {}
        spans = zip(keys.searchsorted(own), keys.searchsorted(own, "right"), strict=True)
        for place, (first, end) in enumerate(spans):
            if first < end and not done[first]:
                done[first] = True  # Rows with one key are of equal samples: this one serves all.
                for how in taught[first:end].tolist():
                    found.setdefault(how, []).append(place)
        for (number, calibration), places in found.items():
            samples = memory.rig.apply(lesson.calibrations[calibration], batch.samples[places])
            motion = lesson.motions[number]
            learner.unlearn(memory.features(samples), motion.concept, motion.source)


def _drop(memory: Memory, wearer: Wearer, lessons: Set[Lesson]) -> None:
    wearer.lessons = [lesson for lesson in wearer.lessons if lesson not in lessons]
    wearer.receipts.clear()  # What is left may have leant on these lessons for its repeats.
    # A change can be noticed in one recording and dated to an earlier one.
    gone = {lesson.name for lesson in lessons} - {lesson.name for lesson in wearer.lessons}
    for lesson in wearer.lessons:
        lesson.notices = [event for event in lesson.notices if event.recording not in gone]
    wearer.repair(memory.retell)
    if not wearer.lessons:
        memory.wearers.pop(label_key(wearer.name), None)


def _names(lessons: Iterable[Lesson]) -> str:
    names = list(dict.fromkeys(lesson.name for lesson in lessons))
    return ", ".join(names[:5]) + (f" and {len(names) - 5} more" if names[5:] else "")
