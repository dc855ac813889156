"""The outcome of learning at every point of a grid of settings."""

import itertools
import math
from collections.abc import Callable, Iterable
from functools import partial
from numbers import Real
from typing import TYPE_CHECKING, Any

import numpy as np

from driftkeep._support import parallel
from driftkeep.errors import InputError
from driftkeep.limits import MAX_SWEEP_POINTS
from driftkeep.theory import checks
from driftkeep.theory.model import Model
from driftkeep.theory.questions import plateau_of, whole_curve
from driftkeep.theory.simulation import run_many

if TYPE_CHECKING:
    import polars as pl

_UNSOLVED = dict.fromkeys(("error", "specialisation", "plateau_length", "diverged_at"), math.nan)


def sweep(
    model: Model,
    until: float | None = None,
    *,
    runs: int = 5,
    seed: int = 0,
    jobs: int | None = None,
    scheduler: str | None = None,
    progress: Callable[[float], None] = lambda share: None,
    **grid: Any,
) -> "pl.DataFrame":
    """Find where learning ends for every combination of some settings.

    Parameters
    ----------
    model
        A `Committee` or an `LVQ`, which gives the settings that are not swept.
    until
        As in `final_error`. Simulations need it.
    runs, seed
        As in `simulate`, for a grid that has `n`.
    jobs, scheduler
        The number of local processes (all cores by default), or the address of a Dask scheduler.
    progress
        A function that is called after each point, with that point's share of all the work.
    **grid
        The values of each setting, such as `eta=[0.1, 0.5], K=range(2, 6)`. The setting `n` adds
        simulations in that many dimensions, which is all that a network without equations gets.

    Returns
    -------
    polars.DataFrame
        A row for each combination: the settings, then for N → ∞ the `error`, `specialisation`,
        `plateau_length` (for LVQ, `balanced_error`) and `diverged_at`. With `n`, also
        `simulated_error`, `simulated_deviation` and `runs_diverged`.
    """
    import polars as pl

    axes = {name: _values(name, given) for name, given in grid.items()}
    if not axes:
        raise InputError(f"name a setting to sweep: n, {', '.join(model.settings)}")
    if "n" in axes and until is None:
        raise InputError("a sweep with simulations needs the time `until` at which they stop")
    size = math.prod(map(len, axes.values()))
    checks.whole("the number of points in a sweep", size, 1, MAX_SWEEP_POINTS)
    points = [dict(zip(axes, values, strict=True)) for values in itertools.product(*axes.values())]
    tasks = [_task(model, **point) for point in points]
    outcomes = []
    for outcome in parallel.run(partial(_outcome, until, runs, seed), tasks, jobs, scheduler):
        outcomes.append(outcome)
        progress(1 / size)
    settings = {name: _column([point[name] for point in points]) for name in axes}
    return pl.DataFrame(settings, strict=False).hstack(pl.DataFrame(outcomes).fill_nan(None))


def _values(name: str, given: Any) -> list[Any]:
    if isinstance(given, str) or not isinstance(given, Iterable):
        return [given]
    values = list(itertools.islice(given, MAX_SWEEP_POINTS + 1))
    if not values:
        raise InputError(f"{name} has no values to sweep")
    return values


def _column(values: list[Any]) -> Any:
    """Numbers stay numbers. Schedules, matrices and names go into the table as text."""
    if all(isinstance(value, Real) for value in values):
        return np.array(values)
    return [str(value) for value in values]


def _task(model: Model, **point: Any) -> tuple[Model, int | None]:
    n = point.pop("n", None)
    return model.replace(**point), n


def _outcome(
    until: float | None, runs: int, seed: int, task: tuple[Model, int | None]
) -> dict[str, float]:
    model, n = task
    outcome = _solved(model, until) if model.has_equations or n is None else _UNSOLVED.copy()
    if n is not None:
        simulated = run_many(model, checks.times(until), n, runs, seed, jobs=1)
        outcome["simulated_error"] = simulated.error.mean()
        outcome["simulated_deviation"] = simulated.error.std(ddof=1) if runs > 1 else math.nan
        outcome["runs_diverged"] = np.isfinite(simulated.diverged_at).sum()
    return {name: np.asarray(value).item() for name, value in outcome.items()}


def _solved(model: Model, until: float | None) -> dict[str, Any]:
    curves = whole_curve(model, until)
    outcome = {"error": curves.error[-1], "specialisation": curves.specialisation[-1].mean()}
    if curves.balanced_error is None:
        outcome["plateau_length"] = plateau_of(curves)
    else:
        outcome["balanced_error"] = curves.balanced_error[-1]
    return outcome | {"diverged_at": curves.diverged_at}
