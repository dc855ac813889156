"""Folds, pairs, tuning, the reference, and measures that don't reward forgetting."""

import numpy as np
import polars as pl
import pytest
from scipy import stats
from sklearn.linear_model import SGDClassifier
from sklearn.naive_bayes import BernoulliNB, GaussianNB

from driftkeep.evaluation import evaluate, prepare, wording

QUICK = {"forward_transfer": False, "prequential": False, "reference": False, "jobs": 1}


@pytest.fixture(scope="module")
def people():
    """A simulated table of four overlapping classes, in which each of 8 people is shifted."""
    random, index = np.random.default_rng(0), np.arange(8 * 80)
    person, code = index // 80, index % 4
    x = (
        1.5 * np.eye(4)[code]
        + random.normal(0, 0.5, (8, 4))[person]
        + random.normal(0, 0.6, (640, 4))
    )
    subject, label = [f"p{n}" for n in person], np.array(list("abcd"))[code]
    return pl.DataFrame(x).with_columns(subject=pl.Series(subject), label=label)


@pytest.fixture(scope="module")
def folded(people):
    return evaluate(
        people, "class", [BernoulliNB(), GaussianNB()], target="label", folds=4, **QUICK
    )


def test_every_subject_is_tested_once_and_the_interval_covers_the_folds(folded):
    answers = folded.predictions().filter(method="GaussianNB")
    assert folded.split["folds"] == [["p0", "p4"], ["p1", "p5"], ["p2", "p6"], ["p3", "p7"]]
    assert sorted(answers["start"]) == list(range(640))
    right = (pl.col("truth") == pl.col("predicted")).mean()
    by_fold = answers.group_by("fold").agg(right)["truth"].to_numpy()
    interval = folded.to_dict()["methods"]["GaussianNB"]["intervals"]["accuracy"]
    assert interval == pytest.approx(stats.ttest_1samp(by_fold, 0).confidence_interval())
    assert folded.confusion("GaussianNB").sum() == 640
    assert folded.by_subject().height == 16


def test_a_fold_is_the_run_that_holds_its_subjects_out(people, folded):
    alone = evaluate(people, "class", GaussianNB(), target="label", held_out=["p1", "p5"], **QUICK)
    fold = folded.by_run().filter(method="GaussianNB", fold=2)
    assert fold["accuracy"].item() == alone.summary()["accuracy"].item()


def test_methods_are_compared_by_a_paired_test(folded):
    pair = folded.pairs().row(0, named=True)
    first, second = (
        folded.by_run().filter(method=pair[k])["accuracy"] for k in ("method", "against")
    )
    low, high = stats.ttest_rel(first, second).confidence_interval()
    assert (pair["difference"], pair["margin"]) == pytest.approx(
        ((low + high) / 2, (high - low) / 2)
    )
    assert pair["difference"] > 0
    assert (pair["wins"], pair["runs"]) == ((first > second).sum(), 4)


def test_stages_by_subject_are_tested_on_people_never_learned(people, lookup):
    taught = []

    class Spy(lookup):
        def learn(self, x, y, source=None):
            taught.append(source.subject)
            super().learn(x, y)

    result = evaluate(people, "subject", Spy(), target="label", held_out=["p2"], **QUICK)
    assert taught == ["p0", "p1", "p3", "p4", "p5", "p6", "p7"]
    assert result.matrix()[-1] == pytest.approx([result.summary()["accuracy"].item()] * 7)
    uneven = evaluate(people, "subject", lookup(), 2, target="label", folds=3, block=40, jobs=1)
    assert uneven.matrix().shape == (5, 5)
    assert uneven.by_seed().height == 2
    for run in uneven.runs["Lookup"]:
        learned = {subject for stage in run.stages for subject in stage}
        assert learned == set(people["subject"]) - set(uneven.split["folds"][run.fold])


