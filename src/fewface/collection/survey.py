"""Comparing folders with the index: which files are new, which are gone, and which only away.

No picture is opened here, so a scan that finds nothing new takes a moment.
"""

import hashlib
import os
from collections import Counter, defaultdict
from collections.abc import Callable, Iterable, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from functools import lru_cache
from importlib.util import find_spec
from pathlib import Path
from typing import NamedTuple

from fewface.core.errors import PictureError
from fewface.datasets import Problem
from fewface.datasets.entries import IN_THE_CLOUD, Entry, Kind, is_placeholder
from fewface.datasets.folders import Sniffer, entry_at, sniff_file, walk
from fewface.images.formats import SUFFIXES

# A subfolder that is suddenly empty, and held this many photos, is taken for a mount point.
MANY_PHOTOS = 3
# The clip of a Live Photo lasts three seconds.
LIVE_SECONDS = 4


class File(NamedTuple):
    path: Path
    stamp: str
    """Its size and time of change."""
    mount: int
    """How many parts of its path lead to the top of its disk."""
    is_video: bool


@dataclass
class Survey:
    found: set[bytes] = field(default_factory=set)
    """The path of every picture and video."""
    videos: int = 0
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
    folders: Sequence[Path], stamps: dict[bytes, str], sniffed: Mapping[bytes, str]
) -> Survey:
    """`stamps` is what the index has for each path, and `sniffed` what earlier surveys opened."""
    result, mount_of = Survey(), lru_cache(64)(_mount_depth)

    def sniffer(path: Path, status: os.stat_result, look: Sniffer = sniff_file) -> str:
        if (key := path_key(os.fsencode(f"{_stamp(status)}\0{path}"))) in sniffed:
            return sniffed[key]
        return result.sniffed.setdefault(key, look(path, status))

    def is_known(entry: os.DirEntry[str]) -> bool:
        name, suffix = os.fsencode(entry.path), entry.name[entry.name.rfind(".") :]
        with suppress(OSError):
            if suffix.lower() in SUFFIXES and stamps.get(name) == _stamp(entry.stat()):
                result.found.add(name)
                return True
        return False

    def take(entry: Entry, status: os.stat_result) -> None:
        name, stamp = os.fsencode(entry.path), _stamp(status)
        # A photo that has gone to the cloud since it was read is still the same photo.
        if stamps.get(name) != stamp:
            if entry.fault:
                result.problems.append(entry.problem())
                return
            is_video = entry.kind is Kind.VIDEO
            result.changed.append(File(entry.path, stamp, mount_of(entry.path.parent), is_video))
        result.found.add(name)
        result.videos += entry.kind is Kind.VIDEO

    result.absent = [folder for folder in folders if not folder.exists()]
    seen, videos, reads_videos = set[Path](), list[tuple[Entry, os.stat_result]](), find_spec("av")
    for folder in (each for each in folders if each not in result.absent):
        is_folder = folder.is_dir()
        for entry in walk(folder, sniffer, is_known) if is_folder else [entry_at(folder, sniffer)]:
            if (path := entry.path) in seen:
                continue
            seen.add(path)
            if entry.status and entry.kind is Kind.VIDEO and reads_videos:
                videos.append((entry, entry.status))
            elif entry.status and (entry.is_usable or entry.fault == IN_THE_CLOUD):
                take(entry, entry.status)
            elif entry.fault:
                result.problems.append(entry.problem())
            elif entry.kind is not Kind.FOLDER:
                result.passed_over[_kind_of(entry)] += 1
                result.caches += [path] * (entry.kind is Kind.DERIVED)
    shots = set(map(_shot, result.found)) if videos else set()
    for entry, status in videos:
        has_twin = _shot(os.fsencode(entry.path)) in shots
        if has_twin and (is_placeholder(status) or sniffer(entry.path, status, _brevity)):
            result.passed_over["Live Photo clip"] += 1
            result.caches.append(entry.path)
        else:
            take(entry._replace(fault=IN_THE_CLOUD if is_placeholder(status) else None), status)
    return result


def _shot(path: bytes) -> bytes:
    # Apple Photos stores the clip of `ID.heic` as `ID_3.mov`.
    stem = path.rpartition(b".")[0].lower()
    return stem.removesuffix(b"_3") if b".photoslibrary" in stem else stem


def _brevity(path: Path, _status: os.stat_result) -> str:
    """Empty unless the video is as short as the clip of a Live Photo."""
    from fewface.video.decoding import Decoder
    from fewface.video.source import Source

    with suppress(PictureError), Decoder(Source.of_file(path, str(path)), 1) as decoder:
        return "brief" if 0 < decoder.length <= LIVE_SECONDS else ""
    return ""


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


def path_key(path: bytes) -> bytes:
    """Recognises a file without keeping its path, which may name a person."""
    return hashlib.sha256(path).digest()


def has_changed(path: Path, stamp: str, digest: bytes) -> bool:
    """False for a file that is missing, or was only touched."""
    try:
        status = path.stat()
        return _stamp(status) != stamp and (is_placeholder(status) or digest_of(path) != digest)
    except OSError:
        return False


def has_moved(old: bytes, new: bytes) -> bool:
    """Of two paths with one content, whether the first is no longer a file of its own.

    It may be gone with its disk's mount point, or differ only in case on a disk that ignores that.
    """
    try:
        return os.path.samefile(old, new)  # noqa: PTH121
    except OSError:
        return True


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
