"""Bringing the index up to date with some folders.

A file is known by its path, size and time. One that fails that test is hashed, so that a moved
or copied file needs no decoding. One that fails that too is decoded and known by its pixels, so
that a change to its metadata keeps its faces and their corrections.
"""

import hashlib
import os
import sqlite3
import time
from collections import deque
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import NamedTuple

from PIL import Image

from fewface.collection import survey
from fewface.collection.index_file import IndexFile, drop_unused, file_key
from fewface.collection.survey import File
from fewface.core.faces import Box
from fewface.core.parallel import Progress, ordered_map
from fewface.datasets import Item, Problem
from fewface.images.metadata import bare_file
from fewface.images.reading import Picture
from fewface.pipeline import FacePipeline
from fewface.pipeline.bulk import stream_anywhere

# A scan that is killed loses at most this much work.
COMMIT_SECONDS = 1
THUMBNAIL_SIDE = 112
# A picture is hashed by a grid of this many pixels a side, fine enough to touch every face.
GRID_SIDE = 128
# A face that overlaps an erased one this much is that face, found again.
SAME_PLACE = 0.3


@dataclass
class ScanReport:
    """What a scan did. The numbers count files, except `faces`."""

    photos: int = 0
    """Found in the folders."""
    read: int = 0
    """Searched for faces, because they are new or changed."""
    moved: int = 0
    """Known by their contents, because they were only moved, copied or touched."""
    dropped: int = 0
    """Gone, and not found elsewhere."""
    faces: int = 0
    """Added to the index."""
    problems: list[Problem] = field(default_factory=list)
    unavailable: list[Path] = field(default_factory=list)
    """Folders that seem to be on an unplugged disk. Their photos stay in the index."""
    learnt: dict[str, int] = field(default_factory=dict)
    """With `learn_tags`, how many photos were enrolled under each name."""


class _Face(NamedTuple):
    box: Box
    quality: float
    vector: bytes
    thumbnail: bytes


class _Photo(NamedTuple):
    pixels: bytes
    size: tuple[int, int]
    orientation: int
    faces: list[_Face]


class _Known(NamedTuple):
    photo: int
    orientation: int


def scan(
    index: IndexFile,
    pipeline: FacePipeline,
    folders: Sequence[Path],
    jobs: int,
    progress: Progress | None,
) -> ScanReport:
    """`folders` are absolute. The new faces are left without groups."""
    with index.reading() as database:
        stamps = dict(database.execute("SELECT path, stamp FROM files"))
        cleared = {key for (key,) in database.execute("SELECT file FROM cleared")}
    found = survey.survey(folders, stamps, cleared, {})
    report = ScanReport(photos=len(found.found), problems=list(found.problems))
    if found.changed:
        _Reading(index, report, len(found.changed), progress).run(found.changed, pipeline, jobs)
    _drop_missing(index, folders, found, report)
    return report


