"""Which faces a blurred copy hides, in photos and in videos. When in doubt, it hides."""

from collections.abc import Iterable, Sequence

from fewface.core.errors import UsageError
from fewface.core.faces import LOOK_ALIKE, STRANGER, Box, Detection, Match
from fewface.core.text import label_key
from fewface.gallery import Snapshot
from fewface.images.picture import Picture

# The false-match rate of a blurred copy, in which a stranger who gets a name stays visible.
BLUR_RATE = 0.001
# A face may be someone whom it resembles more than this share of a gallery's strangers do.
RESEMBLANCE_RATE = 0.5
# A doubtful detection that lies this far inside a face is a part of that face.
WITHIN = 0.7
# What passes the detector's closer look is a face, unless its log-odds of being human are as low as
# an animal's; blurred faces come near that. With this score it is one in any case.
ANIMAL, SURE_SCORE = -3.5, 0.8
# What fails it, as hands, cloth and leaves do, needs these log-odds, and this share of a quality
# that is poor.
HUMAN, FACELESS = 2, 0.25


class Concealment:
    """Hides everyone who is not named; or with `only`, everyone who may be one of those people."""

    def __init__(self, snapshot: Snapshot, closed_set: bool, only: Iterable[str] = ()) -> None:
        threshold = snapshot.matcher.threshold(RESEMBLANCE_RATE)
        if threshold is None or closed_set:
            raise UsageError("Every face would be named; --blur needs people, and no --closed-set.")
        self._pipeline, self._resemblance = snapshot.pipeline, threshold.prior
        labels = {label_key(label): label for label in snapshot.matcher.faces.labels}
        self._only = set()
        for name in only:
            if label_key(name) not in labels:
                raise UsageError(f"The gallery has nobody called {name}; `fewface info` lists all.")
            self._only.add(labels[label_key(name)])
        if self._only and not snapshot.pipeline.encoder.is_learned:
            raise UsageError(
                f"{snapshot.recipe.method} misses people too often to hide only some of them; "
                "train with the method sface, or hide everyone who is not enrolled."
            )

    def hides(self, match: Match) -> bool:
        if not self._only:
            return match.label is None
        if match.label is None and match.reason not in {STRANGER, LOOK_ALIKE}:
            return True
        # A named face is in doubt only if it would earn the other name too, as a twin's does.
        bar = match.threshold if match.label and match.threshold else self._resemblance
        alike = {label for label, score in match.candidates if score >= bar}
        return not self._only.isdisjoint({match.label, *alike})

    def doubtful(self, picture: Picture, faces: Sequence[Box], any_turn: bool = True) -> list[Box]:
        """What might be a face, beside `faces`. All boxes are in the original's pixels."""
        found = self._pipeline.detector.candidates(picture, any_turn=any_turn)
        boxes = ((each.box.scaled(picture.scale), each) for each in found)
        others = (pair for pair in boxes if not any(_is_part(pair[0], face) for face in faces))
        return [box for box, each in others if self._may_be_face(picture, each)]

    def _may_be_face(self, picture: Picture, found: Detection) -> bool:
        pipeline = self._pipeline
        if found.score >= SURE_SCORE or not pipeline.encoder.is_learned:
            return True
        face, poor = pipeline.face_at(picture, found), pipeline.recipe.prior.poor_quality
        humanity = pipeline.encoder.humanity(face.vector[None]).item()
        if found.score > 0:
            return humanity > ANIMAL
        return humanity > HUMAN and face.quality >= FACELESS * poor


def _is_part(box: Box, face: Box) -> bool:
    return box.overlap(face) > 0.4 or box.shared_area(face) > WITHIN * box.area
