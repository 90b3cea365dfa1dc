"""Similarity transforms between landmarks, and the crops that they cut.

Points are complex numbers here, so that a similarity is z ↦ factor · z + shift.
"""

import cmath
import math
from typing import NamedTuple, Protocol

import numpy as np
from PIL import Image, ImageOps

FACE_SIDE = 112
MARGIN = 24
CROP_SIDE = FACE_SIDE + 2 * MARGIN
# Where SFace expects the five landmarks in its square.
TEMPLATE = np.array(
    [
        (38.2946, 51.6963),
        (73.5318, 51.5014),
        (56.0252, 71.7366),
        (41.5493, 92.3655),
        (70.7299, 92.2041),
    ]
)


class Transform(NamedTuple):
    factor: complex
    shift: complex

    @classmethod
    def between(cls, source: np.ndarray, target: np.ndarray) -> "Transform":
        """The least-squares map from the (x, y) rows of `source` to those of `target`."""
        old, new = source @ (1, 1j), target @ (1, 1j)
        old_mean, new_mean = old.sum() / len(old), new.sum() / len(new)
        spread = old - old_mean
        factor = np.vdot(spread, new - new_mean) / np.vdot(spread, spread)
        return cls(complex(factor), complex(new_mean - factor * old_mean))

    def __call__(self, points: np.ndarray) -> np.ndarray:
        moved = self.factor * (points @ (1, 1j)) + self.shift
        return np.stack([moved.real, moved.imag], axis=-1)

    @classmethod
    def scaling(cls, factor: float) -> "Transform":
        """The map from a picture's pixels to those of a copy that is `factor` times as large."""
        return cls(factor, (factor - 1) * (0.5 + 0.5j))

    @classmethod
    def turning(cls, angle: float, old: tuple[int, int], new: tuple[int, int]) -> "Transform":
        """The map from a picture of size `old` to a copy of size `new`, turned clockwise."""
        factor = cmath.rect(1, angle)
        old_centre, new_centre = ((complex(*size) - 1 - 1j) / 2 for size in (old, new))
        return cls(factor, new_centre - factor * old_centre)

    @property
    def inverse(self) -> "Transform":
        return Transform(1 / self.factor, -self.shift / self.factor)

    def then(self, other: "Transform") -> "Transform":
        return Transform(other.factor * self.factor, other.factor * self.shift + other.shift)


class Cuttable(Protocol):
    """A picture that cuts its own crops, so that it need decode no more than they show."""

    def cut(self, to_image: Transform, size: tuple[int, int]) -> Image.Image: ...


def cut(
    image: Image.Image, to_image: Transform, size: tuple[int, int], *, rough: bool = False
) -> Image.Image:
    """The crop whose pixel z shows the pixel `to_image(z)` of `image`, black beyond its edges.

    A `rough` one interpolates only to enlarge, which is ten times as quick and does for detecting.
    """
    factor = to_image.factor
    # Pillow measures from a pixel's corner, and landmarks from its centre.
    shift = to_image.shift + (0.5 + 0.5j) * (1 - factor)
    if (step := int(abs(factor))) > 1:
        # Sampling alone would skip pixels and alias, so average them first.
        centre = factor * complex(*size) / 2 + shift
        reach = abs(factor) * math.hypot(*size) / 2 + 2 * step
        # On a grid of whole steps, so that the averages do not depend on the crop's size.
        left, top = (max(int(at - reach) // step * step, 0) for at in (centre.real, centre.imag))
        right = min(math.ceil(centre.real + reach), image.width)
        bottom = min(math.ceil(centre.imag + reach), image.height)
        if left < right and top < bottom:
            image = image.reduce(step, (left, top, right, bottom))
            factor, shift = factor / step, (shift - complex(left, top)) / step
    matrix = (factor.real, -factor.imag, shift.real, factor.imag, factor.real, shift.imag)
    sampling = Image.Resampling.NEAREST if rough and step else Image.Resampling.BILINEAR
    return image.transform(size, Image.Transform.AFFINE, matrix, sampling)


def align(
    image: Image.Image | Cuttable, landmarks: np.ndarray, *, margin: bool = False
) -> Image.Image:
    """The face upright on the template. No encoder sees its margin, which is black unless asked."""
    if margin:
        return align_to(image, landmarks, TEMPLATE + MARGIN, (CROP_SIDE, CROP_SIDE))
    return ImageOps.expand(align_to(image, landmarks, TEMPLATE, (FACE_SIDE, FACE_SIDE)), MARGIN)


def align_to(
    image: Image.Image | Cuttable, landmarks: np.ndarray, target: np.ndarray, size: tuple[int, int]
) -> Image.Image:
    """The crop in which `landmarks` lie on `target`."""
    to_image = Transform.between(landmarks, target).inverse
    if isinstance(image, Image.Image):
        return cut(image, to_image, size)
    return image.cut(to_image, size)
