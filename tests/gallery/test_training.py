import shutil

import pytest
from PIL import Image

from fewface import Recognizer
from fewface.core.errors import DataError


@pytest.fixture
def group(orl):
    """Makes a wide picture of (person, scale, share of the way across) faces."""

    def make(*faces, photo=9):
        picture = Image.new("L", (700, 260), 45)
        for person, scale, across in faces:
            face = Image.open(orl / f"s{person}/{photo}.pgm")
            face = face.resize((int(92 * scale), int(112 * scale)))
            picture.paste(face, (int(700 * across) - face.width // 2, 130 - face.height // 2))
        return picture

    return make


def known_as(people, orl, *persons):
    return [people.identify(orl / f"s{person}/5.pgm")[0].label for person in persons]


def test_the_face_that_agrees_with_other_photos_beats_the_largest(weights, group, orl, some_of_orl):
    photos = some_of_orl(1, 1)
    group((2, 2, 0.5), (1, 1, 0.1)).save(photos / "s1/party.png")
    people = Recognizer.train(photos, photos / "g")
    assert len(people.photos()) == 2 and known_as(people, orl, 1, 2) == ["s1", None]


def test_the_one_person_who_is_in_every_group_photo_is_taken(weights, group, orl, tmp_path):
    people = Recognizer.create(tmp_path / "g")
    people.enroll("s1", group((2, 2, 0.5), (1, 1, 0.1)), group((3, 2, 0.5), (1, 1, 0.9), photo=8))
    assert known_as(people, orl, 1, 2, 3) == ["s1", None, None]


def test_a_group_photo_enrolled_again_changes_nothing(weights, group, tmp_path):
    people = Recognizer.create(tmp_path / "g")
    for person in range(1, 7):
        picture = group((person, 2, 0.5), (20, 1, 0.1))
        assert [people.enroll(f"s{person}", picture).repeated for _ in range(2)] == [0, 1]


def test_a_central_face_beats_a_slightly_larger_one_at_the_edge(weights, group, orl, tmp_path):
    people = Recognizer.create(tmp_path / "g")
    people.enroll("s1", group((1, 1.2, 0.5), (2, 1.5, 0.12)))
    assert known_as(people, orl, 1, 2) == ["s1", None]


def test_a_tie_is_skipped_unless_a_box_settles_it(weights, group, orl, tmp_path):
    people, pair = Recognizer.create(tmp_path / "g"), group((1, 1.3, 0.3), (2, 1.3, 0.7))
    [problem] = people.enroll("s1", pair).skipped
    assert "2 faces and none stands out" in problem.reason and people.labels == []
    people.enroll("s1", pair, box=min(match.box for match in people.identify(pair)))
    assert known_as(people, orl, 1, 2) == ["s1", None]


def test_a_misfiled_photo_and_a_person_under_two_names_are_pointed_out(weights, orl, some_of_orl):
    photos = some_of_orl(10, 3)
    assert Recognizer.train(photos, photos / "clean").doubts() == []
    shutil.copy(orl / "s2/7.pgm", photos / "s1/wrong.pgm")
    (photos / "twin").mkdir()
    for photo in (6, 7):
        shutil.copy(orl / f"s5/{photo}.pgm", photos / "twin")
    doubts = Recognizer.train(photos, photos / "g").enrolment.doubts
    assert [doubt.message for doubt in doubts] == [
        "s5 and twin look like one person.",
        "wrong.pgm, enrolled as s1, looks like s2.",
    ]


@pytest.mark.parametrize("method", ["sface", "gradient"])
def test_one_photo_of_one_person_is_enough(method, request, some_of_orl, orl):
    if method == "sface":
        request.getfixturevalue("weights")
    photos = some_of_orl(1, 1)
    people = Recognizer.train(photos, photos / "g", method=method)
    assert people.identify(orl / "s1/1.pgm")[0].label == "s1"
    assert known_as(people, orl, *range(2, 20)) == [None] * 18
    assert bool(people.threshold.caution) == (method == "gradient")


def test_a_gallery_can_be_trained_again_without_its_photos(weights, some_of_orl, orl, tmp_path):
    Recognizer.train(photos := some_of_orl(4, 3), tmp_path / "g")
    shutil.rmtree(photos)
    Recognizer.train(tmp_path / "g", tmp_path / "g", method="fisherfaces", force=True)
    people = Recognizer(tmp_path / "g", closed_set=True)
    assert people.recipe.method == "fisherfaces" and len(people.photos()) == 12
    assert people.identify(orl / "s3/2.pgm")[0].label == "s3"


def test_nothing_is_written_when_no_picture_has_a_face(no_weights, tmp_path):
    Image.new("L", (300, 300)).save(tmp_path / "ann.png")
    with pytest.raises(DataError, match="No picture has a usable face"):
        Recognizer.train(tmp_path, tmp_path / "g")
    assert not (tmp_path / "g").exists()


@pytest.mark.parametrize(
    ("sizes", "method", "task", "detector"),
    [
        ([(92, 112)] * 2, "gradient", "identity", "none"),
        ([(92, 112)] * 2, "gradient", "expression", "yunet"),
        ([(92, 112)] * 2, "sface", "identity", "yunet"),
        ([(64, 64)] * 2, "sface", "expression", "none"),
        ([(92, 112), (92, 113)], "eigenfaces", "identity", "yunet"),
        ([(170, 201)] * 2, "eigenfaces", "identity", "yunet"),
    ],
)
def test_auto_takes_small_pictures_of_one_size_as_crops(
    weights, orl, tmp_path, sizes, method, task, detector
):
    for person, size in enumerate(sizes, 1):
        Image.open(orl / f"s{person}/1.pgm").resize(size).save(tmp_path / f"s{person}.png")
    people = Recognizer.train(tmp_path, tmp_path / "g", method=method, task=task)
    assert people.recipe.detector == detector


def test_a_sharp_face_in_thick_glasses_is_enrolled_despite_its_low_quality(weights, orl, tmp_path):
    people = Recognizer.create(tmp_path / "g")
    photo = orl / "s2/5.pgm"
    assert people.enroll("s2", photo).skipped == []
    assert people.identify(photo)[0].quality < people.recipe.prior.poor_quality


def test_a_crowd_without_the_person_gets_nobody_enrolled(weights, shared_data, orl, tmp_path):
    people, crowd = (
        Recognizer.create(tmp_path / "g"),
        shared_data / "groups/Solvay_conference_1927.jpg",
    )
    photos = [orl / f"s{person}/{n}.pgm" for person in (1, 5, 14, 28, 37) for n in range(1, 11)]
    people.enroll("Somebody", *photos)
    assert "none stands out" in people.enroll("Somebody", crowd).skipped[0].reason


@pytest.mark.parametrize("features", ["sface", "sface,gradient"])
def test_one_face_is_never_trained_under_two_names(weights, features, some_of_orl, orl, tmp_path):
    photos = some_of_orl(3, 2)
    Image.open(photos / "s1/1.pgm").save(photos / "s2/copy.jpg", quality=95)
    for name in ("Ann", "Bea"):
        (photos / name).mkdir()
        shutil.copy(orl / "s9/1.pgm", photos / name)
    people = Recognizer.train(photos, tmp_path / "g", features=features)
    assert people.labels == ["s1", "s2", "s3"] and len(people.photos()) == 6
    assert ["a face has one name" in each.reason for each in people.enrolment.skipped] == [True] * 3


def test_force_says_who_was_only_in_the_old_gallery(gallery, some_of_orl, cli):
    ran = cli("train", some_of_orl(2, 2), "-o", gallery, "--force", "--method", "gradient")
    assert ran.status == 0 and "now gone: s3, s4." in ran.err


@pytest.mark.parametrize("detector", ["auto", "yunet"])
def test_a_gallery_that_the_cascade_cut_is_aligned_anew(
    weights, detector, some_of_orl, orl, tmp_path
):
    old = Recognizer.train(some_of_orl(3, 3), tmp_path / "g", method="gradient", detector="cascade")
    new = Recognizer.train(old.path, tmp_path / "h", method="sface", detector=detector)
    assert new.recipe.detector == "yunet" and len(new.photos()) == len(old.photos())
    assert new.gallery.crop(1) != old.gallery.crop(1)
    assert [new.identify(orl / f"s{n}/7.pgm")[0].label for n in (1, 3, 9)] == ["s1", "s3", None]
