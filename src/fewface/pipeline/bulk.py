"""A pipeline over many pictures, on every core or a cluster, in order and in bounded memory."""

import math
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager, suppress
from dataclasses import dataclass, replace
from functools import partial
from io import BytesIO
from itertools import groupby, islice
from operator import length_hint
from os import PathLike
from pathlib import Path
from typing import NamedTuple, TypeAlias, TypeVar

import numpy as np
from PIL import Image

from fewface.core.cluster import cluster_map, on_cluster, prepare_workers
from fewface.core.errors import PictureError
from fewface.core.faces import Box, Detection, Face
from fewface.core.parallel import Progress, count_jobs, ordered_map
from fewface.core.processes import WorkerError, Workers
from fewface.datasets import Item, Problem
from fewface.images.metadata import bare_file
from fewface.images.reading import Picture
from fewface.methods.recipe import Recipe
from fewface.pipeline.face_pipeline import FacePipeline, box_in_original, whole
from fewface.runtime import network

R = TypeVar("R")
Work: TypeAlias = Callable[[FacePipeline, Item], R]

# A larger photo's time goes to decoding, which threads share well, and it would swell a worker.
SMALL_BYTES = 300_000
# Waking for each small photo costs more than naming its faces. But a job needs many batches, so
# that all cores finish together.
MAX_BATCH, BATCHES = 12, 80
# The person that a label means is among this many of a picture's most prominent faces.
MAX_CONSIDERED = 50
# About where a face's box lies in a gallery's crop.
FACE_IN_CROP = Box(40, 32, 80, 108)
# Prominence falls with the distance from the middle as a Gaussian of this share of the picture.
CENTRE_SPREAD = 0.25


class EncodedFace(NamedTuple):
    """A face as a gallery stores it."""

    box: Box
    prominence: float
    crop: bytes
    views: np.ndarray
    quality: float = 1.0


@dataclass(frozen=True)
class Encoded:
    """The faces in one picture, most prominent first, or why there are none."""

    faces: list[EncodedFace]
    problem: Problem | None = None


def stream_anywhere(
    work: Work[R],
    pipeline: FacePipeline,
    items: Iterable[Item],
    jobs: int | None = None,
    other_networks: Iterable[network.Network] = (),
    *,
    only_threads: bool = False,
) -> Iterator[R | Problem]:
    """`work(pipeline, item)` for each item, or the Problem if its picture cannot be used.

    It runs on the cluster if there is one, whose workers are sent the pictures and the networks.
    """
    if not (on_cluster() and pipeline.is_portable):
        if only_threads:
            return ordered_map(partial(_try, work, pipeline), items, jobs)
        return _stream_here(work, pipeline, items, jobs)
    networks = [*pipeline.encoder.networks, *other_networks]
    if not pipeline.recipe.crop_size:
        networks += [each for each in pipeline.detector.networks if each.weights.find()]
    prepare_workers(network.receive, network.pack(networks))
    portable = (_try(lambda _, item: item.portable(), pipeline, item) for item in items)
    return cluster_map(partial(_work_remotely, work, pipeline.recipe), portable)


def _stream_here(
    work: Work[R], pipeline: FacePipeline, items: Iterable[Item], jobs: int | None
) -> Iterator[R | Problem]:
    expected = length_hint(items)
    with on_every_core(work, pipeline, expected, jobs) as attempt:
        yield from in_batches(attempt, items, expected, jobs)


