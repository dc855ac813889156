"""Teaching from files, through the HTTP interface."""

import io
import re

import httpx
import numpy as np
import polars as pl
import pytest
from people import BASICS, day, taught

import driftkeep as dk
from driftkeep.io import Samples
from driftkeep.serve.signal import Signal
from driftkeep.simulated import turned

RIDES = ("walking", "cycling", "sitting", "cycling")


def rides():
    return day(1, RIDES).drop("label")


def learned(model):
    """What each segment is made of."""
    segments = model.memory.subject("ann").segments
    return sorted(
        (s.label, *row) for s in segments for row in s.rows[["fingerprint", "time"]].tolist()
    )


def test_one_label_mends_the_other_bout_and_undo_takes_it_back(serve):
    served = serve(taught(), rides())
    assert served.answers(125, 155) == {"unknown"}
    assert served.settled()["suggestions"][0]["reason"].startswith("unlike")
    served.label(50, 70, "cycling")
    assert "cycling" in dk.load(served.path).classes
    assert served.answers(125, 155) == {"cycling"}
    gain = served.settled()["steps"][0]["gain"]
    assert gain["changed_seconds"] == pytest.approx(80, abs=6)
    assert (gain["before"], gain["after"], gain["lost"]) == (0, 1, [])
    bouts = served.ask("recordings/1/timeline")["bouts"]
    predicted = dk.load(served.path).recognise(rides()).bouts()
    assert [bout[2] for bout in bouts] == predicted["activity"].to_list()
    assert np.allclose([bout[0] for bout in bouts], predicted["start"], atol=1e-3)
    served.ask("undo", {})
    assert served.answers(125, 155) == {"unknown"}
    assert learned(dk.load(served.path)) == learned(taught())
    assert "nothing" in served.ask("undo", {}, 400)["detail"]


def test_the_sketch_answers_before_the_whole_is_answered_anew(serve):
    served = serve(taught(), rides())
    served.service.reviewer.close()
    served.label(50, 70, "cycling")
    assert not served.ask("recordings/1/timeline")["exact"]
    assert served.answers(125, 155) == {"cycling"}
    assert served.answers(5, 35) == {"walking"}


def test_a_wrong_label_shows_as_a_loss_and_can_be_replaced(serve):
    served = serve(None, day(1))
    assert served.settled()["recordings"][0]["unlearned_labels"]
    served.ask("recordings/1/learn", {})
    assert served.settled()["steps"][0]["gain"]["after"] > 0.9
    served.label(0, 30, "running")
    assert [own["label"] for own in served.settled()["steps"][1]["gain"]["lost"]] == ["walking"]
    served.label(0, 30, "Walking")
    served.settled()
    assert served.answers(2, 36) == {"walking"}
    assert [span[2] for span in served.ask("recordings/1/timeline")["labels"]] == list(BASICS)


@pytest.mark.parametrize("jitter", [0, 0.004])
def test_it_learns_what_its_download_teaches_and_forget_takes_that_out(serve, jitter):
    frame = rides().filter(~pl.col("time").is_between(20, 23.3))
    noise = np.random.default_rng(0).uniform(0, jitter, len(frame))
    frame = frame.with_columns(pl.col("time") + 12.5 + noise)
    served = serve(taught(), frame)
    served.label(51.3, 70, "cycling")
    served.label(90, 104.4, "=sitting")
    table = served.client.get("/api/labels.csv").text
    assert ",'=sitting," in table
    by_file, by_page = taught(), dk.load(served.path)
    by_file.learn(dk.read(frame, labels=pl.read_csv(io.StringIO(table.replace("'=", "=")))))
    assert learned(by_page) == learned(by_file)
    reopened = serve(by_page, frame).ask("recordings/1/timeline")["labels"]
    assert np.allclose([span[:2] for span in reopened], [[51.3, 70], [90, 104.4]], atol=1.3)
    assert by_page.forget(frame) == []
    assert learned(by_page) == learned(taught())


def test_a_label_after_a_turn_is_learned_as_the_sensor_then_sat(serve):
    upright = day(1, (*BASICS, *BASICS, "cycling")).drop("label")
    served = serve(taught(), turned(upright, [[0, -1, 0], [1, 0, 0], [0, 0, 1]], since=160))
    assert [event["kind"] for event in served.ask("recordings/1/timeline")["events"]] == ["virtual"]
    served.label(330, 350, "cycling")
    cycling, moved = day(2, ["cycling"]), dk.load(served.path)
    straight = taught()
    straight.learn(cycling)
    ours, theirs = (model.memory.subject("ann").segments[-1] for model in (moved, straight))
    assert ours.distance(theirs) < 0.3


