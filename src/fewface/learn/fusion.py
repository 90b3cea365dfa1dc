"""Several classifiers side by side, and an SVM that learns how far to trust each."""

from collections.abc import Iterable
from functools import partial
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike
from sklearn.base import BaseEstimator, TransformerMixin, clone
from sklearn.pipeline import Pipeline, make_pipeline
from sklearn.svm import LinearSVC
from sklearn.utils.class_weight import compute_sample_weight
from sklearn.utils.validation import check_is_fitted, has_fit_parameter, validate_data

from fewface.core.errors import check_choice
from fewface.core.parallel import blas_threads
from fewface.learn.eigenfaces import Eigenfaces, Rescale
from fewface.learn.fisherfaces import SHRINKAGE, Fisherfaces, fisher_metric
from fewface.learn.folds import inner_folds
from fewface.learn.jobs import run_all
from fewface.learn.neighbors import NearestNeighbor
from fewface.learn.parameters import check_count, check_flag, check_number
from fewface.learn.scores import FLOATS, ScoringClassifier, class_scores, encode_labels
from fewface.learn.svm import SVMAxes

FUSED_RESULTS = ("scores", "labels")
SHARED_COMPONENTS = 500
"""Enough to lose nothing of a small set, and few enough to keep a large one's model small."""
RIVALS = 5
"""The final SVM sees each face against this many wrong classes, the likeliest ones."""


