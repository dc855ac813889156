"""What `learn`, `predict` and `info` do for feature tables."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import asdict, replace
from pathlib import Path
from typing import TYPE_CHECKING, Any

import driftkeep as dk
from driftkeep.cli import console
from driftkeep.errors import InputError

if TYPE_CHECKING:
    import polars as pl

    from driftkeep.contract import Array
    from driftkeep.estimators import Classifier, Regressor
    from driftkeep.io import Table

_TASKS = ("classification", "regression")


def learn_table(
    files: Sequence[Path],
    target: str,
    model_path: Path,
    *,
    task: str | None = None,
    method: str | None = None,
    seed: int | None = None,
    as_json: bool = False,
    **reading: Any,
) -> None:
    """Test, then train, on each file in order, and save. `reading` goes to `read_table`."""
    if task not in (None, *_TASKS):
        raise InputError(f"--task must be {' or '.join(_TASKS)}: {task!r}")
    # The mixture's long memory is a ridge, and `evaluate` takes either name for it.
    method = method and {"ridge": "mixture"}.get(method, method)
    model = _existing(model_path, task, method, seed)
    earlier = len(model.events_) if model else 0
    losses, known = [], model.n_labels_ if model else 0
    for file in files:
        table = _read(file, target, reading)
        if table.target is None or not table.target.count():
            raise InputError(f"{file}: the column {target!r} has no values to learn")
        model = model or _new_model(table.target, task, method, seed or 0)
        try:
            losses.append(_learn(model, table.frame, table.target))
        except InputError as error:
            raise InputError(f"{file}: {error}") from error
    if model is None:
        raise InputError("Name a table to learn")
    model.save(model_path)
    _report(model, losses, model.n_labels_ - known, earlier, as_json)


def predict_table(
    files: Sequence[Path], model: Classifier | Regressor, out: Path | None, **reading: Any
) -> None:
    """Write a CSV row for each row of `files`, from the long memory. Labels are never read."""
    import polars as pl

    from driftkeep._support.output import write_csv

    frames = []
    for file in files:
        table = _read(file, None, reading)
        frame = table.frame
        # What passes for a target by its name may be one of this model's columns.
        if table.target is not None and hasattr(model, "feature_names_in_"):
            frame = frame.with_columns(table.target)
        try:
            answers = pl.DataFrame(_answers(model, frame)).with_row_index("row")
        except InputError as error:
            raise InputError(f"{file}: {error}") from error
        frames.append(answers.select(pl.lit(str(file)).alias("file"), pl.all()))
    write_csv(pl.concat(frames), out)


def describe_table_model(model: Classifier | Regressor, *, as_json: bool = False) -> None:
    """Print what the model reads, what it has learned, and what changed on the way."""
    if not (facts := model.info())["rows"]:
        raise InputError("This model has learned nothing yet")
    if as_json:
        console.print_json(facts | {"events": [asdict(event) for event in model.events_]})
        return
    for name, fact in facts.items():
        console.say(f"{name}: {', '.join(map(str, fact)) if isinstance(fact, list) else fact}")
    for event in model.events_:
        console.say(f"{event.kind}: {event}")


def _read(file: Path, target: str | None, reading: dict[str, Any]) -> Table:
    from driftkeep.io import read_table
    from driftkeep.tabular.dates import with_dates

    table = read_table(file, target, **reading)
    return replace(table, frame=with_dates(table.frame, reading.get("date_order")))


def _existing(
    path: Path, task: str | None, method: str | None, seed: int | None
) -> Classifier | Regressor | None:
    if not Path(path).exists():
        return None
    model = dk.load(path)
    if not isinstance(model, dk.Classifier | dk.Regressor):
        raise InputError(f"{path} is a model of recordings, so it can't learn with --target")
    facts = model.info()
    for asked, held in ((task, facts["task"]), (method, facts["method"])):
        if asked not in (None, held):
            raise InputError(f"{path} is a {held} model; name a new file for {asked}")
    if seed not in (None, model.seed):
        raise InputError(f"{path} was made with --seed {model.seed}, so it can't take {seed}")
    return model if facts["rows"] else None


def _new_model(
    target: pl.Series, task: str | None, method: str | None, seed: int
) -> Classifier | Regressor:
    if task is None and method != "committee":
        from driftkeep.io import guess_task

        task = guess_task(target)
        console.note(f"Taking {target.name!r} as a target for {task}; --task says otherwise.")
    if task != "classification":
        return dk.Regressor(method or "mixture", seed=seed)
    if method not in (None, "mixture"):
        raise InputError(f"The one method for classes in a table is 'mixture', not {method!r}")
    return dk.Classifier(seed=seed)


def _is_whole(numbers: pl.Series) -> bool:
    return bool((numbers.drop_nans().cast(float) % 1 == 0).all())


def _learn(model: Classifier | Regressor, x: pl.DataFrame, target: pl.Series) -> Array:
    """The loss of each labelled row: 1 for a wrong class, or the squared error."""
    import numpy as np

    if target.dtype.is_float():
        target = target.fill_nan(None)
    labelled = target.is_not_null().to_numpy()
    if isinstance(model, dk.Regressor):
        blind = 0 if model.knows_labels else 1  # The first answer has no scale yet.
        predicted = model.predict_then_learn(x, target)
        return (predicted - target.to_numpy().astype(np.float64))[labelled][blind:] ** 2
    labels = np.array(_spelt_as_known(target, model), object)
    return (model.predict_then_learn(x, labels) != labels)[labelled]


def _spelt_as_known(target: pl.Series, model: Classifier) -> list[Any]:
    """One file's 3 is another's "3" or 3.0, and one's "Up" is another's "UP"."""
    if target.dtype.is_float() and _is_whole(target):
        target = target.cast(int, strict=False)
    known = {
        str(int(label) if isinstance(label, float) else label).casefold(): label
        for label in (model.classes_.tolist() if model.knows_labels else ())
    }
    texts = target.cast(str)
    spelling = {text: known.get(text.casefold(), text) for text in texts.drop_nulls().unique()}
    return [spelling.get(text) for text in texts.to_list()]


def _report(
    model: Classifier | Regressor, losses: list[Array], labelled: int, earlier: int, as_json: bool
) -> None:
    loss = float(sum(each.sum() for each in losses)) / max(sum(map(len, losses)), 1)
    events = model.events_[earlier:]
    if isinstance(model, dk.Classifier):
        score, told = {"prequential_accuracy": 1 - loss}, f"{1 - loss:.1%} right"
    else:
        score, told = {"prequential_rmse": loss**0.5}, f"RMSE {loss**0.5:.4g}"
    if as_json:
        facts = {"task": model.task, "labelled": labelled, **score}
        console.print_json(facts | {"events": [asdict(event) for event in events]})
        return
    for event in events:
        console.say(f"{event.kind}: {event}")
    console.say(f"Learned {labelled:,} labelled rows: {told}, each predicted before its label.")


def _answers(model: Classifier | Regressor, frame: pl.DataFrame) -> dict[str, Any]:
    if not model.knows_labels:
        raise InputError("the model has learned no labels yet")
    if isinstance(model, dk.Regressor):
        return {"predicted": model.predict(frame)}
    shares = model.predict_proba(frame)
    predicted = model.classes_.astype(str)[shares.argmax(axis=1)]
    return {"predicted": predicted, "confidence": shares.max(axis=1).round(4)}
