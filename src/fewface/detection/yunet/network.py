"""One pass of the YuNet network, with its outputs turned into rows."""

from functools import lru_cache
from itertools import pairwise

import numpy as np
from PIL import Image

from fewface.detection.detections import NO_ROWS
from fewface.runtime.network import Network
from fewface.runtime.weights import YUNET

# The network has a grid of cells at each of these spacings, in pixels.
STRIDES = (8, 16, 32)

NETWORKS = _network, _with_traces = Network("yunet", YUNET), Network("yunet_traces", YUNET)


def look(pixels: np.ndarray, min_score: float) -> np.ndarray:
    """A row for every cell of a picture's grey or RGB bytes that reaches `min_score`."""
    return look_at_each(pixels[None], min_score)[0]


def look_at_each(pictures: np.ndarray, min_score: float) -> list[np.ndarray]:
    """`look` for a stack of pictures of one size, in one pass."""
    pictures = _padded(pictures)
    scores, geometry = _network.run(pictures)
    return _rows(scores, geometry, pictures.shape[1:3], min_score)


def look_for_traces(
    pixels: np.ndarray, min_score: float, trace_score: float
) -> tuple[np.ndarray, np.ndarray]:
    """`look`, and rows for where there may be faces that are too small to detect."""
    pictures = _padded(pixels[None])
    scores, geometry, faint_scores, faint_geometry = _with_traces.run(pictures)
    size = pictures.shape[1:3]
    [traces] = _rows(faint_scores, faint_geometry, size, trace_score)
    return _rows(scores, geometry, size, min_score)[0], traces


def _padded(pictures: np.ndarray) -> np.ndarray:
    count, height, width = pictures.shape[:3]
    shape = count, height + -height % STRIDES[-1], width + -width % STRIDES[-1], 3
    if pictures.shape == shape:
        return pictures
    padded = np.zeros(shape, np.uint8)
    padded[:, :height, :width] = pictures
    return padded


def _rows(
    scores: np.ndarray, geometry: np.ndarray, size: tuple[int, ...], min_score: float
) -> list[np.ndarray]:
    pictures, cells = found = (scores >= min_score).nonzero()
    if not len(cells):
        return [NO_ROWS] * len(scores)
    origins, strides = _cells(*size)
    rows = np.empty((len(cells), 15))
    rows[:, 0], rows[:, 1:] = scores[found], geometry[found]
    np.exp(rows[:, 3:5], out=rows[:, 3:5])
    rows[:, 1:] = (rows[:, 1:] + origins[cells]) * strides[cells]
    ends = pictures.searchsorted(np.arange(len(scores) + 1)).tolist()
    return [rows[start:end] for start, end in pairwise(ends)]


def as_bytes(image: Image.Image) -> np.ndarray:
    """Height × width × 1 or 3 channels."""
    return np.atleast_3d(np.asarray(image))


@lru_cache(16)
def _cells(height: int, width: int) -> tuple[np.ndarray, np.ndarray]:
    """What each cell's outputs are measured from, and in what unit."""
    grids = [np.indices((height // s, width // s), np.int16).reshape(2, -1) for s in STRIDES]
    origins = np.tile(np.hstack(grids)[::-1].T, 7)
    origins[:, 2:4] = 0
    return origins, np.repeat(np.array(STRIDES, np.int16), [grid.shape[1] for grid in grids])[
        :, None
    ]
