"""Each quick way through the reader gives what the plain way gives."""

import numpy as np
import polars as pl
import pytest

from driftkeep.io import read, sheets
from driftkeep.io.clocks.track import Track
from driftkeep.io.columns.motion import measure
from driftkeep.io.columns.owners import Runs
from driftkeep.io.columns.sensors import Sensor

ACC = ("acc_x", "acc_y", "acc_z")


@pytest.mark.parametrize("seed", range(4))
def test_motion_equals_its_plain_twin(seed):
    random = np.random.default_rng(seed)
    values = random.normal(seed, 0.3, (6, 20 * 36)).astype("f4")
    values[:3][random.random((3, 720)) < 0.05] = np.nan
    values[:3, :36], values[:3, 36:72] = 0, np.nan
    values[0, 100::77] = 99
    expected = []
    for block in np.split(values.astype(float), 20, axis=1)[2:]:
        block = block[:, np.isfinite(block).all(axis=0)]
        squares = (block[:3] ** 2).sum(axis=0)
        rows, down = np.split(block[:, squares <= squares.sum() / 2], 2)
        lengths = np.linalg.norm(rows, axis=0)
        vertical = abs(((rows * down).sum(axis=0) / np.linalg.norm(down, axis=0)).mean())
        level, spread = np.linalg.norm(rows.mean(axis=1)), np.sqrt(rows.var(axis=1).sum())
        shape = lengths.mean(), lengths.std(), rows.mean(axis=1).min()
        expected.append([level, spread, abs(rows).max(), *shape, vertical])
    sensors = [Sensor("", kind, ACC, tuple("xyz")) for kind in ("acc", "gravity")]
    np.testing.assert_allclose(measure(sensors, values, 18)[0].T, expected, rtol=1e-4)


@pytest.mark.parametrize("row", [1, 1999, 2000, 4000])
@pytest.mark.parametrize("shift", [0, -0.01, -0.02, -0.5, -30, 0.2, 0.3, 9, np.nan])
def test_a_clock_passes_for_sound_only_if_mending_changes_nothing(walk, monkeypatch, row, shift):
    time = 100 + np.arange(4001) / 50
    stamps = time.copy()
    stamps[row : row + 1 if np.isnan(shift) else None] += shift
    frame = walk.at(time).frame().with_columns(time=stamps)
    monkeypatch.setattr(sheets, "_BATCH_CELLS", 1)
    quick = read(frame)
    assert quick[0].track.is_sound == (shift in (0, -0.01, 0.2))
    rows = quick.to_frame()
    monkeypatch.setattr(Track, "is_sound", False)
    plain = read(frame)
    assert quick[0].tally == plain[0].tally
    assert rows.equals(plain.to_frame())


@pytest.mark.parametrize("rows", [1, 200, 3000])
@pytest.mark.parametrize("longest_run", [1, 500])
@pytest.mark.parametrize("kind", [pl.String, pl.Categorical, pl.Int8, pl.Float64])
def test_runs_are_numbered_as_single_cells_would_be(rows, longest_run, kind):
    random = np.random.default_rng(rows)
    picks = random.integers(4, size=rows).repeat(random.integers(longest_run, size=rows) + 1)
    column = pl.Series(["7", None, "1", "3"]).gather(picks[:rows]).cast(kind)
    quick, plain = {}, {}
    codes = Runs.of(column, lambda cell: quick.setdefault(cell, len(quick))).rows()
    assert codes.tolist() == [plain.setdefault(cell, len(plain)) for cell in column]


@pytest.mark.parametrize("turn", [1, 70, 2000])
def test_rows_reach_their_owners_however_they_take_turns(walk, monkeypatch, turn):
    rows = np.arange(8000)
    owners = np.array([0, 2, 1, 3])[rows // turn % 4]
    time = (rows // (4 * turn) * turn + rows % turn) / 50
    frame = walk.at(time + owners).frame(subject=owners // 2, recording=owners % 2)
    monkeypatch.setattr(sheets, "_BATCH_CELLS", 8 * 3000)
    data = read(frame)
    assert [r.subject + r.name for r in data] == ["00", "10", "01", "11"]
    parts = frame.partition_by("subject", "recording")
    assert [r.digest for r in data] == [read(part)[0].digest for part in parts]


def test_recordings_of_one_table_keep_their_own_units(walk):
    sizes = [1, 9.80665, 1, 1, 9.80665]
    parts = [walk.frame(recording=n).with_columns(pl.col(ACC) * s) for n, s in enumerate(sizes)]
    data = read(pl.concat(parts))
    assert all(walk.is_in(data[n : n + 1]) for n in range(len(sizes)))


def test_plain_and_untidy_numbers_are_typed_alike():
    plain = ["1500.5", "-2", None, "3e2"]
    untidy = ["1,500.5", " −2", "NA", "3e2 "]
    texts = pl.DataFrame({"plain": plain, "untidy": untidy, "word": ["a", "b", None, "1"]})
    typed = sheets.Sheet("texts").typed(texts)
    assert typed["plain"].to_list() == typed["untidy"].to_list() == [1500.5, -2, None, 300]
    assert typed["word"].equals(texts["word"])
    grouped = sheets.Sheet("texts", decimals={"a": ","}).typed(pl.DataFrame({"a": ["1.500"]}))
    assert grouped.item() == 1500
