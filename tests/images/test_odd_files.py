"""Good pixels are read, whatever stands around them."""

import io
import shutil
import struct
import subprocess
import sys
import zlib

import cv2
import numpy as np
import pillow_heif
import pytest
import tifffile
from hypothesis import given, settings
from hypothesis import strategies as st
from PIL import Image, ImageOps
from skimage import data

from fewface.core.errors import PictureError
from fewface.images.alignment import Transform, cut
from fewface.images.reading import read_picture, read_xmp

pytestmark = pytest.mark.filterwarnings("ignore")

RGB = np.ascontiguousarray(data.astronaut()[60:156, 190:254])
UPRIGHT = Image.fromarray(RGB)
SIDEWAYS = UPRIGHT.rotate(90, expand=True)
TURN = (274, 3, 1, b"\6\0\0\0")


def saved(image, format_name, **options):
    image.save(file := io.BytesIO(), format_name, **options)
    return file.getvalue()


def tiff(pixels, **options):
    tifffile.imwrite(file := io.BytesIO(), pixels, **options)
    return file.getvalue()


def exif(*entries):
    table = b"".join(struct.pack("<HHI4s", *entry) for entry in sorted(entries))
    return b"Exif\0\0II*\0" + struct.pack("<IH", 8, len(entries)) + table + bytes(4)


def is_upright(content):
    pixels = np.asarray(read_picture(content).image.convert("RGB"), int)
    return pixels.shape == RGB.shape and np.abs(pixels - RGB).mean() < 4


odd_tags = st.tuples(
    st.sampled_from([271, 282, 283, 296, 306, 330, 700, 34665, 34675, 34853]),
    st.integers(0, 13),
    st.sampled_from([0, 1, 2, 3, 4, 10**6]),
    st.sampled_from([b"72\0\0", b"\0\0\x80?", bytes(4), b"\x08\0\0\0", b"\xff" * 4]),
)


@settings(max_examples=150)
@given(st.sampled_from(["JPEG", "PNG", "WEBP"]), odd_tags)
def test_a_tag_of_any_type_leaves_the_orientation_in_force(format_name, tag):
    assert is_upright(saved(SIDEWAYS, format_name, exif=exif(TURN, tag), quality=95))


@settings(max_examples=100)
@given(st.sampled_from([None, "zlib"]), odd_tags)
def test_a_tiff_may_have_such_a_tag_too(compression, tag):
    extra = [(274, 3, 1, 6), (65000, 3, 1, 0)]
    content = tiff(np.asarray(SIDEWAYS), compression=compression, extratags=extra)
    spare = struct.pack("<HHI4s", 65000, 3, 1, bytes(4))
    assert spare in content
    assert is_upright(content.replace(spare, struct.pack("<HHI4s", *tag)))


@pytest.mark.parametrize("entry", [(2, 2, b"6\0\0\0"), (4, 1, b"\6\0\0\0"), (1, 1, b"\6\0\0\0")])
def test_the_orientation_itself_may_have_another_type(entry):
    assert is_upright(saved(SIDEWAYS, "JPEG", exif=exif((274, *entry)), quality=95))


@pytest.mark.parametrize("format_name", ["JPEG", "PNG", "WEBP"])
@pytest.mark.parametrize("content", [b"Exif\0\0garbagegarbage", exif((274, 3, 1, b"\x09\0\0\0"))])
def test_exif_that_says_nothing_is_passed_over(format_name, content):
    assert is_upright(saved(UPRIGHT, format_name, exif=content, quality=95))


@pytest.mark.parametrize("format_name", ["AVIF", "HEIF"])
def test_avif_and_heic_are_turned_once_even_with_ruined_exif(format_name):
    file = io.BytesIO()
    if format_name == "AVIF":
        SIDEWAYS.save(file, "AVIF", exif=exif(TURN, (271, 2, 2, b"a\0\0\0")), quality=95, speed=10)
    else:
        pillow_heif.from_bytes("RGB", SIDEWAYS.size, SIDEWAYS.tobytes()).save(
            file, exif=exif(TURN), quality=95
        )
    content = file.getvalue()
    assert is_upright(content) and read_picture(content).orientation == 6
    assert content.count(b"II*\0") == 1
    assert is_upright(content.replace(b"II*\0", b"junk"))


