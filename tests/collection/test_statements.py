import json
import shutil

import pytest
from PIL import Image, ImageEnhance

from fewface import Recognizer
from fewface.collection import Collection, suggesting
from fewface.core.errors import NotEnrolledError, PictureError
from tests.collection.album import (
    brighten,
    face_in,
    found,
    group_of,
    members,
    photo_of,
    photos_of,
    turn,
)


def test_naming_a_group_names_all_its_faces_and_a_misnamed_group_moves(photos, orl):
    first, second = group_of(photos, 1), group_of(photos, 2)
    assert photos.enroll("Zelda", first.id).faces == 7
    assert {(face.label, face.confirmed) for face in photos.album("Zelda")} == {("Zelda", True)}
    photos.enroll("Ann", first.id, second.id)
    assert photos.recognizer.labels == ["Ann"]
    assert found(photos.search("Ann")) == photos_of(1) | photos_of(2)
    assert photos.people() == {"Ann": len(photos.search("Ann"))}
    for person in (1, 2):
        assert photos.recognizer.identify(photo_of(orl, (person, 9)))[0].label == "Ann"


@pytest.mark.parametrize("known_otherwise", [False, True])
def test_unnaming_lists_the_group_again_and_erases_nothing(photos, orl, known_otherwise):
    before, group = members(photos), group_of(photos, 1).id
    if known_otherwise:
        photos.recognizer.enroll("Ann", *(photo_of(orl, (1, number)) for number in (8, 9, 10)))
    photos.enroll("Ann", group)
    assert photos.unname(group) == 7
    assert (members(photos), photos.people()) == (before, {})
    assert len(photos.recognizer.photos()) == 3 * known_otherwise
    photos.enroll("Ann", group)
    assert found(photos.search("Ann")) == photos_of(1)


def test_one_face_is_named_however_poor_and_whoever_it_looks_like(named, album, orl):
    small = photo_of(orl, (20, 1)).resize((66, 54))
    ImageEnhance.Brightness(small).enhance(0.3).save(album / "poor.png")
    named.scan(album)
    named.enroll("Di", faces=[face_in(named, "poor").id])
    named.enroll("Bob", faces=[face_in(named, "s1-3").id])
    assert found(named.search("Di")) == {"poor"}
    assert found(named.search("Bob")) == photos_of(2) | {"s1-3"}
    assert found(named.search("Ann")) == photos_of(1) - {"s1-3"}
    assert "s1-3.jpg" not in {photo.source for photo in named.recognizer.photos("Ann")}


def test_a_face_that_is_taken_out_stops_teaching_and_has_a_way_back(photos):
    face = face_in(photos, "s5-1").id
    photos.enroll("Cy", faces=[face])
    assert photos.take_out(face) == 1
    assert (photos.recognizer.labels, photos.people()) == ([], {})
    photos.put_back(face)
    assert (photos.face(face).label, photos.face(face).confirmed) == ("Cy", True)

    photos.enroll("Ann", group_of(photos, 1).id)
    taught = [face_in(photos, p.source[:-4], "Ann").id for p in photos.recognizer.photos("Ann")][:6]
    photos.take_out(*taught)
    assert {each.id for each in photos.taken_out("Ann")} == set(taught)
    left = {f"{stem}.jpg" for stem in found(photos.search("Ann"))}
    assert {photo.source for photo in photos.recognizer.photos("Ann")} <= left
    assert len(left) == 7 - len(taught)


def cut_short(photos, file):
    data = file.read_bytes()
    file.write_bytes(data[:700])
    assert photos.scan(file.parent).problems
    file.write_bytes(data)


def move_apart(photos, file):
    (other := file.parent.with_name("other")).mkdir(exist_ok=True)
    file.rename(other / file.name)
    photos.scan(file.parent)
    photos.scan(other)


def retouch_and_rename(photos, file):
    brighten(file, 1.4)
    file.rename(file.with_suffix(".jpeg"))


def shrink_and_move(photos, file):
    with Image.open(file) as photo:
        photo.resize((176, 144)).save(file.with_suffix(".webp"))
    file.unlink()


@pytest.mark.parametrize(
    "change",
    [
        lambda _, file: turn(file),
        lambda _, file: brighten(file),
        cut_short,
        move_apart,
        shrink_and_move,
        retouch_and_rename,
    ],
    ids=["turned", "brightened", "cut short", "moved apart", "shrunk", "edited"],
)
def test_statements_last(named, album, change):
    named.take_out(face_in(named, "s1-2").id)
    named.enroll("Ann", faces=[face_in(named, "s7-1").id])
    named.take_out(face_in(named, "s5-1").id)
    named.recognizer.forget("Bob")
    for stem in ("s1-2", "s7-1", "s5-1", "s2-1"):
        change(named, album / f"{stem}.jpg")
    assert named.scan(album, regroup=True).forgotten
    assert found(named.search("Ann")) == photos_of(1) - {"s1-2"} | {"s7-1"}
    assert face_in(named, "s7-1").confirmed
    assert [len(group.faces) for group in named.groups()] == [3]
    assert named.summary().faces == 12


def test_someone_else_on_the_same_spot_gets_no_statement(named, album, orl):
    photo_of(orl, (20, 1)).save(album / "s1-2.jpg")
    named.recognizer.forget("Bob")
    photo_of(orl, (21, 1)).save(album / "s2-2.jpg")
    assert named.scan(album).faces == 2
    assert found(named.search("Ann")) == photos_of(1) - {"s1-2"}


