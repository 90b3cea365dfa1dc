"""A user's own scikit-learn classifier, as a method to evaluate."""

from collections.abc import Mapping
from typing import Any

import numpy as np
from sklearn.base import clone, is_classifier
from sklearn.pipeline import Pipeline
from sklearn.utils.validation import has_fit_parameter

from fewface.core.errors import UsageError
from fewface.learn import class_scores
from fewface.matching import LabelledFaces

MAX_NAME_LENGTH = 40


def name_of(estimator: Any) -> str:
    """Such as “SVC(C=10)” or “PCA + SVC”."""
    if isinstance(estimator, type) or not hasattr(estimator, "__sklearn_tags__"):
        raise UsageError(
            f"{estimator!r} is no method; give a name such as “eigenfaces”, or a scikit-learn "
            "classifier such as SVC()."
        )
    if not is_classifier(estimator):
        raise UsageError(f"{type(estimator).__name__} is no classifier; end a Pipeline with one.")
    if isinstance(estimator, Pipeline):
        return " + ".join(type(step).__name__ for _, step in estimator.steps)
    return text if len(text := repr(estimator)) <= MAX_NAME_LENGTH else type(estimator).__name__


class FittedEstimator:
    """Ranks the labels as the estimator does, with its own prediction always first."""

    def __init__(
        self, estimator: Any, settings: Mapping[str, Any], faces: LabelledFaces, seed: int
    ) -> None:
        """Fit a copy. A `random_state` that was left open takes the seed."""
        own = {key: value for key, value in settings.items() if key in estimator.get_params()}
        copy, extra = clone(estimator), {}
        try:
            copy.set_params(**clone(own, safe=False))
            for key, value in copy.get_params().items():
                if key.endswith("random_state") and value is None:
                    copy.set_params(**{key: seed})
            if has_fit_parameter(copy, "groups") and any(faces.subjects):
                extra["groups"] = faces.subject_codes
            self.estimator = copy.fit(faces.views[:, 0].astype(np.float32), faces.classes, **extra)
        except (AttributeError, TypeError, ValueError) as error:
            raise UsageError(f"Cannot fit {name_of(estimator)}: {error}") from error

    def decision_function(self, X: np.ndarray) -> np.ndarray:
        scores = np.nan_to_num(class_scores(self.estimator, X)).astype(np.float64)
        if scores.shape[1] != len(self.estimator.classes_):
            # An SVC can give a column for each pair of classes instead.
            scores = np.zeros((len(X), len(self.estimator.classes_)))
        # `predict` may break ties in another way than the scores do.
        scores[np.arange(len(X)), self.estimator.predict(X)] = np.nextafter(scores.max(1), np.inf)
        return scores
