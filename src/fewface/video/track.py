"""One person's stay in view, and the evidence gathered during it."""

import math
from dataclasses import dataclass, field, replace

import numpy as np

from fewface.core.faces import Decision, Face
from fewface.core.vectors import unit
from fewface.expressions import ExpressionReader, Reading
from fewface.matching import Scores
from fewface.pipeline.face_pipeline import box_in_original
from fewface.video.following import Observation
from fewface.video.frames import Frame
from fewface.video.probes import Identifier, MeanScores, Probe
from fewface.video.results import Appearance, TrackedMatch
from fewface.video.tracklets import ALIKE

# Even the poorest face has some weight, since a track may have no other.
LEAST_QUALITY = 0.05
# Seconds between readings of the expression, and over which earlier ones fade. Another
# expression needs this lead in score to be shown.
EXPRESSION_INTERVAL, EXPRESSION_MEMORY, EXPRESSION_LEAD = 0.2, 0.4, 0.1
# A face that the detector never gives this score must last this long to be confirmed.
CLEAR_SCORE, FAINT_SECONDS = 0.85, 0.5
# One that may be a poor view of someone else, or a blend of two, must last this long.
SUSPECT_SECONDS = 1.0
# A view is poor below these shares of a track's best: any view, and one like its latest.
POOR_VIEW, FADING_VIEW = 0.5, 0.85


class Expressions:
    """A track's expression: over its whole stay, and of late."""

    def __init__(self, reader: ExpressionReader) -> None:
        self._reader = reader
        self._overall, self._recent = MeanScores(), MeanScores()
        self._read_at, self._shown = -math.inf, 0

    def is_due(self, time: float) -> bool:
        return time - self._read_at >= EXPRESSION_INTERVAL

    def read(self, frame: Frame, face: Face) -> None:
        if (reading := self._reader.score(frame.picture, face)) is None:
            return
        scores = Scores(reading.ranking, reading.reported)
        self._overall.add(scores, 1, 1)
        self._recent.add(scores, 1, 1, math.exp((self._read_at - frame.time) / EXPRESSION_MEMORY))
        self._read_at, shares = frame.time, self._recent.scores.reported
        if self._recent.weight == 1 or shares.max() > shares[self._shown] + EXPRESSION_LEAD:
            self._shown = int(shares.argmax())

    def decide(self, *, final: bool) -> Decision | None:
        if not self._overall.weight:
            return None
        shares = (self._overall if final else self._recent).scores.reported
        ranking = shares.copy()
        if not final:
            ranking[self._shown] = math.inf
        return self._reader.decide(Reading(ranking, shares))


@dataclass(eq=False)
class Track:
    number: int
    identifier: Identifier
    expressions: Expressions | None
    observation: Observation
    probe: Probe
    """The latest."""
    replaces: list["Track"]
    """The tracks that were lost where it began."""
    suspect: bool
    """Whether it may be a poor or crowded view of one of those."""
    visible: bool = False
    face: Face = field(init=False)
    """The latest probe's face, moved to where it is now."""
    expected_until: float = field(init=False)
    """The last time at which it was seen, or may have been hidden behind another face."""

    def begin(self, frame: Frame) -> None:
        self.start = frame.time
        self.start_clock = frame.clock
        self._template, self._mean = np.zeros_like(self.probe.embedding), MeanScores()
        self._best: Face | None = None
        self._clear, self._seconds, self._frames = False, 0.0, 0
        self._shown: str | None = None
        self._rival: list[MeanScores] = []
        self.extend(frame, self.observation, self.probe)

    def margin(self, seen: Observation, probe: Probe) -> float:
        """Positive if a face is this track's person."""
        jumped = not self.visible or seen.correlation(self.observation) < ALIKE
        return self.identifier.margin(
            probe, self._label(), unit(self._template), self.probe, jumped
        )

    def may_be(self, probe: Probe) -> bool:
        """Whether a face that fails `margin` may just be this one, turned away or half covered."""
        assert self._best
        poor = FADING_VIEW if self.identifier.are_alike(probe, self.probe) else POOR_VIEW
        return probe.face.quality < poor * self._best.quality

    def extend(self, frame: Frame, seen: Observation, probe: Probe | None) -> None:
        detection, self.observation, self.visible = seen.detection, seen, True
        self.end = self.expected_until = frame.time + frame.duration
        self._seconds, self._frames = self._seconds + frame.duration, self._frames + 1
        self._clear |= detection.score >= CLEAR_SCORE
        self.suspect &= self._seconds < SUSPECT_SECONDS
        self.probe = probe or self.probe
        points = tuple(map(tuple, (detection.landmarks * frame.picture.scale).tolist()))
        self.face = face = replace(
            self.probe.face,
            box=box_in_original(frame.picture, detection),
            landmarks=None if detection.is_whole_picture else points,
        )
        if self._best is None or face.quality > self._best.quality:
            self._best = face
        # A probe counts for every frame that it stands for, so a burst of probes outvotes nothing.
        weight = max(face.quality, LEAST_QUALITY) ** 2 * frame.duration
        self._template += weight * self.probe.embedding
        self._mean.add(self.probe.scores, face.quality, weight)

    @staticmethod
    def note_rivals(together: list["Track"]) -> None:
        """As in a photo, the second of two faces that earn one name needs more evidence."""
        best: dict[str, Track] = {}
        named = [(track, name) for track in together if (name := track._label())]
        for track, name in sorted(named, key=lambda pair: -pair[0]._mean.scores.reported.max()):
            if (first := best.setdefault(name, track)) is not track:
                track._rival, first._rival = [first._mean], first._rival or [track._mean]

    @property
    def is_confirmed(self) -> bool:
        """Whether it is a person in their own right, and no mistake of the detector."""
        lasting = self._seconds >= FAINT_SECONDS and self._frames > 2
        return (not self.suspect and (self._clear or lasting)) or bool(self._label(early=True))

    def so_far(self) -> TrackedMatch:
        """The match before all is known. It is asked for often, so it is slower to give a name."""
        is_held = self._shown is not None and self._shown == self._label()
        match = self._match(self.face, early=not is_held, final=False)
        self._shown = match.label
        return match

    def appearance(self) -> Appearance:
        """The one decision, on all the evidence."""
        assert self._best
        match = self._match(self._best, early=False, final=True)
        return Appearance(
            **vars(match), start=self.start, end=self.end, start_clock=self.start_clock
        )

    def _match(self, face: Face, *, early: bool, final: bool) -> TrackedMatch:
        expression = self.expressions.decide(final=final) if self.expressions else None
        if self.identifier.matcher:
            match = self.identifier.decide([self._mean, *self._rival], early=early).about(face)
            match = replace(match, expression=expression and expression.about(face))
        else:
            match = (expression or Decision(None, 0, None, ())).about(face)
        return TrackedMatch(**vars(match), track=self.number)

    def _label(self, *, early: bool = False) -> str | None:
        return self.identifier.label(self._mean.scores, self._mean.quality, early=early)
