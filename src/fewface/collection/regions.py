"""Where a face is, in the terms of the Metadata Working Group (MWG) and in ours.

A `Box` is in the upright picture's pixels. An MWG `Area` is a centre and a size, as shares of the
pixels as they are stored, before the EXIF orientation turns them.
"""

from collections.abc import Sequence
from typing import NamedTuple

from fewface.core.faces import Box

# What each EXIF orientation does to the stored pixels to make them upright, in this order:
# swap rows and columns, mirror left and right, mirror top and bottom.
_STEPS = {
    1: (False, False, False),
    2: (False, True, False),
    3: (False, True, True),
    4: (False, False, True),
    5: (True, False, False),
    6: (True, True, False),
    7: (True, True, True),
    8: (True, False, True),
}
# A picture that was only scaled keeps its shape to within rounding.
SAME_SHAPE = 0.02
# Areas are taken to be in the upright pixels only if they then fit the faces this much better.
STANDARD_ODDS = 1.5


class Area(NamedTuple):
    """A rectangle in the stored pixels, from 0 to 1. `x` and `y` are its centre."""

    x: float
    y: float
    width: float
    height: float

    def marks_same_face(self, other: "Area") -> bool:
        """Programs draw from just the face to the whole head, so only the centres must agree."""
        across, down = abs(self.x - other.x), abs(self.y - other.y)
        return any(across <= area.width / 2 and down <= area.height / 2 for area in (self, other))


class Layout(NamedTuple):
    """A picture's upright size, and the EXIF orientation that made it upright."""

    width: int
    height: int
    orientation: int

    @property
    def stored_size(self) -> tuple[int, int]:
        swapped = _STEPS[self.orientation][0]
        return (self.height, self.width) if swapped else (self.width, self.height)

    def fits(self, width: float, height: float) -> bool:
        """Whether a stated size has this picture's shape. Some programs state the upright one."""
        shapes = [a / b for a, b in (self.stored_size, (self.width, self.height))]
        return not (width and height) or any(
            abs(width / height / s - 1) < SAME_SHAPE for s in shapes
        )

    def face_under(self, area: Area, faces: Sequence[Box]) -> tuple[float, int] | None:
        """How well the face that an area marks fits it, from 0 to 1, and which face that is."""
        under = [
            (face.overlap(self.box_of(area)), number)
            for number, face in enumerate(faces)
            if area.marks_same_face(self.area_of(face))
        ]
        return max(under, default=None)

    def as_stored(self, areas: list[Area], faces: Sequence[Box]) -> list[Area]:
        """One program's areas, in the stored pixels. Some draw on the upright ones, unsaid."""

        def fit(reading: list[Area]) -> float:
            # Any hit counts, since an area may be a mere point.
            return sum(0.1 + hit[0] for area in reading if (hit := self.face_under(area, faces)))

        turned = [self.area_of(self._replace(orientation=1).box_of(area)) for area in areas]
        return turned if fit(turned) > STANDARD_ODDS * fit(areas) else areas

    def area_of(self, box: Box) -> Area:
        """The part of `box` that lies inside the picture."""
        swapped, mirrored, flipped = _STEPS[self.orientation]
        x, width = _centre_and_length(box.x, box.width, self.width)
        y, height = _centre_and_length(box.y, box.height, self.height)
        x, y = 1 - x if mirrored else x, 1 - y if flipped else y
        return Area(y, x, height, width) if swapped else Area(x, y, width, height)

    def box_of(self, area: Area) -> Box:
        swapped, mirrored, flipped = _STEPS[self.orientation]
        x, y, width, height = (area.y, area.x, area.height, area.width) if swapped else area
        x, y = 1 - x if mirrored else x, 1 - y if flipped else y
        left, top = (x - width / 2) * self.width, (y - height / 2) * self.height
        return Box(*map(round, (left, top, width * self.width, height * self.height)))


def _centre_and_length(start: int, length: int, whole: int) -> tuple[float, float]:
    low, high = max(start, 0), min(start + length, whole)
    return (low + high) / 2 / whole, (high - low) / whole
