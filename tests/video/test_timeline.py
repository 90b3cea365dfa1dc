from itertools import pairwise

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from fewface.expressions import BuiltinExpressions, Reading
from fewface.video import Video
from fewface.video.frames import Frame
from fewface.video.timeline import Timeline
from tests.video.clips import RATE, hold

LABELS = BuiltinExpressions.labels


class Scripted(BuiltinExpressions):
    """Its "picture" is the label to read."""

    def __init__(self, share):
        self._share = share

    def score(self, picture, face):
        shares = np.where(np.arange(7) == picture, self._share, (1 - self._share) / 6)
        return Reading(shares, shares)


def stretches(labels, share=0.9):
    timeline = Timeline(Scripted(share), 0, None)
    found = [timeline.read(Frame(i / 5, 0.2, None, label), None) for i, label in enumerate(labels)]
    return [each for each in [*found, timeline.cut(len(labels) / 5)] if each]


@pytest.mark.parametrize("share", [0.35, 0.9])
@pytest.mark.parametrize(
    ("script", "expected"),
    [
        ("0000111100000", [(0, 0, 4), (1, 4, 8), (0, 8, 13)]),
        ("00001000110000", [(0, 0, 14)]),
        ("0000101010101010", [(0, 0, 16)]),
        ("10000", [(0, 0, 5)]),
    ],
)
def test_a_change_is_dated_from_its_onset_and_a_flicker_is_none(script, expected, share):
    found = stretches(list(map(int, script)), share)
    assert [(s.expression.label, round(5 * s.start), round(5 * s.end)) for s in found] == [
        (LABELS[label], start, end) for label, start, end in expected
    ]
    assert all(each.expression.unsure for each in found) or share > 0.5


@given(st.lists(st.integers(0, 2), min_size=1, max_size=60))
def test_stretches_cover_the_stay_and_none_is_brief(labels):
    found = stretches(labels)
    assert (found[0].start, found[-1].end) == (0, len(labels) / 5)
    for before, after in pairwise(found):
        assert before.end == after.start >= before.start + 0.5
        assert before.expression.label != after.expression.label


def test_a_live_stretch_comes_while_the_face_is_still_in_view(moods):
    neutral, smiling = moods
    frames = iter(hold(neutral, 1) + hold(smiling, 2))
    first = next(Video("builtin", frames, fps=RATE).timeline())
    assert (first.start, first.end, first.expression.label) == (0, 1, "neutral")
    assert len(list(frames)) > RATE
