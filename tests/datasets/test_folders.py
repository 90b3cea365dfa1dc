import unicodedata
import zipfile

import pytest

from fewface import datasets
from fewface.core.errors import DataError, PictureError
from fewface.datasets import zips
from tests.datasets.samples import CLUTTER, PICTURE


def zipped(path, contents):
    with zipfile.ZipFile(path, "w", zipfile.ZIP_DEFLATED) as archive:
        for name, content in contents.items():
            archive.writestr(name, content)
    return path


def labels(path, task="identity"):
    return [item.label for item in datasets.load(path, task).items]


def test_folders_label_pictures_at_any_depth_among_clutter(make):
    path = make("a/1.pgm", "a/2020/june/2.PGM", "b/no-extension", "b/wrong.txt", *CLUTTER)
    dataset = datasets.load(path)
    assert [item.label for item in dataset.items] == ["a", "a", "b", "b"]
    assert not dataset.problems and all(item.read().size == (1, 1) for item in dataset.items)


def test_people_and_files_are_in_numeric_order(make):
    items = datasets.load(make("s10/1.pgm", "s2/10.pgm", "s2/2.pgm")).items
    assert [item.name.split("/")[-2:] for item in items] == [
        ["s2", "2.pgm"],
        ["s2", "10.pgm"],
        ["s10", "1.pgm"],
    ]


def test_names_may_be_in_any_script(make):
    names = ["007", "=1+1", "<b>", "J. Doe [2] (x)", "李 🙂", "مريم"]
    assert sorted(labels(make(*(f"{name}/1.pgm" for name in names)))) == sorted(names)


def test_spellings_of_one_name_are_one_person_and_that_is_said(make):
    spellings = ["Zoë", unicodedata.normalize("NFD", "Zoë"), "zoë", "Zoë "]
    dataset = datasets.load(make(*(f"{name}/1.pgm" for name in spellings)))
    assert len({item.label for item in dataset.items}) == 1
    assert len(dataset.notices) == 1 and "zoë" in dataset.notices[0]


def test_loose_pictures_are_named_after_their_people(make):
    path = make("J. Doe.jpg", "J. Doe (2).jpg", "s1.pgm", "subject01.happy")
    assert labels(path) == ["J. Doe", "J. Doe", "s1", "subject01"]


def test_a_picture_beside_the_folders_is_reported(make):
    dataset = datasets.load(make("a/1.pgm", "party.jpg"))
    assert len(dataset.items) == 1 and "party.jpg lies beside" in dataset.problems[0].reason


def test_one_persons_folder_is_one_person(make):
    assert labels(make("ann/1.pgm", "ann/2.pgm")) == ["ann", "ann"]


def test_train_and_test_folders_are_no_labels(make):
    items = datasets.load(make("train/happy/1.png", "train/sad/1.png", "test/sad/1.png")).items
    assert [(i.label, i.held_out) for i in items] == [
        ("sad", True),
        ("happy", False),
        ("sad", False),
    ]


def test_jaffe_names_give_expression_and_subject(make):
    path = make("KA.HA1.29.tiff", "YM.SA2.56.tiff")
    items = datasets.load(path, "expression").items
    assert [(item.label, item.subject) for item in items] == [("happy", "ka"), ("sad", "ym")]
    assert labels(path) == ["KA", "YM"]


@pytest.mark.parametrize("extension", ["", ".gif"])
def test_yale_names_give_expression_and_subject(make, extension):
    variants = ["01.happy", "01.leftlight", "02.glasses", "02.normal"]
    path = make("subject01.gif", "README", *(f"subject{each}{extension}" for each in variants))
    assert labels(path) == ["subject01"] * 3 + ["subject02"] * 2
    dataset = datasets.load(path, "expression")
    found = [(item.label, item.subject) for item in dataset.items]
    assert found == [("happy", "subject01"), ("normal", "subject02")]
    assert not dataset.problems and "Left out 3 pictures" in dataset.notices[0]


