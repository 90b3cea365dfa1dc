"""Carries tracks from frame to frame. Position suggests who a face is; an embedding settles it."""

import math
from collections.abc import Callable, Iterable, Iterator
from dataclasses import replace
from functools import partial
from typing import Any, Generic, NamedTuple, TypeVar

import numpy as np

from fewface.core.faces import Box, Face
from fewface.pipeline.face_pipeline import box_in_original
from fewface.video.following import ALIKE, JUMP, Observation, shared_part
from fewface.video.frames import Frame
from fewface.video.reidentification import Probe, Reidentifier
from fewface.video.sighting import Sighted

T = TypeVar("T")

# Seconds for which a track waits for its face: in the open, and behind another face.
PATIENCE, HIDDEN_PATIENCE = 0.8, 3.0
# Two boxes touch if they share this much of the smaller.
TOUCHING = 0.15
# How far a face may travel in a second, in its own sizes.
SPEED = 10
# Even the poorest face has some weight, since a track may have no other.
LEAST_QUALITY = 0.05
# A face that the detector never gives this score must last this long to be confirmed.
CLEAR_SCORE, FAINT_SECONDS = 0.85, 0.5
# One that may be a poor view of someone else, or a blend of two, must last this long.
SUSPECT_SECONDS = 1.0
# A view is poor below these shares of a track's best: any view, and one like its latest.
POOR_VIEW, FADING_VIEW = 0.5, 0.85


class Mean(Generic[T]):
    """A weighted mean of named tuples, field by field."""

    def __init__(self) -> None:
        self.value: T | None = None
        self.weight = 0.0

    def add(self, row: Any, weight: float = 1, keep: float = 1) -> None:
        """`keep` is the share of the earlier weight that still counts."""
        self.weight = keep * self.weight + weight
        before: Any = self.value or row
        share = weight / self.weight
        self.value = row._make(a + share * (b - a) for a, b in zip(before, row, strict=True))


class Track:
    """One person's stay in view."""

    def __init__(
        self, frame: Frame, seen: Observation, probe: Probe, replaces: list["Track"], suspect: bool
    ) -> None:
        self.start, self.start_clock = frame.time, frame.clock
        self.replaces = replaces
        """The tracks that were lost where it began."""
        self.suspect = suspect
        """Whether it may be a poor or crowded view of one of those."""
        self.best = probe.face
        self.template: Any = 0
        """The weighted sum of its embeddings."""
        self._clear, self._seconds, self._frames = False, 0.0, 0
        self.extend(frame, seen, probe)

    def extend(self, frame: Frame, seen: Observation, probe: Probe | None = None) -> None:
        detection, picture = seen.detection, frame.picture
        if probe:
            self.probe: Probe = probe
            self.probed_at = frame.time
            self.face: Face = probe.face
            """The latest probe's face, moved to where it is now."""
            self.best = max(self.best, probe.face, key=lambda face: face.quality)
        elif seen is not self.observation and not detection.is_whole_picture:
            points = tuple(map(tuple, (detection.landmarks * picture.scale).tolist()))
            self.face = replace(
                self.face, box=box_in_original(picture, detection), landmarks=points
            )
        self.observation: Observation = seen
        self.visible = True
        self.end = self.expected_until = frame.time + frame.duration
        """The second is the last time at which it may have been hidden behind another face."""
        self._seconds, self._frames = self._seconds + frame.duration, self._frames + 1
        self._clear |= detection.score >= CLEAR_SCORE
        self.suspect &= self._seconds < SUSPECT_SECONDS
        # A probe counts for every frame that it stands for, so a burst of probes outvotes nothing.
        self.weight = max(self.face.quality, LEAST_QUALITY) ** 2 * frame.duration
        self.template = self.template + self.weight * self.probe.embedding

    @property
    def is_confirmed(self) -> bool:
        """Whether it is a person in their own right, and no mistake of the detector."""
        lasting = self._seconds >= FAINT_SECONDS and self._frames > 2
        return not self.suspect and (self._clear or lasting)

    def margin(self, reidentifier: Reidentifier, probe: Probe, jumped: bool) -> float:
        """Positive if a face is like the track as a whole, or like its latest view."""
        views = np.stack([self.template, self.probe.embedding])
        return reidentifier.margin(probe.embedding, views, jumped=jumped).max()


class Step(NamedTuple, Generic[T]):
    """The tracks after one frame, or what has been made of them."""

    frame: Frame | None
    """None at the end."""
    is_cut: bool
    open: list[T]
    ended: list[T]


