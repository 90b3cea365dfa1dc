"""Adding an expression to faces that were found for another purpose."""

import os
from collections.abc import Sequence
from dataclasses import replace
from functools import cached_property
from pathlib import Path
from typing import NamedTuple, Protocol

import numpy as np

from fewface.core.errors import UsageError
from fewface.core.faces import Box, Candidate, Decision, Detection, Face
from fewface.datasets import Item
from fewface.detection.cascade import Cascade
from fewface.detection.detections import Detector
from fewface.detection.yunet import YuNet
from fewface.encoders.base import sharpness
from fewface.encoders.expression_network import LABELS, run_network, usual_landmarks
from fewface.gallery import Gallery
from fewface.images.alignment import FACE_SIDE, TEMPLATE, align_to
from fewface.images.reading import Picture
from fewface.matching import Scores
from fewface.matching.expression import decide_expression
from fewface.pipeline import FacePipeline
from fewface.pipeline.bulk import bare
from fewface.pipeline.planning import EXPRESSION_CROPS
from fewface.runtime import weights

BUILTIN = "builtin"


class Reading(NamedTuple):
    """What a reader sees in one face. The mean of several, field by field, is a reading too."""

    ranking: np.ndarray
    reported: np.ndarray
    """Both as in `Scores`, with an entry for each label."""
    quality: float = 1
    faceless: float = 0
    """The probability that there is no face at all."""


class ExpressionReader(Protocol):
    """Scoring and deciding are apart, so that video can average a face's scores in between."""

    path: Path | None
    """The gallery's file, if the labels come from one."""

    @property
    def labels(self) -> Sequence[str]: ...

    def score(self, picture: Picture, face: Face) -> Reading | None:
        """None if the reader sees no face there."""

    def decide(self, reading: Reading) -> Decision: ...


class BuiltinExpressions:
    """Seven labels with their probabilities, from the model that ships with fewface."""

    path: Path | None = None
    labels: Sequence[str] = LABELS

    def score(self, picture: Picture, face: Face) -> Reading:
        # The face is cut again, since its own crop may be framed for another encoder.
        square = align_to(picture, self._landmarks(picture, face), TEMPLATE, (FACE_SIDE,) * 2)
        scores, _, faceless = run_network(np.asarray(square.convert("RGB")))
        return Reading(scores, scores, sharpness(square.convert("L")), float(faceless))

    def decide(self, reading: Reading) -> Decision:
        order = np.argsort(-reading.ranking, kind="stable")
        candidates = tuple(Candidate(LABELS[at], float(reading.reported[at])) for at in order)
        return decide_expression(candidates, reading.quality, reading.faceless)

    def _landmarks(self, picture: Picture, face: Face) -> np.ndarray:
        if face.landmarks is not None:
            return np.divide(face.landmarks, picture.scale)
        # A ready-made crop is known to show a face, but not where.
        found = self._detector.scan(picture.image)
        return found[0].landmarks if found else usual_landmarks(picture.image.size)

    @cached_property
    def _detector(self) -> Detector:
        return YuNet() if weights.available(weights.YUNET) else Cascade()


class GalleryExpressions:
    """The user's own labels, from a gallery that was trained with `--task expression`."""

    def __init__(self, gallery: Gallery) -> None:
        if gallery.snapshot().recipe.task != "expression":
            raise UsageError(
                f"{gallery.file.name} is a gallery of people; train one with `--task expression`."
            )
        self._gallery = gallery
        self.path: Path | None = gallery.path

    @property
    def labels(self) -> Sequence[str]:
        return self._gallery.labels

    def score(self, picture: Picture, face: Face) -> Reading | None:
        snapshot = self._gallery.snapshot()
        if (own := snapshot.pipeline.face_again(picture, face)) is None:
            return None
        ranking, reported, _ = snapshot.matcher.score(own.vector[None])
        return Reading(ranking[0], reported[0], own.quality)

    def decide(self, reading: Reading) -> Decision:
        scores = Scores(reading.ranking, reading.reported)
        return self._gallery.snapshot().matcher.decide(scores, reading.quality, None)


def open_expressions(source: str | os.PathLike[str]) -> ExpressionReader:
    """The text "builtin" is the built-in model. Any other text, and any Path, is a gallery."""
    return BuiltinExpressions() if source == BUILTIN else GalleryExpressions(Gallery(source))


def thumbnail_face(picture: Picture) -> list[Detection]:
    """The face that fills a thumbnail, with a score of 0, or none if the picture is larger.

    Expression sets hold such thumbnails, cut so tightly that detectors miss some of their faces.
    """
    if max(picture.size) > EXPRESSION_CROPS:
        return []
    return [Detection(Box(0, 0, *picture.size), usual_landmarks(picture.size), 0)]


def suits_workers(reader: ExpressionReader | None) -> bool:
    """A gallery's reader stays in this process, since scikit-learn would swell each worker."""
    return not isinstance(reader, GalleryExpressions)


def with_expressions(
    reader: ExpressionReader | None, picture: Picture, faces: Sequence[Face]
) -> list[Face]:
    if reader is None:
        return list(faces)
    pairs = ((face, reader.score(picture, face)) for face in faces)
    return [replace(f, expression=reader.decide(r).about(f) if r else None) for f, r in pairs]


def faces_in(reader: ExpressionReader | None, pipeline: FacePipeline, item: Item) -> list[Face]:
    """All that naming needs of a picture."""
    faces = pipeline.faces(picture := item.read(), item.name)
    return list(map(bare, with_expressions(reader, picture, faces)))
