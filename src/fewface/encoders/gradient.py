"""Gradient maps of the whole head, for naming people with no download."""

from dataclasses import dataclass

import numpy as np
from PIL import Image

from fewface.encoders.base import HEAD, Embedding, Encoder, sharpness
from fewface.encoders.gradient_maps import IDENTITY_BLOCKS, gradient_maps, mirrored, shifted


@dataclass(frozen=True)
class Gradient(Encoder):
    name = "gradient"
    length = sum(block.length for block in IDENTITY_BLOCKS)
    mirrors = True

    def _encode(self, crop: Image.Image) -> Embedding:
        grey = self.grey(crop, HEAD)
        return Embedding(gradient_maps(grey), sharpness(grey))

    def references(self, views: np.ndarray) -> np.ndarray:
        rows = self.comparable(views)
        return rows if rows.shape[1] > 1 else np.stack([rows[:, 0], mirrored(rows[:, 0])], axis=1)

    def shifted(self, rows: np.ndarray) -> np.ndarray:
        return shifted(rows)
