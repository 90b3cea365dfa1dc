"""Whether a face in a video is the person of a track."""

from dataclasses import dataclass, replace

import numpy as np

from fewface.core.faces import Detection, Face
from fewface.core.vectors import unit
from fewface.images.reading import Picture
from fewface.matching.judge import Judge
from fewface.methods.recipe import Recipe
from fewface.pipeline import FacePipeline
from fewface.runtime import weights

# How rarely two strangers may score as high as a face must to join a track. The first of a pair is
# for a face that moved gradually, and the second for one that jumped. The second pair is for a face
# that would gain a name, or give one, by joining.
RATES = (3e-4, 1e-5), (1e-6, 1e-9)
# Without a network, a turn of the head changes more than another person does, and light counts too.
RATES_WITHOUT_NETWORK = (0.5, 1e-5), (3e-4, 1e-12)


@dataclass(frozen=True, eq=False)
class Probe:
    face: Face
    embedding: np.ndarray
    """For telling it from other faces, perhaps by a better encoder than that of `face`."""


class Reidentifier:
    """`pipeline` gives each probe its face, unless it only serves to find them."""

    def __init__(self, pipeline: FacePipeline, *, only_finds: bool = False) -> None:
        self._own = _best_at_hand(pipeline)
        self._pipeline = self._own if only_finds else pipeline
        self._judge = Judge.of(self._own.recipe)
        rates = RATES if self._own.encoder.is_learned else RATES_WITHOUT_NETWORK
        self._levels = [list(map(self._judge.level, pair)) for pair in rates]

    def probe(self, picture: Picture, detection: Detection) -> Probe:
        own = face = self._own.face_at(picture, replace(detection, is_whole_picture=False))
        if self._pipeline is not self._own:
            face = self._pipeline.face_at(picture, detection, "the video")
        return Probe(face, self._own.encoder.comparable(own.vector[None])[0])

    def margin(
        self, probe: np.ndarray, others: np.ndarray, *, jumped: bool, strict: bool = False
    ) -> np.ndarray:
        """For each of `others`, positive if it is the same person. Any may be a sum of several."""
        sets = self._judge.of_rows(unit(np.vstack([probe, others])))
        return self._judge.scores(sets[:1], sets[1:])[0] - self._levels[strict][jumped]


def _best_at_hand(own: FacePipeline) -> FacePipeline:
    """The gallery's network; or else SFace, which needs exact landmarks; or else gradients."""
    if own.recipe.task == "identity" and own.encoder.is_learned and own.encoder.aligned:
        return own
    is_exact = own.detector.has_exact_landmarks
    features = "sface" if is_exact and weights.SFACE.find() else "gradient"
    return FacePipeline(Recipe(features, features, detector="yunet" if is_exact else "cascade"))
