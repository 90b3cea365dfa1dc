"""Sorting a person's faces into the ways that they look, such as a child's and an adult's."""

import numpy as np

from fewface.matching.judge import DEFAULT_RATE, FaceSets, Judge

# This bounds the work on a heap of strangers. The last round gives each misfit a look of its own.
ROUNDS = 8


def looks_of(judge: Judge, faces: FaceSets, people: np.ndarray) -> np.ndarray:
    """Each face's look, from 0 up in the order of `people`.

    A person has one look, unless some face would not get their name from the others. The worst
    such face starts a new look, with those that are more like it than like the rest.
    """
    looks, rule = people.copy(), judge.rule(DEFAULT_RATE)
    unsettled = np.arange(len(people))
    for rounds_left in reversed(range(ROUNDS)):
        unsettled = unsettled[np.bincount(looks)[looks[unsettled]] > 1]
        if not len(unsettled):
            break
        some, own = faces[unsettled], np.unique(looks[unsettled], return_inverse=True)[1]
        rests = judge.rests(some, own)
        margins, sizes = judge.margins(some, rests, rule), np.bincount(own)
        if not rounds_left:
            looks[unsettled[margins < 0]] = looks.max() + 1 + np.arange(np.sum(margins < 0))
            break
        worst = np.lexsort((margins, own))[sizes.cumsum() - sizes][own]
        splits = margins[worst] < 0
        # In a look of two the scores are equal, and the second face must stay.
        to_stay = np.clip(judge.paired(some, rests) + 1e-3, rule.usual, 0.999)
        leaves = splits & (judge.paired(some, some[worst]) > to_stay)
        looks[unsettled[leaves]] = looks.max() + 1 + own[leaves]
        unsettled = unsettled[splits]
    return np.unique(people * (looks.max() + 1) + looks, return_inverse=True)[1]
