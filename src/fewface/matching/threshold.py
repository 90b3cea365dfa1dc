"""A gallery's rule: the judge's, for its size and for how alike its own people are."""

import math
from dataclasses import dataclass, replace

import numpy as np

from fewface.core.text import counted
from fewface.matching.judge import USUAL_COMPARISONS, Judge, Rule, check_rate
from fewface.matching.templates import Templates

# Features that were not learned separate people too little to afford the usual comparisons.
LEAST_COMPARISONS = 30
# Their likeness also depends so much on the photography that only the gallery can tell.
FEW_PEOPLE, CAUTIOUS_COMPARISONS = 10, 1000


@dataclass(frozen=True)
class Threshold:
    """The score that a sharp face needs for a gallery's typical person, and what it rests on.

    Each `Match.threshold` is the score that its own face needs, for its first candidate.

    >>> threshold = Recognizer("family.fewface").threshold
    >>> threshold.value == max(threshold.prior, threshold.evidence, threshold.relatives)
    True
    """

    value: float
    false_match_rate: float
    prior: float
    """What the size of the gallery asks for."""
    evidence: float | None
    """What the likeness of its people to each other asks for, if it has two or more."""
    caution: str | None
    """Why the threshold is stricter than it might be."""
    relatives: float | None = None
    """What keeps a person's relatives out, if the features can tell them apart."""


def derive_rule(
    judge: Judge, templates: Templates | None, excess: float, rate: float
) -> tuple[Rule, Threshold]:
    """`templates` is None for a gallery of nobody, and for comparing two pictures."""
    check_rate(rate)
    prior = judge.prior
    people, comparisons, photos, typical = 0, 1, 1.0, prior.sharp_quality
    if templates:
        people, comparisons, photos = len(templates.counts), templates.comparisons, templates.photos
        typical = float(np.median(templates.sets.quality))
    least, caution = LEAST_COMPARISONS, None
    if judge.encoder.is_learned:
        least = USUAL_COMPARISONS
    elif people < FEW_PEOPLE:
        least = CAUTIOUS_COMPARISONS
        caution = (
            f"With {counted(people, 'person', 'people')}, the gallery is too small for "
            f"{judge.encoder.name} features to tell strangers apart, so it errs towards unknown; "
            f"enrol {FEW_PEOPLE} or more, or use the method sface."
        )
    evidence = math.tanh(prior.level(rate, comparisons, photos) + excess) if people > 1 else None
    rule = judge.rule(rate, max(comparisons, least), photos)
    if templates and evidence and evidence > rule.usual:
        # Only a network's quality says how much of a person a face shows.
        quality = float(np.median(templates.faces.quality)) * judge.encoder.is_learned
        rule = replace(rule, excess=evidence - rule.usual, typical_quality=quality)
    relatives = None
    if math.isfinite(rule.shortfall):
        relatives = math.tanh(prior.expected(prior.sharp_quality, typical) - rule.shortfall)
    value = max(rule.strangers, relatives or -1)
    return rule, Threshold(value, rate, rule.usual, evidence, caution, relatives)
