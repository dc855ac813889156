"""A simulated wearer, whose phone pushes its samples in real time."""

import threading
import time
from collections.abc import Iterator
from datetime import datetime

import polars as pl

from driftkeep import simulated
from driftkeep.errors import InputError
from driftkeep.io import Recordings, read
from driftkeep.serve.phones import Phones

SUBJECT = "simulated wearer"
ACTIVITIES = ["sitting", "walking", "running", "cycling"]
_RATE, _PUSH_SECONDS, _BOUT_SECONDS = 50, 0.5, 120
_MORNING = [
    *[("sitting", 240), ("standing", 50), ("walking", 200), ("cycling", 330), ("walking", 90)],
    *[("sitting", 280), ("walking", 70), ("running", 260), ("walking", 110), ("standing", 80)],
]


def morning() -> Recordings:
    """Half an hour with no labels, to review."""
    frame = simulated.wearer(_MORNING, start=datetime(2026, 3, 2, 9)).drop("label")
    return read(frame.with_columns(recording=pl.lit("simulated morning")), subject=SUBJECT)


class Wearer:
    """Keeps to `activity` until told otherwise."""

    def __init__(self, phones: Phones) -> None:
        self.activity, self._phones, self._closed = ACTIVITIES[0], phones, threading.Event()
        self._thread = threading.Thread(target=self._run, name="simulated wearer", daemon=True)
        self._thread.start()

    def do(self, activity: str) -> None:
        if activity not in ACTIVITIES:
            raise InputError(f"the simulated wearer only does {', '.join(ACTIVITIES)}")
        self.activity = activity

    def close(self) -> None:
        self._closed.set()
        self._thread.join()

    def _run(self) -> None:
        began, rows = time.monotonic() - 3, 0  # The first seconds only show the rate and units.
        for piece in self._pieces():
            times = pl.int_range(rows, rows := rows + len(piece)) / _RATE
            if self._closed.wait(max(0, began + rows / _RATE - time.monotonic())):
                return
            self._phones.push(piece.with_columns(time=times).write_csv().encode(), SUBJECT)

    def _pieces(self) -> Iterator[pl.DataFrame]:
        seed = 0
        while seed := seed + 1:
            activity = self.activity
            bout = simulated.wearer([(activity, _BOUT_SECONDS)], seed=seed, rate=_RATE)
            for piece in bout.drop("label").iter_slices(round(_PUSH_SECONDS * _RATE)):
                if self.activity != activity:
                    break
                yield piece
