"""`driftkeep theory`: committee machines and LVQ1 under drift."""

from pathlib import Path
from typing import Annotated, Any

import typer
from typer import Option

from driftkeep.cli.console import note, print_json, print_table, progress, say
from driftkeep.cli.outputs import check_outputs, write_page
from driftkeep.cli.theory_options import answer, deliver, numbers, records, save, with_model
from driftkeep.errors import InputError
from driftkeep.limits import MAX_ALPHA

app = typer.Typer(
    help="Solve and simulate online learning under drift. Time is α = steps / N.",
    no_args_is_help=True,
    rich_markup_mode=None,
)

Json = Annotated[bool, Option("--json", help="Print JSON.")]
Alphas = Annotated[str | None, Option(help="Times, in place of --until: 0,5,20 or 0:100:51.")]
End = Annotated[float, Option(help="Report at 101 times from 0 to this one.")]
Until = Annotated[float | None, Option(help="The time that counts. By default, once settled.")]
Window = Annotated[float, Option(help="Average the error over this long before --until.")]
Out = Annotated[Path | None, Option(help="Save the table as CSV.")]
Picture = Annotated[Path | None, Option(help="Save a plot: PNG, SVG or PDF.")]
Overlaps = Annotated[Path | None, Option(help="Save a plot of R and Q.")]
Runs = Annotated[int, Option(help="Independent simulations.")]
Seed = Annotated[int, Option(help="The same seed gives the same answer on any number of cores.")]
Jobs = Annotated[int | None, Option(help="Cores to use. By default, all.")]
Scheduler = Annotated[str | None, Option(metavar="ADDRESS", help="Run on this Dask scheduler.")]


@app.command()
@with_model
def solve(
    model: Any,
    until: End = 100.0,
    alphas: Alphas = None,
    out: Out = None,
    plot: Picture = None,
    plot_overlaps: Overlaps = None,
    as_json: Json = False,
) -> None:
    """Learning curves from the equations for N → ∞, as CSV."""
    curves = model.solve(_times(until, alphas))
    deliver(curves.to_frame(), out, as_json)
    _draw([curves], plot, plot_overlaps)


@app.command()
@with_model
def simulate(
    model: Any,
    until: End = 100.0,
    alphas: Alphas = None,
    n: Annotated[float | None, Option("--n", "-N", metavar="N", help="Dimensions: 1000.")] = None,
    runs: Runs = 5,
    seed: Seed = 0,
    method: Annotated[str | None, Option(help="chain (the default) or explicit.")] = None,
    inputs: Annotated[Path | None, Option(help="Draw inputs from this table's rows.")] = None,
    jobs: Jobs = None,
    out: Out = None,
    plot: Picture = None,
    plot_overlaps: Overlaps = None,
    as_json: Json = False,
) -> None:
    """Learning curves of runs at finite N, as CSV. Plots add the equations, if any."""
    times = _times(until, alphas)
    curves = model.simulate(times, n, runs, seed, method=method, inputs=inputs, jobs=jobs)
    deliver(curves.to_frame(), out, as_json)
    if plot or plot_overlaps:
        solved = [model.solve(times)] if model.has_equations else []
        _draw([*solved, curves], plot, plot_overlaps)


@app.command()
@with_model
def sweep(
    model: Any,
    vary: Annotated[
        list[str],
        Option(help="A setting and its values: K=2,4,6 or eta=0.1:2:20 or delta=0.001:1:10:log."),
    ],
    until: Until = None,
    n: Annotated[
        float | None, Option("--n", "-N", metavar="N", help="Also simulate, at this N.")
    ] = None,
    runs: Runs = 5,
    seed: Seed = 0,
    jobs: Jobs = None,
    scheduler: Scheduler = None,
    out: Out = None,
    plot: Picture = None,
    as_json: Json = False,
) -> None:
    """The outcome at every combination of the settings given by --vary, as CSV."""
    from driftkeep import theory

    grid = _grid(vary, ["n", *model.settings])
    if n is not None:
        grid.setdefault("n", [int(n) if n.is_integer() else n])
    with progress("Sweeping", 1) as advance:
        how = {"runs": runs, "seed": seed, "jobs": jobs, "scheduler": scheduler}
        table = theory.sweep(model, until, progress=advance, **how | grid)  # type: ignore[arg-type]
    deliver(table, out, as_json)
    if diverged := table["diverged_at"].count():
        note(f"Learning diverged at {diverged} of {len(table)} points: see diverged_at.")
    if plot:
        save(theory.plot_sweep(table), plot)


