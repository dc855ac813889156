"""Feeds damaged model files to the loader. Only `InputError` may come out.

    python -m benchmarks.fuzz_model SECONDS [--seed N]

`bytes` damages a file, which must then be refused or hold the very same state. `state` damages
the contents and gives them a valid checksum. A failure prints the seed that repeats it.
"""

import argparse
import copy
import faulthandler
import random
import sys
import tempfile
import time
import traceback
from collections import Counter
from importlib.util import find_spec
from pathlib import Path

import numpy as np
import polars as pl

import driftkeep as dk
from driftkeep import store
from driftkeep.simulated import turned, wearer

SLOW_SECONDS = 30
ODD_VALUES = [None, True, 0, -1, 3, 10**6, 10**12, 10**30, 0.5, -1e308, float("nan"), float("inf")]
ODD_VALUES += ["", "ridge", "\ud800", "9" * 5000, [], [[]], [0, 1], {}, {"$array": "0"}]


def recognizer(**settings):
    """With a recalibration and a changed meaning, so that every part of the state is filled."""
    bouts, model = [("walking", 40), ("running", 40)], dk.Recognizer(**settings)
    model.learn(wearer(bouts))
    model.learn(wearer(bouts, seed=1).with_columns(pl.col("label").replace("running", "racing")))
    model.rename("running", "racing", subject="wearer")
    model.learn(turned(wearer(bouts, seed=2), np.diag([-1, -1, 1])).drop("label"))
    return model


def saved_models(path, neural=False):
    """For each kind of model, its file's bytes and what `store.read` makes of them."""
    x = np.random.default_rng(0).normal(size=(300, 3))
    models = [recognizer(), dk.Classifier().fit(x, x[:, 0] > 0), dk.Regressor().fit(x, x[:, 0])]
    models += [dk.Regressor("committee").fit(x, x[:, 0])]
    if neural:
        methods = ("replay+ewc", "derpp+lwf", "icarl", "adapters", "progressive", "masks")
        models += [recognizer(method=method, epochs=1) for method in methods]
    saved = []
    for model in models:
        model.save(path)
        saved.append((path.read_bytes(), *store.read(path)[:2]))
    return saved


def damage_bytes(path, saved, dice):
    content = bytearray(saved[0])
    header = 8 + int.from_bytes(content[:8], "little")
    for _ in range(dice.choice([1, 1, 2, 10])):
        at = dice.randrange(dice.choice([9, 200, header, len(content) + 1]))
        span = dice.choice([1, 1, 1, 8, len(content)])
        digit = dice.choice(b'0123456789"[]{},:-\\ ').to_bytes()
        content[at : at + span] = dice.choice([b"", digit, digit, dice.randbytes(min(span, 8))])
    path.write_bytes(content)
    dk.load(path)
    assert store.read(path)[0] == saved[1]
    np.testing.assert_equal(store.read(path)[1], saved[2])


def damage_state(path, saved, dice):
    holder = {"kind": saved[1], "state": copy.deepcopy(saved[2])}
    for _ in range(dice.choice([1, 1, 3])):
        parent, key = dice.choice(list(places(holder)))
        if parent is not holder and dice.random() < 0.15:
            del parent[key]
        else:
            parent[key] = mutated(parent[key], dice)
    store.write(path, holder["kind"], holder["state"])
    if isinstance(model := dk.load(path), dk.Recognizer):
        model.info()
        model.predict(probe := wearer([("walking", 12)], seed=9))
        model.learn(probe)
    elif model.knows_labels:
        model.predict(x := np.zeros((9, model.n_features_in_)))
        model.partial_fit(x, model.predict(x))
        model.info(), model.events_


def places(node):
    """Every container and key, but only the first few of a long list."""
    for key in node if isinstance(node, dict) else range(min(len(node), 8)):
        yield node, key
        if isinstance(node[key], dict | list):
            yield from places(node[key])


def mutated(value, dice):
    if not isinstance(value, np.ndarray) or dice.random() < 0.2:
        return copy.deepcopy(dice.choice(ODD_VALUES))
    flat, kind = value.ravel(), dice.choice([np.uint8, np.int64, np.float16, bool])
    with np.errstate(all="ignore"):
        changes = [flat[:0], flat[1:], np.tile(flat, 2), value[None], value.T, value.astype(kind)]
        return np.asarray(dice.choice([*changes, np.full(value.shape, np.nan), np.array(7)]))


DAMAGES = {"bytes": damage_bytes, "state": damage_state}


def attempt(damage, seed, path, models):
    """One damaged file. Gives "opened" or "refused", and raises whatever else comes out."""
    dice = random.Random(seed)
    try:
        DAMAGES[damage](path, dice.choice(models), dice)
    except dk.InputError:
        return "refused"
    return "opened"


def fuzz(seconds, seed, path):
    models, outcomes = saved_models(path, neural=bool(find_spec("torch"))), Counter()
    end = time.monotonic() + seconds
    while time.monotonic() < end:
        damage = "state" if seed % 4 else "bytes"
        faulthandler.dump_traceback_later(SLOW_SECONDS, exit=True)
        try:
            outcomes[damage, attempt(damage, seed, path, models)] += 1
        except Exception as error:
            outcomes[damage, "FAILED"] += 1
            place = traceback.extract_tb(error.__traceback__)[-1]
            print(f"seed {seed}: {place.filename}:{place.lineno}: {error!r}"[:300], flush=True)
        seed += 1
    faulthandler.cancel_dump_traceback_later()
    return outcomes


def main():
    arguments = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    arguments.add_argument("seconds", type=float)
    arguments.add_argument("--seed", type=int, default=0)
    given = arguments.parse_args()
    with tempfile.TemporaryDirectory() as folder:
        outcomes = fuzz(given.seconds, given.seed, Path(folder, "model.dk"))
    for (damage, outcome), count in sorted(outcomes.items()):
        print(f"{damage:7}{outcome:9}{count:8,}")
    return any(outcome == "FAILED" for _, outcome in outcomes)


if __name__ == "__main__":
    sys.exit(main())
