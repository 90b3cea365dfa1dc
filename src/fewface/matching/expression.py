"""Labelling expressions: every face gets the classifier's first choice."""

from collections.abc import Mapping

import numpy as np

from fewface.core.errors import GalleryError
from fewface.core.faces import LOW_SCORE, NO_FACE, POOR_QUALITY, Candidate, Decision
from fewface.matching.matcher import Matcher, Scores, stored_number

# This many training faces are enough to show how far a face's scores usually spread.
SPREAD_SAMPLES = 1000
# Under this score, the built-in model's label is wrong about as often as right.
LEAST_SCORE = 0.6
# The `sharpness` under which blur hides half of all smiles, on LFW's names A–L.
LEAST_QUALITY = 0.55


def decide_expression(
    candidates: tuple[Candidate, ...], quality: float, faceless: float = 0
) -> Decision:
    """The first candidate, with the first reason to doubt it, if there is one."""
    doubts = {
        POOR_QUALITY: quality < LEAST_QUALITY,
        NO_FACE: faceless > 0.5,
        LOW_SCORE: candidates[0].score < LEAST_SCORE,
    }
    reason = next((reason for reason, applies in doubts.items() if applies), None)
    return Decision(*candidates[0], None, candidates, reason, unsure=reason is not None)


class ExpressionMatcher(Matcher):
    def score(self, vectors: np.ndarray) -> Scores:
        if self.classifier is None:
            raise GalleryError(
                "The expression gallery has too few labels or photos left to tell faces apart; "
                "enrol more."
            )
        ranking = self._classify(vectors)
        gaps = ranking - ranking.max(axis=1, keepdims=True)
        shares = np.exp(2 * gaps / max(self.spread, 1e-9))
        return Scores(ranking, shares / shares.sum(axis=1, keepdims=True), ranking[:, :0])

    def decide(self, scores: Scores, quality: float = 1, rate: float | None = None) -> Decision:
        return decide_expression(self._candidates(scores, len(self.faces.labels)), quality)

    def _calibrate(self, stored: Mapping[str, np.ndarray]) -> None:
        views, spread = self.faces.views, stored_number(stored, "spread")
        if spread is None and self.classifier is not None:
            some = views[:: -(-len(views) // SPREAD_SAMPLES), 0]
            spread = float(self._classify(some).std(axis=1).mean())
        self.spread = spread or 0

    def to_arrays(self) -> dict[str, np.ndarray]:
        return {"spread": np.array([self.spread], float)} | super().to_arrays()
