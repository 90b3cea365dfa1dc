"""Storing the faces of a picture or video, each at the place that it had in earlier versions.

Statements are about places, so this is what makes them last.
"""

import os
import sqlite3
from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from fewface.collection import sketches
from fewface.collection.comparing import Likeness
from fewface.collection.index_file import among, column
from fewface.collection.sightings import SeenFace, Sighting
from fewface.collection.sketches import COPY, EDITED, REWORKED, as_words, distances
from fewface.core.faces import Box

# A face that overlaps an earlier one this much is at its place.
SAME_PLACE = 0.3
# Sketches that differ in more of their first 64 bits than this are not compared any further.
FIRST_GLANCE = 17
MOST_NEAR = 8
# Boxes in pictures of different sizes are compared on a square of this side.
_SIDE = 10_000


class _Earlier(NamedTuple):
    """A row of `faces`."""

    id: int
    photo: int
    place: int
    group: int | None
    x: int
    y: int
    width: int
    height: int
    start: float | None
    end: float | None
    time: float | None
    vector: bytes | None
    forgotten: bool
    photo_width: int
    photo_height: int
    sketch: bytes | None


class Places:
    """It serves one scan. With `unforget`, a forgotten face that is seen again is stored again."""

    def __init__(self, database: sqlite3.Connection, likeness: Likeness, unforget: bool) -> None:
        self.likeness, self.unforget = likeness, unforget
        rows = database.execute(
            "SELECT id, sketch FROM photos WHERE length(sketch) = ?", [sketches.BITS // 8]
        ).fetchall()
        self._photos: list[int] = [photo for photo, _ in rows]
        self._sketches = as_words(b"".join(sketch for _, sketch in rows))

    def store(
        self, database: sqlite3.Connection, seen: Sighting, previous: int | None
    ) -> tuple[int, int]:
        """Returns the photo, and how many faces are new. `previous` is what the file held."""
        sketch = seen.sketches[: sketches.BITS // 8] or None
        [(photo,)] = database.execute(
            "INSERT INTO photos VALUES (NULL, ?1, ?2, ?3, ?4, ?5) ON CONFLICT (pixels)"
            " DO UPDATE SET width = ?2, height = ?3, sketch = ?4 RETURNING id",
            [seen.pixels, *seen.size, sketch, seen.seconds],
        )
        if not sketch:
            return photo, 0
        near = self._near(seen)
        earlier = _faces_in(database, [photo, previous or photo, *near])
        gone = {each for each in near if _is_gone(database, each)}
        self._remember(photo, sketch)
        found: dict[int, _Earlier] = {}
        for _, spot, face in sorted(self._matches(seen, earlier, photo, previous, gone)):
            if spot not in found and all(face.place != each.place for each in found.values()):
                found[spot] = face
        added = 0
        for spot, faces in enumerate(seen.spots):
            match = found.get(spot)
            own = [e for e in earlier if match and e.photo == photo and e.place == match.place]
            added += self._store_spot(database, photo, faces, match, own)
        return photo, added

    def _store_spot(
        self,
        database: sqlite3.Connection,
        photo: int,
        faces: list[SeenFace],
        match: _Earlier | None,
        own: list[_Earlier],
    ) -> int:
        """`own` are the rows that this very photo has at the place of `match`."""
        place, group = (match.place, match.group or None) if match else (0, None)
        forgotten = bool(match and match.forgotten)
        if forgotten and self.unforget:
            database.execute("DELETE FROM statements WHERE place = ?", [place])
            forgotten = False
        if own and (forgotten or own[0].vector):
            return 0
        # A face that comes back has its old id.
        database.execute(f"DELETE FROM faces WHERE {among('id', [each.id for each in own])}")
        ids = iter(each.id for each in own)
        for face in faces:
            kept = (0, None, None) if forgotten else (group, face.quality, face.vector)
            row = [next(ids, None), photo, place, kept[0], *face.box, *(face.times or [None] * 3)]
            marks = ", ".join("?" * (len(row) + 2))
            new = database.execute(
                f"INSERT INTO faces VALUES ({marks})", [*row, *kept[1:]]
            ).lastrowid
            if not place:
                database.execute("UPDATE faces SET place = id WHERE id = ?", [place := new or 0])
            if not forgotten:
                database.execute("INSERT INTO crops VALUES (?, ?)", [new, face.crop])
        return 0 if forgotten else len(faces)

    def _near(self, seen: Sighting) -> list[int]:
        """The photos that look like this one. A tripod gives many, of which the nearest will do."""
        own, known = as_words(seen.sketches), self._sketches[: len(self._photos)]
        glance = np.bitwise_count(own[:, :1] ^ known[:, 0].copy()).min(axis=0)
        rows = np.flatnonzero(glance <= FIRST_GLANCE)
        apart = distances(known[rows], own).min(axis=1)
        nearest = np.argsort(apart, kind="stable")[:MOST_NEAR]
        return [self._photos[row] for row in rows[nearest[apart[nearest] <= REWORKED]]]

    def _remember(self, photo: int, sketch: bytes) -> None:
        if len(self._photos) == len(self._sketches):
            self._sketches = np.resize(self._sketches, (len(self._photos) * 5 // 4 + 64, 8))
        self._sketches[len(self._photos)] = as_words(sketch)
        self._photos.append(photo)

    def _matches(
        self,
        seen: Sighting,
        earlier: list[_Earlier],
        photo: int,
        previous: int | None,
        gone: set[int],
    ) -> Iterator[tuple[tuple[bool, int, float], int, _Earlier]]:
        """Each way that one of the spots may be an earlier face's place, with a cost to sort by."""
        own = as_words(seen.sketches)
        for old in earlier:
            if not old.photo_width:
                continue
            # Format 1 took no sketches.
            apart = distances(as_words(old.sketch), own)[0] if old.sketch else [REWORKED] * len(own)
            # Without a vector, only the sketch tells two people's portraits apart. And while the
            # earlier picture is still there, a like one may be the next shot and not an edit.
            most = (REWORKED if old.photo in gone else COPY) if old.vector else EDITED
            box = np.divide(old[4:8], [old.photo_width, old.photo_height] * 2)
            for turn, distance in enumerate([0] if old.photo == photo else map(int, apart)):
                if old.photo != previous and distance > most:
                    continue
                if old.photo == previous and distance > REWORKED and (turn or not old.vector):
                    continue
                # The same pixels need no second opinion, and a face on its side gives a poor one.
                is_plain = old.photo == photo or (turn > 0 and distance <= COPY < apart[0])
                for spot, faces in enumerate(seen.spots):
                    overlap = max(_overlap(face, seen.size, turn, old, box) for face in faces)
                    if overlap > SAME_PLACE and (is_plain or self._may_be(faces[0], old)):
                        yield (old.photo != photo, distance, -overlap), spot, old

    def _may_be(self, face: SeenFace, old: _Earlier) -> bool:
        """Two people may have stood on one spot, before one background."""
        if old.vector is None:
            return True
        new, earlier = (np.frombuffer(each, "<f2")[None] for each in (face.vector, old.vector))
        return bool(self.likeness.scores(new, earlier).item() >= self.likeness.same)


def _faces_in(database: sqlite3.Connection, photos: list[int]) -> list[_Earlier]:
    query = (
        "SELECT faces.id, photo, place, in_group, x, y, faces.width, faces.height, start, end,"
        " time, vector, EXISTS (SELECT 1 FROM statements WHERE statements.place = faces.place"
        " AND kind = 'forget'), photos.width, photos.height, sketch"
        f" FROM faces JOIN photos ON photos.id = photo WHERE {among('photo', photos)}"
    )
    return list(map(_Earlier._make, database.execute(query)))


def _is_gone(database: sqlite3.Connection, photo: int) -> bool:
    return not any(
        map(os.path.isfile, column(database, "SELECT path FROM files WHERE photo = ?", photo))
    )


def _overlap(
    face: SeenFace, size: tuple[int, int], turn: int, old: _Earlier, box: np.ndarray
) -> float:
    """`box` is the old face's, as shares of its picture's sides."""
    if (face.times is None) != (old.time is None):
        return 0
    if face.times and old.start is not None and old.end is not None and face.times[2] != old.time:
        # A clip that was encoded anew is looked at in other frames. The vector must then decide.
        shared = min(face.times[1], old.end) - max(face.times[0], old.start)
        whole = max(face.times[1], old.end) - min(face.times[0], old.start)
        return shared / whole / 2 if old.vector and shared > 0 else 0
    new = sketches.turned(np.divide(face.box, size * 2), turn)
    first, second = (Box(*(each * _SIDE).astype(int).tolist()) for each in (new, box))
    return first.overlap(second)
