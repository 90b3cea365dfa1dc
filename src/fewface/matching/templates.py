"""The enrolled people as templates, against which a face is scored."""

from abc import ABC, abstractmethod
from dataclasses import replace
from functools import cached_property

import numpy as np

from fewface.matching.judge import DEFAULT_RATE, USUAL_COMPARISONS, FaceSets, Judge
from fewface.matching.looks import looks_of

# A ridge term for the slope on poorness, which is noisy where the people's poorness is all alike.
LEAST_SPREAD = 0.1


class Templates(ABC):
    """`rows` are each sample's `Encoder.references`, and `classes` each sample's person."""

    sets: FaceSets
    """The templates. A person has one or more, and scores as the best of them does."""
    owners: np.ndarray
    """Each template's person."""
    comparisons: int
    """How many chances a stranger has to resemble someone."""

    handicaps: np.ndarray | float = 0
    """What is taken off each template's scores."""

    def __init__(
        self, judge: Judge, rows: np.ndarray, classes: np.ndarray, qualities: np.ndarray
    ) -> None:
        self.judge, self.rows, self.classes = judge, rows, classes
        self.faces = judge.of_rows(rows[:, 0], qualities)
        self.counts = np.bincount(classes)
        self._make_sets()
        self._order, sizes = np.argsort(self.owners, kind="stable"), np.bincount(self.owners)
        self._starts = sizes.cumsum() - sizes

    @abstractmethod
    def _make_sets(self) -> None: ...

    @abstractmethod
    def left_out(self, samples: np.ndarray) -> np.ndarray:
        """Enrolled samples' scores against the templates, each as if absent: −1 if none is left."""

    @property
    def photos(self) -> float:
        """The harmonic mean of the people's numbers of photos."""
        return float(1 / np.mean(1 / self.counts))

    def scores(self, faces: FaceSets) -> np.ndarray:
        """A row for each face and a column for each template."""
        return self.judge.scores(faces, self.sets) - self.handicaps

    def by_person(self, scores: np.ndarray) -> np.ndarray:
        """From a column for each template, a column for each person."""
        if len(self.sets) == len(self.counts):
            return scores[:, self._order]
        return np.maximum.reduceat(scores[:, self._order], self._starts, axis=1)

    def best_of(self, scores: np.ndarray, people: np.ndarray) -> np.ndarray:
        """For each row of scores, the best template of the person beside it."""
        if len(self.sets) == len(self.counts):
            return self._order[people]
        return np.where(self.owners == people[:, None], scores, -np.inf).argmax(axis=1)


class MeanTemplates(Templates):
    """The mean of each of a person's looks."""

    def _make_sets(self) -> None:
        self.looks = looks_of(self.judge, self.faces, self.classes)
        """Each sample's template."""
        means = self.judge.means(self.faces, self.looks)
        self.sets = replace(means, poorness=means.poorness + _shared_with_the_poor(means))
        self.owners, self.comparisons = np.zeros(len(means), int), len(self.counts)
        self.owners[self.looks] = self.classes
        # A person's looks share one chance of a false match, so that a name which was given to
        # many strangers does not draw more.
        counts, of_look = np.unique(np.bincount(self.owners)[self.owners], return_inverse=True)
        levels = [self.judge.level(DEFAULT_RATE, USUAL_COMPARISONS * n) for n in (1, *counts)]
        self.handicaps = (np.array(levels[1:], np.float32) - np.float32(levels[0]))[of_look]

    def left_out(self, samples: np.ndarray) -> np.ndarray:
        scores = self.scores(self.faces[samples])
        scores[np.arange(len(samples)), self.looks[samples]] = self._to_rest[samples]
        return scores

    @cached_property
    def _to_rest(self) -> np.ndarray:
        scores = np.full(len(self.looks), -1, np.float32)
        if (shared := np.bincount(self.looks)[self.looks] > 1).any():
            faces, looks = self.faces[shared], np.unique(self.looks[shared], return_inverse=True)[1]
            scores[shared] = self.judge.paired(faces, self.judge.rests(faces, looks))
        return scores


class NearestSamples(Templates):
    """Each sample and its mirror image, since gradients blur when poses are averaged."""

    def _make_sets(self) -> None:
        self.sets = self.judge.of_rows(self.rows.reshape(-1, self.rows.shape[2]))
        self.owners, self.comparisons = self.classes.repeat(self.rows.shape[1]), len(self.classes)

    def left_out(self, samples: np.ndarray) -> np.ndarray:
        scores = self.scores(self.faces[samples])
        scores.reshape(len(samples), *self.rows.shape[:2])[np.arange(len(samples)), samples] = -1
        return scores


def _shared_with_the_poor(templates: FaceSets) -> np.ndarray:
    """The poorness that the prior missed, since photos are spoilt in ways that it never saw.

    This is the slope of a template's scores against the others on their poorness, less one
    standard error.
    """
    rows, offsets = templates.rows, templates.poorness - templates.poorness.mean()
    spread = offsets @ offsets + LEAST_SPREAD
    slopes = (rows @ (offsets @ rows) - offsets) / spread
    return np.maximum(slopes - 1 / np.sqrt(rows.shape[1] * spread), 0)
