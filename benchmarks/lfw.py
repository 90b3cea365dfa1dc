"""LFW's photos, sharp or spoilt, each encoded once, and galleries made of them in memory."""

import runpy
from collections import defaultdict
from dataclasses import replace
from functools import cache
from typing import NamedTuple

import numpy as np
from harness import DATA
from PIL import Image
from scipy.ndimage import uniform_filter1d

from fewface import datasets
from fewface.core.vectors import codes_of
from fewface.datasets import Item
from fewface.gallery.choosing import choose_faces
from fewface.matching import IdentityMatcher, LabelledFaces
from fewface.matching.judge import DEFAULT_RATE
from fewface.methods.recipe import Recipe
from fewface.pipeline import FacePipeline
from fewface.pipeline.bulk import Encoded, EncodedFace, encode_items
from fewface.pipeline.planning import default_recipe

SFACE = Recipe("sface", "sface")
# So that the few people with hundreds of photos do not decide the figures.
MAX_PHOTOS = 4


def shaken(photo):
    """Motion blur, 21 px across."""
    return Image.fromarray(uniform_filter1d(np.asarray(photo), 21, axis=1))


def ways_to_spoil():
    """None of these was used by `scripts/calibrate.py`."""
    ways = (*runpy.run_path(DATA.with_name("cases") / "spoil.py")["WAYS"], shaken)
    return {way.__name__: way for way in ways}


class Photo(NamedTuple):
    item: Item
    encoded: Encoded


class Lfw:
    def __init__(self, folder, features=None):
        self.recipe = default_recipe(features)
        self.items = defaultdict(list)
        for item in datasets.load(folder).items:
            self.items[item.label].append(item)
        # The thresholds were fitted on A–L.
        self.names = [name for name in self.items if name >= "M"]
        self._encoded = {}

    def with_photos(self, least):
        return [name for name in self.names if len(self.items[name]) >= least]

    def photos(self, names, start=0, stop=MAX_PHOTOS, way=None):
        """Those of each person's photos, spoilt in that way if one is given."""
        items = [item for name in names for item in self.items[name][start:stop]]
        new = [item for item in items if (item, way) not in self._encoded]
        for item, encoded in zip(new, self.encode(new, way), strict=True):
            self._encoded[item, way] = encoded
        return [Photo(item, self._encoded[item, way]) for item in items]

    def encode(self, items, way):
        if way:
            items = [replace(item, source=way(item.read().image.convert("RGB"))) for item in items]
        return encode_items(items, FacePipeline(self.recipe))


open_lfw = cache(Lfw)


def enrol(photos, recipe=SFACE):
    """As `train` does."""
    items, encoded = zip(*photos, strict=True)
    chosen = zip(items, choose_faces(recipe, items, encoded), strict=True)
    labels, faces = zip(
        *((item.label, face) for item, face in chosen if isinstance(face, EncodedFace)), strict=True
    )
    return matcher_of(labels, faces, recipe)


def matcher_of(labels, faces, recipe=SFACE):
    views, qualities = np.stack([f.views for f in faces]), np.array([f.quality for f in faces])
    known = LabelledFaces(list(dict.fromkeys(labels)), codes_of(labels), views, qualities)
    return IdentityMatcher.fit(recipe, known)


def names_given(matcher, photos):
    """The name of each photo's most prominent face, or "". A photo with no face gets none."""
    found = [row for row, photo in enumerate(photos) if photo.encoded.faces]
    faces = [photos[row].encoded.faces[0] for row in found]
    vectors = np.stack([face.views[0] for face in faces])
    people = np.full(len(photos), -1)
    qualities = np.array([face.quality for face in faces])
    people[found] = matcher.name_all(vectors, qualities, DEFAULT_RATE)[0]
    return np.array([*matcher.faces.labels, ""])[people]


def named(matcher, photos):
    return names_given(matcher, photos) != ""


def named_rightly(matcher, photos):
    return names_given(matcher, photos) == [photo.item.label for photo in photos]
