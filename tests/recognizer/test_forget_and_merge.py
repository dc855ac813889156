import numpy as np
import polars as pl
import pytest
from people import day, kinds, share, taught
from polars.testing import assert_frame_equal
from states import same

import driftkeep as dk
from driftkeep.simulated import turned

UPSIDE_DOWN = np.diag([1, -1, -1])


def learned(*recordings, **settings):
    model = dk.Recognizer(**settings)
    for recording in recordings:
        model.learn(recording)
    return model


def zelda(seed=1):
    return day(seed, ["walking", "cycling"], person=2, subject="zelda")


@pytest.mark.parametrize("first", [True, False])
@pytest.mark.parametrize("gone", [zelda(), day(1, ["walking", "cycling"])])
def test_forgetting_one_recording_predicts_as_learning_the_other_alone(gone, first, tmp_path):
    model = learned(*([gone, day(0)] if first else [day(0), gone]))
    model.forget(gone.drop("label"))
    assert_frame_equal(model.predict(day(5)), taught().predict(day(5)), check_exact=True)
    model.save(tmp_path / "m.dk")
    content = (tmp_path / "m.dk").read_bytes()
    assert b"walking" in content
    assert not any(name in content for name in (b"zelda", b"cycling", b"day 1"))


@pytest.mark.parametrize(
    "recording",
    [
        day(1, ["walking"], walking="wlaking"),
        turned(day(1), UPSIDE_DOWN),
        turned(day(1, ["walking", "running", "cycling"]), UPSIDE_DOWN, since=20),
        turned(day(1), UPSIDE_DOWN).drop("label"),
    ],
)
def test_contexts_calibrations_and_events_go_with_their_recording(recording):
    model = taught()
    assert model.learn(recording).events
    model.forget(recording)
    assert same(model.state(), taught().state())


def test_forgetting_the_old_meaning_leaves_the_new_one_as_a_plain_class():
    model, stroll = taught(), day(1, ["walking"], walking="strolling")
    model.learn(stroll)
    model.forget(day(0))
    assert model.classes == list(model.memory.learner.classes) == ["strolling"]
    assert model.events == []


def test_a_meaning_stays_while_any_recording_still_teaches_it():
    model = taught()
    first, second = (day(seed, ["walking"], walking="strolling") for seed in (1, 2))
    assert kinds(model.learn([first, second])) == ["real"]
    model.forget(first)
    assert share(model, day(3, ["walking"]), "strolling") > 0.95


def test_one_recording_of_a_table_can_be_chosen():
    table = pl.concat([day(0), zelda()])
    model = learned(table)
    model.forget(table, recording="zelda's day 1")
    assert same(model.state(), taught().state())


@pytest.mark.parametrize(
    ("recordings", "cause"),
    [
        ([day(0), day(9)], "never learned ann's day 9"),
        (day(0).head(3000), "learned windows that it lacks"),
        (day(0, subject="bob"), "--subject 'ann'"),
    ],
)
def test_what_was_not_learned_is_refused_and_nothing_is_lost(recordings, cause):
    model = taught()
    with pytest.raises(dk.InputError, match=cause):
        model.forget(recordings)
    assert same(model.state(), taught().state())


def test_a_subject_is_erased_without_recordings_only_where_that_is_exact():
    personal, shared = taught(), learned(day(0), zelda())
    personal.forget(subject="Ann")
    assert same(personal.state(), dk.Recognizer().state())
    with pytest.raises(dk.InputError, match="zelda's day 1"):
        shared.forget(subject="zelda")
    shared.forget(zelda())
    shared.learn(zelda(2).drop("label"))
    shared.forget(subject="zelda")
    assert same(shared.state(), taught().state())


def test_a_network_refuses_to_forget_or_merge():
    model = learned(day(0), method="finetune:epochs=1")
    with pytest.raises(dk.InputError, match="only a ridge model can forget"):
        model.forget(day(0))
    with pytest.raises(dk.InputError, match="only a ridge model can merge"):
        taught().merge(model)


def test_merging_predicts_as_learning_everyone():
    other = learned(zelda().with_columns(pl.col("label").str.to_titlecase()))
    before, merged = other.state(), taught().merge(other)
    everyone = learned(day(0), zelda().with_columns(pl.col("label").str.to_titlecase()))
    for probe in (day(5), zelda(5)):
        assert_frame_equal(merged.predict(probe), everyone.predict(probe), check_exact=True)
    assert same(other.state(), before)
    merged.forget(zelda())
    assert same(merged.state(), taught().state())


@pytest.mark.parametrize(
    ("other", "cause"),
    [
        (lambda: learned(zelda(), window=5), "differ in window"),
        (lambda: learned(zelda(), seed=1), "differ in seed"),
        (lambda: learned(zelda().select(pl.exclude("^gyro_.$"))), "differ in channels"),
        (lambda: learned(day(0).head(3000)), "both models have learned ann's day 0"),
    ],
)
def test_models_that_do_not_go_together_are_named_and_refused(other, cause):
    model = taught()
    with pytest.raises(dk.InputError, match=cause):
        model.merge(other())
    assert same(model.state(), taught().state())
