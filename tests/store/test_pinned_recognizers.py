"""Recognisers that were saved in format 1 open whole, answer as well, learn on and forget."""

import json
from pathlib import Path

import numpy as np
import pytest
from states import same
from store.format1.make import asked, day, taught

import driftkeep as dk

PINNED = Path(__file__).with_name("format1")
ANSWERS = json.loads((PINNED / "answers.json").read_text())


@pytest.fixture(params=["ridge", "neural"])
def name(request):
    if request.param == "neural":
        pytest.importorskip("torch", reason="a neural model needs the torch extra")
    return request.param


def answers(model, data, context=None):
    question = {"smooth": False, "unknown": False, "context": context}
    return model.predict(data, **question)["predicted"].to_numpy()


def test_it_opens_whole_and_saves_as_it_opened(name, tmp_path):
    model, then = dk.load(PINNED / f"{name}.dk"), ANSWERS[name]["info"]
    now = json.loads(json.dumps(model.info()))
    for fact in then.keys() - {"growth"}:
        assert now[fact] == then[fact], fact
    model.save(tmp_path / "again.dk")
    assert same(dk.load(tmp_path / "again.dk").state(), model.state())


@pytest.mark.parametrize(("who", "context"), [("ann", None), ("bob", None), ("ann", 0)])
def test_it_answers_as_it_did_but_where_a_window_spans_two_bouts(name, who, context):
    then = ANSWERS[name]["answers"][who if context is None else f"{who} in context 0"]
    now = answers(dk.load(PINNED / f"{name}.dk"), asked()[who], context)
    starts = 1.28 * np.arange(len(now))
    within = starts // 40 == (starts + 2.55) // 40
    assert now[within].tolist() == np.array(then)[within].tolist()


def test_it_learns_on_and_recalls_its_old_meaning(name):
    model = dk.load(PINNED / f"{name}.dk")
    events = model.learn(day(7, "ann", ["running", "lying"])).events
    assert [event.kind for event in events] == ["recalled", "new_class"]
    assert set(answers(model, day(8, "ann", ["running"]))) == {"running"}
    assert np.mean(answers(model, day(8, "ann", ["lying"])) == "lying") > 0.9


def test_it_knows_what_it_learned_and_forgets_it_exactly():
    model, (first, *later) = dk.load(PINNED / "ridge.dk"), taught()
    before = model.info()["classes"]
    assert model.learn(first).repeated_windows >= 118
    assert sum(model.info()["classes"].values()) <= sum(before.values()) + 6
    assert model.info()["hop"] == 1.28
    assert model.forget(later) == []
    assert model.classes == ["running", "sitting", "standing", "walking"]
    assert model.contexts()["context"].to_list() == [0]
    (moments,) = model.state()["memory"]["learner"]["moments"]
    assert moments["rows"] == sum(segment.windows for segment in model.memory.segments())
    assert model.forget(first) == []
    assert model.classes == []
