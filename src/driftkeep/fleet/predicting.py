"""Answers a fleet's recordings with one model for everyone, or with each subject's own."""

from collections.abc import Callable, Iterable, Sequence
from functools import partial
from pathlib import Path
from typing import Any, TypeVar

import polars as pl

from driftkeep import store
from driftkeep._support.progress import Progress, unwatched
from driftkeep.analysis import Diary
from driftkeep.errors import InputError
from driftkeep.fleet.files import Keywords
from driftkeep.fleet.learning import BATCH_ROWS, fitting
from driftkeep.fleet.personal import ROWS_FOR_A_MODEL, personal_path
from driftkeep.fleet.survey import Batch, Entry, Failure, Fleet
from driftkeep.io import Recording
from driftkeep.loading import load_recognizer
from driftkeep.pipeline.outcome import Outcome
from driftkeep.recognizer import Recognizer

Kept = TypeVar("Kept")
Keep = Callable[[Outcome, list[Recording]], Kept]
"""Makes what a worker sends back from one subject's answers."""


def recognise(
    fleet: Fleet, model: store.PathLike, progress: Progress = unwatched, **question: Any
) -> Outcome:
    """Answer all of a fleet's recordings, as `Recognizer.recognise` does.

    Parameters
    ----------
    fleet
        The recordings. What can't be answered is added to its `failures`.
    model
        A model file, or a folder of personal models.
    progress
        A function that is called with the seconds of signal done since its last call.
    **question
        The keywords of `Recognizer.predict`, and `recalibrate` to override the model's setting.

    Returns
    -------
    Outcome
        Everyone's answers and events.
    """
    outcomes = _answer_all(fleet, model, _outcome, progress, **question)
    return _joined(outcomes, fleet.entries)


def diary(fleet: Fleet, model: store.PathLike, progress: Progress = unwatched) -> Diary:
    """Find what each subject did and when, without holding everyone's windows in memory.

    Parameters
    ----------
    fleet, model, progress
        As in `recognise`.

    Returns
    -------
    Diary
        Its `table()` is what `Recognizer.summarise` gives.
    """
    if not (diaries := _answer_all(fleet, model, Diary.of, progress)):
        reasons = "; ".join(map(str, fleet.failures[:3]))
        raise InputError(f"no recording could be summarised: {reasons}")
    return Diary.join(diaries)


def _outcome(outcome: Outcome, recordings: list[Recording]) -> Outcome:
    return outcome


def _answer_all(
    fleet: Fleet, model: store.PathLike, keep: Keep[Kept], progress: Progress, **question: Any
) -> list[Kept]:
    path, kept = Path(model).absolute(), list[Kept]()
    work = partial(_answer_batch, path, keep, question)
    cost = ROWS_FOR_A_MODEL if path.is_dir() else 0
    for batch, (parts, failures) in fleet.map(work, fleet.entries, 4 * BATCH_ROWS, cost):
        kept += parts
        fleet.failures += failures
        progress(batch.seconds)
    return kept


def _answer_batch(
    path: Path, keep: Keep[Kept], question: Keywords, batch: Batch
) -> tuple[list[Kept], list[Failure]]:
    common = None if path.is_dir() else _taught(path)
    question = dict(question)
    recalibrate = question.pop("recalibrate", None)
    kept, failures = [], list[Failure]()
    for opened in batch.opened(failures):
        subject = next(iter(opened)).subject
        try:
            model = common or _personal(path, subject)
            model.recalibrate = model.recalibrate if recalibrate is None else recalibrate
            if recordings := [opened[entry] for entry in fitting(model, opened, failures)]:
                kept.append(keep(model.recognise(recordings, **question), recordings))
        except InputError as error:
            failures.append(Failure(subject, str(error)))
    return kept, failures


def _personal(folder: Path, subject: str) -> Recognizer:
    if not (path := personal_path(folder, subject)).exists():
        raise InputError(f"{folder} holds no model for '{subject}'")
    return _taught(path)


def _taught(path: Path) -> Recognizer:
    model = load_recognizer(path, "not of recordings")
    if not model.classes:
        raise InputError(f"{path} knows no activity yet; first let it learn data with labels")
    return model


def _joined(outcomes: Sequence[Outcome], entries: Iterable[Entry]) -> Outcome:
    """One outcome, with the recordings in the order of their files."""
    outcomes = [Outcome.of([], [], labelled=False), *outcomes]
    tables = [o.predictions.with_columns(novelty=o.novelty) for o in outcomes]
    keys = dict.fromkeys(("subject", "recording"), pl.String)
    order = pl.DataFrame([(entry.subject, entry.name) for entry in entries], keys, orient="row")
    joined = order.join(pl.concat(tables), list(keys), maintain_order="left_right")
    return Outcome(
        joined.drop("novelty"),
        [event for outcome in outcomes for event in outcome.events],
        {key: origin for outcome in outcomes for key, origin in outcome.origins.items()},
        notes=list(dict.fromkeys(note for outcome in outcomes for note in outcome.notes)),
        novelty=joined["novelty"].to_numpy(),
        reach=max(outcome.reach for outcome in outcomes),
    )
