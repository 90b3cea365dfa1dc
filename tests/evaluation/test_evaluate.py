import json
import pickle
import shutil

import numpy as np
import pytest
from PIL import Image, ImageOps
from sklearn import metrics

from fewface import Recognizer
from fewface.core.errors import DataError, UsageError
from fewface.core.parallel import blas_threads
from fewface.datasets import Item
from fewface.encoders import Encoder
from fewface.evaluation import evaluate, experiment
from fewface.matching import IdentityMatcher
from fewface.methods import limits
from fewface.methods.catalogue import METHODS
from fewface.pipeline import FacePipeline
from tests.evaluation.lists import orl_rows, write_list

pytestmark = pytest.mark.filterwarnings("error::RuntimeWarning")

SMALL = {"size": "23x28"}
SHORT_SEARCH = {"population": 4, "generations": 2}


def untimed(evaluation):
    printed = json.loads(json.dumps(evaluation.to_dict(), allow_nan=False))
    for result in printed["results"]:
        for key in ("training_seconds", "prediction_seconds", "encoding_seconds"):
            del result[key]
    return printed


def spy(monkeypatch, owner, name):
    calls, real = [], getattr(owner, name)
    monkeypatch.setattr(owner, name, lambda *a, **k: calls.append(a) or real(*a, **k))
    return calls


def test_the_reference_table_comes_out_of_a_sweep(shared_data):
    sweep = ("energy", [0.2, 0.6, 0.9])
    found = evaluate(shared_data / "orl", "eigenfaces", protocol="first:5", sweep=sweep)
    assert [result.accuracy for result in found.results] == [0.32, 0.765, 0.88]
    assert found.best.name == "eigenfaces energy=0.9"
    assert all(comparison.significant for comparison in found.comparisons)
    assert "picked on the test pictures" in found.notes[0]


@pytest.mark.parametrize("method", ["eigenfaces", "fusion", "auto"])
def test_every_answer_is_the_one_that_a_gallery_gives(orl, tmp_path, method):
    rows = orl_rows(orl, 13, 3)
    known = write_list(tmp_path / "known.csv", [r for r in rows[:33] if r[0].stem != "3"])
    probes = write_list(tmp_path / "probes.csv", [r for r in rows if r[0].stem == "3"])
    found = evaluate(known, method, protocol=f"test:{probes}", false_match_rate=0.2)
    Recognizer.train(known, tmp_path / "g.fewface", method=method)
    people = Recognizer(tmp_path / "g.fewface", false_match_rate=0.2)

    assert [trial.truth for trial in found.best.trials[-3:]] == ["s11", None, None]
    for trial in found.best.trials:
        [match] = people.identify(found.setup.items[trial.picture].source)
        assert (trial.answer, trial.accepted) == (match.candidates[0].label, bool(match.label))
        assert trial.score == pytest.approx(match.score, abs=1e-4)
        if trial.rank and trial.rank <= 5:
            assert match.candidates[trial.rank - 1].label == trial.truth
    assert found.best.threshold == pytest.approx(people.threshold.value)


def test_the_figures_agree_with_scikit_learns(orl, tmp_path):
    rows = [row for i, row in enumerate(orl_rows(orl, 12, 6)) if i % 7 and i % 5]
    data = write_list(tmp_path / "uneven.csv", rows)
    result = evaluate(data, "eigenfaces", settings={"energy": 0.4}).best
    truth, answers = zip(*((trial.truth, trial.answer) for trial in result.trials), strict=True)
    assert 0.3 < result.accuracy == metrics.accuracy_score(truth, answers) == result.rank(1) < 0.9
    assert result.balanced_accuracy == pytest.approx(
        metrics.balanced_accuracy_score(truth, answers)
    )
    precision, recall, _, trials = metrics.precision_recall_fscore_support(
        truth, answers, labels=list(result.labels), zero_division=np.nan
    )
    figures = np.array(list(result.labels.values()), float)
    np.testing.assert_allclose(figures, np.column_stack([trials, precision, recall]))
    assert result.rank(1) < result.rank(3) <= result.rank(12) == 1
    assert result.spread == pytest.approx(np.std(result.fold_accuracies, ddof=1))
    for trial in (trial for trial in result.trials if trial.mistaken):
        assert rows[trial.other][1] == trial.answer


@pytest.mark.parametrize("task", ["identity", "expression"])
@pytest.mark.parametrize("needs_weights", [False, True])
def test_with_shuffled_labels_every_method_scores_at_chance(
    orl, tmp_path, request, task, needs_weights
):
    if needs_weights:
        request.getfixturevalue("weights")
    paths = [path for path, _ in orl_rows(orl, 20, 4)]
    labels = np.random.default_rng(0).permutation(list("abcde") * 16)
    data = write_list(tmp_path / "shuffled.csv", zip(paths, labels, strict=True))
    methods = [method for method in METHODS if (method == "sface") == needs_weights]
    settings = {} if needs_weights else SMALL | SHORT_SEARCH | {"folds": 2}
    found = evaluate(
        data, methods, protocol="kfold:2", task=task, detector="none", settings=settings
    )
    for result in found.results:
        for tally in (result, *result.branches.values()):
            # Chance is 0.2, with a standard deviation of 0.045.
            assert abs(tally.accuracy - 0.2) < 0.135, result.name