def chunk(kind, body, checksum=None):
    checksum = zlib.crc32(kind + body) if checksum is None else checksum
    return struct.pack(">I", len(body)) + kind + body + struct.pack(">I", checksum)


LARGE = zlib.compress(b" " * 1_200_000)
CHUNKS = {
    "large XMP": chunk(b"iTXt", b"XML:com.adobe.xmp\0\1\0\0\0" + LARGE),
    "large comment": chunk(b"zTXt", b"Comment\0\0" + LARGE),
    "large profile": chunk(b"iCCP", b"icc\0\0" + LARGE),
    "unknown compression": chunk(b"zTXt", b"Comment\0\7text"),
    "short resolution": chunk(b"pHYs", b"\0"),
    "wrong checksum": chunk(b"tEXt", b"Title\0Holiday", 0),
}


@pytest.mark.parametrize("kind", CHUNKS)
@pytest.mark.parametrize("at", [33, -12], ids=["before the pixels", "after them"])
def test_a_png_may_have_bad_or_large_metadata(kind, at):
    content = saved(SIDEWAYS, "PNG", exif=exif(TURN))
    assert is_upright(content[:at] + CHUNKS[kind] + content[at:])


@pytest.mark.parametrize(
    ("marker", "body"),
    [
        (0xE0, b"JFIF"),
        (0xE2, b"ICC_PROFILE\0"),
        (0xE2, b"MPF\0garbagegarbage"),
        (0xED, b"Photoshop 3.0\08BIM\4\4"),
        (0xEE, b"Adobe"),
    ],
)
def test_a_jpeg_may_have_a_malformed_segment(marker, body):
    content = saved(SIDEWAYS, "JPEG", exif=exif(TURN), quality=95)
    segment = struct.pack(">BBH", 0xFF, marker, len(body) + 2) + body
    assert is_upright(content[:2] + segment + content[2:])


@pytest.mark.parametrize("suffix", ["jpg", "png", "tif", "webp", "avif", "heic"])
def test_embedded_xmp_is_read_as_exiftool_wrote_it(suffix, tmp_path):
    if not shutil.which("exiftool"):
        pytest.skip("ExifTool is not on the PATH")
    path = tmp_path / f"a.{suffix}"
    (pillow_heif.from_pillow(UPRIGHT) if suffix == "heic" else UPRIGHT).save(path)
    assert read_xmp(path) is None
    subprocess.run(["exiftool", "-q", "-XMP:PersonInImage=Zoë", path], check=True)
    assert read_xmp(path) == subprocess.check_output(["exiftool", "-b", "-XMP", path])


def test_large_xmp_is_read_whole(tmp_path):
    content = saved(UPRIGHT, "PNG")
    (tmp_path / "a.png").write_bytes(content[:-12] + CHUNKS["large XMP"] + content[-12:])
    assert read_xmp(tmp_path / "a.png") == zlib.decompress(LARGE)


def with_corner(value):
    pixels = np.float32(RGB / 255)
    pixels[0, 0] = value
    return pixels


def after_a_thumbnail(**options):
    with tifffile.TiffWriter(file := io.BytesIO(), bigtiff=options.pop("big", False)) as writer:
        writer.write(RGB[::4, ::4], **options)
        writer.write(RGB, compression="zlib")
    return file.getvalue()


TIFFS = {
    "16-bit floats": lambda: tiff(np.float16(RGB / 255), photometric="rgb"),
    "32-bit floats": lambda: tiff(np.float32(RGB / 255), photometric="rgb", compression="zlib"),
    "64-bit floats to 255": lambda: tiff(np.float64(RGB), photometric="rgb", byteorder=">"),
    "planes": lambda: tiff(
        np.float32(RGB).transpose(2, 0, 1), photometric="rgb", planarconfig="separate"
    ),
    "by OpenCV": lambda: cv2.imencode(".tif", np.float32(RGB[..., ::-1] / 255))[1].tobytes(),
    "a missing pixel": lambda: tiff(with_corner(np.nan), photometric="rgb"),
    "a highlight": lambda: tiff(with_corner(40), photometric="rgb"),
    "from -1 to 1": lambda: tiff(with_corner((0, 1, 1)) * 2 - 1, photometric="rgb"),
    "a thumbnail first": after_a_thumbnail,
    "a marked thumbnail first": lambda: after_a_thumbnail(subfiletype=1, big=True),
    "inside its thumbnail's page": lambda: after_a_thumbnail(subfiletype=1, subifds=1),
    "a slightly larger second page": lambda: saved(
        UPRIGHT, "TIFF", save_all=True, append_images=[SIDEWAYS.resize((100, 70))]
    ),
}


