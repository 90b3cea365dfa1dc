"""Every question about vectors that the collection asks, apart from the matcher's names."""

from collections.abc import Sequence

import numpy as np

from fewface.collection.grouping import PART, Grouping, group_faces, is_good
from fewface.core.errors import UsageError
from fewface.core.vectors import parts_of, sums_by, unit
from fewface.matching.judge import LEAST_RATE, Judge
from fewface.methods.recipe import Recipe

# How many scores are held at once.
SCORES_AT_ONCE = 2**22


def rows_at_once(columns: int) -> int:
    return min(max(SCORES_AT_ONCE // columns, 1), PART)


class Likeness:
    """Raises UsageError if a gallery with this recipe cannot have a collection."""

    def __init__(self, recipe: Recipe) -> None:
        if recipe.task != "identity":
            raise UsageError(
                "A collection needs a gallery of people, and this one is of expressions."
            )
        if not recipe.encoder.is_learned:
            raise UsageError(
                f"Grouping needs the sface features and their weights. This gallery's, "
                f"{recipe.features}, would mix people up; convert it with "
                "`fewface train GALLERY -o NEW.fewface --method sface`."
            )
        self._judge = Judge.of(recipe)
        self.near, self.same = self._judge.level(1e-3), Grouping.of(self._judge).link
        """The scores from which two faces may be one person, and are taken for one."""
        self.join = Grouping.of(self._judge).join
        """The score at which a poor face is taken for one of several others."""
        self.sure = self._judge.level(LEAST_RATE)

    def is_good(self, vectors: np.ndarray, qualities: np.ndarray) -> np.ndarray:
        return is_good(self._judge, vectors, qualities)

    def scores(self, first: np.ndarray, second: np.ndarray) -> np.ndarray:
        return self._judge.scores(self._judge.sets(first), self._judge.sets(second))

    def best(self, vectors: np.ndarray, others: np.ndarray) -> np.ndarray:
        """Each vector's highest score with any of `others`."""
        judge, sets = self._judge, self._judge.sets(others)
        parts = parts_of(vectors, rows_at_once(len(others))) or [vectors]
        return np.concatenate([judge.scores(judge.sets(part), sets).max(axis=1) for part in parts])

    def mean(self, vectors: np.ndarray) -> np.ndarray:
        """One vector that stands for all."""
        return unit(vectors.mean(axis=0, dtype=np.float32))

    def means(self, vectors: np.ndarray, sets: Sequence[np.ndarray]) -> np.ndarray:
        """`mean` for each set of rows."""
        codes = np.repeat(np.arange(len(sets)), [len(rows) for rows in sets])
        return unit(sums_by(codes, vectors[np.concatenate(sets)].astype(np.float32)))

    def groups(
        self,
        vectors: np.ndarray,
        qualities: np.ndarray,
        shots: np.ndarray,
        groups: np.ndarray | None = None,
        excluded: list[tuple[int, int]] | None = None,
        jobs: int = 1,
    ) -> np.ndarray:
        """As `group_faces`."""
        return group_faces(self._judge, vectors, qualities, shots, groups, excluded or (), jobs)
