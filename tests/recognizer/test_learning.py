import subprocess
import sys
from datetime import datetime

import numpy as np
import polars as pl
import pytest
from people import BASICS, day, kinds, share, taught
from polars.testing import assert_frame_equal
from real_data import DATA, needs_data
from states import same

import driftkeep as dk
from driftkeep.simulated import wearer

TIME, ACC = pl.col("time"), pl.col("^acc_.$")


def test_next_weeks_file_gets_the_right_bouts_with_clock_times():
    week = wearer([("running", 30), ("sitting", 30)], seed=1, start=datetime(2027, 3, 8, 14))
    bouts = taught().recognise(week).bouts()
    assert bouts["activity"].to_list() == ["running", "sitting"]
    assert bouts["end"][0] == bouts["start"][1] == pytest.approx(30, abs=1.5)
    assert abs((bouts["start_time"][1] - datetime(2027, 3, 8, 14, 0, 30)).total_seconds()) < 1.5


def test_a_gap_ends_a_bout():
    walk = day(1, ["walking"], 60).filter(~TIME.is_between(20, 40))
    assert taught().recognise(walk).bouts()["start"].to_list() == pytest.approx([0, 40], abs=0.1)


def test_a_new_activity_is_unknown_until_taught_and_then_costs_nothing():
    model, ride = taught(), day(1, ["cycling"])
    assert share(model, ride, "unknown") > 0.9
    assert share(model, ride, "unknown", unknown=False) == 0
    assert kinds(model.learn(day(2, ["cycling"]))) == ["new_class"]
    for activity in ("cycling", *BASICS):
        assert share(model, day(3, [activity]), activity) > 0.95


def test_an_empty_model_answers_unknown():
    assert share(dk.Recognizer(), day(1), "unknown") == 1


def test_each_window_is_answered_before_its_label_is_seen():
    predictions = taught().learn(day(1, ["cycling"])).predictions
    assert predictions["predicted"][0] == "unknown"
    assert (predictions["predicted"][12:] == "cycling").all()


def test_predict_ignores_labels_and_leaves_the_model_alone(tmp_path):
    model = taught()
    model.save(tmp_path / "before.dk")
    assert_frame_equal(model.predict(day(1, walking="x")), model.predict(day(1).drop("label")))
    model.save(tmp_path / "after.dk")
    assert (tmp_path / "before.dk").read_bytes() == (tmp_path / "after.dk").read_bytes()


def test_smoothing_a_long_recording_loses_no_window_and_no_bout():
    long = day(1, ["walking", "sitting"] * 25, seconds=120)
    outcome = taught().recognise(long)
    assert np.allclose(outcome.predictions["start"].diff()[1:], 1.28)
    assert outcome.bouts()["activity"].to_list() == ["walking", "sitting"] * 25


def test_units_and_rates_do_not_change_the_answer():
    fast = wearer([(activity, 20) for activity in BASICS], seed=1, rate=100)
    jitter = np.random.default_rng(0).uniform(-0.002, 0.002, fast.height)
    other = fast.with_columns(ACC * 9.80665, TIME + jitter)
    assert taught().recognise(other).bouts()["activity"].to_list() == list(BASICS)


@pytest.mark.parametrize(
    ("spoil", "cause"),
    [
        (lambda frame: frame.drop("^acc_.$"), "acc_x"),
        (lambda frame: frame.gather_every(8), "too low a rate"),
        (lambda frame: frame.with_columns(ACC - ACC.mean().over("label")), "gravity"),
    ],
)
def test_data_that_would_be_misread_is_refused_by_name(spoil, cause):
    with pytest.raises(dk.InputError, match=cause):
        taught().predict(spoil(day(1)))


def test_a_label_in_another_spelling_is_the_same_class():
    model = taught()
    assert kinds(model.learn(day(1, walking=" WALKING "))) == []
    assert model.classes == sorted(BASICS)


def test_learning_a_recording_again_counts_nothing():
    model = taught()
    outcome = model.learn(day(0))
    assert same(model.state(), taught().state())
    assert outcome.repeated_windows >= sum(model.info()["classes"].values())


def test_overlapping_exports_with_restarted_clocks_count_once():
    whole, model = day(1, ["walking"], 200), dk.Recognizer()
    model.learn(whole.filter(TIME < 130))
    model.learn(whole.filter(TIME >= 70.34).with_columns(TIME - 70.34))
    assert model.info()["classes"]["walking"] == pytest.approx(200 / 1.28, abs=4)


def test_other_labels_for_a_learned_stretch_are_refused_and_nothing_changes():
    model = taught()
    with pytest.raises(dk.InputError, match=r"learned as 'running'.*--replace"):
        model.learn([day(1, ["cycling"]), day(0, running="jogging")])
    assert same(model.state(), taught().state())


def test_a_small_contradicting_overlap_is_named_and_does_not_stop_the_rest():
    overlap = day(0, walking="cycling").filter(TIME < 10)
    outcome = taught().learn([day(1, seconds=60), overlap])
    assert len(outcome.refusals) == 1
    assert "learned as 'walking'" in outcome.refusals[0]


def test_an_interrupted_learn_leaves_the_model_as_it_was():
    def interrupt(seconds):
        raise KeyboardInterrupt

    model = taught()
    with pytest.raises(KeyboardInterrupt):
        model.learn(day(1, ["cycling"]), progress=interrupt)
    assert same(model.state(), taught().state())
    assert_frame_equal(model.predict(day(2)), taught().predict(day(2)))


