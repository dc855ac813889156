"""Labelled rows for a learner, each with the place that it came from."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any, Literal

import numpy as np
import polars as pl

from driftkeep.contract import Array, Problem
from driftkeep.errors import InputError
from driftkeep.evaluation.excerpts import Excerpt
from driftkeep.io import label_key, listing

Reads = Literal["features", "windows"]


@dataclass(frozen=True, eq=False, repr=False)
class Examples:
    """What `prepare` returns: the labelled windows of some recordings, or rows of a table.

    Attributes
    ----------
    y
        Each example's label or target.
    origin
        A frame with each example's `subject`, `recording`, `start` and `end`.
    notes
        Sentences on what was mended or left out.
    """

    y: Array
    origin: pl.DataFrame
    """Each example's subject and recording, and the `start` and `end` of all the signal that it
    sees (seconds, or row numbers). `track` numbers the recordings, and `mark` is a fingerprint of
    its samples or 0. One that is not `asked` is a fine window of a short bout, and only learned."""
    problem: Problem
    names: list[str]
    """Of the features."""
    columns: pl.DataFrame
    """Further values for each example, by which stages can be made."""
    settings: dict[str, Any]
    notes: list[str]
    inputs: Array | Callable[[Reads], Array]
    """A table's rows, or what computes the windows' features and samples once they are needed."""
    signals: Sequence[Excerpt] = ()
    """For each track."""
    overlaps: Array = field(default_factory=lambda: np.empty((0, 2), int))
    """Pairs of tracks that are clips with some samples in common."""
    given_hop: float | None = None
    """A recogniser that is given no hop chooses its own."""

    def __len__(self) -> int:
        return len(self.y)

    def __repr__(self) -> str:
        return f"<{len(self):,} examples of {self.problem.features} features>"

    @property
    def is_table(self) -> bool:
        """Whether the examples are rows of a feature table, and not windows."""
        return not self.signals

    @cached_property
    def classes(self) -> list[str]:
        """In order of appearance. Empty for regression."""
        return list(dict.fromkeys(self.y)) if self.problem.task == "classification" else []

    @cached_property
    def x(self) -> Array:
        """Features. Those of a table are raw, with NaN where missing."""
        return self.inputs("features") if callable(self.inputs) else self.inputs

    @cached_property
    def windows(self) -> Array:
        """The raw windows."""
        if not callable(self.inputs):
            raise InputError("this method reads raw windows, which a feature table does not have")
        return self.inputs("windows")

    def most_among_overlaps(self, values: Array) -> Array:
        """For each example, the greatest of `values` in the clips that overlap its own, or -1."""
        track = self.origin["track"].to_numpy()
        own, others = np.full((2, max(track.max() + 1, len(self.signals))), -1)
        np.maximum.at(own, track, values)
        for first, second in (self.overlaps.T, self.overlaps.T[::-1]):
            np.maximum.at(others, first, own[second])
        return others[track]


def stage_column(frame: pl.DataFrame, name: str) -> pl.Series:
    """The column that `--stages` names, in any case."""
    for column in frame:
        if label_key(column.name) == label_key(name) and not column.dtype.is_nested():
            return column
    raise InputError(
        f"--stages must be class, subject, recording, time or a column, not {name!r}"
        + f"; the columns are {listing(frame.columns)}" * bool(frame.width)
    )


def numbered(values: pl.Series) -> tuple[list[str], Array]:
    """The distinct texts in order of appearance, and each value's place among them."""
    distinct = values.unique(maintain_order=True)
    places = values.replace_strict(distinct, np.arange(len(distinct)))
    return distinct.to_list(), places.to_numpy()


def whereabouts(origin: pl.DataFrame, chosen: Array) -> str:
    """Where the first of the `chosen` windows lies, in words."""
    first = origin.row(int(chosen.argmax()), named=True)
    return f"{first['recording']} of {first['subject']} at {first['start']:.1f} s"


def are_copies(origin: pl.DataFrame, *within: str) -> Array:
    """Whether each window repeats the samples of an earlier one with the same `within`."""
    is_copy = (pl.col("mark") != 0) & ~pl.struct("mark", *within).is_first_distinct()
    return origin.select(is_copy).to_series().to_numpy()
