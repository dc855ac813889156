"""Labels are facts: no guess costs a class, and a subject's answers follow their recent labels."""

from datetime import datetime
from itertools import permutations

import numpy as np
import polars as pl
import pytest
from people import BASICS, day, kinds, share, taught
from states import same

import driftkeep as dk
from driftkeep.simulated import wearer

TIME, LABEL = pl.col("time"), pl.col("label")
BRISK = 1.08


def walk(seed, label="walking", pace=1.0, seconds=40, **who):
    return day(seed, ["walking"], seconds, walking=label, **who).with_columns(TIME / pace)


def with_bob():
    model = taught()
    model.learn(day(0, person=1, subject="bob"))
    return model


def test_a_new_label_on_an_old_motion_is_a_new_class_that_resembles_it():
    model = taught()
    (event,) = model.learn(walk(1, "strolling")).events
    assert (event.kind, event.evidence["resembles"]) == ("new_class", "walking")
    assert model.classes == sorted([*BASICS, "strolling"])
    assert model.contexts()["context"].to_list() == [0]


def test_a_new_activity_resembles_nothing():
    (event,) = taught().learn(day(1, ["cycling"])).events
    assert (event.kind, event.evidence["resembles"]) == ("new_class", None)


@pytest.mark.parametrize("turns", [1, 3])
def test_lookalikes_both_stay_however_often_they_take_turns(turns):
    model, lessons = dk.Recognizer(), []
    for seed in range(turns):
        lessons += [walk(seed), walk(10 + seed, "brisk", BRISK)]
    for lesson in lessons:
        assert set(kinds(model.learn(lesson))) <= {"new_class"}
    for lesson in lessons:
        assert share(model, lesson, lesson["label"][0]) > 0.5


def test_the_order_of_classes_changes_no_answer():
    lessons = [walk(0), walk(1, "brisk", BRISK), day(2, ["sitting"])]
    answers = set()
    for order in permutations(lessons):
        model = dk.Recognizer()
        for lesson in order:
            model.learn(lesson)
        answers.add(tuple(model.predict(walk(5, pace=1.04), smooth=False)["predicted"]))
    assert len(answers) == 1


def test_one_persons_new_name_costs_other_people_nothing():
    model = with_bob()
    model.learn([walk(1, "strolling"), walk(2, "strolling")])
    assert share(model, walk(2), "strolling") > 0.5
    for subject in ("bob", "a stranger"):
        assert share(model, walk(5, subject=subject), "strolling") == 0


def test_a_label_that_comes_back_is_followed_with_no_context():
    model = taught()
    model.learn([walk(1, "strolling"), walk(2, "strolling")])
    assert model.learn(walk(3, seconds=15)).events == []
    assert share(model, walk(5), "walking", smooth=True) > 0.8


@pytest.mark.parametrize("taught_first", [True, False])
def test_a_renaming_is_followed_at_once_kept_as_a_context_and_recalled(taught_first):
    model = with_bob()
    if taught_first:
        model.learn(walk(1, "strolling"))
    model.rename("walking", "strolling", subject="Ann")
    assert share(model, walk(5), "strolling") == 1
    assert share(model, walk(5), "walking", context=0) == 1
    assert share(model, day(5, ["running"]), "running") == 1
    assert share(model, walk(5, person=1, subject="bob"), "walking") == 1

    assert model.learn(walk(2, "strolling")).events == []
    assert kinds(model.learn(walk(3, seconds=15))) == ["recalled"]
    assert share(model, walk(5), "walking") == 1
    assert share(model, walk(5), "strolling", context=1) == 1
    assert kinds(model.learn(walk(4, "strolling"))) == ["recalled"]
    with pytest.raises(dk.InputError, match="no context 7"):
        model.predict(walk(5), context=7)


def test_an_old_label_can_go_to_another_motion_after_a_renaming():
    model = taught()
    model.rename("walking", "strolling", subject="ann")
    assert "recalled" not in kinds(model.learn(day(1, ["cycling"], cycling="walking")))
    assert share(model, walk(5), "strolling") == 1
    assert share(model, day(5, ["cycling"]), "walking") == 1


def test_a_known_label_on_another_labels_motion_is_real_drift_for_that_subject():
    model = with_bob()
    (event,) = model.learn(walk(1, "running", seconds=30)).events
    assert (event.kind, event.evidence["was"]) == ("real", "walking")
    assert "forget" in event.undo
    assert share(model, walk(5), "running") == share(model, day(5, ["running"]), "running") == 1
    assert share(model, walk(5, person=1, subject="bob"), "walking") == 1
    assert kinds(model.learn(walk(2, seconds=15))) == ["recalled"]
    assert share(model, walk(5), "walking") == share(model, day(5, ["running"]), "running") == 1


