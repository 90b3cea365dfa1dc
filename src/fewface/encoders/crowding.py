"""Kinds of face that a network finds alike, such as babies', and things that are no human face.

A kind is the mean of hundreds of unlabelled faces. It has no name, and describes nobody.
"""

from typing import NamedTuple

import numpy as np

from fewface.core.vectors import unit

# The nearest kinds count together if their likenesses differ by about this much.
SOFTNESS = 0.03
# What strangers share, for each unit of their likeness to a kind. It is over 1 since their scores
# also spread more widely. Chosen on UTKFace's even time stamps and CFP's first 250 people.
GAIN = 1.7
# So that even the most crowded face can be told by a copy of itself.
MOST_SHARED = 0.8


class Crowding(NamedTuple):
    kinds: np.ndarray
    """Means of comparable rows. The longer one is, the more alike its faces are."""
    usual: np.ndarray
    """The `likeness` up to which a face is an ordinary one."""

    def likeness(self, rows: np.ndarray) -> np.ndarray:
        """A smooth maximum over the kinds, which are too short for an exponent to overflow."""
        return SOFTNESS * np.log(np.exp(rows @ self.kinds.T / SOFTNESS).sum(axis=1))

    def of(self, rows: np.ndarray) -> np.ndarray:
        excess = np.sqrt(np.maximum(self.likeness(rows), self.usual) ** 2 - self.usual**2)
        return np.sqrt(np.minimum(GAIN * excess, MOST_SHARED))


class Humanity(NamedTuple):
    """A plane between human faces and what else the detector finds."""

    weights: np.ndarray
    bias: np.ndarray

    def of(self, vectors: np.ndarray) -> np.ndarray:
        """Negative for what is not human. Whitening would take out much of what shows it."""
        return unit(vectors.astype(np.float32)) @ self.weights + self.bias
