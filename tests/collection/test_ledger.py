"""What the user does to our tags elsewhere is final, and so is a forget."""

import re
import shutil

import pytest
from PIL import Image, ImageEnhance

from fewface.collection import sidecars
from fewface.core.errors import NotEnrolledError, UnfinishedError
from tests.collection.album import exiftool, found, group_of, needs_exiftool, region_argument

FACE = (220, 180), ("Ann", (0.32, 0.45, 0.35, 0.55))


@pytest.fixture
def tagged(named):
    named.tag()
    return named


def holding(name, folder):
    return {file.name for file in folder.rglob("*.xmp") if name in file.read_text()}


def delete_regions(sidecar):
    regions = r"<mwg-rs:Regions .*</mwg-rs:Regions>"
    sidecar.write_text(re.sub(regions, "", sidecar.read_text()))


@pytest.mark.parametrize("then", ["nothing", "rename", "move", "new index"])
def test_a_name_that_was_deleted_elsewhere_is_not_written_again(tagged, album, then):
    delete_regions(sidecar := album / "s1-6.jpg.xmp")
    if then == "rename":
        tagged.recognizer.rename("Ann", "Anna")
    elif then == "move":
        (album / "s1-6.jpg").rename(album / "other.jpg")
        sidecar = sidecar.rename(album / "other.jpg.xmp")
    elif then == "new index":
        tagged.path.unlink()
    tagged.scan(album)
    assert [tagged.tag().undone, tagged.tag().undone] == [1, 0]
    assert len(holding("Ann", album)) == 6 and sidecar.name not in holding("Ann", album)

    name = "Anna" if then == "rename" else "Ann"
    assert len(tagged.search(name)) == 6
    tagged.put_back(tagged.taken_out(name)[0].id)
    tagged.tag()
    assert sidecar.name in holding("Ann", album)


def test_a_sidecar_that_is_lost_is_written_again(tagged, album):
    (album / "s1-6.jpg.xmp").unlink()
    (album / "s1-5.jpg.xmp").write_bytes(b"")
    assert tagged.tag().written == 2 and len(holding("Ann", album)) == 7


@needs_exiftool
def test_a_name_is_still_ours_when_another_program_has_rewritten_it(tagged, album):
    sidecars = [album / f"s1-{number}.jpg.xmp" for number in (1, 2)]
    exiftool("-overwrite_original", region_argument(*FACE), "-Rating=3", *sidecars)
    tagged.recognizer.rename("Ann", "Zelda")
    assert tagged.scan(album, learn_tags=True).learnt == {}
    assert tagged.tag().overruled == 0 and not holding("Ann", album)
    exiftool("-overwrite_original", "-RegionExtensions=", sidecars[0])
    tagged.recognizer.forget("Zelda")
    assert not holding("Zelda", album) and holding("Rating", album) == {s.name for s in sidecars}


@pytest.mark.parametrize("new_index", [False, True])
def test_forget_finds_the_sidecars_of_photos_that_have_changed_or_gone(photos, album, new_index):
    photos.enroll("Zelda", group_of(photos, 1).id)
    photos.enroll("Bob", group_of(photos, 2).id)
    (album / "s1-4.jpg.xmp").write_bytes(sidecars.Xmp().to_bytes())
    photos.tag(short_names=True)
    with Image.open(album / "s1-1.jpg") as photo:
        ImageEnhance.Brightness(photo).enhance(1.3).save(album / "s1-1.jpg")
    (album / "s1-2.jpg").rename(album / "renamed.jpg")
    (album / "s1-3.jpg").unlink()
    (album / "deep/er").mkdir(parents=True)
    (album / "s1-3.xmp").rename(album / "deep/er/orphan.xmp")
    if new_index:
        photos.path.unlink()
    photos.scan(album)
    photos.recognizer.rename("Zelda", "Zoe")
    photos.recognizer.forget("Zoe")
    assert not holding("Zelda", album) and len(holding("Bob", album)) == 6
    assert b"Zelda" not in photos.path.read_bytes()
    assert photos.tag().undone == 0


@pytest.mark.parametrize("new_index", [False, True])
def test_forget_says_what_it_could_not_reach_and_finishes_later(tagged, album, cli, new_index):
    if new_index:
        tagged.path.unlink()
        tagged.scan(album)
    away = album.rename(album.with_name("unplugged"))
    status, _, err = cli("forget", tagged.recognizer.path, "Ann")
    assert status == 1 and f"in {album} (" in err and "Ann" not in tagged.recognizer.labels
    away.rename(album)
    whole = (broken := album / "s1-1.jpg.xmp").read_bytes()
    broken.write_bytes(whole[:-40])
    status, _, err = cli("forget", tagged.recognizer.path, "Ann")
    assert status == 1 and str(broken) in err and holding("Ann", album) == {broken.name}
    broken.write_bytes(whole)
    assert cli("forget", tagged.recognizer.path, "Ann").status == 0 and not holding("Ann", album)
    with pytest.raises(NotEnrolledError):
        tagged.recognizer.forget("Ann")


def test_a_folder_that_has_moved_or_was_given_up_holds_no_forget_up(tagged, album):
    tagged.scan(moved := album.rename(album.with_name("moved")))
    tagged.recognizer.forget("Ann")
    assert not holding("Ann", moved)
    tagged.tag()
    shutil.rmtree(moved)
    with pytest.raises(UnfinishedError, match="--drop"):
        tagged.recognizer.forget("Bob")
    tagged.drop(moved)
    tagged.recognizer.forget("Bob")


def test_forget_needs_no_room_on_the_photos_disk(tagged, album, monkeypatch):
    def full(*_):
        raise OSError(28, "No space left on device")

    monkeypatch.setattr(sidecars, "replacing", full)
    tagged.recognizer.forget("Ann")
    assert not holding("Ann", album) and len(holding("Bob", album)) == 6


def test_a_forget_while_tagging_wins(named, album):
    named.tag(progress=lambda done, _: done == 1 and named.recognizer.forget("Ann"))
    assert not holding("Ann", album) and len(holding("Bob", album)) == 6


def test_a_forgotten_name_can_be_given_to_someone_else(tagged, album):
    tagged.recognizer.forget("Ann")
    tagged.enroll("Ann", group_of(tagged, 5).id)
    tagged.tag()
    tagged.recognizer.forget("Bob")
    assert {name[:-8] for name in holding("Ann", album)} == found(tagged.search("Ann"))


def test_tag_guesses_more_carefully_than_search(named, monkeypatch):
    rates = []
    monkeypatch.setattr(
        "fewface.collection.tags.write_tags", lambda _, v, *__: rates.append(v.rate) or named
    )
    named.tag(), named.tag(false_match_rate=0.05)
    assert rates == [0.001, 0.05]


def test_a_deletion_counts_once_and_can_be_taken_back_before_the_next_tag(tagged, album):
    delete_regions(album / "s1-6.jpg.xmp")
    tagged.scan(album, learn_tags=True)
    tagged.put_back(tagged.taken_out("Ann")[0].id)
    assert tagged.tag().undone == 0 and len(holding("Ann</mwg-rs:Name>", album)) == 7
