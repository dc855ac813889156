"""Simulated motion in the layouts that apps and devices write."""

import gzip
import shutil
from dataclasses import replace
from datetime import UTC

import numpy as np
import polars as pl
import pytest

from driftkeep import InputError
from driftkeep.io import read, sources
from driftkeep.windows.fingerprints import Known

G = 9.80665
ACC = ("acc_x", "acc_y", "acc_z")


def sensor_logger(write, walk, folder, total=True):
    header = "time,seconds_elapsed,z,y,x"
    nanos = walk.epoch * 10**9 + np.round(walk.time * 1e9).astype(int)
    files = {
        "Accelerometer": (walk.acc - walk.gravity) * G,
        "Gravity": walk.gravity * G,
        "Gyroscope": walk.gyro,
        "GyroscopeUncalibrated": walk.gyro + 0.1,
        "Magnetometer": walk.gyro * 30,
    }
    for name, values in (files | {"TotalAcceleration": walk.acc * G} if total else files).items():
        write(f"{folder}/{name}.csv", header, nanos, walk.time + 0.1, values[:, ::-1])
    write(f"{folder}/Location.csv", "time,speed,longitude,latitude", nanos, walk.gyro)
    write(f"{folder}/Orientation.csv", "time,qz,qy,qx", nanos, walk.gyro)
    write(f"{folder}/HeartRate.csv", "time,bpm", nanos[::50], 70 + np.arange(12) % 3)
    write(f"{folder}/Metadata.csv", "version,device name,platform", [3], "Pixel", "android")
    write(f"{folder}/Pedometer.csv", "time,seconds_elapsed,steps")
    return write(f"{folder}/Annotation.csv", "").parent


@pytest.mark.parametrize("total", [True, False])
@pytest.mark.parametrize("given", ["folder", "zip", "files"])
def test_a_file_per_sensor_is_one_recording_with_gravity(write, walk, total, given):
    folder = sensor_logger(write, walk, "morning", total)
    source = {
        "folder": folder,
        "zip": shutil.make_archive(folder, "zip", folder),
        "files": sorted(folder.iterdir()),
    }[given]
    data = read(source)
    assert walk.is_in(data)
    assert data[0].gravity
    assert data[0].name == "morning"
    assert data[0].origin == walk.began.replace(tzinfo=UTC)
    assert any("Location.csv" in note for note in data.notes)


def test_location_is_read_only_when_asked_for(write, walk):
    folder = sensor_logger(write, walk, "morning")
    assert read(folder, channels=[*ACC, "speed"]).channels == (*ACC, "speed")


@pytest.mark.parametrize(("separator", "decimal"), [(",", "."), (";", ","), ("\t", ",")])
def test_an_export_with_units_in_headers_and_a_meta_folder(write, walk, separator, decimal):
    def sensor(name, quantity, unit, time, values):
        names = ["Time (s)", *(f"{quantity} {axis} ({unit})" for axis in "xyz")]
        header = separator.join(f'"{name}"' for name in names)
        return write(f"x/{name}.csv", header, time, values, separator=separator, decimal=decimal)

    late = walk.at(np.arange(-2, 700) / 57)
    sensor("Accelerometer", "Acceleration", "m/s^2", walk.time + 0.05, walk.acc * G)
    sensor(
        "Linear Acceleration", "Linear Acceleration", "m/s^2", walk.time, walk.acc - walk.gravity
    )
    folder = sensor("Gyroscope", "Gyroscope", "rad/s", late.time + 0.05, late.gyro).parent
    write(
        "x/meta/time.csv",
        "event,experiment time,system time",
        ["START", "PAUSE"],
        [0.0, 12.0],
        1.7e9,
    )
    write("x/meta/device.csv", "property,value", ["version"], "1.1")
    assert walk.is_in(read(shutil.make_archive(folder, "zip", folder)), tolerance=0.01)


