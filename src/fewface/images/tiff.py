"""TIFF, whose main picture need not come first, and whose numbers may be of any type."""

import logging
import sys
from contextlib import suppress
from itertools import islice
from typing import IO, Any

import numpy as np
import tifffile
from PIL import Image
from PIL.TiffImagePlugin import TiffImageFile

from fewface.core.errors import PictureError
from fewface.images import levels
from fewface.images.metadata import as_orientation, upright

_GREY, _RGB, _SENSOR_DATA = 1, 2, (32803, 34892)
_SIGNED, _FLOAT = 2, 3
# A thumbnail stands at the front, so a long document need not be walked.
_MAX_PAGES = 16

# Its remarks on odd tags would go to standard error in a program that has set up no logging.
logging.getLogger("tifffile").addHandler(logging.NullHandler())


class Page:
    """A TIFF's first page that is no thumbnail of another."""

    def __init__(self, file: IO[bytes]) -> None:
        self._file = file
        file.seek(0)
        tops: list[Any] = list(islice(tifffile.TiffFile(file, name="tiff").pages, _MAX_PAGES))
        pages = []
        for top in tops:
            pages.append(top)
            with suppress(tifffile.TiffFileError):
                pages += islice(top.pages or (), _MAX_PAGES)
        pages = [page for page in pages if page.photometric not in _SENSOR_DATA] or pages
        areas = [page.imagewidth * page.imagelength for page in pages]
        if not any(areas):
            raise OSError("its TIFF header cannot be read")
        self._page = next(
            page
            for page, area in zip(pages, areas, strict=True)
            if area == max(areas) or (4 * area > max(areas) and not page.is_reduced)
        )
        self.size: tuple[int, int] = self._page.imagewidth, self._page.imagelength
        self.orientation = as_orientation(self._page.tags.valueof("Orientation"))

    def decode(self) -> Image.Image:
        """The upright pixels. Pillow has the decompressors, and tifffile every type of number."""
        try:
            image = self._by_pillow()
        except Exception as error:  # noqa: BLE001 (odd tags make Pillow raise errors of any kind)
            return upright(self._from_numbers(self._by_tifffile(error)), self.orientation)
        if image.mode in {"F", "I"}:
            return self._from_numbers(np.asarray(image))
        # A camera's 12 bits lie mostly in the low bytes, which Pillow drops.
        deep = image.mode == "RGB" and self._page.bitspersample == 16
        if deep and np.max(image.getextrema()) < 64:
            low = self._by_pillow(swap_bytes=True)
            return levels.from_array(np.asarray(image, np.uint16) << 8 | np.asarray(low))
        return image

    def _by_pillow(self, swap_bytes: bool = False) -> Image.Image:
        if self._page.is_subifd:
            raise SyntaxError("Pillow reads no page inside another")
        self._file.seek(0)
        image = TiffImageFile(self._file)
        image.seek(self._page.index)
        # With its memory already there, Pillow does not apply its own limit, which is below ours.
        image.im = Image.new(image.mode, self.size, None).im
        if swap_bytes:
            other = {"L": "B", "B": "L", "N": "B" if sys.byteorder == "little" else "L"}
            image.tile = [
                tile._replace(args=(f"RGB;16{other[tile.args[0][-1]]}", *tile.args[1:]))
                for tile in image.tile
                if isinstance(tile.args, tuple)
            ]
        image.load()
        return image

    def _by_tifffile(self, pillows_error: Exception) -> np.ndarray:
        page = self._page
        if (
            page.photometric not in {_GREY, _RGB}
            or page.samplesperpixel > 4
            or page.compression not in tifffile.TIFF.DECOMPRESSORS
            or page.predictor not in tifffile.TIFF.UNPREDICTORS
        ):
            if not isinstance(pillows_error, SyntaxError):
                raise pillows_error
            raise PictureError("this kind of TIFF is not supported; save it with 8 or 16 bits")
        array = np.moveaxis(page.asarray(), 0, -1) if page.axes.startswith("S") else page.asarray()
        return array[..., 0] if array.shape[2:] == (2,) else array

    def _from_numbers(self, array: np.ndarray) -> Image.Image:
        """Floats and signed integers have no agreed range, and NaN marks a missing pixel."""
        if self._page.sampleformat in {_SIGNED, _FLOAT}:
            array = np.nan_to_num(array, posinf=0, neginf=0)
            lowest, highest = float(array.min()), float(array.max())
            if lowest < -0.25 * highest:
                array = (array.astype(np.float32) - lowest) / max(highest - lowest, 1e-30)
            elif array.dtype.kind == "f" and highest >= 2 and np.percentile(array, 90) < 2:
                # Highlights brighter than white, in a picture of 0–1.
                array = array.clip(0, 1)
        return levels.from_array(array)
