"""Bringing the index up to date with some folders.

A file is known by its path, size and time. One that fails that test is hashed, so that a moved
or copied file needs no decoding. One that fails that too is decoded, and its faces are given the
places that they had in earlier versions of it.
"""

import os
import sqlite3
import time
from collections import deque
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from functools import cache
from importlib.metadata import version
from importlib.util import find_spec
from pathlib import Path
from typing import NamedTuple

from fewface.collection import survey
from fewface.collection.comparing import Likeness
from fewface.collection.erasing import Forgetting, pass_over_emptied
from fewface.collection.index_file import IndexFile, column, drop_unused, put
from fewface.collection.places import Places
from fewface.collection.reencoding import check_encoder
from fewface.collection.sightings import Sighting, see_clips, see_picture
from fewface.collection.survey import File, path_key
from fewface.core.parallel import Progress, ordered_map
from fewface.datasets import Item, Problem
from fewface.gallery import Gallery
from fewface.pipeline.bulk import stream_anywhere

# A scan that is killed loses at most this much work.
COMMIT_SECONDS = 1
_WITH_FORGOTTEN = (
    "photo IN (SELECT photo FROM faces WHERE place IN"
    " (SELECT place FROM statements WHERE person IS NULL AND kind = 'forget'))"
)
_PARTLY_FORGOTTEN = f"SELECT path FROM files WHERE {_WITH_FORGOTTEN}"


@dataclass
class ScanReport:
    """What a scan did. The numbers count files, except `faces`."""

    photos: int = 0
    """Found in the folders, videos included."""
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
    videos: int = 0
    forgotten: int = 0
    """Files in which the face of a forgotten person is passed over."""
    passed_over: dict[str, int] = field(default_factory=dict)
    """How many there are of each kind of thing that was not read, such as ".pdf file"."""


class _Known(NamedTuple):
    photo: int
    orientation: int


def scan(
    index: IndexFile,
    gallery: Gallery,
    folders: Sequence[Path],
    progress: Progress | None,
    unforget: bool,
) -> ScanReport:
    """`folders` are absolute. The new faces are left without groups."""
    with index.reading() as database:
        stamps = dict(database.execute("SELECT path, stamp FROM files"))
        passed = _passed(database)
        sniffed = dict(database.execute("SELECT * FROM sniffed"))
        for path in column(database, _PARTLY_FORGOTTEN) if unforget else ():
            del stamps[path]
        forgetting = Forgetting(database, gallery)
    found = survey.survey(folders, stamps, sniffed)
    report = ScanReport(len(found.found), problems=found.problems, videos=found.videos)
    report.passed_over = dict(found.passed_over.most_common())
    changed = []
    for file in found.changed:
        stamp, fault = passed.get(path_key(os.fsencode(file.path)), (None, None))
        if fault and stamp == _with_readers(file.stamp):
            reason = fault.decode(errors="replace").replace("\0", str(file.path))
            report.problems.append(Problem(str(file.path), reason))
        elif stamp != file.stamp or unforget:
            changed.append(file)
    with index.editing(faces=False) as database:
        database.executemany(
            "INSERT OR IGNORE INTO folders VALUES (?)", zip(map(os.fsencode, folders))
        )
        database.executemany("REPLACE INTO sniffed VALUES (?, ?)", found.sniffed.items())
        if changed:
            put(database, "scanning", "yes")
    if changed:
        _Reading(index, gallery, report, forgetting, found.found, unforget).run(changed, progress)
    _drop_missing(index, folders, found, report)
    with index.reading() as database:
        passed, partly = _passed(database), column(database, _PARTLY_FORGOTTEN)
    wholly = sum(
        passed.get(path_key(os.fsencode(file.path))) == (file.stamp, None) for file in found.changed
    )
    report.forgotten = wholly + len(found.found.intersection(partly))
    return report


