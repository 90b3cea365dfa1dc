import io
import json
import shutil
import sqlite3
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from pathlib import PurePosixPath, PureWindowsPath

import pytest
from PIL import Image

import fewface
from fewface import Recognizer
from fewface.core.errors import DataError, GalleryError, NameTakenError, StaleError, UsageError
from fewface.gallery import Gallery, database
from fewface.matching import IdentityMatcher


def counts(gallery):
    people = Recognizer(gallery)
    return {label: len(people.photos(label)) for label in people.labels}


def test_a_face_saved_under_a_second_name_has_only_that(weights, orl, tmp_path):
    people, resaved = Recognizer.create(tmp_path / "g"), io.BytesIO()
    people.enroll("Venus", orl / "s1/1.pgm")
    Image.open(orl / "s1/1.pgm").save(resaved, "JPEG", quality=95)
    assert [photo.label for photo in people.enroll("Serena", resaved).moved] == ["Venus"]
    assert people.labels == ["Serena"] and people.identify(orl / "s1/7.pgm")[0].label == "Serena"


def test_a_second_name_goes_to_the_main_face_and_not_to_a_bystander(weights, orl, tmp_path, caplog):
    people, photo = Recognizer.create(tmp_path / "g"), Image.new("L", (500, 260), 45)
    photo.paste(Image.open(orl / "s1/1.pgm").resize((184, 224)), (160, 20))
    photo.paste(Image.open(orl / "s2/1.pgm"), (390, 70))
    with caplog.at_level("INFO", "fewface"):
        people.enroll("Wrong", photo)
    assert "took the one at {},{},{},{}".format(*people.identify(photo)[0].box) in caplog.text
    assert [each.label for each in people.enroll("Right", photo).moved] == ["Wrong"]
    assert [match.label for match in people.identify(photo)] == ["Right", None]


def test_a_couples_photo_takes_no_face_from_the_other(weights, orl, tmp_path):
    people, couple = Recognizer.create(tmp_path / "g"), Image.new("L", (300, 160), 45)
    for person, left in ((1, 40), (3, 168)):
        couple.paste(Image.open(orl / f"s{person}/1.pgm"), (left, 24))
    people.enroll("s1", couple, box=(40, 24, 92, 112))
    assert people.enroll("s3", couple).moved == []
    assert [people.identify(orl / f"s{n}/3.pgm")[0].label for n in (1, 3)] == ["s1", "s3"]


def test_a_photo_moves_to_a_known_or_a_new_person(cli, gallery, orl):
    assert cli("move", gallery, "S2", "--photo", 1).status == 0
    assert cli("move", gallery, "new", "--photo", 2, "--photo", 3).status == 0
    assert cli("move", gallery, "new", "--photo", 4, "--photo", 99).status == 1
    assert counts(gallery) == {"new": 2, "s2": 4, "s3": 3, "s4": 3}
    assert Recognizer(gallery).identify(orl / "s1/2.pgm")[0].label == "new"


def test_a_pasted_name_with_an_invisible_mark_means_the_known_person(gallery, orl):
    people, pasted = Gallery(gallery), "S2\u200b"
    with pytest.raises(NameTakenError):
        people.rename("s1", pasted)
    again = people.enroll(pasted, orl / "s2/1.pgm")
    assert (again.repeated, again.moved) == (1, [])
    assert people.rename("s1", pasted, merge=True) == "s2"
    assert counts(gallery) == {"s2": 6, "s3": 3, "s4": 3}


CHANGES = {
    "enroll": lambda gallery, orl, **how: gallery.enroll("x", orl / "s9/1.pgm", **how),
    "forget": lambda gallery, _, **how: gallery.forget("s1", **how),
    "remove": lambda gallery, _, **how: gallery.remove(1, **how),
    "move": lambda gallery, _, **how: gallery.move([1], "s2", **how),
    "merge": lambda gallery, _, **how: gallery.rename("s1", "s2", merge=True, **how),
    "rename": lambda gallery, _, **how: gallery.rename("s1", "x", **how),
}


