"""The copies that `identify --draw` and `--blur` write."""

import hashlib
import io
import os
from abc import ABC, abstractmethod
from collections.abc import Iterable, Mapping
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

from PIL import Image
from PIL.PngImagePlugin import PngInfo

from fewface.cli.pictures import Input, numbered, place_of
from fewface.concealment import Concealment
from fewface.core.faces import Match
from fewface.core.files import replacing
from fewface.core.text import natural_order
from fewface.images.credits import kept_metadata
from fewface.images.drawing import Annotator
from fewface.images.hiding import hide
from fewface.images.reading import Picture, read_file

# Small crops are enlarged to about this, to make room for a name.
LEGIBLE_SIDE = 300


class Copy(NamedTuple):
    relative: Path
    content: bytes
    mark: bytes
    """It is in `content`, and says what the copy was made from."""
    modified: float | None = None


class Copies(ABC):
    """A folder of copies. One replaces only an earlier copy of the very same picture."""

    verb: str

    def __init__(self, folder: Path, inputs: Iterable[Input]) -> None:
        folder.mkdir(parents=True, exist_ok=True)
        self.folder = folder
        self._taken = {place_of(file.path) for file in inputs}

    def make(self, file: Input, picture: Picture, matches: list[Match]) -> Copy:
        image, original = self.render(picture, matches), read_file(file.path)
        image.info.clear()
        mark, suffix, buffer = self._mark(original), _suffix(file.path), io.BytesIO()
        kept = kept_metadata(original, image.mode)
        if suffix.lower() == ".png":
            text = PngInfo()
            text.add_text("comment", mark)
            image.save(buffer, "PNG", pnginfo=text, compress_level=3, **kept)
        else:
            image.save(buffer, "JPEG", quality=92, comment=mark, **kept)
        name = file.relative.with_name(file.relative.stem + suffix)
        return Copy(name, buffer.getvalue(), mark.encode(), file.path.stat().st_mtime)

    @abstractmethod
    def render(self, picture: Picture, matches: list[Match]) -> Image.Image: ...

    def write(self, copy: Copy) -> Path:
        """Write below the folder, at the copy's own name or the first free one like it."""
        names = numbered(self.folder / copy.relative)
        path = next(p for p in names if place_of(p) not in self._taken and _may_take(p, copy.mark))
        self._taken.add(place_of(path))
        with replacing(path) as scratch:
            scratch.write_bytes(copy.content)
            if copy.modified is not None:
                os.utime(scratch, (copy.modified, copy.modified))
        return path

    def _mark(self, original: bytes) -> str:
        return f"{self.verb} by fewface from {hashlib.sha256(original).hexdigest()[:16]}"


class Drawn(Copies):
    verb = "Annotated"

    def __init__(self, folder: Path, inputs: Iterable[Input], labels: Iterable[str]) -> None:
        super().__init__(folder, inputs)
        self._annotator = Annotator(labels)

    def render(self, picture: Picture, matches: list[Match]) -> Image.Image:
        image = picture.image
        if (factor := LEGIBLE_SIDE // max(image.size)) > 1:
            image = image.resize((image.width * factor, image.height * factor))
        return self._annotator.draw(image, matches, max(image.size) / max(picture.size))

    def write_key(self) -> Path | None:
        """List the names that were drawn as numbers, if any were."""
        if not (key := "\n".join(key_lines(self._annotator.key))):
            return None
        mark = self._mark(key.encode())
        return self.write(Copy(Path("key.txt"), f"{mark}\n{key}\n".encode(), mark.encode()))


class Blurred(Copies):
    verb = "Blurred"

    def __init__(self, folder: Path, inputs: Iterable[Input], concealment: Concealment) -> None:
        super().__init__(folder, inputs)
        self._concealment = concealment

    def render(self, picture: Picture, matches: list[Match]) -> Image.Image:
        hidden = [match.box for match in matches if self._concealment.hides(match)]
        spared = [match.box for match in matches if match.box not in hidden]
        doubtful = self._concealment.doubtful(picture, hidden + spared)
        return hide(picture.image, 1 / picture.scale, hidden, doubtful, spared)


def key_lines(key: Mapping[str, str]) -> list[str]:
    return [f"{number}  {key[number]}" for number in sorted(key, key=natural_order)]


def _suffix(path: Path) -> str:
    lowered = path.suffix.lower()
    if lowered in {".jpg", ".jpeg", ".png"}:
        return path.suffix
    return ".jpg" if lowered in {".heic", ".heif", ".avif", ".webp"} else ".png"


def _may_take(path: Path, mark: bytes) -> bool:
    if not os.path.lexists(path):
        return True
    with suppress(OSError):
        return path.is_file() and mark in path.read_bytes()
    return False
