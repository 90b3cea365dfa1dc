"""Average-linkage clustering that never holds every pair.

The average of the dot products between two clusters' rows is the dot product of their means, so
a cluster needs only its mean. One pass of matrix products finds a few near neighbours of each
cluster, and those pairs are joined from the most alike down. Passes repeat until none joins.
"""

import heapq
from collections.abc import Callable

import numpy as np

from fewface.core.parallel import ordered_map

# Each cluster proposes its best neighbour in each of this many slices of the others.
SLICES = 32
# Of those proposals, it keeps this many.
NEIGHBOURS = 6
# How many rows are multiplied at once: few enough for their products to stay in the cache.
BLOCK = 256
# A pair whose score has fallen by less than this keeps its place in the queue.
SLACK = 0.005


def link(
    means: np.ndarray,
    signs: np.ndarray,
    threshold: float,
    join: Callable[[int, int, float], bool],
    jobs: int,
) -> np.ndarray:
    """For each row of `means`, the row that stands for its cluster in the end.

    Two clusters score `means[a] @ (signs * means[b])`.
    `join(a, b, score)` is offered each pair of clusters that scores at least `threshold`. It
    either refuses, or makes `means[a]` the mean of both and returns True.
    """
    parents = list(range(len(means)))

    def root(row: int) -> int:
        while parents[row] != row:
            parents[row] = row = parents[parents[row]]
        return row

    # In a random order, the shots of a burst do not crowd into one slice.
    active = np.random.default_rng(0).permutation(len(means))
    while True:
        scores, firsts, seconds, near = _neighbours(means[active], signs, threshold, jobs)
        pairs = (-scores).tolist(), active[firsts].tolist(), active[seconds].tolist()
        queue, joined = list(zip(*pairs, strict=True)), False
        heapq.heapify(queue)
        while queue:
            cost, a, b = heapq.heappop(queue)
            a, b = root(a), root(b)
            if a == b or (score := float(means[a] @ (signs * means[b]))) < threshold:
                continue
            if score < -cost - SLACK:
                heapq.heappush(queue, (-score, a, b))
            elif join(a, b, score):
                parents[b], joined = a, True
        if not joined:
            return np.array([root(row) for row in range(len(means))], int)
        # An average never exceeds its best part, so a cluster with no neighbour never gets one.
        active = np.array([row for row in active[near].tolist() if parents[row] == row], int)


def _neighbours(
    rows: np.ndarray, signs: np.ndarray, threshold: float, jobs: int
) -> tuple[np.ndarray, ...]:
    """Scores of near pairs, their two rows, and for every row whether any other is near it."""
    width = -(-len(rows) // SLICES) or 1
    scores = np.full((len(rows), SLICES), -np.inf, np.float32)
    partners = np.zeros((len(rows), SLICES), np.int32)
    best = np.full(len(rows), -np.inf, np.float32)

    def search(start: int) -> None:
        part = start // width
        end = min(start + width, len(rows))
        others = (rows[start:end] * signs).T
        # Rows past this slice meet its rows when their own slice comes.
        for top in range(0, end, BLOCK):
            block = np.arange(top, min(top + BLOCK, end))
            products = rows[block] @ others
            own = block[block >= start]
            products[own - top, own - start] = -np.inf
            columns = products.argmax(axis=1)
            scores[block, part] = products[block - top, columns]
            partners[block, part] = start + columns
            np.maximum(best[start:end], products.max(axis=0), out=best[start:end])

    list(ordered_map(search, range(0, len(rows), width), jobs))
    least = np.maximum(np.partition(scores, -NEIGHBOURS)[:, -NEIGHBOURS], threshold)
    firsts, parts = np.nonzero(scores >= least[:, None])
    near = np.maximum(best, scores.max(axis=1)) >= threshold
    return scores[firsts, parts], firsts, partners[firsts, parts], near
