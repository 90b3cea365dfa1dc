"""Hides faces in a video, also in the frames around those in which they were found."""

from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np
from PIL import Image

from fewface.concealment import Concealment
from fewface.core.faces import Box, Match
from fewface.images.hiding import DOUBTFUL_MARGIN, MARGIN, hide
from fewface.images.picture import Picture
from fewface.video.motion import Pace
from fewface.video.painting import Note
from fewface.video.yuv import YuvPicture

# Every frame is searched as a photo would be.
THOROUGH = Pace(scan=0, fine_scan=0, full_scan=0, drift=0)
# Seconds for which a place stays hidden before and after a face is seen there. It is less in a
# recording, which is held back for that long, and for a track that may be no face at all.
REACH, SHORT_REACH, DOUBTFUL_REACH = 1.5, 0.5, 0.11
# A face that is gone has been replaced by one whose box overlaps its own this much.
REPLACED = 0.6
# A face's speed is measured over this many seconds, and carries it at most this many of its sizes.
SPEED_SECONDS, FARTHEST = 0.2, 2

Sighting = tuple[float, Box]


class Blur:
    """The style of a copy that can be published."""

    def __init__(self, concealment: Concealment, is_file: bool) -> None:
        self.concealment = concealment
        self.reach = REACH if is_file else SHORT_REACH

    def doubtful(self, picture: Picture, faces: Sequence[Box]) -> list[Box]:
        return self.concealment.doubtful(picture, faces, any_turn=False)

    def verdict(self, match: Match | None) -> float:
        """For how long around its frames a track is hidden, or 0 if it is shown."""
        return SHORT_REACH if match is None else REACH * self.concealment.hides(match)

    def paint(
        self, picture: YuvPicture, note: Note, near: Sequence[Note], verdicts: dict[int, Any]
    ) -> list[Image.Image]:
        faces = [box for track, box, _ in note.marks if verdicts[track]]
        spared = [box for track, box, _ in note.marks if not verdicts[track]]
        in_view, shot = {mark.track for mark in note.marks}, _same_shot(note, near)
        unseen: dict[int, list[Sighting]] = {}
        for other in shot:
            for track, box, _ in other.marks:
                if track not in in_view and abs(other.time - note.time) < verdicts[track]:
                    unseen.setdefault(track, []).append((other.time - note.time, box))
        places = [
            place for sightings in unseen.values() for place in _whereabouts(sightings, spared)
        ]
        places += [b for n in shot if abs(n.time - note.time) <= DOUBTFUL_REACH for b in n.doubtful]
        return [
            hide(plane, max(plane.size) / max(picture.size), faces, places, spared)
            for plane in picture.planes
        ]


def _same_shot(note: Note, near: Sequence[Note]) -> Sequence[Note]:
    """The frames up to a cut on either side. Cuts in a row are only a flash or a jolt."""
    at, marked = near.index(note), [index for index, other in enumerate(near) if other.is_cut]
    cuts = [cut for cut in marked if sum(abs(cut - other) <= 3 for other in marked) == 1]
    first = max((cut for cut in cuts if cut <= at), default=0)
    return near[first : min((cut for cut in cuts if cut > at), default=None)]


def _whereabouts(sightings: list[Sighting], shown: list[Box]) -> Iterator[Box]:
    """Where a face may be now, from where it was seen some seconds from now."""
    before = [each for each in reversed(sightings) if each[0] <= 0]
    after = [each for each in sightings if each[0] > 0]
    if before and after:
        yield _spanning(before[0][1], after[0][1])
        return
    (time, box), *others = before or after
    if any(box.overlap(other) > REPLACED for other in shown):
        return
    # It may have stopped, or gone on as it was going.
    ahead = box
    if (
        others := [each for each in others if 0 < abs(each[0] - time) <= SPEED_SECONDS]
        or others[:1]
    ):
        then, old = others[-1]
        corners = np.array([(x, y, x + w, y + h) for x, y, w, h in (box, old)])
        # At the frame's edge a box shrinks, so it is its far side that moves.
        steps = (corners[0] - corners[1]).reshape(2, 2)
        step = np.take_along_axis(steps, np.abs(steps).argmax(axis=0)[None], 0)[0]
        limit = FARTHEST * max(box.width, box.height)
        x, y = (step * abs(time) / max(abs(then - time), 1e-3)).clip(-limit, limit).tolist()
        ahead = box._replace(x=box.x + round(x), y=box.y + round(y))
    yield _spanning(box, ahead)


def _spanning(first: Box, second: Box) -> Box:
    """A box around both, with as much more as gives it a face's margin."""
    more = round((MARGIN - DOUBTFUL_MARGIN) * max(*first[2:], *second[2:]))
    left, top = min(first.x, second.x) - more, min(first.y, second.y) - more
    right = max(first.x + first.width, second.x + second.width) + more
    bottom = max(first.y + first.height, second.y + second.height) + more
    return Box(left, top, right - left, bottom - top)
