"""`calibrate`, on SFace's published file and on networks that are made from it."""

import json
import shutil

import numpy as np
import onnx
import pytest
from onnx import TensorProto, helper
from PIL import Image

from fewface import Recognizer
from fewface.calibration import calibrate, procedure, samples
from fewface.calibration.procedure import sface_output
from fewface.calibration.wrapping import Preprocessing, Wrapper
from fewface.core.vectors import unit
from fewface.encoders.model import METADATA_KEY
from fewface.evaluation import evaluate
from fewface.runtime import graphs
from fewface.runtime.weights import SFACE
from tests.matching.made_up import strangers

SPREAD = np.linalg.qr(np.random.default_rng(0).normal(size=(512, 128)))[0].T


@pytest.fixture(scope="module")
def people(weights, shared_data, tmp_path_factory):
    """London's 102, with two photos each."""
    folder = tmp_path_factory.mktemp("people")
    for file in (shared_data / "london").glob("*/*.jpg"):
        (folder / file.stem).mkdir(exist_ok=True)
        Image.open(file).resize((250, 250)).save(folder / file.stem / f"{file.parent.name}.jpg")
    return folder


@pytest.fixture
def briefly(monkeypatch):
    monkeypatch.setattr(samples, "PEOPLE_PER_WAY", 6)
    monkeypatch.setattr(procedure, "ROUNDS", ((10, 8), (3, 50)))


def save(path, graph, output, shape, kind=TensorProto.FLOAT):
    given = helper.make_tensor_value_info("input", kind, shape)
    result = helper.make_tensor_value_info(output, TensorProto.FLOAT, None)
    made = helper.make_graph(graph.nodes, "test", [given], [result], graph.constants)
    versions = [helper.make_opsetid("", 17), helper.make_opsetid("com.microsoft", 1)]
    onnx.save(helper.make_model(made, opset_imports=versions, ir_version=8), path)
    return path


def unusual_network(path):
    """SFace for BGR from −1 to 1 with the channels last, giving 512 numbers of unit length."""
    sface, graph = graphs.sface(SFACE.fetch()).graph, graphs.Graph()
    levels = graph.add("Gather", "input", np.array([2, 1, 0]), axis=3)
    levels = graph.add("Add", graph.add("Mul", levels, np.float32(127.5)), np.float32(128))
    levels = graph.add("Clip", levels, np.float32(0), np.float32(255))
    sface = onnx.compose.add_prefix_graph(sface, "sface/")
    graph.nodes += [helper.make_node("Cast", [levels], ["sface/image"], to=TensorProto.UINT8)]
    graph.nodes += sface.node
    graph.constants += sface.initializer
    output = graph.add("MatMul", sface.output[0].name, SPREAD.astype(np.float32))
    return save(path, graph, graph.add("LpNormalization", output), ["batch", 112, 112, 3])


def test_sfaces_published_file_does_as_well_as_the_built_in_one(people, briefly, orl, tmp_path):
    report = calibrate(SFACE.fetch(), people, model := tmp_path / "model.onnx")
    assert report.preprocessing == ("RGB", "0 to 255") and not report.channels_last
    assert report.accuracy.pairs >= report.sface.pairs - 0.005
    # ORL's people are in neither calibration.
    lines = [f"s{p} 1 {n}\ns{p} 1 s{p % 40 + 1} {n}\n" for p in range(1, 41) for n in (2, 3)]
    (pairs := tmp_path / "pairs.txt").write_text("".join(lines))
    own, built_in = (
        evaluate(orl, features=each, protocol=f"pairs:{pairs}").best.accuracy
        for each in (str(model), "sface")
    )
    assert own >= built_in - 0.005 and built_in > 0.98


def test_channels_last_bgr_and_512_outputs_need_no_hint(people, briefly, cli, orl, tmp_path):
    network, model = unusual_network(tmp_path / "network.onnx"), tmp_path / "model.onnx"
    ran = cli("calibrate", network, people, "-o", model)
    assert "BGR, channels last, scaled as -1 to 1, and gives 512 numbers" in ran.out
    assert "SFace" in ran.out and "Spoilt faces" in ran.err
    [facts] = onnx.load(model).metadata_props
    assert facts.key == METADATA_KEY and str(tmp_path) not in facts.value
    assert json.loads(facts.value)["size"] == [112, 112]

    known = Recognizer.create(tmp_path / "g", features=model)
    for person in range(1, 11):
        known.enroll(f"s{person}", *(orl / f"s{person}/{n}.pgm" for n in (1, 2, 3)))
    labels = [known.identify(orl / f"s{person}/4.pgm")[0].label for person in range(1, 41)]
    assert sum(label == f"s{n}" for n, label in enumerate(labels, 1)) >= 9
    assert sum(label is not None for label in labels[10:]) <= 1

    # The data has no children, yet the kinds that SFace knows are crowded here too.
    babies = strangers(200, crowded=True) @ SPREAD
    faces = known.gallery.snapshot().matcher.judge.sets(babies)
    assert np.median(faces.crowding) ** 2 > 0.3

    assert cli("calibrate", network, people, "-o", model).status == 2
    assert "never replaced" in cli("calibrate", network, people, "-o", network, "--force").err


def test_the_wrapping_feeds_a_network_what_it_was_made_for(weights, orl, tmp_path):
    square = Image.open(orl / "s1/1.pgm").resize((112, 112))
    square = Image.merge(
        "RGB", [square, square.point(lambda v: v * 0.8), square.point(lambda v: v / 2)]
    )
    embed = Wrapper(SFACE.fetch()).embedder(Preprocessing("RGB", "0 to 255"))
    assert unit(embed(square)) @ unit(sface_output(square)) > 0.98


def test_a_network_that_tells_nobody_apart_is_refused(people, cli, tmp_path):
    graph = graphs.Graph()
    corner = graph.add("Slice", graph.add("Flatten", "input"), *np.array([[0], [64], [1]]))
    network = save(
        tmp_path / "n.onnx", graph, graph.add("Mul", corner, np.float32(0)), [1, 1, 64, 48]
    )
    ran = cli("calibrate", network, people, "-o", tmp_path / "m.onnx")
    assert ran.status == 1 and "does not tell these people apart" in ran.err
    assert not (tmp_path / "m.onnx").exists()


def test_too_little_data_and_other_files_are_refused(weights, some_of_orl, cli, tmp_path):
    photos, model = some_of_orl(5, 2), tmp_path / "m.onnx"
    assert "needs 100" in cli("calibrate", SFACE.fetch(), photos, "-o", model).err
    for file, cause in (
        (shutil.copy(photos / "s1/1.pgm", tmp_path / "photo.onnx"), "no valid ONNX"),
        (tmp_path / "absent.onnx", "Cannot read"),
    ):
        ran = cli("calibrate", file, photos, "-o", model)
        assert ran.status == 2 and cause in ran.err
