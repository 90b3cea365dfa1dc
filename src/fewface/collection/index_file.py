"""The index's file and its tables. Every change is one transaction."""

import secrets
import sqlite3
from collections.abc import Iterable, Iterator
from contextlib import closing, contextmanager, suppress
from pathlib import Path
from typing import Any, ClassVar

from fewface.collection import index_format_1
from fewface.gallery.database import DamageError, Database, UnwritableError, schema_of
from fewface.gallery.follower import index_path

# docs/collection.md says what each table holds.
SCHEMA = (
    "CREATE TABLE meta (key TEXT PRIMARY KEY, value TEXT NOT NULL)",
    "CREATE TABLE folders (path BLOB PRIMARY KEY) WITHOUT ROWID",
    "CREATE TABLE photos (id INTEGER PRIMARY KEY AUTOINCREMENT, pixels BLOB NOT NULL UNIQUE,"
    " width INTEGER NOT NULL, height INTEGER NOT NULL, sketch BLOB, seconds REAL)",
    "CREATE TABLE files (path BLOB PRIMARY KEY, stamp TEXT NOT NULL, mount INTEGER NOT NULL,"
    " digest BLOB NOT NULL, orientation INTEGER NOT NULL,"
    " photo INTEGER NOT NULL REFERENCES photos ON DELETE CASCADE) WITHOUT ROWID",
    "CREATE INDEX files_by_photo ON files (photo)",
    "CREATE TABLE faces (id INTEGER PRIMARY KEY AUTOINCREMENT,"
    " photo INTEGER NOT NULL REFERENCES photos ON DELETE CASCADE, place INTEGER NOT NULL,"
    " in_group INTEGER, x INTEGER NOT NULL, y INTEGER NOT NULL, width INTEGER NOT NULL,"
    " height INTEGER NOT NULL, start REAL, end REAL, time REAL, quality REAL, vector BLOB)",
    "CREATE INDEX faces_by_photo ON faces (photo)",
    "CREATE INDEX faces_by_place ON faces (place)",
    "CREATE INDEX faces_by_group ON faces (in_group)",
    "CREATE TABLE crops (face INTEGER PRIMARY KEY REFERENCES faces ON DELETE CASCADE,"
    " picture BLOB NOT NULL)",
    "CREATE TABLE statements (id INTEGER PRIMARY KEY, place INTEGER NOT NULL, kind TEXT NOT NULL,"
    " person TEXT, label TEXT, in_group INTEGER)",
    "CREATE INDEX statements_by_place ON statements (place)",
    "CREATE INDEX statements_by_person ON statements (person)",
    "CREATE TABLE former_names (id INTEGER PRIMARY KEY AUTOINCREMENT, name BLOB NOT NULL UNIQUE,"
    " person TEXT)",
    "CREATE TABLE written (sidecar BLOB NOT NULL, place INTEGER NOT NULL, name TEXT NOT NULL,"
    " PRIMARY KEY (sidecar, place)) WITHOUT ROWID",
    "CREATE TABLE passed (file BLOB PRIMARY KEY, stamp TEXT NOT NULL, photo INTEGER, fault BLOB)"
    " WITHOUT ROWID",
    "CREATE TABLE sniffed (file BLOB PRIMARY KEY, format TEXT NOT NULL) WITHOUT ROWID",
)
_SEQUENCE = "CREATE TABLE sqlite_sequence(name,seq)"


