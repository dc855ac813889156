import numpy as np
import polars as pl
import pytest
from people import day, kinds, share, taught
from scipy.spatial.transform import Rotation
from states import same

import driftkeep as dk
from driftkeep.simulated import turned

TIME, LABEL, ACC = pl.col("time"), pl.col("label"), pl.col("^acc_.$")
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
    motions = model.memory.wearer("ann").meanings.motions
    old, new = ([m for m in motions if m.label == "sitting"][n] for n in (0, -1))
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


def test_scattered_wrong_labels_and_another_mix_are_no_event():
    frame = day(1, ["running", "running", "walking", "sitting", "running"] * 3)
    slot = (TIME / 1.28).cast(int) % 22
    noisy = frame.with_columns(label=pl.when(slot < 2).then(pl.lit("standing")).otherwise(LABEL))
    model = taught()
    assert model.learn(noisy).events == []
    assert right(model.predict(day(2), smooth=False), day(2)) > 0.95


@pytest.mark.parametrize("name", ["strolling", "running"])
def test_a_changed_meaning_is_followed_kept_and_recalled(name):
    model, walk = taught(), day(5, ["walking"])
    model.learn(day(0, person=1, subject="bob"))
    (event,) = model.learn(day(1, ["walking"], 30, walking=name)).events
    assert (event.kind, event.evidence["was"]) == ("real", "walking")
    assert "forget" in event.undo
    assert share(model, walk, name) > 0.95
    assert share(model, walk, "walking", context=0) > 0.95
    assert share(model, day(5, ["running"]), "running") > 0.95
    assert share(model, day(5, ["walking"], person=1, subject="bob"), "walking") > 0.95

    assert kinds(model.learn(day(2, ["walking"], 15))) == ["recalled"]
    assert share(model, walk, "walking") > 0.95
    assert share(model, walk, name, context=1) > 0.95
    assert model.contexts().filter("current", subject="ann")["context"].to_list() == [0]
    with pytest.raises(dk.InputError, match="no context 7"):
        model.predict(walk, context=7)


def test_a_meaning_changes_and_returns_within_one_recording():
    frame = day(1, ["walking", "sitting"] * 3, 60)
    middle = TIME.is_between(120, 180) & (LABEL == "walking")
    frame = frame.with_columns(label=pl.when(middle).then(pl.lit("strolling")).otherwise(LABEL))
    outcome = dk.Recognizer().learn(frame)
    assert kinds(outcome) == ["new_class", "new_class", "real", "recalled"]
    assert [event.time for event in outcome.events[2:]] == pytest.approx([120, 240], abs=3)


def test_part_of_a_class_can_change_its_meaning():
    model = dk.Recognizer()
    model.learn(day(0, walking="moving", running="moving"))
    assert kinds(model.learn(day(1, ["running"], 30))) == ["real"]
    assert share(model, day(2, ["running"]), "running") > 0.95
    assert share(model, day(2, ["walking"]), "moving") > 0.95


@pytest.mark.parametrize("seed", range(6))
def test_a_gradual_change_of_meaning_gives_one_event(seed):
    frame, model = day(1, ["walking"], 900), taught()
    renamed = np.random.default_rng(seed).random(180) < np.linspace(-0.1, 1.2, 180)
    labels = np.where(renamed, "strolling", "walking").repeat(250)
    assert kinds(model.learn(frame.with_columns(label=labels))) == ["real"]
    assert share(model, day(2, ["walking"]), "strolling") > 0.95
    model.learn(day(3, ["walking"], 60))
    assert share(model, day(2, ["walking"]), "walking") > 0.95


def test_an_activity_like_an_old_one_is_a_new_class():
    model = taught()
    assert kinds(model.learn(day(1, ["stairs"]))) == ["new_class"]
    assert share(model, day(2, ["walking"]), "walking") > 0.95


def test_a_changed_gait_is_simply_learned_and_both_are_kept():
    def hurried(seed):
        return day(seed, ["walking"], 80).with_columns(TIME / 1.3)

    model = taught()
    assert model.learn(hurried(1)).events == []
    assert share(model, hurried(2), "walking") > 0.95
    assert share(model, day(2, ["walking"]), "walking") > 0.95


def test_a_renaming_is_withdrawn_once_others_give_such_motion_that_label_too():
    model = taught()
    assert kinds(model.learn(day(1, ["walking"], walking="strolling"))) == ["real"]
    model.learn(day(2, ["walking"], subject="bob", walking="strolling"))
    assert "real" not in [event.kind for event in model.events]
    assert model.contexts()["context"].to_list() == [0, 0]


def test_labels_that_come_late_do_not_report_a_turn_twice():
    model, frame = taught(), turned(day(1, MIXED), TURN, 80)
    model.learn(frame.drop("label"))
    model.learn(frame)
    assert [event.kind for event in model.events].count("virtual") == 1