@pytest.mark.parametrize("kind", TIFFS)
def test_every_kind_of_tiff_gives_its_main_picture(kind):
    assert is_upright(TIFFS[kind]())


def test_a_tiff_that_cannot_be_decoded_is_not_called_damaged():
    content = tiff(np.zeros((8, 8, 7), np.float32), planarconfig="contig", photometric=1)
    with pytest.raises(PictureError, match="kind of TIFF is not supported"):
        read_picture(content)


@pytest.mark.parametrize("format_name", ["JPEG", "PNG", "TIFF", "BMP"])
def test_our_size_limit_holds_and_not_pillows(format_name, monkeypatch):
    monkeypatch.setattr(Image, "MAX_IMAGE_PIXELS", 100)
    assert is_upright(
        saved(UPRIGHT, format_name, quality=95)
        if format_name == "JPEG"
        else saved(UPRIGHT, format_name)
    )


def test_a_pillow_image_with_odd_exif_is_read_too():
    content = saved(
        SIDEWAYS, "JPEG", exif=exif(TURN, (282, 2, 3, b"72\0\0")), dpi=(9, 9), quality=95
    )
    assert is_upright(Image.open(io.BytesIO(content)))


def test_reading_changes_no_setting_of_pillows(tmp_path):
    pillow_heif.from_pillow(UPRIGHT).save(tmp_path / "a.heic")
    program = """
from PIL import Image
state = lambda: (Image.MAX_IMAGE_PIXELS, Image.core.get_block_size(), "HEIF" in Image.OPEN)
before = state()
from fewface.images.reading import read_picture
read_picture("a.heic")
assert state() == before
"""
    subprocess.run([sys.executable, "-c", program], cwd=tmp_path, check=True)


@pytest.mark.parametrize("orientation", range(1, 9))
def test_a_large_jpeg_gives_nearly_the_same_crops_without_being_decoded_whole(orientation):
    stored = Image.fromarray(np.tile(RGB, (4, 61, 1))[:, :3901])
    content = saved(stored, "JPEG", exif=exif((274, 3, 1, bytes([orientation, 0, 0, 0]))))
    whole, picture = ImageOps.exif_transpose(Image.open(io.BytesIO(content))), read_picture(content)
    assert (picture.size, picture.scale) == (whole.size, 1)
    for step, tolerance in [(4, 9), (0.5 + 0.1j, 1.5)]:
        window = Transform(step, 100 + 90j)
        ours, theirs = picture.cut(window, (60, 60)), cut(whole, window, (60, 60))
        assert np.abs(np.asarray(ours, int) - theirs).mean() < tolerance
    assert picture.image.tobytes() == whole.tobytes()


@pytest.mark.parametrize(("orientation", "width"), [(6, 3901), (1, 6100)])
def test_a_tiled_heic_is_as_libheif_decodes_it(orientation, width):
    stored = Image.fromarray(np.tile(data.astronaut(), (1, 12, 1))[:300, :width])
    pillow_heif.from_bytes("RGB", stored.size, stored.tobytes()).save(
        file := io.BytesIO(),
        exif=exif((274, 3, 1, bytes([orientation, 0, 0, 0]))),
        tile_size=256,
        enc_params={"preset": "ultrafast"},
    )
    whole, picture = pillow_heif.open_heif(file).to_pillow(), read_picture(file)
    assert (picture.size, picture.orientation) == (whole.size, orientation)
    assert max(picture.preview.size) == (width + 1) // 2
    whole = whole.reduce(round(picture.scale))
    assert np.abs(np.asarray(picture.image, int) - whole).mean() < 1.5
    window = Transform(0.5 + 0.1j, 100 + 90j)
    ours, theirs = picture.cut(window, (60, 60)), cut(whole, window, (60, 60))
    assert np.abs(np.asarray(ours, int) - theirs).mean() < 1.5
    with pytest.raises(PictureError, match="damaged"):
        read_picture(file.getvalue()[: file.getbuffer().nbytes // 2])
