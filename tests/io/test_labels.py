import json
from datetime import UTC, datetime

import numpy as np
import polars as pl
import pytest

from driftkeep import InputError
from driftkeep.io import read, read_table

EXPECTED = ["Walking"] * 200 + [None] * 100 + ["sit down"] * 300


def labels_of(data):
    return data.to_frame()["label"].to_list()


def test_case_and_spaces_make_no_new_class(walk):
    written = ["Walking"] * 100 + [" WALKING "] * 100 + ["", "NaN"] * 50
    written += ["sit down", "Sit  Down."] * 150
    assert labels_of(read(walk.frame(Activity=written))) == EXPECTED


def test_numbers_are_the_same_label_in_any_type(walk):
    data = read([walk.frame(label=[1.0, np.nan] * 300), walk.frame(label=[1] * 600)])
    assert set(labels_of(data)) == {"1", None}


def test_one_label_for_all_and_none_at_all(walk):
    frame = walk.frame(label=[f"n{n}" for n in range(600)]).sample(6000, with_replacement=True)
    frame = frame.with_columns(time=np.arange(6000) / 50, label=pl.int_range(6000).cast(str))
    with pytest.raises(InputError, match="2,000 different labels"):
        read(frame)
    assert set(labels_of(read(frame, label="Run"))) == {"Run"}
    data = read(frame, ignore_labels=True)
    assert set(labels_of(data)) == {None}
    assert len(data.channels) == 6


def test_what_leaks_the_label_is_no_channel(walk):
    codes = np.repeat([0, 1], 300)
    extra = {"label": np.array(["a", "b"])[codes], "activity_id": codes, "grp": codes * 7.5}
    extra |= {"n": np.arange(600), "vec": np.linalg.norm(walk.acc, axis=1), "lat": walk.acc[:, 0]}
    data = read(walk.frame(**extra, emg_1=walk.gyro[:, 0], stretch=walk.gyro[:, 1]))
    assert data.channels[6:] == ("emg_1", "stretch")
    assert set(labels_of(data)) == {"a", "b"}


@pytest.mark.parametrize(
    "text",
    [
        "start,end,label\n0,4,Walking\n6,12,sit down\n",
        "Session 3\n\nACTIVITY;From (s);To (s)\nWalking;0,0;4,0\n;;\nsit down;6,0;12,0\n",
        "0.000\t4.000\tWalking\n6.000\t12.000\tsit down\n",
        "label,onset,duration\nWalking,0,4\nsit down,6,6\n",
        "time,label\n0,Walking\n4,\n6,sit down\n",
        "label,start_ms,end_ms\nWalking,0,4000\nsit down,6000,12000\n",
        "label,start,end\nWalking,0:00,0:04\nsit down,0:06,0:12\n",
        "label,start,end\nWalking,00:00:00,00:00:04\nsit down,00:00:06,00:00:12\n",
        "label,start,end\nWalking,10:20:30,10:20:34\nsit down,10:20:36,10:20:42\n",
        "date,start,end,what\n15/03/2024,10:20:30,10:20:34,Walking\n"
        "15/03/2024,10:20:36,10:20:42,sit down\n",
        "label,start,end\nWalking,1710498030000,1710498034000\n"
        "sit down,1710498036000,1710498042000\n",
        "label,Start time,End time\nWalking,2024-03-15T06:20:30-04:00,2024-03-15T06:20:34-04:00\n"
        "sit down,2024-03-15T11:20:36+01:00,2024-03-15T10:20:42Z\n",
        "label,start,end\nWalking,2024-03-15 19:20:30,2024-03-15 19:20:34\n"
        "sit down,2024-03-15 19:20:36,2024-03-15 19:20:42\n",
        'start,end,label,note\n0,4,Walking,"two\nlines"\n6,12,sit down,\n',
        "start,end,label\n45366.4309027778,45366.4309490741,Walking\n"
        "45366.4309722222,45366.4310416667,sit down\n",
        "start,end,label\n0,5,Walking\n4,6,other\n4,12,sit down\n",
    ],
)
def test_intervals_line_up(walk, write, text):
    signal = walk.frame().with_columns(pl.col("time") + walk.epoch)
    assert labels_of(read(signal, labels=write("marks.csv", text))) == EXPECTED


