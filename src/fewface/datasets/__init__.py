"""Labelled pictures from a folder, a zip, a CSV list or an Excel workbook."""

import os
from contextlib import suppress
from dataclasses import replace
from pathlib import Path

from fewface.core.errors import DataError, UsageError
from fewface.core.text import check_label, label_key
from fewface.datasets.folders import pictures_in, walk
from fewface.datasets.items import Dataset, Item, Problem
from fewface.datasets.layouts import label_pictures
from fewface.datasets.lists import read_list
from fewface.datasets.spreadsheets import SPREADSHEET_SUFFIXES
from fewface.datasets.zips import is_zip, list_zip
from fewface.images import formats

__all__ = ["Dataset", "Item", "Problem", "load", "pictures_in"]


def load(
    data: str | os.PathLike[str], task: str = "identity", encoding: str | None = None
) -> Dataset:
    """List the labelled pictures in `data`, without decoding them.

    `task` is "identity" or "expression". `encoding` names the encoding of a CSV list, or of the
    names in a zip, where that is not Unicode. Whatever is left out is in the result's `problems`.

    >>> dataset = load("staff.csv", encoding="cp1252")
    >>> labels = {item.label for item in dataset.items}
    """
    path = Path(data)
    _check_encoding(encoding)
    if not path.exists():
        raise DataError(f"{path} does not exist; give a folder of photos, a zip or a list.")
    if path.is_dir():
        dataset = label_pictures(path, list(walk(path)), task)
    elif path.suffix.lower() not in SPREADSHEET_SUFFIXES and is_zip(path):
        dataset = label_pictures(path, list_zip(path, encoding), task)
    elif path.suffix.lower() in formats.SUFFIXES:
        raise DataError(f"{path} is one picture; give a folder of photos, a zip or a list.")
    else:
        dataset = read_list(path, encoding)
    dataset = _with_one_spelling(dataset)
    if not dataset.items:
        why = f": {dataset.problems[0].reason}" if dataset.problems else "; add rows to it."
        raise DataError(f"{path} has no usable pictures{why}")
    return dataset


def _check_encoding(encoding: str | None) -> None:
    try:
        "".encode(encoding or "utf-8")
    except (LookupError, ValueError):
        raise UsageError(f"“{encoding}” is no text encoding; give one such as cp1252.") from None


def _with_one_spelling(dataset: Dataset) -> Dataset:
    """Give labels that differ only in case, spacing or the like their first spelling."""
    spellings: dict[str, str] = {}
    notices = dict.fromkeys(dataset.notices)

    def spelling(text: str) -> str:
        written = check_label(text)
        # Word processors and phones curl the apostrophe of O'Brien.
        label = spellings.setdefault(label_key(written).replace("’", "'"), written)
        if label != written:
            notices[f"“{written}” and “{label}” are taken as one label."] = None
        return label

    def spelling_if_valid(text: str | None) -> str | None:
        with suppress(UsageError):
            return spelling(text or "")
        return None

    items, problems = [], list(dataset.problems)
    for item in dataset.items:
        try:
            subject = item.subject and label_key(item.subject)
            items.append(replace(item, label=spelling(item.label), subject=subject))
        except UsageError as error:
            problems.append(Problem(item.name, f"Cannot label {item.name}: {error}"))
    problems = [each._replace(label=spelling_if_valid(each.label)) for each in problems]
    empty_labels = list(filter(None, map(spelling_if_valid, dataset.empty_labels)))
    return Dataset(items, problems, list(notices), empty_labels)
