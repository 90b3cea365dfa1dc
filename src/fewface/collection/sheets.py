"""A picture of the groups with their ids, for naming them from a terminal."""

import io
from collections.abc import Callable, Sequence
from pathlib import Path

from PIL import Image, ImageDraw, ImageFont
from PIL.PngImagePlugin import PngInfo

from fewface.collection.view import Group, IndexedFace
from fewface.core.errors import UsageError
from fewface.core.files import replacing
from fewface.core.text import counted

SIDE, GAP, CAPTION, COLUMNS = 112, 8, 22, 8
# A JPEG file is at most 65,500 pixels tall.
MOST_ROWS = 400
_MARK = "A sheet of groups, by fewface"


def write_sheet(groups: Sequence[Group], thumbnail: Callable[[int], bytes], path: Path) -> None:
    """It replaces an earlier sheet, and no other file."""
    if path.suffix.lower() not in {".jpg", ".jpeg", ".png"}:
        raise UsageError(f"A sheet is a JPEG or PNG file; end {path} in .jpg or .png.")
    if path.exists() and not (path.is_file() and is_sheet(path)):
        raise UsageError(f"{path} exists and is not a sheet of groups; choose another name.")
    (note := PngInfo()).add_text("Comment", _MARK)
    # It shows strangers, as the index does.
    with replacing(path, private=True) as scratch:
        draw_sheet(groups, thumbnail).save(scratch, quality=90, comment=_MARK, pnginfo=note)


def is_sheet(path: Path) -> bool:
    with path.open("rb") as file:
        return _MARK.encode() in file.read(1000)


def draw_sheet(groups: Sequence[Group], thumbnail: Callable[[int], bytes]) -> Image.Image:
    """A row for each group, from its most typical face to its least. A single group shows all."""
    rows = [(group, _spread(group.faces)) for group in groups]
    if len(groups) == 1:
        faces = groups[0].faces
        rows = [(groups[0], faces[at : at + COLUMNS]) for at in range(0, len(faces), COLUMNS)]
    rows, across, down = rows[:MOST_ROWS], SIDE + GAP, SIDE + CAPTION + GAP
    sheet = Image.new("RGB", (GAP + (COLUMNS + 1) * across + GAP, GAP + len(rows) * down), "white")
    pen, large, small = ImageDraw.Draw(sheet), *map(ImageFont.load_default, (20, 14))
    for number, (group, faces) in enumerate(rows):
        top = GAP + number * down
        pen.text((GAP, top + 30), f"Group {group.id}", "black", large)
        pen.text((GAP, top + 58), counted(len(group.faces), "photo"), "#444", small)
        for position, face in enumerate(faces, 1):
            left = 2 * GAP + position * across
            sheet.paste(Image.open(io.BytesIO(thumbnail(face.id))), (left, top))
            pen.text((left, top + SIDE + 3), f"face {face.id}", "#444", small)
    return sheet


def _spread(faces: list[IndexedFace]) -> list[IndexedFace]:
    steps = {step * (len(faces) - 1) // (COLUMNS - 1) for step in range(COLUMNS)}
    return [faces[step] for step in sorted(steps)]
