import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy.spatial.transform import Rotation

from driftkeep.features import Features, find_sensors, plain
from driftkeep.features.extractor import VERSIONS
from driftkeep.windows import View

SIX = ["acc_x", "acc_y", "acc_z", "gyro_x", "gyro_y", "gyro_z"]
MANY = [*SIX, "emg_1", "hip_acc_x", "hip_acc_y", "hip_acc_z", "emg_2"]
f32 = np.float32


def motion(seed, count=5, channels=6, length=64):
    random = np.random.default_rng(seed)
    walk = random.normal(0, 0.1, (count, channels, length)).cumsum(axis=2)
    return (walk + random.normal(0, 0.6, (count, channels, 1)) + np.eye(channels, 1)).astype(f32)


@pytest.mark.parametrize("version", VERSIONS)
@pytest.mark.parametrize("length", [128, 51, 12])
@pytest.mark.parametrize("channels", [SIX, SIX[3:], ["pulse"], MANY], ids=len)
def test_the_kernels_give_the_plain_statement(channels, length, version):
    features = Features(channels, 50, length, version)
    samples = motion(0, channels=len(channels), length=length)
    samples[0], samples[1] = 0, samples[1] / 100  # a dead sensor, and one with no gravity
    expected = plain.features(features.recipe(), samples.astype(float))
    np.testing.assert_allclose(features(samples), expected, atol=1e-3)


@settings(deadline=None, derandomize=True, max_examples=20)
@given(st.integers(0, 10_000), st.sampled_from([1, -1]))
def test_turn_proof_features_survive_turns_and_mirrors_and_others_do_not(seed, hand):
    features, samples = Features(SIX, 50, 64), motion(seed)
    turn = hand * Rotation.random(rng=seed).as_matrix()
    turned = np.hstack([turn @ samples[:, :3], hand * turn @ samples[:, 3:]]).astype(f32)
    change = abs(features(turned) - features(samples))
    assert change[:, features.turn_proof].max() < 0.02
    assert change[:, ~features.turn_proof].max() > 0.1


def test_a_window_has_the_same_features_in_any_batch():
    features, samples = Features(SIX, 50, 64), motion(4, count=300)
    together = features(samples)
    assert all(np.array_equal(features(samples[n : n + 1])[0], together[n]) for n in (0, 171, 299))


@pytest.mark.parametrize("channels", [SIX, SIX[3:], ["pulse"], [*SIX, "emg_1", "emg_2"]])
@pytest.mark.parametrize("size", [0, 1e-30, 1, 1e30])
@pytest.mark.parametrize("length", [4, 5, 64])
def test_features_are_finite_for_any_finite_signal(channels, size, length):
    samples = size * motion(5, channels=len(channels), length=length)
    assert np.isfinite(Features(channels, 50, length)(samples)).all()


def test_sensors_are_grouped_by_prefix():
    channels = ["pulse", *(f"wrist_{name}" for name in SIX), "hip_acc_z", "hip_acc_y", "hip_acc_x"]
    wrist, hip = find_sensors(channels)
    assert (wrist.name, wrist.acc, wrist.gyro) == ("wrist", (1, 2, 3), (4, 5, 6))
    assert (hip.name, hip.acc, hip.gyro) == ("hip", (9, 8, 7), ())


def test_features_that_are_available_without_a_gyroscope_do_not_depend_on_it():
    features, samples = Features(SIX, 50, 64), motion(7)
    available, without = features.available(View((3, 4, 5))), samples * (np.arange(6) < 3)[:, None]
    np.testing.assert_array_equal(features(samples)[:, available], features(without)[:, available])
    assert available.sum() == Features(SIX[:3], 50, 64).size
