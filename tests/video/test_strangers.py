"""Many looks at a stranger must not raise their chance of being named."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from hypothesis.extra.numpy import arrays
from PIL import ImageFilter

from fewface import Recognizer
from fewface.matching import Scores
from fewface.video import Video
from fewface.video.naming import Evidence
from tests.video.clips import RATE, scene


def test_ten_views_name_no_more_strangers_than_one_photo(gallery, face):
    # At this rate many strangers have a photo that passes, so a wrong rule cannot hide.
    people = Recognizer(gallery, false_match_rate=0.3)
    photos, rows, shown = [], [], []
    for stranger in range(11, 29):
        frames = [scene((face(stranger, photo), 18), size=(128, 128)) for photo in range(1, 11)]
        found = people.identify_all(frames)
        photos.append([matches[0].label is not None for matches in found])
        events = list(Video(people, frames, fps=RATE).events())
        rows.append(any(event.match.label for event in events if event.kind == "departure"))
        shown.append(any(event.match.label for event in events if event.kind != "departure"))
    one_photo, best_photo = np.mean(photos) * len(photos), np.any(photos, axis=1).sum()
    assert best_photo > one_photo + 3
    assert sum(rows) <= one_photo + 1
    assert sum(shown) <= one_photo + 1


@given(
    arrays(float, (6, 4), elements=st.floats(-1, 1)), arrays(float, 6, elements=st.floats(0.01, 1))
)
def test_evidence_is_the_weighted_mean_of_the_scores(scores, weights):
    mean = Evidence()
    for row, weight in zip(scores, weights, strict=True):
        mean.add(Scores(-row, row), row[0], weight)
    expected = np.average(scores, axis=0, weights=weights)
    np.testing.assert_allclose(mean.mean[0][:2], [-expected, expected], atol=1e-9)
    np.testing.assert_allclose(mean.mean[1], expected[0], atol=1e-9)


def test_a_look_alike_beside_the_real_person_is_decided_as_in_a_photo(gallery, face):
    people = Recognizer(gallery, false_match_rate=0.3)
    alone = {who: people.identify(scene((face(who), 200)))[0].label for who in range(11, 41)}
    refused = 0
    for stranger, name in [(who, name) for who, name in alone.items() if name][:4]:
        frame = scene((face(int(name[1:])), 20), (face(stranger), 200))
        photo, rows = people.identify(frame), Video(people, [frame] * 2)
        answers = [sorted((m.box.x, m.label, m.reason) for m in each) for each in (photo, rows)]
        assert answers[1] == answers[0]
        refused += answers[0][1][1] is None
    assert refused


@pytest.mark.parametrize(("blur", "reason"), [(0, "stranger"), (5, "poor_quality")])
def test_a_row_says_why_it_is_unknown_as_a_photo_does(people, face, blur, reason):
    frame = scene((face(30), 110)).filter(ImageFilter.GaussianBlur(blur))
    [photo], [row] = people.identify(frame), Video(people, [frame] * 4, fps=4)
    assert row.to_dict()["reason"] == photo.reason == reason
    assert (row.quality, row.threshold) == pytest.approx((photo.quality, photo.threshold), abs=0.01)
