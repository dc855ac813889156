import numpy as np
import polars as pl
import pytest

from driftkeep.evaluation import LeakError, evaluate, prepare
from driftkeep.evaluation.splits import plan_splits
from driftkeep.evaluation.stages import KINDS, plan_stages

QUICK = {"forward_transfer": False, "prequential": False, "reference": False, "jobs": 1}


class Memoriser:
    """Knows a window's label only if it has learned one of the window's raw samples."""

    reads, keeps_data, growth = "windows", True, "with every sample"

    def __init__(self):
        self.labels = {}

    def learn(self, x, y, source=None):
        for window, label in zip(x, y, strict=True):
            self.labels |= dict.fromkeys(map(np.ndarray.tobytes, window.T), label)

    def end_stage(self):
        pass

    def predict(self, x, subject=""):
        found = [[self.labels.get(sample.tobytes()) for sample in window.T] for window in x]
        return np.array([next(filter(None, labels), None) for labels in found], object)

    def state(self):
        return {}


def test_the_memoriser_would_win_on_a_random_split(examples):
    test = np.random.default_rng(0).random(len(examples)) < 0.25
    memoriser = Memoriser()
    memoriser.learn(examples.windows[~test], examples.y[~test])
    assert np.mean(memoriser.predict(examples.windows[test]) == examples.y[test]) > 0.85
    with pytest.raises(LeakError, match="overlap windows that are learned"):
        evaluate(examples, methods=Memoriser(), held_out=test)


@pytest.mark.parametrize("stages", KINDS)
@pytest.mark.parametrize(("subjects", "hop"), [(4, 1), (1, 0.25)])
def test_the_memoriser_gains_nothing(simulated, stages, subjects, hop):
    data = simulated(subjects, seconds=20)
    result = evaluate(data, stages, Memoriser(), window=2, hop=hop, block=1)
    summary = result.summary().row(0, named=True)
    assert np.nanmax(result.matrix()) == 0
    assert summary["reference_accuracy"] == summary["prequential_accuracy"] == 0


@pytest.mark.parametrize("stages", ["subject", "recording"])
def test_a_split_in_time_leaves_a_gap_of_a_window(examples, stages):
    (split,) = plan_splits(examples, plan_stages(examples, stages, None), None, None)
    pairs = examples.origin.filter(split.train).join(examples.origin.filter(split.test), "track")
    assert split.kind == "time"
    assert (pairs["start_right"] - pairs["end"]).min() == pytest.approx(2)


@pytest.mark.parametrize("shift", [0, 7])
def test_a_person_copied_under_another_name_is_refused(study, lookup, shift):
    twin = study.filter(pl.col("subject") == "s1", pl.col("time") >= shift / 20)
    twin = twin.with_columns(subject=pl.lit("s4"), recording="copy of " + pl.col("recording"))
    planted = pl.concat([study.filter(pl.col("subject") != "s4"), twin])
    with pytest.raises(LeakError, match=r"copy of r0 of s4 at .* is of r0 of s1"):
        evaluate(planted, "class", lookup(), window=2)


def test_a_stray_copy_is_named_and_not_tested_on(study):
    stray = study.filter(recording="r0").with_columns(subject=pl.lit("s4"), recording=pl.lit("x"))
    result = evaluate(pl.concat([study, stray]), "class", Memoriser(), window=2)
    assert "29 held-out windows are copies" in result.notes[-1]
    assert result.summary().select("accuracy", "prequential_accuracy").row(0) == (0, 0)


def test_a_wearers_overlapping_exports_count_once(simulated):
    data = simulated(subjects=1)
    again = data.filter(pl.col("time") > 3.3).with_columns(recording=pl.col("recording") + " again")
    result = evaluate(pl.concat([data, again]), "class", Memoriser(), window=2, **QUICK)
    assert "repeat earlier ones of the same subject" in result.notes[-1]
    assert result.summary()["accuracy"].item() == 0


def test_a_sensor_lying_still_is_no_copy(study, lookup):
    is_still = pl.col("label") == "sit"
    still = study.with_columns(
        pl.when(is_still).then(float(axis == "z")).otherwise(f"acc_{axis}").alias(f"acc_{axis}")
        for axis in "xyz"
    )
    result = evaluate(still, "class", lookup(), window=2, **QUICK)
    assert result.split["test"] == 4 * 29


@pytest.mark.parametrize("method", ["ridge", "lookup"])
def test_labels_shuffled_between_recordings_score_at_chance(simulated, lookup, method):
    data = simulated(subjects=8, takes=8, seconds=5)
    labels = data.unique("recording", maintain_order=True)
    shuffled = dict(zip(labels["recording"], labels["label"].shuffle(seed=0), strict=True))
    examples = prepare(data.with_columns(label=pl.col("recording").replace(shuffled)), window=2)
    result = evaluate(examples, "class", {"ridge": "ridge", "lookup": lookup()}[method], **QUICK)
    # Three standard errors of a share of 1/4 among the 64 held-out recordings.
    assert result.summary()["accuracy"].item() == pytest.approx(0.25, abs=0.16)


def test_held_out_rows_never_set_a_tables_scale(table, lookup):
    taught = []

    class Spy(lookup):
        def learn(self, x, y, source=None):
            taught.append(x)

    test = np.arange(400) >= 300
    for factor in (1, 1000):
        changed = table.with_columns(a=pl.col("a") * np.where(test, factor, 1))
        evaluate(changed, "time", Spy(), target="label", held_out=test, **QUICK)
    first, second = np.split(np.concatenate(taught), 2)
    np.testing.assert_array_equal(first, second)
    assert first[:, 0].std() == pytest.approx(1, abs=0.2)
