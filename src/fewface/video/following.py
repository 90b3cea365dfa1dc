"""Finds faces in a frame and follows them to the next, knowing nothing of who they are."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass, replace
from typing import Any, TypeAlias

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
from PIL import Image

from fewface.core.faces import Box, Detection
from fewface.core.vectors import unit
from fewface.detection.yunet.scanning import LARGE_SIDE
from fewface.images.alignment import TEMPLATE, Transform
from fewface.images.filters import blur
from fewface.images.reading import Picture
from fewface.pipeline.face_pipeline import FacePipeline, whole
from fewface.video.frames import Frame
from fewface.video.motion import Pace, ScanPlan
from fewface.video.yuv import brightness

# A patch shows the aligned face at a third of its size, centred between the eyes and the nose.
PATCH_SIDE = 40
_PATCH_LANDMARKS = (TEMPLATE - (56, 64)) / 3 + PATCH_SIDE / 2
# Patches of two people, posed and lit alike, correlate up to 0.80; consecutive frames about 0.96.
ALIKE, STEADY = 0.80, 0.85
# Talking or turning a little brings a patch down to this, from the one that was embedded.
DRIFTED = 0.6
# A glance is a grid of a face's raw pixels. While it correlates this well with the last one, the
# face goes without a patch for up to this many seconds.
GLANCE_SIDE, GLANCE_FIT, GLANCE_SECONDS = 24, 0.95, 0.19
# How far a patch is sought, in its own pixels, and how well it must correlate there.
MATCH_REACH, MATCH_FIT = 8, 0.6
# In a frame this long, a region of this many pixels is usually scanned at half its size. That is
# sure of faces only from about 45 px, but someone so far away mostly moves only a small region.
LARGE_FRAME, LARGE_REGION = 1280, 400 * 400
# When regions cover this share of a frame, one scan of all of it is cheaper. The second is for a
# large frame at its full size, which the detector searches only where it sees traces of faces.
MOST_OF_FRAME, MOST_OF_LARGE_FRAME = 0.7, 0.4
# By how much a scan must beat the score of a quick detector's followed face to replace it.
CLEARLY_BETTER = 0.03
# How far a face may jump from one frame to the next, in its own sizes.
JUMP = 2
# A face's speed is carried forward for at most this many seconds.
PREDICTION = 0.2
# A face is embedded again when its area changes by this factor.
OTHER_AREA = 1.5
# Two boxes hold one face if they share this much of the smaller.
ONE_FACE = 0.6
# Following is mostly Python, so threads pay only from this many faces.
CROWD = 6

Map: TypeAlias = Callable[..., Iterable[Any]]
"""`map`, or that of a pool of threads."""


@dataclass(frozen=True, eq=False)
class Observation:
    """A face in one frame, before any embedding."""

    detection: Detection
    patch: np.ndarray
    """Its fine detail as a unit vector. It shows a change far more cheaply than an embedding."""
    patch_in_place: np.ndarray
    """The patch where the face last was, which the detector's jitter has not moved."""

    def correlation(self, before: "Observation") -> float:
        return float(max(self.patch @ before.patch, self.patch_in_place @ before.patch))


@dataclass(frozen=True, eq=False)
class Link:
    """A face in one frame, which has surely been one person's since it was last embedded."""

    seen: Observation
    before: Observation | None
    """The same face in the frame before. None if that is in doubt, so that it must be embedded."""
    time: float
    """When its patch was last looked at."""
    glance: np.ndarray
    velocity: np.ndarray
    embedded: Observation
    embedded_at: float


def shared_part(first: Box, second: Box) -> float:
    """The area that two boxes share, as a part of the smaller."""
    return first.shared_area(second) / max(min(first.area, second.area), 1)


