"""The `driftkeep` command and its subcommands."""

from typing import Annotated

import typer

from driftkeep import __version__
from driftkeep._support.announcing import announcing_compilation
from driftkeep.cli import theory
from driftkeep.cli.console import say
from driftkeep.cli.demo import demo
from driftkeep.cli.evaluate import evaluate
from driftkeep.cli.export import export
from driftkeep.cli.forget import forget
from driftkeep.cli.info import info
from driftkeep.cli.inspect import inspect
from driftkeep.cli.learn import learn
from driftkeep.cli.merge import merge
from driftkeep.cli.predict import predict
from driftkeep.cli.rename import rename
from driftkeep.cli.score import score
from driftkeep.cli.serve import serve
from driftkeep.cli.suggest import suggest
from driftkeep.cli.summarise import summarise
from driftkeep.cli.watch import watch

app = typer.Typer(
    no_args_is_help=True,
    add_completion=False,
    pretty_exceptions_enable=False,
    rich_markup_mode=None,
    context_settings={"help_option_names": ["--help", "-h"], "max_content_width": 100},
)
for command in (
    demo,
    inspect,
    learn,
    predict,
    score,
    summarise,
    suggest,
    info,
    evaluate,
    watch,
    serve,
    rename,
    forget,
    merge,
    export,
):
    app.command()(command)
app.add_typer(theory.app, name="theory")
for registered in (*app.registered_commands, *theory.app.registered_commands):
    assert registered.callback
    registered.callback = announcing_compilation()(registered.callback)


def _show_version(asked: bool) -> None:
    if asked:
        say(f"driftkeep {__version__}")
        raise typer.Exit


@app.callback()
def _options(
    version: Annotated[
        bool, typer.Option("--version", callback=_show_version, help="Show the version and exit.")
    ] = False,
) -> None:
    """Continual learning on drifting sensor streams.

    \b
    Examples:
      driftkeep demo
      driftkeep learn march.csv --model me.dk
      driftkeep predict april.csv --model me.dk --bouts
    """
