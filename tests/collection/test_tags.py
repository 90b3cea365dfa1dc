import os

import numpy as np
import pillow_heif
import pytest
from hypothesis import given
from hypothesis import strategies as st
from PIL import Image, ImageOps

from fewface.collection.rdf import NAMESPACES
from fewface.collection.regions import Area, Layout
from fewface.collection.xmp import Xmp, set_name
from fewface.core.faces import Box
from fewface.images.reading import read_picture
from tests.collection.album import (
    exiftool,
    found,
    group_of,
    metadata,
    needs_exiftool,
    photo_of,
    region_argument,
)

# What turns an upright picture into the pixels that are stored under each orientation.
TO_STORED = {
    2: Image.Transpose.FLIP_LEFT_RIGHT,
    3: Image.Transpose.ROTATE_180,
    4: Image.Transpose.FLIP_TOP_BOTTOM,
    5: Image.Transpose.TRANSPOSE,
    6: Image.Transpose.ROTATE_90,
    7: Image.Transpose.TRANSVERSE,
    8: Image.Transpose.ROTATE_270,
}
# Where the two people of the album's shared photo are, and its size.
ANN, BOB, SIZE = (0.19, 0.45, 0.22, 0.55), (0.6, 0.45, 0.22, 0.55), (370, 180)


def as_stored(upright, orientation):
    return upright.transpose(TO_STORED[orientation]) if orientation > 1 else upright


def area_by_painting(box, size, orientation):
    """An oracle with no geometry of ours: paint the box, turn the picture, and find the paint."""
    mask = Image.new("L", size)
    mask.paste(255, (box.x, box.y, box.x + box.width, box.y + box.height))
    mask = as_stored(mask, orientation)
    left, top, right, bottom = np.divide(mask.getbbox(), mask.size * 2)
    return (left + right) / 2, (top + bottom) / 2, right - left, bottom - top


def save_turned(upright, orientation, file):
    exif = Image.Exif()
    exif[0x0112] = orientation
    as_stored(upright, orientation).save(file, exif=exif, quality=95)
    with Image.open(file) as stored:
        shown = ImageOps.exif_transpose(stored)
        assert np.abs(np.asarray(shown, int) - np.asarray(upright)).mean() < 3
        return stored.size


def names_in(file):
    regions = metadata(file)[0].get("RegionInfo", {}).get("RegionList", [])
    return sorted(region.get("Name", "") for region in regions)


@given(st.builds(Box, *[st.integers(-9, 29)] * 2, *[st.integers(10, 40)] * 2), st.integers(1, 8))
def test_areas_are_centres_in_the_stored_pixels(box, orientation):
    layout = Layout(50, 30, orientation)
    area = layout.area_of(box)
    assert area == pytest.approx(area_by_painting(box, (50, 30), orientation))
    assert layout.area_of(layout.box_of(area)) == pytest.approx(area)


@needs_exiftool
def test_exiftool_finds_our_regions_in_every_orientation(empty, orl, tmp_path):
    (folder := tmp_path / "turned").mkdir()
    files = [folder / f"{orientation}.jpg" for orientation in range(1, 9)]
    pictures = [photo_of(orl, (1, n), (30 + n, 1)) for n in range(1, 9)]
    sizes = list(map(save_turned, pictures, range(1, 9), files))
    originals = [file.read_bytes() for file in files]
    empty.scan(folder)
    empty.enroll(name := 'Zoë <O\'Neil> & "Co"', empty.groups()[0].id)
    assert empty.tag().written == 8

    tagged = zip(empty.search(name), metadata(*(f"{f}.xmp" for f in files)), sizes, strict=True)
    for orientation, (hit, tags, size) in enumerate(tagged, 1):
        [region], drawn_on = (
            tags["RegionInfo"]["RegionList"],
            tags["RegionInfo"]["AppliedToDimensions"],
        )
        assert (region["Name"], region["Type"]) == (name, "Face")
        assert (drawn_on["W"], drawn_on["H"]) == size
        painted = area_by_painting(hit.faces[0].box, SIZE, orientation)
        assert [region["Area"][key] for key in "XYWH"] == pytest.approx(painted, abs=1e-5)
    assert [file.read_bytes() for file in files] == originals
    assert "Warning" not in exiftool("-validate", "-warning", "-a", f"{files[0]}.xmp")


