"""What people with their own detector or database call, and what their `if` makes of it."""

import json

import numpy as np
import pytest
from PIL import Image

import fewface
from fewface import FewfaceError, Recognizer


@pytest.fixture(scope="module")
def people(weights, some_of_orl, tmp_path_factory):
    return Recognizer.train(some_of_orl(3, 3), tmp_path_factory.mktemp("own") / "g")


@pytest.fixture(scope="module")
def party(orl, tmp_path_factory):
    picture = Image.new("L", (640, 260), 60)
    for place, person in enumerate((1, 20, 3)):
        picture.paste(
            Image.open(orl / f"s{person}/8.pgm").resize((138, 168)), (200 * place + 30, 40)
        )
    picture.save(path := tmp_path_factory.mktemp("party") / "party.png")
    return path


@pytest.mark.parametrize("weights_at_hand", ["weights", "no_weights"])
@pytest.mark.parametrize("other", ["s1/3.pgm", "s5/3.pgm"])
def test_compare_answers_as_verify_does(weights_at_hand, other, request, orl, cli, tmp_path):
    request.getfixturevalue(weights_at_hand)
    for number, name in enumerate(["s1/1.pgm", other]):
        Image.open(orl / name).resize((230, 280)).save(tmp_path / f"{number}.png")
    files = sorted(tmp_path.glob("*.png"))
    printed = cli("detect", *files, "--vectors", "--format", "jsonl").out.splitlines()
    kept = [{key: json.loads(line)[key] for key in ("vector", "quality")} for line in printed]
    verified = Recognizer.verify(*files)
    for faces in (kept, [fewface.detect(file)[0] for file in files]):
        compared = fewface.compare(*faces)
        assert compared == pytest.approx(verified, abs=2e-3) and compared.reason == verified.reason


def test_identify_faces_answers_as_identify_does(people, party):
    faces, matches = fewface.detect(party), people.identify(party)
    for given in (faces, [face.to_dict(vector=True) for face in faces]):
        for ours, theirs in zip(people.identify_faces(given), matches, strict=True):
            assert (ours.label, ours.reason, ours.box) == (theirs.label, theirs.reason, theirs.box)
            assert (ours.score, ours.threshold) == pytest.approx(
                (theirs.score, theirs.threshold), abs=2e-3
            )
    assert people.identify_faces([]) == []


def test_each_box_gets_one_answer_in_its_order(people, party):
    boxes = np.array(
        [(440, 70, 120, 130), (585, 5, 50, 50), (35.5, 65, 125, 125), (240, 70, 120, 130)]
    )
    matches = people.identify(party, boxes=boxes)
    assert [match.label for match in matches] == ["s3", None, "s1", None]
    faces = fewface.detect(party, boxes=boxes)
    assert [face.box for face in faces] == [match.box for match in matches]
    assert [face.score > 0 for face in faces] == [True, False, True, True]
    assert people.identify(party, boxes=[]) == fewface.detect(party, boxes=[]) == []


@pytest.mark.parametrize(
    "boxes",
    [(1, 2, 3, 4), [(1, 2, 3)], [(1, 2, 0, 4)], [(900, 0, 9, 9)], [(np.nan, 1, 1, 1)], 7, "ab"],
)
def test_what_is_no_box_is_refused(people, party, boxes):
    with pytest.raises(FewfaceError, match="x, y, width"):
        people.identify(party, boxes=boxes)


@pytest.mark.parametrize(
    "face",
    [
        {"vector": [1] * 128},
        {"vector": [1] * 127, "quality": 0.5},
        {"vector": [np.nan] * 128, "quality": 0.5},
        {"vector": [0] * 128, "quality": 0.5},
        {"vector": [1] * 128, "quality": 80},
        np.ones(128),
        "ann.jpg",
    ],
)
def test_what_is_no_face_is_refused(people, face):
    with pytest.raises(FewfaceError, match="vector"):
        people.identify_faces([face])
    with pytest.raises(FewfaceError, match="vector"):
        fewface.compare(face, face)


def test_a_result_is_true_only_if_the_answer_is_yes(people, party, orl, tmp_path):
    assert Recognizer.verify(orl / "s1/1.pgm", orl / "s1/3.pgm")
    assert not Recognizer.verify(orl / "s1/1.pgm", orl / "s5/1.pgm")
    assert sorted(map(bool, people.identify(party))) == [False, True, True]
    assert not Recognizer.create(tmp_path / "g").enroll("Ann", Image.new("L", (99, 99)))


@pytest.mark.parametrize("one", ["folder", b"picture", np.zeros((9, 9, 3), "u1"), Image.Image()])
def test_identify_all_refuses_what_is_not_several_pictures(people, one):
    with pytest.raises(FewfaceError, match="list of pictures"):
        people.identify_all(one)
