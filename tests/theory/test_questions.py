import math

import numpy as np
import pytest

from driftkeep import InputError, theory
from driftkeep.theory import LVQ, Committee


@pytest.mark.parametrize(
    ("activation", "eta", "expected", "digits"),
    [("erf", 0.5, 0.02822, 5), ("relu", 0.5, 0.08202, 5), ("erf", 0.1, 0.00614, 5)],
)
def test_critical_delta(activation, eta, expected, digits):
    assert round(theory.critical_delta(Committee(activation, eta=eta)), digits) == expected


def test_specialisation_is_lost_at_the_critical_delta_with_decay_and_noise():
    machine = Committee("relu", eta=0.3, gamma=0.01, noise=0.2)
    deltas = theory.critical_delta(machine) * np.array([0.97, 1.03])
    below, above = theory.sweep(machine, delta=deltas, jobs=1)["specialisation"]
    assert below > 0.05
    assert above < 1e-6


def test_critical_delta_is_zero_where_decay_prevents_specialising():
    assert theory.critical_delta(Committee(gamma=0.2)) == 0


def test_critical_eta():
    assert round(theory.critical_eta(Committee("erf")), 3) == 2.307
    assert theory.critical_eta(Committee("relu")) == pytest.approx(3 - math.sqrt(3))


@pytest.mark.parametrize("K", [1, 3])
def test_the_critical_eta_separates_convergence_from_its_lack(K):
    machine = Committee(R=np.eye(K), Q=1.0001 * np.eye(K))
    eta = theory.critical_eta(machine)
    below, above = (theory.final_error(machine.replace(eta=f * eta), 800) for f in (0.98, 1.02))
    assert below < 1e-5 < 1e-3 < above


def test_the_runaway_eta_is_where_solving_starts_to_diverge():
    machine = Committee("relu", delta=0.01)
    eta = theory.runaway_eta(machine)
    assert eta == pytest.approx(1.26, abs=0.01)
    assert not machine.replace(eta=0.999 * eta).solve([400]).divergence
    with pytest.warns(theory.DivergenceWarning):
        machine.replace(eta=1.001 * eta).solve([400])


def test_best_eta():
    eta, error = theory.best_eta(Committee("relu", delta=0.05))
    assert (round(eta, 2), round(error, 4)) == (0.66, 0.1306)


def test_best_eta_finds_the_deeper_of_two_dips():
    eta, error = theory.best_eta(Committee(delta=0.01, K=4), until=800, window=75)
    assert (round(eta, 2), round(error, 4)) == (0.21, 0.0263)


def test_best_gamma():
    gamma, error = theory.best_gamma(Committee(delta=0.1, start="aligned"))
    assert (round(gamma, 3), round(error, 4)) == (0.079, 0.0818)


def test_final_error():
    assert round(theory.final_error(Committee("relu", delta=0.05)), 4) == 0.1376
    assert theory.final_error(Committee()) < 1e-10
    assert round(theory.final_error(LVQ(delta=0.1), until=20), 4) == 0.2154


def test_the_plateau_lengthens_with_the_logarithm_of_the_asymmetry():
    Q = 0.49 + 0.01 * np.eye(2)
    lengths = [theory.plateau_length(Committee(R=x * np.eye(2), Q=Q)) for x in (1e-2, 1e-4, 1e-6)]
    first, second = np.diff(lengths)
    assert first > 100
    assert second == pytest.approx(first, rel=0.05)
    assert theory.plateau_length(Committee(delta=0.03)) == math.inf
    assert theory.plateau_length(Committee(K=1, M=1)) == 0


