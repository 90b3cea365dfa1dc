"""Names that were changed or forgotten, and may linger in sidecars. Only their hashes are kept."""

import hashlib
import sqlite3
from collections.abc import Iterable

from fewface.collection.index_file import get
from fewface.core.text import MAX_LABEL_LENGTH, label_key


def hash_of(database: sqlite3.Connection, name: str) -> bytes:
    key = label_key(name[:MAX_LABEL_LENGTH])
    return hashlib.sha256(f"{get(database, 'identity')} {key}".encode()).digest()


def is_forgotten(database: sqlite3.Connection, name: str) -> bool:
    """It holds for a forgotten person's earlier names too."""
    return successor(database, name) is None


def successor(database: sqlite3.Connection, name: str) -> str | None:
    """The key of the name that its bearer has now, or None if they were forgotten."""
    query = "SELECT person FROM former_names WHERE name = ?"
    found = database.execute(query, [hash_of(database, name)]).fetchone()
    return found[0] if found else label_key(name[:MAX_LABEL_LENGTH])


def retire(database: sqlite3.Connection, name: str, new_name: str | None) -> None:
    """Note that a person has a new name, or with None that they are forgotten."""
    person = new_name and label_key(new_name)
    database.execute(
        "UPDATE former_names SET person = ? WHERE person = ?", [person, label_key(name)]
    )
    database.execute(
        "REPLACE INTO former_names VALUES (NULL, ?, ?)", [hash_of(database, name), person]
    )


def revive(database: sqlite3.Connection, names: Iterable[str]) -> None:
    """Note that these names are in use."""
    hashes = [[hash_of(database, name)] for name in names]
    database.executemany("DELETE FROM former_names WHERE name = ?", hashes)
