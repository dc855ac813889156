import json

import numpy as np
import pandas as pd
import polars as pl
import pytest

from driftkeep import InputError
from driftkeep.io import LabelSpan, LiveReader, read
from driftkeep.windows import Layout, Windower, Windows


def live_windows(reader, method, chunks, layout):
    windowers, batches = {}, {}
    arrivals = [arrival for chunk in chunks for arrival in getattr(reader, method)(chunk)]
    for arrival in arrivals + reader.close():
        stream = arrival.stream
        if stream not in windowers:
            layout.view_of(stream)
            windowers[stream], batches[stream] = Windower(layout, stream.channels, stream.rate), []
        batches[stream].append(windowers[stream].push(arrival.samples))
    return Windows.join([w for s in batches for w in [*batches[s], windowers[s].close()]])


@pytest.fixture
def two_people(walk):
    random = np.random.default_rng(0)
    frames = []
    for name, rate in (("ann", 50), ("bob", 100)):
        time = np.cumsum(random.uniform(0.8, 1.2, 10 * rate)) / rate
        time[5 * rate :] += 2
        labels = np.where(time < 4, None, np.where(time < 9, "Walk", "run")).tolist()
        frames.append(walk.at(time).frame(user=[name] * len(time), activity=labels))
    frame = pl.concat(frames).with_columns(pl.col("^acc.*$") * 9.80665)
    return frame.sort(pl.col("time") + (pl.col("user") == "bob"))


@pytest.mark.parametrize("size", [7, 1000, 10**7])
@pytest.mark.parametrize("form", ["csv", "european", "json"])
def test_text_in_any_chunks_equals_the_file(two_people, form, size, cut, same_windows, tmp_path):
    frame = two_people
    if form == "european":
        frame = frame.with_columns(time=(1.7e15 + pl.col("time") * 1e6).cast(pl.Datetime("us")))
    text = {
        "csv": frame.write_csv(),
        "european": frame.write_csv(separator=";", decimal_comma=True, line_terminator="\r\n"),
        "json": "\n".join(
            json.dumps({key: value for key, value in row.items() if value is not None}, default=str)
            for row in frame.to_dicts()
        ),
    }[form].encode()
    data, reader = read(frame), LiveReader()
    layout = Layout.for_data(data)
    chunks = [text[first : first + size] for first in range(0, len(text), size)]
    assert same_windows(cut(data), live_windows(reader, "feed", chunks, layout))
    assert reader.malformed == 0


@pytest.mark.parametrize("size", [1, 33, 5000])
@pytest.mark.parametrize("form", ["polars", "pandas", "arrays"])
def test_pushed_chunks_equal_the_frame(two_people, form, size, cut, same_windows):
    frame = two_people[:450] if size == 1 else two_people
    convert = {
        "polars": lambda part: part,
        "pandas": lambda part: pd.DataFrame(part.to_dict(as_series=False)),
        "arrays": lambda part: {column.name: column.to_numpy() for column in part},
    }[form]
    data = read(frame)
    chunks = map(convert, frame.iter_slices(size))
    assert same_windows(
        cut(data), live_windows(LiveReader(), "push", chunks, Layout.for_data(data))
    )


def test_bare_rows_with_a_rate(walk, cut, same_windows):
    data = read(walk.acc, rate=50)
    layout = Layout.for_data(data)
    assert same_windows(cut(data), live_windows(LiveReader(rate=50), "push", walk.acc, layout))


def test_late_labels_keep_their_place_and_junk_is_counted(walk):
    lines = (
        walk.frame(user=["Ann"] * 600).with_columns(pl.col("time") + 100).write_csv().split("\n")
    )
    lines[500:500] = ['{"start": 104, "end": 108.5, "label": "WALK", "subject": "ann"}']
    lines[300:300] = ["100,104,Walk", "1,2", "\0\xff", "105,a,b,c,d,e,f,Ann", "3,1,walk", lines[0]]
    lines[10:10] = ["garbage", "100,104,run,nobody"]
    reader = LiveReader()
    arrivals = reader.feed("\n".join(lines)) + reader.close()
    seen = [
        (a.start, a.end, a.label) if isinstance(a, LabelSpan) else len(a.samples) for a in arrivals
    ]
    assert seen == [299, (0, 4, "Walk"), 200, (4, 8.5, "Walk"), 101]
    assert reader.malformed == 6
    assert "garbage" in reader.problem


