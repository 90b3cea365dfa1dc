"""Finding the enrolled photos and names that look wrong."""

import math
from collections import Counter
from typing import NamedTuple

import numpy as np

from fewface.core.parallel import blas_threads
from fewface.matching import IdentityMatcher, Matcher
from fewface.matching.judge import DEFAULT_RATE, LEAST_RATE, Rule
from fewface.matching.templates import MeanTemplates

# Comparing long vectors face by face is slow, so only the newest are checked.
MAX_CHECKED_UNLEARNED = 1000
BATCH = 200
# A look belongs with a person's main one if it passes the rule for so few comparisons, with this
# many times the shortfall.
AGREEING_COMPARISONS, AGREEING_SHORTFALLS = 5, 1.5


class Suspect(NamedTuple):
    """Indices into the matcher's labels and faces, so that it holds after a rename."""

    person: int
    face: int | None
    """None when the whole person looks like `other`."""
    other: int | None


@blas_threads(1)
def find_suspects(matcher: Matcher, faces: np.ndarray) -> list[Suspect]:
    """Check those of the matcher's faces."""
    if not (isinstance(matcher, IdentityMatcher) and matcher.templates and len(faces)):
        return []
    templates, accepted = matcher.templates, matcher.rule()
    # A rate at which a whole gallery of different people rarely raises a false alarm.
    certain = matcher.threshold(max(DEFAULT_RATE / max(len(templates.counts), 10), LEAST_RATE))
    is_outsider = np.zeros(len(templates.classes), bool)
    if isinstance(templates, MeanTemplates):
        is_outsider = _outsiders(templates, matcher.excess)[templates.looks]
    else:
        faces = faces[-MAX_CHECKED_UNLEARNED:]

    suspects = []
    checked = Counter(templates.classes[faces].tolist())
    twins: Counter[tuple[int, int]] = Counter()
    for batch in np.array_split(faces, -(-len(faces) // BATCH)):
        table = templates.by_person(templates.left_out(batch))
        for face, scores in zip(batch.tolist(), table, strict=True):
            person = int(templates.classes[face])
            own, scores[person] = scores[person], -1
            other = int(scores.argmax())
            if scores[other] >= certain.value:
                twins[person, other] += 1
            if templates.counts[person] > 1 and scores[other] >= max(own, accepted.strangers):
                suspects.append(Suspect(person, face, other))
            elif is_outsider[face]:
                suspects.append(Suspect(person, face, None))

    # Two names are one person when most photos of each pass for the other.
    mostly = {pair for pair, count in twins.items() if count > checked[pair[0]] / 2}
    pairs = {
        (min(one, other), max(one, other))
        for one, other in mostly
        if checked[one] > templates.counts[one] / 2
        and ((other, one) in mostly or not checked[other])
    }
    photos = [s for s in suspects if not {(s.person, s.other), (s.other, s.person)} & pairs]
    return [Suspect(one, None, other) for one, other in sorted(pairs)] + photos


def _outsiders(templates: MeanTemplates, excess: float) -> np.ndarray:
    """Which looks do not belong with their owner's largest, and that too if another is as large.

    Wrong photos of one stranger agree with each other, so only the largest may vouch for a photo.
    """
    judge, owners, sizes = templates.judge, templates.owners, np.bincount(templates.looks)
    strangers = math.tanh(judge.prior.level(DEFAULT_RATE, AGREEING_COMPARISONS) + max(excess, 0))
    rule = Rule(judge.prior, strangers, AGREEING_SHORTFALLS * judge.prior.shortfall)
    main = np.lexsort((sizes, owners))[np.bincount(owners).cumsum() - 1][owners]
    outside = judge.margins(templates.sets, templates.sets[main], rule) < 0
    outside &= main != np.arange(len(main))
    tied = np.isin(owners, owners[outside & (sizes == sizes[main])])
    return outside | tied
