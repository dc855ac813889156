"""Simulated motion in the documents that tools export, with what each says of itself."""

import gzip
import json
import zipfile
from datetime import UTC

import numpy as np
import polars as pl
import pytest

from driftkeep import InputError
from driftkeep.io import LiveReader, files, read, read_table, sources

G = 9.80665
ACC = ("acc_x", "acc_y", "acc_z")
ACTIGRAPH = (
    "--- Created By ActiGraph date format M/d/yyyy at 50 Hz ---\nEpoch Period (hh:mm:ss) {}\nX,Y,Z"
)


def phone(walk, sign=1):
    """Each sensor's records in Sensor Logger's terms."""
    linear, pull = sign * G * (walk.acc - walk.gravity), sign * G * walk.gravity
    nanos = (walk.epoch * 10**9 + np.arange(600) * 20_000_000).tolist()
    return {
        sensor: [
            {"time": t, **dict(zip("xyz", row, strict=True))}
            for t, row in zip(nanos, rows.tolist(), strict=True)
        ]
        for sensor, rows in {
            "Accelerometer": linear,
            "Gravity": pull,
            "Gyroscope": walk.gyro,
        }.items()
    }


@pytest.mark.parametrize("form", ["folder", "json"])
@pytest.mark.parametrize(
    ("platform", "standard", "sign"),
    [("ios", "false", -1), ("ios", "true", 1), ("android", "false", 1)],
)
def test_sensor_logger_reads_alike_from_any_phone(walk, tmp_path, form, platform, standard, sign):
    tables = phone(walk, sign)
    tables["Annotation"] = [
        {"time": (walk.epoch + at) * 10**9, "text": text, "millisecond_press_duration": 90 + at}
        for at, text in ((0, "walk"), (4, "sit"))
    ]
    tables = {
        name: [row | {"seconds_elapsed": 0.5} for row in rows] for name, rows in tables.items()
    }
    tables["Metadata"] = [{"version": 3, "platform": platform, "standardisation": standard}]
    if form == "json":
        records = [
            {"sensor": name} | {k: str(v) for k, v in row.items()}
            for name in tables
            for row in tables[name]
        ]
        (tmp_path / "export.json").write_text(json.dumps(records, indent=1))
    for name, rows in tables.items() if form == "folder" else ():
        pl.DataFrame(rows).write_csv(tmp_path / f"{name}.csv")
    data = read(tmp_path)
    assert walk.is_in(data)
    assert data[0].labelled_seconds() == pytest.approx({"walk": 4, "sit": 8})
    assert read(sources(tmp_path))[0].digest == data[0].digest
    as_written = read(tmp_path, platform="android").to_frame().select(ACC)
    np.testing.assert_allclose(as_written, sign * walk.acc, atol=1e-5)


def messages(walk, device="d", sign=1):
    tables = phone(walk, sign)
    for second in range(12):
        payload = [
            {"name": name.lower(), "time": row.pop("time"), "values": row}
            for lag, (name, rows) in enumerate(tables.items())
            for row in rows[
                max(0, 50 * second - 7 * lag) : 50 * second + 50 - 7 * lag * (second < 11)
            ]
        ]
        payload.append({"name": "battery", "time": 1, "values": {"batteryLevel": 1}})
        yield {"messageId": second, "sessionId": "s", "deviceId": device, "payload": payload}


def test_pushed_messages_read_the_same_live_and_saved(walk, write):
    sent = [
        m
        for pair in zip(messages(walk, "a", -1), messages(walk, "b", -1), strict=True)
        for m in pair
    ]
    text = (
        "\n".join(map(json.dumps, sent))
        + '\n{"start": 0, "end": 4, "label": "walk", "subject": "b"}'
    )
    data = read(write("push.jsonl", text), platform="ios")
    assert [(r.subject, r.labelled_seconds()) for r in data] == [("a", {}), ("b", {"walk": 4})]
    assert walk.is_in(data[1:])
    listed = write("push.json", f"```json\n{json.dumps(sent, indent=1)}\n```")
    assert read(listed, platform="ios")[1].digest == data[1].digest
    reader = LiveReader(platform="ios")
    arrivals = reader.push(sent[0]) + reader.feed(text.partition("\n")[2]) + reader.close()
    *rows, span = [a for a in arrivals if a.stream.subject == "b"]
    live = np.vstack([arrival.samples.values for arrival in rows])
    np.testing.assert_array_equal(live, data[1:].to_frame().select(data.channels))
    assert (span.start, span.end, span.stream.origin) == (0, 4, walk.began.replace(tzinfo=UTC))
    assert (reader.malformed, reader.notices()) == (0, [])
    (unsaid := LiveReader()).feed(text)
    assert "--platform ios" in unsaid.notices()[0]