class IndexFile(Database):
    """The index beside `gallery`."""

    noun = "index"
    application_id = b"FewI"
    formats: ClassVar = {1: {*index_format_1.SCHEMA, _SEQUENCE}, 2: {*SCHEMA, _SEQUENCE}}
    if_absent = "make one with `fewface scan`"
    if_foreign = "move it away and scan again"
    if_damaged = "restore a backup, or move it away and scan again, without what you said of faces"

    def __init__(self, gallery: Path) -> None:
        path = index_path(gallery)
        super().__init__(path, str(path))

    @property
    def exists(self) -> bool:
        return self.path.is_file()

    @contextmanager
    def reading(self) -> Iterator[sqlite3.Connection]:
        """One consistent state of the index, in today's format. If there is none, an empty one."""
        with closing(sqlite3.connect(":memory:")) as copy:
            if self.exists:
                with self.transaction() as database:
                    if self._format(database) == max(self.formats):
                        yield database
                        return
                    if self._format(database):
                        database.backup(copy)
            self._upgrade(copy)
            yield copy

    @contextmanager
    def editing(self, *, faces: bool = True) -> Iterator[sqlite3.Connection]:
        """The index, locked against other writers. An error undoes every change.

        Without `faces`, the change must leave the tables of files, photos and faces alone. Those
        who hold them in memory then need not read them again.
        """
        with self.transaction(writing=True) as database:
            self._upgrade(database)
            yield database
            if database.total_changes:
                for key in ("revision", "faces")[: 1 + faces]:
                    put(database, key, secrets.token_hex(8))

    def upgrade(self) -> None:
        """Bring the file to today's format. One that cannot be written is read as it is."""
        with self.transaction() as database:
            is_old = self._format(database) == 1
        if is_old:
            with suppress(UnwritableError), self.editing():
                pass
            self.compact()

    def _format(self, database: sqlite3.Connection) -> int:
        """0 for the blank file that a scan leaves if it is killed at its very start."""
        return self.format_of(database) if schema_of(database) else 0

    def _upgrade(self, database: sqlite3.Connection) -> None:
        version = self._format(database)
        if version == 0:
            for definition in SCHEMA:
                database.execute(definition)
            facts = dict.fromkeys(["identity", "revision", "faces"], secrets.token_hex(8))
            facts |= {"encoder": "", "scores": "", "groups": "0", "scanning": "yes", "erasing": ""}
            database.executemany("INSERT INTO meta VALUES (?, ?)", facts.items())
        elif version == 1:
            index_format_1.migrate(database, SCHEMA)
        if version < max(self.formats):
            self.mark(database)


def get(database: sqlite3.Connection, key: str) -> str:
    row = database.execute("SELECT value FROM meta WHERE key = ?", [key]).fetchone()
    if row is None or not isinstance(row[0], str):
        raise DamageError(f"it has no {key}")
    return row[0]


def put(database: sqlite3.Connection, key: str, value: object) -> None:
    database.execute("UPDATE meta SET value = ?2 WHERE key = ?1 AND value != ?2", [key, str(value)])


def among(field: str, values: Iterable[int]) -> str:
    """An SQL condition. SQLite limits the number of parameters, but not of literals."""
    return f"{field} IN ({','.join(str(int(each)) for each in values if abs(each) < 2**63)})"


def column(database: sqlite3.Connection, query: str, *values: object) -> list[Any]:
    return [value for (value,) in database.execute(query, values)]


def empty_faces(database: sqlite3.Connection, condition: str) -> None:
    """Leave of some faces only where they were."""
    database.execute(f"DELETE FROM crops WHERE face IN (SELECT id FROM faces WHERE {condition})")
    database.execute(
        "UPDATE faces SET vector = NULL, quality = NULL, in_group = ifnull(in_group, 0)"
        f" WHERE vector NOT NULL AND {condition}"
    )


def drop_unused(database: sqlite3.Connection) -> None:
    """Drop the photos that no file holds. A face that something was said of keeps its place."""
    unused = column(database, "SELECT id FROM photos EXCEPT SELECT photo FROM files")
    if not unused:
        return
    database.execute(
        f"DELETE FROM faces WHERE {among('photo', unused)}"
        " AND place NOT IN (SELECT place FROM statements)"
        " AND place NOT IN (SELECT place FROM written)"
        " AND ifnull(in_group, 0) NOT IN (SELECT in_group FROM statements WHERE in_group)"
    )
    empty_faces(database, among("photo", unused))
    database.execute(
        f"DELETE FROM photos WHERE {among('id', unused)} AND id NOT IN (SELECT photo FROM faces)"
    )