def test_an_endless_line_is_skipped_without_being_kept(walk):
    reader = LiveReader()
    reader.feed(walk.frame().write_csv())
    for _ in range(5):
        assert reader.feed(b"1" * 2**20) == []
    (arrival,) = reader.feed("\n12,0,1,0,0,0,0\n")
    assert (arrival.samples.time.tolist(), reader.malformed) == ([12], 1)


def test_a_stream_that_cannot_be_understood_is_refused(walk):
    with pytest.raises(InputError, match="--rate"):
        LiveReader().feed(walk.frame().drop("time").write_csv())
    with pytest.raises(InputError, match="no table"):
        LiveReader().feed("hello\n" * 500)


def test_degrees_hidden_by_a_still_start_are_left_out_aloud_once_they_show(walk):
    frame = walk.frame().with_columns(pl.col("^gyro.*$") * np.where(walk.time < 4, 1, 57.3))
    reader = LiveReader()
    (arrival,) = reader.push(frame)
    assert np.isfinite(arrival.samples.values[:200]).all()
    assert np.isnan(arrival.samples.values[250:]).all()
    assert "--gyro-unit" in reader.notices()[0]


def test_a_turn_of_the_wrist_at_the_start_does_not_hide_the_unit(walk):
    turned = np.where((walk.time > 0.7) & (walk.time < 2), -1, 1)
    frame = walk.frame().with_columns(pl.col("^acc.*$") * 9.80665 * turned)
    (arrival,) = LiveReader().push(frame)
    np.testing.assert_allclose(arrival.samples.values[:, :3], walk.acc * turned[:, None], atol=1e-6)


def spans_and_rows(reader, text):
    arrivals = reader.feed(text) + reader.close()
    spans = [(a.start, a.end, a.label) for a in arrivals if isinstance(a, LabelSpan)]
    return spans, [a for a in arrivals if not isinstance(a, LabelSpan)]


@pytest.mark.parametrize("labels", [("walk", "sit", "run"), ("1.1", "1.10", "2")])
@pytest.mark.parametrize("own_clock", [False, True])
@pytest.mark.parametrize("prompt", [False, True])
@pytest.mark.parametrize(("start", "size"), [(0, 1), (0, 1000), (7, 1), (7, 1000), (1.7e9, 1000)])
def test_late_labels_land_on_any_clock_and_a_saved_stream_agrees(
    walk, write, start, size, prompt, own_clock, labels
):
    lines = walk.frame(time=(walk.time + start) * size).write_csv().splitlines()
    for n in reversed(range(3)):
        times = [(start + t) * size if own_clock else t for t in (4 * n, 4 * n + 4)]
        lines.insert(200 * n + 201 if prompt else 601, "{:.0f},{:.0f},".format(*times) + labels[n])
    spans, _ = spans_and_rows(reader := LiveReader(), text := "\n".join(lines))
    assert spans == [(pytest.approx(4 * n), pytest.approx(4 * n + 4), labels[n]) for n in range(3)]
    data = read(write("saved.csv", text))
    assert walk.is_in(data)
    assert data.to_frame()["label"].to_list() == np.repeat(labels, 200).tolist()
    unclear = (start, size, own_clock, prompt) == (7, 1, True, False)
    assert (reader.malformed, len(reader.notices()), len(data.notes)) == (0, unclear, unclear)


def test_saved_json_lines_keep_late_labels_and_their_subjects(walk, write):
    rows = [row for name in "ab" for row in walk.frame(subject=[name] * 600).to_dicts()]
    late = '\n{"start": 0, "end": 4, "label": 1.10, "subject": "a"}\n'
    data = read(write("saved.jsonl", "\n".join(map(json.dumps, rows)) + late))
    assert [r.labelled_seconds() for r in data] == [{"1.10": 4}, {}]


