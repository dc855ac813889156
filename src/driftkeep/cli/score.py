"""`driftkeep score`: how good a saved model is on labelled recordings."""

from dataclasses import asdict
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

from typer import Option

from driftkeep._support.wording import percent
from driftkeep.cli import asking, outputs
from driftkeep.cli.console import note, print_json, print_table, progress, say
from driftkeep.cli.options import AsJson
from driftkeep.cli.reading import Files, Keywords, reading_flags
from driftkeep.cli.telling import told

if TYPE_CHECKING:
    from driftkeep.analysis import Score

_MOST_CONFUSIONS, _MOST_JSON_MISTAKES = 15, 100


@reading_flags()
def score(
    files: Files,
    *,
    model: Annotated[Path, Option(metavar="M", help="The model to score.")],
    smooth: Annotated[bool, Option(help="Let neighbouring windows vote.")] = True,
    unknown: Annotated[bool, Option(help="Answer 'unknown' for motion never taught.")] = True,
    report: Annotated[
        Path | None, Option(metavar="F.html", help="Write the score as a page.")
    ] = None,
    as_json: AsJson = False,
    reading: Keywords,
) -> None:
    """Compare a model's answers with the labels, and show where it goes wrong.

    It never changes the model.

    \b
    Examples:
      driftkeep score april.csv --model me.dk
      driftkeep score visit.csv --labels visit-notes.csv --model study.dk --report visit.html
    """
    outputs.check_outputs([report], [*files, model, reading.get("labels")])
    loaded = asking.taught_model(model)
    data = asking.read_for(loaded, files, reading)
    with progress("Scoring", sum(recording.duration for recording in data)) as advance:
        result = loaded.score(data, smooth, unknown, progress=advance)
    for event in result.events:
        note(told(event))
    if report:
        from driftkeep.report import score_page

        title = f"{model.name} scored on {outputs.title_for(files)}"
        outputs.write_page(report, score_page(result, title))
    if as_json:
        print_json(_facts(result))
    else:
        _print(result)


def _facts(result: "Score") -> dict[str, Any]:
    return {
        "accuracy": result.accuracy,
        "macro_f1": result.macro_f1,
        "labelled_seconds": result.labelled_seconds,
        "learned_share": result.learned_share,
        "notes": result.notes,
        "by_class": result.by_class().to_dicts(),
        "by_subject": result.by_subject().to_dicts(),
        "confusion": result.confusion().to_dicts(),
        "mistakes": result.mistakes().head(_MOST_JSON_MISTAKES).to_dicts(),
        "events": [asdict(event) for event in result.events],
    }


def _print(result: "Score") -> None:
    from driftkeep.analysis import wording

    say("\n".join([wording.headline(result), *result.notes, ""]))
    print_table(*wording.class_cells(result))
    if len(result.by_subject()) > 1:
        print_table(*wording.subject_cells(result), "\nEach subject, the worst first")
    if len(result.mistakes()):
        pairs = result.confusion().sort("seconds", descending=True, maintain_order=True)
        rows = [
            [label, answer, wording.length(seconds), percent(share)]
            for label, answer, seconds, share in pairs.iter_rows()
            if label != answer
        ]
        header = ["Label", "Answer", "Time", "Of the label"]
        print_table(header, rows[:_MOST_CONFUSIONS], "\nMost confused")
        print_table(*wording.mistake_cells(result), "\nWorst stretches")
