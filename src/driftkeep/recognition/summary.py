"""What a memory knows, as plain data and tables."""

from collections import Counter
from dataclasses import asdict

import polars as pl

from driftkeep.contract import State
from driftkeep.events import Event
from driftkeep.recognition.memory import Memory


def events(memory: Memory) -> list[Event]:
    lessons = (lesson for wearer in memory.wearers.values() for lesson in wearer.lessons)
    return [event for lesson in lessons for event in lesson.events]


def contexts(memory: Memory | None) -> pl.DataFrame:
    rows = []
    for wearer in memory.wearers.values() if memory else ():
        known = wearer.meanings.contexts
        for number, switches in sorted(known.stored.items()):
            changes = ", ".join(f"{s.concept} means {s.label}" for s in switches.values())
            rows.append(
                (wearer.name, number, number == known.current, changes or "as first taught")
            )
    schema = {
        "subject": pl.String,
        "context": pl.Int64,
        "current": pl.Boolean,
        "meanings": pl.String,
    }
    return pl.DataFrame(rows, schema, orient="row")


def describe(memory: Memory) -> State:
    windows: Counter[str] = Counter()
    for motion in memory.motions():
        windows[motion.label] += motion.windows
    subjects = [
        {
            "subject": wearer.name,
            "recordings": list(dict.fromkeys(lesson.name for lesson in wearer.lessons)),
            "windows": sum(motion.windows for motion in wearer.meanings.motions),
            "recalibrated": wearer.calibrations()[-1] is not memory.rig.as_taught,
        }
        for wearer in memory.wearers.values()
    ]
    return {
        **asdict(memory.layout),
        "keeps_data": memory.learner.keeps_data,
        "growth": memory.learner.growth,
        "classes": dict(sorted(windows.items())),
        "subjects": subjects,
        "contexts": contexts(memory).to_dicts(),
        "events": [asdict(event) for event in events(memory)],
    }
