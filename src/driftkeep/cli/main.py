"""The `driftkeep` command."""

import sys
from importlib import import_module
from importlib.util import find_spec

import typer

from driftkeep.cli.console import note
from driftkeep.errors import InputError

app = typer.Typer(
    help="Continual learning on drifting sensor streams.",
    no_args_is_help=True,
    add_completion=False,
    pretty_exceptions_enable=False,
    rich_markup_mode=None,
)

for name in ("demo", "inspect", "learn", "predict", "info", "evaluate", "watch", "forget", "merge"):
    if find_spec(f"driftkeep.cli.{name}"):
        app.command(name)(getattr(import_module(f"driftkeep.cli.{name}"), name))
if find_spec("driftkeep.cli.theory"):
    app.add_typer(import_module("driftkeep.cli.theory").app, name="theory")


@app.callback()
def _options() -> None:
    pass


def run() -> None:
    try:
        app(prog_name="driftkeep")
    except InputError as error:
        note(f"driftkeep: {error}")
        sys.exit(2)
