"""Finding the files that show some people."""

from collections.abc import Sequence
from functools import reduce
from pathlib import Path
from typing import NamedTuple

import numpy as np

from fewface.collection.contents import rows_by
from fewface.collection.view import IndexedFace, View
from fewface.core.text import natural_order


class Hit(NamedTuple):
    """A file that a search found, with the faces that were searched for."""

    file: Path
    faces: list[IndexedFace]


def search(view: View, names: Sequence[str], like: np.ndarray | None) -> list[Hit]:
    """The files that show everyone in `names`, and the face whose vector is `like`, together."""
    faces = view.faces
    wanted, scores = [view.names.classes == view.class_of(name) for name in names], None
    if like is not None:
        alike, scores = _alike(view, like)
        wanted.append(alike)
    photos = reduce(np.intersect1d, (faces.photos[each] for each in wanted))
    shown = np.any(wanted, axis=0) & np.isin(faces.photos, photos)
    shown &= faces.is_lead | ~faces.in_clip
    for rows in rows_by(faces.photos, np.flatnonzero(shown & faces.in_clip)).values():
        shown[rows] = _together(faces.times[rows], np.array([each[rows] for each in wanted]))
    found: dict[Path, list[IndexedFace]] = {}
    for face in view.faces_at(np.flatnonzero(shown), scores):
        for file in face.files:
            found.setdefault(file, []).append(face)
    hits = [Hit(file, sorted(each, key=lambda f: f.start or 0)) for file, each in found.items()]
    hits.sort(key=lambda hit: natural_order(str(hit.file)))
    if like is not None:
        hits.sort(key=lambda hit: -max(face.score for face in hit.faces))
    return hits


def _together(times: np.ndarray, wanted: np.ndarray) -> np.ndarray:
    """Which appearances in a clip have a moment with all. `wanted` has a row for each person."""
    starts, ends = times[:, :1], times[:, 1:2]
    # If there is such a moment, then the start of some appearance is one.
    present = (starts <= starts.T) & ((ends > starts.T) | (starts == starts.T))
    return present[:, (wanted @ present).all(axis=0)].any(axis=1)


def _alike(view: View, vector: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Which faces this one would be grouped with, and its score against every face."""
    faces, groups, likeness = view.faces, view.said.groups, view.likeness
    scores = likeness.best(faces.vectors, vector[None])
    good = likeness.is_good(faces.vectors, faces.qualities)
    averages = np.bincount(groups, scores * good) / np.maximum(np.bincount(groups, good), 1)
    linked = np.where(groups > 0, averages[groups], scores) >= likeness.same
    return np.isin(faces.places, faces.places[linked | (scores >= likeness.sure)]), scores
