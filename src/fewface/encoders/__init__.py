"""Encoders turn a face's crop into a vector. They are fixed: none ever sees a label."""

from fewface.encoders.base import Embedding, Encoder, Tracking
from fewface.encoders.embedder import Embedder
from fewface.encoders.expression import (
    ExpressionBuiltin,
    ExpressionBuiltinGradient,
    ExpressionBuiltinSFace,
    ExpressionGradient,
    ExpressionSFace,
)
from fewface.encoders.gradient import Gradient
from fewface.encoders.pixels import Pixels

__all__ = ["FEATURES", "Embedding", "Encoder", "Tracking"]

# The values of `--features`, with the encoder for each task that they serve.
FEATURES: dict[str, dict[str, type[Encoder]]] = {
    "pixels": {"identity": Pixels, "expression": Pixels},
    "gradient": {"identity": Gradient, "expression": ExpressionGradient},
    "sface": {"identity": Embedder, "expression": ExpressionSFace},
    "builtin": {"expression": ExpressionBuiltin},
    "builtin+gradient": {"expression": ExpressionBuiltinGradient},
    "builtin+sface": {"expression": ExpressionBuiltinSFace},
}
