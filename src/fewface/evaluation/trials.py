"""What a method answered, before anything is counted."""

from collections.abc import Mapping, Sequence
from typing import NamedTuple

import numpy as np


class Trial(NamedTuple):
    """One test picture in one fold, or one pair, whose labels are “same” and “different”."""

    fold: int
    picture: int
    """Its row in the data set."""
    truth: str | None
    """None for a stranger."""
    answer: str | None = None
    """The first choice, accepted or not. None if no face was found."""
    rank: int | None = None
    """The place of the true label among the choices, from 1."""
    score: float | None = None
    accepted: bool = False
    other: int | None = None
    """For a mistake, the training picture that it was taken for. For a pair, its second."""
    other_face: int = 0
    """Which of that picture's faces, counted from the most prominent."""
    threshold: float | None = None
    """The score that this face needed."""

    @property
    def right(self) -> bool:
        return self.truth is not None and self.answer == self.truth

    @property
    def mistaken(self) -> bool:
        """Whether a face was given a label that is not its own."""
        return self.accepted if self.truth is None else self.answer not in {None, self.truth}


NO_SCORES = np.zeros(0, np.float32)


class Learnt(NamedTuple):
    """What one fitted model shows of itself. See `methods/inspection.py`."""

    chosen: Mapping[str, float] = {}
    history: Sequence[tuple[float, float]] = ()
    faces: Mapping[str, np.ndarray] = {}
    """Grey pictures by their kind, for a first split on pixels."""


class Outcome(NamedTuple):
    """One method in one fold."""

    trials: list[Trial]
    threshold: float | None = None
    training_seconds: float = 0
    prediction_seconds: float = 0
    branches: Mapping[str, list[Trial]] = {}
    genuine: np.ndarray = NO_SCORES
    """Each face's score for its own person, or −∞ where there was nothing to compare."""
    impostor: np.ndarray = NO_SCORES
    """Scores for other people: all of them, or a random sample."""
    rival: np.ndarray = NO_SCORES
    """The best of those for each face, which is what a stranger would score."""
    own_genuine: np.ndarray = NO_SCORES
    own_impostor: np.ndarray = NO_SCORES
    """As `genuine` and `impostor`, but the scores by which the method itself ranks the labels."""
    learnt: Learnt = Learnt()
