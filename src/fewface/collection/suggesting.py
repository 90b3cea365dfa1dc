"""What to ask the user: the faces and groups that nearly get a name."""

from collections.abc import Iterable
from itertools import repeat
from typing import NamedTuple

import numpy as np

from fewface.collection.comparing import rows_at_once
from fewface.collection.view import IndexedFace, View
from fewface.core.vectors import parts_of

# A question is worth asking at the score that this share of strangers reach for somebody. A poor
# face scores low even for the right person, so it is asked about more readily.
ASKING_RATE, POOR_ASKING_RATE = 0.05, 0.4


class Question(NamedTuple):
    """Is this face that person?"""

    face: IndexedFace
    label: str
    score: float
    group: int | None
    """The unnamed group that the face stands for, if any."""
    size: int
    """How many faces it stands for."""


class Candidate(NamedTuple):
    row: int
    person: int
    score: float
    group: int | None = None


def questions(view: View, name: str | None, limit: int | None) -> list[Question]:
    """The likeliest first."""
    person = None if name is None else view.class_of(name)
    if not view.names.labels:
        return []
    faces, names, groups = view.faces, view.names, view.said.groups
    asked = faces.is_lead & (names.classes < 0) & ~np.isin(groups, list(view.said.hidden))
    asked &= (names.scores >= min(_least_scores(view))) | np.isin(groups, list(names.owners))
    whole = _groups_to_ask_about(view)
    rows = np.flatnonzero(asked & ~np.isin(groups, whole))
    people, scores, kept = nearest_people(view, rows)
    found = list(map(Candidate, *(each[kept].tolist() for each in (rows, people, scores))))
    found += group_candidates(view, whole)
    found = sorted((c for c in found if person in {None, c.person}), key=lambda c: -c.score)[:limit]
    shown = view.faces_at(np.array([each.row for each in found], int))
    return [
        Question(face, names.labels[c.person], c.score, c.group, _size(view, c.group))
        for face, c in zip(shown, found, strict=True)
    ]


def open_question(view: View, row: int) -> int | None:
    """The person whom a no about this unnamed face would deny."""
    if not view.names.labels:
        return None
    row, group = view.faces.leads[row], int(view.said.groups[row])
    if group in _groups_to_ask_about(view):
        return next((c.person for c in group_candidates(view, [group]) if c.row == row), None)
    # Earlier answers may have moved its score since the question was put, so any score will do.
    [person], _, [is_near] = nearest_people(view, np.array([row]))
    return int(person) if person >= 0 and (is_near or not group) else None


def nearest_people(view: View, rows: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """For each face: who it most likely is or -1, their score, and whether that is worth asking.

    A face in someone's group is always worth it, or it would show nowhere. `rows` must rise.
    """
    faces, names = view.faces, view.names
    people, scores = np.full(len(rows), -1), np.zeros(len(rows))
    barred = np.array([*names.barred, *_present(view, rows)], int).reshape(-1, 2)
    owners = np.fromiter(map(names.owners.get, view.said.groups[rows].tolist(), repeat(-1)), int)
    for part in parts_of(np.arange(len(rows)), rows_at_once(len(names.labels))):
        table = view.snapshot.matcher.score(faces.vectors[rows[part]]).reported
        own, each = barred[np.isin(barred[:, 0], rows[part])], np.arange(len(part))
        table[np.searchsorted(rows[part], own[:, 0]), own[:, 1]] = -np.inf
        is_owned = (owners[part] >= 0) & np.isfinite(table[each, owners[part]])
        people[part] = np.where(is_owned, owners[part], table.argmax(axis=1))
        scores[part] = table[each, people[part]]
    possible, (usual, lowest) = np.isfinite(scores), _least_scores(view)
    is_near = scores >= lowest
    near, encoder = rows[is_near], view.snapshot.recipe.encoder
    is_worth = (scores[is_near] >= usual) | ~view.is_good(near)
    is_near[is_near] = is_worth & encoder.is_human(faces.vectors[near])
    return (
        np.where(possible, people, -1),
        scores,
        possible & (is_near | (people == owners)),
    )


def group_candidates(view: View, groups: list[int]) -> list[Candidate]:
    if not groups:
        return []
    members = [view.unnamed[group] for group in groups]
    means = view.likeness.means(view.faces.vectors, members)
    table = view.snapshot.matcher.score(means).reported
    positions = {group: position for position, group in enumerate(groups)}
    for row, person in view.names.barred:
        if (position := positions.get(view.said.groups[row])) is not None:
            table[position, person] = -np.inf
    least = _least_scores(view)[0]
    return [
        Candidate(
            int(view.typical_first(members[i])[0]), person, float(table[i, person]), groups[i]
        )
        for i in np.flatnonzero(table.max(axis=1) >= least).tolist()
        for person in [int(table[i].argmax())]
    ]


def _groups_to_ask_about(view: View) -> list[int]:
    """Once a group has a name or a confirmed face, its other faces are asked about one by one."""
    begun = {*view.names.owners, *view.said.groups[view.names.confirmed].tolist()}
    return [group for group in view.unnamed if group not in begun and group not in view.said.hidden]


def _present(view: View, rows: np.ndarray) -> Iterable[tuple[int, int]]:
    """Pairs of one of `rows` and a person who is confirmed elsewhere in its picture."""
    shots, sure = view.faces.shots, np.flatnonzero(view.names.confirmed)
    sure = sure[np.isin(shots[sure], shots[rows])]
    people: dict[int, list[int]] = {}
    for shot, person in zip(shots[sure].tolist(), view.names.classes[sure].tolist(), strict=True):
        people.setdefault(shot, []).append(person)
    beside = rows[np.isin(shots[rows], list(people))].tolist()
    return ((row, person) for row in beside for person in people[shots[row]])


def _least_scores(view: View) -> tuple[float, float]:
    """For a good face or a group, and for a poor face."""
    good, poor = map(view.snapshot.matcher.threshold, (ASKING_RATE, POOR_ASKING_RATE))
    assert good and poor
    return good.prior, poor.prior


def _size(view: View, group: int | None) -> int:
    return 1 if group is None else len(view.shown(view.unnamed[group]))