def test_labels_may_come_late():
    late, prompt = taught(), taught()
    late.learn(day(1, ["cycling"]).drop("label"))
    for model in (late, prompt):
        model.learn(day(1, ["cycling"]))
    assert_frame_equal(late.predict(day(2, ["cycling"])), prompt.predict(day(2, ["cycling"])))


def test_sparse_labels_are_enough():
    model = dk.Recognizer()
    model.learn(day(1, seconds=120).with_columns(label=pl.when(TIME % 20 < 4).then("label")))
    for activity in BASICS:
        assert share(model, day(2, [activity]), activity) > 0.95


def test_going_on_in_a_new_process_equals_never_stopping(tmp_path):
    model = dk.Recognizer()
    model.learn([day(0), day(1, ["walking"], walking="strolling")])
    model.rename("walking", "strolling", subject="ann")
    model.save(tmp_path / "m.dk")
    day(2, ["cycling", "walking"]).write_parquet(tmp_path / "more.parquet")
    script = "import driftkeep as d; m = d.load('m.dk'); m.learn('more.parquet'); m.save('m.dk')"
    subprocess.run([sys.executable, "-c", script], cwd=tmp_path, check=True)
    assert kinds(model.learn(tmp_path / "more.parquet")) == ["new_class", "recalled"]
    assert same(dk.load(tmp_path / "m.dk").state(), model.state())


@pytest.mark.parametrize("method", ["replay:epochs=20", "replay:cnn,epochs=20"])
def test_drift_is_followed_with_a_network_too(method, tmp_path):
    from driftkeep.simulated import turned

    model = dk.Recognizer(method=method)
    model.learn(day(0))
    assert kinds(model.learn(day(1, ["walking"], walking="strolling"))) == ["new_class"]
    model.rename("walking", "strolling", subject="ann")
    model.save(tmp_path / "m.dk")
    upside_down = turned(day(2, ["walking"], 60), np.diag([1, -1, -1]))
    assert share(dk.load(tmp_path / "m.dk"), upside_down, "strolling") > 0.9


@needs_data
def test_a_phone_export_gives_its_three_bouts():
    exports, model = DATA / "exports", dk.Recognizer()
    model.learn(dk.read(exports / "phyphox_comma.csv", labels=exports / "phyphox_labels.csv"))
    bouts = model.recognise(exports / "phyphox_decimal_comma.csv").bouts()
    assert bouts["activity"].to_list() == ["jogging", "Walking", "sitting"]
    assert (bouts["end"] - bouts["start"]).to_list() == pytest.approx([12] * 3, abs=1.3)


@needs_data
def test_real_people_never_seen_are_recognised():
    frame, model = pl.read_parquet(DATA / "wearables" / "motionsense.parquet"), dk.Recognizer()
    held_out = pl.col("subject").is_in(sorted(frame["subject"].unique())[3::4])
    model.learn(frame.filter(~held_out))
    truth = frame.select("recording", "label").unique()
    answers = model.predict(frame.filter(held_out), smooth=False, unknown=False)
    assert (
        answers.join(truth, on="recording")
        .select(pl.col("predicted") == pl.col("label"))
        .mean()
        .item()
        > 0.97
    )


@pytest.mark.parametrize(
    "settings", [{"window": 0}, {"window": "2"}, {"hop": -1}, {"rate": "50"}, {"seed": 1.5}]
)
def test_a_bad_setting_is_refused_at_once(settings):
    with pytest.raises(dk.InputError, match=next(iter(settings))):
        dk.Recognizer(**settings)


def test_a_new_model_refuses_data_too_short_for_an_answer():
    model = dk.Recognizer(method="Ridge")
    with pytest.raises(dk.InputError, match="shorter --window"):
        model.learn(day(0, ["walking"], 0.2).drop("^gyro_.$"))
    model.learn(day(0))
    assert len(model.info()["channels"]) == 6


def test_motion_at_half_the_models_rate_is_recognised():
    assert share(taught(), day(1, ["walking"]).gather_every(2), "walking") > 0.9


def test_a_model_opens_only_as_it_was_made(tmp_path):
    neural = pytest.importorskip("driftkeep.neural")
    path = tmp_path / "m.dk"
    model = dk.Recognizer(method=["replay", "ewc"], width=np.int64(16), epochs=1)
    model.learn(day(0))
    model.save(path)
    assert_frame_equal(dk.load(path).predict(day(1)), model.predict(day(1)))
    with pytest.raises(dk.InputError, match="can't be changed"):
        dk.load(path, window=5)
    dk.Recognizer(method=neural.Strategy).save(path)
    with pytest.raises(dk.InputError, match="method="):
        dk.load(path)


def test_predict_can_be_held_to_some_activities():
    model, running = taught(), day(5, ["running"])
    answers = model.predict(running, unknown=False, among=["Walking", "sitting"])["predicted"]
    assert set(answers) <= {"walking", "sitting"}
    assert set(model.predict(running, among=["running", "sitting"])["predicted"]) == {"running"}
    with pytest.raises(dk.InputError, match="no activity 'flying'"):
        model.predict(running, among=["flying"])


def test_the_activities_to_choose_among_follow_a_subjects_renaming():
    (model := taught()).rename("running", "training", subject="ann")
    answers = model.predict(day(5, ["running"]), among=["running", "sitting"])
    assert set(answers["predicted"]) == {"training"}
