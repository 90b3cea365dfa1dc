"""The gallery's tables, inside one transaction.

The names and the faces have a checksum each, so that a rename need not read the faces.
"""

import hashlib
import json
import os
import secrets
import sqlite3
import zlib
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import ClassVar, NamedTuple, TypeAlias

import numpy as np

from fewface.core.text import label_key
from fewface.gallery.database import DamageError
from fewface.methods.recipe import Recipe, read_recipe
from fewface.pipeline.bulk import EncodedFace

Model: TypeAlias = Mapping[str, np.ndarray]

# Ids of removed photos are never used again, for which SQLite keeps a table of its own.
_SEQUENCE = "CREATE TABLE sqlite_sequence(name,seq)"
_ARRAY_TYPES = {"|u1", "<i4", "<i8", "<f4", "<f8"}
_PHOTOS = (
    "SELECT samples.id, labels.label, CAST(source AS TEXT), subject"
    " FROM labels JOIN samples ON samples.label = labels.id"
)


class Photo(NamedTuple):
    """A stored face."""

    id: int
    label: str
    source: str
    """The name of the file that it came from."""
    subject: str | None


@dataclass(frozen=True)
class Contents:
    """All but the crops and the model. Each array has a row per photo, in order of enrolment."""

    recipe: Recipe
    labels: dict[int, str]
    ids: np.ndarray
    owners: list[int]
    """Keys of `labels`."""
    subjects: list[str | None]
    views: np.ndarray
    qualities: np.ndarray


