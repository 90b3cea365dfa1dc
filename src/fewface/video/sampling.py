"""Who is in a clip and when, from a look every second or two: what the index keeps of a video."""

import math
import threading
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from itertools import pairwise
from pathlib import Path
from typing import NamedTuple

import numpy as np
from PIL import Image

from fewface.core.faces import Box, Face
from fewface.core.parallel import Progress
from fewface.images.picture import Picture
from fewface.pipeline import FacePipeline
from fewface.video.decoding import Decoder
from fewface.video.frames import Frame
from fewface.video.motion import Pace
from fewface.video.reidentification import Reidentifier
from fewface.video.sighting import sight, threads
from fewface.video.source import Source
from fewface.video.thinning import Thinning
from fewface.video.tracking import SUSPECT_SECONDS, Step, Track, Tracker

# The most seconds between looks: for a short clip, where more looks cost little, and for any other.
# Phones make a keyframe every 1.001 s.
SHORT_CLIP, SHORT_GAP, GAP = 20, 1.005, 2.005
PACE = Pace(scan=0, fine_scan=0, full_scan=5, embedding=5)
FACES_PER_STAY, STAYS_PER_PERSON = 3, 30
# Someone who is missed for this many seconds, as at one look of a short clip, has stayed.
BRIDGED = 1.25


class View(NamedTuple):
    """A face in one frame. Its crop is kept as a file, since a crowd gives thousands."""

    time: float
    box: Box
    quality: float
    vector: np.ndarray
    crop: bytes


class Stay(NamedTuple):
    """One appearance. It reaches halfway to the looks before and after it."""

    start: float
    end: float
    faces: list[View]
    """A few, the best first."""


class Clip(NamedTuple):
    size: tuple[int, int]
    orientation: int
    """The turn that made the frames upright, as EXIF numbers it."""
    seconds: float
    pixels: bytes
    """A digest of the coded frames, which a change to the file's tags leaves as it is."""
    stays: list[Stay]
    damage: str | None
    """Why only a part could be read."""


def sample_clip(
    source: Path | bytes,
    pipeline: FacePipeline,
    name: str,
    crop_file: Callable[[Image.Image], bytes],
    *,
    jobs: int = 1,
    progress: Progress | None = None,
) -> Clip:
    """The stays in a file, or in a file's bytes. Errors call it `name`."""

    def view(frame: Frame, face: Face) -> View:
        crop = crop_file(pipeline.crop_to_store(frame.picture, face))
        return View(frame.time, face.box, face.quality, face.vector, crop)

    reidentifier = Reidentifier(pipeline)
    cast, first = _Cast(reidentifier, view), list[tuple[tuple[int, int], int]]()
    with Decoder(Source.of_file(source, name), jobs) as decoder, threads(jobs) as start:
        decoder.thin_out(thinning := Thinning(SHORT_GAP if decoder.length < SHORT_CLIP else GAP))

        def looks() -> Iterator[Frame]:
            for frame in decoder.frames(threading.Event()):
                first[:] = first or [(frame.picture.size, frame.picture.orientation)]
                if progress:
                    progress(int(frame.time), math.ceil(decoder.length))
                # So a poor view in a better one's place counts only if it shows in two looks.
                yield frame._replace(duration=0.9 * SUSPECT_SECONDS)

        faces = sight(looks(), pipeline, reidentifier, PACE, start, ahead=min(jobs - 1, 2))
        for step in Tracker(reidentifier).run(faces):
            cast.add(step, step.frame.time if step.frame else decoder.seconds_read)
        damage = decoder.damage()
    return Clip(*first[0], decoder.seconds_read, thinning.digest.digest(), cast.stays(), damage)


def frame_at(path: Path, seconds: float) -> Picture:
    """The frame that shows at this time, upright."""
    with Decoder(Source.of_file(path, str(path)), 1) as decoder:
        return decoder.frame_at(seconds).picture


@dataclass
class _Person:
    template: np.ndarray
    stays: list[Stay] = field(default_factory=list)

    def add(self, stay: Stay) -> None:
        """Past the limit, the two stays that are nearest in time become one."""
        stays = self.stays = sorted([*self.stays, stay], key=lambda each: each.start)
        while gaps := [after.start - before.end for before, after in pairwise(stays)]:
            if min(gaps) > BRIDGED and len(stays) <= STAYS_PER_PERSON:
                break
            at = gaps.index(min(gaps))
            before, after = stays[at : at + 2]
            stays[at : at + 2] = [Stay(before.start, after.end, _best(before.faces + after.faces))]
        # Their profile may count as another person, so there are no more faces than stays allowed.
        stays[:] = [s._replace(faces=s.faces[: STAYS_PER_PERSON // len(stays)]) for s in stays]

    def is_free_for(self, stay: Stay) -> bool:
        return not any(each.start < stay.end and stay.start < each.end for each in self.stays)


class _Cast:
    """The people of a clip. Looks are far apart, so one person's tracks break often."""

    def __init__(self, reidentifier: Reidentifier, view: Callable[[Frame, Face], View]) -> None:
        self._reidentifier, self._view = reidentifier, view
        self._open: dict[Track, Stay] = {}
        self._people: list[_Person] = []
        self._time: float | None = None

    def add(self, step: Step[Track], time: float) -> None:
        if self._time is None:
            between = 0.0
        else:
            between = (self._time + time) / 2 if step.frame else max(time, self._time + 1e-3)
        self._time = time
        for track, stay in self._open.items():
            if stay.end == math.inf and not (track.visible and track in step.open):
                self._open[track] = stay._replace(end=between)
        for track in step.ended:
            stay = self._open.pop(track)
            if not track.suspect:
                self._person_of(track, stay).add(stay)
        for track in step.open:
            if track.visible:
                start, _, faces = self._open.get(track, Stay(between, 0, []))
                if step.frame and track.probed_at == time:
                    faces = _best([*faces, self._view(step.frame, track.probe.face)])
                self._open[track] = Stay(start, math.inf, faces)

    def stays(self) -> list[Stay]:
        stays = (stay for person in self._people for stay in person.stays)
        return sorted(stays, key=lambda stay: stay.start)

    def _person_of(self, track: Track, stay: Stay) -> _Person:
        free = [person for person in self._people if person.is_free_for(stay)]
        templates = np.reshape([person.template for person in free], (-1, len(track.template)))
        margins = self._reidentifier.margin(track.template, templates, jumped=True)
        if margins.max(initial=0) <= 0:
            self._people.append(_Person(track.template))
            return self._people[-1]
        person = free[margins.argmax()]
        person.template = person.template + track.template
        return person


def _best(faces: list[View]) -> list[View]:
    return sorted(faces, key=lambda each: -each.quality)[:FACES_PER_STAY]