def test_headphones_are_another_place_than_the_phone(walk, tmp_path):
    tables = {
        name: pl.DataFrame(rows).with_columns(seconds_elapsed=1)
        for name, rows in phone(walk).items()
    }
    parts = {"acceleration": walk.acc - walk.gravity, "gravity": G * walk.gravity}
    head = {f"{name}{axis}": v[:, n] for name, v in parts.items() for n, axis in enumerate("XYZ")}
    tables["Headphone"] = tables["Gravity"].drop(*"xyz").with_columns(**head)
    tables["Metadata"] = pl.DataFrame({"version": [3], "platform": ["android"]})
    for name, table in tables.items():
        table.write_csv(tmp_path / f"{name}.csv")
    frame = read(tmp_path).to_frame()
    np.testing.assert_allclose(frame.select("^head_acc.*$"), frame.select(ACC), atol=1e-5)


def test_edge_impulse_and_plain_json(walk, write):
    sensors = [{"name": f"acc{axis}", "units": "m/s2"} for axis in "XYZ"]
    payload = {"interval_ms": 20, "sensors": sensors, "values": (walk.acc * G).tolist()}
    data = read(
        write("training/wave.3f2a.json", json.dumps({"protected": {}, "payload": payload})).parent
    )
    assert walk.is_in(data, ACC)
    assert list(data[0].labelled_seconds()) == ["wave"]
    assert walk.is_in(read(write("rows.json", json.dumps(walk.frame().to_dicts()))))


def test_sensorlogs_label_is_the_owners(walk, write):
    header = "loggingTime(txt),accelerometerAccelerationX(G),accelerometerAccelerationY(G),"
    header += "accelerometerAccelerationZ(G),activity(txt),label(N)"
    data = read(write("a.csv", header, walk.stamps(), walk.acc, "stationary", 7))
    assert list(data[0].labelled_seconds()) == ["7"]


def test_a_pause_of_phyphox_is_a_gap(walk, write, tmp_path):
    write("Raw Data.csv", "Time (s),acc_x,acc_y,acc_z", walk.time, walk.acc)
    events, system = ["START", "PAUSE"] * 2, walk.epoch + np.array([0.0, 6, 100, 106])
    write(
        "meta/time.csv", "event,experiment time,system time", events, [0.0, 6.0, 6.0, 12.0], system
    )
    (recording,) = read(tmp_path, labels=[(0, 4, "a"), (8, 12, "b")])
    assert (recording.origin, recording.tally.gaps) == (
        walk.began.replace(tzinfo=UTC),
        [(5.98, 100)],
    )
    assert recording.labelled_seconds() == pytest.approx({"a": 4, "b": 4})


def test_actigraphs_idle_sleep_has_no_label_and_its_epochs_are_no_samples(walk, write):
    held = walk.acc.copy()
    held[200:400] = held[200]
    data = read(write("a.csv", ACTIGRAPH.format("00:00:00"), held), label="walk")
    assert (data[0].tally.idle, data[0].labelled_seconds()) == ([(4, 8)], {"walk": 8})
    assert "idle sleep" in data.notes[0]
    with pytest.raises(InputError, match="epochs of 60 s"):
        read(write("a.csv", ACTIGRAPH.format("00:01:00"), (walk.acc * 900).astype(int)))


