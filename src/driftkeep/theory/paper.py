"""Recompute the results of a retracted paper, to set them beside what it printed.

The paper is "Continual Learning Approach for Continuous Data Stream Analysis in Dynamic
Environments". Its values are only ever compared with, never used in a calculation.
"""

import math
import operator
from collections import defaultdict
from collections.abc import Callable
from functools import partial
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np

from driftkeep._support import parallel
from driftkeep.theory import checks
from driftkeep.theory.committee import Committee
from driftkeep.theory.questions import best_eta, best_gamma, final_error
from driftkeep.theory.thresholds import critical_delta, critical_eta

if TYPE_CHECKING:
    import polars as pl

Rows = dict[str, list[dict[str, Any]]]


class PrintedCurves(NamedTuple):
    name: str
    runs: int
    rounding: float
    alphas: tuple[int, ...]
    errors_by_delta: dict[float, tuple[float, ...]]


CURVES = {
    "erf": PrintedCurves(
        "table_1",
        runs=100,
        rounding=0.0005,
        alphas=(0, 200, 400, 600, 800),
        errors_by_delta={
            0.0: (0.017, 0.004, 0.0, 0.0, 0.0),
            0.005: (0.02, 0.019, 0.015, 0.014, 0.014),
            0.01: (0.023, 0.021, 0.021, 0.020, 0.020),
            0.03: (0.04, 0.041, 0.043, 0.044, 0.046),
        },
    ),
    "relu": PrintedCurves(
        "table_2",
        runs=200,
        rounding=0.005,
        alphas=(0, 50, 100, 150),
        errors_by_delta={
            0.0: (0.37, 0.0, 0.0, 0.0),
            0.01: (0.38, 0.08, 0.05, 0.03),
            0.05: (0.38, 0.18, 0.18, 0.12),
            0.1: (0.39, 0.23, 0.24, 0.23),
            0.3: (0.4, 0.35, 0.35, 0.35),
        },
    ),
}
ERRORS_BY_STUDENTS = {
    "relu": {10: 0.15, 8: 0.16, 6: 0.20, 4: 0.24, 2: 0.32},
    "erf": {10: 0.17, 8: 0.18, 6: 0.22, 4: 0.26, 2: 0.33},
}
PRINTED_ETA = 0.5
PRINTED_CRITICAL_DELTA = {"erf": 0.03}

# The paper gives no drift for its studies of learning rate and weight decay.
ETA_DRIFTS = {"erf": (0.005, 0.01, 0.03, 0.1), "relu": (0.01, 0.05, 0.1, 0.3)}
GAMMA_DRIFTS = {activation: (0.001, *deltas) for activation, deltas in ETA_DRIFTS.items()}
_PAPER_RUNS = 5
_WINDOW = 75


def reproduce(
    seed: int = 0,
    jobs: int | None = None,
    scheduler: str | None = None,
    progress: Callable[[float], None] = lambda share: None,
) -> dict[str, "pl.DataFrame"]:
    """Recompute the results of the paper in docs/theory-paper.md, beside those that it printed.

    It takes about a minute on two cores.

    Parameters
    ----------
    seed, jobs, scheduler, progress
        As in `sweep`.

    Returns
    -------
    dict
        Polars frames by name: `table_1`, `table_2`, `table_3`, `learning_rate`, `weight_decay` and
        `thresholds`, and the simulated `curves` behind the first two.
    """
    import polars as pl

    studies = _studies(checks.whole("seed", seed, 0))
    found: Rows = defaultdict(list)
    for result in parallel.run(operator.call, studies, jobs, scheduler):
        for name, rows in result.items():
            found[name] += rows
        progress(1 / len(studies))
    tables = {name: pl.DataFrame(rows, infer_schema_length=None) for name, rows in found.items()}
    keys = "activation", "K", "delta", "alpha"
    return {
        name: table.sort(key for key in keys if key in table.columns)
        for name, table in sorted(tables.items())
    }


