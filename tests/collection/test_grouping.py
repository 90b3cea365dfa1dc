import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from sklearn.cluster import AgglomerativeClustering
from sklearn.metrics import adjusted_rand_score

from fewface.collection import grouping, linkage
from fewface.collection.grouping import Grouping, group_faces
from fewface.collection.teaching import ENOUGH, representatives
from fewface.core.vectors import unit
from fewface.encoders import Encoder
from fewface.encoders.embedder import Embedder
from fewface.encoders.priors import Prior
from fewface.matching.judge import Judge

RULES = Grouping(link=0.45, join=0.4, agreement=0.75)


class Plain(Embedder):
    """Its score is the cosine."""

    comparable, crowding, is_human = Encoder.normalised, Encoder.crowding, Encoder.is_human


JUDGE = Judge(Plain(True), Prior([], 0, sharp_quality=0.4))


@pytest.fixture
def random():
    return np.random.default_rng(0)


def faces_of(random, centre, count, spread=0.7):
    noise = unit(random.normal(size=(count, len(centre))))
    return unit(centre + spread * noise).astype(np.float32)


def grouped(rows, qualities=None, photos=None, rules=RULES, **more):
    qualities = np.ones(len(rows)) if qualities is None else np.array(qualities)
    photos = np.arange(len(rows)) if photos is None else np.array(photos)
    return group_faces(JUDGE, rows, qualities, photos, rules=rules, **more)


def axis(*weights):
    return unit(np.pad(np.array(weights, np.float32), (0, 128 - len(weights))))


def test_it_is_average_linkage_as_scikit_learn_does_it(random):
    centres = unit(random.normal(size=(150, 128)))
    rows = np.vstack([faces_of(random, c, 8, random.uniform(0.6, 1.2, (8, 1))) for c in centres])
    ours = grouped(rows, rules=RULES._replace(agreement=0))
    theirs = AgglomerativeClustering(
        None, metric="cosine", linkage="average", distance_threshold=1 - RULES.link
    ).fit_predict(rows)
    assert 0.02 < (ours == 0).mean() < 0.5
    assert adjusted_rand_score(np.where(ours, ours, np.arange(len(ours))), theirs) > 0.99


def test_poor_faces_join_a_group_but_bridge_none(random):
    ann, bob = faces_of(random, axis(1, 0.15), 2, 0.4), faces_of(random, axis(0.15, 1), 2, 0.4)
    rows = np.vstack([ann, bob, faces_of(random, axis(1, 1), 20, 0.4)])
    assert len(set(grouped(rows))) == 1
    groups = grouped(rows, [1] * 4 + [0.1] * 20)
    assert groups[0] == groups[1] != groups[2] == groups[3]
    assert set(groups) == {-1, -2}


def test_poor_faces_make_no_group_of_their_own(random):
    assert not grouped(faces_of(random, axis(1), 9), [0.1] * 9).any()


def test_twins_who_are_photographed_together_stay_apart(random):
    rows = np.vstack([faces_of(random, axis(1, side), 12, 0.5) for side in (0.25, -0.25)])
    assert len(set(grouped(rows))) == 1
    groups = grouped(rows, photos=[*range(12), *range(6, 18)])
    assert set(groups[:12]).isdisjoint(groups[12:])


def test_a_mirror_does_not_split_a_person(random):
    rows = np.vstack([faces_of(random, axis(1, side), 20, 0.5) for side in (0.25, -0.25)])
    assert set(grouped(rows, photos=[*range(20), *range(19, 39)])) == {-1}


def test_relatives_stay_apart_once_each_has_a_few_photos(random):
    rows = np.vstack([faces_of(random, axis(1, side), 30, 0.6) for side in (0.45, -0.45)])
    assert len(set(grouped(rows, rules=RULES._replace(agreement=0)))) == 1
    assert adjusted_rand_score(grouped(rows), [0] * 30 + [1] * 30) == 1


def test_a_long_burst_neither_splits_a_person_nor_stands_for_them(random):
    usual = faces_of(random, axis(1), 10)
    burst = faces_of(random, axis(1, 1), 300, 0.1)
    like_the_burst_alone = faces_of(random, axis(0, 1, 0.88), 1, 0.1)
    usual_groups = grouped(np.vstack([usual, burst]))
    assert set(usual_groups) == {-1}
    earlier = grouped(np.vstack([usual, burst, like_the_burst_alone]))
    assert earlier[-1] == 0


def test_groups_so_far_keep_their_numbers_and_exclusions(random):
    rows = faces_of(random, axis(1), 9)
    before = np.array([7, 7, 7, 4, 4, 0, 0, 0, 0])
    excluded = [(face, group) for face in (7, 8) for group in (4, 7)]
    after = grouped(rows, [1] * 8 + [0.1], groups=before, excluded=excluded)
    assert after[:5].tolist() == before[:5].tolist()
    assert not {4, 7} & set(after[7:])


@settings(max_examples=60)
@given(st.lists(st.tuples(st.integers(0, 2), st.booleans(), st.integers(0, 5)), max_size=9))
def test_any_few_faces_give_pure_groups_of_two_or_more(faces):
    people, good, photos = np.array(faces, int).reshape(-1, 3).T
    groups = grouped(np.eye(3, 128, dtype=np.float32)[people], good, photos)
    for group in set(groups) - {0}:
        inside = groups == group
        assert len(set(people[inside])) == 1
        assert good[inside].any()
        assert len(set(photos[inside])) == inside.sum() > 1


def test_the_faces_to_enrol_are_good_varied_and_no_strangers(random):
    young, old = faces_of(random, axis(1, 0.6), 40), faces_of(random, axis(1, -0.6), 40)
    rows = np.vstack([young, old, faces_of(random, axis(0, 0, 1), 3)])
    qualities = np.append(random.uniform(0, 1, 80), [1, 1, 1])
    chosen = np.array(representatives(rows, qualities, qualities > 0.3))
    assert len(set(chosen)) == ENOUGH
    assert 3 <= (chosen < 40).sum() <= 5
    assert chosen.max() < 80
    assert qualities[chosen].min() > 0.3


def test_thinning_out_many_faces_first_gives_the_same_groups(random, monkeypatch):
    centres = unit(random.normal(size=(300, 128)))
    rows = np.vstack(
        [faces_of(random, centre, 1 + number % 9) for number, centre in enumerate(centres)]
    )
    qualities = random.uniform(0, 2, len(rows))
    exact = grouped(rows, qualities)
    monkeypatch.setattr(linkage, "MANY", 10)
    for module in (linkage, grouping):
        monkeypatch.setattr(module, "TILE", 16)
    thinned = grouped(rows, qualities)
    assert (exact != 0).mean() > 0.9
    assert adjusted_rand_score(exact, thinned) == 1
