"""Moving an index of format 1 to today's tables."""

import os
import sqlite3
from collections.abc import Sequence

_BOX = "x INTEGER NOT NULL, y INTEGER NOT NULL, width INTEGER NOT NULL, height INTEGER NOT NULL"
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
# `cleared` is left behind, so the next scan reads those files once more, and takes their sketches.
_COPYING = """
INSERT INTO meta SELECT 'encoder', encoder FROM old_meta;
INSERT INTO meta SELECT column1, revision FROM old_meta,
    (VALUES ('identity'), ('revision'), ('faces'));
INSERT INTO meta SELECT 'scanning', iif(grouped, '', 'yes') FROM old_meta;
INSERT INTO meta SELECT 'groups', ifnull(max(seq), 0) FROM sqlite_sequence
    WHERE name = 'old_groups';
INSERT INTO meta VALUES ('scores', '2'), ('erasing', '');
INSERT INTO sqlite_sequence SELECT substr(name, 5), seq FROM sqlite_sequence
    WHERE name IN ('old_photos', 'old_faces');
INSERT INTO photos SELECT id, pixels, width, height, NULL, NULL FROM old_photos;
INSERT INTO files SELECT * FROM old_files;
INSERT INTO faces SELECT id, photo, id, iif(grouped, in_group, nullif(in_group, 0)),
    x, y, width, height, NULL, NULL, NULL, quality, vector FROM old_faces, old_meta;
INSERT INTO crops SELECT * FROM old_thumbnails;
INSERT INTO statements SELECT NULL, face, 'not', not_name, not_name, not_group FROM old_corrections
    ORDER BY id;
INSERT INTO statements SELECT NULL, place, 'hide', NULL, NULL, in_group FROM faces
    WHERE in_group IN (SELECT id FROM old_groups WHERE hidden);
INSERT OR IGNORE INTO photos SELECT NULL, pixels, 0, 0, NULL, NULL FROM old_erased;
INSERT INTO faces SELECT NULL, id, 0, 0, x, y, old_erased.width, old_erased.height,
    NULL, NULL, NULL, NULL, NULL FROM old_erased JOIN photos USING (pixels);
UPDATE faces SET place = id WHERE place = 0;
INSERT INTO statements SELECT NULL, place, 'forget', NULL, NULL, NULL FROM faces
    WHERE vector IS NULL
"""


def migrate(database: sqlite3.Connection, schema: Sequence[str]) -> None:
    """To be called inside a transaction. `schema` is today's."""
    kinds = [definition.split()[1:3] for definition in SCHEMA]
    for kind, name in kinds:
        change = "DROP INDEX {0}" if kind == "INDEX" else "ALTER TABLE {0} RENAME TO old_{0}"
        database.execute(change.format(name))
    for statement in (*schema, *_COPYING.split(";")):
        database.execute(statement)
    tagged = "SELECT path FROM files JOIN old_photos ON id = photo WHERE tagged"
    folders = {os.path.dirname(path) for (path,) in database.execute(tagged)}  # noqa: PTH120
    database.executemany("INSERT INTO folders VALUES (?)", zip(folders))
    for kind, name in reversed(kinds):
        if kind == "TABLE":
            database.execute(f"DROP TABLE old_{name}")
