"""Gives every recorded moment exactly one answer, so that all sums of time agree."""

import math
from collections.abc import Sequence
from typing import Protocol

import numpy as np
import polars as pl

from driftkeep.contract import Array
from driftkeep.events import Event
from driftkeep.io import Recording
from driftkeep.pipeline.answers import UNKNOWN


class Answered(Protocol):
    """What is read here of the `Outcome` that `Recognizer.recognise` gives."""

    @property
    def predictions(self) -> pl.DataFrame: ...

    @property
    def events(self) -> list[Event]: ...

    def bouts(self) -> pl.DataFrame: ...


def answered_spans(outcome: Answered, recordings: Sequence[Recording]) -> pl.DataFrame:
    """Spans that tile the recorded time, in order: source, stretch, start, end and the answer.

    `source` indexes `recordings`, and `stretch` numbers a recording's parts between gaps. Times
    are seconds into the recording. The answer is `activity` and `confidence`.
    """
    bouts = outcome.bouts()
    lengths = outcome.predictions.select((pl.col("end") - pl.col("start")).max())
    window = lengths.item() or math.inf
    groups = bouts.with_row_index().group_by("subject", "recording").agg("index")
    rows_of = {(subject, name): rows for subject, name, rows in groups.iter_rows()}
    times = bouts.select("start", "end").to_numpy()
    parts = [np.empty((0, 5))]
    for source, recording in enumerate(recordings):
        rows = np.array(rows_of.get((recording.subject, recording.name), ()), int)
        stretch, start, end, bout = _tiled(recording, times[rows], window)
        row = np.append(rows, len(bouts))[bout]
        parts.append(np.column_stack([np.full(len(row), source), stretch, start, end, row]))
    spans = pl.DataFrame(
        np.vstack(parts), ["source", "stretch", "start", "end", "row"], orient="row"
    )
    spans = spans.with_columns(pl.col("source", "stretch", "row").cast(pl.Int64))
    answers = bouts.select(pl.int_range(pl.len()).alias("row"), "activity", "confidence")
    return (
        spans.join(answers, "row", "left", maintain_order="left")
        .with_columns(pl.col("activity").fill_null(UNKNOWN))
        .drop("row")
    )


def overlay(first: Array, second: Array) -> tuple[Array, Array, Array, Array]:
    """Cuts the spans of `first` at the edges of `second`. Each is `(n, 2)`, in order and apart.

    Gives each piece's start and end, its row in `first`, and its row in `second` or -1.

    >>> np.column_stack(overlay(np.array([[0, 4], [6, 9]]), np.array([[3, 7]]))).tolist()
    [[0, 3, 0, -1], [3, 4, 0, 0], [6, 7, 1, 0], [7, 9, 1, -1]]
    """
    edges = np.unique(np.concatenate([first.ravel(), second.ravel()]))
    start, end = edges[:-1], edges[1:]
    own = _holding(first, start)
    inside = own >= 0
    return start[inside], end[inside], own[inside], _holding(second, start[inside])


def _holding(spans: Array, times: Array) -> Array:
    latest = spans[:, 0].searchsorted(times, side="right") - 1
    return np.where(times < np.append(spans[:, 1], -np.inf)[latest], latest, -1)


def _stretches(recording: Recording) -> Array:
    """The spans between gaps. The last sample of each lasts as long as any other."""
    spans = np.array([0, *np.ravel(recording.tally.gaps), recording.duration]).reshape(-1, 2)
    spans[:, 1] = np.minimum(spans[:, 1] + 1 / recording.rate, np.append(spans[1:, 0], np.inf))
    return spans.round(6)


def _tiled(recording: Recording, bouts: Array, window: float) -> tuple[Array, Array, Array, Array]:
    """The stretch, start, end and bout of each span. Its bout is -1 where it has no answer.

    Time too short for a window belongs to the bout that it touches, if there is one. A longer
    hole in the answers is made by missing values, and is no more recorded than a gap is.
    """
    start, end, stretch, bout = overlay(_stretches(recording), bouts)
    touches = stretch[1:] == stretch[:-1]
    before = np.append(-1, np.where(touches, bout[:-1], -1))
    after = np.append(np.where(touches, bout[1:], -1), -1)
    is_short = end - start <= window
    bout = np.where((bout < 0) & is_short, np.where(before >= 0, before, after), bout)
    kept = (bout >= 0) | is_short | (not recording.tally.missing)
    return stretch[kept], start[kept], end[kept], bout[kept]
