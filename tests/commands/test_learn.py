import json
import shlex
import zipfile

import numpy as np
import polars as pl
import pytest

import driftkeep as dk
from driftkeep.simulated import wearer


def learned(cli, *arguments, model="me.dk"):
    return json.loads(cli("learn", *arguments, "--model", model, "--json").stdout)


def test_a_new_model_is_the_library_s(cli, home):
    facts = learned(cli, "march.csv", model="new.dk")
    assert (home / "new.dk").read_bytes() == (home / "me.dk").read_bytes()
    assert facts["learned"] == dk.load("me.dk").info()["classes"]
    assert 0.7 < facts["prequential_accuracy"] < 1
    assert [event["kind"] for event in facts["events"]] == ["new_class"] * 3


def test_going_on_in_a_new_process_equals_never_stopping(spawn, home):
    assert spawn("learn", "ride.csv", "--label", "cycling", "--model", "me.dk").wait() == 0
    model = dk.Recognizer()
    model.learn("march.csv")
    model.learn(dk.read("ride.csv", label="cycling"))
    model.save("unbroken.dk")
    assert (home / "me.dk").read_bytes() == (home / "unbroken.dk").read_bytes()


def test_it_says_what_it_learned_and_writes_a_page(cli, home):
    said = cli("learn", "ride.csv", "--label", "cycling", "--model", "me.dk", "--report", "r.html")
    assert "new_class [wearer, ride]" in said.stdout
    assert "cycling 22" in said.stdout
    assert "cycling" in (home / "r.html").read_text()


def test_repeats_are_counted_and_not_learned(cli):
    facts = learned(cli, "march.csv")
    assert (facts["learned"], facts["repeated_windows"]) == ({}, facts["labelled_windows"])


def test_labels_may_come_late(cli):
    assert "no activity was learned" in cli("learn", "ride.csv", "--model", "new.dk").stderr
    assert "no activity" in cli("predict", "ride.csv", "--model", "new.dk", status=2).stderr
    assert learned(cli, "ride.csv", "--label", "cycling", model="new.dk")["classes"] == ["cycling"]


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        ("april.csv --window 5", "--window 2.56"),
        ("april.csv --hop 1", "--hop 1.28"),
        ("april.csv --method replay", "--method ridge"),
        ("april.csv --task regression", "--target"),
        ("april.csv --target label", "recordings"),
        ("april.csv --personal --report r.html", "--report"),
        ("april.csv --report april.csv", "overwritten"),
        ("april.csv --report me.dk", "overwritten"),
        ("april.csv absent.csv", "absent.csv"),
        ("short.csv", "at least 0.32 s"),
        ("empty.csv", "empty"),
        ("wrist.csv", "acc_x"),
    ],
)
def test_a_refusal_names_its_cause_and_changes_nothing(cli, home, arguments, cause):
    wearer([("walking", 0.2)]).write_csv("short.csv")
    wearer([("walking", 9)]).drop("^acc_.$").write_csv("wrist.csv")
    (home / "empty.csv").touch()
    before = {path: path.read_bytes() for path in home.iterdir()}
    assert cause in cli("learn", *arguments.split(), "--model", "me.dk", status=2).stderr
    assert {path: path.read_bytes() for path in home.iterdir()} == before


def test_a_recording_is_not_taken_for_a_model(cli, home, originals):
    assert "not a model" in cli("learn", "april.csv", "--model", "april.csv", status=2).stderr
    assert (home / "april.csv").read_bytes() == (originals / "april.csv").read_bytes()


def test_settings_that_agree_with_the_model_are_welcome(cli):
    assert learned(cli, "april.csv", "--window", "2.56", "--method", "ridge")["learned"]


def slip():
    return wearer([("walking", 40)], seed=5).with_columns(label=pl.lit("wlaking"))


def awkward_name(home):
    slip().drop("time", "label").write_csv(home / "-it's $HOME.csv")
    return ["./-it's $HOME.csv", "--label", "wlaking", "--rate", "50"]


def among_people(home):
    other = wearer([("stairs", 20)], person=1).with_columns(subject=pl.lit("ben"))
    pl.concat([other, slip().with_columns(subject=pl.lit("wearer"))]).write_csv(home / "all.csv")
    return ["all.csv", "--gravity"]


def in_a_zip(home):
    with zipfile.ZipFile(home / "export.zip", "w") as archive:
        archive.writestr("one/day.csv", wearer([("stairs", 20)]).write_csv())
        archive.writestr("two/day.csv", slip().write_csv())
    return ["export.zip", "--subject", "Wearer"]


@pytest.mark.parametrize("saved", [awkward_name, among_people, in_a_zip])
def test_the_printed_command_undoes_a_slip_and_nothing_else(cli, home, saved):
    said = cli("learn", *saved(home), "--model", "me.dk").stdout
    known = set(dk.load("me.dk").classes)
    (command,) = (line for line in said.splitlines() if "driftkeep forget" in line)
    cli(*shlex.split(command)[1:])
    model = dk.load("me.dk")
    assert known - set(model.classes) == {"wlaking"}
    assert model.predict("april.csv")["predicted"][0] == "walking"


def test_a_table_is_learned_described_and_predicted(cli):
    x = np.random.default_rng(0).normal(size=(400, 2))
    pl.DataFrame({"a": x[:, 0], "b": x[:, 1], "up": x[:, 0] > 0}).write_csv("table.csv")
    assert learned(cli, "table.csv", "--target", "up", model="t.dk")["prequential_accuracy"] > 0.8
    assert json.loads(cli("info", "t.dk", "--json").stdout)["rows"] == 400
    answers = pl.read_csv(cli("predict", "table.csv", "--model", "t.dk").stdout.encode())
    assert (answers["predicted"] == (x[:, 0] > 0)).mean() > 0.9
    assert "--bouts" in cli("predict", "table.csv", "--model", "t.dk", "--bouts", status=2).stderr
    assert "tables" in cli("learn", "april.csv", "--model", "t.dk", status=2).stderr


def test_a_label_can_t_drive_the_terminal(cli):
    said = cli("learn", "ride.csv", "--label", "\x1b[2J[bold]x", "--model", "me.dk").stdout
    said += cli("info", "me.dk").stdout
    assert "\x1b" not in said
    assert said.count("[bold]x") >= 4


@pytest.mark.parametrize("label", ["strolling", "-it's $HOME"])
def test_the_printed_rename_makes_a_new_label_a_replacement(cli, label):
    slip().drop("label").write_csv("stroll.csv")
    said = cli("learn", "stroll.csv", f"--label={label}", "--model", "me.dk").stdout
    (command,) = (line for line in said.splitlines() if "driftkeep rename" in line)
    assert "kept as a context" in cli(*shlex.split(command)[1:]).stdout
    assert dk.load("me.dk").predict("april.csv")["predicted"][0] == label


def test_replace_corrects_a_label_and_rename_joins_two(cli):
    cli("learn", "ride.csv", "--label", "cyclng", "--model", "me.dk")
    again = ("learn", "ride.csv", "--label", "biking", "--model", "me.dk")
    assert "--replace" in cli(*again, status=2).stderr
    assert "Replaced the labels" in cli(*again, "--replace").stdout
    assert "cyclng" not in dk.load("me.dk").classes
    assert "one class" in cli("rename", "biking", "running", "--model", "me.dk").stdout
    assert "biking" not in dk.load("me.dk").classes


def test_no_recalibrate_is_kept_with_the_model(cli):
    cli("learn", "april.csv", "--no-recalibrate", "--model", "me.dk")
    assert json.loads(cli("info", "me.dk", "--json").stdout)["recalibrate"] is False
