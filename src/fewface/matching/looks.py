"""Sorting a person's faces into the ways that they look, such as a child's and an adult's."""

import numpy as np

from fewface.matching.judge import DEFAULT_RATE, FaceSets, Judge

# Each round splits a look in two at most, so this bounds the work on a heap of strangers.
MAX_ROUNDS = 12


def looks_of(judge: Judge, faces: FaceSets, people: np.ndarray) -> np.ndarray:
    """Each face's look, from 0 up in the order of `people`.

    A person has one look, unless some face would not get their name from the others. The worst
    such face starts a new look, with those that are more like it than like the rest.
    """
    looks, rule = people.copy(), judge.rule(DEFAULT_RATE)
    unsettled = np.arange(len(people))
    for _ in range(MAX_ROUNDS):
        unsettled = unsettled[np.bincount(looks)[looks[unsettled]] > 1]
        if not len(unsettled):
            break
        some, own = faces[unsettled], np.unique(looks[unsettled], return_inverse=True)[1]
        rests = judge.rests(some, own)
        margins, sizes = judge.margins(some, rests, rule), np.bincount(own)
        worst = np.lexsort((margins, own))[sizes.cumsum() - sizes][own]
        splits = margins[worst] < 0
        # In a look of two the scores are equal, and the second face must stay.
        leaves = splits & (judge.paired(some, some[worst]) > judge.paired(some, rests) + 1e-3)
        looks[unsettled[leaves]] = looks.max() + 1 + own[leaves]
        unsettled = unsettled[splits]
    return np.unique(people * (looks.max() + 1) + looks, return_inverse=True)[1]
