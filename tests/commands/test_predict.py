import json
import os

import numpy as np
import polars as pl
import pytest
from real_data import DATA, needs_data

import driftkeep as dk
from driftkeep.simulated import turned, wearer


def predicted(cli, *arguments):
    return pl.read_csv(cli("predict", *arguments, "--model", "me.dk").stdout.encode())


def test_bouts_have_clock_times_and_the_model_is_unchanged(cli, home, originals):
    bouts = predicted(cli, "april.csv", "--bouts")
    assert bouts["activity"].to_list() == ["walking", "sitting", "running"]
    assert bouts["start"].to_list() == pytest.approx([0, 40, 60], abs=2)
    assert bouts["start_time"][0].startswith("2026-04-01T09:00:00")
    assert (home / "me.dk").read_bytes() == (originals / "me.dk").read_bytes()


def test_the_flags_ask_what_the_library_s_keywords_do(cli):
    assert "unknown" in predicted(cli, "ride.csv")["predicted"]
    forced = predicted(cli, "april.csv", "ride.csv", "--no-unknown", "--no-smooth")
    expected = dk.load("me.dk").predict(["april.csv", "ride.csv"], smooth=False, unknown=False)
    assert forced["predicted"].equals(expected["predicted"])
    assert forced["confidence"].to_list() == pytest.approx(expected["confidence"], abs=1e-4)


def test_the_output_is_what_its_name_says(cli):
    cli("predict", "march.csv", "--model", "me.dk", "--out", "o.parquet")
    piped = predicted(cli, "march.csv", "--out", "-")
    assert pl.read_parquet("o.parquet")["predicted"].equals(piped["predicted"])


def test_an_earlier_context_is_listed_and_can_be_used(cli):
    wearer([("running", 40)], seed=3).write_csv("race.csv")
    cli("learn", "race.csv", "--label", "=racing", "--model", "me.dk")
    cli("rename", "running", "=racing", "--subject", "wearer", "--model", "me.dk")
    assert "running means =racing" in cli("info", "me.dk").stdout
    assert predicted(cli, "april.csv")["predicted"][-1] == "'=racing"
    assert predicted(cli, "april.csv", "--context", "0")["predicted"][-1] == "running"
    refusal = cli("predict", "april.csv", "--model", "me.dk", "--context", "7", status=2)
    assert "no context 7" in refusal.stderr


def test_a_recalibration_is_a_note_and_is_on_the_page(cli, home):
    frame = wearer([("walking", 60), ("running", 60)], seed=4)
    turned(frame, np.diag([-1, -1, 1])).write_csv("turned.csv")
    said = cli("predict", "turned.csv", "--model", "me.dk", "--out", "o.csv", "--report", "r.html")
    assert (said.stdout, "virtual [wearer, turned]" in said.stderr) == ("", True)
    assert pl.read_csv("o.csv")["predicted"][-1] == "running"
    assert "Recalibrated" in (home / "r.html").read_text()


@pytest.mark.parametrize(
    "outputs",
    [
        "--out april.csv",
        "--out link.csv",
        "--out rides/ride.csv",
        "--out me.dk",
        "--report other.dk",
        "--out a --report a",
        "--out rides",
        "--out absent/o.csv",
    ],
)
def test_no_output_replaces_an_input_or_a_model(cli, home, outputs):
    (home / "rides").mkdir()
    (home / "ride.csv").rename("rides/ride.csv")
    os.link("april.csv", "link.csv")
    dk.Recognizer().save("other.dk")
    before = {path: path.read_bytes() for path in home.rglob("*.*")}
    cli("predict", "april.csv", "rides", "--model", "me.dk", *outputs.split(), status=2)
    assert {path: path.read_bytes() for path in home.rglob("*.*")} == before


@pytest.mark.parametrize(
    ("damage", "cause"),
    [
        (lambda content: b"", "empty"),
        (lambda content: content[:-9], "truncated"),
        (lambda content: content.replace(b"walking", b"talking"), "altered"),
        (lambda content: content[:-99] + b"\x55" * 99, "altered"),
    ],
)
def test_a_damaged_model_is_refused_by_every_command(cli, home, damage, cause):
    (home / "bad.dk").write_bytes(damage((home / "me.dk").read_bytes()))
    for command in ("learn april.csv", "predict april.csv", "info", "forget march.csv"):
        assert cause in cli(*command.split(), "--model", "bad.dk", status=2).stderr


def test_info_says_what_the_model_knows_and_keeps(cli):
    facts = json.loads(cli("info", "--model", "me.dk", "--json").stdout)
    assert list(facts["classes"]) == ["running", "sitting", "walking"]
    assert (facts["keeps_data"], facts["subjects"][0]["recordings"]) == (False, ["march"])
    assert "no raw motion" in cli("info", "me.dk").stdout


@needs_data
def test_a_phone_export_teaches_and_another_is_recognised(cli):
    exports = DATA / "exports"
    labels = ("--labels", exports / "phyphox_labels.csv")
    cli("learn", exports / "phyphox_comma.csv", *labels, "--model", "phone.dk")
    said = cli("predict", exports / "phyphox_decimal_comma.csv", "--model", "phone.dk", "--bouts")
    bouts = pl.read_csv(said.stdout.encode())
    assert bouts["activity"].str.to_lowercase().to_list() == ["jogging", "walking", "sitting"]
    assert (bouts["end"] - bouts["start"]).to_list() == pytest.approx([12] * 3, abs=2)


@pytest.mark.parametrize(("step", "status"), [(None, 2), (1e-5, 2), (0.1, 0)])
def test_a_feature_table_takes_a_target_in_both_commands(cli, step, status):
    rows = pl.int_range(300, eager=True)
    table = pl.DataFrame({"price": (rows * 7.3).sin(), "load": (rows * 2.1).cos()})
    if step:
        table = table.with_columns(seconds=step * rows)
    table.with_columns(up=pl.col("price") > 0).write_csv("prices.csv")
    assert "--target" in cli("learn", "prices.csv", "--model", "no.dk", status=status).stderr
    cli("learn", "prices.csv", "--model", "t.dk", "--target", "up")
    predict = ("predict", "prices.csv", "--model")
    assert cli(*predict, "t.dk", "--target", "up").stdout == cli(*predict, "t.dk").stdout
    assert "as a feature" in cli(*predict, "t.dk", "--target", "load", status=2).stderr
    assert "feature tables" in cli(*predict, "me.dk", "--target", "up", status=2).stderr
