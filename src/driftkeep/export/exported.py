"""Writes an export, and measures how well it agrees with Python."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from driftkeep import store
from driftkeep._support.output import writing
from driftkeep.contract import Array
from driftkeep.errors import InputError
from driftkeep.export import c_folder, trial
from driftkeep.export.frozen import Frozen
from driftkeep.io import Recording

_SIMULATED_WINDOWS = 350


@dataclass(frozen=True)
class Exported:
    """What an export wrote.

    Attributes
    ----------
    files
        The files that were written.
    classes
        The labels that it answers with, in its own order.
    personal
        Whether it holds one person's own prototypes.
    flash, ram
        In bytes. For C, upper bounds on a Cortex-M4F, with the stack. For ONNX, the size of the
        file, and None.
    agreement
        The share of windows for which it gave Python's label. None where there is no C compiler to
        try it with.
    windows
        How many windows were compared.
    """

    files: list[Path]
    classes: list[str]
    personal: bool
    flash: int
    ram: int | None
    agreement: float | None
    windows: int


def export(frozen: Frozen, path: Path, to: str, check: Sequence[Recording] | None) -> Exported:
    """Write a model for a device. `Recognizer.export` is the usual way to call this.

    Parameters
    ----------
    frozen
        The model, from `Frozen.of`.
    path, to
        As in `Recognizer.export`.
    check
        The recordings on which the export is compared with Python. None for simulated motion.

    Returns
    -------
    Exported
        The files, the memory that they need, and the agreement.
    """
    if (form := str(to).strip().lower()) not in ("onnx", "c"):
        raise InputError(f"a model can be exported to 'onnx' or 'c', not {to!r}")
    if store.is_model(path):
        raise InputError(f"{path} is a model, and would be overwritten")
    if check is None:
        windows = trial.simulated_windows(frozen.layout, _SIMULATED_WINDOWS)
    else:
        windows = trial.recorded_windows(frozen.layout, check)
    answers: Array | None
    if form == "onnx":
        from driftkeep.export import graph

        if path.is_dir():
            raise InputError(f"{path} is a folder, and an ONNX export is one file")
        content = graph.serialised(frozen)
        files, flash, ram = {path: content}, len(content), None
        answers = graph.labels(content, windows)
    else:
        texts, flash, ram = c_folder.sources(frozen)
        c_folder.make_room(path, texts)
        files = {path / name: text.encode() for name, text in texts.items()}
        answers = c_folder.labels(texts, windows)
    for own, content in files.items():
        with writing(own) as file:
            file.write(content)
    agreement = None if answers is None else float((answers == frozen.labels(windows)).mean())
    classes, personal = list(frozen.predictor.labels), bool(frozen.subject.by_concept)
    return Exported(list(files), classes, personal, flash, ram, agreement, len(windows))
