import json

import polars as pl
import pytest
from polars.testing import assert_frame_equal

import driftkeep as dk
from driftkeep.simulated import wearer


def assert_same_answers(one, other):
    assert_frame_equal(*(dk.load(path).predict(["april.csv", "ride.csv"]) for path in (one, other)))


def teach_ben(cli, model, *flags):
    return cli("learn", "ride.csv", "--label=cycling", "--subject=Ben", "--model", model, *flags)


def test_a_forgotten_person_leaves_no_trace(cli, home, originals):
    teach_ben(cli, "me.dk")
    said = cli("forget", "ride.csv", "--subject", "ben", "--model", "me.dk", "--json").stdout
    assert json.loads(said)["forgotten_classes"] == ["cycling"]
    assert (home / "me.dk").read_bytes() == (originals / "me.dk").read_bytes()


def test_a_subject_given_over_a_column_can_be_forgotten(cli):
    wearer([("stairs", 20)]).with_columns(user=pl.lit("p1")).write_csv("stairs.csv")
    cli("learn", "stairs.csv", "--subject", "Cleo", "--model", "me.dk")
    said = cli("forget", "stairs.csv", "--subject", "Cleo", "--model", "me.dk").stdout
    assert "Cleo" in said
    assert "stairs" not in dk.load("me.dk").classes


def test_the_only_teacher_is_forgotten_with_no_files(cli):
    cli("forget", "--subject", "wearer", "--model", "me.dk")
    assert "no activity" in cli("info", "me.dk").stdout


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        ("", "--subject"),
        ("march.csv april.csv", "never learned april"),
        ("--subject wearer --recording march", "needs the files"),
        ("--subject wearer --label walking", "needs files"),
        ("--subject nobody", "never learned"),
    ],
)
def test_a_refusal_to_forget_changes_nothing(cli, home, originals, arguments, cause):
    assert cause in cli("forget", *arguments.split(), "--model", "me.dk", status=2).stderr
    assert (home / "me.dk").read_bytes() == (originals / "me.dk").read_bytes()


def test_a_personal_model_is_made_used_and_deleted(cli, home):
    teach_ben(cli, "people", "--personal", "--start-from", "me.dk")
    said = cli("predict", "ride.csv", "--subject", "Ben", "--model", "people", "--bouts").stdout
    assert pl.read_csv(said.encode())["activity"].to_list() == ["cycling"]
    assert "no model" in cli("predict", "april.csv", "--model", "people", status=2).stderr
    cli("forget", "--subject", "Ben", "--model", "people")
    assert not list((home / "people").iterdir())


@pytest.mark.parametrize("out", ["both.dk", "ben.dk"])
def test_merging_equals_learning_both(cli, out):
    teach_ben(cli, "ben.dk")
    cli("merge", "me.dk", "ben.dk", "--model", out)
    teach_ben(cli, "me.dk")
    assert_same_answers(out, "me.dk")


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        ("ben.dk --model me.dk", "two models"),
        ("ben.dk slow.dk --model me.dk", "overwritten"),
        ("me.dk ben.dk --model march.csv", "overwritten"),
        ("me.dk me.dk --model new.dk", "both models have learned march"),
        ("me.dk slow.dk --model me.dk", "slow.dk with me.dk: the models differ in window"),
    ],
)
def test_a_refusal_to_merge_changes_nothing(cli, home, arguments, cause):
    teach_ben(cli, "ben.dk")
    teach_ben(cli, "slow.dk", "--window", "5")
    before = {path: path.read_bytes() for path in home.iterdir()}
    assert cause in cli("merge", *arguments.split(), status=2).stderr
    assert {path: path.read_bytes() for path in home.iterdir()} == before


def test_forgetting_a_repeat_says_that_its_windows_stay(cli):
    pl.read_csv("march.csv")[1024:].write_csv("again.csv")
    cli("learn", "again.csv", "--model", "me.dk")
    assert (
        "stays, since march taught it too" in cli("forget", "again.csv", "--model", "me.dk").stdout
    )


def test_a_person_is_forgotten_with_no_files_from_every_model_in_a_folder(cli, home):
    teach_ben(cli, "me.dk")
    cli("learn", "april.csv", "--personal", "--start-from", "me.dk", "--model", "people")
    said = cli("forget", "--subject", "ben", "--model", "people").stdout
    assert "unnamed share" in said
    assert "cycling" not in dk.load("people/wearer.dk").classes
    assert b"Ben" not in (home / "people" / "wearer.dk").read_bytes()
