"""`driftkeep info`: what a model knows."""

from pathlib import Path
from typing import Annotated, Any

from typer import Argument, Option

from driftkeep.cli.console import print_json, print_table, say
from driftkeep.cli.options import AsJson
from driftkeep.cli.tables import describe_table_model
from driftkeep.cli.telling import told
from driftkeep.errors import InputError


def info(
    path: Annotated[Path | None, Argument(metavar="M", help="The model.")] = None,
    *,
    model: Annotated[Path | None, Option(metavar="M", help="The same, as a flag.")] = None,
    as_json: AsJson = False,
) -> None:
    """Say what a model knows: activities, subjects and events.

    \b
    Examples:
      driftkeep info me.dk
      driftkeep info --model me.dk --json
    """
    from driftkeep.loading import load
    from driftkeep.recognizer import Recognizer

    named = [given for given in (path, model) if given]
    if len(named) != 1:
        raise InputError("name one model: driftkeep info me.dk")
    loaded = load(named[0])
    if not isinstance(loaded, Recognizer):
        describe_table_model(loaded, as_json=as_json)
        return
    facts = {"model": str(named[0]), "bytes": named[0].stat().st_size, **loaded.info()}
    if as_json:
        print_json(facts)
        return
    _print_settings(facts)
    _print_knowledge(facts)
    if loaded.events:
        say("\nEvents")
    for event in loaded.events:
        say(told(event))


def _print_settings(facts: dict[str, Any]) -> None:
    lines = {
        "model": f"{facts['model']}, {facts['bytes'] / 1e6:,.1f} MB",
        "method": f"{facts['method']}, seed {facts['seed']}",
        "windows": f"{facts['window']:g} s long, one every {facts['hop']:g} s",
    }
    if "channels" in facts:
        gravity = {True: ", with gravity", False: ", gravity-free", None: ""}[facts["gravity"]]
        lines |= {
            "signal": f"{', '.join(facts['channels'])} at {facts['rate']:g} Hz{gravity}",
            "keeps": "examples of motion data" if facts["keeps_data"] else "no raw motion data",
            "size": facts["growth"],
        }
    for name, text in lines.items():
        say(f"{name:<8} {text}")


def _print_knowledge(facts: dict[str, Any]) -> None:
    if not facts["classes"]:
        say("\nIt knows no activity yet.")
    changed = {row["subject"] for row in facts.get("contexts", ()) if row["context"]}
    tables: dict[tuple[str, ...], list[Any]] = {
        ("activity", "windows"): [(label, f"{n:,}") for label, n in facts["classes"].items()],
        ("subject", "windows", "sensor", "recordings"): list(map(_subject, facts["subjects"])),
        ("subject", "context", "current", "meanings"): [
            (row["subject"], row["context"], "yes" * row["current"], row["meanings"])
            for row in facts.get("contexts", ())
            if row["subject"] in changed
        ],
    }
    for header, rows in tables.items():
        if rows:
            say()
            print_table(header, rows)


def _subject(facts: dict[str, Any]) -> tuple[str, ...]:
    names = facts["recordings"]
    more = f" and {len(names) - 6:,} more" if names[6:] else ""
    sensor = "recalibrated" if facts["recalibrated"] else "as taught"
    return facts["subject"], f"{facts['windows']:,}", sensor, ", ".join(names[:6]) + more
