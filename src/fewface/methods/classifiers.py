"""The classifier that each recipe fits. Importing this module loads scikit-learn."""

import inspect
import logging
from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np
from sklearn.base import BaseEstimator
from sklearn.pipeline import Pipeline

from fewface.core.errors import UsageError
from fewface.encoders.joined import Joined
from fewface.learn import Columns, LinearRidgeClassifier, SVMFusion
from fewface.learn.parameters import check_count
from fewface.methods import classical
from fewface.methods.recipe import Recipe, Setting
from fewface.methods.training_set import TrainingSet

log = logging.getLogger("fewface")

# Shifted copies stand in for missing photos. In a large set they would only cost time.
MAX_SHIFTED_FACES = 500
# A weight for each kind of features is well known from this many faces, and more folds cost time.
ENOUGH_HELD_OUT = 2000
FUSION_KEYS = ("fuse", "C", "folds")


def setting_keys(recipe: Recipe) -> list[str]:
    own = list(inspect.signature(_builder(recipe)).parameters)[1:] if recipe.has_classifier else []
    return [*own, *_fusion_keys(recipe), *recipe.encoder.settings]


def check_settings(recipe: Recipe) -> None:
    """Refuse a wrong key or value before any picture is encoded, by fitting two made-up faces."""
    valid = setting_keys(recipe)
    if wrong := [key for key in recipe.settings if key not in valid]:
        known = f"its keys are {', '.join(valid)}" if valid else "it takes none"
        raise UsageError(f"{recipe.method} has no setting “{wrong[0]}”; {known}.")
    for key, value in recipe.settings.items():
        if not isinstance(value, Setting | np.generic):
            raise UsageError(f"{key} takes one number or word, not {value!r}.")
    for key, cause in classical.idle_settings(recipe.method, recipe.settings).items():
        log.warning("%s has no effect on %s %s.", key, recipe.method, cause)
    if recipe.settings and recipe.has_classifier:
        views = np.random.default_rng(0).random((2, 1, recipe.encoder.length))
        fit_classifier(recipe, views, np.arange(2), None, 1)


def fit_classifier(
    recipe: Recipe, views: np.ndarray, labels: np.ndarray, subjects: np.ndarray | None, jobs: int
) -> Any:
    """Fit on `views`, of shape (faces, views, features), for a recipe that has a classifier."""
    builder = _builder(recipe)
    if builder is _identity_ridge and not recipe.branches:
        rows = views.reshape(-1, views.shape[2]).astype(np.float32)
        if len(views) <= MAX_SHIFTED_FACES:
            rows = recipe.encoder.shifted(rows).reshape(-1, views.shape[2])
        labels = np.repeat(labels, len(rows) // len(labels))
    else:
        # One view each: a face's mirror image in another inner fold would be a leak.
        rows = views[:, 0].astype(np.float32)
    data = TrainingSet(rows, labels, subjects, recipe.task == "expression", recipe.seed, jobs)
    settings: dict[str, Any] = {
        key: value for key, value in recipe.settings.items() if key not in recipe.encoder.settings
    }
    try:
        if not recipe.branches:
            return builder(data, **settings)
        fusing = {key: settings.pop(key) for key in _fusion_keys(recipe) if key in settings}
        return _fuse_features(recipe, partial(builder, **settings), data, **fusing)
    except (ValueError, TypeError) as error:
        raise UsageError(f"Cannot fit {recipe.method}: {error}") from error


def _builder(recipe: Recipe) -> Callable[..., Any]:
    ridge = _identity_ridge if recipe.task == "identity" else _expression_ridge
    return ridge if _fusion_keys(recipe) else classical.BUILDERS.get(recipe.method, ridge)


def _fusion_keys(recipe: Recipe) -> tuple[str, ...]:
    """Fused features get a ridge each and these keys, unless the method has its own classifier."""
    has_own = recipe.method in classical.BUILDERS and recipe.method != "fusion"
    return FUSION_KEYS if recipe.branches and not has_own else ()


def _fuse_features(
    recipe: Recipe,
    build: Callable[[TrainingSet], Any],
    data: TrainingSet,
    *,
    fuse: str = "scores",
    C: float = 0.1,
    folds: int = 5,
) -> SVMFusion:
    check_count("folds", folds, at_least=2)
    assert isinstance(recipe.encoder, Joined)
    branches = [
        (name, _Branch(build, span, data.balanced, data.seed))
        for name, span in zip(recipe.branches, recipe.encoder.spans, strict=True)
    ]
    fusion = SVMFusion(branches, fuse=fuse, C=C, cv=folds, enough=ENOUGH_HELD_OUT)
    fusion.set_params(balanced=data.balanced, n_jobs=data.jobs, random_state=data.seed)
    return fusion.fit(data.vectors, data.labels, data.subjects)


class _Branch(BaseEstimator):
    """A method on one kind of features. `fit` gives a plain Pipeline, which can be stored."""

    def __init__(
        self, build: Callable[[TrainingSet], Any], span: slice, balanced: bool, seed: int
    ) -> None:
        self.build, self.span, self.balanced, self.seed = build, span, balanced, seed

    def fit(self, X: np.ndarray, y: np.ndarray, groups: np.ndarray | None = None) -> Pipeline:
        columns = Columns(self.span.start, self.span.stop).fit(X)
        data = TrainingSet(columns.transform(X), y, groups, self.balanced, self.seed)
        return Pipeline([("columns", columns), ("method", self.build(data))])


def _identity_ridge(data: TrainingSet, *, ridge: float = 0.3) -> LinearRidgeClassifier:
    # Balanced, so that a person with one photo is not drowned by one with a hundred.
    return LinearRidgeClassifier(ridge, balanced=True).fit(data.vectors, data.labels)


def _expression_ridge(data: TrainingSet, *, ridge: float = 1.0) -> LinearRidgeClassifier:
    return LinearRidgeClassifier(ridge, balanced=True).fit(data.vectors, data.labels)
