"""The small picture of each face that the index keeps. It is all that enrolling needs."""

import sqlite3

from PIL import Image, ImageOps

from fewface.core.errors import NotEnrolledError, PictureError
from fewface.encoders.base import SQUARE
from fewface.gallery.database import DamageError
from fewface.images.alignment import FACE_SIDE, MARGIN
from fewface.images.metadata import bare_file
from fewface.images.reading import read_picture

QUALITY = 85


def crop_file(crop: Image.Image) -> bytes:
    return bare_file(crop, "JPEG", QUALITY)


def read_crop(database: sqlite3.Connection, face: int) -> tuple[bytes, Image.Image]:
    """The aligned face with its margin, as a gallery stores it: a file, and its pixels."""
    query = "SELECT CAST(picture AS BLOB) FROM crops WHERE face = ?"
    if not (found := database.execute(query, [face]).fetchone() if 0 < face < 2**63 else None):
        raise NotEnrolledError(f"The index has no face {face}; it may have been erased.")
    try:
        crop = read_picture(found[0]).image
    except PictureError as error:
        raise DamageError(f"the crop of face {face} cannot be read") from error
    if crop.width > FACE_SIDE:
        return found[0], crop
    # Format 1 kept no margin.
    crop = ImageOps.expand(crop, MARGIN, "grey")
    return crop_file(crop), crop


def thumbnail(database: sqlite3.Connection, face: int) -> bytes:
    return crop_file(read_crop(database, face)[1].crop(SQUARE))
