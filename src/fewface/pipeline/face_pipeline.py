"""Detect, align, encode."""

import math
from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import cached_property

import numpy as np
from PIL import Image

from fewface.core.errors import PictureError
from fewface.core.faces import Box, Detection, Face
from fewface.detection.choice import detector_named
from fewface.detection.detections import Detector
from fewface.detection.pointing import faces_at
from fewface.images.alignment import FACE_SIDE, TEMPLATE, align
from fewface.images.reading import Picture
from fewface.methods.recipe import MAX_CROP_SIDE, Recipe
from fewface.pipeline.framing import Framing

# How many ready-made crops are enough to show how they were framed.
FRAMING_EXAMPLES = 256
# A resized crop keeps its ratio of width to height within this share.
SHAPE_TOLERANCE = 0.15


class FacePipeline:
    """Finds and encodes faces as a recipe says. It needs no labels, and is safe among threads.

    Whether a picture is a ready-made crop is settled here alone. Without `examples`, the pipeline
    is for the very pictures that the recipe was planned for, which are all crops or all photos.
    `examples` gives some of those, so that a face in any other picture can be cut like them.
    """

    def __init__(
        self, recipe: Recipe, examples: Callable[[], list[Image.Image]] | None = None
    ) -> None:
        self.recipe = recipe
        self.encoder = recipe.encoder
        self._examples = examples if recipe.crop_size else None

    @property
    def is_portable(self) -> bool:
        """Whether another machine can make this pipeline from the recipe alone."""
        return self._examples is None

    @cached_property
    def detector(self) -> Detector:
        return detector_named(self.recipe.detector)

    def faces(
        self, picture: Picture, name: str = "the picture", boxes: Sequence[Box] | None = None
    ) -> list[Face]:
        """The faces in any picture, largest first, or one for each of `boxes`.

        Errors call the picture `name`.
        """
        if boxes is None:
            return [self.face_at(picture, found, name) for found in self.detect(picture)]
        pairs = zip(self.detect_at(picture, boxes, name), boxes, strict=True)
        return [replace(self.face_at(picture, found, name), box=box) for found, box in pairs]

    def is_ready_made(self, picture: Picture) -> bool:
        """Whether a picture is known to be a crop without a look at it."""
        size = self.recipe.crop_size
        return size is not None and (self._examples is None or picture.size == size)

    def detect(self, picture: Picture) -> list[Detection]:
        if self.is_ready_made(picture):
            return [whole(picture)]
        detections = self.detector.detect(picture)
        if self.recipe.crop_size and self._is_resized_crop(picture, detections):
            return [whole(picture)]
        return detections

    def detect_at(self, picture: Picture, boxes: Sequence[Box], name: str) -> list[Detection]:
        """The face in each box of the original. Its score is 0 if the detector sees none there."""
        for box in boxes:
            if not box.shared_area(Box(0, 0, *picture.size)):
                raise PictureError(
                    f"No face was found at {list(box)}, which lies outside {name}; "
                    "give x, y, width and height in its pixels."
                )
        scaled = [box.scaled(1 / picture.scale) for box in boxes]
        return faces_at(self.detector, picture, scaled, self.detect(picture) if boxes else [])

    def face_at(self, picture: Picture, detection: Detection, name: str = "the picture") -> Face:
        """Cut out and encode a face that has been found in `picture.image`."""
        box, landmarks = box_in_original(picture, detection), None
        if detection.is_whole_picture:
            crop = picture.preview.copy()
            crop.thumbnail((MAX_CROP_SIDE, MAX_CROP_SIDE))
        else:
            crop = self._cut(picture, detection.landmarks, name)
            landmarks = tuple(map(tuple, (detection.landmarks * picture.scale).tolist()))
        vector, quality = self.encoder.encode(crop)
        return Face(
            box, landmarks, detection.score, crop, quality, vector, model=self.encoder.source
        )

    def face_again(self, picture: Picture, face: Face, name: str = "the picture") -> Face | None:
        """This pipeline's crop and vector for a face that another pipeline found."""
        if face.landmarks is None:
            detections = self.detect(picture)
            return self.face_at(picture, detections[0], name) if detections else None
        box = face.box.scaled(1 / picture.scale)
        detection = Detection(box, np.divide(face.landmarks, picture.scale), face.score)
        return self.face_at(picture, detection, name)

    def crop_to_store(self, picture: Picture, face: Face) -> Image.Image:
        """An aligned crop is stored with its margin, for people and other encoders to see."""
        if face.landmarks is None or self.recipe.crop_size:
            return face.crop
        return align(picture, np.divide(face.landmarks, picture.scale), margin=True)

    def _cut(self, picture: Picture, landmarks: np.ndarray, name: str) -> Image.Image:
        if self.recipe.crop_size is None:
            return align(picture, landmarks)
        if self._framing is None:
            width, height = self.recipe.crop_size
            raise PictureError(
                f"Cannot cut the face in {name} like the gallery's ready-made crops, because no "
                f"face is detected in those; crop it alike, to {width}×{height}."
            )
        return self._framing.cut(picture, landmarks)

    def _is_resized_crop(self, picture: Picture, detections: list[Detection]) -> bool:
        width, height = self.recipe.stored_size
        scale = width / picture.image_size[0]
        if abs(math.log(scale * picture.image_size[1] / height)) > SHAPE_TOLERANCE:
            return False
        if not detections:
            # In a larger picture, the detector would have found the face.
            return max(picture.size) <= max(1.5 * width, 1.5 * height, 64)
        if self._framing is None:
            return detections[0].box.width > picture.image_size[0] / 2
        return self._framing.holds(detections[0].landmarks * scale)

    @cached_property
    def _framing(self) -> Framing | None:
        examples = self._examples() if self._examples else []
        return Framing.of(examples, self.recipe.stored_size, self.detector)


def whole(picture: Picture) -> Detection:
    """Take a picture as a ready-made crop."""
    size = picture.image_size
    return Detection(Box(0, 0, *size), TEMPLATE * size / FACE_SIDE, 1, is_whole_picture=True)


def box_in_original(picture: Picture, detection: Detection) -> Box:
    if detection.is_whole_picture:
        return Box(0, 0, *picture.size)
    return detection.box.scaled(picture.scale)
