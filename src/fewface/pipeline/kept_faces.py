"""Faces that users keep in a database of their own, and hand back without the picture."""

from collections.abc import Iterable, Mapping
from typing import Any, TypeAlias

import numpy as np
from PIL import Image

from fewface.core.errors import UsageError
from fewface.core.faces import Box, Face
from fewface.encoders import Encoder

KeptFace: TypeAlias = Face | Mapping[str, Any]
"""A mapping has `vector` and `quality`, and may have `box`, `landmarks` and `model`."""

NOWHERE = Box(0, 0, 0, 0)


def as_face(kept: KeptFace) -> Face:
    if isinstance(kept, Face):
        return kept
    try:
        vector, quality = np.asarray(kept["vector"], np.float32), float(kept["quality"])
        box, points, model = map(dict(kept).get, ("box", "landmarks", "model"))
        landmarks = None if points is None else tuple((float(x), float(y)) for x, y in points)
    except (LookupError, TypeError, ValueError):
        raise UsageError(
            "A face must come from `fewface.detect`, or be a mapping with the `vector` and "
            "`quality` that `detect --vectors` prints."
        ) from None
    if vector.ndim != 1 or not (np.isfinite(vector).all() and vector.any() and 0 <= quality <= 1):
        raise UsageError("A face's `vector` must be one row of numbers, and its `quality` 0 to 1.")
    place = NOWHERE if box is None else Box.of(box)
    return Face(place, landmarks, 1, Image.Image(), quality, vector, model=model and str(model))


def check_made_by(encoder: Encoder, faces: Iterable[Face]) -> None:
    """Vectors of two models mean nothing to each other, even if they are equally long."""
    for face in faces:
        if len(face.vector) != encoder.length or face.model not in {None, encoder.source}:
            raise UsageError(
                f"A vector of {len(face.vector):,} numbers does not come from the features "
                f"{encoder.name}; find every face with the same `features`."
            )
