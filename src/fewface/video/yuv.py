"""A decoded frame as a Picture. Converting all of it to RGB would cost as much as decoding it."""

import math
import threading
from collections.abc import Iterable
from functools import cache
from typing import Any

import av
import numpy as np
from av.video.reformatter import ColorRange, Colorspace, VideoReformatter
from PIL import Image, ImageOps

from fewface.detection.yunet import FINEST_SIDE
from fewface.images.alignment import Transform, cut
from fewface.images.metadata import upright, upright_size
from fewface.images.picture import Picture

_BLACK, _STEPS = (16, 128, 128), (1, 2, 2)
# The shares of red and blue in luma: in BT.601, and by FFmpeg's numbers for BT.709 and BT.2020.
_BT601, _LUMA_SHARES = (0.299, 0.114), {1: (0.2126, 0.0722), 9: (0.2627, 0.0593)}
COLOUR_TAGS = "color_range", "colorspace", "color_primaries", "color_trc"


class YuvPicture(Picture):
    """Crops are cut from its upright `planes`, and `image` is made only if it is asked for.

    `size` is that of `pixels` once they are square, and before the `orientation`, which is
    numbered as in EXIF.
    """

    def __init__(
        self,
        pixels: av.VideoFrame,
        size: tuple[int, int],
        orientation: int,
        converter: VideoReformatter,
        longest_side: float = math.inf,
    ) -> None:
        self._pixels, self._rgb_size = pixels, _within(size, FINEST_SIDE)
        self.orientation, self.from_preview = orientation, Transform(1, 0)
        self._rgb: Image.Image | None = None
        self._converting = threading.Lock()
        is_rgb = pixels.format.is_rgb or pixels.format.has_palette
        is_usual = pixels.format.name == "yuv420p" and pixels.color_range != ColorRange.JPEG
        # For most videos this does nothing.
        self._yuv = converter.reformat(
            pixels,
            *_within(size, longest_side),
            "yuv420p",
            dst_colorspace=Colorspace.ITU709 if is_rgb else None,
            dst_color_range=None if is_usual else ColorRange.MPEG,
            threads=1,
        )
        planes: Any = self._yuv.planes
        grey = (
            Image.frombuffer("L", (p.width, p.height), p, "raw", "L", p.line_size, 1)
            for p in planes
        )
        self.planes = [upright(plane, orientation) for plane in grey]
        self.size = upright_size(size, orientation)
        self.image_size = _within(self.size, FINEST_SIDE)
        self._to_luma = Transform.scaling(max(self.planes[0].size) / max(self.image_size))
        self._to_yuv, self._to_rgb = _matrices(*_LUMA_SHARES.get(self._yuv.colorspace, _BT601))

    @property
    def preview(self) -> Image.Image:  # type: ignore[override]
        with self._converting:
            if self._rgb is None:
                size = self._rgb_size
                [rgb] = VideoReformatter().reformat(self._pixels, *size, "rgb0", threads=1).planes
                image = Image.frombytes("RGB", size, memoryview(rgb), "raw", "RGBX", rgb.line_size)
                self._rgb = upright(image, self.orientation)
        return self._rgb

    def cut(self, to_image: Transform, size: tuple[int, int], rough: bool = False) -> Image.Image:
        luma, *chroma = self.planes
        to_luma = to_image.then(self._to_luma)
        # Colour has half the resolution and little detail, so its nearest sample will do.
        factor = to_luma.factor / 2
        shift = (to_luma.shift + (0.5 + 0.5j) * (1 - to_luma.factor)) / 2
        matrix = factor.real, -factor.imag, shift.real, factor.imag, factor.real, shift.imag
        colour = [p.transform(size, Image.Transform.AFFINE, matrix, fillcolor=128) for p in chroma]
        bands = [cut(luma, to_luma, size, rough=rough), *colour]
        return Image.merge("RGB", bands).convert("RGB", self._to_rgb)

    def cut_grey(self, to_image: Transform, size: tuple[int, int]) -> Image.Image:
        return cut(self.planes[0], to_image.then(self._to_luma), size)

    def pasted(self, patches: Iterable[tuple[Image.Image, tuple[int, int]]]) -> list[Image.Image]:
        """The planes, with RGB patches on them."""
        planes = [plane.copy() for plane in self.planes]
        for patch, (x, y) in patches:
            bands = patch.convert("RGB", self._to_yuv).split()
            for plane, band, step in zip(planes, bands, _STEPS, strict=True):
                plane.paste(band.reduce(step), (x // step, y // step))
        return planes

    def frame_of(self, planes: list[Image.Image], size: tuple[int, int]) -> av.VideoFrame:
        """Changed planes, fitted into a frame of an even `size`."""
        if planes[0].size != size:
            planes = [
                ImageOps.pad(plane, (size[0] // step, size[1] // step), color=black)
                for plane, step, black in zip(planes, _STEPS, _BLACK, strict=True)
            ]
        joined = np.frombuffer(b"".join(plane.tobytes() for plane in planes), np.uint8)
        # `from_numpy_buffer` would spare a copy, but PyAV 18.0 rounds its height down to fours.
        frame = av.VideoFrame.from_ndarray(joined.reshape(-1, size[0]), "yuv420p")
        for tag in COLOUR_TAGS:
            setattr(frame, tag, getattr(self._yuv, tag))
        return frame


def brightness(picture: Picture) -> Image.Image:
    """The cheapest image at hand that shows a picture's light and dark, at any size."""
    return picture.planes[0] if isinstance(picture, YuvPicture) else picture.image


def _within(size: tuple[int, int], longest_side: float) -> tuple[int, int]:
    scale = min(longest_side / max(size), 1)
    return max(round(size[0] * scale), 1), max(round(size[1] * scale), 1)


@cache
def _matrices(red: float, blue: float) -> list[tuple[float, ...]]:
    """Pillow's matrices from RGB to video levels (luma 16 to 235, chroma 16 to 240), and back."""
    luma = np.array([red, 1 - red - blue, blue])
    rows = 219 * luma, 112 * ([0, 0, 1] - luma) / (1 - blue), 112 * ([1, 0, 0] - luma) / (1 - red)
    forward = np.vstack([np.column_stack([np.array(rows) / 255, _BLACK]), [0, 0, 0, 1]])
    return [tuple(each[:3].ravel().tolist()) for each in (forward, np.linalg.inv(forward))]
