"""Drift on a schedule, teachers that take turns, and replay."""

import numpy as np
import pytest

from driftkeep import InputError, theory
from driftkeep.theory import LVQ, Committee

START = {"R": [[0.3, 0], [0.05, 0.2]], "Q": [[0.5, 0.1], [0.1, 0.4]]}
RETURN = [(4, 2), (8, 1)]
ALPHAS = [0, 3, 4, 6, 8, 11]
CHANGING = [
    Committee(delta="0:0,4:0,4:0.5,8:0.5,8:0", **START),
    Committee("relu", delta="wave:0,0.3,6", noise="0:0,10:0.5", **START),
    Committee(delta=lambda alpha: 0.03 * alpha, switches=RETURN, **START),
    Committee("relu", switches="3:2,6:3,9:1", similarity=-0.3, replay=0.4, gamma=0.05, **START),
    Committee(switches=RETURN, similarity=-1, replay=0.2, **START),
    LVQ(delta="0:0,10:0.3", switches=RETURN, replay=0.3, prior=0.6),
]


@pytest.mark.parametrize("model", CHANGING)
@pytest.mark.parametrize(("method", "n", "runs"), [("chain", 4000, 32), ("explicit", 300, 20)])
def test_simulations_follow_the_equations(model, method, n, runs):
    simulated, solved = model.simulate(ALPHAS, n, runs, method=method), model.solve(ALPHAS)
    for name in ("error", "R", "Q", *["teacher_errors"] * (model.teachers.count > 1)):
        each = getattr(simulated, name)
        slack = 4.5 * each.std(axis=0) / runs**0.5 + 1e-9
        assert (abs(each.mean(axis=0) - getattr(solved, name)) <= slack).all(), name


@pytest.mark.parametrize(
    "same",
    [{"delta": "0:0.1,5:0.1"}, {"delta": "wave:0.1,0.1,3"}, {"delta": lambda alpha: 0.1}],
)
def test_a_constant_schedule_gives_the_curves_of_a_number(same):
    plain = Committee(delta=0.1, **START)
    scheduled = plain.replace(**same)
    assert scheduled.solve(ALPHAS).error == pytest.approx(plain.solve(ALPHAS).error, abs=1e-10)
    for method in ("chain", "explicit"):
        one, other = (each.simulate(ALPHAS, 50, 2, method=method) for each in (plain, scheduled))
        np.testing.assert_array_equal(one.R, other.R)


def test_a_switch_to_an_equal_teacher_changes_nothing():
    plain = Committee(delta=0.1, **START)
    switched = plain.replace(switches=RETURN, similarity=1, replay=0.5)
    assert switched.solve(ALPHAS).error == pytest.approx(plain.solve(ALPHAS).error, abs=1e-9)


def test_a_switch_wakes_students_at_rest_and_counts_from_its_own_time():
    curves = Committee(switches=[(1e6, 2)], start="aligned").solve([1e6 - 1, 1e6, 1e6 + 1000])
    jump = 2 * (1 / 3 - 2 / np.pi * np.arcsin(0.5 / 2))
    assert curves.error == pytest.approx([0, jump, 0], abs=1e-9)
    assert curves.to_frame()["error_teacher_1"].to_list() == pytest.approx([0, 0, jump], abs=1e-9)


def test_the_equations_never_tell_apart_the_units_of_an_unrelated_teacher():
    machine = Committee(switches=[(50, 2)], similarity=0, start="aligned")
    assert (machine.solve([5000]).specialisation == 0).all()


def test_a_short_burst_of_drift_is_not_stepped_over():
    machine = Committee(eta=0, delta="900:0,900:2,900.5:2,900.5:0", R=np.eye(2), Q=np.eye(2))
    assert machine.solve([1000]).R[0] == pytest.approx(np.eye(2) / np.e, abs=1e-6)


def test_a_table_of_inputs_gives_each_teachers_error():
    machine = Committee(switches=RETURN, **START)
    table = np.random.default_rng(0).standard_normal((4000, 200))
    measured = machine.simulate(ALPHAS, runs=4, inputs=table).teacher_errors.mean(axis=0)
    assert measured == pytest.approx(machine.solve(ALPHAS).teacher_errors, rel=0.25)


@pytest.mark.parametrize(
    ("ask", "message"),
    [
        (lambda: Committee(switches="100"), "pairs in order of time"),
        (lambda: Committee(switches="10:b"), "pairs in order of time"),
        (lambda: Committee(switches=[(5, 2), (3, 1)]), "pairs in order of time"),
        (lambda: Committee(switches=[(5, 0)]), "number must be a whole number from 1"),
        (lambda: Committee(switches=[(5, 3)], similarity=-0.9), "from -0.5 to 1"),
        (lambda: Committee(replay=2), "replay must be"),
        (lambda: Committee(delta="0:0,5:20").simulate([5], n=10), "can't be above n"),
        (lambda: Committee(switches=RETURN).slopes(np.eye(2), np.eye(2)), "R must have"),
        (lambda: theory.final_error(Committee(switches=RETURN)), "give a time"),
        (lambda: theory.best_eta(Committee(delta="0:0,5:1")), "give a time"),
    ],
)
def test_bad_settings_are_explained(ask, message):
    with pytest.raises(InputError, match=message):
        ask()
