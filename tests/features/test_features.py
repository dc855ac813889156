import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy.spatial.transform import Rotation

from driftkeep.features import Features, find_sensors, kernels, shape
from driftkeep.windows import View

SIX = ["acc_x", "acc_y", "acc_z", "gyro_x", "gyro_y", "gyro_z"]
f32 = np.float32


def motion(seed, count=5, channels=6, length=64):
    random = np.random.default_rng(seed)
    walk = random.normal(0, 0.1, (count, channels, length)).cumsum(axis=2)
    return (walk + random.normal(0, 0.6, (count, channels, 1)) + np.eye(channels, 1)).astype(f32)


def standardised(signals, floor):
    centred = signals - signals.mean(axis=2, keepdims=True)
    return centred / (centred.std(axis=2, keepdims=True) + floor)


def test_derived_signals_match_their_plain_twin():
    samples, signals = motion(0, channels=7), np.empty((5, 13, 64), f32)
    triads = np.array([[0, 1, 2, 0, 1, 2], [3, 4, 5, 0, 1, 2]])
    kernels.derive(samples, triads, np.array([1, 0.4], f32), np.array([6]), signals)
    mean = samples[:, :3].mean(axis=2, keepdims=True)
    up, plain = mean / np.maximum(np.linalg.norm(mean, axis=1, keepdims=True), 0.5), []
    for axes in (samples[:, :3], 0.4 * samples[:, 3:6]):
        vertical = (axes * up).sum(axis=1, keepdims=True)
        sizes = [np.linalg.norm(v, axis=1, keepdims=True) for v in (axes, axes - vertical * up)]
        plain += [axes, sizes[0], vertical, sizes[1]]
    np.testing.assert_allclose(signals, np.hstack([*plain, samples[:, 6:]]), atol=1e-5)


@pytest.mark.parametrize("constant", [False, True])
def test_time_statistics_match_their_plain_twin(constant):
    x = np.ones((5, 6, 64), f32) if constant else motion(1)
    floor, out = 2e-3, np.empty((5, 6, kernels.TIME_STATISTICS), f32)
    kernels.time_statistics(signals := x.copy(), np.sort(x), np.full(6, floor, f32), out)
    z, spread = standardised(x.astype(float), floor), x.std(axis=2)
    step, least = np.diff(z), floor / (spread + floor)

    def mean(values):
        return values.sum(axis=2) / 64

    jerk = np.sqrt(mean(step**2)) + least
    quartiles = np.moveaxis(np.sort(x)[..., [0, 16, 32, 47, 63]], 2, 0)
    plain = [
        *(x.mean(axis=2), spread, spread + floor, jerk * (spread + floor), jerk),
        (np.sqrt(mean(np.diff(step) ** 2)) + least) / jerk,
        *(mean(z**3), mean(step**3) / jerk**3, 1 + mean(z**4), 1 + mean(step**4) / jerk**4),
        (mean(abs(step)) + least) / jerk,
        np.sqrt(mean(z[..., 1:] * z[..., :-1] < 0)),
        x.reshape(5, 6, 4, 16).mean(axis=3).std(axis=2) + floor,
        quartiles[3] - quartiles[1] + floor,
        *quartiles,
    ]
    np.testing.assert_allclose(out, np.stack(plain, axis=2), rtol=1e-3, atol=1e-4)
    np.testing.assert_allclose(signals, z, atol=1e-4)


def test_spectral_statistics_match_their_plain_twins():
    random, spectra = np.random.default_rng(2), np.fft.rfft(motion(2))
    pitch, bank = random.random(32, f32), random.random((10, 32), f32)
    power, out = np.empty((5, 6, 32), f32), np.empty((5, 6, 13), f32)
    kernels.spectrum_statistics(spectra.view(f32), pitch, bank, power, out)
    share = abs(spectra[..., 1:]) ** 2
    share /= share.sum(axis=2, keepdims=True) + 1e-3
    squares = (share**2).sum(axis=2)
    plain = np.dstack([squares + 0.5 / 32, share @ pitch, share**2 @ pitch / squares])
    np.testing.assert_allclose(out, np.dstack([plain, share @ bank.T + 3e-4]), rtol=1e-4)

    spreads, fine = random.random((5, 6), f32), np.empty((5, 1, 10), f32)
    kernels.fine_spectra(power, spreads, np.array([[1, 4]]), bank, fine)
    pooled = (power * spreads[..., None] ** 2)[:, 1:4].sum(axis=1, keepdims=True)
    plain = np.sqrt(pooled @ bank.T / pooled.sum(axis=2, keepdims=True))
    np.testing.assert_allclose(fine, plain, rtol=1e-4)


def test_pair_statistics_match_their_plain_twin():
    z, out = standardised(motion(3), 0), np.empty((5, 1, 3), f32)
    kernels.pair_statistics(z, np.array([[1, 4]]), out)
    x, y = z[:, 1], z[:, 4]
    lead = (x[:, :-1] * np.diff(y) - y[:, :-1] * np.diff(x)).sum(axis=1)
    lead /= np.sqrt(64 * (np.diff(x) ** 2 + np.diff(y) ** 2).sum(axis=1))
    together = (x * y).mean(axis=1)
    np.testing.assert_allclose(out[:, 0].T, [together, abs(together), lead], atol=1e-4)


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


@pytest.mark.parametrize("length", [64, 51, 5])
def test_shape_statistics_match_their_plain_twin(length):
    samples, signals = motion(6, channels=7, length=length), np.empty((5, 13, length), f32)
    triads, gains = np.array([[0, 1, 2, 0, 1, 2], [3, 4, 5, 0, 1, 2]]), np.array([1, 0.4], f32)
    kernels.derive(samples, triads, gains, np.array([6]), signals)
    edges, out = shape.part_edges(length), np.empty((5, 13, 8), f32)
    shape.shape_statistics(signals, gains == 1, edges, out)
    parts = [signals[..., first:end].astype(float) for first, end in edges]
    means, variances = (np.stack([f(p, axis=2) for p in parts], 2) for f in (np.mean, np.var))
    steps = means - signals.mean(axis=2, keepdims=True)
    spread, plain = (variances + steps**2).mean(axis=2, keepdims=True), []
    for first, levels in ((0, steps), (6, means)):
        axes, rise = slice(first, first + 3), levels[:, [first + 4]]
        envelope = np.log(variances[:, axes].sum(axis=1, keepdims=True) + 1e-4) / 2
        plain += [
            steps[:, axes] / (np.sqrt(spread[:, axes].mean(axis=1, keepdims=True)) + 0.02),
            abs(rise) if first else rise,
            np.sqrt(np.maximum((levels[:, axes] ** 2).sum(axis=1, keepdims=True) - rise**2, 0)),
            np.exp(envelope - envelope.mean(axis=2, keepdims=True)),
        ]
    plain.append(steps[:, 12:] / np.sqrt(spread[:, 12:]))
    np.testing.assert_allclose(out, np.hstack(plain), atol=2e-3)


def test_features_that_are_available_without_a_gyroscope_do_not_depend_on_it():
    features, samples = Features(SIX, 50, 64), motion(7)
    available, without = features.available(View((3, 4, 5))), samples * (np.arange(6) < 3)[:, None]
    np.testing.assert_array_equal(features(samples)[:, available], features(without)[:, available])
    assert available.sum() == Features(SIX[:3], 50, 64).size
