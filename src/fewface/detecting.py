"""Faces with no gallery."""

import os
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from pathlib import Path

from fewface.core.errors import PictureError
from fewface.core.faces import Box, Face
from fewface.datasets import Item, Problem
from fewface.expressions import (
    ExpressionReader,
    open_expressions,
    suits_workers,
    thumbnail_face,
    with_expressions,
)
from fewface.images.reading import Picture, PictureSource, describe, read_picture
from fewface.pipeline import FacePipeline
from fewface.pipeline.bulk import bare, stream_anywhere
from fewface.pipeline.planning import Features, default_recipe


def detect(
    picture: PictureSource,
    *,
    boxes: Iterable[Sequence[float]] | None = None,
    expression: str | os.PathLike[str] | None = None,
    features: Features | None = None,
) -> list[Face]:
    """The faces in a path, bytes, Pillow image or RGB array, largest first.

    With `boxes`, each as x, y, width and height, there is one face for each, in their order.
    `expression` is "builtin" or an expression gallery, and fills in each face's `expression`.
    `features` may be the file of a calibrated network.

    >>> first, second = fewface.detect("couple.jpg")
    >>> fewface.compare(first, second).score
    0.02
    """
    chosen = None if boxes is None else Box.each_of(boxes)
    reader = None if expression is None else open_expressions(expression)
    return FaceFinder(reader, features).faces(read_picture(picture), describe(picture), chosen)


class FaceFinder:
    """`detect` for many pictures, with its networks chosen once."""

    def __init__(
        self, expression: ExpressionReader | None, features: Features | None = None
    ) -> None:
        self.expression = expression
        self.pipeline = FacePipeline(default_recipe(features))

    def faces(self, picture: Picture, name: str, boxes: Sequence[Box] | None = None) -> list[Face]:
        faces = self.pipeline.faces(picture, name, boxes)
        if self.expression and not faces and boxes is None:
            faces = [self.pipeline.face_at(picture, each, name) for each in thumbnail_face(picture)]
        return [
            replace(face, vector=self.pipeline.encoder.normalised(face.vector))
            for face in with_expressions(self.expression, picture, faces)
        ]

    def find_all(self, files: list[Path], jobs: int | None) -> Iterator[list[Face] | PictureError]:
        """`faces` on every core, in order, and without their crops."""
        items, here = [Item(str(f), "", f) for f in files], not suits_workers(self.expression)
        for found in stream_anywhere(self._bare, self.pipeline, items, jobs, only_threads=here):
            yield PictureError(found.reason) if isinstance(found, Problem) else found

    def _bare(self, _: FacePipeline, item: Item) -> list[Face]:
        return list(map(bare, self.faces(item.read(), item.name)))
