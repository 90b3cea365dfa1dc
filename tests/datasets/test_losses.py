"""Nobody drops out in silence, and what loses nothing raises no alarm."""

import os
from pathlib import Path

import pytest

from fewface import datasets
from fewface.core.errors import DataError
from tests.datasets.samples import PICTURE


def lost(path):
    return [(problem.label, problem.reason) for problem in datasets.load(path).problems]


@pytest.fixture
def photos(tmp_path):
    for name in ("Ann", "Cy"):
        (tmp_path / "photos" / name).mkdir(parents=True)
        (tmp_path / "photos" / name / "1.pgm").write_bytes(PICTURE)
    return tmp_path / "photos"


@pytest.fixture
def forbid(monkeypatch):
    """Makes folders of a name unreadable. Modes would not, where the tests run as root."""
    scandir = os.scandir

    def forbid(name):
        def refusing(path):
            if isinstance(path, Path) and path.name == name:
                raise PermissionError(13, "Permission denied")
            return scandir(path)

        monkeypatch.setattr(os, "scandir", refusing)

    return forbid


@pytest.mark.parametrize(
    ("name", "cause"),
    [
        ("Bob/1.RAF", "camera RAW"),
        ("Bob/2020/1.nef", "camera RAW"),
        ("Bob/1.jxl", "JPEG XL"),
        ("Bob.jxl", "JPEG XL"),
        ("Bob/.1.jpg.icloud", "only in the cloud"),
        ("Bob/1.mov", "only files like 1.mov"),
        ("Bob.lnk", "shortcut"),
    ],
)
def test_a_person_with_nothing_readable_is_reported(make, name, cause):
    [(label, reason)] = lost(make("Ann/1.jpg", name, "Cy/1.jpg"))
    assert label == "Bob" and cause in reason


def test_a_loss_does_not_change_the_labels_of_the_rest(make):
    dataset = datasets.load(make("Ann/beach.jpg", "Ann/home.jpg", "Bob/1.raf"))
    assert {item.label for item in dataset.items} == {"Ann"} and dataset.problems[0].label == "Bob"


def test_a_loss_beside_a_wrapping_folder_does_not_make_that_a_person(make):
    with pytest.raises(DataError, match=r"x\.raf is a camera RAW.*holds only"):
        datasets.load(make("photos/Ann/1.jpg", "photos/Bob/1.jpg", "x.raf"))


def test_a_loose_raw_file_is_reported_under_its_name(make):
    assert [label for label, _ in lost(make("J. Doe.jpg", "J. Roe.raf"))] == ["J. Roe"]


def test_only_raw_files_are_an_error_that_says_so(make):
    with pytest.raises(DataError, match="camera RAW"):
        datasets.load(make("Ann/1.raf", "Bob/1.raf"))


def test_twins_videos_and_sidecars_beside_pictures_are_no_loss(make):
    shots = ["1.JPG", "1.nef", "1.mov", "2.raf", "2.raf.jpg"]
    shots += ["PXL_1.RAW-01.COVER.jpg", "PXL_1.RAW-02.ORIGINAL.dng"]
    dataset = datasets.load(make("Bob/1.jpg", "lost+found/1.jpg", *(f"Ann/{s}" for s in shots)))
    assert len(dataset.items) == 4 and not dataset.problems and not dataset.notices


def test_an_empty_folder_is_mentioned(make):
    dataset = datasets.load(make("Ann/1.jpg", "Bob/", "Cy/1.jpg", "notes/todo.md"))
    assert not dataset.problems and len(dataset.notices) == 2
    assert "Bob is left out" in dataset.notices[0] and dataset.empty_labels == ["Bob", "notes"]


@pytest.mark.parametrize(
    ("link", "target", "label", "cause"),
    [
        ("St.John", "../unplugged/John", "St.John", "which is missing"),
        ("Ann/2020", "/unplugged/2020", "Ann", "which is missing"),
        ("Bob.jpg", "../unplugged/Bob.jpg", "Bob", "which is missing"),
        ("Bob", "Ann", "Bob", "gives it no pictures"),
        ("Bob", "Bob", "Bob", "gives it no pictures"),
    ],
)
def test_a_link_that_gives_nothing_is_reported(photos, link, target, label, cause):
    (photos / link).symlink_to(target)
    [found] = lost(photos)
    assert found[0] == label and cause in found[1]


def test_a_link_into_a_hidden_folder_is_followed(photos):
    (photos / ".store/Bob").mkdir(parents=True)
    (photos / ".store/Bob/1.pgm").write_bytes(PICTURE)
    (photos / ".store/Bob/again").symlink_to(".")
    (photos / "Bob").symlink_to(".store/Bob")
    assert [item.label for item in datasets.load(photos).items] == ["Ann", "Bob", "Cy"]


def test_an_unreadable_folder_is_reported_and_the_walk_goes_on(photos, forbid, caplog):
    forbid("Ann")
    problems = []
    assert list(datasets.pictures_in(photos, problems.append)) == [photos / "Cy/1.pgm"]
    assert [problem.name for problem in problems] == [str(photos / "Ann")]
    assert list(datasets.pictures_in(photos)) and "Ann cannot be read" in caplog.text
    assert lost(photos) == [("Ann", problems[0].reason)]


def test_an_unreadable_data_set_is_an_error(photos, forbid):
    forbid("photos")
    with pytest.raises(DataError, match="Permission denied"):
        datasets.load(photos)


def test_a_pipe_is_never_opened(photos):
    os.mkfifo(photos / "Ann/pipe.jpg")
    assert len(list(datasets.pictures_in(photos))) == 2
