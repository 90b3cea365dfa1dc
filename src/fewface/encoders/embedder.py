"""The embedding of a network that was trained to tell people apart: SFace's, or a user's."""

from dataclasses import dataclass, field

import numpy as np
from PIL import Image

from fewface.core.errors import WeightsError
from fewface.core.vectors import unit
from fewface.encoders.base import Embedding, Encoder
from fewface.encoders.model import Model, sface
from fewface.encoders.priors import Prior
from fewface.runtime.network import Network


@dataclass(frozen=True)
class Embedder(Encoder):
    model: Model = field(default_factory=sface)

    score_version = 3
    is_learned = True
    mirrors = True
    max_faces = 1_000_000

    @property
    def name(self) -> str:
        return self.model.name

    @property
    def length(self) -> int:
        return self.model.calibration.nuisance.length

    @property
    def networks(self) -> tuple[Network, ...]:
        return (self.model.network,)

    @property
    def input_size(self) -> tuple[int, int]:
        return self.model.size

    @property
    def same_photo(self) -> float:
        return self.model.calibration.prior.same_photo

    @property
    def source(self) -> str:
        return self.model.sha256

    @property
    def fingerprint(self) -> str:
        return f"embedder {self.version} {self.aligned} {self.model.sha256}"

    def gave(self, fingerprint: str) -> bool:
        # Galleries and indexes of 0.2.0 and before name SFace, and not its hash.
        is_named = fingerprint == f"sface {self.version} {self.aligned}" and self.model == sface()
        return is_named or super().gave(fingerprint)

    def _encode(self, crop: Image.Image) -> Embedding:
        # The network's output is shorter the less of a face it sees, which shows the quality.
        raw = self.model.network(self.square(crop))[0].reshape(1, -1)
        if raw.size != self.length or not np.isfinite(raw).all():
            raise WeightsError(f"{self.name} does not give what it was calibrated on.")
        return Embedding(unit(raw[0]), self.model.calibration.nuisance.quality(raw).item())

    def comparable(self, vectors: np.ndarray) -> np.ndarray:
        return self.model.calibration.nuisance.whiten(vectors)

    def crowding(self, rows: np.ndarray) -> np.ndarray:
        return self.model.calibration.crowding.of(rows)

    def humanity(self, vectors: np.ndarray) -> np.ndarray:
        return self.model.calibration.humanity.of(vectors)

    def prior(self, landmarked: bool) -> Prior:
        calibration = self.model.calibration
        return calibration.prior if landmarked else calibration.rough_prior
