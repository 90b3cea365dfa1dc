"""Gathers the evidence of each track, and decides who it is."""

from collections.abc import Iterator
from dataclasses import replace
from weakref import WeakKeyDictionary

import numpy as np

from fewface.core.faces import STRANGER, Decision, Face
from fewface.expressions import ExpressionReader
from fewface.matching import Matcher, Scores
from fewface.matching.judge import LEAST_RATE
from fewface.video.following import Map
from fewface.video.frames import Frame
from fewface.video.reidentification import Probe, Reidentifier
from fewface.video.results import Appearance, TrackedMatch
from fewface.video.timeline import Stretch, Timeline
from fewface.video.tracking import FAINT_SECONDS, Mean, Step, Track

# A name that is given before all the evidence is in must be this many times rarer for a stranger.
EARLY_CAUTION = 30


class Evidence:
    """The mean of a track's scores.

    A stranger's best frame scores higher than one photo would, and so does the mean of their
    vectors, which is more like everyone. The mean of their scores does not.
    """

    def __init__(self) -> None:
        self._scores, self._quality = Mean[Scores](), 0.0

    def add(self, scores: Scores, quality: float, weight: float) -> None:
        self._scores.add(scores, weight)
        self._quality += (quality - self._quality) * weight / self._scores.weight

    @property
    def mean(self) -> tuple[Scores, float]:
        assert self._scores.value
        return self._scores.value, self._quality


class Namer:
    """Names tracks from one revision of a gallery. Without a `matcher`, expressions are labels."""

    def __init__(
        self,
        reidentifier: Reidentifier,
        matcher: Matcher | None,
        rate: float,
        closed_set: bool,
        expressions: ExpressionReader | None,
        numbers: Iterator[int],
    ) -> None:
        self.matcher, self.expressions = matcher, expressions
        self._reidentifier, self._numbers = reidentifier, numbers
        self._rate, self._closed_set = rate, closed_set
        self._subjects: dict[Track, Subject] = {}
        self._scores: WeakKeyDictionary[Probe, Scores] = WeakKeyDictionary()

    def name(self, step: Step[Track], side_by_side: Map) -> "Step[Subject]":
        for track in step.open:
            if track not in self._subjects:
                self._subjects[track] = Subject(track, next(self._numbers), self)
        ended = [self._subjects.pop(track) for track in step.ended]
        subjects = [self._subjects[track] for track in step.open]
        visible = [subject for subject in subjects if subject.track.visible]
        frame = step.frame
        if self.matcher:
            for subject in visible:
                subject.evidence.add(*self._score(subject.track.probe), subject.track.weight)
            if len(visible) > 1 and frame and any(s.track.probed_at == frame.time for s in visible):
                _note_rivals(visible)
        if frame:
            due = [s for s in visible if s.timeline and s.timeline.is_due(frame.time)]
            list((side_by_side if len(due) > 1 else map)(lambda each: each.read(frame), due))
        return Step(step.frame, step.is_cut, subjects, ended)

    def margin(self, track: Track, probe: Probe, jumped: bool) -> float:
        """`Track.margin`, but stricter where a name would pass from one face to another."""
        if self.matcher is None:
            return track.margin(self._reidentifier, probe, jumped)
        name, own = self._subjects[track].label(), self._score(probe)
        if name != self.label(*own, early=jumped) and (name or self.label(*own, early=True)):
            # Not the latest view, since a dissolve leads from anyone to anyone in small steps.
            return self._reidentifier.margin(
                probe.embedding, track.template, jumped=jumped, strict=True
            ).item()
        margin = track.margin(self._reidentifier, probe, jumped)
        # A face that earns the track's name by itself belongs to it, however unlike it looks.
        return max(margin, 1e-6) if name else margin

    def label(self, scores: Scores, quality: float, *, early: bool = False) -> str | None:
        """The name that scores earn, even in a closed set."""
        assert self.matcher
        return self.matcher.decide(scores, quality, self._rate_for(early)).label

    def decide(self, together: list[Evidence], *, early: bool) -> Decision:
        """The answer for the first of several faces that were in view together."""
        assert self.matcher
        rows, qualities = zip(*(each.mean for each in together), strict=True)
        scores = Scores(*map(np.stack, zip(*rows, strict=True)))
        rate = None if self._closed_set else self._rate_for(early)
        return self.matcher.decide_together(scores, qualities, rate)[0]

    def _score(self, probe: Probe) -> tuple[Scores, float]:
        assert self.matcher
        if probe not in self._scores:
            self._scores[probe] = self.matcher.score(probe.face.vector[None]).at(0)
        return self._scores[probe], probe.face.quality

    def _rate_for(self, early: bool) -> float:
        return max(self._rate / EARLY_CAUTION, LEAST_RATE) if early else self._rate


