"""Makes the diary of a fleet. Workers send back bouts, so no process holds everyone's windows."""

from functools import partial
from pathlib import Path

from driftkeep import store
from driftkeep.analysis import Diary
from driftkeep.errors import InputError
from driftkeep.fleet.learning import BATCH_ROWS, fitting
from driftkeep.fleet.personal import ROWS_FOR_A_MODEL
from driftkeep.fleet.predicting import _personal, _taught
from driftkeep.fleet.survey import Batch, Failure, Fleet, unwatched
from driftkeep.recognizer import Progress


def diary(fleet: Fleet, model: store.PathLike, progress: Progress = unwatched) -> Diary:
    """Everyone's diary, by a model file or a folder of personal models.

    Its `table()` is what `Recognizer.summarise` gives. What had to be left out is added to
    `fleet.failures`, and `progress` is told of the seconds of signal done.
    """
    path, diaries = Path(model).absolute(), []
    cost = ROWS_FOR_A_MODEL if path.is_dir() else 0
    work = partial(_diaries, path)
    for batch, (parts, failures) in fleet.map(work, fleet.entries, 4 * BATCH_ROWS, cost):
        diaries += parts
        fleet.failures += failures
        progress(batch.seconds)
    if not diaries:
        reasons = "; ".join(map(str, fleet.failures[:3]))
        raise InputError(f"no recording could be summarised: {reasons}")
    return Diary.join(diaries)


def _diaries(path: Path, batch: Batch) -> tuple[list[Diary], list[Failure]]:
    common = None if path.is_dir() else _taught(path)
    diaries, failures = [], list[Failure]()
    for opened in batch.opened(failures):
        subject = next(iter(opened)).subject
        try:
            model = common or _personal(path, subject)
            if recordings := [opened[entry] for entry in fitting(model, opened, failures)]:
                diaries.append(Diary.of(model.recognise(recordings), recordings))
        except InputError as error:
            failures.append(Failure(subject, str(error)))
    return diaries, failures
