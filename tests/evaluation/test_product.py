"""An evaluation scores what `learn` and `predict` do, and gives them no other signal."""

import numpy as np
import polars as pl
import pytest
from sklearn.naive_bayes import GaussianNB

import driftkeep as dk
from driftkeep.evaluation import LeakError, evaluate, prepare, wording
from driftkeep.simulated import wearer

QUICK = {"forward_transfer": False, "prequential": False, "reference": False, "jobs": 1}
AXES = ["acc_x", "acc_y", "acc_z"]


@pytest.fixture(scope="module")
def noisy(simulated):
    """Too noisy to get right, so that two models agree only if they are the same."""
    data, random = simulated(seconds=12), np.random.default_rng(1)
    return data.with_columns(pl.col(axis) + random.normal(0, 0.5, data.height) for axis in AXES)


@pytest.fixture
def signal(monkeypatch):
    """The labelled samples that recognisers are taught, and those that they are asked about."""
    met = {"learn": set(), "predict": set()}

    def spy(name, real):
        def call(model, data, *arguments, **named):
            for chunk in (chunk for recording in data for chunk in recording.chunks()):
                met[name].update(map(np.ndarray.tobytes, chunk.values))
            return real(model, data, *arguments, **named)

        return call

    for name in met:
        monkeypatch.setattr(dk.Recognizer, name, spy(name, getattr(dk.Recognizer, name)))
    return met


@pytest.mark.parametrize(
    ("method", "smooth"), [("ridge", False), ("ridge", True), ("replay:epochs=3", False)]
)
def test_the_answers_are_those_of_learn_and_predict(noisy, method, smooth):
    if method != "ridge":
        pytest.importorskip("torch")
    model, tested = dk.Recognizer(window=2, method=method), pl.col("subject") == "s4"
    for pair in (["walk", "run"], ["sit", "climb"]):
        model.learn(dk.read(noisy.filter(~tested, pl.col("label").is_in(pair)), acc_unit="g"))
    own = model.predict(dk.read(noisy.filter(tested), acc_unit="g"), smooth, unknown=smooth)
    result = evaluate(noisy, "class", method, window=2, smooth=smooth, acc_unit="g", **QUICK)
    assert result.predictions()["predicted"].to_list() == own["predicted"].to_list()
    assert smooth or 0.3 < result.summary()["accuracy"].item() < 1


@pytest.mark.parametrize("stages", ["class", "time"])
def test_a_recogniser_is_asked_about_no_sample_that_it_was_taught(signal, stages):
    bouts = [("walking", 21), ("sitting", 2), ("running", 17), ("standing", 13)] * 4
    long_sighted = dk.Recognizer(window=6)
    options = QUICK | {"reference": True, "window": 2, "stage_count": 2}
    result = evaluate(wearer(bouts), stages, ["ridge", long_sighted], **options)
    assert len(signal["learn"]) > len(signal["predict"]) > 1000
    assert not signal["learn"] & signal["predict"]
    assert result.summary()["accuracy"][0] > 0.8
    assert long_sighted.classes == []


def test_a_stage_teaches_no_class_of_a_later_one_from_a_continuous_recording():
    bouts = [(activity, 9) for activity in ("walking", "sitting", "running", "standing")] * 2
    people = [
        wearer(bouts, seed=n, person=n).with_columns(subject=pl.lit(f"s{n}")) for n in range(2)
    ]
    answers = evaluate(pl.concat(people), **QUICK).predictions(every=True)
    assert set(answers.filter(after_stage=1)["predicted"]) == {"walking", "sitting"}
    assert answers.filter(after_stage=2)["predicted"].n_unique() == 4


def test_a_class_that_only_opens_recordings_can_be_a_stage():
    bouts = [("sitting", 0.8), ("walking", 12), ("running", 12)]
    people = [wearer(bouts, seed=n, person=n).with_columns(subject=pl.lit(f"s{n}")) for n in (0, 1)]
    answers = evaluate(pl.concat(people), stage_count=3, **QUICK).predictions(every=True)
    assert set(answers.filter(after_stage=1)["predicted"]) == {"sitting"}


