"""Optimisers, the length of training, and the noise that rows get in it."""

import copy
from functools import partial
from pathlib import Path

import numpy as np
import pytest
import torch
from torch import nn

from driftkeep import InputError, store
from driftkeep.contract import Problem
from driftkeep.neural import make_learner
from driftkeep.neural.jitter import jittered

PINNED = Path(__file__).parents[1] / "store" / "format1" / "neural.dk"
NESTEROV = partial(torch.optim.SGD, lr=0.05, momentum=0.8, nesterov=True)


@pytest.mark.parametrize(
    ("given", "plain"),
    [
        ("adamw", partial(torch.optim.AdamW, lr=0.002, weight_decay=0)),
        ("adam", partial(torch.optim.Adam, lr=0.002)),
        ("sgd", partial(torch.optim.SGD, lr=0.01, momentum=0.9)),
        ("rmsprop", partial(torch.optim.RMSprop, lr=0.001)),
        (NESTEROV, NESTEROV),
    ],
)
def test_online_training_is_a_plain_loop_over_the_chosen_optimiser(bench, given, plain):
    trunk, head = nn.Linear(12, 5), nn.Linear(5, 2)
    x, y = bench.rows("ab")
    learner = make_learner("finetune:online", bench.table, network=trunk, optimizer=given)
    learner.learn(x, y)
    twin = nn.Sequential(copy.deepcopy(trunk), head)
    for weight in head.parameters():
        nn.init.zeros_(weight)
    optimiser = plain(twin.parameters())
    for rows, outputs in zip(
        torch.tensor(x).split(10), torch.tensor(y != y[0]).split(10), strict=True
    ):
        optimiser.zero_grad()
        nn.functional.cross_entropy(twin(rows), outputs.long()).backward()
        optimiser.step()
    torch.testing.assert_close(learner.members[0].model.trunk.weight, twin[0].weight)


@pytest.mark.parametrize("optimiser", ["sgd", "rmsprop", torch.optim.Adagrad, torch.optim.NAdam])
def test_any_optimiser_takes_new_classes_and_goes_on_from_a_file(bench, optimiser):
    learner, twin = (bench.learner("replay", optimiser=optimiser, epochs=20) for _ in range(2))
    state = bench.reopened(bench.teach(learner, "ab", "cd").state())
    twin.restore(state)
    for each in (learner, twin):
        bench.teach(each, "ab", "ef")
    assert bench.saved(twin.state()) == bench.saved(learner.state())
    assert bench.accuracy(learner, "abcdef") > 0.9
    with pytest.raises(InputError, match=r"optimiser=\.\.\."):
        bench.learner("replay").restore(state)


def test_a_learner_of_format_1_keeps_its_moments_and_learns_on(bench):
    saved = store.read(PINNED)[1]["memory"]["learner"]
    learner = make_learner("replay", Problem(522, channels=6, length=128), buffer=20, width=16)
    learner.restore(saved)
    trainer, old = learner.members[0], saved["members"][0]
    for name, moments in zip(old["moments"]["keys"], old["moments"]["values"], strict=True):
        state = trainer.optimiser.kept[name][1]
        for key, moment in zip(("exp_avg", "exp_avg_sq", "step"), moments, strict=True):
            np.testing.assert_array_equal(state[key], moment["tensor"])
    kept = trainer.strategies[0].buffer.sample(100)[0]
    before = learner.predict(kept)
    x = np.random.default_rng(0).normal(1, 0.3, (40, 522)).astype(np.float32)
    learner.learn(x, ["rowing"] * 40)
    learner.end_stage()
    assert trainer.optimiser.kept["trunk.1.weight"][1]["step"] == trainer.updates > old["updates"]
    assert set(learner.predict(x)) == {"rowing"}
    assert np.mean(learner.predict(kept) == before) > 0.8


def test_a_small_stage_gets_as_many_updates_as_a_larger_one(bench):
    learners = [bench.teach(make_learner("finetune", bench.table), "ab", each=n) for n in (48, 480)]
    assert [learner.members[0].updates for learner in learners] == [300, 300]


def test_converge_trains_on_for_as_long_as_the_loss_falls(bench):
    x = np.random.default_rng(0).normal(size=(640, 2)).astype(np.float32)
    y, scores = np.sin(3 * x[:, 0]) > x[:, 1], []
    for converge in (False, True):
        learner = bench.learner("finetune", Problem(2), converge=converge, width=32)
        learner.learn(x, y)
        learner.end_stage()
        scores.append(np.mean(learner.predict(x) == y.astype(str)))
    assert scores[0] < 0.9 < 0.96 < scores[1]
    assert learner.members[0].updates < 6000


def test_jitter_has_the_spread_within_classes_and_none_of_that_between_them():
    torch.manual_seed(0)
    y = np.arange(4000) % 2
    x = np.column_stack([100.0 * y, np.random.default_rng(0).normal(size=4000)])
    noise = jittered(x, y, 0.5) - x
    np.testing.assert_allclose(noise.std(axis=0), [0, 0.5 * 2**0.5], rtol=0.1)
    np.testing.assert_array_equal(jittered(x[:2], y[:2], 0.5), x[:2])
