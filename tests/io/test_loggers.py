"""What loggers and sketches write, where a careless reading would be wrong in silence."""

import json
import shutil

import numpy as np
import polars as pl
import pytest

from driftkeep import InputError
from driftkeep.io import LiveReader, read
from driftkeep.io.clocks.dates import parse_moment, parse_moments
from driftkeep.simulated import wearer

ACC, G = ("acc_x", "acc_y", "acc_z"), 9.80665


def live_values(text):
    reader = LiveReader()
    return np.concatenate([a.samples.values for a in reader.feed(text) + reader.close()])


def saved(tmp_path, lines):
    (path := tmp_path / "log.txt").write_text("\n".join(lines) + "\n")
    return path


@pytest.mark.parametrize(
    "preamble",
    [
        "Baud rate: 115200\nSample rate: 50 Hz",
        "Resting heart rate: 62\nSampling frequency (Hz): 50",
        "Low-pass filter: 21 Hz\nRecorded at 50 Hz",
        "Filter on, sample rate = 0.05 kHz",
        "Sampling frequency: 50\nGPS sample rate: 1 Hz",
        "Rate: 50 Hz\nMagnetometer sample rate: 10 Hz",
        "Data rate: 50\nI2C frequency: 400 kHz",
        "Resolution: 16 bit, Filter: none, Rate: 50,0 Hz",
        "Gyro rate: 100 Hz\nAccel rate: 50 Hz",
        "Flow rate: 3\nUpdate rate: 50.0Hz",
    ],
)
def test_the_sampling_rate_is_told_from_other_rates(walk, write, preamble):
    assert walk.is_in(read(write("a.csv", preamble + "\nx,y,z", walk.acc)), ACC)


@pytest.mark.parametrize(
    "preamble",
    ["CPU frequency: 240 MHz", "Rate: 20 Hz\nRate: 50 Hz", "Filter bandwidth set to: 21 Hz"],
)
def test_another_rate_is_no_sampling_rate(walk, write, preamble):
    with pytest.raises(InputError, match="--rate"):
        read(write("a.csv", preamble + "\nx,y,z", walk.acc))


