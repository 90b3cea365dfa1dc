"""What is found in a picture, and what is said about it."""

from __future__ import annotations

from collections.abc import Iterable
from contextlib import suppress
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any, NamedTuple, TypeAlias

from fewface.core.errors import UsageError

if TYPE_CHECKING:
    import numpy as np
    from PIL import Image

Landmarks: TypeAlias = tuple[tuple[float, float], ...]
"""Five (x, y) points: the eyes, the nose and the mouth's corners, left before right."""

STRANGER, LOOK_ALIKE, POOR_QUALITY = "stranger", "look_alike", "poor_quality"
CROWDED, LOW_SCORE, NO_FACE = "crowded", "low_score", "no_face"
REASONS = {
    STRANGER: "nobody we know",
    LOOK_ALIKE: "alike, but not enough",
    POOR_QUALITY: "too poor to tell",
    CROWDED: "too like others of its kind to tell",
    LOW_SCORE: "no label stands out",
    NO_FACE: "probably not a face",
}
"""Why a face is unknown, or an expression unsure: each `Match.reason` in words."""


class Box(NamedTuple):
    """A rectangle in the upright picture's pixels."""

    x: int
    y: int
    width: int
    height: int

    @classmethod
    def of(cls, numbers: Any) -> Box:
        """A box that a user gave."""
        with suppress(TypeError, ValueError, OverflowError):
            box = cls(*map(round, numbers))
            if min(box[2:]) > 0 and max(map(abs, box)) < 2**24:
                return box
        raise UsageError(f"{numbers!r} is not a box; give x, y, width and height, in pixels.")

    @classmethod
    def each_of(cls, boxes: Any) -> list[Box]:
        if not isinstance(boxes, Iterable):
            raise UsageError(f"{boxes!r} is not a list of boxes; write [(x, y, width, height)].")
        return list(map(cls.of, boxes))

    def scaled(self, factor: float) -> Box:
        x, y, width, height = (round(value * factor) for value in self)
        return Box(x, y, max(width, 1), max(height, 1))

    @property
    def area(self) -> int:
        return self.width * self.height

    def shared_area(self, other: Box) -> int:
        x, y, width, height = other
        across = min(self.x + self.width, x + width) - max(self.x, x)
        down = min(self.y + self.height, y + height) - max(self.y, y)
        return max(across, 0) * max(down, 0)

    def overlap(self, other: Box) -> float:
        """The area that two boxes share, as a part of the area that they cover."""
        shared = self.shared_area(other)
        return shared / max(self.area + Box(*other).area - shared, 1)


@dataclass(frozen=True, eq=False)
class Detection:
    """Where a detector saw a face, in the pixels of the image that it was given."""

    box: Box
    landmarks: np.ndarray
    """Five (x, y) rows, in the order of `Landmarks`."""
    score: float
    """The detector's confidence, from 0 to 1."""
    is_whole_picture: bool = False
    """Whether the picture is a ready-made crop, so that the landmarks are only the usual ones."""


@dataclass(frozen=True, eq=False)
class Face:
    """A face in a picture, with all that is known about it before it is named.

    >>> for face in fewface.detect("party.jpg"):
    ...     print(face.box, face.quality, face.vector.shape)
    """

    box: Box
    landmarks: Landmarks | None
    """In the upright picture's pixels. None when the whole picture is a ready-made crop."""
    score: float
    """The detector's confidence, from 0 to 1."""
    crop: Image.Image = field(repr=False)
    """What the encoder was given: the face, turned upright and scaled."""
    quality: float
    """How recognisable the face is, from 0 to 1."""
    vector: np.ndarray = field(repr=False)
    """For `fewface.compare` and `Recognizer.identify_faces`. A dot product is not their score."""
    expression: Match | None = None
    model: str | None = field(default=None, repr=False)
    """What gave the vector: a network's SHA-256, or the name of other features."""

    def to_dict(self, *, vector: bool = False) -> dict[str, Any]:
        """The form that JSON output takes."""
        fields = _place(self) | {"score": round(self.score, 4)}
        if vector:
            fields["vector"] = self.vector.astype(float).round(6).tolist()
            fields["model"] = self.model
        return fields | _expression(self)


