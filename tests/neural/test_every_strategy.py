"""The faults reported of other tools, checked on every strategy, staged and online."""

import copy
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

KEEP_DATA = ("replay", "derpp", "icarl")


def test_answers_before_its_first_label(bench, method):
    learner = bench.learner(method)
    learner.end_stage()
    x, _ = bench.rows("a", each=2)
    assert learner.predict(x).tolist() == [None, None]
    assert learner.predict_proba(x).shape == (2, 0)


def test_takes_a_new_label_at_any_step(bench, method):
    learner = bench.teach(bench.learner(method), "ab")
    x, _ = bench.rows("c", each=1)
    learner.learn(x, np.array(["né 🚶"], dtype=object))
    learner.end_stage()
    bench.teach(learner, "de", each=150)
    assert sorted(learner.classes) == ["a", "b", "d", "e", "né 🚶"]
    assert bench.accuracy(learner, "de") > (0.4 if "lwf" in method else 0.9)
    assert learner.predict_proba(x).sum() == pytest.approx(1)
    assert learner.predict_proba(x[:0]).shape == (0, 5)


def test_predicting_leaves_the_saved_state_byte_for_byte(bench, method):
    learner = bench.teach(bench.learner(method), "ab", "cd", subject="ann")
    x, y = bench.rows("ae", each=12)
    learner.learn(x, y)
    before = bench.saved(learner.state())
    for subject in ("ann", "stranger"):
        learner.predict(x, subject)
    assert bench.saved(learner.state()) == before


def test_neither_input_nor_state_is_shared_with_the_learner(bench, method):
    learner, twin = (bench.teach(bench.learner(method), "ab") for _ in range(2))
    x, y = bench.rows("cd", each=12)
    twin.learn(x.copy(), y.copy())
    twin.end_stage()
    given = x.copy()
    learner.learn(given, y)
    assert np.array_equal(given, x)
    given[:] = 0
    state = learner.state()
    before = bench.saved(state)
    for _ in range(2):
        learner.end_stage()
        assert bench.saved(learner.state()) == bench.saved(twin.state())
        bench.teach(learner, "ae")
        assert bench.saved(state) == before
        learner.restore(state)


def test_results_do_not_depend_on_how_rows_are_cut(bench, method):
    files = set()
    for size in (1, 7, 1000):
        learner = bench.learner(method)
        for subject, labels in [("ann", "ab"), ("bob", "abc"), ("ann", "d")]:
            x, y = bench.rows(labels, each=14)
            for first in range(0, len(y), size):
                learner.learn(x[first : first + size], y[first : first + size], Source(subject))
        learner.end_stage()
        files.add(bench.saved(learner.state()))
    assert len(files) == 1


def test_a_copy_goes_on_alone(bench, strategy):
    learner = bench.teach(bench.learner(strategy), "ab")
    twin = bench.teach(copy.deepcopy(learner), "cd", "ef")
    assert len(learner.classes) == 2
    assert bench.saved(bench.teach(learner, "cd", "ef").state()) == bench.saved(twin.state())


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
