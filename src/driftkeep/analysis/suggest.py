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

from driftkeep.analysis.wording import length
from driftkeep.contract import Array
from driftkeep.errors import InputError
from driftkeep.events import Event
from driftkeep.io import Recording
from driftkeep.limits import MAX_SUGGESTIONS
from driftkeep.pipeline import lookup
from driftkeep.pipeline.answers import NOT_WORN, UNKNOWN
from driftkeep.pipeline.derived import Answerer, Derived
from driftkeep.pipeline.measuring import Measured
from driftkeep.pipeline.outcome import Outcome
from driftkeep.windows import View
from driftkeep.windows.layout import positive

_SKETCH_SIZE = 128
_MOST_STRETCHES = 2000
"""Of one subject, that are compared with each other."""
_LEAST_DOUBT, _DOUBT_SINCE_A_MOVE = 1e-3, 0.1
_SAME_MOTION, _REPEAT = 2.0, 1e-3
"""Within this many usual steps of a chosen stretch, or twice that in its bout, is worth little."""
_UNSURE = 0.1
_ABSENT_SHARE = 0.3
"""Added to each activity's share of the timeline, where an even share is 1."""
_KEYS = ("subject", "recording")
_SCHEMA = {
    **dict.fromkeys(_KEYS, pl.String),
    **dict.fromkeys(("start", "end"), pl.Float64),
    **dict.fromkeys(("predicted", "reason"), pl.String),
}


class Sketches:
    """A witness for `recognise`, with the same model's `derived`, if it has learned anything.

    Of each window it keeps a short random projection of the features, and each label's chance.
    """

    def __init__(self, derived: Derived | None) -> None:
        self.derived = derived
        self._parts: dict[Recording, dict[float, tuple[Array, pl.DataFrame]]] = {}
        self._answerers: dict[tuple[str, View], Answerer] = {}

    def __call__(self, recording: Recording, batch: Measured) -> None:
        parts, start = self._parts.setdefault(recording, {}), float(batch.start[0])
        if start in parts:
            parts.clear()
        sketch = np.nan_to_num(batch.steady) @ _projection(batch.steady.shape[1])
        parts[start] = sketch.astype(np.float16), self._chances(recording.subject, batch)

    def of(self, recordings: Sequence[Recording]) -> tuple[Array, pl.DataFrame]:
        parts = [part for own in recordings for part in self._parts.get(own, {}).values()]
        chances = pl.concat((own for _, own in parts), how="diagonal").fill_null(0)
        return np.concatenate([sketch for sketch, _ in parts]), chances

    def _chances(self, subject: str, batch: Measured) -> pl.DataFrame:
        chances = {UNKNOWN: np.zeros(len(batch), np.float32)}
        if derived := self.derived:
            if (key := (subject, batch.view)) not in self._answerers:
                self._answerers = {key: derived.answerer(derived.memory.subject(subject), key[1])}
            answerer, samples = self._answerers[key], batch.calibrated(derived.memory)
            each = answerer.probabilities(answerer.project(batch.x, samples)).astype(np.float32)
            chances |= zip(answerer.labels, each.T, strict=True)
        return pl.DataFrame(chances)


def check_request(n: int, seconds: float) -> None:
    if not isinstance(n, Integral) or not 1 <= n <= MAX_SUGGESTIONS:
        raise InputError(f"ask for 1 to {MAX_SUGGESTIONS:,} suggestions, not {n!r}")
    positive("length of a suggestion", seconds)


def suggest(
    outcome: Outcome,
    recordings: Sequence[Recording],
    sketches: Sketches,
    n: int,
    seconds: float,
    per_hop: int,
) -> pl.DataFrame:
    """The best `n` stretches of all subjects, from what `recognise` gave and `sketches` saw."""
    found: list[tuple[float, tuple]] = []
    memory = sketches.derived and sketches.derived.memory
    for (subject,), windows in outcome.predictions.partition_by("subject", as_dict=True).items():
        own = [recording for recording in recordings if recording.subject == subject]
        looks, chances = sketches.of(own)
        windows = windows.with_columns(
            **_doubts(windows["predicted"], chances),
            learned=lookup.learned_windows(memory, own, per_hop) if memory else pl.lit(False),
            moved=_since_a_move([e for e in outcome.events if e.subject == subject]),
        )
        stretches = _stretches(windows, seconds, outcome.reach)
        if len(stretches):
            found += islice(_choose(stretches, looks, seconds), n)
    best = sorted(found, key=lambda pair: -pair[0])[:n]
    return pl.DataFrame([row for _, row in best], _SCHEMA, orient="row")


