"""The classifier that each recipe fits. Importing this module loads scikit-learn."""

import inspect
import logging
from collections.abc import Callable
from typing import Any

import numpy as np

from fewface.core.errors import UsageError
from fewface.learn.ridge import LinearRidgeClassifier
from fewface.methods import classical
from fewface.methods.recipe import Recipe, Setting
from fewface.methods.training_set import TrainingSet

log = logging.getLogger("fewface")

# Shifted copies stand in for missing photos. In a large set they would only cost time.
MAX_SHIFTED_FACES = 500


def setting_keys(recipe: Recipe) -> list[str]:
    own = list(inspect.signature(_builder(recipe)).parameters)[1:] if recipe.has_classifier else []
    return [*own, *recipe.encoder.settings]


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
        fit_classifier(recipe, np.eye(2, recipe.encoder.length)[:, None], np.arange(2), None, 1)


def fit_classifier(
    recipe: Recipe, views: np.ndarray, labels: np.ndarray, subjects: np.ndarray | None, jobs: int
) -> Any:
    """Fit on `views`, of shape (faces, views, features), for a recipe that has a classifier."""
    builder = _builder(recipe)
    if builder is _identity_ridge:
        rows = views.reshape(-1, views.shape[2]).astype(np.float32)
        if len(views) <= MAX_SHIFTED_FACES:
            rows = recipe.encoder.shifted(rows).reshape(-1, views.shape[2])
        labels = np.repeat(labels, len(rows) // len(labels))
    else:
        # One view each: a face's mirror image in another inner fold would be a leak.
        rows = views[:, 0].astype(np.float32)
    data = TrainingSet(rows, labels, subjects, recipe.task == "expression", recipe.seed, jobs)
    settings = {
        key: value for key, value in recipe.settings.items() if key not in recipe.encoder.settings
    }
    try:
        return builder(data, **settings)
    except (ValueError, TypeError) as error:
        raise UsageError(f"Cannot fit {recipe.method}: {error}") from error


def _builder(recipe: Recipe) -> Callable[..., Any]:
    ridge = _identity_ridge if recipe.task == "identity" else _expression_ridge
    return classical.BUILDERS.get(recipe.method, ridge)


def _identity_ridge(data: TrainingSet, *, ridge: float = 0.3) -> LinearRidgeClassifier:
    # Balanced, so that a person with one photo is not drowned by one with a hundred.
    return LinearRidgeClassifier(ridge, balanced=True).fit(data.vectors, data.labels)


def _expression_ridge(data: TrainingSet, *, ridge: float = 1.0) -> LinearRidgeClassifier:
    return LinearRidgeClassifier(ridge, balanced=True).fit(data.vectors, data.labels)
