"""Kinds of face that the network finds alike, people with several looks, and animals."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import fewface
from fewface import Recognizer
from fewface.collection.grouping import group_faces
from fewface.core.vectors import unit
from fewface.encoders.embedder import Embedder
from fewface.matching.judge import Judge
from fewface.pipeline.kept_faces import as_face
from tests.matching.made_up import (
    CALIBRATION,
    SFACE,
    SHARP,
    enrolled,
    names,
    of_kind,
    photos_of,
    strangers,
)

JUDGE = Judge.of(SFACE)


def test_crowded_strangers_are_unknown_and_the_enrolled_are_not():
    babies = strangers(1003, crowded=True)
    rows = SFACE.encoder.comparable(babies)
    assert np.median(rows[:3] @ rows[3:].T) > 0.3
    matcher = enrolled(np.vstack([babies[:3], strangers(5, seed=5)]), qualities=0.6)
    assert np.mean(names(matcher, babies[3:], 0.6) >= 0) < 0.01
    assert (names(matcher, photos_of(babies[0], 50, spread=0.5), 0.6) == 0).all()


def test_a_crowded_near_miss_says_that_it_is_one():
    baby, other = strangers(2, crowded=True)
    result = fewface.compare(
        *({"vector": each, "quality": 0.6} for each in (baby, other + baby / 4))
    )
    assert (result.same, result.reason) == (False, "crowded")


def test_crowded_strangers_form_no_group_but_one_babys_photos_do():
    babies = strangers(200, crowded=True)
    vectors = np.vstack([photos_of(babies[0], 6, spread=0.3), babies[1:]])
    groups = group_faces(JUDGE, vectors, np.full(205, 0.55), np.arange(205))
    assert (groups[:6] == -1).all() and not groups[6:].any()


def test_a_name_that_was_given_to_many_crowded_strangers_draws_no_others():
    babies = strangers(600, crowded=True)
    matcher = enrolled(babies[:92], [0] * 92, 0.6)
    assert np.mean(names(matcher, babies[92:], 0.6) >= 0) < 0.02


@pytest.mark.parametrize("counts", [(8, 1), (8, 3), (4, 4), (40, 2)])
def test_neither_of_two_looks_pushes_the_other_out(counts):
    adult, child, other = strangers(3)
    photos = np.vstack([photos_of(adult, counts[0]), photos_of(child, counts[1], seed=2), [other]])
    matcher = enrolled(photos, [0] * sum(counts) + [1])
    for look in (adult, child):
        assert np.mean(names(matcher, photos_of(look, 50, seed=3)) == 0) > 0.95
    assert np.mean(names(matcher, strangers(1000, seed=4)) >= 0) < 0.01


@given(st.integers(0, 99), st.floats(0.2, 0.6))
def test_averageable_rows_pass_exactly_where_sharp_faces_do(seed, level):
    faces = JUDGE.sets(np.vstack([strangers(9, crowded=True, seed=seed), strangers(9, seed=seed)]))
    rows, signs = JUDGE.averageable(faces, level)
    scores = JUDGE.scores(faces, faces)
    clear = np.abs(scores - level) > 1e-4
    assert ((rows @ (signs * rows).T >= level) == (scores >= level))[clear].all()
    assert np.allclose(np.diag(scores), 1, atol=1e-4) and np.allclose(scores, scores.T, atol=1e-5)


@given(st.integers(0, 99), st.floats(1e-9, 0.5))
def test_every_enrolled_face_has_its_name_even_among_twins(seed, rate):
    random = np.random.default_rng(seed)
    vectors, classes = photos_of(strangers(3)[random.integers(3, size=12)], 12), np.arange(12) % 4
    matcher = enrolled(vectors, classes, random.uniform(0.2, SHARP, 12))
    faces = [as_face({"vector": vector, "quality": 0.5}) for vector in vectors]
    matches = matcher.match(faces, rate)
    assert [int(match.label) for match in matches] == classes.tolist()
    assert all(m.score >= m.threshold and m.candidates[0].label == m.label for m in matches)


def test_what_is_not_human_starts_no_group():
    kinds = CALIBRATION.crowding.kinds
    dog = unit(of_kind(kinds[CALIBRATION.humanity.of(of_kind(kinds)).argmin()]) + strangers(1) / 2)
    vectors = np.vstack([photos_of(each, 4, spread=0.1) for each in (dog, strangers(1, seed=7))])
    groups = group_faces(JUDGE, vectors, np.full(8, SHARP), np.arange(8))
    assert groups.tolist() == [0] * 4 + [-1] * 4


def test_what_is_not_human_is_enrolled_only_if_pointed_at(weights, orl, tmp_path, monkeypatch):
    people, photo = Recognizer.create(tmp_path / "g"), orl / "s1/1.pgm"
    monkeypatch.setattr(Embedder, "is_human", lambda _, vectors: np.zeros(len(vectors), bool))
    refused = people.enroll("Rex", photo)
    assert not refused and "does not look like a person's" in refused.skipped[0].reason
    assert people.enroll("Rex", photo, box=fewface.detect(photo)[0].box)
    assert Recognizer.train(people.path, tmp_path / "again").labels == ["Rex"]
