"""Chooses the stretches whose labels would help most.

A label mends the stretches that look like it. So a stretch is worth the doubtful time that
resembles it, and once it is chosen, that time no longer counts for the next.
"""

from collections.abc import Iterator, Sequence
from functools import cache
from itertools import islice
from numbers import Integral

import numpy as np
import polars as pl

from driftkeep.analysis.spans import NOT_WORN, UNKNOWN
from driftkeep.analysis.wording import length
from driftkeep.contract import Array
from driftkeep.errors import InputError
from driftkeep.events import Event
from driftkeep.io import Recording
from driftkeep.limits import MAX_SUGGESTIONS
from driftkeep.memory.memory import Memory
from driftkeep.pipeline import lookup
from driftkeep.pipeline.measuring import Measured
from driftkeep.pipeline.outcome import Outcome
from driftkeep.windows.layout import positive

_SKETCH_SIZE = 128
_MOST_STRETCHES = 2000
"""Of one subject, that are compared with each other."""
_LEAST_DOUBT, _DOUBT_SINCE_A_MOVE = 1e-3, 0.1
_SAME_MOTION, _REPEAT = 2.0, 1e-3
"""Within this many usual steps of a chosen stretch, or twice that in its bout, is worth little."""
_SURE = 0.9
_KEYS = ("subject", "recording")
_SCHEMA = {
    **dict.fromkeys(_KEYS, pl.String),
    **dict.fromkeys(("start", "end"), pl.Float64),
    **dict.fromkeys(("predicted", "reason"), pl.String),
}


class Sketches:
    """A witness for `recognise`. It keeps a short random projection of each window's features."""

    def __init__(self) -> None:
        self._parts: dict[Recording, dict[float, Array]] = {}

    def __call__(self, recording: Recording, batch: Measured) -> None:
        parts, start = self._parts.setdefault(recording, {}), float(batch.start[0])
        if start in parts:
            parts.clear()
        sketch = np.nan_to_num(batch.steady) @ _projection(batch.steady.shape[1])
        parts[start] = sketch.astype(np.float16)

    def of(self, recordings: Sequence[Recording]) -> list[Array]:
        return [part for own in recordings for part in self._parts.get(own, {}).values()]


def check_request(n: int, seconds: float) -> None:
    if not isinstance(n, Integral) or not 1 <= n <= MAX_SUGGESTIONS:
        raise InputError(f"ask for 1 to {MAX_SUGGESTIONS:,} suggestions, not {n!r}")
    positive("length of a suggestion", seconds)


def suggest(
    memory: Memory | None,
    outcome: Outcome,
    recordings: Sequence[Recording],
    sketches: Sketches,
    n: int,
    seconds: float,
    per_hop: int,
) -> pl.DataFrame:
    """The best `n` stretches of all subjects, from what `recognise` gave and `sketches` saw."""
    found: list[tuple[float, tuple]] = []
    for (subject,), windows in outcome.predictions.partition_by("subject", as_dict=True).items():
        own = [recording for recording in recordings if recording.subject == subject]
        windows = windows.with_columns(
            learned=lookup.learned_windows(memory, own, per_hop) if memory else pl.lit(False),
            moved=_since_a_move([e for e in outcome.events if e.subject == subject]),
        )
        stretches = _stretches(windows, seconds, outcome.reach)
        if len(stretches):
            found += islice(_choose(stretches, np.concatenate(sketches.of(own)), seconds), n)
    best = sorted(found, key=lambda pair: -pair[0])[:n]
    return pl.DataFrame([row for _, row in best], _SCHEMA, orient="row")


@cache
def _projection(features: int) -> Array:
    normal = np.random.default_rng(0).standard_normal((features, min(features, _SKETCH_SIZE)))
    return np.linalg.qr(normal)[0].astype(np.float32)


def _since_a_move(events: Sequence[Event]) -> pl.Expr:
    moves = [
        (pl.col("recording") == event.recording) & (pl.col("start") >= event.time)
        for event in events
        if event.kind == "virtual" and not event.evidence.get("unfamiliar")
    ]
    return pl.any_horizontal(moves).cum_max() if moves else pl.lit(False)