def test_nothing_is_fitted_on_a_test_face_and_vectors_are_computed_once(some_of_orl, monkeypatch):
    encodings = spy(monkeypatch, FacePipeline, "face_at")
    fits, probes = (
        spy(monkeypatch, IdentityMatcher, "fit"),
        spy(monkeypatch, IdentityMatcher, "score"),
    )
    evaluate(some_of_orl(4, 3), "eigenfaces,fusion,svm-axes", settings=SMALL, jobs=1)
    assert len(encodings) == 12
    assert len(fits) == len(probes) == 9
    for (_, enrolled, _), (_, vectors) in zip(fits, probes, strict=True):
        seen, tested = ({row.tobytes() for row in rows} for rows in (enrolled.views, vectors))
        assert (len(seen), len(tested), len(seen & tested)) == (8, 4, 0)


def test_encoders_share_one_reading_and_only_training_faces_are_mirrored(
    weights, some_of_orl, monkeypatch
):
    photos, how = some_of_orl(3, 2), {"protocol": "first:1", "detector": "yunet"}
    methods = ["sface", "gradient", "eigenfaces"]
    alone = [untimed(evaluate(photos, method, **how))["results"][0] for method in methods]
    reads, searches = spy(monkeypatch, Item, "read"), spy(monkeypatch, FacePipeline, "detect")
    mirrored = spy(monkeypatch, Encoder, "views")
    assert untimed(evaluate(photos, methods, **how))["results"] == alone
    # One more reading is for the duplicates, on which the splits depend.
    assert (len(reads), len(searches), len(mirrored)) == (2 * 6, 6, 3 * 3)


@pytest.mark.parametrize(
    ("how", "error", "cause"),
    [
        ({}, DataError, "3 labels are over the limit of 2"),
        ({"protocol": "first:2"}, DataError, "nothing to test"),
        ({"settings": {"energy": 7}}, UsageError, "energy must be"),
    ],
)
def test_a_refusal_comes_before_any_picture_is_read(some_of_orl, monkeypatch, how, error, cause):
    monkeypatch.setattr(limits, "MAX_SVM_LABELS", 2)
    monkeypatch.delattr(Item, "read")
    with pytest.raises(error, match=cause):
        evaluate(some_of_orl(3, 2), "pca-svm", detector="cascade", **how)


def test_results_depend_on_the_seed_and_not_on_the_jobs(some_of_orl, monkeypatch):
    photos = some_of_orl(6, 4)
    how = {"protocol": "random:2x3", "settings": SMALL | SHORT_SEARCH}
    alone = untimed(evaluate(photos, "fusion,ga-svm", jobs=1, **how))
    assert untimed(evaluate(photos, "fusion,ga-svm", jobs=7, **how)) == alone
    other = untimed(evaluate(photos, "fusion,ga-svm", seed=1, **how))
    assert other["results"] != alone["results"]


@pytest.mark.parametrize(("protocol", "at_once", "within"), [("kfold:3", 3, 2), ("first:2", 1, 7)])
def test_folds_share_the_jobs_and_can_be_sent_away(
    some_of_orl, monkeypatch, protocol, at_once, within
):
    calls = spy(monkeypatch, experiment, "run_all")
    found = evaluate(some_of_orl(3, 3), "eigenfaces", protocol=protocol, jobs=7)
    [(function, tasks, jobs)] = pickle.loads(pickle.dumps(calls))
    assert (jobs, tasks[0][-1]) == (at_once, within)
    # On one thread, as `run_all` calls it: two would round the scores differently.
    with blas_threads(1):
        assert function(*tasks[0]).trials == found.best.outcomes[0].trials


def test_duplicates_stay_on_one_side_or_else_are_reported(some_of_orl):
    photos = some_of_orl(4, 3)
    with Image.open(photos / "s2/1.pgm") as face:
        ImageOps.mirror(face).save(photos / "s2/copy.jpg")
    names = [str(photos / "s2/1.pgm"), str(photos / "s2/copy.jpg")]
    folded = evaluate(photos, "eigenfaces")
    assert (folded.duplicates, folded.leaked) == ([names], [])
    assert "stayed on one side" in folded.notes[0]
    fixed = evaluate(photos, "eigenfaces", protocol="first:2")
    assert fixed.leaked == names[1:]
    assert "The figures flatter" in fixed.notes[0]


def test_a_gallery_tested_on_its_own_photos_is_caught(weights, some_of_orl, tmp_path):
    Recognizer.train(some_of_orl(3, 1), tmp_path / "g.fewface")
    found = evaluate(tmp_path / "g.fewface", protocol=f"test:{some_of_orl(3, 2)}")
    assert (len(found.leaked), found.best.tested, found.best.accuracy) == (3, 6, 1)


