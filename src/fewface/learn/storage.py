"""Fitted models as plain arrays, and back. This is a file format: add to it, never change it.

The array "structure" holds the JSON `{"format": 1, "model": node}`, in which a node is

    {"type": a key of LAYOUTS, "values": {name: scalar}, "parts": [[name, node], ...]}

The root's arrays are named "model/<attribute>", those of its first part "model/0/<attribute>",
and so on. A Pipeline's parts are its steps. A fusion's are its shared transformer, if it has
one, under the empty name, and then its branches. Only what prediction needs is kept, and an SVM's
C, which is None in files that lack it. So a search comes back as its best estimator, and other
parameters of training alone as their defaults.
"""

import json
import math
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from functools import partial
from typing import Any

import numpy as np
from sklearn.pipeline import Pipeline
from sklearn.utils.validation import check_is_fitted

from fewface.core.errors import check_choice
from fewface.learn.eigenfaces import Eigenfaces, Rescale
from fewface.learn.fisherfaces import Fisherfaces
from fewface.learn.fusion import FUSED_RESULTS, Columns, SVMFusion
from fewface.learn.kernels import KERNELS
from fewface.learn.neighbors import METRICS, NearestNeighbor, VotingNeighbors
from fewface.learn.parameters import check_count, check_number
from fewface.learn.ridge import LinearRidgeClassifier
from fewface.learn.scores import class_scores
from fewface.learn.search import AdaptiveGeneticSearch
from fewface.learn.svm import KernelSVM, SVMAxes

FORMAT = 1
MAX_STRUCTURE_BYTES = 100_000


@dataclass(frozen=True)
class Layout:
    """What is stored of one class."""

    kind: type
    arrays: dict[str, str] = field(default_factory=dict)
    """Each array's axes, a letter each: d features, c classes, n vectors, k outputs, b branches."""
    values: dict[str, Callable[[str, Any], None]] = field(default_factory=dict)
    """Each scalar's check."""
    sizes: str | None = None
    """The array of counts that divides the n vectors among the classes."""


_PROJECTION = {"mean_": "d", "components_": "kd"}
_NEIGHBORS = {"classes_": "c", "class_sizes_": "c", "vectors_": "nd"}
_metric = partial(check_choice, choices=METRICS)
_optional = partial(check_number, optional=True)

LAYOUTS = {
    "Pipeline": Layout(Pipeline),
    "Eigenfaces": Layout(Eigenfaces, _PROJECTION),
    "Fisherfaces": Layout(Fisherfaces, _PROJECTION),
    "Rescale": Layout(Rescale, {"factors_": "d"}),
    "Columns": Layout(
        Columns,
        values={
            "start": partial(check_count, at_least=0),
            "stop": partial(check_count, optional=True),
            "n_features_in_": check_count,
        },
    ),
    "NearestNeighbor": Layout(NearestNeighbor, _NEIGHBORS, {"metric": _metric}, "class_sizes_"),
    "VotingNeighbors": Layout(
        VotingNeighbors, _NEIGHBORS, {"metric": _metric, "n_neighbors": check_count}, "class_sizes_"
    ),
    "SVMAxes": Layout(
        SVMAxes,
        {"support_vectors_": "nd", "dual_coef_": "nk"},
        {"gamma_": check_number, "C": _optional},
    ),
    "KernelSVM": Layout(
        KernelSVM,
        {
            "classes_": "c",
            "n_support_": "c",
            "support_vectors_": "nd",
            "alpha_": "nc",
            "intercept_": "cc",
        },
        {
            "kernel": partial(check_choice, choices=KERNELS),
            "gamma_": check_number,
            "C": _optional,
            "sigma": _optional,
            "p": check_number,
            "degree": check_count,
            "coef0": partial(check_number, above=-math.inf),
        },
        "n_support_",
    ),
    "LinearRidgeClassifier": Layout(
        LinearRidgeClassifier, {"classes_": "c", "coef_": "cd", "intercept_": "c"}
    ),
    "SVMFusion": Layout(
        SVMFusion,
        {"classes_": "c", "scales_": "b", "weights_": "b", "intercept_": "c"},
        {"fuse": partial(check_choice, choices=FUSED_RESULTS), "n_features_in_": check_count},
    ),
}


def to_arrays(fitted: Any) -> dict[str, np.ndarray]:
    """A fitted estimator of ours, or a Pipeline of them, whose labels are numbers."""
    arrays: dict[str, np.ndarray] = {}
    structure = {"format": FORMAT, "model": _describe(fitted, "model", arrays)}
    return {"structure": np.frombuffer(json.dumps(structure).encode(), np.uint8), **arrays}


