"""Which examples are learned when."""

import math
import re
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
import polars as pl
from numpy.typing import ArrayLike

from driftkeep.contract import Array
from driftkeep.errors import InputError
from driftkeep.evaluation.examples import Examples, numbered, stage_column
from driftkeep.limits import MAX_STAGES

KINDS = ("class", "subject", "recording", "time")
_SHUFFLED = ("class", "subject")
_USUAL_MOST_STAGES = 100
_USUAL_PERIODS = 5


@dataclass(frozen=True, eq=False)
class Staging:
    """Examples sorted into units (classes, subjects, periods...), which fill `count` stages."""

    kind: str
    names: list[str]
    unit: Array
    """For each example, an index into `names`, or -1 if it is in no stage."""
    count: int
    per_stage: int | None = None
    """Units in each stage but the last, where they are not spread evenly."""

    @cached_property
    def part(self) -> Array:
        """Numbers the sets of examples that share a stage with every seed."""
        return self.unit if self.kind in _SHUFFLED else self.draw(0)[0]

    def among(self, chosen: Array) -> "Staging":
        """With only the units that the `chosen` examples have."""
        kept = np.unique(self.unit[chosen])
        unit = np.where(np.isin(self.unit, kept), kept.searchsorted(self.unit), -1)
        names = [self.names[number] for number in kept]
        return replace(self, names=names, unit=unit, count=min(self.count, len(kept)))

    def draw(self, seed: int) -> tuple[Array, list[list[str]]]:
        """Each example's stage, and each stage's units.

        Seed 0 keeps the order of the data. Other seeds shuffle classes and subjects.
        """
        order = np.arange(len(self.names))
        if seed and self.kind in _SHUFFLED:
            order = np.random.default_rng(seed).permutation(order)
        cuts = range(self.per_stage, len(order), self.per_stage) if self.per_stage else self.count
        members = np.array_split(order, cuts)
        stage = np.full(len(order) + 1, -1)
        for index, units in enumerate(members):
            stage[units] = index
        return stage[self.unit], [[self.names[unit] for unit in units] for units in members]


def column_named(by: str | ArrayLike | None) -> str | None:
    """`by`, if it can only be a column's name."""
    return by if isinstance(by, str) and by.casefold() not in KINDS else None


def plan_stages(examples: Examples, by: str | ArrayLike | None, count: int | None) -> Staging:
    """Stages by one of `KINDS`, by a column's name, or by a given value for each example."""
    if count is not None and not 1 <= count <= MAX_STAGES:
        raise InputError(f"the number of stages must be 1 to {MAX_STAGES:,}, not {count}")
    if by is None:
        by = "time" if examples.is_table else "class"
    column = column_named(by)
    kind = column or (by.casefold() if isinstance(by, str) else "given value")
    if kind == "time":
        names, unit = _periods(examples, count or _USUAL_PERIODS)
    elif kind in KINDS:
        names, unit = numbered(_own_values(examples, kind))
    else:
        names, unit = _in_natural_order(_named_values(examples, by))
    if count is not None and count > len(names):
        raise InputError(f"{count} stages by {kind} are too many: the data allow {len(names):,}")
    if count is None and kind == "class":
        return Staging(kind, names, unit, math.ceil(len(names) / 2), per_stage=2)
    return Staging(kind, names, unit, count or min(len(names), _USUAL_MOST_STAGES))


def _own_values(examples: Examples, kind: str) -> pl.Series:
    origin = examples.origin
    if kind == "class":
        if examples.problem.task == "regression":
            raise InputError("a numeric target has no classes: use --stages time, or a column")
        return pl.Series(examples.y.tolist(), dtype=pl.String)
    if kind == "recording" and origin["recording"].n_unique() < origin["track"].n_unique():
        return origin["subject"] + " " + origin["recording"]
    return origin[kind]


def _periods(examples: Examples, count: int) -> tuple[list[str], Array]:
    """A table's rows, or each subject's windows, cut into equal parts."""
    period = pl.int_range(pl.len()) * count // pl.len()
    period = period if examples.is_table else period.over("subject")
    used, unit = np.unique(examples.origin.select(period).to_numpy()[:, 0], return_inverse=True)
    return [f"period {index + 1}" for index in range(len(used))], unit


def _named_values(examples: Examples, by: str | ArrayLike) -> pl.Series:
    if isinstance(by, str):
        return stage_column(examples.columns, by)
    values = pl.Series(np.ravel(by).tolist(), strict=False)
    if len(values) != len(examples):
        raise InputError(f"stages holds {len(values):,} values for {len(examples):,} examples")
    return values


def _in_natural_order(values: pl.Series) -> tuple[list[str], Array]:
    """Numbers, dates and names such as "day 2" ascend. Other text keeps the data's order."""
    if values.dtype.is_float():
        values = values.fill_nan(None)
    distinct = values.drop_nulls().unique(maintain_order=True)
    if values.dtype.is_numeric() or values.dtype.is_temporal():
        distinct = distinct.sort()
    elif distinct.cast(pl.String).str.replace(r"\d+", "#").n_unique() == 1 < len(distinct):
        distinct = distinct.gather(
            distinct.cast(pl.String).str.extract(r"(\d+)").cast(float).arg_sort()
        )
    unit = values.replace_strict(distinct, range(len(distinct)), default=len(distinct))
    names = [re.sub(r"^(-?\d+)\.0$", r"\1", name) for name in distinct.cast(pl.String)]
    return names + ["(empty)"] * values.has_nulls(), unit.to_numpy()
