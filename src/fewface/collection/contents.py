"""What the index holds, read into arrays: all of it, or the faces that meet a condition."""

import sqlite3
from collections import defaultdict
from dataclasses import dataclass
from functools import cached_property
from itertools import pairwise
from typing import NamedTuple

import numpy as np

from fewface.collection.index_file import among, get
from fewface.gallery.database import DamageError

EVERY_FACE = "1"


class StoredFile(NamedTuple):
    path: bytes
    stamp: str
    orientation: int
    width: int
    height: int
    seconds: float | None
    """The length of a video."""


@dataclass(frozen=True)
class StoredFaces:
    """A row for each face in a photo or clip that some file holds, in order of id."""

    mark: str
    """It changes whenever the faces in the index do."""
    ids: np.ndarray
    photos: np.ndarray
    places: np.ndarray
    """Shared by the faces at one spot of a picture's versions, or by those of one appearance."""
    groups: np.ndarray
    """0 for a face that has none."""
    is_new: np.ndarray
    """Whether grouping has yet to look at the face."""
    boxes: np.ndarray
    times: np.ndarray
    """The start and end of the appearance, and the time of the frame. NaN in a photo."""
    qualities: np.ndarray
    vectors: np.ndarray

    @cached_property
    def in_clip(self) -> np.ndarray:
        return ~np.isnan(self.times[:, 0])

    @cached_property
    def shots(self) -> np.ndarray:
        """Equal for the faces of one photo, and for those of one frame of a clip."""
        shots, frames = self.photos.copy(), np.c_[self.photos, self.times[:, 2]][self.in_clip]
        shots[self.in_clip] = -1 - np.unique(frames, axis=0, return_inverse=True)[1].ravel()
        return shots

    @cached_property
    def leads(self) -> np.ndarray:
        """For each face, the row of the one that stands for its place: the largest or the best."""
        return self.first_of_place(np.where(self.in_clip, 0, -self.boxes[:, 2]))

    @cached_property
    def is_lead(self) -> np.ndarray:
        return self.leads == np.arange(len(self.ids))

    def first_of_place(self, rank: np.ndarray) -> np.ndarray:
        """For each face, the row of the one that has the lowest `rank` at its place."""
        order = np.lexsort((rank, self.places))
        return order[np.searchsorted(self.places[order], self.places)]


class Statement(NamedTuple):
    """What the user has said of a place. `docs/collection.md` lists the kinds."""

    place: int
    kind: str
    person: str | None
    """The key of a name."""
    label: str | None
    group: int | None


def read_faces(
    database: sqlite3.Connection, length: int, condition: str = EVERY_FACE
) -> StoredFaces:
    """`length` is that of a vector."""
    numbers = ["id", "photo", "place", "ifnull(in_group, -1)", "x", "y", "width", "height"]
    numbers += ["start", "end", "time", "quality", "length(vector)"]
    query = (
        f"SELECT {', '.join(numbers)}, vector FROM faces WHERE vector NOT NULL AND ({condition})"
        " AND EXISTS (SELECT 1 FROM files WHERE files.photo = faces.photo) ORDER BY id"
    )
    row = np.dtype([*((name, float) for name in numbers), ("vector", f"S{2 * length}")])
    try:
        table = np.fromiter(database.execute(query), row)
    except ValueError as error:
        raise DamageError("a face has text in place of a number") from error
    if (table["length(vector)"] != 2 * length).any():
        raise DamageError("a vector has the wrong size")
    ids, photos, places, groups, *box = (table[name].astype(int) for name in numbers[:8])
    return StoredFaces(
        get(database, "faces"),
        ids,
        photos,
        places,
        np.maximum(groups, 0),
        groups < 0,
        np.stack(box, axis=1),
        np.stack([table[name] for name in numbers[8:11]], axis=1),
        table["quality"].astype(np.float32),
        np.ascontiguousarray(table["vector"]).view("<f2").reshape(len(table), length),
    )


def read_files(
    database: sqlite3.Connection, photos: np.ndarray | None = None
) -> dict[int, list[StoredFile]]:
    """The files of some photos, or of all."""
    query = (
        "SELECT photo, path, stamp, orientation, width, height, seconds"
        " FROM files JOIN photos ON id = photo"
        f" WHERE {1 if photos is None else among('photo', set(photos.tolist()))} ORDER BY path"
    )
    files = defaultdict[int, list[StoredFile]](list)
    for row in database.execute(query):
        files[row[0]].append(StoredFile(*row[1:]))
    return dict(files)


def read_statements(
    database: sqlite3.Connection, places: np.ndarray | None = None
) -> list[Statement]:
    """Those about some places, or about all, the oldest first."""
    condition = 1 if places is None else among("place", set(places.tolist()))
    query = "SELECT place, kind, person, label, in_group FROM statements"
    return list(map(Statement._make, database.execute(f"{query} WHERE {condition} ORDER BY id")))


class Said:
    """The statements about some faces. Each holds for every face at its place."""

    def __init__(self, faces: StoredFaces, statements: list[Statement]) -> None:
        self.faces = faces
        self.names: dict[int, Statement] = {}
        """By place. A name that the face was then taken out of is not here."""
        self.denials: list[Statement] = []
        self.owners: dict[int, str] = {}
        """The person that each group was named as."""
        self.touched = {each.group for each in statements if each.group}
        """The groups that the user has said something of."""
        hidden = []
        for each in statements:
            if each.kind in {"is", "tag"}:
                self.names[each.place] = each
            elif each.kind == "hide":
                hidden.append(each.group or 0)
            elif each.kind == "not":
                self.denials.append(each)
                if each.place in self.names and self.names[each.place].person == each.person:
                    del self.names[each.place]
        for each in self.names.values():
            if each.group and each.person:
                self.owners.setdefault(each.group, each.person)
        self.hidden = set(hidden)
        self.not_named = [(row, each.person) for row, each in self._denied if each.person]
        """Pairs of a face's row and the key of a name."""
        self.not_in_group = [(row, each.group) for row, each in self._denied if each.group]
        self.groups = faces.groups.copy()
        """Each face's group, unless it was taken out."""
        for row, group in self.not_in_group:
            if self.groups[row] == group:
                self.groups[row] = 0

    @cached_property
    def _denied(self) -> list[tuple[int, Statement]]:
        places, by_place = self.faces.places, defaultdict[int, list[Statement]](list)
        for each in self.denials:
            by_place[each.place].append(each)
        rows = np.flatnonzero(np.isin(places, list(by_place))).tolist()
        return [(row, each) for row in rows for each in by_place[places[row]]]


def rows_by(keys: np.ndarray, rows: np.ndarray) -> dict[int, np.ndarray]:
    """`rows`, split by their values in `keys`."""
    rows = rows[np.argsort(keys[rows], kind="stable")]
    distinct, starts = np.unique(keys[rows], return_index=True)
    spans = pairwise([*starts.tolist(), len(rows)])
    return {key: rows[a:b] for key, (a, b) in zip(distinct.tolist(), spans, strict=True)}
