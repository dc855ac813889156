"""Simulated motion as microcontrollers and scripts print it, in files and live."""

import json

import numpy as np
import pytest

from driftkeep import InputError
from driftkeep.io import LiveReader, read

G = 9.80665
FORMS = {
    "pairs": "t = {t} | AcX = {0} | AcY = {1} | AcZ = {2} | GyX = {3} | GyY = {4} | GyZ = {5}",
    "plotter": "millis:{t},ax:{0},ay:{1},az:{2},gx:{3},gy:{4},gz:{5}",
    "a sensor before its axes": "t={t} Accel X: {0} Y: {1} Z: {2}  Gyro X: {3} Y: {4} Z: {5}",
    "initials": "t={t} A X={0} Y={1} Z={2} G X={3} Y={4} Z={5}",
    "vectors": "t: {t} Acc: {0}, {1}, {2}\tGyro: ({3}, {4}, {5})",
    "dates": "time=2024-03-15T{clock}Z ax={0} ay={1} az={2} gx={3} gy={4} gz={5}",
    "exponents": "t: {t} Acc: {0:e}, {1:e}, {2:e} Gyro: {3:+e}, {4:+e}, {5:+e}",
    "monitor": "{clock} -> {0},{1},{2},{3},{4},{5}",
    "monitor and pairs": "{clock} -> aX = {0} aY = {1} aZ = {2} gX = {3} gY = {4} gZ = {5}",
    "bracketed stamp": "[2024-03-15 {clock}] {0}\t{1}\t{2}\t{3}\t{4}\t{5}",
    "tuples": "({t}, {0}, {1}, {2}, {3}, {4}, {5})",
    "quoted rows": '"{t},{0},{1},{2},{3},{4},{5}"',
    "json": '{{"t": {t}, "acc": [{0}, {1}, {2}], "gyro": {{"x": {3}, "y": {4}, "z": {5}}}}}',
}


def printed(walk, form, size=1):
    rows = zip(np.hstack([walk.acc * size, walk.gyro]).round(6), walk.stamps("%T.%f"), strict=True)
    lines = (form.format(*row, t=731 + 20 * n, clock=at) for n, (row, at) in enumerate(rows))
    return "Sensor found\r\n" + "\r\n".join(lines) + "\r\n"


@pytest.mark.parametrize("form", FORMS)
def test_printed_lines_read_the_same_from_a_file_and_live(walk, write, form):
    text = printed(walk, FORMS[form])
    data = read(write("serial.log", text))
    assert walk.is_in(data)
    reader = LiveReader()
    arrivals = reader.feed(text) + reader.close()
    values = np.vstack([arrival.samples.values for arrival in arrivals])
    np.testing.assert_array_equal(values, data.to_frame().select(data.channels).to_numpy())


def test_one_sample_may_take_several_lines(walk, write):
    form = "Acceleration X: {0}, Y: {1}, Z: {2} m/s^2\nRotation X: {3}, Y: {4}, Z: {5} rad/s\nok\n"
    data = read(write("serial.txt", printed(walk, form, G)), rate=50)
    assert walk.is_in(data)
    assert "left out: 600" in data.notes[0]


def test_a_key_that_first_comes_late_is_kept(walk, write):
    rows = [row | ({"label": "sit"} if row["time"] >= 9 else {}) for row in walk.frame().to_dicts()]
    data = read(write("log.jsonl", "\n".join(map(json.dumps, rows))).parent)
    assert walk.is_in(data)
    assert data.to_frame()["label"].to_list() == [None] * 450 + ["sit"] * 150


def test_settings_above_the_pairs_are_a_preamble(walk, write):
    text = printed(walk, "ax:{0},ay:{1},az:{2},gx:{3},gy:{4},gz:{5},label:sit down")
    data = read(write("a.log", "id:5 rate:50\n" + text))
    assert walk.is_in(data)
    assert (data[0].subject, *data[0].labelled_seconds()) == ("wearer", "sit down")


def test_pairs_in_one_cell_leave_a_table_as_it_is(walk, write):
    assert walk.is_in(read(write("a.csv", "", walk.time, walk.acc, walk.gyro, "gain=1 mode=2")))


def test_a_gyroscopes_counts_are_never_taken_for_degrees(walk, write):
    acc, gyro = (np.round(v).astype(int) for v in (walk.acc * 2048, np.degrees(walk.gyro) * 16.384))
    path = write("a.csv", "time,AcX,AcY,AcZ,GyX,GyY,GyZ", walk.time, acc, gyro)
    np.testing.assert_array_equal(read(path).to_frame()["gyro_counts_y"], gyro[:, 1])
    assert walk.is_in(read(path, gyro_unit="raw2000"), tolerance=1e-3)


def test_a_log_that_keeps_naming_new_values_is_refused(write):
    with pytest.raises(InputError, match="columns"):
        read(write("a.log", "".join(f"t={n} v{n}=1\n" for n in range(6000))))


@pytest.mark.parametrize(
    "form",
    [
        "user={user} label={label} t={t}ms ax={0} ay={1} az={2}",
        "user:{user},t:{t},ax:{0},ay:{1},az:{2},label:{label}",
        'user="{user}" t={t} label="{label}" Accel X: {0} Y: {1} Z: {2}',
    ],
)
@pytest.mark.parametrize(
    ("users", "labels"),
    [(("P-01", "P-02"), ("sit-down", "sit-up")), (("1a", "1b"), ("sit down", "étirer"))],
)
def test_printed_names_are_read_whole(walk, write, form, users, labels):
    lines = (
        form.format(*row, t=20 * n, user=users[n // 300], label=labels[n // 300])
        for n, row in enumerate(walk.acc.round(6))
    )
    data = read(write("a.log", "\n".join(lines)))
    found = [(recording.subject, *recording.labelled_seconds()) for recording in data]
    assert found == list(zip(users, labels, strict=True))
    np.testing.assert_allclose(data.to_frame().select(data.channels), walk.acc, atol=1e-5)


def test_a_label_in_json_keeps_its_quotes(walk, write):
    rows = [row | {"label": '5" step'} for row in walk.frame().to_dicts()]
    data = read(write("log.jsonl", "\n".join(map(json.dumps, rows))))
    assert list(data[0].labelled_seconds()) == ['5" step']


@pytest.mark.parametrize(
    ("form", "prefix"),
    [
        ("t={t} wrist X={0} Y={1} Z={2} ankle X={2} Y={1} Z={0}", "ankle_"),
        ("t={t} ax={0} ay={1} az={2} ax={2} ay={1} az={0}", "2_"),
    ],
)
def test_a_second_sensor_on_a_line_does_not_replace_the_first(walk, write, form, prefix):
    frame = read(write("a.log", printed(walk, form))).to_frame()
    np.testing.assert_allclose(frame[:, 4:7], walk.acc, atol=1e-5)
    np.testing.assert_allclose(frame[f"{prefix}acc_x"], walk.acc[:, 2], atol=1e-5)


def test_a_log_may_be_in_utf_16(walk, write):
    assert walk.is_in(read(write("a.log", printed(walk, FORMS["plotter"]), encoding="utf-16")))
