"""Read and search each picture once, for all the encoders that share a detector."""

import time
from collections import defaultdict
from collections.abc import Sequence
from contextlib import suppress
from functools import partial
from typing import NamedTuple

import numpy as np
from PIL import Image

from fewface.core.errors import PictureError
from fewface.core.parallel import Progress
from fewface.datasets import Item, Problem
from fewface.evaluation.setup import Setup
from fewface.methods.recipe import Recipe
from fewface.pipeline import bulk
from fewface.pipeline.bulk import Encoded
from fewface.pipeline.face_pipeline import FRAMING_EXAMPLES, FacePipeline


class Encoding(NamedTuple):
    """One encoder's work on every picture."""

    pictures: list[Encoded]
    seconds: float
    """Per picture, as if no other encoder had shared the reading and the detection."""
    some_unreadable: bool


def encode_all(
    setup: Setup, recipes: Sequence[Recipe], jobs: int, progress: Progress
) -> list[Encoding]:
    """The recipes must have the same detector."""
    items, given = setup.items, setup.data.dataset.items
    trains = {row for split in setup.splits for row in split.train.tolist()}
    kinds: defaultdict[tuple[bool, bool], list[int]] = defaultdict(list)
    for row in range(len(items)):
        kinds[row >= len(given), row in trains].append(row)

    done: dict[int, list[Encoded]] = {}
    start, spent, unreadable = time.perf_counter(), np.full(len(recipes) + 1, 1e-9), False
    for (is_separate, mirrored), rows in kinds.items():
        # A separate test set need not be cropped like the training set: read it as `identify` does.
        examples = partial(_examples, given) if is_separate else None
        first, *others = (FacePipeline(recipe, examples) for recipe in recipes)
        work = partial(_encode, others=others, mirrored=mirrored)
        networks = [network for each in others for network in each.encoder.networks]
        # A worker process would have to import scikit-learn, with this package.
        chosen = [items[row] for row in rows]
        results = bulk.stream_anywhere(work, first, chosen, jobs, networks, only_threads=True)
        for row, result in zip(rows, results, strict=True):
            if isinstance(result, Problem):
                done[row], unreadable = [Encoded([], result)] * len(recipes), True
            else:
                done[row], seconds = result
                spent += seconds
            progress(len(done), len(items))

    per_picture = (time.perf_counter() - start) / len(items)
    shares = (spent[0] + spent[1:]) / spent.sum()
    return [
        Encoding([done[row][i] for row in range(len(items))], per_picture * share, unreadable)
        for i, share in enumerate(shares.tolist())
    ]


def _encode(
    pipeline: FacePipeline,
    item: Item,
    *,
    others: Sequence[FacePipeline],
    mirrored: bool,
) -> tuple[list[Encoded], np.ndarray]:
    """Each pipeline's faces, and the seconds spent on finding them and then by each pipeline."""
    times, picture = [time.perf_counter()], item.read()
    encoded: list[Encoded] = []
    try:
        detections = bulk.detect_prominent(pipeline, item, picture)
        for each in (pipeline, *others):
            times.append(time.perf_counter())
            crops = [face.crop for face in encoded[0].faces] if encoded else None
            encoded.append(
                Encoded(bulk.encode_at(each, item, picture, detections, crops, mirrored=mirrored))
            )
    except PictureError as error:
        faceless = Encoded([], Problem(item.name, str(error)))
        return [faceless] * (len(others) + 1), np.zeros(len(others) + 2)
    return encoded, np.diff([*times, time.perf_counter()])


def _examples(items: Sequence[Item]) -> list[Image.Image]:
    examples = []
    for item in items[:: len(items) // FRAMING_EXAMPLES + 1]:
        with suppress(PictureError):
            examples.append(item.read().image)
    return examples
