"""How strangers and a person's own photos score, as it was measured over many people."""

import json
import math
from functools import cache
from pathlib import Path
from statistics import NormalDist
from typing import NamedTuple

import numpy as np

FILE = Path(__file__).with_name("priors.json")

# The rest are in terms of the quality of an ordinary sharp photo. A face that is poorer than these
# is named from a sharp photo of its owner less than a third of the time; may draw two people into
# one group; and is named less than nine times in ten.
POOR, GROUPED, CLEAR = 0.575, 0.79, 0.83
# Over the years a person varies more than their best photos suggest, so no more is expected.
MOST_EXPECTED = 1.05


class Prior(NamedTuple):
    curve: list[float]
    """atanh of the score, as a polynomial in the normal quantile of its rarity."""
    averaging: float
    """What a mean of very many photos adds to that."""
    sharp_quality: float = 0
    """The median quality of ordinary photos. It is 0 where quality does not predict scores."""
    poor_likeness: float = 0
    """How much more alike strangers are for being spoilt alike: see `poorness`."""
    shortfall: float = math.inf
    """On the atanh scale, a person's own photos rarely score this far below what is `expected`."""
    same_photo: float = 0.9999
    """The cosine from which two vectors are taken for copies of one photo."""

    @property
    def poor_quality(self) -> float:
        """A face of less quality is too poor to learn from."""
        return POOR * self.sharp_quality

    @property
    def grouped_quality(self) -> float:
        """A face of less quality may join a group, but starts none."""
        return GROUPED * self.sharp_quality

    @property
    def clear_quality(self) -> float:
        """An unknown face of less quality may well be someone who is enrolled."""
        return CLEAR * self.sharp_quality

    @property
    def most_expected(self) -> float:
        return min((MOST_EXPECTED * self.sharp_quality) ** 2, 0.95)

    def expected(self, quality: np.ndarray | float, other: np.ndarray | float) -> np.ndarray:
        """atanh of the cosine that two faces of one person should have, given their qualities."""
        return np.arctanh(np.minimum(quality * other, self.most_expected))

    def poorness(self, quality: np.ndarray | float) -> np.ndarray:
        """Two strangers' scores may be too high by the product of their poornesses."""
        return math.sqrt(self.poor_likeness) * np.maximum(self.sharp_quality - quality, 0)

    def level(self, rate: float, comparisons: int, photos: float = 1) -> float:
        """atanh of the score that the best of `comparisons` passes with probability `rate`."""
        each = -math.expm1(math.log1p(-rate) / comparisons)
        rarity = -NormalDist().inv_cdf(each)
        return float(np.polyval(self.curve, rarity)) + self.averaging * (1 - 1 / photos)


@cache
def shipped_priors() -> dict[str, Prior]:
    return {key: Prior(**fields) for key, fields in json.loads(FILE.read_bytes()).items()}
