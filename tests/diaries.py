"""Recordings and answers that are written down, for tests of what the answers add up to."""

from dataclasses import dataclass, field
from datetime import datetime, timedelta
from types import SimpleNamespace

import numpy as np
import polars as pl

from driftkeep.analysis import Diary

HOUR, DAY = 3600, 86400
_COLUMNS = {"subject": pl.String, "recording": pl.String, "start": pl.Float64, "end": pl.Float64}


def recording(seconds, origin=None, gaps=(), subject="ann", name="week", missing=0):
    """As much of a recording at 10 Hz as a diary reads. Gaps are spans with no sample."""
    tally = SimpleNamespace(gaps=[(start - 0.1, end) for start, end in gaps], missing=missing)
    return SimpleNamespace(
        subject=subject, name=name, origin=origin, rate=10, duration=seconds - 0.1, tally=tally
    )


@dataclass
class Answers:
    """An outcome with windows of 2 s, whose bouts are `(recording, start, end, activity)`."""

    rows: list
    events: list = field(default_factory=list)
    predictions = pl.DataFrame({"start": [0.0], "end": [2.0]})

    def bouts(self):
        rows = [(r.subject, r.name, *rest) for r, *rest in self.rows]
        frame = pl.DataFrame(rows, {**_COLUMNS, "activity": pl.String}, orient="row")
        return frame.with_columns(confidence=0.9)


def simulated_diary(activities, days=21, subjects=("ann",), events=()):
    """Nights of the first activity, and random bouts by day. Each fifth day is mostly not worn."""
    random, recordings, rows = np.random.default_rng(0), [], []
    weights = 1 / np.arange(1, len(activities) + 1) ** 1.5
    for subject in subjects:
        for day in (day for day in range(days) if day != 8):
            origin = datetime(2026, 3, 2) + timedelta(day)
            recordings.append(own := recording(DAY, origin, subject=subject, name=f"day{day}"))
            edges = [0, *np.sort(random.uniform(7 * HOUR, 23 * HOUR, 60)).round(), DAY]
            names = [activities[0], *random.choice(activities, 59, p=weights / weights.sum())]
            names = [*names, activities[0]]
            names[30] = "unknown"
            if day % 5 == 4:
                names[:40] = ["not_worn"] * 40
            rows += [(own, *edges[n : n + 2], str(name)) for n, name in enumerate(names)]
    return Diary.of(Answers(rows, list(events)), recordings)
