"""The index as the gallery sees it at one moment: who is in which photo, and who is left."""

import os
import sqlite3
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property, reduce
from itertools import starmap
from pathlib import Path
from typing import NamedTuple

import numpy as np

from fewface.collection.grouping import ESTABLISHED
from fewface.collection.guessing import NamedFaces, name_faces, read_faces
from fewface.collection.index_file import revision_of
from fewface.collection.regions import Layout
from fewface.core.errors import NotEnrolledError, UsageError
from fewface.core.faces import Box
from fewface.core.text import label_key, natural_order
from fewface.encoders.grouping import Grouping
from fewface.gallery import Snapshot
from fewface.methods.recipe import Recipe

# A person's group is listed again only if this share of its good faces lack their name. Fewer
# are the gallery's usual misses; more are worth enrolling, or are somebody else.
LEFT_OVER = 0.25
# A search by picture finds any face that scores this far above the grouping threshold, even if the
# rest of its group does not.
SURE_MARGIN = 0.15


@dataclass(frozen=True)
class IndexedFace:
    """A face in the index. Its `id` is never given to another face."""

    id: int
    file: Path
    box: Box
    quality: float
    label: str | None
    score: float
    """Against the most alike person in the gallery, or against the picture of a search."""
    size: tuple[int, int]
    """The width and height of the upright photo."""
    copies: tuple[Path, ...]
    """Other files that hold the same picture."""

    @property
    def files(self) -> tuple[Path, ...]:
        return self.file, *self.copies


class Group(NamedTuple):
    """The faces of one unnamed person, the most typical first."""

    id: int
    faces: list[IndexedFace]
    hidden: bool


class Hit(NamedTuple):
    """A file that a search found, with the faces that were searched for."""

    file: Path
    faces: list[IndexedFace]


