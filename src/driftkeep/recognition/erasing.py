"""Takes recordings out of a memory as if they had never been learned."""

from collections.abc import Iterable, Sequence

import numpy as np

from driftkeep.contract import Array
from driftkeep.errors import InputError
from driftkeep.learners.ridge import Ridge
from driftkeep.recognition.lesson import Lesson, checks, identity
from driftkeep.recognition.memory import Memory
from driftkeep.recognition.wearer import Wearer
from driftkeep.recordings import Recording, Windows, label_key, windows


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
    known = {id(r): _lessons_in(memory, r) for r in recordings}
    for recording in recordings:
        wearer = memory.wearer(recording.subject)
        lessons = [lesson for lesson in known[id(recording)] if lesson in wearer.lessons]
        _unlearn(memory, learner, recording, lessons)
        _drop(memory, wearer, lessons)


def erase_subject(memory: Memory, subject: str) -> bool:
    """Take a subject out with no recordings at hand. True if then nobody is left who taught."""
    wearer = memory.wearer(subject)
    if not wearer.lessons:
        raise InputError(f"the model has never learned from the subject '{subject}'")
    if not wearer.meanings.motions:
        _drop(memory, wearer, list(wearer.lessons))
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


def _lessons_in(memory: Memory, recording: Recording) -> list[Lesson]:
    """The subject's lessons that this recording holds whole."""
    known_as, keys = "", [np.empty(0, np.uint64)]
    for batch in windows(recording, memory.layout):
        known_as = known_as or identity(batch.marks, checks(batch.samples[:1]))
        keys.append(_window_keys(batch))
    held = np.concatenate(keys)

    def begun_alike(wearer: Wearer) -> list[Lesson]:
        return [lesson for lesson in wearer.lessons if lesson.identity == known_as]

    alike = begun_alike(memory.wearer(recording.subject))
    whole = [
        one for one in alike if np.isin(_keys(one.rows["mark"], one.rows["check"]), held).all()
    ]
    if whole or not known_as:
        return whole
    if alike:
        raise InputError(
            f"{recording.name} begins like {_names(alike)}, but the model learned windows that it "
            "lacks. Give the recording as it was learned, read with the same flags"
        )
    owners = [wearer.name for wearer in memory.wearers.values() if begun_alike(wearer)]
    hint = f" from '{recording.subject}'; give --subject '{owners[0]}'" if owners else ""
    raise InputError(f"the model never learned {recording.name}{hint}")


def _unlearn(memory: Memory, learner: Ridge, recording: Recording, lessons: list[Lesson]) -> None:
    waiting = {lesson: lesson.rows for lesson in lessons if lesson.motions}
    for batch in windows(recording, memory.layout) if waiting else ():
        keys = _window_keys(batch)
        order = keys.argsort()
        for lesson, rows in waiting.items():
            wanted = _keys(rows["mark"], rows["check"])
            places = order[np.searchsorted(keys, wanted, sorter=order) % len(keys)]
            found = keys[places] == wanted
            waiting[lesson], rows, places = rows[~found], rows[found], places[found]
            for number, calibration in set(rows[["motion", "calibration"]].tolist()):
                chosen = places[(rows["motion"] == number) & (rows["calibration"] == calibration)]
                samples = memory.rig.apply(lesson.calibrations[calibration], batch.samples[chosen])
                motion = lesson.motions[number]
                learner.unlearn(memory.features(samples), motion.concept, motion.source)


def _drop(memory: Memory, wearer: Wearer, lessons: list[Lesson]) -> None:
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
