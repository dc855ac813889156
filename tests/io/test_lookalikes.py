"""Files that resemble another kind, and must not be read as it."""

from datetime import UTC

import numpy as np
import pytest

from driftkeep import InputError
from driftkeep.io import read, read_table

ACC = ("acc_x", "acc_y", "acc_z")


@pytest.mark.parametrize("form", ["{}_m", "pos_{}_m", "{}_w", "{}_b", "{}_a"])
def test_a_letter_after_an_axis_names_no_sensor(walk, write, form):
    names = tuple(map(form.format, "xyz"))
    assert read(write("a.csv", ",".join(["time", *names]), walk.time, walk.gyro)).channels == names


def test_numbered_triples_are_all_kept_if_one_holds_no_gravity(walk, write):
    data = read(write("a.csv", "time,x1,y1,z1,x2,y2,z2", walk.time, walk.acc, 3 * walk.gyro))
    assert data.channels == ("x1", "y1", "z1", "x2", "y2", "z2")


def test_numbered_axes_go_by_their_numbers(walk, write):
    assert walk.is_in(read(write("a.csv", "time,acc_8,acc_9,acc_10", walk.time, walk.acc)), ACC)


def test_a_large_magnetic_field_does_not_make_rotation_raw(walk, write):
    degrees, field = np.degrees(walk.gyro).round().astype(int), (45_000 * walk.acc).astype(int)
    header = "time,ax,ay,az,gx,gy,gz,mx,my,mz"
    data = read(write("a.csv", header, walk.time, walk.acc, degrees, field))
    assert walk.is_in(data, tolerance=0.01)


def test_axes_beside_a_name_and_a_value_are_no_long_table(walk, write):
    names = np.where(walk.time < 6, "a", "b")
    path = write("a.csv", "time,name,value,ax,ay,az", walk.time, names, 1, walk.acc)
    assert walk.is_in(read(path), ACC)


def test_one_clock_may_be_given_in_two_units(walk, write):
    path = write("a.csv", "time,time,ax,ay,az", walk.time, 1000 * walk.time, walk.acc)
    assert walk.is_in(read(path), ACC)


@pytest.mark.parametrize(("since", "zone"), [(62135596800, None), (11644473600, UTC)])
def test_ticks_of_dotnet_and_windows_are_dates(walk, write, since, zone):
    ticks = (since + walk.epoch) * 10**7 + 200_000 * np.arange(600)
    data = read(write("a.csv", "time,ax,ay,az", ticks, walk.acc))
    assert walk.is_in(data, ACC)
    assert abs((data[0].origin - walk.began.replace(tzinfo=zone)).total_seconds()) < 1e-3


def test_a_clock_that_may_be_in_minutes_is_refused(walk):
    minutes = walk.frame().with_columns(time=walk.time / 60)
    with pytest.raises(InputError, match="50 Hz in minutes"):
        read(minutes)
    assert walk.is_in(read(minutes, time_unit="min"))
    assert walk.is_in(read(walk.frame().with_columns(time=walk.time / 3600), time_unit="h"))
    assert read(minutes.with_columns(emg="acc_x"))[0].rate == pytest.approx(3000)
    assert read(walk.frame().with_columns(time=walk.time / 32))[0].rate == pytest.approx(1600)


def test_a_first_row_of_rising_numbers_and_a_class_is_no_header(write):
    table = read_table(write("a.csv", "1,2,5,y\n3,4,1,n\n2,2,2,y"), "4")
    assert table.target.to_list() == ["y", "n", "y"]


def test_printed_dictionaries_are_not_cut_at_their_spaces(walk, write):
    path = write("a.log", "\n".join(map(str, walk.frame().to_dicts())))
    with pytest.raises(InputError, match="export it as CSV"):
        read(path, rate=50)


def test_folders_for_places_give_the_name_of_the_one_above(walk, write, tmp_path):
    for place in ("wrist", "ankle"):
        write(f"monday/{place}/acc.csv", "time,x,y,z", walk.epoch + walk.time, walk.acc)
    assert [recording.name for recording in read(tmp_path)] == ["monday"]
