"""Undoing a change, and settling one whose answer was lost."""

import shutil
import sqlite3
from contextlib import closing
from pathlib import Path

import pytest

from fewface.collection import Collection


def rows_of(*files):
    """Every row of every table, but for SQLite's count of the ids that were given out."""
    rows = []
    for file in files:
        with closing(sqlite3.connect(file)) as database:
            rows += sorted(line for line in database.iterdump() if "sqlite_sequence" not in line)
    return rows


def do(server, step, path, part=0, method="POST", **fields):
    params = {"step": step, "part": part}
    return server.client.request(method, f"/api/{path}", data=fields, params=params)


def undo(server, step):
    return server.client.post(f"/api/steps/{step}/undo").status_code


def undoable(server):
    return server.client.get("/api/gallery").json()["undoable"]


def test_every_change_is_undone_to_the_last_row_of_both_files(serve, scanned):
    server = serve(scanned)
    lisa, first, second = server.client.get("/api/groups").json()["groups"]
    faces = [face["id"] for face in lisa["faces"]]
    changes = [
        (f"faces/{faces[0]}/take-out", {}),
        (f"groups/{second['id']}/hide", {}),
        (f"groups/{lisa['id']}/enroll", {"name": "Lisa"}),
        ("confirm", {"name": "Ada", "group": first["id"], "face": faces[0]}),
        ("dismiss", {"name": "Ada", "other": "Lisa"}),
        ("reject", {"name": "Lisa", "face": faces[1:3]}),
        (f"faces/{faces[1]}/put-back", {}),
        (f"groups/{first['id']}/unname", {}),
        ("rename", {"name": "Ada", "new_name": "Lisa", "merge": True}),
        ("rename", {"name": "Lisa", "new_name": "Bea"}),
    ]
    states = []
    for step, (path, fields) in enumerate(changes):
        states.append(rows_of(scanned, Collection(server.people).path))
        assert do(server, step, path, **fields).status_code == 200, path
    assert undo(server, 0) == 412
    for step in reversed(range(len(changes))):
        assert undoable(server)[0] == str(step)
        assert undo(server, step) == 200
        assert rows_of(scanned, Collection(server.people).path) == states[step], changes[step]
    assert server.client.get("/api/groups").json()["groups"] == [lisa, first, second]


def test_a_step_of_several_requests_is_undone_whole_or_not_at_all(server):
    before = rows_of(server.gallery)
    do(server, "a", "photos/1", method="DELETE")
    do(server, "a", "move", part=1, photo=[2, 3], name="s2")
    assert (undo(server, "a"), undo(server, "a")) == (200, 200)
    assert rows_of(server.gallery) == before

    do(server, "b", "photos/1", method="DELETE")
    server.people.rename("s9", "Ada")
    do(server, "b", "move", part=1, photo=[2, 3], name="s2")
    assert (undoable(server), undo(server, "b")) == ([], 412)
    assert "s1" not in server.listed()


@pytest.mark.parametrize("by_the_server", [True, False])
def test_no_undo_brings_back_someone_who_was_forgotten(server, by_the_server):
    do(server, "a", "photos/1", method="DELETE")
    do(server, "b", "forget", name="s1") if by_the_server else server.people.forget("s1")
    assert (undoable(server), undo(server, "b"), undo(server, "a")) == ([], 412, 412)
    assert "s1" not in server.listed()


def test_a_change_that_upgrades_a_gallery_has_no_undo(weights, serve, tmp_path):
    old = shutil.copyfile(Path(__file__).parents[1] / "gallery/format-1.fewface", tmp_path / "old")
    server = serve(old)
    assert do(server, "a", "rename", name=server.people.labels[0], new_name="Zed").is_success
    assert (undoable(server), undo(server, "a")) == ([], 412)


def test_settling_gives_the_answer_or_keeps_a_late_request_from_being_done(server):
    answer = do(server, "a", "rename", name="s1", new_name="Ada").json()
    assert server.client.post("/api/steps/a/settle").json() == {"answer": answer}
    assert server.client.post("/api/steps/a/settle", data={"part": 1}).json() == {"answer": None}
    assert do(server, "a", "rename", part=1, name="Ada", new_name="Bea").status_code == 412
    assert "Ada" in server.listed()
