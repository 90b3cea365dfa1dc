"""Lists of pictures with their labels, and FER2013's file of pixels."""

import math
import unicodedata
from pathlib import Path

import numpy as np

from fewface.core.errors import DataError
from fewface.datasets.items import MAX_ITEMS, Dataset, Item, Problem
from fewface.datasets.spreadsheets import read_rows

_FER_LABELS = dict(enumerate(["angry", "disgust", "fear", "happy", "sad", "surprise", "neutral"]))


def read_list(path: Path, encoding: str | None) -> Dataset:
    items: list[Item] = []
    problems: list[Problem] = []
    for place, row in read_rows(path, encoding):
        if len(items) + len(problems) == MAX_ITEMS:
            raise DataError(f"{path} is over the limit of {MAX_ITEMS:,} pictures; split it.")
        try:
            items.append(_listed_item(path, row) if "path" in row else _fer_item(place, row))
        except ValueError as error:
            problems.append(Problem(place, f"{place} {error}; correct that row.", row.get("label")))
    return Dataset(items, problems)


def _listed_item(list_path: Path, row: dict[str, str]) -> Item:
    for column in ("path", "label"):
        if not row[column]:
            raise ValueError(f"has no {column}")
    written = row["path"].replace("\\", "/")
    # The list and the disk may compose accents differently.
    forms = [written, *(unicodedata.normalize(form, written) for form in ("NFC", "NFD"))]
    paths = [list_path.parent / form for form in forms]
    try:
        path = next((each for each in paths if each.exists()), paths[0])
    except OSError as error:
        raise ValueError(f"has a path that cannot be used ({error.strerror})") from error
    return Item(str(path), row["label"], path, row.get("subject") or None, columns=row)


def _fer_item(place: str, row: dict[str, str]) -> Item:
    levels = np.array(row["pixels"].split(), dtype=np.float32)
    side = math.isqrt(len(levels))
    if not side or side**2 != len(levels) or not 0 <= levels.min() <= levels.max() <= 255:
        raise ValueError("does not hold a square picture of values from 0 to 255")
    if not (emotion := row["emotion"]):
        raise ValueError("has no emotion")
    label = _FER_LABELS.get(int(emotion), emotion) if emotion.isdecimal() else emotion
    held_out = "test" in row.get("usage", "").casefold()
    return Item(place, label, levels.astype(np.uint8).reshape(side, side), held_out=held_out)
