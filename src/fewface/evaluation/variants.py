"""The methods to compare, each with the settings that it takes."""

from collections.abc import Mapping
from dataclasses import replace
from typing import Any, NamedTuple

from fewface.core.errors import UsageError
from fewface.encoders.pixels import Pixels
from fewface.evaluation.own_estimator import FittedEstimator
from fewface.evaluation.request import Request, assignment, written
from fewface.matching import MATCHERS, LabelledFaces, Matcher
from fewface.methods.catalogue import METHODS
from fewface.methods.classifiers import check_settings, setting_keys
from fewface.methods.recipe import Recipe, Setting
from fewface.pipeline.planning import Data, plan

CLASSICAL = "eigenfaces"
"""An estimator gets the features, the detector and the limits of this method."""


class Variant(NamedTuple):
    """One method with one choice of settings."""

    method: str
    """As it was asked for, so perhaps `auto`, or the name of an estimator."""
    recipe: Recipe
    swept: Mapping[str, Setting]
    estimator: Any = None
    """The user's own classifier, which stands in for the recipe's method."""

    @property
    def name(self) -> str:
        chosen = [f"({self.recipe.method})"] if self.method == "auto" else []
        return " ".join([self.method, *chosen, *map(assignment, self.swept.items())])

    @property
    def learner(self) -> str:
        """What is fitted."""
        return self.recipe.method if self.estimator is None else self.method

    def describe(self) -> str:
        return self.recipe.describe().replace(self.recipe.method, self.learner, 1)

    def to_dict(self) -> dict[str, Any]:
        """An estimator's setting can be any object, which JSON gets as text."""
        settings = {
            key: value if isinstance(value, Setting) else written(value)
            for key, value in self.recipe.settings.items()
        }
        return self.recipe.to_dict() | {"method": self.learner, "settings": settings}

    def fit(self, faces: LabelledFaces, jobs: int) -> Matcher:
        recipe, kind = self.recipe, MATCHERS[self.recipe.task]
        if self.estimator is None or len(faces.labels) < 2:
            return kind.fit(recipe, faces, jobs)
        fitted = FittedEstimator(self.estimator, recipe.settings, faces, recipe.seed)
        return kind(recipe, faces, fitted)


def plan_variants(data: Data, request: Request) -> list[Variant]:
    """A setting goes to those of the methods that have it, and at least one must."""
    methods, settings, sweep = request.methods, request.settings, request.sweep
    encoders: list[dict[str, Setting]] = [{}]
    if sweep and sweep.key == "features":
        encoders, sweep = [{"features": value} for value in sweep.values], None
    asked = [*settings, sweep.key] if sweep else list(settings)
    # A setting such as `size` selects pixels, where expressions would get better features.
    sets_pixels = any(key in Pixels.settings for key in asked)
    variants = []
    valid: dict[str, None] = {}
    for method, estimator in methods.items():
        planned = method if estimator is None else CLASSICAL
        on_pixels = planned != "auto" and METHODS[planned].features == Pixels.name
        for encoder in encoders:
            features = written(encoder["features"]) if encoder else request.features
            if features is None and sets_pixels and on_pixels:
                features = Pixels.name
            recipe = plan(data, planned, features, request.detector, seed=request.seed)
            if estimator is None:
                keys = setting_keys(recipe)
            else:
                keys = [*estimator.get_params(), *recipe.encoder.settings]
            valid |= dict.fromkeys(keys)
            own = {key: value for key, value in settings.items() if key in keys}
            steps = [{sweep.key: v} for v in sweep.values] if sweep and sweep.key in keys else [{}]
            variants += [
                Variant(method, replace(recipe, settings=own | step), encoder | step, estimator)
                for step in steps
            ]
    if wrong := [key for key in asked if key not in valid]:
        known = f"the keys are {', '.join(valid)}" if valid else "there are none to set"
        raise UsageError(f"There is no setting “{wrong[0]}” for {' or '.join(methods)}; {known}.")
    for variant in variants:
        if variant.estimator is None:
            check_settings(variant.recipe)
    return variants
