"""A genetic algorithm that tunes any estimator."""

import math
from dataclasses import dataclass
from numbers import Integral
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike
from sklearn.base import BaseEstimator, MetaEstimatorMixin, clone, is_classifier
from sklearn.metrics import check_scoring
from sklearn.model_selection import check_cv
from sklearn.utils import Tags, check_random_state, get_tags
from sklearn.utils.metaestimators import available_if
from sklearn.utils.validation import check_is_fitted, validate_data

from fewface.core.parallel import blas_threads
from fewface.learn.folds import Fold, inner_folds
from fewface.learn.genetics import Genome, Space, breed
from fewface.learn.parameters import check_count, check_flag, check_number
from fewface.learn.scores import encode_labels
from fewface.learn.tuning import CandidateScorer, ranking


@dataclass(frozen=True)
class Generation:
    """One round of a search: its best individual, and the mean over its population."""

    best_score: float
    mean_score: float
    best_params: dict[str, Any]
    new_candidates: int


def _estimator_has(method: str) -> Any:
    return available_if(
        lambda search: hasattr(getattr(search, "best_estimator_", search.estimator), method)
    )


class AdaptiveGeneticSearch(MetaEstimatorMixin, BaseEstimator):
    """Search by evolution, with crossover and mutation that spare the fit and stir the unfit.

    Fitness is the cross-validated score, on folds that are fixed once; equal accuracies are
    ranked by margin. The best individual always survives, and none is scored twice.

    Parameters
    ----------
    estimator : any estimator or Pipeline that learns from an array and a target.
    space : for each parameter's name, an Interval or a list of values.
    population, generations : how many individuals, and at most how many rounds.
    target : stop as soon as this fitness is reached. None never stops early.
    crossover, mutation : (k1, k2) and (k3, k4) of `adaptive_rate`. Mutation is per bit.
    cv : a number of folds, or a scikit-learn splitter.
    scoring : as in scikit-learn. By default accuracy, or a regressor's own score.
    refit : whether to fit `best_estimator_` on all the data.

    Attributes
    ----------
    best_params_, best_score_, best_index_, best_estimator_ : the winner.
    cv_results_ : columns with a row for each candidate scored, named as in GridSearchCV.
    history_ : a Generation for each round.
    populations_ : for each round, its individuals' rows in `cv_results_`.

    Examples
    --------
    >>> from fewface.learn import Interval, KernelSVM
    >>> search = AdaptiveGeneticSearch(KernelSVM(), {"C": Interval(0, 100, 0.01)}, cv=2)
    >>> search.fit([[0], [1], [9], [10]], ["Ann", "Ann", "Bob", "Bob"]).best_score_
    1.0
    """

    def __init__(
        self,
        estimator: Any,
        space: Space,
        *,
        population: int = 30,
        generations: int = 20,
        target: float | None = 1.0,
        crossover: tuple[float, float] = (0.5, 0.9),
        mutation: tuple[float, float] = (0.02, 0.05),
        cv: Any = 5,
        scoring: Any = None,
        refit: bool = True,
        n_jobs: int | None = None,
        random_state: int | None = 0,
    ) -> None:
        self.estimator = estimator
        self.space = space
        self.population = population
        self.generations = generations
        self.target = target
        self.crossover = crossover
        self.mutation = mutation
        self.cv = cv
        self.scoring = scoring
        self.refit = refit
        self.n_jobs = n_jobs
        self.random_state = random_state

    def fit(self, X: ArrayLike, y: ArrayLike, groups: np.ndarray | None = None) -> Self:
        """`groups` gives each face's subject, whom the folds then keep on one side."""
        check_count("population", self.population, at_least=2, at_most=10_000)
        check_count("generations", self.generations, at_most=10_000)
        check_number("target", self.target, above=-math.inf, optional=True)
        check_flag("refit", self.refit)
        for name, rates in (("crossover", self.crossover), ("mutation", self.mutation)):
            if np.shape(rates) != (2,):
                raise ValueError(f"{name} must be a pair of rates, not {rates!r}.")
        vectors, targets = validate_data(self, X, y, ensure_all_finite=self._needs_finite())
        genome, random = Genome(self.space), check_random_state(self.random_state)
        splits = self._splits(vectors, targets, groups)
        scorer = CandidateScorer(
            self.estimator, self.space, vectors, targets, splits, self.scoring, self.n_jobs
        )

        row_of: dict[tuple[int, ...], int] = {}
        candidates: list[dict[str, Any]] = []
        scores = margins = np.empty((0, len(splits)))
        self.history_: list[Generation] = []
        self.populations_: list[list[int]] = []
        population = random.randint(2, size=(self.population, genome.length))
        for _ in range(self.generations):
            individuals = [genome.genes(chromosome) for chromosome in population]
            new = [genes for genes in dict.fromkeys(individuals) if genes not in row_of]
            if new:
                row_of |= {genes: len(row_of) + i for i, genes in enumerate(new)}
                candidates += map(genome.parameters, new)
                new_scores, new_margins = scorer.score(candidates[-len(new) :])
                if not np.isfinite(new_scores).all():
                    raise ValueError("A candidate's score is not finite; use fewer, larger folds.")
                scores, margins = np.vstack([scores, new_scores]), np.vstack([margins, new_margins])

            rows = [row_of[genes] for genes in individuals]
            fitness = scores[rows].mean(axis=1).round(12)
            elite = ranking(scores[rows], margins[rows])[0]
            best, mean = float(fitness[elite]), float(fitness.mean())
            self.history_.append(Generation(best, mean, candidates[rows[elite]], len(new)))
            self.populations_.append(rows)
            if self.target is not None and best >= self.target:
                break
            population = breed(population, fitness, elite, self.crossover, self.mutation, random)

        self._record(candidates, scores, margins)
        if self.refit:
            best_estimator = clone(self.estimator).set_params(
                **clone(self.best_params_, safe=False)
            )
            with blas_threads(1):
                self.best_estimator_ = best_estimator.fit(vectors, targets)
        return self

    @property
    def classes_(self) -> np.ndarray:
        return self.best_estimator_.classes_

    def predict(self, X: ArrayLike) -> np.ndarray:
        vectors = self._checked(X)
        return self.best_estimator_.predict(vectors)

    @_estimator_has("decision_function")  # type: ignore[untyped-decorator]
    def decision_function(self, X: ArrayLike) -> np.ndarray:
        vectors = self._checked(X)
        return self.best_estimator_.decision_function(vectors)

    @_estimator_has("predict_proba")  # type: ignore[untyped-decorator]
    def predict_proba(self, X: ArrayLike) -> np.ndarray:
        vectors = self._checked(X)
        return self.best_estimator_.predict_proba(vectors)

    def score(self, X: ArrayLike, y: ArrayLike) -> float:
        vectors = self._checked(X)
        return check_scoring(self.best_estimator_, self.scoring)(self.best_estimator_, vectors, y)

    def _checked(self, X: ArrayLike) -> np.ndarray:
        check_is_fitted(self, "best_estimator_")
        return validate_data(self, X, reset=False, ensure_all_finite=self._needs_finite())

    def _needs_finite(self) -> bool:
        # A Pipeline does not say whether it takes NaN, so its own steps must refuse it.
        return not (hasattr(self.estimator, "steps") or get_tags(self).input_tags.allow_nan)

    def _splits(self, X: np.ndarray, y: np.ndarray, groups: np.ndarray | None) -> list[Fold]:
        strata = encode_labels(y)[1] if is_classifier(self) else np.zeros(len(y))
        if not isinstance(self.cv, Integral):
            return list(check_cv(self.cv).split(X, y, groups))
        check_count("cv", self.cv, at_least=2)
        if splits := inner_folds(strata, groups, int(self.cv), self.random_state):
            return splits
        raise ValueError("Nothing can be held out with 1 sample or subject per class; give two.")

    def _record(
        self, candidates: list[dict[str, Any]], scores: np.ndarray, margins: np.ndarray
    ) -> None:
        order = ranking(scores, margins)
        born = [generation.new_candidates for generation in self.history_]
        self.cv_results_: dict[str, Any] = {
            "params": candidates,
            **{f"param_{name}": [c[name] for c in candidates] for name in self.space},
            **{f"split{i}_test_score": column for i, column in enumerate(scores.T)},
            "mean_test_score": scores.mean(axis=1),
            "std_test_score": scores.std(axis=1),
            "mean_test_margin": margins.mean(axis=1),
            "rank_test_score": np.argsort(order) + 1,
            "generation": np.repeat(np.arange(len(born)), born),
        }
        self.best_index_ = int(order[0])
        self.best_params_ = candidates[self.best_index_]
        self.best_score_ = float(scores[self.best_index_].mean().round(12))

    def __sklearn_tags__(self) -> Tags:
        tags, inner = super().__sklearn_tags__(), get_tags(self.estimator)
        tags.estimator_type = inner.estimator_type
        tags.classifier_tags, tags.regressor_tags = inner.classifier_tags, inner.regressor_tags
        tags.input_tags.allow_nan = inner.input_tags.allow_nan
        tags.target_tags.required = True
        return tags
