"""Which picture formats are read, and the faults in them that Pillow passes over."""

import importlib
import os
import re
from typing import IO

import numpy as np
from PIL import Image, ImageFile

from fewface.core.errors import PictureError
from fewface.images import levels

NAMES = "JPEG, PNG, TIFF, PGM, BMP, GIF, WebP, AVIF or HEIC"
HEAD_BYTES = 32
SUFFIXES = frozenset(
    {".jpg", ".jpeg", ".jpe", ".jfif", ".mpo", ".png", ".tif", ".tiff", ".pgm", ".ppm", ".pbm"}
    | {".pnm", ".bmp", ".gif", ".webp", ".avif", ".heic", ".heif", ".hif"}
)

# Only these decoders ever see users' files: some of Pillow's others run outside programs.
_SIGNATURES = {
    "JPEG": rb"\xff\xd8\xff",
    "PNG": rb"\x89PNG",
    "TIFF": rb"II[*+]\x00|MM\x00[*+]",
    "PPM": rb"P[1-6]\s+[#\d]",
    "BMP": rb"BM.{12}.\x00\x00\x00",
    "GIF": rb"GIF8[79]a",
    "WEBP": rb"RIFF.{4}WEBP",
    "AVIF": rb".{4}ftyp.*avi[fs]",
    "HEIF": rb".{4}ftyp(hei[cxms]|hev[cxms]|m[is]f1)",
}
_DECODERS = {
    "JPEG": ("PIL.JpegImagePlugin", "JpegImageFile"),
    "PNG": ("PIL.PngImagePlugin", "PngImageFile"),
    "TIFF": ("PIL.TiffImagePlugin", "TiffImageFile"),
    "PPM": ("PIL.PpmImagePlugin", "PpmImageFile"),
    "BMP": ("PIL.BmpImagePlugin", "BmpImageFile"),
    "GIF": ("PIL.GifImagePlugin", "GifImageFile"),
    "WEBP": ("PIL.WebPImagePlugin", "WebPImageFile"),
    "AVIF": ("PIL.AvifImagePlugin", "AvifImageFile"),
    "HEIF": ("pillow_heif", "HeifImageFile"),
}


def recognise(head: bytes) -> str | None:
    """Pillow's name for the format of a file that starts with `head`."""
    matching = (name for name, start in _SIGNATURES.items() if re.match(start, head, re.DOTALL))
    return next(matching, None)


def open_as(format_name: str, file: IO[bytes]) -> ImageFile.ImageFile:
    """Read a header. `Image.open` would apply Pillow's size limit, which is below a phone's."""
    module, name = _DECODERS[format_name]
    try:
        decoder = getattr(importlib.import_module(module), name)
    except ImportError:
        raise PictureError("HEIC needs the `heic` extra; install fewface[heic]") from None
    file.seek(0)
    return decoder(file)


def decode_netpbm(image: ImageFile.ImageFile, file: IO[bytes]) -> Image.Image:
    [tile] = image.tile
    file.seek(0)
    if file.read(2) in {b"P5", b"P6"}:
        _check_length(image, file)
    image.load()
    # Pillow stretches a deep PGM with a maximum of its own to 65535, so no guess is needed.
    if image.mode == "I" and isinstance(tile.args, tuple) and tile.args[-1] != 65535:
        return levels.from_array(np.asarray(image, np.float32) / 65535)
    return image


def _check_length(image: ImageFile.ImageFile, file: IO[bytes]) -> None:
    """Refuse a binary PGM or PPM that grew: each inserted byte shifts all later pixels."""
    tile = image.tile[0]
    deep = image.mode == "I" or (isinstance(tile.args, tuple) and int(tile.args[-1]) > 255)
    length = image.width * image.height * len(image.getbands()) * (2 if deep else 1)
    surplus = file.seek(0, os.SEEK_END) - tile.offset - length
    if surplus < 0:
        raise OSError(f"{-surplus:,} of its bytes are missing")
    file.seek(tile.offset - 1)
    header_converted = file.read(1) == b"\r"
    file.seek(tile.offset + length)
    tail = file.read(3)
    harmless = tail == b"\n" or re.match(rb"\n?P[56]", tail)  # a closing newline, or a next image
    if surplus and (header_converted or not harmless):
        raise PictureError(
            f"it is damaged: it has {surplus:,} bytes too many, as when line ends are converted "
            "in a binary file; use an original copy"
        )
