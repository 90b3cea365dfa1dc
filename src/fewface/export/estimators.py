"""The predictions of fitted estimators as graphs, each from one row to one row."""

import math
from collections.abc import Callable
from functools import reduce
from typing import Any

import numpy as np
from sklearn.pipeline import Pipeline

from fewface import learn
from fewface.core.vectors import unit
from fewface.export.tensors import Tensor
from fewface.learn.eigenfaces import Projection
from fewface.learn.kernels import RADIAL_KERNELS

# Beyond any squared distance or decision value, and far from overflow.
FAR = 1e30


def predict(model: Any, row: Tensor) -> Tensor:
    """A transformer's output, or a classifier's scores up to a shift that all classes share."""
    return _PREDICTIONS[type(model)](model, row)


def _pipeline(model: Pipeline, row: Tensor) -> Tensor:
    return reduce(lambda value, step: predict(step[1], value), model.steps, row)


def _projection(model: Projection, row: Tensor) -> Tensor:
    return (row - model.mean_[None]).project(model.components_)


def _ridge(model: learn.LinearRidgeClassifier, row: Tensor) -> Tensor:
    return row.project(model.coef_) + model.intercept_[None]


def _squared_distances(row: Tensor, vectors: np.ndarray) -> Tensor:
    differences = row - vectors
    return (differences * differences).sum().reshape(1, -1)


def _to_neighbours(model: learn.NearestNeighbor, row: Tensor) -> Tensor:
    if model.metric == "cosine":
        return _squared_distances(row.unit(), unit(model.vectors_))
    return _squared_distances(row, model.vectors_)


def _nearest_of_each(model: learn.NearestNeighbor, squared: Tensor) -> Tensor:
    return squared.by_class(model.class_sizes_, FAR).min().reshape(1, -1).apply("Sqrt")


def _nearest(model: learn.NearestNeighbor, row: Tensor) -> Tensor:
    return -_nearest_of_each(model, _to_neighbours(model, row))


def _vote(model: learn.VotingNeighbors, row: Tensor) -> Tensor:
    squared = others = _to_neighbours(model, row)
    # Each round sends the nearest of the remaining faces far away.
    for _ in range(min(model.n_neighbors, len(model.vectors_))):
        others = others + (-others.above(others.min()) + 1) * FAR
    votes = others.above(FAR / 2).by_class(model.class_sizes_, 0).sum().reshape(1, -1)
    distances = _nearest_of_each(model, squared)
    return votes - distances / (distances.max() * 2).at_least(1e-12)


def _gaussian(squared: Tensor, gamma: float) -> Tensor:
    return (squared * -gamma).apply("Exp")


def _axes(model: learn.SVMAxes, row: Tensor) -> Tensor:
    squared = _squared_distances(row, model.support_vectors_)
    return _gaussian(squared, model.gamma_) @ model.dual_coef_


def _kernel(model: learn.KernelSVM, row: Tensor) -> Tensor:
    if model.kernel not in RADIAL_KERNELS:
        products = row @ model.support_vectors_.T
        if model.kernel == "linear":
            return products
        inner = products * model.gamma_ + model.coef0
        if model.kernel == "sigmoid":
            return inner.apply("Tanh")
        return reduce(Tensor.__mul__, [inner] * model.degree)
    squared = _squared_distances(row, model.support_vectors_)
    if model.kernel == "gaussian":
        return _gaussian(squared, model.gamma_)
    variance = (model.sigma or 1.0) ** 2
    a, b = (squared + model.p).apply("Reciprocal") * variance, variance / model.p
    # ONNX has no expm1. For a small a, 1 − e⁻ᵃ would round to nothing, so its series stands in.
    rise = a - a * a / 2 + a * a * a / 6 if b < 0.02 else -(-a).apply("Exp") + 1
    return (a - b).apply("Exp") * rise / -math.expm1(-b)


def _svm(model: learn.KernelSVM, row: Tensor) -> Tensor:
    count, sizes = len(model.n_support_), model.n_support_
    alpha = np.zeros((count, max(sizes.max(), 1), count))
    alpha[np.arange(alpha.shape[1]) < sizes[:, None]] = model.alpha_
    kernel = _kernel(model, row).by_class(sizes, 0).reshape(count, 1, -1)
    sums = (kernel @ alpha).reshape(count, count)
    decisions = sums - sums.transpose(1, 0) + model.intercept_
    if count == 2:
        return decisions.sum().reshape(1, -1)
    worst = (decisions + FAR * np.eye(count)).min()
    return (decisions.above(0).sum() + worst / (worst.apply("Abs") + 1) / 2).reshape(1, -1)


def _fusion(model: learn.SVMFusion, row: Tensor) -> Tensor:
    """The branches share only their input, so a runtime may run them side by side."""
    shared = row if model.shared_ is None else predict(model.shared_, row)
    results = []
    for branch, weight in zip(
        model.branches_.values(), model.weights_ / model.scales_, strict=True
    ):
        scores = predict(branch, shared)
        if model.fuse == "labels":
            scores = -scores.max().above(scores) + 1
        results.append((scores - scores.mean()) * weight)
    return reduce(Tensor.__add__, results) + model.intercept_[None]


_PREDICTIONS: dict[type, Callable[[Any, Tensor], Tensor]] = {
    Pipeline: _pipeline,
    learn.Eigenfaces: _projection,
    learn.Fisherfaces: _projection,
    learn.Rescale: lambda model, row: row * model.factors_[None],
    learn.Columns: lambda model, row: row.crop(1, model.start, model.stop or model.n_features_in_),
    learn.LinearRidgeClassifier: _ridge,
    learn.NearestNeighbor: _nearest,
    learn.VotingNeighbors: _vote,
    learn.SVMAxes: _axes,
    learn.KernelSVM: _svm,
    learn.SVMFusion: _fusion,
}
