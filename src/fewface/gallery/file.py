"""Opening a gallery and changing it whole or not at all.

Every change, the first included, is one SQLite transaction on the file itself, so there are no
copies for a killed process to leave behind and no renames to race with. Only a gallery that is
damaged or of a newer format is replaced by renaming.
"""

import os
import sqlite3
import time
from collections.abc import Iterator
from contextlib import closing, contextmanager, suppress
from pathlib import Path
from typing import ClassVar

from fewface.core.errors import GalleryError
from fewface.core.files import replacing
from fewface.gallery.database import Database, UnusableError, connect, patiently, pragma, schema_of
from fewface.gallery.format_1 import Format1Tables
from fewface.gallery.loading import is_outdated, up_to_date
from fewface.gallery.tables import Tables

# Where an SQLite file's header holds its application id.
APPLICATION_ID_AT = 68
FORMATS = {kind.format: kind for kind in (Format1Tables, Tables)}
# Some file systems record times in steps of two seconds.
CLOCK_TICK = 2.5


def is_gallery(path: Path) -> bool:
    """Whether `path` is an SQLite file, or is named like a gallery."""
    if not path.is_file():
        return False
    with suppress(sqlite3.Error), closing(connect(path)) as connection:
        return pragma(connection, "page_count") > 0
    return path.suffix == ".fewface"


class GalleryFile(Database):
    noun = "gallery"
    application_id = b"FewF"
    formats: ClassVar = {number: kind.definitions() for number, kind in FORMATS.items()}
    if_absent = "make one with `fewface train`"
    if_foreign = "give a file made by `fewface train`"
    if_damaged = "restore a backup, or train again with --force"

    def __init__(self, path: str | os.PathLike[str]) -> None:
        super().__init__(Path(path).absolute(), os.fspath(path))

    def stamp(self) -> tuple[int, ...] | None:
        """A mark that any later change will alter, or None while the file is too fresh for that."""
        with suppress(OSError):
            status = self.path.stat()
            if time.time() - max(status.st_mtime, status.st_ctime) > CLOCK_TICK:
                return status.st_ino, status.st_size, status.st_mtime_ns, status.st_ctime_ns
        return None

    @contextmanager
    def reading(self) -> Iterator[Tables]:
        """One consistent state of the gallery."""
        with self.transaction() as connection:
            yield self._tables(connection)

    @contextmanager
    def editing(self, *, erasing: bool = False) -> Iterator[Tables]:
        """The gallery in today's format, locked against other writers. An error undoes it all."""
        with self.transaction(writing=True) as connection:
            if is_outdated(tables := self._tables(connection)):
                contents, matcher = up_to_date(tables)
                tables.rewrite(contents, matcher.to_arrays())
            yield Tables(connection)
        if erasing:
            self.compact()

    @contextmanager
    def creating(self, *, force: bool) -> Iterator[Tables]:
        """Empty tables that take the place of whatever gallery the file held."""
        self.check_can_create(force=force)
        try:
            if self.is_occupied() and not self._is_sound():
                with (
                    replacing(self.path, private=True) as new,
                    GalleryFile(new).creating(force=False) as tables,
                ):
                    yield tables
                return
            self.path.parent.mkdir(parents=True, exist_ok=True)
            self.touch()
            with self._emptied(force) as tables:
                yield tables
        except OSError as error:
            raise self._cannot_write(error.strerror) from error
        finally:
            # A first train that failed leaves nothing.
            with suppress(OSError):
                if self.path.is_file() and not self.path.stat().st_size:
                    self.path.unlink()

    @contextmanager
    def _emptied(self, force: bool) -> Iterator[Tables]:
        with self.transaction(writing=True) as connection:
            present = schema_of(connection)
            if present and not force:
                raise self._exists()
            for table, definition in Tables.schema.items():
                connection.execute(f"DELETE FROM {table}" if definition in present else definition)
            self.mark(connection)
            yield Tables(connection)
        if present:
            self.compact()

    def check_can_create(self, *, force: bool) -> None:
        if self.path.exists() and not self.path.is_file():
            kind = "a folder" if self.path.is_dir() else "no ordinary file"
            raise GalleryError(f"{self.name} is {kind}; give the gallery a file name.")
        if not self.is_occupied():
            return
        if not self._is_ours():
            raise GalleryError(
                f"{self.name} exists and is not a fewface gallery, so it is never replaced; "
                "choose another name."
            )
        if not force:
            raise self._exists()

    def is_occupied(self) -> bool:
        """A first `train` that was killed leaves a file that SQLite rolls back to nothing."""
        if not self.path.exists():
            return False
        with suppress(GalleryError), self.connection() as connection:
            patiently(connection, "PRAGMA schema_version")
        return self.path.stat().st_size > 0

    def _is_ours(self) -> bool:
        # Closing a plain handle would drop other threads' locks, so SQLite is asked first.
        with suppress(UnusableError), self.reading():
            return True
        with self.path.open("rb") as file:
            file.seek(APPLICATION_ID_AT)
            return file.read(len(self.application_id)) == self.application_id

    def _is_sound(self) -> bool:
        """Whether the file can be rewritten in place. One that is only busy or locked can."""
        with suppress(UnusableError), self.reading() as tables:
            tables.check_pages()
            return True
        return False

    def _tables(self, connection: sqlite3.Connection) -> Tables:
        return FORMATS[self.format_of(connection)](connection)

    def _exists(self) -> GalleryError:
        return GalleryError(
            f"{self.name} already exists; add to it with `fewface enroll`, "
            "or replace it with --force."
        )