@pytest.mark.parametrize("method", ["ridge", "progressive:epochs=40"])
def test_whether_the_subject_is_told_is_a_printed_choice(simulated, method):
    if method != "ridge":
        pytest.importorskip("torch")
    # Two halves of the same takes: the people differ only in what they call each motion.
    data, late = simulated(subjects=1, seconds=80, activities=("walk", "run")), pl.col("time") >= 40
    swapped = pl.col("label").replace({"walk": "run", "run": "walk"})
    data = data.with_columns(
        subject=late.cast(pl.String), label=pl.when(late).then(swapped).otherwise("label")
    )
    blind, told = (
        evaluate(data, "subject", method, window=2, subject_known=known, **QUICK)
        for known in (False, True)
    )
    assert "No method is told who" in wording.protocol(blind)
    assert "Every method is told who" in wording.protocol(told)
    assert blind.summary()["accuracy"].item() < 0.65 < told.summary()["accuracy"].item()


def test_recognisers_strategies_lists_and_a_network_are_all_methods(examples):
    nn = pytest.importorskip("torch.nn")
    from driftkeep.neural import Strategy

    widths = set()

    class Spy(Strategy):
        def end_stage(self, model, rows):
            widths.add(model.width)

    methods = [dk.Recognizer(2, recalibrate=False), Spy, ["replay:epochs=9", Spy()], GaussianNB()]
    result = evaluate(examples, "class", methods, network=nn.LazyLinear(7), **QUICK)
    assert list(result.runs) == [
        "Recognizer(ridge, window=2.0, recalibrate=False)",
        "Spy",
        "replay:epochs=9+Spy",
        "GaussianNB",
    ]
    assert widths == {7}
    assert result.summary()["keeps_data"].to_list() == [False, False, True, None]


def test_a_recogniser_that_has_learned_or_gets_a_table_is_refused(study, examples, table):
    model = dk.Recognizer()
    with pytest.raises(dk.InputError, match="reads recordings"):
        evaluate(table, methods=model, target="label")
    model.learn(study.filter(recording="r0"))
    with pytest.raises(dk.InputError, match="has learned already"):
        evaluate(examples, methods=model)


def clips(study, length=100, step=100):
    recordings = study.partition_by("recording")
    cuts = [(r, first) for r in recordings for first in range(0, r.height - length + 1, step)]
    x = np.array([r[first : first + length].select(AXES) for r, first in cuts])
    y, people = ([r[name][0] for r, _ in cuts] for name in ("label", "subject"))
    return x, {"rate": 20, "columns": AXES, "labels": y}, people


def test_each_clip_gets_one_answer_from_every_method(study):
    x, reading, people = clips(study)
    data = dk.read(x, **reading, subject=people)
    result = evaluate(data, "class", ["ridge", GaussianNB()], folds=2, jobs=1, block=12)
    assert result.settings["window"] == 5
    assert result.predictions().group_by("method").len()["len"].to_list() == [len(x)] * 2
    assert result.summary()["accuracy"][0] > 0.95
    test = np.arange(len(x)) % 3 == 0
    given = evaluate(x, held_out=test, **reading, **QUICK).predictions()
    assert given["truth"].to_list() == np.array(reading["labels"])[test].tolist()


def test_clips_that_overlap_never_lie_on_both_sides(study, signal):
    x, reading, _ = clips(study.filter(subject="s1"), step=50)
    order = np.random.default_rng(0).permutation(len(x))
    examples = prepare(x[order], **reading | {"labels": np.array(reading["labels"])[order]})
    with pytest.raises(LeakError, match="overlap"):
        evaluate(examples, held_out=np.arange(len(x)) % 3 == 0)
    evaluate(examples, **QUICK)
    assert signal["learn"]
    assert not signal["learn"] & signal["predict"]
