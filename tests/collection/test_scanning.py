import io
import os
import shutil
import sqlite3
import stat
import subprocess
import sys
import threading
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from dataclasses import replace

import numpy as np
import pytest
from PIL import Image

from fewface import Recognizer
from fewface.collection import Collection, copy_photos, indexing, open_or_create, survey
from fewface.collection.contents import Said
from fewface.collection.guessing import name_faces
from fewface.core.errors import DataError, GalleryError, NotEnrolledError
from fewface.core.vectors import unit
from tests.collection.album import face_in, found, group_of, members, photo_of, photos_of


def test_a_scan_groups_those_who_recur(empty, album):
    assert (empty.groups(), empty.people(), empty.revision, empty.exists) == ([], {}, None, False)
    report = empty.scan(album)
    assert (report.photos, report.read, report.faces, report.problems) == (18, 18, 18, [])
    assert [{f.file.stem for f in g.faces} for g in empty.groups()] == [*map(photos_of, (1, 2, 5))]
    assert stat.S_IMODE(empty.path.stat().st_mode) == 0o600
    face = empty.groups()[2].faces[0]
    assert face.box == empty.recognizer.identify(face.file)[0].box
    thumbnail = Image.open(io.BytesIO(empty.thumbnail(face.id)))
    assert thumbnail.size == (112, 112)
    assert thumbnail.convert("L").crop((0, 40, 4, 70)).getextrema()[1] > 40, "a black frame"
    assert Image.open(io.BytesIO(empty.photo(face.id, side=110))).size == (110, 90)
    for unknown in (empty.face, empty.thumbnail, empty.group, empty.hide):
        with pytest.raises(NotEnrolledError):
            unknown(2**70)


def test_later_scans_read_only_what_is_new_and_keep_the_ids(photos, album, orl):
    before, revision = members(photos), photos.revision
    assert photos.scan(album).read == 0
    assert photos.revision == revision

    first = group_of(photos, 1).id
    (album / "trip").mkdir()
    (album / "s1-2.jpg").rename(album / "trip/moved.jpg")
    os.utime(album / "s1-3.jpg", (5, 5))
    shutil.copy(album / "s7-1.jpg", album / "trip/copy.jpg")
    swapped = [(album / name).read_bytes() for name in ("s1-4.jpg", "s2-4.jpg")]
    for name, data in zip(("s2-4.jpg", "s1-4.jpg"), swapped, strict=True):
        (album / name).write_bytes(data)
    report = photos.scan(album)
    assert (report.read, report.moved, report.dropped) == (0, 5, 0)
    assert members(photos) == before

    (album / "s1-5.jpg").unlink()
    photo_of(orl, (1, 8)).save(album / "s5-4.jpg")
    report = photos.scan(album)
    assert (report.read, report.dropped) == (1, 1)
    assert members(photos).keys() == before.keys()
    assert {face.file.stem for face in photos.group(first).faces} == (
        {"s1-1", "moved", "s1-3", "s2-4", "s1-6", "s1+s2-7", "s5-4"}
    )


def test_a_renamed_folder_is_followed(photos, album):
    before = members(photos)
    report = photos.scan(renamed := album.rename(album.with_name(os.fsdecode(b"caf\xe9"))))
    assert (report.read, members(photos)) == (0, before)
    assert {f.files for f in group_of(photos, 5).faces} == {(p,) for p in renamed.glob("s5-*")}


@pytest.mark.parametrize("how", ["gone", "empty", "empty below", "dangling link", "unmounted"])
def test_an_unplugged_disk_is_no_deletion(empty, album, tmp_path, how, monkeypatch):
    (disks := tmp_path / "disks").mkdir()
    (disks / "readme.txt").touch()
    disk = disks / "usb"
    if how == "dangling link":
        disk.symlink_to(album)
    else:
        album = album.rename(disk)
    if how == "unmounted":
        depth = len(disk.parts)
        monkeypatch.setattr(survey, "_mount_depth", lambda f: depth if f == disk else 1)
    root = disk if how in {"gone", "empty"} else disks
    empty.scan(root)
    before = members(empty)

    album.rename(tmp_path / "in a drawer")
    if how.startswith("empty"):
        album.mkdir()
    report = empty.scan(root)
    assert (report.unavailable, report.dropped) == ([disk], 0)
    assert members(empty) == before != {}
    assert empty.drop(root) == 18
    assert empty.groups() == []


def test_a_deleted_folder_is_dropped_and_another_scanned_one_is_not(photos, album, tmp_path):
    (other := tmp_path / "album 2").mkdir()
    (album / "trip").mkdir()
    for person, folder in ((2, other), (5, album / "trip")):
        for file in album.glob(f"s{person}-*"):
            file.rename(folder / file.name)
    photos.scan(album, other)
    thumbnail = photos.thumbnail(group_of(photos, 5).faces[0].id)
    shutil.rmtree(album / "trip")
    assert photos.scan(album).dropped == 4
    assert [len(group.faces) for group in photos.groups()] == [7, 6]
    assert thumbnail[-200:] not in photos.path.read_bytes()


