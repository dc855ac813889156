import copy
from concurrent.futures import ThreadPoolExecutor
from datetime import datetime

import numpy as np
import polars as pl
import pytest
from people import day, kinds, share, taught
from polars.testing import assert_frame_equal
from states import same

import driftkeep as dk
from driftkeep import store
from driftkeep.simulated import turned, wearer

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
        day(1, ["walking"], walking="running"),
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
    model.rename("walking", "strolling", subject="ann")
    model.forget(day(0))
    assert model.classes == ["strolling"]
    assert model.contexts()["context"].to_list() == [0]
    assert [event.evidence["resembles"] for event in model.events] == [None]


def test_a_meaning_stays_while_any_recording_still_teaches_it():
    model = taught()
    first, second = (day(seed, ["walking"], walking="running") for seed in (1, 2))
    assert kinds(model.learn([first, second])) == ["real"]
    model.forget(first)
    assert share(model, day(3, ["walking"]), "running") > 0.95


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


def test_a_subject_is_forgotten_with_no_recordings(tmp_path):
    personal, shared = taught(), learned(day(0), zelda())
    assert personal.forget(subject="Ann") == []
    assert same(personal.state(), dk.Recognizer().state())
    fingerprints = shared.memory.subject("zelda").segments[0].packed_rows[:8]
    (sentence,) = shared.forget(subject="zelda")
    assert "unnamed share" in sentence
    shared.save(tmp_path / "m.dk")
    content = (tmp_path / "m.dk").read_bytes()
    assert not any(trace in content for trace in (b"zelda", b"cycling", fingerprints))
    assert shared.info() == taught().info()
    assert shared.predict(day(5))["predicted"].equals(taught().predict(day(5))["predicted"])


def test_a_subject_who_gave_no_labels_leaves_nothing():
    model = learned(day(0), zelda().drop("label"))
    assert model.forget(subject="zelda") == []
    assert same(model.state(), taught().state())


LONG = day(0, ["walking", "sitting", "running", "cycling"], 60)


@pytest.mark.parametrize("first_row", [0, 3000, 3008])
def test_forgetting_one_of_two_overlapping_exports_leaves_the_other(first_row):
    early, late = LONG.head(9000), LONG[first_row:]
    model, alone = learned(early, late), learned(late)
    assert sum(model.info()["classes"].values()) == pytest.approx(180, abs=1)
    model.forget(late)
    assert same(model.state(), learned(early).state())
    model.learn(late)
    (stays,) = model.forget(early)
    assert "taught it too" in stays
    assert model.info()["classes"] == alone.info()["classes"]
    assert same(*(one.state()["memory"]["learner"] for one in (model, alone)))


def test_an_overlap_that_cannot_be_cut_again_is_kept_and_said_not_to_be_exact():
    early, late = LONG.head(9000), LONG[3001:]
    model = learned(early, late)
    with pytest.warns(UserWarning, match="not exact"):
        model.forget(early)
    assert model.info()["classes"] == learned(late).info()["classes"]
    assert share(model, day(1, ["running"]), "running") == 1


def test_exports_that_each_hold_all_the_earlier_ones_cost_their_space_once():
    model, sizes = dk.Recognizer(), []
    for rows in (3008, 6016, 9024, 12000):
        model.learn(LONG.head(rows))
        sizes.append(store.size_of(model.state()["memory"]["subjects"]))
    assert sizes[3] - sizes[2] < 1.3 * (sizes[1] - sizes[0])
    assert same(dk.Recognizer.from_state(model.state()).state(), model.state())


def test_a_dated_recording_in_other_units_and_rounding_counts_once_but_another_does_not():
    def dated(seed):
        return wearer([("walking", 40), ("running", 40)], seed=seed, start=datetime(2026, 3, 1))

    model, values = learned(dated(0)), pl.col("^(acc|gyro)_.$")
    before = model.info()["classes"]
    model.learn(dated(0).with_columns(pl.col("^acc_.$") * 9.81).with_columns(values.round(2)))
    assert model.info()["classes"] == before
    model.learn(dated(1))
    assert sum(model.info()["classes"].values()) >= 2 * sum(before.values()) - 1


@pytest.mark.parametrize("first", [0, 517, 1003])
def test_a_dated_excerpt_in_other_rounding_counts_once_wherever_it_begins(first):
    def dated(seed):
        return wearer([("walking", 60), ("running", 60)], seed=seed, start=datetime(2026, 3, 1))

    model, rounded = learned(dated(0)), pl.col("^(acc|gyro)_.$").round(2)
    before = sum(model.info()["classes"].values())
    model.learn(dated(0)[first:5000].with_columns(rounded))
    assert sum(model.info()["classes"].values()) - before in (0, 1)  # 1 at the change of label
    model.learn(dated(1)[first:5000].with_columns(rounded))  # another device, at the same time
    assert sum(model.info()["classes"].values()) >= before + (5000 - first) // 64 - 3


def test_features_that_round_differently_are_forgotten_and_it_says_so():
    model = learned(day(0), zelda())
    model.memory.features = copy.deepcopy(model.memory.features)
    model.memory.features._centre += 1e-3  # as on another processor
    with pytest.warns(UserWarning, match="not exact"):
        model.forget(zelda())
    assert model.info() == taught().info()
    assert share(model, day(5, ["walking"]), "walking") == 1


def test_threads_that_share_a_model_take_turns():
    people = [day(n, person=n, subject=f"person {n}") for n in range(1, 4)]
    model = taught()
    with ThreadPoolExecutor(3) as pool:
        list(pool.map(model.learn, people))
    assert same(*(one.state()["memory"]["learner"] for one in (model, learned(day(0), *people))))


def test_naming_a_recording_with_no_data_forgets_nothing():
    model = taught()
    with pytest.raises(dk.InputError, match="give the data"):
        model.forget(subject="ann", recording="ann's day 0")
    assert same(model.state(), taught().state())


def test_two_devices_that_lay_flat_together_are_not_taken_for_one():
    def device(seed, activity):
        frame = wearer([("sitting", 300), (activity, 40)], seed=seed, start=datetime(2026, 3, 1))
        noise = np.random.default_rng(seed).normal([[0], [0], [1]], 0.003, (3, len(frame)))
        still = pl.col("label") == "sitting"
        flat = zip(("acc_x", "acc_y", "acc_z"), noise, strict=True)
        return frame.with_columns(
            pl.when(still).then(pl.Series(k, v)).otherwise(k) for k, v in flat
        )

    model = learned(device(0, "walking"))
    for replace in (False, True):
        model.learn(device(1, "cycling"), replace=replace)
        assert min(model.info()["classes"][label] for label in ("walking", "cycling")) > 25


@pytest.mark.parametrize("rows", [1850, 2000, 2150, 3000])
def test_an_excerpt_that_ends_with_a_short_bout_contradicts_nothing(rows):
    bouts = [("walking", 17), ("cycling", 3), ("running", 17), ("cycling", 3), ("running", 3)] * 2
    model = learned(frame := wearer(bouts, start=datetime(2026, 3, 1)))
    assert model.learn(frame[:rows].with_columns(pl.col("^acc_.$").round(3))).refusals == []