LAYOUTS = {
    "g-force and linear": lambda w: (
        "time,gFx,gFy,gFz,ax,ay,az,wx,wy,wz,Bx,By,Bz,Latitude,Speed (m/s),",
        *(
            w.stamps("%H:%M:%S:%f"),
            w.acc,
            (w.acc - w.gravity) * G,
            w.gyro,
            w.gyro * 30,
            52.1,
            0.0,
            "",
        ),
    ),
    "a clock per sensor": lambda w: (
        "loggingTime(txt),loggingSample(N),locationTimestamp_since1970(s),locationLatitude(WGS84),"
        "accelerometerTimestamp_sinceReboot(s),accelerometerAccelerationX(G),"
        "accelerometerAccelerationY(G),accelerometerAccelerationZ(G),gyroRotationX(rad/s),"
        "gyroRotationY(rad/s),gyroRotationZ(rad/s),motionUserAccelerationX(G),"
        "motionUserAccelerationY(G),motionUserAccelerationZ(G),motionQuaternionX(R),activity(txt)",
        [stamp + " +0100" for stamp in w.stamps()],
        *(
            np.arange(600),
            1.7e9,
            52.0,
            w.time + 9000,
            w.acc,
            w.gyro,
            w.acc - w.gravity,
            0.3,
            "walk",
        ),
    ),
    "user acceleration and gravity": lambda w: (
        "timestamp,attitude.roll,gravity.x,gravity.y,gravity.z,rotationRate.x,rotationRate.y,"
        "rotationRate.z,userAcceleration.x,userAcceleration.y,userAcceleration.z",
        *(w.time + 5e4, w.gyro[:, 0], w.gravity, w.gyro, w.acc - w.gravity),
    ),
    "capitals and superscripts": lambda w: (
        "ACCELEROMETER X (m/s²),ACCELEROMETER Y (m/s²),ACCELEROMETER Z (m/s²),GYROSCOPE X (rad/s),"
        "GYROSCOPE Y (rad/s),GYROSCOPE Z (rad/s),LIGHT (lux),ORIENTATION Z (azimuth °),"
        "Time since start in ms ,YYYY-MO-DD HH-MI-SS_SSS",
        *(
            w.acc * G,
            w.gyro,
            80,
            w.gyro[:, 0],
            np.arange(600) * 20,
            w.stamps("%Y-%m-%d %H:%M:%S:%f"),
        ),
    ),
    "two clocks and an index": lambda w: (
        "Index,Arrival_Time,Creation_Time,ax,ay,az,gx,gy,gz,User,Model,Device,gt",
        *(np.arange(600), 1424696633908 + np.arange(600) // 4 * 80, np.arange(600) * 20_000_000),
        *(w.acc * G, np.degrees(w.gyro), "a", "nexus4", "nexus4_1", "null"),
    ),
    "glued names in degrees": lambda w: (
        "millis,accx,accy,accz,gyrox,gyroy,gyroz,temp,battery",
        *(np.arange(600) * 20 + 731, w.acc * 1000, np.degrees(w.gyro), 30 + w.time, 80),
    ),
    "units as suffixes": lambda w: (
        "time_ms,accel_x_g,accel_y_g,accel_z_g,gyro_x_dps,gyro_y_dps,gyro_z_dps,acc_magnitude",
        *(np.arange(600) * 20, w.acc, np.degrees(w.gyro), np.linalg.norm(w.acc, axis=1)),
    ),
    "date and time apart": lambda w: (
        "Date,Time,X_Acc,Y_Acc,Z_Acc,X_Gyro,Y_Gyro,Z_Gyro",
        *("15.03.2024", w.stamps("%H:%M:%S.%f"), w.acc * 16384, w.gyro),
    ),
    "a stamp each second": lambda w: (
        "Timestamp,AccX,AccY,AccZ,GyrX,GyrY,GyrZ",
        *(w.stamps("%m/%d/%Y %I:%M:%S %p", 0), w.acc, w.gyro),
    ),
    "minutes and tenths from a spreadsheet": lambda w: (
        "Timestamp,AccX,AccY,AccZ,GyrX,GyrY,GyrZ",
        *(w.stamps("%M:%S.%f", 5), w.acc, w.gyro),
    ),
    "spreadsheet days": lambda w: (
        "time,AccX,AccY,AccZ,GyrX,GyrY,GyrZ",
        *([f"{45366.4 + t / 86400:.10f}" for t in w.time], w.acc, w.gyro),
    ),
    "comments and a rate": lambda w: (
        "# Logger v2\n# Sample rate: 50 Hz\n# aX,aY,aZ,gX,gY,gZ",
        *(w.acc, np.degrees(w.gyro)),
    ),
    "numbered axes": lambda w: ("uptime,acc0,acc1,acc2,gyr0,gyr1,gyr2", w.time, w.acc, w.gyro),
    "axes before initials": lambda w: ("sys_ms,xa,ya,za,xg,yg,zg", w.time * 1e3, w.acc, w.gyro),
    "registers": lambda w: (
        "t,ACCEL_XOUT,ACCEL_YOUT,ACCEL_ZOUT,raw_gx1,raw_gy1,raw_gz1",
        *(w.time, w.acc, w.gyro),
    ),
    "merged cells above the axes": lambda w: (
        ",Gyroscope,,,Accelerometer,,\ntime,x,y,z,x,y,z",
        *(w.time, w.gyro, w.acc),
    ),
    "rows of devices, states and units round the names": lambda w: (
        "Unit,Unit,Unit,Unit,Unit,Unit,Unit\nTime,Accel X,Accel Y,Accel Z,Gyro X,Gyro Y,Gyro Z\n"
        "CAL,CAL,CAL,CAL,CAL,CAL,CAL\nmSecs,m/(sec^2),m/(sec^2),m/(sec^2),deg/sec,deg/sec,deg/sec",
        *(w.time * 1e3, w.acc * G, np.degrees(w.gyro)),
    ),
    "ticks of 100 microseconds": lambda w: (
        "// Update Rate: 50.0Hz\nSampleTimeFine,Acc_X,Acc_Y,Acc_Z,Gyr_X,Gyr_Y,Gyr_Z",
        *(np.arange(600) * 200 + 1234567, w.acc * G, w.gyro),
    ),
    "comments that hold numbers": lambda w: (
        ";Version, 11, 2015\n;Start_time, 2024-03-15, 10:20:30.000\n;Deadband, 0, 0, 0, 0, 0, 0\n"
        ";Headers, time,Ax,Ay,Az,Gx,Gy,Gz",
        *(w.time, w.acc, w.gyro),
    ),
    "g for g-force": lambda w: ("time,gX,gY,gZ,gyroX,gyroY,gyroZ", w.time, w.acc, w.gyro),
    "g for gravity": lambda w: ("t,ax,ay,az,gx,gy,gz,wx,wy,wz", w.time, w.acc, w.gravity, w.gyro),
    "a capture that starts within a line": lambda w: ("0.48,1,1,1", w.time, w.acc, w.gyro),
    "no header": lambda w: ("", w.stamps(), w.acc, np.degrees(w.gyro)),
}


@pytest.mark.parametrize("layout", LAYOUTS)
def test_one_table_with_several_sensors(write, walk, layout):
    assert walk.is_in(read(write("log.csv", *LAYOUTS[layout](walk))))


def test_files_named_for_device_sensor_and_rate(write, walk):
    millis = walk.epoch * 1000 + np.arange(600) * 20
    for sensor, unit, values in (
        ("Accelerometer", "g", walk.acc),
        ("Gyroscope", "deg/s", np.degrees(walk.gyro)),
    ):
        header = "epoch (ms),time (-04:00),elapsed (s)," + ",".join(
            f"{a}-axis ({unit})" for a in "xyz"
        )
        name = f"Board_2024-03-15T10.20.30.000_C1A2_{sensor}_50.000Hz_1.4.5.csv"
        path = write(name, header, millis, walk.stamps("%Y-%m-%dT%H.%M.%S.%f"), walk.time, values)
    assert walk.is_in(read(path.parent))


def test_milli_g_with_a_phone_and_a_sensor_clock(write, walk):
    stamps, nanos = walk.stamps("%Y-%m-%dT%H:%M:%S.%f"), 599 * 10**15 + np.arange(600) * 20_000_000
    header = "Phone timestamp;sensor timestamp [ns];X [{0}];Y [{0}];Z [{0}]"
    write(
        "Strap_102030_ACC.txt", header.format("mg"), stamps, nanos, walk.acc * 1000, separator=";"
    )
    write(
        "Strap_102031_GYRO.txt",
        header.format("dps"),
        stamps,
        nanos,
        np.degrees(walk.gyro),
        separator=";",
    )
    path = write("Strap_102030_HR.txt", "Phone timestamp;HR [bpm]", stamps[::50], 70, separator=";")
    assert walk.is_in(read(path.parent))


def test_start_and_rate_in_the_first_two_rows(write, walk):
    write("EDA.csv", f"{walk.epoch}.000000\n4.000000", np.linspace(1, 2, 48))
    top = ", ".join([f"{walk.epoch}.000000"] * 3) + "\n" + ", ".join(["50.000000"] * 3)
    data = read(write("ACC.csv", top, np.round(walk.acc * 64).astype(int)).parent)
    assert walk.is_in(data, ACC, tolerance=0.01)
    assert data[0].origin == walk.began.replace(tzinfo=UTC)


def test_no_header_trailing_semicolons_and_a_folder_per_sensor(write, walk, tmp_path):
    nanos = 252207666810782 + np.arange(600) * 20_000_000
    for name, values in (("accel", walk.acc * G), ("gyro", walk.gyro)):
        write(f"{name}/data_1600_{name}_watch.txt", "", 1600, "A", nanos, values, end=";\n")
    data = read(tmp_path)
    assert walk.is_in(data)
    assert (data[0].subject, *data[0].labelled_seconds()) == ("1600", "A")
    assert len(sources(tmp_path)) == 1


def test_aligned_columns_without_clock_or_header(write, walk):
    path = write("acc_exp01_user01.txt", "", " ", walk.acc, separator="   ")
    write("gyro_exp01_user01.txt", "", walk.gyro, separator=" ")
    with pytest.raises(InputError, match="--rate"):
        read(path.parent)
    assert walk.is_in(read(path.parent, rate=50))


def test_a_column_that_names_each_rows_sensor(write, walk):
    values = np.stack([walk.acc * G, walk.gyro, walk.gyro * 40], axis=1).reshape(-1, 3)
    kinds = np.tile(["ACC", "GYRO", "MAG"], 600)
    path = write(
        "log.csv", "timestamp,sensor,x,y,z", np.repeat(np.arange(600) * 20, 3), kinds, values
    )
    assert walk.is_in(read(path))


def test_rows_of_several_sensors_are_never_all_taken_for_acceleration(write, walk):
    time, values = np.repeat(walk.time, 2), np.stack([walk.acc, walk.gyro], axis=1).reshape(-1, 3)
    kinds = ["TYPE_ACCELEROMETER", "TYPE_GYROSCOPE"] * 600
    assert walk.is_in(read(write("a.txt", "", time, kinds, values, separator="\t")))
    with pytest.raises(InputError, match="different sensors"):
        read(write("b.csv", "time,sensor_type,x,y,z", time, [1, 4] * 600, values))


@pytest.mark.parametrize("key", ["axis", "variable"])
def test_a_row_for_each_value_is_refused(walk, key):
    with pytest.raises(InputError, match="pivot"):
        read(walk.frame().unpivot(index="time", variable_name=key))


def test_a_resting_gyroscope_with_a_bias_is_not_gravity(walk, write):
    path = write("a.csv", "time,ax,ay,az,gx,gy,gz", walk.time, walk.acc, walk.gravity)
    assert read(path).channels[3:] == ("gyro_x", "gyro_y", "gyro_z")


def test_tables_side_by_side_are_not_read_on_one_clock(walk, write):
    header = "Time (s),acc_x,acc_y,acc_z,Time (s),gyro_x,gyro_y,gyro_z"
    assert walk.is_in(read(write("a.csv", header, walk.time, walk.acc, walk.time, walk.gyro)))
    with pytest.raises(InputError, match="run apart"):
        read(write("b.csv", header, walk.time, walk.acc, 2 * walk.time, walk.gyro))


def test_fractions_of_a_day_are_not_taken_for_seconds(walk):
    frame = walk.frame(time=0.4 + walk.time / 86400)
    with pytest.raises(InputError, match="--time-unit"):
        read(frame)
    data = read(frame, time_unit="days")
    assert walk.is_in(data)
    assert data[0].origin is None


def test_numbered_accelerometers_without_gravity_stay_as_they_are(walk, write):
    data = read(write("rig.csv", "time,acc_1,acc_2,acc_3", walk.time, walk.acc - walk.gravity))
    assert data.channels == ("acc_1", "acc_2", "acc_3")


@pytest.mark.parametrize(
    ("layout", "origin"),
    [
        ("%a %b %d %T %Y", "2024-03-15T10:20:30"),
        ("%a %b %d %T CET %Y", "2024-03-15T10:20:30"),
        ("%a %b %d %T GMT+01:00 %Y", "2024-03-15T10:20:30+01:00"),
        ("%F %T.%f PDT", "2024-03-15T10:20:30"),
        ("%FT%T.%f+01:00[Europe/Berlin]", "2024-03-15T10:20:30+01:00"),
        ("2 days %T.%f", None),
    ],
)
def test_times_as_programming_languages_print_them(walk, layout, origin):
    data = read(walk.frame(time=walk.stamps(layout, 0)))
    assert walk.is_in(data)
    assert (data[0].origin and data[0].origin.isoformat()) == origin


def test_a_sensor_column_beside_a_stray_axis(walk):
    values = np.stack([walk.acc * G, walk.gyro], axis=1).reshape(-1, 3)
    table = {"time": np.repeat(np.arange(600) / 50, 2), "sensor": ["ACC", "GYRO"] * 600}
    table |= {"acc_x": values[:, 0] * 0, **dict(zip("xyz", values.T, strict=True))}
    with pytest.raises(InputError, match="--channels"):
        read(table)
    assert walk.is_in(read(table, channels=["x", "y", "z"]))


def test_wide_swings_are_not_taken_for_gravity_free():
    angle = 2.0 * np.sin(np.arange(1000) * np.pi / 25)
    axes = {"acc_x": np.sin(angle), "acc_y": np.cos(angle), "acc_z": 0 * angle}
    assert read(axes, rate=50)[0].gravity is not False


def test_sensors_that_take_turns(walk):
    frame = walk.frame()
    turns = pl.concat([frame.select("time", *ACC), frame.drop(ACC)], how="diagonal")
    assert walk.is_in(read(turns.sort("time", maintain_order=True)))


def test_several_sensors_keep_their_places(walk):
    frame = walk.frame().rename(lambda name: name if name == "time" else f"LeftWrist {name}")
    frame = frame.with_columns(walk.frame().select(ACC).rename(lambda name: f"ankle_{name}") * G)
    data = read(frame).to_frame()
    assert data.columns[4::3] == ["left_wrist_acc_x", "left_wrist_gyro_x", "ankle_acc_x"]
    np.testing.assert_allclose(data["ankle_acc_y"], data["left_wrist_acc_y"], atol=1e-6)


def test_files_with_the_same_sensor_are_separate_recordings(write, walk, tmp_path):
    for name in ("walk", "run"):
        write(f"{name}_acc.csv", "t,x,y,z", walk.time, walk.acc)
        write(f"{name}_gyro.csv", "t,x,y,z", walk.time, walk.gyro)
    data = read(tmp_path)
    assert [len(recording.files) for recording in data] == [2, 2]
    assert {recording.subject for recording in data} == {"wearer"}
    assert [len(list(group)) for group in sources(tmp_path)] == [2, 2]


def test_sources_keep_exports_whole_and_bad_files_apart(write, walk, tmp_path):
    sensor_logger(write, walk, "ann/monday")
    for name in ("one", "two"):
        walk.frame().write_csv(write(f"bob/{name}.csv", ""))
    write("bob/broken.csv", "nothing here")
    found = []
    for group in sources(tmp_path, subject_from="folder"):
        try:
            data = read(group, subject_from="folder")
        except InputError:
            found.append(str(group).rpartition("/")[2])
        else:
            assert walk.is_in(data)
            found.append(data[0].subject)
    assert sorted(found) == ["ann", "bob", "bob", "broken.csv"]


def test_a_recording_is_known_by_content(walk, tmp_path):
    frame = walk.frame(label=["walking"] * 600)
    frame.write_parquet(tmp_path / "a.parquet")
    (tmp_path / "b.tsv.gz").write_bytes(
        gzip.compress(frame.drop("label").write_csv(separator="\t").encode())
    )
    data = read([tmp_path, frame.reverse().reverse(), frame[1:]])
    digests = [recording.digest for recording in data]
    assert digests[0] == digests[1] == digests[2] != digests[3]
    assert len({recording.name for recording in data}) == 4


@pytest.mark.parametrize(
    "names", [("acc (walk)", "acc (run)"), ("acc", "accelerometer"), ("activity", "light")]
)
def test_no_recording_is_lost_to_its_name(write, walk, tmp_path, names):
    for name in names:
        write(f"{name}.csv", "t,accX,accY,accZ", walk.time, walk.acc)
    write("subjects.csv", "code,mass,reach", [1, 2], [70.5, 60.0], [1.7, 1.5])
    write("intervals.csv", "start,end,label", [0, 6], [6, 12], ["a", "b"])
    assert len(read(tmp_path)) == 2


def test_a_body_part_is_not_taken_for_a_gravity_free_sensor(walk):
    data = read(walk.frame().rename(lambda name: name if name == "time" else f"upper_body_{name}"))
    assert walk.is_in(data)
    assert data[0].gravity


def test_a_slow_gyroscope_in_degrees_is_told_by_the_accelerometer(walk):
    gentle = replace(walk, acc=walk.gravity + (walk.acc - walk.gravity) / 20, gyro=walk.gyro / 20)
    assert gentle.is_in(read(gentle.frame()))
    assert gentle.is_in(read(replace(gentle, gyro=np.degrees(gentle.gyro)).frame()))


def test_another_cut_of_an_export_with_two_clocks_is_recognised(write, cut):
    random = np.random.default_rng(0)
    nanos = 1710498030 * 10**9 + np.cumsum(random.integers(18e6, 22e6, (2, 2000)), axis=1)
    values = random.normal(0, 0.2, (2, 2000, 3)) + np.array([[[0, 1, 0]], [[0, 0, 0]]])

    def export(first):
        for sensor, name in enumerate(("acc", "gyro")):
            path = write(
                f"{first}/{name}.csv", "time,x,y,z", nanos[sensor, first:], values[sensor, first:]
            )
        return read(path.parent)

    first = cut(export(0))
    assert cut(export(333), known=Known().add(first.fingerprints, first.leads)).seen[:-1].all()


def test_codes_before_the_axes_are_not_axes(write, walk):
    assert walk.is_in(read(write("a.dat", "", walk.time, 1, walk.acc, separator=" ")), ACC)


def test_devices_that_take_turns_are_separate_recordings(walk):
    both = pl.concat([walk.frame(worn=[place] * 600) for place in ("hip", "arm")])
    data = read(both.sort("time", maintain_order=True))
    assert [recording.name for recording in data] == ["hip", "arm"]
    assert walk.is_in(data[1:])


def test_dated_files_named_for_places_on_the_body_are_one_recording(walk, write, tmp_path):
    for folder, clock in (("dated", walk.stamps()), ("undated", walk.time)):
        write(f"{folder}/acc_wrist.csv", "time,x,y,z", clock, walk.acc)
        write(f"{folder}/acc_ankle.csv", "time,x,y,z", clock, -walk.acc)
    frame = read(tmp_path / "dated").to_frame()
    np.testing.assert_allclose(frame["wrist_acc_y"], walk.acc[:, 1], atol=1e-5)
    np.testing.assert_allclose(frame["ankle_acc_y"], -walk.acc[:, 1], atol=1e-5)
    assert [recording.channels[0] for recording in read(tmp_path / "undated")] == ["acc_x"] * 2
    assert walk.is_in(read(tmp_path / "dated/acc_wrist.csv"), ("acc_x", "acc_y", "acc_z"))


def test_dated_folders_named_for_places_on_the_body_are_one_recording(walk, write, tmp_path):
    for place, sign in (("wrist", 1), ("ankle", -1)):
        write(f"{place}/acc.csv", "time,x,y,z", walk.stamps(), sign * walk.acc)
        write(f"{place}/gyro.csv", "time,x,y,z", walk.stamps(), sign * walk.gyro)
    frame = read(tmp_path).to_frame()
    np.testing.assert_allclose(frame["wrist_gyro_y"], walk.gyro[:, 1], atol=1e-5)
    np.testing.assert_allclose(frame["ankle_acc_y"], -walk.acc[:, 1], atol=1e-5)
    assert len(sources(tmp_path)) == 1


def test_axes_named_only_for_a_place_are_acceleration_if_they_hold_gravity(walk, write):
    header = "time,back_x,back_y,back_z,thigh_x,thigh_y,thigh_z"
    frame = read(write("worn.csv", header, walk.time, walk.acc, G * walk.acc)).to_frame()
    np.testing.assert_allclose(frame["thigh_acc_y"], frame["back_acc_y"], atol=1e-5)
    positions = read(write("marker.csv", header, walk.time, 40 * walk.gyro, 400 * walk.acc))
    assert positions.channels == tuple(header.split(",")[1:])