def test_each_label_that_does_not_land_is_told_and_a_cut_row_is_no_label(walk):
    text = walk.frame().write_csv() + "12.0,40,1\n50,60,walk\n-9,-5,run\n2,4,sit,nobody\n"
    assert spans_and_rows(reader := LiveReader(), text)[0] == []
    assert reader.malformed == 4
    assert [notice.split(": ")[1][:16] for notice in reader.notices()] == [
        "the label's time",
        "the label's time",
        "the label must n",
    ]


@pytest.mark.parametrize("rows", [slice(0, 2), slice(300, 301), slice(300, 350)])
@pytest.mark.parametrize("stamp", [1e18, 1e9, -1e12])
def test_absurd_timestamps_cost_only_their_rows(walk, stamp, rows):
    time = walk.time.copy()
    time[rows] += stamp
    _, arrivals = spans_and_rows(LiveReader(), walk.frame(time=time).write_csv())
    kept = np.delete(walk.time, rows)
    np.testing.assert_allclose(
        np.hstack([a.samples.time for a in arrivals]), kept - kept[0], atol=1e-9
    )


@pytest.mark.parametrize("fault", ["gyro_x", "acc_y", "time"])
@pytest.mark.parametrize("first", [0, 500])
def test_one_wearers_bad_signal_ends_nobodys_stream(walk, fault, first):
    long = walk.at(np.arange(2000) / 50)
    bad = pl.when(pl.int_range(2000).is_between(first, first + 600)).then(9e4).otherwise(fault)
    both = [
        long.frame(user=["bob"] * 2000).with_columns(bad.alias(fault)),
        long.frame(user=["ann"] * 2000),
    ]
    text = pl.concat(both)[np.arange(4000).reshape(2, -1).T.ravel()].write_csv()
    reader = LiveReader()
    arrivals = [a for at in range(0, len(text), 9999) for a in reader.feed(text[at : at + 9999])]
    arrivals += reader.close()
    rows = {
        name: np.vstack([a.samples.values for a in arrivals if a.stream.subject == name])
        for name in ("ann", "bob")
    }
    expected = np.hstack([long.acc, long.gyro])
    np.testing.assert_allclose(rows["ann"], expected, atol=1e-6)
    np.testing.assert_allclose(rows["bob"][-300:], expected[-300:], atol=1e-6)


@pytest.mark.parametrize("size", [1, 1000])
def test_a_label_may_be_sent_as_its_activity_starts(walk, size):
    text = walk.frame(time=walk.time * size).write_csv() + "12,600,walk\n"
    assert spans_and_rows(LiveReader(), text)[0] == [(12, 600, "walk")]


@pytest.mark.parametrize("odd", ["6.0,1600,A,,,", "6.0,1600,A,900,ERR,ERR"])
def test_a_row_with_holes_is_no_late_label(walk, write, odd):
    rows = [f"{t},1600,B,{x},{y},{z}" for t, (x, y, z) in zip(walk.time, walk.acc, strict=True)]
    rows[300] = odd
    data = read(write("a.csv", "\n".join(["time,user,label,x,y,z", *rows])))
    assert data[0].labelled_seconds() == {"B": 11.98, "A": 0.02}


def test_a_single_channel_takes_late_labels(walk, write):
    text = walk.frame().select("time", emg="acc_x").write_csv() + "0,4,grip\n4,8,2\n"
    assert spans_and_rows(LiveReader(), text)[0] == [(0, 4, "grip"), (4, 8, "2")]
    assert read(write("a.csv", text))[0].labelled_seconds() == {"grip": 4, "2": 4}


def test_a_failed_reading_is_no_late_label(walk, write):
    z = np.where(np.arange(600) == 300, "ovf", walk.acc[:, 2].astype(str))
    data = read(write("a.csv", "x,y,z", walk.acc[:, :2], z), rate=50)
    assert (data[0].rows, data[0].tally.missing, data[0].labelled_seconds()) == (600, 1, {})
