"""Lays a recording's labels over its answers."""

from collections.abc import Sequence

import numpy as np
import polars as pl

from driftkeep.analysis.spans import overlay
from driftkeep.contract import Array
from driftkeep.io import Recording, label_key


def with_labels(
    spans: pl.DataFrame, recordings: Sequence[Recording], classes: Sequence[str]
) -> pl.DataFrame:
    """`answered_spans`, cut wherever the label changes, with `label`: null where there is none.

    A label is spelled as in `classes` if it is among them. Samples are read a chunk at a time.
    """
    spellings = {label_key(name): name for name in classes}
    times = spans.select("start", "end").to_numpy()
    firsts = spans["source"].to_numpy().searchsorted(np.arange(len(recordings) + 1))
    parts, labels = [], []
    for recording, first, last in zip(recordings, firsts, firsts[1:], strict=False):
        edges, names = _label_runs(recording)
        names = [name and spellings.setdefault(label_key(name), name) for name in names]
        start, end, own, run = overlay(times[first:last], np.column_stack([edges[:-1], edges[1:]]))
        parts.append((start, end, first + own))
        labels += np.array([*names, None], object)[run].tolist()
    start, end, rows = map(np.concatenate, zip(*parts, strict=True))
    return spans[rows].with_columns(start=start, end=end, label=pl.Series(labels, dtype=pl.String))


def _label_runs(recording: Recording) -> tuple[Array, list[str | None]]:
    """The edges in seconds of each run of rows with one label, and those labels."""
    edges, names = [], list[str | None]()
    for chunk in recording.chunks():
        firsts = np.flatnonzero(np.diff(chunk.codes, prepend=-2))
        edges.append(chunk.time[firsts])
        names += [chunk.names[code] if code >= 0 else None for code in chunk.codes[firsts].tolist()]
    return np.concatenate([*edges, [np.inf]]).round(6), names
