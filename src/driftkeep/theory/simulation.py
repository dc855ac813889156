"""Check a request for runs at finite N, share them among threads, and gather their curves."""

import threading
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from typing import Any

import numpy as np

from driftkeep.contract import Array
from driftkeep.errors import InputError
from driftkeep.limits import MAX_RUNS, MAX_STEPS
from driftkeep.theory import checks
from driftkeep.theory.curves import Curves
from driftkeep.theory.draws import streams_for
from driftkeep.theory.dynamics import Dynamics
from driftkeep.theory.inputs import standardised
from driftkeep.theory.rule import LVQ
from driftkeep.theory.walkers import ChainWalker, ExplicitWalker, Walker

LANES = 16
_RUNS_WORTH_LANES = 24
_WORK_PER_CALL = 50_000_000
"""About 50 ms, after which Python looks for divergence and for an interrupt."""


def run_many(
    model: Dynamics,
    alphas: Array,
    n: int | None,
    runs: int,
    seed: int,
    method: str | None = None,
    inputs: Any = None,
    jobs: int | None = None,
) -> Curves:
    """`Model.simulate`, without its warning."""
    runs, seed = checks.whole("runs", runs, 1, MAX_RUNS), checks.whole("seed", seed, 0)
    jobs = jobs if jobs is None else checks.whole("jobs", jobs, 1)
    by_chain = _wants_chain(model, method, inputs)
    table = standardised(inputs, n)
    n = table.shape[1]
    K, M = model.K, model.teachers.count * model.M
    _check_size(K, M, n, by_chain, model.delta > 0 or model.drift.varies, alphas.max())
    checks.fits_in_memory(runs * len(alphas) * K * (K + M + len(model.V)))
    steps, order = np.unique(np.rint(alphas * n).astype(np.int64), return_inverse=True)
    rule = model.rule(n, int(steps[-1]))
    # Groups depend on the number of runs alone, so that threads can't change even the rounding.
    lanes = LANES if by_chain and runs >= _RUNS_WORTH_LANES else 1
    history = _History(model, steps, n, runs=-(-runs // lanes) * lanes)
    start = np.pad(model.R, ((0, 0), (0, M - model.M))), model.Q, model.V

    def run_group(first: int) -> None:
        begin = rule, *start, streams_for(seed, range(first, first + lanes))
        group = slice(first, first + lanes)
        if by_chain:
            history.record(group, ChainWalker(*begin))
        else:
            walker = ExplicitWalker(*begin, table)
            history.record(group, walker, walker.table_errors if len(table) else None)

    _in_threads(run_group, range(0, runs, lanes), jobs, history.cancelled)
    R, Q, V, measured = (kept[:runs, order] for kept in (*history.weights, history.measured))
    R = R @ np.kron(rule.turns.mixing.T, np.eye(model.M))
    extras = V if V.size else None, measured if len(table) else None
    return model.curves(alphas, R, Q, history.diverged_at[:runs], *extras)


def _wants_chain(model: Dynamics, method: str | None, inputs: Any) -> bool:
    if method not in (None, "chain", "explicit"):
        raise InputError(f"method must be 'chain' or 'explicit', not {method!r}")
    if inputs is not None and method == "chain":
        raise InputError("the chain holds for Gaussian inputs only: use method 'explicit'")
    if inputs is not None and model.kind == LVQ:
        raise InputError("LVQ draws its inputs from its two clusters, and takes no table")
    return inputs is None and method != "explicit"


def _check_size(K: int, M: int, n: int, by_chain: bool, drifts: bool, last: float) -> None:
    """`M` counts the units of all teachers."""
    fewest = max(K + M, 2 * M if drifts else 0)
    if n < fewest:
        raise InputError(f"K = {K} and M = {M} need at least {fewest} dimensions, not {n}")
    if by_chain and n < K + 2 * M + 1:
        raise InputError(
            f"the chain needs n ≥ K + 2M + 1 = {K + 2 * M + 1}: use method 'explicit' for n = {n}"
        )
    if not by_chain:
        checks.fits_in_memory(2 * (K + 2 * M) * n)
    if last * n > MAX_STEPS:
        raise InputError(
            f"α = {last:g} at n = {n} is over {MAX_STEPS:g} steps: solve the equations"
        )


def _in_threads(
    work: Callable[[int], None], items: range, jobs: int | None, cancelled: threading.Event
) -> None:
    if jobs == 1 or len(items) == 1:
        for item in items:
            work(item)
        return
    import joblib

    with ThreadPoolExecutor(jobs or joblib.cpu_count()) as pool:
        try:
            list(pool.map(work, items))
        finally:
            cancelled.set()


class _History:
    """Every run's R, Q and V at the wanted steps. They stay NaN after a run has overflowed."""

    def __init__(self, model: Dynamics, steps: Array, n: int, runs: int) -> None:
        self._model, self._steps, self._n = model, steps, n
        shapes = model.R_with_all.shape, model.Q.shape, model.V.shape
        self.weights = [np.full((runs, len(steps), *shape), np.nan) for shape in shapes]
        self.measured = np.full((runs, len(steps), model.teachers.count), np.nan)
        self.diverged_at = np.full(runs, np.nan)
        self.cancelled = threading.Event()

    def record(
        self, group: slice, walker: Walker, measure: Callable[[], Array] | None = None
    ) -> None:
        """Take a group of runs to the last step. `measure` gives errors at each wanted one."""
        steps, done, now = self._steps, 0, 0
        look_every = min(max(self._n // 4, 16), 1024)
        while done < len(steps) and not self.cancelled.is_set():
            end = min(now + _WORK_PER_CALL // walker.work + 1, steps[done if measure else -1])
            wanted = steps[done : np.searchsorted(steps, end, "right")]
            stops = np.union1d(np.append(np.arange(now, end, look_every), end), wanted)
            weights = walker.advance(stops)
            lost = self._watch(group, stops, weights[1])
            places, filled = np.searchsorted(stops, wanted), slice(done, done + len(wanted))
            for kept, found in zip(self.weights, weights, strict=True):
                found[lost] = np.nan
                kept[group, filled] = found[:, places]
            if lost[:, -1].all():
                return
            if measure and len(wanted):
                self.measured[group, filled] = measure()
            done, now = done + len(wanted), end

    def _watch(self, group: slice, stops: Array, Q: Array) -> Array:
        """Note when runs diverge, and say at which stops their values mean nothing."""
        alphas = stops / self._n
        within = np.diagonal(Q, axis1=-2, axis2=-1) < self._model.runaway_norm
        if not within.all():
            first = np.where(within.all(axis=-1), np.nan, alphas)
            self.diverged_at[group] = np.fmin(self.diverged_at[group], np.fmin.reduce(first, 1))
        return (alphas >= self.diverged_at[group, None]) & (not self._model.saturates)
