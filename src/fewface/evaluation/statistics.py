"""Intervals, tests and error rates, over plain arrays.

One person's pictures tend to fail together, and a repeated protocol tests a picture again. So
uncertainty is counted over `units`: a number for each trial, equal for trials that go together.
"""

import math
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from scipy import signal, stats

Z = float(stats.norm.ppf(0.975))


def confidence_interval(hits: np.ndarray, units: np.ndarray, distinct: int) -> tuple[float, float]:
    """Wilson's 95% interval for the mean of `hits`, at their effective number.

    That is the number of independent trials that would vary as these units do, and never more
    than the `distinct` pictures.
    """
    rate = float(hits.mean())
    sizes = np.bincount(units)
    residuals = np.bincount(units, hits) - rate * sizes
    count = int(np.count_nonzero(sizes))
    variance = (residuals**2).sum() / len(hits) ** 2
    if count < distinct:
        variance *= count / max(count - 1, 1)
    n = min(distinct, rate * (1 - rate) / float(variance)) if variance > 1e-18 else distinct
    centre = (rate + Z**2 / (2 * n)) / (1 + Z**2 / n)
    half = Z * math.sqrt(rate * (1 - rate) / n + (Z / (2 * n)) ** 2) / (1 + Z**2 / n)
    return float(np.clip(centre - half, 0, rate)), float(np.clip(centre + half, rate, 1))


def paired_test(first: np.ndarray, second: np.ndarray, units: np.ndarray) -> float:
    """The two-sided p-value of an exact sign-flip test on each unit's difference in hits.

    With one trial to a unit it is McNemar's test.
    """
    leads = np.bincount(units, first.astype(int) - second).astype(int)
    # chances[s]: that the leads which fall to the first method add up to s.
    chances = np.ones(1)
    for size, count in zip(*np.unique(np.abs(leads[leads != 0]), return_counts=True), strict=True):
        step = np.zeros(size * count + 1)
        step[::size] = stats.binom.pmf(np.arange(count + 1), count, 0.5)
        chances = signal.convolve(chances, step)
    smaller = min(leads[leads > 0].sum(), -leads[leads < 0].sum())
    return float(np.clip(2 * chances[: smaller + 1].sum(), 0, 1))


def holm(p_values: Sequence[float]) -> list[float]:
    """Holm's correction, since among many comparisons one will look significant by chance."""
    order = np.argsort(p_values, kind="stable")
    raised = np.maximum.accumulate(np.array(p_values)[order] * np.arange(len(order), 0, -1))
    return raised.clip(max=1)[np.argsort(order)].tolist()


class ErrorCurve(NamedTuple):
    """The two error rates of comparing one face with one person, as the threshold falls."""

    false_accepts: np.ndarray
    false_rejects: np.ndarray
    impostors: int

    @classmethod
    def of(cls, genuine: np.ndarray, impostor: np.ndarray) -> "ErrorCurve | None":
        """A genuine score of −∞ is rejected at any threshold. None if either kind is lacking."""
        if not (len(genuine) and len(impostor)):
            return None
        levels = np.unique(genuine[np.isfinite(genuine)])[::-1]
        genuine, impostor = np.sort(genuine), np.sort(impostor)

        def below(scores: np.ndarray) -> np.ndarray:
            # Just above each genuine score and at it: the corners of the staircase.
            corners = [scores.searchsorted(levels, "right"), scores.searchsorted(levels, "left")]
            return np.column_stack(corners).ravel()

        accepts = np.r_[0, len(impostor) - below(impostor), len(impostor)] / len(impostor)
        rejects = np.r_[len(genuine), below(genuine)] / len(genuine)
        return cls(accepts, np.r_[rejects, rejects[-1]], len(impostor))

    @property
    def equal_error_rate(self) -> float:
        return float(np.interp(0, self.false_accepts - self.false_rejects, self.false_accepts))

    def true_accepts(self, false_accepts: float) -> float | None:
        """None if there are too few comparisons to see so rare an error."""
        if self.impostors * false_accepts < 1:
            return None
        return float(1 - self.false_rejects[self.false_accepts <= false_accepts].min())
