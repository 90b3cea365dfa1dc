import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from fewface import datasets
from fewface.core.errors import DataError, UsageError
from fewface.encoders.priors import shipped_priors
from fewface.matching import IdentityMatcher, LabelledFaces, Scores, judge
from fewface.methods.limits import check_size
from fewface.methods.recipe import Recipe
from fewface.pipeline import FacePipeline
from fewface.pipeline.bulk import encode_items

SFACE = Recipe("sface", "sface")
SHARP = SFACE.prior.sharp_quality


def fitted(recipe, views, classes=None):
    classes = np.arange(len(views)) if classes is None else classes
    labels = list(map(str, range(classes.max() + 1)))
    faces = LabelledFaces(labels, classes, views, np.full(len(views), SHARP))
    return IdentityMatcher.fit(recipe, faces)


def named(matcher, views):
    rows = map(Scores, *matcher.score(views[:, 0]))
    matches = [matcher.decide(row, SHARP, 0.01) for row in rows]
    return np.array([-1 if match.label is None else int(match.label) for match in matches])


def views_in(folder, recipe):
    encoded = encode_items(datasets.load(folder).items, FacePipeline(recipe))
    return np.stack([picture.faces[0].views for picture in encoded])


def made_up_people(count, likeness=0.0, seed=0):
    vectors = np.random.default_rng(seed).normal(size=(count, 1, 128))
    vectors[..., 0] += likeness
    return vectors / np.linalg.norm(vectors, axis=2, keepdims=True)


@given(
    st.sampled_from([SFACE.prior, *shipped_priors().values()]),
    st.floats(1e-9, 0.4),
    st.integers(30, 10**6),
)
def test_a_prior_rises_with_the_gallery_and_with_strictness(prior, rate, size):
    assert prior.level(rate, size) < min(prior.level(rate, 2 * size), prior.level(rate / 2, size))


@pytest.mark.parametrize("likeness", [0, 6, 9])
@pytest.mark.parametrize("people", [30, 1000])
def test_strangers_stay_unknown_however_many_and_alike_the_people(people, likeness):
    matcher = fitted(SFACE, made_up_people(people, likeness))
    assert np.mean(named(matcher, made_up_people(2000, likeness, seed=1)) >= 0) < 0.02


def test_people_under_two_names_do_not_ruin_the_evidence():
    people = made_up_people(20, likeness=6)
    clean, doubled = fitted(SFACE, people), fitted(SFACE, np.vstack([people, people[:5]]))
    assert doubled.threshold().value == pytest.approx(clean.threshold().value, abs=0.03)


def test_a_second_face_needs_more_to_get_the_same_name():
    # Two directions that whitening leaves alone.
    person, noise = np.linalg.svd(SFACE.encoder.model.calibration.nuisance.directions)[2][-2:]
    matcher = fitted(SFACE, person[None, None])

    def labels(*cosines):
        vectors = np.array([c * person + (1 - c**2) ** 0.5 * noise for c in cosines])
        decisions = matcher.decide_together(matcher.score(vectors), [SHARP] * len(vectors), 0.01)
        return [decision.label for decision in decisions]

    barely = matcher.threshold().value + 0.01
    assert labels(barely) == ["0"] and labels(barely, 0.8, 0.7) == [None, "0", "0"]


def test_londons_strangers_are_unknown_and_its_people_named(weights, shared_data):
    neutral, smiling = (views_in(shared_data / "london" / s, SFACE) for s in ("neutral", "smiling"))
    names = named(fitted(SFACE, neutral[:51]), smiling)
    assert np.sum(names[:51] == np.arange(51)) >= 50 and np.sum(names[51:] >= 0) <= 2


def test_gradient_names_most_of_orl_and_few_strangers(orl):
    recipe = Recipe("gradient", "gradient", detector="none", crop_size=(92, 112))
    views, photos = views_in(orl, recipe), np.arange(400)
    enrolled = (photos < 300) & (photos % 10 < 5)
    names = named(fitted(recipe, views[enrolled], photos[enrolled] // 10), views)
    assert np.mean((names == photos // 10)[:300][~enrolled[:300]]) >= 0.6
    assert np.mean(names[300:] >= 0) <= 0.05


@pytest.mark.parametrize("rate", [0, 1, 5, -0.01, float("nan")])
def test_a_rate_that_is_no_small_fraction_is_refused(rate):
    with pytest.raises(UsageError, match=r"0\.01 is 1%"):
        judge.check_rate(rate)


def test_too_many_faces_for_a_method_are_refused():
    check_size(SFACE, 15_001, 2)
    with pytest.raises(DataError, match="limit of 15,000 for fusion"):
        check_size(Recipe("fusion", "pixels"), 15_001, 2)
