"""Support vector machines whose prediction needs only the arrays kept here."""

import math
from collections.abc import Sequence
from typing import Self

import numpy as np
from numpy.typing import ArrayLike
from sklearn import config_context
from sklearn.base import BaseEstimator, TransformerMixin
from sklearn.svm import SVC
from sklearn.utils import Tags
from sklearn.utils.validation import check_is_fitted, validate_data

from fewface.core.errors import check_choice
from fewface.learn.kernels import (
    KERNELS,
    RADIAL_KERNELS,
    dot_products,
    gaussian_kernel,
    improved_kernel,
    squared_distances,
    total_variance,
)
from fewface.learn.pairwise import Solution, is_few_shot, solve_pairs
from fewface.learn.parameters import check_count, check_flag, check_number
from fewface.learn.scores import FLOATS, ScoringClassifier, allow_single_samples, encode_labels

NUMBERS_PER_BATCH = 2**21
# SVC draws a seed that only probabilities would use; a new generator costs more than a small fit.
_UNUSED_RANDOM = np.random.RandomState(0)


class KernelSVM(ScoringClassifier):
    """One SVM for every pair of classes. The class that wins the most of these votes wins.

    A class scores its votes plus a fraction, below a half, for its worst pair, which settles ties.

    Parameters
    ----------
    kernel : with d = ‖x − y‖,
        "linear"      x·y
        "polynomial"  (γ x·y + coef0) ^ degree
        "sigmoid"     tanh(γ x·y + coef0)
        "gaussian"    exp(−γ d²)
        "improved"    expm1(σ² / (d² + p)) / expm1(σ² / p)
    C : the price of a training face inside the margin.
    gamma : γ. By default 1 / 2σ² if `sigma` is given, or else 1 / the data's total variance.
    sigma, p : the bandwidth σ (1 by default) and displacement p of the improved kernel.
    balanced : whether every class weighs the same, whatever its size.
    solver : "libsvm", or "auto", which solves the pairs of a few-shot problem together when the
        kernel is Gaussian or improved. That is faster, and agrees within LIBSVM's tolerance.

    Attributes
    ----------
    support_vectors_, n_support_ : the support vectors, class after class, and how many each has.
    alpha_ : [s, j] is the multiplier of support vector s against class j.
    intercept_ : [i, j] is the bias in favour of class i against class j.

    Examples
    --------
    >>> KernelSVM().fit([[0], [1], [9], [10]], ["Ann", "Ann", "Bob", "Bob"]).predict([[3]]).tolist()
    ['Ann']

    References
    ----------
    Chang and Lin, "LIBSVM: A library for support vector machines", 2011.
    """

    gamma_: float
    n_support_: np.ndarray
    alpha_: np.ndarray
    intercept_: np.ndarray

    def __init__(
        self,
        kernel: str = "gaussian",
        *,
        C: float = 10.0,
        gamma: float | None = None,
        sigma: float | None = None,
        p: float = 1.0,
        degree: int = 3,
        coef0: float = 0.0,
        balanced: bool = False,
        solver: str = "auto",
    ) -> None:
        self.kernel = kernel
        self.C = C
        self.gamma = gamma
        self.sigma = sigma
        self.p = p
        self.degree = degree
        self.coef0 = coef0
        self.balanced = balanced
        self.solver = solver

    def fit(self, X: ArrayLike, y: ArrayLike) -> Self:
        vectors, labels = validate_data(self, X, y, dtype=FLOATS)
        self.classes_, codes = encode_labels(labels)
        compared = self._compare(vectors, vectors)
        [support] = fit_together([self], compared, codes, total_variance(vectors))
        self.support_vectors_ = vectors[support]
        return self

    def _scores(self, X: np.ndarray) -> np.ndarray:
        return self._vote(self._compare(X, self.support_vectors_))

    @property
    def _may_solve_together(self) -> bool:
        return self.solver == "auto" and self.kernel in RADIAL_KERNELS

    def _compare(self, X: np.ndarray, Y: np.ndarray) -> np.ndarray:
        """What the kernel is a function of. No parameter but `kernel` changes it."""
        return squared_distances(X, Y) if self.kernel in RADIAL_KERNELS else dot_products(X, Y)

    def _vote(self, compared: np.ndarray) -> np.ndarray:
        """Class scores, from the probes' comparisons with the support vectors."""
        count = len(self.n_support_)
        scores, step = np.empty((count, len(compared))), max(1, NUMBERS_PER_BATCH // count**2)
        for rows in (slice(first, first + step) for first in range(0, len(compared), step)):
            decisions = self._decisions(self._gram(compared[rows]))
            if count == 2:
                scores[:, rows] = decisions[[1, 0], [0, 1]]
                continue
            votes = (decisions > 0).sum(axis=0, dtype=np.uint16)
            decisions[np.arange(count), np.arange(count)] = np.inf
            worst = decisions.min(axis=0)
            scores[:, rows] = votes + worst / (2 * (1 + np.abs(worst)))
        return scores.T

    def _decisions(self, gram: np.ndarray) -> np.ndarray:
        """[j, i, n] = Σ α y k(x_s, x_n) + b for classes i and j, positive when i wins."""
        sizes = self.n_support_
        # sums[i, j, n] is Σ α k over class i's support vectors. Classes with equally many
        # share one stacked product, as a loop over hundreds of classes would take longer.
        sums = np.empty((len(sizes), len(sizes), len(gram)), gram.dtype)
        starts = sizes.cumsum() - sizes
        for size in set(sizes.tolist()):
            rows = starts[sizes == size, None] + np.arange(size)
            sums[sizes == size] = self.alpha_[rows].astype(gram.dtype).mT @ gram.T[rows]
        decisions = sums.swapaxes(0, 1).copy()
        decisions -= sums
        decisions += self.intercept_.T[:, :, None].astype(gram.dtype)
        return decisions

    def _gram(self, compared: np.ndarray) -> np.ndarray:
        match self.kernel:
            case "linear":
                return compared
            case "polynomial":
                return (self.gamma_ * compared + self.coef0) ** self.degree
            case "sigmoid":
                return np.tanh(self.gamma_ * compared + self.coef0)
            case "gaussian":
                return gaussian_kernel(compared, self.gamma_)
            case _:
                return improved_kernel(compared, self.sigma or 1.0, self.p)

    def _check_parameters(self) -> None:
        check_choice("kernel", self.kernel, KERNELS)
        check_choice("solver", self.solver, ("auto", "libsvm"))
        check_number("C", self.C)
        check_number("gamma", self.gamma, optional=True)
        check_number("sigma", self.sigma, above=1e-50, at_most=1e50, optional=True)
        check_number("p", self.p, above=1e-50, at_most=1e50)
        check_count("degree", self.degree, at_most=20)
        check_number("coef0", self.coef0, above=-math.inf)
        check_flag("balanced", self.balanced)
        if self.kernel == "gaussian" and self.gamma and self.sigma:
            raise ValueError("gamma and sigma both give the Gaussian's width; leave one out.")


def fit_together(
    svms: Sequence[KernelSVM], compared: np.ndarray, codes: np.ndarray, variance: float
) -> list[np.ndarray]:
    """Fit SVMs to faces that have been compared once, and give each one's support vectors' rows."""
    sizes, by_class = np.bincount(codes), np.argsort(codes, kind="stable")
    for svm in svms:
        svm._check_parameters()
        svm.gamma_ = float(svm.gamma or 1 / (2 * svm.sigma**2 if svm.sigma else variance))
    solutions: Sequence[Solution | None] = [None] * len(svms)
    if all(svm._may_solve_together for svm in svms) and is_few_shot(sizes):
        caps = np.array([svm.C * (sizes.mean() / sizes) ** svm.balanced for svm in svms])
        solutions = solve_pairs([svm._gram(compared) for svm in svms], codes, caps)
    supports = []
    for svm, solution in zip(svms, solutions, strict=True):
        alpha, svm.intercept_ = solution or _libsvm_pairs(svm, compared, codes)
        support = by_class[alpha[by_class].any(axis=1)]
        svm.alpha_ = alpha[support]
        svm.n_support_ = np.bincount(codes[support], minlength=len(sizes))
        supports.append(support)
    return supports


class SVMAxes(TransformerMixin, BaseEstimator):
    """A projection on c − 1 axes, each a Gaussian SVM, for c classes.

    The first separates class 1 from all others, the second class 2 from the classes after it,
    and so on. A face's coordinate on an axis is Σ αᵢ yᵢ k(xᵢ, x).

    Parameters
    ----------
    C, balanced : as for KernelSVM.
    gamma : γ of exp(−γ ‖x − y‖²). By default 1 / the mean squared distance between faces.

    Attributes
    ----------
    support_vectors_ : the training vectors that any axis uses.
    dual_coef_ : αᵢ yᵢ, a row for each of them and a column for each axis.

    Examples
    --------
    >>> SVMAxes().fit_transform([[0], [5], [10]], ["Ann", "Bob", "Cy"]).shape
    (3, 2)

    References
    ----------
    As for SVMFusion.
    """

    def __init__(
        self, *, C: float = 100.0, gamma: float | None = None, balanced: bool = False
    ) -> None:
        self.C = C
        self.gamma = gamma
        self.balanced = balanced

    def fit(self, X: ArrayLike, y: ArrayLike) -> Self:
        check_number("C", self.C)
        check_number("gamma", self.gamma, optional=True)
        check_flag("balanced", self.balanced)
        vectors, labels = validate_data(self, X, y, dtype=FLOATS)
        classes, codes = encode_labels(labels)
        order = np.argsort(codes, kind="stable")
        vectors, codes = vectors[order], codes[order]

        self.gamma_ = float(self.gamma or 0.5 / total_variance(vectors))
        gram = gaussian_kernel(squared_distances(vectors, vectors), self.gamma_)
        coefficients = np.zeros((len(vectors), len(classes) - 1))
        for axis in range(len(classes) - 1):
            first = np.searchsorted(codes, axis)
            svc = _libsvm(gram[first:, first:], codes[first:] == axis, self.C, self.balanced)
            coefficients[first + svc.support_, axis] = svc.dual_coef_[0]

        used = coefficients.any(axis=1)
        self.support_vectors_, self.dual_coef_ = vectors[used], coefficients[used]
        return self

    def transform(self, X: ArrayLike) -> np.ndarray:
        check_is_fitted(self)
        vectors = validate_data(self, X, dtype=FLOATS, reset=False)
        squared = squared_distances(vectors, self.support_vectors_)
        return gaussian_kernel(squared, self.gamma_) @ self.dual_coef_

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.target_tags.required = True
        return tags


def _libsvm_pairs(svm: KernelSVM, compared: np.ndarray, codes: np.ndarray) -> Solution:
    allow_single_samples(codes)
    svc = _libsvm(svm._gram(compared), codes, svm.C, svm.balanced)
    count = len(svc.classes_)
    alpha, upper = np.zeros((len(codes), count)), np.zeros((count, count))
    # LIBSVM leaves out each support vector's own class, and gives the rest a sign.
    supported = np.zeros((len(svc.support_), count))
    supported[codes[svc.support_, None] != np.arange(count)] = np.abs(svc.dual_coef_.T).ravel()
    alpha[svc.support_] = supported
    # For two classes scikit-learn turns the sign, to favour the second.
    upper[np.triu_indices(count, 1)] = -svc.intercept_ if count == 2 else svc.intercept_
    return alpha, upper - upper.T


def _libsvm(gram: np.ndarray, y: np.ndarray, C: float, balanced: bool) -> SVC:
    """Maximise Σ αᵢ − ½ Σ αᵢ αⱼ yᵢ yⱼ Kᵢⱼ, with 0 ≤ αᵢ ≤ C and Σ αᵢ yᵢ = 0, for each pair."""
    # A search solves thousands of small problems, and scikit-learn's input checks hold the GIL.
    # The input is checked already, so the kernel is given as a function, which skips most of them.
    svc = SVC(
        kernel=lambda *_: gram,
        C=C,
        class_weight="balanced" if balanced else None,
        max_iter=10**7,  # LIBSVM's own limit, without which a huge C could run for ever.
        random_state=_UNUSED_RANDOM,
    )
    with config_context(skip_parameter_validation=True, assume_finite=True):
        return svc.fit(gram, y)
