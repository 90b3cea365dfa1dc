"""An index that the released code writes now opens whole."""

import io
import json
import os
import shutil
import subprocess
import sys
import tarfile
from pathlib import Path

import pytest

from fewface import Recognizer
from fewface.collection import Collection
from fewface.collection.index_file import IndexFile
from fewface.gallery import database
from tests.collection.album import found, members, photo_of, turn, write_album

WRITE = """
import json
from fewface.collection import Collection, open_or_create
photos = Collection(open_or_create("g.fewface", jobs=1))
photos.scan("album")
ann, bob, cy, di = photos.groups()
photos.enroll("Ann", ann.id)
photos.enroll("Bob", bob.id)
out = [photos.search("Ann")[1].faces[0].id, cy.faces[-1].id]
for face in out:
    photos.take_out(face)
photos.hide(di.id)
photos.tag()
photos.recognizer.forget("Bob")
print(json.dumps({
    "out": out,
    "hidden": di.id,
    "groups": [(each.id, [face.id for face in each.faces]) for each in photos.groups()],
    "Ann": [hit.file.stem for hit in photos.search("Ann")],
}))
"""


@pytest.fixture(scope="module")
def released(weights, orl, tmp_path_factory):
    folder, command = tmp_path_factory.mktemp("released"), ["git", "archive", "0213ef1", "src"]
    archive = subprocess.run(command, capture_output=True, cwd=Path(__file__).parents[2])
    if archive.returncode:
        pytest.skip("this copy of the project has no history")
    with tarfile.open(fileobj=io.BytesIO(archive.stdout)) as source:
        source.extractall(folder, filter="data")
    album = write_album(orl, folder / "album")
    for number in (1, 2):
        photo_of(orl, (20, number)).save(album / f"s20-{number}.jpg")
    environment = os.environ | {"PYTHONPATH": str(folder / "src")}
    answers = subprocess.check_output([sys.executable, "-c", WRITE], cwd=folder, env=environment)
    return folder, json.loads(answers)


@pytest.fixture
def old(released, tmp_path):
    for file in released[0].glob("g.fewface*"):
        shutil.copy(file, tmp_path)
    return Collection(Recognizer(tmp_path / "g.fewface"))


def check_whole(photos, answers):
    assert members(photos) == {group: set(faces) for group, faces in answers["groups"]}
    assert [group.id for group in photos.groups(hidden=True)] == [answers["hidden"]]
    assert found(photos.search("Ann")) == set(answers["Ann"])
    assert {face.id for face in photos.taken_out()} == set(answers["out"])
    assert photos.thumbnail(answers["out"][0])


def test_one_that_cannot_be_written_is_read_as_it_is(old, released, monkeypatch):
    before, connect = old.path.read_bytes(), database.connect

    def read_only(path):
        (connection := connect(path)).execute("PRAGMA query_only = ON")
        return connection

    monkeypatch.setattr(database, "connect", read_only)
    check_whole(old, released[1])
    assert old.path.read_bytes() == before


def test_a_migration_that_is_interrupted_changes_nothing(old, monkeypatch):
    def killed(*_):
        raise KeyboardInterrupt

    before = old.path.read_bytes()
    monkeypatch.setattr(IndexFile, "mark", killed)
    with pytest.raises(KeyboardInterrupt):
        old.groups()
    assert old.path.read_bytes() == before


def test_it_migrates_whole_and_its_corrections_then_last(old, released):
    folder, answers = released
    check_whole(old, answers)
    assert int.from_bytes(old.path.read_bytes()[60:64]) == 2
    report = old.scan(folder / "album")
    assert (report.faces, report.forgotten) == (0, 6)
    check_whole(old, answers)

    for file in (folder / "album").glob("*.jpg"):
        turn(file)
    old.scan(folder / "album")
    assert found(old.search("Ann")) == set(answers["Ann"])
    assert [len(group.faces) for group in old.groups()] == [3]
    assert old.enroll("Cy", old.groups()[0].id).added
    old.put_back(*(face.id for face in old.taken_out()))
    assert old.people() == {"Ann": 7, "Cy": 4}
    assert old.scan(folder / "album", unforget=True).faces == 6