class Tracker:
    """`margin` is positive for a face that belongs to a track, given whether it has jumped."""

    def __init__(
        self,
        reidentifier: Reidentifier,
        margin: Callable[[Track, Probe, bool], float] | None = None,
    ) -> None:
        self._reidentifier = reidentifier
        self._margin = margin or (lambda track, *face: track.margin(reidentifier, *face))
        self._tracks: list[Track] = []

    def run(self, frames: Iterable[Sighted]) -> Iterator[Step[Track]]:
        """A step for each frame, and a last one that ends every track."""
        for frame, is_cut, links, probes in frames:
            ended = self._end_absent(frame.time)
            sure, free = {link.before: link.seen for link in links if link.before}, []
            for track in self._tracks:
                if track.visible and track.observation in sure:
                    track.extend(frame, sure[track.observation])
                else:
                    free.append(track)
            faces = dict(zip((link.seen for link in links if not link.before), probes, strict=True))
            self._reidentify(frame, faces, free)
            for track in free:
                track.visible = False
            if is_cut:
                ended += self._end(free)
            for seen, probe in faces.items():
                self._begin(frame, seen, probe)
            ended += self._end_replaced()
            yield Step(frame, is_cut, self._tracks, ended)
        yield Step(None, False, [], self._end(self._tracks))

    def _reidentify(self, frame: Frame, faces: dict[Observation, Probe], free: list[Track]) -> None:
        """Give faces to the tracks that they are most like. Both then leave their collections."""
        claims = []
        for seen, probe in faces.items():
            for track in filter(partial(_within_reach, seen, frame), free):
                jumped = not track.visible or seen.correlation(track.observation) < ALIKE
                if (margin := self._margin(track, probe, jumped)) > 0:
                    claims.append((track.suspect, -margin, seen, track))
        for *_, seen, track in sorted(claims, key=lambda claim: claim[:2]):
            if seen in faces and track in free:
                track.extend(frame, seen, faces.pop(seen))
                free.remove(track)

    def _begin(self, frame: Frame, seen: Observation, probe: Probe) -> None:
        earlier = [t for t in self._tracks if t.start < frame.time and not t.suspect]
        near = [track for track in earlier if _touch(track, seen.detection.box)]
        replaced = [track for track in near if not track.visible]
        suspect = any(len(near) > 1 or self._may_be(track, probe) for track in replaced)
        self._tracks = [*self._tracks, Track(frame, seen, probe, replaced, suspect)]

    def _may_be(self, track: Track, probe: Probe) -> bool:
        """Whether a face that did not join a track may just be it, turned away or half covered."""
        is_alike = (
            self._reidentifier.margin(probe.embedding, track.probe.embedding, jumped=False) >= 0
        )
        return probe.face.quality < (FADING_VIEW if is_alike else POOR_VIEW) * track.best.quality

    def _end_replaced(self) -> list[Track]:
        """End the tracks whose place someone else has plainly taken."""
        ended = []
        for track in self._tracks:
            if track.is_confirmed:
                ended += [old for old in track.replaces if old.end <= track.start]
                track.replaces = []
        return self._end(ended)

    def _end_absent(self, time: float) -> list[Track]:
        visible = [track.observation.detection.box for track in self._tracks if track.visible]
        for track in self._tracks:
            if track.visible:
                # With a variable rate, a frame lasts until the next, whatever it declares.
                track.end = track.expected_until = time
            elif any(_touch(track, box) for box in visible):
                track.expected_until = min(time, track.end + HIDDEN_PATIENCE - PATIENCE)
        return self._end([t for t in self._tracks if time - t.expected_until > PATIENCE])

    def _end(self, tracks: list[Track]) -> list[Track]:
        ended = [track for track in self._tracks if track in tracks]
        self._tracks = [track for track in self._tracks if track not in ended]
        return ended


def _touch(track: Track, box: Box) -> bool:
    return shared_part(track.observation.detection.box, box) > TOUCHING


def _within_reach(seen: Observation, frame: Frame, track: Track) -> bool:
    """Whether a track's face can have come this far. It keeps a crowd's look-alikes apart."""
    before, now = track.observation.detection, seen.detection
    distance = math.dist(before.landmarks.mean(axis=0), now.landmarks.mean(axis=0))
    seconds = frame.time - track.end + frame.duration
    return distance < max(*before.box[2:], *now.box[2:]) * (JUMP + SPEED * seconds)
