"""Boxes and names on a picture."""

import unicodedata
from collections.abc import Iterable
from functools import cache, lru_cache
from importlib.util import find_spec
from pathlib import Path

from PIL import Image, ImageDraw, ImageFont

from fewface.core.faces import Box, Match

NAMED, UNKNOWN = "#087f5b", "#b3541e"
MAX_CAPTION = 32


class Annotator:
    """Draws matches. A name that the font cannot show is drawn as a number, listed in `key`."""

    def __init__(self, labels: Iterable[str]) -> None:
        illegible = [label for label in labels if not _legible(label)]
        self._numbers = {label: f"#{number}" for number, label in enumerate(illegible, 1)}
        self.key: dict[str, str] = {}
        """The label behind each number that has been drawn."""

    def draw(self, image: Image.Image, matches: Iterable[Match], scale: float = 1) -> Image.Image:
        """A copy of `image`, which has `scale` pixels for each pixel of the matches' boxes."""
        canvas = image.convert("RGB")
        for patch, corner in self.patches(canvas.size, matches, scale):
            canvas.paste(patch, corner)
        return canvas

    def patches(
        self, size: tuple[int, int], matches: Iterable[Match], scale: float = 1
    ) -> list[tuple[Image.Image, tuple[int, int]]]:
        """What `draw` pastes on a picture of `size`: opaque pieces and their top left corners."""
        lines, captions = [], []
        faces = [(each, Box(*(round(value * scale) for value in each.box))) for each in matches]
        features = [_features(box) for _, box in faces]
        for match, box in faces:
            x, y, width, height = box
            colour = UNKNOWN if match.label is None else NAMED
            thickness = round(max(width / 60, max(size) / 800, 2))
            across = Image.new("RGB", (max(width, 1), thickness), colour)
            down = Image.new("RGB", (thickness, max(height, 1)), colour)
            lines += [(across, (x, y)), (across, (x, y + height - thickness))]
            lines += [(down, (x, y)), (down, (x + width - thickness, y))]
            text_size = round(max(min(width / 6, max(size) / 30), max(size) / 100, 10))
            caption = _written(self._caption(match), text_size, colour)
            captions.append((caption, _corner(box, caption.size, size, features)))
        # Captions come last, so that no box is drawn across one.
        return lines + captions

    def _caption(self, match: Match) -> str:
        shown = (
            [match, match.expression] if match.expression and match.expression.label else [match]
        )
        return "\n".join(map(self._line, shown))

    def _line(self, match: Match) -> str:
        label = match.label or "unknown"
        if not _legible(label):
            self.key[self._numbers.setdefault(label, f"#{len(self._numbers) + 1}")] = label
        return self._numbers.get(label, label) + ("?" if match.unsure else "")


def _features(face: Box) -> Box:
    """The part of a face from the eyebrows to the mouth."""
    x, y, width, height = face
    return Box(x + width // 6, y + height // 4, 2 * width // 3, 2 * height // 3)


def _corner(
    face: Box, caption: tuple[int, int], picture: tuple[int, int], features: list[Box]
) -> tuple[int, int]:
    """A caption goes below its face, or above it if it hides less of anyone's features there."""
    left = max(min(face.x, picture[0] - caption[0]), 0)
    below = min(face.y + face.height, picture[1] - caption[1])
    above = max(face.y - caption[1], 0)
    return left, min(
        below, above, key=lambda top: sum(map(Box(left, top, *caption).shared_area, features))
    )


@lru_cache(maxsize=64)
def _written(text: str, size: int, colour: str) -> Image.Image:
    font, padding = _font(size), size // 4
    _, _, right, bottom = ImageDraw.Draw(Image.new("L", (1, 1))).textbbox((0, 0), text, font)
    caption = Image.new("RGB", (round(right) + 2 * padding, round(bottom) + 2 * padding), colour)
    ImageDraw.Draw(caption).text((padding, padding / 2), text, "white", font)
    return caption


def _legible(label: str) -> bool:
    return len(label) <= MAX_CAPTION and all(map(_drawable, label))


@cache
def _drawable(letter: str) -> bool:
    # Right-to-left and joining scripts need a shaping library that Pillow may lack.
    if unicodedata.bidirectional(letter) in {"R", "AL"} or unicodedata.category(letter)[0] in "MC":
        return False
    shape, missing = (bytes(_font(24).getmask(each)) for each in (letter, "\uffff"))
    return shape != missing


@cache
def _font(size: int) -> ImageFont.FreeTypeFont:
    # Matplotlib ships DejaVu, which covers far more scripts than Pillow's own font.
    package = find_spec("matplotlib")
    assert package and package.origin
    return ImageFont.truetype(
        Path(package.origin).parent / "mpl-data/fonts/ttf/DejaVuSans.ttf", size
    )
