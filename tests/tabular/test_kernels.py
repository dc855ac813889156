"""Each kernel beside its plain twin."""

import numpy as np
import pytest
from scipy.special import softmax

from driftkeep.learners.expansion import UNIT, Expansion
from driftkeep.tabular import committee, follower, kalman, steps
from driftkeep.tabular.layer import UNITS, layer_for
from driftkeep.tabular.members import LAST, LONG, MEMBERS
from driftkeep.tabular.memory import Setup
from driftkeep.tabular.mixture import Mixture
from driftkeep.tabular.neighbours import Ballot, Neighbours, round_points, vote_rounded, votes
from driftkeep.tabular.rows import Rows
from driftkeep.tabular.scaling import fit_scaling
from driftkeep.tabular.waiting import Waiting, pop, push

pytestmark = pytest.mark.parametrize("rng", [np.random.default_rng(seed) for seed in range(3)])


def test_scaling_pulls_in_tails_and_skips_gaps(rng):
    x = np.c_[rng.standard_cauchy(400), rng.normal(1e9, 1, 400), np.full(400, 0.1)]
    x[:200:10] = np.nan
    known = np.sort(x[~np.isnan(x[:, 0])], axis=0)
    trimmed = np.clip(known, known[9], known[-10])[:, :2]
    z = np.nan_to_num((x[:, :2] - trimmed.mean(axis=0)) / trimmed.std(axis=0))
    drawn_in = np.where(abs(z) > 3, np.sign(z) * (3 + np.log1p(np.clip(abs(z) - 3, 0, 1e3))), z)
    np.testing.assert_allclose(
        fit_scaling(x).standardised(x), np.c_[drawn_in, np.zeros(400)], atol=1e-4
    )


@pytest.mark.parametrize(("rows", "width"), [(3, 1), (70, 4), (500, 7)])
def test_votes_are_those_of_the_nearest_rows(rng, rows, width):
    stored = rng.integers(0, 20, (rows, width)).astype(np.float32)
    asked = rng.integers(0, 20, (20, width)).astype(np.float32)
    y, weight = rng.normal(size=rows), rng.uniform(1, 3, rows)
    distances = abs(asked[:, None] - stored).sum(axis=2)
    nearest = distances.argsort(axis=1, kind="stable")[:, :12]
    says = weight[nearest] / (np.take_along_axis(distances, nearest, axis=1) + 1e-3) ** 3
    found = votes(Neighbours(stored.T.copy(), y, weight), asked, False, 1)
    np.testing.assert_allclose(found[:, 0], np.average(y[nearest], 1, says), atol=1e-5)


@pytest.mark.parametrize(("width", "wildness"), [(1, 1), (7, 1), (100, 1), (1, 1e4), (7, 1e4)])
def test_rounded_distances_are_near_the_true_ones_and_never_overflow(rng, width, wildness):
    points = (wildness * rng.normal(size=(200, width))).astype(np.float32)
    round_points(points, whole := np.empty(points.shape, np.int16))
    near, y = Neighbours(whole[1:].T.copy(), rng.normal(size=199), np.ones(199)), np.zeros(1)
    vote_rounded(near, ballot := Ballot.among(near), 199, points[0], False, y)
    assert ballot.distances.tolist() == abs(whole[1:].astype(int) - whole[0]).sum(axis=1).tolist()
    assert ballot.nearest.tolist() == ballot.distances.argsort(kind="stable")[:12].tolist()
    if wildness == 1:
        exact = abs(points[1:] - points[0]).sum(axis=1)
        steps_per_unit = 32_000 / (4 * width + 16)
        np.testing.assert_allclose(ballot.distances / steps_per_unit, exact, 0.01, 1e-3)


def test_steps_are_found_and_measured(rng):
    series = rng.normal(size=(40, 1)) + 2 * (np.arange(40) >= 25)[:, None]
    left = [
        np.r_[series[:i, 0] - series[:i].mean(), series[i:, 0] - series[i:].mean()]
        for i in range(1, 40)
    ]
    start = 1 + np.square(left).sum(axis=1).argmin()
    rest, size = left[start - 1], series[start:].mean() - series[:start].mean()
    variance = rest.var() / start + max(rest.var(), rest[start:].var()) / (40 - start)
    alike = max(rest[1:] @ rest[:-1] / (rest @ rest) + 3 / 40, 0)
    starts, explained = steps.likeliest_start(series)
    assert (starts[0], explained[0]) == (start, pytest.approx(40 * (series.var() - rest.var())))
    sureness = size / np.sqrt(variance * (1 + alike) / (1 - alike))
    np.testing.assert_allclose(np.ravel(steps.steps(series, starts)), [size, sureness], rtol=1e-5)


def test_the_place_and_spread_of_batches(rng):
    z = rng.normal(size=(70, 3)).astype(np.float32)
    batches = (z - z.mean(axis=0))[:64].reshape(2, 32, 3)
    expected = np.hstack([batches.mean(axis=1), abs(batches).mean(axis=1)])
    np.testing.assert_allclose(steps.place_and_spread(z, 32), expected, atol=1e-6)


