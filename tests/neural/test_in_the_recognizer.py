"""Neural methods behind the recogniser, on a simulated wearer."""

import polars as pl
import pytest
from states import differences
from torch import nn

import driftkeep as dk
from driftkeep.neural.strategies import STRATEGIES
from driftkeep.simulated import turned, wearer

ACTIVITIES = ("walking", "sitting", "running")


def day(seed, seconds=70):
    return wearer([(activity, seconds) for activity in ACTIVITIES], seed=seed)


def accuracy(model, frame, expected=ACTIVITIES, seconds=70):
    answers = model.predict(frame, smooth=False, unknown=False).select("start", "predicted")
    right = [label == expected[int(start // seconds)] for start, label in answers.iter_rows()]
    return sum(right) / len(right)


@pytest.mark.parametrize("method", [*STRATEGIES, "replay+ewc:online", "replay:cnn:epochs=15"])
def test_learns_and_goes_on_exactly_from_its_file(method, tmp_path):
    model = dk.Recognizer(method=method, batch=8 if "online" in method else 64)
    model.learn(day(0))
    assert accuracy(model, day(1)) > 0.9
    model.save(tmp_path / "me.dk")
    loaded = dk.load(tmp_path / "me.dk")
    for each in (model, loaded):
        each.learn(wearer([("cycling", 30)]))
    assert differences(model, loaded) == []
    assert loaded.info()["keeps_data"] == method.startswith(
        ("replay", "derpp", "erace", "icarl", "agem")
    )


@pytest.mark.parametrize("method", ["replay", "replay:cnn:epochs=15"])
def test_a_turned_sensor_is_recalibrated(method):
    model = dk.Recognizer(method=method)
    model.learn(day(0))
    upside_down = turned(day(1), [[-1, 0, 0], [0, 1, 0], [0, 0, -1]])
    assert [event.kind for event in model.recognise(upside_down).events] == ["virtual"]
    assert accuracy(model, upside_down) > 0.9


@pytest.mark.parametrize("method", ["replay", "derpp:online:batch=4"])
def test_a_changed_meaning_is_followed_without_a_second_class(method):
    model = dk.Recognizer(method=method, epochs=None if "online" in method else 10)
    for seed in range(2):
        model.learn(day(seed))
    renamed = day(2).with_columns(pl.col("label").replace("walking", "strolling"))
    assert [event.kind for event in model.learn(renamed).events] == ["new_class"]
    model.rename("walking", "strolling", subject="wearer")
    assert accuracy(model, day(3), ("strolling", *ACTIVITIES[1:])) > 0.9
    assert len(model.memory.learner.classes) == 3


def test_a_staged_method_answers_from_what_a_stream_has_taught_so_far():
    model = dk.Recognizer(method="replay")
    with dk.Live(model) as live:
        for seed in range(2):
            live.push(day(seed).with_columns(recording=pl.lit(f"day {seed}")))
        windows = live.push(day(2).with_columns(recording=pl.lit("day 2"))).windows
    assert sum(window.predicted == window.label for window in windows) > 0.9 * len(windows)
    assert not model.memory.learner.online


def test_penalties_beside_replay_let_a_short_late_class_in():
    model = dk.Recognizer(method="replay+ewc+lwf:online")
    model.learn(day(0))
    for seed, activity in enumerate(["standing", "cycling"]):
        model.learn(wearer([(activity, 90)], seed=seed))
    later = wearer([("standing", 70), ("cycling", 70)], seed=5)
    assert accuracy(model, later, ("standing", "cycling")) > 0.9
    assert accuracy(model, day(1)) > 0.9


def test_a_users_network_must_be_passed_to_load(tmp_path):
    model = dk.Recognizer(method="replay", network=nn.LazyLinear(8), epochs=1)
    model.learn(day(0))
    model.save(tmp_path / "me.dk")
    with pytest.raises(dk.InputError, match="network="):
        dk.load(tmp_path / "me.dk")
    assert differences(model, dk.load(tmp_path / "me.dk", network=nn.LazyLinear(8))) == []


def test_a_network_is_renamed_for_everyone():
    model = dk.Recognizer(method="replay")
    model.learn(day(0))
    model.rename("walking", "strolling")
    assert accuracy(model, day(1), ("strolling", *ACTIVITIES[1:])) > 0.9
    model.learn(wearer([("cycling", 30)]))
    assert accuracy(model, day(1), ("strolling", *ACTIVITIES[1:])) > 0.9