@pytest.mark.parametrize("shift", [0, 100])
def test_intervals_on_the_files_own_clock_or_from_its_start(walk, shift):
    labels = {"start": [shift, shift + 6], "end": [shift + 4, shift + 12]}
    labels["label"] = ["Walking", "sit down"]
    assert (
        labels_of(read(walk.frame().with_columns(pl.col("time") + 100), labels=labels)) == EXPECTED
    )


def test_an_unknown_zone_is_not_guessed(walk):
    long = walk.at(np.arange(4 * 3600 * 2) / 2).frame().with_columns(pl.col("time") + walk.epoch)
    labels = {"start": [datetime(2024, 3, 15, 12)], "end": [datetime(2024, 3, 15, 12, 10)]}
    labels["label"] = ["lunch"]
    with pytest.raises(InputError, match="--timezone"):
        read(long, labels=labels)
    with pytest.raises(InputError, match="--timezone"):
        read(long, labels=labels | {"start": ["12:00:00"], "end": ["12:10:00"]})
    elapsed = read(long, labels=labels | {"start": ["00:10:00"], "end": ["00:20:00"]})
    assert elapsed.to_frame().drop_nulls()["time"][0] == 600
    data = read(long, labels=labels, timezone="Europe/Berlin")
    first = data.to_frame().drop_nulls()["time"][0] + walk.epoch
    assert datetime.fromtimestamp(first, UTC).hour == 11


def test_intervals_go_to_their_own_subject(walk):
    signal = pl.concat([walk.frame(user=[name] * 600) for name in ("Ann", "Bob")])
    labels = {"start": [0, 0], "end": [12, 12], "label": ["walk", "run"]}
    data = read(signal, labels=labels | {"subject": ["bob", "ann"]})
    assert [list(recording.labelled_seconds()) for recording in data] == [["run"], ["walk"]]
    with pytest.raises(InputError, match="`recording` column"):
        read(signal, labels=labels)


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("start,end,label\n0,4,a\n\n9,6,b\n", "line 4: the interval ends before"),
        ("start,end,label\n0,4,a\n5,6,a\n6,soon,b\n7,8,a\n", "line 4: can't read 'soon'"),
        ("start,end,label\nabout 0,4,a\n5,6,a\n7,8,a\n", "line 2: can't read 'about 0'"),
        ("start,end,label\n100,400,a\n", "no interval"),
        ("0 4 walk\n6 12 sit down\n", "no header"),
        ("a,b,c,d\n1,2,3,4\n", "start, end and label"),
    ],
)
def test_bad_intervals_are_named(walk, write, text, message):
    with pytest.raises(InputError, match=message):
        read(walk.frame(), labels=write("marks.csv", text))


