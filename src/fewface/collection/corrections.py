"""What the user says about faces and groups. It is kept in the index, and outlasts scans."""

from fewface.collection.index_file import IndexFile
from fewface.collection.view import View
from fewface.core.errors import NotEnrolledError
from fewface.core.text import label_key


def take_out(index: IndexFile, view: View, face: int) -> None:
    row = view.row_of(face)
    group, person = int(view.faces.groups[row]), int(view.names.classes[row])
    name = label_key(view.names.labels[person]) if person >= 0 else None
    # A stranger who was given a wrong name is still in the right group.
    if name and view.names.owners.get(group) != person:
        group = 0
    if not name and not group:
        return
    with index.editing() as database:
        add = "INSERT INTO corrections SELECT NULL, id, ?, ? FROM faces WHERE id = ?"
        database.execute(add, [group or None, name, face])
        if group:
            database.execute("UPDATE faces SET in_group = 0 WHERE id = ?", [face])
            # The next scan looks for a better group for it.
            database.execute("UPDATE meta SET grouped = 0")


def put_back(index: IndexFile, view: View, face: int) -> None:
    view.row_of(face)
    with index.editing() as database:
        last = "SELECT id, not_group FROM corrections WHERE face = ? ORDER BY id DESC"
        if not (found := database.execute(last, [face]).fetchone()):
            raise NotEnrolledError(f"Face {face} was not taken out, so there is nothing to undo.")
        database.execute("DELETE FROM corrections WHERE id = ?", [found[0]])
        database.execute(
            "UPDATE faces SET in_group = ?1 WHERE id = ?2 AND ?1 IN (SELECT id FROM groups)",
            [found[1], face],
        )


def set_hidden(index: IndexFile, view: View, group: int, *, hidden: bool) -> None:
    view.rows_of_group(group)
    with index.editing() as database:
        database.execute("UPDATE groups SET hidden = ? WHERE id = ?", [hidden, group])
