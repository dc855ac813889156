"""The checks that scikit-learn and River ask of an estimator."""

import pytest
from sklearn.utils.estimator_checks import parametrize_with_checks

import driftkeep as dk


@parametrize_with_checks([dk.Classifier(), dk.Regressor(), dk.Regressor(method="committee")])
def test_scikit_learn(estimator, check):
    check(estimator)


@pytest.mark.parametrize("name", ["Classifier", "Regressor"])
def test_river(name):
    checks = pytest.importorskip("river.checks")
    import driftkeep.river

    checks.check_estimator(getattr(driftkeep.river, name)())
