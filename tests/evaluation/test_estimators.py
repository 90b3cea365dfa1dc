import json

import numpy as np
import pytest
from PIL import Image
from sklearn.decomposition import PCA
from sklearn.ensemble import RandomForestClassifier
from sklearn.model_selection import LeaveOneOut, cross_val_predict
from sklearn.neighbors import KNeighborsClassifier
from sklearn.pipeline import make_pipeline
from sklearn.svm import SVC

from fewface.core.errors import UsageError
from fewface.evaluation import evaluate
from fewface.report.evaluation import evaluation_page


@pytest.fixture(scope="module")
def photos(some_of_orl):
    return some_of_orl(5, 3)


@pytest.mark.parametrize(
    "estimator",
    [
        SVC(),
        SVC(C=0.1, decision_function_shape="ovo"),
        make_pipeline(PCA(2, svd_solver="full"), KNeighborsClassifier(4)),
    ],
    ids=["scores", "pairs of classes", "tied probabilities"],
)
def test_leave_one_out_answers_as_scikit_learn_does(photos, estimator):
    files = sorted(photos.glob("*/*.pgm"))
    X = np.array([np.ravel(Image.open(file)) for file in files], np.float32)
    expected = cross_val_predict(estimator, X, [f.parent.name for f in files], cv=LeaveOneOut())
    result = evaluate(photos, estimator, protocol="leave-one-out").best
    assert [trial.answer for trial in result.trials] == list(expected)
    assert result.spread is None
    assert not hasattr(estimator, "classes_")


def test_an_estimator_stands_beside_ours_and_takes_settings(photos):
    methods = ["eigenfaces", SVC(), SVC()]
    found = evaluate(photos, methods, settings={"size": 16}, sweep=("gamma", [1e-7, 1]))
    printed = json.loads(json.dumps(found.to_dict()))
    assert [(each["name"], each["recipe"]["method"]) for each in printed["results"][:4]] == [
        ("eigenfaces", "eigenfaces"),
        ("SVC() gamma=1e-07", "SVC()"),
        ("SVC() gamma=1", "SVC()"),
        ("SVC() #3 gamma=1e-07", "SVC() #3"),
    ]
    assert found.results[1].accuracy > 0.6 > found.results[2].accuracy
    assert "['eigenfaces', SVC(), SVC()], protocol='kfold:3'" in found.command
    assert "Method SVC(), features pixels" in evaluation_page(found)


def test_the_seed_reaches_an_estimator_that_has_none(photos):
    forest = RandomForestClassifier(2)
    first, again, other = (
        evaluate(photos, forest, protocol="first:1", seed=seed).best.trials for seed in (0, 0, 1)
    )
    assert first == again != other


@pytest.mark.parametrize(
    ("methods", "cause"),
    [
        (SVC, "is no method"),
        ([7], "is no method"),
        (None, "is no method"),
        ([PCA()], "PCA is no classifier"),
        ([SVC(C=-1)], r"Cannot fit SVC\(C=-1\)"),
    ],
)
def test_what_is_no_working_classifier_is_refused(photos, methods, cause):
    with pytest.raises(UsageError, match=cause):
        evaluate(photos, methods)


@pytest.mark.parametrize(
    ("estimator", "sweep"),
    [
        (SVC(), ("class_weight", [{0: 1}, {0: 50}])),
        (SVC(), {"C": np.array([1, 10])}),
        (make_pipeline(PCA(3), SVC()), ("svc", (SVC(), KNeighborsClassifier(1)))),
    ],
)
def test_a_sweep_takes_any_value_that_the_estimator_does(photos, estimator, sweep):
    found = evaluate(photos, estimator, protocol="first:2", sweep=sweep)
    names = [each["name"] for each in json.loads(json.dumps(found.to_dict()))["results"]]
    assert len(set(names)) == 2
    assert not any(hasattr(value, "classes_") for value in found.request.sweep.values)
    assert "Accuracy over the sweep" in evaluation_page(found)


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ({"sweep": ("metric", "cosine")}, "one key and a list"),
        ({"sweep": ("energy", 0.9)}, "one key and a list"),
        ({"sweep": "energy=0.8,0.9"}, "one key and a list"),
        ({"sweep": {"energy": [0.9], "drop": [1]}}, "one key and a list"),
        ({"sweep": ("energy", [{"a": 1}])}, "one number or word"),
        ({"sweep": ("energy", [0.8]), "settings": {"energy": 0.9}}, "both set and swept"),
        ({"sweep": ("features", ["pixels"]), "features": "gradient"}, "both set and swept"),
        ({"settings": "energy=0.9"}, "is a dict"),
        ({"group_by": ["label"]}, "must be a text"),
        ({"seed": -1}, "seed"),
        ({"task": "expression", "false_match_rate": 0.1}, "no strangers"),
    ],
)
def test_no_option_is_misread_or_dropped(photos, options, cause):
    with pytest.raises(UsageError, match=cause):
        evaluate(photos, "eigenfaces", **options)


def test_a_setting_without_effect_is_pointed_out(photos, caplog):
    evaluate(photos, "pca-svm", protocol="first:1", settings={"kernel": "linear", "gamma": 1})
    assert "gamma has no effect on pca-svm with the linear kernel" in caplog.text


def test_a_comparison_is_true_only_if_it_is_significant(photos):
    [comparison] = evaluate(photos, [SVC(), SVC()], protocol="first:1").comparisons
    assert not comparison
    assert comparison._replace(significant=True)
