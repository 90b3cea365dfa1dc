"""The faces that a calibration is fitted to, as a network's raw outputs."""

from collections.abc import Callable, Iterable, Sequence
from contextlib import suppress
from dataclasses import dataclass
from typing import NamedTuple, TypeAlias, TypeVar

import numpy as np
from PIL import Image, ImageOps

from fewface.calibration import spoiling
from fewface.calibration.wrapping import Embed
from fewface.core.errors import PictureError
from fewface.core.faces import Detection
from fewface.core.parallel import ordered_map
from fewface.datasets import Item
from fewface.detection.yunet import YuNet
from fewface.images.alignment import FACE_SIDE, TEMPLATE, align_to
from fewface.images.picture import Picture, as_picture
from fewface.pipeline.bulk import prominence
from fewface.pipeline.face_pipeline import box_in_original

T = TypeVar("T")
R = TypeVar("R")
Steps: TypeAlias = Callable[[str, int, int], None]
"""Called with the name of a step, the number of its pictures that are done, and the total."""

SHARP = -1
PEOPLE_PER_WAY = 300
# A box that is this much wider than the face, and this much higher and lower, frames a head as
# ready-made sets do.
HEAD_MARGINS, HEAD_SIZE = (0.12, 0.15, 0.03), (92, 112)


class Samples(NamedTuple):
    raw: np.ndarray
    """For each face, its output and its mirror image's. A spoilt face has its own twice."""
    people: np.ndarray
    places: np.ndarray
    """Which of that person's photos it is, from 0."""
    ways: np.ndarray
    """The index of the way in which it was spoilt, or SHARP."""

    def where(self, wanted: np.ndarray) -> "Samples":
        return Samples(*(column[wanted] for column in self))


@dataclass(frozen=True)
class Sampler:
    """A picture that cannot be read, or shows no face, gives no sample."""

    jobs: int | None
    progress: Steps

    def each(self, step: str, work: Callable[[T], list[R]], items: Sequence[T]) -> list[R]:
        def attempt(item: T) -> list[R]:
            with suppress(PictureError):
                return work(item)
            return []

        results = []
        for done, some in enumerate(ordered_map(attempt, items, self.jobs), 1):
            results += some
            self.progress(step, done, len(items))
        return results

    def sharp(self, step: str, embed: Embed, people: list[list[Item]]) -> Samples:
        def work(job: tuple[int, int]) -> list[tuple[np.ndarray, int, int, int]]:
            squares = main_square(people[job[0]][job[1]].read())
            return [(_with_mirror(embed, square), *job, SHARP) for square in squares]

        jobs = [(who, place) for who, own in enumerate(people) for place in range(len(own))]
        return _stacked(self.each(step, work, jobs))

    def boxed(self, embed: Embed, people: list[list[Item]]) -> Samples:
        """Each person's first photo, with no regard to the landmarks."""

        def work(who: int) -> list[tuple[np.ndarray, int, int, int]]:
            squares = (ImageOps.fit(head, (FACE_SIDE,) * 2) for head in main_head(people[who][0]))
            return [(_with_mirror(embed, square), who, 0, SHARP) for square in squares]

        return _stacked(self.each("Faces that are not aligned", work, range(len(people))))

    def spoilt(self, embed: Embed, people: list[list[Item]]) -> Samples:
        """Photos of those who have others to compare them with, spoilt in every way."""

        def work(job: tuple[int, int, int]) -> list[tuple[np.ndarray, int, int, int]]:
            picture, random = people[job[0]][job[1]].read(), np.random.default_rng(job)
            framed = (
                align_to(picture, face.landmarks, spoiling.LANDMARKS, spoiling.SIZE).convert("RGB")
                for face in _main_face(picture)
            )
            photos = (as_picture(spoiling.WAYS[job[2]](photo, random)) for photo in framed)
            return [(np.tile(embed(s), (2, 1)), *job) for p in photos for s in main_square(p)]

        random = np.random.default_rng(0)
        several = [who for who, own in enumerate(people) if len(own) > 1]
        jobs = [
            (who, int(random.integers(len(people[who]))), way)
            for way in range(len(spoiling.WAYS))
            for who in random.permutation(several)[
                : min(PEOPLE_PER_WAY, len(several) // 3)
            ].tolist()
        ]
        return _stacked(self.each("Spoilt faces", work, jobs))

    def unlabelled(self, step: str, embed: Embed, items: Sequence[Item]) -> list[np.ndarray]:
        """All that the detector takes for a face, each with its mirror image."""

        def work(item: Item) -> list[np.ndarray]:
            faces = YuNet().detect(picture := item.read())
            return [_with_mirror(embed, _square(picture, face)) for face in faces]

        return self.each(step, work, items)


def main_square(picture: Picture) -> list[Image.Image]:
    """The most prominent face, aligned, if there is one."""
    return [_square(picture, face) for face in _main_face(picture)]


def main_head(item: Item) -> list[Image.Image]:
    """The same face, cut by its box."""
    picture, (side, above, below) = item.read(), HEAD_MARGINS
    boxes = (
        (x - side * width, y - above * height, x + (1 + side) * width, y + (1 + below) * height)
        for x, y, width, height in (face.box for face in _main_face(picture))
    )
    return [picture.image.crop(box).resize(HEAD_SIZE, Image.Resampling.BILINEAR) for box in boxes]


def _main_face(picture: Picture) -> list[Detection]:
    faces = YuNet().scan(picture.image)
    return sorted(faces, key=lambda face: -prominence(box_in_original(picture, face), picture))[:1]


def _square(picture: Picture, face: Detection) -> Image.Image:
    return align_to(picture, face.landmarks, TEMPLATE, (FACE_SIDE, FACE_SIDE))


def _with_mirror(embed: Embed, square: Image.Image) -> np.ndarray:
    return np.stack([embed(square), embed(ImageOps.mirror(square))])


def _stacked(rows: Iterable[tuple[np.ndarray, int, int, int]]) -> Samples:
    if not (columns := list(map(np.array, zip(*rows, strict=True)))):
        raise PictureError("No face was found in the data; give clear photos of people.")
    return Samples(*columns)