class Subject:
    """A track, and all that is known of who it is and how they look."""

    def __init__(self, track: Track, number: int, namer: Namer) -> None:
        self.track, self.number, self._namer = track, number, namer
        self.evidence, self.rivals = Evidence(), list[Evidence]()
        reader = namer.expressions
        self.timeline = Timeline(reader, track.start, track.start_clock) if reader else None
        self._stretches: list[Stretch] = []
        self._shown: str | None = None

    def read(self, frame: Frame) -> None:
        assert self.timeline
        if ended := self.timeline.read(frame, self.track.face):
            self._stretches.append(ended)

    def label(self, *, early: bool = False) -> str | None:
        return self._namer.label(*self.evidence.mean, early=early) if self._namer.matcher else None

    @property
    def is_confirmed(self) -> bool:
        return self.track.is_confirmed or bool(self.label(early=True))

    @property
    def is_settled(self) -> bool:
        """Whether more frames are unlikely to change its name."""
        if self.label(early=True) or self._namer.matcher is None:
            return self.is_confirmed
        has_lasted = self.track.is_confirmed and self.track.end - self.track.start >= FAINT_SECONDS
        return has_lasted and self.appearance().reason in {STRANGER, None}

    def so_far(self) -> TrackedMatch:
        """The match before all is known. It is asked for often, so it is slower to give a name."""
        is_held = self._shown is not None and self._shown == self.label()
        match = self._match(
            self.track.face, self.timeline.now if self.timeline else None, not is_held
        )
        self._shown = match.label
        return match

    def appearance(self) -> Appearance:
        """The one decision, on all the evidence."""
        track, expression = self.track, self.timeline.prevailing() if self.timeline else None
        match = self._match(track.best, expression, early=False)
        return Appearance(
            **vars(match), start=track.start, end=track.end, start_clock=track.start_clock
        )

    def take_stretches(self, *, has_ended: bool) -> list[Appearance]:
        """A row for each stretch of one expression that has ended since the last call."""
        assert self.timeline
        stretches, self._stretches = self._stretches, []
        if has_ended and (last := self.timeline.cut(self.track.end)):
            stretches.append(last)
        rows = []
        for start, end, clock, expression in stretches:
            match = self._match(self.track.best, expression, early=not has_ended)
            match = replace(match, expression=expression.about(self.track.best))
            rows.append(Appearance(**vars(match), start=start, end=end, start_clock=clock))
        return rows

    def _match(self, face: Face, expression: Decision | None, early: bool) -> TrackedMatch:
        if self._namer.matcher:
            match = self._namer.decide([self.evidence, *self.rivals], early=early).about(face)
            match = replace(match, expression=expression and expression.about(face))
        else:
            match = (expression or Decision(None, 0, None, ())).about(face)
        return TrackedMatch(**vars(match), track=self.number)


def _note_rivals(together: list[Subject]) -> None:
    """As in a photo, the second of two faces that earn one name needs more evidence."""
    best: dict[str, Subject] = {}
    named = [(subject, name) for subject in together if (name := subject.label())]
    for subject, name in sorted(named, key=lambda pair: -pair[0].evidence.mean[0].reported.max()):
        if (first := best.setdefault(name, subject)) is not subject:
            subject.rivals, first.rivals = [first.evidence], first.rivals or [subject.evidence]
