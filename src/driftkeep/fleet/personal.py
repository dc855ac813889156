"""A model for each subject, in one folder."""

import hashlib
import re
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Any

from driftkeep import store
from driftkeep._support.progress import Progress, unwatched
from driftkeep.errors import InputError
from driftkeep.fleet.learning import (
    BATCH_ROWS,
    Learned,
    continued,
    learn_in_turn,
    save_if_changed,
    undone,
)
from driftkeep.fleet.survey import Batch, Entry, Failure, Fleet
from driftkeep.io import Recording, label_key
from driftkeep.recognizer import Recognizer

ROWS_FOR_A_MODEL = 100_000
"""What it costs to open, solve and save a model, in rows of signal."""

_PLAIN = re.compile(r"(?!(con|prn|aux|nul|com\d|lpt\d)$)[a-z0-9][a-z0-9_-]{0,63}")


def personal_path(folder: store.PathLike, subject: str) -> Path:
    """Say where a subject's model is kept. No two subjects share a file, on any file system.

    Parameters
    ----------
    folder
        The folder of personal models.
    subject
        The subject's name, in any case.

    Returns
    -------
    pathlib.Path
        The file, whether or not it exists.

    Examples
    --------
    >>> personal_path("models", "Ann").name
    'ann.dk'
    """
    key = label_key(subject)
    if not _PLAIN.fullmatch(key):
        digest = hashlib.sha256(key.encode(errors="surrogatepass")).hexdigest()[:20]
        letters = re.sub("[^a-z0-9]+", "_", key).strip("_")[:40]
        key = f"{letters}+{digest}"
    return Path(folder, f"{key}.dk")


def learn_personal(
    fleet: Fleet,
    folder: store.PathLike,
    start_from: store.PathLike | None = None,
    progress: Progress = unwatched,
    **settings: Any,
) -> Learned:
    """Teach each subject a model of their own. Each is saved as soon as it is finished.

    Parameters
    ----------
    fleet, progress, **settings
        As in `learn_common`.
    folder
        Where the models are kept. It is made if need be, and models in it are continued.
    start_from
        A model file to begin from, for subjects who have none yet. By default a new model.

    Returns
    -------
    Learned
        The totals over all subjects.
    """
    folder, start_from = Path(folder).absolute(), start_from and Path(start_from).absolute()
    model_in = partial(continued, start_from=start_from, settings=settings)
    if start_from:
        model_in(Path(start_from))  # Its faults are told once, not for each subject.
    try:
        folder.mkdir(parents=True, exist_ok=True)
    except OSError as error:
        raise InputError(f"{folder}: personal models need a folder ({error.strerror})") from error
    work, learned = partial(_learn_batch, folder, model_in), Learned()
    for batch, (part, failures) in fleet.map(work, fleet.entries, BATCH_ROWS, ROWS_FOR_A_MODEL):
        learned.add(part)
        fleet.failures += failures
        progress(batch.seconds)
    return learned


def _learn_batch(
    folder: Path, model_in: Callable[[Path], Recognizer], batch: Batch
) -> tuple[Learned, list[Failure]]:
    learned, failures = Learned(), list[Failure]()
    for recordings in batch.opened(failures):
        subject = next(iter(recordings)).subject
        path = personal_path(folder, subject)
        try:
            with store.locked(path):
                learned.add(_learn_subject(model_in(path), path, recordings, failures))
        except InputError as error:
            failures.append(Failure(subject, str(error)))
    return learned, failures


def _learn_subject(
    model: Recognizer, path: Path, recordings: dict[Entry, Recording], failures: list[Failure]
) -> Learned:
    left = {entry: recordings[entry] for entry in undone(model, recordings)}
    learned = learn_in_turn(model, left, failures) if left else Learned()
    learned.skipped = len(recordings) - len(left)
    save_if_changed(model, path, learned)
    return learned
