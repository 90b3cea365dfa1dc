"""Decisions that know the quality of both faces."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from PIL import ImageFilter

from fewface.core.vectors import unit
from fewface.gallery.audit import find_suspects
from fewface.matching import IdentityMatcher, LabelledFaces, Scores
from fewface.methods.recipe import Recipe

SFACE = Recipe("sface", "sface")
SHARP = SFACE.prior.sharp_quality


def blurred(photo):
    return photo.filter(ImageFilter.GaussianBlur(5))


def fitted(views, qualities, classes=None):
    classes = np.arange(len(views)) if classes is None else np.array(classes)
    labels = list(map(str, range(classes.max() + 1)))
    qualities = np.broadcast_to(qualities, len(views))
    return IdentityMatcher.fit(SFACE, LabelledFaces(labels, classes, np.array(views), qualities))


def parts(faces):
    return np.array([face.views for face in faces]), np.array([face.quality for face in faces])


def made_up(count, seed=0):
    """Random unit vectors that whitening leaves as they are."""
    vectors, directions = np.random.default_rng(seed).normal(size=(count, 128)), nuisance()
    return unit(vectors - vectors @ directions.T @ directions)


def nuisance():
    return SFACE.encoder.model.calibration.nuisance.directions


def photos_of(person, count, quality=SHARP, seed=1):
    return unit(quality * person + (1 - quality**2) ** 0.5 * made_up(count, seed))[:, None]


def decide(matcher, score, quality, rate=0.01):
    template = matcher.templates.sets
    pairing = np.array([0, template.quality[0], template.poorness[0]])
    return matcher.decide(Scores(np.array([score]), np.array([score]), pairing), quality, rate)


def test_quality_predicts_how_well_a_face_matches_its_owner(london):
    known, _ = parts(london("neutral", 40))
    views, qualities = parts(london("smiling", 40) + london("smiling", 40, blurred))
    owners = np.tile(SFACE.encoder.references(known)[:, 0], (2, 1))
    scores = (SFACE.encoder.comparable(views[:, 0]) * owners).sum(axis=1)
    assert np.corrcoef(qualities, scores)[0, 1] > 0.85
    assert np.quantile(qualities[:40], 0.1) > SFACE.prior.clear_quality > np.median(qualities[40:])


def test_blurred_enrolled_faces_do_not_draw_blurred_strangers(london):
    poor = london("smiling", 40, blurred)
    views, qualities = parts(poor[:5] + london("neutral", 40)[5:10])
    matcher = fitted(views, qualities)
    probes, qualities = parts(poor[10:])
    people, scores = matcher.name_all(probes[:, 0], qualities, 0.01)
    assert np.sum(scores >= matcher.threshold().prior) >= 15
    assert np.sum(people >= 0) <= 1


def test_a_gallery_learns_a_way_of_spoiling_that_the_prior_never_saw():
    flaw, people = made_up(1, seed=9), made_up(1100)
    spoilt = unit(people + 0.5 * flaw)
    matcher = fitted(np.vstack([spoilt[:10], people[10:100]])[:, None], [0.55] * 10 + [SHARP] * 90)
    assert np.mean(matcher.name_all(spoilt[100:], np.full(1000, 0.55), 0.01)[0] >= 0) < 0.02
    assert np.median(matcher.templates.sets.poorness[10:]) == 0


def test_a_sharp_face_must_score_as_its_owners_do_and_a_masked_one_may_score_less():
    matcher = fitted(photos_of(made_up(1), 3), SHARP, [0, 0, 0])
    assert decide(matcher, 0.45, SHARP)[::4] == (None, "look_alike")
    assert decide(matcher, 0.45, 0.66)[::4] == decide(matcher, 0.6, SHARP)[::4] == ("0", None)
    assert decide(matcher, 0.2, SHARP).reason == "stranger"
    assert decide(matcher, 0.2, 0.4).reason == "poor_quality"
    assert [decide(matcher, 0.5, SHARP, rate).label for rate in (0.01, 0.3)] == [None, "0"]


def test_photos_of_one_sitting_promise_less_than_varied_ones():
    varied = photos_of(made_up(1), 4)
    alike, unlike = (fitted(views, SHARP, [0] * 4) for views in (varied[[0] * 4], varied))
    assert alike.threshold().value < unlike.threshold().value - 0.05


def test_a_poor_photo_counts_for_less_in_its_owners_template():
    sharp, poor = made_up(2)
    poor = unit(poor + 0.6 * sharp)
    scores = fitted([sharp[None], poor[None]], [0.8, 0.5], [0, 0]).score(np.array([sharp, poor]))
    assert scores.reported[0, 0] > 0.95 and scores.reported[1, 0] < 0.8


@given(st.integers(0, 99), st.floats(1e-9, 0.5))
def test_a_face_is_named_exactly_if_it_reaches_its_threshold_alone_or_in_bulk(seed, rate):
    random, people = np.random.default_rng(seed), made_up(6, seed)
    matcher = fitted(people[:, None], random.random(6), [0, 0, 1, 2, 2, 3])
    probes, qualities = unit(people + random.random((6, 1)) * 3 * made_up(6, 100)), random.random(6)
    rows = map(Scores, *matcher.score(probes))
    decisions = [matcher.decide(*each, rate) for each in zip(rows, qualities, strict=True)]
    for each in decisions:
        assert (each.label is not None) == (each.score >= each.threshold) == (each.reason is None)
    names = [-1 if each.label is None else int(each.label) for each in decisions]
    assert matcher.name_all(probes, qualities, rate)[0].tolist() == names


def test_an_excess_that_was_measured_on_the_old_scores_is_measured_again():
    matcher = fitted(made_up(20)[:, None], SHARP)
    old = IdentityMatcher.from_arrays(SFACE, matcher.faces, {"excess": np.array([0.5])})
    assert old.threshold() == matcher.threshold()


@pytest.mark.parametrize(
    ("right", "wrong", "doubted"),
    [(3, 0, []), (3, 1, [3]), (3, 2, [3, 4]), (2, 2, [0, 1, 2, 3]), (300, 5, range(300, 305))],
)
def test_wrong_photos_of_one_stranger_do_not_vouch_for_each_other(right, wrong, doubted):
    person, stranger = made_up(2)
    views = np.vstack([photos_of(person, right), photos_of(stranger, wrong, seed=2)])
    suspects = find_suspects(fitted(views, SHARP, [0] * len(views)), np.arange(len(views)))
    assert [each.face for each in suspects] == list(doubted)
