"""The index's file and its tables. Every change is one transaction."""

import hashlib
import secrets
import sqlite3
from collections.abc import Iterator
from contextlib import closing, contextmanager
from pathlib import Path
from typing import ClassVar

from fewface.gallery.database import Database, UnusableError, schema_of
from fewface.gallery.follower import index_path

_BOX = "x INTEGER NOT NULL, y INTEGER NOT NULL, width INTEGER NOT NULL, height INTEGER NOT NULL"
# docs/collection.md says what each table holds.
SCHEMA = (
    "CREATE TABLE meta (encoder TEXT NOT NULL, revision TEXT NOT NULL, grouped INTEGER NOT NULL)",
    "CREATE TABLE photos (id INTEGER PRIMARY KEY AUTOINCREMENT, pixels BLOB NOT NULL UNIQUE,"
    " width INTEGER NOT NULL, height INTEGER NOT NULL, tagged INTEGER NOT NULL)",
    "CREATE TABLE files (path BLOB PRIMARY KEY, stamp TEXT NOT NULL, mount INTEGER NOT NULL,"
    " digest BLOB NOT NULL, orientation INTEGER NOT NULL,"
    " photo INTEGER NOT NULL REFERENCES photos ON DELETE CASCADE) WITHOUT ROWID",
    "CREATE INDEX files_by_photo ON files (photo)",
    "CREATE TABLE groups (id INTEGER PRIMARY KEY AUTOINCREMENT, hidden INTEGER NOT NULL)",
    "CREATE TABLE faces (id INTEGER PRIMARY KEY AUTOINCREMENT,"
    " photo INTEGER NOT NULL REFERENCES photos ON DELETE CASCADE, in_group INTEGER NOT NULL,"
    f" {_BOX}, quality REAL NOT NULL, vector BLOB NOT NULL)",
    "CREATE INDEX faces_by_photo ON faces (photo)",
    "CREATE TABLE thumbnails (face INTEGER PRIMARY KEY REFERENCES faces ON DELETE CASCADE,"
    " picture BLOB NOT NULL)",
    "CREATE TABLE corrections (id INTEGER PRIMARY KEY,"
    " face INTEGER NOT NULL REFERENCES faces ON DELETE CASCADE, not_group INTEGER, not_name TEXT)",
    "CREATE INDEX corrections_by_face ON corrections (face)",
    f"CREATE TABLE erased (pixels BLOB NOT NULL, {_BOX})",
    "CREATE INDEX erased_by_pixels ON erased (pixels)",
    "CREATE TABLE cleared (file BLOB PRIMARY KEY) WITHOUT ROWID",
)


class IndexFile(Database):
    """The index beside `gallery`, for vectors of the encoder with this fingerprint."""

    noun = "index"
    application_id = b"FewI"
    formats: ClassVar = {1: {*SCHEMA, "CREATE TABLE sqlite_sequence(name,seq)"}}
    if_absent = "make one with `fewface scan`"
    if_foreign = "move it away and scan again"
    if_damaged = "delete it and scan again"

    def __init__(self, gallery: Path, encoder: str | None = None) -> None:
        path = index_path(gallery)
        super().__init__(path, str(path))
        self.encoder = encoder

    @property
    def exists(self) -> bool:
        return self.path.is_file()

    def create(self) -> None:
        """Make an empty index, unless there is one."""
        if not self.exists:
            self.touch()
        with self.editing():
            pass

    @contextmanager
    def reading(self) -> Iterator[sqlite3.Connection]:
        """One consistent state of the index. Where there is none, an empty one."""
        if self.exists:
            with self.transaction() as database:
                if self._has_tables(database):
                    yield database
                    return
        with closing(sqlite3.connect(":memory:")) as database:
            self._make_tables(database)
            yield database

    @contextmanager
    def editing(self) -> Iterator[sqlite3.Connection]:
        """The index, locked against other writers. An error undoes every change."""
        with self.transaction(writing=True) as database:
            if not self._has_tables(database):
                self._make_tables(database)
            yield database
            if database.total_changes:
                database.execute("UPDATE meta SET revision = ?", [secrets.token_hex(8)])

    def _has_tables(self, database: sqlite3.Connection) -> bool:
        """False for the blank file that a scan leaves if it is killed at its very start."""
        if not schema_of(database):
            return False
        self.format_of(database)
        if self.encoder not in {None, database.execute("SELECT encoder FROM meta").fetchone()[0]}:
            raise UnusableError(f"{self.name} holds vectors of another encoder; {self.if_damaged}.")
        return True

    def _make_tables(self, database: sqlite3.Connection) -> None:
        for definition in SCHEMA:
            database.execute(definition)
        database.execute("INSERT INTO meta VALUES (?, '', 1)", [self.encoder or ""])
        self.mark(database)


def revision_of(database: sqlite3.Connection) -> str:
    return database.execute("SELECT revision FROM meta").fetchone()[0]


def file_key(path: bytes, stamp: str) -> bytes:
    """Recognises an unchanged file without keeping its path, which may name a person."""
    return hashlib.sha256(stamp.encode() + b"\0" + path).digest()


def clear_emptied(database: sqlite3.Connection) -> None:
    """Drop the photos that showed only forgotten people, keeping just their files' keys.

    A tagged one stays until `tag`, which needs its path, has taken the name out of its sidecar.
    """
    emptied = database.execute(
        "SELECT path, stamp FROM files JOIN photos ON photos.id = photo WHERE NOT tagged"
        " AND pixels IN (SELECT pixels FROM erased) AND photo NOT IN (SELECT photo FROM faces)"
    ).fetchall()
    for path, stamp in emptied:
        database.execute("INSERT OR IGNORE INTO cleared VALUES (?)", [file_key(path, stamp)])
        database.execute("DELETE FROM files WHERE path = ?", [path])
    drop_unused(database)


def drop_unused(database: sqlite3.Connection) -> None:
    """Drop the photos that no file holds, with their faces, and the groups that this empties."""
    database.execute("DELETE FROM photos WHERE id NOT IN (SELECT photo FROM files)")
    database.execute("DELETE FROM groups WHERE id NOT IN (SELECT in_group FROM faces)")
