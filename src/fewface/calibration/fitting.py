"""From samples to a calibration: whitening, quality, crowding, and how strangers score."""

from collections.abc import Sequence
from dataclasses import replace
from statistics import NormalDist

import numpy as np
from sklearn.cluster import KMeans
from sklearn.linear_model import LogisticRegression, Ridge

from fewface.calibration.samples import SHARP, Samples
from fewface.core.vectors import unit
from fewface.encoders.crowding import Crowding, Humanity
from fewface.encoders.embedder import Embedder
from fewface.encoders.model import Calibration, sface
from fewface.encoders.nuisance import Nuisance
from fewface.encoders.priors import Prior
from fewface.matching.judge import FaceSets, Judge

# A photo has a wrong label, or a wrong face, if it is less like the rest of its folder than this
# share of the way from what strangers usually are to what a person's photos usually are.
MISLABELLED = 0.25
# The nuisance's covariance mixes sharp photos' variation, spoilt photos', and the ways' mean
# shifts in equal parts, with this much of the identity. More directions gain nothing.
SHRINKAGE, DIRECTIONS = 0.3, 24
RIDGE = 50
# There is a kind for so many faces. One that has few is dropped, since it might be one person.
FACES_PER_KIND, MAX_KINDS, LEAST_FACES_IN_KIND = 300, 96, 100
# A map from another network that agrees less with SFace is taken to agree this much.
LEAST_AGREEMENT = 0.7
# This share of the labelled people are not crowded at all.
ORDINARY = 0.9
# This share of human faces, spoilt ones included, are taken for something else.
TAKEN_FOR_OTHER = 0.0005
# Rarer scores than these are mostly wrong labels, so the curve is extrapolated there. It is too
# where fewer than this many pairs reach them.
RATES, LEAST_PAIRS = np.logspace(-0.3, -4.5, 20), 10
# The rate for one comparison in a gallery of 100. Two faces that are spoilt in the very same way
# may pass this many times as often: few pairs are, and a gallery of such faces shows it itself.
USUAL_RATE, SPOILT_ALIKE = 1e-4, 1.2
# The share of a person's own sharp photos that is given up to keep relatives out, when this many
# are enrolled.
OWN_REFUSED, USUAL_PHOTOS = 0.005, (2, 3, 4)
LEAST_SHORTFALL = 0.2
# Two copies of a photo differ by at most this share of what two photos of a person usually do.
COPY = 0.15


def fit(
    sharp: Samples,
    spoilt: Samples,
    boxed: Samples,
    unlabelled: Sequence[np.ndarray] = (),
    not_human: Sequence[np.ndarray] = (),
    by_sface: np.ndarray | None = None,
) -> Calibration:
    """`unlabelled` and `not_human` are raw outputs for faces and their mirror images.

    `by_sface` is SFace's output for each sharp and then each spoilt face, for another network.
    """
    faces = Samples(*map(np.concatenate, zip(sharp, spoilt, strict=True)))
    nuisance, first = _fit_nuisance(faces), sharp.where(sharp.places == 0)

    def flat(*raw: np.ndarray | Sequence[np.ndarray]) -> np.ndarray:
        return unit(np.vstack([np.reshape(each, (-1, nuisance.length)) for each in raw]))

    kinds = _fit_kinds(nuisance.whiten(flat(first.raw, unlabelled, not_human)))
    humans, plane = flat(first.raw, unlabelled, spoilt.raw[:, 0]), np.zeros(nuisance.length)
    if by_sface is not None:
        rows = nuisance.whiten(faces.raw[:, 0])
        kinds = np.vstack([kinds, _kinds_of_sface(rows, by_sface, faces.people)])
        plane = Ridge().fit(flat(faces.raw[:, 0]), sface().calibration.humanity.of(by_sface)).coef_
    if len(not_human):
        plane = _fit_plane(humans, flat(not_human))
    likeness = Crowding(kinds, np.array(0)).likeness(nuisance.whiten(first.raw[:, 0]))
    crowding = Crowding(kinds, np.array(max(np.quantile(likeness, ORDINARY), 0), np.float32))
    humanity = Humanity(plane, -np.quantile(humans @ plane, TAKEN_FOR_OTHER))
    quality = float(np.median(nuisance.quality(first.raw[:, 0])))
    prior = Prior([], 0, quality, poor_likeness=1)
    calibration = Calibration(nuisance, crowding, humanity, prior, prior)

    prior = prior._replace(poor_likeness=_fit_poor_likeness(calibration, first, spoilt))
    calibration = replace(calibration, prior=prior)
    cosines, others_of_person = _likeness_to_rest(sharp, unit(sharp.raw[:, 0]))
    prior = prior._replace(
        averaging=_fit_averaging(calibration, sharp),
        shortfall=_fit_shortfall(calibration, sharp.where(others_of_person > 0)),
        same_photo=1 - COPY * (1 - float(np.median(cosines[others_of_person == 1]))),
    )
    aligned, rough = (
        prior._replace(curve=fit_curve(np.subtract(*_among_themselves(calibration, each))))
        for each in (first, boxed)
    )
    return replace(calibration, prior=aligned, rough_prior=rough)


