"""From a gallery's tables to its matcher. What an older one lacks is made from its crops."""

import logging
from dataclasses import replace

import numpy as np

from fewface.core.errors import UsageError
from fewface.core.parallel import ordered_map
from fewface.gallery.database import DamageError
from fewface.gallery.tables import Contents, Tables
from fewface.images.reading import read_picture
from fewface.matching import MATCHERS, LabelledFaces, Matcher
from fewface.runtime import weights

log = logging.getLogger("fewface")


def is_outdated(tables: Tables) -> bool:
    return tables.format < Tables.format or not tables.is_current


def up_to_date(tables: Tables) -> tuple[Contents, Matcher]:
    """The contents, checked, as today's fewface would have stored them. Nothing is written."""
    contents, model = tables.sealed()
    recipe = contents.recipe
    if not tables.is_current:
        contents = _encoded_again(tables, contents)
        return contents, fitted(contents)
    if tables.format == 1 and recipe.task == "identity" and recipe.encoder.is_learned:
        # It holds no qualities. Without the weights it must still open, for `forget`.
        qualities = contents.qualities * recipe.prior.clear_quality
        if weights.available(weights.SFACE):
            qualities = _encoded_again(tables, contents).qualities
        contents = replace(contents, qualities=qualities)
    try:
        return contents, MATCHERS[recipe.task].from_arrays(recipe, _labelled(contents), model)
    except ValueError as error:
        raise DamageError(str(error).rstrip(".")) from error


def fitted(contents: Contents, jobs: int = 1) -> Matcher:
    recipe, faces = contents.recipe, _labelled(contents)
    try:
        return MATCHERS[recipe.task].fit(recipe, faces, jobs)
    except UsageError as error:
        # A person must be erasable even if the method cannot be fitted to those who remain.
        log.warning("%s The gallery does without its classifier until it has more photos.", error)
        return MATCHERS[recipe.task](recipe, faces)


def _encoded_again(tables: Tables, contents: Contents) -> Contents:
    encoder, count = contents.recipe.encoder, len(contents.ids)

    def encode(file: bytes) -> tuple[np.ndarray, float]:
        vector, quality = encoder.encode(crop := read_picture(file).image)
        return encoder.views(crop, vector), quality

    views = np.empty((count, 1 + encoder.mirrors, encoder.length), "<f2")
    qualities = np.empty(count, "<f4")
    for row, encoded in enumerate(ordered_map(encode, map(tables.crop, tables.photos()))):
        views[row], qualities[row] = encoded
    return replace(contents, views=views, qualities=qualities)


def _labelled(contents: Contents) -> LabelledFaces:
    # Infinity and NaN have every exponent bit set; this test is far quicker than `isfinite`.
    exponents = (contents.views.view("<u2") & 0x7C00).max(initial=0)
    if exponents == 0x7C00 or not np.isfinite(contents.qualities).all():
        raise DamageError("its vectors are not finite")
    classes = np.searchsorted(list(contents.labels), contents.owners)
    labels = list(contents.labels.values())
    return LabelledFaces(labels, classes, contents.views, contents.qualities, contents.subjects)
