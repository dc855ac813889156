"""`summarise` from files to tables, in Python and as a command."""

import io
import json
from datetime import UTC, date, datetime
from pathlib import Path

import polars as pl
import pytest
from people import taught

import driftkeep as dk
from driftkeep.simulated import wearer

BOUTS = [("walking", 60), ("sitting", 60), ("running", 60)]
LATE = datetime(2026, 3, 2, 23, 58, 30)


@pytest.fixture(autouse=True)
def home(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    taught().save("me.dk")
    wearer(BOUTS, seed=1, start=LATE).write_csv("night.csv")


def minutes(table, *keys):
    sums = table.group_by(keys, maintain_order=True).agg(pl.sum("minutes"))
    return {row[:-1] if keys[1:] else row[0]: row[-1] for row in sums.iter_rows() if row[-1]}


def test_a_night_is_shared_between_its_days():
    table = taught().summarise("night.csv")
    monday, tuesday = date(2026, 3, 2), date(2026, 3, 3)
    assert table.columns[:5] == ["subject", "day", "activity", "minutes", "bouts"]
    assert minutes(table, "day") == pytest.approx({monday: 1.5, tuesday: 1.5})
    found = minutes(table.filter(pl.col("minutes") > 0.1), "day", "activity")
    expected = {(monday, "walking"): 1, (monday, "sitting"): 0.5}
    expected |= {(tuesday, "sitting"): 0.5, (tuesday, "running"): 1}
    assert found == pytest.approx(expected, abs=0.06)


@pytest.mark.parametrize("rate", [50, 100])
def test_the_minutes_add_up_to_the_rows_across_gaps(rate):
    frame = wearer(BOUTS, seed=1, rate=rate, start=LATE)
    kept = pl.concat([frame[: 31 * rate], frame[50 * rate : 51 * rate], frame[70 * rate :]])
    table = taught().summarise(kept, by="recording")
    assert table["minutes"].sum() == pytest.approx(len(kept) / rate / 60, abs=1e-5)


def test_rows_with_no_values_are_not_wear():
    frame = wearer(BOUTS, seed=1, start=LATE)
    is_blank = pl.int_range(pl.len()).is_between(3000, 5999)
    blanked = frame.with_columns(pl.when(~is_blank).then(pl.exclude("time", "label")))
    assert taught().summarise(blanked, "recording")["wear_minutes"][0] == pytest.approx(2, abs=0.03)


@pytest.mark.parametrize("written", ["utc", "zoned", "local", "local with offsets"])
@pytest.mark.parametrize(("day", "hours"), [((3, 29), [1, 3]), ((10, 25), [2, 2])])
def test_every_way_to_write_a_clock_change_gives_the_same_hours(written, day, hours):
    frame = wearer(BOUTS[:2], seed=1, start=datetime(2026, *day, 0, 59, tzinfo=UTC))
    zoned = pl.col("time").dt.convert_time_zone("Europe/Berlin")
    time = {
        "utc": pl.col("time"),
        "zoned": zoned,
        "local": zoned.dt.replace_time_zone(None),
        "local with offsets": zoned.dt.to_string("%FT%T%.3f%:z"),
    }[written]
    zone = {"timezone": "Europe/Berlin"} if written in ("utc", "local") else {}
    data = dk.read(frame.with_columns(time), **zone)
    clock = taught().recognise(data).with_clock()["clock"]
    assert (clock[0].hour, clock[-1].hour, data[0].tally.gaps) == (*hours, [])
    table = taught().summarise(data, by="hour")
    found = minutes(table, "hour", "utc_offset")
    assert [hour for hour, _ in found] == hours
    assert list(found.values()) == pytest.approx([1, 1], abs=1e-3)


def test_the_command_writes_what_python_gives(cli):
    expected = taught().summarise("night.csv")
    command = ("summarise", "night.csv", "--model", "me.dk")
    facts = json.loads(cli(*command, "--json", "--out=a.parquet", "--report=a.html").stdout)
    piped = pl.read_csv(io.StringIO(cli(*command, "--out", "-").stdout), schema=expected.schema)
    assert pl.read_parquet("a.parquet").equals(expected)
    assert piped.equals(expected)
    assert [row["minutes"] for row in facts["rows"]] == expected["minutes"].to_list()
    assert "2 days recorded, none valid" in Path("a.html").read_text("utf-8")
    lines = cli(*command, "--valid-hours", 0.02).stdout.splitlines()
    assert lines[2].split()[:5] == ["wearer", "2026-03-02", "1.5", "1.5", "yes"]


def test_a_clock_in_utc_gets_advice_until_a_zone_is_given(cli):
    wearer(BOUTS, start=LATE.replace(tzinfo=UTC)).write_csv("utc.csv")
    command = ("summarise", "utc.csv", "--model", "me.dk")
    assert "midnight in UTC" in cli(*command).stderr
    local = cli(*command, "--timezone", "Asia/Tokyo")
    assert "midnight" not in local.stderr
    assert "2026-03-02" not in local.stdout


def test_a_fleet_gives_the_same_table_and_names_what_it_left_out(cli):
    Path("ward").mkdir()
    for person, name in enumerate(["ann", "ben"]):
        frame = wearer(BOUTS, seed=2, person=person, start=LATE).with_columns(subject=pl.lit(name))
        pl.concat([frame[:2000], frame[3000:3050], frame[4000:]]).write_csv(f"ward/{name}.csv")
    expected = taught().summarise("ward")
    cli("summarise", "ward", "--model", "me.dk", "--out", "all.parquet")
    assert pl.read_parquet("all.parquet").equals(expected)
    Path("models").mkdir()
    assert "holds no model" in cli("summarise", "ward", "--model=models", status=2).stderr
    taught().save("models/ann.dk")
    partial = cli("summarise", "ward", "--model=models", "--json", status=2)
    facts = json.loads(partial.stdout)
    assert {row["subject"] for row in facts["rows"]} == {"ann"}
    assert [failure["source"] for failure in facts["failures"]] == ["ben"]


@pytest.mark.parametrize(
    ("flags", "cause"),
    [
        ("--by week", "by day, hour or recording"),
        ("--valid-hours 600", "from 0 to 24"),
        ("--out night.csv", "would be overwritten"),
        ("--out - --json", "both write"),
    ],
)
def test_bad_flags_are_refused(cli, flags, cause):
    assert cause in cli("summarise", "night.csv", "--model=me.dk", *flags.split(), status=2).stderr
