"""Options that several commands have."""

from pathlib import Path
from typing import Annotated

from typer import Option

AsJson = Annotated[bool, Option("--json", help="Print the summary as JSON.")]
Report = Annotated[Path | None, Option(metavar="F.html", help="Write the timeline as a page.")]
Jobs = Annotated[
    int | None, Option(metavar="N", min=1, help="Processes for a fleet; all cores by default.")
]
Scheduler = Annotated[str | None, Option(metavar="ADDRESS", help="Run a fleet on Dask.")]
Recalibrate = Annotated[
    bool | None,
    Option(help="Mend the input of a turned sensor; on by default.", show_default=False),
]
