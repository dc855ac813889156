import io
import json
import shlex
import shutil
from datetime import datetime

import joblib
import polars as pl
import pytest
from states import differences

import driftkeep as dk
from driftkeep import fleet
from driftkeep.cli.fleet import is_fleet
from driftkeep.fleet import common
from driftkeep.simulated import wearer


def learn(cli, *arguments, status=0):
    return json.loads(cli("learn", *arguments, "--json", status=status).stdout)


@pytest.mark.parametrize("rows", [1, 6000, 10**9])
def test_any_batches_give_the_model_of_learn(ward, learned_alone, tmp_path, monkeypatch, rows):
    monkeypatch.setattr(common, "BATCH_ROWS", rows)
    learned = fleet.learn_common(fleet.Fleet(ward), tmp_path / "m.dk")
    assert differences(dk.load(tmp_path / "m.dk"), learned_alone) == []
    assert learned.events == learned_alone.events
    assert [event.kind for event in learned.events] == ["new_class"] * 4
    assert learned.windows == learned_alone.info()["classes"]


def test_local_processes_give_it_too(cli, ward, learned_alone, tmp_path):
    learn(cli, ward, "--model", tmp_path / "m.dk", "--jobs", 2)
    assert differences(dk.load(tmp_path / "m.dk"), learned_alone) == []


def test_a_small_job_starts_no_process(cli, ward, tmp_path, monkeypatch):
    monkeypatch.delattr(joblib, "Parallel")
    assert learn(cli, ward, "--model", tmp_path / "m.dk")["subjects"] == 6


def test_a_model_is_continued_without_counting_it_twice(cli, ward, tmp_path):
    first, rest = [ward / "a.parquet", ward / "b.csv"], [ward / f"{name}.csv" for name in "cde"]
    (model := dk.Recognizer()).learn(first)
    model.save(path := tmp_path / "m.dk")
    model.learn(rest)
    learn(cli, *rest, "--model", path, "--jobs", 1)
    assert differences(dk.load(path), model) == []


def test_one_wearers_folder_is_learned_in_order(cli, tmp_path):
    (folder := tmp_path / "me").mkdir()
    for day in (1, 2, 10):
        wearer([("walking", 20), ("sitting", 20)], seed=day).write_csv(folder / f"day{day}.csv")
    (model := dk.Recognizer()).learn(folder)
    assert not is_fleet([folder], personal=False, jobs=None, scheduler=None, reading={})
    learn(cli, folder, "--model", tmp_path / "m.dk", "--jobs", 1)
    assert differences(dk.load(tmp_path / "m.dk"), model) == []
    by_file = {"subject_from": "file"}
    assert is_fleet([folder], personal=False, jobs=None, scheduler=None, reading=by_file)


@pytest.mark.parametrize("flags", [(), ("--personal",)])
def test_bad_files_are_reported_and_a_rerun_does_what_is_left(cli, ward, person, tmp_path, flags):
    folder = shutil.copytree(ward, tmp_path / "ward")
    (folder / "0 cut.parquet").write_bytes((ward / "a.parquet").read_bytes()[:5000])
    (folder / "c.csv").write_text("")
    command = (folder, "--model", tmp_path / "out", *flags)
    facts = learn(cli, *command, status=2)
    assert sorted(failure["source"] for failure in facts["failures"]) == [
        str(folder / "0 cut.parquet"),
        str(folder / "c.csv"),
    ]
    assert facts["recordings"] == 6
    (folder / "0 cut.parquet").unlink()
    person(4).write_csv(folder / "c.csv")
    facts = learn(cli, *command)
    assert (facts["recordings"], facts["skipped_recordings"]) == (1, 6)
    models = list(tmp_path.glob("out/*" if flags else "out"))
    saved = {path: path.stat().st_mtime_ns for path in models}
    assert learn(cli, *command)["learned"] == {}
    assert saved == {path: path.stat().st_mtime_ns for path in saved}


def test_odd_files_neither_set_the_layout_nor_tie_the_rest_together(
    cli, ward, learned_alone, tmp_path
):
    folder, odd = shutil.copytree(ward, tmp_path / "ward"), pl.lit("odd").alias("subject")
    wearer([("walking", 100)], rate=4).with_columns(odd).write_csv(folder / "0.csv")
    wearer([("walking", 20)]).select("time", "^gyro.*$", odd).write_csv(folder / "1.csv")
    (folder / "2.csv").write_text("a,b\n1,2\n3,4\n")
    facts = learn(cli, folder, "--model", tmp_path / "m.dk", status=2)
    assert sorted(failure["source"][-5:] for failure in facts["failures"]) == [
        f"{number}.csv" for number in range(3)
    ]
    assert differences(dk.load(tmp_path / "m.dk"), learned_alone) == []


@pytest.mark.parametrize("flags", [(), ("--personal",)])
def test_a_changed_label_never_passes_for_done(cli, ward, person, tmp_path, flags):
    folder = shutil.copytree(ward, tmp_path / "ward")
    learn(cli, *(command := (folder, "--model", tmp_path / "out", *flags)))
    person(3).with_columns(pl.col("label").replace("sitting", "lying")).write_csv(folder / "b.csv")
    for _ in range(2):
        facts = learn(cli, *command, status=2)
        assert "learned as 'sitting'" in facts["failures"][0]["reason"]
        assert facts["learned"] == {}


