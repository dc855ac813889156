"""Units, gravity and the rate come from evidence that no small part of a recording can turn."""

import numpy as np
import polars as pl
import pytest

from driftkeep import InputError, Live, Recognizer
from driftkeep.io import read
from driftkeep.simulated import wearer

G = 9.80665
ACC, GYRO = ([f"{sensor}_{axis}" for axis in "xyz"] for sensor in ("acc", "gyro"))
DAY = [("walking", 20), ("sitting", 20), ("running", 20)]


def in_some_units(seed):
    random = np.random.default_rng(seed)
    sizes = random.choice([1, G, 1000, 4096]), random.choice([1, 180 / np.pi])
    frame = wearer(DAY, seed=seed).drop("label")
    return random, frame, np.repeat(sizes, 3)


def read_in(frame, sizes):
    scaled = (pl.col(column) * size for column, size in zip(ACC + GYRO, sizes, strict=True))
    return read(frame.with_columns(scaled))


@pytest.fixture(scope="module")
def model():
    model = Recognizer()
    model.learn(wearer([(name, 60) for name, _ in DAY], seed=100))
    return model


@pytest.mark.parametrize("seed", range(16))
def test_a_wild_sample_changes_no_unit_and_no_answer_elsewhere(model, seed):
    random, frame, sizes = in_some_units(seed)
    row, column = int(random.integers(len(frame))), str(random.choice(ACC + GYRO))
    wild = frame[column].clone().scatter(row, random.choice([-1, 1]) * 10 ** random.uniform(1.7, 9))
    clean, data = read_in(frame, sizes), read_in(frame.with_columns(wild), sizes)
    assert (data.guesses, data[0].gravity) == (clean.guesses, True)
    np.testing.assert_allclose(
        clean.to_frame().select(ACC + GYRO), frame.select(ACC + GYRO), atol=1e-5
    )
    answers = [
        model.predict(each).filter((pl.col("start") - row / 50).abs() > 12)
        for each in (clean, data)
    ]
    assert answers[0]["predicted"].equals(answers[1]["predicted"])


@pytest.mark.parametrize("seed", range(2))
def test_twenty_still_hours_change_no_unit_and_no_value(seed):
    random, frame, sizes = in_some_units(seed + 2)
    noise = random.normal([0, 0, 1, 0, 0, 0], 0.004, (9001, 6))
    night = pl.DataFrame(np.resize(noise, (20 * 3600 * 50, 6)), ACC + GYRO)
    parts = [night, frame.select(ACC + GYRO).cast(float)][:: 1 if seed % 2 else -1]
    data = read_in(pl.concat(parts).with_columns(time=pl.int_range(pl.len()) / 50), sizes)
    clean = read_in(frame, sizes)
    assert data.guesses[0]["channels"] == clean.guesses[0]["channels"]
    own = data.to_frame().slice(len(night) * (seed % 2), len(frame))
    assert own.select(ACC + GYRO).equals(clean.to_frame().select(ACC + GYRO))


def swimming(walk):
    angle = 3.4 * walk.time
    down = np.c_[np.sin(angle), 0 * angle, -np.cos(angle)]
    return down, (walk.acc - walk.gravity) / 2


@pytest.mark.parametrize("total", [False, True])
def test_gravity_columns_tell_whether_acceleration_holds_it(walk, write, total):
    down, swing = swimming(walk)
    push = swing + np.array([0.8, 0.2, 0.3])
    header = "time,gravityX,gravityY,gravityZ,accelerationX,accelerationY,accelerationZ"
    data = read(write("a.csv", header, walk.time, down, push + total * down))
    np.testing.assert_allclose(data.to_frame().select(ACC), push + down, atol=1e-5)


def test_a_turning_wrist_does_not_hide_gravity(walk, write):
    data = read(write("a.csv", "time,ax,ay,az", walk.time, G * sum(swimming(walk))))
    np.testing.assert_allclose(data.to_frame().select(ACC), sum(swimming(walk)), atol=1e-5)


