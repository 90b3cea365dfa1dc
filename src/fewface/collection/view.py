"""The index as the gallery sees it at one moment: who is in which photo, and who is left."""

import os
import sqlite3
from collections import Counter
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from functools import cached_property
from math import isnan
from pathlib import Path
from typing import NamedTuple

import numpy as np

from fewface.collection.comparing import Likeness
from fewface.collection.contents import (
    EVERY_FACE,
    Said,
    StoredFaces,
    StoredFile,
    read_faces,
    read_files,
    read_statements,
    rows_by,
)
from fewface.collection.grouping import ESTABLISHED
from fewface.collection.guessing import NamedFaces, name_faces
from fewface.collection.index_file import among, get
from fewface.collection.reencoding import check_encoder
from fewface.collection.regions import Layout
from fewface.core.errors import NotEnrolledError
from fewface.core.faces import Box
from fewface.core.text import label_key, natural_order
from fewface.gallery import Snapshot

# A person's group is listed again only if this share of its good faces lack their name. Fewer
# are the gallery's usual misses, which `suggest` asks about; more may be somebody else.
LEFT_OVER = 0.25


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
    """Other files that hold the same pixels."""
    confirmed: bool = False
    """Whether the user gave it its label."""
    group: int | None = None
    start: float | None = None
    """In a video, the second at which this appearance starts."""
    end: float | None = None
    time: float | None = None
    """In a video, the time of the frame that `box` is in."""

    @property
    def files(self) -> tuple[Path, ...]:
        return self.file, *self.copies


class Group(NamedTuple):
    """The faces of one person, the most typical first. A picture's copies or a clip give one."""

    id: int
    faces: list[IndexedFace]
    hidden: bool


