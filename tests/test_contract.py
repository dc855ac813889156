"""What `driftkeep.contract.Learner` promises, checked on every learner.

A strategy is checked once it is in `STRATEGIES`. Any other learner needs a line in `LEARNERS`.
"""

import copy
from dataclasses import dataclass
from fnmatch import fnmatch
from importlib.util import find_spec

import numpy as np
import pytest
from clusters import FEATURES, clusters

import driftkeep as dk
from driftkeep import store
from driftkeep.contract import Problem, Source
from driftkeep.evaluation.adapters import TableModel
from driftkeep.methods import make_learner


@dataclass
class Named:
    """A neural learner, as `--method` names it."""

    method: str
    task: str = "classification"

    def new(self, seed=0):
        return make_learner(self.method, Problem(FEATURES, self.task), seed)

    def restored(self, state):
        learner = self.new()
        learner.restore(state)
        return learner

    def classes(self, learner):
        return learner.classes


@dataclass
class Table:
    """An estimator for feature tables, as an evaluation meets it."""

    model: object
    task: str

    def new(self, seed=0):
        return TableModel(copy.deepcopy(self.model).set_params(seed=seed))

    def restored(self, state):
        return TableModel(type(self.model).from_state(state))

    def classes(self, learner):
        return learner.model.classes_


def networks():
    if find_spec("torch") is None:
        return {}
    from driftkeep.neural.strategies import STRATEGIES

    small = "width=16:learning_rate=0.02"
    modes = {"staged": "epochs=3", "online": "online:interval=50"}
    found = {
        f"{name} {mode}": Named(f"{name}:{small}:{options}")
        for name in [*STRATEGIES, "replay+ewc+lwf", "progressive+lwf", "replay+adapters"]
        for mode, options in modes.items()
    }
    return found | {
        f"{name} regression": Named(f"{name}:{small}:{modes['staged']}", "regression")
        for name in STRATEGIES
        if name != "icarl"
    }


LEARNERS = {
    "table classifier": Table(dk.Classifier(), "classification"),
    "table regression": Table(dk.Regressor(), "regression"),
    "table committee regression": Table(dk.Regressor("committee"), "regression"),
    **networks(),
}

EXEMPT = {
    "test_takes_a_new_label_at_any_step": {"* regression": "it has no labels"},
    "test_learns_classes_that_come_late": {
        "* regression": "it has no classes",
        "replay+ewc+lwf online": "three brakes at once need more than this test's 30 updates",
    },
    "test_gives_a_probability_for_each_class": {
        "* regression": "it has no classes",
        "table *": "an evaluation asks it for labels alone",
    },
}


@pytest.fixture(params=LEARNERS)
def kind(request):
    for pattern, reason in EXEMPT.get(request.function.__name__, {}).items():
        if fnmatch(request.param, pattern):
            pytest.skip(reason)
    return LEARNERS[request.param]


@pytest.fixture
def saved(tmp_path):
    """Gives the bytes of a model file that holds a state."""

    def write(state):
        store.write(tmp_path / "model.dk", "test", state)
        return (tmp_path / "model.dk").read_bytes()

    return write


def rows(kind, letters, **how):
    x, y = clusters(letters, **how)
    return x, y if kind.task == "classification" else np.array([float(ord(label)) for label in y])


def taught(kind, learner, *stages, **how):
    for letters in stages:
        learner.learn(*rows(kind, letters, **how), Source("ann", letters))
        learner.end_stage()
    return learner


def answers(learner):
    x, _ = clusters("abcdefgh", each=4, seed=99)
    return [learner.predict(x, subject).tolist() for subject in ("ann", "stranger")]


def test_answers_before_its_first_label(kind):
    learner = kind.new()
    learner.end_stage()
    nothing = None if kind.task == "classification" else 0
    assert learner.predict(clusters("a", each=2)[0]).tolist() == [nothing, nothing]


def test_takes_a_new_label_at_any_step(kind):
    learner = taught(kind, kind.new(), "ab")
    x, _ = clusters("c", each=1)
    learner.learn(x, np.array(["né 🚶"], object))
    learner.end_stage()
    assert learner.predict(x)[0] in ("a", "b", "né 🚶")
    assert sorted(kind.classes(learner)) == ["a", "b", "né 🚶"]


