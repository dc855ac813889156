"""The sums of a diary, from answers that are written down."""

from collections import Counter
from datetime import UTC, date, datetime, timedelta
from zoneinfo import ZoneInfo

import numpy as np
import polars as pl
import pytest
from diaries import DAY, HOUR, Answers, recording

from driftkeep import InputError
from driftkeep.analysis import Diary

BERLIN = ZoneInfo("Europe/Berlin")
MONDAY = datetime(2026, 3, 2)


def diary(*rows, also=()):
    recordings = {id(row[0]): row[0] for row in rows}
    return Diary.of(Answers(list(rows)), [*recordings.values(), *also])


def spent(table, *keys):
    rows = table.filter(pl.col("minutes") > 0).select(*keys, "activity", "minutes", "bouts")
    return rows.rows()


def test_a_bout_over_midnight_is_shared_and_each_day_has_every_activity():
    night = recording(3 * HOUR, MONDAY.replace(hour=22))
    table = diary((night, 0, HOUR, "walking"), (night, HOUR, 3 * HOUR, "lying")).table()
    assert table.rows() == [
        ("ann", date(2026, 3, 2), "lying", 60, 1, 120, 120, False),
        ("ann", date(2026, 3, 2), "walking", 60, 1, 120, 120, False),
        ("ann", date(2026, 3, 3), "lying", 60, 1, 60, 60, False),
        ("ann", date(2026, 3, 3), "walking", 0, 0, 60, 60, False),
    ]


@pytest.mark.parametrize(("first", "hours"), [((3, 28), [24, 23, 24, 1]), ((10, 24), [24, 25, 23])])
def test_days_follow_the_clock_changes(first, hours):
    days = recording(3 * DAY, datetime(2026, *first, tzinfo=BERLIN))
    made = diary((days, 0, 3 * DAY, "lying"))
    assert (made.table()["minutes"] / 60).to_list() == hours
    assert made.table("hour")["minutes"].to_list() == [60] * 72


def test_the_hour_that_comes_twice_has_two_rows():
    night = recording(3 * HOUR, datetime(2026, 10, 25, 1, tzinfo=BERLIN))
    table = diary((night, 0, 3 * HOUR, "lying")).table("hour")
    assert table.select("hour", "utc_offset").rows() == [(1, 2), (2, 2), (2, 1)]


def test_wear_leaves_out_only_the_time_off_the_body():
    day = recording(12 * HOUR, MONDAY)
    made = diary(
        (day, 0, 9 * HOUR, "sitting"),
        (day, 9 * HOUR, 10 * HOUR, "unknown"),
        (day, 10 * HOUR, 12 * HOUR, "not_worn"),
    )
    assert made.table().row(0)[-3:] == (720, 600, True)
    assert not made.table(valid_hours=10.1)["valid_day"].any()
    assert made.table("hour")["valid_day"].all()


def test_edges_go_to_their_bout_and_a_stretch_too_short_for_a_window_is_unknown():
    gappy = recording(300, MONDAY, gaps=[(60, 100), (101.5, 240)])
    table = diary((gappy, 0, 59, "walking"), (gappy, 240.5, 300.3, "walking")).table()
    assert spent(table) == [("unknown", 0.025, 1), ("walking", 2, 2)]


def test_missing_values_are_not_recorded_time():
    holed = recording(HOUR, MONDAY, missing=1000)
    table = diary((holed, 0, 60, "walking"), (holed, HOUR - 60, HOUR, "walking")).table()
    assert table.row(0)[2:] == ("walking", 2, 2, 2, 2, False)


def test_a_bout_goes_on_into_the_next_file():
    first, second = (recording(HOUR, MONDAY.replace(hour=h), name=str(h)) for h in (9, 10))
    made = diary((second, 0, HOUR, "sitting"), (first, 0, HOUR, "sitting"))
    assert (spent(made.table()), made.notes) == ([("sitting", 120, 1)], [])


def test_time_in_two_recordings_counts_once_for_each_subject():
    early = recording(2 * HOUR, MONDAY, name="early")
    late = recording(2 * HOUR, MONDAY.replace(hour=1), name="late")
    other = recording(HOUR, MONDAY, subject="ben")
    made = diary(
        (late, 0, 2 * HOUR, "lying"), (early, 0, 2 * HOUR, "sitting"), (other, 0, HOUR, "lying")
    )
    expected = [("ann", "lying", 60, 1), ("ann", "sitting", 120, 1), ("ben", "lying", 60, 1)]
    assert spent(made.table(), "subject") == expected
    assert made.table("recording")["minutes"].sum() == 300
    assert "60.0 minutes of late" in made.notes[0]


def test_recordings_with_no_date_are_under_no_day():
    one, two = recording(60, name="one"), recording(60, name="two")
    made = diary((one, 0, 60, "walking"), (two, 0, 60, "walking"))
    assert made.table().rows() == [("ann", None, "walking", 2, 2, 2, 2, None)]
    assert "no date in one, two" in made.notes[0]


@pytest.mark.parametrize("settings", [("week",), (["day"],), ("day", 25), ("day", np.nan)])
def test_bad_settings_are_named(settings):
    with pytest.raises(InputError, match=r"by day, hour or recording|from 0 to 24"):
        diary(also=[recording(1)]).table(*settings)


@pytest.mark.parametrize("seed", range(8))
def test_the_minutes_are_those_of_a_plain_count(seed):
    random = np.random.default_rng(seed)
    zone, change = [
        (BERLIN, (3, 28)),
        (ZoneInfo("Australia/Lord_Howe"), (4, 4)),
        (ZoneInfo("America/Santiago"), (9, 5)),
        (ZoneInfo("Asia/Kathmandu"), (1, 1)),
    ][seed % 4]
    origin = datetime(2026, *change, 12, int(random.integers(60)), tzinfo=zone)
    edges = [0, *np.sort(random.choice(range(1, 2000), 30, replace=False)).tolist(), 2000]
    names = ["walking", *random.choice(["walking", "not_worn", "gap"], 29).tolist(), "walking"]
    parts = [(60 * a, 60 * b, name) for a, b, name in zip(edges, edges[1:], names, strict=False)]
    own = recording(2000 * 60, origin, [(a, b) for a, b, name in parts if name == "gap"])
    counted = Counter()
    for start, end, name in (bouts := [part for part in parts if part[2] != "gap"]):
        for second in range(start, end, 60):
            local = (origin.astimezone(UTC) + timedelta(seconds=second)).astimezone(zone)
            counted[local.date(), local.hour, local.utcoffset().total_seconds() / HOUR, name] += 1
    table = diary(*((own, *bout) for bout in bouts)).table("hour")
    found = {row[:4]: row[4] for row in spent(table, "day", "hour", "utc_offset")}
    assert found == counted
