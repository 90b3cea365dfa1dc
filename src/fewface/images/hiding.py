"""Putting faces beyond recognition."""

from collections.abc import Iterable, Sequence

from PIL import Image, ImageDraw

from fewface.core.faces import Box

# A face is reduced to this many cells a side. Unlike a blur, that cannot be undone.
CELLS = 4
# A detector's box leaves out the hair, ears and chin: this share of its size, on each side.
MARGIN, DOUBTFUL_MARGIN = 0.35, 0.2


def hide(
    image: Image.Image,
    scale: float,
    faces: Iterable[Box],
    doubtful: Iterable[Box],
    spared: Sequence[Box],
) -> Image.Image:
    """A copy with `faces` smeared, and the `doubtful` places where one may be.

    Only a face's own box reaches into `spared`. Boxes are multiplied by `scale`.
    """
    result, spared = image.copy(), [box.scaled(scale) for box in spared]
    for box, is_face in [*((box, False) for box in doubtful), *((box, True) for box in faces)]:
        box = box.scaled(scale)
        reach = round((MARGIN if is_face else DOUBTFUL_MARGIN) * max(box.width, box.height)) + 1
        left, top = box.x - reach, box.y - reach
        whole = Box(left, top, box.width + 2 * reach, box.height + 2 * reach)
        if not whole.shared_area(Box(0, 0, *image.size)):
            continue
        # Its corners are rounded before it is cut to the image, so that an edge uncovers nothing.
        mask = Image.new("1", whole[2:])
        pen = ImageDraw.Draw(mask)
        pen.rounded_rectangle((0, 0, *mask.size), reach, fill=1)
        for (x, y, width, height), fill in [*((b, 0) for b in spared), *[(box, 1)] * is_face]:
            pen.rectangle((x - left, y - top, x - left + width, y - top + height), fill=fill)
        x, y = max(left, 0), max(top, 0)
        right, bottom = min(left + whole.width, image.width), min(top + whole.height, image.height)
        cells = image.crop((x, y, right, bottom)).resize((CELLS, CELLS), Image.Resampling.BOX)
        smear = cells.resize((right - x, bottom - y), Image.Resampling.BICUBIC)
        result.paste(smear, (x, y), mask.crop((x - left, y - top, right - left, bottom - top)))
    return result
