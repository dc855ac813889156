"""What an evaluation costs, and whether it can be fooled."""

from dataclasses import replace
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np

from benchmarks.harness import DATA, Figure, command_time
from driftkeep.contract import UNNAMED
from driftkeep.evaluation import evaluate, prepare
from driftkeep.methods import make_learner

TITLE = "Evaluation"
METHOD = (
    "MotionSense, with the ridge learner. The commands are timed whole, start-up included, as the "
    "best of three. The evaluation takes every measure and writes its page."
)

FILE = DATA / "wearables" / "motionsense.parquet"
ONLY_STAGES = {"prequential": False, "reference": False}
SHUFFLES = 5


class ResetAtEachStage:
    """A ridge learner that starts afresh with the first rows of each stage."""

    reads, keeps_data, growth = "features", False, "not at all"

    def __init__(self, problem, seed):
        self.problem, self.seed = problem, seed
        self.ridge, self.has_ended = None, True

    def learn(self, x, y, source=UNNAMED):
        if self.has_ended:
            self.ridge, self.has_ended = make_learner("ridge", self.problem, self.seed), False
        self.ridge.learn(x, y, source)

    def end_stage(self):
        self.ridge.end_stage()
        self.has_ended = True

    def predict(self, x, subject=""):
        return self.ridge.predict(x, subject)

    def state(self):
        return self.ridge.state()


def measure():
    yield cost_beside_learning()
    examples = prepare(FILE)
    yield forward_transfer(examples)
    yield shuffled_labels(examples)


def cost_beside_learning():
    with TemporaryDirectory() as folder:
        models, page = [Path(folder, f"{n}.dk") for n in range(3)], Path(folder, "r.html")
        learning = min(command_time("learn", FILE, "--model", model) for model in models)
        evaluating = ("evaluate", FILE, "--stages", "class", "--report", page)
        ours = min(command_time(*evaluating) for _ in models)
    return Figure(
        "`evaluate --stages class --report`",
        f"{ours:.1f} s",
        f"one `learn`: {learning:.1f} s",
        f"{ours / learning:.2f}× the time",
    )


def forward_transfer(examples):
    result = evaluate(examples, "subject", ["ridge", ResetAtEachStage], jobs=1, **ONLY_STAGES)
    kept, reset = 100 * result.summary()["forward_transfer"]
    return Figure(
        "Forward transfer, one subject after another",
        f"{kept:+.1f} points",
        f"reset at each stage: {reset:+.1f}",
    )


def shuffled_labels(examples):
    _, first, recording = np.unique(examples.origin["track"], True, return_inverse=True)
    scores, chances = [], []
    for seed in range(SHUFFLES):
        y = np.random.default_rng(seed).permutation(examples.y[first])[recording]
        result = evaluate(replace(examples, y=y), forward_transfer=False, **ONLY_STAGES)
        counts = result.confusion()[:, :-1]
        scores.append(result.summary()["accuracy"].item())
        chances.append(counts.sum(axis=0) @ counts.sum(axis=1) / counts.sum() ** 2)
    return Figure(
        f"Accuracy with labels shuffled between recordings, mean of {SHUFFLES}",
        f"{np.mean(scores):.1%}",
        f"chance, for its mix of answers: {np.mean(chances):.1%}",
    )
