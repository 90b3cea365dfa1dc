"""One revision of a gallery, held in memory and ready to match."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import cache, partial

import numpy as np
from PIL import Image

from fewface.gallery.audit import Suspect, find_suspects
from fewface.gallery.file import GalleryFile
from fewface.gallery.loading import fitted, up_to_date
from fewface.gallery.tables import Contents, Tables
from fewface.images.reading import read_picture
from fewface.matching import Matcher
from fewface.methods.recipe import Recipe
from fewface.pipeline.face_pipeline import FRAMING_EXAMPLES, FacePipeline

# Faces that are compared at a time, which bounds the memory.
BLOCK = 1000


@dataclass(frozen=True)
class Snapshot:
    """It never changes, so any number of threads may use it."""

    revision: str
    fit: str
    """Unlike the revision, this stays the same through a rename."""
    ids: np.ndarray
    """The photo behind each of the matcher's faces."""
    pipeline: FacePipeline
    matcher: Matcher
    suspects: Callable[[], list[Suspect]]
    """The audit of every face, which is slow and so is run once."""

    @property
    def recipe(self) -> Recipe:
        return self.matcher.recipe

    def copies_of(self, vectors: Sequence[np.ndarray]) -> list[list[int]]:
        """For each vector, the photos that show that very face, and not just the same person."""
        encoder, stored = self.pipeline.encoder, self.matcher.faces.views[:, 0]
        probes = encoder.normalised(np.reshape(vectors, (-1, encoder.length)))
        copies: list[list[int]] = [[] for _ in vectors]
        for first in range(0, len(stored), BLOCK):
            cosines = encoder.normalised(stored[first : first + BLOCK]) @ probes.T
            for row, probe in np.argwhere(cosines >= encoder.same_photo):
                copies[probe].append(int(self.ids[first + row]))
        return copies


def read(file: GalleryFile, tables: Tables, known: Snapshot | None) -> Snapshot:
    """The gallery as `tables` hold it, taking from `known` whatever has not changed."""
    revision = tables.get("revision")
    if known and known.revision == revision:
        return known
    if known and known.fit == tables.fit:
        labels = list(tables.sealed_labels().values())
        return replace(known, revision=revision, matcher=known.matcher.relabelled(labels))
    return _snapshot(file, tables, *up_to_date(tables))


def refit(file: GalleryFile, tables: Tables, jobs: int) -> Snapshot:
    """Learn from the faces that the tables now hold, and seal the result."""
    contents = tables.contents()
    matcher = fitted(contents, jobs)
    tables.seal(contents, matcher.to_arrays())
    return _snapshot(file, tables, contents, matcher)


def _snapshot(file: GalleryFile, tables: Tables, contents: Contents, matcher: Matcher) -> Snapshot:
    pipeline = FacePipeline(contents.recipe, partial(_some_crops, file))
    suspects = cache(partial(find_suspects, matcher, np.arange(len(contents.ids))))
    return Snapshot(tables.get("revision"), tables.fit, contents.ids, pipeline, matcher, suspects)


def _some_crops(file: GalleryFile) -> list[Image.Image]:
    with file.reading() as tables:
        photos = tables.photos()
        some = photos[:: len(photos) // FRAMING_EXAMPLES + 1]
        return [read_picture(tables.crop(photo)).image for photo in some]
