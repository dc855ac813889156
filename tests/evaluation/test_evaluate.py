import json
from datetime import datetime

import numpy as np
import polars as pl
import pytest
from real_data import DATA, needs_data
from sklearn.linear_model import SGDClassifier, SGDRegressor
from sklearn.naive_bayes import GaussianNB
from sklearn.svm import SVC

import driftkeep as dk
from driftkeep.evaluation import evaluate, prepare, wording
from driftkeep.evaluation.groups import read_groups

QUICK = {"forward_transfer": False, "prequential": False, "reference": False, "jobs": 1}


def only(result):
    return result.summary().row(0, named=True)


def stages_of(result, seed=0):
    return next(iter(result.runs.values()))[seed].stages


def test_classes_come_two_at_a_time_and_every_fourth_subject_is_held_out(examples):
    result = evaluate(examples)
    assert stages_of(result) == [["walk", "run"], ["sit", "climb"]]
    assert result.split["subjects"] == ["s4"]
    np.testing.assert_allclose(result.matrix(), [[1, 0], [1, 1]], atol=0.02)
    assert only(result)["keeps_data"] is False


def test_a_model_reset_at_each_stage_forgets_all_and_transfers_nothing(examples, lookup):
    summary = only(evaluate(examples, "class", lookup(resets=True)))
    assert (summary["accuracy"], summary["reference_accuracy"]) == (0.5, 1)
    assert (summary["backward_transfer"], summary["forgetting"]) == (-1, 1)
    assert summary["forward_transfer"] == 0


@needs_data
def test_forward_transfer_between_people_is_clearly_positive():
    data = dk.read(DATA / "wearables" / "motionsense.parquet")[:120]
    result = evaluate(data, "subject", **QUICK | {"forward_transfer": True})
    assert only(result)["forward_transfer"] > 0.02


def test_measuring_more_changes_no_result(examples):
    full, quick = evaluate(examples, "subject"), evaluate(examples, "subject", **QUICK)
    np.testing.assert_array_equal(full.matrix(), quick.matrix())
    assert only(quick)["forward_transfer"] is only(quick)["prequential_accuracy"] is None


def test_seeds_shuffle_classes_and_give_the_same_in_parallel(examples):
    options = QUICK | {"methods": SGDClassifier(), "seeds": 4}
    serial, parallel = evaluate(examples, **options), evaluate(examples, **options | {"jobs": 2})
    assert len({str(stages_of(serial, seed)) for seed in range(4)}) > 1
    assert serial.by_seed()["accuracy"].equals(parallel.by_seed()["accuracy"])
    low, high = serial.to_dict()["methods"]["SGDClassifier"]["intervals"]["accuracy"]
    assert (low + high) / 2 == pytest.approx(serial.by_seed()["accuracy"].mean())


def test_stages_by_a_column_in_any_case_and_in_natural_order(simulated, lookup):
    data = simulated(takes=2, seconds=8).sort("visit", maintain_order=True)
    result = evaluate(data, "VISIT", lookup(), window=2, **QUICK)
    assert stages_of(result) == [["day 9"], ["day 10"]]
    assert result.split["by"] == "subject"


def test_stages_by_given_values_and_in_a_given_number(examples, lookup):
    late = examples.origin["start"] > 10
    assert stages_of(evaluate(examples, late, lookup(), **QUICK)) == [["false"], ["true"]]
    result = evaluate(examples, "subject", lookup(), stage_count=2, **QUICK)
    assert stages_of(result) == [["s1", "s2"], ["s3", "s4"]]


def test_a_column_of_measurements_is_cut_into_ranges(table, lookup):
    result = evaluate(table, "a", lookup(), target="value", stage_count=4, **QUICK)
    assert [len(values) for values in stages_of(result)] == [100] * 4
    assert result.split["test"] == 100


def test_recordings_are_learned_in_order_of_their_dates(simulated, lookup):
    day = 9 - pl.col("recording").str.slice(1).cast(int)
    clock = datetime(2026, 3, 1) + pl.duration(days=day, milliseconds=pl.col("time") * 1000)
    result = evaluate(simulated(1).with_columns(time=clock), "recording", lookup(), **QUICK)
    assert stages_of(result) == [["r3"], ["r2"], ["r1"], ["r0"]]


def test_a_recording_too_short_to_test_on_leaves_its_column_empty(simulated, lookup):
    data = simulated(1).filter((pl.col("recording") != "r1") | (pl.col("time") < 2.2))
    result = evaluate(data, "recording", lookup(), window=2)
    assert np.isnan(result.matrix()).all(axis=0).tolist() == [False, True, False, False]
    assert json.loads(json.dumps(result.to_dict(), allow_nan=False))["methods"]["Lookup"][
        "accuracy"
    ]


