"""Whether a face in a video is the person of a track."""

from dataclasses import dataclass, replace

import numpy as np

from fewface.core.faces import Detection, Face
from fewface.core.vectors import unit
from fewface.encoders import FEATURES
from fewface.images.reading import Picture
from fewface.methods.recipe import Recipe
from fewface.pipeline import FacePipeline


@dataclass(frozen=True, eq=False)
class Probe:
    face: Face
    embedding: np.ndarray
    """For telling it from other faces, perhaps by a better encoder than that of `face`."""


class Likeness:
    """`pipeline` gives each probe its face, unless it only serves to find them."""

    def __init__(self, pipeline: FacePipeline, *, only_finds: bool = False) -> None:
        self._judge = _best_judge(pipeline)
        self._pipeline = self._judge if only_finds else pipeline
        assert self._judge.encoder.tracking
        self._thresholds = self._judge.encoder.tracking

    def probe(self, picture: Picture, detection: Detection) -> Probe:
        judged = face = self._judge.face_at(picture, replace(detection, is_whole_picture=False))
        if self._pipeline is not self._judge:
            face = self._pipeline.face_at(picture, detection, "the video")
        return Probe(face, unit(judged.vector.astype(np.float32)))

    def margin(
        self, first: np.ndarray, second: np.ndarray, *, jumped: bool, strict: bool = False
    ) -> float:
        """Positive if two embeddings, or means of them, are one person.

        A face that has `jumped` has less in its favour than one that moved gradually. `strict` is
        for a face that would gain a name, or give one, by joining a track.
        """
        needed = self._thresholds.strict if strict else self._thresholds.usual
        return float(unit(first) @ unit(second)) - needed[jumped]


def _best_judge(own: FacePipeline) -> FacePipeline:
    """The best pipeline at hand for telling faces apart: a network, if landmarks are exact."""
    usable = [own] if own.encoder.tracking and own.encoder.aligned else []
    for features, encoders in FEATURES.items():
        encoder = (
            encoders["identity"].configured(True, {}, (1, 1)) if "identity" in encoders else None
        )
        if encoder and encoder.tracking and all(each.weights.find() for each in encoder.networks):
            usable.append(FacePipeline(Recipe(own.recipe.method, features)))
    return max(usable, key=lambda each: each.encoder.is_learned and own.detector.is_quick)
