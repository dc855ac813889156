import gc
import json
import sys
import tracemalloc
from itertools import pairwise

import numpy as np
import polars as pl
import pytest
from states import differences

import driftkeep as dk
from driftkeep.simulated import turned, wearer

ANSWER = ["subject", "start", "end", "predicted", "label"]


def through(live, chunks):
    updates = [(live.feed if isinstance(c, str | bytes) else live.push)(c) for c in chunks]
    updates.append(live.close())
    windows = [window._asdict() for update in updates for window in update.windows]
    events = [event for update in updates for event in update.events]
    return pl.DataFrame(windows, infer_schema_length=None), events


def cut(whole, most, seed=0):
    ends = np.random.default_rng(seed).integers(1, most + 1, len(whole)).cumsum()
    return [whole[a:b] for a, b in pairwise([0, *ends[ends < len(whole)].tolist(), len(whole)])]


def json_lines(frame):
    return "".join(json.dumps(row) + "\n" for row in frame.iter_rows(named=True))


CHUNKINGS = {
    "whole frame": lambda frame: [frame],
    "frames": lambda frame: cut(frame, 300),
    "dicts": lambda frame: [part.to_dict(as_series=False) for part in cut(frame, 500, seed=1)],
    "lines": lambda frame: frame.write_csv().splitlines(keepends=True),
    "bytes": lambda frame: cut(frame.write_csv().encode(), 5000),
    "json": lambda frame: cut(json_lines(frame), 70_000),
}


@pytest.mark.parametrize("chunking", CHUNKINGS)
def test_any_chunks_give_what_learn_gives(day, chunking):
    named = day.with_columns(recording=pl.lit("monday"))
    outcome = (learned := dk.Recognizer()).learn(named)
    windows, events = through(dk.Live(model := dk.Recognizer()), CHUNKINGS[chunking](named))
    assert windows[ANSWER].equals(outcome.predictions[ANSWER])
    assert np.allclose(windows["confidence"], outcome.predictions["confidence"], atol=1e-4)
    assert events == outcome.events
    assert {"new_class", "virtual"} <= {event.kind for event in events}
    assert differences(model, learned) == []


