"""Classifiers that compare a face with every training face."""

from typing import Self

import numpy as np
from numpy.typing import ArrayLike
from sklearn.utils import gen_batches
from sklearn.utils.validation import validate_data

from fewface.core.errors import check_choice
from fewface.core.vectors import unit
from fewface.learn.kernels import squared_distances
from fewface.learn.parameters import check_count, check_flag
from fewface.learn.scores import FLOATS, ScoringClassifier, encode_labels

METRICS = ("euclidean", "cosine")
PROBES_PER_BATCH = 1024


class NearestNeighbor(ScoringClassifier):
    """The nearest training face wins. A class scores minus the distance to its nearest face.

    Parameters
    ----------
    metric : "euclidean", or "cosine" for the distance between vectors scaled to unit length.
    means : whether to compare with each class's mean instead. That suits expressions, where the
        nearest face is mostly the one whose owner looks most alike.

    Attributes
    ----------
    vectors_ : the training vectors or their means, class after class.
    class_sizes_ : how many of them each class has.

    Examples
    --------
    >>> NearestNeighbor().fit([[0], [10]], ["Ann", "Bob"]).predict([[3]]).tolist()
    ['Ann']
    """

    def __init__(self, *, metric: str = "euclidean", means: bool = False) -> None:
        self.metric = metric
        self.means = means

    def fit(self, X: ArrayLike, y: ArrayLike) -> Self:
        check_choice("metric", self.metric, METRICS)
        check_flag("means", self.means)
        vectors, labels = validate_data(self, X, y, dtype=FLOATS)
        self.classes_, codes = encode_labels(labels)
        self.vectors_ = vectors[np.argsort(codes, kind="stable")]
        self.class_sizes_ = np.bincount(codes)
        if self.means:
            classes = np.split(self.vectors_, self.class_sizes_.cumsum()[:-1])
            self.vectors_ = np.array([members.mean(axis=0) for members in classes])
            self.class_sizes_ = np.ones_like(self.class_sizes_)
        return self

    def _scores(self, X: np.ndarray) -> np.ndarray:
        known = self.vectors_
        if self.metric == "cosine":
            X, known = unit(X), unit(known)
        batches = gen_batches(len(X), PROBES_PER_BATCH)
        return np.vstack([self._rank(squared_distances(X[rows], known)) for rows in batches])

    def _rank(self, squared: np.ndarray) -> np.ndarray:
        starts = self.class_sizes_.cumsum() - self.class_sizes_
        return -np.sqrt(np.minimum.reduceat(squared, starts, axis=1))


class VotingNeighbors(NearestNeighbor):
    """The nearest training faces vote. Of classes with equal votes, the nearest wins.

    So with three neighbours the majority wins, and the nearest when all three differ.
    scikit-learn's KNeighborsClassifier gives such a tie to the class that sorts first.
    A class scores its votes, less a fraction that grows with its distance.

    Parameters
    ----------
    n_neighbors : how many vote, or all if there are fewer.
    metric : as for NearestNeighbor.

    Examples
    --------
    >>> VotingNeighbors().fit([[0], [4], [5]], ["Ann", "Bob", "Bob"]).predict([[1]]).tolist()
    ['Bob']
    """

    means = False

    def __init__(self, n_neighbors: int = 3, *, metric: str = "euclidean") -> None:
        self.n_neighbors = n_neighbors
        self.metric = metric

    def fit(self, X: ArrayLike, y: ArrayLike) -> Self:
        check_count("n_neighbors", self.n_neighbors)
        return super().fit(X, y)

    def _rank(self, squared: np.ndarray) -> np.ndarray:
        distances = -super()._rank(squared)
        owners = np.repeat(np.arange(len(self.classes_)), self.class_sizes_)
        voters = np.argsort(squared, axis=1, kind="stable")[:, : self.n_neighbors]
        votes = np.zeros_like(distances)
        np.add.at(votes, (np.arange(len(voters))[:, None], owners[voters]), 1)
        farthest = distances.max(axis=1, keepdims=True)
        return votes - distances / np.where(farthest > 0, 2 * farthest, 1)
