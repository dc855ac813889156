"""The labelled windows of recordings as examples."""

from collections.abc import Iterator, Sequence
from functools import partial
from typing import Any

import numpy as np
import polars as pl

from driftkeep.contract import Array, Problem
from driftkeep.errors import InputError
from driftkeep.evaluation import clips
from driftkeep.evaluation.examples import Examples, Reads, are_copies, stage_column, whereabouts
from driftkeep.evaluation.excerpts import Excerpt
from driftkeep.evaluation.joining import whole_table
from driftkeep.features import Features
from driftkeep.io import Recordings, read, spelt_alike
from driftkeep.windows import Layout, Windows, windows
from driftkeep.windows.fingerprints import FLAT, Known

_USUAL_WINDOW = 2.56


def recording_examples(
    data: Any, column: str | None, reading: dict[str, Any], settings: dict[str, Any]
) -> Examples:
    """In order of time where all recordings have a date, and with no subject's motion twice."""
    parts = _read_by(data, column, reading) if column else [(None, read(data, **reading))]
    value_of = {recording: value for value, part in parts for recording in part}
    dates = {recording: recording.origin.timestamp() for recording in value_of if recording.origin}
    in_order = sorted(dates, key=dates.__getitem__) if len(dates) == len(value_of) else [*value_of]
    signals, clip_length = list(map(Excerpt.of, in_order)), clips.clip_length(parts[0][1])
    window = (clip_length or _USUAL_WINDOW) if settings["window"] is None else settings["window"]
    layout = Layout.for_data(signals, window, settings["hop"], whole=True)
    origin = _origin(signals, layout)
    notes = list(dict.fromkeys(note for _, part in parts for note in part.notes))
    if (copies := are_copies(origin, "subject")).any():
        notes.append(
            f"{copies.sum():,} windows repeat earlier ones of the same subject and are left out, "
            f"first in {whereabouts(origin, copies)}"
        )
    origin = origin.with_columns(in_recording=pl.len().over("track")).filter(~copies)
    columns = pl.DataFrame()
    if column:
        columns = pl.DataFrame({column: [value_of[r] for r in in_order]})[origin["track"]]
    size = Features(layout.channels, layout.rate, layout.length).size
    return Examples(
        spelt_alike(origin["label"]).to_numpy(),
        origin.drop("label", "cut"),
        Problem(size, "classification", len(layout.channels), layout.length),
        [f"feature_{index}" for index in range(size)],
        columns,
        settings | {"window": layout.window, "hop": layout.hop, "task": "classification"},
        notes,
        partial(_inputs, signals, layout, origin["cut"].to_numpy()),
        signals,
        clips.overlapping(signals) if clip_length else np.empty((0, 2), int),
        settings["hop"],
    )


def _origin(signals: Sequence[Excerpt], layout: Layout) -> pl.DataFrame:
    """Each labelled window's label and place. `cut` numbers them in the order of cutting."""
    pieces = [
        (np.full(len(cut), track), cut.labels, cut.middle, cut.asked, marks)
        for track, cut, marks in _labelled_windows(signals, layout)
    ]
    if not pieces and (longest := max(s.duration for s in signals)) < layout.window:
        raise InputError(f"the longest recording lasts {longest:.3g} s: give a shorter --window")
    if not pieces:
        raise InputError(
            f"no window of {layout.window:g} s has a label: give labels with --labels or "
            "--label-column, or a shorter --window"
        )
    track, labels, middle, asked, mark = map(np.concatenate, zip(*pieces, strict=True))
    names = {"subject": [s.subject for s in signals], "recording": [s.name for s in signals]}
    start, end = _spans(middle, np.array([s.duration + 1 / s.rate for s in signals])[track], layout)
    origin = pl.DataFrame(names)[track].with_columns(
        track=track,
        start=start,
        end=end,
        middle=middle,
        asked=asked,
        mark=mark,
        label=pl.Series(labels.tolist()),
    )
    return origin.with_row_index("cut").sort("track", "middle", maintain_order=True)


def _spans(middle: Array, length: Array, layout: Layout) -> tuple[Array, Array]:
    """All the signal that each window sees, in a recording of that `length`.

    One that is mirrored at an edge gets a little over a window, lest that be taken for a clip.
    """
    half, sample = layout.length / layout.rate / 2, 1 / layout.rate
    start, end, least = middle - half, middle + half, 2 * (half + sample)
    start, end = (
        np.where(end > length + sample, length - least, start),
        np.where(start < -sample, least, end),
    )
    return np.maximum(start, 0), np.minimum(end, length)


def _read_by(data: Any, column: str, reading: dict[str, Any]) -> list[tuple[Any, Recordings]]:
    """The recordings for each value of `column`, so that no window spans two of its values."""
    if isinstance(data, Recordings | np.ndarray):
        raise InputError(
            f"stages must be class, subject, recording or time, not {column!r}; "
            "to use a column, give its file or frame and not what `read` made of it"
        )
    frame = whole_table(data, None, reading)
    parts = frame.partition_by(stage_column(frame, column).name, as_dict=True)
    own = {key: value for key, value in reading.items() if key not in ("columns", "subject_from")}
    return [(value, read(part, **own)) for (value,), part in parts.items()]


def _labelled_windows(
    signals: Sequence[Excerpt], layout: Layout
) -> Iterator[tuple[int, Windows, Array]]:
    """Batches of windows with their track, and marks that a copy shares however it is cut."""
    known = Known()
    for track, signal in enumerate(signals):
        new = []
        for batch in windows(signal, layout, known):
            cut = batch if batch.labelled.all() else batch[batch.labelled]
            if len(cut):
                # Fine windows lie so close together that they share their fingerprints.
                is_marked = cut.asked & (cut.fingerprints < FLAT)
                seen = cut.seen * (cut.seen < FLAT)
                new.append((cut.fingerprints[is_marked], cut.leads[is_marked]))
                yield track, cut, np.where(seen, seen, cut.fingerprints * is_marked)
        for fingerprints in new:
            known.add(*fingerprints)


def _inputs(signals: Sequence[Excerpt], layout: Layout, order: Array, reads: Reads) -> Array:
    features = Features(layout.channels, layout.rate, layout.length)
    batches = (cut.samples for _, cut, _ in _labelled_windows(signals, layout))
    return np.concatenate(list(map(features, batches) if reads == "features" else batches))[order]
