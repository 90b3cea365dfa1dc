"""Poor photos, thumbnails and company, as a user meets them."""

import json

import numpy as np
import pytest
from PIL import Image, ImageEnhance, ImageFilter, ImageOps

from fewface import Recognizer
from fewface.core.errors import PictureError
from fewface.encoders.gradient_maps import gradient_maps, mirrored
from fewface.evaluation import evaluate


@pytest.fixture
def portrait(weights, shared_data):
    return lambda who, look="neutral": Image.open(shared_data / f"london/{look}/{who}.jpg")


def side_by_side(*photos):
    page = Image.new("RGB", (320 * len(photos), 400))
    for place, photo in enumerate(photos):
        page.paste(photo.crop((110, 70, 430, 470)), (320 * place, 0))
    return page


def in_the_dark(photo):
    pixels = np.asarray(ImageEnhance.Brightness(photo.resize((160, 160))).enhance(0.07))
    noise = np.random.default_rng(0).normal(0, 3, pixels.shape)
    return Image.fromarray((pixels + noise).clip(0, 255).astype(np.uint8))


@pytest.mark.parametrize(
    ("cause", "spoil"),
    [
        ("blurred", lambda photo: photo.filter(ImageFilter.GaussianBlur(14))),
        ("small", lambda photo: photo.resize((26, 26))),
        ("dark", in_the_dark),
    ],
)
def test_a_face_too_poor_to_learn_from_is_refused_with_the_cause(portrait, tmp_path, cause, spoil):
    people = Recognizer.create(tmp_path / "g")
    enrolment = people.enroll("Ann", portrait("001"), spoil(portrait("001", "smiling")))
    [problem] = enrolment.skipped
    assert len(enrolment.added) == 1 and f"is too {cause}" in problem.reason
    [match] = people.identify(spoil(portrait("002")))
    assert (match.status, match.to_dict()["reason"]) == ("unknown", "poor_quality")


def test_a_look_alike_beside_the_person_stays_unknown(portrait, tmp_path):
    people = Recognizer.create(tmp_path / "g")
    people.enroll("009", portrait("009"))
    matches = people.identify(side_by_side(portrait("009", "smiling"), portrait("019", "smiling")))
    answers = [match.label or match.reason for match in sorted(matches, key=lambda m: m.box.x)]
    assert answers == ["009", "look_alike"]


def test_thumbnails_are_aligned_like_any_photo(portrait):
    one, same, other = (
        portrait(*each).resize((64, 64)) for each in (["001"], ["001", "smiling"], ["002"])
    )
    assert Recognizer.verify(one, same).same and not Recognizer.verify(one, other).same
    with pytest.raises(PictureError, match="No face"):
        Recognizer.verify(Image.new("L", (64, 64)), Image.new("L", (64, 64), 255))


@pytest.mark.parametrize("place", [0, 1])
def test_verify_finds_the_person_in_company_and_says_where(portrait, cli, tmp_path, place):
    couple = [portrait("002", "smiling")]
    couple.insert(place, portrait("001", "smiling"))
    side_by_side(*couple).save(path := tmp_path / "couple.png")
    alone = portrait("001").filename
    result = json.loads(cli("verify", path, alone, "--format", "json").out)
    assert (result["same"], result["faces"], result["boxes"][0][0] // 320) == (True, [2, 1], place)
    assert "Of the 2 faces in" in cli("verify", alone, path).out


def test_verify_allows_for_every_face_that_it_tries(portrait):
    stranger, other = portrait("003"), portrait("002")
    same, _, alone = Recognizer.verify(stranger, side_by_side(other))
    crowd = Recognizer.verify(stranger, side_by_side(*[other] * 4))
    assert not same and not crowd and crowd.threshold > alone + 0.01


def test_a_bystander_in_both_pictures_does_not_make_them_the_same_person(portrait):
    pictures = [portrait("001").copy(), portrait("002").copy()]
    for picture in pictures:
        picture.paste(portrait("003").resize((150, 150)))
    result = Recognizer.verify(*pictures)
    assert (result.same, result.faces) == (False, (2, 2))


def test_mirrored_maps_are_those_of_the_mirror_image(orl):
    face = Image.open(orl / "s1/2.pgm").resize((192, 504))
    flipped = mirrored(gradient_maps(face)[None])[0]
    np.testing.assert_allclose(flipped, gradient_maps(ImageOps.mirror(face)), atol=1e-4)


def test_eigenfaces_name_most_of_orl_and_few_strangers_with_no_weights(no_weights, orl):
    [result] = evaluate(orl, "eigenfaces", protocol="open-set:5").results
    assert result.enrolled_named >= 0.7 and result.strangers_named <= 0.02
