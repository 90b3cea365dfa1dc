import numpy as np
import pytest
from PIL import Image, ImageOps

from fewface.encoders.embedder import Embedder
from fewface.encoders.expression import (
    ExpressionBuiltin,
    ExpressionGradient,
    ExpressionSFace,
)
from fewface.encoders.gradient import Gradient
from fewface.encoders.pixels import LIGHTINGS, Pixels
from fewface.methods.recipe import Recipe

ENCODERS = [
    Embedder(False),
    Gradient(False),
    ExpressionGradient(False),
    ExpressionSFace(False),
    ExpressionBuiltin(False),
    Recipe("sface", "builtin+gradient", "expression", "none").encoder,
    Recipe("sface", "builtin,sface", "expression", "none").encoder,
    *(Pixels(False, (23, 28), lighting) for lighting in LIGHTINGS),
]


@pytest.mark.parametrize("encoder", ENCODERS, ids=lambda encoder: encoder.fingerprint)
@pytest.mark.parametrize("level", [0, 255])
def test_a_flat_crop_gives_finite_numbers(encoder, level, request):
    if encoder.networks:
        request.getfixturevalue("weights")
    vector, quality = encoder.encode(Image.new("L", (48, 48), level))
    assert vector.shape == (encoder.length,) and np.isfinite(vector).all() and 0 <= quality < 0.5


def test_no_two_encoders_share_a_fingerprint():
    others = [Embedder(True), Pixels(False, (28, 23))]
    assert len({encoder.fingerprint for encoder in ENCODERS + others}) == len(ENCODERS) + 2


def test_raw_pixels_are_the_files_own(orl):
    face = Image.open(orl / "s1/1.pgm")
    assert np.array_equal(Pixels(False, face.size).encode(face).vector, np.ravel(face))


def test_gradient_maps_follow_the_person_and_not_the_light(orl):
    face, other = (Image.open(orl / f"s{person}/1.pgm") for person in (1, 2))
    shaded = Image.fromarray((np.asarray(face) * np.linspace(0.05, 1, 92)).astype(np.uint8))
    one, same, different = (Gradient(False).encode(f).vector for f in (face, shaded, other))
    assert one @ same > 0.97 > one @ different


@pytest.mark.parametrize("kind", [ExpressionGradient, ExpressionBuiltin])
def test_a_mirrored_face_has_the_same_expression_vector(orl, kind):
    face, encoder = Image.open(orl / "s1/1.pgm"), kind(False)
    assert np.array_equal(encoder.encode(face).vector, encoder.encode(ImageOps.mirror(face)).vector)