def test_a_sweep_has_a_row_for_each_combination_on_any_number_of_cores():
    grid = {"activation": ["erf", "relu"], "eta": [0.5, 3.0], "n": 500}
    machine = Committee(delta=0.1, noise=lambda alpha: 0.1)
    table = theory.sweep(machine, 20, jobs=1, **grid)
    assert table.equals(theory.sweep(machine, 20, jobs=2, **grid))
    assert table["error"][2] == pytest.approx(machine.replace(activation="relu").solve(20).error[0])
    assert table["simulated_error"][2] == pytest.approx(table["error"][2], abs=0.02)
    assert table["diverged_at"].is_null().to_list() == [True, True, True, False]
    assert table["runs_diverged"].to_list() == [0, 0, 0, 5]


@pytest.mark.parametrize(
    ("attempt", "message"),
    [
        (lambda: Committee(R=np.zeros((2, 2)), Q=[[0.5, 0.59], [0.59, 0.5]]), "eigenvalue -0.09"),
        (lambda: Committee(R=[[1, 1]], Q=[[1]]), "no vectors have these overlaps"),
        (lambda: Committee(R=np.zeros((2, 2)), Q=[[1, 0.1], [0, 1]]), "symmetric"),
        (lambda: Committee(R=np.zeros((3, 2)), Q=np.eye(2)), "R must be 3 × 2 and Q 3 × 3"),
        (lambda: Committee(R=[[0, 0], [0]], Q=np.eye(2)), "R must be a matrix"),
        (lambda: Committee(R=np.eye(2)), "both R and Q"),
        (lambda: Committee("sine"), "one of erf, relu, tanh"),
        (lambda: Committee(start="D"), "start must be one of"),
        (lambda: Committee(eta=math.nan), "eta must be a number"),
        (lambda: Committee(delta=-1), "delta must be a number"),
        (lambda: Committee(K=2.5), "K must be a whole number"),
        (lambda: Committee(K=10**9), "K must be a whole number"),
        (lambda: Committee(noise="loud"), "wave:LOW,HIGH,PERIOD"),
        (lambda: Committee(noise="5:0,1:1"), "in order of time"),
        (lambda: Committee().replace(rate=1), "'rate' is not one of the settings"),
        (lambda: Committee().solve([]), "at least one"),
        (lambda: Committee().solve([-1]), "times from 0"),
        (lambda: Committee("relu", K=200).solve([1]), "simulate instead"),
        (lambda: Committee().simulate([1], n=6), "n ≥ K [+] 2M [+] 1 = 7"),
        (lambda: Committee().simulate([1], n=3, method="explicit"), "at least 4 dimensions"),
        (lambda: Committee().simulate([1], n=10**9, method="explicit"), "in memory"),
        (lambda: Committee().simulate(range(1000), runs=10**6), "in memory"),
        (lambda: Committee().simulate([1e11]), "solve the equations"),
        (lambda: Committee().simulate([1], seed=-1), "seed must be"),
        (lambda: Committee(delta=20).simulate([1], n=10), "can't be above n"),
        (lambda: Committee().simulate([1], inputs=np.eye(9), method="chain"), "Gaussian"),
        (lambda: Committee().simulate([1], inputs=np.eye(9), n=1000), "9 columns"),
        (lambda: LVQ(prior=1.2), "prior must be a number from 0 to 1"),
        (lambda: LVQ(prior=lambda alpha: alpha).solve([2]), "prior at α = 1"),
        (lambda: LVQ(R=np.zeros((2, 2)), Q=np.ones((2, 2))), "start apart"),
        (lambda: theory.final_error(LVQ(prior="0:0.5,9:0.7")), "never settles"),
        (lambda: theory.best_eta(Committee()), "give a delta"),
        (lambda: theory.critical_eta(Committee(K=3)), "as many students as teachers"),
        (lambda: theory.critical_delta(LVQ()), "about committee machines"),
        (lambda: theory.sweep(Committee(), n=[100]), "until"),
        (lambda: theory.sweep(Committee(), eta=range(999), delta=range(999)), "number of points"),
    ],
)
def test_bad_settings_are_refused_with_the_reason(attempt, message):
    with pytest.raises(InputError, match=message):
        attempt()