class View:
    """It never changes, so any number of threads may use it. Faces are given by their rows."""

    def __init__(self, database: sqlite3.Connection, snapshot: Snapshot, rate: float) -> None:
        self.snapshot, self.rate = snapshot, rate
        self.state = revision_of(database), snapshot.revision, rate
        self.encoder = snapshot.recipe.encoder
        self.faces = read_faces(database, self.encoder.length)
        self._hidden = dict(database.execute("SELECT id, hidden FROM groups"))
        sizes = database.execute("SELECT id, width, height FROM photos")
        self._sizes = {photo: (width, height) for photo, width, height in sizes}
        self._files: dict[int, list[tuple[bytes, str, int]]] = {}
        for photo, *file in database.execute("SELECT photo, path, stamp, orientation FROM files"):
            self._files.setdefault(photo, []).append(tuple(file))

    @property
    def rules(self) -> Grouping:
        return rules_of(self.snapshot.recipe)

    @cached_property
    def names(self) -> NamedFaces:
        return name_faces(self.faces, self.snapshot.matcher, self.rate)

    def row_of(self, face: int) -> int:
        if not len(rows := np.flatnonzero(self.faces.ids == face)):
            raise NotEnrolledError(f"The index has no face {face}; it may have been erased.")
        return int(rows[0])

    def rows(self, faces: np.ndarray) -> np.ndarray:
        """Vectors whose dot products are those faces' scores against each other."""
        return self.encoder.comparable(self.faces.vectors[faces])

    def files(self) -> Iterator[tuple[Path, str, Layout, np.ndarray]]:
        """Every file, with its stamp, its layout and the rows of its faces."""
        rows = _rows_by(self.faces.photos, np.arange(len(self.faces.ids)))
        for photo, files in self._files.items():
            for path, stamp, orientation in files:
                layout = Layout(*self._sizes[photo], orientation)
                yield Path(os.fsdecode(path)), stamp, layout, rows.get(photo, np.empty(0, int))

    @cached_property
    def unnamed(self) -> dict[int, np.ndarray]:
        """The rows of each group that still needs a name, the largest group first."""
        faces, names = self.faces, self.names
        if not faces.groups.any():
            return {}
        good = faces.qualities >= self.rules.poor
        good_sizes = np.bincount(faces.groups, good)
        groups = _rows_by(faces.groups, np.flatnonzero((faces.groups > 0) & (names.classes < 0)))

        def is_listed(group: int, rows: np.ndarray) -> bool:
            if group not in names.owners:
                return len(rows) > 1
            return bool(good[rows].sum() >= max(LEFT_OVER * good_sizes[group], ESTABLISHED))

        listed = [each for each in groups.items() if is_listed(*each)]
        return dict(sorted(listed, key=lambda each: -len(each[1])))

    @cached_property
    def groups(self) -> list[Group]:
        return [self.group(group) for group in self.unnamed]

    def group(self, group: int) -> Group:
        rows = self.rows_of_group(group)
        vectors = self.rows(rows)
        typical_first = np.argsort(-(vectors @ vectors.mean(axis=0)), kind="stable")
        return Group(group, self.faces_at(rows[typical_first]), self.is_hidden(group))

    def is_hidden(self, group: int) -> bool:
        return bool(self._hidden.get(group))

    def rows_of_group(self, group: int) -> np.ndarray:
        if group in self.unnamed:
            return self.unnamed[group]
        if group in self.names.owners:
            name = self.names.labels[self.names.owners[group]]
            raise NotEnrolledError(f"Group {group} has a name already: {name}.")
        raise NotEnrolledError(f"There is no group {group}; `fewface groups` lists them.")

    def people(self) -> dict[str, int]:
        named = self.names.classes >= 0
        pairs = zip(
            self.names.classes[named].tolist(), self.faces.photos[named].tolist(), strict=True
        )
        counts = Counter[str]()
        for person, photo in set(pairs):
            counts[self.names.labels[person]] += len(self._files[photo])
        return dict(sorted(counts.items(), key=lambda each: (-each[1], natural_order(each[0]))))

    def search(self, names: Sequence[str], like: np.ndarray | None) -> list[Hit]:
        """The files that show everyone in `names`, and the face whose vector is `like`."""
        wanted = [self.names.classes == self._class_of(name) for name in names]
        scores = None
        if like is not None:
            alike, scores = self._alike(like)
            wanted.append(alike)
        photos = reduce(np.intersect1d, (self.faces.photos[each] for each in wanted))
        rows = np.flatnonzero(np.any(wanted, axis=0) & np.isin(self.faces.photos, photos))
        found: dict[Path, list[IndexedFace]] = {}
        for face in self.faces_at(rows, scores):
            for file in face.files:
                found.setdefault(file, []).append(face)
        hits = sorted(starmap(Hit, found.items()), key=lambda hit: natural_order(str(hit.file)))
        if like is not None:
            hits.sort(key=lambda hit: -max(face.score for face in hit.faces))
        return hits

    def _alike(self, vector: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Which faces this one would be grouped with, and its score against every face."""
        groups = self.faces.groups
        scores = self.rows(np.arange(len(groups))) @ self.encoder.comparable(vector[None])[0]
        good = self.faces.qualities >= self.rules.poor
        averages = np.bincount(groups, scores * good) / np.maximum(np.bincount(groups, good), 1)
        linked = np.where(groups > 0, averages[groups], scores) >= self.rules.link
        return linked | (scores >= self.rules.link + SURE_MARGIN), scores

    def _class_of(self, name: str) -> int:
        key = label_key(name)
        for person, label in enumerate(self.names.labels):
            if label_key(label) == key:
                return person
        raise NotEnrolledError(
            f"The gallery has nobody called {name}; `fewface info` lists the names."
        )

    def faces_at(self, rows: np.ndarray, scores: np.ndarray | None = None) -> list[IndexedFace]:
        faces, names, made = self.faces, self.names, []
        scores = names.scores if scores is None else scores
        columns = faces.ids, faces.photos, faces.boxes, faces.qualities, names.classes, scores
        for face, photo, box, quality, person, score in zip(
            *(column[rows].tolist() for column in columns), strict=True
        ):
            file, *copies = (Path(os.fsdecode(path)) for path, *_ in self._files[photo])
            label, size = names.labels[person] if person >= 0 else None, self._sizes[photo]
            made.append(IndexedFace(face, file, Box(*box), quality, label, score, size, (*copies,)))
        return made


def rules_of(recipe: Recipe) -> Grouping:
    """Raise if a gallery with this recipe cannot have a collection."""
    if recipe.task != "identity":
        raise UsageError("A collection needs a gallery of people, and this one is of expressions.")
    if recipe.encoder.grouping is None:
        raise UsageError(
            f"Grouping needs the sface features and their weights. This gallery's, "
            f"{recipe.features}, would mix people up; convert it with "
            "`fewface train GALLERY -o NEW.fewface --method sface`."
        )
    return recipe.encoder.grouping


def _rows_by(keys: np.ndarray, rows: np.ndarray) -> dict[int, np.ndarray]:
    """`rows`, split by their values in `keys`."""
    rows = rows[np.argsort(keys[rows], kind="stable")]
    distinct, starts = np.unique(keys[rows], return_index=True)
    return dict(zip(distinct.tolist(), np.split(rows, starts)[1:], strict=True))
