import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from hypothesis.extra.numpy import arrays
from numpy.testing import assert_allclose, assert_array_equal
from scipy.spatial.distance import cdist
from sklearn.naive_bayes import GaussianNB
from sklearn.neighbors import KNeighborsClassifier
from sklearn.svm import SVC

from fewface import learn
from fewface.learn import KernelSVM, NearestNeighbor, VotingNeighbors, class_scores, svm
from fewface.learn.kernels import KERNELS, improved_kernel, squared_distances

quick = settings(max_examples=40, derandomize=True, deadline=None)
sigmas, displacements = st.floats(1e-5, 1), st.floats(1e-3, 50)


def naive_improved(X, Y, sigma=0.7, p=0.4):
    return np.expm1(sigma**2 / (cdist(X, Y, "sqeuclidean") + p)) / np.expm1(sigma**2 / p)


@pytest.mark.parametrize(
    ("labels", "expected"),
    [("caab", "a"), ("cabb", "c"), ("bcba", "b")],
    ids=["majority beats nearest", "three differ: nearest", "both"],
)
def test_the_vote(labels, expected):
    vote = VotingNeighbors().fit([[1], [2], [3], [4]], list(labels))
    assert vote.predict([[0]]) == [expected]


@pytest.mark.parametrize("metric", ["euclidean", "cosine"])
def test_nearest_neighbor_equals_scikit_learns(coefficients, metric):
    X, y, probes, _ = coefficients
    theirs = KNeighborsClassifier(1, metric=metric).fit(X, y)
    ours = NearestNeighbor(metric=metric).fit(X[::-1], y[::-1])
    assert_array_equal(ours.predict(probes), theirs.predict(probes))


def test_distances_stay_exact_far_from_the_origin():
    X = 1e9 + np.arange(6.0).reshape(3, 2)
    assert_allclose(squared_distances(X, X), cdist(X, X, "sqeuclidean"))


@pytest.mark.parametrize("people", [2, 10])
@pytest.mark.parametrize("class_weight", [None, "balanced"])
@pytest.mark.parametrize(
    ("ours", "theirs"),
    [
        ({"kernel": "linear"}, {"kernel": "linear"}),
        (
            {"kernel": "polynomial", "gamma": 0.5, "coef0": 1},
            {"kernel": "poly", "gamma": 0.5, "coef0": 1},
        ),
        ({"kernel": "sigmoid", "gamma": 0.1}, {"kernel": "sigmoid", "gamma": 0.1}),
        ({"kernel": "gaussian", "sigma": 0.5}, {"kernel": "rbf", "gamma": 2}),
        ({"kernel": "improved", "sigma": 0.7, "p": 0.4}, {"kernel": naive_improved}),
    ],
    ids=KERNELS,
)
def test_kernel_svm_equals_scikit_learns(coefficients, ours, theirs, class_weight, people):
    X, y, probes, _ = coefficients
    rows = np.flatnonzero(y < people)[2:][::-1]
    model = KernelSVM(**ours, C=2, balanced=bool(class_weight)).fit(X[rows], y[rows])
    svc = SVC(**theirs, C=2, class_weight=class_weight, decision_function_shape="ovo").fit(
        X[rows], y[rows]
    )

    expected = svc.decision_function(probes)
    if people > 2:
        pairs = np.zeros((len(probes), people, people))
        pairs[:, *np.triu_indices(people, 1)] = expected
        pairs -= pairs.transpose(0, 2, 1)
        worst = np.where(np.eye(people), np.inf, pairs).min(axis=2)
        expected = (pairs > 0).sum(axis=2) + worst / (2 + 2 * np.abs(worst))
    assert_allclose(model.decision_function(probes), expected, atol=2e-3)


