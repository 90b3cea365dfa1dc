"""A network's file that the user has brought. It is known by its hash, and never downloaded."""

import os
import re
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path, PureWindowsPath

from fewface.core.errors import WeightsError
from fewface.core.files import cache_folder, replacing
from fewface.runtime.download import sha256_of
from fewface.runtime.weights import models_folder

# Where the user has said that each hash's file is. The cache keeps this for later commands.
_places: dict[str, Path] = {}


@dataclass(frozen=True)
class OwnWeights:
    """A gallery records only the name and the hash, so it cannot point at a path or an address."""

    file: str = field(compare=False)
    sha256: str
    beside: Path | None = field(default=None, compare=False, repr=False)
    """The folder of the gallery that asks for it."""

    def __post_init__(self) -> None:
        is_name = PureWindowsPath(self.file).name == self.file
        if not (is_name and re.fullmatch("[0-9a-f]{64}", self.sha256)):
            raise ValueError("its network is no file")

    @classmethod
    def at(cls, path: Path) -> "OwnWeights":
        weights = cls(re.sub(r"[\\:]", "_", path.name), sha256_of(path))
        _places[weights.sha256] = path.absolute()
        with suppress(OSError), replacing(weights._note) as scratch:
            scratch.write_bytes(os.fsencode(path.absolute()))
        return weights

    def find(self) -> Path | None:
        files = filter(os.path.isfile, self._paths())
        return next((path for path in files if sha256_of(path) == self.sha256), None)

    def fetch(self) -> Path:
        if path := self.find():
            return path
        other = next(filter(os.path.isfile, self._paths()), None)
        raise WeightsError(
            f"The network {self.file} (SHA-256 {self.sha256}) is missing"
            + (f", and {other} is another file" if other else "")
            + f"; put it beside the gallery or in {models_folder()}, "
            "or change network with `fewface train GALLERY -o GALLERY --force`."
        )

    def _paths(self) -> list[Path]:
        paths = [_places[self.sha256]] if self.sha256 in _places else []
        with suppress(OSError):
            paths.append(Path(os.fsdecode(self._note.read_bytes())))
        return paths + [folder / self.file for folder in (self.beside, models_folder()) if folder]

    @property
    def _note(self) -> Path:
        return cache_folder() / "networks" / self.sha256
