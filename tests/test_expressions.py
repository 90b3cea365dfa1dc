"""The built-in expression model, alone and beside galleries of people."""

import csv
import json

import cv2
import numpy as np
import onnx
import pytest
from PIL import Image, ImageDraw, ImageFilter

import fewface
from fewface import Recognizer
from fewface.datasets import Dataset, load
from fewface.encoders.expression import ExpressionBuiltin
from fewface.encoders.expression_network import LABELS, MODEL_FILE, run_network
from fewface.pipeline.planning import Data, plan
from tests.evaluation.lists import write_list

# ORL photos with a broad smile and with a calm face.
SMILING, CALM = "s5/1.pgm", "s1/1.pgm"


def test_the_model_is_small_and_opencv_gives_the_same_answer(orl):
    assert MODEL_FILE.stat().st_size < 2_000_000
    square = np.asarray(Image.open(orl / SMILING).convert("RGB").resize((112, 112)))
    peer = cv2.dnn.readNetFromONNX(str(MODEL_FILE))
    peer.setInput(square.transpose(2, 0, 1)[None].astype(np.float32))
    assert run_network(square).scores == pytest.approx(peer.forward("scores")[0], abs=1e-4)


def test_a_face_and_its_mirror_image_have_one_expression(orl):
    square = np.asarray(Image.open(orl / SMILING).convert("RGB").resize((112, 112)))
    for plain, mirrored in zip(run_network(square), run_network(square[:, ::-1]), strict=True):
        assert plain == pytest.approx(mirrored, abs=0.02)


def test_no_two_weights_can_overflow_a_processor_without_vnni():
    arrays = map(onnx.numpy_helper.to_array, onnx.load(MODEL_FILE).graph.initializer)
    kernels = [each for each in arrays if each.dtype == np.int8 and each.ndim == 4]
    assert 2 * 255 * max(np.abs(each.astype(int)).max() for each in kernels) < 2**15


def test_labels_are_spelt_as_those_of_fer2013s_file(tmp_path):
    rows = [(code, " ".join([str(code)] * 48 * 48), "Training") for code in range(7)]
    data = load(write_list(tmp_path / "fer.csv", rows, ("emotion", "pixels", "Usage")))
    assert tuple(item.label for item in data.items) == LABELS


@pytest.mark.parametrize(
    ("method", "at_hand"),
    [("sface", "weights"), ("eigenfaces", "weights"), ("gradient", "no_weights")],
)
def test_builtin_works_beside_any_gallery(
    cli, orl, some_of_orl, tmp_path, request, method, at_hand
):
    request.getfixturevalue(at_hand)
    gallery = tmp_path / "people.fewface"
    Recognizer.train(some_of_orl(3, 2), gallery, method=method)
    call = ["identify", gallery, orl / SMILING, orl / CALM, "--expression", "builtin"]
    answers = map(json.loads, cli(*call, "--format", "jsonl").out.splitlines())
    for answer, label in zip(answers, ("happy", "neutral"), strict=True):
        expression = answer["expression"]
        scores = {each["label"]: each["score"] for each in expression["candidates"]}
        assert (expression["label"], expression["score"]) == (label, max(scores.values()))
        assert set(scores) == set(LABELS)
        assert sum(scores.values()) == pytest.approx(1, abs=1e-3)


def test_a_large_tilted_photo_reads_as_the_small_upright_one(weights, orl):
    with Image.open(orl / SMILING) as small:
        large = small.resize((1840, 2240)).rotate(25, Image.Resampling.BILINEAR, expand=True)
        [upright], [tilted] = (
            fewface.detect(each, expression="builtin") for each in (small, large)
        )
    assert tilted.expression.label == upright.expression.label == "happy"
    assert tilted.expression.score == pytest.approx(upright.expression.score, abs=0.15)


def test_a_gallery_that_is_named_builtin_is_reached_by_its_path(
    cli, some_of_orl, tmp_path, monkeypatch, no_weights
):
    monkeypatch.chdir(tmp_path)
    photos = some_of_orl(2, 2)
    Recognizer.train(photos, tmp_path / "builtin", task="expression", detector="none")
    for given, labels in (("./builtin", ("s1", "s2")), ("builtin", LABELS)):
        call = ["detect", photos / "s1/1.pgm", "--expression", given, "--format", "jsonl"]
        candidates = json.loads(cli(*call).out)["expression"]["candidates"]
        assert {each["label"] for each in candidates} == set(labels)