def test_learns_classes_that_come_late(kind):
    learner = taught(kind, kind.new(), "ab")
    x, y = clusters("cd", each=150)
    y[y == "c"] = "né 🚶"
    learner.learn(x, y)
    learner.end_stage()
    # Distillation holds new classes back, and these stages are short.
    assert np.mean(learner.predict(x) == y) > (0.4 if "lwf" in repr(kind) else 0.9)


def test_gives_a_probability_for_each_class(kind):
    learner, (x, _) = kind.new(), clusters("a", each=2)
    assert learner.predict_proba(x).shape == (2, 0)
    taught(kind, learner, "cb", "a")
    shares = learner.predict_proba(x)
    assert sorted(learner.classes) == ["a", "b", "c"]
    assert shares.sum(axis=1) == pytest.approx([1, 1])
    assert [learner.classes[best] for best in shares.argmax(axis=1)] == learner.predict(x).tolist()
    assert learner.predict_proba(x[:0]).shape == (0, 3)


def test_leaves_its_input_untouched_and_keeps_no_view_of_it(kind, saved):
    learner, twin = (taught(kind, kind.new(), "ab") for _ in range(2))
    x, y = rows(kind, "cd", each=12)
    twin.learn(x.copy(), y.copy())
    given_x, given_y = x.copy(), y.copy()
    learner.learn(given_x, given_y)
    learner.predict(given_x)
    assert np.array_equal(given_x, x)
    assert np.array_equal(given_y, y)
    given_x[:], given_y[:] = 0, y[0]
    learner.end_stage()
    twin.end_stage()
    assert saved(learner.state()) == saved(twin.state())


def test_the_seed_alone_decides_the_answer(kind, saved):
    first, again, other = (taught(kind, kind.new(seed), "ab", "cd") for seed in (1, 1, 2))
    assert answers(first) == answers(again)
    assert saved(first.state()) == saved(again.state()) != saved(other.state())


def test_results_do_not_depend_on_how_rows_are_cut(kind, saved):
    files = set()
    for size in (1, 7, 1000):
        learner = kind.new()
        for subject, letters in [("ann", "ab"), ("bob", "abc"), ("ann", "d")]:
            x, y = rows(kind, letters, each=14)
            for first in range(0, len(y), size):
                learner.learn(x[first : first + size], y[first : first + size], Source(subject))
        learner.end_stage()
        files.add(saved(learner.state()))
    assert len(files) == 1


def test_predicting_leaves_the_state_byte_for_byte(kind, saved):
    learner = taught(kind, kind.new(), "ab", "cd")
    learner.learn(*rows(kind, "ae", each=12))
    before = saved(learner.state())
    answers(learner)
    assert saved(learner.state()) == before


def test_goes_on_from_its_file_as_if_never_stopped(kind, saved, tmp_path):
    learner = taught(kind, kind.new(), "ab", "bc")
    learner.learn(*rows(kind, "ac", each=12), Source("bob"))
    saved(learner.state())
    twin = kind.restored(store.read(tmp_path / "model.dk")[1])
    for each in (learner, twin):
        each.end_stage()
    assert answers(twin) == answers(learner)
    assert saved(taught(kind, twin, "ade").state()) == saved(taught(kind, learner, "ade").state())
    assert answers(twin) == answers(learner)


def test_a_state_is_shared_with_no_learner(kind, saved):
    learner = taught(kind, kind.new(), "ab")
    learner.learn(*rows(kind, "cd", each=12))
    state = learner.state()
    before = saved(state)
    for each in (learner, kind.restored(state)):
        taught(kind, each, "ae")
        assert saved(state) == before


def test_a_copy_goes_on_alone(kind, saved):
    learner = taught(kind, kind.new(), "ab")
    before = saved(learner.state())
    twin = taught(kind, copy.deepcopy(learner), "cd", "ef")
    assert saved(learner.state()) == before
    assert saved(taught(kind, learner, "cd", "ef").state()) == saved(twin.state())