def _studies(seed: int) -> list[Callable[[], Rows]]:
    """The longest come first, so that the cores finish together."""
    studies: list[Callable[[], Rows]] = []
    for activation, printed in ERRORS_BY_STUDENTS.items():
        studies += [partial(_more_students, activation, K, printed[K], seed) for K in printed]
    for activation, table in CURVES.items():
        deltas = table.errors_by_delta
        studies += [partial(_learning_curve, activation, delta, table, seed) for delta in deltas]
    for activation, drifts in ETA_DRIFTS.items():
        studies += [partial(_learning_rate, activation, K, d) for K in (4, 2) for d in drifts]
        studies += [partial(_weight_decay, activation, d) for d in GAMMA_DRIFTS[activation]]
        studies.append(partial(_thresholds, activation))
    return studies


def _learning_curve(activation: str, delta: float, table: PrintedCurves, seed: int) -> Rows:
    alphas = np.union1d(np.linspace(0, table.alphas[-1], 101), table.alphas)
    machine = Committee(activation, eta=PRINTED_ETA, delta=delta, start="A")
    errors = machine.simulate(alphas, 1000, table.runs, seed, jobs=1).error
    columns = alphas.tolist(), errors.mean(axis=0).tolist(), errors.std(axis=0, ddof=1).tolist()
    case = {"activation": activation, "delta": delta}
    curve = {
        alpha: case | {"alpha": alpha, "recomputed": mean, "deviation": deviation}
        for alpha, mean, deviation in zip(*columns, strict=True)
    }
    cells = [
        curve[alpha] | {"printed": printed, "verdict": _verdict(printed, curve[alpha], table)}
        for alpha, printed in zip(table.alphas, table.errors_by_delta[delta], strict=True)
    ]
    return {table.name: cells, "curves": list(curve.values())}


def _verdict(printed: float, cell: dict[str, Any], table: PrintedCurves) -> str:
    gap = abs(printed - cell["recomputed"]) - table.rounding
    if gap <= 2 * cell["deviation"] / math.sqrt(_PAPER_RUNS):
        return "agrees"
    return "near" if gap <= 2 * cell["deviation"] else "differs"


def _more_students(activation: str, K: int, printed: float, seed: int) -> Rows:
    machine = Committee(activation, eta=0.1, delta=0.1, K=K)
    late = np.linspace(1000 - _WINDOW, 1000, 76)
    errors = machine.replace(start="A").simulate(late, 1000, _PAPER_RUNS, seed, jobs=1).error
    row = {
        "activation": activation,
        "K": K,
        "printed": printed,
        "recomputed": errors.mean(),
        "standard_error": errors.mean(axis=1).std(ddof=1) / math.sqrt(_PAPER_RUNS),
        "equations": final_error(machine, 1000, _WINDOW),
        "verdict": "near" if abs(printed / errors.mean() - 1) < 0.05 else "differs",
    }
    return {"table_3": [row]}


def _learning_rate(activation: str, K: int, delta: float) -> Rows:
    machine = Committee(activation, eta=PRINTED_ETA, delta=delta, K=K)
    until = 800 if activation == "erf" else 300
    eta, error = best_eta(machine, until, _WINDOW)
    row = {"activation": activation, "K": K, "delta": delta, "printed_eta": PRINTED_ETA}
    row |= {"error_at_printed": final_error(machine, until, _WINDOW)}
    return {"learning_rate": [row | {"best_eta": eta, "best_error": error}]}


def _weight_decay(activation: str, delta: float) -> Rows:
    machine = Committee(activation, eta=PRINTED_ETA, delta=delta, start="aligned")
    gamma, error = best_gamma(machine)
    row = {"activation": activation, "delta": delta, "error_without": final_error(machine)}
    return {"weight_decay": [row | {"best_gamma": gamma, "best_error": error}]}


def _thresholds(activation: str) -> Rows:
    machine = Committee(activation, eta=PRINTED_ETA)
    row = {
        "activation": activation,
        "printed_critical_delta": PRINTED_CRITICAL_DELTA.get(activation),
        "critical_delta": critical_delta(machine),
        "critical_eta": critical_eta(machine),
    }
    return {"thresholds": [row]}