class Follower:
    def __init__(self, pipeline: FacePipeline, pace: Pace, side_by_side: Map) -> None:
        self._pipeline, self._detector = pipeline, pipeline.detector
        self._pace, self._side_by_side = pace, side_by_side
        self._links: list[Link] = []

    def scan(self, picture: Picture, plan: ScanPlan) -> list[Detection]:
        if picture.size == self._pipeline.recipe.crop_size:
            return [whole(picture)]
        if plan.is_full:
            return self._detector.detect(picture)
        image, frame = picture.image, Box(0, 0, *picture.image_size)
        may_halve = max(image.size) >= LARGE_FRAME and not plan.is_fine

        def scan(region: Box) -> list[Detection]:
            x, y, width, height = region
            part = image if region == frame else image.crop((x, y, x + width, y + height))
            found = self._detector.scan(part, 2 if may_halve and region.area > LARGE_REGION else 1)
            return [_shifted(face, np.array([x, y])) for face in found]

        most = (
            MOST_OF_LARGE_FRAME if max(image.size) > LARGE_SIDE and not may_halve else MOST_OF_FRAME
        )
        if sum(region.area for region in plan.regions) < most * frame.area:
            found = [(face, region) for region in plan.regions for face in scan(region)]
            if not any(_is_clipped(face.box, region, image.size) for face, region in found):
                return [face for face, _ in found]
        return scan(frame)

    def is_following(self, face: Detection) -> bool:
        return _face_at((link.seen for link in self._links), face) is not None

    def step(self, frame: Frame, detections: list[Detection], is_cut: bool) -> list[Link]:
        """Take in a frame, with any faces that a scan found. Return each of its faces once."""
        picture, known = frame.picture, self._links
        still = {} if is_cut else {last.seen: last for last in known if _is_still(frame, last)}
        moving = [last for last in known if last.seen not in still]
        each = self._side_by_side if len(moving) >= CROWD else map
        followed = zip(each(lambda last: self._follow(frame, last), moving), moving, strict=True)
        pairs = [(seen, last) for seen, last in followed if seen]
        found: dict[Observation, Link | None] = dict(still)
        # Where two run onto one face, it goes to the one that changed less.
        for seen, last in sorted(pairs, key=lambda pair: -pair[0].correlation(pair[1].seen)):
            if _face_at(found, seen.detection) is None:
                found[seen] = last
        lost = [last.seen.detection.box for last in known if last not in found.values()]
        new = [face.box for face in detections if _face_at(found, face) is None]
        if lost := [box for box in lost if not any(map(box.shared_area, new))]:
            regions = [_surroundings(box, picture.image_size) for box in lost]
            detections = detections + self.scan(picture, ScanPlan(regions))
        # Following can settle on a wrong angle or drift, which a scan corrects.
        lead = CLEARLY_BETTER * self._detector.is_quick
        for face in detections:
            if (old := _face_at(found, face)) is None:
                found[_observe(picture, face)] = None
            elif face.score >= old.detection.score + lead:
                found[_observe(picture, face, old.patch)] = found.pop(old)
        self._links = [
            replace(still[seen], before=seen)
            if seen in still
            else self._link(frame, seen, last, is_cut)
            for seen, last in found.items()
        ]
        return self._links

    def _follow(self, frame: Frame, last: Link) -> Observation | None:
        """The last observation itself, if the face has hardly moved."""
        picture, face, patch = frame.picture, last.seen.detection, last.seen.patch
        in_place = _patch(picture, face)
        if in_place @ patch >= STEADY:
            return last.seen
        if face.is_whole_picture:
            return Observation(face, in_place, in_place)
        step = last.velocity * min(frame.time - last.time, PREDICTION)
        is_fast = np.abs(step).max() > face.box.width / 10
        for guess in [_shifted(face, step), face] if is_fast else [face]:
            # A slow detector's boxes also shake, so it is asked only if the patch is lost.
            found = None if self._detector.is_quick else _match_patch(picture, guess, patch)
            if found := found or self._detector.follow(picture, guess):
                return _observe(picture, found, in_place)
        return None

    def _link(self, frame: Frame, seen: Observation, last: Link | None, is_cut: bool) -> Link:
        """A face goes without an embedding only if it is nearly the same pixels as the last one."""
        time, glance, velocity = frame.time, _glance(frame.picture, seen.detection), np.zeros(2)
        correlation = seen.correlation(last.seen) if last else 0
        # A jump to another face says nothing of where that one is going.
        if last and time > last.time and correlation >= ALIKE:
            shift = (seen.detection.landmarks - last.seen.detection.landmarks).mean(axis=0)
            velocity = shift / (time - last.time)
        if last and not is_cut and correlation >= STEADY:
            age, first = time - last.embedded_at, last.embedded
            growth = seen.detection.box.area / first.detection.box.area
            is_same = seen.patch @ first.patch >= (DRIFTED if age < self._pace.drift else ALIKE)
            if is_same and age < self._pace.embedding and 1 / OTHER_AREA < growth < OTHER_AREA:
                return Link(seen, last.seen, time, glance, velocity, first, last.embedded_at)
        return Link(seen, None, time, glance, velocity, seen, time)