@pytest.mark.parametrize("stages", ["class", "subject"])
def test_tuning_takes_the_best_option_and_never_sees_the_test_data(people, stages):
    options = QUICK | {"target": "label", "tune": {"alpha": [1e4, 0.01]}}
    methods = [SGDClassifier(), GaussianNB()]
    examples = prepare(people, target="label")
    result = evaluate(examples, stages, methods, **options)
    tested = np.isin(np.arange(640), result.runs["GaussianNB"][0].test)
    spoiled = people.with_columns(pl.col("^column.*$") * np.where(tested, -1, 1))
    assert evaluate(spoiled, stages, methods, **options).tuning().equals(result.tuning())
    best = result.tuning().sort("validation_accuracy", descending=True)
    assert best.select("method", "chosen").rows() == [
        ("SGDClassifier", True),
        ("SGDClassifier", False),
    ]
    alpha = float(best["options"][0].removeprefix("alpha="))
    plain = evaluate(examples, stages, SGDClassifier(alpha=alpha), **QUICK)
    assert result.summary()["accuracy"][0] == plain.summary()["accuracy"][0]
    assert "Tuned on part of the training data: alpha." in wording.protocol(result)


def test_the_reference_makes_as_many_passes_as_it_needs():
    slow = SGDClassifier(learning_rate="constant", eta0=0.004, loss="squared_error")
    a, b = np.random.default_rng(0).normal(size=(2, 400))
    rows = pl.DataFrame({"a": a, "b": a + 0.3 * b, "label": np.where(b > 0, "up", "down")})
    found = evaluate(rows, "time", slow, target="label", **QUICK | {"reference": True}).summary()
    assert found["reference_accuracy"].item() > max(0.9, found["accuracy"].item() + 0.05)


def test_with_stages_by_class_forgetting_everything_is_no_advantage(people, lookup):
    class Ranking(lookup):
        @property
        def classes(self):
            return sorted(set(self.y))

        def predict_proba(self, x, subject=""):
            distances = np.linalg.norm(x[:, None] - np.array(self.x), axis=2)
            return -np.array(
                [distances[:, np.equal(self.y, c)].min(axis=1) for c in self.classes]
            ).T

    methods = {"keeper": Ranking(), "sieve": Ranking(resets=True)}
    result = evaluate(people, "class", methods, target="label", block=8, jobs=1)
    keeper, sieve = result.summary().to_dicts()
    assert keeper["accuracy"] > sieve["accuracy"]
    assert keeper["forward_transfer"] == pytest.approx(sieve["forward_transfer"])
    assert keeper["prequential_accuracy"] == pytest.approx(sieve["prequential_accuracy"], abs=0.01)


def test_among_a_stages_classes_ridge_loses_nothing_by_knowing_their_twins(simulated):
    data = simulated(3, seconds=20, activities=("walk", "run"))
    twins = data.with_columns(pl.col("label", "recording") + " too", pl.col("acc_x") + 0.001)
    result = evaluate(pl.concat([data, twins]), window=2, **QUICK | {"forward_transfer": True})
    assert result.summary()["forward_transfer"].item() >= 0


@pytest.mark.parametrize("method", ["ridge", "replay:epochs=3", GaussianNB(), SGDClassifier()])
def test_test_then_train_answers_among_the_stages_classes(simulated, method):
    if "replay" in str(method):
        pytest.importorskip("torch")
    data = simulated(2, seconds=10, activities=("walk", "run"))
    noise = np.random.default_rng(0).normal(0, 0.01, data.height)
    twins = data.with_columns(pl.col("label", "recording") + " too", pl.col("acc_x") + noise)
    result = evaluate(
        pl.concat([data, twins]), "class", method, window=2, **QUICK | {"prequential": True}
    )
    stream = result.predictions(every=True).filter(test="test_then_train", stage=2)
    assert set(stream["predicted"]) <= {"walk too", "run too"}
    assert stream.height > 20
