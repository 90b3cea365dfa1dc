"""Comparing folders with the index: which files are new, which are gone, and which only away.

No picture is opened here, so a scan that finds nothing new takes a moment.
"""

import hashlib
import os
from collections import Counter, defaultdict
from collections.abc import Callable, Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from functools import lru_cache
from pathlib import Path
from typing import NamedTuple

from fewface.collection.index_file import file_key
from fewface.datasets import Problem
from fewface.datasets.entries import IN_THE_CLOUD, Entry, Kind
from fewface.datasets.folders import entry_at, sniff_file, walk

# A subfolder that is suddenly empty, and held this many photos, is taken for a mount point.
MANY_PHOTOS = 3


class File(NamedTuple):
    path: Path
    stamp: str
    """Its size and time of change."""
    mount: int
    """How many parts of its path lead to the top of its disk."""


@dataclass
class Survey:
    found: set[bytes] = field(default_factory=set)
    """The path of every picture."""
    changed: list[File] = field(default_factory=list)
    """The pictures that the index lacks, or has in another state."""
    absent: list[Path] = field(default_factory=list)
    """The folders that do not exist."""
    problems: list[Problem] = field(default_factory=list)
    passed_over: Counter[str] = field(default_factory=Counter)
    """How many there are of each kind of thing that is no picture, such as ".pdf file"."""
    caches: list[Path] = field(default_factory=list)
    """Other programs' previews and backups, which the index should not hold."""
    sniffed: dict[bytes, str] = field(default_factory=dict)
    """What each file that had to be opened starts as, by its key, for the next survey."""


def survey(
    folders: Sequence[Path],
    stamps: dict[bytes, str],
    cleared: Collection[bytes],
    sniffed: Mapping[bytes, str],
) -> Survey:
    """`stamps` is what the index has for each path, and `cleared` the files that it passes over."""
    result, mount_of = Survey(), lru_cache(64)(_mount_depth)

    def sniffer(path: Path, status: os.stat_result) -> str:
        if (key := file_key(os.fsencode(path), _stamp(status))) in sniffed:
            return sniffed[key]
        return result.sniffed.setdefault(key, sniff_file(path, status))

    result.absent = [folder for folder in folders if not folder.exists()]
    seen = set[Path]()
    for folder in (each for each in folders if each not in result.absent):
        for entry in walk(folder, sniffer) if folder.is_dir() else [entry_at(folder, sniffer)]:
            if (path := entry.path) in seen:
                continue
            seen.add(path)
            name, stamp = os.fsencode(path), entry.status and _stamp(entry.status)
            known = stamp and (stamps.get(name) == stamp or file_key(name, stamp) in cleared)
            # A photo that has gone to the cloud since it was read is still the same photo.
            if stamp and (entry.is_usable or (known and entry.fault == IN_THE_CLOUD)):
                result.found.add(name)
                if not known:
                    result.changed.append(File(path, stamp, mount_of(path.parent)))
            elif entry.fault:
                result.problems.append(entry.problem())
            elif entry.kind is not Kind.FOLDER:
                result.passed_over[_kind_of(entry)] += 1
                result.caches += [path] * (entry.kind is Kind.DERIVED)
    return result


def _kind_of(entry: Entry) -> str:
    if entry.kind is Kind.DERIVED:
        return "cache folder" if entry.path.is_dir() else "backup file"
    return "video" if entry.kind is Kind.VIDEO else f"{entry.path.suffix.lower() or 'other'} file"


def stamp_of(path: Path) -> str:
    return _stamp(path.stat())


def _stamp(status: os.stat_result) -> str:
    return f"{status.st_size} {status.st_mtime_ns}"


def digest_of(path: Path) -> bytes:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").digest()


def inside(folders: Sequence[Path]) -> Callable[[bytes], bool]:
    """A test of whether a path is one of `folders`, or is under one."""
    separator = os.fsencode(os.sep)
    starts = tuple(os.fsencode(folder).rstrip(separator) + separator for folder in folders)
    return lambda path: (path + separator).startswith(starts)


def away(
    missing: Iterable[tuple[Path, int]], folders: Sequence[Path], found: Survey
) -> dict[Path, list[Path]]:
    """Of files that a survey missed, each with its mount, those whose disk may be unplugged.

    They are listed by the folder that seems to be away. The others were deleted.
    """
    unreadable = {*found.absent, *(Path(problem.name) for problem in found.problems)}
    absent: defaultdict[Path, list[Path]] = defaultdict(list)
    emptied: defaultdict[Path, list[Path]] = defaultdict(list)
    for path, mount in missing:
        if blocked := unreadable.intersection([path, *path.parents]):
            absent[min(blocked)].append(path)
        elif is_unmounted(path, mount):
            absent[Path(*path.parts[:mount])].append(path)
        else:
            emptied[_nearest_folder(path)].append(path)
    for folder, paths in emptied.items():
        if (folder in folders or len(paths) >= MANY_PHOTOS) and not any(folder.iterdir()):
            absent[folder] += paths
    return absent


def is_unmounted(path: Path, mount: int) -> bool:
    return _mount_depth(_nearest_folder(path)) < mount


def _nearest_folder(path: Path) -> Path:
    # Path's own test raises without permission.
    return next(filter(os.path.isdir, path.parents), Path(path.anchor))


def _mount_depth(folder: Path) -> int:
    try:
        device = folder.stat().st_dev
        while folder.parent != folder and folder.parent.stat().st_dev == device:
            folder = folder.parent
    except OSError:
        return 0
    return len(folder.parts)