@pytest.mark.parametrize("change", CHANGES)
def test_a_change_applies_only_to_the_revision_that_was_seen(change, gallery, orl):
    people = Gallery(gallery)
    seen = people.snapshot().revision
    Recognizer(gallery).rename("s4", "s5")
    before = gallery.read_bytes()
    with pytest.raises(StaleError):
        CHANGES[change](people, orl, expect=seen)
    assert gallery.read_bytes() == before
    CHANGES[change](people, orl, expect=people.snapshot().revision)
    assert gallery.read_bytes() != before


@pytest.mark.parametrize("change", CHANGES)
@pytest.mark.parametrize(
    "damage",
    [
        "UPDATE samples SET vectors = zeroblob(length(vectors))",
        "UPDATE labels SET label = 'S3' WHERE id = 3",
    ],
    ids=["vectors", "names"],
)
def test_no_change_hides_damage_done_since_opening(change, damage, gallery, orl):
    people = Recognizer(gallery)
    with closing(sqlite3.connect(gallery)) as connection:
        connection.executescript(damage)
    with pytest.raises(GalleryError, match="damaged"):
        CHANGES[change](people.gallery, orl)
        Recognizer(gallery)
    with pytest.raises(GalleryError, match="damaged"):
        Recognizer(gallery)


def test_a_damaged_crop_is_reported_by_whatever_reads_it(cli, gallery, tmp_path):
    with closing(sqlite3.connect(gallery)) as connection:
        connection.executescript("UPDATE crops SET picture = x'00' WHERE sample = 2")
    for command in (["info", gallery], ["train", gallery, "-o", tmp_path / "new"]):
        status, _, err = cli(*command)
        assert status == 1 and "crop of photo 2" in err


@pytest.mark.parametrize(
    ("path", "address"),
    [
        (PureWindowsPath(r"\\nas\home\a b.fewface"), "file:////nas/home/a%20b.fewface"),
        (PureWindowsPath(r"C:\x\g"), "file:///C:/x/g"),
        (PurePosixPath("/x/50%?#é"), "file:///x/50%25%3F%23%C3%A9"),
    ],
)
def test_sqlite_is_never_given_a_host(path, address):
    assert database.address_of(path) == address


def test_an_error_that_is_no_damage_is_not_called_so(gallery, monkeypatch):
    monkeypatch.setattr(database, "address_of", lambda path: f"file://nas{path}")
    with pytest.raises(GalleryError, match=r"^Cannot use .*invalid uri") as caught:
        Recognizer(gallery)
    assert "--force" not in str(caught.value)


def test_a_rename_neither_fits_nor_audits_again(gallery, orl, monkeypatch):
    people, other = Recognizer(gallery), Recognizer(gallery)
    for photo in (5, 6):
        people.enroll("twin", orl / f"s2/{photo}.pgm")
    suspects, _ = people.gallery.snapshot().suspects(), other.labels
    monkeypatch.setattr(IdentityMatcher, "__init__", None)
    people.rename("s2", "Ada")
    assert people.gallery.snapshot().suspects() is suspects
    assert other.identify(orl / "s2/1.pgm")[0].label == "Ada"


def test_a_dismissed_doubt_stays_dismissed(weights, some_of_orl, orl):
    photos = some_of_orl(6, 3)
    shutil.copy(orl / "s2/7.pgm", photos / "s1/wrong.pgm")
    (photos / "twin").mkdir()
    shutil.copy(orl / "s5/6.pgm", photos / "twin")
    people = Recognizer.train(photos, photos / "g")
    pair, photo = people.doubts()
    people.gallery.dismiss(*pair[1:])
    assert people.doubts() == [photo]
    people.gallery.dismiss(*photo[1:])
    people.rename("twin", "Twin Sister")
    people.enroll("s9", orl / "s9/1.pgm")
    assert Recognizer(people.path).doubts() == []


