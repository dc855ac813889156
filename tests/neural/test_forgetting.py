"""What each family keeps and loses."""

import numpy as np
import pytest
import torch

from driftkeep import store
from driftkeep.contract import Problem, Source
from driftkeep.neural import Batch, Model, Rows
from driftkeep.neural.heads import Head
from driftkeep.neural.strategies.ewc import fisher_diagonal
from driftkeep.neural.strategies.icarl import herd

PAIRS = ("ab", "cd", "ef", "gh")
ISOLATING = ("adapters", "masks", "progressive")


@pytest.mark.parametrize("name", ["finetune", "ewc", "committee"])
def test_old_classes_are_lost_without_replay_or_isolation(bench, name):
    learner = bench.teach(bench.learner(name, epochs=30), *PAIRS)
    assert bench.accuracy(learner, "gh") == 1
    assert bench.accuracy(learner, "abcdef") < 0.7


@pytest.mark.parametrize("name", ["replay", "derpp", "erace", "icarl", *ISOLATING])
@pytest.mark.parametrize("mode", [{"epochs": 10}, {"online": True}])
def test_old_classes_are_kept(bench, name, mode):
    # In ER-ACE only rehearsed rows set a new class above the old, which takes more updates.
    each = 150 if name == "erace" and "online" in mode else 60
    learner = bench.teach(bench.learner(name, **mode), *PAIRS, each=each)
    assert bench.accuracy(learner, "abcdefgh") > 0.95


@pytest.mark.parametrize("name", ["ewc", "lwf"])
def test_penalties_hold_on_to_an_earlier_person(bench, name):
    x, _ = bench.rows("abcd")
    moved = {}
    for method in (name, "finetune"):
        learner = bench.teach(bench.learner(method), "abcd")
        before = learner.predict_proba(x)
        learner.learn(*bench.rows("abcd")[:1], np.roll(bench.rows("abcd")[1], 1))
        learner.end_stage()
        moved[method] = np.abs(learner.predict_proba(x) - before).mean()
    assert moved[name] < 0.8 * moved["finetune"]


@pytest.mark.parametrize("mode", ["", ":online"])
@pytest.mark.parametrize(
    ("method", "plain", "option"),
    [
        ("ewc", "finetune", "strength"),
        ("lwf", "finetune", "strength"),
        ("derpp", "replay", "strength"),
        ("replay+ewc", "replay", "strength"),
        ("committee", "finetune:committee:weight_decay=0", "weight_decay"),
    ],
)
def test_strength_zero_is_plain_training_exactly(bench, method, plain, option, mode):
    def answers(name, **options):
        learner = bench.teach(bench.learner(name + mode, **options), "ab", "bc")
        return learner.predict_proba(bench.rows("abc")[0])

    assert np.array_equal(answers(method, **{option: 0}), answers(plain))
    assert not np.array_equal(answers(method, **{option: 0.5}), answers(plain))


def test_distillation_costs_an_unchanged_model_nothing_despite_dropout(bench):
    trainer = bench.teach(bench.learner("lwf", bench.recordings), "ab").members[0]
    model, x = trainer.model.train(), torch.from_numpy(bench.rows("ab")[0])
    assert not torch.equal(model(x), model(x))
    assert trainer.strategies[0].penalty(model, Batch(x, None, len(x)), model(x)) == 0


def test_fisher_is_the_closed_form_for_softmax_regression():
    random = np.random.default_rng(0)
    x, y = random.normal(size=(64, 5)).astype(np.float32), random.integers(3, size=64)
    model = Model(torch.nn.Identity(), Head(5))
    model.prepare(y)
    model.head.weight.data = torch.tensor(random.normal(size=(3, 5)), dtype=torch.float32)
    errors = model.apply_to(x, lambda rows: model(rows).softmax(dim=1)) - np.eye(3)[y]
    fisher = fisher_diagonal(model, Rows.of(x, y, Source()))
    np.testing.assert_allclose(fisher["head.weight"], (errors**2).T @ x**2 / 64, rtol=1e-4)
    np.testing.assert_allclose(fisher["head.bias"], (errors**2).mean(axis=0), rtol=1e-4)