def test_statements_follow_a_merge_a_move_and_an_enrolment_by_file(named, album):
    people = named.recognizer
    named.take_out(face_in(named, "s1-2").id)
    named.take_out(face_in(named, "s2-2").id)
    named.enroll("Ann", faces=[face_in(named, "s2-2").id])
    people.rename("Ann", "bob", merge=True)
    assert found(named.search("Bob")) == (photos_of(1) | photos_of(2)) - {"s1-2"}
    people.enroll("Bob", album / "s1-2.jpg")
    moved = next(photo for photo in people.photos() if photo.source == "s1-2.jpg")
    assert face_in(named, "s1-2").label == "Bob"
    people.move(moved.id, "Di")
    assert (face_in(named, "s1-2").label, face_in(named, "s1-2").confirmed) == ("Di", True)


def test_regrouping_mends_only_the_groups_that_nobody_touched(photos, album):
    first, second, third = (group_of(photos, person).id for person in (1, 2, 5))
    photos.hide(third)
    with photos._index.editing() as database:
        database.execute("UPDATE faces SET in_group = ? WHERE in_group = ?", [first, second])
        database.execute("UPDATE meta SET value = 'older' WHERE key = 'scores'")
    assert {g.id: len(g.faces) for g in photos.groups()} == {first: 7, third + 1: 6}
    before = members(photos)
    photos.scan(album, regroup=True)
    assert (members(photos), [group.id for group in photos.groups(hidden=True)]) == (
        before,
        [third],
    )


def test_a_change_of_network_needs_no_photo_and_keeps_every_statement(named, album):
    named.take_out(face_in(named, "s1-2").id)
    before = members(named), found(named.search("Ann"))
    shutil.rmtree(album)
    with named._index.editing() as database:
        database.execute("UPDATE meta SET value = 'another' WHERE key = 'encoder'")
        database.execute("UPDATE faces SET vector = zeroblob(1024)")
    again = Collection(Recognizer(named.recognizer.path))
    assert (members(again), found(again.search("Ann"))) == before


def test_a_hidden_person_stays_hidden_however_many_photos_come(empty, album, orl):
    for number in (3, 4):
        (album / f"s5-{number}.jpg").unlink()
    empty.scan(album)
    empty.hide(group_of(empty, 5).id)
    shown = members(empty)
    for number in range(3, 11):
        photo_of(orl, (5, number)).save(album / f"s5-{number}.jpg")
    empty.scan(album)
    assert (members(empty), [len(each.faces) for each in empty.groups(hidden=True)]) == (
        shown,
        [10],
    )


def test_suggest_asks_the_likeliest_first_and_never_again_after_a_no(named, cli, monkeypatch):
    monkeypatch.setattr(suggesting, "_least_scores", lambda view: (-1, -1))
    gallery, group = named.recognizer.path, group_of(named, 5)

    def asked(*name):
        lines = cli("suggest", gallery, *name, "--format", "jsonl").out.splitlines()
        return list(map(json.loads, lines))

    first = asked()
    assert {each["group"] for each in first} == {group.id, None}
    assert first[0]["score"] >= first[1]["score"]
    assert {"face", "file", "box", "label", "score"} <= first[0].keys()
    assert sorted(asked("Ann") + asked("Bob"), key=lambda each: -each["score"]) == first
    for each in first:
        cli("groups", gallery, "--take-out", each["face"])
    second = asked()
    assert {(e["face"], e["label"]) for e in first}.isdisjoint(
        (e["face"], e["label"]) for e in second
    )
    assert named.groups() == [group]
    [lone] = [each for each in second if not each["group"]]
    assert cli("enroll", gallery, lone["label"], "--face", lone["face"]).status == 0
    assert "s7-1" in found(named.search(lone["label"]))


def test_nothing_is_learnt_shown_or_copied_from_a_file_that_has_changed(
    photos, album, cli, tmp_path
):
    group, face = group_of(photos, 5).id, face_in(photos, "s5-1").id
    shutil.copy(album / "s2-1.jpg", album / "s5-1.jpg")
    (album / "s5-2.jpg").touch()
    photos.enroll("Cy", group)
    assert photos.recognizer.identify(album / "s2-1.jpg")[0].label is None
    with pytest.raises(PictureError, match="has changed"):
        photos.photo(face)
    outcome = cli("search", photos.recognizer.path, "Cy", "--copy-to", tmp_path / "cy")
    assert (outcome.status, "s5-1.jpg" in outcome.err) == (1, True)
    assert {file.stem for file in (tmp_path / "cy").iterdir()} == photos_of(5) - {"s5-1"}


def test_an_unknown_face_or_group_changes_nothing(named):
    revisions = named.revision, named.recognizer.gallery.snapshot().revision
    group = named.groups()[0].id
    for attempt in (
        lambda: named.enroll("Cy", group, 999),
        lambda: named.enroll("Cy", group, faces=[-1]),
        lambda: named.take_out(named.album("Ann")[0].id, 2**70),
        lambda: named.put_back(named.album("Ann")[0].id),
        lambda: named.unname(group),
        lambda: named.unname(0),
    ):
        with pytest.raises(NotEnrolledError):
            attempt()
    assert (named.revision, named.recognizer.gallery.snapshot().revision) == revisions
