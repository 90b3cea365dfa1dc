import os
import shutil
import sqlite3
from contextlib import closing

import pytest

from fewface import Recognizer
from fewface.collection import following, indexing, view
from fewface.collection.erasing import erase_places
from fewface.collection.guessing import name_faces
from fewface.collection.index_file import IndexFile
from fewface.core.errors import GalleryError
from fewface.gallery import snapshot
from fewface.gallery.database import UnwritableError
from tests.collection.album import face_in, found, group_of, members, photo_of, photos_of


def stored(photos, query, *values):
    with closing(sqlite3.connect(photos.path, isolation_level=None)) as database:
        return database.execute(query, values).fetchall()


def count_faces(photos):
    return photos.summary().faces


def test_forgetting_leaves_nothing_of_the_person_and_all_of_the_others(named):
    faces = [hit.faces[0].id for hit in named.search("Ann")]
    vectors = [stored(named, "SELECT vector FROM faces WHERE id = ?", f)[0][0] for f in faces]
    traces = [*vectors, *(named.thumbnail(face)[-300:-200] for face in faces), b"s1-1.jpg"]
    assert sum(trace in named.path.read_bytes() for trace in traces) > len(faces)
    others = members(named)

    named.recognizer.forget("ann")
    left = b"".join(file.read_bytes() for file in named.path.parent.glob("*.index*"))
    assert not any(trace in left for trace in traces)
    assert (count_faces(named), members(named)) == (11, others)
    assert found(named.search("Bob")) == photos_of(2)


def test_no_later_scan_of_the_same_photos_brings_them_back(named, album, tmp_path, orl):
    named.recognizer.forget("Ann")
    assert named.scan(album).read == 0

    os.utime(album / "s1-1.jpg", (5, 5))
    (album / "s1-2.jpg").rename(album / "moved.jpg")
    shutil.copy(album / "s1-3.jpg", album / "copy.jpg")
    # A comment is metadata: the bytes change, and the pixels do not.
    data = (album / "s1-4.jpg").read_bytes()
    (album / "s1-4.jpg").write_bytes(data[:2] + b"\xff\xfe\0\4hi" + data[2:])
    (album / "s1+s2-7.jpg").rename(tmp_path / "away.jpg")
    assert named.scan(album).faces == 0
    (tmp_path / "away.jpg").rename(album / "s1+s2-7.jpg")
    assert named.scan(album).faces == 1
    assert count_faces(named) == 11
    assert found(named.search("Bob")) == photos_of(2)

    photo_of(orl, (1, 9)).save(album / "new.jpg")
    assert named.scan(album).faces == 1


@pytest.mark.parametrize("grouped", [True, False])
def test_their_faces_that_are_too_poor_to_name_go_too(named, grouped, monkeypatch):
    def name_all_but_the_first(*arguments):
        names = name_faces(*arguments)
        names.classes[names.classes.tolist().index(names.labels.index("Ann"))] = -1
        return names

    monkeypatch.setattr(view, "name_faces", name_all_but_the_first)
    stored(named, "DELETE FROM statements")
    if not grouped:
        stored(named, "UPDATE faces SET in_group = 0")
    named.recognizer.forget("Ann")
    assert count_faces(named) == 11


def test_a_face_that_the_user_said_is_someone_else_stays(named):
    face = named.search("Ann")[0].faces[0].id
    named.take_out(face)
    named.recognizer.forget("Ann")
    assert named.face(face).label is None
    assert count_faces(named) == 12
    assert b"Ann" not in named.path.read_bytes()


def test_a_persons_last_photo_forgets_them_in_the_index_too(named):
    for name in ("Ann", "Bob"):
        named.take_out(named.search(name)[0].faces[0].id)
    for photo in named.recognizer.photos("Ann"):
        named.recognizer.remove(photo.id)
    assert stored(named, "SELECT DISTINCT label FROM statements WHERE label NOT NULL") == [("Bob",)]
    assert count_faces(named) == 12


def test_forgetting_again_finishes_what_a_kill_left(named, monkeypatch):
    def killed(*arguments):
        raise KeyboardInterrupt

    with monkeypatch.context() as patch, pytest.raises(KeyboardInterrupt):
        patch.setattr(snapshot, "refit", killed)
        named.recognizer.forget("Ann")
    assert (named.recognizer.labels, count_faces(named)) == (["Ann", "Bob"], 11)
    named.recognizer.forget("Ann")
    assert (named.recognizer.labels, count_faces(named)) == (["Bob"], 11)


def test_an_index_that_cannot_be_searched_stops_it_but_a_foreign_file_does_not(named):
    stored(named, "PRAGMA user_version = 99")
    with pytest.raises(GalleryError, match="newer"):
        named.recognizer.forget("Ann")
    assert (named.exists, named.recognizer.labels) == (True, ["Ann", "Bob"])
    named.path.write_text("my notes " * 100)
    named.recognizer.forget("Bob")
    assert named.path.read_text() == "my notes " * 100


def test_a_link_to_the_gallery_leads_to_the_same_index(photos, cli, tmp_path):
    photos.enroll("Cy", group_of(photos, 5).id)
    (tmp_path / "link.fewface").symlink_to(photos.recognizer.path)
    assert cli("forget", tmp_path / "link.fewface", "Cy").status == 0
    assert count_faces(photos) == 14


def test_a_scan_says_what_it_passes_over_and_can_lift_a_forget(named, album, cli):
    gallery = named.recognizer.path
    named.recognizer.forget("Ann")
    assert "forgotten people in 7 files" in cli("scan", gallery, album).err
    outcome = cli("scan", gallery, album, "--unforget")
    assert ("7 new faces" in outcome.out, "forgotten" in outcome.err) == (True, False)
    assert {face.file.stem for face in group_of(named, 1).faces} == photos_of(1)
    assert found(named.search("Bob")) == photos_of(2)


def test_it_covers_every_face_that_was_given_the_name(named):
    named.enroll("Ann", group_of(named, 5).id, faces=[face_in(named, "s7-1").id])
    for photo in named.recognizer.photos("Ann"):
        if not photo.source.startswith("s1"):
            named.recognizer.remove(photo.id)
    named.recognizer.forget("Ann")
    assert count_faces(named) == len(photos_of(2))


def test_it_covers_what_a_running_scan_finds_later(empty, album, monkeypatch):
    monkeypatch.setattr(indexing, "COMMIT_SECONDS", 0)
    empty.recognizer.enroll("Bob", *(album / f"s2-{number}.jpg" for number in (1, 2, 3)))

    def forget(done, total):
        if done == 2:
            Recognizer(empty.recognizer.path).forget("Bob")

    assert empty.scan(album, progress=forget).forgotten == 6
    assert [len(group.faces) for group in empty.groups()] == [7, 4]
    assert b"s2-1.jpg" not in empty.path.read_bytes()


def test_on_a_nearly_full_disk_it_erases_what_it_can_and_finishes_later(named, cli, monkeypatch):
    def erase_few(database, places):
        if len(places) > 2:
            raise UnwritableError("There is no room for the journal.")
        erase_places(database, places)

    with monkeypatch.context() as patch:
        patch.setattr(following, "erase_places", erase_few)
        patch.setattr(IndexFile, "compact", lambda index: False)
        outcome = cli("forget", named.recognizer.path, "Ann")
    assert (outcome.status, named.path.name in outcome.err) == (1, True)
    assert (named.recognizer.labels, count_faces(named)) == (["Bob"], 11)
    assert [cli("forget", named.recognizer.path, "Ann").status for _ in range(2)] == [0, 1]
