"""What a memory knows, as plain data and tables."""

from collections import Counter
from dataclasses import asdict

import numpy as np
import polars as pl

from driftkeep.calibration.adjustment import acts
from driftkeep.contract import State
from driftkeep.events import Event
from driftkeep.memory.memory import Memory
from driftkeep.memory.segment import NO_TIME, TICKS_A_SECOND, Segment
from driftkeep.memory.subject import Subject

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
    """Each label's windows, as `_own_windows` counts them."""
    windows: Counter[str] = Counter()
    if memory:
        for subject in memory.subjects.values():
            windows.update(_own_windows(subject, memory.layout.grid_hop))
    return windows


def _own_windows(subject: Subject, hop: float) -> Counter[str]:
    """The window on each side of a change of label shows both, and is counted for neither."""
    windows: Counter[str] = Counter()
    recordings: dict[tuple[str, int], list[Segment]] = {}
    for segment in (segment for segment in subject.segments if not segment.repeat):
        windows[segment.label] += segment.windows
        learned = subject.recording(segment.recording)
        recordings.setdefault((learned.identity, learned.extent), []).append(segment)
    for own in (own for own in recordings.values() if len(own) > 1):
        times = np.concatenate([segment.rows["time"] for segment in own])
        order = times.argsort()
        labels = np.array([s.label for s in own], object).repeat([s.windows for s in own])[order]
        meet = (np.diff(times[order]) < 1.5 * hop * TICKS_A_SECOND) & (times[order][1:] != NO_TIME)
        (changes,) = (meet & (labels[1:] != labels[:-1])).nonzero()
        windows.subtract(labels[np.union1d(changes, changes + 1)])
    return Counter({label: max(1, count) for label, count in windows.items()})


def describe(memory: Memory) -> State:
    counts = [_own_windows(subject, memory.layout.grid_hop) for subject in memory.subjects.values()]
    subjects = [
        {
            "subject": subject.name,
            "recordings": list(dict.fromkeys(recording.name for recording in subject.recordings)),
            "windows": windows.total(),
            "recalibrated": any(acts(own.calibrations[-1]) for own in subject.recordings[-1:]),
        }
        for subject, windows in zip(memory.subjects.values(), counts, strict=True)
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