def test_a_missed_face_is_an_error_on_either_side_and_is_listed(weights, some_of_orl):
    photos = some_of_orl(4, 2)
    blanks = [photos / "s1/2.pgm", photos / "s2/1.pgm"]
    for path in blanks:
        Image.new("L", (92, 112), 90).save(path)
    found = evaluate(photos, protocol="first:1")
    assert [trial.right for trial in found.best.trials] == [False, False, True, True]
    assert (found.best.accuracy, found.best.no_face, found.best.rank(4)) == (0.5, 1, 0.5)
    assert found.best.true_accepts(0.5) == 0.5
    assert [problem.name for problem in found.problems] == list(map(str, blanks))
    assert not found.some_input_failed


def test_a_test_pictures_label_does_not_choose_its_face(weights, some_of_orl):
    photos = some_of_orl(2, 3)
    for photo in (2, 3):
        with (
            Image.open(photos / f"s1/{photo}.pgm") as own,
            Image.open(photos / "s2/3.pgm") as other,
        ):
            scene = Image.new("L", (400, 240), 60)
            scene.paste(own, (0, 10 * photo))
            scene.paste(other.resize((138, 168)), (130, 36))
        scene.save(photos / f"s1/{photo}.pgm")
    trials = evaluate(photos, protocol="first:2").best.trials
    assert [(trial.truth, trial.answer) for trial in trials] == [("s1", "s2"), ("s2", "s2")]


def test_open_set_counts_strangers_against_the_rate_asked_for(orl, tmp_path):
    data = write_list(tmp_path / "people.csv", orl_rows(orl, 24, 4))
    strict, lax = (
        evaluate(
            data, "eigenfaces", protocol="open-set", settings=SMALL, false_match_rate=rate
        ).best
        for rate in (0.001, 0.5)
    )
    assert strict.strangers == 96
    # A stranger is scored only against the classifier's choice, so fewer than half are named.
    assert strict.strangers_named < 0.02 < 0.15 < lax.strangers_named
    assert strict.enrolled_named < lax.enrolled_named <= lax.accuracy == strict.accuracy


def test_train_and_test_folders_are_kept_apart(some_of_orl, tmp_path):
    shutil.copytree(some_of_orl(3, 3), tmp_path / "train")
    for person in ("s1", "s2"):
        (tmp_path / "test" / person).mkdir(parents=True)
        (tmp_path / f"train/{person}/3.pgm").rename(tmp_path / f"test/{person}/3.pgm")
    found = evaluate(tmp_path, "eigenfaces")
    assert (found.protocol, found.best.tested) == ("test", 2)
    assert found.notes == ["Left untested, for lack of pictures: 1 label."]
    assert evaluate(tmp_path, "eigenfaces", protocol="kfold:2").best.tested == 7


def test_groups_divide_the_errors(orl, tmp_path):
    # Each test picture of the group “b” shows somebody other than its label.
    rows = [(path, label, "a") for path, label in orl_rows(orl, 4, 1)]
    rows += [(orl / "s1/3.pgm", "s1", "a"), (orl / "s2/2.pgm", "s2", "")]
    rows += [(orl / "s2/3.pgm", "s3", "b"), (orl / "s2/4.pgm", "s4", "b")]
    data = write_list(tmp_path / "list.csv", rows, ("path", "label", "Site"))
    groups = evaluate(data, "gradient", protocol="first:1", group_by="SITE").best.group_figures()
    figures = [(group["group"], group["tested"], group["error_rate"]) for group in groups]
    assert figures == [("(blank)", 1, 0), ("a", 1, 0), ("b", 2, 1)]
    with pytest.raises(UsageError, match="choose from path, label, site"):
        evaluate(data, "gradient", group_by="camera")


def test_a_setting_goes_to_the_methods_that_have_it(some_of_orl):
    photos, methods = some_of_orl(3, 2), ["gradient", "eigenfaces"]
    found = evaluate(photos, methods, settings={"energy": 0.5}, sweep=("size", [8, 16]))
    assert {result.name: result.variant.recipe.settings for result in found.results} == {
        "gradient": {},
        "eigenfaces size=8": {"energy": 0.5, "size": 8},
        "eigenfaces size=16": {"energy": 0.5, "size": 16},
    }
    swept = evaluate(photos, "eigenfaces", sweep=("features", ["pixels", "gradient"]))
    assert [result.variant.recipe.features for result in swept.results] == ["pixels", "gradient"]
    with pytest.raises(UsageError, match=r"“enrgy”.*ridge, energy"):
        evaluate(photos, methods, settings={"enrgy": 0.5})


def test_a_sweep_takes_a_numpy_array(some_of_orl):
    found = evaluate(some_of_orl(3, 2), "eigenfaces", sweep=("components", np.arange(1, 3)))
    settings = [result["recipe"]["settings"] for result in untimed(found)["results"]]
    assert settings == [{"components": 1}, {"components": 2}]
