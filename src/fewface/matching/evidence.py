"""How high strangers will score, estimated by scoring each enrolled face against other people."""

import math

import numpy as np

from fewface.encoders.priors import Prior
from fewface.matching.templates import Templates

# A score that strangers reach this rarely means one person under two names, so it is left out.
SAME_PERSON_RATE = 1e-8
# Where everyone looks alike, that cut-off rises with the gallery's median score, by at most this.
MAX_SHIFT = 0.3
MAX_PROBES, BATCH = 400, 100
# The excess is read at the 90th percentile of each face's best score for another person. In a small
# gallery it is read lower, to skip the three most alike people, who may also be enrolled twice.
TAIL, DISTRUSTED_PEOPLE = 0.1, 3
# People whom a network finds alike also score more widely, so the excess is this much larger at
# the threshold than where it is read. Chosen on LFW's names A–L in sunglasses.
FAR_TAIL = 1.5
# Few pairs of people are weak evidence, so it counts by half when there are this many.
HALF_TRUSTED_PAIRS = 3


def measure_excess(templates: Templates) -> float:
    """How much more alike the enrolled people are than the prior expects, on the atanh scale."""
    people, prior = len(templates.counts), templates.judge.prior
    if people < 2:
        return 0
    samples = _spread_over_people(templates)
    best = []
    for batch in np.array_split(samples, -(-len(samples) // BATCH)):
        scores = templates.by_person(templates.left_out(batch))
        scores[np.arange(len(batch)), templates.classes[batch]] = -1
        if templates.judge.encoder.is_learned:
            scores[scores > _same_person(prior, scores)] = -1
        best += [score for score in scores.max(axis=1) if score > -1]
    if not best:
        return 0
    rate = min(max(DISTRUSTED_PEOPLE / people, TAIL), 0.5)
    observed = math.atanh(min(np.quantile(best, 1 - rate), 0.9999))
    others = templates.comparisons - templates.comparisons // people
    pairs = people * (people - 1) / 2
    trust = pairs / (pairs + HALF_TRUSTED_PAIRS)
    excess = trust * (observed - prior.level(rate, others, templates.photos))
    return excess * (FAR_TAIL if excess > 0 and templates.judge.encoder.is_learned else 1)


def _same_person(prior: Prior, scores: np.ndarray) -> float:
    shift = 0.0
    if scores.shape[1] > DISTRUSTED_PEOPLE:
        usual = float(np.median(scores[:, :MAX_PROBES]))
        shift = np.clip(usual - math.tanh(prior.level(0.5, 1)), 0, MAX_SHIFT)
    return math.tanh(prior.level(SAME_PERSON_RATE, 1) + shift)


def _spread_over_people(templates: Templates) -> np.ndarray:
    """A bounded number of samples, among which nobody's many photos outvote the others'."""
    order = np.argsort(templates.classes, kind="stable")
    starts = np.cumsum(templates.counts) - templates.counts
    each = int(np.clip(MAX_PROBES // len(starts), 1, np.median(templates.counts)))
    samples = order[np.arange(len(order)) - np.repeat(starts, templates.counts) < each]
    return samples[:: -(-len(samples) // MAX_PROBES)]