def in_batches(
    attempt: Callable[[list[Item]], list[R]], items: Iterable[Item], expected: int, jobs: int | None
) -> Iterator[R]:
    """On threads, in order. A long job's small photos go several at a time."""
    size = min(1 + expected // BATCHES, MAX_BATCH)
    runs = groupby(items, lambda item: size if size > 1 and _small_file(item) else 1)
    batches = ([first, *islice(run, most - 1)] for most, run in runs for first in run)
    for results in ordered_map(attempt, batches, jobs):
        yield from results


@contextmanager
def on_every_core(
    work: Work[R], pipeline: FacePipeline, expected: int, jobs: int | None
) -> Iterator[Callable[[list[Item]], list[R | Problem]]]:
    """`work` for threads to call on batches. A large job's small photos go to worker processes."""
    # Ready-made crops are quicker to encode than to send.
    may_hand_over = count_jobs(jobs) > 1 and not pipeline.recipe.crop_size
    may_hand_over &= all(each.suits_workers for each in pipeline.encoder.networks)
    with Workers(partial(_work_on_batch, work, pipeline.recipe), expected) as workers:

        def attempt(batch: list[Item]) -> list[R | Problem]:
            small = [replace(i, source=f) for i in batch if may_hand_over and (f := _small_file(i))]
            if len(small) == len(batch) and workers.are_wanted():
                with suppress(WorkerError):
                    return workers.ask(small)
            return try_each(work, pipeline, batch)

        yield attempt


def _small_file(item: Item) -> Path | bytes | None:
    if isinstance(item.source, BytesIO):
        return content if len(content := item.source.getvalue()) <= SMALL_BYTES else None
    with suppress(OSError, ValueError):
        file = Path(item.source) if isinstance(item.source, str | PathLike) else None
        if file and file.is_file() and file.stat().st_size <= SMALL_BYTES:
            return file.absolute()
    return None


def bare(face: Face) -> Face:
    """Without its crop, which naming does not need, and which is slow to send."""
    return replace(face, crop=Image.new("L", (1, 1)))


def try_each(work: Work[R], pipeline: FacePipeline, batch: list[Item]) -> list[R | Problem]:
    return [_try(work, pipeline, item) for item in batch]


def _try(work: Work[R], pipeline: FacePipeline, item: Item) -> R | Problem:
    try:
        return work(pipeline, item)
    except PictureError as error:
        return Problem(item.name, str(error))


def _work_remotely(work: Work[R], recipe: Recipe, sent: Item | Problem) -> R | Problem:
    return sent if isinstance(sent, Problem) else _try(work, FacePipeline(recipe), sent)


def _work_on_batch(work: Work[R], recipe: Recipe, batch: list[Item]) -> list[R | Problem]:
    return try_each(work, FacePipeline(recipe), batch)


def encode_items(
    items: Sequence[Item],
    pipeline: FacePipeline,
    *,
    box: Box | None = None,
    jobs: int | None = None,
    progress: Progress | None = None,
) -> list[Encoded]:
    """Encode the faces of every picture to be learnt from, or only the one at `box`."""
    encoded = []
    for result in stream_anywhere(partial(_encode, box=box), pipeline, items, jobs):
        encoded.append(Encoded([], result) if isinstance(result, Problem) else Encoded(result))
        if progress:
            progress(len(encoded), len(items))
    return encoded


def _encode(pipeline: FacePipeline, item: Item, *, box: Box | None) -> list[EncodedFace]:
    picture = item.read()
    return encode_at(pipeline, item, picture, detect_prominent(pipeline, item, picture, box))


def detect_prominent(
    pipeline: FacePipeline, item: Item, picture: Picture, box: Box | None = None
) -> list[Detection]:
    """The faces that the item's label may mean, most prominent first. PictureError if none."""
    if item.cut_by == pipeline.recipe.detector:
        return [whole(picture)]
    if item.cut_by:
        # Another detector aligns the face anew. Where it sees none, the crop stays as it is.
        [found] = pipeline.detect_at(picture, [FACE_IN_CROP], item.name)
        return [found if found.score else whole(picture)]
    if box is not None:
        [found] = pipeline.detect_at(picture, [box], item.name)
        if not found.score:
            raise PictureError(
                f"No face was found at {list(box)} in {item.name}; use a box from `identify`."
            )
        return [found]
    if not (detections := pipeline.detect(picture)):
        raise PictureError(f"No face was found in {item.name}; use a clearer photo.")
    detections.sort(key=lambda found: -prominence(box_in_original(picture, found), picture))
    return detections[:MAX_CONSIDERED]


def encode_at(
    pipeline: FacePipeline,
    item: Item,
    picture: Picture,
    detections: Sequence[Detection],
    crops: Sequence[bytes] | None = None,
    *,
    mirrored: bool = True,
) -> list[EncodedFace]:
    """`crops` are the faces' files, if they have been made before."""
    if item.cut_by and detections[0].is_whole_picture and isinstance(item.source, bytes):
        crops = [item.source]
    faces = (pipeline.face_at(picture, found, item.name) for found in detections)
    return [
        for_storing(pipeline, picture, face, crops[i] if crops else None, mirrored=mirrored)
        for i, face in enumerate(faces)
    ]


def for_storing(
    pipeline: FacePipeline,
    picture: Picture,
    face: Face,
    crop: bytes | None = None,
    *,
    mirrored: bool = True,
) -> EncodedFace:
    """`crop` is the face's file, if it has been stored before.

    A face that is only tested need not be `mirrored`: its own vector then fills every view.
    """
    if crop is None:
        format_name = "PNG" if pipeline.recipe.crop_size else "JPEG"
        crop = bare_file(pipeline.crop_to_store(picture, face), format_name, 95)
    if mirrored:
        views = pipeline.encoder.views(face.crop, face.vector)
    else:
        views = np.tile(face.vector, (1 + pipeline.encoder.mirrors, 1))
    return EncodedFace(face.box, prominence(face.box, picture), crop, views, face.quality)


def prominence(box: Box, picture: Picture) -> float:
    """A face's size, discounted by its distance from the middle of the picture."""
    across = (box.x + box.width / 2) / picture.size[0] - 0.5
    down = (box.y + box.height / 2) / picture.size[1] - 0.5
    return math.sqrt(box.area) * math.exp(-(across**2 + down**2) / (2 * CENTRE_SPREAD**2))
