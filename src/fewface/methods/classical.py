"""The six classical methods. A function's keyword-only parameters are its `--set` keys."""

import math
from collections.abc import Callable, Mapping
from typing import Any

import numpy as np
from sklearn.pipeline import Pipeline

from fewface.core.errors import check_choice
from fewface.core.parallel import blas_threads
from fewface.learn import (
    AdaptiveGeneticSearch,
    Eigenfaces,
    Fisherfaces,
    Interval,
    KernelSVM,
    NearestNeighbor,
    Rescale,
    SVMAxes,
    SVMFusion,
    VotingNeighbors,
)
from fewface.learn.fisherfaces import SHRINKAGE, fisher_metric
from fewface.learn.folds import inner_folds
from fewface.learn.fusion import SHARED_COMPONENTS, default_branches
from fewface.learn.kernels import KERNELS
from fewface.learn.parameters import check_count, check_number
from fewface.learn.tuning import CandidateScorer, ranking
from fewface.methods.training_set import TrainingSet

GENETIC_SPACES = {
    "improved": {
        "svm__C": Interval(0, 500, 0.01),
        "svm__p": Interval(0, 50, 0.01),
        "svm__sigma": Interval(0, 1, 0.0001),
    },
    "gaussian": {"svm__C": Interval(0, 100, 0.01), "svm__sigma": Interval(0, 10, 0.0001)},
}
GENETIC_VARIANCE = 8.0
"""The scale that those ranges were made for: about that of 54 components, each in [−1, 1]."""

# Tuning solves hundreds of SVMs, so it sees a sample.
TUNING_CLASSES = 50
TUNING_FACES = 600


def eigenfaces(
    data: TrainingSet,
    *,
    energy: float = 0.9,
    components: int | None = None,
    drop: int = 0,
    neighbors: int | None = None,
    metric: str = "euclidean",
) -> Pipeline:
    """PCA and a vote of the three nearest faces."""
    check_count("neighbors", neighbors, optional=True)
    if neighbors is None:
        # A vote would let two photos of someone else outvote a person's only one, however near.
        sizes = _class_sizes(data)
        unfair = sizes.min() == 1 or (data.balanced and sizes.max() > 2 * sizes.min())
        neighbors = 1 if unfair else 3
    vote = VotingNeighbors(neighbors, metric=metric)
    return _fit(data, pca=_pca(components, energy, drop), vote=vote)


def pca_svm(
    data: TrainingSet,
    *,
    energy: float = 0.9,
    components: int | None = None,
    drop: int = 0,
    whitening: float = 0.5,
    kernel: str = "gaussian",
    C: float | None = None,
    gamma: float | None = None,
    degree: int = 3,
    folds: int = 5,
) -> Pipeline:
    """PCA and an SVM, with C and γ chosen by inner cross-validation unless they are given.

    The components are scaled to a total variance of 1, so γ means the same on any features.
    """
    check_choice("kernel", kernel, KERNELS)
    check_number("C", C, optional=True)
    check_number("gamma", gamma, optional=True)
    check_count("folds", folds, at_least=2)
    svm = KernelSVM(kernel, degree=degree, coef0=float(kernel == "polynomial"))
    model = _svm_pipeline(data, _pca(components, energy, drop), Rescale(whitening=whitening), svm)

    # The first of each serves when there is nothing to choose by.
    costs = [10.0, 1.0, 100.0] if C is None else [C]
    gammas = [0.25, 0.03, 0.1, 0.5, 1.0, 2.0] if gamma is None else [gamma]
    candidates = [{"svm__C": c, "svm__gamma": g} for c in costs for g in gammas]
    if kernel == "linear":
        candidates = [{"svm__C": c} for c in costs]
    elif kernel == "improved":
        # Its width is the displacement, and for a large one it is close to 1 / (1 + d² / p).
        candidates = [{"svm__C": c, "svm__p": 1 / g} for c in costs for g in gammas]

    X, y, subjects = _tuning_sample(data)
    best = candidates[0]
    if len(candidates) > 1 and (splits := inner_folds(y, subjects, folds, data.seed)):
        scorer = CandidateScorer(model, best, X, y, splits, _scoring(data), data.jobs)
        best = candidates[ranking(*scorer.score(candidates))[0]]
    return _refit(model, best, data)


def fisherfaces(
    data: TrainingSet,
    *,
    energy: float = 0.99,
    shrinkage: float | None = SHRINKAGE,
    metric: str | None = None,
) -> Pipeline:
    """PCA, Fisher's discriminant and the nearest face. No shrinkage gives the textbook form."""
    projection = Fisherfaces(shrinkage=shrinkage, energy=energy)
    metric = fisher_metric(len(_class_sizes(data))) if metric is None else metric
    return _fit(data, fisherfaces=projection, nearest=NearestNeighbor(metric=metric))


def svm_axes(
    data: TrainingSet,
    *,
    energy: float = 0.9,
    components: int | None = None,
    drop: int = 0,
    whitening: float = 0.5,
    C: float = 100.0,
    gamma: float = 0.5,
    metric: str = "euclidean",
) -> Pipeline:
    """PCA scaled to a total variance of 1, the c − 1 SVM axes and the nearest face."""
    axes = SVMAxes(C=C, gamma=gamma, balanced=data.balanced)
    pca, scale = _pca(components, energy, drop), Rescale(whitening=whitening)
    return _fit(data, pca=pca, scale=scale, axes=axes, nearest=NearestNeighbor(metric=metric))


