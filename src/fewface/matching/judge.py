"""Whether two sets of faces are one person. Every command asks here.

The score is a cosine, less what two strangers of their kind have in common. It must pass two
tests. It must be higher than strangers', by more if both sets are poor. And it must be nearly what
a person's own photos of that quality get, which a relative's is not. `docs/recognition.md` has the
formulas, and `export/decision.py` is their translation.
"""

import math
from dataclasses import dataclass
from typing import NamedTuple, TypeAlias

import numpy as np

from fewface.core.errors import UsageError
from fewface.core.faces import CROWDED, LOOK_ALIKE, POOR_QUALITY, STRANGER
from fewface.core.vectors import sums_by
from fewface.encoders import Encoder
from fewface.encoders.crowding import MOST_SHARED
from fewface.encoders.priors import Prior
from fewface.methods.recipe import Recipe

Numbers: TypeAlias = np.ndarray | float

DEFAULT_RATE, LEAST_RATE = 0.01, 1e-9
# Few people cannot show how high strangers score, so they get the threshold of this many.
USUAL_COMPARISONS = 100
# So that a person whose photos are all worthless still has a template.
LEAST_QUALITY = 0.05
# A template of one photo loses this share of its quality: the estimate is noisy, and looks change.
ONE_PHOTO_DOUBT = 0.12
# Two ordinary adults seldom have this much in common.
CROWDED_FROM = 0.2


@dataclass(frozen=True)
class FaceSets:
    """Single faces, or the templates of several. Each array has an entry for each set."""

    rows: np.ndarray
    """As `Encoder.comparable` gives them."""
    crowding: np.ndarray
    """Two strangers' cosine is too high by the product of their crowdings."""
    quality: np.ndarray
    poorness: np.ndarray
    """The quality penalty: two strangers' score is too high by the product of these."""

    def __len__(self) -> int:
        return len(self.rows)

    def __getitem__(self, index: np.ndarray | slice) -> "FaceSets":
        return FaceSets(*(column[index] for column in vars(self).values()))


class Pairing(NamedTuple):
    """What the tests need to know of a face and a template, beside its score and its quality."""

    shared: Numbers
    """The product of their crowdings."""
    quality: Numbers
    poorness: Numbers
    """Both are the template's."""

    @classmethod
    def of(cls, faces: FaceSets, templates: FaceSets) -> "Pairing":
        return cls(faces.crowding * templates.crowding, templates.quality, templates.poorness)


def score_of(cosine: Numbers, shared: Numbers) -> np.ndarray:
    """The cosine that is left when the `shared` part is taken out of both rows."""
    return np.subtract(cosine, shared) / np.subtract(1, shared)


@dataclass(frozen=True)
class Rule:
    """The two tests, at one false-match rate."""

    prior: Prior
    usual: float
    """The score that keeps out unrelated people in sharp photos."""
    shortfall: float
    """On the atanh scale, how far a face's cosine may be below what its quality leads to expect."""
    excess: float = 0
    """How much higher a gallery's own people score against each other."""
    typical_quality: float = 0
    """Their quality. A poorer face shows less of what they have in common."""

    @property
    def strangers(self) -> float:
        return self.usual + self.excess

    def needed(self, quality: Numbers, pairing: Pairing) -> np.ndarray:
        """The score that a face of this quality needs. It takes numbers or arrays."""
        # In double precision, so that one face and an array of faces get the same answer.
        quality = np.asarray(quality, float)
        share = np.minimum(quality / self.typical_quality, 1) ** 2 if self.typical_quality else 1
        rise = np.maximum(self.excess * share, self.prior.poorness(quality) * pairing.poorness)
        own = np.tanh(self.prior.expected(quality, pairing.quality) - self.shortfall)
        return np.maximum(self.usual + rise, score_of(own, pairing.shared))

    def reason(self, score: float, quality: float, shared: float) -> str:
        """Why a face that lacks the score it needs is unknown."""
        is_alike = shared + score * (1 - shared) >= self.strangers
        if is_alike and shared >= CROWDED_FROM and quality >= self.prior.poor_quality:
            return CROWDED
        if quality < self.prior.clear_quality:
            return POOR_QUALITY
        return LOOK_ALIKE if score >= self.strangers else STRANGER