@pytest.mark.parametrize("delay", [0, 7])
def test_test_then_train_matches_rivers_own(table, delay):
    pytest.importorskip("river")
    from river import evaluate as their
    from river import metrics, naive_bayes

    rows = table.select("a", "label")
    model = naive_bayes.GaussianNB()
    ours = only(evaluate(rows, methods=model, target="label", label_delay=delay))
    stream = [({"a": a}, label) for a, label in rows.iter_rows()]
    theirs = their.progressive_val_score(stream, model, metrics.Accuracy(), delay=delay + 1)
    # River leaves out the rows that got no answer, and here they count as wrong.
    assert ours["prequential_accuracy"] == theirs.cm.total_true_positives / 400
    labels = rows["label"]
    assert ours["repeat_last_accuracy"] == pytest.approx(
        (labels == labels.shift(delay + 1)).sum() / 400
    )


def test_sparse_labels_are_the_only_ones_learned(table, lookup):
    learned = []

    class Spy(lookup):
        def learn(self, x, y, source=None):
            learned.append(len(x))

    options = QUICK | {"prequential": True, "label_share": 0.1}
    result = evaluate(table, "time", Spy(), target="label", **options)
    assert sum(learned) - result.split["train"] == pytest.approx(40, abs=15)


def test_a_table_is_scaled_for_scikit_learn_and_the_model_is_left_unfitted(table):
    model = SGDRegressor(eta0=0.1)
    result = evaluate(table.drop("label"), "site", model, target="VALUE", block=20)
    assert stages_of(result) == [["north"], ["east"]]
    assert only(result)["rmse"] < 0.6 < 4 < only(result)["repeat_last_rmse"]
    assert not hasattr(model, "coef_")


@pytest.mark.parametrize("block", [1, 20])
def test_the_level_of_the_targets_leaves_test_then_train_errors_alone(table, block):
    options = QUICK | {"prequential": True, "label_delay": 5, "block": block, "target": "value"}
    low, high = (
        only(evaluate(table.with_columns(pl.col("value") + level), **options))
        for level in (0, 10_000)
    )
    for name in ("prequential_rmse", "repeat_last_rmse"):
        assert high[name] == pytest.approx(low[name], rel=0.02)


def test_a_regression_whose_labels_never_arrive_is_refused(table):
    with pytest.raises(dk.InputError, match="no label arrives"):
        evaluate(table, target="value", label_delay=10_000, jobs=1)


def test_unknown_is_a_class_of_a_table_as_it_is_for_learn(table):
    examples = prepare(table.with_columns(pl.col("label").replace("up", "unknown")), target="label")
    assert (len(examples), set(examples.y)) == (table.height, {"down", "unknown"})


@pytest.mark.parametrize("target", [0, 2, ""])
def test_a_target_that_is_no_name_is_never_taken_for_another_column(target):
    with pytest.raises(dk.InputError, match="column_1"):
        prepare(np.eye(3), target=target)


def test_a_river_model_gets_an_infinite_value_as_missing(table):
    model = pytest.importorskip("river.tree").HoeffdingTreeClassifier()
    infinite, missing = (
        only(evaluate(table.with_columns(odd=odd), "time", model, target="label", **QUICK))
        for odd in (np.inf, np.nan)
    )
    assert infinite["accuracy"] == missing["accuracy"]


def test_in_regression_too_a_loss_is_negative_transfer(lookup):
    x = np.tile(np.linspace(0, 1, 10), 10)
    changed = pl.DataFrame({"x": x, "y": np.where(np.arange(100) < 50, x, x + 5)})
    summary = only(
        evaluate(changed, "time", lookup(resets=True), target="y", stage_count=2, task="regression")
    )
    assert summary["backward_transfer"] == pytest.approx(-5, abs=0.2)
    assert summary["forgetting"] == -summary["backward_transfer"]


def test_ridge_on_a_table_is_the_estimator_that_learn_uses(table):
    rows = table.drop("value", "site")
    answers = dk.Classifier().predict_then_learn(rows.drop("label"), rows["label"], delay=3)
    summary = only(evaluate(rows, target="label", label_delay=3))
    assert summary["prequential_accuracy"] == pytest.approx(
        np.mean(answers == rows["label"].to_numpy())
    )


def test_a_tables_subjects_are_held_out_and_are_no_feature(table):
    people = table.drop("site").with_columns(User=pl.int_range(400) % 8)
    examples = prepare(people, target="label")
    assert examples.names == ["a", "b", "value"]
    assert evaluate(examples, "class", GaussianNB(), **QUICK).split["subjects"] == ["3", "7"]


def test_a_neural_method_takes_options_and_raw_windows(examples):
    pytest.importorskip("torch")
    result = evaluate(examples, "class", "finetune, replay:network=cnn:epochs=10", jobs=1)
    plain, replay = result.summary().to_dicts()
    assert plain["forgetting"] > 0.5 > replay["forgetting"]
    assert plain["prequential_accuracy"] > 0.25
    assert (plain["keeps_data"], replay["keeps_data"]) == (False, True)


