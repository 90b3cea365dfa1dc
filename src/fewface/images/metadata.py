"""A picture's orientation and XMP, and files without their metadata."""

import io
import re
import struct
import zlib
from collections.abc import Iterator
from contextlib import suppress
from typing import Any

from PIL import ExifTags, Image

_TRANSPOSES = {
    2: Image.Transpose.FLIP_LEFT_RIGHT,
    3: Image.Transpose.ROTATE_180,
    4: Image.Transpose.FLIP_TOP_BOTTOM,
    5: Image.Transpose.TRANSPOSE,
    6: Image.Transpose.ROTATE_270,
    7: Image.Transpose.TRANSVERSE,
    8: Image.Transpose.ROTATE_90,
}
# The orientations that mirror nothing, and the quarter turns anticlockwise that they ask for.
QUARTER_TURNS = {1: 0, 8: 1, 3: 2, 6: 3}
MAX_XMP_BYTES = 2**25

# Tag 0112, holding one short number, in either byte order.
_ORIENTATION_ENTRY = re.compile(rb"\x12\x01\x03\0\x01\0\0\0(.)|\x01\x12\0\x03\0\0\0\x01\0(.)")
# A marker and a length. Segments follow one another up to the pixels' marker, DA.
_JPEG_SEGMENT = re.compile(rb"(?s)\xff+([^\xda\xff])(..)")
# The keyword, whether the text is compressed, how, its language, and the keyword's translation.
_PNG_XMP = re.compile(rb"(?s)iTXtXML:com\.adobe\.xmp\0(.).[^\0]*\0[^\0]*\0")


def upright(image: Image.Image, orientation: int) -> Image.Image:
    return image.transpose(_TRANSPOSES[orientation]) if orientation > 1 else image


def upright_size(size: tuple[int, int], orientation: int) -> tuple[int, int]:
    return size[::-1] if orientation > 4 else size


def read_orientation(image: Image.Image) -> int:
    """The orientation in an image's EXIF or XMP, or 1 if none can be read."""
    # Pillow raises errors of many kinds for malformed EXIF.
    with suppress(Exception):
        return as_orientation(image.getexif()[ExifTags.Base.Orientation])
    # It also gives up at the first tag that points nowhere, so look for this one's bytes.
    found = _ORIENTATION_ENTRY.search(image.info.get("exif") or b"")
    return as_orientation(found[1] or found[2]) if found else 1


def as_orientation(value: Any) -> int:
    """Programs store it as any type of number, or as text."""
    return next((n for n in _TRANSPOSES if value in (n, str(n), bytes([n]))), 1)


def bare_file(image: Image.Image, format_name: str, quality: int) -> bytes:
    """The pixels as a file, with none of the metadata that came with them."""
    file = io.BytesIO()
    Image.frombytes(image.mode, image.size, image.tobytes()).save(
        file, format_name, quality=quality
    )
    return file.getvalue()


def strip(content: bytes, format_name: str) -> tuple[bytes, bytes]:
    """A file with only what its pixels need, and the EXIF that was taken out of it."""
    if format_name in {"AVIF", "HEIF"}:
        # These state their orientation apart from the EXIF, and skip an item of unknown type.
        return re.sub(rb"(?s)(infe.{8,10})Exif", rb"\1skip", content), b""
    if format_name not in _SPLITTERS:
        return content, b""
    parts = list(_SPLITTERS[format_name](content))
    exif = next((body for kind, body in parts if kind == "exif"), b"")
    return b"".join(body for kind, body in parts if kind == "pixels"), exif


def find_xmp(content: bytes, format_name: str) -> bytes | None:
    """The XMP packet of a JPEG or PNG whose other metadata may be malformed."""
    return next((body for kind, body in _SPLITTERS[format_name](content) if kind == "xmp"), None)


def _split_jpeg(content: bytes) -> Iterator[tuple[str, bytes]]:
    at = 2
    yield "pixels", content[:at]
    while found := _JPEG_SEGMENT.match(content, at):
        at = found.start(2) + int.from_bytes(found[2])
        marker, body = found[1][0], content[found.end() : at]
        # Markers from E0 on are metadata, of which two say how the colours are coded.
        if marker < 0xE0 or (body.startswith((b"JFIF", b"Adobe")) and len(body) >= 12):
            yield "pixels", content[found.start() : at]
        elif body.startswith(b"Exif\0\0"):
            yield "exif", body
        elif body.startswith(b"http://ns.adobe.com/xap/1.0/\0"):
            yield "xmp", body.partition(b"\0")[2]
    yield "pixels", content[at:]


def _split_png(content: bytes) -> Iterator[tuple[str, bytes]]:
    at = 8
    yield "pixels", content[:at]
    while at + 8 <= len(content):
        length, kind = struct.unpack_from(">I4s", content, at)
        chunk, at = content[at : at + length + 12], at + length + 12
        if kind in {b"IHDR", b"PLTE", b"tRNS", b"IDAT", b"IEND"}:
            yield "pixels", chunk
        elif kind == b"eXIf":
            yield "exif", chunk[8:-4]
        elif found := _PNG_XMP.match(chunk, 4):
            packet = chunk[found.end() : -4]
            with suppress(zlib.error):
                inflate = zlib.decompressobj().decompress
                yield "xmp", inflate(packet, MAX_XMP_BYTES) if found[1] == b"\1" else packet


_SPLITTERS = {"JPEG": _split_jpeg, "PNG": _split_png}