def test_a_label_that_stands_for_anything_renames_nothing():
    model, other = taught(), dict.fromkeys(("cycling", "lying", "walking"), "other")
    model.learn(day(1, ["cycling", "lying"], **other))
    assert model.learn(day(2, ["walking"], **other)).events == []
    assert share(model, day(0, ["walking"]), "walking") > 0.5


def test_scattered_wrong_labels_and_another_mix_are_no_event():
    frame = day(1, ["running", "running", "walking", "sitting", "running"] * 3)
    slot = (TIME / 1.28).cast(int) % 22
    noisy = frame.with_columns(label=pl.when(slot < 2).then(pl.lit("standing")).otherwise(LABEL))
    model = taught()
    assert model.learn(noisy).events == []
    for activity in BASICS:
        assert share(model, day(2, [activity]), activity, smooth=True) > 0.95


def test_a_changed_gait_is_simply_learned_and_both_are_kept():
    model = taught()
    assert model.learn(walk(1, pace=1.3, seconds=80)).events == []
    assert share(model, walk(2, pace=1.3), "walking") == share(model, walk(2), "walking") == 1


def test_a_label_renamed_for_everyone_is_as_if_it_had_always_been_so():
    model = dk.Recognizer()
    model.learn(day(0, walking="wlaking"))
    model.rename("WLAKING", "walking")
    assert same(model.state(), taught().state())


def test_renaming_joins_two_classes_and_keeps_the_events_true():
    model = taught()
    model.learn(walk(1, "wlaking"))
    model.rename("wlaking", "Walking")
    assert model.classes == sorted(BASICS)
    assert model.events == taught().events
    assert share(model, walk(5), "walking") == 1


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        (("flying", "walking"), "no activity 'flying'"),
        (("walking", "n/a"), "no label"),
        (("walking", "strolling", "zoe"), "subject 'zoe'"),
        (("walking", "Walking", "ann"), "one label"),
    ],
)
def test_a_renaming_that_makes_no_sense_is_refused(arguments, cause):
    model = taught()
    with pytest.raises(dk.InputError, match=cause):
        model.rename(*arguments)
    assert same(model.state(), taught().state())


def test_replacing_a_whole_bout_is_as_if_it_had_been_labelled_rightly():
    model = dk.Recognizer()
    model.learn(day(0, running="cycling"))
    assert model.learn(day(0), replace=True).replaced_windows == 31
    assert model.info()["classes"] == taught().info()["classes"]
    assert "cycling" not in str(model.events)
    assert same(*(one.state()["memory"]["learner"] for one in (model, taught())))
    model.forget(day(0))
    assert same(model.state(), dk.Recognizer().state())


@pytest.mark.parametrize("first_row", [0, 4001])
def test_a_stretch_is_corrected_from_the_whole_file_or_an_excerpt(first_row):
    frame, model = day(0, ["sitting", "walking", "running"]), dk.Recognizer()
    model.learn(frame.with_columns(LABEL.replace("running", "walking")))
    before = sum(model.info()["classes"].values())
    model.learn(frame.with_columns(label=pl.when(TIME >= 80).then(LABEL))[first_row:], replace=True)
    counts = model.info()["classes"]
    assert np.allclose(
        [counts["running"], sum(counts.values())], [29, before - 2 * (not first_row)], atol=1
    )
    for activity in ("sitting", "walking", "running"):
        assert share(model, day(5, [activity]), activity) > 0.95


def test_a_subjects_own_name_for_a_motion_is_followed_after_two_recordings():
    model = with_bob()
    model.learn([walk(1, "strolling"), walk(2, "strolling")])
    assert share(model, walk(5), "strolling", smooth=True) > 0.9


def test_joining_two_classes_does_not_spread_a_subjects_name_for_one_of_them():
    model = taught()
    model.learn(day(1, ["cycling"]))
    model.rename("cycling", "spinning", subject="ann")
    model.rename("cycling", "walking")
    assert share(model, walk(5), "walking") == share(model, day(5, ["cycling"]), "spinning") == 1


def test_a_swap_leaves_no_class_behind():
    model = taught()
    for old, new in [("walking", "spare"), ("running", "walking"), ("spare", "running")]:
        model.rename(old, new, subject="ann")
    assert model.classes == sorted(BASICS)
    assert share(model, walk(5), "running") == share(model, day(5, ["running"]), "walking") == 1


@pytest.mark.parametrize("rounded", [False, True])
def test_an_excerpt_of_just_the_wrong_bout_replaces_all_of_it(rounded):
    frame = wearer([("walking", 50), ("running", 60), ("sitting", 30)], start=datetime(2026, 3, 1))
    (model := dk.Recognizer()).learn(frame.with_columns(LABEL.replace("running", "oops")))
    bout = frame.filter(label="running")
    model.learn(bout.with_columns(pl.col(pl.Float32).round(3)) if rounded else bout, replace=True)
    assert model.classes == ["running", "sitting", "walking"]
    assert "nothing was replaced" in model.learn(bout, replace=True).notes[0]
