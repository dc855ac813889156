"""What every strategy promises beyond the shared checks of tests/test_contract.py."""

import json
import subprocess
import sys

import numpy as np
import pytest
import torch
from torch.utils._python_dispatch import TorchDispatchMode

from driftkeep import InputError, store
from driftkeep.contract import Problem, Source
from driftkeep.neural.strategies import STRATEGIES

KEEP_DATA = ("replay", "derpp", "erace", "icarl", "agem")


GO_ON = """
import json, sys
from driftkeep import store
from driftkeep.contract import Problem, Source
from driftkeep.neural import make_learner

for path, method in json.loads(sys.argv[1]):
    saved = store.read(path)[1]
    learner = make_learner(method, Problem(12, channels=3, length=16), seed=3)
    learner.restore(saved["learner"])
    learner.learn(saved["x"], saved["y"], Source("bob"))
    learner.end_stage()
    store.write(path, "test", learner.state())
"""


def test_going_on_in_a_new_process_is_the_same_as_never_stopping(bench, tmp_path):
    from driftkeep.neural import make_learner

    names = [f"{name}:buffer=8" if name in KEEP_DATA else name for name in STRATEGIES]
    modes = ["width=8:epochs=2", "width=8:online:interval=50"]
    x, y = bench.rows("ade")
    jobs, expected = [], []
    for method in [f"{name}:{mode}" for name in [*names, "committee:members=2"] for mode in modes]:
        learner = bench.teach(
            make_learner(method, Problem(12, channels=3, length=16), seed=3), "ab", "bc"
        )
        learner.learn(*bench.rows("ac", each=12), Source("bob"))
        jobs.append((str(tmp_path / f"{len(jobs)}.dk"), method))
        store.write(jobs[-1][0], "test", {"learner": learner.state(), "x": x, "y": list(y)})
        learner.learn(x, y, Source("bob"))
        learner.end_stage()
        expected.append(bench.saved(learner.state()))
    subprocess.run([sys.executable, "-c", GO_ON, json.dumps(jobs)], check=True)
    for (path, method), content in zip(jobs, expected, strict=True):
        assert bench.saved(store.read(path)[1]) == content, method


class Work(TorchDispatchMode):
    """Counts the values that PyTorch computes: time, without a clock."""

    values = 0

    def __torch_dispatch__(self, operation, types, args=(), kwargs=None):
        result = operation(*args, **kwargs or {})
        self.values += result.numel() if isinstance(result, torch.Tensor) else 1
        return result


@pytest.mark.parametrize("name", STRATEGIES)
def test_work_and_size_stay_flat_on_a_long_stream(bench, name):
    options = {"buffer": 5} if name in KEEP_DATA else {}
    learner = bench.learner(name, online=True, interval=20, **options)
    x, y = bench.rows("ab", each=10)
    sizes, work = [], []
    for stages in (6, 40):
        for _ in range(stages):
            learner.learn(x, y)
        with Work() as counted:
            learner.learn(x, y)
        work.append(counted.values)
        sizes.append(store.size_of(learner.state()))
    assert work[1] == work[0] > 0
    if name == "progressive":
        assert "each stage" in learner.growth
        assert 4 < sizes[1] / sizes[0] < 48 / 7
    else:
        assert abs(sizes[1] - sizes[0]) < 100


def test_says_whether_it_keeps_users_rows(bench, method):
    learner = bench.learner(method)
    x, y = bench.rows("ab", each=12)
    learner.learn(x, y)
    assert learner.keeps_data
    learner.end_stage()
    holds_a_row = any(row.tobytes() in bench.saved(learner.state()) for row in x)
    assert learner.keeps_data == holds_a_row == any(name in method for name in KEEP_DATA)


def test_rows_relabelled_before_the_stage_ends_teach_only_the_new_label(bench, method):
    learner = bench.teach(bench.learner(method), "ab")
    x, y = bench.rows("a", each=25)
    learner.learn(x, np.full(len(y), "stroll"), Source(part="renamed"))
    learner.relabel(Source(part="renamed"), "a")
    learner.end_stage()
    assert sorted(learner.classes) == ["a", "b"]
    assert bench.accuracy(learner, "a") == 1
    assert learner.predict_proba(x).shape == (25, 2)


def test_regression_in_the_targets_own_units(bench, method):
    problem = Problem(3, "regression")
    if "icarl" in method:
        with pytest.raises(InputError, match="can't do regression"):
            bench.learner(method, problem)
        return
    x = np.random.default_rng(0).normal(size=(700, 3)).astype(np.float32)
    y = 5000 + 300 * x[:, 0] - 200 * x[:, 1]
    # Stages of five updates end long before there is anything worth holding firmly.
    method += ":ewc_strength=1" * ("ewc" in method)
    learner = bench.learner(method, problem)
    assert learner.predict(x[:2]).tolist() == [0, 0]
    for part in np.split(np.arange(600), 2):
        learner.learn(x[part], y[part])
        learner.end_stage()
    assert np.std(learner.predict(x[600:]) - y[600:]) < 0.4 * y.std()
    assert np.mean(learner.predict(x[600:])) == pytest.approx(y[600:].mean(), abs=60)
    twin = bench.learner(method, problem)
    twin.restore(bench.reopened(learner.state()))
    assert np.array_equal(twin.predict(x), learner.predict(x))
