"""A new encoder is one class and one line in the registry."""

from dataclasses import dataclass

import pytest
from PIL import Image

from fewface import Recognizer
from fewface.core.vectors import unit
from fewface.encoders import FEATURES, Embedding, Encoder
from fewface.encoders.gradient_maps import Block, gradient_maps
from fewface.encoders.priors import Prior
from fewface.evaluation import evaluate
from fewface.video import Video
from tests.video.clips import scene, write

BLOCKS = (Block((32, 32), blur=2, step=4, lighting="local", weight=1),)


@dataclass(frozen=True)
class Small(Encoder):
    name = "small"
    input_size = (32, 32)
    length = BLOCKS[0].length
    is_learned = True

    def _encode(self, crop):
        square = self.square(crop)
        assert square.shape == (32, 32, 3)
        maps = gradient_maps(Image.fromarray(square).convert("L"), BLOCKS)
        return Embedding(unit(maps - maps.mean()), 0.75)

    def prior(self, landmarked):
        return Prior([0.1, 0.6], 0)


@pytest.fixture(autouse=True)
def registered(weights, monkeypatch):
    monkeypatch.setitem(FEATURES, "small", {"identity": Small})


def test_it_trains_identifies_evaluates_and_tracks(some_of_orl, orl, tmp_path):
    photos = some_of_orl(4, 5)
    Recognizer.train(photos, tmp_path / "g", features="small")
    people = Recognizer(tmp_path / "g", closed_set=True)
    [match] = people.identify(orl / "s2/1.pgm")
    assert (match.label, match.quality) == ("s2", 0.75)
    assert people.gallery.snapshot().matcher.faces.views.shape == (20, 1, Small.length)

    [result] = evaluate(photos, features="small", protocol="first:3").results
    assert result.variant.recipe.features == "small" and result.accuracy > 0.7

    faces = [Image.open(orl / f"s{person}/1.pgm") for person in (2, 3)]
    frames = [scene((face, 18 + step), size=(160, 128)) for face in faces for step in range(10)]
    rows = list(Video(people, write(tmp_path / "clip.mp4", frames)))
    assert [row.label for row in rows] == ["s2", "s3"]
