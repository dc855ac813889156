"""`score`: its sums on answers that are written down, and the whole of it on a taught model."""

import json
from datetime import datetime
from pathlib import Path

import numpy as np
import polars as pl
import pytest
from diaries import Answers
from people import day, taught
from sklearn.metrics import f1_score

import driftkeep as dk
from driftkeep.analysis import score
from driftkeep.simulated import wearer


def scored(labels, answers, classes=("walk", "sit", "fall")):
    """Both are lists with an entry for each second."""
    frame = wearer([("walking", len(labels))], start=datetime(2026, 3, 2, 9))
    (own,) = dk.read(
        frame.with_columns(label=pl.Series(labels).gather(np.arange(len(frame)) // 50))
    )
    rows = [(own, second, second + 1, name) for second, name in enumerate(answers)]
    return score(Answers(rows), [own], classes, 0.0, lambda r, start, end: ("a", "b", str(start)))


@pytest.mark.parametrize("seed", range(3))
def test_the_figures_are_those_of_scikit_learn(seed):
    random = np.random.default_rng(seed)
    labels = random.choice(["walk", "sit", "swim", None], 40).repeat(3)
    answers = random.choice(["walk", "sit", "fall", "unknown"], 60).repeat(2)
    result = scored(labels.tolist(), answers.tolist())
    truth, said = (column[labels.astype(bool)].astype(str) for column in (labels, answers))
    assert result.accuracy == pytest.approx(np.mean(truth == said))
    expected = f1_score(truth, said, labels=np.unique(truth), average="macro")
    assert result.macro_f1 == pytest.approx(expected)
    assert result.confusion()["seconds"].sum() == pytest.approx(len(truth))
    assert result.mistakes()["seconds"].sum() == pytest.approx(np.sum(truth != said))
    assert "never taught 'swim'" in result.notes[0]


def test_short_events_are_found_missed_and_invented():
    labels, answers = ["Walk"] * 50 + [None] * 10, ["walk"] * 60
    labels[10:12] = labels[20:22] = answers[11:13] = answers[30:32] = answers[55:57] = ["fall"] * 2
    rows = scored(labels, answers).by_class().rows()
    assert rows[0] == pytest.approx(("fall", 4, 0.25, 0.25, 0.25, 2, 1, 1, 2, 1, 1))
    assert (rows[1][0], *rows[1][5:]) == ("walk", 3, 3, 0, 0, 0, 0)


def test_a_mistake_is_one_stretch_however_its_answers_change():
    answers = ["fall"] + ["walk"] * 9 + ["sit"] * 2 + ["unknown"] * 3 + ["sit"] * 2 + ["walk"] * 3
    worst, other = scored(["walk"] * 20, answers).mistakes().rows()
    assert worst[2:] == (10, 17, 7, "walk", "sit", datetime(2026, 3, 2, 9, 0, 10), "a", "b", "10.0")
    assert other[2:5] == (0, 1, 1)


def test_perfect_answers_have_no_mistakes():
    result = scored(["walk"] * 9, ["walk"] * 9)
    assert (result.accuracy, result.macro_f1, len(result.mistakes())) == (1, 1, 0)


def test_a_wrong_label_is_traced_to_what_was_taught():
    result = taught().score(day(1, running="cycling"))
    worst = result.mistakes().row(0, named=True)
    assert result.accuracy == pytest.approx(0.75, abs=0.03)
    assert (worst["start"], worst["end"], worst["predicted"]) == (80, 120, "running")
    assert (worst["resembles_recording"], worst["resembles_label"]) == ("ann's day 0", "running")
    assert result.learned_share == 0


def test_it_says_how_much_was_learned_already():
    result = taught().score(pl.concat([day(0), day(1)]))
    assert result.learned_share == pytest.approx(0.5, abs=0.05)
    assert "already learned" in result.notes[0]


def test_gaps_are_not_scored():
    frame = day(1)
    result = taught().score(pl.concat([frame[:1000], frame[3000:]]))
    assert result.labelled_seconds == pytest.approx(120)


def test_there_must_be_labels_and_a_taught_model():
    with pytest.raises(dk.InputError, match="no labels"):
        taught().score(day(1).drop("label"))
    with pytest.raises(dk.InputError, match="knows no activity"):
        dk.Recognizer().score(day(1))


def test_the_command_gives_text_json_and_a_page(cli, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    taught().save("me.dk")
    day(1, running="cycling").write_csv("day.csv")
    before, expected = Path("me.dk").read_bytes(), taught().score("day.csv")
    facts = json.loads(cli("score", "day.csv", "--model=me.dk", "--json", "--report=a.html").stdout)
    assert (facts["accuracy"], facts["macro_f1"]) == (expected.accuracy, expected.macro_f1)
    for text in (
        cli("score", "day.csv", "--model=me.dk").stdout,
        Path("a.html").read_text("utf-8"),
    ):
        assert f"accuracy is {expected.accuracy:.1%}" in text
        assert "80.0 to 120.0 s" in text
    assert Path("me.dk").read_bytes() == before
