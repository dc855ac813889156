import json
import math
import pickle
from pathlib import Path

import numpy as np
import pytest
from scipy.special import erf

from driftkeep.learners.committee import ERF, RELU
from driftkeep.theory import LVQ, Committee, DivergenceWarning
from driftkeep.theory.averages import erf_i4, generalisation_error
from driftkeep.theory.orthants import orthant_memo, relu_i4

REFERENCE = Path(__file__).with_name("reference_curves.jsonl").read_text().splitlines()
UNITS = {
    "erf": (lambda x: erf(x / 2**0.5), lambda x: (2 / np.pi) ** 0.5 * np.exp(-x * x / 2)),
    "relu": (lambda x: np.maximum(x, 0), lambda x: x >= 0),
}


@pytest.mark.parametrize("line", REFERENCE, ids=range(len(REFERENCE)))
def test_curves_match_the_reference(line):
    settings = json.loads(line)
    expected = settings.pop("error")
    curves = Committee(**settings).solve([0, 0.5, 1, 2, 5, 10, 20, 40])
    assert curves.error == pytest.approx(expected, abs=1e-9)


def test_i4_matches_the_reference():
    C = np.array([[10, 3, 2, -1], [3, 8, 4, 1], [2, 4, 12, 5], [-1, 1, 5, 9]]) / 10
    relu = relu_i4(C, 0, 1, 2, 3, orthant_memo(4), np.empty(4, np.int64))
    assert (round(relu, 12), round(erf_i4(C, 0, 1, 2, 3), 12)) == (0.129874848641, 0.053293068324)


@pytest.mark.parametrize("activation", UNITS)
@pytest.mark.parametrize(("K", "M"), [(1, 3), (2, 2), (4, 2)])
def test_error_and_slopes_match_sampled_inputs(activation, K, M):
    rng = np.random.default_rng(K)
    students = rng.normal(0, 0.4, (K, K + M))
    R, Q = students[:, :M], students @ students.T
    x = rng.standard_normal((300_000, K + M))
    h, b = x @ students.T, x[:, :M]
    g, slope = UNITS[activation]
    miss = g(b).sum(axis=1) - g(h).sum(axis=1)
    pull = 0.7 * (miss + 0.5 * rng.standard_normal(len(x)))[:, None] * slope(h)
    each_dR = pull[:, :, None] * b[:, None]
    each_dQ = pull[:, :, None] * (h + pull)[:, None] + h[:, :, None] * pull[:, None]

    machine = Committee(activation, eta=0.7, noise=0.5, R=R, Q=Q)
    closed_forms = machine.solve([0]).error[0], *machine.slopes(R, Q)
    for exact, samples in zip(closed_forms, (miss**2 / 2, each_dR, each_dQ), strict=True):
        assert (abs(exact - samples.mean(axis=0)) < 4.5 * samples.std(axis=0) / len(x) ** 0.5).all()


@pytest.mark.parametrize("activation", [ERF, RELU])
def test_overflowed_overlaps_have_no_error(activation):
    assert np.isnan(generalisation_error(activation, *np.full((2, 2, 2), np.nan)))


@pytest.mark.parametrize(
    ("settings", "expected"),
    [
        ({"delta": 0.1}, [[2717, 2717], [2150, 2150], [2154, 2154]]),
        ({"delta": 0.1, "variances": 0.05}, [[93, 93], [22, 22], [22, 22]]),
        (
            {"gamma": 0.05, "variances": (0.4, 0.6), "prior": lambda alpha: 0.5 + 0.015 * alpha},
            [[2040, 2915], [1208, 2384], [1009, 2661]],
        ),
    ],
)
def test_lvq_matches_the_reference(settings, expected):
    assert np.rint(1e4 * LVQ(**settings).solve([2, 10, 20]).class_errors).tolist() == expected


def test_lvq_weights_its_errors_by_the_prior_of_the_moment():
    curves = LVQ(prior="0:0.5,20:0.8").solve([10])
    assert curves.error == pytest.approx(curves.class_errors @ [0.65, 0.35])
    assert curves.balanced_error == pytest.approx(curves.class_errors @ [0.5, 0.5])


@pytest.mark.parametrize("activation", UNITS)
def test_a_symmetric_start_never_specialises(activation):
    assert (Committee(activation, start="A").solve([1e5]).specialisation == 0).all()


def test_start_b_is_still_on_the_plateau_at_400():
    plateau, learned = Committee(start="B").solve([400, 1200]).error
    assert plateau > 0.01
    assert learned < 1e-10


@pytest.mark.parametrize(("K", "M"), [(1, 1), (2, 2), (3, 3), (3, 2)])
def test_relu_is_followed_all_the_way_to_perfect_students(K, M):
    error = Committee("relu", eta=0.4, K=K, M=M).solve([600, 1500]).error
    assert error[1] < (1e-12 if K == M else 1e-7)


def test_the_nearly_perfect_relu_tail_matches_a_simulation():
    machine, alphas = Committee("relu", start="aligned"), [60, 75, 90]
    solved = machine.solve(alphas).error
    assert solved[0] > 1e-6 > solved[1]
    assert np.median(machine.simulate(alphas, 30_000, 3).error, axis=0) == pytest.approx(
        solved, rel=0.1
    )


def test_relu_slopes_with_label_noise_are_smooth_to_rounding():
    machine = Committee("relu", noise=1, start="aligned")
    slopes = [machine.slopes(machine.R, (1 + 1e-9 * i) * machine.Q)[1] for i in range(50)]
    assert abs(np.diff(slopes, 2, axis=0)).max() < 1e-13


def test_students_may_start_at_zero():
    machine = Committee("relu", R=np.zeros((2, 2)), Q=np.zeros((2, 2)))
    first, later = machine.solve([0, 20]).error
    assert first == pytest.approx(0.5 + 1 / (2 * math.pi))
    assert later < 0.15


def test_times_come_back_in_the_order_given():
    machine = Committee(delta=0.1)
    assert machine.solve([5, 0, 5, 1]).error == pytest.approx(
        machine.solve([0, 1, 5]).error[[2, 0, 2, 1]]
    )


def test_a_short_burst_of_noise_is_not_stepped_over():
    machine = Committee(noise=[(900, 0), (900, 1), (900.3, 1), (900.3, 0)], start="aligned")
    before, after, _ = machine.solve([899, 900.3, 1000]).error
    assert before < 1e-10
    assert after == pytest.approx(machine.simulate([900.3], 1000, 3).error.mean(), rel=0.25)


def test_divergence_is_announced_with_its_time():
    with pytest.warns(DivergenceWarning, match=r"diverged at α = 1\.37"):
        curves = Committee("relu", eta=3).solve([0, 1, 1.38, 50])
    assert np.isnan(curves.error).tolist() == [False, False, True, True]
    assert curves.to_frame()["diverged_at"][0] == curves.diverged_at


def test_erf_units_that_run_away_keep_a_finite_error():
    with pytest.warns(DivergenceWarning):
        curves = Committee(eta=6).solve([1000])
    assert curves.diverged_at < 1000
    assert 0 < curves.error[0] < 1


@pytest.mark.parametrize("model", [Committee(noise="wave:0,1,5"), LVQ(prior=0.7)])
def test_a_model_can_be_sent_to_another_process(model):
    twin = pickle.loads(pickle.dumps(model))
    np.testing.assert_array_equal(twin.solve([3]).error, model.solve([3]).error)