def test_a_look_alike_is_asked_about(serve):
    served = serve(taught(), day(1).drop("label"))
    question = served.label(85, 115, "jogging")["question"]
    assert question == {"old": "running", "new": "jogging", "subject": "ann"}
    served.ask("rename", question)
    assert served.settled()["steps"][0]["question"] is None
    assert set(dk.load(served.path).predict(day(2, ["running"]))["predicted"]) == {"jogging"}


def test_what_a_command_taught_meanwhile_is_kept(serve):
    served = serve(taught(), rides())
    served.label(5, 20, "walking")
    other = dk.load(served.path)
    other.learn(day(3, ["lying"]))
    other.save(served.path)
    served.label(50, 70, "cycling")
    served.ask("undo", {})
    served.ask("undo", {}, 400)
    assert dk.load(served.path).classes == sorted([*BASICS, "lying"])


def test_bad_labels_and_a_full_disk_lose_nothing(serve, monkeypatch):
    served = serve(taught(), rides().filter(~pl.col("time").is_between(90, 110)))
    before = served.path.read_bytes()
    for *span, status, cause in [
        (20, 10, "x", 400, "end after"),
        (500, 600, "x", 400, "outside"),
        (95, 105, "x", 400, "signal"),
        (10, 20, " unknown", 400, "no activity"),
        (10, 20, "", 422, "label"),
        ("soon", 20, "x", 422, "start"),
    ]:
        assert cause in served.label(*span, status)["detail"]
    served.label(0, 9, "x", 404, recording=7)

    def full(*_):
        raise OSError(28, "No space left on device")

    monkeypatch.setattr(dk.store, "_replace", full)
    assert "No space" in served.label(50, 70, "cycling", 400)["detail"]
    assert served.path.read_bytes() == before
    assert learned(served.service.desk.model) == learned(taught())
    assert served.ask("recordings/1/timeline")["labels"] == []


def test_a_file_is_opened_or_refused_with_its_cause(serve):
    served, text = serve(taught()), rides().drop("recording").write_csv()
    for _ in range(2):
        served.ask("files", text, params={"name": "ride.csv"})
    refusal = served.ask("files", "hello", 400, params={"name": "note.csv"})["detail"]
    assert refusal.startswith("note.csv")
    assert len({recording["name"] for recording in served.settled()["recordings"]}) == 2
    assert served.answers(5, 35, recording=2) == {"walking"}


def test_the_envelope_holds_every_sample_at_any_zoom():
    random, recording = np.random.default_rng(0), dk.read(day(0))[0]
    time = np.arange(60_000) / 50 + 300 * (np.arange(60_000) > 20_000)
    signal, values = Signal(recording, ""), random.normal(size=(len(time), 6)).astype(np.float32)
    for rows in np.split(np.arange(len(time)), np.sort(random.integers(0, len(time), 40))):
        signal.append(Samples.of(time[rows], values[rows]))
    for start, end, gaps in [(0, 1500, 1), (100, 160, 0), (3, 4, 0), (380, 720, 1)]:
        at, low, high = signal.envelope(start, end, 200)
        inside = values[(start <= time) & (time <= min(end, 1498))]
        assert len(at) < 340
        assert np.isnan(at).sum() == gaps
        assert (np.nanmin(low, 0) <= inside.min(0)).all()
        assert (np.nanmax(high, 0) >= inside.max(0)).all()
        again = np.concatenate([rows.time for rows in signal.between(start, end)])
        assert np.array_equal(again, time[(start <= time) & (time <= end)])


def test_an_acknowledged_label_survives_a_kill(spawn, tmp_path):
    rides().write_csv(tmp_path / "ride.csv")
    process = spawn("serve", "ride.csv", "--model", "new.dk", "--port", 0, cwd=tmp_path)
    base, query = process.stdout.readline().strip().split("/?")
    assert re.fullmatch(r"http://127\.0\.0\.1:\d+", base)
    span = {"start": 50, "end": 70, "label": "cycling"}
    answer = httpx.post(
        f"{base}/api/recordings/1/labels?{query}", json=span, timeout=120, trust_env=False
    )
    process.kill()
    assert answer.status_code == 200
    assert dk.load(tmp_path / "new.dk").classes == ["cycling"]
