"""Getting a gallery that a folder can be scanned for."""

import logging

from fewface.collection.comparing import Likeness
from fewface.core.errors import GalleryError, WeightsError
from fewface.gallery import training
from fewface.gallery.file import GalleryFile
from fewface.methods.recipe import Recipe
from fewface.pipeline.planning import default_recipe
from fewface.recognizer import PathLike, Recognizer
from fewface.runtime import weights

log = logging.getLogger("fewface")


def open_or_create(
    gallery: PathLike, jobs: int | None = None, features: PathLike | None = None
) -> Recognizer:
    """Open a gallery to scan for, after making an empty one if there is none.

    `features` is "sface" or a file from `calibrate`. A gallery with others is changed to them.
    """
    file = GalleryFile(gallery)
    if not file.is_occupied():
        _need(weights.YUNET, *([] if features else [weights.SFACE]))
        Likeness(recipe := default_recipe(features))
        try:
            training.write(file, recipe, [])
        except GalleryError:
            # Another scan may have been quicker.
            if not file.is_occupied():
                raise
    people = Recognizer(gallery, jobs=jobs)
    if features is None:
        return people
    Likeness(wanted := default_recipe(features))
    if (was := people.recipe).encoder.fingerprint == wanted.encoder.fingerprint:
        return people
    Likeness(was)
    log.info("Changing %s from %s to %s.", file.name, was.features, wanted.features)
    if people.labels:
        Recognizer.train(
            gallery,
            gallery,
            method=was.method,
            features=features,
            settings=was.settings,
            force=True,
            seed=was.seed,
            jobs=jobs,
        )
    else:
        training.write(file, wanted, [], force=True)
    return Recognizer(gallery, jobs=jobs)


def check_can_scan(recipe: Recipe) -> None:
    Likeness(recipe)
    _need(weights.YUNET)
    for network in recipe.encoder.networks:
        network.weights.fetch()


def _need(*needed: weights.Weights) -> None:
    if not weights.available(*needed):
        raise WeightsError(f"Grouping faces needs the networks' weights; {weights.REMEDY}.")
