"""The built-in expression model: a small network, which `scripts/train_expressions.py` makes."""

from functools import cache
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from fewface.runtime.network import open_session

# Galleries store this model's features, so with a new file, raise ExpressionBuiltin.version.
MODEL_FILE = Path(__file__).with_name("expression.onnx")
LABELS = ("angry", "disgust", "fear", "happy", "sad", "surprise", "neutral")
# The size of FER2013's pictures, which the model learnt from, and their usual landmarks.
THUMBNAIL_SIDE = 48
THUMBNAIL_LANDMARKS = np.array(
    [(14.7, 18.5), (32.3, 18.5), (23.5, 28.4), (16.3, 35.5), (30.7, 35.5)]
)


class Outputs(NamedTuple):
    scores: np.ndarray
    """The probability of each of LABELS."""
    features: np.ndarray
    """What the scores are computed from, for learning other labels."""
    faceless: np.ndarray
    """The probability that the picture shows no face at all."""


def run_network(square: np.ndarray) -> Outputs:
    """`square` is an aligned face of 112×112 in RGB. The model adds its mirror image."""
    face = square.transpose(2, 0, 1)[None].astype(np.float32)
    return Outputs(*(output[0] for output in _session().run(Outputs._fields, {"face": face})))


def usual_landmarks(size: tuple[int, int]) -> np.ndarray:
    """Where the landmarks would lie if a face filled the middle of a picture of this size."""
    from_centre = (THUMBNAIL_LANDMARKS + 0.5) / THUMBNAIL_SIDE - 0.5
    return from_centre * min(size) + np.divide(size, 2) - 0.5


@cache
def _session() -> Any:
    return open_session(MODEL_FILE.read_bytes())