@needs_exiftool
@pytest.mark.parametrize("place", ["embedded", "sidecar"])
def test_we_learn_exiftools_regions_in_every_orientation(empty, orl, tmp_path, place):
    (folder := tmp_path / "turned").mkdir()
    commands = []
    for n in range(1, 9):
        # With a face in each corner, any wrong turn or mirroring lands on somebody else.
        picture = Image.new("RGB", (300, 360))
        picture.paste(photo_of(orl, (n, 1), (31, n)))
        picture.paste(photo_of(orl, (32, n), (33, n)), (0, 180))
        size = save_turned(picture, n, file := folder / f"{n}.jpg")
        area = area_by_painting(Box(25, 20, 92, 112), picture.size, n)
        target = (
            file if place == "embedded" else f"{file}.xmp" if n % 2 else file.with_suffix(".xmp")
        )
        commands += [
            region_argument(size, (f"s{n}", area)),
            "-overwrite_original",
            target,
            "-execute",
        ]
    exiftool(*commands[:-1])
    report = empty.scan(folder, learn_tags=True)
    assert (report.learnt, report.problems) == ({f"s{n}": 1 for n in range(1, 9)}, [])
    for n in range(1, 9):
        assert empty.recognizer.identify(photo_of(orl, (n, 1)))[0].label == f"s{n}"
    assert empty.scan(folder, learn_tags=True).learnt == {}


@needs_exiftool
def test_all_else_in_a_sidecar_stays_and_so_do_names_that_people_gave(named, album):
    sidecar = album / "s1+s2-7.xmp"
    other = ["-Rating=4", "-Subject=lake", "-Description=two\nlines", "-GPSLatitude=48.1"]
    exiftool(region_argument(SIZE, ("Annie", ANN), (None, BOB)), *other, sidecar)
    [before] = metadata("-XMP:all", sidecar)
    report = named.tag()
    assert (report.written, report.overruled, report.problems) == (12, 1, [])
    assert names_in(sidecar) == ["Annie", "Bob"]
    assert not (album / "s1+s2-7.jpg.xmp").exists()
    assert (named.tag().written, named.tag().unchanged) == (0, 12)

    named.recognizer.forget("Bob")
    named.tag()
    [after] = metadata("-XMP:all", sidecar)
    assert after == before
    assert not list(album.glob("s2-*.xmp"))
    assert b"s2-1.jpg" not in named.path.read_bytes()


@needs_exiftool
def test_our_names_follow_the_gallery_until_a_person_edits_them(named, album):
    named.tag()
    edited = album / "s1-1.jpg.xmp"
    exiftool("-overwrite_original", "-RegionName=Granny", edited)
    named.recognizer.rename("Ann", "Anna")
    named.tag()
    assert (names_in(edited), names_in(album / "s1-2.jpg.xmp")) == (["Granny"], ["Anna"])
    named.recognizer.rename("Bob", "Robert")
    assert set(named.scan(album, learn_tags=True).learnt) <= {"Granny"}
    assert named.recognizer.labels == ["Anna", "Granny", "Robert"]


@needs_exiftool
def test_a_name_inside_the_photo_is_neither_overridden_nor_hidden(named, album):
    exiftool("-overwrite_original", region_argument(SIZE, ("Annie", ANN)), album / "s1+s2-7.jpg")
    assert "scan again" in named.tag().problems[0].reason
    assert named.scan(album).faces == 0
    named.tag()
    assert names_in(album / "s1+s2-7.jpg.xmp") == ["Annie", "Bob"]


def test_the_sidecar_of_a_raw_twin_is_not_written(named, album):
    (album / "s1-1.CR2").write_bytes(b"raw")
    named.tag(short_names=True)
    assert {file.name for file in album.glob("s1-[12].*xmp")} == {"s1-1.jpg.xmp", "s1-2.xmp"}


