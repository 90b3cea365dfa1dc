import numpy as np
import pytest
from PIL import Image

from fewface.core.faces import Box, Match
from fewface.images.drawing import Annotator


def drawn_on(size, *boxes):
    """Which pixels are drawn on."""
    matches = [Match("Ann Smith", 1, 0, box, ()) for box in boxes]
    return np.asarray(Annotator([]).draw(Image.new("RGB", size), matches)).any(axis=2)


@pytest.mark.parametrize(
    ("size", "boxes"),
    [
        ((92, 112), [Box(0, 0, 92, 112)]),
        ((300, 200), [Box(100, 150, 40, 50)]),
        ((300, 200), [Box(100, 170, 40, 50)]),
        ((300, 200), [Box(100, 0, 40, 50)]),
        ((300, 200), [Box(100, 50, 40, 50), Box(110, 95, 40, 50)]),
    ],
)
def test_a_caption_covers_nobodys_eyes_or_mouth(size, boxes):
    drawn = drawn_on(size, *boxes)
    for x, y, width, height in boxes:
        left, right = x + width // 4, x + 3 * width // 4
        assert not drawn[y + 3 * height // 10 : y + 9 * height // 10, left:right].any()


def test_a_caption_is_below_its_face_where_there_is_room():
    drawn = drawn_on((300, 200), Box(100, 50, 40, 50))
    assert drawn[102].any() and not drawn[:50].any()


def test_an_unsure_expression_is_drawn_with_a_question_mark():
    def drawn(label, unsure):
        expression = Match(label, 0.4, None, Box(10, 10, 40, 50), (), unsure=unsure)
        match = Match("Ann", 1, 0, expression.box, (), expression)
        return Annotator([]).draw(Image.new("RGB", (200, 200)), [match])

    assert drawn("happy", True) == drawn("happy?", False) != drawn("happy", False)
