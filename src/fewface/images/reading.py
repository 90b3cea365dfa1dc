"""The one place where a file, bytes or an array becomes upright 8-bit pixels."""

import io
import math
import os
import threading
from collections.abc import Iterator
from contextlib import AbstractContextManager, contextmanager, nullcontext, suppress
from functools import partial
from pathlib import Path
from typing import IO, TypeAlias

import numpy as np
from PIL import Image, ImageFile

from fewface.core.errors import PictureError
from fewface.images import formats, heic, levels, metadata
from fewface.images.picture import LazyPicture
from fewface.images.picture import Picture as Picture

PictureSource: TypeAlias = str | os.PathLike[str] | bytes | IO[bytes] | Image.Image | np.ndarray

MAX_PIXELS = 250_000_000
# Larger pictures are shrunk by a whole factor, to no less than this on their long side.
WORKING_SIDE = 3000
# A JPEG is first decoded at half its working size, if that leaves the detector this much.
PREVIEW_SIDE = 1900

# Huge pictures are decoded one at a time, so that memory does not grow with the cores.
_HUGE_PIXELS = 16_000_000
_huge_picture = threading.Lock()


def describe(source: PictureSource, otherwise: str = "the picture") -> str:
    """A path, or the name of an open file."""
    name = source if isinstance(source, str | os.PathLike) else getattr(source, "name", None)
    return os.fspath(name) if isinstance(name, str | os.PathLike) else otherwise


def read_picture(source: PictureSource, name: str | None = None) -> Picture:
    """Read `source`, or raise a PictureError that calls it `name`."""
    with _explaining(name or describe(source)):
        if isinstance(source, np.ndarray):
            _check_array(source)
            return _as_picture(levels.from_array(source), 1)
        if isinstance(source, Image.Image):
            _check_size(source.size)
            return _as_picture(source.copy(), metadata.read_orientation(source))
        with _open_binary(source) as file:
            return _read(file)


def read_file(path: Path) -> bytes:
    """A picture's file, undecoded, once it has been found to start as a picture does."""
    with _explaining(str(path)), _open_binary(path) as file:
        _recognise(file)
        return _content(file)


def read_xmp(path: Path) -> bytes | None:
    """The XMP packet that is embedded in a picture's file. No pixel is decoded."""
    with _explaining(str(path)), _open_binary(path) as file:
        format_name = _recognise(file)
        if format_name == "JPEG":
            # This reads only the header, but gives up at any malformed metadata.
            with suppress(Exception):
                return formats.open_as(format_name, file).info.get("xmp")
        if format_name in {"JPEG", "PNG"}:
            return metadata.find_xmp(_content(file), format_name)
        return formats.open_as(format_name, file).info.get("xmp") or None


@contextmanager
def _explaining(name: str) -> Iterator[None]:
    try:
        yield
    except PictureError as error:
        raise PictureError(f"Cannot read {name}: {error}.") from None
    except (Image.DecompressionBombError, Image.DecompressionBombWarning, MemoryError):
        raise PictureError(f"Cannot read {name}: it is too large; scale it down.") from None
    except Exception as error:
        if isinstance(error, OSError) and error.filename is not None:
            raise PictureError(f"Cannot read {name}: {error.strerror}; check the path.") from None
        # Decoders raise errors of every kind, and one picture must not end a run.
        raise PictureError(
            f"Cannot read {name}: it is truncated or damaged ({error}); use another copy."
        ) from error


def _open_binary(
    source: str | os.PathLike[str] | bytes | IO[bytes],
) -> AbstractContextManager[IO[bytes]]:
    if isinstance(source, bytes):
        return io.BytesIO(source)
    if not isinstance(source, str | os.PathLike):
        if not hasattr(source, "seek"):
            raise PictureError("give a path, bytes, a Pillow image or an RGB array")
        source.seek(0)
        return nullcontext(source)
    if Path(source).is_dir():
        raise PictureError("it is a folder; give a picture")
    return Path(source).open("rb")


def _content(file: IO[bytes]) -> bytes:
    file.seek(0)
    return file.read()


def _recognise(file: IO[bytes]) -> str:
    head = file.read(formats.HEAD_BYTES)
    if not head:
        raise PictureError("it is empty; use another copy")
    format_name = formats.recognise(head)
    if format_name is None:
        raise PictureError(f"it is not a picture; save it as {formats.NAMES}")
    return format_name


def _read(file: IO[bytes]) -> Picture:
    format_name = _recognise(file)
    if format_name == "TIFF":
        # tifffile is slow to import.
        from fewface.images import tiff

        page = tiff.Page(file)
        with _decoding(page.size):
            return _as_turned(page.decode(), page.orientation)
    try:
        return _decode(format_name, file)
    except PictureError:
        raise
    except Exception:
        # The fault may lie in the metadata alone.
        content = _content(file)
        bare, exif = metadata.strip(content, format_name)
        if bare == content:
            raise
        return _decode(format_name, io.BytesIO(bare), exif)


