"""Ready-cut clips, from arrays or NumPy's files, as one table that is cut apart after reading."""

import io
from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import numpy as np
import polars as pl

from driftkeep.contract import Array
from driftkeep.errors import InputError
from driftkeep.io.columns.names import parse_name
from driftkeep.io.files import File, NoSignalError, parsing
from driftkeep.io.options import Options, is_list
from driftkeep.io.sheets import Sheet, frame_sheet, listing, renamed

_KEYS = {
    "signal": ("x", "data", "clips", "signal", "signals", "samples", "windows"),
    "labels": ("y", "labels", "label", "activity", "target"),
    "subject": ("subject", "subjects", "people", "person", "user", "groups", "pid"),
    "rate": ("rate", "fs", "hz", "sample_rate", "sampling_rate"),
    "columns": ("columns", "channels", "channel_names"),
}


def are_clips(items: Sequence[Any], options: Options) -> bool:
    """Whether `items` are arrays of clips, or arrays that come with a label or subject each."""
    if not items or not all(isinstance(item, np.ndarray) for item in items):
        return False
    return items[0].ndim == 3 or is_list(options.labels) or is_list(options.subject)


def clip_sheet(arrays: Sequence[Array], options: Options, name: str = "clip") -> Sheet:
    """From `(clips, time, channels)` arrays, or a `(time, channels)` array for each clip."""
    arrays = [array[None] if array.ndim == 2 else array for array in arrays]
    if len({a.shape[2:] for a in arrays}) > 1 or any(a.ndim != 3 or not a.size for a in arrays):
        raise InputError(
            f"{name}: clips must be (clips, time, channels), all with the same channels"
        )
    _, length, width = arrays[0].shape
    if width != len(options.columns) if options.columns else width > length:
        raise InputError(
            f"{name}: {arrays[0].shape} must be (clips, time, channels), with a name in --columns "
            "for each channel; if time comes last, give X.transpose(0, 2, 1)"
        )
    if arrays[0].dtype.kind not in "fiu":
        raise InputError(f"{name}: clips must hold numbers, not {arrays[0].dtype}")
    lengths = np.concatenate([np.full(len(array), array.shape[1]) for array in arrays])
    rows = np.concatenate(
        [array.reshape(-1, width) for array in arrays],
        dtype=np.float32 if arrays[1:] or len(arrays[0]) > 1 else float,
    )
    frame = renamed(rows, options, name)[0].lazy()
    channels = [c for c in frame.collect_schema() if not options.columns or c[:7] != "column_"]
    clocks = [channel for channel in channels if parse_name(channel).is_time]
    channels = [channel for channel in channels if channel not in clocks]
    stated = {
        "channels": channels,
        "time_column": clocks[0] if clocks and len(lengths) == 1 else "-",
        "label_column": "-",
    }
    if options.labels is not None and options.label is None and not options.ignore_labels:
        counts = np.ones(len(rows), int) if np.size(options.labels) == len(rows) else lengths
        labels = pl.Series("label", _each(options.labels, len(counts), "labels"), pl.Categorical)
        frame = frame.with_columns(labels.gather(np.arange(len(counts)).repeat(counts)))
        stated["label_column"] = "label"
    sheet = Sheet.of(name, frame, options, has_header=False)
    sheet.format, sheet.cuts = "an array", lengths.cumsum()[:-1].tolist()
    sheet.stated = stated | {"subject_column": "-", "recording_column": "-", "rate": options.rate}
    if clocks and len(lengths) > 1:
        sheet.notes.append(f"{name}: clips take --rate, so the column {clocks[0]!r} is left out")
    if is_list(options.subject):
        sheet.subjects = _each(options.subject, len(lengths), "subjects")
    return sheet


def _each(values: Any, count: int, what: str) -> list[str | None]:
    cells = np.asarray(values, object).ravel()
    if len(cells) != count:
        raise InputError(f"there are {count:,} clips, but {len(cells):,} {what}")
    return [c.decode() if isinstance(c, bytes) else None if c is None else str(c) for c in cells]


def numpy_sheet(file: File, options: Options) -> Sheet:
    """A .npy file, or a .npz file whose arrays have usual names. Nothing is unpickled."""
    with parsing(file, "arrays of numbers or text"):
        loaded = np.load(io.BytesIO(file.read()), allow_pickle=False)
        arrays = {"x": loaded} if isinstance(loaded, np.ndarray) else dict(loaded)
    if (
        len(shapes := {array.shape for array in arrays.values()}) == 1 < len(arrays)
        and len(shapes.pop()) == 1
    ):
        sheet = frame_sheet(arrays, options, str(file))  # An array for each column.
        sheet.file = file
        return sheet
    keys = {role: key for key in arrays for role, usual in _KEYS.items() if key.lower() in usual}
    keys |= {"signal": next(iter(arrays))} if len(arrays) == 1 else {}
    if "signal" not in keys:
        raise NoSignalError(f"{file} holds {listing(list(arrays))}; name the array of samples X")
    found: dict[str, Any] = {role: np.asarray(arrays.pop(key)) for role, key in keys.items()}
    signal = found.pop("signal")
    try:
        found |= {"rate": float(found["rate"].item())} if "rate" in found else {}
        found |= {"columns": list(found["columns"].astype(str))} if "columns" in found else {}
        found |= {"subject": found["subject"].ravel()} if "subject" in found else {}
    except (ValueError, TypeError):
        raise InputError(f"{file}: its rate must be one number, and its columns names") from None
    if found.get("subject", np.empty(0)).size == 1:
        found["subject"] = found["subject"].repeat(len(signal) if signal.ndim == 3 else 1)
    given = {role: getattr(options, role) for role in found if getattr(options, role) is not None}
    own = replace(options, label=None, label_from=None, subject_from=None, **found | given)
    own.labels = None if options.labels_table is not None else own.labels
    sheet = clip_sheet([signal], own, str(file))
    sheet.file = file
    sheet.notes += [f"{file}: the array {key!r} is left out" for key in arrays]
    return sheet
