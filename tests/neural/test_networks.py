"""The built-in networks, and networks and strategies that users bring."""

import math

import numpy as np
import pytest
import torch
from torch import nn

from driftkeep import InputError
from driftkeep.contract import Problem
from driftkeep.neural import Strategy
from driftkeep.neural.networks import DropHalf


def own_network(activation=nn.ReLU, width=16):
    return nn.Sequential(nn.Linear(12, width), nn.BatchNorm1d(width), activation(), nn.Dropout(0.2))


class Recurrent(nn.Module):
    def __init__(self):
        super().__init__()
        self.lstm = nn.LSTM(3, 16, batch_first=True)

    def forward(self, windows):
        return self.lstm(windows.transpose(1, 2))[0].amax(dim=1)


class Anchor(Strategy):
    def __init__(self, pull=1.0):
        self.pull, self.before = pull, None

    def penalty(self, model, batch, outputs):
        if self.before is None:
            return None
        return self.pull * (model.trunk[0].weight - self.before).square().sum()

    def end_stage(self, model, rows):
        self.before = model.trunk[0].weight.detach().clone()


def waves(cycles, seed=0):
    phases = np.random.default_rng(seed).uniform(0, 7, size=(40, 3, 1))
    x = cycles / 3 * np.sin(phases + np.arange(16) * 2 * np.pi * cycles / 16)
    return x.astype(np.float32), np.full(40, f"{cycles} cycles", dtype=object)


@pytest.mark.parametrize("network", ["cnn", Recurrent()], ids=["cnn", "lstm"])
@pytest.mark.parametrize("name", ["replay+ewc:strength=1", "icarl", "masks", "progressive"])
def test_networks_on_raw_windows(bench, name, network):
    learner = bench.learner(name, bench.recordings, network=network, epochs=25, learning_rate=0.01)
    assert learner.reads == "windows"
    for cycles in (1, 5):
        learner.learn(*waves(cycles))
        learner.end_stage()
    for cycles in (1, 5):
        x, y = waves(cycles, seed=1)
        assert np.mean(learner.predict(x) == y) > 0.9


@pytest.mark.parametrize("shape", [(1, 1), (1, 2), (8, 3), (6, 7)])
def test_the_cnn_takes_windows_of_any_shape(bench, shape):
    learner = bench.learner("replay:cnn", Problem(12, "classification", *shape), epochs=20)
    x = np.ones((20, *shape), np.float32) * np.resize([1, -1], 20)[:, None, None]
    learner.learn(x, ["up", "down"] * 10)
    learner.end_stage()
    assert learner.predict(x[:2]).tolist() == ["up", "down"]


def test_drop_half_is_dropout():
    torch.manual_seed(0)
    kept = DropHalf()(torch.ones(4000, 16))
    assert kept.unique().tolist() == [0, 2]
    np.testing.assert_allclose(kept.mean(dim=0), 1, atol=0.06)
    np.testing.assert_allclose(kept.T.corrcoef(), np.eye(16), atol=0.06)
    assert DropHalf().eval()(kept) is kept


def test_a_users_network_does_not_decay_unless_they_ask(bench):
    learner = bench.learner("replay", network=nn.Linear(12, 4))
    assert learner.members[0].settings.weight_decay == 0
    assert bench.learner("replay").members[0].settings.weight_decay > 0


def test_the_cnn_keeps_no_batch_statistics(bench):
    model = bench.learner("finetune:cnn", bench.recordings).members[0].model
    assert not list(model.buffers())


@pytest.mark.parametrize("activation", ["erf", "relu"])
def test_a_committee_is_a_sum_of_units_with_fixed_weights(bench, activation):
    learner = bench.teach(bench.learner("committee", units=4, activation=activation), "ab")
    model, (x, _) = learner.members[0].model, bench.rows("ab")
    weight, bias = (tensor.detach().numpy() for tensor in model.parameters())
    fields = x @ weight.T + bias
    units = np.vectorize(math.erf)(fields / 2**0.5) if activation == "erf" else fields.clip(0)
    expected = units.reshape(-1, 2, 4) @ [1, -1, 1, -1]
    np.testing.assert_allclose(model.apply_to(x, model), expected, atol=1e-4)
    assert bench.accuracy(learner, "ab") == 1


def test_members_of_a_deep_committee_average_their_answers(bench):
    x, _ = bench.rows("abc")
    alone = [bench.learner("committee:layers=3", seed=seed) for seed in range(3)]
    answers = [bench.teach(learner, "ab").predict_proba(x) for learner in alone]
    together = bench.teach(bench.learner("committee:layers=3:members=3"), "ab")
    assert not np.allclose(answers[0], answers[1])
    np.testing.assert_allclose(together.predict_proba(x), np.mean(answers, axis=0), atol=1e-6)


def test_a_users_network_is_loaded_by_passing_the_module(bench, method):
    network = own_network()
    untouched = network[0].weight.detach().clone()
    learner = bench.teach(bench.learner(method, network=network), "ab", "cd")
    twin = bench.learner(method, network=own_network())
    twin.restore(bench.reopened(learner.state()))
    for each in (learner, twin):
        bench.teach(each, "ae")
        bench.teach(each, "f", each=1)
    assert bench.saved(twin.state()) == bench.saved(learner.state())
    assert torch.equal(network[0].weight, untouched)


