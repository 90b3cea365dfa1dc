import json
from xml.etree import ElementTree

import numpy as np
import pytest
from PIL import Image
from sklearn.decomposition import PCA
from sklearn.metrics import roc_curve
from sklearn.svm import SVC

from fewface import Recognizer
from fewface.core.errors import UsageError
from fewface.evaluation import evaluate
from fewface.report.figures import write_figures
from tests.evaluation.lists import orl_rows, write_list

pytestmark = pytest.mark.filterwarnings("error::UserWarning", "error::RuntimeWarning")

QUICK_SEARCH = {"population": 4, "generations": 3, "target": None}


@pytest.fixture(scope="module")
def photos(some_of_orl):
    return some_of_orl(6, 5)


def pixels_of(orl, photos):
    files = [orl / f"s{person}/{photo}.pgm" for person in range(1, 7) for photo in photos]
    rows = np.array([np.ravel(Image.open(file)) for file in files], np.float32)
    return rows, np.repeat(range(6), len(photos))


def test_every_plot_is_written_in_both_formats(cli, photos, tmp_path):
    settings = [f"--set={key}={value}" for key, value in QUICK_SEARCH.items()]
    methods = ["--method", "fisherfaces,ga-svm", "--protocol", "first:1,3", *settings]
    assert cli("evaluate", photos, *methods, "--figures", tmp_path).status == 0
    names = {
        *["accuracy", "photos", "cmc", "det-methods", "det-features", "scores-pixels-first-3"],
        *["mean-face", "eigenfaces", "fisherfaces", "genetic-search"],
        *["confusion-fisherfaces", "confusion-ga-svm"],
    }
    assert {path.stem for path in tmp_path.iterdir()} == names
    for name in names:
        assert ElementTree.parse(tmp_path / f"{name}.svg").getroot().tag.endswith("svg")
        assert np.std(Image.open(tmp_path / f"{name}.png").convert("L")) > 10


def test_only_our_own_figures_are_replaced_and_any_label_is_drawn(orl, tmp_path):
    rows = [(path, {"s1": "王小明"}.get(label, "$\\bad{")) for path, label in orl_rows(orl, 2, 2)]
    data = write_list(tmp_path / "list.csv", rows)
    found = evaluate(data, "gradient", task="expression", detector="none")
    first, *_ = write_figures(found, tmp_path)
    assert first in write_figures(found, tmp_path)
    first.write_text("mine")
    with pytest.raises(UsageError, match="not a figure of fewface's"):
        write_figures(found, tmp_path)
    assert first.read_text() == "mine"


@pytest.mark.parametrize("kind", ["first:{}", "random:{}x2"])
def test_several_numbers_of_photos_give_what_each_gives_alone(photos, kind):
    found = evaluate(photos, "eigenfaces,fisherfaces", protocol=kind.format("3,1"))
    assert found.protocol == kind.format("1,3")
    for count, ranking in zip("13", found.rankings, strict=True):
        alone = evaluate(photos, "eigenfaces,fisherfaces", protocol=kind.format(count))
        assert [r.trials for r in ranking] == [r.trials for r in alone.ranked]
    assert len(found.comparisons) == 2
    assert [each["protocol"] for each in found.to_dict()["results"]] == 2 * [
        kind.format(count) for count in "13"
    ]


@pytest.mark.parametrize("method", ["eigenfaces", "fusion"])
def test_the_faces_drawn_are_the_training_photos_principal_components(orl, photos, method):
    faces = evaluate(photos, method, protocol="first:3").best.learnt.faces
    pca = PCA(3, svd_solver="full").fit(pixels_of(orl, [1, 2, 3])[0])
    assert faces["mean-face"] == pytest.approx(pca.mean_.reshape(1, 112, 92), abs=0.01)
    overlaps = faces["eigenfaces"][:3].reshape(3, -1) @ pca.components_.T
    assert np.abs(overlaps) == pytest.approx(np.eye(3), abs=1e-3)


def test_a_method_s_own_curve_is_that_of_its_scores(orl, photos):
    ours, theirs = evaluate(photos, ["eigenfaces", SVC()], protocol="first:2").results
    (X, y), (probes, truth) = pixels_of(orl, [1, 2]), pixels_of(orl, [3, 4, 5])
    scores = SVC().fit(X, y).decision_function(probes)
    accepts, hits, _ = roc_curve((truth[:, None] == range(6)).ravel(), scores.ravel())
    assert theirs.own_curve.true_accepts(0.1) == pytest.approx(hits[accepts <= 0.1].max())
    assert ours.scores("genuine").tolist() == theirs.scores("genuine").tolist()
    assert ours.scores("own_genuine").tolist() != theirs.scores("own_genuine").tolist()


@pytest.mark.parametrize(
    ("method", "settings", "keys"),
    [
        ("pca-svm", {}, {"components", "C", "gamma", "sigma"}),
        ("ga-svm", QUICK_SEARCH, {"components", "C", "sigma", "p"}),
    ],
)
def test_evaluate_and_info_agree_on_what_tuning_chose(
    cli, orl, photos, tmp_path, method, settings, keys
):
    found = evaluate(photos, method, protocol="first:3", settings=settings)
    [chosen] = json.loads(json.dumps(found.to_dict()))["results"][0]["chosen"]
    gallery, data = tmp_path / "g.fewface", write_list(tmp_path / "l.csv", orl_rows(orl, 6, 3))
    Recognizer.train(data, gallery, method=method, settings=settings)
    assert set(chosen) == keys
    assert json.loads(cli("info", gallery, "--format", "json").out)["chosen"] == pytest.approx(
        chosen
    )
    assert f"C {chosen['C']:.4g}" in cli("info", gallery).out