def from_arrays(arrays: Mapping[str, np.ndarray]) -> Any:
    """The model that `to_arrays` stored. Runs nothing from the input; ValueError if malformed."""
    try:
        if arrays["structure"].nbytes > MAX_STRUCTURE_BYTES:
            raise ValueError("its structure is too long")
        structure = json.loads(arrays["structure"].tobytes())
        if structure["format"] != FORMAT:
            raise ValueError("it has another format, which a newer fewface may read")
        model = _rebuild(structure["model"], "model", arrays)
        _try_out(model)
    except (
        ArithmeticError,
        AttributeError,
        LookupError,
        RecursionError,
        TypeError,
        ValueError,
    ) as error:
        cause = f"{error} is missing or unknown" if isinstance(error, KeyError) else str(error)
        raise ValueError(f"The stored model cannot be read: {cause.rstrip('.')}.") from error
    return model


def _describe(fitted: Any, path: str, arrays: dict[str, np.ndarray]) -> dict[str, Any]:
    if isinstance(fitted, AdaptiveGeneticSearch):
        check_is_fitted(fitted, "best_estimator_")
        return _describe(fitted.best_estimator_, path, arrays)
    name = type(fitted).__name__
    layout = LAYOUTS.get(name)
    if layout is None or type(fitted) is not layout.kind:
        raise ValueError(f"A {name} cannot be stored; use {', '.join(LAYOUTS)}.")
    check_is_fitted(fitted)
    for attribute in layout.arrays:
        array = arrays[f"{path}/{attribute}"] = np.ascontiguousarray(getattr(fitted, attribute))
        if array.dtype.kind not in "iuf":
            raise ValueError("Only numbers can be stored; number the labels before fitting.")

    parts = []
    if isinstance(fitted, Pipeline):
        parts = fitted.steps
    elif isinstance(fitted, SVMFusion):
        parts = [] if fitted.shared_ is None else [("", fitted.shared_)]
        parts += fitted.branches_.items()
    return {
        "type": name,
        "values": {key: np.asarray(getattr(fitted, key)).item() for key in layout.values},
        "parts": [[key, _describe(p, f"{path}/{i}", arrays)] for i, (key, p) in enumerate(parts)],
    }


def _rebuild(node: dict[str, Any], path: str, arrays: Mapping[str, np.ndarray]) -> Any:
    layout = LAYOUTS[node["type"]]
    parts = [(k, _rebuild(p, f"{path}/{i}", arrays)) for i, (k, p) in enumerate(node["parts"])]
    if not all(isinstance(key, str) for key, _ in parts) or len(dict(parts)) < len(parts):
        raise ValueError("its parts are misnamed")
    if layout.kind is Pipeline:
        return Pipeline(parts)

    model = layout.kind()
    for key, check in layout.values.items():
        check(key, node["values"].get(key))
        setattr(model, key, node["values"].get(key))
    lengths: dict[str, int] = {}
    for attribute, axes in layout.arrays.items():
        setattr(model, attribute, _checked(arrays, f"{path}/{attribute}", axes, lengths))
    if "d" in lengths:
        model.n_features_in_ = lengths["d"]
    if "c" in lengths and len(np.unique(model.classes_)) < max(lengths["c"], 2):
        raise ValueError("its classes are not distinct")
    if layout.sizes:
        sizes = getattr(model, layout.sizes)
        if sizes.dtype.kind != "i" or sizes.min() < 0 or sum(sizes.tolist()) != lengths["n"]:
            raise ValueError(f"{layout.sizes} does not count its vectors")
    if isinstance(model, SVMFusion):
        model.branches_ = dict(parts)
        model.shared_ = model.branches_.pop("", None)
        if not all(np.array_equal(b.classes_, model.classes_) for b in model.branches_.values()):
            raise ValueError("its branches have different classes")
    return model


def _checked(
    arrays: Mapping[str, np.ndarray], name: str, axes: str, lengths: dict[str, int]
) -> np.ndarray:
    """The array, if it holds finite numbers and its axes agree with the lengths seen so far."""
    array = arrays[name]
    if array.dtype.kind not in "iuf" or array.size == 0 or not np.isfinite(array).all():
        raise ValueError(f"{name} does not hold finite numbers")
    if array.ndim != len(axes) or any(
        lengths.setdefault(axis, length) != length
        for axis, length in zip(axes, array.shape, strict=True)
    ):
        raise ValueError(f"{name} has the wrong shape")
    return array


def _try_out(model: Any) -> None:
    """Parts that are sound by themselves may still not fit together."""
    probe = np.zeros((1, model.n_features_in_), np.float32)
    with np.errstate(all="ignore"):
        output = class_scores(model, probe) if hasattr(model, "predict") else model.transform(probe)
    if not np.isfinite(output).all():
        raise ValueError("its results are not finite")
