"""What an evaluation costs, and whether it can be fooled."""

from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
import polars as pl

from benchmarks.harness import DATA, Figure, command_time
from driftkeep.evaluation import evaluate

TITLE = "Evaluation"
METHOD = (
    "MotionSense, with `ridge`. The commands are timed whole, start-up included, as the best of "
    "two. The whole evaluation takes every measure and writes its page: it learns the data three "
    "times over, once in 20 blocks. The other skips the measures that cost extra training."
)

FILE = DATA / "wearables" / "motionsense.parquet"
ONLY_STAGES = {"forward_transfer": False, "prequential": False, "reference": False}
SHUFFLES = 5


def measure():
    yield from cost_beside_learning()
    yield shuffled_labels()


def cost_beside_learning():
    with TemporaryDirectory() as folder:
        models = [Path(folder, f"{n}.dk") for n in range(2)]
        learning = min(command_time("learn", FILE, "--model", model) for model in models)
        runs = {
            "`evaluate --report`": ["--report", Path(folder, "r.html")],
            "`evaluate`, stages only": [f"--no-{name.replace('_', '-')}" for name in ONLY_STAGES],
        }
        for what, options in runs.items():
            ours = min(command_time("evaluate", FILE, *options) for _ in models)
            ratio = f"{ours / learning:.2f}× the time"
            yield Figure(what, f"{ours:.1f} s", f"one `learn`: {learning:.1f} s", ratio)


def shuffled_labels():
    frame, keys = pl.read_parquet(FILE), ["subject", "recording"]
    labels = frame.select(*keys, "label").unique(keys, maintain_order=True)
    scores, chances = [], []
    for seed in range(SHUFFLES):
        shuffled = labels.with_columns(pl.col("label").shuffle(seed))
        data = frame.drop("label").join(shuffled, keys, maintain_order="left")
        result = evaluate(data, **ONLY_STAGES)
        counts = result.confusion()[:, :-1]
        scores.append(result.summary()["accuracy"].item())
        chances.append(counts.sum(axis=0) @ counts.sum(axis=1) / counts.sum() ** 2)
    return Figure(
        f"Accuracy with labels shuffled between recordings, mean of {SHUFFLES}",
        f"{np.mean(scores):.1%}",
        f"chance, for its mix of answers: {np.mean(chances):.1%}",
    )
