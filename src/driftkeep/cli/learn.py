"""`driftkeep learn`: teach a model, new or old."""

from dataclasses import asdict
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

from typer import Option

from driftkeep.cli import inputs, outputs
from driftkeep.cli.console import note, print_json, progress, say
from driftkeep.cli.fleet import is_fleet, learn_fleet
from driftkeep.cli.options import AsJson, Jobs, Recalibrate, Report, Scheduler
from driftkeep.cli.reading import Files, Keywords, reading_flags
from driftkeep.cli.tables import learn_table
from driftkeep.cli.telling import counted, renaming_advice, told, with_undo_commands
from driftkeep.errors import InputError

if TYPE_CHECKING:
    from driftkeep.events import Event
    from driftkeep.pipeline.outcome import Outcome
    from driftkeep.recognizer import Recognizer


@reading_flags()
def learn(
    files: Files,
    *,
    model: Annotated[Path, Option(metavar="M", help="The model to create, or to go on with.")],
    method: Annotated[
        str | None, Option(metavar="NAME", help="ridge by default, or a neural one: replay+ewc.")
    ] = None,
    window: Annotated[float | None, Option(metavar="S", help="Seconds; 2.56 by default.")] = None,
    hop: Annotated[float | None, Option(metavar="S", help="Set by the labels by default.")] = None,
    seed: Annotated[int | None, Option(metavar="N", min=0, help="0 by default.")] = None,
    replace: Annotated[
        bool, Option("--replace", help="These labels replace those that the stretches had.")
    ] = False,
    recalibrate: Recalibrate = None,
    report: Report = None,
    as_json: AsJson = False,
    target: Annotated[
        str | None, Option(metavar="COLUMN", help="Learn this column of a feature table.")
    ] = None,
    task: Annotated[
        str | None, Option(metavar="KIND", help="With --target: classification or regression.")
    ] = None,
    personal: Annotated[
        bool, Option("--personal", help="A model for each subject; --model is then a folder.")
    ] = False,
    start_from: Annotated[
        Path | None, Option(metavar="COMMON", help="A new model begins as a copy of this one.")
    ] = None,
    jobs: Jobs = None,
    scheduler: Scheduler = None,
    reading: Keywords,
) -> None:
    """Teach a model from recordings, and say what changed.

    Each window is answered before its label is seen. If anything fails, the model is as it was.

    \b
    Examples:
      driftkeep learn march.csv --model me.dk
      driftkeep learn export.zip --labels intervals.csv --model me.dk --report march.html
      driftkeep learn ride.csv --label cycling --model me.dk
      driftkeep learn march.csv --labels corrections.csv --replace --model me.dk
      driftkeep learn prices.csv --target direction --model prices.dk
      driftkeep learn study/ --subject-from folder --personal --start-from all.dk --model people/
    """
    settings = inputs.model_settings(method, window, hop, seed, recalibrate)
    sharing: Keywords = {"personal": personal, "jobs": jobs, "scheduler": scheduler}
    outputs.check_outputs([report], [*files, model, reading.get("labels")])
    if target is not None:
        unfit = {"window": window, "hop": hop, "report": report, "start_from": start_from}
        unfit |= {"replace": replace, "recalibrate": recalibrate is not None}
        inputs.refuse_flags("is not for feature tables", **unfit, **sharing)
        with inputs.holding(model):
            learn_table(files, target, model, task=task, as_json=as_json, **settings, **reading)
        return
    inputs.refuse_flags("goes with --target", task=task)
    if model.is_dir() and not personal:
        raise InputError(f"{model} is a folder; for a model of each subject, give --personal")
    if report:
        inputs.refuse_flags("can't go with --report", **sharing)
    if replace:
        inputs.refuse_flags("can't go with --replace; name one model file", **sharing)
    if not (report or replace) and is_fleet(files, **sharing, reading=reading):
        learn_fleet(
            files, model, settings, reading, **sharing, start_from=start_from, as_json=as_json
        )
    else:
        _learn_recordings(files, model, start_from, settings, reading, report, as_json, replace)


