"""How well a calibrated network does on people whom the calibration never saw."""

from dataclasses import replace
from typing import NamedTuple

import numpy as np

from fewface.calibration.samples import Samples
from fewface.core.vectors import unit
from fewface.encoders.model import Calibration, sface
from fewface.evaluation.pairs import best_threshold
from fewface.matching import IdentityMatcher, LabelledFaces
from fewface.matching.judge import DEFAULT_RATE
from fewface.methods.recipe import Recipe

MAX_ENROLLED = 100


class Accuracy(NamedTuple):
    pairs: float
    """The share of pairs that are decided rightly, when half are of one person."""
    enrolled: int
    """How many people were enrolled from one photo, for the next two."""
    enrolled_named: float
    strangers_named: float


def accuracy_of(calibration: Calibration, faces: Samples) -> Accuracy:
    model = replace(sface(), calibration=calibration)
    views, qualities = unit(faces.raw), calibration.nuisance.quality(faces.raw[:, 0])
    people, firsts, owners = np.unique(faces.people, return_index=True, return_inverse=True)
    later = np.setdiff1d(np.arange(len(owners)), firsts)
    several = np.unique(owners[later])
    known = several[: min(MAX_ENROLLED, len(people) // 2)]
    enrolled = LabelledFaces(
        list(map(str, known)), np.arange(len(known)), views[firsts[known]], qualities[firsts[known]]
    )
    matcher = IdentityMatcher.fit(Recipe("sface", model.name, model=model), enrolled)
    names = np.append(known, -1)[matcher.name_all(views[:, 0], qualities, DEFAULT_RATE)[0]]
    own = later[np.isin(owners[later], known)]

    # Each later photo is paired with its person's first, and with the next person's first.
    judge, sets = matcher.judge, matcher.judge.sets(views[:, 0])
    partners = firsts[np.concatenate([owners[later], (owners[later] + 1) % len(people)])]
    scores = judge.paired(sets[np.tile(later, 2)], sets[partners])
    same, halves = np.arange(len(scores)) < len(later), np.tile(owners[later] % 2 == 0, 2)
    cuts = [best_threshold(scores[half], same[half]) for half in (~halves, halves)]
    return Accuracy(
        float(np.mean((scores >= np.where(halves, *cuts)) == same)),
        len(known),
        float(np.mean(names[own] == owners[own])),
        float(np.mean(names[~np.isin(owners, known)] >= 0)),
    )


def separation(pairs: np.ndarray) -> float:
    """d′ between one person's cosines and strangers', for two unit vectors of each person."""
    # What all faces share says nothing of who they are.
    first, second = unit(pairs - pairs.mean(axis=(0, 1))).transpose(1, 0, 2)
    cosines, same = first @ second.T, np.eye(len(pairs), dtype=bool)
    spread = np.sqrt((cosines[same].var() + cosines[~same].var()) / 2)
    return float((cosines[same].mean() - cosines[~same].mean()) / max(spread, 1e-3))
