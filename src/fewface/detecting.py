"""Faces with no gallery."""

import os
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from pathlib import Path

from fewface.core.errors import PictureError
from fewface.core.faces import Box, Face
from fewface.datasets import Item, Problem
from fewface.expressions import ExpressionReader, expression_of, open_expressions, thumbnail_face
from fewface.images.reading import Picture, PictureSource, describe, read_picture
from fewface.pipeline import FacePipeline, bulk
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
            replace(self._public(face), expression=expression_of(self.expression, picture, face))
            for face in faces
        ]

    def find_all(self, files: list[Path], jobs: int | None) -> Iterator[list[Face] | PictureError]:
        """`faces` on every core, in order."""
        items = [Item(str(file), "", file) for file in files]
        work = self._faces_in if self.expression else bulk.faces_in
        here = bool(self.expression)
        for found in bulk.stream_anywhere(work, self.pipeline, items, jobs, only_threads=here):
            if isinstance(found, Problem):
                yield PictureError(found.reason)
            else:
                yield found if here else list(map(self._public, found))

    def _faces_in(self, _: FacePipeline, item: Item) -> list[Face]:
        return self.faces(item.read(), item.name)

    def _public(self, face: Face) -> Face:
        return replace(face, vector=self.pipeline.encoder.normalised(face.vector))