@pytest.mark.parametrize("online", [False, True])
@pytest.mark.parametrize("batch", [1, 7, 64])
def test_fisher_does_not_depend_on_the_batch_size(bench, batch, online):
    # With no learning, both classes stay at probability 1/2, and every row's error is 1/2.
    still = {"network": torch.nn.Identity(), "learning_rate": 0, "batch": batch, "online": online}
    learner = bench.teach(bench.learner("ewc", **still), "ab", each=32)
    expected = np.square(bench.rows("ab", each=32)[0]).mean(axis=0) / 4
    fisher = learner.members[0].strategies[0].fisher["head.weight"]
    np.testing.assert_allclose(fisher, [expected, expected], rtol=1e-4)


@pytest.mark.parametrize("online", [False, True])
@pytest.mark.parametrize("name", ISOLATING)
def test_isolation_forgets_nothing_of_a_known_subject(bench, name, online):
    network = torch.nn.Sequential(torch.nn.Linear(12, 16), torch.nn.BatchNorm1d(16))
    learner = bench.learner(name, network=network, online=online)
    x, before = bench.rows("abc")[0], {}
    for shift, subject in enumerate(["ann", "bob", "cy", "di", "ed", "flo", "gus"]):
        bench.teach(learner, "abc", subject=subject, shift=shift)
        before[subject] = learner.predict_proba(x, subject)
    bench.teach(learner, "de", subject="hal")
    for subject, answers in before.items():
        np.testing.assert_allclose(learner.predict_proba(x, subject)[:, :3], answers, atol=1e-12)


@pytest.mark.parametrize("name", ISOLATING)
def test_isolation_chooses_by_subject_or_else_from_the_input(bench, name):
    learner = bench.teach(bench.learner(name, epochs=15), "ab", subject="ann")
    x, y = bench.rows("ab")
    swapped = np.where(y == "a", "b", "a")
    for subject, shift in [("bob", 0), ("cy", 4)]:
        learner.learn(x + shift, swapped, Source(subject))
        learner.end_stage()
    assert np.array_equal(learner.predict(x, "ann"), y)
    assert np.array_equal(learner.predict(x, "bob"), swapped)
    assert np.array_equal(learner.predict(x + 4, "stranger"), swapped)


def test_subjects_in_one_stage_get_an_adapter_each_and_it_is_small(bench):
    learner = bench.learner("adapters", Problem(12), width=256, layers=2, rank=4, epochs=10)
    size = store.size_of(bench.teach(learner, "ab", subject="ann").state())
    x, y = bench.rows("ab")
    swapped = np.where(y == "a", "b", "a")
    learner.learn(x, swapped, Source("bob"))
    learner.learn(x, y, Source("cy"))
    learner.end_stage()
    assert np.array_equal(learner.predict(x, "bob"), swapped)
    assert np.array_equal(learner.predict(x, "cy"), y)
    assert store.size_of(learner.state()) < 1.05 * size


def test_a_mask_costs_a_bit_a_weight_and_later_stages_train_the_free_weights(bench):
    learner = bench.learner("masks", width=128, layers=2)
    size = store.size_of(bench.teach(learner, "ab", subject="ann").state())
    mask = learner.members[0].model.trunk.masks[1]
    first = mask.claimed.clone()
    bench.teach(learner, "cd", subject="bob")
    assert 0.3 < (first != 0).float().mean() < (mask.claimed != 0).float().mean() < 0.9
    assert torch.equal(mask.claimed[first != 0], first[first != 0])
    assert store.size_of(learner.state()) - size < first.numel()


def test_in_erace_a_new_row_sends_no_gradient_to_an_absent_class(bench):
    trainer = bench.teach(bench.learner("erace"), "ab", "cd").members[0]
    outputs, y = torch.zeros(3, 4, requires_grad=True), torch.tensor([2, 3, 0])
    adjusted = trainer.strategies[0].adjust(trainer.model, Batch(None, y, new=2), outputs)
    trainer.model.loss(adjusted, y).backward()
    assert (outputs.grad != 0).int().tolist() == [[0, 0, 1, 1], [0, 0, 1, 1], [1, 1, 1, 1]]
    assert [shelf.seen for shelf in trainer.strategies[0].buffer.shelves.values()] == [30] * 4