def _stretches(windows: pl.DataFrame, seconds: float, reach: float) -> pl.DataFrame:
    """Each bout that can be labelled, cut into equal parts of at least `seconds` if it is as long.

    `first` and `count` give a part's windows, and `doubt` the chance that their answer is wrong.
    """
    start, end, predicted = pl.col("start"), pl.col("end"), pl.col("predicted")
    middle, bout = (start + end) / 2, pl.col("bout")
    after_a_gap = (start > end.shift() + reach).fill_null(False).cum_sum().alias("gaps")
    windows = windows.with_columns(
        row=pl.int_range(pl.len()),
        bout=pl.struct("recording", "predicted", "learned", after_a_gap).rle_id(),
    ).filter((predicted != NOT_WORN) & ~pl.col("learned"))
    # A window stands for the time around its middle. One that is alone has only its own span.
    half = (middle.diff().max() / 2).fill_null((end - start).min() / 2).over(bout)
    windows = windows.with_columns(
        start=pl.max_horizontal(start, middle - half), end=pl.min_horizontal(end, middle + half)
    )
    size = pl.len().over(bout)
    parts = ((end.max() - start.min()) // seconds).over(bout).clip(1, size).cast(pl.Int64)
    doubt = pl.when(predicted == UNKNOWN).then(1).otherwise(1 - pl.col("confidence"))
    return (
        windows.with_columns(part=pl.int_range(pl.len()).over(bout) * parts // size)
        .group_by(bout, "part", maintain_order=True)
        .agg(
            pl.col(*_KEYS, "predicted", "moved", "start").first(),
            end.last(),
            pl.mean("confidence"),
            first=pl.first("row"),
            count=pl.len(),
            doubt=(doubt + _DOUBT_SINCE_A_MOVE * pl.col("moved")).mean() + _LEAST_DOUBT,
        )
    )


def _choose(stretches: pl.DataFrame, sketches: Array, seconds: float) -> Iterator[tuple]:
    """One subject's suggestions, the best first, each with the doubtful seconds that it covers."""
    lasts = (stretches["end"] - stretches["start"]).to_numpy()
    rows, need = _thinned(lasts * stretches["doubt"].to_numpy())
    first, windows, bout = (stretches[name].to_numpy() for name in ("first", "count", "bout"))

    def looks(which: Array) -> Array:
        means = [sketches[first[n] : first[n] + windows[n]].mean(0, np.float32) for n in which]
        return np.reshape(means, (len(which), sketches.shape[1]))

    points = looks(rows)
    squares = (points * points).sum(axis=1)
    distances = (squares[:, None] + squares - 2 * points @ points.T).clip(min=0)
    # Two stretches are alike if they differ about as little as neighbours within a bout do.
    goes_on = np.append(np.diff(bout) == 0, False)[rows]
    steps = ((points[goes_on] - looks(rows[goes_on] + 1)) ** 2).sum(axis=1)
    usual = np.median(steps) if len(steps) else np.quantile(distances, 0.25)
    likeness = np.exp(-distances / (usual + 1e-6))
    np.fill_diagonal(likeness, 1)
    alike_seconds = likeness @ (need / stretches["doubt"].to_numpy()[rows])
    fitness, left = np.minimum(lasts[rows] / seconds, 1), np.ones(len(rows), bool)
    for _ in range(len(rows)):
        worth = np.where(left, fitness * (likeness @ need), -1)
        best = worth.argmax()
        stretch = stretches.row(int(rows[best]), named=True)
        yield worth[best], _row(stretch, seconds, alike_seconds[best])
        need, left[best] = need * (1 - likeness[best]), False
        near = usual * _SAME_MOTION * (1 + (bout[rows] == stretch["bout"]))
        fitness *= np.where(distances[best] < near, _REPEAT, 1 - likeness[best])


def _thinned(need: Array) -> tuple[Array, Array]:
    """Some rows, drawn evenly by their need if there are many, and the need that each carries."""
    if len(need) <= _MOST_STRETCHES:
        return np.arange(len(need)), need
    step = need.sum() / _MOST_STRETCHES
    draws = need.cumsum().searchsorted((np.arange(_MOST_STRETCHES) + 0.5) * step)
    rows, times = np.unique(draws, return_counts=True)
    return rows, times * step


def _row(stretch: dict, seconds: float, alike_seconds: float) -> tuple:
    spare = max(0.0, stretch["end"] - stretch["start"] - seconds)
    start = round(stretch["start"] + spare / 2, 3)
    end = round(start + seconds if spare else stretch["end"], 3)
    if stretch["predicted"] == UNKNOWN:
        reason = "unlike anything taught"
    elif stretch["moved"]:
        reason = "since the sensor moved"
    elif stretch["confidence"] < _SURE:
        reason = f"unsure: {stretch['confidence']:.0%} confident"
    else:
        reason = "typical of much of the day"
    if alike_seconds >= 2 * seconds:
        reason += f"; about {length(round(alike_seconds))} look like it"
    return stretch["subject"], stretch["recording"], start, end, stretch["predicted"], reason
