"""Which faces show one person. Where in doubt, this makes two groups rather than a mixed one.

Good faces are clustered by average linkage. Poor faces then join the cluster that suits them
best, and add nothing to its mean, so they cannot draw two people together.
"""

from collections import defaultdict
from collections.abc import Iterable

import numpy as np

from fewface.collection.linkage import BLOCK, link
from fewface.core.parallel import blas_threads
from fewface.core.vectors import unit
from fewface.encoders.grouping import Grouping

# Faces this alike are shots of one burst, or copies, and together count as one face.
BURST = 0.9
# Two clusters are different people if more than this share of the smaller one's photos show
# both. A few may, through a mirror, a collage or a portrait on the wall.
SHARED_PHOTOS = 0.1
# A cluster's own likeness is trusted from this many faces on.
ESTABLISHED = 3


def group_faces(
    rows: np.ndarray,
    qualities: np.ndarray,
    photos: np.ndarray,
    rules: Grouping,
    groups: np.ndarray | None = None,
    excluded: Iterable[tuple[int, int]] = (),
    jobs: int = 1,
) -> np.ndarray:
    """Each face's group, or 0 for a face that stays alone.

    The dot product of two `rows` is those faces' score. `groups` gives the groups so far, which
    keep their faces and numbers; new groups get -1, -2 and so on. `excluded` has pairs of a
    face's index and a group that it must not join.
    """
    groups = np.zeros(len(rows), int) if groups is None else groups
    clusters = _Clusters(rows, qualities >= rules.poor, photos, groups, excluded, rules)
    roots = link(clusters.means, rules.link, clusters.join, jobs)
    homes = (
        np.where(clusters.of_face >= 0, roots[clusters.of_face], -1) if len(roots) else groups - 1
    )
    with blas_threads(1):
        clusters.add_poor(homes, np.unique(roots))

    numbers = np.array([*clusters.group, 0])
    sizes = np.bincount(homes[homes >= 0], minlength=len(numbers))
    new = np.flatnonzero((numbers == 0) & (sizes > 1))
    numbers[new[np.argsort(-sizes[new], kind="stable")]] = -1 - np.arange(len(new))
    return numbers[homes]


class _Clusters:
    """At first, one for each group so far, and one for each good face that has no group."""

    def __init__(
        self,
        rows: np.ndarray,
        good: np.ndarray,
        photos: np.ndarray,
        groups: np.ndarray,
        excluded: Iterable[tuple[int, int]],
        rules: Grouping,
    ) -> None:
        self.rows, self.rules, self.photo_of = rows, rules, photos.tolist()
        grouped, loose = groups > 0, (groups == 0) & good
        numbers, of_grouped = np.unique(groups[grouped], return_inverse=True)
        self.group: list[int] = numbers.tolist() + [0] * int(loose.sum())
        self.of_face = np.full(len(rows), -1)
        self.of_face[grouped] = of_grouped
        self.of_face[loose] = np.arange(len(numbers), len(self.group))

        counted = self.of_face[good]
        weights = np.bincount(counted, minlength=len(self.group))
        self.weight: list[float] = weights.tolist()
        self.means = np.zeros((len(self.group), rows.shape[1]), np.float32)
        np.add.at(self.means, counted, rows[good])
        self.means /= np.maximum(weights, 1)[:, None]

        self.photos: list[set[int]] = [set() for _ in self.group]
        for cluster, photo in zip(self.of_face.tolist(), self.photo_of, strict=True):
            if cluster >= 0:
                self.photos[cluster].add(photo)
        self.face_barred: defaultdict[int, set[int]] = defaultdict(set)
        self.barred: defaultdict[int, set[int]] = defaultdict(set)
        for face, group in excluded:
            self.face_barred[face].add(group)
            self.barred[int(self.of_face[face])].add(group)

    def join(self, a: int, b: int, score: float) -> bool:
        if not self._may_join(a, b, score):
            return False
        first, second = self.weight[a], self.weight[b]
        self.means[a] += (self.means[b] - self.means[a]) * (second / (first + second))
        self.weight[a] = max(first, second) if score >= BURST else first + second
        self.group[a] = self.group[a] or self.group[b]
        smaller, self.photos[a] = sorted((self.photos[a], self.photos[b]), key=len)
        self.photos[a] |= smaller
        if b in self.barred:
            self.barred[a] |= self.barred[b]
        return True

    def add_poor(self, homes: np.ndarray, clusters: np.ndarray) -> None:
        """Give the faces that have no home one of `clusters`, the surest faces first."""
        # At unit length, a stranger is as likely to pass for a large cluster as for a small one.
        faces, means = np.flatnonzero(homes < 0), unit(self.means[clusters])
        offers: list[tuple[float, int, int]] = []
        for start in range(0, len(faces) if len(clusters) else 0, BLOCK):
            block = faces[start : start + BLOCK]
            scores = self.rows[block] @ means.T
            best = clusters[scores.argmax(axis=1)]
            offers += zip(scores.max(axis=1).tolist(), block.tolist(), best.tolist(), strict=True)
        for score, face, cluster in sorted(offers, reverse=True):
            photo, barred = self.photo_of[face], self.face_barred.get(face, ())
            free = photo not in self.photos[cluster] and self.group[cluster] not in barred
            if free and score >= self.rules.join:
                homes[face] = cluster
                self.photos[cluster].add(photo)

    def _may_join(self, a: int, b: int, score: float) -> bool:
        # Groups that the user has seen stay apart, so that their ids and corrections last.
        if self.group[a] and self.group[b]:
            return False
        if self.group[a] in self.barred.get(b, ()) or self.group[b] in self.barred.get(a, ()):
            return False
        ours, theirs = self.photos[a], self.photos[b]
        if len(ours & theirs) > SHARED_PHOTOS * min(len(ours), len(theirs)):
            return False
        if min(self.weight[a], self.weight[b]) < ESTABLISHED:
            return True
        return score >= self.rules.agreement * (self._likeness(a) * self._likeness(b)) ** 0.5

    def _likeness(self, cluster: int) -> float:
        """The average score between two different faces of a cluster."""
        mean, count = self.means[cluster], self.weight[cluster]
        return max((count * float(mean @ mean) - 1) / (count - 1), 0)