class Candidate(NamedTuple):
    label: str
    score: float


class Decision(NamedTuple):
    """A matcher's answer: the fields of a `Match` that say who, and not where."""

    label: str | None
    score: float
    threshold: float | None
    candidates: tuple[Candidate, ...]
    reason: str | None = None
    unsure: bool | None = None

    def about(self, face: Face) -> Match:
        return Match(**self._asdict(), box=face.box, landmarks=face.landmarks, quality=face.quality)


@dataclass(frozen=True)
class Match:
    """One face and its label. For a stranger the label is None, and the match is false.

    >>> [match] = people.identify("ann.jpg")
    >>> match.label, match.status, match.score >= match.threshold
    ('Ann', 'match', True)
    """

    label: str | None
    score: float
    """For the first candidate, whether or not it was accepted. Higher is more alike."""
    threshold: float | None
    """The score that a name needs, or None when every face gets its best label."""
    box: Box
    candidates: tuple[Candidate, ...]
    expression: Match | None = None
    landmarks: Landmarks | None = None
    """In the upright picture's pixels. None when the whole picture is a ready-made crop."""
    quality: float = 1.0
    """How recognisable the face is, from 0 to 1."""
    reason: str | None = None
    """Why the face is unknown: "stranger", "look_alike", "poor_quality" or "crowded". Or why an
    expression is unsure: "low_score", "poor_quality" or "no_face"."""
    unsure: bool | None = None
    """Whether an expression's label is in doubt. None for a person, who is unknown if in doubt."""

    def __bool__(self) -> bool:
        return self.label is not None

    @property
    def caption(self) -> str:
        """The label as a drawing shows it."""
        return (self.label or "unknown") + ("?" if self.unsure else "")

    @property
    def status(self) -> str:
        return "unknown" if self.label is None else "match"

    def to_dict(self) -> dict[str, Any]:
        """The form that JSON output takes."""
        return {
            "status": self.status,
            "label": self.label,
            **({} if self.unsure is None else {"unsure": self.unsure}),
            "reason": self.reason,
            "score": round(self.score, 4),
            "threshold": None if self.threshold is None else round(self.threshold, 4),
            **_place(self),
            "candidates": [
                {"label": label, "score": round(score, 4)} for label, score in self.candidates
            ],
            **_expression(self),
        }


def _place(face: Face | Match) -> dict[str, Any]:
    landmarks = face.landmarks and [[round(x, 1), round(y, 1)] for x, y in face.landmarks]
    return {"box": list(face.box), "landmarks": landmarks, "quality": round(face.quality, 3)}


def _expression(face: Face | Match) -> dict[str, Any]:
    if face.expression is None:
        return {}
    fields, keys = face.expression.to_dict(), ("label", "score", "unsure", "reason", "candidates")
    return {"expression": {key: fields.get(key) for key in keys}}


class _Verdict(NamedTuple):
    same: bool
    score: float
    threshold: float


class Verification(_Verdict):
    """Whether two pictures show one person: true if they do.

    It unpacks to `same`, `score` and `threshold`.

    >>> result = Recognizer.verify("couple.jpg", "ann.jpg")
    >>> result.same, result.faces, result.boxes[0]
    (True, (2, 1), Box(x=92, y=121, width=160, height=205))
    """

    reason: str | None = None
    """Why they are not called the same, as in `Match.reason`."""
    faces: tuple[int, ...] = ()
    """How many faces each picture shows."""
    boxes: tuple[Box, ...] = ()
    """The face that was taken from each picture."""
    qualities: tuple[float, ...] = ()

    def __bool__(self) -> bool:
        return self.same

    def to_dict(self) -> dict[str, Any]:
        """The form that JSON output takes."""
        return self._asdict() | {
            "reason": self.reason,
            "faces": list(self.faces),
            "boxes": [list(box) for box in self.boxes],
            "qualities": [round(quality, 3) for quality in self.qualities],
        }