@pytest.mark.parametrize(
    "names",
    [
        "IMG_1234.JPG, IMG_E1234.JPG, Ann.jpg",
        "DSC00012.jpg, _DSF0001.jpg, DSCF0001.jpg, P1010001.jpg",
        "PXL_20230714_153000123.MP.jpg, 20230714_153000.jpg",
        "IMG-20230714-WA0001.jpg, WhatsApp Image 2023-07-14 at 15.30.00.jpeg",
        "2023-07-14 15.30.00.jpg, Screenshot 2023-07-14 at 15.30.00.png",
        "photo_0001.jpg, photo_0002.jpg",
        "IMG_1.jpg, IMG_2.jpg, Ann/1.jpg",
        "DCIM/100APPLE/IMG_1.jpg, DCIM/101APPLE/IMG_2.jpg",
    ],
)
def test_unlabelled_photos_are_sent_to_scan(make, names):
    with pytest.raises(DataError, match="fewface scan"):
        datasets.load(make(*names.split(", ")))


@pytest.mark.parametrize(
    "names",
    [
        "001.jpg, 002.jpg",
        "20230101.jpg, 20230102.jpg",
        "E12345.jpg, P001.jpg, Sam 2.jpg, Imogen.jpg, Ann 2019.jpg, Picard.jpg",
        "Ann/IMG_1.jpg, Bob/IMG_2.jpg, Rome 2019/IMG_3.jpg",
        "2001/IMG_1.jpg, 2002/IMG_2.jpg",
        "emp_2001/1.jpg, emp_2002/1.jpg, Beach/1.jpg",
        "123_4567.jpg, 1990-07-14.jpg, P1010001.jpg",
        "001/IMG_1.jpg, 002/IMG_2.jpg",
        "Summer/IMG_1.jpg, Winter/IMG_2.jpg",
        "Billie Holiday/IMG_1.jpg, April/IMG_2.jpg, Ann (1950-2020)/IMG_3.jpg",
    ],
)
def test_names_and_ids_are_labels(make, names):
    dataset = datasets.load(make(*names.split(", ")))
    assert len({item.label for item in dataset.items}) == len(names.split(", "))
    assert not dataset.problems


def test_yale_keeps_the_split_it_was_given(make):
    path = make("train/subject01.sad", "train/subject02.sad", "test/subject01.wink")
    found = [(item.label, item.held_out) for item in datasets.load(path).items]
    assert found == [("subject01", True), ("subject01", False), ("subject02", False)]


def test_yale_sorted_by_person_keeps_the_folders_names(make):
    path = make("Ann/subject01.sad.gif", "Bob/subject02.wink.gif")
    assert labels(path) == ["Ann", "Bob"] and labels(path, "expression") == ["sad", "wink"]


def test_nobody_is_named_after_a_cameras_counter(make):
    dataset = datasets.load(make("Ann.jpg", "Bob.jpg", "IMG_1234.jpg"))
    assert [item.label for item in dataset.items] == ["Ann", "Bob"]
    assert "IMG_1234.jpg has no label" in dataset.problems[0].reason


def test_a_zip_of_one_persons_folder_is_not_several_people(tmp_path):
    contents = dict.fromkeys(["Ann/IMG_0001.jpg", "Ann/IMG_0002.jpg"], PICTURE)
    with pytest.raises(DataError, match="not look sorted by person"):
        datasets.load(zipped(tmp_path / "Ann.zip", contents))
    assert labels(zipped(tmp_path / "people.zip", contents)) == ["Ann", "Ann"]
    albums = dict.fromkeys(["people/Ann/young/1.jpg", "people/Ann/old/1.jpg"], PICTURE)
    with pytest.raises(DataError, match="people or one person's albums"):
        datasets.load(zipped(tmp_path / "people.zip", albums))


def test_a_zip_in_a_code_page_needs_its_encoding(tmp_path):
    path = zipped(tmp_path / "x.zip", dict.fromkeys(["JosX/1.pgm", "Zoë/1.pgm"], PICTURE))
    path.write_bytes(path.read_bytes().replace(b"JosX", "José".encode("cp437")))
    with pytest.raises(DataError, match="--encoding cp437"):
        datasets.load(path)
    assert [item.label for item in datasets.load(path, encoding="cp437").items] == ["José", "Zoë"]


