"""Uploaded pictures, which stay in memory, and the copy of one that a browser can show."""

import io

from fastapi import UploadFile
from starlette.formparsers import MultiPartParser

from fewface.core.text import printable
from fewface.images.reading import Picture
from fewface.images.uris import picture_uri
from fewface.server.guard import MAX_BODY
from fewface.server.schemas import Preview

PREVIEW_SIDE = 2000

# By default any upload over a megabyte would be written to a temporary file.
MultiPartParser.spool_max_size = MAX_BODY


class Upload(io.BytesIO):
    """An upload's bytes. The sender's file name serves in messages, and is never a path."""

    def __init__(self, upload: UploadFile) -> None:
        super().__init__(upload.file.read())
        # Browsers and curl write a quotation mark in this way, and escape nothing else that shows.
        self.name = printable((upload.filename or "the picture").replace("%22", '"')[-255:])


def preview_of(picture: Picture) -> Preview:
    """Browsers cannot show TIFF, PGM or HEIC, and may not turn a picture as it was read."""
    image = picture.preview
    if max(image.size) > PREVIEW_SIDE:
        image = image.copy()
        image.thumbnail((PREVIEW_SIDE, PREVIEW_SIDE))
    return Preview(size=picture.size, uri=picture_uri(image))
