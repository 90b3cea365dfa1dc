"""Enrolling people from the index: a few good, varied faces of each."""

import os
from collections import Counter
from collections.abc import Iterator, Mapping

import numpy as np

from fewface.collection.grouping import BURST, ESTABLISHED
from fewface.collection.view import LEFT_OVER, View
from fewface.core.faces import Box
from fewface.core.parallel import ordered_map
from fewface.core.text import label_key
from fewface.datasets import Item
from fewface.gallery import Enrolment, Gallery
from fewface.gallery.enrolment import samples_of
from fewface.pipeline.bulk import Encoded, encode_items

# A person's template gains little from more photos than this.
ENOUGH = 8
# A tag is taken for a mistake if its face's likeness to the person is below this share of the
# median.
STRAY = 0.5


def enroll_faces(
    gallery: Gallery, view: View, people: Mapping[str, np.ndarray], expect: str | None
) -> Enrolment:
    """`people` has the rows of each name's faces. The chosen ones are cut from their photos."""
    chosen = [each for name, rows in people.items() for each in _choose(view, name, rows)]
    pipeline = view.snapshot.pipeline

    def encode(choice: tuple[Item, Box]) -> Encoded:
        return encode_items([choice[0]], pipeline, box=choice[1])[0]

    encoded = list(ordered_map(encode, chosen, gallery.jobs))
    samples, skipped = samples_of(pipeline.recipe, [item for item, _ in chosen], encoded)
    return gallery.add(pipeline.recipe, samples, skipped, expect)


def worth_learning(view: View, tagged: Mapping[str, np.ndarray]) -> dict[str, np.ndarray]:
    """The tagged faces, without likely mistakes, of people whom the gallery knows too little."""
    faces, wanted = view.snapshot.matcher.faces, {}
    enrolled = Counter(label_key(faces.labels[person]) for person in faces.classes.tolist())
    for name, rows in tagged.items():
        if len(rows) >= ESTABLISHED:
            vectors = view.rows(rows)
            others = (vectors.sum(axis=0) - vectors) / (len(rows) - 1)
            likeness = (vectors * others).sum(axis=1)
            rows = rows[likeness >= min(np.median(likeness) * STRAY, likeness.max())]
        people = view.names.classes[rows].tolist()
        missed = sum(p < 0 or label_key(faces.labels[p]) != label_key(name) for p in people)
        if enrolled[label_key(name)] < ENOUGH or missed > LEFT_OVER * len(rows):
            wanted[name] = rows
    return wanted


def _choose(view: View, name: str, rows: np.ndarray) -> Iterator[tuple[Item, Box]]:
    faces = view.faces_at(rows)
    files = [next(filter(os.path.isfile, face.files), None) for face in faces]
    # If none of the files is there, choose among all, so that the enrolment reports them missing.
    places = [place for place, file in enumerate(files) if file] or list(range(len(files)))
    qualities = view.faces.qualities[rows[places]]
    for choice in representatives(view.rows(rows[places]), qualities, view.rules.poor):
        face = faces[places[choice]]
        file = files[places[choice]] or face.file
        yield Item(str(file), name, file), face.box


def representatives(rows: np.ndarray, qualities: np.ndarray, poor: float) -> list[int]:
    """Up to `ENOUGH` faces whose mean is close to that of all.

    Each is the one that best makes up for what the others so far lack (herding, after Welling,
    2009), so they vary in pose and age. Of many faces, only the better half by quality and the
    more typical three quarters are considered, which leaves out a stray face of someone else.
    """
    mean = rows.mean(axis=0)
    likeness = rows @ mean
    allowed = qualities >= min(poor, qualities.max())
    if allowed.sum() > ENOUGH:
        allowed &= likeness >= np.quantile(likeness[allowed], 0.25)
        allowed &= qualities >= np.median(qualities[allowed])
    chosen: list[int] = []
    while allowed.any() and len(chosen) < ENOUGH:
        lacking = (len(chosen) + 1) * mean - rows[chosen].sum(axis=0)
        chosen.append(best := int(np.where(allowed, rows @ lacking, -np.inf).argmax()))
        allowed &= rows @ rows[best] < BURST
        allowed[best] = False
    return chosen
