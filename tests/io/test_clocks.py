from datetime import UTC, datetime, timedelta
from zoneinfo import ZoneInfo

import numpy as np
import pandas as pd
import polars as pl
import pytest

from driftkeep import InputError
from driftkeep.io import Samples, read
from driftkeep.io.clocks.mending import Clock, Pace


def with_time(walk, time):
    return walk.frame().with_columns(time=pl.Series(time))


@pytest.mark.parametrize("per_second", [1, 10**3, 10**6, 10**9])
@pytest.mark.parametrize("start", [0, 3343, 1710498030])
def test_numbers_in_any_unit(walk, per_second, start):
    data = read(with_time(walk, (walk.time + start) * per_second))
    assert walk.is_in(data)
    assert data[0].origin == (walk.began.replace(tzinfo=UTC) if start > 1e9 else None)


@pytest.mark.parametrize(
    "layout",
    [
        "%Y-%m-%dT%H:%M:%S.%f",
        "%Y/%m/%d %H:%M:%S,%f",
        "%Y%m%d_%H%M%S.%f",
        "%d.%m.%Y %H:%M:%S.%f",
        "%d/%m/%y %H:%M:%S.%f",
        "%m/%d/%Y %I:%M:%S.%f %p",
        "%d-%b-%Y %H:%M:%S.%f",
        "%a, %B %d, %Y %H:%M:%S.%f",
    ],
)
def test_date_spellings(walk, layout):
    data = read(with_time(walk, walk.stamps(layout, 0)))
    assert walk.is_in(data)
    assert data[0].origin == walk.began


def test_a_change_of_offset_is_no_gap(walk):
    began = datetime(2024, 10, 27, 0, 59, 55, tzinfo=UTC)
    berlin = [
        (began + timedelta(seconds=t)).astimezone(ZoneInfo("Europe/Berlin")) for t in walk.time
    ]
    texts = [moment.isoformat() for moment in berlin]
    indexed = pd.DataFrame(walk.frame().drop("time").to_dict(as_series=False), index=berlin)
    for source in (with_time(walk, berlin), with_time(walk, texts), indexed):
        data = read(source)
        assert walk.is_in(data)
        assert data[0].origin.isoformat() == "2024-10-27T02:59:55+02:00"


def test_a_sixtieth_second_is_the_next_minute(walk):
    stamps = walk.stamps(began=datetime(2024, 3, 15, 10, 20, 55))
    assert walk.is_in(read(with_time(walk, [s.replace("21:00.000", "20:60.000") for s in stamps])))


def test_day_and_month_are_never_guessed(walk):
    frame = with_time(walk, walk.stamps("%d/%m/%Y %H:%M:%S.%f", began=datetime(2024, 2, 1, 9)))
    data = read(frame)
    assert walk.is_in(data)
    assert data[0].origin is None
    assert "--date-order" in data.notes[0]
    assert read(frame, date_order="dmy")[0].origin == datetime(2024, 2, 1, 9)
    began = datetime(2024, 2, 1, 23, 59, 55)
    overnight = with_time(walk, walk.stamps("%d/%m/%Y %H:%M:%S.%f", began=began))
    assert read(overnight)[0].origin == began


def test_a_count_of_samples_needs_a_rate(walk):
    frame = with_time(walk, np.arange(600))
    with pytest.raises(InputError, match="--time-unit or --rate"):
        read(frame)
    assert walk.is_in(read(frame, rate=50))
    assert read(frame, time_unit="ms")[0].rate == pytest.approx(1000)


def test_faults_are_counted(walk):
    time = walk.time + 1e4
    time[50], time[100], time[150], time[200] = time[49], time[90], np.nan, 0
    time[300:] += 3600
    time[500:] = time[:100] + 0.01
    data = read(with_time(walk, time).with_columns(walk.frame()["acc_x"].scatter(7, None)))
    tally = data[0].tally
    assert (tally.repeated, tally.backward, tally.restarts, tally.missing) == (2, 1, 1, 1)
    assert tally.unstamped == 2
    np.testing.assert_allclose(tally.gaps, [(5.98, 3606), (3609.98, 3610.48)])
    assert (np.diff(data.to_frame()["time"]) > 0).all()


