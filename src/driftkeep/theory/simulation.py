"""Check a request for runs at finite N, share them among threads, and gather their curves."""

import dataclasses
import threading
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from typing import TYPE_CHECKING, Any

import numpy as np

from driftkeep.contract import Array
from driftkeep.errors import InputError
from driftkeep.limits import MAX_RUNS, MAX_STEPS
from driftkeep.theory import checks
from driftkeep.theory.curves import Curves
from driftkeep.theory.draws import streams_for
from driftkeep.theory.inputs import standardised
from driftkeep.theory.rule import LVQ
from driftkeep.theory.walkers import ChainWalker, ExplicitWalker, Walker

if TYPE_CHECKING:
    from driftkeep.theory.model import Model

LANES = 16
_RUNS_WORTH_LANES = 24
_WORK_PER_CALL = 50_000_000
"""About 50 ms, after which Python looks for divergence and for an interrupt."""


def run_many(
    model: "Model",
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
    _check_size(model, n, by_chain, alphas.max())
    checks.fits_in_memory(runs * len(alphas) * model.K * (model.K + model.M))
    steps, order = np.unique(np.rint(alphas * n).astype(np.int64), return_inverse=True)
    rule = model.rule(n, int(steps[-1]))
    # Groups depend on the number of runs alone, so that threads can't change even the rounding.
    lanes = LANES if by_chain and runs >= _RUNS_WORTH_LANES else 1
    history = _History(model, steps, n, runs=-(-runs // lanes) * lanes)

    def run_group(first: int) -> None:
        begin = rule, model.R, model.Q, streams_for(seed, range(first, first + lanes))
        group = slice(first, first + lanes)
        if by_chain:
            history.record(group, ChainWalker(*begin))
        else:
            walker = ExplicitWalker(*begin, table)
            history.record(group, walker, walker.table_error if len(table) else None)

    _in_threads(run_group, range(0, runs, lanes), jobs, history.cancelled)
    R, Q, measured = (kept[:runs, order] for kept in (history.R, history.Q, history.measured))
    curves = model.curves(alphas, R, Q, history.diverged_at[:runs])
    return dataclasses.replace(curves, error=measured) if len(table) else curves


def _wants_chain(model: "Model", method: str | None, inputs: Any) -> bool:
    if method not in (None, "chain", "explicit"):
        raise InputError(f"method must be 'chain' or 'explicit', not {method!r}")
    if inputs is not None and method == "chain":
        raise InputError("the chain holds for Gaussian inputs only: use method 'explicit'")
    if inputs is not None and model.kind == LVQ:
        raise InputError("LVQ draws its inputs from its two clusters, and takes no table")
    return inputs is None and method != "explicit"


def _check_size(model: "Model", n: int, by_chain: bool, last: float) -> None:
    K, M = model.K, model.M
    fewest = max(K + M, 2 * M if model.delta else 0)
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
    """Every run's overlaps at the wanted steps. They stay NaN after a run has overflowed."""

    def __init__(self, model: "Model", steps: Array, n: int, runs: int) -> None:
        self._model, self._steps, self._n = model, steps, n
        self.R = np.full((runs, len(steps), model.K, model.M), np.nan)
        self.Q = np.full((runs, len(steps), model.K, model.K), np.nan)
        self.measured = np.full((runs, len(steps)), np.nan)
        self.diverged_at = np.full(runs, np.nan)
        self.cancelled = threading.Event()

    def record(
        self, group: slice, walker: Walker, measure: Callable[[], float] | None = None
    ) -> None:
        """Take a group of runs to the last step. `measure` gives an error at each wanted one."""
        steps, done, now = self._steps, 0, 0
        look_every = min(max(self._n // 4, 16), 1024)
        while done < len(steps) and not self.cancelled.is_set():
            end = min(now + _WORK_PER_CALL // walker.work + 1, steps[done if measure else -1])
            wanted = steps[done : np.searchsorted(steps, end, "right")]
            stops = np.union1d(np.append(np.arange(now, end, look_every), end), wanted)
            R, Q = walker.advance(stops)
            lost = self._watch(group, stops, Q)
            R[lost], Q[lost] = np.nan, np.nan
            places, filled = np.searchsorted(stops, wanted), slice(done, done + len(wanted))
            self.R[group, filled], self.Q[group, filled] = R[:, places], Q[:, places]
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