def test_bad_input_is_reported_and_the_rest_is_scanned(empty, album):
    with pytest.raises(DataError, match="no folder"):
        empty.scan(album / "typo")
    assert not empty.exists
    (album / "cut.jpg").write_bytes((album / "s1-1.jpg").read_bytes()[:700])
    report = empty.scan(album)
    assert [problem.name for problem in report.problems] == [str(album / "cut.jpg")]
    assert report.faces == 18


def test_a_killed_scan_goes_on_where_it_was(empty, album):
    program = (
        "import os, sys; from fewface.collection import Collection, open_or_create, indexing\n"
        "indexing.COMMIT_SECONDS = 0\n"
        "stop = lambda done, total: done == 7 and os._exit(9)\n"
        "Collection(open_or_create(sys.argv[1])).scan(sys.argv[2], progress=stop)"
    )
    killed = subprocess.run([sys.executable, "-c", program, empty.recognizer.path, album])
    assert killed.returncode == 9
    assert empty.scan(album).read == 11
    assert [len(group.faces) for group in empty.groups()] == [7, 6, 4]


def test_the_index_can_be_read_during_a_scan_that_is_then_stopped(empty, album, monkeypatch):
    monkeypatch.setattr(indexing, "COMMIT_SECONDS", 0)
    empty.recognizer.enroll("Ann", album / "s1-1.jpg", album / "s1-2.jpg", album / "s1-3.jpg")
    seen = []

    def watch(done, total):
        seen.append(len(empty.search("Ann")))
        if done == 4:
            raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        empty.scan(album, progress=watch)
    assert seen == [1, 2, 3, 4]
    assert empty.scan(album).read == 14


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ("PRAGMA user_version = 99", "newer fewface"),
        ("PRAGMA application_id = 5", "not a fewface index"),
        ("DROP TABLE passed", "damaged"),
        ("CREATE VIEW extra AS SELECT 1", "damaged"),
        ("UPDATE faces SET vector = x'00', in_group = NULL", "damaged"),
    ],
)
def test_an_index_that_cannot_serve_says_why(empty, album, change, message):
    Collection(empty.recognizer).scan(album / "s1-1.jpg")
    with closing(sqlite3.connect(empty.path, isolation_level=None)) as database:
        database.execute(change)
    for use in (empty.groups, lambda: empty.scan(album)):
        with pytest.raises(GalleryError, match=message):
            use()
    empty.path.unlink()
    assert empty.scan(album / "s1-1.jpg").faces == 1


def test_names_follow_the_gallery_with_no_new_scan(photos, album):
    elsewhere = Recognizer(photos.recognizer.path)
    elsewhere.enroll("Cy", album / "s5-1.jpg", album / "s5-2.jpg")
    assert found(photos.search("cy")) == photos_of(5)
    assert len(photos.groups()) == 2
    elsewhere.rename("Cy", "Cyrus")
    assert photos.people() == {"Cyrus": 4}


def test_naming_groups_and_searching(named, album, orl):
    assert named.people() == {"Ann": 7, "Bob": 6}
    assert [len(group.faces) for group in named.groups()] == [4]
    assert found(named.search("Ann")) == photos_of(1)
    [both] = named.search("Ann", "Bob")
    assert {f.label: f.box for f in both.faces} == {
        match.label: match.box for match in named.recognizer.identify(album / "s1+s2-7.jpg")
    }
    assert found(named.search(like=photo_of(orl, (5, 9)))) == photos_of(5)
    assert found(named.search("Bob", like=photo_of(orl, (1, 9)))) == {"s1+s2-7"}
    assert named.search(like=photo_of(orl, (20, 1))) == []
    with pytest.raises(NotEnrolledError, match="nobody called Zed"):
        named.search("Zed")


def test_corrections_outlast_scans_moves_and_renames(photos, album, orl):
    ann, hidden = group_of(photos, 1), group_of(photos, 5).id
    wrong, misnamed = ann.faces[-1], ann.faces[-2]
    photos.take_out(wrong.id)
    photos.hide(hidden)
    photo_of(orl, (5, 8)).save(album / "new.jpg")
    photos.scan(album.rename(album.with_name("moved")))
    photos = Collection(Recognizer(photos.recognizer.path))
    assert members(photos)[ann.id] == {face.id for face in ann.faces[:-1]}
    assert [(g.id, len(g.faces)) for g in photos.groups(hidden=True)] == [(hidden, 5)]
    assert hidden not in members(photos)

    photos.enroll("Ann", ann.id)
    photos.take_out(misnamed.id)
    photos.recognizer.rename("Ann", "Anna")
    assert found(photos.search("Anna")) == photos_of(1) - {wrong.file.stem, misnamed.file.stem}
    photos.put_back(wrong.id)
    photos.put_back(misnamed.id)
    photos.unhide(hidden)
    assert found(photos.search("Anna")) == photos_of(1)
    assert hidden in members(photos)


