"""`driftkeep export`: a model as ONNX or as C, for a phone, a browser or a microcontroller."""

from dataclasses import asdict
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

from typer import Argument, Option

from driftkeep._support.wording import counted
from driftkeep.cli import asking, inputs, outputs
from driftkeep.cli.console import print_json, say
from driftkeep.cli.options import AsJson
from driftkeep.cli.reading import Keywords, reading_flags

if TYPE_CHECKING:
    from driftkeep.export import Exported


@reading_flags(labels=False, without=("subject_from",))
def export(
    files: Annotated[
        list[Path] | None,
        Argument(metavar="[FILE...]", help="Recordings on which to compare it with Python."),
    ] = None,
    *,
    model: Annotated[Path, Option(metavar="M", help="The model to export.")],
    to: Annotated[str, Option(metavar="onnx|c", help="One ONNX file, or a folder of C99.")],
    out: Annotated[Path, Option(metavar="PATH", help="The file or folder to write.")],
    subject: Annotated[
        str | None,
        Option(metavar="NAME", help="Include their prototypes, meanings and calibration."),
    ] = None,
    as_json: AsJson = False,
    reading: Keywords,
) -> None:
    """Write a model for a phone, a browser or a microcontroller.

    Both forms start from raw samples. The C can also be taught on the device.

    \b
    Examples:
      driftkeep export --model me.dk --to onnx --out me.onnx
      driftkeep export april.csv --model everyone.dk --subject ann --to c --out firmware
    """
    if not out.is_dir():
        outputs.check_outputs([out], [*(files or ()), model])
    if not files:
        given = {name: value for name, value in reading.items() if name != "ignore_labels"}
        inputs.refuse_flags("says how to read a FILE, and none is given", **given)
    loaded = asking.taught_model(model)
    result = loaded.export(out, to, subject, inputs.read_noting(files, reading) if files else None)
    if as_json:
        print_json(asdict(result))
    else:
        _print(result, out, "your recordings" if files else "simulated motion")


def _print(result: "Exported", out: Path, compared_on: str) -> None:
    whose = "with one person's own prototypes" if result.personal else "for any wearer"
    say(f"Wrote {out}, {whose}. It knows {', '.join(result.classes)}.")
    if result.ram is None:
        say(f"The file takes {result.flash / 1024:,.0f} KiB.")
    else:
        say(f"Its files are {', '.join(file.name for file in result.files)}.")
        say(
            f"On a Cortex-M4F it takes at most {result.flash / 1024:,.1f} KiB of flash and "
            f"{result.ram / 1024:,.1f} KiB of RAM."
        )
    if result.agreement is None:
        say("It was not compared with Python, since no C compiler here could build and run it.")
    else:
        windows = counted(result.windows, "window")
        say(f"It gave Python's label for {result.agreement:.2%} of {windows} of {compared_on}.")
