"""What a scan sees in one picture or video. This is the work that threads or a cluster do."""

import hashlib
from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING, NamedTuple

from PIL import Image

from fewface.collection.crops import crop_file
from fewface.collection.sketches import TURNS, sketch_of
from fewface.core.cluster import on_cluster
from fewface.core.errors import PictureError
from fewface.core.faces import Box, Face
from fewface.core.parallel import Progress
from fewface.datasets import Item, Problem
from fewface.images.reading import Picture
from fewface.pipeline import FacePipeline
from fewface.pipeline.bulk import stream_anywhere

if TYPE_CHECKING:
    from fewface.video.sampling import View

# A picture is hashed by a grid of this many pixels a side, fine enough to touch every face.
GRID_SIDE = 128
# So many bytes of video are on their way to a cluster at a time. A larger file is read here.
CLUSTER_BYTES = 2**30


class SeenFace(NamedTuple):
    box: Box
    quality: float
    vector: bytes
    crop: bytes
    times: tuple[float, float, float] | None = None
    """In a video: the start and end of its appearance, and the time of its frame."""


class Sighting(NamedTuple):
    pixels: bytes
    """A hash that only the same upright pixels have."""
    size: tuple[int, int]
    orientation: int
    sketches: bytes
    """As `sketch_of` gives them. Empty if there are no faces."""
    spots: list[list[SeenFace]]
    """The faces at each place: one in a picture, and a few for an appearance in a video."""
    seconds: float | None = None
    damage: str | None = None


def see_picture(pipeline: FacePipeline, item: Item) -> Sighting:
    picture = item.read()
    faces = pipeline.faces(picture, item.name)
    spots = [[_seen(face, crop_file(pipeline.crop_to_store(picture, face)))] for face in faces]
    sketches = sketch_of(picture.preview) if faces else b""
    return Sighting(_hash_pixels(picture), picture.size, picture.orientation, sketches, spots)


def see_clips(
    pipeline: FacePipeline, paths: Sequence[Path], jobs: int, progress: Progress
) -> Iterator[Sighting | Problem]:
    """One at a time on this thread, so that Ctrl-C and `progress` can stop a long one."""
    for batch in _batches(paths, CLUSTER_BYTES if on_cluster() else -1):
        items = [Item(str(path), "", path) for path in batch]
        if on_cluster() and _size(batch[0]) <= CLUSTER_BYTES:
            yield from stream_anywhere(_see_clip, pipeline, map(_as_bytes, items))
        else:
            try:
                yield _see_clip(pipeline, items[0], jobs, progress)
            except PictureError as error:
                yield Problem(items[0].name, str(error))


def _see_clip(
    pipeline: FacePipeline, item: Item, jobs: int = 1, progress: Progress | None = None
) -> Sighting:
    from fewface.video.sampling import sample_clip

    assert isinstance(item.source, Path | bytes)
    clip = sample_clip(item.source, pipeline, item.name, crop_file, jobs=jobs, progress=progress)
    spots = [
        [_seen(face, face.crop, (stay.start, stay.end, face.time)) for face in stay.faces]
        for stay in clip.stays
    ]
    pixels = hashlib.sha256(clip.pixels + bytes([clip.orientation])).digest()
    # A clip is recognised by its coded frames, which are the same however it is turned.
    sketches = hashlib.sha512(clip.pixels).digest() * len(TURNS) if spots else b""
    return Sighting(pixels, clip.size, clip.orientation, sketches, spots, clip.seconds, clip.damage)


def _batches(paths: Sequence[Path], most_bytes: int) -> Iterator[list[Path]]:
    batch, size = list[Path](), 0
    for path in paths:
        if batch and size + _size(path) > most_bytes:
            yield batch
            batch, size = [], 0
        batch.append(path)
        size += _size(path)
    if batch:
        yield batch


def _size(path: Path) -> int:
    with suppress(OSError):
        return path.stat().st_size
    return 0


def _as_bytes(item: Item) -> Item:
    # A file that has gone meanwhile keeps its path, and is reported when it is sent.
    with suppress(OSError):
        return replace(item, source=Path(item.name).read_bytes())
    return item


def _seen(
    face: "Face | View", crop: bytes, times: tuple[float, float, float] | None = None
) -> SeenFace:
    vector = face.vector.astype("<f2").tobytes()
    return SeenFace(face.box, face.quality, vector, crop, times)


def _hash_pixels(picture: Picture) -> bytes:
    grid = picture.preview.resize((GRID_SIDE, GRID_SIDE), Image.Resampling.NEAREST)
    return hashlib.sha256(repr(picture.size).encode() + grid.tobytes()).digest()
