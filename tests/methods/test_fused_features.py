"""`--features a,b`: a branch for each kind of features."""

import json

import numpy as np
import pytest

from fewface import Recognizer
from fewface.core.errors import UsageError
from fewface.evaluation import evaluate
from fewface.methods.classifiers import fit_classifier
from fewface.methods.recipe import Recipe


@pytest.mark.parametrize("method", ["fisherfaces", "pca-svm"])
def test_a_branch_answers_as_its_features_do_alone(some_of_orl, method):
    photos, how = some_of_orl(12, 4), {"protocol": "first:2", "settings": {"energy": 0.5}}
    fused = evaluate(photos, method, features="pixels, gradient", **how).best
    assert list(fused.branches) == ["pixels", "gradient"]
    for name, branch in fused.branches.items():
        alone = evaluate(photos, method, features=name, **how).best
        assert [t.answer for t in branch.trials] == [t.answer for t in alone.trials]
    assert not fused.branches["pixels"].hits.all()


def test_features_that_only_learn_their_subjects_by_heart_get_little_weight():
    """Each subject has one label. The first features show it, the second only the subject."""
    recipe = Recipe("fusion", "builtin,pixels", "expression", "none", {"size": 16})
    random, subjects = np.random.default_rng(0), np.repeat(np.arange(30), 5)
    labels = subjects % 3
    telling = np.eye(3, 160)[labels] + random.normal(0, 0.3, (150, 160))
    views = np.hstack([telling, random.normal(size=(30, 256))[subjects]])[:, None]
    by_subject, leaky = (fit_classifier(recipe, views, labels, s, 1) for s in (subjects, None))
    assert by_subject.weights_[0] > 3 * by_subject.weights_[1]
    assert leaky.weights_[0] < leaky.weights_[1]


def test_the_network_accepts_names_in_whichever_order(cli, weights, orl, some_of_orl, tmp_path):
    photos, probes = some_of_orl(4, 3), [orl / "s2/8.pgm", orl / "s30/1.pgm"]
    answers = []
    for features in ("sface", "gradient,sface"):
        Recognizer.train(photos, gallery := tmp_path / f"{features}.fewface", features=features)
        answers.append([Recognizer(gallery).identify(probe)[0] for probe in probes])
    alone, fused = answers
    assert [match.label for match in fused] == ["s2", None]
    assert fused[0].score == pytest.approx(alone[0].score, abs=0.005)
    chosen = json.loads(cli("info", gallery, "--format", "json").out)["chosen"]
    assert set(chosen) == {"gradient weight", "sface weight"}


@pytest.mark.parametrize(
    ("features", "cause"),
    [("pixels,pixels", "twice"), ("pixels,", "no features “”"), ("pixels,builtin", "no features")],
)
def test_a_wrong_list_is_refused(some_of_orl, features, cause):
    with pytest.raises(UsageError, match=cause):
        evaluate(some_of_orl(2, 2), features=features)
