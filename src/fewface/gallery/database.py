"""What the gallery and the index share: an SQLite file that changes whole or not at all."""

import sqlite3
import time
from collections.abc import Iterator, Mapping
from contextlib import closing, contextmanager, nullcontext
from os import fsencode
from pathlib import Path, PurePath
from typing import ClassVar
from urllib.parse import quote

from fewface.core.errors import GalleryError
from fewface.core.files import make_private
from fewface.gallery import history

WAIT_SECONDS = 1800
# A writer shuts readers out once it starts to write to the file. Holding up to 256 MiB of pages
# back until the commit lets them read meanwhile.
SPILL_PAGES = 2**16
_PRAGMAS = ("trusted_schema = OFF", "secure_delete = ON", "temp_store = FILE", "foreign_keys = ON")


class DamageError(Exception):
    """The file breaks the format. The message says how, in a clause."""


class UnusableError(GalleryError):
    """The file's contents are at fault, rather than its lock, its permissions or the disk."""


class ForeignError(UnusableError):
    """Some other program's file has the name."""


class UnwritableError(GalleryError):
    """The disk is full, or the file is read-only."""


class Database:
    """A subclass says what kind of file it is. SQLite's errors leave as sentences for the user."""

    noun: ClassVar[str]
    application_id: ClassVar[bytes]
    formats: ClassVar[Mapping[int, set[str]]]
    """The definitions of each format's tables."""
    if_absent: ClassVar[str]
    if_foreign: ClassVar[str]
    if_damaged: ClassVar[str]

    def __init__(self, path: Path, name: str) -> None:
        self.path, self.name = path, name

    @contextmanager
    def transaction(self, *, writing: bool = False) -> Iterator[sqlite3.Connection]:
        """One consistent state. While `writing`, others wait to write, and an error undoes all."""
        with self.connection() as connection:
            patiently(connection, "BEGIN IMMEDIATE" if writing else "BEGIN")
            if writing:
                connection.execute(f"PRAGMA cache_spill = {SPILL_PAGES}")
            with history.watching(self, connection) if writing else nullcontext():
                yield connection
            patiently(connection, "COMMIT")

    @contextmanager
    def connection(self) -> Iterator[sqlite3.Connection]:
        if not self.path.is_file():
            raise GalleryError(f"There is no {self.noun} {self.name}; {self.if_absent}.")
        try:
            with closing(connect(self.path)) as connection:
                yield connection
        except (sqlite3.Error, DamageError, UnicodeDecodeError) as error:
            raise self._explain(error) from error

    def format_of(self, connection: sqlite3.Connection) -> int:
        """Raise unless the file has exactly the tables of a known format."""
        if pragma(connection, "application_id") != int.from_bytes(self.application_id):
            raise self._foreign()
        if (version := pragma(connection, "user_version")) > max(self.formats):
            raise UnusableError(
                f"{self.name} has format {version}, from a newer fewface; upgrade fewface."
            )
        # With no views, triggers or expressions of its own, the file cannot make SQLite act.
        if schema_of(connection) != self.formats.get(version):
            raise DamageError("its tables are not fewface's")
        return version

    def is_current(self, connection: sqlite3.Connection) -> bool:
        return schema_of(connection) == self.formats[max(self.formats)]

    def mark(self, connection: sqlite3.Connection) -> None:
        """Say that the file is fewface's, in the newest format."""
        connection.execute(f"PRAGMA application_id = {int.from_bytes(self.application_id)}")
        connection.execute(f"PRAGMA user_version = {max(self.formats)}")

    def touch(self) -> None:
        """Make the file if there is none, and keep it from other users."""
        if not self.path.exists():
            self.path.touch(0o600)
        make_private(self.path)

    def compact(self) -> bool:
        """Rewrite the file, if there is room for that, and say whether there was.

        Deleted rows are zeroed at once, but pages that once held them may keep copies.
        """
        with self.connection() as connection:
            try:
                patiently(connection, "VACUUM")
            except sqlite3.OperationalError:
                return False
        return True

    def _explain(self, error: Exception) -> GalleryError:
        code = code_of(error)
        if code in {None, sqlite3.SQLITE_CORRUPT}:
            return UnusableError(f"{self.name} is damaged ({error}); {self.if_damaged}.")
        if code == sqlite3.SQLITE_NOTADB:
            return self._foreign()
        if code == sqlite3.SQLITE_BUSY:
            return GalleryError(f"{self.name} stays locked by another program; close that first.")
        if code == sqlite3.SQLITE_CANTOPEN:
            return GalleryError(f"Cannot open {self.name}; check its and its folder's permissions.")
        if code in {sqlite3.SQLITE_FULL, sqlite3.SQLITE_IOERR, sqlite3.SQLITE_READONLY}:
            return self._cannot_write(str(error))
        if code == sqlite3.SQLITE_TOOBIG:
            return GalleryError(f"The model is too large for {self.name}; use the method sface.")
        return GalleryError(f"Cannot use {self.name} ({error}); try a copy on a local disk.")

    def _foreign(self) -> GalleryError:
        return ForeignError(f"{self.name} is not a fewface {self.noun}; {self.if_foreign}.")

    def _cannot_write(self, cause: str | None) -> GalleryError:
        return UnwritableError(
            f"Cannot write {self.name} ({cause}); check the disk's free space and the permissions."
        )


def address_of(path: PurePath) -> str:
    """A URI with no host, since SQLite rejects the one that `as_uri` gives a Windows share."""
    absolute = path.as_posix()
    return "file://" + quote(fsencode(absolute if absolute[0] == "/" else f"/{absolute}"), "/:")


def connect(path: Path) -> sqlite3.Connection:
    # This mode never creates the file, and falls back to reading where it may not write.
    address = f"{address_of(path.absolute())}?mode=rw"
    connection = sqlite3.connect(address, uri=True, timeout=0.1, isolation_level=None)
    for pragma in _PRAGMAS:
        connection.execute(f"PRAGMA {pragma}")
    return connection


def patiently(connection: sqlite3.Connection, statement: str) -> sqlite3.Cursor:
    """Wait for a lock in short spells, since SQLite's own waiting is deaf to Ctrl-C."""
    deadline = time.monotonic() + WAIT_SECONDS
    while True:
        try:
            return connection.execute(statement)
        except sqlite3.OperationalError as error:
            if code_of(error) != sqlite3.SQLITE_BUSY or time.monotonic() > deadline:
                raise


def pragma(connection: sqlite3.Connection, name: str) -> int:
    return patiently(connection, f"PRAGMA {name}").fetchone()[0]


def schema_of(connection: sqlite3.Connection) -> set[str]:
    return {sql for (sql,) in patiently(connection, "SELECT sql FROM sqlite_master") if sql}


def code_of(error: Exception) -> int | None:
    """SQLite's primary result code, or None for an error that is Python's."""
    code = getattr(error, "sqlite_errorcode", None)
    return None if code is None else code & 0xFF
