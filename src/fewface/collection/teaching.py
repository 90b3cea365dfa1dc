"""Keeping the gallery in step with what the user says of faces in the index."""

import os
from collections.abc import Sequence

import numpy as np

from fewface.collection.contents import rows_by
from fewface.collection.crops import read_crop
from fewface.collection.grouping import BURST
from fewface.collection.index_file import IndexFile
from fewface.collection.view import View
from fewface.core.faces import Box
from fewface.core.parallel import ordered_map
from fewface.core.text import label_key
from fewface.gallery import Enrolment, Gallery, Photo, Sample
from fewface.pipeline.bulk import EncodedFace

# A person's template gains little from more photos of one look than this.
ENOUGH = 8
# So many looks of a person are learnt at once.
LOOKS = 4
# Of more faces than this, a sample is enough to choose from.
PLENTY = 500
_THEIR_PLACES = (
    "place IN (SELECT place FROM statements WHERE person = CAST(x'{}' AS TEXT) AND kind != 'not'"
    f" ORDER BY id DESC LIMIT {PLENTY})"
)


def teach(
    gallery: Gallery,
    index: IndexFile,
    view: View,
    lessons: Sequence[tuple[str, int]],
    withdrawn: Sequence[Photo] = (),
    retracted: np.ndarray | None = None,
    expect: str | None = None,
) -> Enrolment:
    """Enrol the faces in `lessons`, each a name and a row, and take the `withdrawn` photos out.

    Whoever loses photos gets others of their confirmed faces instead, but not the `retracted` rows.
    """
    samples = _samples(index, view, lessons, gallery.jobs)
    lost = view.faces.places[[] if retracted is None else retracted]
    for label in {photo.label for photo in withdrawn}:
        with index.reading() as database:
            condition = _THEIR_PLACES.format(label_key(label).encode().hex())
            theirs = View(database, view.snapshot, view.rate, condition)
        left = theirs.names.confirmed & (theirs.names.classes == theirs.class_of(label))
        rows = np.flatnonzero(left & theirs.faces.is_lead & ~np.isin(theirs.faces.places, lost))
        room = ENOUGH - sum(photo not in withdrawn for photo in gallery.photos(label))
        if len(rows) and room > 0:
            chosen = [(label, row) for row in choose(theirs, rows)[:room]]
            samples += _samples(index, theirs, chosen, gallery.jobs)
    return gallery.add(view.snapshot.recipe, samples, [], expect, withdrawn)


def enrolled_as(gallery: Gallery, view: View, rows: np.ndarray) -> list[list[Photo]]:
    """For each row, the gallery's photos that are the very face at its place."""
    places = view.faces.places
    every = np.flatnonzero(np.isin(places, places[rows]))
    photos, found = {photo.id: photo for photo in gallery.photos()}, dict[int, set[int]]()
    copies = view.snapshot.copies_of(list(view.faces.vectors[every]))
    for place, ids in zip(places[every].tolist(), copies, strict=True):
        found.setdefault(place, set()).update(photos.keys() & ids)
    return [[photos[each] for each in sorted(found[place])] for place in places[rows].tolist()]


def of_each_look(view: View, rows: np.ndarray) -> list[int]:
    """The faces to learn from, of some with one name. A lone odd one may be a mistake."""
    faces, rows = view.faces, rows[:: len(rows) // PLENTY + 1]
    looks = view.likeness.groups(faces.vectors[rows], faces.qualities[rows], rows)
    members = rows_by(-looks, np.flatnonzero(looks)) or {0: np.arange(len(rows))}
    return [row for each in list(members.values())[:LOOKS] for row in choose(view, rows[each])]


def choose(view: View, rows: np.ndarray) -> list[int]:
    vectors = view.snapshot.recipe.encoder.comparable(view.faces.vectors[rows])
    return rows[representatives(vectors, view.faces.qualities[rows], view.is_good(rows))].tolist()


def representatives(rows: np.ndarray, qualities: np.ndarray, good: np.ndarray) -> list[int]:
    """Up to `ENOUGH` faces whose mean is close to that of all.

    Each is the one that best makes up for what the others so far lack (herding, after Welling,
    2009), so they vary in pose and age. The least typical tenth of many faces is left out, as it
    may hold a stray face of someone else.
    """
    mean = rows.mean(axis=0)
    likeness = rows @ mean
    allowed = good.copy() if good.any() else qualities == qualities.max()
    if allowed.sum() > ENOUGH:
        allowed &= likeness >= np.quantile(likeness[allowed], 0.1)
    chosen: list[int] = []
    while allowed.any() and len(chosen) < ENOUGH:
        lacking = (len(chosen) + 1) * mean - rows[chosen].sum(axis=0)
        chosen.append(best := int(np.where(allowed, rows @ lacking, -np.inf).argmax()))
        allowed &= rows @ rows[best] < BURST
        allowed[best] = False
    return chosen


def _samples(
    index: IndexFile, view: View, lessons: Sequence[tuple[str, int]], jobs: int
) -> list[Sample]:
    """They come from the index's own crops, so it does not matter what has become of the files."""
    faces, encoder = view.faces, view.snapshot.recipe.encoder
    with index.reading() as database:
        crops = {row: read_crop(database, int(faces.ids[row])) for _, row in lessons}

    def sample(lesson: tuple[str, int]) -> Sample:
        (label, row), (file, crop) = lesson, crops[lesson[1]]
        views, box = encoder.views(crop, faces.vectors[row]), Box(*faces.boxes[row].tolist())
        source = os.fsdecode(view.stored_files[faces.photos[row]][0].path)
        return Sample(label, source, EncodedFace(box, 1, file, views, float(faces.qualities[row])))

    return list(ordered_map(sample, lessons, jobs))
