"""Arithmetic on arrays that every layer needs."""

from collections.abc import Iterable

import numpy as np


def unit(vectors: np.ndarray, out: np.ndarray | None = None) -> np.ndarray:
    """Scale the last axis to length one, leaving zero vectors as they are."""
    lengths = np.sqrt(np.einsum("...i,...i", vectors, vectors))
    return np.divide(vectors, np.maximum(lengths, 1e-12)[..., None], out=out)


def codes_of(values: Iterable[object]) -> np.ndarray:
    """A number for each value, from 0 in order of first appearance."""
    codes: dict[object, int] = {}
    return np.array([codes.setdefault(value, len(codes)) for value in values], int)


def sums_by(codes: np.ndarray, rows: np.ndarray) -> np.ndarray:
    """The sum of each code's rows. No code from 0 up may be missing."""
    order, counts = np.argsort(codes, kind="stable"), np.bincount(codes)
    starts = counts.cumsum() - counts
    # This is far quicker than `np.add.reduceat` for many small sets, and that for a few large.
    if counts.max() > len(counts):
        return np.add.reduceat(rows[order], starts)
    sums, left = rows[order[starts]], np.arange(len(counts))
    for place in range(1, counts.max()):
        left = left[counts[left] > place]
        sums[left] += rows[order[starts[left] + place]]
    return sums


def parts_of(rows: np.ndarray, size: int) -> list[np.ndarray]:
    """Runs of at most `size`."""
    return [rows[start : start + size] for start in range(0, len(rows), size)]
