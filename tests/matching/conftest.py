from functools import cache

import pytest
from PIL import Image

from fewface.datasets import Item
from fewface.methods.recipe import Recipe
from fewface.pipeline import FacePipeline
from fewface.pipeline.bulk import encode_items


@pytest.fixture(scope="session")
def london(weights, shared_data):
    """Gives the face of each of the first people, in photos of 250 px that `spoil` may change."""

    @cache
    def faces(look, count, spoil=lambda photo: photo):
        files = sorted((shared_data / "london" / look).glob("*.jpg"))[:count]
        photos = [spoil(Image.open(file).resize((250, 250))) for file in files]
        items = [Item("photo", "", photo) for photo in photos]
        encoded = encode_items(items, FacePipeline(Recipe("sface", "sface")))
        return [picture.faces[0] for picture in encoded]

    return faces
