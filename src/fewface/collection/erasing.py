"""Erasing a person's faces from the index. Only their places stay, for later scans to pass over."""

import sqlite3

import numpy as np

from fewface.collection import former
from fewface.collection.contents import EVERY_FACE
from fewface.collection.index_file import among, column, empty_faces
from fewface.collection.survey import path_key
from fewface.collection.view import View
from fewface.core.text import label_key
from fewface.gallery import Gallery, Snapshot
from fewface.matching.judge import DEFAULT_RATE


def places_of(
    database: sqlite3.Connection, snapshot: Snapshot, name: str, condition: str = EVERY_FACE
) -> list[int]:
    """Where the user gave the name, where it is guessed, and the unnamed faces that belong."""
    key = label_key(name)
    given = "SELECT place FROM statements WHERE person = ?1 AND kind {} 'not'"
    places = column(database, f"{given.format('!=')} EXCEPT {given.format('=')}", key)
    if key not in map(label_key, snapshot.matcher.faces.labels):
        return places
    view = View(database, snapshot, DEFAULT_RATE, condition)
    faces, names, groups, person = view.faces, view.names, view.said.groups, view.class_of(name)
    unnamed = names.classes < 0
    unnamed[[row for row, each in names.barred if each == person]] = False
    own_groups = [group for group, owner in names.owners.items() if owner == person]
    theirs = (names.classes == person) | unnamed & np.isin(groups, own_groups)
    # A scan that is running, or was stopped, has faces without groups.
    loose = unnamed & (groups == 0) & ~np.isin(faces.shots, faces.shots[theirs])
    enrolled = snapshot.matcher.faces
    mean = view.likeness.mean(enrolled.views[enrolled.classes == person, 0])
    theirs[loose] = view.likeness.best(faces.vectors[loose], mean[None]) >= view.likeness.same
    return sorted({*places, *faces.places[theirs].tolist()})


def erase_places(database: sqlite3.Connection, places: list[int]) -> None:
    there = among("place", places)
    database.execute(f"DELETE FROM statements WHERE {there}")
    database.executemany(
        "INSERT INTO statements VALUES (NULL, ?, 'forget', NULL, NULL, NULL)", zip(places)
    )
    empty_faces(database, there)
    database.execute(f"UPDATE faces SET in_group = 0 WHERE {there}")
    pass_over_emptied(database, f"photo IN (SELECT photo FROM faces WHERE {there})")


def pass_over_emptied(database: sqlite3.Connection, condition: str) -> None:
    """Of a file that showed only forgotten people, keep a hash of the path, which may name them."""
    emptied = database.execute(
        f"SELECT path, stamp, photo FROM files WHERE {condition}"
        " AND (SELECT max(vector NOT NULL) FROM faces WHERE faces.photo = files.photo) = 0"
    ).fetchall()
    for path, stamp, photo in emptied:
        database.execute(
            "REPLACE INTO passed VALUES (?, ?, ?, NULL)", [path_key(path), stamp, photo]
        )
        database.execute("DELETE FROM files WHERE path = ?", [path])


class Forgetting:
    """Lets a scan erase what it finds of anyone who is forgotten while it runs.

    The gallery no longer knows them, so this holds on to a snapshot that does.
    """

    def __init__(self, database: sqlite3.Connection, gallery: Gallery) -> None:
        self.gallery, self.latest = gallery, gallery.snapshot()
        self.known = dict.fromkeys(self.latest.matcher.faces.labels, self.latest)
        self.name, self.face = _last(database, "former_names"), _last(database, "faces")

    def look_at_gallery(self) -> None:
        if (snapshot := self.gallery.snapshot()) is not self.latest:
            self.latest = snapshot
            self.known |= dict.fromkeys(snapshot.matcher.faces.labels, snapshot)

    def erase_new_faces(self, database: sqlite3.Connection) -> None:
        query = "SELECT name FROM former_names WHERE id > ? AND person IS NULL"
        if forgotten := set(column(database, query, self.name)):
            for label, snapshot in self.known.items():
                if former.hash_of(database, label) in forgotten:
                    erase_places(
                        database, places_of(database, snapshot, label, f"id > {self.face}")
                    )
        self.face = _last(database, "faces")


def _last(database: sqlite3.Connection, table: str) -> int:
    return max(column(database, "SELECT seq FROM sqlite_sequence WHERE name = ?", table), default=0)
