"""`driftkeep inspect`: how the reader understands some files."""

from typing import TYPE_CHECKING, Annotated, Any

import typer

from driftkeep.cli.console import note, print_json, print_table, say
from driftkeep.cli.reading import Files, Keywords, reading_flags

if TYPE_CHECKING:
    from driftkeep.io import Recordings

_MOST_SHOWN = 20


@reading_flags()
def inspect(
    files: Files,
    *,
    as_json: Annotated[bool, typer.Option("--json", help="Print everything as JSON.")] = False,
    reading: Keywords,
) -> None:
    """Show how files are read: columns, units, clock, gaps and labels.

    \b
    Examples:
      driftkeep inspect export.zip
      driftkeep inspect walk.csv --labels walk_labels.csv
      driftkeep inspect raw.txt --columns acc_x,acc_y,acc_z --rate 50 --acc-unit mg
    """
    from driftkeep.io import read

    data = read(files, **reading)
    report = _report(data)
    if as_json:
        print_json(report)
    else:
        _print(report)
    for text in data.notes:
        note(text)


def _report(data: "Recordings") -> dict[str, Any]:
    recordings = [
        {
            **row,
            "origin": recording.origin and recording.origin.isoformat(),
            "channels": recording.channels,
            "gravity": recording.gravity,
            "gaps_s": recording.tally.gaps,
            "idle_s": recording.tally.idle,
            "labelled_s": recording.labelled_seconds(),
            "files": recording.files,
            "digest": recording.digest,
        }
        for recording, row in zip(data, data.summary().iter_rows(named=True), strict=True)
    ]
    return {
        "channels": data.channels,
        "recordings": recordings,
        "files": data.guesses,
        "notes": data.notes,
    }


def _print(report: dict[str, Any]) -> None:
    for guess in report["files"][:_MOST_SHOWN]:
        say(guess["file"])
        lines = [
            (key, guess[key] or "no column")
            for key in ("format", "clock", "subject", "recording", "label")
        ]
        lines += [("channels", reason) for reason in guess["channels"]]
        lines += [("skipped", f"{column}: {why}") for column, why in guess["skipped"].items()]
        for key, text in lines:
            say(f"  {key:<10} {text}")
        say()
    counts = ["gaps", "repeated", "backward", "missing"]
    recordings = report["recordings"]
    print_table(
        ["subject", "recording", "rows", "Hz", "seconds", *counts, "starts"],
        (
            [
                *(r["subject"], r["recording"], f"{r['rows']:,}"),
                *(f"{r['rate_hz']:.4g}", f"{r['duration_s']:,.2f}"),
                *(r[count] for count in counts),
                r["origin"],
            ]
            for r in recordings[:_MOST_SHOWN]
        ),
    )
    if max(len(recordings), len(report["files"])) > _MOST_SHOWN:
        say(f"These are the first of {len(recordings):,} recordings; --json lists all.")
    for key, title in (("gaps_s", "gap in"), ("idle_s", "idle sleep in")):
        if spans := [(r["recording"], *span) for r in recordings for span in r[key]]:
            say()
            print_table(
                [title, "from (s)", "to (s)"],
                ((n, f"{a:,.2f}", f"{b:,.2f}") for n, a, b in spans[:_MOST_SHOWN]),
            )
    labelled: dict[str, float] = {}
    for recording in recordings:
        for label, seconds in recording["labelled_s"].items():
            labelled[label] = labelled.get(label, 0) + seconds
    if labelled:
        say()
        print_table(["label", "seconds"], ((label, f"{s:,.1f}") for label, s in labelled.items()))
