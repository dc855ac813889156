import math

import numpy as np
import pytest

from driftkeep import InputError
from driftkeep.learners.committee import ERF, OnlineCommittee, activate


def stream(rows=400):
    rng = np.random.default_rng(0)
    x = rng.uniform(-1.7, 1.7, (rows, 5))
    return x, np.tanh(x[:, 0] - x[:, 1]) + 0.3


def test_the_series_is_erf_and_its_slope():
    for x in [*np.linspace(-9, 9, 4001), 8.5, -8.5, 8.4999999999, math.inf]:
        value, slope = activate(ERF, x)
        assert value == pytest.approx(math.erf(x / 2**0.5), abs=1e-14)
        assert slope == pytest.approx((2 / math.pi) ** 0.5 * math.exp(-x * x / 2), abs=1e-11)


@pytest.mark.parametrize("delay", [0, 3])
def test_it_matches_a_plain_loop(delay):
    x, y = stream()
    y[::7] = np.nan
    committee = OnlineCommittee(5, hidden=4, eta=0.6, gamma=0.02)
    weights, rows = committee.state()["weights"].copy(), np.column_stack([x, np.ones(len(x))])

    def output(row):
        return sum(math.erf(field / 2**0.5) for field in weights @ row)

    expected = []
    for now, row in enumerate(rows):
        expected.append(output(row))
        if now >= delay and not np.isnan(target := y[now - delay]):
            due = rows[now - delay]
            slopes = (2 / math.pi) ** 0.5 * np.exp(-((weights @ due) ** 2) / 2)
            step = 0.6 / 6 * (target - output(due)) * np.outer(slopes, due)
            weights = (1 - 0.02 / 6) * weights + step
    assert committee.predict_then_learn(x, y, delay) == pytest.approx(expected, abs=1e-9)


def test_stopping_and_restoring_changes_nothing_with_labels_pending():
    x, y = stream()
    whole = OnlineCommittee(5).predict_then_learn(x, y, delay=10)
    pieces, state = [], OnlineCommittee(5).state()
    for part in np.split(np.arange(len(x)), [3, 3, 8, 200]):
        committee = OnlineCommittee(5, seed=9)
        committee.restore(state)
        pieces.append(committee.predict_then_learn(x[part], y[part], delay=10))
        state = committee.state()
    assert np.concatenate(pieces).tolist() == whole.tolist()


@pytest.mark.parametrize("activation", ["erf", "relu"])
def test_it_follows_a_target_that_flips(activation):
    x, y = stream(4000)
    y[2000:] *= -1
    committee = OnlineCommittee(5, activation=activation)
    committee.predict_then_learn(x, y)
    assert np.std(committee.predict(x[2000:]) - y[2000:]) < 0.5 * y.std()


def test_running_away_is_refused_and_leaves_the_weights_alone():
    committee = OnlineCommittee(5, activation="relu", eta=1e4)
    before = committee.state()["weights"].copy()
    x, y = stream()
    with pytest.raises(InputError, match="smaller eta"):
        committee.predict_then_learn(x, 1e3 * y)
    assert (committee.state()["weights"] == before).all()
