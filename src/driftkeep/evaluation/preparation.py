"""From recordings or a feature table to examples."""

import os
from typing import Any

from driftkeep.contract import Task
from driftkeep.errors import InputError
from driftkeep.evaluation.examples import Examples
from driftkeep.evaluation.from_recordings import recording_examples
from driftkeep.evaluation.from_tables import table_examples
from driftkeep.evaluation.joining import whole_table
from driftkeep.io import Recordings
from driftkeep.limits import MAX_CHANNELS


def prepare(
    data: Any,
    *,
    window: float | None = None,
    hop: float | None = None,
    target: str | None = None,
    task: Task | None = None,
    column: str | None = None,
    **reading: Any,
) -> Examples:
    """Read `data` and cut its windows once, for any number of calls to `evaluate`.

    Parameters
    ----------
    data
        Anything that `driftkeep.read` takes or returns, or a feature table.
    window
        For recordings, the seconds in a window. By default 2.56, or the length of ready-cut clips.
    hop
        For recordings, the seconds between windows. By default half the window.
    target
        The column to predict. Giving it says that `data` is a feature table.
    task
        `"classification"` or `"regression"`, where a numeric target leaves it in doubt.
    column
        A column of the recordings' table to keep, to make stages by.
    **reading
        The keywords of `driftkeep.read`.

    Returns
    -------
    Examples
        What `evaluate` takes as its `data`.
    """
    settings = {
        "files": _paths(data),
        "reading": {key: _shown(value) for key, value in reading.items()},
        "window": window,
        "hop": hop,
        "target": target,
    }
    if target is not None:
        if not isinstance(target, str) or not target:
            raise InputError(
                f"target must be a column's name, not {target!r}; "
                "columns without one are column_1, column_2 and so on"
            )
        if window is not None or hop is not None:
            raise InputError("--window and --hop are for recordings, and --target for tables")
        return table_examples(whole_table(data, target, reading), task, reading, settings)
    if task not in (None, "classification"):
        raise InputError("recordings have classes; for a feature table, give --target")
    try:
        return recording_examples(data, column, reading, settings)
    except InputError as error:
        named = {word.strip(",.;") for word in str(error).split()}
        if "--target" in named or not named & {"--rate", "--channels", "--window"}:
            raise
        raise InputError(f"{error}. If it is a feature table, give --target COLUMN") from None


def _paths(data: Any) -> list[str] | None:
    sources = data if isinstance(data, list | tuple) else [data]
    if isinstance(data, Recordings):
        sources = list(dict.fromkeys(file for recording in data for file in recording.files))
    return [str(source) for source in sources if isinstance(source, str | os.PathLike)] or None


def _shown(value: Any) -> Any:
    is_short_list = isinstance(value, list) and len(value) <= MAX_CHANNELS
    if isinstance(value, str | int | float | None) or is_short_list:
        return value
    return str(value) if isinstance(value, os.PathLike) else type(value).__name__