def test_groups_are_matched_by_number_and_their_gap_is_given(study, lookup, tmp_path):
    swapped = pl.col("label").replace({"walk": "run", "run": "walk"})
    odd = study.with_columns(label=pl.when(subject="s4").then(swapped).otherwise("label"))
    people = tmp_path / "people.csv"
    people.write_text("\ufeffcode;Hand;age\n1;left;20\n2;left;30\n3;Left;40\n04;right;50\n5;;60\n")
    result = evaluate(odd, methods=lookup(), held_out=["s3", "s4"], groups=people, **QUICK)
    hands = result.by_group().filter(grouping="Hand").select("group", "accuracy", "gap")
    assert hands.rows() == [("left", 1, 0.5), ("right", 0.5, 0.5)]
    assert (only(result)["worst_subject"], only(result)["worst_subject_accuracy"]) == ("s4", 0.5)


def test_the_finding_names_the_best_and_what_the_other_lost(examples, lookup):
    methods = {"sieve": lookup(resets=True), "keeper": lookup()}
    finding = wording.finding(evaluate(examples, "class", methods, jobs=1))
    assert finding.startswith("After 2 stages by class, keeper does best: it is right 100.0%")
    assert "sieve with 50.0%, on one seed" in finding
    assert "forgotten by sieve: 100.0 points" in finding


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ({"stages": "colour"}, "--stages must be"),
        ({"stages": [1, 2]}, "2 values"),
        ({"stage_count": 5}, "allow 4"),
        ({"stage_count": 0}, "number of stages"),
        ({"seeds": 0}, "seeds"),
        ({"seeds": 10**12}, "seeds"),
        ({"held_out": ["nobody"]}, "no subject is called nobody"),
        ({"held_out": ["s1", "s2", "s3", "s4"]}, "0 to learn"),
        ({"folds": 5}, "2 to 4"),
        ({"folds": 2, "held_out": ["s1"]}, "takes no --held-out"),
        ({"tune": {"buffer": [1, 2]}}, "none of the methods has an option 'buffer'"),
        ({"tune": {"hop": []}}, "no value for hop"),
        ({"tune": {"hop": range(1, 99), "window": range(1, 99)}}, "9,604 combinations"),
        ({"network": "cnn"}, "needs a neural method"),
        ({"methods": GaussianNB(), "smooth": True}, "for recognisers"),
        ({"methods": "ridge,ridge"}, "two methods"),
        ({"methods": ""}, "at least one"),
        ({"methods": "ridge:fast"}, "ridge"),
        ({"methods": SVC()}, "no partial_fit"),
        ({"methods": SGDClassifier}, "not its class"),
        ({"methods": SGDRegressor()}, "not made for classification"),
        ({"label_share": 0}, "label share"),
        ({"label_delay": -1}, "label delay"),
        ({"window": 5}, "prepared already"),
        ({"groups": pl.DataFrame({"who": ["ann"], "age": [3]})}, "does not name the subjects"),
    ],
)
def test_bad_settings_are_refused_with_their_cause(examples, options, cause):
    with pytest.raises(dk.InputError, match=cause):
        evaluate(examples, **options)


def test_a_learner_that_may_have_seen_the_test_data_is_refused(examples, lookup):
    learner = lookup()
    learner.classes = ["walk"]
    with pytest.raises(dk.InputError, match="has learned already"):
        evaluate(examples, methods=learner)


def test_unlabelled_recordings_are_refused(study):
    with pytest.raises(dk.InputError, match="has a label"):
        evaluate(study.drop("label", "visit"))


@pytest.mark.parametrize("names", [("down", "up"), ("0", "1")])
def test_a_river_model_of_two_classes_answers_in_the_datas_own_names(table, names):
    linear_model = pytest.importorskip("river.linear_model")
    from river.preprocessing import StandardScaler

    data = table.with_columns(pl.col("label").replace(["down", "up"], names))
    model = StandardScaler() | linear_model.LogisticRegression()
    assert only(evaluate(data, "time", model, target="label", **QUICK))["accuracy"] > 0.9


@pytest.mark.parametrize(
    ("name", "cause"), [("LogisticRegression", "two classes"), ("LinearRegression", "not made for")]
)
def test_a_river_model_for_another_task_is_refused(examples, name, cause):
    model = getattr(pytest.importorskip("river.linear_model"), name)()
    with pytest.raises(dk.InputError, match=cause):
        evaluate(examples, "class", model, **QUICK)


def test_subjects_are_held_out_in_any_case(examples, lookup):
    assert evaluate(examples, "class", lookup(), held_out="S2", **QUICK).settings["held_out"] == [
        "s2"
    ]


def test_a_measure_is_cut_at_its_median_however_few_subjects_are_in_the_data():
    people = pl.DataFrame({"subject": list("abcdef"), "age": [20, 30, 40, 50, 60, 70]})
    assert read_groups(people, ["a", "b", "c"]) == {
        "age": {"a": "up to 30", "b": "up to 30", "c": "over 30"}
    }
