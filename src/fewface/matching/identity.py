"""Naming people: a classifier ranks them, and the similarity to the first accepts or refuses."""

from collections.abc import Mapping, Sequence
from functools import cache, partial

import numpy as np

from fewface.core.faces import CROWDED, LOOK_ALIKE, Candidate, Decision, Face, Match
from fewface.matching.evidence import measure_excess
from fewface.matching.judge import DEFAULT_RATE, LEAST_RATE, Judge, Pairing, Rule
from fewface.matching.matcher import Matcher, Scores, stored_number
from fewface.matching.templates import MeanTemplates, NearestSamples, Templates
from fewface.matching.threshold import Threshold, derive_rule

CANDIDATES = 5
# About how often a picture shows one person twice, as a mirror or a collage does.
TWICE = 0.01
# An enrolled face is sought among the people for whom so few strangers score as high.
NEAR_RATE = 0.001


class IdentityMatcher(Matcher):
    """Gives a face an enrolled person's name, or says why it is unknown.

    >>> snapshot = Gallery("family.fewface").snapshot()
    >>> faces = snapshot.pipeline.faces(read_picture("party.jpg"))
    >>> [match.label or match.reason for match in snapshot.matcher.match(faces)]
    ['Ann', 'stranger', 'poor_quality']
    """

    def score(self, vectors: np.ndarray) -> Scores:
        if self.templates is None:
            return Scores(nobody := np.empty((len(vectors), 0)), nobody, nobody)
        faces = self.judge.sets(vectors)
        scores = self.templates.scores(faces)
        similarity = self.templates.by_person(scores)
        ranking = similarity if self.classifier is None else self._classify(vectors)
        first = self.templates.sets[self.templates.best_of(scores, ranking.argmax(axis=1))]
        return Scores(ranking, similarity, np.column_stack(Pairing.of(faces, first)))

    def decide(self, scores: Scores, quality: float, rate: float | None) -> Decision:
        candidates, rule = self._candidates(scores, CANDIDATES), self.rule(rate or DEFAULT_RATE)
        if not candidates:
            needed = rate and self.threshold(rate).value
            return Decision(None, 0.0, needed, (), rule.reason(0, quality, 0))
        label, score = candidates[0]
        if rate is None:
            return Decision(label, score, None, candidates)
        pairing = Pairing(*scores.pairing)
        if score >= (needed := float(rule.needed(quality, pairing))):
            return Decision(label, score, needed, candidates)
        reason = rule.reason(score, quality, float(pairing.shared))
        return Decision(None, score, needed, candidates, reason)

    def match(self, faces: Sequence[Face], rate: float | None = DEFAULT_RATE) -> list[Match]:
        """An enrolled face has the name that the user gave it, whatever the evidence says."""
        if not faces:
            return []
        scores = self.score(np.stack([face.vector for face in faces]))
        decisions = self.decide_together(scores, [face.quality for face in faces], rate)
        for row, (face, decision) in enumerate(zip(faces, decisions, strict=True)):
            own = self._enrolled_as(face.vector, scores.reported[row])
            if own and own.label != decision.label:
                others = (each for each in decision.candidates if each.label != own.label)
                candidates = own, *(Candidate(label, min(s, own.score)) for label, s in others)
                needed = decision.threshold and min(decision.threshold, own.score)
                decisions[row] = Decision(*own, needed, candidates[:CANDIDATES])
        return [each.about(face) for each, face in zip(decisions, faces, strict=True)]

    def _enrolled_as(self, vector: np.ndarray, similarity: np.ndarray) -> Candidate | None:
        """Whoever has this very face. It is near one of their templates, or would be one itself."""
        near = similarity >= self._near
        if not len(samples := np.flatnonzero(near[self.faces.classes])):
            return None
        encoder = self.recipe.encoder
        cosines = encoder.normalised(self.faces.views[samples, 0]) @ encoder.normalised(vector)
        if cosines.max() < encoder.same_photo:
            return None
        person = self.faces.classes[samples[cosines.argmax()]]
        return Candidate(self.faces.labels[person], min(float(cosines.max()), 1))

    def decide_together(
        self, scores: Scores, qualities: Sequence[float], rate: float | None
    ) -> list[Decision]:
        """A second face needs more evidence to get a name that a better one has taken."""
        decisions, taken = super().decide_together(scores, qualities, rate), set()
        for row, decision in sorted(enumerate(decisions), key=lambda pair: -pair[1].score):
            if rate and decision.label in taken:
                again = self.decide(scores.at(row), qualities[row], max(rate * TWICE, LEAST_RATE))
                reason = again.reason if again.reason in {None, CROWDED} else LOOK_ALIKE
                decisions[row] = again._replace(reason=reason)
            elif decision.label:
                taken.add(decision.label)
        return decisions

    def name_all(
        self, vectors: np.ndarray, qualities: np.ndarray, rate: float
    ) -> tuple[np.ndarray, np.ndarray]:
        """`decide` for many faces at once: each one's index in the labels or −1, and its score."""
        if self.templates is None:
            return np.full(len(vectors), -1), np.zeros(len(vectors))
        ranking, reported, pairing = self.score(vectors)
        people = ranking.argmax(axis=1)
        scores = reported[np.arange(len(people)), people]
        named = scores >= self.rule(rate).needed(qualities, Pairing(*pairing.T))
        return np.where(named, people, -1), scores

    def threshold(self, rate: float = DEFAULT_RATE) -> Threshold:
        return self._derived(rate)[1]

    def rule(self, rate: float = DEFAULT_RATE) -> Rule:
        return self._derived(rate)[0]

    def to_arrays(self) -> dict[str, np.ndarray]:
        arrays = {self._excess_name: np.array([self.excess], float)}
        if self.templates and self.recipe.encoder.has_slow_references:
            # The rows were rounded to half precision, so storing them so loses nothing.
            arrays["references"] = self.templates.rows.astype("<f2", order="C").view(np.uint8)
        return arrays | super().to_arrays()

    def _calibrate(self, stored: Mapping[str, np.ndarray]) -> None:
        faces, excess = self.faces, stored_number(stored, self._excess_name)
        self.judge = Judge.of(self.recipe)
        self._near = self.judge.level(NEAR_RATE)
        self.templates: Templates | None = None
        if faces.labels:
            rows = self._references(stored.get("references"))
            kind = MeanTemplates if self.recipe.encoder.is_learned else NearestSamples
            self.templates = kind(self.judge, rows, faces.classes, faces.qualities)
        if excess is None:
            excess = measure_excess(self.templates) if self.templates else 0
        self.excess: float = excess
        self._derived = cache(partial(derive_rule, self.judge, self.templates, excess))

    def _references(self, stored: np.ndarray | None) -> np.ndarray:
        encoder, views = self.recipe.encoder, self.faces.views
        if stored is None:
            return encoder.references(views)
        rows = stored.view("<f2").astype(np.float32)
        shape = (len(views), *encoder.references(views[:1]).shape[1:])
        if rows.shape != shape or not np.isfinite(rows).all():
            raise ValueError("its model belongs to other faces")
        return rows

    @property
    def _excess_name(self) -> str:
        """The name holds the scores' version, so an excess of older scores is measured anew."""
        version = self.recipe.encoder.score_version
        return "excess" if version == 1 else f"excess {version}"
