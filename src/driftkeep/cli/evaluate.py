"""`driftkeep evaluate`: which method suits the data, and what it loses."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

from typer import Option

from driftkeep.cli import outputs
from driftkeep.cli.console import note, print_json, print_table, progress, say
from driftkeep.cli.reading import Files, Keywords, reading_flags
from driftkeep.errors import InputError

if TYPE_CHECKING:
    from driftkeep.evaluation import Evaluation

_METHODS_ACROSS = 3


@reading_flags()
def evaluate(
    files: Files,
    *,
    stages: Annotated[
        str | None,
        Option(
            metavar="KIND",
            help="class, subject, recording, time or a column; class by default, time for tables.",
        ),
    ] = None,
    method: Annotated[
        list[str] | None,
        Option(
            metavar="A,B,...", help="Methods, ridge by default. Options follow colons: replay:cnn."
        ),
    ] = None,
    seeds: Annotated[int, Option(metavar="N", help="Runs of each method, for intervals.")] = 1,
    folds: Annotated[
        int | None, Option(metavar="K", help="Cross-validate over the subjects, in K folds.")
    ] = None,
    tune: Annotated[
        list[str] | None,
        Option(metavar="OPTION=A,B,...", help="Choose among values, on part of the training data."),
    ] = None,
    subject_known: Annotated[
        bool, Option(help="Tell every method whose data it is tested on.")
    ] = False,
    smooth: Annotated[
        bool, Option(help="Score predict's default answers, not each window's best guess.")
    ] = False,
    table: Annotated[
        Path | None, Option(metavar="F.tex|F.md", help="Write tables in LaTeX or Markdown.")
    ] = None,
    predictions: Annotated[
        Path | None, Option(metavar="F.csv", help="Write each final answer with its truth.")
    ] = None,
    every_prediction: Annotated[
        bool, Option("--every-prediction", help="Add all other answers to --predictions.")
    ] = False,
    report: Annotated[Path | None, Option(metavar="F.html", help="Write a page.")] = None,
    out: Annotated[Path | None, Option(metavar="F.csv", help="Write every figure as CSV.")] = None,
    as_json: Annotated[bool, Option("--json", help="Print everything as JSON.")] = False,
    window: Annotated[float | None, Option(metavar="S", help="Seconds; 2.56 by default.")] = None,
    hop: Annotated[float | None, Option(metavar="S", help="Half a window by default.")] = None,
    target: Annotated[
        str | None, Option(metavar="COLUMN", help="What to predict, in a feature table.")
    ] = None,
    task: Annotated[
        str | None, Option(metavar="KIND", help="classification or regression, if in doubt.")
    ] = None,
    stage_count: Annotated[int | None, Option(metavar="N", help="How many stages.")] = None,
    held_out: Annotated[
        str | None, Option(metavar="A,B,...", help="Subjects to test on; every fourth by default.")
    ] = None,
    groups: Annotated[
        Path | None, Option(metavar="FILE", help="A table of subjects, to compare groups.")
    ] = None,
    forward_transfer: Annotated[bool, Option(help="Measure forward transfer.")] = True,
    prequential: Annotated[bool, Option(help="Measure test-then-train.")] = True,
    reference: Annotated[bool, Option(help="Also train on everything at once.")] = True,
    label_delay: Annotated[int, Option(metavar="N", help="Labels come N examples late.")] = 0,
    label_share: Annotated[float, Option(metavar="P", help="The share with a label.")] = 1.0,
    block: Annotated[
        int | None, Option(metavar="N", help="Examples answered between updates.")
    ] = None,
    jobs: Annotated[
        int | None, Option(metavar="N", help="Processes; all cores by default.")
    ] = None,
    scheduler: Annotated[str | None, Option(metavar="ADDRESS", help="Run on Dask.")] = None,
    reading: Keywords,
) -> None:
    """Teach the data to methods in stages, and show what each gains and loses.

    \b
    Examples:
      driftkeep evaluate study.parquet --stages class --method ridge --report r.html
      driftkeep evaluate study.parquet --stages subject --method ridge,replay,ewc --folds 4
      driftkeep evaluate prices.csv --target label --stages time --label-delay 100 --json
    """
    from driftkeep import evaluation
    from driftkeep._support.output import write_csv, writing

    if table and table.suffix.lower() not in (".tex", ".md"):
        raise InputError(f"--table takes a file that ends in .tex or .md, not {table}")
    if every_prediction and not predictions:
        raise InputError("--every-prediction needs a file: give --predictions F.csv")
    outputs.check_outputs(
        [report, out, table, predictions], [*files, groups, reading.get("labels")]
    )
    with progress("Evaluating", 1) as advance:
        result = evaluation.evaluate(
            files,
            stages,
            ",".join(method or ["ridge"]),
            seeds,
            folds=folds,
            tune=dict(map(_values_to_try, tune or [])),
            subject_known=subject_known,
            smooth=smooth,
            stage_count=stage_count,
            held_out=None if held_out is None else [name.strip() for name in held_out.split(",")],
            groups=groups,
            forward_transfer=forward_transfer,
            prequential=prequential,
            reference=reference,
            label_delay=label_delay,
            label_share=label_share,
            block=block,
            jobs=jobs,
            scheduler=scheduler,
            on_progress=advance,
            window=window,
            hop=hop,
            target=target,
            task=task,
            **reading,
        )
    for text in result.notes:
        note(text)
    # A closed pipe must not cost the files, nor a full disk the printed results.
    try:
        if out:
            write_csv(result.to_frame(), out)
        if predictions:
            write_csv(result.predictions(every_prediction), predictions)
        if table:
            typeset = evaluation.latex if table.suffix.lower() == ".tex" else evaluation.markdown
            with writing(table) as file:
                file.write(typeset(result).encode(errors="replace"))
        if report:
            from driftkeep.report import evaluation_page

            title = f"Evaluation of {outputs.title_for(files)}"
            outputs.write_page(report, evaluation_page(result, title))
    finally:
        if as_json:
            print_json(result.to_dict())
        else:
            _print(result)


def _values_to_try(text: str) -> tuple[str, list[Any]]:
    from driftkeep._support.words import option_value

    option, equals, values = text.lower().partition("=")
    if not equals:
        raise InputError(
            f"--tune takes an option and its values, as in buffer=50,200, not {text!r}"
        )
    words = filter(None, map(str.strip, values.split(",")))
    return option.strip().replace("-", "_"), list(map(option_value, words))


def _print(result: "Evaluation") -> None:
    from driftkeep.evaluation import wording

    say(wording.finding(result))
    _print_in_parts(*wording.comparison(result), methods=len(result.runs))
    if len(result.runs) > 1:
        say()
        print_table(*wording.pair_table(result))
    if result.settings["tune"]:
        say()
        print_table(*wording.tuning_table(result))
    if not result.by_group().is_empty():
        _print_in_parts(*wording.group_table(result), methods=len(result.runs))
    say()
    say(f"{wording.protocol(result)} {wording.caveat(result)}".strip())


def _print_in_parts(header: list[str], rows: list[list[str]], methods: int) -> None:
    """A table whose last columns are methods, a few at a time so that it fits a terminal."""
    fixed = len(header) - methods
    for first in range(fixed, len(header), _METHODS_ACROSS):
        shown = [row[:fixed] + row[first : first + _METHODS_ACROSS] for row in (header, *rows)]
        say()
        print_table(shown[0], shown[1:])