@pytest.mark.parametrize("other", ["mlp", own_network(nn.Tanh), own_network(width=8)])
def test_loading_without_the_users_network_says_what_to_pass(bench, other):
    state = bench.teach(bench.learner("replay", network=own_network()), "ab").state()
    with pytest.raises(InputError, match=r"your own network, a Sequential.*network=\.\.\."):
        bench.learner("replay", network=other).restore(state)


def test_the_memory_layout_of_a_users_weights_does_not_matter(bench):
    networks = [nn.Linear(12, 16), nn.Linear(12, 16)]
    networks[1].load_state_dict(networks[0].state_dict())
    networks[1].weight.data = networks[1].weight.data.T.contiguous().T
    learners = [bench.teach(bench.learner("finetune", network=each), "ab") for each in networks]
    assert len({bench.saved(learner.state()) for learner in learners}) == 1


def test_weights_that_the_user_froze_stay_as_they_are(bench):
    network = own_network()
    network[0].requires_grad_(False)
    learner = bench.teach(bench.learner("ewc", network=network), "ab", "cd")
    assert torch.equal(learner.members[0].model.trunk[0].weight, network[0].weight)


def test_a_network_that_fits_no_input_is_refused(bench):
    with pytest.raises(InputError, match=r"\(rows, 12\).*\(rows, 3, 16\)"):
        bench.learner("replay", bench.recordings, network=nn.Linear(5, 5))
    with pytest.raises(InputError, match="feature table has none"):
        bench.learner("replay:cnn")


def test_reads_settles_a_network_that_fits_either_input(bench):
    network = nn.Sequential(nn.Flatten(), nn.LazyLinear(4))
    assert bench.learner("replay", bench.recordings, network=network).reads == "features"
    learner = bench.learner("replay", bench.recordings, network=network, reads="windows")
    assert learner.reads == "windows"


def test_a_users_strategy_takes_options_combines_and_is_saved(bench):
    def first_layer_moved(learner):
        before = bench.teach(learner, "ab").members[0].strategies[1].before
        return (bench.teach(learner, "cd").members[0].strategies[1].before - before).norm()

    learner = bench.learner(["replay", Anchor], pull=50)
    assert first_layer_moved(learner) < first_layer_moved(bench.learner(["replay", Anchor(0)])) / 3
    state, twin = bench.reopened(learner.state()), bench.learner(["replay", Anchor])
    twin.restore(state)
    assert len({bench.saved(bench.teach(each, "ef").state()) for each in (learner, twin)}) == 1
    with pytest.raises(InputError, match=r"Replay, Anchor, not Replay: .* method=\.\.\."):
        bench.learner("replay").restore(state)


def test_an_attribute_that_cannot_be_saved_is_named(bench):
    with pytest.raises(InputError, match=r"Anchor\.pull can't be saved"):
        bench.learner(Anchor(pull=nn.ReLU())).state()


@pytest.mark.parametrize("network", ["mlp", own_network()])
def test_pytorchs_settings_neither_change_nor_matter(bench, network):
    threads, files = torch.get_num_threads(), set()
    try:
        torch.set_num_threads(2)
        for seed, context in enumerate([torch.enable_grad, torch.no_grad, torch.inference_mode]):
            random = torch.manual_seed(seed).get_state()
            with context():
                learner = bench.teach(bench.learner("ewc", network=network), "ab", "cd")
                learner.predict(bench.rows("a")[0])
            files.add(bench.saved(learner.state()))
            assert torch.equal(torch.get_rng_state(), random)
            assert torch.get_num_threads() == 2
    finally:
        torch.set_num_threads(threads)
    assert len(files) == 1


needs_cuda = pytest.mark.skipif(not torch.cuda.is_available(), reason="needs a CUDA device")


@needs_cuda
@pytest.mark.parametrize("network", ["cnn", Recurrent()], ids=["cnn", "lstm"])
def test_windows_on_a_gpu(bench, network):
    method = "replay+ewc:strength=1:device=cuda"
    learner = bench.learner(method, bench.recordings, network=network, epochs=25)
    for cycles in (1, 5):
        learner.learn(*waves(cycles))
        learner.end_stage()
    assert np.mean(learner.predict(waves(1, seed=1)[0]) == "1 cycles") > 0.9


@needs_cuda
def test_a_model_trained_on_a_gpu_opens_on_the_cpu(bench, method):
    random = torch.cuda.get_rng_state()
    learner = bench.learner(method, network=own_network(), device="cuda")
    bench.teach(learner, "ab", "cd")
    twin = bench.learner(method, network=own_network())
    twin.restore(bench.reopened(learner.state()))
    x, _ = bench.rows("abcd")
    np.testing.assert_allclose(twin.predict_proba(x), learner.predict_proba(x), atol=1e-3)
    assert torch.equal(torch.cuda.get_rng_state(), random)