def judge_of(calibration: Calibration) -> Judge:
    """It scores outputs that are at hand, so any network will do for its encoder."""
    return Judge(Embedder(True, replace(sface(), calibration=calibration)), calibration.prior)


def fit_curve(scores: np.ndarray) -> list[float]:
    """`Prior.curve`, from strangers' scores."""
    rates = RATES[len(scores) * RATES >= LEAST_PAIRS]
    rarities = [-NormalDist().inv_cdf(rate) for rate in rates]
    levels = np.arctanh(np.quantile(scores, 1 - rates))
    curve = np.polyfit(rarities, levels, 2)
    # A curve that bent down would, far out, lower the threshold as the gallery grows.
    return (curve if curve[0] >= 0 else np.polyfit(rarities, levels, 1)).tolist()


def _rests(faces: Samples, rows: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """For each face, the unit mean of `rows` over its person's other sharp photos, and how many."""
    sharp, shape = faces.ways == SHARP, (faces.people.max() + 1, faces.places.max() + 1)
    table, present = np.zeros((*shape, rows.shape[1]), np.float32), np.zeros(shape, int)
    table[faces.people[sharp], faces.places[sharp]] = rows[sharp]
    present[faces.people[sharp], faces.places[sharp]] = 1
    # A spoilt copy is as wrongly labelled as its original.
    originals = table[faces.people, faces.places]
    rests = unit(table.sum(axis=1)[faces.people] - originals)
    counts, cosines = present.sum(axis=1)[faces.people] - 1, (rests * originals).sum(axis=1)
    strangers, own = np.sum(rows[sharp].mean(axis=0) ** 2), np.median(cosines[counts > 0])
    return rests, counts * (cosines > strangers + MISLABELLED * (own - strangers))


def _likeness_to_rest(faces: Samples, rows: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    rests, counts = _rests(faces, rows)
    return (rests * rows).sum(axis=1), counts


def _fit_nuisance(faces: Samples) -> Nuisance:
    vectors, both, sharp = unit(faces.raw[:, 0]), unit(faces.raw).sum(axis=1), faces.ways == SHARP
    rests, counts = _rests(faces, unit(both))
    mean, used = unit(vectors[sharp & (faces.places == 0)].mean(axis=0)), counts > 0
    errors = vectors - rests * (vectors * rests).sum(axis=1, keepdims=True)
    errors -= np.outer(errors @ mean, mean)
    ways = np.unique(faces.ways[used & ~sharp])
    shifts = np.array([errors[used & (faces.ways == way)].mean(axis=0) for way in ways])
    parts = errors[used & sharp], errors[used & ~sharp], shifts
    variances, axes = np.linalg.eigh(sum(part.T @ part / (part**2).sum() for part in parts))
    variances = variances[::-1] / variances.mean() + SHRINKAGE
    gains = np.sqrt(variances[DIRECTIONS:].mean() / variances[:DIRECTIONS])
    directions = np.vstack([mean, axes.T[::-1][:DIRECTIONS]])
    nuisance = Nuisance(directions, np.append(0, gains), np.empty(0))

    rests, counts = _rests(faces, nuisance.whiten(both))
    cosines, used = (nuisance.whiten(vectors) * rests).sum(axis=1), counts > 0
    # The mean of a few photos is itself not ideal: undo what that takes from the cosine.
    rests_quality = np.sqrt(_reliability(np.arange(counts.max() + 1), cosines, counts, sharp))
    target = cosines[used] / rests_quality[counts[used]]
    # Sharp and spoilt faces count equally, however many there are of each.
    weights = np.where(sharp, (used & ~sharp).sum() / (used & sharp).sum(), 1)[used]
    terms = nuisance.terms(faces.raw[used, 0])[:, 1:].astype(float)
    # A network that scales its outputs to one length shows nothing by that length.
    scales = np.where(
        terms.std(axis=0) > 1e-3 * np.abs(terms.mean(axis=0)), terms.std(axis=0), np.inf
    )
    ridge = Ridge(RIDGE).fit(terms / scales, target, weights)
    return replace(nuisance, weights=np.append(ridge.intercept_, ridge.coef_ / scales))


def _reliability(
    photos: np.ndarray, cosines: np.ndarray, counts: np.ndarray, sharp: np.ndarray
) -> np.ndarray:
    """The squared cosine of the mean of so many photos with the ideal (Spearman and Brown)."""
    used, grid = sharp & (counts > 0), np.linspace(0.05, 0.99, 95)[:, None]
    expected = np.sqrt(grid * counts[used] * grid / (1 + (counts[used] - 1) * grid)).mean(axis=1)
    usual = grid[np.abs(expected - cosines[used].mean()).argmin(), 0]
    return photos * usual / (1 + (photos - 1) * usual)


def _fit_kinds(rows: np.ndarray) -> np.ndarray:
    count = int(np.clip(len(rows) // FACES_PER_KIND, 1, MAX_KINDS))
    found = KMeans(count, n_init=1, max_iter=30, random_state=0).fit(rows)
    return found.cluster_centers_[np.bincount(found.labels_) >= LEAST_FACES_IN_KIND]


def _fit_plane(humans: np.ndarray, others: np.ndarray) -> np.ndarray:
    rows, is_human = np.vstack([humans, others]), np.arange(len(humans) + len(others)) < len(humans)
    return LogisticRegression(C=0.1, class_weight="balanced").fit(rows, is_human).coef_[0]


def _kinds_of_sface(rows: np.ndarray, by_sface: np.ndarray, people: np.ndarray) -> np.ndarray:
    """SFace's kinds in another network's terms, since a user's data seldom has babies.

    One face network's rows predict another's by a linear map, even for kinds that it never saw.
    """
    lender = sface().calibration
    targets, half = lender.nuisance.whiten(by_sface), people % 2 == 0
    predicted = Ridge(fit_intercept=False).fit(rows[half], targets[half]).predict(rows[~half])
    agreement = max(float((unit(predicted) * targets[~half]).sum(axis=1).mean()), LEAST_AGREEMENT)
    mapping = Ridge(fit_intercept=False).fit(rows, targets).coef_
    # The map finds only a part of each kind's direction, and greater length makes up for that.
    lengths = np.linalg.norm(lender.crowding.kinds, axis=1, keepdims=True) / agreement**2
    return unit(lender.crowding.kinds @ mapping) * lengths


def _sets(calibration: Calibration, faces: Samples) -> tuple[FaceSets, FaceSets]:
    """The faces as probes, and as they are enrolled, with their mirror images."""
    judge, qualities = judge_of(calibration), calibration.nuisance.quality(faces.raw[:, 0])
    both = judge.encoder.references(unit(faces.raw))[:, 0]
    return judge.sets(faces.raw[:, 0], qualities), judge.of_rows(both, qualities)


def _among_themselves(calibration: Calibration, faces: Samples) -> tuple[np.ndarray, np.ndarray]:
    """The scores of different people's faces, and the product of each pair's poornesses."""
    probes, enrolled = _sets(calibration, faces)
    scores, strangers = (
        judge_of(calibration).scores(probes, enrolled),
        faces.people[:, None] != faces.people,
    )
    return scores[strangers], np.outer(probes.poorness, enrolled.poorness)[strangers]


def _fit_poor_likeness(calibration: Calibration, first: Samples, spoilt: Samples) -> float:
    """What brings strangers who are spoilt alike down to nearly the rate of sharp ones."""
    ways = (spoilt.where(spoilt.ways == way) for way in np.unique(spoilt.ways))
    alike = [_among_themselves(calibration, faces) for faces in ways]
    scores, poorness = map(np.concatenate, zip(*alike, strict=True))
    rate = max(USUAL_RATE, 3 * LEAST_PAIRS / len(scores))
    level = np.quantile(_among_themselves(calibration, first)[0], 1 - rate)
    # Each pair that passes needs a likeness of its own to be stopped.
    needed = (scores - level) / np.maximum(poorness, 1e-6)
    return float(np.clip(np.quantile(needed, 1 - SPOILT_ALIKE * rate), 0, 4))


def _fit_shortfall(calibration: Calibration, sharp: Samples) -> float:
    """Enrol each person's first photos, and see how far the others fall below what is expected."""
    judge, (probes, enrolled), shortfalls = judge_of(calibration), _sets(calibration, sharp), []
    # Where nobody has more than two photos, one of them must do.
    for photos in [each for each in USUAL_PHOTOS if np.sum(sharp.places >= each) > 100] or [1]:
        known = sharp.places < photos
        tried = ~known & np.isin(sharp.people, sharp.people[known])
        people, owners = np.unique(sharp.people[known], return_inverse=True)
        own = judge.means(enrolled[known], owners)[people.searchsorted(sharp.people[tried])]
        cosines = np.minimum((probes.rows[tried] * own.rows).sum(axis=1), 0.9999)
        shortfalls.append(
            judge.prior.expected(probes.quality[tried], own.quality) - np.arctanh(cosines)
        )
    # Photos of one sitting hardly fall short at all, though other days' would.
    return max(float(np.quantile(np.concatenate(shortfalls), 1 - OWN_REFUSED)), LEAST_SHORTFALL)


def _fit_averaging(calibration: Calibration, sharp: Samples) -> float:
    """How much higher strangers score against the mean of several photos than against one."""
    judge, (probes, enrolled) = judge_of(calibration), _sets(calibration, sharp)
    counts = np.bincount(sharp.people)[sharp.people]
    many, first = counts >= np.quantile(counts, 0.75), sharp.places == 0
    people, owners = np.unique(sharp.people[many], return_inverse=True)
    levels = []
    for templates, who in (
        (enrolled[many & first], sharp.people[many & first]),
        (judge.means(enrolled[many], owners), people),
    ):
        scores = judge.scores(probes[first], templates)[sharp.people[first, None] != who]
        levels.append(np.arctanh(np.quantile(scores, [0.99, 0.997, 0.999])).mean())
    return max(float(levels[1] - levels[0]) / (1 - np.mean(1 / np.bincount(owners)) + 1e-6), 0)
