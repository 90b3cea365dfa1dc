"""Made-up vectors, for the kinds of face of which the tests have no photos."""

import numpy as np

from fewface.core.vectors import unit
from fewface.matching import IdentityMatcher, LabelledFaces
from fewface.methods.recipe import Recipe

SFACE = Recipe("sface", "sface")
CALIBRATION = SFACE.encoder.model.calibration
SHARP = SFACE.prior.sharp_quality


def strangers(count, *, crowded=False, seed=0):
    """Crowded ones gather around the tightest kind of human face, as babies do."""
    directions, kinds = CALIBRATION.nuisance.directions, CALIBRATION.crowding.kinds
    vectors = np.random.default_rng(seed).normal(size=(count, 128))
    vectors = unit(vectors - vectors @ directions.T @ directions)
    if not crowded:
        return vectors
    human = kinds[CALIBRATION.humanity.of(of_kind(kinds)) > 0]
    kind = human[np.linalg.norm(human, axis=1).argmax()]
    return unit(of_kind(kind) + 0.8 * vectors)


def of_kind(kind):
    """The vector that whitening turns into this row."""
    return kind @ np.linalg.pinv(CALIBRATION.nuisance.whitening, 0.01)


def photos_of(person, count, *, spread=0.75, seed=1):
    return unit(person + spread * strangers(count, seed=seed))


def enrolled(vectors, classes=None, qualities=SHARP):
    classes = np.arange(len(vectors)) if classes is None else np.array(classes)
    labels, qualities = list(map(str, range(classes.max() + 1))), np.full(len(vectors), qualities)
    return IdentityMatcher.fit(SFACE, LabelledFaces(labels, classes, vectors[:, None], qualities))


def names(matcher, vectors, quality=SHARP):
    return matcher.name_all(vectors, np.full(len(vectors), quality), 0.01)[0]
