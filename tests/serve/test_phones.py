"""Simulated phones that push their samples."""

import io
import json
import stat

import polars as pl
from people import day, taught

import driftkeep as dk
from driftkeep.simulated import wearer

THREE = ("sitting", "walking", "running")


def message(rows, device="a1b2"):
    """As Sensor Logger sends it on Android."""
    payload = [
        {
            "name": name,
            "time": int((1.7e9 + time) * 1e9),
            "values": dict(zip("xyz", xyz, strict=True)),
        }
        for time, _, *values in rows.rows()
        for name, xyz in [
            ("totalacceleration", [9.81 * v for v in values[:3]]),
            ("gyroscope", values[3:]),
        ]
    ]
    return json.dumps(
        {"messageId": 0, "sessionId": "s", "deviceId": device, "payload": payload}, indent=1
    )


def test_a_phone_alone_teaches_three_activities_in_two_minutes(serve):
    served = serve()
    bouts = [("sitting", 4), *((name, 20) for name in THREE), *((name, 12) for name in THREE)]
    for number, rows in enumerate(wearer(bouts).iter_slices(100)):
        if number in (2, 12, 22, 32):
            served.ask(
                "recordings/1/labelling", {"label": rows["label"][0] if number < 32 else None}
            )
        pushed = served.ask("samples", message(rows))
        if number in (37, 43, 49):
            assert pushed["answers"][-1]["predicted"] == rows["label"][0]
    state = served.settled()
    assert [step["span"]["label"] for step in state["steps"]] == list(THREE)
    assert state["recordings"][0]["latest"]["predicted"] == "running"
    answers = served.ask("recordings/1/answers", params={"after": 0})
    assert [answer["number"] for answer in answers] == list(range(1, len(answers) + 1))
    assert dk.load(served.path).classes == sorted(THREE)
    assert [path.name for path in served.path.parent.iterdir()] == ["me.dk"]
    served.ask("undo", {})
    assert dk.load(served.path).classes == ["sitting", "walking"]


def test_senders_differ_in_format_and_bring_labels_of_their_own(serve):
    served = serve(taught())
    ann = day(1, ["cycling", "walking"], 20).drop("subject", "recording")
    bob = day(2, ["running"], 40).drop("subject", "recording", "label")
    saved = []
    for hers, his in zip(ann.iter_slices(200), bob.iter_slices(200), strict=True):
        saved += served.ask("samples", hers.write_csv(), params={"subject": "ann"})["learned"]
        pushed = served.ask("samples", his.write_ndjson(), params={"subject": "bob"})
        assert pushed["problems"] == []
    assert {answer["predicted"] for answer in pushed["answers"]} == {"running"}
    assert sum(own["end"] - own["start"] for own in saved if own["label"] == "cycling") == 20
    late = json.dumps({"start": 5, "end": 25, "label": "sprinting"})
    assert served.ask("samples", late, params={"subject": "bob"})["learned"]
    assert {"cycling", "sprinting"} < set(dk.load(served.path).classes)
    assert any("'sprinting'" in event["sentence"] for event in served.ask("events"))
    assert "unknown" in served.answers(0, 10)
    served.settled()
    assert served.answers(0, 10) == {"cycling"}


def test_many_labels_in_one_push_are_one_step_and_a_new_session_saves_the_last(serve):
    served, rows = serve(), wearer([(name, 8) for name in THREE * 2] + [("cycling", 8)])
    for recording in ("first", "second"):
        text = rows.with_columns(recording=pl.lit(recording)).write_csv()
        assert len(served.ask("samples", text)["learned"]) == 6
        rows = rows.with_columns(pl.col("^acc.*$") * 1.01)
    texts = [step["text"].partition(" of ")[0] for step in served.ask("state")["steps"]]
    assert texts == ["6 labels", "8.0 s", "6 labels"]


def test_bad_samples_are_refused_and_the_stream_goes_on(serve):
    served, rows = serve(taught()), wearer([("walking", 12)]).drop("label")
    for body in (b"\xff\xfe\x00", "hello", '{"time": ', "[]", " "):
        served.ask("samples", body, 400)
    emg = rows.select("time", emg=pl.col("acc_x")).write_csv()
    assert "lacks channels" in served.ask("samples", emg, 400)["detail"]
    served.ask("samples", rows[:300].write_csv())
    assert "no,such,row,at,all" in served.ask("samples", "no,such,row,at,all", 400)["detail"]
    pushed = served.ask(
        "samples", "no,such,row,at,all\n" + rows[300:].write_csv(include_header=False)
    )
    assert "skipped 1" in pushed["problems"][0]
    assert pushed["answers"][-1]["predicted"] == "walking"


def test_a_kept_stream_is_private_and_takes_the_downloaded_labels(serve, tmp_path):
    served = serve(keep=tmp_path / "kept")
    for rows in wearer([("walking", 20)]).drop("label").iter_slices(250):
        served.ask("samples", rows.write_csv(), params={"subject": "ann"})
    served.label(4, 14, "walking")
    (path,) = (tmp_path / "kept").iterdir()
    assert not stat.S_IMODE(path.stat().st_mode) & 0o077
    labels = pl.read_csv(io.StringIO(served.client.get("/api/labels.csv").text))
    (recording,) = dk.read(path, labels=labels)
    assert (recording.subject, recording.rows) == ("ann", 1000)
    assert round(recording.labelled_seconds()["walking"], 1) == 10
