import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy.spatial.transform import Rotation

from driftkeep import read
from driftkeep.calibration import pose, turns
from driftkeep.calibration.adjustment import Adjustment
from driftkeep.calibration.rig import Rig
from driftkeep.memory.moments import Moments
from driftkeep.simulated import wearer
from driftkeep.windows import Layout, windows

DATA = read(wearer([("walking", 6), ("cycling", 6), ("running", 6)]))
SAMPLES = next(windows(DATA[0], Layout.for_data(DATA))).samples
RIG = Rig(DATA.channels)
quick = settings(deadline=None, derandomize=True, max_examples=20)
signs = st.sampled_from([1.0, -1.0])


def turning(seed, hand, spin):
    return Adjustment(np.ones(6), np.zeros(6), hand * Rotation.random(rng=seed).as_matrix(), spin)


def test_pose_matches_its_plain_twin():
    window = SAMPLES[2].astype(float)
    signals, sizes = [], []
    for axes, floors in ((window[:3], (0.04, 0.02)), (window[3:], (0.15, 0.07))):
        change = np.pad((axes[:, 2:] - axes[:, :-2]) / 2, ((0, 0), (1, 1)))
        for signal, floor in zip((axes - axes.mean(1, keepdims=True), change), floors, strict=True):
            sizes.append(np.sqrt((signal**2).sum(axis=0).mean() + floor**2))
            signals.append(signal / sizes[-1])
    pairs = ((0, 0), (1, 1), (0, 2), (2, 2), (2, 0))
    vectors = [(signals[a] * (signals[b] ** 2).sum(axis=0)).mean(axis=1) for a, b in pairs]
    pairs = ((0, 0), (1, 1), (0, 1), (2, 2), (2, 3), (0, 2))
    gravity = window[:3].mean(axis=1)
    plain = [
        gravity,
        *(vector / np.sqrt(1 + vector @ vector) for vector in vectors),
        *((signals[a] @ signals[b].T).ravel() / window.shape[1] for a, b in pairs),
        [np.linalg.norm(gravity), np.log(sizes[0]), np.log(sizes[2])],
    ]
    np.testing.assert_allclose(RIG.poses(SAMPLES)[2], np.concatenate(plain), atol=1e-4)


@quick
@given(st.integers(0, 10_000), signs, signs)
def test_turning_a_pose_equals_the_pose_of_turned_samples(seed, hand, spin):
    calibration = (turning(seed, hand, spin),)
    measured = RIG.poses(RIG.apply(calibration, SAMPLES))
    turned = [RIG.adjusted(calibration, one) for one in RIG.poses(SAMPLES)]
    np.testing.assert_allclose(turned, measured, atol=1e-4)


@quick
@given(st.integers(0, 10_000), signs, signs)
def test_the_search_finds_any_turn_or_mirror(seed, hand, spin):
    true, poses = turning(seed, hand, spin), RIG.poses(SAMPLES)
    references = pose.turned(poses, true.turn, spin)[:, None]
    weights = np.full(pose.SIZE, 3.0)
    found = turns.search(poses, references, weights, (1.0, -1.0))[0]
    assert Adjustment(true.gain, true.offset, *found).degrees_from(true) < 3


def test_moments_and_their_distance_match_plain_twins():
    x = np.random.default_rng(0).normal(size=(50, 7)).astype(np.float32)
    one, other = Moments.of(x[:20], 20.0), Moments.of(x[20:] + 1, 30.0)
    joined = one.joined(other)
    both = np.vstack([x[:20], x[20:] + 1])
    np.testing.assert_allclose([joined.mean, joined.variance], [both.mean(0), both.var(0)], 1e-4)
    pooled = (20 * x[:20].var(axis=0) + 30 * x[20:].var(axis=0) + 2 * 0.2) / 50
    gaps = (x[:20].mean(axis=0) - x[20:].mean(axis=0) - 1) ** 2 - (1 / 20 + 1 / 30) * pooled
    assert one.distance(other) == pytest.approx((gaps / (pooled + 0.1)).mean(), rel=1e-4)


def test_misfits_match_their_plain_twin():
    poses, weights = RIG.poses(SAMPLES), np.random.default_rng(0).random(pose.SIZE)
    others = np.stack([poses[::-1], 2 * poses], axis=1)
    plain = np.square(others - poses[:, None]) @ weights
    np.testing.assert_allclose(pose.misfits(poses, others, weights), plain, rtol=1e-5)
