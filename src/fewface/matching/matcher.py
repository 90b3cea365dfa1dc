"""What matching people and matching expressions share: a classifier that ranks the labels."""

from abc import ABC, abstractmethod
from collections.abc import Mapping, Sequence
from copy import copy
from dataclasses import dataclass, replace
from typing import Any, NamedTuple, Self

import numpy as np

from fewface.core.faces import Candidate, Decision, Face, Match
from fewface.core.parallel import blas_threads
from fewface.core.vectors import codes_of
from fewface.matching.judge import DEFAULT_RATE
from fewface.matching.threshold import Threshold
from fewface.methods.recipe import Recipe

# With fewer faces, a fit gains nothing from threads inside its matrix products.
MANY_FACES = 3000
_CLASSIFIER = "classifier/"


@dataclass(frozen=True)
class LabelledFaces:
    """The faces to learn from. Every label has at least one."""

    labels: Sequence[str]
    classes: np.ndarray
    """Each face's index in `labels`."""
    views: np.ndarray
    """Of shape (faces, views, features), from `Encoder.views`."""
    qualities: np.ndarray
    subjects: Sequence[str | None] = ()
    """Who each face is, where the labels are expressions."""

    @property
    def subject_codes(self) -> np.ndarray | None:
        """None if no subject is known. Otherwise a face without one counts as its own subject."""
        if not any(self.subjects):
            return None
        return codes_of(each or row for row, each in enumerate(self.subjects))


class Scores(NamedTuple):
    """A column per label, and a row per face unless they are one face's."""

    ranking: np.ndarray
    """The classifier's scores, which order the labels."""
    reported: np.ndarray
    """What the user sees: the similarity to a person, or an expression's share of 1."""
    pairing: np.ndarray = np.empty(0)
    """For people, the three numbers of the face's `Pairing` with the one who ranks first."""

    def at(self, row: int) -> "Scores":
        return Scores(*(each[row] for each in self))


class Matcher(ABC):
    """Made by `fit` or `from_arrays`. It never changes, so any number of threads may use it."""

    def __init__(
        self,
        recipe: Recipe,
        faces: LabelledFaces,
        classifier: Any = None,
        stored: Mapping[str, np.ndarray] | None = None,
    ) -> None:
        self.recipe = recipe
        self.faces = faces
        self.classifier = classifier
        self._calibrate(stored or {})

    @classmethod
    def fit(cls, recipe: Recipe, faces: LabelledFaces, jobs: int = 1) -> Self:
        classifier, threads = None, jobs if len(faces.classes) >= MANY_FACES else 1
        if recipe.has_classifier and len(faces.labels) > 1:
            from fewface.methods.classifiers import fit_classifier

            subjects = faces.subject_codes if recipe.task == "expression" else None
            with blas_threads(threads):
                classifier = fit_classifier(recipe, faces.views, faces.classes, subjects, jobs)
        with blas_threads(threads):
            return cls(recipe, faces, classifier)

    def to_arrays(self) -> dict[str, np.ndarray]:
        if self.classifier is None:
            return {}
        from fewface.learn.storage import to_arrays

        return {_CLASSIFIER + name: a for name, a in to_arrays(self.classifier).items()}

    @classmethod
    def from_arrays(
        cls, recipe: Recipe, faces: LabelledFaces, arrays: Mapping[str, np.ndarray]
    ) -> Self:
        """Raise ValueError if the arrays do not fit the recipe and the faces."""
        classifier = None
        if any(name.startswith(_CLASSIFIER) for name in arrays):
            from fewface.learn.storage import from_arrays

            classifier = from_arrays({k.removeprefix(_CLASSIFIER): a for k, a in arrays.items()})
            classes = np.arange(len(faces.labels))
            fits = np.array_equal(getattr(classifier, "classes_", ()), classes)
            if not fits or classifier.n_features_in_ != faces.views.shape[2]:
                raise ValueError("its model belongs to other faces")
        return cls(recipe, faces, classifier, arrays)

    def relabelled(self, labels: Sequence[str]) -> Self:
        """No name reaches a fitted model, so new spellings need no new fit."""
        matcher = copy(self)
        matcher.faces = replace(self.faces, labels=labels)
        return matcher

    def match(self, faces: Sequence[Face], rate: float | None = DEFAULT_RATE) -> list[Match]:
        """Match the faces of one picture. With no false-match `rate`, each gets its best label."""
        if not faces:
            return []
        scores = self.score(np.stack([face.vector for face in faces]))
        decisions = self.decide_together(scores, [face.quality for face in faces], rate)
        return [each.about(face) for each, face in zip(decisions, faces, strict=True)]

    def decide_together(
        self, scores: Scores, qualities: Sequence[float], rate: float | None
    ) -> list[Decision]:
        """`decide` for the faces of one picture."""
        return [self.decide(scores.at(row), each, rate) for row, each in enumerate(qualities)]

    @abstractmethod
    def score(self, vectors: np.ndarray) -> Scores: ...

    @abstractmethod
    def decide(self, scores: Scores, quality: float, rate: float | None) -> Decision:
        """The answer for one face, given its row of scores."""

    def threshold(self, rate: float = DEFAULT_RATE) -> Threshold | None:
        """None where no face is unknown."""
        return None

    @abstractmethod
    def _calibrate(self, stored: Mapping[str, np.ndarray]) -> None:
        """Take what `to_arrays` gave from `stored`, and compute whatever is not there."""

    def _classify(self, vectors: np.ndarray) -> np.ndarray:
        from fewface.learn import class_scores

        return class_scores(self.classifier, vectors.astype(np.float32))

    def _candidates(self, scores: Scores, count: int) -> tuple[Candidate, ...]:
        best = _best_first(scores.ranking, count)
        # A runner-up is reported as no more alike than those ranked above it.
        reported = np.minimum.accumulate(scores.reported[best]).tolist()
        return tuple(map(Candidate, [self.faces.labels[index] for index in best], reported))


def stored_number(arrays: Mapping[str, np.ndarray], name: str) -> float | None:
    if name not in arrays:
        return None
    if arrays[name].size != 1 or not np.isfinite(arrays[name]).all():
        raise ValueError(f"its {name} is no number")
    return float(arrays[name].item())


def _best_first(scores: np.ndarray, count: int) -> np.ndarray:
    """The indices of the highest scores, ties going to the first, without sorting them all."""
    floor = np.partition(scores, -count)[-count] if len(scores) > count else -np.inf
    contenders = np.flatnonzero(scores >= floor)
    return contenders[np.argsort(-scores[contenders], kind="stable")[:count]]
