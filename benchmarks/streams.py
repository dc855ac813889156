"""How fast the estimators follow a feature table, in blocks and row by row."""

import time

import numpy as np
import polars as pl

import driftkeep.river
from benchmarks.harness import Figure, best_time
from benchmarks.streams_accuracy import (
    STREAMS,
    forest_model,
    is_regression,
    load,
    our_model,
    row_by_row,
)

TITLE = "Feature tables: speed"
METHOD = (
    "Rows predicted and then learned per CPU-second, on one thread. driftkeep runs each whole "
    "stream. River's adaptive random forest runs the first 2,000 rows with 100 trees (1,000 of "
    "the regression), and the first 4,000 with 10."
)


def rate(work, rows, repeats=1):
    return rows / best_time(work, repeats, time.process_time)


def forest_rate(x, y, trees, rows):
    dicts, labels = x.head(rows).to_dicts(), y[:rows].tolist()
    return rate(lambda: row_by_row(forest_model(y, trees), dicts, labels), len(labels))


def speeds(name, x, y):
    ours = rate(lambda: our_model(y).predict_then_learn(x, y), len(y), repeats=3)
    peer = forest_rate(x, y, 100, 1_000 if is_regression(y) else 2_000)
    yield figure(f"{name}, `predict_then_learn`", ours, "100 trees", peer)
    adapter = driftkeep.river.Regressor if is_regression(y) else driftkeep.river.Classifier
    dicts, labels = x.to_dicts(), y.tolist()
    ours = rate(lambda: row_by_row(adapter(), dicts, labels), len(y), repeats=2)
    yield figure(f"{name}, row by row", ours, "10 trees", forest_rate(x, y, 10, 4_000))


def figure(what, ours, forest, peer):
    beside = f"{forest}: {peer:,.0f} rows/s"
    return Figure(what, f"{ours:,.0f} rows/s", beside, f"{ours / peer:.1f}×")


def simulated(rng, rows, columns):
    x = rng.normal(size=(rows, columns))
    return x, (x[:, 0] * x[:, 1] + x[:, 2] + 0.3 * rng.normal(size=rows) > 0).astype(int)


def measure():
    for name in STREAMS:
        yield from speeds(name, *load(name))
    x, y = simulated(np.random.default_rng(0), 20_000, 100)
    yield from speeds("simulated, 100 columns", pl.DataFrame(x), y)
