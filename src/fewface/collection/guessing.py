"""The index's faces as arrays, and the names that a gallery gives them."""

import sqlite3
from collections import Counter
from dataclasses import dataclass

import numpy as np

from fewface.core.text import label_key
from fewface.matching import IdentityMatcher, Matcher
from fewface.matching.threshold import LEAST_RATE

# A group is a person's if this share of its faces get their name. The rest are poor faces of
# theirs, while a stranger's group has far fewer false matches.
OWNING_SHARE = 1 / 3
# A name that the rest of a face's group does not bear out must pass at this share of the
# false-match rate. A stranger with a hundred photos has a hundred chances of a false match.
OUTVOTED = 0.001
# How many scores, of a face against a person, are held at once.
SCORES_AT_ONCE = 2**22


@dataclass(frozen=True)
class StoredFaces:
    """A row for each face, in order of id."""

    ids: np.ndarray
    photos: np.ndarray
    groups: np.ndarray
    """0 for a face that has none."""
    boxes: np.ndarray
    qualities: np.ndarray
    vectors: np.ndarray
    not_in_group: list[tuple[int, int]]
    """The user's corrections, each a face's row and a group."""
    not_named: list[tuple[int, str]]
    """The user's corrections, each a face's row and the key of a name."""


@dataclass(frozen=True)
class NamedFaces:
    labels: list[str]
    classes: np.ndarray
    """Each face's index in `labels`, or -1 if it has no name."""
    scores: np.ndarray
    owners: dict[int, int]
    """For each group that is a person's, that person's index in `labels`."""


def read_faces(database: sqlite3.Connection, length: int) -> StoredFaces:
    """The faces of the photos that some file holds. `length` is that of a vector."""
    row = np.dtype([("numbers", int, 7), ("quality", np.float32), ("vector", f"S{2 * length}")])
    query = (
        "SELECT id, photo, in_group, x, y, width, height, quality, vector FROM faces"
        " WHERE +photo IN (SELECT photo FROM files) ORDER BY id"
    )
    table = np.fromiter(((each[:7], *each[7:]) for each in database.execute(query)), row)
    numbers = table["numbers"]
    ids, photos, groups = numbers[:, :3].T.copy()
    vectors = np.ascontiguousarray(table["vector"]).view("<f2").reshape(len(table), length)
    corrections = [
        (int(ids.searchsorted(face)), group, name)
        for face, group, name in database.execute(
            "SELECT face, not_group, not_name FROM corrections"
        )
        if face in ids
    ]
    return StoredFaces(
        ids,
        photos,
        groups,
        numbers[:, 3:].copy(),
        table["quality"].copy(),
        vectors,
        [(face, group) for face, group, _ in corrections if group],
        [(face, name) for face, _, name in corrections if name],
    )


def name_faces(faces: StoredFaces, matcher: Matcher, rate: float) -> NamedFaces:
    """The names that `identify` would give, less those that a group or the user speaks against."""
    labels = list(matcher.faces.labels)
    classes, scores = np.full(len(faces.ids), -1), np.zeros(len(faces.ids), np.float32)
    if not labels or not isinstance(matcher, IdentityMatcher):
        return NamedFaces(labels, classes, scores, {})

    def decide(rows: np.ndarray, rate: float) -> None:
        step = max(SCORES_AT_ONCE // len(labels), 1)
        for part in (rows[start : start + step] for start in range(0, len(rows), step)):
            classes[part], scores[part] = matcher.name_all(
                faces.vectors[part], faces.qualities[part], rate
            )

    decide(np.arange(len(classes)), rate)
    decide(_outvoted(faces.groups, classes), max(rate * OUTVOTED, LEAST_RATE))
    for rows in _named_twice(faces.photos, classes):
        together = matcher.score(faces.vectors[rows])
        decisions = matcher.decide_together(together, faces.qualities[rows].tolist(), rate)
        classes[rows[[decision.label is None for decision in decisions]]] = -1
    for row, key in faces.not_named:
        if classes[row] >= 0 and label_key(labels[classes[row]]) == key:
            classes[row] = -1
    owners = _owners(faces.groups, classes)
    # A face that was taken out of a group is not the person whom that group turns out to be.
    for row, group in faces.not_in_group:
        if classes[row] == owners.get(group):
            classes[row] = -1
    return NamedFaces(labels, classes, scores, owners)


def _outvoted(groups: np.ndarray, classes: np.ndarray) -> np.ndarray:
    """The rows of the faces whose name few others in their group get."""
    named = np.flatnonzero((groups > 0) & (classes >= 0))
    pairs = groups[named] * (classes.max(initial=0) + 1) + classes[named]
    _, kinds, counts = np.unique(pairs, return_inverse=True, return_counts=True)
    return named[counts[kinds] < OWNING_SHARE * np.bincount(groups)[groups[named]]]


def _named_twice(photos: np.ndarray, classes: np.ndarray) -> list[np.ndarray]:
    """For each photo and name that several of its faces have, those faces' rows."""
    named = np.flatnonzero(classes >= 0)
    pairs = photos[named] * (classes.max(initial=0) + 1) + classes[named]
    distinct, counts = np.unique(pairs, return_counts=True)
    return [named[pairs == pair] for pair in distinct[counts > 1]]


def _owners(groups: np.ndarray, classes: np.ndarray) -> dict[int, int]:
    sizes, owners = np.bincount(groups), dict[int, int]()
    votes = (groups > 0) & (classes >= 0)
    tally = Counter(zip(groups[votes].tolist(), classes[votes].tolist(), strict=True))
    for (group, person), count in tally.most_common():
        if count >= OWNING_SHARE * sizes[group]:
            owners.setdefault(group, person)
    return owners