@pytest.mark.parametrize(
    "text",
    [
        "start_sample,end_sample,label\n0,200,Walking\n300,600,sit down",
        "tier\tAnn\t0.0\t4.0\t4.0\tWalking\ntier\tAnn\t6.0\t12.0\t6.0\tsit down",
        "tier\t\t00:00:00.000\t0.0\t00:00:04.000\t4.0\t00:00:04.000\t4.0\tWalking\n"
        "tier\t\t00:00:06.000\t6.0\t00:00:12.000\t12.0\t00:00:06.000\t6.0\tsit down",
        "Begin Time - hh:mm:ss.ms,Begin Time - ss.msec,End Time - hh:mm:ss.ms,End Time - ss.msec,a"
        "\n00:00:00.000,0.0,00:00:04.000,4.0,Walking\n00:00:06.000,6.0,00:00:12.000,12.0,sit down",
        "0.0\t0.0\tWalking\n4.0\t4.0\t\n6.0\t6.0\tsit down",
        "Start time,Behavior,Start (s),Stop (s)\n2000-01-01T00:00:00,Walking,0,4\n"
        "2000-01-01T00:00:00,sit down,6,12\n2000-01-01T00:00:00,cough,7,7",
        "Time,Total length,FPS,Behavior,Status\n0,12,30,Walking,START\n4,12,30,Walking,STOP\n"
        "6,12,30,sit down,START\n12,12,30,sit down,STOP",
        "time,label\n0,start Walking\n4,walking end\n6,sit down_start\n12,STOP sit down",
        ",time,label\n0,0,Walking\n1,4,\n2,6,sit down",
        "Beginn;Dauer;Aktivität;Bemerkung\n0;4;Walking;gut\n6;6;sit down;",
        "start,koniec,label\n0,4,Walking\n6,12,sit down",
        "start,label,confidence\n0,Walking,0.9\n4,,0.8\n6,sit down,0.9",
        "t_end,t_start,label\n4,0,Walking\n,6,sit down",
        "start (ms),end,label\n0,4000,Walking\n6000,12000,sit down",
        "start,duration_s,label\n1710498030000,4,Walking\n1710498036000,6,sit down",
        "start,end,label\n2024-03-15 10:20:30,10:20:34,Walking\n"
        "2024-03-15 10:20:36,10:20:42,sit down",
        "id,start,end,label\n1,0,4,Walking\n2,6,12,sit down",
        "0.0\t4.0\tWalking\n\\\t10.0\t20.0\n6.0\t12.0\tsit down\n\\\t10.0\t20.0",
        "Observation duration,Time offset (s),FPS,Behavior,Behavior type,Time,Image index\n"
        "12,0,25,Walking,START,0,0\n12,0,25,Walking,STOP,4,100\n12,0,25,sit down,START,6,150",
        "time,seconds_elapsed,text,millisecond_press_duration\n1710498030000,0,Walking,80\n"
        "1710498034000,4,,70\n1710498036000,6,sit down,90",
        "onset\tduration\ttrial_type\n0\t4\tWalking\n6\t6\tsit down",
        "time,seconds_elapsed,text,press_ms\n1710498030000,0,Walking,80\n"
        "1710498034000,4,unknown,70\n1710498036000,6,sit down,90",
    ],
)
def test_label_files_of_other_tools(walk, tmp_path, text):
    (tmp_path / "labels.csv").write_text(text)
    frame = walk.frame().with_columns(pl.col("time") + walk.epoch)
    assert labels_of(read(frame, labels=tmp_path / "labels.csv")) == EXPECTED


@pytest.mark.parametrize("size", [1, 50])
def test_intervals_packed_in_a_cell_count_seconds_or_rows(walk, tmp_path, size):
    def cell(*spans):
        return json.dumps(
            [{"start": size * a, "end": size * b, "timeserieslabels": [n]} for a, b, n in spans]
        )

    for name in "ab":
        walk.frame().write_csv(tmp_path / f"{name}.csv")
    tasks = {"csv": [f"/data/upload/1/0f3a9c1e-{name}.csv" for name in "ba"], "id": [1, 2]}
    tasks["label"] = [cell((0, 12, "run")), cell((0, 4, "Walking"), (6, 12, "sit down"))]
    pl.DataFrame(tasks).write_csv(labels := tmp_path / "export.csv")
    assert labels_of(read(tmp_path, labels=labels)) == EXPECTED + ["run"] * 600


def test_an_activity_may_end_in_the_word_stop(walk):
    data = read(walk.frame(), labels={"time": [0, 6], "label": ["walk", "bus stop"]})
    assert labels_of(data) == ["walk"] * 300 + ["bus stop"] * 300


def test_labels_that_overlap_are_noted(walk):
    data = read(
        walk.frame(), labels=[(0, 8, "walk"), (2, 2, "cough"), (9, 12, "sit"), (10, 11, "eat")]
    )
    assert [note.partition(":")[0] for note in data.notes] == ["the labels, row 4"]


def test_numbers_of_samples_hold_across_a_gap(walk):
    frame = walk.frame().with_columns(time=walk.time + 100 * (walk.time > 2))
    labels = {"start_index": [0, 300], "end_index": [200, 600], "label": ["Walking", "sit down"]}
    assert labels_of(read(frame, labels=labels)) == EXPECTED


@pytest.mark.parametrize("size", [30, 50, 1000])
def test_unnamed_samples_or_milliseconds_are_not_taken_for_seconds(walk, size):
    seconds = [(0, 4, "Walking"), (6, 12, "sit down")]
    assert labels_of(read(walk.frame(), labels=seconds)) == EXPECTED
    with pytest.raises(InputError, match="start_sample"):
        read(walk.frame(), labels=[(size * start, size * end, n) for start, end, n in seconds])


