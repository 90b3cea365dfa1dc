"""Writing a new gallery from a data set, which may itself be a gallery."""

import logging
import os
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import replace
from pathlib import Path

import numpy as np

from fewface import datasets
from fewface.core.errors import DataError, UsageError, check_choice
from fewface.core.parallel import Progress
from fewface.core.text import check_person_name, counted, label_key, natural_order
from fewface.core.vectors import codes_of
from fewface.datasets import Dataset, Item, Problem
from fewface.gallery.database import UnusableError
from fewface.gallery.enrolment import Sample, samples_of
from fewface.gallery.file import GalleryFile, is_gallery
from fewface.gallery.gallery import Gallery
from fewface.matching import MATCHERS, LabelledFaces
from fewface.methods.catalogue import TASKS
from fewface.methods.limits import check_size
from fewface.methods.recipe import Recipe
from fewface.pipeline import FacePipeline
from fewface.pipeline.bulk import encode_items
from fewface.pipeline.planning import Data, default_recipe

log = logging.getLogger("fewface")


def load_data(
    data: str | os.PathLike[str], task: str | None = None, encoding: str | None = None
) -> Data:
    """A folder, zip, list or gallery. The task is by default the gallery's, or identity."""
    if task is not None:
        check_choice("task", task, TASKS)
    if not is_gallery(Path(data)):
        dataset = datasets.load(data, task or "identity", encoding)
        for notice in dataset.notices:
            log.warning(notice)
        return Data(dataset, task or "identity")
    with GalleryFile(data).reading() as tables:
        recipe = tables.sealed()[0].recipe
        cut_by = None if recipe.crop_size else recipe.detector
        items = [
            Item(photo.source, photo.label, tables.crop(photo), photo.subject, cut_by=cut_by)
            for photo in tables.photos()
        ]
    if not items:
        raise DataError(f"{data} holds nobody; add people with `fewface enroll`.")
    return Data(Dataset(items), task or recipe.task, cut_by)


def without_held_out(dataset: Dataset) -> Dataset:
    items = [item for item in dataset.items if not item.held_out] or dataset.items
    if left_out := len(dataset.items) - len(items):
        log.warning("Left out %s that the data marks for testing.", counted(left_out, "picture"))
    return replace(dataset, items=items)


def train(
    file: GalleryFile,
    dataset: Dataset,
    recipe: Recipe,
    force: bool,
    jobs: int,
    progress: Progress | None,
) -> tuple[int, list[Problem]]:
    """Write the gallery. Return how many pictures were repeats, and those that were skipped."""
    log.info(recipe.describe())
    items = without_held_out(dataset).items
    refused = _misnamed(items) if recipe.task == "identity" else {}
    items = [item for item in items if item not in refused]
    problems = [*dataset.problems, *refused.values()]
    check_size(recipe, len(items), len({item.label for item in items}))
    encoded = encode_items(items, FacePipeline(recipe), jobs=jobs, progress=progress)
    samples, skipped = samples_of(recipe, items, encoded, problems=problems)
    # Or every face's vectors would be held twice during the fit.
    del encoded
    labels = {sample.label for sample in samples}
    if not labels:
        raise DataError("No picture has a usable face, so nothing was written; use other photos.")
    if recipe.task == "expression" and len(labels) < 2:
        raise DataError(f"Every face has the label {labels.pop()}; expressions need two or more.")
    wanted = {each.label for each in items} | {each.label for each in skipped if each.label}
    dropped = _only_in(file, labels)
    unusable = set(map(label_key, wanted.union(dataset.empty_labels)))
    if lost := [name for name in dropped if label_key(name) in unusable]:
        others = f" and {counted(len(lost) - 1, 'other')}" if len(lost) > 1 else ""
        raise DataError(
            f"{file.name} has {lost[0]}{others}, of whom no photo can be used now, so it was "
            "not replaced; mend those photos, forget the names, or choose another file."
        )
    repeated = write(file, recipe, samples, force=force, jobs=jobs)
    if dropped:
        log.warning("Only in the old gallery, and now gone: %s.", ", ".join(dropped))
    return repeated, skipped


def write(
    file: GalleryFile, recipe: Recipe, samples: list[Sample], *, force: bool = False, jobs: int = 1
) -> int:
    """Fit first and write afterwards, so that the file's readers never wait for the fit.

    Returns how many samples were repeats. Labels must each have one spelling.
    """
    distinct: dict[tuple[str, bytes], int] = {}
    for row, sample in enumerate(samples):
        distinct.setdefault((sample.label, sample.face.crop), row)
    shape = (-1, 1 + recipe.encoder.mirrors, recipe.encoder.length)
    views = np.array([samples[row].face.views for row in distinct.values()], "f2").reshape(shape)
    repeated = len(samples) - len(views)
    # In place, so that the vectors are held only once during the fit.
    samples[:] = [
        samples[row]._replace(face=samples[row].face._replace(views=own))
        for row, own in zip(distinct.values(), views, strict=True)
    ]
    labels = [sample.label for sample in samples]
    qualities = np.array([sample.face.quality for sample in samples], "f4")
    subjects = [sample.subject for sample in samples]
    faces = LabelledFaces(list(dict.fromkeys(labels)), codes_of(labels), views, qualities, subjects)
    model = MATCHERS[recipe.task].fit(recipe, faces, jobs).to_arrays()
    with file.creating(force=force) as tables:
        tables.put("recipe", recipe.to_json())
        tables.put("encoder", recipe.encoder.fingerprint)
        for sample in samples:
            sample.store(tables)
        tables.seal(tables.contents(), model)
    return repeated


@contextmanager
def started_if_absent(path: Path, jobs: int | None) -> Iterator[Gallery]:
    """The gallery at `path`. One that had to be made is kept only if somebody is enrolled in it."""
    gallery = Gallery(path, jobs)
    if absent := not gallery.file.is_occupied():
        write(gallery.file, default_recipe(), [])
    try:
        yield gallery
    finally:
        if absent and gallery.labels:
            log.info("Made the gallery %s.", gallery.file.name)
        elif absent:
            gallery.path.unlink()


def _misnamed(items: list[Item]) -> dict[Item, Problem]:
    problems = {}
    # Items that come from a gallery are bytes. Their names stay, even if now refused.
    for item in (item for item in items if not isinstance(item.source, bytes)):
        try:
            check_person_name(item.label)
        except UsageError as error:
            problems[item] = Problem(item.name, f"Cannot label {item.name}: {error}")
    return problems


def _only_in(file: GalleryFile, labels: set[str]) -> list[str]:
    """The other labels of the gallery that is about to be replaced, if there is one."""
    if file.is_occupied():
        with suppress(UnusableError), file.reading() as tables:
            old, kept = {photo.label for photo in tables.photos()}, set(map(label_key, labels))
            return sorted((name for name in old if label_key(name) not in kept), key=natural_order)
    return []
