"""`driftkeep suggest`: the stretches that are most worth a label."""

from pathlib import Path
from typing import Annotated

from typer import Option

from driftkeep.cli import asking, outputs
from driftkeep.cli.console import note, progress
from driftkeep.cli.reading import Files, Keywords, reading_flags


@reading_flags(labels=False)
def suggest(
    files: Files,
    *,
    model: Annotated[Path, Option(metavar="M", help="The model that asks.")],
    n: Annotated[int, Option("--n", "-n", metavar="N", help="How many stretches.")] = 6,
    seconds: Annotated[float, Option(metavar="S", help="The length of each.")] = 10,
    out: Annotated[
        Path | None, Option(metavar="F.csv", help="Write CSV or .parquet here, not to stdout.")
    ] = None,
    reading: Keywords,
) -> None:
    """Name the stretches whose labels would help most, as CSV, the best first.

    Fill in the column `label`, and give the file to `learn --labels`. It never changes the model.

    \b
    Examples:
      driftkeep suggest april.csv --model me.dk --out ask.csv
      driftkeep learn april.csv --labels ask.csv --model me.dk
    """
    import polars as pl

    from driftkeep._support.output import write_csv
    from driftkeep.analysis.suggest import check_request

    check_request(n, seconds)
    outputs.check_outputs([out], [*files, model])
    loaded = asking.taught_model(model)
    data = asking.read_for(loaded, files, reading)
    with progress("Choosing", sum(recording.duration for recording in data)) as advance:
        table = loaded.suggest(data, n, seconds, progress=advance)
    if table.is_empty():
        note("There is nothing to ask: all of it is learned already, or was not worn.")
    write_csv(table.with_columns(label=pl.lit(None, pl.String)), out)