def test_unknown_is_no_name(gallery, orl, some_of_orl, tmp_path):
    people = Recognizer(gallery)
    for change in (
        lambda: people.enroll("unknown", orl / "s9/1.pgm"),
        lambda: people.rename("s1", "Unknown"),
        lambda: people.move(1, "UNKNOWN"),
    ):
        with pytest.raises(UsageError):
            change()
    photos = some_of_orl(2, 1)
    (photos / "s2").rename(photos / "Unknown")
    people = Recognizer.train(photos, tmp_path / "g", method="gradient")
    assert people.labels == ["s1"] and len(people.enrolment.skipped) == 1


@pytest.mark.parametrize("kind", ["photo", "database", "text"])
def test_force_replaces_nothing_but_a_gallery(kind, cli, some_of_orl, orl, tmp_path):
    path = tmp_path / "precious.fewface"
    if kind == "database":
        with closing(sqlite3.connect(path)) as connection:
            connection.execute("CREATE TABLE mail (text)")
    else:
        path.write_bytes((orl / "s1/1.pgm").read_bytes() if kind == "photo" else b"x")
    before = path.read_bytes()
    status, _, err = cli("train", some_of_orl(1, 1), "-o", path, "--force")
    assert status == 1 and "not a fewface gallery" in err and path.read_bytes() == before


@pytest.mark.parametrize("fault", ["unplugged", "broken"])
def test_force_does_not_lose_a_person_whose_photos_failed(fault, gallery, some_of_orl):
    photos, before = some_of_orl(2, 1), gallery.read_bytes()
    if fault == "unplugged":
        (photos / "s3").symlink_to("../no-such-disk")
    else:
        (photos / "s2/1.pgm").write_bytes(b"")
    with pytest.raises(DataError, match=r"has s[23], of whom no photo"):
        Recognizer.train(photos, gallery, method="gradient", force=True)
    assert gallery.read_bytes() == before


@pytest.mark.parametrize("change", ["train", "enroll"])
def test_readers_do_not_wait_for_a_fit(change, gallery, some_of_orl, orl, monkeypatch):
    monkeypatch.setattr(database, "WAIT_SECONDS", 0)
    fit, seen = IdentityMatcher.fit, []

    def fit_while_read(*arguments):
        with ThreadPoolExecutor() as pool:
            seen.append(pool.submit(counts, gallery).result())
        return fit(*arguments)

    monkeypatch.setattr(IdentityMatcher, "fit", fit_while_read)
    # More than SQLite's cache holds.
    photos = some_of_orl(8, 10)
    if change == "train":
        Recognizer.train(photos, gallery, method="gradient", force=True)
    else:
        Recognizer(gallery).enroll("crowd", photos)
    assert seen == [{"s1": 3, "s2": 3, "s3": 3, "s4": 3}]


def test_enroll_starts_a_gallery_and_takes_any_face_of_a_crowd(weights, cli, orl, tmp_path):
    crowd, gallery = Image.new("L", (9 * 110, 6 * 130), 45), tmp_path / "g"
    for place in range(54):
        face = Image.open(
            orl / f"s{2 + place % 30}/{1 + place // 30}.pgm" if place else orl / "s1/1.pgm"
        )
        crowd.paste(
            face.resize((69, 84)) if not place else face, (place % 9 * 110, place // 9 * 130)
        )
    crowd.save(path := tmp_path / "crowd.png")
    faces = fewface.detect(path)
    box = min((face.box for face in faces), key=lambda box: box.x + box.y)
    assert len(faces) > 50

    assert cli("enroll", gallery, "s1", path).status == 1 and not gallery.exists()
    assert cli("enroll", gallery, "s1", path, "--box", "1,2").status == 2
    assert cli("enroll", gallery, "s1", path, "--box", json.dumps(box)).status == 0
    assert Recognizer(gallery).identify(orl / "s1/3.pgm")[0].label == "s1"
