"""Small simulated problems, and learners small enough to train in milliseconds."""

import numpy as np
import pytest
from clusters import FEATURES, clusters

from driftkeep import store
from driftkeep.contract import Problem, Source

pytest.importorskip("torch")

from driftkeep.neural import make_learner
from driftkeep.neural.strategies import STRATEGIES


class Bench:
    """Makes learners, and clusters of rows for them: one for each letter from a to h."""

    table = Problem(FEATURES)
    recordings = Problem(FEATURES, channels=3, length=16)
    rows = staticmethod(clusters)

    def __init__(self, folder):
        self.folder = folder

    def learner(self, method, problem=table, seed=0, **options):
        small = {"width": 16, "learning_rate": 0.02}
        if "online" not in str(method) and not options.get("online"):
            small["epochs"] = 3
        return make_learner(method, problem, seed, **small | options)

    def teach(self, learner, *stages, subject="", **how):
        for labels in stages:
            learner.learn(*self.rows(labels, **how), Source(subject, labels))
            learner.end_stage()
        return learner

    def accuracy(self, learner, labels, subject="", **how):
        x, y = self.rows(labels, seed=99, **how)
        return np.mean(learner.predict(x, subject) == y)

    def saved(self, state):
        """The bytes of a model file that holds `state`."""
        store.write(self.folder / "model.dk", "test", state)
        return (self.folder / "model.dk").read_bytes()

    def reopened(self, state):
        self.saved(state)
        return store.read(self.folder / "model.dk")[1]


@pytest.fixture
def bench(tmp_path):
    return Bench(tmp_path)


@pytest.fixture(params=[*STRATEGIES, "replay+ewc+lwf", "progressive+lwf", "replay+adapters"])
def strategy(request):
    return request.param


@pytest.fixture(params=["", ":online:interval=50"], ids=["staged", "online"])
def method(strategy, request):
    return strategy + request.param
