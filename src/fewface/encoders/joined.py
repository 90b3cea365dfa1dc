"""Several kinds of features in one vector, end to end."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property
from itertools import accumulate
from operator import attrgetter
from typing import Any

import numpy as np
from PIL import Image

from fewface.encoders.base import Embedding, Encoder
from fewface.encoders.priors import Prior


def _as_main(fact: str) -> Any:
    return property(attrgetter(f"main.{fact}"))


def _of_all(fact: str, combine: Callable[[list[Any]], Any]) -> Any:
    return property(lambda joined: combine([getattr(part, fact) for part in joined.parts]))


@dataclass(frozen=True)
class Joined(Encoder):
    """All the parts help to rank the labels, but `main` alone says how alike two faces are."""

    parts: tuple[Encoder, ...]
    shares: tuple[float, ...]
    """Each part's share of the vector's squared length."""

    score_version = _as_main("score_version")
    is_learned = _as_main("is_learned")
    mirrors = _as_main("mirrors")
    has_slow_references = _as_main("has_slow_references")
    same_photo = _as_main("same_photo")
    max_faces = _of_all("max_faces", min)
    settings = _of_all("settings", lambda each: sum(each, ()))
    networks = _of_all("networks", lambda each: sum(each, ()))

    @cached_property
    def main(self) -> Encoder:
        """The first network, since it tells strangers apart best, or else the first part."""
        return max(self.parts, key=lambda part: part.is_learned)

    @cached_property
    def spans(self) -> list[slice]:
        ends = [0, *accumulate(part.length for part in self.parts)]
        return list(map(slice, ends, ends[1:]))

    @property
    def name(self) -> str:
        return ",".join(part.name for part in self.parts)

    @property
    def length(self) -> int:
        return sum(part.length for part in self.parts)

    @property
    def source(self) -> str:
        return ",".join(part.source for part in self.parts)

    @property
    def fingerprint(self) -> str:
        return ", ".join([*(part.fingerprint for part in self.parts), *map(str, self.shares)])

    def _encode(self, crop: Image.Image) -> Embedding:
        vectors, qualities = zip(*(part._encode(crop) for part in self.parts), strict=True)
        return Embedding(self._join(list(vectors)), qualities[self.parts.index(self.main)])

    def normalised(self, vectors: np.ndarray) -> np.ndarray:
        return self._join([part.normalised(self._of(part, vectors)) for part in self.parts])

    def comparable(self, vectors: np.ndarray) -> np.ndarray:
        return self.main.comparable(self._of(self.main, vectors))

    def humanity(self, vectors: np.ndarray) -> np.ndarray:
        return self.main.humanity(self._of(self.main, vectors))

    def references(self, views: np.ndarray) -> np.ndarray:
        return self.main.references(self._of(self.main, views))

    def crowding(self, rows: np.ndarray) -> np.ndarray:
        return self.main.crowding(rows)

    def shifted(self, rows: np.ndarray) -> np.ndarray:
        return self.main.shifted(rows)

    def prior(self, landmarked: bool) -> Prior:
        return self.main.prior(landmarked)

    def _join(self, vectors: list[np.ndarray]) -> np.ndarray:
        scaled = [share**0.5 * each for share, each in zip(self.shares, vectors, strict=True)]
        return np.concatenate(scaled, axis=-1)

    def _of(self, part: Encoder, vectors: np.ndarray) -> np.ndarray:
        at = self.parts.index(part)
        return vectors[..., self.spans[at]].astype(np.float32) / self.shares[at] ** 0.5
