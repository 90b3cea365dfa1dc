"""Encoders for expressions, which look at a face from brow to chin."""

from dataclasses import dataclass
from functools import cache
from hashlib import shake_128
from typing import ClassVar

import numpy as np
from PIL import Image, ImageOps

from fewface.core.vectors import unit
from fewface.encoders.base import HEAD, Embedding, Encoder, sharpness
from fewface.encoders.expression_network import run_network
from fewface.encoders.gradient_maps import Block, gradient_maps
from fewface.images.alignment import MARGIN
from fewface.runtime.network import Network
from fewface.runtime.weights import SFACE

BROW_TO_CHIN = (MARGIN + 16, MARGIN + 28, MARGIN + 96, MARGIN + 112)

_inner_maps = Network("sface_maps", SFACE)


@dataclass(frozen=True)
class ExpressionGradient(Encoder):
    """Gradient maps, added to those of the mirror image, which has the same expression."""

    name = "expression-gradient"
    blocks: ClassVar = (Block((64, 64), 2, 4, "kept", 1), Block((64, 64), 2, 4, "local", 1))
    length = sum(block.length for block in blocks)

    def _encode(self, crop: Image.Image) -> Embedding:
        grey = self.grey(crop, BROW_TO_CHIN)
        both = [gradient_maps(view, self.blocks) for view in (grey, ImageOps.mirror(grey))]
        return Embedding(unit(both[0] + both[1]), sharpness(self.grey(crop, HEAD)))


@dataclass(frozen=True)
class ExpressionSFace(Encoder):
    """SFace's inner maps, which still hold what its embedding discards."""

    name = "expression-sface"
    length = 12_800
    networks = (_inner_maps,)
    is_learned = True

    def _encode(self, crop: Image.Image) -> Embedding:
        square = self.square(crop)
        pooled = []
        for plain, mirrored in zip(*map(_inner_maps, (square, square[:, ::-1])), strict=True):
            seventh = plain.shape[1] // 7
            face = (plain + mirrored)[0, 2 * seventh :, seventh:-seventh]
            cells = face.reshape(len(face) // 2, 2, len(face) // 2, 2, -1).sum(axis=(1, 3))
            pooled.append(unit(cells.ravel()))
        maps = np.concatenate(pooled)
        # Adding up values with scrambled signs keeps their inner products in a fifth of the room.
        vector = unit((maps * signs(len(maps))).reshape(-1, self.length).sum(axis=0))
        return Embedding(vector, sharpness(self.grey(crop, HEAD)))


@dataclass(frozen=True)
class ExpressionBuiltin(Encoder):
    """What the built-in model computes its scores from."""

    name = "expression-builtin"
    version = 3
    length = 160
    is_learned = True

    def _encode(self, crop: Image.Image) -> Embedding:
        features = run_network(self.square(crop)).features
        return Embedding(unit(features), sharpness(self.grey(crop, HEAD)))


@cache
def signs(count: int) -> np.ndarray:
    """A fixed series of 1 and -1 that looks random."""
    # From a hash, since a random generator's stream may change between versions.
    bits = np.frombuffer(shake_128(b"fewface").digest(count), np.uint8) & 1
    return 1 - 2 * bits.astype(np.float32)
