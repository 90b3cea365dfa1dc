"""An upright picture, whose finest pixels are decoded only when they are needed."""

import math
from collections.abc import Callable

import numpy as np
from PIL import Image

from fewface.images.alignment import Transform, cut
from fewface.images.metadata import QUARTER_TURNS, upright, upright_size

# A preview may be enlarged this much for a crop. Up to there, a face's embedding hardly changes.
MAX_ENLARGEMENT = 1.6


class Picture:
    """Upright pixels in mode L or RGB.

    Attributes:
        size: The width and height of the upright original.
        orientation: The EXIF orientation, 1 to 8, that was applied to the stored pixels.
        image_size: The size of `image`.
        preview: `image` itself, or for a large photo a half-size copy that is quicker to decode.
        from_preview: The map from the preview's pixels to those of `image`.
        scale: Pixels of the original per pixel of `image`.
    """

    def __init__(self, image: Image.Image, size: tuple[int, int], orientation: int = 1) -> None:
        self.preview = image
        self.size = size
        self.orientation = orientation
        self.image_size = image.size
        self.from_preview = Transform(1, 0)

    @property
    def image(self) -> Image.Image:
        """All the pixels that are worked with: the original, shrunk only if it is huge."""
        return self.preview

    @property
    def scale(self) -> float:
        return max(self.size) / max(self.image_size)

    def has_more_detail(self, step: float) -> bool:
        """Whether a crop that samples `image` every `step` pixels needs more than the preview."""
        return False

    def cut(self, to_image: Transform, size: tuple[int, int], rough: bool = False) -> Image.Image:
        """`alignment.cut` of `image`, taken from the preview where that has enough detail."""
        return cut(self.preview, to_image, size, rough=rough)

    def cut_grey(self, to_image: Transform, size: tuple[int, int]) -> Image.Image:
        """The brightness of `cut`, perhaps at a little less contrast."""
        return self.cut(to_image, size).convert("L")


class LazyPicture(Picture):
    """A JPEG or HEIC of which only the preview is in colour. Its orientation is no mirroring."""

    def __init__(
        self,
        preview: Image.Image,
        size: tuple[int, int],
        orientation: int,
        image_size: tuple[int, int],
        decode: Callable[[str], Image.Image],
    ) -> None:
        """`decode` gives the pixels of `image` before the orientation, in a mode."""
        super().__init__(preview, size, orientation)
        self.image_size = image_size
        self.from_preview = Transform.scaling(2)
        self._decode = decode
        self._image: Image.Image | None = None
        self._stored_size = upright_size(image_size, orientation)
        self._stored_grey: Image.Image | None = None

    @property
    def image(self) -> Image.Image:
        if self._image is None:
            self._image = upright(self._decode(self.preview.mode), self.orientation)
        return self._image

    def has_more_detail(self, step: float) -> bool:
        return 2 / step > MAX_ENLARGEMENT

    def cut(self, to_image: Transform, size: tuple[int, int], rough: bool = False) -> Image.Image:
        crop = super().cut(to_image.then(self.from_preview.inverse), size, rough)
        if not self.has_more_detail(abs(to_image.factor)):
            return crop
        # Cameras store colour at half size, so the preview lacks only brightness. That takes half
        # the time to decode, and a quarter of the memory.
        angle = QUARTER_TURNS[self.orientation] * math.pi / 2
        to_stored = to_image.then(Transform.turning(angle, self.image_size, self._stored_size))
        if self._stored_grey is None:
            self._stored_grey = self._decode("L")
        grey = cut(self._stored_grey, to_stored, size, rough=rough)
        missing = np.asarray(grey, np.int16) - np.asarray(crop.convert("L"))
        levels = np.asarray(crop) + (missing if crop.mode == "L" else missing[..., None])
        return Image.fromarray(levels.clip(0, 255).astype(np.uint8))


def as_picture(source: Picture | Image.Image) -> Picture:
    return source if isinstance(source, Picture) else Picture(source, source.size)
