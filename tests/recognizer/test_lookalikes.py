"""Two activities that look alike are not one motion with a changed meaning."""

import numpy as np
import polars as pl
from people import day, kinds, share, taught

import driftkeep as dk
from driftkeep.contract import Source
from driftkeep.drift.lookalikes import contrast
from driftkeep.drift.motions import Moments, Motion

BRISK = 1.08
CHORES = {"cycling": "chores", "stairs": "chores"}


def walk(seed, label="walking", pace=1.0, seconds=40, **who):
    return day(seed, ["walking"], seconds, walking=label, **who).with_columns(pl.col("time") / pace)


def in_one_recording(*bouts):
    """The bouts one after another, under the first one's name."""
    step = pl.col("time").diff().fill_null(0.02)
    frame = pl.concat([bout.with_columns(step) for bout in bouts])
    return frame.with_columns(pl.col("time").cum_sum(), pl.col("recording").first())


def changed_meanings(model):
    return [event.kind for event in model.events if event.kind in ("real", "recalled")]


def assert_two_activities(model):
    assert changed_meanings(model) == []
    assert model.contexts()["context"].to_list() == [0]
    assert share(model, walk(20), "walking") > 0.9
    assert share(model, walk(21, "brisk", BRISK), "brisk") > 0.9


def test_a_renaming_is_withdrawn_once_each_label_comes_back_on_its_own_motion():
    model = taught()
    assert kinds(model.learn(walk(1, "brisk", BRISK))) == ["real"]
    model.learn(walk(2))
    model.learn(walk(3, "brisk", BRISK))
    assert_two_activities(model)
    assert model.learn(walk(4)).events == model.learn(walk(5, "brisk", BRISK)).events == []


def test_lookalikes_that_take_turns_in_one_recording_are_two_activities():
    model = taught()
    model.learn(in_one_recording(walk(1, "brisk", BRISK), walk(2), walk(3, "brisk", BRISK)))
    assert_two_activities(model)


def test_one_motion_can_change_its_meaning_month_after_month():
    model = taught()
    for month, label in enumerate(["strolling", "walking"] * 5, 1):
        assert kinds(model.learn(walk(month, label))) == ["recalled" if month > 1 else "real"]
        assert share(model, walk(20), label) > 0.95


def test_one_motion_can_change_its_meaning_many_times_in_one_recording():
    bouts = [walk(seed, label) for seed, label in enumerate(["strolling", "walking"] * 3, 1)]
    assert kinds(taught().learn(in_one_recording(*bouts))) == ["real"] + ["recalled"] * 5


def test_a_new_activity_that_only_begins_like_an_old_one_renames_nothing():
    model = taught()
    ride = day(2, ["cycling"], 120, cycling="commuting")
    model.learn(in_one_recording(walk(1, "commuting", BRISK), ride))
    assert changed_meanings(model) == []
    assert share(model, walk(20), "walking") > 0.9
    assert share(model, day(21, ["cycling"]), "commuting") > 0.95


def teach_others_who_climb_stairs_at_their_chores(model):
    for person in (1, 2, 3):
        model.learn(day(0, ["walking", *CHORES], person=person, subject=f"p{person}", **CHORES))


def relabel_as_chores(model, **who):
    """The events when someone whose walk is like others' climb then labels it as chores."""
    model.learn(day(0, ["stairs", "cycling"], stairs="walking", cycling="chores", **who))
    return kinds(model.learn(day(1, ["stairs"], **CHORES, **who)))


def test_a_known_label_renames_nothing_where_others_give_it_to_such_motion_too():
    alone, among_others = dk.Recognizer(), dk.Recognizer()
    teach_others_who_climb_stairs_at_their_chores(among_others)
    assert relabel_as_chores(alone) == ["real"]
    assert relabel_as_chores(among_others) == []


def test_a_plain_change_that_several_people_make_is_not_withdrawn():
    model = dk.Recognizer()
    relabel_as_chores(model)
    relabel_as_chores(model, person=4, subject="bob")
    teach_others_who_climb_stairs_at_their_chores(model)
    assert changed_meanings(model) == ["real", "real"]


def test_the_same_distance_counts_for_more_between_varied_motions():
    def between(variance):
        moments = Moments(60, np.zeros(8, np.float32), np.full(8, variance, np.float32))
        motion = Motion(Source("ann", "day", "0"), "eating", "eating", 60, moments, np.zeros(1))
        return contrast(motion, motion, 0.3)

    assert between(0.0) == between(0.05) < 0.3 < between(0.2) < between(0.6) < between(99) < 0.75