def _learn_recordings(
    files: list[Path],
    path: Path,
    start_from: Path | None,
    settings: Keywords,
    reading: Keywords,
    report: Path | None,
    as_json: bool,
    replace: bool,
) -> None:
    from driftkeep.fleet.learning import continued
    from driftkeep.pipeline.precompiling import second_compiler

    with second_compiler(), inputs.holding(path):
        model = continued(path, start_from, settings)
        data, before = inputs.read_noting(files, reading), model.info()["classes"]
        with progress("Learning", sum(recording.duration for recording in data)) as advance:
            outcome = model.learn(data, replace=replace, progress=advance)
        inputs.check_windows(outcome, data, model.window)
        model.save(path)
    for refusal in outcome.refusals:
        note(f"Not learned: {refusal}")
    events = with_undo_commands(outcome.events, data, files, path, reading)
    facts = {"model": str(path), "recordings": len(data), **_facts(model, outcome, before)}
    # A closed pipe must not cost the page, nor a full disk the printed results.
    try:
        if report:
            title = f"Learning from {outputs.title_for(files)}"
            small_print = "Each answer was given before its label was seen."
            outputs.write_timeline(report, outcome.with_clock(), events, title, small_print)
    finally:
        if as_json:
            print_json({**facts, "events": [asdict(event) for event in events]})
        else:
            _print(facts, events, _how_answered(model, knew_any=bool(before)))
    if not facts["labelled_windows"]:
        note(
            "The data has no labels, so no activity was learned. Labels come from a "
            "column, --labels FILE or --label NAME. A feature table needs --target COLUMN."
        )


def _facts(model: "Recognizer", outcome: "Outcome", before: dict[str, int]) -> dict[str, Any]:
    labelled = outcome.predictions.drop_nulls("label")
    gains = {label: n - before.get(label, 0) for label, n in model.info()["classes"].items()}
    return {
        "windows": outcome.predictions.height,
        "labelled_windows": labelled.height,
        "repeated_windows": outcome.repeated_windows,
        "replaced_windows": outcome.replaced_windows,
        "not_learned": outcome.refusals,
        "prequential_accuracy": labelled["label"].eq_missing(labelled["predicted"]).mean(),
        "learned": {label: windows for label, windows in gains.items() if windows > 0},
        "classes": model.classes,
    }


def _how_answered(model: "Recognizer", knew_any: bool) -> str | None:
    """None where there was nothing to answer with, so that an accuracy would say nothing."""
    if not (network := model.memory and model.memory.network) or network.online:
        return "each window was answered before its label was seen"
    return "this method trains at the end, so it answered as it was before" if knew_any else None


def _print(facts: dict[str, Any], events: list["Event"], how_answered: str | None) -> None:
    for event in events:
        say(told(event))
        if event.undo:
            say("  If that label was a slip, this takes the whole recording out again:")
            say(f"    {event.undo}")
        for line in renaming_advice(event, Path(facts["model"])):
            say(line)
    learned = facts["learned"]
    each = ", ".join(f"{label} {windows:,}" for label, windows in learned.items())
    say(
        f"Learned {counted(sum(learned.values()), 'window')} from "
        f"{counted(facts['recordings'], 'recording')}{each and ': '}{each}."
    )
    if facts["replaced_windows"]:
        say(f"Replaced the labels of {counted(facts['replaced_windows'], 'window')}.")
    if facts["repeated_windows"]:
        say(f"Seen before, and not counted again: {counted(facts['repeated_windows'], 'window')}.")
    if learned and how_answered:
        say(f"Test-then-train accuracy: {facts['prequential_accuracy']:.1%} ({how_answered}).")
    say(f"Saved {facts['model']}, which knows {', '.join(facts['classes']) or 'no activity yet'}.")
