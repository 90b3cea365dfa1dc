"""Listing a zip as a folder is listed. Nothing is unpacked."""

import stat
from functools import partial
from pathlib import Path, PurePosixPath
from zipfile import BadZipFile, ZipFile, ZipInfo

from fewface.core.errors import DataError
from fewface.core.text import natural_order
from fewface.datasets.entries import (
    Entry,
    Kind,
    file_entry,
    is_clutter,
    is_derived,
    sniff,
    without_twins,
)
from fewface.datasets.items import MAX_ITEMS, Member

MAX_UNPACKED_BYTES = 32 * 2**30
MAX_MEMBER_BYTES = 2**30
_ENCRYPTED_FLAG = 1


def is_zip(path: Path) -> bool:
    """Goes by the first bytes, so that a zip that was cut short is still called one."""
    with path.open("rb") as file:
        return file.read(4) in {b"PK\3\4", b"PK\5\6"}


def list_zip(path: Path, encoding: str | None) -> list[Entry]:
    """Everything in the zip but clutter, in the order of a folder's walk."""
    archive = _open(path, encoding)
    _check_limits(path, archive.infolist())
    entries: dict[Path, Entry] = {}
    for info in archive.infolist():
        written = info.filename.replace("\\", "/")
        name = PurePosixPath(written.lstrip("/"))
        if ".." in name.parts:
            entry = Entry(path / name, Kind.OTHER, "leads out of the zip; zip the folder anew")
        elif not name.parts or _is_passed_over(name):
            continue
        elif written.endswith("/"):
            entry = Entry(path / name, Kind.FOLDER)
        elif stat.S_ISLNK(info.external_attr >> 16):
            entry = Entry(path / name, Kind.OTHER, "is only a link; zip what it leads to")
        else:
            entry = file_entry(path / name, partial(sniff, partial(archive.open, info)))
        entries[entry.path] = entry._replace(member=Member(archive, info))
    ordered = sorted(entries, key=lambda each: [natural_order(part) for part in each.parts])
    return without_twins(entries[each] for each in ordered)


def _is_passed_over(name: PurePosixPath) -> bool:
    steps = [Path(name), *Path(name).parents]
    return any(is_clutter(step.name) or is_derived(step, step is not steps[0]) for step in steps)


def _open(path: Path, encoding: str | None) -> ZipFile:
    try:
        return ZipFile(path, metadata_encoding=encoding or "utf-8")
    except UnicodeError as error:
        raise DataError(
            f"The names in {path} are not in {encoding or 'UTF-8'}; give their encoding, such as "
            "--encoding cp437 or cp850 for a zip from Windows in America or Western Europe."
        ) from error
    except (BadZipFile, OSError, NotImplementedError) as error:
        raise DataError(f"{path} is damaged or cut short ({error}); use another copy.") from error


def _check_limits(path: Path, members: list[ZipInfo]) -> None:
    sizes = [info.file_size for info in members if not info.is_dir()]
    too_large = sum(sizes) > MAX_UNPACKED_BYTES or max(sizes, default=0) > MAX_MEMBER_BYTES
    if too_large or len(sizes) > MAX_ITEMS:
        raise DataError(
            f"{path} is over the limit for a zip ({MAX_UNPACKED_BYTES // 2**30} GiB unpacked, "
            f"{MAX_MEMBER_BYTES // 2**30} GiB a file, {MAX_ITEMS:,} files); give a folder."
        )
    if any(info.flag_bits & _ENCRYPTED_FLAG for info in members):
        raise DataError(f"{path} needs a password; unpack it and give the folder.")
