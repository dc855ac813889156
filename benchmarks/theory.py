"""Committee machines: steps a second beside a NumPy loop, `reproduce`, and a real stream."""

import math
import time
from functools import partial

import numpy as np
import polars as pl
from scipy.special import erf
from threadpoolctl import threadpool_limits

import driftkeep as dk
from benchmarks.harness import DATA, Figure, best_time
from driftkeep import theory

TITLE = "Theory"
METHOD = (
    "Time for a learning step of an erf committee machine with two students and two teachers, "
    "through `simulate`, at N = 1,000 unless stated. The peer is a plain NumPy loop over explicit "
    "vectors on one thread. The regressor is scored test-then-train, and its weight decay is "
    "not tuned."
)


def numpy_loop(steps, delta, n=1000, eta=0.5):
    rng, c = np.random.default_rng(0), 1 - delta / n
    students, teachers = rng.standard_normal((2, n)) / math.sqrt(2 * n), np.eye(2, n)
    for _ in range(steps):
        x = rng.standard_normal(n)
        h = students @ x
        miss = erf(teachers @ x / math.sqrt(2)).sum() - erf(h / math.sqrt(2)).sum()
        students += np.outer(eta / n * miss * math.sqrt(2 / math.pi) * np.exp(-h * h / 2), x)
        if delta:
            away = rng.standard_normal((2, n))
            away -= away @ teachers.T @ teachers
            away[0] /= np.linalg.norm(away[0])
            away[1] -= away[1] @ away[0] * away[0]
            away[1] /= np.linalg.norm(away[1])
            teachers = c * teachers + math.sqrt(1 - c * c) * away


def step_time(machine, steps, runs=1, n=1000, **how):
    """Nanoseconds for one step of one run. One thread is timed by its CPU time."""
    work = partial(machine.simulate, np.linspace(0, steps / n, 11), n, runs, **how)
    clock = time.process_time if runs == 1 else time.perf_counter
    return 1e9 * best_time(work, 4, clock) / (steps * runs)


def speeds(delta):
    with threadpool_limits(1):
        peer = 1e9 * best_time(partial(numpy_loop, 5000, delta), 3, time.process_time) / 5000
    machine, drift = theory.Committee(delta=delta), "with drift" if delta else "no drift"
    single = step_time(machine, 2_000_000)
    for what, ours in [
        ("one run, one thread", single),
        ("64 runs, all cores", step_time(machine, 100_000, runs=64)),
        ("explicit vectors, one run", step_time(machine, 20_000, method="explicit")),
    ]:
        beside, ratio = f"NumPy: {peer:,.0f} ns", f"{peer / ours:,.0f}× as fast"
        yield Figure(f"A step, {drift}: {what}", f"{ours:,.0f} ns", beside, ratio)
    large = step_time(machine, 2_000_000, n=10**6)
    beside, ratio = f"N = 1,000: {single:.0f} ns", f"{large / single:.2f}× the time"
    yield Figure(f"A step, {drift}: N = 1,000,000", f"{large:.0f} ns", beside, ratio)


def agreement(runs=64, n=5_000):
    """How far simulated means lie from the equations, under drift that changes."""
    alphas = np.linspace(2.5, 30, 12)
    for what, settings in [
        ("δ jumps from 0 to 0.3 and back", {"delta": "10:0,10:0.3,20:0.3,20:0"}),
        ("δ in waves, ReLU", {"delta": "wave:0,0.2,10", "activation": "relu"}),
        ("a teacher returns, with replay", {"switches": "10:2,20:1", "replay": 0.2}),
    ]:
        machine = theory.Committee(start="aligned", **settings)
        errors, solved = machine.simulate(alphas, n, runs).error, machine.solve(alphas).error
        gaps = np.abs(errors.mean(axis=0) - solved)
        worst = (gaps / errors.std(axis=0, ddof=1) * math.sqrt(runs)).max()
        yield Figure(
            f"{runs} runs at N = {n:,} beside the equations, {what}: worst of 12 times",
            f"{worst:.1f} standard errors, {(gaps / solved).max():.1%} of the error",
        )


def bike_errors():
    table = pl.read_parquet(DATA / "streams" / "bike_hourly.parquet")
    x, y = table.drop("target"), table["target"].to_numpy().astype(float)
    peer = math.sqrt(np.mean(np.diff(y, prepend=0) ** 2))
    for gamma in (0, 0.001, 0.01):
        predicted = dk.Regressor(method="committee", gamma=gamma).predict_then_learn(x, y)
        ours = math.sqrt(np.mean((np.nan_to_num(predicted) - y) ** 2))
        yield Figure(
            f"bike_hourly, committee regressor, γ = {gamma}",
            f"RMSE {ours:.1f}",
            f"repeat the last value: {peer:.1f}",
            f"{ours / peer:.2f}× the error",
        )


def whole_jobs():
    grid = {"eta": np.linspace(0.1, 2, 20), "delta": np.geomspace(0.001, 0.3, 20)}
    for what, work in [
        ("A phase diagram of 20 × 20", partial(theory.sweep, theory.Committee(), **grid)),
        ("`reproduce`", theory.reproduce),
    ]:
        yield Figure(f"{what}, all cores", f"{best_time(work, repeats=1):.0f} s")


def measure():
    for delta in (0.0, 0.1):
        yield from speeds(delta)
    yield from agreement()
    yield from whole_jobs()
    if DATA.exists():
        yield from bike_errors()