ENTITIES = """<!DOCTYPE x [<!ENTITY a "ha"><!ENTITY b "&a;&a;&a;&a;">]>
<rdf:RDF xmlns:rdf="http://www.w3.org/1999/02/22-rdf-syntax-ns#">&b;</rdf:RDF>"""
# As Lightroom and digiKam spell structs: fields are attributes, with or without a description.
IN_ATTRIBUTES = """<?xpacket begin="" id="W5M0MpCehiHzreSzNTczkc9d"?><!-- mine -->
<x:xmpmeta xmlns:x="adobe:ns:meta/"><r:RDF xmlns:r="http://www.w3.org/1999/02/22-rdf-syntax-ns#">
<r:Description r:about="" xmlns:m="http://www.metadataworkinggroup.com/schemas/regions/"
 xmlns:a="http://ns.adobe.com/xmp/sType/Area#" xmlns:d="http://ns.adobe.com/xap/1.0/sType/Dimensions#"
 xmlns:p="http://ns.adobe.com/photoshop/1.0/" p:Headline="two&#10;lines">
<m:Regions><r:Description><m:AppliedToDimensions d:w="440" d:h="360" d:unit="pixel"/>
<m:RegionList><r:Seq>
<r:li><r:Description m:Name="José" m:Type="Face"><m:Area a:x="0.3" a:y="0.4" a:w="0.2" a:h="0.5"/>
</r:Description></r:li>
<r:li><r:Description m:Name="Rex" m:Type="Pet"><m:Area a:x="0.9" a:y="0.9"/></r:Description></r:li>
</r:Seq></m:RegionList></r:Description></m:Regions></r:Description></r:RDF></x:xmpmeta>
<?xpacket end="w"?>"""


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
def test_other_spellings_are_read_and_kept(encoding):
    document = Xmp(IN_ATTRIBUTES.encode(encoding))
    set_name(document.add(Area(0.7, 0.5, 0.1, 0.1), Layout(220, 180, 1)), "Bob", automatic=True)
    data = document.to_bytes()
    assert [region[:3] for region in Xmp(data).regions()] == [
        ((0.3, 0.4, 0.2, 0.5), "José", False),
        ((0.7, 0.5, 0.1, 0.1), "Bob", True),
    ]
    for kept in (b"<!-- mine -->", b'p:Headline="two&#10;lines"', b'"Rex"', b'<?xpacket end="w"?>'):
        assert kept in data


def test_a_broken_sidecar_is_reported_and_left_alone(photos, album):
    broken = {
        IN_ATTRIBUTES[:400]: "not well-formed",
        ENTITIES: "entities",
        "<html/>": "not XMP",
        IN_ATTRIBUTES.replace("0.3", "0,3"): "no number",
        IN_ATTRIBUTES.replace("0.3", "66"): "not in shares",
        IN_ATTRIBUTES.replace("440", "200"): "drawn on 200×360",
    }
    sidecars = [album / f"s1-{n}.jpg.xmp" for n in range(1, 7)]
    for sidecar, text in zip(sidecars, broken, strict=True):
        sidecar.write_text(text, "utf-8")
    photos.enroll("Ann", group_of(photos, 1).id)
    for problems in (photos.tag().problems, photos.scan(album, learn_tags=True).problems):
        for problem, sidecar, cause in zip(
            sorted(problems), sidecars, broken.values(), strict=True
        ):
            assert str(sidecar) in problem.reason
            assert cause in problem.reason
    assert [sidecar.read_text("utf-8") for sidecar in sidecars] == list(broken)
    assert (album / "s1+s2-7.jpg.xmp").exists()


def test_tags_do_not_bring_back_someone_forgotten(empty, album):
    (album / "s5-1.jpg.xmp").write_text(IN_ATTRIBUTES, "utf-8")
    assert empty.scan(album, learn_tags=True).learnt == {"José": 1}
    assert "s5-2" in found(empty.search("José"))
    empty.recognizer.forget("José")
    assert empty.scan(album, learn_tags=True).learnt == {}


def with_xmp(file, body):
    spaces = " ".join(f'xmlns:{prefix}="{address}"' for prefix, address in NAMESPACES.items())
    packet = f"<rdf:RDF {spaces}><rdf:Description>{body}</rdf:Description></rdf:RDF>"
    with Image.open(file) as picture:
        picture.copy().save(file, xmp=packet.encode(), quality=92)


