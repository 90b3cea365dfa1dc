"""What each file in a folder or zip is: a picture, a picture that cannot be read, or neither."""

import os
import re
from collections.abc import Callable, Iterable
from enum import Enum, auto
from pathlib import Path
from typing import IO, NamedTuple

from fewface.datasets.items import ZIP_ERRORS, Item, Member, Problem
from fewface.images import formats

_SYSTEM_NAMES = {"__MACOSX", "$RECYCLE.BIN", "System Volume Information", "lost+found"}
_SYSTEM_NAMES |= {"@eaDir", "@Recycle", "#recycle", "#snapshot", "Thumbs.db", "desktop.ini"}
_TEXT_SUFFIXES = {".txt", ".md", ".csv", ".tsv", ".json", ".xml", ".xmp", ".html", ".aae"}
VIDEO_SUFFIXES = frozenset(
    {".mp4", ".m4v", ".mov", ".mkv", ".webm", ".avi", ".wmv", ".mpg", ".mpeg", ".mts", ".m2ts"}
    | {".3gp"}
)
# Lightroom's previews and masks, and the thumbnails of Capture One, iMovie and old iPods.
_CACHE = re.compile(
    r".*(\.(lrdata|lrcat-data|imovielibrary|theater)|CaptureOne/Cache|iPod Photo Cache)",
    re.IGNORECASE,
)
# ExifTool and editors leave the earlier file beside the one that they change; cameras, a thumbnail.
_BACKUP = re.compile(r".*\.(\w+(_original|_exiftool_tmp|~|\.bak)|thm)", re.IGNORECASE)
# Apple Photos, iPhoto, Aperture and Capture One. All but the originals in these is derived.
_BUNDLE = re.compile(
    r".*\.(photos?library|migratedphotolibrary|aplibrary|cocatalog)", re.IGNORECASE
)
# macOS' SF_DATALESS; Windows' attributes OFFLINE, RECALL_ON_OPEN and RECALL_ON_DATA_ACCESS.
_DATALESS, _RECALL = 0x4000_0000, 0x1000 | 0x4_0000 | 0x40_0000
IN_THE_CLOUD = "is only in the cloud; download it"
_RAW_SUFFIXES = (
    ".3fr .arw .cr2 .cr3 .crw .dcr .dng .erf .iiq .kdc .mef .mos .mrw .nef .nrw .orf .pef .raf "
    ".raw .rw2 .rwl .sr2 .srf .srw .x3f"
)
_UNREAD_FORMATS = (
    dict.fromkeys(_RAW_SUFFIXES.split(), "camera RAW")
    | dict.fromkeys([".jp2", ".j2k", ".jpf", ".jpx"], "JPEG 2000")
    | {".jxl": "JPEG XL", ".jxr": "JPEG XR", ".psd": "Photoshop", ".xcf": "GIMP"}
    | {".tga": "Targa", ".exr": "OpenEXR", ".pcx": "PCX", ".qoi": "QOI"}
)
_JPEG_XL_STARTS = (b"\xff\x0a", b"\0\0\0\x0cJXL ")
# A Windows shortcut and a macOS alias.
_SHORTCUT_STARTS = (b"L\0\0\0\x01\x14\x02\0", b"book\0\0\0\0mark")
# macOS leaves `.IMG_1.jpg.icloud` in place of a file that it keeps only in the cloud.
_PLACEHOLDER = re.compile(r"\.(.+)\.icloud")
# A Pixel phone tells a shot's two files apart by `.RAW-01.COVER` and `.RAW-02.ORIGINAL`.
_PIXEL_ENDING = re.compile(r"\.raw-\d+\..*")


class Kind(Enum):
    PICTURE = auto()
    FOLDER = auto()
    VIDEO = auto()
    DERIVED = auto()
    """A program's previews or backup, which would show the same photos again."""
    TEXT = auto()
    OTHER = auto()


class Entry(NamedTuple):
    """Something that was found. A zip's entries have paths below the zip's own."""

    path: Path
    kind: Kind
    fault: str | None = None
    """Why it cannot be used, and the remedy: the rest of a sentence that starts with the path."""
    member: Member | None = None
    status: os.stat_result | None = None

    @property
    def is_usable(self) -> bool:
        return self.kind is Kind.PICTURE and not self.fault

    @property
    def has_known_suffix(self) -> bool:
        """Whether the name ends in an extension, as opposed to the `.John` of `St.John`."""
        return self.kind is Kind.PICTURE or self.path.suffix.lower() in {*formats.SUFFIXES, ".lnk"}

    def item(self, label: str, subject: str | None = None, held_out: bool = False) -> Item:
        return Item(str(self.path), label, self.member or self.path, subject, held_out)

    def problem(self, label: str | None = None) -> Problem:
        return Problem(str(self.path), f"{self.path} {self.fault}.", label)


