"""What an encoder does, and the facts about itself that other code asks it for."""

from abc import ABC, abstractmethod
from collections.abc import Mapping
from dataclasses import astuple, dataclass
from typing import ClassVar, NamedTuple, Self

import numpy as np
from PIL import Image, ImageOps

from fewface.core.vectors import unit
from fewface.encoders.priors import Prior, shipped_priors
from fewface.images.alignment import FACE_SIDE, MARGIN
from fewface.images.filters import blur
from fewface.runtime.network import Network

# Parts of an aligned crop, as (left, top, right, bottom).
SQUARE = (MARGIN, MARGIN, MARGIN + FACE_SIDE, MARGIN + FACE_SIDE)
HEAD = (MARGIN + 8, MARGIN, MARGIN + 104, MARGIN + 112)


class Embedding(NamedTuple):
    vector: np.ndarray
    quality: float
    """How recognisable the face is, from 0 to 1."""


@dataclass(frozen=True)
class Encoder(ABC):
    """A subclass gives `name`, `length` and `_encode`, and whichever other facts differ."""

    aligned: bool
    """Whether crops come from `alignment.align`, rather than ready-made."""

    version: ClassVar[int] = 1
    """Raise it when the vectors change, so that old and new ones never mix."""
    score_version: ClassVar[int] = 1
    """Raise it when scores change, so that galleries measure their evidence again."""
    settings: ClassVar[tuple[str, ...]] = ()
    """The keys of `--set` that are the encoder's, not the classifier's."""
    is_learned: ClassVar[bool] = False
    """Whether a trained network gives the vectors. Theirs need aligned faces, hold across pose and
    light, and can be averaged into one template for a person."""
    mirrors: ClassVar[bool] = False
    """Whether a face that is learnt from also gives the vector of its mirror image."""
    has_slow_references: ClassVar[bool] = False
    """Whether a gallery should store the result of `references`, and not compute it to open."""
    max_faces: ClassVar[int] = 50_000

    @classmethod
    def configured(
        cls, aligned: bool, settings: Mapping[str, object], crop_size: tuple[int, int]
    ) -> Self:
        return cls(aligned)

    @property
    def fingerprint(self) -> str:
        return " ".join(map(str, [self.name, self.version, *astuple(self)]))

    def gave(self, fingerprint: str) -> bool:
        """Whether vectors that were stored with this fingerprint are this encoder's."""
        return fingerprint == self.fingerprint

    @property
    @abstractmethod
    def name(self) -> str: ...

    @property
    @abstractmethod
    def length(self) -> int:
        """How many numbers a vector has."""

    @property
    def source(self) -> str:
        """What a `Face` says of where its vector comes from."""
        return self.name

    @property
    def networks(self) -> tuple[Network, ...]:
        return ()

    @property
    def input_size(self) -> tuple[int, int]:
        """The width and height of what `square` gives."""
        return FACE_SIDE, FACE_SIDE

    @property
    def same_photo(self) -> float:
        """The cosine from which two vectors are taken for copies of one photo."""
        return 0.9999

    @abstractmethod
    def _encode(self, crop: Image.Image) -> Embedding: ...

    def encode(self, crop: Image.Image) -> Embedding:
        vector, quality = self._encode(crop)
        # Galleries hold half precision; rounding here makes a stored face equal a fresh one.
        return Embedding(vector.astype(np.float16), float(np.float16(quality)))

    def views(self, crop: Image.Image, vector: np.ndarray) -> np.ndarray:
        """The rows that stand for a face that is learnt from, given the crop's own `vector`."""
        mirrored = [self.encode(ImageOps.mirror(crop)).vector] if self.mirrors else []
        return np.stack([vector, *mirrored])

    def normalised(self, vectors: np.ndarray) -> np.ndarray:
        """Vectors of unit length, whose inner product is how alike two pictures of faces are."""
        return unit(vectors.astype(np.float32))

    def comparable(self, vectors: np.ndarray) -> np.ndarray:
        """Rows of unit length, which the `Judge` scores."""
        return self.normalised(vectors)

    def crowding(self, rows: np.ndarray) -> np.ndarray:
        """For each comparable row, how alike strangers of its kind are, from 0 to under 1."""
        return np.zeros(len(rows), np.float32)

    def is_human(self, vectors: np.ndarray) -> np.ndarray:
        """False for what the detector has mistaken for a human face, such as a dog's."""
        return self.humanity(vectors) >= 0

    def humanity(self, vectors: np.ndarray) -> np.ndarray:
        """The log-odds that each is a human face."""
        return np.full(len(vectors), np.inf)

    def references(self, views: np.ndarray) -> np.ndarray:
        """For each enrolled face's views, the comparable rows that a probe is scored against."""
        if self.is_learned:
            return self.comparable(views.sum(axis=1, dtype=np.float32))[:, None]
        return self.comparable(views)

    def shifted(self, rows: np.ndarray) -> np.ndarray:
        """For each row, itself and the rows that its face would give if cut a little off."""
        return rows[:, None]

    def prior_key(self, landmarked: bool) -> str:
        return f"{self.name}, {'aligned' if landmarked else 'boxed'}"

    def prior(self, landmarked: bool) -> Prior:
        """How strangers score, on faces that were placed by real landmarks or only by a box."""
        return shipped_priors()[self.prior_key(landmarked)]

    def grey(self, crop: Image.Image, part: tuple[int, int, int, int]) -> Image.Image:
        return (crop.crop(part) if self.aligned else crop).convert("L")

    def square(self, crop: Image.Image) -> np.ndarray:
        """The face as a network's RGB input."""
        face = crop.crop(SQUARE) if self.aligned else crop
        return network_input(face, self.input_size)


def network_input(face: Image.Image, size: tuple[int, int]) -> np.ndarray:
    face = face if face.size == size else ImageOps.fit(face, size)
    return np.asarray(face if face.mode == "RGB" else face.convert("RGB"))


def sharpness(grey: Image.Image) -> float:
    """A quality that needs no network: the strength of a face's fine detail beside its coarse."""
    levels = np.asarray(grey.resize((40, 40), Image.Resampling.BOX), np.float32)
    fine, coarse = np.abs(np.diff([blur(levels, s) for s in (0.6, 1.5, 3)], axis=0)).mean((1, 2))
    return min(float(fine / (coarse + 1e-3)), 1)