def _decode(format_name: str, file: IO[bytes], exif: bytes = b"") -> Picture:
    image = formats.open_as(format_name, file)
    if exif:
        image.info["exif"] = exif
    if format_name == "JPEG":
        return _decode_jpeg(image, file)
    with _decoding(image.size):
        if format_name == "PPM":
            return _as_picture(formats.decode_netpbm(image, file), 1)
        if format_name == "HEIF":
            return _decode_heic(image, _content(file))
        image.load()
        return _as_picture(image, metadata.read_orientation(image))


def _decode_heic(image: Image.Image, content: bytes) -> Picture:
    orientation, side = heic.orientation_of(content), max(image.size)
    stored_size = metadata.upright_size(image.size, orientation)
    in_halves = side >= 2 * PREVIEW_SIDE and orientation in metadata.QUARTER_TURNS
    both = in_halves and image.mode == "RGB" and heic.decode_tiles(content, stored_size, image.info)
    if not both:
        image.load()
        return _as_turned(image, orientation)
    step = max(side // WORKING_SIDE, 1)
    grey, colour = (each.reduce(step) if step > 1 else each for each in both)

    def decode(mode: str) -> Image.Image:
        if mode == "L":
            return grey
        _, *tints = colour.convert("YCbCr").split()
        return Image.merge("YCbCr", [grey, *(t.resize(grey.size) for t in tints)]).convert("RGB")

    if max(grey.size) < 2 * PREVIEW_SIDE:
        return Picture(metadata.upright(decode("RGB"), orientation), image.size, orientation)
    preview = metadata.upright(colour, orientation)
    image_size = metadata.upright_size(grey.size, orientation)
    return LazyPicture(preview, image.size, orientation, image_size, decode)


def _decode_jpeg(image: ImageFile.ImageFile, file: IO[bytes]) -> Picture:
    """JPEG alone can be decoded at a half, a quarter or an eighth of its size."""
    orientation, side = metadata.read_orientation(image), max(image.size)
    size = metadata.upright_size(image.size, orientation)
    step = next((step for step in (8, 4, 2) if side >= step * WORKING_SIDE), 1)
    if step == 8 or side < 2 * step * PREVIEW_SIDE or orientation not in metadata.QUARTER_TURNS:
        return Picture(metadata.upright(_reduced(image, step), orientation), size, orientation)
    preview = metadata.upright(_reduced(image, 2 * step), orientation)
    image_size = math.ceil(size[0] / step), math.ceil(size[1] / step)
    decode = partial(_decode_again, _content(file), step)
    return LazyPicture(preview, size, orientation, image_size, decode)


def _decode_again(jpeg: bytes, step: int, mode: str) -> Image.Image:
    image = _reduced(formats.open_as("JPEG", io.BytesIO(jpeg)), step, mode)
    return image if image.mode == mode else image.convert(mode)


def _reduced(jpeg: ImageFile.ImageFile, step: int, mode: str | None = None) -> Image.Image:
    width, height = jpeg.size
    _check_size(jpeg.size)
    # A progressive JPEG is held whole while it is decoded, whatever the step.
    with _decoding(jpeg.size if jpeg.info.get("progressive") else (width, -(-height // step**2))):
        jpeg.draft(mode, (max(width // step, 1), max(height // step, 1)))
        # libjpeg takes its slow path near the end of each piece that it is given.
        jpeg.decodermaxblock = 2**20
        jpeg.load()
        # Pillow does not reduce a picture that is thinner than the step.
        wanted = math.ceil(width / step), math.ceil(height / step)
        return levels.to_grey_or_rgb(jpeg if jpeg.size == wanted else jpeg.resize(wanted))


def _as_picture(image: Image.Image, orientation: int) -> Picture:
    size = metadata.upright_size(image.size, orientation)
    image = levels.to_grey_or_rgb(image)
    if (factor := max(size) // WORKING_SIDE) > 1:
        image = image.reduce(factor)
    return Picture(metadata.upright(image, orientation), size, orientation)


def _as_turned(image: Image.Image, orientation: int) -> Picture:
    """For a decoder that has applied the orientation already."""
    picture = _as_picture(image, 1)
    picture.orientation = orientation
    return picture


def _decoding(size: tuple[int, int]) -> AbstractContextManager[object]:
    """Refuses a picture past the limit, and makes a huge one wait its turn."""
    _check_size(size)
    return _huge_picture if size[0] * size[1] > _HUGE_PIXELS else nullcontext()


def _check_size(size: tuple[int, ...]) -> None:
    if size[0] * size[1] > MAX_PIXELS:
        limit = MAX_PIXELS // 10**6
        raise PictureError(f"it is over the limit of {limit} megapixels; scale it down")
    if size[0] * size[1] == 0:
        raise PictureError("it has no pixels")


def _check_array(array: np.ndarray) -> None:
    channels = array.shape[2:]
    if array.dtype.kind not in "buif" or array.ndim < 2 or channels not in {(), (1,), (3,), (4,)}:
        raise PictureError(
            f"an array of {array.dtype} with shape {array.shape} is no picture; "
            "give height × width numbers, with 1, 3 (RGB) or 4 (RGBA) channels last"
        )
    _check_size(array.shape)