@pytest.mark.parametrize("order", ["reversed", "shuffled", "blocks", "resent"])
def test_rows_out_of_order_are_sorted(walk, order):
    frame = walk.frame()
    mixed = {
        "reversed": frame.reverse(),
        "shuffled": frame.sample(fraction=1, shuffle=True, seed=0),
        "blocks": pl.concat([frame[400:], frame[:400]]),
        "resent": pl.concat([frame[:400], frame[200:]]),
    }[order]
    assert walk.is_in(read(mixed))


def test_trials_that_restart_the_clock_all_count(walk, cut):
    data = read(with_time(walk, np.tile(walk.time[:200], 3)))
    assert len(data.to_frame()) == 600
    assert len(cut(data)) == 3 * 2


def plain_mend(time):
    mended, stamp, shift = [], None, 0
    for now, following in zip(time, [*time[1:], np.nan], strict=True):
        leaps = stamp is not None and abs(now - stamp) > 1
        if np.isnan(now) or (leaps and abs(following - stamp) <= 1):
            continue
        if leaps and now < stamp:
            shift = mended[-1] + 0.5 - now
        if not mended or now + shift > mended[-1]:
            mended.append(now + shift)
            stamp = now
    return mended


@pytest.mark.parametrize("seed", range(5))
@pytest.mark.parametrize("tick", [0, 0.1])
def test_the_clock_equals_its_plain_twin_in_any_chunks(seed, tick):
    random = np.random.default_rng(seed)
    steps = random.choice([0.02, 0, -0.05, 5, -5], 400, p=[0.9, 0.03, 0.03, 0.02, 0.02])
    time = np.cumsum(steps) // tick * tick if tick else np.cumsum(steps)
    time[random.integers(400, size=4)] = np.nan, 0, 99, np.nan
    rows = Samples.of(time, np.zeros((400, 1)))
    whole = Clock(Pace(50, tick)).push(rows, last=True).time
    clock = Clock(Pace(50, tick))
    single = [clock.push(rows[n : n + 1], last=n == 399).time for n in range(400)]
    np.testing.assert_array_equal(np.concatenate(single), whole)
    assert (np.diff(whole) > 0).all()
    if not tick:
        np.testing.assert_allclose(whole, plain_mend(time))


@pytest.mark.parametrize("layout", ["%H:%M:%S.%f", "%M:%S.%f"])
def test_a_time_of_day_runs_through_midnight(walk, layout):
    assert walk.is_in(
        read(with_time(walk, walk.stamps(layout, began=datetime(2024, 3, 15, 23, 59, 55))))
    )


def test_a_reset_clock_keeps_the_order_of_the_rows(walk):
    frame = read(with_time(walk, np.r_[walk.time[:300] + 5000, walk.time[:300]])).to_frame()
    np.testing.assert_allclose(frame["acc_x"], walk.acc[:, 0], atol=1e-6)


