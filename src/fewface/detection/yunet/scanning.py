"""Scanning a picture at several scales, since the network knows only faces of 10–300 px."""

from collections.abc import Callable, Iterator
from functools import partial

import numpy as np
from PIL import Image

from fewface.detection.detections import CENTRE, NO_ROWS, SCORE, SIZE, apart, merged, moved, shrunk
from fewface.detection.yunet.network import as_bytes, look, look_at_each, look_for_traces
from fewface.detection.yunet.windows import TRACE_SCORE, look_in_windows
from fewface.images.alignment import Transform

# The long sides of the scales, in pixels. A thumbnail is enlarged to the smallest.
FINEST_SIDE, COARSEST_SIDE, SMALLEST_SIDE = 2048, 320, 96
# A picture that halves or thirds to a side in this range is scanned at that, which saves resizing.
NEARLY_FINEST = range(1900, 2400)
# The network boxes only a part of a larger face, which the next scale shows whole.
LARGEST_FACE = 256
# Strips bound the memory and stay in the processor's cache.
STRIP_PIXELS, STRIP_OVERLAP = 2**19, 96

# A scale above this side is scanned only in windows, where the next scale has a trace of a face.
LARGE_SIDE = 1400
# Where those show this many small faces with this score, there are probably more that left no
# trace, so all of that scale is scanned.
GROUP, GROUP_SCORE = 3, 0.7

# The finest scan for turned faces.
TURNED_SIDE = 768


class Pyramid:
    """A picture at the scales at which it is scanned. Rows are in the picture's own pixels."""

    def __init__(self, image: Image.Image, shrink: int = 1) -> None:
        side = max(image.size) // max(max(image.size) // NEARLY_FINEST[0], 1)
        side = side if side in NEARLY_FINEST else min(side, FINEST_SIDE)
        side = max(side // shrink, SMALLEST_SIDE)
        self.is_large = side > LARGE_SIDE
        self._levels = [shrunk(image, side)]
        while side > COARSEST_SIDE:
            side = side // 2 if side > LARGE_SIDE else max(side // 4, COARSEST_SIDE // 2)
            self._levels.append(self._at(side))

    def scan(self, min_score: float, *, everywhere: bool = False) -> np.ndarray:
        """A row for every cell, at every scale, that sees a more or less upright face."""
        levels = [level for level, _ in self._levels]
        found = []
        if self.is_large and not everywhere:
            found = _look_at_large(levels[0], levels[1], min_score)
        found += [_look_in_strips(level, min_score) for level in levels[len(found) :]]
        found[:-1] = [rows[rows[:, SIZE].max(axis=1) <= LARGEST_FACE] for rows in found[:-1]]
        return np.concatenate(
            [moved(rows, back) for rows, (_, back) in zip(found, self._levels, strict=True)]
        )

    def scan_turned(self, min_score: float, *, finely: bool) -> np.ndarray:
        """The same for faces on their sides or upside down, but only for the larger ones."""
        side = max(self._levels[0][0].size)
        if self.is_large:
            sides = [side // 6]
        else:
            # The smallest pictures are portraits, whose faces are large.
            coarse = int(side / (2.5 if side > COARSEST_SIDE else 4))
            side = min(side, TURNED_SIDE) if finely else coarse
            sides = [side, side // 4] if side > COARSEST_SIDE else [side]
        rows = []
        for level, back in map(self._at, sides):
            # Views of one shape share a pass.
            for turns in [(1, 2, 3)] if level.width == level.height else [(1, 3), (2,)]:
                views = np.stack([as_bytes(level.rotate(90 * turn, expand=True)) for turn in turns])
                for turn, found in zip(turns, look_at_each(views, min_score), strict=True):
                    unturn = Transform.turning(turn * np.pi / 2, views.shape[2:0:-1], level.size)
                    rows += [moved(found, unturn.then(back))] if len(found) else []
        return np.concatenate([NO_ROWS, *rows])

    def _at(self, side: int) -> tuple[Image.Image, Transform]:
        source, back = next(each for each in self._levels[::-1] if max(each[0].size) >= side)
        level, to_source = shrunk(source, side)
        return level, to_source.then(back)


def _look_in_strips(image: Image.Image, min_score: float) -> np.ndarray:
    return np.concatenate([placed(look(strip, min_score)) for strip, placed in _strips(image)])


def _look_at_large(image: Image.Image, half: Image.Image, min_score: float) -> list[np.ndarray]:
    """The rows of a large picture, and those of its copy at half the size."""
    parts = [
        map(placed, look_for_traces(strip, min_score, TRACE_SCORE))
        for strip, placed in _strips(half)
    ]
    in_half, traces = map(np.concatenate, zip(*parts, strict=True))
    traces = moved(traces, Transform.scaling(max(image.size) / max(half.size)))
    rows = look_in_windows(image, traces, min_score)
    if len(merged(rows[rows[:, SCORE] >= GROUP_SCORE], most=GROUP)) == GROUP:
        rows = np.concatenate([rows, _look_in_strips(image, min_score)])
        faint = apart(rows, merged(rows[rows[:, SCORE] >= GROUP_SCORE]))
        rows = np.concatenate([rows, look_in_windows(image, faint, min_score)])
    return [rows, in_half]


def _strips(image: Image.Image) -> Iterator[tuple[np.ndarray, Callable[[np.ndarray], np.ndarray]]]:
    """Overlapping strips of pixels, each with a function that places its rows in `image`."""
    pixels, height = as_bytes(image), STRIP_PIXELS // image.width // 32 * 32

    def placed(top: int, rows: np.ndarray) -> np.ndarray:
        if height >= image.height:
            return rows
        # A face that this strip cuts is whole in another, or at the next scale.
        middle, reach = rows[:, CENTRE][:, 1], 0.55 * rows[:, SIZE][:, 1]
        cut_above = (middle < reach) & (top > 0)
        cut_below = (middle + reach > height) & (top + height < image.height)
        return moved(rows[~(cut_above | cut_below)], Transform(1, 1j * top))

    for top in range(0, max(image.height - STRIP_OVERLAP, 1), height - STRIP_OVERLAP):
        yield pixels[top : top + height], partial(placed, top)