def test_no_pictures_is_an_error_that_names_the_place(make):
    path = make("README")
    with pytest.raises(DataError, match=f"{path.name} holds no pictures"):
        datasets.load(path)


def test_links_neither_loop_nor_repeat(tmp_path):
    for name in ("photos/a", "photos/empty", "elsewhere"):
        (tmp_path / name).mkdir(parents=True)
    for name in ("photos/a/1.pgm", "elsewhere/1.pgm"):
        (tmp_path / name).write_bytes(PICTURE)
    links = {"a/loop": "photos", "a/up": ".", "alias": "photos/a", "b": "elsewhere"}
    for link, target in (links | {"b/again": "elsewhere", "self": "photos/self"}).items():
        (tmp_path / "photos" / link).symlink_to(tmp_path / target)
    assert labels(tmp_path / "photos") == ["a", "b"]


@pytest.mark.parametrize(
    "names", [("top/a/1.pgm", "top/b/1.pgm"), ("top/a.pgm", "top/b.pgm"), ("a\\1.pgm", "b\\1.pgm")]
)
def test_a_zip_may_have_a_top_folder_or_backslashes(tmp_path, names):
    assert labels(zipped(tmp_path / "x.zip", dict.fromkeys(names, PICTURE))) == ["a", "b"]


def test_a_folder_that_wraps_the_people_never_makes_them_one_person(tmp_path):
    for name in ("a", "b"):
        (tmp_path / "top" / name).mkdir(parents=True)
        (tmp_path / "top" / name / "1.pgm").write_bytes(PICTURE)
    with pytest.raises(DataError, match=r"give .*top itself"):
        datasets.load(tmp_path)


def test_a_zip_is_never_unpacked(tmp_path):
    (tmp_path / "in").mkdir()
    names = ["../escape.pgm", "a/../../escape.pgm", "a/1.pgm", "b/1.pgm"]
    path = zipped(tmp_path / "in/x.zip", dict.fromkeys(names, PICTURE))
    dataset = datasets.load(path)
    assert [item.read().size for item in dataset.items] == [(1, 1)] * 2
    assert ["leads out of the zip" in problem.reason for problem in dataset.problems] == [True] * 2
    assert sorted(tmp_path.rglob("*")) == [path.parent, path]


def test_a_zip_past_the_limit_is_refused_from_its_index(tmp_path, monkeypatch):
    monkeypatch.setattr(zips, "MAX_UNPACKED_BYTES", 1000)
    with pytest.raises(DataError, match="over the limit"):
        datasets.load(zipped(tmp_path / "x.zip", {"a/1.pgm": bytes(1001)}))


def test_a_damaged_zip_never_gives_wrong_pixels(tmp_path):
    with zipfile.ZipFile(path := tmp_path / "x.zip", "w") as archive:
        archive.writestr("a/1.pgm", PICTURE)
    content = path.read_bytes()
    path.write_bytes(content.replace(PICTURE, PICTURE[:-1] + b"\0"))
    with pytest.raises(PictureError, match="damaged"):
        datasets.load(path).items[0].read()
    path.write_bytes(content[:-30])
    with pytest.raises(DataError, match="cut short"):
        datasets.load(path)


def test_other_programs_previews_and_backups_are_passed_over(make):
    kept = ["a/1.jpg", "a/2_original.jpg", "a/3.jpg_original/1.jpg", "a/CaptureOne/1.jpg"]
    kept += ["b/P.photoslibrary/Masters/1.jpg", "b/P.photoslibrary/originals/0/1.jpeg"]
    derived = ["a/1.jpg_original", "a/1.jpg~", "a/MVI_1.THM", "Catalog Previews.lrdata/0/1_405"]
    derived += ["b/P.photoslibrary/resources/derivatives/1.jpeg", "b/P.photoslibrary/1.jpg"]
    dataset = datasets.load(make(*kept, *derived, "a/CaptureOne/Cache/Proxies/1.cop"))
    assert all(item.name.endswith(name) for item, name in zip(dataset.items, kept, strict=True))
    assert not dataset.problems and not dataset.notices
