"""What is wrong with a poor face, in words that tell the user which photo to look for instead."""

from typing import NamedTuple

import numpy as np

from fewface.encoders.base import sharpness
from fewface.images.alignment import MARGIN
from fewface.images.reading import read_picture
from fewface.pipeline.bulk import EncodedFace

# Thick glasses or a tilted head can lower a good photo's quality, so a face with no flaw to show
# is refused only below this share of the usual limit.
WITHOUT_FLAW = 2 / 3
SMALL_WIDTH = 40
DARK_LEVEL, BRIGHT_LEVEL = 50, 215
BLURRED_SHARPNESS = 0.7
# The part of an aligned crop that holds neither hair nor background.
BROW_TO_LIPS = (MARGIN + 22, MARGIN + 28, MARGIN + 90, MARGIN + 100)


class Flaw(NamedTuple):
    adjective: str
    remedy: str
    is_visible: bool = True
    """Whether the crop shows the flaw, which is otherwise only guessed from the quality."""


def flaw_of(face: EncodedFace, poor_quality: float) -> Flaw | None:
    """Why an aligned face is too poor to learn from, or None if it is not."""
    if face.quality >= poor_quality:
        return None
    middle = read_picture(face.crop).image.crop(BROW_TO_LIPS).convert("L")
    level = np.median(np.asarray(middle))
    if face.box.width < SMALL_WIDTH:
        return Flaw(f"small ({face.box.width} px wide)", "a closer or larger photo")
    if level < DARK_LEVEL:
        return Flaw("dark", "a photo in better light")
    if level > BRIGHT_LEVEL:
        return Flaw("bright", "a photo that is not overexposed")
    if sharpness(middle) < BLURRED_SHARPNESS:
        return Flaw("blurred", "a sharper photo")
    if face.quality < WITHOUT_FLAW * poor_quality:
        return Flaw("hidden, distorted or turned away", "a clear photo from the front", False)
    return None
