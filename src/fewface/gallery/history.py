"""Recording what a change overwrites in the gallery and the index, so that it can be undone whole.

It works on rows, and so knows nothing of what the tables mean. The record stays in memory.
"""

import sqlite3
from collections.abc import Iterator, Sequence
from contextlib import ExitStack, contextmanager
from contextvars import ContextVar
from pathlib import Path
from typing import TYPE_CHECKING, NamedTuple, TypeAlias

from fewface.core.errors import GalleryError, StaleError

if TYPE_CHECKING:
    from fewface.gallery.database import Database

State: TypeAlias = frozenset[tuple[object, ...]]
"""A file's `meta` table. It holds the revision, which every change alters."""


class Edit(NamedTuple):
    """One transaction on one file."""

    file: "Database"
    before: State
    after: State
    inverse: list[tuple[str, tuple[object, ...]]]
    """Statements and their values. Run from last to first, they put every row back."""


_TABLES = "SELECT name, sql FROM sqlite_master WHERE type = 'table' AND name NOT GLOB 'sqlite_*'"
_edits: ContextVar[list[Edit] | None] = ContextVar("edits", default=None)


@contextmanager
def recording(edits: list[Edit]) -> Iterator[None]:
    """Add to `edits` whatever this thread changes meanwhile."""
    token = _edits.set(edits)
    try:
        yield
    finally:
        _edits.reset(token)


@contextmanager
def watching(file: "Database", connection: sqlite3.Connection) -> Iterator[None]:
    """To be put around the writes of a transaction. It does nothing outside `recording`."""
    if (edits := _edits.get()) is None:
        yield
    elif not file.is_current(connection):
        yield
        # A change of format is more than rows. No file has this state, so nothing is undone.
        edits.append(Edit(file, frozenset(), frozenset(), []))
    else:
        inverse: list[tuple[str, tuple[object, ...]]] = []
        connection.create_function("note", -1, lambda sql, *values: inverse.append((sql, values)))
        # Otherwise REPLACE deletes rows unseen.
        connection.execute("PRAGMA recursive_triggers = ON")
        for table, definition in connection.execute(_TABLES).fetchall():
            _watch(connection, table, has_rowid="WITHOUT ROWID" not in definition)
        before = _state(connection)
        yield
        if inverse:
            edits.append(Edit(file, before, _state(connection), inverse))


def rewind(edits: Sequence[Edit], states: dict[Path, State]) -> bool:
    """Whether `edits` can be undone in files that have `states`, which it moves back over them.

    The state of a file that is not listed is read.
    """
    for file, before, after, _ in reversed(edits):
        if file.path not in states:
            try:
                with file.transaction() as connection:
                    file.format_of(connection)
                    states[file.path] = _state(connection)
            except GalleryError:
                return False
        if states[file.path] != after:
            return False
        states[file.path] = before
    return True


def undo(edits: Sequence[Edit]) -> None:
    """Put back every row, or raise StaleError if a file has had any other change since."""
    with ExitStack() as stack:
        # Like every other writer, it locks the gallery before the index.
        files = {edit.file.path: edit.file for edit in sorted(edits, key=lambda e: e.file.noun)}
        opened = {
            path: stack.enter_context(file.transaction(writing=True))
            for path, file in files.items()
        }
        if not rewind(edits, {path: _state(each) for path, each in opened.items()}):
            raise StaleError("Something else has changed since, so this cannot be undone.")
        for edit in reversed(edits):
            connection = opened[edit.file.path]
            connection.execute("PRAGMA defer_foreign_keys = ON")
            for sql, values in reversed(edit.inverse):
                connection.execute(sql, values)


def _state(connection: sqlite3.Connection) -> State:
    return frozenset(connection.execute("SELECT * FROM meta"))


def _watch(connection: sqlite3.Connection, table: str, *, has_rowid: bool) -> None:
    """The triggers are the connection's own, and never reach the file."""
    found = connection.execute("SELECT name, pk FROM pragma_table_info(?)", [table]).fetchall()
    rowid = ["rowid"] if has_rowid else []
    columns = rowid + [f'"{name}"' for name, _ in found]
    keys = rowid or [f'"{name}"' for name, is_key in found if is_key]
    names, marks = ", ".join(columns), ", ".join("?" * len(columns))
    where = "WHERE " + " AND ".join(f"{key} = ?" for key in keys)
    old, new = (", ".join(f"old.{each}" for each in columns), ", ".join(f"new.{k}" for k in keys))
    inverses = {
        "INSERT": f"'DELETE FROM {table} {where}', {new}",
        "DELETE": f"'INSERT INTO {table} ({names}) VALUES ({marks})', {old}",
        "UPDATE": f"'UPDATE {table} SET ({names}) = ({marks}) {where}', {old}, {new}",
    }
    for event, inverse in inverses.items():
        connection.execute(
            f"CREATE TEMP TRIGGER {table}_{event} AFTER {event} ON main.{table}"
            f" BEGIN SELECT note({inverse}); END"
        )
