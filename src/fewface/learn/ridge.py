"""One-against-all ridge regression as a classifier."""

from typing import Any, Self

import numpy as np
from scipy import linalg
from sklearn.utils.validation import validate_data

from fewface.learn.parameters import check_flag, check_number
from fewface.learn.scores import FLOATS, ScoringClassifier, encode_labels


class LinearRidgeClassifier(ScoringClassifier):
    """Least squares from centred vectors to one-hot labels, with a penalty on the weights.

    It solves the smaller of two equivalent systems, one by samples and one by features.

    Parameters
    ----------
    ridge : the penalty as a multiple of the vectors' total variance, so that it suits any scale.
    balanced : whether every class weighs the same, whatever its size.

    Attributes
    ----------
    coef_, intercept_ : the weights and the bias of each class.

    Examples
    --------
    >>> LinearRidgeClassifier().fit([[0], [10]], ["Ann", "Bob"]).predict([[3]]).tolist()
    ['Ann']
    """

    def __init__(self, ridge: float = 1.0, balanced: bool = False) -> None:
        self.ridge = ridge
        self.balanced = balanced

    def fit(self, X: Any, y: Any) -> Self:
        check_number("ridge", self.ridge)
        check_flag("balanced", self.balanced)
        X, y = validate_data(self, X, y, dtype=FLOATS)
        self.classes_, labels = encode_labels(y)
        counts = np.bincount(labels)
        shares = np.full(len(counts), 1 / len(counts)) if self.balanced else counts / len(y)
        weights = (len(y) * shares / counts)[labels].astype(X.dtype)
        mean = weights @ X / len(y)
        rows = X - mean
        rows *= np.sqrt(weights)[:, None]
        targets = np.tile(-shares.astype(X.dtype), (len(y), 1))
        targets[np.arange(len(y)), labels] += 1
        targets *= np.sqrt(weights)[:, None]

        wide = len(rows) < rows.shape[1]
        gram = rows @ rows.T if wide else rows.T @ rows
        gram.flat[:: len(gram) + 1] += self.ridge * (np.trace(gram) / len(y) or 1)
        factor = linalg.cho_factor(gram.T, overwrite_a=True, check_finite=False)
        if wide:
            self.coef_ = linalg.cho_solve(factor, targets).T @ rows
        else:
            self.coef_ = linalg.cho_solve(factor, rows.T @ targets).T
        self.intercept_ = (shares - self.coef_ @ mean).astype(X.dtype)
        return self

    def _scores(self, X: np.ndarray) -> np.ndarray:
        return X @ self.coef_.T + self.intercept_