class Tables:
    format: ClassVar[int] = 2
    schema: ClassVar[dict[str, str]] = {
        "meta": "CREATE TABLE meta (key TEXT PRIMARY KEY, value TEXT NOT NULL)",
        "labels": "CREATE TABLE labels (id INTEGER PRIMARY KEY, label TEXT NOT NULL,"
        " key TEXT NOT NULL UNIQUE)",
        "samples": "CREATE TABLE samples (id INTEGER PRIMARY KEY AUTOINCREMENT,"
        " label INTEGER NOT NULL, subject TEXT, source TEXT NOT NULL, digest BLOB NOT NULL,"
        " vectors BLOB NOT NULL, UNIQUE (label, digest))",
        "crops": "CREATE TABLE crops (sample INTEGER PRIMARY KEY, picture BLOB NOT NULL)",
        "model": "CREATE TABLE model (name TEXT PRIMARY KEY, type TEXT NOT NULL,"
        " shape TEXT NOT NULL, data BLOB NOT NULL)",
        "qualities": "CREATE TABLE qualities (sample INTEGER PRIMARY KEY, quality REAL NOT NULL)",
        "dismissed": "CREATE TABLE dismissed (label INTEGER NOT NULL, sample INTEGER,"
        " other INTEGER)",
    }

    def __init__(self, connection: sqlite3.Connection) -> None:
        self._connection = connection
        self._run = connection.execute

    @classmethod
    def definitions(cls) -> set[str]:
        return {*cls.schema.values(), _SEQUENCE}

    @property
    def is_current(self) -> bool:
        """Whether the vectors are those that the recipe's encoder gives today."""
        return self.recipe().encoder.gave(self.get("encoder"))

    def get(self, key: str) -> str:
        row = self._run("SELECT value FROM meta WHERE key = ?", [key]).fetchone()
        if row is None or not isinstance(row[0], str):
            raise DamageError(f"it has no {key}")
        return row[0]

    def put(self, key: str, value: str) -> None:
        self._run("REPLACE INTO meta VALUES (?, ?)", [key, value])

    @property
    def fit(self) -> str:
        """A mark that changes with the faces and the model, and not with the names."""
        return self.get("fit")

    def recipe(self) -> Recipe:
        try:
            file = self._run("SELECT CAST(file AS BLOB) FROM pragma_database_list").fetchone()[0]
            return read_recipe(self.get("recipe"), Path(os.fsdecode(file)).parent)
        except ValueError as error:
            raise DamageError(str(error).rstrip(".")) from error

    def contents(self) -> Contents:
        """Unchecked, for use in the middle of a change, when the checksums are out of date."""
        recipe, labels = self.recipe(), self._labels()
        ids, owners, subjects, vectors = [], [], [], bytearray()
        query = "SELECT id, label, CAST(subject AS TEXT), CAST(vectors AS BLOB) FROM samples"
        for photo, owner, subject, blob in self._run(f"{query} ORDER BY id"):
            ids.append(photo)
            owners.append(owner)
            subjects.append(subject)
            vectors += blob or b""
        if set(owners) != set(labels):
            raise DamageError("its labels and samples do not match")
        encoder = recipe.encoder
        # Another encoder's vectors may have any length. They serve only for the checksum.
        shape = [len(ids), 1 + encoder.mirrors, encoder.length] if self.is_current else [-1]
        views, qualities = _array(vectors, "<f2", shape), self._qualities(len(ids))
        return Contents(recipe, labels, np.array(ids, int), owners, subjects, views, qualities)

    def sealed(self) -> tuple[Contents, Model]:
        """The contents and the model, checked against their checksums."""
        contents, model = self.contents(), {}
        for name, kind, shape, data in self._run("SELECT * FROM model"):
            if kind not in _ARRAY_TYPES or not isinstance(name, str) or not isinstance(shape, str):
                raise DamageError("its model holds more than numbers")
            model[name] = _array(data, kind, shape.split())
        if any(self.get(key) != value for key, value in self._checksums(contents, model).items()):
            raise DamageError("its checksum is wrong")
        return contents, model

    def sealed_labels(self) -> dict[int, str]:
        if self.get("names") != checksum(labels := self._labels()):
            raise DamageError("the checksum of its names is wrong")
        return labels

    def seal(self, contents: Contents, model: Model) -> None:
        """End a change of the faces, storing the model that was fitted to them."""
        self._run("DELETE FROM model")
        for name, array in model.items():
            row = [name, array.dtype.str, " ".join(map(str, array.shape)), array.tobytes()]
            self._run("INSERT INTO model VALUES (?, ?, ?, ?)", row)
        marks = dict.fromkeys(["fit", "revision"], secrets.token_hex(8))
        for key, value in (self._checksums(contents, model) | marks).items():
            self.put(key, value)

    def rewrite(self, contents: Contents, model: Model) -> None:
        """Bring an older gallery to today's tables and vectors. No user could see a change."""
        for table in Tables.schema.keys() - self.schema.keys():
            self._run(Tables.schema[table])
        self._run(f"PRAGMA user_version = {Tables.format}")
        ids, run_many = contents.ids.tolist(), self._connection.executemany
        run_many(
            "REPLACE INTO qualities VALUES (?, ?)",
            zip(ids, contents.qualities.tolist(), strict=True),
        )
        vectors = zip(map(np.ndarray.tobytes, contents.views), ids, strict=True)
        run_many("UPDATE samples SET vectors = ? WHERE id = ?", vectors)
        marks = {"fit": self.fit, "revision": self.get("revision")}
        Tables(self._connection).seal(contents, model)
        for key, value in (marks | {"encoder": contents.recipe.encoder.fingerprint}).items():
            self.put(key, value)

    def seal_labels(self) -> None:
        """End a change that left the faces alone."""
        self.put("names", checksum(self._labels()))
        self.put("revision", secrets.token_hex(8))

    def add(self, label: str, subject: str | None, source: str, face: EncodedFace) -> int | None:
        """The new photo's id, or None if its label has that face already."""
        owner, digest = self._add_label(label), hashlib.sha256(face.crop).digest()
        known = self._run("SELECT 1 FROM samples WHERE label = ? AND digest = ?", [owner, digest])
        if known.fetchone():
            return None
        row = [owner, subject, source, digest, face.views.astype("<f2").tobytes()]
        new = self._run("INSERT INTO samples VALUES (NULL, ?, ?, ?, ?, ?)", row).lastrowid
        self._run("INSERT INTO crops VALUES (?, ?)", [new, face.crop])
        self._run("INSERT INTO qualities VALUES (?, ?)", [new, face.quality])
        return new

    def remove(self, photos: Iterable[Photo]) -> None:
        for photo in photos:
            self._run("DELETE FROM samples WHERE id = ?", [photo.id])
            for table in ("crops", "qualities", "dismissed"):
                self._run(f"DELETE FROM {table} WHERE sample = ?", [photo.id])
            self._drop_if_empty(photo.label)

    def move(self, photo: Photo, label: str) -> None:
        """Give a photo to another label. If that has the same face already, one copy is kept."""
        move = "UPDATE OR IGNORE samples SET label = ? WHERE id = ?"
        if not self._run(move, [self._add_label(label), photo.id]).rowcount:
            self.remove([photo])
        self._run("DELETE FROM dismissed WHERE sample = ?", [photo.id])
        self._drop_if_empty(photo.label)

    def respell(self, old: str, new: str) -> None:
        # Written anew, because an update may leave copies of the old name in unused space.
        key = label_key(old)
        rows = [
            (row[0], new, label_key(new)) if row[2] == key else row
            for row in self._run("SELECT * FROM labels")
        ]
        self._run("DELETE FROM labels")
        self._connection.executemany("INSERT INTO labels VALUES (?, ?, ?)", rows)

    def describe(self, photo: Photo) -> None:
        """Store a photo's source and subject."""
        change = "UPDATE samples SET source = ?, subject = ? WHERE id = ?"
        self._run(change, [photo.source, photo.subject, photo.id])

    def dismiss(self, label: str, photo: int | None, other: str | None) -> None:
        row = [self._label_id(label), photo, other and self._label_id(other)]
        self._run("INSERT INTO dismissed VALUES (?, ?, ?)", row)

    def dismissed(self) -> set[tuple[str, int | None, str | None]]:
        query = (
            "SELECT own.label, sample, others.label FROM dismissed"
            " JOIN labels AS own ON own.id = dismissed.label"
            " LEFT JOIN labels AS others ON others.id = other"
        )
        return set(self._run(query))

    def photos(self, label: str | None = None) -> list[Photo]:
        if label is None:
            rows = self._run(f"{_PHOTOS} ORDER BY samples.id")
        else:
            rows = self._run(f"{_PHOTOS} WHERE key = ? ORDER BY samples.id", [label_key(label)])
        return [Photo(*row) for row in rows]

    def photo(self, photo: int) -> Photo | None:
        query = f"{_PHOTOS} WHERE samples.id = ?"
        row = self._run(query, [int(photo)]).fetchone() if 0 < photo < 2**63 else None
        return Photo(*row) if row else None

    def crop(self, photo: Photo) -> bytes:
        query = "SELECT picture, digest FROM samples LEFT JOIN crops ON sample = id WHERE id = ?"
        picture, digest = self._run(query, [photo.id]).fetchone() or (None, None)
        if not isinstance(picture, bytes) or hashlib.sha256(picture).digest() != digest:
            raise DamageError(f"the crop of photo {photo.id} has changed")
        return picture

    def check_pages(self) -> None:
        if self._run("PRAGMA integrity_check(1)").fetchone() != ("ok",):
            raise DamageError("its pages are inconsistent")

    def _labels(self) -> dict[int, str]:
        return dict(self._run("SELECT id, CAST(label AS TEXT) FROM labels ORDER BY id"))

    def _qualities(self, count: int) -> np.ndarray:
        rows = self._run("SELECT ifnull(quality + 0.0, 0) FROM qualities ORDER BY sample")
        return _array(np.fromiter((value for (value,) in rows), "<f4").data, "<f4", [count])

    def _checksums(self, contents: Contents, model: Model) -> dict[str, str]:
        described = [self.get("recipe"), contents.owners, contents.subjects]
        arrays = [contents.views, contents.qualities, *(model[name] for name in sorted(model))]
        return {"checksum": checksum(described, *arrays), "names": checksum(contents.labels)}

    def _label_id(self, label: str) -> int | None:
        row = self._run("SELECT id FROM labels WHERE key = ?", [label_key(label)]).fetchone()
        return row[0] if row else None

    def _add_label(self, label: str) -> int | None:
        self._run("INSERT OR IGNORE INTO labels VALUES (NULL, ?, ?)", [label, label_key(label)])
        return self._label_id(label)

    def _drop_if_empty(self, label: str) -> None:
        owner = self._label_id(label)
        if not self._run("SELECT 1 FROM samples WHERE label = ?", [owner]).fetchone():
            self._run("DELETE FROM labels WHERE id = ?", [owner])
            self._run("DELETE FROM dismissed WHERE ? IN (label, other)", [owner])


def checksum(described: object, *arrays: np.ndarray) -> str:
    """The CRC-32 of `described` as JSON, followed by the arrays' bytes."""
    crc = zlib.crc32(json.dumps(described).encode())
    for array in arrays:
        crc = zlib.crc32(np.ascontiguousarray(array).data, crc)
    return f"{crc:08x}"


def _array(
    data: bytes | bytearray | memoryview, kind: str, shape: Iterable[int | str]
) -> np.ndarray:
    try:
        return np.frombuffer(data, kind).reshape([int(length) for length in shape])
    except (ValueError, TypeError, OverflowError) as error:
        raise DamageError("an array has the wrong size") from error
