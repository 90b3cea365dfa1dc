"""Encoders turn a face's crop into a vector. They are fixed: none ever sees a label."""

from fewface.encoders.base import Embedding, Encoder
from fewface.encoders.embedder import Embedder
from fewface.encoders.expression import ExpressionBuiltin, ExpressionGradient, ExpressionSFace
from fewface.encoders.gradient import Gradient
from fewface.encoders.pixels import Pixels

__all__ = ["FEATURES", "SIDE_BY_SIDE", "Embedding", "Encoder"]

# The values of `--features`, with the encoder for each task that they serve.
FEATURES: dict[str, dict[str, type[Encoder]]] = {
    "pixels": {"identity": Pixels, "expression": Pixels},
    "gradient": {"identity": Gradient, "expression": ExpressionGradient},
    "sface": {"identity": Embedder, "expression": ExpressionSFace},
    "builtin": {"expression": ExpressionBuiltin},
}
# These put two kinds of expression features in one vector, for a method that takes only one. The
# built-in features vary along few directions, so a larger share would drown the others.
SIDE_BY_SIDE = {"builtin+gradient": (0.1, 0.9), "builtin+sface": (0.1, 0.9)}