@needs_exiftool
def test_a_new_sidecar_says_all_that_its_photo_does_and_follows_it(named, album):
    photo, sidecar = album / "s1-1.jpg", album / "s1-1.jpg.xmp"
    inside = ["-XMP:Rating=5", "-XMP:PersonInImage=Rex", "-XMP:Orientation=3"]
    inside += ["-XMP:ModifyDate=2024:01:01 10:00:00", "-EXIF:DateTimeOriginal=1999:07:14 15:30:00"]
    inside += ["-IPTC:Keywords=Łódź", "-IPTC:Keywords=lake", "-IPTC:CodedCharacterSet=UTF8"]
    inside += ["-IPTC:Credit=AP", "-EXIF:ImageDescription=Zoë's day", "-EXIF:Artist=Bob"]
    inside += ["-EXIF:UserComment=très bien", "-XPTitle=Été", "-EXIF:Orientation=1"]
    exiftool("-overwrite_original", *inside, photo)
    named.scan(album)
    named.tag()
    expected = {"Rating": 5, "PersonInImage": ["Rex", "Ann"], "Subject": ["Łódź", "lake"]}
    expected |= {"Credit": "AP", "Description": "Zoë's day", "Creator": ["Bob"], "Title": "Été"}
    expected |= {"UserComment": "très bien", "DateTimeOriginal": "1999:07:14 15:30:00"}
    [tags] = metadata(sidecar)
    assert {key: tags.get(key) for key in expected} == expected and "Orientation" not in tags
    assert "Warning" not in exiftool("-validate", "-warning", "-a", sidecar)

    exiftool("-overwrite_original", "-XMP:Rating=2", photo)
    named.scan(album)
    assert named.tag().written == 1 and metadata(sidecar)[0]["Rating"] == 2
    named.recognizer.forget("Ann")
    named.tag()
    assert not sidecar.exists()


@needs_exiftool
def test_named_regions_come_first_and_a_crops_stale_ones_go(named, album):
    corner = (0.9, 0.1, 0.1, 0.1)
    stale = region_argument((4032, 3024), (None, corner))
    exiftool("-overwrite_original", stale, album / "s1-1.jpg")
    exiftool(region_argument(SIZE, (None, corner)), album / "s1+s2-7.jpg.xmp")
    named.scan(album)
    assert not named.tag().problems
    cropped, shared = metadata(album / "s1-1.jpg.xmp", album / "s1+s2-7.jpg.xmp")
    assert cropped["RegionInfo"]["AppliedToDimensions"]["W"] == 220
    assert [region["Name"] for region in cropped["RegionInfo"]["RegionList"]] == ["Ann"]
    assert ["Name" in each for each in shared["RegionInfo"]["RegionList"]] == [True, True, False]


@needs_exiftool
def test_microsofts_names_are_learnt_and_not_contradicted(named, album):
    regions = [("Annie", "0.08, 0.17, 0.22, 0.55"), ("Cy", "0.9, 0, 0.1, 0.1")]
    listed = "".join(
        f'<rdf:li MPReg:PersonDisplayName="{name}" MPReg:Rectangle="{place}"/>'
        for name, place in regions
    )
    with_xmp(
        album / "s1+s2-7.jpg",
        '<MP:RegionInfo rdf:parseType="Resource">'
        f"<MPRI:Regions><rdf:Bag>{listed}</rdf:Bag></MPRI:Regions></MP:RegionInfo>",
    )
    named.scan(album)
    assert named.tag().overruled == 1 and names_in(album / "s1+s2-7.jpg.xmp") == ["Bob"]
    named.recognizer.forget("Ann")
    with_xmp(
        album / "s5-1.jpg",
        '<MP:RegionInfo rdf:parseType="Resource"><MPRI:Regions><rdf:Bag>'
        '<rdf:li MPReg:PersonDisplayName="Di" MPReg:Rectangle="0.1, 0.15, 0.4, 0.55"/>'
        "</rdf:Bag></MPRI:Regions></MP:RegionInfo>",
    )
    report = named.scan(album, learn_tags=True)
    assert report.learnt == {"Di": 1}
    assert any("region of Cy" in problem.reason for problem in report.problems)