def test_copying_overwrites_nothing_and_copies_nothing_twice(tmp_path):
    for folder, text in (("a", "one"), ("b", "two"), ("c", "one"), ("out", "own")):
        (tmp_path / folder).mkdir()
        (tmp_path / folder / "IMG.jpg").write_text(text)
    files = [tmp_path / folder / "IMG.jpg" for folder in ("a", "b", "c", "unplugged")]
    first, second = copy_photos(files, tmp_path / "out"), copy_photos(files, tmp_path / "out")
    assert {file.name: file.read_text() for file in (tmp_path / "out").iterdir()} == {
        "IMG.jpg": "own",
        "IMG (2).jpg": "one",
        "IMG (3).jpg": "two",
    }
    assert (first.present, len(first.problems), second.copied, second.present) == (1, 1, [], 3)


def test_a_weak_match_that_its_group_does_not_bear_out_gets_no_name(named):
    view = named._view()
    faces, matcher = view.faces, view.snapshot.matcher
    ann, stranger = view.rows_of([named.album("Ann")[0].id, named.groups()[0].faces[0].id])

    def name_of_stranger(faces):
        return name_faces(faces, Said(faces, []), matcher, 0.01).classes[stranger]

    # The stranger's face comes to look like Ann's, until it just gets her name.
    alone, own = replace(faces, groups=faces.groups * 0), faces.vectors[stranger].copy()
    for share in np.linspace(0, 1, 100):
        faces.vectors[stranger] = unit(share * faces.vectors[ann] + (1 - share) * own)
        if name_of_stranger(alone) >= 0:
            break
    assert name_of_stranger(faces) == -1
    faces.vectors[stranger] = faces.vectors[ann]
    assert name_of_stranger(faces) >= 0


def test_resized_and_recompressed_copies_count_as_their_photo(photos, album):
    before = members(photos)
    for stem in ("s7-1", "s5-1"):
        with Image.open(album / f"{stem}.jpg") as photo:
            photo.resize((165, 135)).save(album / f"{stem} for mail.jpg")
            photo.save(album / f"{stem} again.jpg", quality=40)
    assert photos.scan(album).faces == 4
    assert members(photos) == before
    photos.enroll("Di", faces=[face_in(photos, "s7-1 for mail").id])
    assert [hit.faces[0].confirmed for hit in photos.search("Di")] == [True] * 3
    assert len(photos.album("Di")) == 1


@pytest.mark.parametrize("scanned", ["the disk", "its parent"])
def test_a_disk_that_returns_elsewhere_is_indexed_once(empty, album, monkeypatch, scanned):
    monkeypatch.setattr(survey, "_mount_depth", lambda f: len(f.parts) if "album" in f.name else 1)
    empty.scan(album)
    again = album.rename(album.with_name("album 1"))
    report = empty.scan(again if scanned == "the disk" else again.parent)
    assert (report.read, report.unavailable, empty.summary().files) == (0, [], 18)


def test_a_folder_that_answers_to_two_spellings_is_indexed_once(photos, album):
    # As on a disk that ignores case, the old spelling still leads to the files.
    album.symlink_to(renamed := album.rename(album.with_name("Album")))
    photos.scan(renamed)
    assert {f.files for f in group_of(photos, 5).faces} == {(p,) for p in renamed.glob("s5-*")}


def test_a_rescan_opens_no_file_that_has_not_changed(named, album, monkeypatch):
    (album / "cut.jpg").write_bytes((album / "s1-1.jpg").read_bytes()[:700])
    named.recognizer.forget("Ann")
    problems = named.scan(album).problems
    monkeypatch.setattr(survey, "digest_of", None)
    assert named.scan(album).problems == problems != []


def test_a_link_to_itself_is_no_folder(empty, tmp_path, cli):
    (link := tmp_path / "loop").symlink_to("loop")
    assert "no folder" in cli("scan", empty.recognizer.path, link).err
    assert cli("scan", empty.recognizer.path, tmp_path).status == 0


def test_two_first_scans_at_once(weights, album, tmp_path):
    start = threading.Barrier(2)

    def scan(_):
        start.wait()
        return Collection(open_or_create(tmp_path / "g.fewface", jobs=1)).scan(album)

    with ThreadPoolExecutor(2) as pool:
        assert sum(report.faces for report in pool.map(scan, range(2))) == 18
    photos = Collection(Recognizer(tmp_path / "g.fewface"))
    assert [len(group.faces) for group in photos.groups()] == [7, 6, 4]
