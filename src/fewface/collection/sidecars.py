"""Finding, reading and writing the XMP files that lie beside photos."""

import errno
import os
from collections import Counter
from collections.abc import Sequence
from contextlib import suppress
from functools import lru_cache
from pathlib import Path

from fewface.collection.xmp import Xmp
from fewface.core.errors import DataError
from fewface.core.files import replacing
from fewface.datasets.entries import IN_THE_CLOUD, VIDEO_SUFFIXES, is_placeholder
from fewface.datasets.folders import real_path
from fewface.images.captions import read_captions
from fewface.images.reading import read_xmp

# Sidecars with a long history of edits reach a few megabytes.
MAX_BYTES = 64 * 2**20


class Sidecars:
    """Those of a library. `photo.jpg.xmp` is digiKam's and Immich's name, and `photo.xmp` Adobe's.

    A DataError's message is a clause about the sidecar.
    """

    def __init__(self, folders: Sequence[Path]) -> None:
        self._folders = folders
        self._stems = lru_cache(256)(_count_stems)

    def own(self, file: Path, short_names: bool = False) -> Path:
        """The sidecar that the file has, or else the one that it should get."""
        long, short = Path(f"{file}.xmp"), file.with_suffix(".xmp")
        found = self.beside(file)
        if found and found[0].stem == file.name:
            return found[0]
        # Beside IMG_1.CR2 and IMG_1.JPG, there is no telling whose IMG_1.xmp is.
        if (found or short_names) and self._stems(file.parent)[file.stem.casefold()] == 1:
            return found[0] if found else short
        return long

    def beside(self, file: Path) -> list[Path]:
        """The sidecars that may be about this file: at most one of each name, the long first."""
        spellings = (
            [f"{file.parent / stem}.{end}" for end in ("xmp", "XMP")]
            for stem in (file.name, file.stem)
        )
        found = (next(filter(os.path.lexists, names), None) for names in spellings)
        return [Path(name) for name in found if name]

    def read(self, sidecar: Path) -> bytes | None:
        if not os.path.lexists(sidecar):
            return None
        inside = [real_path(sidecar.parent), *self._folders]
        if sidecar.is_symlink() and not any(map(real_path(sidecar).is_relative_to, inside)):
            raise DataError("it is a link out of the scanned folders")
        if not sidecar.is_file():
            raise DataError("it is no ordinary file")
        if sidecar.stat().st_size > MAX_BYTES:
            raise DataError(f"it is over the limit of {MAX_BYTES // 2**20} MiB")
        # An empty file is what a crash leaves, and holds nothing to keep.
        return sidecar.read_bytes() or None


def may_be_ours(content: bytes) -> bool:
    """Quicker than parsing. It holds for UTF-16 too."""
    return b"urn:fewface:" in content.replace(b"\0", b"")


def save(sidecar: Path, document: Xmp, before: bytes | None, photo: Path | None = None) -> bool:
    """Write or delete a sidecar that held `before`, if it must change. A new one needs `photo`."""
    after = None if document.is_needless else document.to_bytes()
    if after == before:
        return False
    # Renaming over a file would pass its write protection.
    if before is not None and not os.access(sidecar, os.W_OK):
        raise DataError("it is read-only")
    if after is None and not sidecar.is_symlink():
        sidecar.unlink()
    elif before is None and photo:
        with replacing(sidecar) as scratch:
            scratch.write_bytes(after or b"")
            # Whoever may not see the photo may not read who is in it.
            with suppress(OSError):
                scratch.chmod(photo.stat().st_mode & 0o666 | 0o200)
                _copy_owner(photo, scratch)
    else:
        _rewrite(real_path(sidecar), after or Xmp().to_bytes())
    return True


def _rewrite(sidecar: Path, content: bytes) -> None:
    try:
        with replacing(sidecar) as scratch:
            scratch.write_bytes(content)
            _copy_owner(sidecar, scratch)
    except OSError as error:
        # Writing in place keeps another user's file theirs, and needs no room if the file shrinks.
        fits = (
            error.errno in {errno.ENOSPC, errno.EDQUOT} and len(content) <= sidecar.stat().st_size
        )
        if not (fits or isinstance(error, PermissionError)):
            raise
        with sidecar.open("r+b") as file:
            file.write(content)
            file.truncate()


def _copy_owner(source: Path, target: Path) -> None:
    old, new = source.stat(), target.stat()
    if (old.st_uid, old.st_gid) != (new.st_uid, new.st_gid):
        os.chown(target, old.st_uid, old.st_gid)


def embedded(photo: Path) -> Xmp:
    """The XMP inside a photo. A malformed one counts as none, unless it has regions."""
    if is_placeholder(photo.stat()):
        raise DataError(f"it {IN_THE_CLOUD}")
    # Some cameras pad the packet with zeros.
    packet = (read_xmp(photo) or b"").rstrip(b"\0")
    try:
        return Xmp(packet)
    except DataError:
        if b"Regions" in packet:
            raise
        return Xmp()


def new_sidecar(photo: Path) -> Xmp:
    """Programs read a sidecar in place of the photo's own metadata, so it starts with that."""
    document = embedded(photo)
    document.stand_in_for_photo(read_captions(photo))
    return document


def _count_stems(folder: Path) -> Counter[str]:
    # A phone's live photo has a clip and a list of edits of the same name, which have no regions.
    others = {".xmp", ".aae", *VIDEO_SUFFIXES}
    return Counter(p.stem.casefold() for p in folder.iterdir() if p.suffix.lower() not in others)
