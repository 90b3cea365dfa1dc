"""scikit-image's frontal-face cascade: the detector that needs no download."""

import cmath
from functools import cache
from typing import Any

import numpy as np
from PIL import Image

from fewface.core.faces import Detection
from fewface.detection import detections, landmarks
from fewface.detection.detections import (
    CENTRE,
    LANDMARKS,
    NO_ROWS,
    SCORE,
    SIZE,
    Detector,
    merged,
    moved,
)
from fewface.images.alignment import Transform
from fewface.images.picture import Picture, as_picture

SCAN_SIDE, SMALLEST_SIDE, SMALLEST_FACE = 1024, 96, 24
WINDOW_SIDE, WINDOW_FACE = 64, 40
# The cascade gives only a square. Landmarks lie here in it, on average over LFW's names A–L.
LANDMARKS_IN_BOX = np.array([0.29, 0.37, 0.67, 0.37, 0.48, 0.59, 0.33, 0.77, 0.65, 0.77])
# Nor does it give a score. A face is clear if it is found again in a window of its own.
CLEAR, FAINT = 1.0, 0.5
# Beside clear faces, a faint one is believed only if its size is within this factor of theirs.
FAINT_SIZE_FACTOR = 1.35
# The degrees by which a picture with no clear face is turned.
TURNS = (90, 270, 180, 40, -40)


class Cascade(Detector):
    """The detector that needs no weights. See `Detector` for its methods."""

    networks = ()
    is_quick = has_exact_landmarks = False

    def detect(self, image: Picture | Image.Image) -> list[Detection]:
        return _detect(as_picture(image), TURNS)

    def scan(self, image: Image.Image, shrink: int = 1) -> list[Detection]:
        return _detect(as_picture(image), turns=())

    def follow(self, image: Picture | Image.Image, face: Detection) -> Detection | None:
        picture, row = as_picture(image), detections.as_row(face)
        found = _check(picture, row, detections.roll(row))
        return next(iter(_with_landmarks(picture, found)), None)

    def candidates(self, image: Picture | Image.Image, any_turn: bool = True) -> list[Detection]:
        picture = as_picture(image)
        small, back = _for_scanning(picture)
        views = [detections.turned(small, degrees) for degrees in (0, *TURNS * any_turn)]
        rows = [moved(_find(view, SMALLEST_FACE), upright) for view, upright in views]
        return detections.as_faces(moved(merged(np.concatenate(rows)), back), picture.image_size)


def _detect(picture: Picture, turns: tuple[int, ...]) -> list[Detection]:
    small, back = _for_scanning(picture)
    rows = _find(small, SMALLEST_FACE)
    if CLEAR not in rows[:, SCORE]:
        for degrees in turns:
            view, upright = detections.turned(small, degrees)
            # Only large faces are sought, since the small scales take nearly all the time.
            found = _find(view, max(SMALLEST_FACE, min(small.size) // 6))
            if CLEAR in found[:, SCORE]:
                rows = moved(found, upright)
                break
    return _with_landmarks(picture, moved(rows, back))


def _for_scanning(picture: Picture) -> tuple[Image.Image, Transform]:
    grey = picture.preview.convert("L")
    small, back = detections.shrunk(grey, min(max(*grey.size, SMALLEST_SIDE), SCAN_SIDE))
    return small, back.then(picture.from_preview)


def _with_landmarks(picture: Picture, rows: np.ndarray) -> list[Detection]:
    for row in rows:
        row[LANDMARKS] = landmarks.place(picture, row[LANDMARKS].reshape(5, 2)).ravel()
    return detections.as_faces(rows, picture.image_size)


def _find(grey: Image.Image, smallest: int) -> np.ndarray:
    # The cascade wants to see a little around a face, which a tight crop lacks.
    margin = min(grey.size) // 12
    pixels = np.pad(np.asarray(grey), margin, mode="edge")
    rough = merged(_boxes(pixels, 1.15, smallest, min(pixels.shape), support=4))
    padded = as_picture(Image.fromarray(pixels))
    rows = merged(np.reshape([[*_check(padded, row), row][0] for row in rough], (-1, 15)))
    if (clear := rows[:, SCORE] == CLEAR).any():
        sides = rows[:, SIZE].max(axis=1)
        ratios = sides / np.median(sides[clear])
        rows = rows[clear | (np.maximum(ratios, 1 / ratios) < FAINT_SIZE_FACTOR)]
    return moved(rows, Transform(1, -margin * (1 + 1j)))


def _check(picture: Picture, row: np.ndarray, angle: float = 0) -> np.ndarray:
    """One clear row or none. Fine steps around a rough box find a true face, and few false ones."""
    factor = cmath.rect(row[SIZE].max() / WINDOW_FACE, angle)
    window = Transform(factor, complex(*row[CENTRE]) - factor * WINDOW_SIDE * (0.5 + 0.5j))
    pixels = np.asarray(picture.cut(window, (WINDOW_SIDE, WINDOW_SIDE)).convert("L"))
    found = _boxes(pixels, 1.05, 28, 56, support=20)[:1]
    found[:, SCORE] = CLEAR
    return moved(found, window)


def _boxes(pixels: np.ndarray, step: float, least: int, most: int, support: int) -> np.ndarray:
    """Faces of sizes from `least` to `most`, each of which `support` windows agree on."""
    if most < least:
        return NO_ROWS
    found = _cascade().detect_multi_scale(pixels, step, 1, (least, least), (most, most), support)
    rows = [
        [FAINT, x + side / 2, y + side / 2, side, side, *(LANDMARKS_IN_BOX * side + [x, y] * 5)]
        for x, y, side in ((box["c"], box["r"], box["width"]) for box in found)
    ]
    return np.array(rows).reshape(-1, 15)


@cache
def _cascade() -> Any:
    from skimage import data, feature

    return feature.Cascade(data.lbp_frontal_face_cascade_filename())
