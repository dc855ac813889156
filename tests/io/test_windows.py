from dataclasses import asdict, replace
from itertools import pairwise

import numpy as np
import pytest

from driftkeep import InputError
from driftkeep.io import Samples, read
from driftkeep.windows import Layout, Windower, Windows, fingerprints, resample
from driftkeep.windows.windower import _is_unbroken

ACC = ("acc_x", "acc_y", "acc_z")
LAYOUT = Layout(ACC, 50.0, 2.56, 1.28)


def noise(rows, seed=0):
    return (np.random.default_rng(seed).normal(0, 0.2, (rows, 3)) + np.eye(3)[1]).astype("f4")


def knowing(cut):
    return fingerprints.Known().add(cut.fingerprints, cut.leads)


def through(samples, sizes=(), layout=LAYOUT, rate=50, known=None, per_hop=1):
    windower = Windower(layout, ACC, rate, known, per_hop)
    edges = [0, *np.cumsum(sizes, dtype=int), len(samples)]
    batches = [windower.push(samples[a:b]) for a, b in pairwise(edges)]
    return Windows.join([*batches, windower.close()])


@pytest.mark.parametrize("rate", [44, 50, 57, 100, 400])
@pytest.mark.parametrize(("hop", "per_hop"), [(0.1, 1), (1.28, 1), (1.28, 4), (4.0, 1)])
def test_any_chunking_gives_the_same_bits(rate, hop, per_hop, same_windows):
    random = np.random.default_rng(rate)
    rows = 20 * rate
    steps = random.uniform(0.6, 1.4, rows) / rate
    steps[random.integers(rows, size=3)] = 0.1, 0.2, 3
    values = noise(rows)
    values[random.integers(rows, size=5), 1] = np.nan
    labels = np.repeat(["a", None, "B ", "b"], rows // 4)
    labels[: rate // 2] = labels[7 * rate : 8 * rate] = labels[-rate:] = "short"
    samples = Samples.of(np.cumsum(steps), values, labels)
    layout = replace(LAYOUT, hop=hop)
    known = knowing(through(samples[37:], (), layout, rate)[::3])
    whole = through(samples, (), layout, rate, known, per_hop)
    for sizes in (np.ones(rows), random.integers(0, 200, rows // 100)):
        assert same_windows(whole, through(samples, sizes, layout, rate, known, per_hop))


def test_rows_on_the_grid_are_untouched_and_come_out_at_once():
    samples = Samples.of(1000 + np.arange(400) / 50, noise(400))
    windower = Windower(LAYOUT, ACC, 50)
    for row in range(400):
        batch = windower.push(samples[row : row + 1])
        assert len(batch) == (row >= 127 and row % 64 == 63)
        if batch:
            np.testing.assert_array_equal(batch.samples[0].T, samples.values[row - 127 : row + 1])
            assert batch.end[0] - batch.start[0] == pytest.approx(2.56)


@pytest.mark.parametrize(("rate", "jitter"), [(100, 0), (100, 0.2), (128, 0), (400, 0.1)])
def test_resampling_keeps_motion_and_removes_what_would_alias(rate, jitter):
    time = (np.arange(20 * rate) + np.random.default_rng(0).uniform(0, jitter, 20 * rate)) / rate
    waves = np.sin(2 * np.pi * time[:, None] * [3, 12, 38])
    cut = through(Samples.of(time, waves), rate=rate)[1:-1]
    grid = cut.start[:, None] + np.arange(128) / 50
    for channel, hertz in enumerate([3, 12]):
        assert (cut.samples[:, channel] - np.sin(2 * np.pi * hertz * grid)).std() < 0.025
    assert cut.samples[:, 2].std() < 0.01 + jitter / 3


def plain_resample(place, values, dense):
    points = []
    for at in range(2, int(place[-1]) - 2):
        if dense:
            offset = place - at
            taps = 0.9 * np.sinc(0.9 * offset) * np.cos(np.pi * offset / 12) ** 2
            weights = (
                taps * (abs(offset) < 6) * np.gradient(np.r_[place[0], place, place[-1]])[1:-1]
            )
            points.append(weights @ values / weights.sum())
        elif abs(place - at).min() <= resample.SNAP:
            points.append(values[abs(place - at).argmin()])
        else:
            near = np.searchsorted(place, at) + np.arange(-2, 2)
            points.append(np.polyfit(place[near] - at, values[near], 3)[-1])
    return np.array(points)


@pytest.mark.parametrize("step", [0.4, 1.0])
def test_the_resampler_equals_its_plain_twin(step):
    place = np.r_[0, np.cumsum(np.random.default_rng(1).uniform(0.85, 1.15, 299))] * step
    grid = resample.resample(place, noise(300).T.copy(), 0, usually_dense=step < 1, complete=True)
    np.testing.assert_allclose(grid.T[2:-3], plain_resample(place, noise(300), step < 1), atol=1e-3)


def plain_hash(values, end, run):
    prime, rows = 0x9E3779B97F4A7C15, []
    for row in (values + np.float32(0)).view(np.uint32).tolist():
        mixed = 0
        for word in row:
            mixed = (mixed + word + 1) * prime % 2**64
            mixed ^= mixed >> 32
        rows.append(mixed)
    span = range(end - run + 1, end + 1)
    total = sum(rows[row] * pow(prime, end - row, 2**64) for row in span) % 2**64
    news = sum(rows[row] not in rows[max(0, row - 3) : row] for row in span)
    return total >> 1 | 1 | (0 if 3 * news > run else 1 << 63)


def test_marks_equal_their_plain_twin():
    values = noise(256)
    values[90:170] = [-0.0, 1, 0]
    cut = through(Samples.of(np.arange(256) / 50, values))
    run = fingerprints.run_length(128, 64)
    middles = [range(first + 32 + run - 1, first + 96) for first in (0, 64, 128)]
    assert cut.fingerprints.tolist() == [
        min(plain_hash(values, e, run) for e in ends) for ends in middles
    ]
    assert (cut.fingerprints >= fingerprints.FLAT).tolist() == [False, True, False]


@pytest.mark.parametrize("rate", [50, 100])
@pytest.mark.parametrize("offset", [1, 31, 64, 333])
def test_another_cut_with_another_clock_is_recognised(rate, offset):
    values = noise(60 * rate)
    first = through(Samples.of(np.arange(30 * rate) / rate, values[: 30 * rate]), rate=rate)
    again = Samples.of(500 + np.arange(len(values) - offset) / rate, values[offset:])
    second = through(again, rate=rate, known=knowing(first))
    overlap = first.end[-1] - offset / rate + 500
    assert len(set(first.fingerprints)) == len(first)
    assert np.isin(second.seen[second.end < overlap], first.fingerprints).all()
    assert not second.seen[second.start > overlap].any()


def test_no_window_spans_a_gap_and_each_has_the_label_at_its_middle():
    time = np.r_[np.arange(300), 1e7 + np.arange(400)] / 50
    labels = ["Walk"] * 430 + [" walk"] * 70 + ["sit"] * 200
    cut = through(Samples.of(time, noise(700), labels))
    np.testing.assert_allclose(cut.start, np.r_[np.arange(3) * 1.28, 2e5 + np.arange(5) * 1.28])
    assert cut.labels.tolist() == ["Walk"] * 6 + ["sit"] * 2
    assert cut.mixed.tolist() == [False] * 5 + [True, True, False]


def test_missing_values_are_bridged_if_few_and_a_gap_if_many():
    values = noise(600)
    values[50, 0] = np.inf
    values[250:300, 2] = np.nan
    cut = through(Samples.of(np.arange(600) / 50, values))
    assert np.isfinite(cut.samples).all()
    np.testing.assert_allclose(cut.start, [0, 1.28, 6, 7.28, 8.56])


def test_a_layout_fits_its_data_and_survives_json(walk):
    fast = read(walk.at(np.arange(900) / 104).frame())
    assert Layout.for_data(fast) == Layout(fast.channels, 50, 2.56, 1.28, True)
    slow = read(walk.at(np.arange(300) / 19.8).frame().select("time", *ACC))
    layout = Layout.for_data([*fast, *slow], 5, whole=True)
    assert (layout.channels, layout.rate, layout.length, layout.step) == (ACC, 20, 100, 50)
    assert Layout(**asdict(layout) | {"channels": list(ACC)}) == layout
    muscle = read({"emg_1": noise(999)[:, 0]}, rate=200)
    assert Layout.for_data(muscle).rate == 200


def test_a_layout_refuses_by_name(walk):
    layout = Layout.for_data(read(walk.frame()))
    with pytest.raises(InputError, match=r"lacks.*gyro_x"):
        layout.view_of(read(walk.frame().select("time", *ACC))[0], whole=True)
    with pytest.raises(InputError, match="8 Hz"):
        layout.view_of(read(walk.at(np.arange(200) / 8).frame())[0])
    with pytest.raises(InputError, match="holds gravity-free"):
        layout.view_of(read(replace(walk, acc=walk.acc - walk.gravity).frame())[0])
    for window in (0, 0.01, 1e6, float("nan")):
        with pytest.raises(InputError, match="window"):
            Layout.for_data(read(walk.frame()), window)


def test_the_stated_rate_does_not_change_the_windows(same_windows):
    samples = Samples.of(np.r_[np.arange(300) / 50, 9 + np.arange(900) / 150], noise(1200))
    assert same_windows(through(samples, rate=50), through(samples, rate=150))


@pytest.mark.parametrize("rate", [50, 100])
def test_a_last_push_closes_the_stretch(rate, same_windows):
    samples = Samples.of(np.arange(128 * rate // 25) / rate, noise(128 * rate // 25))
    windower = Windower(LAYOUT, ACC, rate)
    for _ in range(2):
        assert same_windows(windower.push(samples, last=True), through(samples, rate=rate))
        assert not windower.close()


def test_windows_outlast_the_buffers_that_were_pushed():
    values = np.asfortranarray(noise(128))
    cut = Windower(LAYOUT, ACC, 50).push(Samples.of(np.arange(128) / 50, values))
    values[:] = 0
    np.testing.assert_array_equal(cut.samples[0].T, noise(128))


def test_each_push_may_number_its_labels_its_own_way():
    labels = ["sit"] * 150 + ["Walk"] * 100 + ["walk"] * 150 + ["run"] * 130 + ["sit"] * 200
    time, values, windower = np.arange(730) / 50, noise(730), Windower(LAYOUT, ACC, 50)
    parts = (slice(first, first + 70) for first in range(0, 730, 70))
    cut = Windows.join([windower.push(Samples.of(time[p], values[p], labels[p])) for p in parts])
    expected = ["sit", "sit", *["Walk"] * 4, "run", "run", "sit", "sit"]
    assert cut.labels[cut.asked].tolist() == expected


def test_known_marks_keep_their_latest_notes_as_a_dictionary_would():
    random, known, plain = np.random.default_rng(0), fingerprints.Known(), {}
    every = random.integers(1, 2**64, 900, np.uint64)
    for size in random.integers(0, 90, 20):
        some, notes = random.permutation(every)[:size], random.integers(1, 99, size)
        known.add(some, notes // 2, notes)
        plain |= zip(some.tolist(), notes, strict=True)
        assert known.notes(every).tolist() == [plain.get(mark, 0) for mark in every.tolist()]
    assert known.highest == max(mark for mark in plain if mark < fingerprints.FLAT)


@pytest.mark.parametrize("stray", [0, 0.009, 0.019, 0.021, 0.3])
def test_rows_are_copied_only_where_they_lie_on_the_grid(stray):
    place = np.arange(300.0)
    place[150] += stray
    grid = resample.resample(place, noise(300).T.copy(), 2, usually_dense=False, complete=True)
    np.testing.assert_allclose(grid.T[:-3], plain_resample(place, noise(300), False), atol=1e-6)


@pytest.mark.parametrize("row", [0, 1, 8, 36])
@pytest.mark.parametrize("shift", [0, -0.02, -1, 0.1, 1])
@pytest.mark.parametrize("value", [1e30, np.nan, -np.inf])
def test_breaks_equal_their_plain_twin(row, shift, value):
    time, values = np.arange(37) / 50, noise(37).T.copy()
    time[row:] += shift
    values[row % 3, row] = value
    steps = np.diff(time)
    plain = np.isfinite(values).all() and steps.min() > 0 and steps.max() <= 0.25
    assert _is_unbroken(time, values, 0.25) == plain


@pytest.mark.parametrize("offset", [0, 5, 31, 33, 50])
def test_each_window_sees_the_known_one_whose_middle_is_nearest(offset):
    values = noise(1500)
    first = through(Samples.of(np.arange(1500) / 50, values))
    again = through(Samples.of(np.arange(offset, 1500) / 50, values[offset:]), known=knowing(first))
    gaps = abs(again.middle[:, None] - first.middle)
    assert again.seen.tolist() == first.fingerprints[gaps.argmin(axis=1)].tolist()
    np.testing.assert_allclose(again.offsets / 50, gaps.min(axis=1), atol=1e-9)


def test_fine_windows_teach_a_short_bout_and_its_surroundings():
    labels = ["long"] * 500 + ["short"] * 50 + ["long"] * 450
    cut = through(Samples.of(np.arange(1000) / 50, noise(1000), labels))
    fine = cut[cut.share < 1]
    assert not fine.asked.any()
    assert fine.middle.min() > 10 - 0.65
    assert fine.middle.max() < 11 + 0.65
    np.testing.assert_allclose(np.diff(np.sort(cut.middle[cut.labels == "short"])), 0.16)


def test_windows_at_the_edges_are_mirrored_and_keep_their_middles():
    values = noise(200)
    cut = through(Samples.of(np.arange(200) / 50, values), per_hop=8)
    np.testing.assert_allclose(cut.middle, np.arange(8, 193, 8) / 50)
    assert (cut.start.min(), cut.end.max()) == (0, 4)
    padded = np.pad(values, ((56, 56), (0, 0)), "reflect")
    np.testing.assert_array_equal(cut.samples[[0, -1]], [padded[:128].T, padded[-128:].T])