def test_a_calm_face_reads_as_neutral_and_most_smiles_as_happy(weights, shared_data):
    london = load(shared_data / "london/expressions.csv", "expression").items[::3]
    right = {"neutral": [], "smiling": []}
    for item in london:
        label = fewface.detect(item.source, expression="builtin")[0].expression.label
        right[item.label].append(label == item.label.replace("smiling", "happy"))
    assert np.mean(right["neutral"]) >= 0.95
    assert np.mean(right["smiling"]) >= 0.55


def test_a_face_that_cannot_be_read_is_unsure_and_keeps_a_label(weights, orl):
    def read(picture):
        [face] = fewface.detect(picture, expression="builtin", boxes=[(0, 0, *picture.size)])
        assert face.expression.label in LABELS
        return face.expression.unsure, face.expression.reason

    sharp, sign = Image.open(orl / SMILING), Image.new("L", (48, 48), 255)
    ImageDraw.Draw(sign).text((2, 2), "no photo\nof this\nperson")
    assert read(sharp) == (False, None)
    assert read(sharp.filter(ImageFilter.GaussianBlur(5))) == (True, "poor_quality")
    [face] = fewface.detect(sign, expression="builtin")
    assert (face.expression.unsure, face.expression.reason) == (True, "no_face")


def test_a_low_score_is_marked_wherever_it_is_shown(cli, weights, orl):
    call = ["detect", *sorted(orl.glob("s[6-9]/[1-5].pgm")), "--expression", "builtin"]
    lines = cli(*call, "--format", "jsonl").out.splitlines()
    found = [json.loads(line)["expression"] for line in lines]
    assert {each["unsure"] for each in found} == {True, False}
    assert all(each["unsure"] == (each["score"] < 0.6) for each in found)
    rows = csv.DictReader(cli(*call, "--format", "csv").out.splitlines())
    assert [float(row["expression_score"]) for row in rows] == [each["score"] for each in found]
    assert cli(*call).out.count("? 0.") == sum(each["unsure"] for each in found)


def test_the_features_that_galleries_store_stay_the_same():
    pattern = np.fromfunction(
        lambda y, x, _: 127 + 120 * np.sin(x / 7) * np.cos(y / 5), (112, 112, 3)
    )
    vector = ExpressionBuiltin(False).encode(Image.fromarray(pattern.astype(np.uint8))).vector
    assert vector.astype(float).reshape(4, -1).sum(axis=1) == pytest.approx(
        [1.635, 2.118, 1.008, 2.271], abs=0.01
    )


@pytest.mark.parametrize(("side", "faces"), [(48, 1), (200, 0)])
def test_only_a_thumbnail_gets_an_expression_when_no_face_is_detected(no_weights, side, faces):
    picture = Image.linear_gradient("L").resize((side, side))
    assert fewface.detect(picture) == []
    found = fewface.detect(picture, expression="builtin")
    assert [(face.score, face.expression.label in LABELS) for face in found] == [(0, True)] * faces


@pytest.mark.parametrize(
    ("at_hand", "asked", "features"),
    [
        ("weights", {}, "builtin,sface"),
        ("weights", {"method": "fusion"}, "builtin+sface"),
        ("weights", {"method": "sface"}, "sface"),
        ("no_weights", {}, "builtin,gradient"),
        ("no_weights", {"method": "eigenfaces"}, "builtin+gradient"),
        ("no_weights", {"method": "gradient"}, "gradient"),
        ("no_weights", {"method": "fusion", "features": "pixels"}, "pixels"),
        ("no_weights", {"method": "fusion", "settings": {"lighting": "equalise"}}, "pixels"),
    ],
)
def test_own_labels_get_the_best_features_at_hand(request, at_hand, asked, features):
    request.getfixturevalue(at_hand)
    assert plan(Data(Dataset([]), "expression"), **asked).features == features