def is_clutter(name: str) -> bool:
    """Whether a file or folder is hidden, or belongs to a system."""
    return (name.startswith(".") and not _PLACEHOLDER.fullmatch(name)) or name in _SYSTEM_NAMES


def is_derived(path: Path, is_folder: bool) -> bool:
    if _BUNDLE.fullmatch(path.parent.name):
        return path.name.casefold() not in {"originals", "masters"}
    return bool((_CACHE if is_folder else _BACKUP).fullmatch(f"{path.parent.name}/{path.name}"))


def is_in_bundle(path: Path) -> bool:
    """Whether a file lies in a library that belongs to another program."""
    return any(map(_BUNDLE.fullmatch, path.parts))


def is_placeholder(status: os.stat_result) -> bool:
    """Whether a file's content is in the cloud, so that opening it would download it."""
    flags, attributes = getattr(status, "st_flags", 0), getattr(status, "st_file_attributes", 0)
    return bool(flags & _DATALESS or attributes & _RECALL)


def sniff(open_file: Callable[[], IO[bytes]]) -> str:
    """What a file starts as: a picture's format, "shortcut", or "" for anything else."""
    with open_file() as file:
        head = file.read(formats.HEAD_BYTES)
    if head.startswith(_SHORTCUT_STARTS):
        return "shortcut"
    return "JPEG XL" if head.startswith(_JPEG_XL_STARTS) else formats.recognise(head) or ""


def file_entry(path: Path, sniffed: Callable[[], str], in_cloud: bool = False) -> Entry:
    """`sniffed` is called only if the name leaves it open what the file is."""
    if placeholder := _PLACEHOLDER.fullmatch(path.name):
        path, in_cloud = path.with_name(placeholder[1]), True
    suffix = path.suffix.lower()
    # A picture's extension counts even on a broken file, which is then reported when it is read.
    if suffix in formats.SUFFIXES or suffix in VIDEO_SUFFIXES:
        kind = Kind.VIDEO if suffix in VIDEO_SUFFIXES else Kind.PICTURE
        return Entry(path, kind, IN_THE_CLOUD if in_cloud and kind is Kind.PICTURE else None)
    try:
        found = "" if in_cloud or suffix == ".xmp" else sniffed()
    except ZIP_ERRORS as error:
        if suffix in _TEXT_SUFFIXES:
            return Entry(path, Kind.TEXT)
        return Entry(path, Kind.OTHER, cannot_be_read(error))
    unread = found if found == "JPEG XL" else _UNREAD_FORMATS.get(suffix)
    # Most RAW files are TIFFs outwardly, but only their thumbnails could be decoded.
    if unread and found in {"", "TIFF", "JPEG XL"}:
        return Entry(path, Kind.PICTURE, f"is a {unread} file, which is not read; export a JPEG")
    if found == "shortcut":
        return Entry(path, Kind.OTHER, "is a shortcut, which is not followed; copy its target here")
    if found:
        return Entry(path, Kind.PICTURE)
    return Entry(path, Kind.TEXT if suffix in _TEXT_SUFFIXES or not suffix else Kind.OTHER)


def cannot_be_read(error: Exception) -> str:
    if isinstance(error, PermissionError):
        return "cannot be read (Permission denied); check who may read it"
    return f"cannot be read ({getattr(error, 'strerror', None) or error}); check it"


def without_twins(entries: Iterable[Entry]) -> list[Entry]:
    """Pass over each unreadable picture whose shot is beside it in a format that is read."""
    entries = list(entries)
    if not any(entry.fault for entry in entries):
        return entries
    shots = {_shot(entry.path) for entry in entries if entry.is_usable}
    return [
        entry._replace(kind=Kind.OTHER, fault=None)
        if entry.kind is Kind.PICTURE
        and entry.fault not in {None, IN_THE_CLOUD}
        and _shot(entry.path) in shots
        else entry
        for entry in entries
    ]


def _shot(path: Path) -> tuple[Path, str]:
    """The same for `IMG_1.CR2`, `IMG_1.jpg` and `IMG_1.CR2.jpg`."""
    while path.suffix.lower() in formats.SUFFIXES or path.suffix.lower() in _UNREAD_FORMATS:
        path = path.with_suffix("")
    return path.parent, _PIXEL_ENDING.sub("", path.name.casefold())