def test_a_table_of_files_labels_each_whole(walk, tmp_path):
    for name in "abc":
        walk.frame().write_csv(tmp_path / f"{name}.csv")
    data = read(tmp_path, labels={"file": ["b.csv", "a"], "label": ["run", "sit"]})
    assert labels_of(data) == ["sit"] * 600 + ["run"] * 600 + [None] * 600
    with pytest.raises(InputError, match="no interval"):
        read(tmp_path / "c.csv", labels={"file": ["b.csv"], "label": ["run"]})


def test_intervals_of_numbered_activities_need_no_header(walk):
    assert set(labels_of(read(walk.frame(), labels=[(0, 4, 1), (4, 12, 2)]))) == {"1", "2"}


def test_unknown_is_a_class_only_in_a_feature_table(walk):
    frame = walk.frame(label=["Unknown"] * 600)
    assert set(labels_of(read(frame))) == {None}
    assert set(read_table(frame).target) == {"Unknown"}


def test_recordings_can_be_joined_but_not_labelled_again(walk):
    data = read(walk.frame())
    assert list(read([data, data[0]])) == [data[0]] * 2
    with pytest.raises(InputError, match="label="):
        read(data, label="run")


@pytest.mark.parametrize("ends", [{}, {"end": ["23:59:58", "00:00:02", "00:00:08"]}])
def test_times_of_day_go_on_past_midnight(walk, ends):
    stamps = walk.stamps(began=walk.began.replace(hour=23, minute=59, second=56))
    log = {"start": ["23:59:56", "23:59:58", "00:00:02"], **ends, "label": list("abc")}
    found = labels_of(read(walk.frame().with_columns(time=pl.Series(stamps)), labels=log))
    assert found == ["a"] * 100 + ["b"] * 200 + ["c"] * 300


@pytest.mark.parametrize("subjects", [["ann", "ann", "bob", "bob"], ["ann", None, "bob", " "]])
def test_a_label_lasts_until_the_same_subjects_next(walk, subjects):
    frame = pl.concat([walk.frame(subject=["ann"] * 600), walk.frame(subject=["bob"] * 600)])
    log = {"subject": subjects, "time": [0, 8, 0, 2], "label": list("abcd")}
    found = labels_of(read(frame, labels=log))
    assert found == ["a"] * 400 + ["b"] * 200 + ["c"] * 100 + ["d"] * 500


@pytest.mark.parametrize(
    ("table", "seconds"),
    [
        ("time,label\n0,a start\n4,b start\n4,a end\n10,b end", "aaaabbbbbb.."),
        ("time,label,what\n0,a,start\n2,b,start\n3,b,stop\n6,a,stop", "aa.aaa......"),
        ("time,label,what\n0,a,START\n2,b,POINT\n6,a,STOP\n8,a,START", "aaaaaa..aaaa"),
        ("time,label\n0,a\n4,STOP\n6,b\n10,END", "aaaa..bbbb.."),
        ("time,label\n0,a\n4,stop\n6,b", "aaaassbbbbbb"),
        ("start_ms,duration,label\n0,4000,a\n6000,2000,b", "aaaa..bb...."),
        ("start,end,state\n0,4,on\n6,8,off", "oooo..oo...."),
    ],
)
def test_each_label_ends_where_its_table_says(walk, write, table, seconds):
    found = labels_of(read(walk.frame(), labels=write("labels.csv", table)))
    assert "".join((label or ".")[0] for label in found[25::50]) == seconds


@pytest.mark.parametrize(
    ("choice", "seconds"),
    [
        ({"tier": "posture"}, {"sit": 6, "stand": 6}),
        ({"tier": "read,stand"}, {"read": 4, "stand": 4}),
        ({"overlap": "first"}, {"sit": 6, "stand": 6}),
        ({"overlap": "join"}, {"sit": 2, "stand": 4, "read+sit": 4, "read+stand": 2}),
    ],
)
def test_labels_that_overlap_are_chosen_or_joined(walk, write, choice, seconds):
    text = "posture\t0.0\t6.0\tsit\nposture\t6.0\t12.0\tstand\ntask\t2.0\t8.0\tread"
    assert (
        read(walk.frame(), labels=write("a.txt", text), **choice)[0].labelled_seconds() == seconds
    )
