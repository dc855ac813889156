"""The demo's story: half a year of a simulated wearer, and what a model makes of it."""

from dataclasses import dataclass, field
from datetime import datetime
from pathlib import Path

import polars as pl

from driftkeep.io import WEARER
from driftkeep.pipeline.outcome import Outcome
from driftkeep.recognizer import Recognizer
from driftkeep.simulated import turned, wearer

_USUAL = [("walking", 60), ("sitting", 40), ("running", 60), ("standing", 40)]
_UPSIDE_DOWN = [[-0.98, -0.2, 0.0], [0.2, -0.98, 0.0], [0.0, 0.0, 1.0]]


@dataclass(frozen=True)
class Month:
    number: int
    name: str
    story: str
    bouts: list[tuple[str, int]]
    taught: bool = True
    labels: dict[str, str] = field(default_factory=dict)
    turned_since: float | None = None

    def recording(self, day: int = 1) -> pl.DataFrame:
        start = datetime(2026, self.number, day, 9)
        frame = wearer(self.bouts, seed=100 * self.number + day, start=start)
        if self.turned_since is not None:
            frame = turned(frame, _UPSIDE_DOWN, self.turned_since)
        return frame.with_columns(pl.col("label").replace(self.labels))

    def csv(self) -> bytes:
        text = self.recording().write_csv(float_precision=4, datetime_format="%F %T%.3f")
        return text.encode()


MONTHS = [
    Month(3, "march", "The wearer labels four activities.", _USUAL * 2),
    Month(4, "april", "Life goes on, and the model is only asked.", _USUAL, taught=False),
    Month(5, "may", "They take up cycling, and label only that.", [("cycling", 120)]),
    Month(
        6,
        "june",
        "At 09:01:40 they put the watch back on upside down. The model gets no labels.",
        [*_USUAL, ("cycling", 60), ("walking", 60)],
        taught=False,
        turned_since=100,
    ),
    Month(
        7,
        "july",
        "They enter a race, call their running 'training', and confirm that with `rename`.",
        _USUAL,
        labels={"running": "training"},
    ),
    Month(8, "august", "The race is over, and running is 'running' again.", _USUAL),
]


def live_through(model: Recognizer, month: Month, file: Path) -> tuple[Outcome, dict[str, float]]:
    """Learn or predict the month's `file`, and measure the share of windows that are right.

    Learning is measured before and after, on another day with every activity known so far.
    """
    if not month.taught:
        outcome = model.recognise(file)
        return outcome, {"accuracy": _accuracy(outcome.predictions, month.recording())}
    bouts = list(dict([*month.bouts, *_USUAL, *[("cycling", 60)] * (month.number > 5)]).items())
    other_day = Month(month.number, "", "", bouts, labels=month.labels).recording(day=15)
    before = _accuracy(model.predict(other_day), other_day)
    outcome = model.learn(file)
    for old, new in month.labels.items():
        model.rename(old, new, subject=WEARER)
        outcome.events.append(model.events[-1])
    return outcome, {"before": before, "accuracy": _accuracy(model.predict(other_day), other_day)}


def _accuracy(predictions: pl.DataFrame, frame: pl.DataFrame) -> float:
    """Among the windows that lie within one bout."""
    seconds = (frame["time"] - frame["time"][0]).dt.total_milliseconds() / 1e3
    first = frame["label"].gather(seconds.search_sorted(predictions["start"]))
    last = frame["label"].gather(seconds.search_sorted(predictions["end"]) - 1)
    right = predictions["predicted"].eq_missing(first).filter(first == last)
    return float(right.to_numpy().mean())