class SVMFusion(ScoringClassifier):
    """Classifiers whose results are weighed by one linear SVM, shared by all classes.

    Class k scores Σ w_b s_bk, where s_bk is branch b's standardised result for it. The SVM learns
    w so that a face's own class outscores its rivals by a margin. It learns from results out of
    fold, with everything refitted in each fold, since a nearest neighbour is always right about
    its own training faces. Where no face can be held out, the branches weigh the same.

    Parameters
    ----------
    branches : (name, classifier) pairs. By default PCA, SVM axes and Fisherfaces.
    shared : a transformer that is fitted once for all branches and feeds them, or None.
        "auto" is a PCA for the default branches, and None for others.
    fuse : "scores", or "labels", which makes it a weighted vote.
    C : of the final SVM.
    cv : the number of folds.
    enough : use no further fold once this many faces have been held out. None uses all.
    balanced : whether every class weighs the same, in which case a bias for its size is learnt.

    Attributes
    ----------
    shared_, branches_ : the fitted transformer or None, and the fitted branches by name.
    scales_ : the spread of each branch's results, by which they are divided.
    weights_, intercept_ : w for each branch, and the bias of each class.

    Examples
    --------
    >>> SVMFusion().fit([[0], [1], [9], [10]], ["Ann", "Ann", "Bob", "Bob"]).predict([[3]]).tolist()
    ['Ann']

    References
    ----------
    Liu Song, "Image recognition based on SVM information fusion and DSP parallel realization",
    Computer Engineering and Applications 45(33), 2009.
    """

    def __init__(
        self,
        branches: list[tuple[str, Any]] | None = None,
        *,
        shared: Any = "auto",
        fuse: str = "scores",
        C: float = 0.1,
        cv: int = 5,
        enough: int | None = None,
        balanced: bool = False,
        n_jobs: int | None = None,
        random_state: int | None = 0,
    ) -> None:
        self.branches = branches
        self.shared = shared
        self.fuse = fuse
        self.C = C
        self.cv = cv
        self.enough = enough
        self.balanced = balanced
        self.n_jobs = n_jobs
        self.random_state = random_state

    def fit(self, X: ArrayLike, y: ArrayLike, groups: np.ndarray | None = None) -> Self:
        """`groups` gives each face's subject, whom the folds then keep on one side."""
        check_choice("fuse", self.fuse, FUSED_RESULTS)
        check_number("C", self.C)
        check_count("cv", self.cv, at_least=2)
        check_count("enough", self.enough, optional=True)
        check_flag("balanced", self.balanced)
        vectors, labels = validate_data(self, X, y, dtype=FLOATS)
        self.classes_, codes = encode_labels(labels)
        shared, branches = self._parts()

        # The final fit is one more split, with nothing held out. Being the longest, it goes first.
        splits = [(np.arange(len(codes)), np.arange(0))]
        for fold in inner_folds(codes, groups, self.cv, self.random_state):
            if self.enough is None or sum(len(test) for _, test in splits) < self.enough:
                splits.append(fold)
        inputs = run_all(_fit_shared, [(shared, vectors, labels, *s) for s in splits], self.n_jobs)
        tasks = [
            (
                branch,
                known,
                labels[train],
                None if groups is None else np.take(groups, train),
                held_out,
            )
            for branch in branches.values()
            for (_, known, held_out), (train, _) in zip(inputs, splits, strict=True)
        ]
        done = run_all(_fit_branch, tasks, self.n_jobs)
        by_branch = [done[i : i + len(splits)] for i in range(0, len(done), len(splits))]

        self.shared_ = inputs[0][0]
        self.branches_ = {name: fits[0] for name, fits in zip(branches, by_branch, strict=True)}
        self.weights_, self.intercept_ = np.ones(len(branches)), np.zeros(len(self.classes_))
        with blas_threads(1):
            if len(splits) == 1:
                self.scales_ = _spreads(self._results(self._branch_scores(vectors).values()))
                return self
            results = self._results(np.vstack(fits[1:]) for fits in by_branch)
            self.scales_ = _spreads(results)
            truth = np.concatenate([codes[test] for _, test in splits])
            self._learn_weights(results / self.scales_, truth, np.bincount(codes))
        return self

    def branch_scores(self, X: ArrayLike) -> dict[str, np.ndarray]:
        """Each branch's own class scores, by name."""
        check_is_fitted(self)
        return self._branch_scores(validate_data(self, X, dtype=FLOATS, reset=False))

    def _branch_scores(self, X: np.ndarray) -> dict[str, np.ndarray]:
        inputs = X if self.shared_ is None else self.shared_.transform(X)
        return {name: class_scores(branch, inputs) for name, branch in self.branches_.items()}

    def _scores(self, X: np.ndarray) -> np.ndarray:
        results = self._results(self._branch_scores(X).values()) / self.scales_
        return results @ self.weights_ + self.intercept_

    def _parts(self) -> tuple[Any, dict[str, Any]]:
        pairs, shared = self.branches, self.shared
        if shared == "auto":
            shared = Eigenfaces(SHARED_COMPONENTS) if pairs is None else None
        if pairs is None:
            pairs = default_branches(len(self.classes_), balanced=self.balanced)
        are_pairs = all(isinstance(each, tuple | list) and len(each) == 2 for each in pairs)
        if not (pairs and are_pairs and len({name for name, _ in pairs if name}) == len(pairs)):
            raise ValueError("branches must be (name, classifier) pairs, each with its own name.")
        return shared, dict(pairs)

    def _results(self, scores: Iterable[np.ndarray]) -> np.ndarray:
        """A (faces, classes, branches) array, centred for each face and branch."""
        stacked = np.stack(list(scores), axis=2).astype(np.float64)
        if self.fuse == "labels":
            classes = np.arange(stacked.shape[1])[:, None]
            stacked = (stacked.argmax(axis=1, keepdims=True) == classes).astype(np.float64)
        return stacked - stacked.mean(axis=1, keepdims=True)

    def _learn_weights(self, results: np.ndarray, truth: np.ndarray, sizes: np.ndarray) -> None:
        faces, n_classes, _ = results.shape
        rows = np.arange(faces)
        likelihood = results.sum(axis=2)
        likelihood[rows, truth] = -np.inf
        rivals = np.argsort(-likelihood, axis=1, kind="stable")[:, : min(RIVALS, n_classes - 1)]
        face, rival = np.repeat(rows, rivals.shape[1]), rivals.ravel()

        leads = results[face, truth[face]] - results[face, rival]
        if self.balanced:
            # Branches favour a common class. One weight for that, rather than a bias for each
            # class, can be learnt from few faces and does nothing when the classes are equal.
            leads = np.column_stack([leads, np.log(sizes[truth[face]] / sizes[rival])])
        importance = compute_sample_weight("balanced" if self.balanced else None, truth)[face]
        # w·lead should be positive. The same rows negated are the second class that an SVM needs.
        svm = LinearSVC(C=self.C, fit_intercept=False, dual=False).fit(
            np.vstack([leads, -leads]), np.repeat([1, -1], len(leads)), np.tile(importance, 2)
        )
        # A negative weight would count a likeness against its class; that is noise, not skill.
        weights = svm.coef_[0, : len(self.weights_)].clip(0)
        if weights.any():
            self.weights_ = weights
            if self.balanced:
                self.intercept_ = svm.coef_[0, -1] * np.log(sizes / sizes.mean())


