"""Who each face is: what the user said, and otherwise what the gallery and its group suggest."""

from collections import Counter
from dataclasses import dataclass
from itertools import repeat

import numpy as np

from fewface.collection.comparing import Likeness, rows_at_once
from fewface.collection.contents import Said, StoredFaces, rows_by
from fewface.collection.grouping import ESTABLISHED
from fewface.core.text import label_key
from fewface.core.vectors import parts_of
from fewface.matching import IdentityMatcher, Matcher
from fewface.matching.judge import LEAST_RATE

# A group is a person's if this share of its faces get their name. The rest are poor faces of
# theirs, while a stranger's group has far fewer false matches.
OWNING_SHARE = 1 / 3
# A name that the rest of a face's group does not bear out must pass at this share of the
# false-match rate. A stranger with a hundred photos has a hundred chances of a false match.
OUTVOTED = 0.001
# A name that its group does bear out may pass at this many times the rate, since few strangers get
# into someone's group.
BORNE_OUT = 10
# A face with no group may pass at this many times the rate, if it is near three of so many of the
# person's confirmed faces. Each of those is a chance for a stranger too.
WITNESSED, WITNESSES = 50, 32


@dataclass(frozen=True)
class NamedFaces:
    labels: list[str]
    classes: np.ndarray
    """Each face's index in `labels`, or -1 if it has no name."""
    confirmed: np.ndarray
    """Whether the user gave the face its name."""
    scores: np.ndarray
    owners: dict[int, int]
    """For each group that is a person's, that person's index in `labels`."""
    barred: set[tuple[int, int]]
    """Pairs of a face's row and a person that the user has said it is not."""


def name_faces(faces: StoredFaces, said: Said, matcher: Matcher, rate: float) -> NamedFaces:
    """The user's names, and then `identify`'s, less those that a group speaks against."""
    labels = list(matcher.faces.labels)
    classes, scores = np.full(len(faces.ids), -1), np.zeros(len(faces.ids), np.float32)
    if not (labels and len(classes) and isinstance(matcher, IdentityMatcher)):
        return NamedFaces(labels, classes, classes >= 0, scores, {}, set())
    people = {label_key(label): person for person, label in enumerate(labels)}
    barred = {(row, people[key]) for row, key in said.not_named if key in people}
    given = {place: people.get(each.person or "", -1) for place, each in said.names.items()}
    stated = np.fromiter(map(given.get, faces.places.tolist(), repeat(-1)), int)

    def guess(rows: np.ndarray, rate: float) -> None:
        for part in parts_of(rows, rows_at_once(len(labels))):
            classes[part], scores[part] = matcher.name_all(
                faces.vectors[part], faces.qualities[part], rate
            )
        classes[[row for row, person in barred if classes[row] == person]] = -1
        np.copyto(classes, stated, where=stated >= 0)

    guess(np.arange(len(classes)), rate)
    # One face speaks for each place.
    speakers = faces.first_of_place(-scores - 2 * (classes >= 0))
    speaks = speakers == np.arange(len(classes))
    groups = np.where(speaks, said.groups, 0)
    guess(_outvoted(groups, classes), max(rate * OUTVOTED, LEAST_RATE))

    owners = _owners(groups, classes)
    owners |= {group: people[key] for group, key in said.owners.items() if key in people}
    owner = np.full(groups.max(initial=0) + 1, -1)
    for group in owners.keys() & set(groups.tolist()):
        owner[group] = owners[group]
    # A face that was taken out of a group is not the person whom that group turns out to be.
    barred |= {(row, owners[group]) for row, group in said.not_in_group if group in owners}
    missed = np.flatnonzero(speaks & (classes < 0) & (owner[groups] >= 0))
    guess(missed, min(rate * BORNE_OUT, 0.5))
    classes[missed[classes[missed] != owner[groups[missed]]]] = -1

    lenient, likeness = min(rate * WITNESSED, 0.5), Likeness(matcher.recipe)
    is_near = scores >= matcher.rule(lenient).strangers
    guess(loose := np.flatnonzero(speaks & is_near & (classes < 0) & (groups == 0)), lenient)
    for person, rows in rows_by(classes, loose[classes[loose] >= 0]).items():
        own = np.flatnonzero(speaks & (stated == person))
        witnesses = faces.vectors[own[:: len(own) // WITNESSES + 1]]
        classes[rows[~_is_among(likeness, faces.vectors[rows], witnesses)]] = -1

    for rows in _named_twice(faces.shots[speaks], classes[speaks]):
        rows = np.flatnonzero(speaks)[rows]
        together = matcher.score(faces.vectors[rows])
        decisions = matcher.decide_together(together, faces.qualities[rows].tolist(), rate)
        refused, sure = np.array([each.label is None for each in decisions]), stated[rows] >= 0
        classes[rows[~sure & (refused | (refused & sure).any())]] = -1
    return NamedFaces(labels, classes[speakers], stated >= 0, scores, owners, barred)


def _is_among(likeness: Likeness, vectors: np.ndarray, confirmed: np.ndarray) -> np.ndarray:
    """Whether each face would be grouped with its nearest few of a person's confirmed faces.

    A profile is far from the person's template, but near their other profiles.
    """
    if len(confirmed) < ESTABLISHED:
        return np.zeros(len(vectors), bool)
    nearest = np.sort(likeness.scores(vectors, confirmed))[:, -ESTABLISHED:]
    return nearest.mean(axis=1) >= likeness.join


def _outvoted(groups: np.ndarray, classes: np.ndarray) -> np.ndarray:
    """The rows of the faces whose name few others in their group get."""
    named = np.flatnonzero((groups > 0) & (classes >= 0))
    pairs = groups[named] * (classes.max(initial=0) + 1) + classes[named]
    _, kinds, counts = np.unique(pairs, return_inverse=True, return_counts=True)
    return named[counts[kinds] < OWNING_SHARE * np.bincount(groups)[groups[named]]]


def _named_twice(shots: np.ndarray, classes: np.ndarray) -> list[np.ndarray]:
    """For each shot and name that several of its faces have, those faces' rows."""
    pairs = shots * (classes.max(initial=0) + 1) + classes
    named = np.flatnonzero(classes >= 0)
    _, kinds, counts = np.unique(pairs[named], return_inverse=True, return_counts=True)
    return list(rows_by(pairs, named[counts[kinds] > 1]).values())


def _owners(groups: np.ndarray, classes: np.ndarray) -> dict[int, int]:
    sizes, owners = np.bincount(groups), dict[int, int]()
    votes = (groups > 0) & (classes >= 0)
    tally = Counter(zip(groups[votes].tolist(), classes[votes].tolist(), strict=True))
    for (group, person), count in tally.most_common():
        if count >= OWNING_SHARE * sizes[group]:
            owners.setdefault(group, person)
    return owners
