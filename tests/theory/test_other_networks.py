"""Networks that are only simulated, beside plain NumPy."""

import numpy as np
import pytest
from scipy.special import ndtr

from driftkeep import InputError, theory
from driftkeep.learners.committee import ACTIVATIONS, ERF, RELU, activate
from driftkeep.theory import Committee
from driftkeep.theory.averages import generalisation_error
from driftkeep.theory.networks import sampled_error

START = {"R": [[0.3, 0], [0.05, 0.2]], "Q": [[0.5, 0.1], [0.1, 0.4]]}
UNITS = {
    "tanh": np.tanh,
    "leaky_relu": lambda x: np.maximum(x, 0.1 * x),
    "gelu": lambda x: x * ndtr(x),
}


def slope(g, x):
    return (g(x + 1e-6) - g(x - 1e-6)) / 2e-6


def plain_runs(machine, n, steps, runs):
    """Gradient descent as it is defined, without drift. Gives R, Q, V and a sampled error."""
    rng, g, deep = np.random.default_rng(0), UNITS[machine.activation], len(machine.V)
    rate, shrink = machine.eta / n, 1 - machine.gamma / n
    rest = np.linalg.cholesky(machine.Q - machine.R @ machine.R.T)
    W = np.tile(np.hstack([machine.R, rest, np.zeros((2, n - 4))]), (runs, 1, 1))
    V = np.tile(machine.V, (runs, 1, 1))

    def miss(x):
        target, output = g(x[:, :2]), g(W @ x)
        if deep:
            target, output = g(machine.teacher_V @ target), g(V @ output)
        return target.sum(axis=1, keepdims=True) - output.sum(axis=1, keepdims=True)

    for _ in range(steps):
        x = rng.standard_normal((runs, n, 1))
        back = rate * miss(x)
        if deep:
            second = back * slope(g, V @ g(W @ x))
            back, V = V.mT @ second, shrink * V + second * g(W @ x).mT
        W = shrink * W + back * slope(g, W @ x) * x.mT
    error = np.mean(miss(rng.standard_normal((runs, n, 20))) ** 2 / 2, axis=(1, 2))
    return W[..., :2], W @ W.mT, V, error


@pytest.mark.parametrize("name", UNITS)
def test_activations_and_their_slopes(name):
    x = np.linspace(-10, 10, 400)
    found = np.array([activate(ACTIVATIONS[name], each) for each in x])
    np.testing.assert_allclose(found.T, [UNITS[name](x), slope(UNITS[name], x)], atol=1e-8)


@pytest.mark.parametrize("method", ["chain", "explicit"])
@pytest.mark.parametrize(
    ("activation", "second_layer"), [("tanh", 0), ("gelu", 0), ("leaky_relu", 3), ("tanh", 2)]
)
def test_simulations_match_plain_gradient_descent(activation, second_layer, method):
    machine = Committee(activation, second_layer=second_layer, eta=0.4, gamma=0.1, **START)
    found = machine.simulate([3], 8, 500, method=method, jobs=1)
    simulated = found.R, found.Q, found.V, found.error
    for ours, plain in zip(simulated, plain_runs(machine, 8, 24, 4000), strict=True):
        if plain.size:
            slack = 4.5 * np.hypot(ours.std(axis=0)[0] / 500**0.5, plain.std(axis=0) / 4000**0.5)
            assert (abs(ours.mean(axis=0)[0] - plain.mean(axis=0)) < slack).all()


@pytest.mark.parametrize("kind", [ERF, RELU])
@pytest.mark.parametrize("off", [1, 1e-3])
def test_the_sampled_error_is_within_a_percent_of_a_closed_form(kind, off):
    students = np.eye(3, 6) + off * np.random.default_rng(0).normal(0, 0.4, (20, 3, 6))
    R, Q = students[..., :3], students @ students.mT
    exact = generalisation_error(kind, R, Q)
    assert sampled_error(kind, R, Q, None, np.empty((0, 3))) == pytest.approx(exact, rel=0.01)


def test_two_hidden_layers_learn_one_teacher_and_then_another():
    machine = Committee("tanh", second_layer=2, start="aligned", switches=[(150, 2)])
    curves = machine.simulate([0, 149, 150, 300], 100, 2, method="explicit")
    start, learned, switched, relearned = curves.error.mean(axis=0)
    assert max(learned, relearned) < min(start, switched) / 20
    assert curves.to_frame()["V_2_1"][0] == machine.V[1, 0]


def test_a_sweep_simulates_what_it_cannot_solve():
    table = theory.sweep(Committee(), 5, activation=["erf", "GELU"], n=100, jobs=1)
    assert table["error"].is_null().to_list() == [False, True]
    assert (table["simulated_error"] > 0).all()


@pytest.mark.parametrize("machine", [Committee("Leaky ReLU"), Committee(second_layer=2)])
@pytest.mark.parametrize("ask", [lambda machine: machine.solve([1]), theory.critical_eta])
def test_the_equations_refuse_them(machine, ask):
    with pytest.raises(InputError, match="simulate instead"):
        ask(machine)