class View:
    """It never changes, so any number of threads may use it. Faces are given by their rows.

    It has the faces that meet an SQL `condition`. It need not read again what an `earlier` view of
    every face has, or `faces` that were read before, if they have not changed.
    """

    def __init__(
        self,
        database: sqlite3.Connection,
        snapshot: Snapshot,
        rate: float,
        condition: str = EVERY_FACE,
        earlier: "View | None" = None,
        faces: StoredFaces | None = None,
    ) -> None:
        self.snapshot, self.rate = snapshot, rate
        self.state = get(database, "revision"), snapshot.revision, rate
        check_encoder(database, snapshot.recipe.encoder)
        self.faces: StoredFaces
        self.stored_files: dict[int, list[StoredFile]]
        whole = condition == EVERY_FACE
        length, mark = snapshot.recipe.encoder.length, get(database, "faces")
        if earlier and earlier.faces.mark == mark:
            self.faces, self.stored_files = earlier.faces, earlier.stored_files
        else:
            is_current = faces and faces.mark == mark
            self.faces = faces if faces and is_current else read_faces(database, length, condition)
            self.stored_files = read_files(database, None if whole else self.faces.photos)
        self.said = Said(
            self.faces, read_statements(database, None if whole else self.faces.places)
        )

    @cached_property
    def likeness(self) -> Likeness:
        return Likeness(self.snapshot.recipe)

    @cached_property
    def names(self) -> NamedFaces:
        return name_faces(self.faces, self.said, self.snapshot.matcher, self.rate)

    def is_good(self, rows: np.ndarray) -> np.ndarray:
        return self.likeness.is_good(self.faces.vectors[rows], self.faces.qualities[rows])

    def rows_of(self, faces: Iterable[int]) -> np.ndarray:
        ids, rows = self.faces.ids, []
        for face in faces:
            rows.append(row := int(ids.searchsorted(min(max(face, 0), 2**62))))
            if row == len(ids) or ids[row] != face:
                raise NotEnrolledError(f"The index has no face {face}; it may have been erased.")
        return np.array(rows, int)

    def class_of(self, name: str) -> int:
        key = label_key(name)
        for person, label in enumerate(self.names.labels):
            if label_key(label) == key:
                return person
        raise NotEnrolledError(
            f"The gallery has nobody called {name}; `fewface info` lists the names."
        )

    def files(self) -> Iterator[tuple[Path, str, Layout, np.ndarray]]:
        """Every picture's file, with its stamp, its layout and its faces' rows."""
        by_photo = rows_by(self.faces.photos, np.arange(len(self.faces.ids)))
        for photo, files in self.stored_files.items():
            rows = by_photo.get(photo, np.empty(0, int))
            for file in (each for each in files if each.seconds is None):
                layout = Layout(file.width, file.height, file.orientation)
                yield Path(os.fsdecode(file.path)), file.stamp, layout, rows

    @cached_property
    def unnamed(self) -> dict[int, np.ndarray]:
        """The lead rows of each group that still needs a name, the largest group first."""
        faces, names, groups = self.faces, self.names, self.said.groups
        if not groups.any():
            return {}
        members = rows_by(
            groups, np.flatnonzero(faces.is_lead & (groups > 0) & (names.classes < 0))
        )
        sizes = self.sizes_of(members)

        def is_listed(group: int) -> bool:
            if group not in names.owners:
                return sizes[group] > 1
            if sizes[group] < ESTABLISHED:
                return False
            rows = np.flatnonzero(faces.is_lead & (groups == group))
            good = rows[self.is_good(rows)]
            return bool((names.classes[good] < 0).sum() >= max(LEFT_OVER * len(good), ESTABLISHED))

        listed = sorted(filter(is_listed, members), key=lambda group: -sizes[group])
        return {group: members[group] for group in listed}

    def rows_of_group(self, group: int) -> np.ndarray:
        """The lead rows of those in it that need a name, or else of those that have its name."""
        return self.unnamed[group] if group in self.unnamed else self.rows_of_owner(group)

    def rows_of_owner(self, group: int) -> np.ndarray:
        if group in self.names.owners:
            own = self.names.classes == self.names.owners[group]
            if len(rows := np.flatnonzero(own & self.faces.is_lead & (self.said.groups == group))):
                return rows
        if group in self.unnamed:
            raise NotEnrolledError(f"Group {group} has no name.")
        raise NotEnrolledError(f"There is no group {group}; `fewface groups` lists them.")

    def typical_first(self, rows: np.ndarray) -> np.ndarray:
        vectors = self.faces.vectors[rows]
        likeness = self.likeness.scores(vectors, self.likeness.mean(vectors)[None])[:, 0]
        return rows[np.argsort(-likeness, kind="stable")]

    def shown(self, rows: np.ndarray) -> np.ndarray:
        """`rows` with only the first of each clip."""
        if not (in_clip := self.faces.in_clip[rows]).any():
            return rows
        firsts = np.unique(np.where(in_clip, -self.faces.photos[rows], rows), return_index=True)[1]
        return rows[np.sort(firsts)]

    def sizes_of(self, groups: dict[int, np.ndarray]) -> dict[int, int]:
        """How many of each group's rows are shown."""
        with_clips = set(self.said.groups[self.faces.in_clip].tolist())
        return {
            group: len(self.shown(rows) if group in with_clips else rows)
            for group, rows in groups.items()
        }

    def group(self, group: int) -> Group:
        rows = self.shown(self.typical_first(self.rows_of_group(group)))
        return Group(group, self.faces_at(rows), group in self.said.hidden)

    @cached_property
    def groups(self) -> list[Group]:
        return [self.group(group) for group in self.unnamed]

    def people(self) -> dict[str, int]:
        named = self.names.classes >= 0
        pairs = zip(
            self.names.classes[named].tolist(), self.faces.photos[named].tolist(), strict=True
        )
        counts = Counter[str]()
        for person, photo in set(pairs):
            counts[self.names.labels[person]] += len(self.stored_files[photo])
        return dict(sorted(counts.items(), key=lambda each: (-each[1], natural_order(each[0]))))

    def faces_at(self, rows: np.ndarray, scores: np.ndarray | None = None) -> list[IndexedFace]:
        faces, names, made = self.faces, self.names, []
        columns = [faces.ids, faces.photos, faces.boxes, faces.qualities, faces.times]
        columns += [names.classes, names.scores if scores is None else scores, names.confirmed]
        for face, photo, box, quality, times, person, score, confirmed, group in zip(
            *(column[rows].tolist() for column in (*columns, self.said.groups)), strict=True
        ):
            files = self.stored_files[photo]
            file, *copies = (Path(os.fsdecode(each.path)) for each in files)
            label = names.labels[person] if person >= 0 else None
            seen = (face, file, Box(*box), quality, label, score, (files[0].width, files[0].height))
            when = () if isnan(times[0]) else times
            made.append(IndexedFace(*seen, (*copies,), confirmed, group or None, *when))
        return made


def around(faces: Iterable[int] = (), groups: Iterable[int] = ()) -> str:
    """The condition for all faces that bear on the names of these faces and groups."""
    ids = among("id", faces)
    own = f"{ids} OR {among('in_group', (each for each in groups if each > 0))}"
    own += f" OR in_group IN (SELECT in_group FROM faces WHERE {ids} AND in_group)"
    places = f"place IN (SELECT place FROM faces WHERE {ids})"
    own += f" OR {places} OR in_group IN (SELECT in_group FROM statements WHERE {places})"
    return f"photo IN (SELECT photo FROM faces WHERE {own})"
