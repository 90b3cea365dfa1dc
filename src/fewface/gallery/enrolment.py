"""From labelled pictures to faces that can be stored, and what became of each picture."""

import logging
from collections.abc import Sequence
from dataclasses import dataclass, field
from pathlib import PurePath
from typing import NamedTuple

from fewface.core.text import printable
from fewface.datasets import Item, Problem
from fewface.gallery.choosing import Known, choose_faces, with_one_name_each
from fewface.gallery.doubts import Doubt
from fewface.gallery.tables import Photo, Tables
from fewface.methods.recipe import Recipe
from fewface.pipeline.bulk import Encoded, EncodedFace

log = logging.getLogger("fewface")


class Sample(NamedTuple):
    """A face to store."""

    label: str
    source: str
    """The picture's path or name."""
    face: EncodedFace
    subject: str | None = None

    def store(self, tables: Tables) -> int | None:
        # Only the file's name is kept: its folders could name other people.
        name = printable(PurePath(self.source).name)
        return tables.add(self.label, self.subject, name, self.face)


@dataclass(frozen=True)
class Enrolment:
    """What became of the pictures that were given to `train` or `enroll`."""

    added: list[int]
    """The ids of the new photos."""
    repeated: int
    """How many pictures were there already."""
    skipped: list[Problem]
    doubts: list[Doubt]
    moved: list[Photo] = field(default_factory=list)
    """Photos of these very faces that were stored under another name, as they were before."""

    def __bool__(self) -> bool:
        """Whether any picture is enrolled now."""
        return bool(self.added or self.repeated)


def samples_of(
    recipe: Recipe,
    items: Sequence[Item],
    encoded: Sequence[Encoded],
    known: Known | None = None,
    problems: Sequence[Problem] = (),
    pointed: bool = False,
) -> tuple[list[Sample], list[Problem]]:
    """The face that each label means, and all that was skipped, with a warning for each of those.

    `known` and `pointed` are for `choose_faces`. `problems` were met before the encoding.
    """
    samples, skipped = [], list(problems)
    chosen = with_one_name_each(recipe, items, choose_faces(recipe, items, encoded, known, pointed))
    for item, picture, face in zip(items, encoded, chosen, strict=True):
        if isinstance(face, Problem):
            skipped.append(face)
            continue
        samples.append(Sample(item.label, item.name, face, item.subject))
        if len(picture.faces) > 1:
            box = ",".join(map(str, face.box))
            log.info("Of several faces in %s, took the one at %s.", printable(item.name), box)
    for problem in skipped:
        log.warning("Skipped: %s", printable(problem.reason))
    return samples, skipped