def test_what_was_forgotten_is_learned_again(cli, ward, learned_alone, tmp_path):
    learn(cli, ward, "--model", path := tmp_path / "m.dk")
    cli("forget", ward / "b.csv", ward / "e.csv", "--model", path)
    assert all(b'"p3' not in file.read_bytes() for file in tmp_path.iterdir())
    learn(cli, ward, "--model", path)
    assert dk.load(path).info()["classes"] == learned_alone.info()["classes"]


def test_an_events_undo_command_works(cli, ward, tmp_path):
    renaming = learn(cli, ward, "--model", tmp_path, "--personal")["events"][3]
    assert "jogging" in dk.load(tmp_path / "p0.dk").classes
    cli(*shlex.split(renaming["undo"])[1:])
    assert dk.load(tmp_path / "p0.dk").classes == ["running", "sitting", "walking"]


def test_an_interrupted_run_keeps_its_checkpoint(ward, learned_alone, tmp_path, monkeypatch):
    monkeypatch.setattr(common, "_SECONDS_BETWEEN_SAVES", -1)
    batches = iter([1])
    with pytest.raises(StopIteration):
        fleet.learn_common(fleet.Fleet(ward), tmp_path / "m.dk", progress=lambda _: next(batches))
    learned = fleet.learn_common(fleet.Fleet(ward), tmp_path / "m.dk")
    assert (learned.skipped, learned.recordings) == (2, 5)
    assert dk.load(tmp_path / "m.dk").info()["classes"] == learned_alone.info()["classes"]


def test_personal_models_start_from_a_common_one(cli, ward, person, tmp_path):
    (start := dk.Recognizer(window=4)).learn(person(9))
    start.save(tmp_path / "common.dk")
    folder = tmp_path / "own"
    learn(cli, ward, "--model", folder, "--personal", "--start-from", tmp_path / "common.dk")
    assert sorted(path.name for path in folder.iterdir()) == [f"p{n}.dk" for n in range(6)]
    start.learn([recording for recording in dk.read(ward) if recording.subject == "p0"])
    assert differences(dk.load(folder / "p0.dk"), start) == []

    (folder / "p4.dk").unlink()
    done = cli("predict", ward, "--model", folder, status=2)
    answers = pl.read_csv(io.StringIO(done.stdout))
    assert "no model for 'p4'" in done.stderr
    assert answers["subject"].unique(maintain_order=True).to_list() == [
        "p0",
        "p1",
        "p2",
        "p3",
        "p5",
    ]
    expected = start.predict(ward).filter(subject="p0")["predicted"]
    assert answers.filter(subject="p0")["predicted"].equals(expected)


def test_every_subject_has_a_file_of_their_own_inside_the_folder(tmp_path):
    names = ["a b", "a_b", "a/b", "../a", "a", "A.b", "..", "con", "Zoë", "Zoe", "李", "x" * 999]
    paths = [fleet.personal_path(tmp_path, name) for name in names]
    assert len({path.name.lower() for path in paths}) == len(names)
    assert all(path.parent == tmp_path and path.name.isascii() for path in paths)
    assert all(len(path.name) < 80 and path.name[0] not in ".-" for path in paths)
    assert fleet.personal_path(tmp_path, " ANN") == tmp_path / "ann.dk"


def test_a_fleet_predicts_as_the_model_does(ward, learned_alone, tmp_path):
    learned_alone.save(tmp_path / "m.dk")
    outcome = fleet.recognise(fleet.Fleet(ward), tmp_path / "m.dk", smooth=False)
    assert outcome.predictions.equals(learned_alone.predict(ward, smooth=False))


def test_one_file_of_labels_serves_all_subjects(cli, person, tmp_path):
    (folder := tmp_path / "ward").mkdir()
    for number in range(2):
        person(number).drop("label").write_csv(folder / f"{number}.csv")
    (folder / "labels.csv").write_text("subject,start,end,label\np0,0,25,walk\np1,25,50,sit\n")
    facts = learn(cli, folder, "--model", tmp_path / "m.dk", "--labels", folder / "labels.csv")
    assert facts["learned"] == {"sit": 20, "walk": 19}


def test_a_network_learns_everyone_in_one_process(cli, ward, tmp_path):
    pytest.importorskip("torch")
    command = (ward, "--model", tmp_path / "m.dk", "--method", "replay")
    assert learn(cli, *command)["recordings"] == 7
    assert learn(cli, *command)["skipped_recordings"] == 7
    answers = dk.load(tmp_path / "m.dk").predict(ward / "b.csv").filter(pl.col("end") < 25)
    assert (answers["predicted"] == "walking").mean() > 0.9


def test_dated_files_come_in_order_of_time(tmp_path):
    for name, month in (("april", 4), ("march", 3)):
        made = wearer([("walking", 5)], seed=month, start=datetime(2026, month, 1))
        made.write_csv(tmp_path / f"{name}.csv")
    assert [entry.name for entry in fleet.Fleet(tmp_path).entries] == ["march", "april"]
