"""Binary chromosomes, and how one generation of them breeds the next."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from fewface.learn.parameters import check_number


@dataclass(frozen=True)
class Interval:
    """The numbers in (low, high], coded in as many bits as `precision` takes.

    Examples
    --------
    >>> Interval(0, 500, precision=0.01).bits
    16
    """

    low: float
    high: float
    precision: float

    def __post_init__(self) -> None:
        check_number("low", self.low, above=-math.inf)
        check_number("high", self.high, above=self.low)
        check_number("precision", self.precision, at_most=self.high - self.low)

    @property
    def bits(self) -> int:
        return math.ceil((self.high - self.low) / self.precision).bit_length()

    def decode(self, gene: int) -> float:
        """low + n (high − low) / (2^bits − 1). A gene of 0 counts as 1, since low is left out."""
        return self.low + max(gene, 1) * (self.high - self.low) / (2**self.bits - 1)


Space = Mapping[str, Interval | Sequence[Any]]
"""For each parameter, an interval or a list of values."""


class Genome:
    """The layout of a chromosome: a gene for each parameter, most significant bit first."""

    def __init__(self, space: Space) -> None:
        if not (isinstance(space, Mapping) and space and all(map(_is_range, space.values()))):
            raise ValueError("space must give each parameter an Interval or a list of values.")
        self.space = space
        self.length = sum(map(_bits, space.values()))

    def genes(self, chromosome: np.ndarray) -> tuple[int, ...]:
        """A number per parameter, equal for chromosomes that mean the same."""
        genes, start = [], 0
        for values in self.space.values():
            bits = _bits(values)
            n = sum(bit << i for i, bit in enumerate(chromosome[start:][:bits][::-1].tolist()))
            genes.append(max(n, 1) if isinstance(values, Interval) else n * len(values) >> bits)
            start += bits
        return tuple(genes)

    def parameters(self, genes: tuple[int, ...]) -> dict[str, Any]:
        return {
            name: values.decode(gene) if isinstance(values, Interval) else values[gene]
            for (name, values), gene in zip(self.space.items(), genes, strict=True)
        }


def adaptive_rate(f: float, best: float, mean: float, k_fit: float, k_unfit: float) -> float:
    """k_fit (f_max − f) / (f_max − f_avg) if f ≥ f_avg, else k_unfit.

    The fitter an individual, the less it is disturbed. When f_max = f_avg the population has
    stalled, so everybody gets k_unfit.
    """
    if f < mean or math.isclose(best, mean):
        return k_unfit
    return k_fit * (best - f) / (best - mean)


def roulette(fitness: np.ndarray, count: int, random: np.random.RandomState) -> np.ndarray:
    """Draw individuals with chances in proportion to their lead over the worst.

    Counted from zero, accuracies such as 0.94 and 0.97 would have nearly the same chance.
    """
    slices = fitness - fitness.min()
    return random.choice(len(fitness), count, p=slices / slices.sum() if slices.any() else None)


def breed(
    population: np.ndarray,
    fitness: np.ndarray,
    elite: int,
    crossover: tuple[float, float],
    mutation: tuple[float, float],
    random: np.random.RandomState,
) -> np.ndarray:
    """The next generation: row `elite` unchanged, then children of parents drawn by roulette."""
    size, length = population.shape
    best, mean = fitness.max(), fitness.mean()
    children = [population[elite]]
    for parents in roulette(fitness, 2 * (size // 2), random).reshape(-1, 2):
        pair = population[parents]
        if random.rand() < adaptive_rate(fitness[parents].max(), best, mean, *crossover):
            cut = random.randint(1, max(length, 2))
            pair[:, cut:] = pair[::-1, cut:].copy()
        # A child is not scored before it mutates, so it goes by its parent's fitness.
        for child, f in zip(pair, fitness[parents], strict=True):
            children.append(child ^ (random.rand(length) < adaptive_rate(f, best, mean, *mutation)))
    return _without_repeats(np.array(children[:size]), random)


def _without_repeats(population: np.ndarray, random: np.random.RandomState) -> np.ndarray:
    """Flip a bit of each repeat. The fittest have rates of 0, so copies of them would take over."""
    repeats = np.ones(len(population), bool)
    repeats[np.unique(population, axis=0, return_index=True)[1]] = False
    population[repeats, random.randint(population.shape[1], size=repeats.sum())] ^= 1
    return population


def _is_range(values: Any) -> bool:
    is_list = isinstance(values, Sequence | np.ndarray) and not isinstance(values, str | bytes)
    return isinstance(values, Interval) or (is_list and len(values) > 0)


def _bits(values: Interval | Sequence[Any]) -> int:
    return values.bits if isinstance(values, Interval) else len(values).bit_length()
