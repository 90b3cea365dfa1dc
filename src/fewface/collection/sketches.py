"""Recognising a picture after it was turned, resized, recompressed or retouched.

A sketch has 512 bits: the signs of random projections of the picture's coarse gradients (SimHash;
Charikar, 2002). The share of bits in which two differ is the angle between their gradients, over π.
"""

import hashlib
from functools import cache

import numpy as np
from PIL import Image

SIDE, BITS = 32, 512
# Resized and recompressed copies differ in up to about 20 bits, and brightened ones in up to 85.
# Two people's studio portraits differ in 78 or more, and other photos in 170 or more.
COPY, EDITED, REWORKED = 24, 48, 90
# Each way of turning or mirroring: swap rows and columns, then mirror across, then mirror down.
TURNS = [(swap, across, down) for swap in (0, 1) for across in (0, 1) for down in (0, 1)]


def sketch_of(image: Image.Image) -> bytes:
    """The sketch of each of `TURNS` of a picture, one after another. The first is its own."""
    step = max(min(image.size) // (8 * SIDE), 1)
    grey, whole = image.reduce(step).convert("L"), (0, 0, image.width / step, image.height / step)
    grid = np.asarray(grey.resize((SIDE, SIDE), Image.Resampling.BILINEAR, whole), np.float32)
    grids = np.array([(grid.T if s else grid)[:: 1 - 2 * d, :: 1 - 2 * a] for s, a, d in TURNS])
    steps = np.hstack([np.diff(grids, axis=axis).reshape(len(TURNS), -1) for axis in (1, 2)])
    # Or one strong edge, such as a frame's, would outweigh the rest.
    steps /= np.sqrt(np.abs(steps) + 4)
    return np.packbits(steps @ _projections() > 0).tobytes()


def as_words(sketches: bytes) -> np.ndarray:
    return np.frombuffer(sketches, np.uint64).reshape(-1, BITS // 64)


def distances(first: np.ndarray, second: np.ndarray) -> np.ndarray:
    """In bits, between each of one array of `as_words` and each of another."""
    return np.bitwise_count(first[:, None] ^ second[None]).sum(axis=2, dtype=np.int16)


def turned(box: np.ndarray, turn: int) -> np.ndarray:
    """Where a rectangle goes. It is x, y, width and height, as shares of the picture's sides."""
    swap, across, down = TURNS[turn]
    x, y, width, height = box[[1, 0, 3, 2]] if swap else box
    return np.array([1 - x - width if across else x, 1 - y - height if down else y, width, height])


@cache
def _projections() -> np.ndarray:
    # Sketches are stored, and NumPy does not promise the same random numbers in every version.
    noise = hashlib.shake_128(b"fewface").digest(2 * SIDE * (SIDE - 1) * BITS // 8)
    return np.unpackbits(np.frombuffer(noise, np.uint8)).reshape(-1, BITS) * np.float32(2) - 1