class _Reading:
    """Reads changed files, and writes them to the index in batches."""

    def __init__(
        self, index: IndexFile, report: ScanReport, total: int, progress: Progress | None
    ) -> None:
        self.index, self.report, self.progress = index, report, progress
        self.done, self.total = 0, total
        self.batch: list[tuple[File, bytes, _Photo | _Known | Problem]] = []
        self.committed = time.monotonic()

    def run(self, files: list[File], pipeline: FacePipeline, jobs: int) -> None:
        with self.index.reading() as database:
            rows = database.execute("SELECT digest, photo, orientation FROM files")
            known = {digest: _Known(*rest) for digest, *rest in rows}
        sent: deque[tuple[File, bytes]] = deque()

        def unknown() -> Iterator[Item]:
            for file, digest in zip(files, ordered_map(_digest, files, jobs), strict=True):
                if isinstance(digest, Problem):
                    self._add(file, b"", digest)
                elif digest in known:
                    self._add(file, digest, known[digest])
                else:
                    sent.append((file, digest))
                    yield Item(str(file.path), "", file.path)

        try:
            for result in stream_anywhere(_find_faces, pipeline, unknown(), jobs):
                self._add(*sent.popleft(), result)
        finally:
            self._commit()

    def _add(self, file: File, digest: bytes, result: _Photo | _Known | Problem) -> None:
        self.batch.append((file, digest, result))
        self.done += 1
        if time.monotonic() > self.committed + COMMIT_SECONDS:
            self._commit()
        if self.progress:
            self.progress(self.done, self.total)

    def _commit(self) -> None:
        batch, self.batch = self.batch, []
        with self.index.editing() as database:
            for file, digest, result in batch:
                self._store(database, file, digest, result)
        self.committed = time.monotonic()

    def _store(
        self,
        database: sqlite3.Connection,
        file: File,
        digest: bytes,
        result: _Photo | _Known | Problem,
    ) -> None:
        path = os.fsencode(file.path)
        database.execute("DELETE FROM files WHERE path = ?", [path])
        if isinstance(result, Problem):
            # It is not stored, so it is tried again: a permission or a decoder may come.
            self.report.problems.append(result)
            return
        if isinstance(result, _Known):
            photo: int | None = result.photo
            self.report.moved += 1
        else:
            photo = self._store_photo(database, result)
            self.report.read += 1
        if photo is None:
            database.execute("REPLACE INTO cleared VALUES (?)", [file_key(path, file.stamp)])
        else:
            # Another process may have dropped the photo meanwhile.
            database.execute(
                "INSERT INTO files SELECT ?, ?, ?, ?, ?, id FROM photos WHERE id = ?",
                [path, file.stamp, file.mount, digest, result.orientation, photo],
            )

    def _store_photo(self, database: sqlite3.Connection, photo: _Photo) -> int | None:
        """The photo's id, or None if it shows only people who were forgotten."""
        run = database.execute
        if known := run("SELECT id FROM photos WHERE pixels = ?", [photo.pixels]).fetchone():
            return known[0]
        places = run("SELECT x, y, width, height FROM erased WHERE pixels = ?", [photo.pixels])
        erased = [Box(*place) for place in places]
        faces = [
            face
            for face in photo.faces
            if not any(face.box.overlap(place) > SAME_PLACE for place in erased)
        ]
        if erased and not faces:
            return None
        new = run(
            "INSERT INTO photos VALUES (NULL, ?, ?, ?, 0)", [photo.pixels, *photo.size]
        ).lastrowid
        for face in faces:
            row = [new, *face.box, face.quality, face.vector]
            added = run("INSERT INTO faces VALUES (NULL, ?, 0, ?, ?, ?, ?, ?, ?)", row)
            run("INSERT INTO thumbnails VALUES (?, ?)", [added.lastrowid, face.thumbnail])
        if faces:
            run("UPDATE meta SET grouped = 0")
        self.report.faces += len(faces)
        return new


def _digest(file: File) -> bytes | Problem:
    try:
        return survey.digest_of(file.path)
    except OSError as error:
        return Problem(str(file.path), f"Cannot read {file.path}: {error.strerror}.")


def _find_faces(pipeline: FacePipeline, item: Item) -> _Photo:
    picture = item.read()
    faces = [
        _Face(
            face.box,
            face.quality,
            face.vector.astype("<f2").tobytes(),
            as_jpeg(Image.fromarray(pipeline.encoder.square(face.crop)), THUMBNAIL_SIDE),
        )
        for face in pipeline.faces(picture, item.name)
    ]
    return _Photo(_hash_pixels(picture), picture.size, picture.orientation, faces)


def _hash_pixels(picture: Picture) -> bytes:
    grid = picture.preview.resize((GRID_SIDE, GRID_SIDE), Image.Resampling.NEAREST)
    return hashlib.sha256(repr(picture.size).encode() + grid.tobytes()).digest()


def as_jpeg(image: Image.Image, side: int) -> bytes:
    """A JPEG file of at most `side` pixels a side, with none of the photo's metadata."""
    small = image.copy()
    small.thumbnail((side, side))
    return bare_file(small, "JPEG", 80)


def _drop_missing(
    index: IndexFile, folders: Sequence[Path], found: survey.Survey, report: ScanReport
) -> None:
    with index.reading() as database:
        rows = database.execute("SELECT path, mount, photo FROM files").fetchall()
    present = {photo for path, _, photo in rows if path in found.found}
    inside = survey.inside(folders)
    moved, missing = [], []
    for name, mount, photo in rows:
        if name in found.found or not (photo in present or inside(name)):
            continue
        path = Path(os.fsdecode(name))
        # A file that is still there is a copy, or is in a hidden folder that was scanned by name.
        if os.path.isfile(path):  # noqa: PTH113 (Path's own raises without permission)
            continue
        if photo in present and not survey.is_unmounted(path, mount):
            moved.append(path)
        elif inside(name):
            missing.append((path, mount))
    away = survey.away(missing, folders, found)
    gone = {path for path, _ in missing}.difference(*away.values())
    report.dropped, report.unavailable = len(gone), sorted(away)
    drop_files(index, [os.fsencode(path) for path in (*moved, *gone)])


def drop_files(index: IndexFile, paths: Sequence[bytes]) -> None:
    with index.editing() as database:
        database.executemany("DELETE FROM files WHERE path = ?", ([path] for path in paths))
        drop_unused(database)
