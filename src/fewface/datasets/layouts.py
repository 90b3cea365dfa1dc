"""Labels from the way pictures are arranged and named, in a folder or a zip."""

import re
from collections import defaultdict
from collections.abc import Sequence
from pathlib import Path

from fewface.core.errors import DataError
from fewface.core.text import label_key
from fewface.datasets import names, research_sets
from fewface.datasets.entries import Entry, Kind
from fewface.datasets.folders import real_path
from fewface.datasets.items import Dataset, Problem


def label_pictures(root: Path, entries: Sequence[Entry], task: str) -> Dataset:
    """Label the pictures among `entries`, and account for every person who gets none."""
    pictures = [entry for entry in entries if entry.is_usable]
    if not pictures:
        if faulty := next((entry for entry in entries if entry.fault), None):
            raise DataError(f"{root} holds no pictures that can be read: {faulty.problem().reason}")
        raise DataError(f"{root} holds no pictures; put in a subfolder of photos per person.")
    if research_sets.is_named_in_code(pictures, task):
        return research_sets.label_by_code(root, entries, task)

    # From here on, `depth` is the index of the label among the parts of a path.
    depth = len(root.parts) + _has_top_folder(root, entries)
    if task == "identity":
        _refuse_heap(root, pictures, depth)
    _refuse_wrapped(root, entries, depth)
    tops = {entry.path.parts[depth].casefold() for entry in pictures}
    is_split = "train" in tops and len(tops) > 1 and tops - {"train"} <= names.HELD_OUT_FOLDERS
    depth += is_split
    by_folder = any(_is_below(entry, depth) for entry in pictures)

    dataset = Dataset([])
    for entry in entries:
        if not entry.is_usable and not entry.fault:
            continue
        label = _label(entry, depth)
        if entry.is_usable and by_folder and not _is_below(entry, depth):
            entry = entry._replace(fault="lies beside the labels' folders; move it into one")
        elif entry.is_usable and not by_folder and names.is_camera_name(entry.path.name):
            entry, label = entry._replace(fault="has no label in its name; rename it"), None
        if entry.fault or label is None:
            dataset.problems.append(entry.problem(label))
        else:
            held_out = is_split and entry.path.parts[depth - 1].casefold() != "train"
            dataset.items.append(entry.item(label, held_out=held_out))
    if by_folder:
        _report_folders_without_pictures(entries, depth, dataset)
    return dataset


def _is_below(entry: Entry, depth: int) -> bool:
    """Whether the entry is inside a folder at `depth`."""
    return len(entry.path.parts) > depth + 1


def _label(entry: Entry, depth: int) -> str | None:
    parts = entry.path.parts
    if len(parts) <= depth or parts[depth] == "..":
        return None
    if _is_below(entry, depth) or entry.kind is Kind.FOLDER:
        return parts[depth]
    # A broken link may be a person's folder, `St.John`, or their picture, `Ann.jpg`.
    return names.label_of(parts[depth]) if entry.has_known_suffix else parts[depth]


def _has_top_folder(root: Path, entries: Sequence[Entry]) -> bool:
    """Whether `root` is a zip of the data set's folder, as opposed to a zip of its contents."""
    depth = len(root.parts)
    pictures = [entry for entry in entries if entry.is_usable]
    tops = {entry.path.parts[depth] for entry in entries if entry.kind is Kind.PICTURE}
    if root.is_dir() or len(tops) > 1 or not _is_below(pictures[0], depth):
        return False
    if any(_is_below(entry, depth + 1) for entry in pictures):
        return True
    # One folder of pictures: several people's have different names, one person's are numbered.
    files = [entry.path.name for entry in pictures if not names.is_camera_name(entry.path.name)]
    stems = {re.sub(r"\d", "", names.label_of(name)) for name in files}
    return len(stems) > 1 or label_key(tops.pop()) == label_key(root.stem)


def _refuse_wrapped(root: Path, entries: Sequence[Entry], depth: int) -> None:
    """Refuse a folder that holds only one folder of subfolders, which would be one person."""
    pictures = [entry for entry in entries if entry.is_usable]
    tops = {entry.path.parts[: depth + 1] for entry in pictures}
    if len(tops) > 1 or not all(_is_below(entry, depth + 1) for entry in pictures):
        return
    inner = Path(*tops.pop())
    beside = [e.problem().reason for e in entries if e.fault and inner not in e.path.parents]
    reason = (
        f"{root} holds only {inner}, whose subfolders could be people or one person's albums; "
        f"{'give' if root.is_dir() else 'unpack it and give'} {inner} itself, "
        "or put a photo of the one person directly in it."
    )
    raise DataError(" ".join([*beside[:1], reason]))


def _refuse_heap(root: Path, pictures: Sequence[Entry], depth: int) -> None:
    """Refuse a heap of photos that a camera named: loose, or as they lie on its card."""
    loose = [
        entry.path.name
        for entry in pictures
        if not _is_below(entry, depth) or "DCIM" in entry.path.parts[depth - 1 : depth + 1]
    ]
    examples = list(filter(names.is_camera_name, loose))
    if len(examples) <= len(pictures) / 2:
        return
    folder = root if root.is_dir() else "FOLDER"
    raise DataError(
        f"{root} does not look sorted by person: it has names like {' and '.join(examples[:2])}. "
        f"To find who is in it, {'run' if root.is_dir() else 'unpack it and run'} "
        f"`fewface scan GALLERY {folder}`. To train, give a subfolder for each person, "
        "pictures named after their people, or a list of path and label."
    )


def _report_folders_without_pictures(entries: Sequence[Entry], depth: int, into: Dataset) -> None:
    folders: dict[tuple[str, ...], list[Entry]] = defaultdict(list)
    for entry in entries:
        if len(entry.path.parts) > depth + (entry.kind is not Kind.FOLDER):
            folders[entry.path.parts[: depth + 1]].append(entry)
    for parts, contents in folders.items():
        if any(entry.is_usable or entry.fault for entry in contents):
            continue
        folder = Path(*parts)
        target = real_path(folder)
        if folder.is_symlink() and target.parent.is_relative_to(real_path(folder.parent)):
            reason = f"{folder} is a link to {target}, which gives it no pictures"
            into.problems.append(Problem(str(folder), f"{reason}; move them here.", folder.name))
        elif other := next(
            (entry for entry in contents if entry.kind in {Kind.VIDEO, Kind.OTHER}), None
        ):
            reason = f"{folder} holds no pictures, only files like {other.path.name}"
            into.problems.append(Problem(str(folder), f"{reason}; add photos.", folder.name))
        else:
            into.notices.append(f"{folder} holds no pictures, so {folder.name} is left out.")
            into.empty_labels.append(folder.name)
