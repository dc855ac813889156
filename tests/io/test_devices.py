"""Devices' own formats: simulated files, damaged ones, and real ones beside another reader."""

import gzip

import actfast
import edfio
import numpy as np
import pytest
from real_data import DATA, needs_data

from benchmarks import device_files as made
from driftkeep import InputError
from driftkeep.io import read
from driftkeep.io.devices import axivity, geneactiv

COUNTS = np.random.default_rng(0).integers(-200, 200, (3600, 3)) + np.array([0, 256, 0])


def values_of(data):
    return data.to_frame().select(data.channels).to_numpy()


def cwa(path, **settings):
    path.write_bytes(made.cwa_header() + made.cwa_blocks(COUNTS, **settings))


WRITERS = {
    "packed.cwa": cwa,
    "plain.cwa": lambda path: cwa(path, packed=False),
    "a.bin": lambda path: path.write_bytes(made.geneactiv(COUNTS)),
    "wide.gt3x": lambda path: made.write_gt3x(path, [made.gt3x_records(COUNTS)], 36),
    "packed.gt3x": lambda path: made.write_gt3x(path, [made.gt3x_records(COUNTS, packed=True)], 36),
    "old.gt3x": lambda path: made.write_gt3x(
        path, [made.twelve_bits(COUNTS)], 36, 100, "activity.bin"
    ),
}


@pytest.mark.parametrize("name", WRITERS)
def test_what_was_written_is_read(tmp_path, monkeypatch, name):
    monkeypatch.setattr(axivity, "_BLOCKS_AT_ONCE", 7)
    monkeypatch.setattr(geneactiv, "_BYTES_AT_ONCE", 9000)
    WRITERS[name](tmp_path / name)
    data = read(tmp_path)
    assert (data[0].origin, data[0].gravity, data.notes) == (made.START, True, [])
    np.testing.assert_allclose(values_of(data), COUNTS / 256, atol=5.1e-4 * ("gt3x" in name))
    np.testing.assert_allclose(data.to_frame()["time"], np.arange(3600) / 100, atol=1e-6)


def test_an_ax6_off_its_rate_in_a_gzip(tmp_path):
    blocks = made.cwa_blocks(np.hstack([COUNTS[::-1], COUNTS]), rate=103, packed=False)
    (tmp_path / "a.cwa.gz").write_bytes(gzip.compress(made.cwa_header(0x64) + blocks))
    data = read(tmp_path)
    assert data[0].rate == pytest.approx(103, rel=2e-3)
    expected = np.hstack([COUNTS / 256, np.radians(COUNTS[::-1] * 2000 / 2**15)])
    np.testing.assert_allclose(values_of(data), expected, rtol=1e-6)


@pytest.mark.parametrize(("name", "rows"), [("packed.cwa", 120), ("a.bin", 300), ("log.gt3x", 100)])
def test_a_damaged_file_gives_its_sound_part(tmp_path, name, rows):
    path = tmp_path / name
    WRITERS.get(name, lambda path: path.write_bytes(made.gt3x_records(COUNTS)))(path)
    content = bytearray(path.read_bytes()[:-50])
    content[len(content) // 2 + 300] ^= 0x80
    made.write_gt3x(path, [content], 36) if "gt3x" in name else path.write_bytes(content)
    data = read(path)
    assert (data[0].rows, len(data[0].tally.gaps), data[0].tally.idle or None) == (
        3600 - 2 * rows,
        1,
        None,
    )
    assert "damaged or cut short are left out: 2" in data.notes[0]
    path.write_bytes(path.read_bytes()[:1100])
    with pytest.raises(InputError, match=r"no sound sample|damaged"):
        read(path)


def test_idle_sleep_is_filled_in_and_never_labelled(tmp_path):
    parts = [made.gt3x_records(COUNTS[:1000]), bytes(3), made.gt3x_records(COUNTS[:1000], first=30)]
    made.write_gt3x(tmp_path / "a.gt3x", parts, 50)
    (recording,) = read(tmp_path, label="walk")
    assert (recording.rows, recording.tally.gaps) == (5000, [])
    np.testing.assert_allclose(recording.tally.idle, [(10, 30), (40, 50)], atol=0.02)
    assert recording.labelled_seconds() == pytest.approx({"walk": 20}, abs=0.03)


def test_edf_with_several_rates_and_annotations(walk, tmp_path):
    signals = [
        edfio.EdfSignal(1000 * values, 50, label=f"Accelerometer_{axis}", physical_dimension="mg")
        for axis, values in zip("XYZ", walk.acc.T, strict=True)
    ]
    signals.append(edfio.EdfSignal(30 + np.arange(12.0), 1, label="Temperature"))
    notes = [edfio.EdfAnnotation(2, 4, "walk"), edfio.EdfAnnotation(7, None, "cough")]
    edfio.Edf(signals, annotations=notes).write(path := tmp_path / "a.edf")
    data = read(path)
    assert walk.is_in(data, ("acc_x", "acc_y", "acc_z"))
    assert data[0].labelled_seconds() == pytest.approx({"walk": 4})
    np.testing.assert_allclose(
        values_of(read(path, channels="Temperature"))[:, 0], 30 + np.arange(12), atol=1e-3
    )
    path.write_bytes(path.read_bytes()[:-20])
    assert (read(path)[0].rows, "truncated" in read(path).notes[0]) == (550, True)


@needs_data
@pytest.mark.parametrize("name", ["ax3_sample.cwa", "ax6_sample.cwa", "gnactv_sample.bin"])
def test_real_files_read_as_actfast_reads_them(name):
    data = read(path := DATA / "devices" / name)
    theirs = actfast.read(path)["timeseries"]["high_frequency"]
    turns = [np.radians(theirs["gyroscope"])] if "gyroscope" in theirs else []
    np.testing.assert_allclose(
        values_of(data), np.hstack([theirs["acceleration"], *turns]), atol=1e-5
    )
    time = (theirs["datetime"] - theirs["datetime"][0]) / 1e9
    np.testing.assert_allclose(data.to_frame()["time"], time, atol=0.02)
    assert abs(np.datetime64(data[0].origin, "ns").astype(int) - theirs["datetime"][0]) < 1e4


@needs_data
@pytest.mark.parametrize(
    ("name", "seconds", "first"),
    [("neo.gt3x", 600, [-0.015, 0.029, -1.006]), ("ISM_Enabled.gt3x", 300, [0.02, 0.016, 1.035])],
)
def test_real_actigraph_files(name, seconds, first):
    data = read(DATA / "devices" / name)
    assert (round(data[0].rate, 3), round(data[0].duration)) == (30, seconds)
    np.testing.assert_allclose(values_of(data)[0], first, atol=1e-6)


@needs_data
def test_a_real_edf_file():
    path = DATA / "devices" / "test_subsecond.edf"
    np.testing.assert_allclose(
        values_of(read(path))[:, 0], edfio.read_edf(path).signals[0].data, rtol=1e-6
    )
