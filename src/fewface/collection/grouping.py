"""Which faces show one person. Where in doubt, this makes two groups rather than a mixed one.

Good faces are clustered by average linkage. Poor faces then join the cluster that suits them
best, and add nothing to its mean, so they cannot draw two people together.
"""

from collections import defaultdict
from collections.abc import Iterable
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from fewface.collection.linkage import BLOCK, TILE, link
from fewface.core.parallel import ordered_map
from fewface.core.vectors import parts_of, sums_by, unit
from fewface.matching.judge import FaceSets, Judge

# How often two strangers may reach the two levels of `Grouping`. Chosen on LFW's names A–L, as they
# are and with a fifth spoilt: the best recall that keeps the precision clearly above 0.99.
LINK_RATE, JOIN_RATE = 8e-6, 1.5e-5
# Faces this alike are shots of one burst, or copies, and together count as one face.
BURST = 0.9
# Two clusters are different people if more than this share of the smaller one's photos show
# both. A few may, through a mirror, a collage or a portrait on the wall.
SHARED_PHOTOS = 0.1
# A cluster's own likeness is trusted from this many faces on.
ESTABLISHED = 3
# So many faces at a time are expanded to full precision, which bounds the memory.
PART = 4096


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


def is_good(judge: Judge, vectors: np.ndarray, qualities: np.ndarray) -> np.ndarray:
    """Which faces may start a group, or join two."""
    good = np.zeros(len(vectors), bool)
    for part in parts_of(np.arange(len(vectors)), PART):
        # A baby's quality is low for its being a baby, which its crowding already allows for.
        least = judge.prior.grouped_quality * (1 - judge.sets(vectors[part]).crowding ** 2 / 2)
        good[part] = (qualities[part] >= least) & judge.encoder.is_human(vectors[part])
    return good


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
    rules = rules or Grouping.of(judge)
    clusters = _Clusters(judge, vectors, qualities, photos, groups, excluded, rules)
    roots = link(clusters.means, clusters.signs, rules.link, clusters.join, jobs)
    homes = (
        np.where(clusters.of_face >= 0, roots[clusters.of_face], -1) if len(roots) else groups - 1
    )
    clusters.add_poor(homes, np.unique(roots), jobs)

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
        vectors: np.ndarray,
        qualities: np.ndarray,
        photos: np.ndarray,
        groups: np.ndarray,
        excluded: Iterable[tuple[int, int]],
        rules: Grouping,
    ) -> None:
        self.judge, self.rules, self.photo_of = judge, rules, photos
        self.vectors, self.qualities = vectors, qualities
        good = is_good(judge, vectors, qualities)
        self.signs = judge.averageable(self._sets(np.arange(0)), rules.link)[1]
        grouped, loose = groups > 0, (groups == 0) & good
        numbers, of_grouped = np.unique(groups[grouped], return_inverse=True)
        self.group: list[int] = numbers.tolist() + [0] * int(loose.sum())
        self.of_face = np.full(len(vectors), -1)
        self.of_face[grouped] = of_grouped
        self.of_face[loose] = np.arange(len(numbers), len(self.group))

        counted = self.of_face[good]
        weights = np.bincount(counted, minlength=len(self.group))
        self.weight: list[float] = weights.tolist()
        self.means = np.zeros((len(self.group), len(self.signs)), np.float32)
        for part in parts_of(np.flatnonzero(good), PART):
            own, codes = np.unique(self.of_face[part], return_inverse=True)
            self.means[own] += sums_by(codes, judge.averageable(self._sets(part), rules.link)[0])
        self.means /= np.maximum(weights, 1)[:, None]

        # A million sets of one would take more memory than the vectors do.
        self._lone_photos = np.r_[np.zeros(len(numbers), int), photos[loose]]
        self._photos: defaultdict[int, set[int]] = defaultdict(set)
        for cluster, photo in zip(of_grouped.tolist(), photos[grouped].tolist(), strict=True):
            self._photos[cluster].add(photo)
        self.face_barred: defaultdict[int, set[int]] = defaultdict(set)
        self.barred: defaultdict[int, set[int]] = defaultdict(set)
        for face, group in excluded:
            self.face_barred[face].add(group)
            self.barred[int(self.of_face[face])].add(group)

    def photos(self, cluster: int) -> set[int]:
        return self._photos.get(cluster) or {int(self._lone_photos[cluster])}

    def join(self, a: int, b: int, score: float) -> bool:
        if not self._may_join(a, b, score):
            return False
        first, second = self.weight[a], self.weight[b]
        is_burst = self.means[a, :-2] @ self.means[b, :-2] >= BURST
        self.means[a] += (self.means[b] - self.means[a]) * (second / (first + second))
        self.weight[a] = max(first, second) if is_burst else first + second
        self.group[a] = self.group[a] or self.group[b]
        smaller, self._photos[a] = sorted((self.photos(a), self.photos(b)), key=len)
        self._photos[a] |= smaller
        self._photos.pop(b, None)
        if b in self.barred:
            self.barred[a] |= self.barred[b]
        return True

    def add_poor(self, homes: np.ndarray, clusters: np.ndarray, jobs: int) -> None:
        """Give the faces that have no home one of `clusters`, the surest faces first."""
        faces, judge, least = np.flatnonzero(homes < 0), self.judge, self.rules.join
        if not len(faces) or not len(clusters):
            return
        blocks = [judge.averageable(self._sets(part), least)[0] for part in parts_of(faces, BLOCK)]

        def search(some: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
            others = judge.averageable(self._templates(some), least)[0] * self.signs
            scores, nearest = [], []
            for block in blocks:
                nearest.append((products := block @ others.T).argmax(axis=1))
                scores.append(products[np.arange(len(block)), nearest[-1]])
            return np.concatenate(scores), some[np.concatenate(nearest)]

        highest, best = np.full(len(faces), -np.inf), np.zeros(len(faces), int)
        for scores, nearest in ordered_map(search, parts_of(clusters, TILE), jobs):
            highest, best = np.maximum(highest, scores), np.where(scores > highest, nearest, best)
        offers = np.argsort(-highest, kind="stable")[: (highest >= least).sum()]
        for face, cluster in zip(faces[offers].tolist(), best[offers].tolist(), strict=True):
            photo, barred = int(self.photo_of[face]), self.face_barred.get(face, ())
            if photo not in (photos := self.photos(cluster)) and self.group[cluster] not in barred:
                homes[face], self._photos[cluster] = cluster, photos
                photos.add(photo)

    def _sets(self, faces: np.ndarray) -> FaceSets:
        return self.judge.sets(self.vectors[faces], self.qualities[faces])

    def _templates(self, clusters: np.ndarray) -> FaceSets:
        # At unit length, a stranger is as likely to pass for a large cluster as for a small one.
        means = self.means[clusters]
        return replace(self.judge.of_rows(unit(means[:, :-2])), poorness=means[:, -1])

    def _may_join(self, a: int, b: int, score: float) -> bool:
        # Groups that the user has seen stay apart, so that their ids and corrections last.
        if self.group[a] and self.group[b]:
            return False
        if self.group[a] in self.barred.get(b, ()) or self.group[b] in self.barred.get(a, ()):
            return False
        ours, theirs = self.photos(a), self.photos(b)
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
