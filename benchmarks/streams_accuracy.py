"""Test-then-train accuracy on feature tables, with prompt, late and sparse labels."""

import time

import numpy as np
import polars as pl
from river import forest

import driftkeep as dk
from benchmarks.harness import DATA, Figure
from driftkeep import store
from driftkeep._support import parallel

TITLE = "Feature tables: accuracy"
METHOD = (
    "Each row is predicted, then learned, in the stream's order, with default settings. A row "
    "with no answer counts as wrong, or as 0. The peer is River's adaptive random forest with "
    "100 trees, given the same labels at the same times."
)

STREAMS = ("elec2", "noaa_weather", "outdoor", "bike_hourly")
LABELS = {"prompt labels": (0, 1), "labels 100 rows late": (100, 1), "one label in ten": (0, 10)}


def load(name):
    table = pl.read_parquet(DATA / "streams" / f"{name}.parquet")
    return table[:, :-1], table[:, -1].to_numpy()


def is_regression(y):
    return y.dtype.kind == "f"


def our_model(y):
    return dk.Regressor() if is_regression(y) else dk.Classifier()


def forest_model(y, trees):
    kind = forest.ARFRegressor if is_regression(y) else forest.ARFClassifier
    return kind(n_models=trees, seed=0)


def row_by_row(model, rows, y, delay=0, every=1):
    predictions = []
    for i, row in enumerate(rows):
        predictions.append(model.predict_one(row))
        if i >= delay and (i - delay) % every == 0:
            model.learn_one(rows[i - delay], y[i - delay])
    return predictions


def ours(x, y, delay=0, every=1):
    given = np.where(np.arange(len(y)) % every == 0, y, np.nan if is_regression(y) else None)
    return our_model(y).predict_then_learn(x, given, delay=delay)


def score(predictions, y):
    """RMSE, or accuracy in %."""
    if is_regression(y):
        return float(np.sqrt(np.mean((np.nan_to_num(np.array(predictions, float)) - y) ** 2)))
    return 100 * float(np.mean(np.array(predictions, object) == y))


def forest_score(case):
    name, delay, every = case
    x, y = load(name)
    return score(row_by_row(forest_model(y, 100), x.to_dicts(), y.tolist(), delay, every), y)


def shown(value, y):
    return f"RMSE {value:.1f}" if is_regression(y) else f"{value:.1f}%"


def forest_scores():
    """They take nearly all the time, so all cores share them, the slow regression first."""
    cases = [(name, *labels) for name in reversed(STREAMS) for labels in LABELS.values()]
    return dict(zip(cases, parallel.run(forest_score, cases), strict=True))


def beside_the_forest(name, forests):
    x, y = load(name)
    for labels, (delay, every) in LABELS.items():
        own, peer = score(ours(x, y, delay, every), y), forests[name, delay, every]
        gain = f"{own / peer:.2f}×" if is_regression(y) else f"{own - peer:+.1f} points"
        yield Figure(f"{name}, {labels}", shown(own, y), f"100 trees: {shown(peer, y)}", gain)


def random_labels(name):
    x, y = load(name)
    classes = np.unique(y)
    y = np.random.default_rng(0).choice(classes, len(y))
    chance = f"chance: {100 / len(classes):.1f}%"
    return Figure(f"{name}, random labels", shown(score(ours(x, y), y), y), chance)


def sorted_by_class(name):
    x, y = load(name)
    order = np.random.default_rng(0).permutation(len(y))
    test, shuffled = np.split(order, [len(y) // 4])
    in_time = np.sort(shuffled)
    by_class = in_time[np.argsort(y[in_time], kind="stable")]
    own, other = (
        score(dk.Classifier().fit(x[rows], y[rows]).predict(x[test]), y[test])
        for rows in (by_class, shuffled)
    )
    what = f"{name} sorted by class, `predict` on a held-out quarter"
    return Figure(what, shown(own, y), f"shuffled: {shown(other, y)}", f"{own - other:+.1f} points")


def long_stream(millions=10, chunk=100_000):
    """A simulated stream that never changes, with two constant columns."""
    rng, model = np.random.default_rng(0), dk.Regressor()
    seconds, sizes, finite = [], [], True
    for _ in range(millions * 1_000_000 // chunk):
        x = np.c_[rng.normal(size=(chunk, 6)), np.zeros(chunk), np.full(chunk, 1e6)]
        y = x[:, 0] * x[:, 1] + x[:, 2] + 0.3 * rng.normal(size=chunk)
        began = time.process_time()
        finite &= bool(np.isfinite(model.predict_then_learn(x, y)).all())
        seconds.append(time.process_time() - began)
        sizes.append(store.size_of(model.state()) / 1e6)
    what, million = f"{millions} million simulated rows", 1_000_000 // chunk
    first, last = (chunk / np.median(part) for part in (seconds[:million], seconds[-million:]))
    speeds = f"{last:,.0f} rows/s", f"first million: {first:,.0f} rows/s", f"{last / first:.2f}×"
    yield Figure(f"{what}, speed in the last million", *speeds)
    size = f"{sizes[-1]:.2f} MB", f"after {chunk:,} rows: {sizes[0]:.2f} MB"
    yield Figure(f"{what}, size of the model", *size, f"{sizes[-1] / sizes[0]:.2f}×")
    outputs = "all finite" if finite else "not all finite"
    yield Figure(f"{what}, outputs", f"{outputs}, {len(model.events_)} events")


def measure():
    forests = forest_scores()
    for name in STREAMS:
        yield from beside_the_forest(name, forests)
    for name in STREAMS[:3]:
        yield random_labels(name)
        yield sorted_by_class(name)
    yield from long_stream()
