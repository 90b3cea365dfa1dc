"""What the detectors share: their interface, and rows of results.

A row is a score, a box (centre x, centre y, width, height) and five (x, y) landmarks.
"""

import cmath
import math
from typing import ClassVar, Protocol

import numpy as np
from PIL import Image

from fewface.core.faces import Box, Detection
from fewface.images.alignment import TEMPLATE, Transform
from fewface.images.picture import Picture
from fewface.runtime.network import Network

SCORE, CENTRE, SIZE, LANDMARKS = 0, slice(1, 3), slice(3, 5), slice(5, 15)
NO_ROWS = np.empty((0, 15))

_UPRIGHT = (TEMPLATE - TEMPLATE.mean(axis=0)) @ (1, 1j)


class Detector(Protocol):
    """Finds faces. Its results are largest first, in the pixels of an image or `Picture.image`."""

    networks: ClassVar[tuple[Network, ...]]
    is_quick: ClassVar[bool]
    """Whether it is cheap and steady enough to be asked about every frame of a video."""
    has_exact_landmarks: ClassVar[bool]
    """Whether it finds the landmarks themselves, and does not guess them from a box."""

    def detect(self, image: Picture | Image.Image) -> list[Detection]:
        """The faces in `image`, however they are turned."""

    def scan(self, image: Image.Image, shrink: int = 1) -> list[Detection]:
        """The upright faces alone. To be quick, it may miss those `shrink` times the smallest."""

    def follow(self, image: Picture | Image.Image, face: Detection) -> Detection | None:
        """The face near where `face` was in an earlier frame, at about the same angle."""

    def candidates(self, image: Picture | Image.Image, any_turn: bool = True) -> list[Detection]:
        """What might be a face, for hiding faces. One that fails a closer look has the score 0."""


def roll(row: np.ndarray) -> float:
    """How far a face's landmarks lean clockwise, in radians."""
    return cmath.phase(np.vdot(_UPRIGHT, row[LANDMARKS].view(complex)))


def quarter_turn(row: np.ndarray) -> int:
    """The nearest number of quarter turns to a face's `roll`, from 0 to 3."""
    return round(roll(row) / (math.pi / 2)) % 4


def moved(rows: np.ndarray, similarity: Transform) -> np.ndarray:
    factor, result = complex(similarity.factor), rows.copy()
    points = result[:, 1:].view(complex)
    points *= factor
    points += similarity.shift
    on_its_side = abs(factor.imag) > abs(factor.real)
    result[:, SIZE] = rows[:, SIZE][:, :: -1 if on_its_side else 1] * abs(factor)
    return result


def shrunk(image: Image.Image, long_side: int) -> tuple[Image.Image, Transform]:
    """`image` at another size, and the map from that back to `image`."""
    whole = max(image.size) // long_side
    if whole and max(image.size) // whole == long_side:
        # Averaging whole blocks is several times as quick as resizing.
        return image.reduce(whole) if whole > 1 else image, Transform.scaling(whole)
    factor = max(image.size) / long_side
    size = max(round(image.width / factor), 1), max(round(image.height / factor), 1)
    return image.resize(size, Image.Resampling.BILINEAR, reducing_gap=1), Transform.scaling(factor)


def turned(image: Image.Image, degrees: int) -> tuple[Image.Image, Transform]:
    """`image` turned anticlockwise, and the map from that back to `image`."""
    result = image.rotate(degrees, Image.Resampling.BILINEAR, expand=True)
    return result, Transform.turning(math.radians(degrees), result.size, image.size)


def merged(rows: np.ndarray, tolerance: float = 0, most: float = math.inf) -> np.ndarray:
    """One row per face, best first: the mean of its rows within `tolerance` of the best score."""
    if len(rows) < 2:
        return rows
    rows = rows[np.argsort(-rows[:, SCORE], kind="stable")]
    kept: list[np.ndarray] = []
    while len(rows) and len(kept) < most:
        overlap, is_same_face = _overlaps(rows, rows[0])
        alike = (overlap > 0.6) & (rows[:, SCORE] >= rows[0, SCORE] - tolerance)
        face = (alike / np.count_nonzero(alike)) @ rows
        face[SCORE] = rows[0, SCORE]
        kept.append(face)
        rows = rows[~is_same_face]
    return np.array(kept)


def apart(rows: np.ndarray, faces: np.ndarray) -> np.ndarray:
    """The rows that are none of `faces`, nor a part of one with a lower score."""
    for face in faces:
        rows = rows[~_overlaps(rows, face)[1] | (rows[:, SCORE] > face[SCORE])]
    return rows


def _overlaps(rows: np.ndarray, face: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Each box's intersection over union with `face`, and whether the two are one face."""
    sizes, size = rows[:, SIZE], face[SIZE]
    reach = (sizes + size) / 2 - np.abs(rows[:, CENTRE] - face[CENTRE])
    across, down = np.maximum(np.minimum(reach, np.minimum(sizes, size)), 0).T
    shared, areas, area = across * down, sizes[:, 0] * sizes[:, 1], size[0] * size[1]
    overlap = shared / (areas + area - shared)
    # A box mostly inside another is a part of that face, seen at the wrong scale.
    return overlap, (overlap > 0.3) | (shared > 0.7 * np.minimum(areas, area))


def as_row(face: Detection) -> np.ndarray:
    x, y, width, height = face.box
    box = x + width / 2, y + height / 2, width, height
    return np.array([face.score, *box, *face.landmarks.ravel().tolist()], float)


def as_face(row: np.ndarray, size: tuple[int, int]) -> Detection | None:
    """A face with its box kept inside a picture of `size`, or None if it lies outside."""
    score, x, y, width, height = row[:5].tolist()
    left, right = max(round(x - width / 2), 0), min(round(x + width / 2), size[0])
    top, bottom = max(round(y - height / 2), 0), min(round(y + height / 2), size[1])
    if right <= left or bottom <= top:
        return None
    box = Box(left, top, right - left, bottom - top)
    return Detection(box, row[LANDMARKS].reshape(5, 2), score)


def as_faces(rows: np.ndarray, size: tuple[int, int]) -> list[Detection]:
    faces = (as_face(row, size) for row in rows)
    return sorted(filter(None, faces), key=lambda face: -face.box.area)