@needs_exiftool
@pytest.mark.parametrize("drawn_on", ["stored", "upright"])
def test_the_reading_that_lands_on_a_face_is_taken(empty, orl, tmp_path, drawn_on):
    picture = photo_of(orl, (1, 1)).crop((0, 0, 400, 300))
    save_turned(picture, 6, file := tmp_path / "a.jpg")
    area = area_by_painting(Box(25, 20, 92, 112), picture.size, 6 if drawn_on == "stored" else 1)
    exiftool("-overwrite_original", region_argument(picture.size, ("Annie", area)), file)
    report = empty.scan(file, learn_tags=True)
    assert (report.learnt, report.problems) == ({"Annie": 1}, [])


@pytest.mark.parametrize("orientation", range(1, 9))
def test_a_heic_is_turned_by_its_own_boxes_alone(orl, tmp_path, orientation):
    upright, exif = photo_of(orl, (1, 1)), Image.Exif()
    exif[0x0112] = orientation
    stored = as_stored(upright, orientation)
    heic = pillow_heif.from_bytes("RGB", stored.size, stored.tobytes())
    heic.save(file := tmp_path / "a.heic", exif=exif.tobytes(), enc_params={"preset": "ultrafast"})
    picture = read_picture(file.read_bytes().replace(b"MM\0*", b"junk"))
    assert picture.orientation == orientation
    assert np.abs(np.asarray(picture.image, int) - np.asarray(upright)).mean() < 3


@needs_exiftool
def test_what_the_user_added_to_our_region_stays(named, album):
    named.tag()
    sidecar = album / "s1-1.jpg.xmp"
    exiftool("-overwrite_original", "-RegionDescription=at the lake", sidecar)
    named.recognizer.rename("Ann", "Anna")
    for name, change in (("Anna", named.tag), (None, lambda: named.recognizer.forget("Anna"))):
        change()
        named.tag()
        [region] = metadata(sidecar)[0]["RegionInfo"]["RegionList"]
        assert (region.get("Name"), region["Description"]) == (name, "at the lake")
    assert b"Ann" not in sidecar.read_bytes()


@pytest.mark.skipif(not hasattr(os, "geteuid") or os.geteuid(), reason="only root gives files away")
def test_a_sidecar_has_its_photos_owner_and_keeps_its_own(named, album):
    photo, sidecar = album / "s1-1.jpg", album / "s1-1.jpg.xmp"
    os.chown(photo, 1001, 1002)
    photo.chmod(0o640)
    named.tag()
    assert (sidecar.stat().st_uid, sidecar.stat().st_mode & 0o777) == (1001, 0o640)
    os.chown(sidecar, 1003, 1004)
    named.recognizer.rename("Ann", "Anna")
    named.tag()
    assert b"Anna" in sidecar.read_bytes()
    assert (sidecar.stat().st_uid, sidecar.stat().st_gid) == (1003, 1004)


def test_no_link_is_followed_out_of_the_library(named, album, tmp_path):
    (tmp_path / "other.xmp").write_text(IN_ATTRIBUTES, "utf-8")
    (album / "s1-1.jpg.xmp").symlink_to(tmp_path / "other.xmp")
    (album / "s1-2.jpg.xmp").symlink_to(tmp_path / "absent.xmp")
    assert ["link out of" in each.reason for each in named.tag().problems] == [True, True]
    assert (tmp_path / "other.xmp").read_text("utf-8") == IN_ATTRIBUTES
    assert not (tmp_path / "absent.xmp").exists()


def test_nothing_is_written_in_a_library_of_apple_photos(empty, album, tmp_path):
    (bundle := tmp_path / "My.photoslibrary").mkdir()
    album.rename(bundle / "originals")
    empty.scan(bundle)
    empty.enroll("Ann", group_of(empty, 1).id)
    report = empty.tag()
    assert (report.in_bundles, report.problems) == (7, []) and not list(bundle.rglob("*.xmp"))
