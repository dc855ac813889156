"""Short events, clips, time off the body and lesser devices, on simulated wearers."""

import numpy as np
import polars as pl
import pytest
from people import BASICS, day, share, taught
from states import same

import driftkeep as dk
from driftkeep.simulated import turned, wearer

TIME, LABEL = pl.col("time"), pl.col("label")
NO_GYROSCOPE = pl.exclude("^gyro_.$")


def with_dashes(seed):
    """Walking, with a one-second dash every nine seconds."""
    frame = wearer([("walking", 8), ("cycling", 1)] * 8 + [("walking", 8)], seed=seed)
    return frame.with_columns(LABEL.replace("cycling", "dash"), subject=pl.lit("ann"))


def test_a_short_class_that_is_taught_later_is_found_and_makes_the_hop_finer():
    model = taught()
    assert model.info()["hop"] == 1.28
    model.learn(with_dashes(1))
    assert model.info()["hop"] == 0.16
    dashes = model.recognise(with_dashes(2)).bouts().filter(activity="dash")
    assert dashes["start"].to_list() == pytest.approx(np.arange(8, 72, 9), abs=0.3)
    assert dashes["end"].to_list() == pytest.approx(np.arange(9, 73, 9), abs=0.3)
    assert model.recognise(day(3)).bouts()["activity"].to_list() == list(BASICS)
    model.forget(with_dashes(1))
    assert same(model.state(), taught().state())


def test_a_given_hop_is_kept():
    model = dk.Recognizer(hop=1.28)
    model.learn(with_dashes(1))
    assert np.allclose(model.predict(with_dashes(2))["start"].diff()[1:], 1.28)


def test_bouts_are_counted_from_the_labels_and_merge_exactly():
    (other := dk.Recognizer()).learn(with_dashes(1).with_columns(subject=pl.lit("bob")))
    bouts = taught().merge(other).derived().bouts
    dash, walking = map(bouts.labels.index, ("dash", "walking"))
    assert bouts.lengths[dash] == pytest.approx(1, abs=0.1)
    assert bouts.follows[dash, walking] == bouts.follows[walking, dash] == bouts.ends[dash] == 8


def test_a_few_labelled_seconds_do_not_pass_for_a_short_bout():
    model = dk.Recognizer()
    model.learn(day(1, seconds=120).with_columns(label=pl.when(TIME % 20 < 4).then(LABEL)))
    assert model.info()["hop"] == 1.28


def gestures(seed, count=40):
    """Clips of 1.2 s with one bump, which comes early or late: alike in all but their shape."""
    random, late = np.random.default_rng(seed), np.arange(count) % 2
    peaks = 0.3 + 0.6 * late + random.normal(0, 0.04, count)
    clips = random.normal(0, 0.03, (count, 60, 3)) + np.eye(3)[2]
    clips[..., 0] += np.exp(-(((np.arange(60) / 50 - peaks[:, None]) / 0.1) ** 2))
    labels = np.array(["early", "late"])[late]
    return dk.read(clips, rate=50, columns=["acc_x", "acc_y", "acc_z"], labels=labels), labels


def test_clips_are_told_apart_by_their_shape_and_get_one_answer_each():
    model, (clips, labels) = dk.Recognizer(), gestures(1)
    model.learn(gestures(0)[0])
    answers = model.predict(clips)
    assert answers["predicted"].to_list() == labels.tolist()
    assert answers["start", "end"].unique().rows() == [(0, 1.2)]


def test_a_label_that_cannot_be_learned_is_named_and_none_learned_is_an_error():
    blip = pl.when(TIME.is_between(10.01, 10.05)).then(pl.lit("blip"))
    model = taught()
    with pytest.raises(dk.InputError, match="'blip'"):
        model.learn(day(1).with_columns(label=blip))
    assert same(model.state(), taught().state())
    (refusal,) = model.learn(day(1).with_columns(label=blip.otherwise(LABEL))).refusals
    assert "'blip'" in refusal