def fusion(
    data: TrainingSet,
    *,
    energy: float = 0.9,
    shrinkage: float | None = SHRINKAGE,
    nearest: str | None = None,
    fuse: str = "scores",
    C: float = 0.1,
    folds: int = 5,
) -> SVMFusion:
    """PCA, SVM axes and Fisherfaces, each with a nearest neighbour, fused by an SVM.

    The neighbour is by default the nearest face for people, and the nearest mean for expressions.
    """
    check_choice("nearest", nearest, ("face", "mean", None))
    check_count("folds", folds, at_least=2)
    branches = default_branches(
        len(_class_sizes(data)),
        energy=energy,
        shrinkage=shrinkage,
        balanced=data.balanced,
        means=nearest == "mean" if nearest else data.balanced,
    )
    model = SVMFusion(
        branches,
        shared=Eigenfaces(SHARED_COMPONENTS),
        fuse=fuse,
        C=C,
        cv=folds,
        balanced=data.balanced,
        n_jobs=data.jobs,
        random_state=data.seed,
    )
    return model.fit(data.vectors, data.labels, data.subjects)


def ga_svm(
    data: TrainingSet,
    *,
    energy: float = 0.99,
    components: int | None = None,
    drop: int = 0,
    whitening: float = 0.5,
    kernel: str = "improved",
    population: int = 30,
    generations: int = 20,
    folds: int = 5,
    target: float | None = 1.0,
) -> Pipeline:
    """PCA and an SVM tuned by the genetic search, which stops early at the accuracy `target`.

    Where no face can be held out, each parameter takes the middle of its range.
    """
    check_choice("kernel", kernel, GENETIC_SPACES)
    check_count("population", population, at_least=2, at_most=10_000)
    check_count("generations", generations, at_most=10_000)
    check_count("folds", folds, at_least=2)
    check_number("target", target, at_most=1, optional=True)
    pca, scale = _pca(components, energy, drop), Rescale(GENETIC_VARIANCE, whitening=whitening)
    model, space = _svm_pipeline(data, pca, scale, KernelSVM(kernel)), GENETIC_SPACES[kernel]

    X, y, subjects = _tuning_sample(data)
    best = {name: interval.high / 2 for name, interval in space.items()}
    history = []
    if splits := inner_folds(y, subjects, folds, data.seed):
        search = AdaptiveGeneticSearch(
            model,
            space,
            population=population,
            generations=generations,
            target=target,
            cv=splits,
            scoring=_scoring(data),
            refit=False,
            n_jobs=data.jobs,
            random_state=data.seed,
        )
        best, history = search.fit(X, y).best_params_, search.history_
    model.history_ = history
    return _refit(model, best, data)


BUILDERS: dict[str, Callable[..., Any]] = {
    "eigenfaces": eigenfaces,
    "pca-svm": pca_svm,
    "fisherfaces": fisherfaces,
    "svm-axes": svm_axes,
    "fusion": fusion,
    "ga-svm": ga_svm,
}


def idle_settings(method: str, settings: Mapping[str, Any]) -> dict[str, str]:
    """The settings that others make pointless, each with the cause."""
    idle = {}
    if settings.get("components") is not None:
        idle["energy"] = "when components is set"
    if method == "fisherfaces" and settings.get("shrinkage", SHRINKAGE) is None:
        idle["energy"] = "with shrinkage=none"
    if (kernel := settings.get("kernel", "gaussian")) != "polynomial":
        idle["degree"] = f"with the {kernel} kernel"
    if kernel == "linear":
        idle["gamma"] = "with the linear kernel"
    if method == "pca-svm" and settings.get("C") and (settings.get("gamma") or kernel == "linear"):
        idle["folds"] = "when nothing is left to tune"
    return {key: cause for key, cause in idle.items() if key in settings}


def branch_scores(fitted: Any, X: np.ndarray) -> dict[str, np.ndarray]:
    """Each branch's class scores by name for a fusion, and nothing for any other method."""
    return fitted.branch_scores(X) if isinstance(fitted, SVMFusion) else {}


def _fit(data: TrainingSet, **steps: Any) -> Pipeline:
    return Pipeline(list(steps.items())).fit(data.vectors, data.labels)


def _refit(model: Pipeline, parameters: dict[str, Any], data: TrainingSet) -> Pipeline:
    with blas_threads(1):
        return model.set_params(**parameters).fit(data.vectors, data.labels)


def _pca(components: int | None, energy: float, drop: int) -> Eigenfaces:
    check_count("components", components, optional=True)
    return Eigenfaces(components, energy=energy, drop=drop)


def _svm_pipeline(data: TrainingSet, pca: Eigenfaces, scale: Rescale, svm: KernelSVM) -> Pipeline:
    svm.set_params(balanced=data.balanced)
    return Pipeline([("pca", pca), ("scale", scale), ("svm", svm)])


def _class_sizes(data: TrainingSet) -> np.ndarray:
    return np.unique(data.labels, return_counts=True)[1]


def _scoring(data: TrainingSet) -> str:
    return "balanced_accuracy" if data.balanced else "accuracy"


def _tuning_sample(data: TrainingSet) -> tuple[np.ndarray, np.ndarray, np.ndarray | None]:
    """Vectors, labels and subjects: all of a small set, and of a large one a random sample."""
    random = np.random.default_rng(data.seed)
    classes, sizes = np.unique(data.labels, return_counts=True)
    # Classes that can be tested come first.
    chosen = classes[np.lexsort((random.random(len(classes)), sizes == 1))[:TUNING_CLASSES]]
    members = [np.flatnonzero(data.labels == label) for label in chosen]
    if sum(map(len, members)) > TUNING_FACES:
        each = math.ceil(TUNING_FACES / len(members))
        members = [random.permutation(rows)[:each] for rows in members]
    rows = np.sort(np.concatenate(members))
    subjects = None if data.subjects is None else data.subjects[rows]
    return data.vectors[rows], data.labels[rows], subjects
