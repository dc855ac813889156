"""A feature table's rows as examples."""

from collections import Counter
from typing import Any

import numpy as np
import polars as pl

from driftkeep.contract import Array, Problem, Task
from driftkeep.errors import InputError
from driftkeep.evaluation.examples import Examples, numbered
from driftkeep.evaluation.joining import owner_column
from driftkeep.io import WEARER, Keys, guess_task, label_key, spelt_alike


def table_examples(
    frame: pl.DataFrame, task: Task | None, reading: dict[str, Any], settings: dict[str, Any]
) -> Examples:
    from driftkeep.tabular.columns import Columns
    from driftkeep.tabular.dates import with_dates

    target, frame = frame[:, -1], with_dates(frame[:, :-1], reading.get("date_order"))
    task = task or guess_task(target)
    y, has_target = _targets(target, task)
    owners = {role: owner_column(frame, role, reading) for role in ("subject", "recording")}
    inputs = frame.drop(filter(None, owners.values()))
    if not inputs.width or not has_target.any():
        raise InputError(f"the table needs a feature column, and values in {target.name!r}")
    origin = pl.select(
        subject=_names(frame, owners["subject"], WEARER),
        recording=_names(frame, owners["recording"], "table"),
        start=pl.int_range(frame.height).cast(float),
    ).filter(has_target)
    _, track = numbered(origin["subject"] + "\n" + origin["recording"])
    columns = Columns.of(inputs)
    names = [columns.name_at(place) for place in range(columns.width)]
    repeats = Counter(names)
    return Examples(
        y[has_target],
        origin.with_columns(track=track, end=pl.col("start") + 1, mark=0, asked=True),
        Problem(columns.width, task),
        [name if repeats[name] == 1 else f"{name}_{place}" for place, name in enumerate(names)],
        frame.with_columns(target).filter(has_target),
        settings | {"task": task},
        [f"{name!r} names the {role}s, and is no feature" for role, name in owners.items() if name],
        columns.matrix(inputs, others_allowed=False)[has_target],
    )


def _targets(target: pl.Series, task: Task) -> tuple[Array, Array]:
    """The labels or values, and which rows have one."""
    if task == "classification":
        labels = spelt_alike(target).to_numpy()
        return labels, np.not_equal(labels, np.array(None))
    if task != "regression":
        raise InputError(f"--task must be classification or regression, not {task!r}")
    if not target.dtype.is_numeric():
        raise InputError(f"regression needs numbers in {target.name!r}")
    values = target.cast(float).to_numpy()
    return values, np.isfinite(values)


def _names(frame: pl.DataFrame, column: str | None, default: str) -> pl.Series:
    if column is None:
        return pl.repeat(default, frame.height, eager=True)
    keys = Keys(label_key)
    codes = keys.of_column(frame[column]).rows()
    return pl.Series([name or default for name in keys.names]).gather(codes)
