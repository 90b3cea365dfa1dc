import io
import json

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.pipeline import make_pipeline
from sklearn.svm import SVC

from fewface import learn
from fewface.learn import class_scores
from fewface.learn.kernels import KERNELS
from fewface.learn.storage import from_arrays, to_arrays

X = np.random.default_rng(0).normal(size=(12, 5)).astype(np.float32)
y = np.tile([2, 5, 7], 4)
MODELS = [
    make_pipeline(learn.Eigenfaces(), learn.VotingNeighbors(5, metric="cosine")),
    *(
        make_pipeline(learn.Rescale(3), learn.KernelSVM(k, sigma=2, p=3, degree=2, coef0=-0.5))
        for k in KERNELS
    ),
    make_pipeline(learn.Columns(1, 3), learn.LinearRidgeClassifier()),
    learn.LinearRidgeClassifier(),
    learn.SVMFusion(balanced=True),
    learn.SVMFusion([("a", learn.KernelSVM()), ("b", learn.NearestNeighbor())], fuse="labels"),
    learn.AdaptiveGeneticSearch(learn.KernelSVM(), {"C": [1, 2]}, generations=1, population=2),
]


def structure(value):
    return np.frombuffer(json.dumps(value).encode(), np.uint8)


@pytest.fixture(scope="module")
def stored():
    branches = [
        ("a", make_pipeline(learn.Rescale(), learn.KernelSVM("improved", sigma=1))),
        ("b", make_pipeline(learn.SVMAxes(), learn.VotingNeighbors())),
    ]
    return to_arrays(learn.SVMFusion(branches, shared=learn.Eigenfaces()).fit(X, y))


@pytest.mark.parametrize("classes", [2, 3])
@pytest.mark.parametrize("model", MODELS, ids=lambda model: type(model).__name__)
def test_a_reloaded_model_scores_as_the_fitted_one_did(model, classes):
    model.fit(X, np.minimum(y, 5) if classes == 2 else y)
    file = io.BytesIO()
    np.savez(file, **to_arrays(model))
    file.seek(0)
    reloaded = from_arrays(np.load(file, allow_pickle=False))
    assert_allclose(class_scores(reloaded, X + 0.3), class_scores(model, X + 0.3), atol=1e-5)
    assert_array_equal(reloaded.predict(X + 0.3), model.predict(X + 0.3))


def test_format_1_still_opens():
    """Written out by hand, so that a renamed attribute fails here and not in users' galleries."""
    values = {"kernel": "linear", "gamma_": 1, "sigma": None, "p": 1, "degree": 3, "coef0": 0}
    steps = [
        ["pca", {"type": "Eigenfaces", "values": {}, "parts": []}],
        ["svm", {"type": "KernelSVM", "values": values, "parts": []}],
    ]
    arrays = {
        "model/0/mean_": [1.0, 1.0],
        "model/0/components_": [[0.0, 1.0]],
        "model/1/classes_": [0, 1],
        "model/1/n_support_": [1, 1],
        "model/1/support_vectors_": [[-1.0], [1.0]],
        "model/1/alpha_": [[0, 0.5], [0.5, 0]],
        "model/1/intercept_": [[0, 0.25], [-0.25, 0]],
        "structure": structure({"format": 1, "model": {"type": "Pipeline", "parts": steps}}),
    }
    model = from_arrays({name: np.array(value) for name, value in arrays.items()})
    assert_allclose(class_scores(model, [[9, 3]]), [[-1.75, 1.75]])


def test_only_our_fitted_estimators_with_numeric_labels_are_stored():
    with pytest.raises(ValueError, match="SVC cannot be stored"):
        to_arrays(make_pipeline(learn.Rescale(), SVC()).fit(X, y))
    with pytest.raises(ValueError, match="number the labels"):
        to_arrays(learn.NearestNeighbor().fit(X, y.astype(str)))
    with pytest.raises(ValueError, match="not fitted"):
        to_arrays(learn.NearestNeighbor())


@pytest.mark.parametrize(
    "damage",
    [
        lambda array: array[:-1],
        lambda array: array[:0],
        lambda array: array[None].repeat(2, axis=0),
        lambda array: array * np.nan,
        lambda array: array.astype(str),
        None,
    ],
    ids=["short", "empty", "extra axis", "nan", "text", "missing"],
)
def test_damage_to_any_array_is_refused(stored, damage):
    for name, array in stored.items():
        others = {key: value for key, value in stored.items() if key != name}
        with pytest.raises(ValueError, match="stored model cannot be read"):
            from_arrays(others | ({name: damage(array)} if damage else {}))


@pytest.mark.parametrize(
    "text",
    [
        b"[" * 50_000,
        b" " * 200_000,
        b"\xff\xfe\xff",
        b'{"format": 2, "model": {}}',
        b'{"format": 1, "model": {"type": "os.system", "values": {}, "parts": []}}',
        b'{"format": 1, "model": {"type": "Pipeline", "values": {}, "parts": []}}',
    ],
    ids=["deep", "long", "binary", "newer", "foreign", "hollow"],
)
def test_a_bad_structure_is_refused(text):
    with pytest.raises(ValueError, match="stored model cannot be read"):
        from_arrays({"structure": np.frombuffer(text, np.uint8)})


def places(node):
    keys = node if isinstance(node, dict) else range(len(node)) if isinstance(node, list) else []
    for key in keys:
        yield node, key
        yield from places(node[key])


@settings(max_examples=250, derandomize=True, deadline=None)
@given(
    st.data(),
    st.sampled_from(
        [None, True, -1, 0, 3, 10**400, 1e299, np.nan, "", "Pipeline", "Rescale", [], {}]
    ),
)
def test_an_altered_structure_is_refused_or_still_works(stored, data, value):
    tree = json.loads(stored["structure"].tobytes())
    node, key = data.draw(st.sampled_from(list(places(tree))))
    node[key] = value
    try:
        model = from_arrays(stored | {"structure": structure(tree)})
    except ValueError:
        return
    assert np.isfinite(class_scores(model, X)).all()
