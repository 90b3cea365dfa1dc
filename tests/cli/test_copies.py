"""`identify --draw` and `--blur`."""

import io
import json

import numpy as np
import pytest
from PIL import ExifTags, Image, ImageCms, ImageFilter
from skimage import data

import fewface
from fewface import Recognizer

TAG = ExifTags.Base


@pytest.fixture(scope="module")
def people(weights, some_of_orl, tmp_path_factory):
    return Recognizer.train(some_of_orl(2, 2), tmp_path_factory.mktemp("g") / "people.fewface")


def test_another_folders_picture_of_the_same_name_keeps_its_copy(cli, people, orl, tmp_path):
    (tmp_path / "card").mkdir()
    for person in (1, 2, 1):
        Image.open(orl / f"s{person}/5.pgm").save(tmp_path / "card/IMG_1.jpg")
        assert cli("identify", people.path, tmp_path / "card", "--draw", tmp_path / "o").status == 0
    copies = sorted((tmp_path / "o").iterdir())
    assert [copy.name for copy in copies] == ["IMG_1-2.jpg", "IMG_1.jpg"]
    assert [people.identify(copy)[0].label for copy in copies] == ["s2", "s1"]


def test_blur_hides_strangers_at_any_turn_and_spares_the_named(cli, people, orl, tmp_path):
    party, everyone = Image.new("L", (600, 180), 60), Recognizer.create(tmp_path / "all")
    for place, (person, degrees) in enumerate([(1, 0), (7, 0), (8, 180), (9, 90)]):
        everyone.enroll(f"s{person}", face := Image.open(orl / f"s{person}/5.pgm"))
        party.paste(face.rotate(degrees, expand=True), (20 + 145 * place, 30))
    party.save(tmp_path / "party.png")
    assert {"s1", "s7"} <= {match.label for match in everyone.identify(party)}

    assert (
        cli("identify", people.path, tmp_path / "party.png", "--blur", tmp_path / "o").status == 0
    )
    copy = Image.open(tmp_path / "o/party.png")
    [match] = everyone.identify(copy)
    x, y, width, height = match.box
    inside = (x + 3, y + 3, x + width - 3, y + height - 3)
    assert match.label == "s1" and copy.crop(inside).tobytes() == party.crop(inside).tobytes()
    for place in (1, 2, 3):
        middle = np.asarray(copy, float)[60:110, 45 + 145 * place : 95 + 145 * place]
        assert np.abs(np.diff(middle)).max() < 8


@pytest.mark.parametrize("option", ["--blur", "--draw"])
@pytest.mark.parametrize("suffix", ["jpg", "png", "webp"])
def test_a_copy_keeps_profile_date_and_copyright_only(cli, people, tmp_path, option, suffix):
    exif = Image.Exif()
    exif.update({TAG.Copyright: "© Zoë".encode(), TAG.Orientation: 6, TAG.Model: "secret"})
    exif[ExifTags.IFD.Exif] = {
        TAG.DateTimeOriginal: "2020:01:02 03:04:05",
        TAG.MakerNote: b"secret",
    }
    exif[ExifTags.IFD.GPSInfo] = {ExifTags.GPS.GPSMapDatum: "secret"}
    profile = ImageCms.ImageCmsProfile(ImageCms.createProfile("sRGB")).tobytes()
    photo, path = Image.fromarray(data.astronaut()[:256, 100:400]), tmp_path / f"a.{suffix}"
    photo.rotate(90, expand=True).save(path, exif=exif, icc_profile=profile, xmp=b"<a>secret</a>")

    assert cli("identify", people.path, path, option, tmp_path / "o").status == 0
    [written] = (tmp_path / "o").iterdir()
    copy = Image.open(written)
    kept = copy.getexif()
    assert copy.size == photo.size and copy.info["icc_profile"] == profile
    assert (
        set(kept) == {TAG.Copyright, ExifTags.IFD.Exif} and "© Zoë".encode() in written.read_bytes()
    )
    assert kept.get_ifd(ExifTags.IFD.Exif) == {TAG.DateTimeOriginal: "2020:01:02 03:04:05"}
    assert b"secret" not in written.read_bytes()
    assert written.stat().st_mtime == pytest.approx(path.stat().st_mtime, abs=1e-3)


def test_no_thumbnail_survives_and_a_copyright_in_xmp_does(cli, people, tmp_path):
    photo, thumbnail = Image.fromarray(data.astronaut()), io.BytesIO()
    photo.resize((160, 160)).save(thumbnail, "JPEG")
    xmp = b'<x xmlns:dc="d" xmlns:r="r"><dc:rights><r:Alt><r:li>NASA</r:li></r:Alt></dc:rights></x>'
    photo.save(path := tmp_path / "a.jpg", xmp=xmp)
    path.write_bytes(path.read_bytes() + thumbnail.getvalue())
    cli("identify", people.path, path, "--blur", tmp_path / "o")
    copy = tmp_path / "o/a.jpg"
    assert copy.read_bytes().count(b"\xff\xd8\xff") == 1 and fewface.detect(copy) == []
    assert Image.open(copy).getexif()[TAG.Copyright] == "NASA"


def test_blur_refuses_to_name_everyone(cli, people, orl, tmp_path):
    outcome = cli(
        "identify", people.path, orl / "s9/1.pgm", "--blur", tmp_path / "o", "--closed-set"
    )
    assert outcome.status == 2 and not (tmp_path / "o").exists()


def test_only_hides_that_person_and_whoever_is_too_poor_to_tell(cli, people, orl, tmp_path):
    party = Image.new("L", (600, 180), 60)
    for place, (person, blur) in enumerate([(1, 0), (2, 0), (9, 0), (8, 5)]):
        face = Image.open(orl / f"s{person}/5.pgm").filter(ImageFilter.GaussianBlur(blur))
        party.paste(face, (20 + 145 * place, 30))
    party.save(path := tmp_path / "party.png")
    assert cli("identify", people.path, path, "--blur", tmp_path / "o", "--only", "S1").status == 0
    changes = np.asarray(Image.open(tmp_path / "o/party.png"), int) != party
    hidden = [changes[70:120, 45 + 145 * n : 85 + 145 * n].mean() > 0.5 for n in range(4)]
    assert hidden == [True, False, False, True]


def test_blur_asks_more_of_a_name_unless_told_otherwise(cli, people, orl, tmp_path):
    def threshold(*options):
        out = cli("identify", people.path, orl / "s9/1.pgm", "--format", "jsonl", *options).out
        return json.loads(out)["threshold"]

    blur = "--blur", tmp_path / "o"
    assert threshold(*blur) > threshold() == threshold(*blur, "--false-match-rate", 0.01)
    assert cli("identify", people.path, orl, *blur, "--draw", tmp_path / "o").status == 2


@pytest.mark.parametrize("name", ["coffee", "clock"])
def test_blur_leaves_things_alone(cli, people, tmp_path, name):
    (photo := Image.fromarray(getattr(data, name)())).save(tmp_path / "a.png")
    cli("identify", people.path, tmp_path / "a.png", "--blur", tmp_path / "o")
    assert Image.open(tmp_path / "o/a.png").tobytes() == photo.tobytes()
