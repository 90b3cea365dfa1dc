"""Average-linkage clustering that never holds every pair.

The average of the dot products between two clusters' rows is the dot product of their means, so
a cluster needs only its mean. One pass of matrix products finds a few near neighbours of each
cluster, and those pairs are joined from the most alike down. Passes repeat until none joins.

A pass costs the square of the number of clusters. So many are first thinned out: they are dealt
into cells of like rows, and the plainest pairs inside each cell are joined. Whatever that misses,
the full passes find.
"""

import heapq
import math
from collections.abc import Callable, Iterator
from functools import partial
from itertools import chain
from typing import NamedTuple

import numpy as np

from fewface.core.parallel import ordered_map
from fewface.core.vectors import parts_of

# Each cluster proposes its best neighbour in each of this many slices of the others.
SLICES = 32
# Of those proposals, it keeps this many.
NEIGHBOURS = 6
# How many rows are multiplied with how many at once: few enough to stay in the cache.
BLOCK, TILE = 256, 1024
# A pair whose score has fallen by less than this keeps its place in the queue.
SLACK = 0.005
# From this many clusters on, they are thinned out first, for as long as a round joins this share.
MANY, WORTH_A_ROUND = 20_000, 0.02
# A cell may lack a face's own people, so a pair in it must pass the threshold by this much.
PLAINLY = 0.1
# It comes after every pair, and so empties the queue.
_END = (math.inf, 0, 0)


class _Pairs(NamedTuple):
    scores: np.ndarray
    firsts: np.ndarray
    seconds: np.ndarray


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
    parents, random = list(range(len(means))), np.random.default_rng(0)

    def root(row: int) -> int:
        while parents[row] != row:
            parents[row] = row = parents[parents[row]]
        return row

    def join_all(pairs: _Pairs, least: float) -> int:
        queue, joined = list[tuple[float, int, int]](), 0
        for pair in chain(_best_first(pairs), [_END]):
            heapq.heappush(queue, pair)
            while queue and queue[0][0] <= pair[0] and queue[0] != _END:
                cost, a, b = heapq.heappop(queue)
                a, b = root(a), root(b)
                if a == b or (score := float(means[a] @ (signs * means[b]))) < least:
                    continue
                if score < -cost - SLACK:
                    heapq.heappush(queue, (-score, a, b))
                elif join(a, b, score):
                    parents[b], joined = a, joined + 1
        return joined

    def left(rows: np.ndarray) -> np.ndarray:
        return np.array([row for row in rows.tolist() if parents[row] == row], int)

    # In a random order, the shots of a burst do not crowd into one slice.
    active, joined = random.permutation(len(means)), len(means)
    while len(active) > MANY and joined > WORTH_A_ROUND * len(active):
        search = partial(_nearest_in_cell, means, signs, threshold + PLAINLY)
        found = ordered_map(search, _cells(means, active, random), jobs)
        pairs = _Pairs(*map(np.concatenate, zip(*found, strict=True)))
        joined, active = join_all(pairs, threshold + PLAINLY), left(active)
    while True:
        pairs, near = _neighbours(means, signs, threshold, active, jobs)
        if not join_all(pairs, threshold):
            return np.array([root(row) for row in range(len(means))], int)
        # An average never exceeds its best part, so a cluster with no neighbour never gets one.
        active = left(active[near])


def _best_first(pairs: _Pairs) -> Iterator[tuple[float, int, int]]:
    """With their scores negated. Millions of tuples at once would take gigabytes."""
    order = np.lexsort((pairs.seconds, pairs.firsts, -pairs.scores))
    for part in parts_of(order, TILE):
        columns = -pairs.scores[part], pairs.firsts[part], pairs.seconds[part]
        yield from zip(*(each.tolist() for each in columns), strict=True)


def _cells(means: np.ndarray, active: np.ndarray, random: np.random.Generator) -> list[np.ndarray]:
    """Each row goes to the nearest of a few rows drawn by lot."""
    centres = means[random.choice(active, math.isqrt(len(active)), replace=False)]
    cells = np.concatenate([(means[p] @ centres.T).argmax(axis=1) for p in parts_of(active, TILE)])
    parts = np.split(active[cells.argsort(kind="stable")], np.bincount(cells).cumsum()[:-1])
    return [part for cell in parts for part in parts_of(cell, 2 * TILE)]


def _nearest_in_cell(
    means: np.ndarray, signs: np.ndarray, least: float, cell: np.ndarray
) -> _Pairs:
    products = means[cell] @ (means[cell] * signs).T
    np.fill_diagonal(products, -np.inf)
    nearest = products.argmax(axis=1)
    scores = products[np.arange(len(cell)), nearest]
    return _Pairs(*(each[scores >= least] for each in (scores, cell, cell[nearest])))


def _neighbours(
    means: np.ndarray, signs: np.ndarray, threshold: float, active: np.ndarray, jobs: int
) -> tuple[_Pairs, np.ndarray]:
    """Near pairs among the `active` rows, and for each of those whether any other is near it."""
    width = -(-len(active) // SLICES) or 1
    near = np.zeros(len(active), bool)

    def search(start: int) -> _Pairs:
        """A slice's best for each row up to its end. The rest meet it when their own comes."""
        end = min(start + width, len(active))
        scores, partners = np.full(end, -np.inf, np.float32), np.zeros(end, np.int32)
        tiles = [(p, (means[active[p]] * signs).T) for p in parts_of(np.arange(start, end), TILE)]
        for block in parts_of(np.arange(end), BLOCK):
            rows = means[active[block]]
            for columns, others in tiles:
                products = rows @ others
                own = np.flatnonzero((block >= columns[0]) & (block <= columns[-1]))
                products[own, block[own] - columns[0]] = -np.inf
                # Most rows have no neighbour in a tile, and one look settles that.
                highest = products.max(axis=1)
                if len(hits := np.flatnonzero(highest >= threshold)):
                    near[block[hits]] = True
                    near[columns[products[hits].max(axis=0) >= threshold]] = True
                    hits = hits[highest[hits] > scores[block[hits]]]
                    scores[block[hits]] = highest[hits]
                    partners[block[hits]] = columns[products[hits].argmax(axis=1)]
        firsts = np.flatnonzero(scores >= threshold).astype(np.int32)
        return _Pairs(scores[firsts], firsts, partners[firsts])

    none = _Pairs(np.empty(0, np.float32), np.empty(0, int), np.empty(0, int))
    found = [none, *ordered_map(search, range(0, len(active), width), jobs)]
    scores, firsts, seconds = map(np.concatenate, zip(*found, strict=True))
    order = np.lexsort((-scores, firsts))
    kept = order[np.arange(len(order)) - np.searchsorted(firsts[order], firsts[order]) < NEIGHBOURS]
    return _Pairs(scores[kept], active[firsts[kept]], active[seconds[kept]]), near