def test_waiting_labels_leave_by_due_date_and_then_by_row(rng):
    queue, left = Waiting.new(50, 1, 1), []
    queue.due[:], queue.number[:] = rng.integers(0, 9, 50), np.arange(50)
    for waiting in range(50):
        push(queue, waiting)
    for waiting in range(50, 0, -1):
        left.append(queue.order[0])
        pop(queue, waiting)
    assert left == queue.due.argsort(kind="stable").tolist()


def test_the_layer_is_the_recognisers_without_its_rounding(rng):
    points = (rng.integers(-40, 40, (30, 5)) / UNIT).astype(np.float32)
    theirs = Expansion(5, 5 + UNITS, 3)(points) / UNIT
    expected = np.c_[
        np.full(30, 0.5), points * 0.7 / np.sqrt(5), theirs[:, 5:] / np.sqrt(2 * UNITS)
    ]
    np.testing.assert_allclose(layer_for(5, 3).hidden(points), expected, atol=1e-6)


def test_slopes_match_finite_differences(rng):
    layer, weights = layer_for(3, 0), rng.normal(size=(4 + UNITS, 2))
    points = rng.normal(size=(200, 3)).astype(np.float32)
    hidden = layer.hidden(points)
    steps = [
        (layer.hidden(points + step) - hidden) @ weights for step in np.eye(3, dtype="f") / 1e3
    ]
    expected = (np.square(steps) * 1e6).sum(axis=2).mean(axis=1)
    np.testing.assert_allclose(layer.mean_squared_slopes(hidden, weights), expected, rtol=0.02)


def test_trackers_are_kalman_filters(rng):
    trackers = kalman.Trackers.new(8, 2)
    weights, covariance = trackers.weights.copy(), trackers.covariance.copy()
    for h, target in zip(rng.normal(size=(40, 8)), rng.normal(size=(40, 2)), strict=True):
        kalman.track(trackers, h, target, 0.5, np.empty(8))
        for w, p, walk in zip(weights, covariance, kalman.WALKS, strict=True):
            p += 0.5 * walk * np.eye(8)
            gain = p @ h / (1 + h @ p @ h)
            w += np.outer(target - w @ h, gain)
            p -= np.outer(gain, h @ p)
    np.testing.assert_allclose(trackers.weights, weights, atol=1e-9)


def test_a_direction_that_the_data_never_moves_stays_bounded(rng):
    trackers = kalman.Trackers.new(4, 1)
    for value in rng.normal(size=1_000):
        kalman.track(trackers, np.array([value, 0, 0, 0]), np.array([value]), 1.0, np.empty(4))
    assert trackers.covariance.max() <= 101


def test_the_mixer_takes_a_newton_step_on_the_log_loss(rng):
    mixer, opinions = kalman.Mixer.new(4, True), rng.random((3, 4))
    gradient = opinions[1] - softmax(opinions @ mixer.weights) @ opinions
    curvature = np.linalg.inv(mixer.covariance) + np.outer(gradient, gradient)
    expected = mixer.weights + np.linalg.solve(curvature, gradient)
    kalman.reweigh(mixer, opinions, 0.0, True, 1.0, 1, np.empty(11))
    np.testing.assert_allclose(mixer.weights, expected, atol=1e-3)


def test_a_row_gets_the_opinion_of_the_long_memory_and_the_last_label(rng):
    x, y = rng.normal(size=(300, 3)), rng.normal(size=300)
    mixture = Mixture(3, Setup(classify=False, seed=0))
    mixture.predict_then_learn(x, y, 0)
    members, opinions, scores = mixture.members, np.zeros((1, MEMBERS)), np.zeros(1)
    assert follower.ask(members, x[0], 1, 0, opinions, scores)
    level = members.status["level"][0]
    long = mixture._memory.ridge_scores(x[:1])
    np.testing.assert_allclose(opinions[0, [LONG, LAST]], [long[0, 0], y[-1]], atol=1e-4)
    np.testing.assert_allclose(scores, level + (opinions - level) @ members.mixer.weights)


def test_running_scales(rng):
    x = rng.normal(5, 2, (30, 2))
    x[[4, 9], 0] = np.nan
    expected = [[f(x[: i + 1], axis=0) for i in range(30)] for f in (np.nanmean, np.nanstd)]
    np.testing.assert_allclose(committee._running_scales(x, np.zeros((3, 2))), expected)


def test_a_thinned_sample_keeps_rare_classes_and_each_class_weight(rng):
    sample, y = Rows.empty(1), (rng.random(50_000) < 0.001).astype(float)
    for rows in np.split(np.arange(50_000), 50):
        new = Rows(rows[:, None] * 1.0, y[rows], rows, np.ones(1_000))
        plain = (sample + new).thinned(1_000, True, 0)
        sample = sample.thinned_with(new, 1_000, True, 0)
        np.testing.assert_equal(sample.state(), plain.state())
    assert len(sample) <= 1_000
    assert sample.y.sum() == y.sum()
    assert sample.weight.sum() == pytest.approx(50_000, rel=0.15)
    assert sample.number[sample.y == 0].mean() == pytest.approx(25_000, rel=0.1)
