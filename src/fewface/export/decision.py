"""`IdentityMatcher.decide` as a graph: a person's index, or −1 for unknown."""

import math

import numpy as np

from fewface.encoders.crowding import GAIN, MOST_SHARED, SOFTNESS
from fewface.encoders.model import Calibration
from fewface.export.tensors import Tensor, concatenate
from fewface.matching.judge import FaceSets, Rule
from fewface.matching.templates import Templates


def decide(
    embedding: Tensor, calibration: Calibration, templates: Templates, rule: Rule
) -> dict[str, Tensor]:
    """`embedding` still has its own length, which the quality is read from."""
    row, looks = (embedding @ calibration.nuisance.whitening).unit(), templates.sets
    shared = _crowding(row, calibration) * looks.crowding[None]
    scores = _score_of(row.project(looks.rows), shared) - np.atleast_2d(templates.handicaps)
    quality, best = _quality(embedding, calibration), scores.max()
    # ArgMax gives integers, which not every runtime computes with. Ties go to the first.
    numbers = np.arange(len(looks))[None]
    look = (best.above(scores) * numbers.size + numbers).min()
    is_chosen = -(look - numbers).apply("Abs").above(0.5) + 1
    threshold = (_needed(quality, shared, looks, rule) * is_chosen).sum()
    person = (is_chosen * templates.owners[None]).sum()
    label = person - threshold.above(best) * (person + 1)
    by_person = scores.by_class(np.bincount(templates.owners), -9).max()
    return {"scores": by_person, "label": label, "threshold": threshold, "quality": quality}


def _score_of(cosine: Tensor, shared: Tensor) -> Tensor:
    return (cosine - shared) / (-shared + 1)


def _crowding(row: Tensor, calibration: Calibration) -> Tensor:
    """`Crowding.of`."""
    kinds, usual = calibration.crowding
    likeness = (row @ (kinds.T / SOFTNESS)).apply("Exp").sum().apply("Log") * SOFTNESS
    likeness = likeness.at_least(float(usual))
    excess = (likeness * likeness - usual**2).at_least(0).apply("Sqrt")
    return (excess * GAIN).apply("Min", MOST_SHARED).apply("Sqrt")


def _quality(embedding: Tensor, calibration: Calibration) -> Tensor:
    nuisance = calibration.nuisance
    signs = concatenate([embedding.length(), embedding.unit() @ nuisance.directions.T])
    weighed = concatenate([signs, signs * signs]) @ nuisance.weights[1:, None]
    return (weighed + nuisance.weights[0]).at_least(0).apply("Min", 1)


def _needed(quality: Tensor, shared: Tensor, looks: FaceSets, rule: Rule) -> Tensor:
    """`Rule.needed`, against every template."""
    prior = rule.prior
    poorness = (-quality + prior.sharp_quality).at_least(0) * math.sqrt(prior.poor_likeness)
    share = (quality / (rule.typical_quality or 1)).apply("Min", 1)
    rise = (poorness * looks.poorness[None]).apply("Max", share * share * rule.excess)
    # tanh(atanh(p) − s) = (p − tanh s) / (1 − p tanh s)
    expected = (quality * looks.quality[None]).apply("Min", prior.most_expected)
    slack = math.tanh(rule.shortfall)
    own = (expected - slack) / (expected * -slack + 1)
    return (rise + rule.usual).apply("Max", _score_of(own, shared))