class Judge:
    """Scores sets of faces against each other, and says what score they need.

    >>> judge = Judge.of(recipe)
    >>> ann, bob = judge.sets(ann_vectors, ann_qualities), judge.sets(bob_vectors, bob_qualities)
    >>> judge.margins(bob, judge.mean(ann)[[0] * len(bob)], judge.rule(0.01)) >= 0
    """

    def __init__(self, encoder: Encoder, prior: Prior) -> None:
        self.encoder, self.prior = encoder, prior

    @classmethod
    def of(cls, recipe: Recipe) -> "Judge":
        return cls(recipe.encoder, recipe.prior)

    def sets(self, vectors: np.ndarray, qualities: Numbers | None = None) -> FaceSets:
        """A set for each vector. With no `qualities`, they are taken for sharp faces."""
        return self.of_rows(self.encoder.comparable(vectors), qualities)

    def of_rows(self, rows: np.ndarray, qualities: Numbers | None = None) -> FaceSets:
        given = self.prior.sharp_quality if qualities is None else qualities
        quality = np.full(len(rows), given, np.float32)
        crowding = self.encoder.crowding(rows)
        # A baby's quality is low for its being a baby, which its crowding allows for already.
        poorness = self.prior.poorness(quality) * (1 - crowding**2 / MOST_SHARED)
        return FaceSets(rows, crowding, quality, poorness)

    def means(self, faces: FaceSets, owners: np.ndarray) -> FaceSets:
        """A template for each owner, from 0 up. A learned encoder's cancels pose and light."""
        return self._templates(sums_by(owners, _terms(faces)))

    def mean(self, faces: FaceSets) -> FaceSets:
        return self.means(faces, np.zeros(len(faces), int))

    def rests(self, faces: FaceSets, owners: np.ndarray) -> FaceSets:
        """For each face, the template of its owner's other faces. There must be some."""
        terms = _terms(faces)
        return self._templates(sums_by(owners, terms)[owners] - terms)

    def scores(self, first: FaceSets, second: FaceSets) -> np.ndarray:
        """A row for each of `first` and a column for each of `second`."""
        if self.encoder.is_learned:
            return score_of(first.rows @ second.rows.T, np.outer(first.crowding, second.crowding))
        shifted = self.encoder.shifted(first.rows)
        cosines = shifted.reshape(-1, shifted.shape[2]) @ second.rows.T
        return cosines.reshape(*shifted.shape[:2], len(second)).max(axis=1)

    def paired(self, first: FaceSets, second: FaceSets) -> np.ndarray:
        """The diagonal of `scores`."""
        cosines = np.einsum("isd,id->is", self.encoder.shifted(first.rows), second.rows)
        return score_of(cosines.max(axis=1), first.crowding * second.crowding)

    def margins(self, faces: FaceSets, templates: FaceSets, rule: Rule) -> np.ndarray:
        """By how much each face passes for the template beside it. Below 0 it does not."""
        needed = rule.needed(faces.quality, Pairing.of(faces, templates))
        return self.paired(faces, templates) - needed

    def averageable(self, faces: FaceSets, level: float) -> tuple[np.ndarray, np.ndarray]:
        """Rows and signs such that `a @ (signs * b)` reaches `level` if two faces' score does.

        That is with their quality penalty taken off. It holds for means of such rows too, on
        average over their pairs of faces, so clusters can be compared by their means alone.
        """
        penalties = faces.crowding * math.sqrt(1 - level), faces.poorness
        signs = np.repeat(np.array([1, -1], np.float32), [faces.rows.shape[1], len(penalties)])
        return np.column_stack([faces.rows, *penalties]), signs

    def level(self, rate: float, comparisons: int = 1) -> float:
        """The score that a stranger reaches at this rate, given so many chances."""
        return math.tanh(self.prior.level(rate, comparisons))

    def rule(self, rate: float, comparisons: int = USUAL_COMPARISONS, photos: float = 1) -> Rule:
        """For so many templates, each of so many `photos`."""
        prior = self.prior
        level, usual = (prior.level(each, comparisons, photos) for each in (rate, DEFAULT_RATE))
        # The rate moves both tests alike. Below half the shortfall, the second would refuse many
        # of the person's own photos.
        shortfall = max(prior.shortfall - (level - usual), prior.shortfall / 2)
        return Rule(prior, math.tanh(level), shortfall)

    def _templates(self, sums: np.ndarray) -> FaceSets:
        # A face is its quality times the person's ideal row, plus an error. Photos of one sitting
        # share their errors, so their sum is longer than if those were independent, and using its
        # real length lowers the template's quality.
        rows, (ideal, errors, poorness, count) = sums[:, :-4], sums[:, -4:].T
        real = np.maximum(np.linalg.norm(rows, axis=1), 1e-12)
        length = np.maximum(np.sqrt(ideal**2 + np.abs(errors)), real)
        rows = rows / real[:, None]
        quality = ideal / length * (1 - ONE_PHOTO_DOUBT / count)
        # The mean of many strangers of one kind lies where that kind is most crowded.
        return FaceSets(rows, self.encoder.crowding(rows), quality, poorness / length)


def _terms(faces: FaceSets) -> np.ndarray:
    """What each face adds to a template, where it counts by the square of its quality."""
    quality = np.maximum(faces.quality, LEAST_QUALITY)
    weight = quality**2
    facts = weight * quality, weight**2 * (1 - weight), weight * faces.poorness, 0 * weight + 1
    return np.column_stack([faces.rows * weight[:, None], *facts])


def check_rate(rate: float) -> None:
    if not LEAST_RATE <= rate <= 0.5:
        raise UsageError(
            f"The false-match rate must be a fraction from 1e-9 to 0.5, not {rate:g}; 0.01 is 1%."
        )