@pytest.mark.parametrize("clashes", [True, False])
def test_agem_projects_only_a_gradient_that_would_harm_the_old_rows(bench, clashes):
    trainer = bench.teach(bench.learner("agem", buffer=1, epochs=1), "ab").members[0]
    model, agem = trainer.model, trainer.strategies[0]
    x, y = map(model.tensor, agem.draw(model, 2))

    def gradient():
        return torch.cat([weight.grad.ravel() for weight in model.parameters()])

    model.loss(model(x), y).backward()
    old = gradient()
    model.zero_grad()
    model.loss(model(x + 0.1), 1 - y if clashes else y).backward()
    new = gradient()
    agem.correct_gradients(model, Batch(x, y, 2))
    assert (new @ old < 0) == clashes
    torch.testing.assert_close(gradient(), new - clashes * (new @ old) / (old @ old) * old)


@pytest.mark.parametrize("name", ["replay", "derpp", "erace", "icarl", "agem"])
def test_a_budget_is_shared_out_anew_as_classes_come(bench, name):
    learner = bench.learner(name, budget=40)
    for letters, each in [("ab", 20), ("c", 13), ("de", 8)]:
        counts = bench.teach(learner, letters).members[0].strategies[0].buffer.counts
        assert set(counts.values()) == {each}


def test_a_column_reads_the_frozen_ones(bench):
    learner = bench.teach(bench.learner("progressive"), "ab", subject="ann")
    bench.teach(learner, "cd", subject="bob")
    x = bench.rows("cd")[0]
    before = learner.predict_proba(x, "bob")
    learner.members[0].strategies[0].experts[0]["trunk.inner.0.weight"].zero_()
    assert not np.allclose(learner.predict_proba(x, "bob"), before, rtol=1e-3, atol=0)


@pytest.mark.parametrize("name", ["replay", "derpp", "icarl"])
def test_replay_stops_rehearsing_an_outdated_meaning(bench, name):
    learner = bench.teach(bench.learner(name, epochs=10), "a", "b")
    x, y = bench.rows("a", each=200, seed=1)
    learner.learn(x, np.full(len(y), "b"), Source(part="mistaken"))
    learner.end_stage()
    learner.relabel(Source(part="mistaken"), "a")
    shelves = learner.members[0].strategies[0].buffer.shelves
    assert {row.source.part for row in shelves[1].rows} == {""}
    assert not any(len(row.note) for row in shelves[0].rows if row.source.part)
    assert bench.accuracy(bench.teach(learner, "c", each=100), "abc") == 1


def test_a_class_goes_with_its_last_source_and_comes_back_when_taught(bench):
    learner = bench.teach(bench.learner("replay", epochs=10), "a", "b")
    bench.teach(learner, "b", subject="bob")
    learner.relabel(Source("nobody"), "z")
    learner.relabel(Source("", "b"), "run")
    assert learner.classes == ["a", "b", "run"]
    learner.relabel(Source("bob", "b"), "run")
    assert learner.classes == ["a", "run"]
    assert set(learner.predict(bench.rows("b")[0])) == {"run"}
    assert bench.teach(learner, "b").classes == ["a", "b", "run"]


def test_a_rare_class_is_not_drowned(bench):
    learner = bench.learner("replay", online=True)
    learner.learn(*bench.rows("a", each=3))
    bench.teach(learner, "b", each=3000)
    assert bench.accuracy(learner, "ab") > 0.95


def test_herding_is_the_papers_greedy_choice():
    vectors = np.random.default_rng(0).normal(size=(40, 6))
    mean, chosen = vectors.mean(axis=0), []
    for size in range(1, 11):
        gaps = np.linalg.norm(mean - (vectors[chosen].sum(axis=0) + vectors) / size, axis=1)
        gaps[chosen] = np.inf
        chosen.append(gaps.argmin())
    assert herd(vectors, mean, 10) == chosen
