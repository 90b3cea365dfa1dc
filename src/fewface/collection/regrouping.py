"""Keeping the index's groups up to date."""

import secrets
import sqlite3
from collections import Counter
from contextlib import suppress
from dataclasses import replace

import numpy as np

from fewface.collection.comparing import Likeness
from fewface.collection.contents import Said, StoredFaces, read_faces, read_statements, rows_by
from fewface.collection.index_file import IndexFile, get, put
from fewface.collection.reencoding import check_encoder, follow_encoder
from fewface.gallery.database import UnwritableError
from fewface.methods.recipe import Recipe

# If under this share of the faces are new, it is quicker to group only those that are near them.
FEW_NEW = 0.1
_TAKEN_OUT = "(place, in_group) IN (SELECT place, in_group FROM statements WHERE kind = 'not')"


def bring_up_to_date(index: IndexFile, recipe: Recipe, jobs: int) -> None:
    """Give an index today's format, and the vectors and groups of the gallery's network."""
    index.upgrade()
    Likeness(recipe)
    follow_encoder(index, recipe.encoder, jobs)
    with index.reading() as database:
        outdated = _is_outdated(database, recipe)
    if outdated:
        with suppress(UnwritableError):
            update_groups(index, recipe, jobs)


def _is_outdated(database: sqlite3.Connection, recipe: Recipe) -> bool:
    """Whether other scores than today's formed the groups."""
    return get(database, "scores") != str(recipe.encoder.score_version)


def update_groups(
    index: IndexFile, recipe: Recipe, jobs: int, *, afresh: bool = False
) -> StoredFaces | None:
    """Find groups for the faces that are new, or were taken out of theirs.

    `afresh` first dissolves the groups that the user has said nothing of, as other scores do.
    Returns the faces as they then are, if it had to read them.
    """
    with index.editing() as database:
        database.execute(f"UPDATE faces SET in_group = NULL WHERE vector NOT NULL AND {_TAKEN_OUT}")
    with index.reading() as database:
        afresh = afresh or _is_outdated(database, recipe)
        if not (
            afresh or database.execute("SELECT 1 FROM faces WHERE in_group IS NULL").fetchone()
        ):
            return None
        check_encoder(database, recipe.encoder)
        faces = read_faces(database, recipe.encoder.length)
        said = Said(faces, read_statements(database))
    likeness = Likeness(recipe)
    groups = (
        said.groups * np.isin(said.groups, list(said.touched)) if afresh else said.groups.copy()
    )
    rows = np.flatnonzero(faces.is_lead) if afresh else _affected(faces, groups, likeness)
    positions = {row: position for position, row in enumerate(rows.tolist())}
    excluded = [(positions[row], group) for row, group in said.not_in_group if row in positions]
    vectors = faces.vectors if len(rows) == len(groups) else faces.vectors[rows]
    groups[rows] = likeness.groups(
        vectors, faces.qualities[rows], faces.shots[rows], groups[rows], excluded, jobs
    )
    _join_the_hidden(faces, groups, said, likeness)
    with index.editing(faces=False) as database:
        check_encoder(database, recipe.encoder)
        groups = _numbered(database, groups, faces.groups * faces.is_lead, said)[faces.leads]
        is_current = get(database, "faces") == faces.mark
        changed = faces.is_new | (groups != faces.groups)
        # The index was not locked meanwhile, so another scan may have been quicker.
        database.executemany(
            "UPDATE faces SET in_group = ? WHERE id = ? AND ifnull(in_group, 0) = ?",
            np.c_[groups, faces.ids, faces.groups][changed].tolist(),
        )
        put(database, "scores", recipe.encoder.score_version)
        put(database, "faces", mark := secrets.token_hex(8))
    if not is_current:
        return None
    return replace(faces, mark=mark, groups=groups, is_new=np.zeros_like(faces.is_new))


def _affected(faces: StoredFaces, groups: np.ndarray, likeness: Likeness) -> np.ndarray:
    """The lead rows of the new faces, of those near them, and of all in the groups of either."""
    new = faces.is_new & faces.is_lead
    if new.sum() > FEW_NEW * len(new) or not new.any():
        return np.flatnonzero(faces.is_lead & new.any())
    near = new | (likeness.best(faces.vectors, faces.vectors[new]) >= likeness.near)
    return np.flatnonzero(faces.is_lead & (near | (groups > 0) & np.isin(groups, groups[near])))


def _join_the_hidden(
    faces: StoredFaces, groups: np.ndarray, said: Said, likeness: Likeness
) -> None:
    """Grouping errs toward two groups, but a hidden person must not come back as a new one."""
    rows = np.flatnonzero(faces.is_lead)
    hidden = rows_by(groups, rows[np.isin(groups[rows], list(said.hidden))])
    if not hidden:
        return
    means = likeness.means(faces.vectors, list(hidden.values()))
    barred = set(said.not_in_group)
    for members in rows_by(groups, rows[groups[rows] < 0]).values():
        scores = likeness.scores(faces.vectors[members], means).mean(axis=0)
        group = list(hidden)[scores.argmax()]
        together = np.isin(faces.shots[members], faces.shots[hidden[group]]).any()
        is_free = barred.isdisjoint((row, group) for row in members.tolist())
        if scores.max() >= likeness.same and is_free and not together:
            groups[members] = group


def _numbered(
    database: sqlite3.Connection, groups: np.ndarray, earlier: np.ndarray, said: Said
) -> np.ndarray:
    """Number the new groups, which are negative. One that is mostly an earlier one gets its id."""
    numbers = np.zeros(1 - groups.min(initial=0), int)
    reused = (groups < 0) & (earlier > 0) & ~np.isin(earlier, [*said.touched, *np.unique(groups)])
    sizes = np.bincount(earlier)
    for (new, old), count in Counter(map(tuple, np.c_[-groups, earlier][reused].tolist())).items():
        if 2 * count > sizes[old]:
            numbers[new] = min(numbers[new] or old, old)
    used = np.unique(-groups[groups < 0])
    fresh, last = used[numbers[used] == 0], int(get(database, "groups"))
    numbers[fresh] = last + 1 + np.arange(len(fresh))
    put(database, "groups", last + len(fresh))
    return np.where(groups < 0, numbers[np.maximum(-groups, 0)], groups)
