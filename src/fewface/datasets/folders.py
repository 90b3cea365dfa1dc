"""Walking folders. What cannot be read is reported, and never ends the walk."""

import errno
import logging
import os
import stat
from collections.abc import Callable, Iterator
from functools import partial
from io import FileIO
from pathlib import Path

from fewface.core.text import natural_order
from fewface.datasets.entries import (
    Entry,
    Kind,
    cannot_be_read,
    file_entry,
    is_clutter,
    is_derived,
    is_placeholder,
    sniff,
    without_twins,
)
from fewface.datasets.items import Problem

log = logging.getLogger("fewface")

Sniffer = Callable[[Path, os.stat_result], str]
Shortcut = Callable[[os.DirEntry[str]], bool]


def sniff_file(path: Path, _status: os.stat_result) -> str:
    return sniff(partial(FileIO, path))


def pictures_in(
    folder: Path, on_problem: Callable[[Problem], object] = lambda each: log.warning(each.reason)
) -> Iterator[Path]:
    """The pictures at any depth in `folder`, in numeric order, found as they are asked for.

    `on_problem` gets each thing that may hold pictures and cannot be read: a folder, a link that
    leads nowhere, or a RAW or JPEG XL file with no readable twin. By default it is logged.

    >>> problems = []
    >>> pictures = list(pictures_in(Path("photos"), problems.append))
    """
    for entry in walk(folder):
        if entry.is_usable:
            yield entry.path
        elif entry.fault:
            on_problem(entry.problem())


def walk(
    folder: Path, sniffer: Sniffer = sniff_file, is_known: Shortcut = lambda _: False
) -> Iterator[Entry]:
    """Everything in `folder` but clutter, with each subfolder before its contents.

    A picture that `is_known` is left out, which makes the walk several times as fast.
    """
    return _walk(folder, real_path(folder), [real_path(folder)], sniffer, is_known)


def _walk(
    folder: Path, real_folder: Path, roots: list[Path], sniffer: Sniffer, is_known: Shortcut
) -> Iterator[Entry]:
    """`roots` are the real paths of the first folder and of the links that led here."""
    try:
        with os.scandir(folder) as listing:
            known = {each.name: is_known(each) for each in listing if not is_clutter(each.name)}
    except OSError as error:
        if error.errno != errno.ELOOP:
            yield Entry(folder, Kind.FOLDER, cannot_be_read(error))
        return
    names = sorted((name for name in known if not known[name]), key=natural_order)
    entries = [entry_at(folder / name, sniffer) for name in names]
    if any(entry.fault for entry in entries):
        entries += [Entry(folder / name, Kind.PICTURE) for name in known if known[name]]
    for entry in without_twins(entries)[: len(names)]:
        yield entry
        if entry.kind is not Kind.FOLDER or entry.fault:
            continue
        # Unlike `is_symlink`, this also sees the junctions of Windows.
        target = real_path(entry.path)
        if target == real_folder / entry.path.name:
            yield from _walk(entry.path, target, roots, sniffer, is_known)
        elif not any(_is_walked(target, root) for root in roots):
            yield from _walk(entry.path, target, [*roots, target], sniffer, is_known)


def real_path(path: Path) -> Path:
    """As `Path.resolve`, which before Python 3.13 raises at a link that leads to itself."""
    return Path(os.path.realpath(path))


def _is_walked(target: Path, root: Path) -> bool:
    """Whether a link to `target` would loop, or would give pictures of `root` a second time."""
    if target.is_relative_to(root):
        return not any(map(is_clutter, target.relative_to(root).parts))
    return root.is_relative_to(target)


def entry_at(path: Path, sniffer: Sniffer = sniff_file) -> Entry:
    try:
        status = path.stat()
        is_folder = stat.S_ISDIR(status.st_mode)
        if is_derived(path, is_folder):
            return Entry(path, Kind.DERIVED)
        if stat.S_ISREG(status.st_mode):
            entry = file_entry(path, partial(sniffer, path, status), is_placeholder(status))
            return entry._replace(status=status) if entry.path == path else entry
        # Anything else is a pipe or a device, and opening it could wait for ever.
        return Entry(path, Kind.FOLDER if is_folder else Kind.OTHER)
    except OSError as error:
        if error.errno == errno.ELOOP:
            # `ln -s Bob photos/Bob` makes such a link. It counts as a folder that gives nothing.
            return Entry(path, Kind.FOLDER)
        if isinstance(error, FileNotFoundError) and path.is_symlink():
            fault = f"is a link to {path.readlink()}, which is missing; connect its disk or mend it"
            return Entry(path, Kind.OTHER, fault)
        return Entry(path, Kind.OTHER, cannot_be_read(error))