class _Reading:
    """Reads changed files, and writes them to the index in batches."""

    def __init__(
        self,
        index: IndexFile,
        gallery: Gallery,
        report: ScanReport,
        forgetting: Forgetting,
        found: set[bytes],
        unforget: bool,
    ) -> None:
        self.index, self.report, self.forgetting, self.found = index, report, forgetting, found
        self.pipeline, self.jobs = gallery.snapshot().pipeline, gallery.jobs
        with index.reading() as database:
            self.places = Places(database, Likeness(self.pipeline.recipe), unforget)
            condition = f"NOT {_WITH_FORGOTTEN}" if unforget else "1"
            rows = database.execute(
                f"SELECT digest, photo, orientation FROM files WHERE {condition}"
            )
            self.known = {digest: rest for digest, *rest in rows}
        self.batch: list[tuple[File, bytes, Sighting | _Known | Problem]] = []
        self.committed = time.monotonic()

    def run(self, files: list[File], progress: Progress | None) -> None:
        sent: deque[tuple[File, bytes]] = deque()
        clips: list[tuple[File, bytes]] = []
        done = 0

        def add(file: File, digest: bytes, result: Sighting | _Known | Problem) -> None:
            nonlocal done
            self.batch.append((file, digest, result))
            done += 1
            if time.monotonic() > self.committed + COMMIT_SECONDS:
                self._commit()
            tell()

        def tell(*_: int) -> None:
            if progress:
                progress(done, len(files))

        def unknown() -> Iterator[Item]:
            for file, digest in zip(files, ordered_map(_digest, files, self.jobs), strict=True):
                if isinstance(digest, Problem):
                    add(file, b"", digest)
                elif digest in self.known:
                    add(file, digest, _Known(*self.known[digest]))
                elif file.is_video:
                    clips.append((file, digest))
                else:
                    sent.append((file, digest))
                    yield Item(str(file.path), "", file.path)

        try:
            for result in stream_anywhere(see_picture, self.pipeline, unknown(), self.jobs):
                add(*sent.popleft(), result)
            self._commit()
            seen = see_clips(self.pipeline, [file.path for file, _ in clips], self.jobs, tell)
            for clip, result in zip(clips, seen, strict=True):
                add(*clip, result)
        finally:
            self._commit()

    def _commit(self) -> None:
        batch, self.batch = self.batch, []
        self.forgetting.look_at_gallery()
        with self.index.editing() as database:
            check_encoder(database, self.pipeline.encoder)
            for file, digest, result in batch:
                self._store(database, file, digest, result)
            self.forgetting.erase_new_faces(database)
        self.committed = time.monotonic()

    def _store(
        self,
        database: sqlite3.Connection,
        file: File,
        digest: bytes,
        result: Sighting | _Known | Problem,
    ) -> None:
        path, run = os.fsencode(file.path), database.execute
        previous = column(database, "DELETE FROM files WHERE path = ? RETURNING photo", path)
        previous += column(
            database, "DELETE FROM passed WHERE file = ? RETURNING photo", path_key(path)
        )
        held = next(iter(previous), None)
        if isinstance(result, Problem):
            self.report.problems.append(result)
            # A file that could not even be opened is tried again, since a permission may come.
            stamp = _with_readers(file.stamp) if digest else ""
            fault = result.reason.replace(str(file.path), "\0").encode(errors="replace")
            run("INSERT INTO passed VALUES (?, ?, ?, ?)", [path_key(path), stamp, held, fault])
            return
        if isinstance(result, _Known):
            photo = result.photo
            self.report.moved += 1
        else:
            photo, added = self.places.store(database, result, held)
            self.report.read += 1
            self.report.faces += added
            if result.damage:
                self.report.problems.append(Problem(str(file.path), result.damage))
        for other in column(database, "SELECT path FROM files WHERE photo = ?", photo):
            if other not in self.found and survey.has_moved(other, path):
                run("DELETE FROM files WHERE path = ?", [other])
        # Another process may have dropped the photo meanwhile. The next scan then reads the file.
        run(
            "INSERT INTO files SELECT ?, ?, ?, ?, ?, id FROM photos WHERE id = ? AND NOT EXISTS"
            " (SELECT 1 FROM faces WHERE photo = photos.id AND vector IS NULL AND ?"
            " AND place NOT IN (SELECT place FROM statements WHERE kind = 'forget'))",
            [
                path,
                file.stamp,
                file.mount,
                digest,
                result.orientation,
                photo,
                isinstance(result, _Known),
            ],
        )
        pass_over_emptied(database, f"photo = {photo}")


def _passed(database: sqlite3.Connection) -> dict[bytes, tuple[str, bytes | None]]:
    rows = database.execute("SELECT file, stamp, CAST(fault AS BLOB) FROM passed")
    return {key: (stamp, fault) for key, stamp, fault in rows}


def _with_readers(stamp: str) -> str:
    """A file that cannot be decoded is tried again when it changes, or the decoders do."""
    return f"{stamp} {_readers()}"


@cache
def _readers() -> str:
    extras = [name for name in ("pillow_heif", "av") if find_spec(name)]
    return " ".join([version("fewface"), version("pillow"), *extras])


def _digest(file: File) -> bytes | Problem:
    try:
        return survey.digest_of(file.path)
    except OSError as error:
        return Problem(str(file.path), f"Cannot read {file.path}: {error.strerror}.")


def _drop_missing(
    index: IndexFile, folders: Sequence[Path], found: survey.Survey, report: ScanReport
) -> None:
    inside, in_cache = survey.inside(folders), survey.inside(found.caches)
    with index.reading() as database:
        rows = database.execute("SELECT path, mount FROM files")
        absent = [row for row in rows if row[0] not in found.found and inside(row[0])]
    derived = {Path(os.fsdecode(name)) for name, _ in absent if in_cache(name)}
    # A file that is still there is in a hidden folder that was scanned by name.
    missing = [
        (Path(os.fsdecode(name)), mount)
        for name, mount in absent
        if not os.path.isfile(name)  # noqa: PTH113 (Path's own raises without permission)
    ]
    away = survey.away(missing, folders, found)
    gone = {path for path, _ in missing}.difference(*away.values()) | derived
    report.dropped, report.unavailable = len(gone), sorted(away)
    drop_files(index, list(map(os.fsencode, gone)))


def drop_files(index: IndexFile, paths: Sequence[bytes], folders: Sequence[Path] = ()) -> None:
    with index.editing() as database:
        left = filter(survey.inside(folders), column(database, "SELECT path FROM folders"))
        database.executemany("DELETE FROM folders WHERE path = ?", zip(left))
        database.executemany("DELETE FROM files WHERE path = ?", zip(paths))
        drop_unused(database)
