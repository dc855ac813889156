"""What the theory commands share: the options that describe a model, and how they answer."""

import functools
import inspect
import math
import re
import warnings
from collections.abc import Callable
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

from typer import Option

from driftkeep.cli.console import note, print_json, say
from driftkeep.cli.outputs import check_outputs
from driftkeep.errors import InputError
from driftkeep.limits import MAX_RANGE_VALUES

if TYPE_CHECKING:
    import polars as pl
    from matplotlib.figure import Figure

_SCHEDULE = "A number, corners in time such as 0:0.5,20:0.8, or wave:LOW,HIGH,PERIOD."


def _model(
    activation: Annotated[
        str | None,
        Option(help="erf (the default) or relu. To simulate, also tanh, leaky_relu or gelu."),
    ] = None,
    second_layer: Annotated[
        int | None, Option(help="To simulate: units of a second hidden layer.")
    ] = None,
    eta: Annotated[float | None, Option(help="Learning rate: 0.5, or 1 for LVQ.")] = None,
    delta: Annotated[str | None, Option(help=f"Strength of the drift: 0. {_SCHEDULE}")] = None,
    gamma: Annotated[float, Option(help="Weight decay.")] = 0.0,
    noise: Annotated[str | None, Option(help=f"Deviation of label noise. {_SCHEDULE}")] = None,
    switches: Annotated[
        str | None,
        Option(help="When which teacher takes over: 100:2,200:1 is a change and a return."),
    ] = None,
    similarity: Annotated[float | None, Option(help="Overlap of two teachers: 0.5.")] = None,
    replay: Annotated[
        float | None, Option(help="Share of examples from earlier teachers: 0.")
    ] = None,
    K: Annotated[int | None, Option("--students", "-K", help="Hidden units that learn: 2.")] = None,
    M: Annotated[int | None, Option("--teachers", "-M", help="Hidden units to match: 2.")] = None,
    start: Annotated[str | None, Option(help="perturbed, aligned, A, B or C.")] = None,
    R: Annotated[
        str | None, Option("-R", "--R", help="Overlaps with teachers: '.3,0;0,.3'.")
    ] = None,
    Q: Annotated[
        str | None, Option("-Q", "--Q", help="Overlaps among students: '1,0;0,1'.")
    ] = None,
    lvq: Annotated[bool, Option("--lvq", help="LVQ1 on two clusters, not a committee.")] = False,
    separation: Annotated[float | None, Option(help="LVQ: length of the centres: 1.")] = None,
    variances: Annotated[str | None, Option(help="LVQ: one, or two such as 0.4,0.6.")] = None,
    prior: Annotated[str | None, Option(help=f"LVQ: share of class 1. {_SCHEDULE}")] = None,
) -> Any:
    from driftkeep.theory import LVQ, Committee

    settings = {
        **{"activation": activation, "eta": eta, "delta": delta, "gamma": gamma, "noise": noise},
        **{"K": K, "M": M, "start": start, "R": _matrix("R", R), "Q": _matrix("Q", Q)},
        **{"separation": separation, "prior": prior, "second_layer": second_layer},
        **{"switches": switches, "similarity": similarity, "replay": replay},
        "variances": None if variances is None else numbers("variances", variances),
    }
    given = {name: value for name, value in settings.items() if value is not None}
    return (LVQ() if lvq else Committee()).replace(**given)


def with_model(command: Callable[..., None]) -> Callable[..., None]:
    """Give a command the model's options in place of its first argument, the model."""
    shared = inspect.signature(_model).parameters
    _, *own = inspect.signature(command).parameters.values()

    @functools.wraps(command)
    def run(**options: Any) -> None:
        check_outputs(map(options.get, ("out", "plot", "plot_overlaps")), [options.get("inputs")])
        model = _model(**{name: options.pop(name) for name in shared})
        with warnings.catch_warnings():
            warnings.showwarning = lambda message, *where, **how: note(str(message))
            command(model, **options)

    parameters = [each.replace(kind=each.KEYWORD_ONLY) for each in (*own, *shared.values())]
    run.__signature__ = inspect.Signature(parameters)  # type: ignore[attr-defined]
    run.__annotations__ = {each.name: each.annotation for each in parameters}
    return run


def numbers(name: str, text: str) -> list[float]:
    """`1,2,5`, or `FIRST:LAST:COUNT` for even steps, or `FIRST:LAST:COUNT:log`."""
    import numpy as np

    try:
        match text.lower().split(":"):
            case [listed]:
                return [float(part) for part in listed.replace(",", " ").split()]
            case [first, last, count] if 0 < int(count) <= MAX_RANGE_VALUES:
                return _tidy(np.linspace(float(first), float(last), int(count)))
            case [first, last, count, "log"] if 0 < int(count) <= MAX_RANGE_VALUES:
                return _tidy(np.geomspace(float(first), float(last), int(count)))
    except ValueError:
        pass
    raise InputError(
        f"{name} must be numbers such as 1,2,5, or FIRST:LAST:COUNT, or FIRST:LAST:COUNT:log "
        f"(up to {MAX_RANGE_VALUES:,} of them), not {text!r}"
    )


def answer(as_json: bool, **figures: float) -> None:
    """Print named figures. In JSON, one that is not finite is null."""
    if as_json:
        print_json({name: _finite(value) for name, value in figures.items()})
        return
    for name, value in figures.items():
        say(f"{name.replace('_', ' ')}: {'diverged' if math.isnan(value) else f'{value:.6g}'}")


def records(table: "pl.DataFrame") -> list[dict[str, Any]]:
    """The rows, fit for JSON."""
    return [{name: _finite(cell) for name, cell in row.items()} for row in table.to_dicts()]


def deliver(table: "pl.DataFrame", out: Path | None, as_json: bool) -> None:
    """CSV to `out`, and to standard output JSON if asked for, or else CSV if not saved."""
    from driftkeep._support.output import write_csv

    if out or not as_json:
        write_csv(table, out)
    if as_json:
        print_json(records(table))


def save(figure: "Figure", path: Path) -> None:
    from driftkeep._support.output import writing

    with writing(path) as file:
        try:
            figure.savefig(file, dpi=200, format=path.suffix[1:] or "png")
        except ValueError as error:
            raise InputError(f"{path}: can't save the plot ({error})") from error


def _matrix(name: str, text: str | None) -> list[list[float]] | None:
    if text is None:
        return None
    return [numbers(name, row) for row in re.split(r";|\]\s*,?\s*\[", text.strip("[] ;"))]


def _tidy(values: Any) -> list[float]:
    """0.3, not 0.30000000000000004."""
    return [float(f"{value:.12g}") for value in values]


def _finite(value: Any) -> Any:
    return None if isinstance(value, float) and not math.isfinite(value) else value
