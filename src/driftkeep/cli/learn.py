"""`driftkeep learn`: teach a model, new or old."""

from dataclasses import asdict
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

from typer import Option

from driftkeep.cli import inputs, outputs
from driftkeep.cli.console import note, print_json, progress, say
from driftkeep.cli.options import AsJson, Report
from driftkeep.cli.reading import Files, Keywords, reading_flags
from driftkeep.cli.tables import learn_table
from driftkeep.cli.telling import counted, told, with_undo_commands
from driftkeep.errors import InputError

if TYPE_CHECKING:
    from driftkeep.events import Event
    from driftkeep.recognition.outcome import Outcome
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
    hop: Annotated[float | None, Option(metavar="S", help="Half a window by default.")] = None,
    seed: Annotated[int | None, Option(metavar="N", min=0, help="0 by default.")] = None,
    report: Report = None,
    as_json: AsJson = False,
    target: Annotated[
        str | None, Option(metavar="COLUMN", help="Learn this column of a feature table.")
    ] = None,
    task: Annotated[
        str | None, Option(metavar="KIND", help="With --target: classification or regression.")
    ] = None,
    reading: Keywords,
) -> None:
    """Teach a model from recordings, and say what changed.

    Each window is answered before its label is seen. If anything fails, the model is as it was.

    \b
    Examples:
      driftkeep learn march.csv --model me.dk
      driftkeep learn export.zip --labels intervals.csv --model me.dk --report march.html
      driftkeep learn ride.csv --label cycling --model me.dk
      driftkeep learn prices.csv --target direction --model prices.dk
    """
    given = {"method": method, "window": window, "hop": hop, "seed": seed}
    settings = {name: value for name, value in given.items() if value is not None}
    outputs.check_outputs([report], [*files, model, reading.get("labels")])
    if target is not None:
        inputs.refuse_flags("is not for feature tables", window=window, hop=hop, report=report)
        with inputs.holding(model):
            learn_table(files, target, model, task=task, as_json=as_json, **settings, **reading)
        return
    inputs.refuse_flags("goes with --target", task=task)
    _learn_recordings(files, model, settings, reading, report, as_json)


def _learn_recordings(
    files: list[Path],
    path: Path,
    settings: Keywords,
    reading: Keywords,
    report: Path | None,
    as_json: bool,
) -> None:
    with inputs.holding(path):
        model = _model_for(path, settings)
        data, before = inputs.read_noting(files, reading), model.info()["classes"]
        with progress("Learning", sum(recording.duration for recording in data)) as advance:
            outcome = model.learn(data, progress=advance)
        inputs.check_windows(outcome, data, model.window)
        model.save(path)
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
            _print(facts, events)
    if not facts["labelled_windows"]:
        note(
            "No window has one label throughout, so no activity was learned. Labels come from a "
            "column, --labels FILE or --label NAME."
        )


def _model_for(path: Path, settings: Keywords) -> "Recognizer":
    from driftkeep.recognizer import Recognizer

    if not path.exists():
        return Recognizer(**settings)
    model = inputs.load_recognizer(path, "so give --target COLUMN")
    for name, asked in settings.items():
        if asked != (held := getattr(model, name)):
            raise InputError(
                f"{path} was made with --{name} {held}, which can't change to {asked}; "
                "leave the flag out, or name a new model"
            )
    return model


def _facts(model: "Recognizer", outcome: "Outcome", before: dict[str, int]) -> dict[str, Any]:
    labelled = outcome.predictions.drop_nulls("label")
    gains = {label: n - before.get(label, 0) for label, n in model.info()["classes"].items()}
    return {
        "windows": outcome.predictions.height,
        "labelled_windows": labelled.height,
        "repeated_windows": outcome.repeated_windows,
        "prequential_accuracy": labelled["label"].eq_missing(labelled["predicted"]).mean(),
        "learned": {label: windows for label, windows in gains.items() if windows},
        "classes": model.classes,
    }


def _print(facts: dict[str, Any], events: list["Event"]) -> None:
    for event in events:
        say(told(event))
        if event.undo:
            say("  If that label was a slip, this takes the whole recording out again:")
            say(f"    {event.undo}")
    learned = facts["learned"]
    each = ", ".join(f"{label} {windows:,}" for label, windows in learned.items())
    say(
        f"Learned {sum(learned.values()):,} of {counted(facts['windows'], 'window')} from "
        f"{counted(facts['recordings'], 'recording')}{each and ': '}{each}."
    )
    if facts["repeated_windows"]:
        say(f"Seen before, and not counted again: {counted(facts['repeated_windows'], 'window')}.")
    if learned:
        say(
            f"Test-then-train accuracy: {facts['prequential_accuracy']:.1%} "
            "(each window was answered before its label was seen)."
        )
    say(f"Saved {facts['model']}, which knows {', '.join(facts['classes']) or 'no activity yet'}.")
