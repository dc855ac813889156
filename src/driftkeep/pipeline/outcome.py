"""What a call to `learn` or `recognise` gives back."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from datetime import datetime

import numpy as np
import polars as pl

from driftkeep.contract import Array
from driftkeep.events import Event, wall_clock
from driftkeep.pipeline.answers import Answers
from driftkeep.pipeline.glimpses import Origin

_KEYS = ["subject", "recording"]
_BATCH_WINDOWS = 1 << 15


@dataclass(frozen=True, eq=False)
class Outcome:
    """What `Recognizer.learn` and `Recognizer.recognise` return.

    Attributes
    ----------
    predictions
        A row for each window, as `Recognizer.predict` describes. From `learn`, also its `label`.
    events
        The changes that were noticed.
    origins
        The date and time at which each `(subject, recording)` began, where it is known.
    repeated_windows
        How many windows had been learned before, and were not counted again.
    refusals
        A sentence on each label that was not learned.
    replaced_windows
        How many windows lost their old label.
    notes
        Other remarks, such as on a device that gave less than the model takes.
    novelty
        For each row of `predictions`, the chance that its motion is of a kind never taught.
    reach
        The seconds that may lie between two windows of one bout.
    """

    predictions: pl.DataFrame
    events: list[Event]
    origins: dict[tuple[str, str], datetime] = field(default_factory=dict, repr=False)
    repeated_windows: int = 0
    refusals: list[str] = field(default_factory=list)
    replaced_windows: int = 0
    notes: list[str] = field(default_factory=list)
    novelty: Array = field(default_factory=lambda: np.empty(0), repr=False)
    reach: float = field(default=1e-4, repr=False)
    """As `Layout.reach`."""

    @classmethod
    def of(
        cls,
        answered: Iterable[tuple[Origin, Answers]],
        events: list[Event],
        labelled: bool,
    ) -> "Outcome":
        frames, origins, novelty = [], {}, [np.empty(0, np.float32)]
        for pairs in _batches(answered):
            frames.append(_frame(pairs, labelled))
            novelty += [answers.novelty.astype(np.float32) for _, answers in pairs]
            origins.update({(s.subject, s.name): s.origin for s, _ in pairs if s.origin})
        return cls(pl.concat(frames), events, origins, novelty=np.concatenate(novelty))

    def with_clock(self) -> pl.DataFrame:
        """Give the predictions with their times of day.

        Returns
        -------
        polars.DataFrame
            `predictions`, with each window's local start as `clock` if any file had a date.
        """
        return self._clocked(self.predictions, {"start": "clock"})

    def bouts(self) -> pl.DataFrame:
        """Join the windows into bouts: unbroken runs of one activity.

        Two bouts meet halfway between the middles of their windows. A gap ends a bout.

        Returns
        -------
        polars.DataFrame
            A row for each bout: `subject`, `recording`, `start` and `end` (seconds into the
            recording), `activity` and mean `confidence`. If any file had a date, also the local
            `start_time` and `end_time`.
        """
        start, end = pl.col("start"), pl.col("end")
        same = pl.all_horizontal(pl.col(key) == pl.col(key).shift() for key in _KEYS)
        follows = same & (start <= end.shift() + self.reach)
        windows = self.predictions.with_columns(joined=follows.fill_null(False))
        joined, middle = pl.col("joined"), (start + end) / 2
        begins = ~joined | pl.col("predicted").ne_missing(pl.col("predicted").shift())
        bouts = (
            windows.with_columns(
                start=pl.when(joined).then((middle + middle.shift()) / 2).otherwise(start),
                end=pl.when(joined.shift(-1)).then((middle + middle.shift(-1)) / 2).otherwise(end),
                bout=begins.cum_sum(),
            )
            .group_by("bout", maintain_order=True)
            .agg(
                pl.col(_KEYS).first(),
                start.first().round(6),
                end.last().round(6),
                activity=pl.col("predicted").first(),
                confidence=pl.col("confidence").mean(),
            )
            .drop("bout")
        )
        return self._clocked(bouts, {"start": "start_time", "end": "end_time"})

    def _clocked(self, frame: pl.DataFrame, names: dict[str, str]) -> pl.DataFrame:
        if not self.origins:
            return frame
        origins = [self.origins.get(key) for key in frame.select(_KEYS).iter_rows()]
        for seconds, name in names.items():
            pairs = zip(origins, frame[seconds], strict=True)
            times = [origin and wall_clock(origin, offset) for origin, offset in pairs]
            frame = frame.with_columns(pl.Series(name, times, pl.Datetime("ms")))
        return frame


def _batches(answered: Iterable[tuple[Origin, Answers]]) -> Iterator[list[tuple[Origin, Answers]]]:
    """So that a long call never holds all its answers twice."""
    pairs, windows = [], 0
    for source, answers in answered:
        pairs.append((source, answers))
        if (windows := windows + len(answers.start)) >= _BATCH_WINDOWS:
            yield pairs
            pairs, windows = [], 0
    yield pairs


def _frame(pairs: Sequence[tuple[Origin, Answers]], labelled: bool) -> pl.DataFrame:
    answers = Answers.join([answers for _, answers in pairs])
    owner = np.repeat(np.arange(len(pairs)), [len(answers.start) for _, answers in pairs])
    columns = {
        "subject": pl.Series([source.subject for source, _ in pairs], dtype=pl.String)[owner],
        "recording": pl.Series([source.name for source, _ in pairs], dtype=pl.String)[owner],
        "start": answers.start.round(6),
        "end": answers.end.round(6),
        "predicted": pl.Series(answers.predicted.tolist(), dtype=pl.String),
        "confidence": answers.confidence,
    }
    if labelled:
        columns["label"] = pl.Series(answers.label.tolist(), dtype=pl.String)
    return pl.DataFrame(columns)
