"""Labelled pictures, wherever they are kept."""

import zlib
from collections.abc import Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import NamedTuple
from zipfile import BadZipFile, ZipFile, ZipInfo

from fewface.core.errors import PictureError
from fewface.images.reading import Picture, PictureSource, read_file, read_picture

MAX_ITEMS = 1_000_000
# A zip raises these for a damaged entry, a password and an unknown compression.
ZIP_ERRORS = (BadZipFile, zlib.error, EOFError, RuntimeError, OSError)


class Member(NamedTuple):
    """A file in a zip. It is read in place, and never unpacked."""

    archive: ZipFile
    info: ZipInfo


@dataclass(frozen=True, eq=False)
class Item:
    """One labelled picture. It is decoded only by `read`."""

    name: str
    """What to call the picture in messages."""
    label: str
    source: PictureSource | Member
    subject: str | None = None
    """Who is shown, where the label is not the person."""
    held_out: bool = False
    """Whether the data set itself marks the picture for testing."""
    columns: Mapping[str, str] = field(default_factory=dict)
    """The picture's row in a CSV list, by lower-case heading."""
    cut_by: str | None = None
    """The detector that aligned the picture, if it is a gallery's crop of a face."""

    def read(self) -> Picture:
        if not isinstance(self.source, Member):
            return read_picture(self.source, self.name)
        try:
            with self.source.archive.open(self.source.info) as file:
                picture = read_picture(file, self.name)
                # The zip's checksum is compared only at the end of an entry.
                while file.read(2**20):
                    pass
        except ZIP_ERRORS as error:
            raise self._damaged_zip() from error
        return picture

    def portable(self) -> "Item":
        """The picture alone, for a machine that cannot see this one's files."""
        source = self.source
        if isinstance(source, Member):
            try:
                source = source.archive.read(source.info)
            except ZIP_ERRORS as error:
                raise self._damaged_zip() from error
        elif isinstance(source, Path):
            source = read_file(source)
        return Item(self.name, "", source, cut_by=self.cut_by)

    def _damaged_zip(self) -> PictureError:
        return PictureError(f"Cannot read {self.name}: the zip is damaged; use another copy.")


class Problem(NamedTuple):
    """A picture, folder, link or row that could not be used."""

    name: str
    """Its path, or its place in a list."""
    reason: str
    """A sentence that names it, the cause and the remedy."""
    label: str | None = None
    """The label whose pictures it would have given, if that is known."""


@dataclass(frozen=True)
class Dataset:
    """What `load` found: the labelled pictures, what it could not use, and remarks on the rest."""

    items: list[Item]
    """In numeric order of their paths, or in the order of their list."""
    problems: list[Problem] = field(default_factory=list)
    notices: list[str] = field(default_factory=list)
    empty_labels: list[str] = field(default_factory=list)
    """The names of empty folders. They are no problem, but a gallery should not lose them."""
