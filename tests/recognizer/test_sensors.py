import numpy as np
import polars as pl
import pytest
from people import day, kinds, share, taught
from scipy.spatial.transform import Rotation
from states import same

import driftkeep as dk
from driftkeep.simulated import turned

TIME, ACC = pl.col("time"), pl.col("^acc_.$")
TURN = Rotation.from_rotvec([2.0, 0.7, 1.1]).as_matrix()
MIXED = ("walking", "sitting", "running", "standing", "walking", "running")


def right(predictions, frame):
    truth = frame["label"].gather((predictions["start"] * 50 + 64).cast(int))
    return (predictions["predicted"] == truth).mean()


def later(change):
    return lambda frame: frame.with_columns(pl.when(TIME >= 80).then(change).otherwise(ACC))


INPUT_CHANGES = {
    "turned by about": lambda frame: turned(frame, TURN, 80),
    "mirrored, as on the other side": lambda frame: turned(frame, np.diag([-1, 1, 1]), 80),
    "two axes swapped": lambda frame: frame.with_columns(
        pl.when(TIME >= 80)
        .then(pl.col(f"{kind}_{b}"))
        .otherwise(f"{kind}_{a}")
        .alias(f"{kind}_{a}")
        for kind in ("acc", "gyro")
        for a, b in ("xy", "yx")
    ),
    "times as much": later(ACC * 1.5),
    "shifted": later(ACC + 0.3),
}


@pytest.mark.parametrize("finding", INPUT_CHANGES)
def test_one_change_of_the_input_gives_one_event_and_is_mended(finding):
    changed, model = INPUT_CHANGES[finding](day(1, MIXED)), taught()
    assert right(model.predict(changed, smooth=False), changed) > 0.93
    (event,) = model.learn(changed.drop("label")).events
    assert (event.kind, event.subject) == ("virtual", "ann")
    assert finding in event.sentence
    assert event.time == pytest.approx(80, abs=21)
    assert same(model.state()["memory"]["learner"], taught().state()["memory"]["learner"])


def test_a_calibration_lasts_until_the_sensor_is_put_back():
    model = taught()
    (event,) = model.learn(turned(day(1), TURN).drop("label")).events
    assert event.evidence["degrees"] == pytest.approx(137, abs=8)
    assert share(model, turned(day(2, ["sitting"]), TURN), "sitting") == 1
    (back,) = model.learn(day(3).drop("label")).events
    assert "as it was taught again" in back.sentence


def test_labels_on_a_turned_sensor_are_learned_in_the_old_frame():
    model = taught()
    assert kinds(model.learn(turned(day(1, ["sitting", "walking", "running"]), TURN))) == [
        "virtual"
    ]
    segments = model.memory.subject("ann").segments
    old, new = ([m for m in segments if m.label == "sitting"][n] for n in (0, -1))
    assert old is not new
    np.testing.assert_allclose(new.pose[:3], old.pose[:3], atol=0.2)


def test_a_stranger_is_recalibrated_against_other_people():
    model = dk.Recognizer()
    model.learn([day(0, person=n, subject=f"person {n}") for n in range(1, 7)])
    stranger = day(1, MIXED, person=7, subject="new")
    assert model.recognise(stranger).events == []
    outcome = model.recognise(turned(stranger, TURN), unknown=False)
    assert kinds(outcome) == ["virtual"]
    assert right(outcome.predictions, stranger) > 0.95


def test_channels_that_are_not_inertial_are_rescaled():
    def muscles(seed, gain=1.0, shift=0.0):
        random, levels = np.random.default_rng(seed), 1 + 5 * np.eye(4)
        signal = np.vstack([random.normal(0, level, (1000, 4)) for level in levels] * 2)
        frame = pl.DataFrame(signal * gain + shift, [f"emg_{n}" for n in range(4)], orient="row")
        return frame.with_columns(time=np.arange(8000) / 200, label=np.arange(8000) // 1000 % 4)

    model = dk.Recognizer(window=0.25)
    model.learn(muscles(0))
    assert model.recognise(muscles(1)).events == []
    outcome = model.recognise(muscles(1, gain=np.array([8, 3, 3, 3]), shift=20))
    assert kinds(outcome) == ["virtual"]
    assert outcome.bouts()["activity"].to_list() == list("01230123")


@pytest.mark.parametrize("activity", ["lying", "cycling"])
def test_an_hour_of_something_untaught_is_no_event(activity):
    assert taught().learn(day(1, [activity], 3600).drop("label")).events == []


def test_an_activity_like_an_old_one_is_a_new_class():
    model = taught()
    assert kinds(model.learn(day(1, ["stairs"]))) == ["new_class"]
    assert share(model, day(2, ["walking"]), "walking") > 0.95


def test_labels_that_come_late_do_not_report_a_turn_twice():
    model, frame = taught(), turned(day(1, MIXED), TURN, 80)
    model.learn(frame.drop("label"))
    model.learn(frame)
    assert [event.kind for event in model.events].count("virtual") == 1


def test_recalibration_can_be_switched_off_and_stays_off_in_the_file():
    model, changed = dk.Recognizer(recalibrate=False), turned(day(1, MIXED), TURN)
    model.learn(day(0))
    model = dk.Recognizer.from_state(model.state())
    assert model.learn(changed.drop("label")).events == model.recognise(changed).events == []
    model.recalibrate = True
    assert kinds(model.recognise(changed)) == ["virtual"]


def test_no_gain_is_reported_for_a_sensor_that_reads_one_g_at_rest():
    frame = day(1, MIXED)
    vigorous = pl.when(pl.col("label").is_in(["walking", "running"])).then(ACC * 1.4)
    events = taught().recognise(frame.with_columns(vigorous.otherwise(ACC))).events
    assert all(set(event.evidence.get("gain", [1])) == {1} for event in events)


def elsewhere(seed, activities):
    """Simulates another place on the body: other motions, which no turn makes the taught ones."""
    frame = day(seed, activities, person=9).with_columns(TIME * 0.6)
    sway = ACC - ACC.mean().over("label")
    return frame.with_columns(ACC + 2 * sway.reverse().abs() - 0.3 * sway, pl.col("^gyro_.$") * 0.2)


def test_an_unfamiliar_signal_asks_for_labels_which_teach_it_beside_the_old_place():
    activities, model = ["walking", "running", "cycling", "stairs", "walking"], dk.Recognizer()
    model.learn(day(0, activities))
    moved = pl.concat([elsewhere(1, activities), elsewhere(2, activities).with_columns(TIME / 2)])
    outcome = model.recognise(moved, unknown=False)
    (event,) = outcome.events
    assert (event.kind, event.evidence) == ("virtual", {"unfamiliar": True})
    assert "label" in event.sentence
    assert outcome.predictions["confidence"].max() <= 0.5
    model.learn(elsewhere(3, activities))
    for frame in (elsewhere(4, activities), day(4, activities)):
        outcome = model.recognise(frame)
        assert (outcome.bouts()["activity"].to_list(), outcome.events) == (activities, [])
