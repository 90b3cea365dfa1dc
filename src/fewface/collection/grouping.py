"""Which faces show one person. Where in doubt, this makes two groups rather than a mixed one.

Good faces are clustered by average linkage. Poor faces then join the cluster that suits them
best, and add nothing to its mean, so they cannot draw two people together.
"""

from collections import defaultdict
from collections.abc import Iterable
from typing import NamedTuple

import numpy as np

from fewface.collection.linkage import BLOCK, link
from fewface.core.parallel import blas_threads
from fewface.core.vectors import unit
from fewface.matching.judge import FaceSets, Judge

# How often two strangers may reach the two levels of `Grouping`. Chosen on LFW's names A–L, as they
# are and with a fifth spoilt: the best recall that keeps the precision clearly above 0.99.
LINK_RATE, JOIN_RATE = 6e-6, 1.5e-5
# Faces this alike are shots of one burst, or copies, and together count as one face.
BURST = 0.9
# Two clusters are different people if more than this share of the smaller one's photos show
# both. A few may, through a mirror, a collage or a portrait on the wall.
SHARED_PHOTOS = 0.1
# A cluster's own likeness is trusted from this many faces on.
ESTABLISHED = 3


class Grouping(NamedTuple):
    link: float
    """The average score at which two clusters are one person."""
    join: float
    """The score against a cluster's template at which a poor face joins it."""
    agreement: float = 0.7
    """How alike two established clusters must be, as a share of how alike each is within.
    Relatives may reach `link`, but are still less like each other than like themselves."""

    @classmethod
    def of(cls, judge: Judge) -> "Grouping":
        return cls(judge.level(LINK_RATE), judge.level(JOIN_RATE))


def group_faces(
    judge: Judge,
    vectors: np.ndarray,
    qualities: np.ndarray,
    photos: np.ndarray,
    groups: np.ndarray | None = None,
    excluded: Iterable[tuple[int, int]] = (),
    jobs: int = 1,
    rules: Grouping | None = None,
) -> np.ndarray:
    """Each face's group, or 0 for a face that stays alone.

    `groups` gives the groups so far, which keep their faces and numbers; new groups get -1, -2
    and so on. `excluded` has pairs of a face's index and a group that it must not join.
    """
    groups = np.zeros(len(vectors), int) if groups is None else groups
    faces, rules = judge.sets(vectors, qualities), rules or Grouping.of(judge)
    # A baby's quality is low for its being a baby, which its crowding already allows for.
    good = qualities >= judge.prior.grouped_quality * (1 - faces.crowding**2 / 2)
    good &= judge.encoder.is_human(vectors)
    clusters = _Clusters(judge, faces, good, photos, groups, excluded, rules)
    roots = link(clusters.means, clusters.signs, rules.link, clusters.join, jobs)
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
        judge: Judge,
        faces: FaceSets,
        good: np.ndarray,
        photos: np.ndarray,
        groups: np.ndarray,
        excluded: Iterable[tuple[int, int]],
        rules: Grouping,
    ) -> None:
        self.judge, self.faces, self.rules, self.photo_of = judge, faces, rules, photos.tolist()
        rows, self.signs = judge.averageable(faces, rules.link)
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
        is_burst = self.means[a, :-2] @ self.means[b, :-2] >= BURST
        self.means[a] += (self.means[b] - self.means[a]) * (second / (first + second))
        self.weight[a] = max(first, second) if is_burst else first + second
        self.group[a] = self.group[a] or self.group[b]
        smaller, self.photos[a] = sorted((self.photos[a], self.photos[b]), key=len)
        self.photos[a] |= smaller
        if b in self.barred:
            self.barred[a] |= self.barred[b]
        return True

    def add_poor(self, homes: np.ndarray, clusters: np.ndarray) -> None:
        """Give the faces that have no home one of `clusters`, the surest faces first."""
        # At unit length, a stranger is as likely to pass for a large cluster as for a small one.
        faces, means = np.flatnonzero(homes < 0), self.means[clusters]
        templates = self.judge.of_rows(unit(means[:, :-2]))
        offers: list[tuple[float, int, int]] = []
        for start in range(0, len(faces) if len(clusters) else 0, BLOCK):
            block = faces[start : start + BLOCK]
            scores = self.judge.scores(self.faces[block], templates)
            scores -= np.outer(self.faces.poorness[block], means[:, -1])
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
        own, penalty = (float(part @ part) for part in (mean[:-2], mean[-2:]))
        return max((count * own - 1) / (count - 1) - penalty, 0)
