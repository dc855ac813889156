import io
import json
import signal
import subprocess
import time

import polars as pl
import pytest
from states import differences

import driftkeep as dk
from driftkeep.simulated import wearer

BOUTS = wearer([("walking", 20), ("sitting", 20)])
WINDOWS, TAUGHT = 30, {"sitting": 14, "walking": 14}


@pytest.fixture
def watch(spawn):
    """Runs a watch over the whole of some text."""

    def run(model, text, *flags):
        process = spawn("watch", "--model", model, *flags, stdin=subprocess.PIPE)
        out, err = process.communicate(text, timeout=120)
        return subprocess.CompletedProcess(process.args, process.returncode, out, err)

    return run


@pytest.fixture
def watching(spawn, tmp_path):
    """Starts a watch, and gives it back once it has answered all of BOUTS and sits idle."""

    def start(*flags):
        process = spawn("watch", "--model", tmp_path / "m.dk", *flags, stdin=subprocess.PIPE)
        process.stdin.write(BOUTS.write_csv())
        process.stdin.flush()
        answered = 0
        while answered < WINDOWS:
            answered += json.loads(process.stdout.readline())["type"] == "window"
        return process

    return start


def test_it_gives_what_learn_gives_and_skips_malformed_lines(watch, day, tmp_path):
    text = day.with_columns(recording=pl.lit("monday")).write_csv()
    outcome = (learned := dk.Recognizer()).learn(pl.read_csv(io.StringIO(text)))
    lines = text.splitlines(keepends=True)
    lines[500:500], lines[9000:9000] = ["garbage\n"], ["1,2\n", '{"broken\n']
    done = watch(tmp_path / "m.dk", "".join(lines))
    records = [json.loads(line) for line in done.stdout.splitlines()]
    predicted = [record["predicted"] for record in records if record["type"] == "window"]
    sentences = [record["sentence"] for record in records if record["type"] == "event"]
    assert done.returncode == 0
    assert predicted == outcome.predictions["predicted"].to_list()
    assert sentences == [event.sentence for event in outcome.events]
    assert differences(dk.load(tmp_path / "m.dk"), learned) == []
    assert "skipped 3 malformed lines" in done.stderr
    assert "garbage" in done.stderr


def test_it_continues_a_model_with_reading_flags_and_late_labels(watch, tmp_path):
    (model := dk.Recognizer()).learn(BOUTS)
    model.save(path := tmp_path / "m.dk")
    rows = wearer([("running", 20)]).drop("time", "label").write_ndjson()
    label = '{"start": 0, "end": 20, "label": "running"}\n'
    assert watch(path, rows + label, "--rate", "50", "--subject", "ann").returncode == 0
    known = dk.load(path).info()
    assert known["classes"] == {**TAUGHT, "running": 14}
    assert [subject["subject"] for subject in known["subjects"]] == ["wearer", "ann"]


@pytest.mark.parametrize("stop", [signal.SIGINT, signal.SIGTERM])
def test_it_saves_on_a_signal(watching, tmp_path, stop):
    process = watching()
    process.stdin.write("40.0,sitting,0.1")
    process.stdin.flush()
    process.send_signal(stop)
    assert process.wait(60) == 0
    assert "skipped 0 malformed lines" in process.stderr.read()
    assert dk.load(tmp_path / "m.dk").info()["classes"] == TAUGHT


def test_it_saves_when_its_reader_goes(watching, tmp_path):
    process = watching()
    process.stdout.close()
    process.stdin.write(BOUTS[:200].with_columns(pl.col("time") + 40, label=None).write_csv())
    process.stdin.flush()
    assert process.wait(60) == 0
    assert dk.load(tmp_path / "m.dk").info()["classes"] == TAUGHT | {"sitting": 15}


def test_a_kill_while_input_is_silent_loses_nothing_older_than_the_interval(watching, tmp_path):
    process, path = watching("--checkpoint", "0.3"), tmp_path / "m.dk"
    give_up = time.monotonic() + 60
    while not (path.exists() and dk.load(path).info()["classes"] == TAUGHT):
        assert time.monotonic() < give_up
        time.sleep(0.1)
    process.kill()
    process.wait()
    assert dk.load(path).info()["classes"] == TAUGHT


def test_another_writer_waits_and_loses_nothing(watching, spawn, tmp_path):
    process, path = watching(), tmp_path / "m.dk"
    wearer([("running", 20)]).write_csv(tmp_path / "run.csv")
    learn = spawn("learn", tmp_path / "run.csv", "--model", path)
    assert "Waiting" in learn.stderr.readline()
    process.stdin.close()
    assert (process.wait(60), learn.wait(60)) == (0, 0)
    assert dk.load(path).info()["classes"] == {**TAUGHT, "running": 14}


def test_input_that_is_no_signal_is_refused_and_makes_no_model(watch, tmp_path):
    done = watch(tmp_path / "m.dk", "dear diary\n" * 500)
    assert done.returncode == 2
    assert "Traceback" not in done.stderr
    assert not (tmp_path / "m.dk").exists()
