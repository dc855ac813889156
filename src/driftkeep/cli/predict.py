"""`driftkeep predict`: a timeline of activities."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated

from typer import Option

from driftkeep.cli import asking, inputs, outputs
from driftkeep.cli.console import note, progress
from driftkeep.cli.fleet import is_fleet, predict_fleet
from driftkeep.cli.options import Jobs, Recalibrate, Report, Scheduler
from driftkeep.cli.reading import Files, Keywords, reading_flags
from driftkeep.cli.tables import predict_table
from driftkeep.cli.telling import counted, told
from driftkeep.errors import InputError

if TYPE_CHECKING:
    from driftkeep.pipeline.outcome import Outcome
    from driftkeep.recognizer import Recognizer


@reading_flags(labels=False)
def predict(
    files: Files,
    *,
    model: Annotated[Path, Option(metavar="M", help="A model, or a folder of personal ones.")],
    out: Annotated[
        Path | None, Option(metavar="F.csv", help="Write CSV or .parquet here, not to stdout.")
    ] = None,
    bouts: Annotated[
        bool, Option("--bouts", help="A row for each bout of an activity, not each window.")
    ] = False,
    smooth: Annotated[bool, Option(help="Let neighbouring windows vote.")] = True,
    unknown: Annotated[bool, Option(help="Answer 'unknown' and 'not_worn' too.")] = True,
    context: Annotated[
        int | None, Option(metavar="N", help="Use earlier meanings; `info` lists the contexts.")
    ] = None,
    recalibrate: Recalibrate = None,
    report: Report = None,
    target: Annotated[
        str | None, Option(metavar="COLUMN", help="A feature table's target. It is never read.")
    ] = None,
    jobs: Jobs = None,
    scheduler: Scheduler = None,
    reading: Keywords,
) -> None:
    """Say what the wearer did, as CSV.

    It never reads labels and never changes the model.

    \b
    Examples:
      driftkeep predict april.csv --model me.dk --bouts
      driftkeep predict export.zip --model me.dk --out april.csv --report april.html
      driftkeep predict april.csv --model me.dk --no-smooth --no-unknown
      driftkeep predict study/ --subject-from folder --model people/ --out all.csv
    """
    from driftkeep.loading import load
    from driftkeep.recognizer import Recognizer

    outputs.check_outputs([out, report], [*files, model])
    question = {"smooth": smooth, "unknown": unknown, "context": context}
    sharing: Keywords = {"jobs": jobs, "scheduler": scheduler}
    loaded = None if model.is_dir() else load(model)
    if isinstance(loaded, Recognizer) and recalibrate is not None:
        loaded.recalibrate = recalibrate
    if loaded is not None and not isinstance(loaded, Recognizer):
        unfit = {"bouts": bouts, "context": context, "report": report, **sharing}
        inputs.refuse_flags("is not for feature tables", **unfit)
        if target in getattr(loaded, "feature_names_in_", ()):
            raise InputError(f"{model} reads {target!r} as a feature, so it can't be the --target")
        predict_table(files, loaded, out, **reading)
    elif target is not None:
        raise InputError(f"--target is for feature tables, and {model} is for recordings")
    elif loaded and not loaded.classes:
        raise InputError(f"{model} knows no activity yet; first let it learn data with labels")
    elif loaded and not is_fleet(files, personal=False, **sharing, reading=reading):
        _deliver(_recognise(loaded, files, reading, question), files, bouts, out, report)
    else:
        question |= {"recalibrate": recalibrate}
        outcome, failures = predict_fleet(files, model, reading, question, **sharing)
        for text in outcome.notes:
            note(text)
        for failure in failures:
            note(f"Left out: {failure}")
        if outcome.predictions.height or not failures:
            _deliver(outcome, files, bouts, out, report)
        if failures:
            raise InputError(f"{counted(len(failures), 'failure')}, listed above")


def _deliver(
    outcome: "Outcome", files: list[Path], bouts: bool, out: Path | None, report: Path | None
) -> None:
    from driftkeep._support.output import write_csv

    for event in outcome.events:
        note(told(event))
    if report:
        title = f"Activities in {outputs.title_for(files)}"
        outputs.write_timeline(report, outcome.with_clock(), outcome.events, title)
    table = outcome.bouts() if bouts else outcome.with_clock()
    write_csv(table.with_columns(table["confidence"].round(4)), out)


def _recognise(
    model: "Recognizer", files: list[Path], reading: Keywords, question: Keywords
) -> "Outcome":
    data = asking.read_for(model, files, reading)
    with progress("Predicting", sum(recording.duration for recording in data)) as advance:
        outcome = model.recognise(data, **question, progress=advance)
    inputs.check_windows(outcome, data, model.window)
    return outcome