@app.command()
@with_model
def final(model: Any, until: Until = None, window: Window = 0.0, as_json: Json = False) -> None:
    """The final error, and the length of the plateau on the way."""
    from driftkeep import theory

    figures = {"final_error": theory.final_error(model, until, window)}
    if isinstance(model, theory.Committee):
        figures["plateau_length"] = theory.plateau_length(model, until)
    answer(as_json, **figures)


@app.command()
@with_model
def best_eta(model: Any, until: Until = None, window: Window = 0.0, as_json: Json = False) -> None:
    """The learning rate with the lowest final error."""
    from driftkeep import theory

    eta, error = theory.best_eta(model, until, window)
    answer(as_json, best_eta=eta, error=error)


@app.command()
@with_model
def best_gamma(
    model: Any, until: Until = None, window: Window = 0.0, as_json: Json = False
) -> None:
    """The weight decay with the lowest final error."""
    from driftkeep import theory

    gamma, error = theory.best_gamma(model, until, window)
    answer(as_json, best_gamma=gamma, error=error)


@app.command()
@with_model
def critical_delta(model: Any, as_json: Json = False) -> None:
    """The drift at which students stop specialising."""
    from driftkeep import theory

    answer(as_json, critical_delta=theory.critical_delta(model))


@app.command()
@with_model
def critical_eta(model: Any, as_json: Json = False) -> None:
    """The learning rate above which perfect students are unstable."""
    from driftkeep import theory

    answer(as_json, critical_eta=theory.critical_eta(model))


@app.command()
@with_model
def runaway_eta(
    model: Any,
    until: Annotated[float, Option(help="The time allowed.")] = 400.0,
    as_json: Json = False,
) -> None:
    """The learning rate above which the weights run away."""
    from driftkeep import theory

    answer(as_json, runaway_eta=theory.runaway_eta(model, until))


@app.command()
def reproduce(
    out: Annotated[Path, Option("--out", "--report", help="The page to write.")] = Path(
        "reproduce.html"
    ),
    seed: Seed = 0,
    jobs: Jobs = None,
    scheduler: Scheduler = None,
    as_json: Json = False,
) -> None:
    """Recompute a retracted paper, on a page beside its values."""
    from driftkeep import theory
    from driftkeep.theory import paper_page

    check_outputs([out], [])
    note("Recomputing. This takes about a minute on two cores.")
    with progress("Recomputing", 1) as advance:
        tables = theory.reproduce(seed, jobs, scheduler, advance)
    try:
        write_page(out, paper_page.page(tables))
    finally:
        if as_json:
            print_json({name: records(table) for name, table in tables.items()})
        else:
            say(paper_page.finding(tables))
            print_table(("The paper's claim", "Verdict", "Recomputed"), paper_page.claims(tables))


def _times(until: float, alphas: str | None) -> list[float]:
    from driftkeep.theory import checks

    if alphas is None:
        alphas = f"0:{checks.positive('--until', until, MAX_ALPHA)}:101"
    return numbers("--alphas", alphas)


def _grid(vary: list[str], settings: list[str]) -> dict[str, list[Any]]:
    names = {name.lower(): name for name in settings} | {"students": "K", "teachers": "M"}
    grid: dict[str, list[Any]] = {}
    for each in vary:
        typed, _, text = each.partition("=")
        name = names.get(typed.strip().lower().replace("-", "_"))
        if name is None or name in grid or not text:
            raise InputError(
                f"--vary takes NAME=VALUES, once for each of {', '.join(settings)}: not {each!r}"
            )
        if name in ("activation", "start"):
            grid[name] = text.replace(",", " ").split()
        elif name == "switches":
            grid[name] = text.split()
        else:
            counts = name in ("K", "M", "n", "second_layer")
            grid[name] = [int(x) if counts and x.is_integer() else x for x in numbers(name, text)]
    return grid


def _draw(curves: list[Any], plot: Path | None, overlaps: Path | None) -> None:
    from driftkeep import theory

    if plot:
        save(theory.plot_curves(*curves), plot)
    if overlaps:
        save(theory.plot_overlaps(*curves), overlaps)
