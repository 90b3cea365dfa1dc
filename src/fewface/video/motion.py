"""Decides from a frame's motion which parts of it to scan for new faces."""

import math
from collections.abc import Iterator
from typing import Any, NamedTuple

import numpy as np
from PIL import Image

from fewface.core.faces import Box
from fewface.images.picture import Picture
from fewface.video.frames import Frame
from fewface.video.yuv import brightness

# Motion is measured on a grid of cells. A scan covers the cells that moved, and a margin.
CELLS_ACROSS, MARGIN_CELLS = 80, 5
# Grey levels by which a cell must change to have moved, and to have changed suddenly.
MOVED, SUDDEN = 8, 20
# Motion that is under way explains changes this many cells away, and fades by this factor a frame.
MOTION_REACH, MOTION_FADING = 3, 0.7
# Sudden changes in this many cells call for a scan at once, and in this share they are a scene cut.
SUDDEN_CELLS, CUT_SHARE = 3, 0.3


class Pace(NamedTuple):
    """The most seconds that pass between the costly steps of tracking."""

    scan: float = 0.25
    """Of what has moved."""
    fine_scan: float = 1
    full_scan: float = 3
    """It needs no motion."""
    embedding: float = 1
    """Of a face that looks unchanged."""
    drift: float = 0.5
    """Between embeddings of a face that changes, but only gradually."""


class ScanPlan(NamedTuple):
    regions: list[Box]
    is_fine: bool = False
    """Whether even large regions are to be scanned at their full size."""
    is_full: bool = False
    """Whether to scan the whole frame as a photo would be, for turned faces too."""
    is_cut: bool = False
    is_due: bool = False
    """Whether it covers all that has moved, and not only a sudden change."""
    may_wait: bool = False
    """Whether it is needless if the next one that is due finds nobody new."""


class ScanPlanner:
    """Scans what has moved at its `pace`, and a sudden change at once."""

    def __init__(self, pace: Pace, can_wait: bool) -> None:
        self._pace, self._can_wait = pace, can_wait
        self._previous = self._scanned = self._motion = np.empty((0, 0), np.float32)
        self._scanned_at = self._fine_at = self._full_at = -math.inf
        self._has_waited = False

    def plan(self, frame: Frame) -> ScanPlan:
        cells, size = _cells(frame.picture), frame.picture.image_size
        if cells.shape == self._previous.shape:
            change = np.abs(cells - self._previous)
            sudden = change > np.maximum(2 * self._motion, SUDDEN)
            self._motion = np.maximum(_spread(change, MOTION_REACH), MOTION_FADING * self._motion)
        else:
            sudden, self._motion = np.ones_like(cells, bool), np.zeros_like(cells)
        self._previous, is_cut = cells, bool(sudden.mean() > CUT_SHARE)

        pace = self._pace
        is_full = frame.time - self._full_at >= pace.full_scan
        is_due = frame.time - self._scanned_at >= pace.scan
        is_fine = is_full or is_cut or (is_due and frame.time - self._fine_at >= pace.fine_scan)
        if is_full:
            self._full_at = frame.time
        if is_fine:
            self._fine_at = frame.time
        is_sudden = bool(sudden.sum() >= SUDDEN_CELLS)
        may_wait = is_due and self._can_wait and not (is_fine or is_sudden or self._has_waited)
        if is_due := is_due or is_fine:
            self._scanned_at, self._has_waited = frame.time, may_wait
        if is_full or is_cut:
            self._scanned = cells.copy()
            return ScanPlan([Box(0, 0, *size)], is_fine, is_full, is_cut, is_due)
        regions = []
        if is_due or is_sudden:
            moved = np.abs(cells - self._scanned) > MOVED
            for area in _areas(_spread(moved, MARGIN_CELLS)):
                if is_due or sudden[area].any():
                    regions.append(_in_pixels(area, np.divide(size, cells.shape[::-1])))
                    if not may_wait:
                        self._scanned[area] = cells[area]
        return ScanPlan(regions, is_fine, is_due=is_due, may_wait=may_wait and bool(regions))


def _cells(picture: Picture) -> np.ndarray:
    """The mean grey of each cell, from 3×3 of its pixels."""
    image = brightness(picture)
    width, height = (3 * max(CELLS_ACROSS * side // max(image.size), 1) for side in image.size)
    sample = image.resize((width, height), Image.Resampling.NEAREST)
    return np.asarray(sample.convert("L").reduce(3), np.float32)


# SciPy has these two, but importing it takes as long as tracking a second of video.
def _spread(cells: np.ndarray, reach: int) -> np.ndarray:
    """Each cell's greatest neighbour within `reach`."""
    for _ in range(2):
        near = cells.copy()
        for step in range(1, reach + 1):
            np.maximum(near[step:], cells[:-step], out=near[step:])
            np.maximum(near[:-step], cells[step:], out=near[:-step])
        cells = near.T
    return cells


def _areas(marked: np.ndarray) -> Iterator[tuple[slice, slice]]:
    """The rectangles of marked cells that empty rows and columns keep apart."""

    def runs(flags: Any) -> list[slice]:
        edges = np.flatnonzero(np.diff(flags, prepend=False, append=False)).tolist()
        return list(map(slice, edges[::2], edges[1::2]))

    for rows in runs(marked.any(axis=1)):
        for columns in runs(marked[rows].any(axis=0)):
            for part in runs(marked[rows, columns].any(axis=1)):
                yield slice(rows.start + part.start, rows.start + part.stop), columns


def _in_pixels(area: tuple[slice, ...], cell_size: np.ndarray) -> Box:
    rows, columns = area
    corners = np.rint(cell_size * [(columns.start, rows.start), (columns.stop, rows.stop)])
    left, top, right, bottom = corners.astype(int).ravel().tolist()
    return Box(left, top, max(right - left, 1), max(bottom - top, 1))
