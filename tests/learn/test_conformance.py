import doctest
import sys

import pytest
from sklearn.base import BaseEstimator
from sklearn.linear_model import Ridge
from sklearn.utils.estimator_checks import parametrize_with_checks

from fewface import learn

SMALL = {"population": 2, "generations": 1, "cv": 2}
ESTIMATORS = [
    learn.Eigenfaces(),
    learn.Rescale(),
    learn.Columns(),
    learn.Fisherfaces(),
    learn.SVMAxes(),
    learn.NearestNeighbor(),
    learn.VotingNeighbors(),
    learn.KernelSVM(),
    learn.KernelSVM("improved"),
    learn.LinearRidgeClassifier(),
    learn.SVMFusion(cv=2),
    learn.AdaptiveGeneticSearch(learn.KernelSVM(), {"C": learn.Interval(1, 10, 0.1)}, **SMALL),
    learn.AdaptiveGeneticSearch(Ridge(), {"alpha": [0.01, 0.1]}, **SMALL),
]


@parametrize_with_checks(ESTIMATORS)
def test_scikit_learns_checks(estimator, check, monkeypatch):
    monkeypatch.setenv("SCIPY_ARRAY_API", "1")  # Or the array API check skips itself.
    check(estimator)


def test_every_public_estimator_is_checked():
    public = [getattr(learn, name) for name in learn.__all__]
    kinds = {kind for kind in public if isinstance(kind, type) and issubclass(kind, BaseEstimator)}
    assert kinds == {type(estimator) for estimator in ESTIMATORS}


@pytest.mark.parametrize("name", [name for name in learn.__all__ if name[0].isupper()])
def test_each_public_class_has_an_example_that_runs(name):
    kind = getattr(learn, name)
    names = vars(sys.modules[kind.__module__])
    example = doctest.DocTestParser().get_doctest(kind.__doc__, dict(names), name, None, 0)
    outcome = doctest.DocTestRunner().run(example)
    assert outcome.attempted
    assert not outcome.failed