@cache
def _projection(features: int) -> Array:
    normal = np.random.default_rng(0).standard_normal((features, min(features, _SKETCH_SIZE)))
    return np.linalg.qr(normal)[0].astype(np.float32)


def _doubts(answers: pl.Series, chances: pl.DataFrame) -> dict[str, pl.Series]:
    """Each window's `doubt` of its answer, from 0 to 1, and the `rival` that it may be instead.

    An activity that the timeline hardly has may well be hiding under another's name, so the
    chances of such activities count for more.
    """
    labels = chances.columns
    best = answers.cast(pl.Enum(labels), strict=False).to_physical().fill_null(0).to_numpy()
    shares = np.bincount(best, minlength=len(labels)) * (len(labels) - 1) / len(best)
    odds = chances.to_numpy() / np.square(shares + _ABSENT_SHARE, dtype=np.float32)
    rows, total = np.arange(len(best)), odds.sum(axis=1) + 1e-30
    doubt, odds[rows, best] = 1 - odds[rows, best] / total, -1
    return {"doubt": pl.Series(doubt), "rival": pl.Series(labels)[odds.argmax(axis=1)]}


def _since_a_move(events: Sequence[Event]) -> pl.Expr:
    moves = [
        (pl.col("recording") == event.recording) & (pl.col("start") >= event.time)
        for event in events
        if event.kind == "virtual" and not event.evidence.get("unfamiliar")
    ]
    return pl.any_horizontal(moves).cum_max() if moves else pl.lit(False)


def _stretches(windows: pl.DataFrame, seconds: float, reach: float) -> pl.DataFrame:
    """Each bout that can be labelled, cut into equal parts of at least `seconds` if it is as long.

    `first` and `count` give a part's windows, and its `doubt` is their mean.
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
    return (
        windows.with_columns(part=pl.int_range(pl.len()).over(bout) * parts // size)
        .group_by(bout, "part", maintain_order=True)
        .agg(
            pl.col(*_KEYS, "predicted", "moved", "start").first(),
            end.last(),
            pl.col("rival").mode().min(),
            first=pl.first("row"),
            count=pl.len(),
            doubt=(pl.col("doubt") + _DOUBT_SINCE_A_MOVE * pl.col("moved")).mean() + _LEAST_DOUBT,
        )
    )


def _choose(stretches: pl.DataFrame, sketches: Array, seconds: float) -> Iterator[tuple]:
    """One subject's suggestions, the best first, each with the doubtful seconds that it covers."""
    lasts = (stretches["end"] - stretches["start"]).to_numpy()
    rows, need = _thinned(lasts * stretches["doubt"].to_numpy())
    first, windows, bout = (stretches[name].to_numpy() for name in ("first", "count", "bout"))

    def looks(which: Array, since: float = 0, until: float = 1) -> Array:
        begins = first[which] + np.floor(since * windows[which]).astype(int)
        ends = first[which] + np.ceil(until * windows[which]).astype(int)
        means = [sketches[a:b].mean(0, np.float32) for a, b in zip(begins, ends, strict=True)]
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
    # One whose ends differ far more than others' do holds a change that the timeline missed.
    change = ((looks(rows, until=1 / 3) - looks(rows, since=2 / 3)) ** 2).sum(axis=1) + 1e-6
    steadiness = np.minimum(_SAME_MOTION * np.median(change) / change, 1) ** 2
    fitness, left = steadiness * np.minimum(lasts[rows] / seconds, 1), np.ones(len(rows), bool)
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
    elif stretch["doubt"] > _UNSURE:
        reason = f"unsure: it may be {stretch['rival']}"
    else:
        reason = "typical of much of the day"
    if alike_seconds >= 2 * seconds:
        reason += f"; about {length(round(alike_seconds))} look like it"
    return stretch["subject"], stretch["recording"], start, end, stretch["predicted"], reason
