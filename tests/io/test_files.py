"""The same table saved in other ways, bad files, limits, and large files."""

import bz2
import gzip
import json
import lzma
import pickle
import shutil

import numpy as np
import polars as pl
import pytest
from real_data import DATA, needs_data
from typer.testing import CliRunner

from driftkeep import InputError, limits
from driftkeep.cli.app import app
from driftkeep.io import read, read_table, sheets, spool
from driftkeep.io.text import sheet as text

RESAVED = {
    "byte order mark": lambda t: t.encode("utf-8-sig"),
    "utf-16": lambda t: t.replace(",", "\t").replace("\n", "\r\n").encode("utf-16"),
    "old line ends": lambda t: t.replace("\n", "\r").encode(),
    "doubled returns": lambda t: t.replace("\n", "\r\r\n").encode(),
    "european": lambda t: t.replace(",", ";").replace(".", ",").encode(),
    "padded": lambda t: t.replace(",", " , ").encode(),
    "pipes": lambda t: t.replace(",", "|").encode(),
    "titles": lambda t: ("Export,2024-03-15\nAge,31,,,,,,\n\n" + t.upper()).encode(),
    "empty rows": lambda t: t.replace("\n", "\n,,,,,,,\n\n").encode(),
    "empty columns": lambda t: ("," + t.replace("\n", ",,\n,")).encode(),
    "footer": lambda t: (t + "\nEnd of export\n").encode(),
    "totals": lambda t: (t + "Total,3,4,5,6,7,8,\n").encode(),
    "code fence": lambda t: f"```csv\n{t}```\n".encode(),
    "header again": lambda t: t.replace("\n6.0,", "\n" + t.partition("\n")[0] + "\n6.0,").encode(),
    "quoted commas": lambda t: "\n".join(
        ",".join(f'"{cell.replace(".", ",")}"' for cell in line.split(",")) for line in t.split()
    ).encode(),
    "bzip2": lambda t: bz2.compress(t.encode()),
    "xz": lambda t: lzma.compress(t.encode()),
    "typeset minus": lambda t: t.replace(",-", ",−").encode(),
}


@pytest.mark.parametrize("how", RESAVED)
def test_a_resaved_file_reads_the_same(walk, tmp_path, how):
    path = tmp_path / "a [1].csv"
    path.write_bytes(RESAVED[how](walk.frame(label=["walk"] * 600).write_csv()))
    data = read(path)
    assert walk.is_in(data)
    assert data.to_frame()["label"].str.to_lowercase().unique().to_list() == ["walk"]


def test_thousands_are_not_taken_for_decimals(walk, write):
    millis = [f"{n * 20:,}".replace(",", ".") for n in range(600)]
    header = "time;acc_x;acc_y;acc_z;gyro_x;gyro_y;gyro_z"
    path = write("a.csv", header, millis, walk.acc, walk.gyro, separator=";", decimal=",")
    assert walk.is_in(read(path))


def test_western_text_reads_as_it_is_and_another_script_asks_for_its_encoding(walk, write):
    header = "t (s),x (m/s²),y (m/s²),z (m/s²),label"
    for encoding in ("cp1252", "utf-8"):
        path = write("a.csv", header, walk.time, walk.acc * 9.80665, "café’s", encoding=encoding)
        assert list(read(path)[0].labelled_seconds()) == ["café’s"]
    path = write("a.csv", "t,x,y,z,label", walk.time, walk.acc, "ходьба", encoding="cp1251")
    with pytest.raises(InputError, match="--encoding"):
        read(path)
    assert list(read(path, encoding="cp1251")[0].labelled_seconds()) == ["ходьба"]