def test_a_swing_does_not_pass_for_gravity_beside_a_rest(walk):
    free = (walk.acc - walk.gravity + [0.8, 0, 0]) * np.where(walk.time < 8, 1, 0.01)[:, None]
    assert read(dict(zip(ACC, free.T, strict=True)), rate=50)[0].gravity is False


@pytest.mark.parametrize(("middle", "one_g"), [(2048, 400), (512, 102), (338, 67), (1.65, 0.33)])
def test_a_converters_offset_does_not_pass_for_gravity(walk, middle, one_g):
    with pytest.raises(InputError, match="offset"):
        read(dict(zip(ACC, (middle + one_g * walk.acc).T, strict=True)), rate=50)


@pytest.mark.parametrize("rate", [30, 51.2, 60, 80, 128, 416, 833])
def test_the_rate_is_not_that_of_a_rounded_step(walk, rate):
    frame = walk.at(np.arange(3000) / rate).frame().with_columns(pl.col("time").round(3))
    assert read(frame)[0].rate == pytest.approx(rate, rel=1e-3)


def test_the_rate_is_not_that_of_the_first_minutes(walk):
    time = np.cumsum(np.repeat([1 / 40, 1 / 50], [20_000, 180_000]))
    assert read(walk.at(time).frame())[0].rate == pytest.approx(len(time) / time[-1], rel=5e-3)


def test_an_empty_column_is_named(walk, write):
    with pytest.raises(InputError, match="no values in acc_z"):
        read(write("a.csv", "time,acc_x,acc_y,acc_z", walk.time, walk.acc[:, :2], ""))
    with pytest.raises(InputError, match="empty time column"):
        read(write("a.csv", "time,acc_x,acc_y,acc_z", "", walk.acc))


@pytest.fixture
def slow_turns_in_degrees():
    """A gyroscope alone shows nothing of its unit while the wearer moves gently."""

    def gentle(seed, size):
        frame = wearer([("walking", 60)], seed=seed).drop(ACC)
        return frame.with_columns(pl.col(GYRO) * 0.05 * size)

    model = Recognizer()
    model.learn(gentle(0, 1))
    return model, gentle(1, 1), gentle(1, 180 / np.pi)


def test_what_fits_a_model_only_in_another_unit_is_refused_by_name(slow_turns_in_degrees):
    model, radians, degrees = slow_turns_in_degrees
    for use in (model.predict, model.learn, Live(model).push):
        with pytest.raises(InputError, match="--gyro-unit deg/s"):
            use(degrees)
    expected = model.predict(radians)["predicted"]
    assert model.predict(read(degrees, gyro_unit="deg/s"))["predicted"].equals(expected)
    assert len(model.predict(read(degrees, gyro_unit="rad/s"))) == len(expected)


def test_a_wearer_in_another_unit_is_passed_over_and_the_others_go_on(slow_turns_in_degrees):
    model, radians, degrees = slow_turns_in_degrees
    named = [
        degrees.with_columns(subject=pl.lit("bob")),
        radians.with_columns(subject=pl.lit("ann")),
    ]
    update = Live(model).push(pl.concat(named))
    assert {window.subject for window in update.windows} == {"ann"}
    assert "passing over bob" in update.problems[0]


@pytest.mark.parametrize("column", ["time", "gyro_y"])
def test_a_stretch_of_absurd_values_costs_a_stream_only_that_stretch(column):
    frame = wearer([("walking", 90)]).drop("label")
    absurd = (
        pl.when(pl.col("time").is_between(30, 33)).then(pl.col(column) + 1e12).otherwise(column)
    )
    live = Live(model := Recognizer())
    update = live.feed(frame.with_columns(absurd.alias(column)).write_csv() + "40,90,walking\n")
    live.close()
    assert sum(window.start > 40 for window in update.windows) > 33
    assert model.info()["classes"]["walking"] > 33
    assert any("left out" in problem for problem in update.problems)
