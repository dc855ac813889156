"""Files in which sensors, subjects or labels disagree. Nothing is lost or flipped in silence."""

from datetime import UTC, datetime, timedelta
from zoneinfo import ZoneInfo

import numpy as np
import polars as pl
import pytest

from driftkeep.io import LabelSpan, LiveReader, read
from driftkeep.simulated import wearer

GYRO, TIME = pl.col("^gyro_.$"), pl.col("time")
WALK = wearer([("walking", 60)]).drop("label")


def seconds_of(data):
    rows = data.to_frame().drop_nulls("label").group_by("label")
    spans = rows.agg(TIME.min().round(), end=TIME.max().round())
    return {label: (start, end) for label, start, end in spans.rows()}


def test_a_gyroscope_that_stops_early_does_not_cost_the_rest():
    data = read(WALK.with_columns(pl.when(TIME < 10).then(GYRO)))
    assert (data.channels, data[0].rows) == (("acc_x", "acc_y", "acc_z"), 3000)
    assert "cover 10 of 60 s" in data.notes[0]


def test_a_gyroscope_that_reads_only_zero_is_left_out_aloud():
    data = read(WALK.with_columns(GYRO * 0))
    assert data.channels == ("acc_x", "acc_y", "acc_z")
    assert "read only 0" in data.notes[0]


def test_one_subject_in_degrees_does_not_flip_the_others():
    parts = [WALK.with_columns(GYRO * size, subject=pl.lit(str(size))) for size in (1, 57.29578)]
    for recording in read(pl.concat(parts)):
        found = np.concatenate([chunk.values for chunk in recording.chunks()])[:, 3:]
        np.testing.assert_allclose(found, WALK.select(GYRO), atol=1e-4)


@pytest.mark.parametrize(("unit", "size"), [("mrad/s", 1000), ("rpm", 9.549297)])
def test_rarer_units_in_a_header_are_believed(unit, size):
    frame = WALK.with_columns(GYRO * size).rename(
        {f"gyro_{a}": f"Gyro {a} ({unit})" for a in "xyz"}
    )
    np.testing.assert_allclose(read(frame).to_frame().select(GYRO), WALK.select(GYRO), atol=1e-4)


def spring():
    """Two minutes of local times in Berlin, whose clocks go forward after the first."""
    began, berlin = datetime(2025, 3, 30, 0, 59, tzinfo=UTC), ZoneInfo("Europe/Berlin")
    frame = wearer([("walking", 120)]).drop("label")
    moments = ((began + timedelta(seconds=t)).astimezone(berlin) for t in frame["time"])
    return frame.with_columns(time=pl.Series([m.replace(tzinfo=None) for m in moments]))


LABELS = (
    "2025-03-30T01:59:10+01:00,2025-03-30T01:59:50+01:00,a\n"
    "2025-03-30T03:00:10+02:00,2025-03-30T03:00:50+02:00,b\n"
)


def test_each_label_keeps_the_offset_that_it_was_written_with(tmp_path):
    (path := tmp_path / "labels.csv").write_text("start,end,label\n" + LABELS)
    assert seconds_of(read(spring(), labels=path)) == {"a": (10, 50), "b": (3670, 3710)}


def test_late_labels_land_across_a_change_of_summer_time(tmp_path):
    (path := tmp_path / "saved.csv").write_text(text := spring().write_csv() + LABELS)
    assert seconds_of(read(path, timezone="Europe/Berlin")) == {"a": (10, 50), "b": (70, 110)}
    live = LiveReader(timezone="Europe/Berlin").feed(text)
    spans = [(round(s.start), round(s.end)) for s in live if isinstance(s, LabelSpan)]
    assert spans == [(10, 50), (3670, 3710)]  # A live clock keeps the leap, as a gap.


def test_a_saved_label_for_the_future_lasts_until_the_next(tmp_path):
    lines = WALK.write_csv().splitlines(keepends=True)
    lines[1501:1501], lines[1001:1001] = ["30,55,b\n"], ["10,500,a\n"]
    (path := tmp_path / "saved.csv").write_text("".join(lines))
    assert seconds_of(read(path)) == {"a": (10, 30), "b": (30, 55)}


def test_a_second_column_of_labels_is_named_and_can_be_chosen():
    labels = {"start": [0], "end": [10], "posture": ["sit"], "activity": ["read"]}
    assert "'posture' are left out" in read(WALK, labels=labels).notes[0]
    assert seconds_of(read(WALK, labels=labels, tier="posture")) == {"sit": (0, 10)}
    assert seconds_of(read(WALK, labels=labels, tier="posture,activity")) == {"sit+read": (0, 10)}


def test_tiers_of_any_name_are_not_lost_in_silence():
    labels = {"start": [0, 20], "end": [20, 50], "Legs": ["walk", None], "Posture": [None, "sit"]}
    assert "'Legs' are left out" in read(WALK, labels=labels).notes[0]
    labels["Trunk"] = labels.pop("Posture")
    assert seconds_of(read(WALK, labels=labels, tier="legs,trunk")) == {
        "walk": (0, 20),
        "sit": (20, 50),
    }


@pytest.mark.parametrize(
    ("start", "end", "expected", "said"),
    [
        ("0:20", "0:40", (20, 40), "from the first row"),
        (20, 40, (15, 35), "on the clock"),
        (0, 60, (0, 60), "from the first row"),
        (5, 65, (0, 60), ""),
    ],
)
def test_labels_for_a_clock_that_does_not_begin_at_0(start, end, expected, said):
    labels = {"start": [start], "end": [end], "label": ["a"]}
    data = read(WALK.with_columns(TIME + 5), labels=labels)
    assert seconds_of(data) == {"a": expected}
    assert [said in note for note in data.notes] == [True] * bool(said)


@pytest.mark.parametrize(
    "text",
    [
        "tier\t\t0\t30000\t30000\t1\ntier\t\t30000\t45000\t15000\t2\n",
        "tier\t\t0.000\t30.000\t30.000\t1\ntier\t\t30.000\t45.000\t15.000\t2\n",
        "start,duration (mins),label\n0:00:00,0.5,1\n0:00:30,0.25,2\n",
        "start,minutes,label\n0:00:00,0.5,1\n0:00:30,0.25,2\n",
        "start,duration,label\n0:00:00,0:30,1\n0:00:30,0:15,2\n",
        "start,duration,label\n0:00,30,1\n0:30,15,2\n",
        "start,duration (min),label\n0:00,0.5,1\n0:30,0.25,2\n",
        "0:00-0:30 a\n0:30-0:45 b\n",
    ],
)
def test_label_files_from_elan_or_typed_by_hand(tmp_path, text):
    (path := tmp_path / "labels.txt").write_text(text)
    assert sorted(seconds_of(read(WALK, labels=path)).values()) == [(0, 30), (30, 45)]


def test_a_clock_among_arrays_is_no_channel(tmp_path):
    rows, names = WALK[:, :4].to_numpy(), WALK.columns[:4]
    np.save(tmp_path / "one.npy", rows)
    np.savez(tmp_path / "columns.npz", **dict(zip("txyz", rows.T, strict=True)))
    for data in (
        read(tmp_path / "one.npy", columns=names),
        read(tmp_path / "columns.npz"),
        read(rows.reshape(20, 150, 4).tolist(), columns=names, rate=50),
    ):
        assert (data.channels, data[0].rate) == (tuple(names[1:]), pytest.approx(50))
