"""The directions in which pose, light, blur and masks move an embedding, and the quality they show.

`fewface calibrate` measures them over many people. They describe nobody in particular.
"""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from fewface.core.vectors import unit


@dataclass(frozen=True)
class Nuisance:
    directions: np.ndarray
    """Orthonormal rows. The first is the mean face, which says nothing about who it is."""
    gains: np.ndarray
    """How much of each direction is kept, so that one person's photos vary equally in all."""
    weights: np.ndarray
    """On `terms`, to give the quality."""

    @property
    def length(self) -> int:
        return self.directions.shape[1]

    @cached_property
    def whitening(self) -> np.ndarray:
        lost = self.directions.T * (1 - self.gains) @ self.directions
        return (np.eye(len(lost)) - lost).astype(np.float32)

    def whiten(self, vectors: np.ndarray) -> np.ndarray:
        whitened = np.asarray(vectors, np.float32) @ self.whitening
        return unit(whitened, out=whitened)

    def terms(self, raw: np.ndarray) -> np.ndarray:
        """For each embedding: 1, its length, its part along each direction, and their squares."""
        signs = np.column_stack([np.linalg.norm(raw, axis=1), unit(raw) @ self.directions.T])
        return np.column_stack([np.ones(len(signs), np.float32), signs, signs**2])

    def quality(self, raw: np.ndarray) -> np.ndarray:
        """The cosine that each embedding should have with the mean of many photos of its owner."""
        return (self.terms(raw) @ self.weights).clip(0, 1)
