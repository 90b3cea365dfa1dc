"""The pretrained networks' files: where they come from, where they are, and their hashes."""

import logging
import os
from dataclasses import dataclass
from functools import cache
from pathlib import Path

from fewface.core.errors import WeightsError
from fewface.core.files import cache_folder
from fewface.runtime.download import UnavailableError, download, offline, sha256_of

log = logging.getLogger("fewface")

HUB = "https://huggingface.co"
# The same files at a fixed commit, for when the hub refuses them or they have changed there.
ZOO = "https://github.com/opencv/opencv_zoo/raw/966be4cb6eefc2a4f586ed0581bf4bbaa2533070/models"
REMEDY = "run `fewface models pull` when online, or set FEWFACE_MODELS to a folder that has them"


@dataclass(frozen=True)
class Weights:
    """One network's file on the Hugging Face hub. `size` is in bytes."""

    name: str
    repository: str
    file: str
    sha256: str
    size: int
    licence: str

    @property
    def urls(self) -> list[str]:
        """Whoever names a mirror wants no other host to be asked."""
        on_hub = f"{self.repository}/resolve/main/{self.file}"
        if mirror := os.environ.get("HF_ENDPOINT"):
            return [f"{mirror.rstrip('/')}/{on_hub}"]
        return [f"{HUB}/{on_hub}", f"{ZOO}/{self.repository.partition('/')[2]}/{self.file}"]

    def find(self) -> Path | None:
        """The checked local copy, if there is one."""
        path = models_folder() / self.file
        if not path.is_file():
            return None if os.environ.get("FEWFACE_MODELS") else self._in_hub_cache()
        if sha256_of(path) != self.sha256:
            raise WeightsError(
                f"{path.resolve()} has the wrong SHA-256 hash; "
                "delete it and run `fewface models pull`."
            )
        return path

    def fetch(self) -> Path:
        """The checked local copy, downloaded first if need be and if that did not just fail."""
        remedy = f"to get the weights, {REMEDY}"
        return self.find() or download(self.urls, self.sha256, models_folder(), remedy=remedy)

    def pull(self) -> Path:
        """As `fetch`, but an earlier failure does not stop a new try."""
        remedy = (
            f"try again, set HF_ENDPOINT to a mirror, or save it from {HUB}/{self.repository} "
            f"into {models_folder()}"
        )
        return self.find() or download(
            self.urls, self.sha256, models_folder(), remedy=remedy, retry=True
        )

    def _in_hub_cache(self) -> Path | None:
        """A copy that the hub's own client downloaded. It may keep other versions beside it."""
        folder = _hub_cache() / f"models--{self.repository.replace('/', '--')}"
        copies = folder.glob(f"snapshots/*/{self.file}")
        return next((c for c in copies if c.is_file() and sha256_of(c) == self.sha256), None)


def models_folder() -> Path:
    return _setting("FEWFACE_MODELS") or cache_folder() / "models"


def _hub_cache() -> Path:
    caches = _setting("XDG_CACHE_HOME") or Path.home() / ".cache"
    home = _setting("HF_HOME") or caches / "huggingface"
    return _setting("HF_HUB_CACHE") or _setting("HUGGINGFACE_HUB_CACHE") or home / "hub"


def _setting(name: str) -> Path | None:
    folder = os.environ.get(name)
    return Path(folder).expanduser() if folder else None


def available(*needed: Weights) -> bool:
    """Whether the weights are present or can be downloaded. A wrong hash is still an error."""
    try:
        for weights in needed:
            weights.fetch()
    except UnavailableError as error:
        if not offline():
            _say_once(f"Cannot download the networks: {error.cause}.")
        return False
    return True


@cache
def _say_once(text: str) -> None:
    log.warning(text)


YUNET = Weights(
    name="yunet",
    repository="opencv/face_detection_yunet",
    file="face_detection_yunet_2023mar.onnx",
    sha256="8f2383e4dd3cfbb4553ea8718107fc0423210dc964f9f4280604804ed2552fa4",
    size=232_589,
    licence="MIT",
)
SFACE = Weights(
    name="sface",
    repository="opencv/face_recognition_sface",
    file="face_recognition_sface_2021dec_int8bq.onnx",
    sha256="fb143eea07838aa532d1c95df5f69899974ea0140e1fba05e94204be13ed74ee",
    size=10_667_852,
    licence="Apache-2.0",
)