class Columns(TransformerMixin, BaseEstimator):
    """The columns from `start` up to `stop`. It gives a fusion's branch one kind of features.

    Examples
    --------
    >>> Columns(1, 3).fit_transform([[0, 1, 2, 3]]).tolist()
    [[1.0, 2.0]]
    """

    def __init__(self, start: int = 0, stop: int | None = None) -> None:
        self.start = start
        self.stop = stop

    def fit(self, X: ArrayLike, y: ArrayLike | None = None) -> Self:
        width = validate_data(self, X, dtype=FLOATS).shape[1]
        check_count("stop", self.stop, at_most=width, optional=True)
        check_count("start", self.start, at_least=0, at_most=(self.stop or width) - 1)
        return self

    def transform(self, X: ArrayLike) -> np.ndarray:
        check_is_fitted(self)
        return validate_data(self, X, dtype=FLOATS, reset=False)[:, self.start : self.stop]


def default_branches(
    n_classes: int,
    *,
    energy: float = 0.9,
    shrinkage: float | None = SHRINKAGE,
    balanced: bool = False,
    means: bool = False,
) -> list[tuple[str, Pipeline]]:
    """PCA, SVM axes and Fisherfaces, each ending in the nearest face or the nearest class mean."""
    # The leading components show identity and light. Unwhitened, they would outweigh the small
    # differences between the expressions' means.
    whiten = [Rescale(whitening=1)] if means else []
    nearest = partial(NearestNeighbor, means=means)
    metric = "euclidean" if means else fisher_metric(n_classes)
    return [
        ("pca", make_pipeline(Eigenfaces(energy=energy), *whiten, nearest())),
        ("svm-axes", make_pipeline(SVMAxes(balanced=balanced), nearest())),
        ("fisherfaces", make_pipeline(Fisherfaces(shrinkage=shrinkage), nearest(metric=metric))),
    ]


def _spreads(results: np.ndarray) -> np.ndarray:
    # One for each branch, not for each face: that would reduce two classes' scores to ±1.
    spreads = results.std(axis=(0, 1))
    return np.where(spreads > 0, spreads, 1)


def _fit_shared(
    shared: Any, X: np.ndarray, y: np.ndarray, train: np.ndarray, test: np.ndarray
) -> tuple[Any, np.ndarray, np.ndarray]:
    if shared is None:
        return None, X[train], X[test]
    fitted = clone(shared).fit(X[train], y[train])
    transformed = np.asarray(fitted.transform(X))
    return fitted, transformed[train], transformed[test]


def _fit_branch(
    branch: Any, X: np.ndarray, y: np.ndarray, groups: np.ndarray | None, held_out: np.ndarray
) -> Any:
    """The branch's scores for the faces held out or, if there are none, the branch itself."""
    extra = {"groups": groups} if has_fit_parameter(branch, "groups") else {}
    fitted = clone(branch).fit(X, y, **extra)
    return class_scores(fitted, held_out) if len(held_out) else fitted
