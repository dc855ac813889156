import math

import numpy as np
import pytest
from scipy import stats
from sklearn import metrics

from driftkeep import InputError
from driftkeep.evaluation import average_accuracy, backward_transfer, forgetting, measures

MATRIX = [[0.8, 0.1, 0.2], [0.9, 0.7, 0.3], [0.6, 0.8, 0.9]]


def test_worked_matrix():
    assert average_accuracy(MATRIX) == pytest.approx(0.7667, abs=5e-5)
    assert backward_transfer(MATRIX) == pytest.approx(-0.05)
    assert forgetting(MATRIX) == pytest.approx(0.10)


def test_one_stage_leaves_transfer_and_forgetting_undefined():
    assert average_accuracy([[0.8]]) == 0.8
    assert math.isnan(backward_transfer([[0.8]]))
    assert math.isnan(forgetting([[0.8]]))


def test_an_untested_stage_is_left_out():
    matrix = np.array(MATRIX)
    matrix[:, 1] = np.nan
    assert average_accuracy(matrix) == pytest.approx(0.75)
    assert backward_transfer(matrix) == pytest.approx(-0.2)
    assert forgetting(matrix) == pytest.approx(0.3)


def test_a_matrix_must_be_square():
    with pytest.raises(InputError, match="shape"):
        average_accuracy([[0.8, 0.1]])


@pytest.mark.parametrize("seed", range(3))
def test_class_scores_match_scikit_learn_and_no_answer_is_wrong(seed):
    random, classes = np.random.default_rng(seed), list("abcd")
    truth = random.choice(classes, 200).astype(object)
    predicted = random.choice(np.array([*classes, None, "other"], object), 200)
    ours = measures.class_scores(measures.confusion(predicted, truth, classes))
    theirs = metrics.precision_recall_fscore_support(truth, predicted.astype(str), labels=classes)
    np.testing.assert_allclose([ours["precision"], ours["recall"], ours["f1"]], theirs[:3])
    accuracy = metrics.accuracy_score(truth, predicted.astype(str))
    assert measures.Score("classification").overall(predicted, truth) == pytest.approx(accuracy)


def test_temporal_kappa_is_the_share_of_mistakes_avoided():
    assert measures.temporal_kappa(1 - 0.9, 1 - 0.85) == pytest.approx((0.9 - 0.85) / (1 - 0.85))
    assert math.isnan(measures.temporal_kappa(0.1, 0))


def test_intervals_are_students():
    values = [0.7, 0.75, 0.9, 0.8]
    low, high = stats.ttest_1samp(values, 0).confidence_interval()
    assert measures.margin(values) == pytest.approx((high - low) / 2)
    assert math.isnan(measures.margin([0.7]))


def test_an_interval_over_folds_and_seeds_covers_the_true_mean():
    random = np.random.default_rng(0)
    tables = sum(random.normal(size=(1000, *shape)) for shape in [(5, 1), (1, 3), (5, 3)])
    assert 0.94 < np.mean([abs(table.mean()) < measures.margin(table) for table in tables]) < 0.995
