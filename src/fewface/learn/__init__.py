"""scikit-learn estimators over plain arrays: the classical methods and their parts."""

from fewface.learn.eigenfaces import Eigenfaces, Rescale
from fewface.learn.fisherfaces import Fisherfaces
from fewface.learn.fusion import Columns, SVMFusion
from fewface.learn.genetics import Interval
from fewface.learn.neighbors import NearestNeighbor, VotingNeighbors
from fewface.learn.ridge import LinearRidgeClassifier
from fewface.learn.scores import class_scores
from fewface.learn.search import AdaptiveGeneticSearch
from fewface.learn.svm import KernelSVM, SVMAxes

__all__ = [
    "AdaptiveGeneticSearch",
    "Columns",
    "Eigenfaces",
    "Fisherfaces",
    "Interval",
    "KernelSVM",
    "LinearRidgeClassifier",
    "NearestNeighbor",
    "Rescale",
    "SVMAxes",
    "SVMFusion",
    "VotingNeighbors",
    "class_scores",
]