@pytest.mark.parametrize(
    ("minutes", "pose"), [(70, [0, 0, 1]), (70, [0.6, -0.8, 0]), (50, [1, 0, 0])]
)
def test_an_hour_on_a_table_is_not_worn_and_its_edges_are_placed(minutes, pose):
    walk, rows = day(1, ["walking"]).select("^(acc|gyro)_.$"), minutes * 3000
    table = np.random.default_rng(0).normal(0, 0.008, (rows, 6)) + np.pad(pose, (0, 3))
    table = pl.DataFrame(table.astype("f4"), walk.columns, orient="row")
    data = dk.read(pl.concat([walk, table, walk]), rate=50, subject="ann")
    off = taught().recognise(data).bouts().filter(activity="not_worn")
    expected = [pytest.approx((40, 40 + 60 * minutes), abs=2.56)] * (minutes > 60)
    assert off["start", "end"].rows() == expected


def test_lying_still_for_over_an_hour_is_worn():
    assert share(taught(), day(1, ["lying"], 4000), "not_worn") == 0


LESSER = {
    "has no gyro_x": lambda frame: frame.select(NO_GYROSCOPE),
    "is slower": lambda frame: frame.gather_every(4),
}


@pytest.mark.parametrize("lack", LESSER)
def test_a_lesser_device_is_answered_and_learned_from_with_a_note(lack):
    model, lesser = taught(), LESSER[lack]
    outcome = model.recognise(lesser(day(1)))
    assert outcome.bouts()["activity"].to_list() == list(BASICS)
    assert lack in outcome.notes[0]
    model.learn(ride := lesser(day(2, ["cycling"])))
    for device in (lesser, lambda frame: frame):
        bouts = model.recognise(device(day(3, ["cycling", "walking"]))).bouts()
        assert bouts["activity"].to_list() == ["cycling", "walking"]
    assert same(dk.Recognizer.from_state(model.state()).state(), model.state())
    model.forget(ride)
    assert same(model.state(), taught().state())


def test_a_turned_accelerometer_alone_is_mended():
    changed = turned(day(1), np.diag([1, -1, -1])).select(NO_GYROSCOPE)
    outcome = taught().recognise(changed)
    assert [event.kind for event in outcome.events] == ["virtual"]
    assert outcome.bouts()["activity"].to_list() == list(BASICS)


def test_one_recording_with_no_gyroscope_does_not_decide_a_new_models_channels():
    model = dk.Recognizer()
    model.learn([day(0).select(NO_GYROSCOPE), day(1)])
    assert len(model.info()["channels"]) == 6


def test_a_sensor_that_drops_out_makes_nothing_unknown():
    def two_sensors(seed, dead=False):
        frame = day(seed, ["walking", "running"]).select(NO_GYROSCOPE)
        return frame.with_columns((pl.col("^acc_.$") * (not dead)).name.prefix("hip_"))

    model = dk.Recognizer()
    model.learn(two_sensors(0))
    assert share(model, two_sensors(1, dead=True), "unknown") < 0.05


def test_bouts_are_the_same_if_each_label_of_a_recording_is_taught_in_a_call_of_its_own():
    together, apart = dk.Recognizer(), dk.Recognizer()
    together.learn(frame := with_dashes(1))
    for label in ("dash", "walking"):
        apart.learn(frame.with_columns(label=pl.when(label == LABEL).then(LABEL)))
    assert apart.derived().bouts.lengths == pytest.approx(together.derived().bouts.lengths, rel=0.2)


def test_a_recording_with_short_bouts_counts_once():
    model = dk.Recognizer()
    model.learn(with_dashes(1))
    before = model.state()
    model.learn(with_dashes(1))
    assert same(model.state(), before)


def on_a_table(minutes, **reading):
    values = np.random.default_rng(minutes).normal(0, 0.003, (minutes * 750, 3)) + np.eye(3)[2]
    return dk.read(values, rate=12.5, columns=["acc_x", "acc_y", "acc_z"], **reading)


def test_an_hour_of_stillness_is_what_its_subject_called_it_and_is_not_summed_across_recordings():
    model = dk.Recognizer()
    model.learn(on_a_table(61, label="sleep", subject="ann"))
    assert share(model, on_a_table(62, subject="ann"), "sleep") == 1
    assert share(model, on_a_table(62, subject="bob"), "not_worn") == 1
    assert share(model, [*on_a_table(35), *on_a_table(36)], "not_worn") == 0