@pytest.mark.parametrize(
    "form",
    [
        "2024-03-15 10:{m:02}:{s:02}:{ms}",
        "10:{m:02}:{s:02}:{ms:03}",
        "10:{m:02}:{s:02}:{ms:04}",
        "10:{m:02}:{s:02}:{ms:03}000",
        "2024-3-15 9:{m}:{s}:{ms}",
        "2024-3-15 9:{m}:{s}.{ms:03}",
    ],
)
def test_clocks_padded_to_any_width(walk, write, form):
    counts = range(55_000, 67_000, 20)
    stamps = [form.format(m=n // 60_000, s=n // 1000 % 60, ms=n % 1000) for n in counts]
    assert walk.is_in(read(write("a.csv", "time,x,y,z", stamps, walk.acc)), ACC)
    one_by_one = [parse_moment(stamp, "dmy").micros for stamp in stamps]
    assert parse_moments(pl.Series(stamps), "dmy").tolist() == one_by_one


@pytest.mark.parametrize("lap", [256, 65_536])
def test_a_packet_counter_shows_what_was_lost_and_may_go_round(walk, write, lap):
    kept = np.r_[:200, 300:600]
    header = "// Update Rate: 50Hz\nPacketCounter,Acc_X,Acc_Y,Acc_Z"
    counts = (kept + lap - 250) % lap
    counts[50] = 77  # garbled on its way
    data = read(write("a.txt", header, counts, walk.acc[kept]))
    np.testing.assert_allclose(data.to_frame()["time"], walk.time[kept])
    assert len(data[0].tally.gaps) == 1


@pytest.mark.parametrize("step", [200, 20_000])
def test_xsens_counts_at_ten_kilohertz_or_in_microseconds(walk, write, step):
    stamps = 1_234_567 + step * np.arange(600)
    assert walk.is_in(
        read(write("a.csv", "SampleTimeFine,Acc_X,Acc_Y,Acc_Z", stamps, walk.acc)), ACC
    )


@pytest.mark.parametrize(
    "form",
    [
        "Scaled. Acc (mg) [ {}, {}, {} ], Gyr (DPS) [ {}, {}, {} ], Tmp (C) [ 00025.10 ]",
        "=======\ntemp : 25.1\naccX : {}\taccY : {}\taccZ : {}\ngyroX : {}\tgyroY : {}\tgyroZ : {}",
    ],
)
def test_sketches_with_brackets_or_rules(walk, tmp_path, form):
    rows = np.hstack([walk.acc * 1000, np.degrees(walk.gyro)]).round(4)
    assert walk.is_in(read(saved(tmp_path, (form.format(*row) for row in rows)), rate=50))


def test_numbers_between_unknown_words_are_no_axes(walk, tmp_path):
    form = "foo <{}, {}, {}>, bar <{}, {}, {}>, baz <{}, {}, {}>"
    rows = np.hstack([walk.acc, walk.acc, walk.acc]).round(4)
    with pytest.raises(InputError, match="words stand among its numbers"):
        read(saved(tmp_path, (form.format(*row) for row in rows)), rate=50)


def test_a_prompt_before_counts_is_no_label(walk, write):
    path = write("a.txt", "", "a/g:", (walk.acc * 16384).astype(int), separator="\t")
    with pytest.raises(InputError, match="16,384 counts; if so, give --sensor acc"):
        read(path, rate=50)
    assert read(path, rate=50, sensor="acc")[0].labelled_seconds() == {}


def by_axis(values):
    return dict(zip("xyz", values.tolist(), strict=True))


@pytest.mark.parametrize(
    "packed", [np.ndarray.tolist, lambda rows: [*map(by_axis, rows)], lambda rows: by_axis(rows.T)]
)
@pytest.mark.parametrize("size", [3, 8, 150])
def test_a_packet_holds_samples_and_not_sensors(walk, tmp_path, packed, size):
    packets = (
        {"Timestamp": 20 * n, "ArrayAcc": packed(G * walk.acc[n : n + size])}
        for n in range(0, 600, size)
    )
    path = saved(tmp_path, map(json.dumps, packets))
    assert walk.is_in(read(path), ACC)
    np.testing.assert_allclose(live_values(path.read_text()), walk.acc, atol=1e-5)


@pytest.mark.parametrize("zeros", [10, 150, 190, 700])
def test_zeros_while_a_live_sensor_wakes_do_not_decide_its_unit(zeros):
    frame = wearer([("walking", 30)]).select("time", *ACC)
    frame = frame.with_columns(pl.col(ACC) * (pl.int_range(pl.len()) >= zeros))
    text = frame.with_columns(pl.col(ACC) * G).write_csv()
    np.testing.assert_allclose(live_values(text), frame.select(ACC), atol=1e-5)


def test_counts_that_are_no_power_of_two():
    frame = wearer([("walking", 30), ("sitting", 20)]).select("time", *ACC)
    for size in (100, 1 / 0.000732):
        found = read(frame.with_columns(pl.col(ACC) * size)).to_frame()
        np.testing.assert_allclose(found.select(ACC), frame.select(ACC), atol=0.01)
    with pytest.raises(InputError, match="at rest, which is 1 g in no known unit"):
        read(frame.with_columns(pl.col(ACC) * 700))


def test_a_unit_that_only_a_name_gives_is_said(walk):
    frame = walk.frame().with_columns(pl.col(ACC) - pl.col(ACC).mean())
    assert "taken as g" in read(frame).notes[0]
    assert read(frame, acc_unit="g").notes == read(walk.frame()).notes == []


def test_a_counter_that_sensors_share_is_no_clock(walk, write):
    rows = np.stack([walk.acc, walk.gyro], axis=1).reshape(-1, 3)
    path = write("a.csv", "seq,sensor,x,y,z", np.arange(1200), ["acc", "gyro"] * 600, rows)
    assert walk.is_in(read(path, rate=50))


@pytest.mark.parametrize("cut", [2, 4])
def test_a_fraction_of_fixed_width_after_a_colon(walk, write, cut):
    path = write("a.csv", "time,x,y,z", walk.stamps("%H:%M:%S:%f", cut), walk.acc)
    assert walk.is_in(read(path), ACC)
    np.testing.assert_allclose(live_values(path.read_text()), walk.acc, atol=1e-5)


def test_shimmers_prefix_is_no_unit(walk, write):
    names = ["Timestamp_Unix", *(f"Accel_WR_{axis}" for axis in "XYZ")]
    header = ",".join(f"S_9F46_{name}_CAL" for name in names) + "\nms" + ",m/(s^2)" * 3
    assert walk.is_in(
        read(write("a.csv", header, 1e3 * (walk.epoch + walk.time), G * walk.acc)), ACC
    )


def test_a_late_label_after_a_reboot_lands_on_one_pass(walk, tmp_path):
    both = enumerate(np.vstack([walk.acc, walk.acc[::-1]]))
    rows = [f"{1000 + n % 600 * 20},{x},{y},{z}" for n, (x, y, z) in both]
    path = saved(tmp_path, ["millis,ax,ay,az", *rows, "4000,9000,running"])
    labelled = read(path).to_frame()["label"].is_not_null().arg_true()
    assert labelled.to_list() == list(range(750, 1000))


def test_clips_padded_with_nan_keep_their_own_rows(walk):
    clips = np.hstack([walk.acc, walk.gyro]).reshape(3, 200, 6)
    clips[:, 140:] = np.nan
    data = read(clips, rate=50, labels=list("abc"))
    assert [list(clip.labelled_seconds()) for clip in data] == [["a"], ["b"], ["c"]]
    np.testing.assert_allclose(data[2:].to_frame().select(ACC), clips[2, :, :3], atol=1e-6)


def test_the_folders_of_a_zip_name_its_subjects(tmp_path, cli):
    for seed, name in enumerate(("ann", "bob")):
        (folder := tmp_path / "unpacked" / "study" / name).mkdir(parents=True)
        wearer([("walking", 20)], seed=seed).write_csv(folder / "walk.csv")
    path = shutil.make_archive(tmp_path / "study", "zip", tmp_path / "unpacked")
    assert [own.subject for own in read(path, subject_from="folder")] == ["ann", "bob"]
    cli("learn", path, "--subject-from", "folder", "--personal", "--model", tmp_path / "models")
    assert sorted(model.stem for model in (tmp_path / "models").glob("*.dk")) == ["ann", "bob"]


def test_a_score_after_the_label_is_no_label(walk, tmp_path):
    with pytest.raises(InputError, match="no header"):
        read(walk.frame(), labels=saved(tmp_path, ["0,6,6,walking,1", "6,10,4,sitting,1"]))


@pytest.mark.parametrize("name", ["hr", "chest_hr"])
def test_heart_rate_is_not_hours(walk, name):
    assert read(walk.frame(**{name: 70 + np.sin(walk.time)})).channels[6:] == (name,)


def test_a_list_of_times_gives_rows_only_beside_a_packet(walk, tmp_path):
    time, acc = walk.time.tolist(), walk.acc.tolist()
    in_parts = ({"time": [time[n], 7], "acc": acc[n]} for n in range(600))
    packets = ({"time": time[n : n + 4], "acc": acc[n : n + 4]} for n in range(0, 600, 4))
    for records in (in_parts, packets):
        assert walk.is_in(read(saved(tmp_path, map(json.dumps, records))), ACC)
