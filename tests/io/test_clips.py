"""Ready-cut clips, and labels in the names of files and folders."""

import numpy as np
import pytest

from driftkeep import InputError
from driftkeep.io import read

CHANNELS = ["acc_x", "acc_y", "acc_z", "gyro_x", "gyro_y", "gyro_z"]
LABELS, PEOPLE = list("abcabc"), ["ann", "bob"] * 3


@pytest.fixture
def clips(walk):
    return np.hstack([walk.acc * 9.80665, walk.gyro]).reshape(6, 100, 6)


def are_the_clips(data, walk):
    assert [(r.subject, *r.labelled_seconds()) for r in data] == list(
        zip(PEOPLE, LABELS, strict=True)
    )
    assert {(r.rate, r.duration, r.rows) for r in data} == {(50, 1.98, 100)}
    values = data.to_frame().select(CHANNELS)
    np.testing.assert_allclose(values, np.hstack([walk.acc, walk.gyro]), atol=1e-6)
    return True


@pytest.mark.parametrize("columns", [CHANNELS, None])
@pytest.mark.parametrize("form", [np.asarray, list])
def test_each_clip_is_a_recording_in_order(walk, clips, columns, form):
    data = read(form(clips), rate=50, columns=columns, labels=form(LABELS), subject=form(PEOPLE))
    assert are_the_clips(data, walk)


def test_labels_may_be_a_column_or_one_for_each_sample(walk, clips):
    column = np.array(LABELS)[:, None]
    for labels in (column, column.repeat(100, axis=1)):
        assert are_the_clips(read(clips, rate=50, labels=labels, subject=PEOPLE), walk)


def test_clips_in_a_file(walk, clips, tmp_path):
    np.savez_compressed(tmp_path / "a.npz", X=clips, y=LABELS, subject=PEOPLE, fs=50, age=[1])
    data = read(tmp_path)
    assert are_the_clips(data, walk)
    assert "'age' is left out" in data.notes[0]
    assert read(tmp_path, rate=25, subject="cy", label="d")[0].labelled_seconds() == {"d": 4}
    np.save(tmp_path / "b.npy", clips)
    assert are_the_clips(read(tmp_path / "b.npy", rate=50, labels=LABELS, subject=PEOPLE), walk)


def test_clips_that_do_not_fit_are_refused(clips, tmp_path):
    with pytest.raises(InputError, match="6 clips, but 2 labels"):
        read(clips, rate=50, labels=["a", "b"])
    with pytest.raises(InputError, match="transpose"):
        read(clips.transpose(0, 2, 1), rate=50)
    with pytest.raises(InputError, match="--rate"):
        read(clips)
    np.savez(tmp_path / "a.npz", X=clips, y=np.array([{}] * 6))
    with pytest.raises(InputError, match="numbers or text"):
        read(tmp_path / "a.npz", rate=50)


@pytest.mark.parametrize(("breaks", "count"), [((100, 200, 300, 400, 500), 6), ((70, 400), 1)])
def test_empty_lines_part_captures_or_are_noted(walk, write, breaks, count):
    lines = walk.frame().drop("time").write_csv().splitlines()
    text = "\n".join(line + "\n" * (n in breaks) for n, line in enumerate(lines))
    data = read(write("punch.csv", text), rate=50)
    assert [r.rows for r in data] == [600 // count] * count
    assert "empty lines" in data.notes[0]


@pytest.mark.parametrize(
    ("source", "name"),
    [
        ("folder", "{}/Raw Data.csv"),
        ("folder", "ann/{}/1.csv"),
        ("folder", "{}/2024-03-15_10-20/Accelerometer.csv"),
        ("file", "{}_01.csv"),
        ("file", "s03-{}2.csv"),
        ("file", "{}.0f3a9c1e.csv"),
        ("file", "{} (2)/Accelerometer.csv"),
    ],
)
def test_labels_from_names(walk, write, tmp_path, source, name):
    for label in ("jump", "run"):
        write(name.format(label), "time,x,y,z", walk.time, walk.acc)
    data = read(tmp_path, label_from=source)
    assert [list(r.labelled_seconds()) for r in data] == [["jump"], ["run"]]