def test_a_stray_word_is_missing_and_many_are_refused(walk, write):
    x = walk.acc[:, 0].astype(str)
    x[300] = "ERR"
    data = read(write("a.csv", "t,x,y,z", walk.time, x, walk.acc[:, 1:]))
    assert data[0].tally.missing == 1
    assert "line 302: 'ERR' in column 'x'" in data.notes[0]
    x[300:400] = "ERR"
    with pytest.raises(InputError, match="line 302"):
        read(write("a.csv", "t,x,y,z", walk.time, x, walk.acc[:, 1:]))


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (b"", "empty"),
        (b"time,x,y,z\n", "no table"),
        (b"PAR1 and no more", "can't read"),
        (gzip.compress(b"t,x,y,z\n" + b"0,0,1,0\n" * 99)[:-12], "damaged"),
        (b"PK\x03\x04 broken", "damaged"),
        (np.random.default_rng(0).bytes(9000), "binary"),
        (json.dumps({"a": [{"t": n, "x": 1} for n in range(99)]}, indent=1).encode(), "JSON"),
        (b"a.csv".ljust(257, b"\0") + b"ustar\0t,x,y,z\n0,0,1,0\n", "unpack it"),
        (b"time,battery\n0,99\n1,98\n", "no sensor channels"),
        (b"1" * (2 * limits.MAX_LINE_BYTES), "line longer"),
        (b"1," * limits.MAX_COLUMNS + b"1\n", "columns"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_bad_files_are_refused_by_name(tmp_path, content, message):
    path = tmp_path / "bad.csv"
    path.write_bytes(content)
    with pytest.raises(InputError, match=message) as refusal:
        read(path)
    assert "bad.csv" in str(refusal.value)


def test_too_many_channels_are_refused():
    with pytest.raises(InputError, match="limit"):
        read({f"emg_{n}": [0.0, 1.0] for n in range(limits.MAX_CHANNELS + 1)}, rate=100)


def test_units_that_cannot_be_told_are_asked_for(walk, write):
    free = (walk.acc - walk.gravity) * 9.80665
    path = write("Accelerometer.csv", "t,x,y,z", walk.time, free)
    with pytest.raises(InputError, match="--acc-unit"):
        read(path)
    assert read(path, acc_unit="m/s^2")[0].gravity is False
    with pytest.raises(InputError, match="says g, but gravity reads about 9"):
        read(write("a.csv", "t,x (g),y (g),z (g)", walk.time, walk.acc * 9.80665))


def test_recordings_in_one_table_may_differ_in_unit(walk):
    metric = walk.frame(user=["b"] * 600).with_columns(pl.col("^acc.*$") * 9.80665)
    data = read(pl.concat([walk.frame(user=["a"] * 600), metric]))
    assert walk.is_in(data[:1])
    assert walk.is_in(data[1:])


@pytest.mark.parametrize("ending", ["csv", "parquet"])
def test_a_large_file_streams_to_the_same_windows(
    walk, tmp_path, monkeypatch, ending, cut, same_windows
):
    time = np.arange(9000) / 50
    frame = walk.at(time).frame(user=["a", "b"] * 4500, label=np.repeat(list("abc"), 3000))
    getattr(frame, f"write_{ending}")(path := tmp_path / f"a.{ending}")
    expected = read(path)
    monkeypatch.setattr(spool, "BUDGET_BYTES", 50_000)
    monkeypatch.setattr(text, "_BLOCK_BYTES", 70_000)
    monkeypatch.setattr(sheets, "_BATCH_CELLS", 1)
    data = read(path)
    assert isinstance(data[0].track.pieces[-1].values, spool.Spooled)
    assert same_windows(cut(expected), cut(data))
    assert same_windows(cut(expected), cut(pickle.loads(pickle.dumps(data))))
    assert [r.digest for r in data] == [r.digest for r in expected]


def test_the_canonical_table_reads_back_unchanged(walk):
    frame = read(walk.frame(label=["a", None] * 300)).to_frame()
    assert read(frame).to_frame().equals(frame)


def test_a_feature_table_keeps_its_types_and_holes(write):
    lines = "Survey\n\nSize;Colour;Count;CLASS\n1,5;red;1;Up\n;blue;2; up\n\n2,25;;NA;down\n"
    table = read_table(write("t.csv", lines))
    assert table.frame.rows() == [(1.5, "red", 1), (None, "blue", 2), (2.25, None, None)]
    assert table.target.to_list() == ["Up", "Up", "down"]
    assert read_table(write("t.csv", lines), target="count").target.name == "Count"
    with pytest.raises(InputError, match="no column 'weight'"):
        read_table(write("t.csv", lines), target="weight")


def test_inspect_shows_each_guess_and_takes_overrides(walk, write):
    path = write("a.csv", "", walk.time, walk.acc * 1000)
    shown = CliRunner().invoke(app, ["inspect", str(path)]).stdout
    assert "mg, from the size of gravity" in shown
    assert "'column_1', elapsed s" in shown
    flags = ["--json", "--columns", "t,emg,-,-", "--label", "rest", "--subject", "ann"]
    report = json.loads(CliRunner().invoke(app, ["inspect", str(path), *flags]).stdout)
    (recording,) = report["recordings"]
    assert (recording["subject"], recording["channels"]) == ("ann", ["emg"])
    assert recording["labelled_s"] == {"rest": pytest.approx(12)}


EXPORTS = DATA / "exports"
EXPECTED = json.loads((EXPORTS / "expected.json").read_text()) if EXPORTS.is_dir() else {}
SIZES = {"g": 1, "m/s^2": 9.80665, "rad/s": 1, "deg/s": 180 / np.pi}


@needs_data
@pytest.mark.parametrize("name", EXPECTED)
def test_real_exports(name):
    expected = EXPECTED[name]
    units = expected["channel_units"].split("; ")
    try:
        data = read(EXPORTS / name)
    except InputError as refusal:
        assert "may_need_flags" in expected
        assert "--acc-unit" in str(refusal)
        flags = dict(zip(("acc_unit", "gyro_unit"), units, strict=False))
        data = read(EXPORTS / name, **flags)
    assert data[0].rows == expected["data_rows"]
    # The expected rate is that of the median step, which rounding can put off by a percent or so.
    assert data[0].rate == pytest.approx(expected["rate_hz"], rel=0.02)
    assert data[0].duration == pytest.approx(expected["duration_s"], abs=1e-3)
    sizes = [SIZES[units[-1 if "gyro" in channel else 0]] for channel in data.channels]
    values = data.to_frame().select(data.channels).to_numpy()[[0, -1]] * sizes
    order = -1 if expected["channels"][0] == "z" else 1
    ends = [expected["first_sample"], expected["last_sample"]]
    np.testing.assert_allclose(values[:, ::order], ends, rtol=1e-5, atol=1e-6)


@needs_data
def test_a_real_export_of_two_sensors(tmp_path):
    for sensor in ("Accelerometer", "Gyroscope"):
        shutil.copy(EXPORTS / f"sensorlogger_{sensor.lower()}.csv", tmp_path / f"{sensor}.csv")
    (recording,) = read(tmp_path, acc_unit="m/s2")
    assert (len(recording.channels), recording.gravity) == (6, False)


def test_a_unit_beside_each_number_is_no_category(write):
    path = write(
        "t.csv",
        "price,mass,grade",
        [f"${n}.50" for n in range(20)],
        [f"{n} kg" for n in range(20)],
        "1a",
    )
    assert read_table(path).frame.row(3) == (3.5, 3, "1a")


def test_a_number_is_the_same_however_a_spreadsheet_shows_it(write):
    lines = "net;change;steps\n(1,5);2,5-;1.200,0\n2,25;1;30,0\n"
    frame = read_table(write("t.csv", lines)).frame
    assert frame.rows() == [(-1.5, -2.5, 1200), (2.25, 1, 30)]
    assert frame["steps"].dtype == pl.Int64


@pytest.mark.parametrize("row", [5, 2500])
def test_a_stray_word_in_a_table_is_named(write, row):
    values = np.arange(3000).astype(str)
    values[row] = "about 7"
    with pytest.raises(InputError, match=f"line {row + 2}: 'about 7' in column 'b'"):
        read_table(write("t.csv", "a,b", 1.5, values))


def test_first_rows_without_numbers_are_kept(write):
    table = read_table(write("t.csv", "hand,age,class", "left", ["NA"] * 20 + [31] * 60, "a"))
    assert table.frame["age"].to_list() == [None] * 20 + [31] * 60


@pytest.mark.parametrize(
    ("header", "names"),
    [
        ("400,410,class", ["400", "410"]),
        (
            "@relation r\n@attribute 'a b' real\n@attribute c real\n@attribute class {u,v}\n@data",
            ["a b", "c"],
        ),
    ],
)
def test_a_tables_names_may_be_numbers_or_attributes(write, header, names):
    table = read_table(write("t.csv", header, np.arange(30) / 4, 2.5, "u"))
    assert (table.frame.columns, table.target.to_list()) == (names, ["u"] * 30)


def test_comments_and_rows_of_dashes_are_no_rows_of_a_table(write):
    for lines in ("```\nname,a\nann,1.5\n# checked\nbob,2.5\n```", "name,a\n,-\nann,1.5\nbob,2.5"):
        assert read_table(write("t.csv", lines)).frame.rows() == [("ann", 1.5), ("bob", 2.5)]


def test_an_unnamed_index_is_no_feature(write):
    table = read_table(write("t.csv", ",a,label", np.arange(30), 2.5, "u"))
    assert table.frame.columns == ["a"]


def test_marks_among_measurements_make_no_categories(write):
    def column(mark):
        values = [mark(n) if n % 5 == 0 else str(n + 0.5) for n in range(60)]
        return read_table(write("t.csv", "a,b", values, 1.5)).frame["a"]

    assert column(lambda n: "#DIV/0!")[:2].to_list() == [None, 1.5]
    assert column(lambda n: f"V{n}")[:2].to_list() == ["V0", "1.5"]
    with pytest.raises(InputError, match="line 2: '<1'"):
        column(lambda n: "<1")


def test_a_zip_in_a_zip_is_named(walk, tmp_path):
    (tmp_path / "day").mkdir()
    walk.frame().write_csv(tmp_path / "day/a.csv")
    shutil.make_archive(tmp_path / "all/day", "zip", tmp_path / "day")
    with pytest.raises(InputError, match="unpack the zip around it"):
        read(shutil.make_archive(tmp_path / "all", "zip", tmp_path / "all"))
    assert walk.is_in(read(tmp_path / "all"))


def test_a_table_may_hold_only_words(write):
    table = read_table(write("t.csv", "Groups\nname;hand;class\nann;left;a\nbob;right;b"))
    assert table.frame.rows() == [("ann", "left"), ("bob", "right")]


def test_cells_beyond_the_header_are_never_shifted_into_it(walk, write):
    with pytest.raises(InputError, match="8 cells under a header of 4"):
        read(write("a.csv", "t,x,y,z", walk.time, walk.acc, decimal=","))
    x = walk.acc[:, 0].astype(str)
    x[400] = "0,5"
    data = read(write("a.csv", "t,x,y,z", walk.time, x, walk.acc[:, 1:]))
    assert data[0].rows == 599
    assert "line 402" in data.notes[0]
    numbered = write("a.csv", "t,x,y,z", np.arange(600) + 1, walk.time, walk.acc)
    assert walk.is_in(read(numbered), ("acc_x", "acc_y", "acc_z"))


def test_a_header_of_very_many_words_may_come_again(walk, write):
    header = "remark " * 900 + ",t,x,y,z"
    rows = write("a.csv", header, "a", walk.time, walk.acc).read_text().splitlines()
    data = read(write("a.csv", "\n".join([*rows[:300], header, *rows[300:]])))
    assert (data[0].rows, data[0].tally.missing) == (600, 0)


def test_an_arff_value_that_is_not_declared_is_refused_even_with_a_percent_sign(tmp_path):
    (path := tmp_path / "a.arff").write_text("@relation r\n@attribute c {a}\n@data\n'5% b'\n")
    with pytest.raises(InputError, match="as ARFF"):
        read_table(path)


def test_a_name_that_is_no_text_is_mended(walk, tmp_path):
    walk.frame().write_csv(tmp_path / "a.csv")
    (path := tmp_path / "a.csv").rename(path.with_name("caf\udce9.csv"))
    assert set(read(tmp_path).to_frame()["recording"]) == {"caf?"}