@quick
@given(
    st.lists(st.integers(1, 6), min_size=2, max_size=5),
    st.sampled_from([0.1, 1, 3, 30, 1e4]),
    st.sampled_from([1e-3, 0.3, 3]),
    st.booleans(),
    st.booleans(),
)
def test_both_solvers_reach_the_same_optimum(sizes, C, gamma, balanced, copies):
    y = np.repeat(range(len(sizes)), sizes)
    X = np.random.default_rng(sizes).normal(size=(len(y), 3))
    if copies:
        X[[1, -1]] = X[0]

    def objective(solver):
        model = KernelSVM(C=C, gamma=gamma, balanced=balanced, solver=solver).fit(X, y)
        owners = np.repeat(model.classes_, model.n_support_)
        K = np.exp(-gamma * cdist(model.support_vectors_, model.support_vectors_, "sqeuclidean"))
        for i, j in zip(*np.triu_indices(len(sizes), 1), strict=True):
            beta = model.alpha_[:, j] * (owners == i) - model.alpha_[:, i] * (owners == j)
            assert abs(beta.sum()) < 1e-3 * np.abs(beta).max()
            yield np.abs(beta).sum() - beta @ K @ beta / 2

    assert_allclose(list(objective("auto")), list(objective("libsvm")), rtol=5e-3)


@pytest.mark.parametrize("C", [2, 100], ids=["some faces capped", "none"])
def test_a_few_shot_problem_needs_no_libsvm(coefficients, monkeypatch, C):
    X, y, probes, _ = coefficients
    X, y = X[2:], y[2:]
    theirs = KernelSVM(C=C, solver="libsvm").fit(X, y)
    monkeypatch.delattr(svm, "SVC")
    ours = KernelSVM(C=C).fit(X, y)
    assert (ours.alpha_.max() == C) == (C == 2)
    assert_allclose(ours.decision_function(probes), theirs.decision_function(probes), atol=2e-3)


def test_scoring_in_batches_changes_nothing(coefficients, monkeypatch):
    X, y, probes, _ = coefficients
    model = KernelSVM().fit(X, y)
    whole = model.decision_function(probes)
    monkeypatch.setattr(svm, "NUMBERS_PER_BATCH", 700)
    assert_allclose(model.decision_function(probes), whole)


@quick
@given(
    st.sampled_from([VotingNeighbors(), GaussianNB(), *map(KernelSVM, KERNELS)]),
    arrays(np.int8, (12, 2), elements=st.integers(-1, 1)),
    st.integers(2, 6),
)
def test_the_best_score_is_the_prediction_even_among_ties(model, X, classes):
    X = np.vstack([X, [[2, 2]]])
    scores = class_scores(model.fit(X, 10 * (np.arange(13) % classes)), X)
    assert scores.shape == (13, classes)
    assert np.isfinite(scores).all()
    assert_array_equal(10 * scores.argmax(axis=1), model.predict(X))


@quick
@given(sigmas, displacements, st.sampled_from([1e-2, 1, 1e3]))
def test_the_improved_kernel_is_positive_semi_definite(coefficients, sigma, p, scale):
    X = coefficients[0] * scale
    gram = improved_kernel(cdist(X, X, "sqeuclidean"), sigma, p)
    assert np.linalg.eigvalsh(gram).min() > -1e-10


@pytest.mark.parametrize("dtype", [np.float32, np.float64])
@pytest.mark.parametrize("p", [1e-4, 0.01, 50])
@pytest.mark.parametrize("sigma", [1 / 16383, 1.0])
def test_the_improved_kernel_falls_from_one_without_overflow(sigma, p, dtype):
    with np.errstate(over="raise", invalid="raise", divide="raise"):
        values = improved_kernel(np.array([0, 1e-3, 1, 1e3, 1e12], dtype), sigma, p)
    assert values[0] == pytest.approx(1)
    assert (np.diff(values) <= 0).all()
    assert 0 <= values[-1] < 1e-6


@pytest.mark.parametrize(
    ("estimator", "cause"),
    [
        (KernelSVM(balanced="no"), "True or False"),
        (KernelSVM(gamma=1, sigma=1), "leave one out"),
        (learn.NearestNeighbor(means="false"), "True or False"),
        (learn.SVMFusion("pca"), "pairs"),
        (learn.AdaptiveGeneticSearch(KernelSVM(), {"C": {"low": 1}}), "list of values"),
        (learn.AdaptiveGeneticSearch(KernelSVM(), {"C": 1}), "list of values"),
        (learn.AdaptiveGeneticSearch(KernelSVM(), {"C": [1]}, mutation=0.1), "pair of rates"),
    ],
)
def test_a_parameter_of_the_wrong_kind_is_refused(estimator, cause):
    with pytest.raises(ValueError, match=cause):
        estimator.fit([[0], [1], [9], [10]], [0, 0, 1, 1])
