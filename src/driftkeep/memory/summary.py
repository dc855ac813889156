"""What a memory knows, as plain data and tables."""

from collections import Counter
from dataclasses import asdict

import polars as pl

from driftkeep.calibration.adjustment import acts
from driftkeep.contract import State
from driftkeep.events import Event
from driftkeep.memory.memory import Memory

_RIDGE_GROWTH = "fixed, plus about 6 kB for each class in each recording, and 26 bytes a window"


def events(memory: Memory) -> list[Event]:
    return [event for subject in memory.subjects.values() for _, event in subject.events]


def contexts(memory: Memory | None) -> pl.DataFrame:
    rows = []
    for subject in memory.subjects.values() if memory else ():
        for number, meanings in sorted(subject.contexts.stored.items()):
            changes = ", ".join(f"{concept.label} means {now}" for concept, now in meanings.items())
            current = number == subject.contexts.current
            rows.append((subject.name, number, current, changes or "as first taught"))
    schema = {
        "subject": pl.String,
        "context": pl.Int64,
        "current": pl.Boolean,
        "meanings": pl.String,
    }
    return pl.DataFrame(rows, schema, orient="row")


def taught_windows(memory: Memory | None) -> Counter[str]:
    windows: Counter[str] = Counter()
    for segment in memory.segments() if memory else ():
        windows[segment.label] += segment.windows
    return windows


def describe(memory: Memory) -> State:
    subjects = [
        {
            "subject": subject.name,
            "recordings": list(dict.fromkeys(recording.name for recording in subject.recordings)),
            "windows": sum(s.windows for s in subject.segments if not s.repeat),
            "recalibrated": any(acts(own.calibrations[-1]) for own in subject.recordings[-1:]),
        }
        for subject in memory.subjects.values()
    ]
    network = memory.network
    return {
        **asdict(memory.layout),
        "keeps_data": bool(network and network.keeps_data),
        "growth": network.growth if network else _RIDGE_GROWTH,
        "classes": dict(sorted(taught_windows(memory).items())),
        "subjects": subjects,
        "contexts": contexts(memory).to_dicts(),
        "events": [asdict(event) for event in events(memory)],
    }
