"""What the neural methods keep and lose on the three inertial sets."""

import functools
import json
import time
from pathlib import Path

import numpy as np
import polars as pl

from benchmarks.harness import DATA, WINDOWS, Figure, held_out
from driftkeep._support import parallel
from driftkeep.evaluation import evaluate, prepare
from driftkeep.methods import make_learner

TITLE = "Neural methods: accuracy and forgetting"
METHOD = (
    "Default settings, 200 windows kept of each class, means of three seeds, which also shuffle "
    "the order of classes and people. New classes come two at a time and are scored on every "
    "fourth person, who is never learned. Eight new people come one at a time and are scored "
    "on the last quarter of each of their activities, with the subject known. Avalanche's figures "
    "are recorded ones (0.6.0, Adam, batch 32, 5 epochs, one seed, its own CNN, and an earlier "
    "set of our features for its MLP), not from this run."
)

SEEDS = (0, 1, 2)
PEOPLE = 8
AVALANCHE = {
    "finetune": {"motionsense": 0.310, "dsads_arm": 0.195, "wisdm_watch": 0.122},
    "replay": {"motionsense": 0.957, "dsads_arm": 0.768, "wisdm_watch": 0.691},
    "replay:cnn": {"motionsense": 0.919, "dsads_arm": 0.454, "wisdm_watch": 0.609},
}
KEEPERS = ("ewc", "lwf", "adapters", "progressive")
MEASURES = ("accuracy", "backward_transfer", "forward_transfer", "state_bytes")


@functools.cache
def examples(name, stages):
    frame = pl.read_parquet(DATA / "wearables" / f"{name}.parquet")
    if stages == "subject":
        # The defaults were chosen without the held-out people, so as many as possible are those.
        everyone = sorted(frame["subject"].unique())
        people = list(dict.fromkeys(held_out(everyone) + everyone))[:PEOPLE]
        frame = frame.filter(pl.col("subject").is_in(people))
    return prepare(frame, window=WINDOWS[name], hop=WINDOWS[name] / 2)


class Timed:
    """A learner that adds up the CPU time of its learning. Copies of it count apart."""

    def __init__(self, learner):
        self.learner, self.seconds = learner, 0.0

    def __getattr__(self, name):
        if name.startswith("__") or name == "learner":
            raise AttributeError(name)
        return getattr(self.learner, name)

    def learn(self, x, y, source):
        self._one_row = x[:1]
        self._timed(self.learner.learn, x, y, source)

    def end_stage(self):
        self._timed(self.learner.end_stage)
        # One answer makes `ridge` do the solving that it had put off.
        self._timed(self.learner.predict, self._one_row)

    def _timed(self, work, *arguments):
        began = time.process_time()
        work(*arguments)
        self.seconds += time.process_time() - began


def run(name, stages, method, seed):
    """One method with one seed, in this process."""
    learners = []

    def make(problem, seed):
        learners.append(Timed(make_learner(method, problem, seed)))
        return learners[-1]

    options = {"prequential": False, "reference": False, "jobs": 1}
    result = evaluate(examples(name, stages), stages, make, [seed], **options)
    summary = result.summary().row(0, named=True)
    return {key: summary[key] for key in MEASURES} | {"seconds": learners[-1].seconds}


def run_unless_kept(cache, job):
    """A `cache` folder keeps finished runs, and is trusted."""
    if not cache:
        return run(*job)
    file = Path(cache) / f"{' '.join(map(str, job)).replace(':', '-')}.json"
    if not file.exists():
        file.write_text(json.dumps(run(*job)))
    return json.loads(file.read_text())


def runs(cases, cache=None):
    """For each (data set, stages, method), each measure for each seed. All cores share them."""
    jobs = [(*case, seed) for case in cases for seed in SEEDS]
    results = parallel.run(functools.partial(run_unless_kept, cache), jobs)
    for case in cases:
        seeds = [next(results) for _ in SEEDS]
        yield case, {key: np.array([result[key] for result in seeds]) for key in seeds[0]}


def measure():
    cases = [(name, "class", method) for method in AVALANCHE for name in WINDOWS]
    cases += [(name, "subject", method) for method in ("finetune", *KEEPERS) for name in WINDOWS]
    measured = dict(runs(cases))
    for method, recorded in AVALANCHE.items():
        for name in WINDOWS:
            scores, peer = measured[name, "class", method]["accuracy"], recorded[name]
            yield Figure(
                f"New classes, `{method}`, {name}: final accuracy",
                f"{scores.mean():.1%} ({scores.min():.1%} to {scores.max():.1%})",
                f"Avalanche {peer:.1%}",
                f"{100 * (scores.mean() - peer):+.1f} points",
            )
    for method in KEEPERS:
        for name in WINDOWS:
            own, plain = (
                100 * measured[name, "subject", each]["backward_transfer"].mean()
                for each in (method, "finetune")
            )
            yield Figure(
                f"New people, `{method}`, {name}: backward transfer",
                f"{own:+.1f} points",
                f"`finetune` {plain:+.1f} points",
                f"{own - plain:+.1f} points",
            )