def test_rows_that_arrive_in_bursts_are_spread(walk):
    rows = np.arange(600)
    assert walk.is_in(read(with_time(walk, rows // 5 * 100 + rows % 5)))


def test_rows_written_twice_are_dropped(walk):
    data = read(walk.frame()[np.repeat(np.arange(600), 2)])
    assert walk.is_in(data)
    assert data[0].tally.repeated == 600


def test_milliseconds_that_go_round_are_not_the_clock(walk):
    frame = with_time(walk, walk.stamps("%H:%M:%S", 0)).with_columns(ms=np.arange(600) % 50 * 20)
    assert walk.is_in(read(frame))
    with pytest.raises(InputError, match="steps backward"):
        read(frame.drop("time"))


def test_a_subjects_dated_recordings_come_in_order_of_time(walk, write, tmp_path):
    months = {"april": 4, "august": 8, "june": None, "march": 3}
    for name, month in months.items():
        clock = walk.stamps(began=walk.began.replace(month=month)) if month else walk.time
        write(f"{name}.csv", "time,x,y,z", clock, walk.acc)
    write("may.csv", "time,x,y,z", walk.epoch + 60 * 86400 + walk.time, walk.acc)
    assert [r.name for r in read(tmp_path)] == ["march", "april", "june", "may", "august"]
    assert [r.name for r in read(tmp_path, subject_from="file")] == [*months, "may"]


@pytest.mark.parametrize("day", [(3, 29), (10, 25)])
def test_labels_in_local_time_land_after_a_change_of_summer_time(day):
    began = datetime(2026, *day, 0, 59, tzinfo=UTC)
    moments = [began + timedelta(seconds=n / 10) for n in range(40_000)]
    local = [m.astimezone(ZoneInfo("Europe/Berlin")).replace(tzinfo=None) for m in moments]
    frame = pl.DataFrame({"time": local, "acc_x": 0.0, "acc_y": 0.0, "acc_z": 1.0})
    labels = pl.DataFrame({"start": [local[38_000]], "end": [local[39_000]], "label": "sitting"})
    rows = read(frame, labels=labels, timezone="Europe/Berlin").to_frame()
    assert rows["label"].is_not_null().arg_true().to_list() == list(range(38_000, 39_000))
    assert rows["time"][-1] == pytest.approx(3999.9)


def autumn_night(first_minute, minutes):
    """Berlin's local times, from so many minutes after the first 02:00."""
    began = datetime(2026, 10, 25, tzinfo=UTC) + timedelta(minutes=first_minute)
    moments = (began + timedelta(seconds=n / 2) for n in range(120 * minutes))
    local = [m.astimezone(ZoneInfo("Europe/Berlin")).replace(tzinfo=None) for m in moments]
    return pl.DataFrame({"time": local, "acc_x": 0.0, "acc_y": 0.0, "acc_z": 1.0})


def labelled_minutes(signal, start, end, timezone="Europe/Berlin"):
    labels = {"start": [f"2026-10-25 {start}"], "end": [f"2026-10-25 {end}"], "label": ["sleep"]}
    time = read(signal, labels=labels, timezone=timezone).to_frame().drop_nulls()["time"]
    return round(time.min() / 60), round(time.max() / 60)


def test_a_label_in_the_hour_that_comes_twice_goes_to_the_pass_that_was_recorded():
    assert labelled_minutes(autumn_night(0, 65), "02:10", "02:20") == (10, 20)
    assert labelled_minutes(autumn_night(50, 60), "02:10", "02:20") == (20, 30)
    both = autumn_night(-30, 180)
    assert labelled_minutes(both, "01:40", "03:10") == (10, 160)
    assert labelled_minutes(both, "02:10:00+01:00", "02:20:00+01:00") == (100, 110)
    for start in ("01:40", "02:10"):
        with pytest.raises(InputError, match="comes twice"):
            labelled_minutes(both, start, "02:20")


def test_local_times_that_leave_the_autumn_hour_open_say_so():
    assert "give --timezone" in read(autumn_night(50, 20)).notes[0]
    assert read(autumn_night(50, 20), timezone="Europe/Berlin").notes == []
    second = autumn_night(65, 100)
    assert "comes twice" in read(second, timezone="Europe/Berlin").notes[0]
    assert labelled_minutes(second, "03:10", "03:20", timezone="+01:00") == (65, 75)
    assert read(autumn_night(125, 10), timezone="Europe/Berlin").notes == []


def test_each_recording_of_a_table_keeps_the_offset_that_it_was_written_with(walk):
    parts = [
        with_time(walk, [stamp + offset for stamp in walk.stamps()]).with_columns(
            subject=pl.lit(name)
        )
        for name, offset in (("ann", "+01:00"), ("bo", "-05:00"))
    ]
    origins = [recording.origin for recording in read(pl.concat(parts))]
    assert [origin.replace(tzinfo=None) for origin in origins] == [walk.began] * 2
    assert [origin.utcoffset() / timedelta(hours=1) for origin in origins] == [1, -5]
