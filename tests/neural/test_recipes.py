"""Methods, options and input, right and wrong."""

import numpy as np
import pytest

from driftkeep import InputError
from driftkeep.contract import Problem, Source
from driftkeep.limits import MAX_CLASSES
from driftkeep.neural import make_learner


@pytest.mark.parametrize(
    "spelling",
    [
        "replay+ewc:cnn:online:buffer=7:strength=2.5",
        "Replay + EWC: CNN, online, replay_buffer = 7, ewc-strength=2.5",
        ["replay:network=cnn:buffer=7", "ewc:online=True:strength=2.5:device=cpu:0"],
    ],
)
def test_a_string_carries_the_network_and_options(bench, spelling):
    options = {"network": "cnn", "online": True, "buffer": 7, "strength": 2.5}
    expected = make_learner("replay+ewc", bench.recordings, **options)
    learner = make_learner(spelling, bench.recordings)
    assert (learner.online, learner.reads) == (True, "windows")
    assert bench.saved(learner.state()) == bench.saved(expected.state())


@pytest.mark.parametrize(
    ("method", "message"),
    [
        ("reply", "no method 'reply'.*finetune, replay, derpp"),
        ("ridge+ewc", "ridge stands alone"),
        ("", "no method ''"),
        ("ridge:alpha=1", "ridge stands alone"),
        ([], "at least one"),
        (3, "a name, a Strategy"),
        ("ewc+ewc", "only once"),
        ("adapters+progressive", "only one"),
        ("replay:rnn", "mlp, cnn, committee, online"),
        ("replay:network=rnn", "mlp, cnn, committee"),
        ("ewc:buffer=3", "no option 'buffer'; it has strength"),
        ("ewc+lwf:strength=1", "ewc_strength, lwf_strength"),
        ("ewc:strength=-1", "0 or more"),
        ("lwf:strength=nan", "0 or more"),
        ("replay:buffer=1.5", "whole number"),
        ("replay:width=1000000", "1 to 4,096"),
        ("replay:width=null", "whole number"),
        ("replay:online=maybe", "True, False"),
        ("replay:online:epochs=3", "one pass"),
        ("replay:online:converge", "one pass"),
        ("replay:optimiser=newton", "adamw, adam, sgd, rmsprop"),
        ("masks:density=0", "above 0"),
        ("replay:budget=0", "whole number"),
        ("replay:reads=windows", "of your own"),
        ("committee:activation=tanh", "relu, erf"),
        ("replay:device=abacus", "'abacus' can't be used"),
        ("replay:device=cuda:99", "'cuda:99' can't be used"),
    ],
)
def test_a_wrong_method_is_refused_with_the_right_ones(bench, method, message):
    with pytest.raises(InputError, match=message):
        make_learner(method, bench.recordings)


@pytest.mark.parametrize(
    ("x", "y", "message"),
    [
        (np.zeros((2, 5)), ["a", "b"], r"\(n, 12\), not \(2, 5\)"),
        (np.full((1, 12), np.nan), ["a"], "finite"),
        (np.full((1, 12), "x"), ["a"], "numbers"),
        (np.zeros((2, 12)), ["a"], "as many labels"),
        (np.zeros((2, 12)), ["z", None], "no label"),
        (np.zeros((MAX_CLASSES, 12)), range(MAX_CLASSES), "classes"),
    ],
)
def test_wrong_rows_are_refused_and_change_nothing(bench, x, y, message):
    learner = bench.teach(bench.learner("replay"), "ab")
    before = bench.saved(learner.state())
    with pytest.raises(InputError, match=message):
        learner.learn(x, y)
    assert bench.saved(learner.state()) == before


def test_divergence_is_an_error_and_not_an_answer(bench):
    with pytest.raises(InputError, match="diverged"):
        bench.teach(bench.learner("finetune", learning_rate=1e30, weight_decay=1), "ab")


def test_a_damaged_state_is_refused_and_changes_nothing(bench):
    learner = bench.teach(bench.learner("replay"), "ab")
    before, state = bench.saved(learner.state()), learner.state()
    state["members"][0]["optimiser"]["values"][0]["tuple"][1]["values"][1]["tensor"] = np.zeros(
        1, np.float32
    )
    for damaged in (state, {**state, "members": []}, {}):
        with pytest.raises(InputError, match="damaged"):
            learner.restore(damaged)
    with pytest.raises(InputError, match="same options"):
        learner.restore(bench.learner("replay", width=4).state())
    assert bench.saved(learner.state()) == before


@pytest.mark.parametrize("online", [False, True])
def test_a_stream_that_never_ends_a_stage_is_learned_in_bounded_memory(bench, online):
    learner = bench.learner("finetune", online=online, interval=100, batch=50)
    x, y = bench.rows("ab", each=2)
    sizes = []
    for step in range(1, 1001):
        learner.learn(x, y, Source(recording=str(step)))
        if step % 500 == 0:
            sizes.append(len(bench.saved(learner.state())))
    assert bench.accuracy(learner, "ab") == 1
    assert abs(sizes[1] - sizes[0]) < 32


def test_a_constant_target_is_learned(bench):
    learner = bench.learner("replay", Problem(12, "regression"))
    x, _ = bench.rows("a")
    learner.learn(x, np.full(len(x), 7.0))
    learner.end_stage()
    assert set(learner.predict(x)) == {7}