def test_recordings_in_turn_with_jitter_and_a_gap_give_what_learn_gives(day):
    time = day["time"] + np.random.default_rng(0).uniform(0, 0.004, len(day))
    frame = day.with_columns(time=time, recording=(day["time"] // 120).cast(int).cast(str))
    frame = frame.filter(~pl.col("time").is_between(50, 55))
    outcome = (learned := dk.Recognizer()).learn(frame)
    windows, _ = through(dk.Live(model := dk.Recognizer()), cut(frame, 200))
    assert windows["recording", *ANSWER].equals(outcome.predictions["recording", *ANSWER])
    assert differences(model, learned) == []


def test_a_recording_that_repeats_an_earlier_one_counts_once():
    frame = wearer([("walking", 30)])
    twice = pl.concat(frame.with_columns(recording=pl.lit(name)) for name in ("first", "again"))
    through(dk.Live(model := dk.Recognizer()), cut(twice, 100))
    assert model.info()["classes"] == {"walking": 22}


def test_interleaved_subjects_teach_the_sums_that_learn_gives():
    bouts = [("walking", 30), ("sitting", 30)]
    people = [wearer(bouts, person=n).with_columns(subject=pl.lit(f"p{n}")) for n in range(3)]
    (learned := dk.Recognizer()).learn(pl.concat(people))
    mixed = pl.concat(people).sort("time", maintain_order=True)
    windows, _ = through(dk.Live(model := dk.Recognizer()), cut(mixed, 100))
    assert windows["subject"].value_counts()["count"].to_list() == [45] * 3
    assert model.predict(mixed).equals(learned.predict(mixed))


def test_a_window_is_answered_by_the_push_of_its_last_sample():
    live, rows = dk.Live(dk.Recognizer(), rate=50, columns="acc_x,acc_y,acc_z"), []
    for number, row in enumerate(wearer([("walking", 8)])[:, 2:5].to_numpy(), 1):
        rows += [(number, round(window.end * 50)) for window in live.push(row).windows]
    assert rows == [(n, n) for n in (128, 192, 256, 320, 384)]


def test_checkpoints_leave_the_stream_alone_and_hold_what_waits(day, tmp_path):
    plain, _ = through(dk.Live(undisturbed := dk.Recognizer()), [day])
    live, windows = dk.Live(dk.Recognizer()), []
    for end in range(3500, len(day) + 3500, 3500):
        windows += live.push(day[end - 3500 : end]).windows
        live.checkpoint(tmp_path / "m.dk")
        through(dk.Live(stopped := dk.Recognizer()), [day[:end]])
        assert differences(dk.load(tmp_path / "m.dk"), stopped) == []
    live.close()
    assert [window.predicted for window in windows] == plain["predicted"].to_list()
    assert differences(live.model, undisturbed) == []


def test_a_replayed_stream_counts_once_and_a_clash_is_only_reported():
    frame = wearer([("walking", 30), ("sitting", 30)])
    (model := dk.Recognizer()).learn(frame)
    before = model.info()["classes"]
    with dk.Live(model) as live:
        update = live.push(frame.with_columns(pl.col("label").replace("sitting", "resting")))
    assert len(update.windows) == 45
    assert len(update.problems) == 1
    assert "'sitting'" in update.problems[0]
    assert model.info()["classes"] == before


@pytest.mark.parametrize("delay", [-20, 0, 25])
def test_late_labels_teach_the_windows_that_inline_ones_do(delay):
    frame = wearer([("walking", 40), ("sitting", 40), ("running", 40)])
    (inline := dk.Recognizer()).learn(frame)
    spans = [(s, s + 20, frame["label"][s * 50]) for s in range(0, 120, 20)]
    with dk.Live(model := dk.Recognizer()) as live:
        for second, part in enumerate(frame.drop("label").iter_slices(50)):
            live.push(part)
            while spans and second >= max(3, spans[0][1] + delay):
                assert live.label(*spans.pop(0)).problems == []
        for span in spans:
            live.label(*span)
    assert model.info()["classes"] == inline.info()["classes"]
    grams = (one.state()["memory"]["learner"]["moments"][0]["products"] for one in (model, inline))
    assert np.array_equal(*grams)


def test_late_labels_that_cannot_be_learned_are_reported():
    with dk.Live(model := dk.Recognizer(), look_back=30) as live:
        live.push(wearer([("walking", 100)]).drop("label"))
        assert "reaches back past the last 30 s" in live.label(0, 50, "walking").problems[0]
        assert live.label(75, 100, "walking").problems == []
        assert live.label(75, 100, "Walking").problems == []
        assert "contradicts 'walking'" in live.label(80, 100, "running").problems[0]
        assert "outside the stream" in live.label(500, 600, "running").problems[0]
        assert "name a subject" in live.label(80, 90, "running", subject="nobody").problems[0]
    assert model.info()["classes"] == {"walking": 19}


def test_a_label_for_the_future_lasts_until_the_next():
    frame = wearer([("walking", 40), ("sitting", 40)]).drop("label")
    with dk.Live(model := dk.Recognizer()) as live:
        live.push(frame[:500])
        live.label(0, 1e6, "walking")
        live.push(frame[500:2000])
        live.label(40, 1e6, "sitting")
        live.push(frame[2000:])
    assert model.info()["classes"] == {"sitting": 29, "walking": 30}


def test_late_labels_on_a_turned_sensor_are_learned_upright():
    bouts = [("walking", 40), ("running", 40)]
    (model := dk.Recognizer()).learn(wearer(bouts))
    later = turned(wearer(bouts, seed=1), [[0, -1, 0], [1, 0, 0], [0, 0, 1]])
    with dk.Live(model) as live:
        updates = [live.push(part) for part in later.drop("label").iter_slices(64)]
        assert [event.kind for update in updates for event in update.events] == ["virtual"]
        live.label(0, 40, "walking")
    first, second = model.memory.subject("wearer").by_concept["walking", 0]
    assert second.windows == 31
    assert np.allclose(first.pose, second.pose, atol=0.3)


def test_an_unfit_subject_does_not_stop_the_others():
    good = wearer([("walking", 20)]).with_columns(subject=pl.lit("ann"))
    slow = wearer([("walking", 20)], rate=5).with_columns(subject=pl.lit("bo"))
    with dk.Live(dk.Recognizer()) as live:
        live.push(good[:500])
        assert "too low a rate" in live.push(slow).problems[0]
        assert live.push(good[500:]).windows
    with pytest.raises(dk.InputError, match="too low a rate"):
        dk.Live(live.model).push(slow)
    with pytest.raises(dk.InputError, match="closed"):
        live.push(good)


def test_no_objects_pile_up():
    lap = wearer([("walking", 640), ("sitting", 640)])
    lap = lap.with_columns(label=pl.when(pl.col("time") % 160 < 80).then("label"))
    live, blocks = dk.Live(dk.Recognizer(), look_back=100), []
    for number in range(24):
        live.push(lap.with_columns(pl.col("time") + 1280 * number))
        gc.collect()
        blocks.append(sys.getallocatedblocks())
    # A lap is a thousand windows. The first fill the monitor's bounded history.
    assert np.median(np.diff(blocks[-6:])) < 20


def test_a_large_push_is_not_kept_alive():
    frame = wearer([("walking", 3000)]).drop("label")
    live = dk.Live(dk.Recognizer(), look_back=10)
    live.push(frame[:1000])
    tracemalloc.start()
    try:
        live.push(frame[1000:])
        held = tracemalloc.get_traced_memory()[0]
    finally:
        tracemalloc.stop()
    assert held < frame.estimated_size() / 3


def dashes(seed):
    return wearer([("walking", 8), ("running", 1)] * 6 + [("walking", 8)], seed=seed)


def test_short_bouts_teach_the_same_inline_late_and_from_a_file():
    (learned := dk.Recognizer()).learn(frame := dashes(0).with_columns(recording=pl.lit("dashes")))
    through(dk.Live(inline := dk.Recognizer()), cut(frame, 100))
    with dk.Live(late := dk.Recognizer()) as live:
        live.push(frame.drop("label"))
        for start in range(0, 54, 9):
            live.label(start + 8, start + 9, "running")
            live.label(start, start + 8, "walking")
        live.label(54, 62, "walking")
    assert differences(inline, learned) == []
    assert late.info()["classes"] == learned.info()["classes"]


@pytest.mark.parametrize("lag", [0, 3])
def test_smoothed_answers_come_their_lag_late_in_any_chunks_and_a_frozen_model_stays(lag):
    (model := dk.Recognizer()).learn(dashes(0))
    before, frame = dk.Recognizer.from_state(model.state()), dashes(1)
    whole, _ = through(dk.Live(model, smooth=lag, frozen=True), [frame])
    live, delays, answers = dk.Live(model, smooth=lag, frozen=True), [], []
    for number, part in enumerate(frame.iter_slices(8), 1):
        windows = live.push(part).windows
        delays += [0.16 * number - window.end for window in windows if window.start > 0]
        answers += [window.predicted for window in windows]
    assert lag - 1e-6 <= min(delays) <= max(delays) < lag + 0.16
    assert answers == whole["predicted"].to_list()[: len(answers)]
    assert (whole["predicted"] == whole["label"]).mean() > 0.95
    assert differences(model, before) == []


def test_a_stream_takes_up_edits_that_are_made_meanwhile():
    frame = wearer([("walking", 40), ("sitting", 20), ("walking", 30)])
    with dk.Live(model := dk.Recognizer()) as live:
        live.push(frame[:3000])
        model.rename("walking", "strolling")
        assert live.push(frame[3000:].with_columns(label=None)).windows[-1].predicted == "strolling"
    assert model.classes == ["sitting", "strolling"]
    assert model.forget(frame) == []
    assert model.classes == []