def _is_still(frame: Frame, last: Link) -> bool:
    is_recent = frame.time - last.time < GLANCE_SECONDS
    return is_recent and _glance(frame.picture, last.seen.detection) @ last.glance >= GLANCE_FIT


def _glance(picture: Picture, face: Detection) -> np.ndarray:
    """The middle of the box, since the background at its edges stays when the person changes."""
    image, (x, y, width, height) = brightness(picture), face.box
    scale = image.width / picture.image_size[0]
    part = [
        scale * (at + side * share)
        for share in (0.15, 0.85)
        for at, side in ((x, width), (y, height))
    ]
    grid = image.transform((GLANCE_SIDE, GLANCE_SIDE), Image.Transform.EXTENT, part)
    levels = np.frombuffer(grid.tobytes(), np.uint8).astype(np.float32)
    return unit(levels - levels.mean())


def _observe(picture: Picture, face: Detection, in_place: np.ndarray | None = None) -> Observation:
    patch = _patch(picture, face)
    return Observation(face, patch, patch if in_place is None else in_place)


def _face_at(found: Iterable[Observation], face: Detection) -> Observation | None:
    return next((s for s in found if shared_part(s.detection.box, face.box) > ONE_FACE), None)


def _surroundings(box: Box, size: tuple[int, int]) -> Box:
    """The part of a frame in which a face can be after a jump."""
    reach = JUMP * max(box.width, box.height)
    left, top = (max(min(at, side) - reach, 0) for at, side in zip(box[:2], size, strict=True))
    right = min(box.x + box.width + reach, size[0])
    bottom = min(box.y + box.height + reach, size[1])
    return Box(left, top, max(right - left, 1), max(bottom - top, 1))


def _patch(picture: Picture, face: Detection) -> np.ndarray:
    return unit(_detail(picture, face).ravel())


def _detail(picture: Picture, face: Detection, margin: int = 0) -> np.ndarray:
    """A difference of Gaussians, divided by its local contrast so that lighting cancels."""
    side = PATCH_SIDE + 2 * margin
    to_image = Transform.between(face.landmarks, _PATCH_LANDMARKS + margin).inverse
    grey = np.asarray(picture.cut_grey(to_image, (side, side)), np.float32)
    detail = blur(grey, 0.6) - blur(grey, 1.5)
    return detail / (blur(np.abs(detail), 2) + 0.5)


def _match_patch(picture: Picture, face: Detection, patch: np.ndarray) -> Detection | None:
    """Template matching: `face` moved to where its patch fits best, if it fits well."""
    views = sliding_window_view(_detail(picture, face, MATCH_REACH), (PATCH_SIDE, PATCH_SIDE))
    fits = unit(views.reshape(*views.shape[:2], -1)) @ patch
    if fits.max() < MATCH_FIT:
        return None
    # The centre of the peak's top lies between pixels.
    peak = (fits - 0.6 * fits.max()).clip(0)
    down, across = (np.indices(fits.shape) * peak).sum(axis=(1, 2)) / peak.sum() - MATCH_REACH
    shift = Transform.between(_PATCH_LANDMARKS, face.landmarks).factor * complex(across, down)
    return _shifted(face, np.array([shift.real, shift.imag]))


def _is_clipped(box: Box, region: Box, size: tuple[int, int]) -> bool:
    """Whether a box reaches an edge of `region` that is no edge of the frame."""
    inner, outer = (np.array([x, y, -x - w, -y - h]) for x, y, w, h in (box, region))
    return bool(((inner <= outer + 1) & (outer > [0, 0, -size[0], -size[1]])).any())


def _shifted(face: Detection, by: np.ndarray) -> Detection:
    # Rounding the place, not the step, keeps many small steps from leaving the box behind.
    anchor = face.landmarks[0]
    x, y = (np.rint(anchor + by) - np.rint(anchor) + face.box[:2]).astype(int).tolist()
    return replace(face, box=face.box._replace(x=x, y=y), landmarks=face.landmarks + by)
