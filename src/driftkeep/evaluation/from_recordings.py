"""The labelled windows of recordings as examples."""

from collections.abc import Iterator, Sequence
from functools import partial
from typing import Any

import numpy as np
import polars as pl

from driftkeep.contract import Array, Problem
from driftkeep.errors import InputError
from driftkeep.evaluation.examples import Examples, are_copies, stage_column, whereabouts
from driftkeep.evaluation.joining import whole_table
from driftkeep.features import Features
from driftkeep.io import Recording, Recordings, read, spelt_alike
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
    recordings = (
        sorted(dates, key=dates.__getitem__) if len(dates) == len(value_of) else [*value_of]
    )
    window = _USUAL_WINDOW if settings["window"] is None else settings["window"]
    layout = Layout.for_data(recordings, window, settings["hop"], whole=True)
    x, labels, origin = _featured(recordings, layout)
    notes = list(dict.fromkeys(note for _, part in parts for note in part.notes))
    if (copies := are_copies(origin, "subject")).any():
        notes.append(
            f"{copies.sum():,} windows repeat earlier ones of the same subject and are left out, "
            f"first in {whereabouts(origin, copies)}"
        )
        x, labels, origin = x[~copies], labels[~copies], origin.filter(~copies)
    columns = pl.DataFrame()
    if column:
        columns = pl.DataFrame({column: [value_of[r] for r in recordings]})[origin["track"]]
    return Examples(
        x,
        spelt_alike(pl.Series(labels.tolist())).to_numpy(),
        origin,
        Problem(x.shape[1], "classification", len(layout.channels), layout.length),
        [f"feature_{index}" for index in range(x.shape[1])],
        columns,
        settings | {"window": layout.window, "hop": layout.hop, "task": "classification"},
        notes,
        partial(_raw_windows, recordings, layout, ~copies),
    )


def _featured(recordings: Sequence[Recording], layout: Layout) -> tuple[Array, Array, pl.DataFrame]:
    """The features, label and origin of each labelled window."""
    features = Features(layout.channels, layout.rate, layout.length)
    pieces = [
        (features(cut.samples), cut.labels, np.full(len(cut), track), cut.start, cut.end, marks)
        for track, cut, marks in _labelled_windows(recordings, layout)
    ]
    if not pieces and (longest := max(r.duration for r in recordings)) < layout.window:
        raise InputError(f"the longest recording lasts {longest:.3g} s: give a shorter --window")
    if not pieces:
        raise InputError(
            f"no window of {layout.window:g} s has a label: give labels with --labels or "
            "--label-column, or a shorter --window"
        )
    x, labels, track, start, end, mark = map(np.concatenate, zip(*pieces, strict=True))
    names = {"subject": [r.subject for r in recordings], "recording": [r.name for r in recordings]}
    origin = pl.DataFrame(names)[track].with_columns(track=track, start=start, end=end, mark=mark)
    return x, labels, origin


def _read_by(data: Any, column: str, reading: dict[str, Any]) -> list[tuple[Any, Recordings]]:
    """The recordings for each value of `column`, so that no window spans two of its values."""
    if isinstance(data, Recordings):
        raise InputError(
            f"stages must be class, subject, recording or time, not {column!r}; "
            "to use a column, give its file or frame and not what `read` made of it"
        )
    frame = whole_table(data, None, reading)
    parts = frame.partition_by(stage_column(frame, column).name, as_dict=True)
    own = {key: value for key, value in reading.items() if key not in ("columns", "subject_from")}
    return [(value, read(part, **own)) for (value,), part in parts.items()]


def _labelled_windows(
    recordings: Sequence[Recording], layout: Layout
) -> Iterator[tuple[int, Windows, Array]]:
    """Batches of windows with their track, and marks that a copy shares however it is cut."""
    known = Known()
    for track, recording in enumerate(recordings):
        new = []
        for batch in windows(recording, layout, known):
            whole = batch.end - batch.start > (layout.length - 0.5) / layout.rate
            labelled = batch.labelled & ~batch.mixed & (batch.share == 1) & whole
            cut = batch if labelled.all() else batch[labelled]
            if len(cut):
                marks = np.where(cut.seen, cut.seen, cut.fingerprints) * (cut.fingerprints < FLAT)
                new.append((cut.fingerprints, cut.leads))
                yield track, cut, marks
        for fingerprints in new:
            known.add(*fingerprints)


def _raw_windows(recordings: Sequence[Recording], layout: Layout, kept: Array) -> Array:
    return np.concatenate([cut.samples for _, cut, _ in _labelled_windows(recordings, layout)])[
        kept
    ]