def workbook(path, **sheets):
    def cell(value):
        return (
            f'<c t="str"><v>{value}</v></c>' if isinstance(value, str) else f"<c><v>{value}</v></c>"
        )

    with zipfile.ZipFile(path, "w") as book:
        book.writestr("[Content_Types].xml", "<Types/>")
        kind = "http://schemas.openxmlformats.org/officeDocument/2006/relationships"
        root = f'<Relationship Id="r" Type="{kind}/officeDocument" Target="xl/workbook.xml"/>'
        book.writestr("_rels/.rels", f"<Relationships>{root}</Relationships>")
        listed = "".join(f'<sheet name="{name}" r:id="{name}"/>' for name in sheets)
        book.writestr(
            "xl/workbook.xml", f'<workbook xmlns:r="{kind}"><sheets>{listed}</sheets></workbook>'
        )
        link = f'<Relationship Id="{{0}}" Type="{kind}/worksheet" Target="worksheets/{{0}}.xml"/>'
        book.writestr(
            "xl/_rels/workbook.xml.rels",
            f"<Relationships>{''.join(map(link.format, sheets))}</Relationships>",
        )
        for name, frame in sheets.items():
            rows = "".join(
                f"<row>{''.join(map(cell, row))}</row>" for row in [frame.columns, *frame.rows()]
            )
            book.writestr(
                f"xl/worksheets/{name}.xml", f"<worksheet><sheetData>{rows}</sheetData></worksheet>"
            )
    return path


def test_workbooks_hold_signals_labels_and_tables(walk, tmp_path):
    frame, spans = walk.frame(), pl.DataFrame({"start": [0], "end": [4], "label": ["café"]})
    labels = workbook(tmp_path / "labels.xlsx", Sheet1=spans)
    workbook(
        tmp_path / "day.xlsx", Accelerometer=frame[:, :4], Gyroscope=frame.drop(ACC), Info=spans
    )
    data = read(tmp_path, labels=labels)
    assert walk.is_in(data)
    assert (data[0].name, data[0].labelled_seconds()) == ("day", {"café": 4})
    assert read(workbook(tmp_path / "one.xlsx", Sheet1=frame))[0].digest == read(frame)[0].digest
    assert read_table(labels).frame.rows() == [(0, 4)]


@pytest.mark.parametrize("rows", ["0,1.5,'a b'\n2,0,c\n", "{1 1.5}\n{0 2, 2 c}\n"])
def test_arff_may_be_quoted_or_sparse(write, rows):
    top = "@relation r\n@attribute u real\n@attribute v real\n@attribute class {'a b',c}\n@data\n"
    table = read_table(write("t.arff", top + rows))
    assert (table.frame.rows(), table.target.to_list()) == ([(0, 1.5), (2, 0)], ["a b", "c"])


@pytest.mark.parametrize("codes", [["1.1", "1.10", "1.2"], ["01", "001", "1"]])
def test_class_codes_stay_apart(write, codes):
    assert read_table(write("t.csv", "x,class", 0.5, codes * 9)).target.to_list() == codes * 9
    assert read_table(write("t.csv", "x,class", 0.5, ["1", "1.0", "2"] * 9)).target[1] == 1


def test_what_is_read_whole_may_not_expand_without_limit(walk, tmp_path, monkeypatch):
    monkeypatch.setattr(files, "MAX_EXPANDED_BYTES", 1 << 16)
    (packed := tmp_path / "a.csv.gz").write_bytes(
        gzip.compress(b"start,end,label\n" + b"1,2,x\n" * 10**6)
    )
    pl.select(x=pl.repeat(1.0, 10**6)).write_parquet(tmp_path / "a.parquet")
    np.savez_compressed(tmp_path / "a.npz", X=np.zeros((100, 1000, 3)))
    with zipfile.ZipFile(tmp_path / "a.zip", "w", zipfile.ZIP_DEFLATED) as archive:
        archive.writestr("a.parquet", b"PAR1" + bytes(10**7))
    for attempt in (
        lambda: read_table(packed),
        lambda: read(walk.frame(), labels=packed),
        lambda: read_table(tmp_path / "a.parquet"),
        lambda: read(tmp_path / "a.npz"),
        lambda: read(tmp_path / "a.zip"),
    ):
        with pytest.raises(InputError, match="which is the limit"):
            attempt()


def test_paperwork_in_a_folder_is_skipped_with_its_cause(walk, write, tmp_path):
    walk.frame().write_csv(write("ann/day.csv", ""))
    workbook(tmp_path / "diary.xlsx", Sheet1=walk.frame().select("time", mood="acc_x"))
    write("study.json", '[{"name": "cut short')
    data = read(tmp_path)
    assert walk.is_in(data)
    assert ["as JSON" in data.notes[0], "diary.xlsx" in data.notes[1]] == [True, True]
