"""The face that the user means by a box, which another program's detector may have drawn."""

from collections.abc import Sequence

import numpy as np

from fewface.core.faces import Box, Detection
from fewface.detection.detections import Detector, as_faces, as_row, moved
from fewface.images.alignment import Transform
from fewface.images.picture import Picture

# How far a box must overlap a face's to mean it.
POINTED_AT = 0.3
# A closer look shows the box and its surroundings in a square of this side.
WINDOW = 160
# Where the landmarks usually lie in a face's box.
USUAL_LANDMARKS = np.array([(0.27, 0.39), (0.73, 0.39), (0.5, 0.58), (0.31, 0.73), (0.69, 0.73)])


def faces_at(
    detector: Detector, picture: Picture, boxes: Sequence[Box], found: list[Detection]
) -> list[Detection]:
    """For each box: one of those `found`, or one that a closer look shows, or else a guess."""
    return [
        _meant(box, found)
        or _meant(box, _around(detector, picture, box))
        or Detection(box, USUAL_LANDMARKS * box[2:] + box[:2], 0)
        for box in boxes
    ]


def _meant(box: Box, faces: list[Detection]) -> Detection | None:
    near = (face for face in faces if face.box.overlap(box) > POINTED_AT)
    return max(near, key=lambda face: face.box.overlap(box), default=None)


def _around(detector: Detector, picture: Picture, box: Box) -> list[Detection]:
    side = max(box.width, box.height)
    corner = complex(box.x + box.width / 2 - side, box.y + box.height / 2 - side)
    to_image = Transform(2 * side / WINDOW, corner)
    rows = [as_row(face) for face in detector.detect(picture.cut(to_image, (WINDOW, WINDOW)))]
    return as_faces(moved(np.array(rows), to_image), picture.image_size) if rows else []
