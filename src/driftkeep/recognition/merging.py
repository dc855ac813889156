"""Adds one memory to another."""

import numpy as np

from driftkeep.drift.contexts import Switch
from driftkeep.errors import InputError
from driftkeep.io import label_key
from driftkeep.recognition.erasing import exact_learner
from driftkeep.recognition.memory import Memory
from driftkeep.recognition.wearer import Wearer
from driftkeep.windows.fingerprints import FLAT


def check_apart(memory: Memory, other: Memory) -> None:
    """Refuse memories that share a stretch of one subject, which would then count twice."""
    shared = []
    for wearer in other.wearers.values():
        lessons = memory.wearer(wearer.name).lessons
        marks = np.concatenate([np.empty(0, np.uint64), *(own.rows["mark"] for own in lessons)])
        keys, lively = {own.key for own in lessons}, set(marks[marks < FLAT].tolist())
        for lesson in wearer.lessons if lessons else ():
            if lesson.key in keys or not lively.isdisjoint(lesson.rows["mark"].tolist()):
                shared.append(f"{lesson.name} ({wearer.name})")
    if shared:
        more = f" and {len(shared) - 5} more" if shared[5:] else ""
        raise InputError(
            f"both models have learned {', '.join(shared[:5])}{more}; forget them in one first"
        )


def absorb(memory: Memory, other: Memory) -> None:
    """Move all that `other` knows into `memory`. `other` must not be used again."""
    spellings = memory.spellings()
    for wearer in other.wearers.values():
        _respell(other, wearer, spellings)
    exact_learner(memory, "merge").absorb(
        exact_learner(other, "merge"), lambda subject: memory.wearer(subject).name
    )
    for wearer in other.wearers.values():
        own = memory.wearer(wearer.name)
        for motion in wearer.meanings.motions:
            motion.source = motion.source._replace(subject=own.name)
        own.lessons += wearer.lessons
        own.receipts |= wearer.receipts
        own.meanings.claims |= wearer.meanings.claims
        own.reindex()
        memory.keep(own)


def _respell(memory: Memory, wearer: Wearer, spellings: dict[str, str]) -> None:
    def spelled(label: str) -> str:
        return spellings.get(label_key(label), label)

    def respelled(switch: Switch) -> Switch:
        return Switch(switch.family, spelled(switch.concept), spelled(switch.label))

    for motion in wearer.meanings.motions:
        motion.label = spelled(motion.label)
        if motion.concept != spelled(motion.concept):
            motion.concept = spelled(motion.concept)
            memory.retell(motion)
    for lesson in wearer.lessons:
        lesson.switches = [(respelled(switch), event) for switch, event in lesson.switches]
    wearer.meanings.claims = {respelled(s): claim for s, claim in wearer.meanings.claims.items()}
